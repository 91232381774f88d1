"""Candidate rules: their traits, rows and variants, and the choice among them."""

import numpy as np
import pytest

from rulegen.learner.select.recuts import variants
from rulegen.learner.select.search import NO_LIMIT, Pool, select
from rulegen.learner.tree import covers as covering
from rulegen.learner.tree.candidates import join_candidates, traits
from rulegen.learner.tree.covers import covers_of, pack_rows, weigh_covers
from rulegen.learner.tuning import LISTED_BIT_SIZE, OR_MISSING_SIZE, RULE_SIZE
from tests.learner import naive

SEEDS = range(12)


@pytest.mark.parametrize("seed", SEEDS)
def test_traits_of_joined_rules(seed):
    random = np.random.default_rng(seed)
    bins = naive.random_bins(random, 10)
    one, other = naive.random_rules(random, bins, 60), naive.random_rules(random, bins, 9)
    rules = join_candidates([one, other, one])
    plain = naive.unpacked(rules)
    bins.listed[1, 1 : bins.sizes[1]] = random.integers(1, 9, bins.sizes[1] - 1)
    assert plain == [*naive.unpacked(one), *naive.unpacked(other), *naive.unpacked(one)]

    def size(column, passing):
        known = set(range(1, bins.sizes[column]))
        each = np.maximum(bins.listed[column], 1)
        named = min(each[list(side)].sum() for side in (known & passing, known - passing))
        bits = 0 if bins.ordered[column] else max(named - 1, 0) * np.log2(len(known))
        return 1 + OR_MISSING_SIZE * (passing > {0}) + LISTED_BIT_SIZE * bits

    found = traits(rules, bins)
    sizes = [RULE_SIZE + sum(size(*test) for test in tests) for tests in plain]
    assert found.sizes == pytest.approx(sizes)
    keys = [
        (sorted((c, sorted(p)) for c, p in t), k) for t, k in zip(plain, rules.labels, strict=True)
    ]
    prints = found.fingerprints.tolist()
    assert list(map(prints.index, prints)) == list(map(keys.index, keys))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("is_cramped", [False, True])
def test_covers_and_their_weights(seed, is_cramped, monkeypatch):
    if is_cramped:
        monkeypatch.setattr(covering, "_FIRST_ROOM", 1)
    random, n_rows = np.random.default_rng(seed), [1, 64, 900][seed % 3]
    bins, examples = naive.random_bins(random, n_rows), naive.random_examples(random, n_rows)
    words, rules = pack_rows(*examples), naive.random_rules(random, bins, [0, 1, 3, 70][seed % 4])
    covers = covers_of(rules, bins.cells.take(words.rows, axis=1), words.used)
    n_words, weighed = len(words.used) - seed % 2, np.empty((len(rules.labels), 3))
    weigh_covers(covers, rules.labels, words, n_words, weighed)
    counted = np.isin(examples.rows, words.rows[: 64 * n_words])
    for rule, tests in enumerate(naive.unpacked(rules)):
        flags, entries = naive.passes(tests, bins.cells), slice(*covers.spans[rule])
        dense = naive.bits_of(flags, words)
        assert covers.places[entries].tolist() == np.flatnonzero(dense).tolist()
        assert covers.bits[entries].tolist() == dense[dense != 0].tolist()
        _, labels, weights = examples.take(flags[examples.rows] & counted)
        correct = weights[labels == rules.labels[rule]].sum()
        assert weighed[rule].tolist() == [correct, weights.sum(), len(weights)]


@pytest.mark.parametrize("seed", SEEDS)
def test_variants_change_or_drop_one_test_and_include_every_nearest_change(seed):
    random = np.random.default_rng(seed)
    bins = naive.random_bins(random, 30)
    has_missing, rules = bins.cells.min(axis=1) == 0, naive.random_rules(random, bins, 3)

    def is_a_test(column, passing):
        known, size = sorted(passing - {0}), bins.sizes[column]
        is_ray = known in (list(range(1, len(known) + 1)), list(range(size - len(known), size)))
        return passing < set(range(size)) and (is_ray or not bins.ordered[column])

    for rule, tests in enumerate(naive.unpacked(rules)):
        found = variants(rules.take([rule]), bins, has_missing)
        assert (found.labels == rules.labels[rule]).all()
        offered = naive.unpacked(found)
        rests = [tests[:place] + tests[place + 1 :] for place in range(len(tests))]
        shorter = [one for one in offered if len(one) < len(tests)]
        assert shorter == (rests if len(tests) > 1 else [])
        for *rest, (column, passing) in (one for one in offered if one not in shorter):
            assert is_a_test(column, passing)
            assert any(
                rest == others
                and column == was_on
                and passing != was
                and (has_missing[column] or 0 not in passing ^ was)
                for others, (was_on, was) in zip(rests, tests, strict=True)
            )
        for rest, (column, was) in zip(rests, tests, strict=True):
            for flipped in range(0 if has_missing[column] else 1, bins.sizes[column]):
                sizes = len(was - {0}), len((was ^ {flipped}) - {0})
                has_cut = all(0 < size < bins.sizes[column] - 1 for size in sizes)
                if is_a_test(column, was ^ {flipped}) and (has_cut or not bins.ordered[column]):
                    assert [*rest, (column, was ^ {flipped})] in offered


class Problem:
    """Random rules of some use, and the cost of any choice of them by a plain count."""

    def __init__(self, seed, n_rows, n_rules):
        random = np.random.default_rng(seed)
        self.examples = naive.random_examples(random, n_rows)
        self.labels = random.integers(3, size=n_rules).astype(np.int32)
        is_own = self.labels[:, None] == self.examples.labels
        chances = np.where(is_own, *random.random((2, n_rules, 1)) * [[[0.6]], [[0.2]]])
        self.matches = np.empty((n_rules, n_rows), bool)
        self.matches[:, self.examples.rows] = random.random(chances.shape) < chances
        self.prices = random.uniform(0.1, 1 + n_rows / 100, n_rules)
        self.words = pack_rows(*self.examples)
        self.pool = Pool(naive.covers_from(self.matches, self.words), self.labels, self.prices)

    def cost(self, chosen, default):
        outcomes = np.full(self.matches.shape[1], default)
        for rule in sorted(chosen, reverse=True):
            outcomes[self.matches[rule]] = self.labels[rule]
        rows, labels, weights = self.examples
        return weights[outcomes[rows] != labels].sum() + self.prices[list(chosen)].sum()


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("max_rules", [0, 1, 4, NO_LIMIT])
def test_no_single_add_or_drop_improves_a_selection(seed, max_rules):
    problem, default = Problem(seed, [5, 100, 900][seed % 3], 40), seed % 4 - 1
    start = np.arange(0, 40 * (seed // 12), 2)
    found = select(problem.pool, problem.words, default, start, max_rules, 100)
    # One search gives up on a rule that once added errors, so it takes a fresh one to be sure.
    while set(start) != set(start := found.chosen):
        found = select(problem.pool, problem.words, default, start, max_rules, 100)
    assert len(found.chosen) <= max_rules
    assert found.cost == pytest.approx(problem.cost(found.chosen, default))
    for other in (set(found.chosen) ^ {rule} for rule in range(40)):
        if len(other) <= max_rules:
            assert problem.cost(other, default) >= found.cost - 1e-6


@pytest.mark.parametrize("passes", [1, 2])
def test_the_limit_and_the_count_hold_after_any_number_of_passes(passes):
    for seed in range(10):
        problem = Problem(seed, 300, 200)
        found = select(problem.pool, problem.words, 0, np.arange(200), 6, passes)
        assert len(found.chosen) <= 6
        assert found.cost == pytest.approx(problem.cost(found.chosen, 0))


def test_rules_that_are_paid_to_stay_do_so_however_many_overlap():
    problem = Problem(0, 100, 500)
    problem.prices[:400] = -1e6
    found = select(problem.pool, problem.words, 0, np.arange(400), NO_LIMIT, 3)
    assert found.chosen[:400].tolist() == list(range(400))
    assert found.cost == pytest.approx(problem.cost(found.chosen, 0), abs=1e-3)

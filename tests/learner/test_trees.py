"""Growing binary trees, following them, and turning their leaves into pruned rules."""

from collections import defaultdict
from itertools import combinations, pairwise

import numpy as np
import pytest

from rulegen.learner.prune.leaf_rules import prune_leaves
from rulegen.learner.prune.preconditions import new_path, prune_rule
from rulegen.learner.select.selection_rows import make_synthetic_rows
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.covers import pack_rows
from rulegen.learner.tree.forest import Forest, find_leaves
from rulegen.learner.tree.grower import grow
from rulegen.learner.tree.leaf_rules import convert_leaves
from rulegen.learner.tree.nodes import LEAF, MAX_DEPTH
from tests.learner import naive

SEEDS = range(12)


def examples_at_nodes(nodes, bins, examples):
    places = defaultdict(list)
    for place, row in enumerate(examples.rows):
        for node in naive.way_down(nodes, bins.cells, row):
            places[node].append(place)
    return [examples.take(np.array(places[node], int)) for node in range(len(nodes.parent))]


def all_splits(cells, is_numeric):
    present = sorted(set(cells.tolist()))
    if is_numeric:
        orders = [present, [*present[1:], 0]] if present[0] == 0 else [present]
        sides = [order[:size] for order in orders for size in range(1, len(order))]
    else:
        sides = [side for size in range(1, len(present)) for side in combinations(present, size)]
    return [np.isin(cells, side) for side in sides]


@pytest.mark.parametrize("seed", SEEDS)
def test_every_split_is_the_best_that_there_is(seed):
    random, n_classes = np.random.default_rng(seed), 2 + seed % 2
    bins, examples = (
        naive.random_bins(random, 50, (2, 3, 6)),
        naive.random_examples(random, 50, n_classes),
    )
    if n_classes > 2:  # the best subset of categories is only certain to be found for two
        bins.ordered[:] = True
    nodes = grow(bins, *examples, n_classes, naive.BINARY)
    for node, own in enumerate(examples_at_nodes(nodes, bins, examples)):
        cells = bins.cells[:, own.rows]
        splits = [s for found in zip(cells, bins.ordered, strict=True) for s in all_splits(*found)]
        assert (nodes.column[node] == LEAF) == (len(set(own.labels)) == 1 or not splits)
        if nodes.column[node] != LEAF:
            column = cells[nodes.column[node]]
            goes_left = np.isin(column, list(naive.members_of(nodes.left[node])))
            best = max(naive.gain(own, split) for split in splits)
            assert naive.gain(own, goes_left) == pytest.approx(best, abs=1e-7)
            assert nodes.saw_missing[node] == (0 in column)


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_and_leaves_agree_with_a_walk_when_rows_and_columns_are_sampled(seed):
    random, n_rows = np.random.default_rng(seed), [1, 7, 64, 501][seed % 4]
    bins, examples = naive.random_bins(random, n_rows), naive.random_examples(random, n_rows, 5)
    depth = [3, MAX_DEPTH][seed % 3 > 0]
    growth = naive.BINARY._replace(
        class_sample=10, column_share=0.3, choice_charge=0.25, max_depth=depth
    )
    nodes = grow(bins, *examples, 5, growth, seed)
    for node, own in enumerate(examples_at_nodes(nodes, bins, examples)):
        assert len(own.rows)
        counts = np.bincount(own.labels, own.weights, 5)
        assert (nodes.label[node], nodes.support[node]) == (counts.argmax(), counts.max())
        assert nodes.errors[node] == counts.sum() - counts.max()
    new = np.array([random.integers(size, size=203) for size in bins.sizes], np.uint8)
    ways = [naive.way_down(nodes, new, row) for row in range(203)]
    rows = random.permutation(203).astype(np.int32)[:150]
    leaves, order = find_leaves(nodes, new, rows)
    assert leaves.tolist() == [ways[row][-1] for row in rows]
    assert order.tolist() == sorted(range(150), key=lambda place: ways[rows[place]])
    assert max(map(len, ways)) <= depth + 1


@pytest.mark.parametrize(
    ("is_numeric", "cells", "with_the_first"),
    [
        (True, [2, 2, 2, 8], {0, 1, 2, 3, 4}),
        (True, [2, 8, 8, 8], {1, 2, 3, 4}),
        (False, [2, 8, 8, 8], {2}),
        (False, [2, 2, 2, 8], {0, 1, 2, 3, 4, 5, 6, 7, 9}),
    ],
)
def test_empty_bins_are_parted_in_the_middle_or_join_the_heavier_side(
    is_numeric, cells, with_the_first
):
    bins = Bins(
        np.array([cells], np.uint8), np.array([10]), np.array([is_numeric]), naive.ungrouped(1)
    )
    nodes = grow(bins, np.arange(4), np.array(cells) // 8, np.ones(4), 2, naive.BINARY)
    leaves, _ = find_leaves(
        nodes, np.arange(10, dtype=np.uint8)[None], np.arange(10, dtype=np.int32)
    )
    assert set(np.flatnonzero(leaves == leaves[2])) == with_the_first


@pytest.mark.parametrize("smoothing", [0.0, 1.0])
@pytest.mark.parametrize("n_rows", [1, 10, 64, 700])
def test_pruning_takes_the_best_drop_each_time(smoothing, n_rows):
    random = np.random.default_rng(n_rows)
    for _ in range(60):
        examples = naive.random_examples(random, n_rows)
        is_right, words = examples.labels == 1, pack_rows(*examples)
        chances = random.uniform(0.3, 1, (9, 2))[:, is_right * 1]
        holds = np.empty((9, n_rows), bool)
        holds[:, examples.rows] = random.random((9, n_rows)) < chances
        tests, longest = random.permutation(9)[: random.integers(1, 8)], int(random.integers(1, 9))
        matrix = np.array([naive.bits_of(flags, words) | ~words.used for flags in holds])
        path = new_path(len(tests), len(words.used))
        drops = prune_rule(matrix, tests, 1, words, smoothing, longest, path)
        assert path.dropped[:drops].tolist() == naive.pruning_path(
            holds[tests][:, examples.rows], is_right, examples.weights, smoothing, longest
        )
        assert sorted(path.dropped) == list(range(len(tests)))


def leaf_tests(nodes, bins, leaf):
    """The deepest first, without those that a deeper one makes needless."""
    way, tests = [leaf], []
    while way[0]:
        way.insert(0, nodes.parent[way[0]])
    for parent, node in pairwise(way):
        column, left = int(nodes.column[parent]), naive.members_of(nodes.left[parent])
        seen = range(0 if nodes.saw_missing[parent] else 1, bins.sizes[column])
        passing = frozenset(found for found in seen if (found in left) != nodes.branch[node])
        if not bins.ordered[column]:
            passing = passing.intersection(*(p for c, p in tests if c == column))
        tests = [(column, passing), *((c, p) for c, p in tests if c != column or passing - p)]
    return tests


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("min_leaf", "longest", "earlier"), [(0.0, 40, 0), (4.0, 2, 0), (0.0, 4, 40)]
)
def test_each_leaf_gives_its_pruned_rule(seed, min_leaf, longest, earlier):
    random = np.random.default_rng(seed)
    bins, examples = naive.random_bins(random, 150), naive.random_examples(random, 150)
    is_held = examples.rows < [0, 5, 90][seed % 3]
    held = examples.take(is_held)
    nodes = grow(bins, *examples.take(~is_held), 3, naive.BINARY)
    expected = []
    for leaf in np.flatnonzero((nodes.column == LEAF) & (nodes.support >= min_leaf)):
        tests, label = leaf_tests(nodes, bins, leaf), nodes.label[leaf]
        holds = np.array([naive.passes([test], bins.cells[:, held.rows]) for test in tests])
        dropped = naive.pruning_path(holds, held.labels == label, held.weights, 1, longest)
        for step in range(max(len(dropped) - earlier, 0), len(dropped) + 1):
            kept = [test for place, test in enumerate(tests) if place not in dropped[:step]]
            expected += [(label, kept)] if len(kept) <= longest else []
    found = prune_leaves(
        bins, convert_leaves(bins, nodes, min_leaf), pack_rows(*held), longest, earlier
    )

    def in_order(rules):
        return sorted((label, sorted((c, sorted(p)) for c, p in tests)) for label, tests in rules)

    assert in_order(zip(found.labels, naive.unpacked(found), strict=True)) == in_order(expected)


@pytest.mark.parametrize("seed", range(3))
def test_synthetic_rows_mix_real_ones_and_take_the_trees_vote(seed):
    random = np.random.default_rng(seed)
    bins, examples = naive.random_bins(random, 40, (256,)), naive.random_examples(random, 40)
    growth = naive.BINARY._replace(column_share=0.3, max_depth=3)
    trees = [grow(bins, *examples, 3, growth, number) for number in range(5)]
    forest = Forest(*[None] * len(Forest._fields))
    forest = forest._replace(trees=trees, held_out=[np.ones(40, bool)] * 5)
    words, cells = make_synthetic_rows(bins, forest, examples, 100.0, random)
    places = np.array(sorted(naive.members_of(words.used)))
    assert 0 < words.weights[places // 64].sum() <= 100 + 1e-9
    differing = (cells[:, places, None] != bins.cells[:, None, :]).sum(axis=0).min(axis=1)
    assert differing.min() == 0 < differing.max() <= 2  # each comes from at most two rows
    assert {(*gaps,) for gaps in (cells == 0).T} <= {(*gaps,) for gaps in (bins.cells == 0).T}
    margins = defaultdict(list)
    for place in places[::13]:
        votes = np.zeros(3)
        for tree in trees:
            leaf = naive.way_down(tree, cells, place)[-1]
            support, errors = tree.support[leaf], tree.errors[leaf]
            votes[tree.label[leaf]] += (support - errors / 2) / (support + errors)
        assert words.labels[place // 64] == votes.argmax()
        margins[words.weights[place // 64]].append(np.diff(np.sort(votes))[-1])
    by_weight = [margins[weight] for weight in sorted(margins)]
    for lighter, heavier in pairwise(by_weight):
        assert max(lighter) <= min(heavier) + 1e-9

"""Plain counterparts of the learner's packed forms, and random inputs for its kernels."""

import math

import numpy as np

from rulegen.learner.objective import Examples, in_runs
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.candidates import COLUMN, TEST_WORDS, Candidates
from rulegen.learner.tree.covers import Covers
from rulegen.learner.tree.nodes import BEST_SIDE, LEAF, Growth

BINARY = Growth(missing=BEST_SIDE, max_depth=40)


def members_of(words):
    """The positions of the set bits."""
    return {64 * i + b for i, word in enumerate(words.tolist()) for b in range(64) if word >> b & 1}


def words_of(members, n_words):
    flags = np.zeros(64 * n_words, bool)
    flags[list(members)] = True
    return np.packbits(flags, bitorder="little").view(np.int64)


def ungrouped(n_columns):
    return np.zeros((n_columns, 256), np.int32)


def random_bins(random, n_rows, sizes=(2, 3, 6, 40, 256)):
    """Ordered columns and categories, of which some have missing values."""
    sizes = random.choice(sizes, 5)
    cells = np.array([random.integers(1, size, n_rows) for size in sizes], np.uint8)
    cells[random.random(cells.shape) < random.choice([0, 0.3], (5, 1))] = 0
    return Bins(cells, sizes, np.array([True, False, *(random.random(3) < 0.5)]), ungrouped(5))


def random_examples(random, n_rows, n_classes=3):
    labels = random.integers(n_classes, size=n_rows).astype(np.int16)
    weights = random.choice([0.5, 1.0, 4.0], n_rows)
    return in_runs(Examples(np.arange(n_rows, dtype=np.int32), labels, weights), exact=True)


def random_test(random, bins):
    """A column and the bins that pass: neither none nor all, and a ray if they are ordered."""
    while True:
        column = int(random.integers(len(bins.sizes)))
        known = range(1, bins.sizes[column])
        if bins.ordered[column]:
            cut = random.integers(len(known) + 1)
            passing = set(known[:cut] if random.random() < 0.5 else known[cut:])
        else:
            share = random.random()
            passing = {found for found in known if random.random() < share}
        passing |= {0} if random.random() < 0.4 else set()
        if 0 < len(passing) < bins.sizes[column]:
            return column, frozenset(passing)


def random_rules(random, bins, n_rules, n_classes=3):
    """Drawn from few tests, so that neighbours often begin alike."""
    tests = np.zeros((8, TEST_WORDS), np.int64)
    for test in tests:
        test[COLUMN], passing = random_test(random, bins)
        test[:COLUMN] = words_of(passing, COLUMN)
    drawn = [random.permutation(8)[: random.integers(1, 4)].tolist() for _ in range(n_rules)]
    members = np.array([own + [-1] * (4 - len(own)) for own in sorted(drawn)], np.int32)
    labels = random.integers(n_classes, size=n_rules).astype(np.int32)
    return Candidates(tests, members.reshape(n_rules, 4), labels)


def unpacked(rules):
    """Each rule as a list of (column, passing bins)."""
    tests = [(int(test[COLUMN]), frozenset(members_of(test[:COLUMN]))) for test in rules.tests]
    return [[tests[member] for member in row if member >= 0] for row in rules.members.tolist()]


def passes(tests, cells):
    """For each row of the cells, whether it passes all the tests."""
    found = np.ones(cells.shape[1], bool)
    for column, passing in tests:
        found &= np.isin(cells[column], list(passing))
    return found


def bits_of(flags, words):
    """Flags by row, as a bitset in the layout of `words`."""
    return np.packbits(flags[words.rows], bitorder="little").view(np.int64) & words.used


def covers_from(matches, words):
    """Sparse bitsets from a matrix of rules by rows."""
    dense = np.array([bits_of(flags, words) for flags in matches])
    ends = np.cumsum([0, *np.count_nonzero(dense, axis=1)])
    spans = np.column_stack([ends[:-1], ends[1:]])
    return Covers(spans, dense.nonzero()[1].astype(np.int32), dense[dense != 0])


def way_down(nodes, cells, row):
    """The nodes that a row passes, from the root to its leaf."""
    way = [0]
    while nodes.column[node := way[-1]] != LEAF:
        found = int(cells[nodes.column[node], row])
        goes_left = int(nodes.left[node, found // 64]) >> found % 64 & 1
        way.append(int(nodes.first_child[node]) + 1 - goes_left)
    return way


def gain(examples, goes_left):
    """The information gain of a split in two, times the examples' weight."""

    def information(side):
        counts = np.bincount(examples.labels[side], examples.weights[side])
        return -sum(count * math.log2(count / counts.sum()) for count in counts if count)

    return information(goes_left | True) - information(goes_left) - information(~goes_left)


def pruning_path(holds, is_right, weights, smoothing, longest):
    """The preconditions that are dropped, in order. `holds` is preconditions by rows."""

    def accuracy(places):
        matched = holds[places].all(axis=0)
        total = weights[matched].sum() + 2 * smoothing
        return (weights[matched & is_right].sum() + smoothing) / total if total else 0.0

    kept, dropped = list(range(len(holds))), []
    while len(kept) > 1:
        without = {place: accuracy([other for other in kept if other != place]) for place in kept}
        best = max(kept, key=without.get)
        is_blind = not smoothing and not holds[kept].all(axis=0).any()
        if len(kept) <= longest and (is_blind or without[best] < accuracy(kept)):
            break
        kept.remove(best)
        dropped.append(best)
    return dropped

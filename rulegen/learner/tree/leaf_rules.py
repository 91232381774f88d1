"""Converting a binary tree to rules: one for each leaf, with the tests on the way to it."""

import numpy as np

from rulegen.learner.bits import integer, set_range
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.candidates import COLUMN, TEST_WORDS, Candidates
from rulegen.learner.tree.nodes import LEAF, MASK_WORDS, MAX_DEPTH, Nodes
from rulegen.support.arrays import Array
from rulegen.support.jit import inner, kernel


def convert_leaves(bins: Bins, nodes: Nodes, min_leaf: float = 0.0) -> Candidates:
    """A rule for each leaf in which its own class weighs `min_leaf` or more.

    Each node has one test, which leads to it. A rule lists its tests from the leaf up.
    """
    n_nodes = len(nodes.parent)
    n_leaves = n_nodes // 2 + 1
    tests = np.zeros((n_nodes, TEST_WORDS), np.int64)
    members = np.full((n_leaves, MAX_DEPTH + 1), -1, np.int32)
    labels, pending = np.empty(n_leaves, np.int32), np.empty(MAX_DEPTH + 2, np.int64)
    n_rules, longest = _convert(bins, nodes, min_leaf, pending, tests, members, labels)
    return Candidates(tests, members[:n_rules, : longest + 1].copy(), labels[:n_rules])


@kernel
def _convert(
    bins: Bins,
    nodes: Nodes,
    min_leaf: float,
    pending: Array,
    tests: Array,
    members: Array,
    labels: Array,
) -> tuple[int, int]:
    """Fill the last three arrays; return the number of rules and the length of the longest.

    The walk is depth first, so that neighbouring rules share most of their tests.
    """
    n_rules, longest = 0, 0
    pending[0], n_pending = 0, 1
    while n_pending:
        n_pending -= 1
        node = pending[n_pending]
        if nodes.support[node] < min_leaf:
            continue
        if node:
            _write_test(bins, nodes, node, tests)
        for child in range(nodes.n_children[node]):
            pending[n_pending] = nodes.first_child[node] + child
            n_pending += 1
        if node and nodes.column[node] == LEAF:
            longest = max(longest, _list_tests(nodes, node, tests, members[n_rules]))
            labels[n_rules] = nodes.label[node]
            n_rules += 1
    return n_rules, longest


@inner
def _write_test(bins: Bins, nodes: Nodes, node: int, tests: Array) -> None:
    """Write the test that leads to a node.

    It passes "missing" only if such rows went that way, and a set of categories is merged with
    the ancestors' sets on its column.
    """
    parent, test = nodes.parent[node], tests[node]
    column = test[COLUMN] = nodes.column[parent]
    set_range(test[:MASK_WORDS], integer(not nodes.saw_missing[parent]), bins.sizes[column])
    above = parent
    while above and (tests[above, COLUMN] != column or bins.ordered[column]):
        above = nodes.parent[above]
    for word in range(MASK_WORDS):
        test[word] &= nodes.left[parent, word] ^ -integer(nodes.branch[node])
        test[word] &= tests[above, word] if above else -1


@inner
def _list_tests(nodes: Nodes, leaf: int, tests: Array, listed: Array) -> int:
    """List the tests from a leaf up to the root, but those that a deeper one implies; count them.

    The deepest comes first, and so is dropped first in a tie: it rests on the fewest rows.
    """
    size, node = 0, leaf
    while node:
        is_implied = False
        for deeper in listed[:size]:
            is_implied |= _implies(tests[deeper], tests[node])
        if not is_implied:
            listed[size] = node
            size += 1
        node = integer(nodes.parent[node])
    return size


@inner
def _implies(test: Array, other: Array) -> bool:
    passed_by_test_alone = 0
    for word in range(MASK_WORDS):
        passed_by_test_alone |= test[word] & ~other[word]
    return bool(test[COLUMN] == other[COLUMN] and passed_by_test_alone == 0)

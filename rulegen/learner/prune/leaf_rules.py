"""From one binary tree to candidate rules: one for each leaf, pruned on the tree's own rows."""

from typing import NamedTuple

import numpy as np

from rulegen.learner.bits import integer, set_range
from rulegen.learner.prune.preconditions import PruningPath, new_path, prune_rule
from rulegen.learner.select.candidates import COLUMN, TEST_WORDS, Candidates
from rulegen.learner.select.covers import narrow
from rulegen.learner.select.packing import Words
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.nodes import LEAF, MASK_WORDS, Nodes
from rulegen.support.arrays import Array
from rulegen.support.jit import inner, kernel

MAX_DEPTH = 40


class Pruning(NamedTuple):
    min_leaf: float  # the weight that a leaf's own class needs there, to give a rule
    longest: int  # the most tests that a rule may keep
    earlier: int  # how many steps of its pruning path are offered besides the pruned rule


class _Walk(NamedTuple):
    """The way from the root to the current node; all but `pending` go by depth."""

    pending: Array  # a stack of nodes, each with its depth
    nodes: Array
    holds: Array  # the validation rows that pass each node's test
    depths: Array  # of the tests that make up a leaf's rule
    all_words: Array


def pruned_leaves(bins: Bins, nodes: Nodes, validation: Words, how: Pruning) -> Candidates:
    """The candidates' tests are the nodes', one each."""
    n_nodes, n_words = len(nodes.parent), len(validation.used)
    most = (n_nodes // 2 + 1) * (how.earlier + 1)
    found = Candidates(
        np.zeros((n_nodes, TEST_WORDS), np.int64),
        np.empty((most, MAX_DEPTH + 1), np.int32),
        np.empty(most, np.int32),
    )
    walk = _Walk(
        np.empty((MAX_DEPTH + 2, 2), np.int64),
        np.zeros(MAX_DEPTH + 1, np.int64),
        np.empty((MAX_DEPTH + 1, n_words), np.int64),
        np.empty(MAX_DEPTH, np.int64),
        np.arange(n_words, dtype=np.int32),
    )
    cells = bins.cells.take(validation.rows, axis=1)
    path = new_path(MAX_DEPTH, n_words)
    size, width = _walk_and_prune(bins, nodes, cells, validation, how, walk, path, found)
    return Candidates(found.tests, found.members[:size, : width + 1], found.labels[:size])


@kernel
def _walk_and_prune(
    bins: Bins,
    nodes: Nodes,
    cells: Array,
    validation: Words,
    how: Pruning,
    walk: _Walk,
    path: PruningPath,
    found: Candidates,
) -> tuple[int, int]:
    """Fill `found`; return the number of rules and the length of the longest."""
    size, width, n_pending, used = 0, 0, 1, validation.used
    walk.pending[0, 0] = walk.pending[0, 1] = 0
    while n_pending:
        n_pending -= 1
        node, depth = walk.pending[n_pending, 0], walk.pending[n_pending, 1]
        if nodes.support[node] < how.min_leaf:
            continue
        walk.nodes[depth] = node
        if depth:
            _write_test(bins, nodes, node, found.tests)
            narrow(found.tests[node], cells, walk.all_words, used, len(used), walk.holds[depth])
        for child in range(nodes.n_children[node]):
            walk.pending[n_pending, 0] = nodes.first_child[node] + child
            walk.pending[n_pending, 1], n_pending = depth + 1, n_pending + 1
        if nodes.column[node] != LEAF or not depth:
            continue
        n, label = _leaf_rule(found.tests, walk, depth), integer(nodes.label[node])
        drops = prune_rule(walk.holds, walk.depths[:n], label, validation, 1.0, how.longest, path)
        # Shortest first, each rule beginning as the one before it, which spares covering work.
        for length in range(n - drops, min(n - drops + how.earlier, n, how.longest) + 1):
            for place in range(MAX_DEPTH + 1):
                found.members[size, place] = -1
            for place in range(length):
                found.members[size, place] = walk.nodes[walk.depths[path.dropped[n - 1 - place]]]
            found.labels[size], size, width = label, size + 1, max(width, length)
    return size, width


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
def _leaf_rule(tests: Array, walk: _Walk, leaf_depth: int) -> int:
    """List the tests on the way to a leaf, but those that a deeper one implies; count them.

    The deepest comes first, and so goes first in a tie: it rests on the fewest rows.
    """
    size = 0
    for depth in range(leaf_depth, 0, -1):
        test, implied = tests[walk.nodes[depth]], False
        for index in range(size):
            deeper = tests[walk.nodes[walk.depths[index]]]
            if deeper[COLUMN] == test[COLUMN]:
                extra = 0
                for word in range(MASK_WORDS):
                    extra |= deeper[word] & ~test[word]
                implied |= extra == 0
        if not implied:
            walk.depths[size], size = depth, size + 1
    return size

"""Synthetic rows near the real ones, labelled by the trees' vote.

On a small table many rule lists fit equally well. The trees' joint opinion of the space between
the rows breaks those ties (Domingos, "Knowledge Acquisition from Examples via Multiple Models",
1997). Synthetic rows only help to select: they drop no precondition and enter no count.
"""

import numpy as np

from rulegen.learner import tuning
from rulegen.learner.bits import at, integer, random_share
from rulegen.learner.objective import Examples
from rulegen.learner.select.packing import Words, packed
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.forest import Forest, find_leaves
from rulegen.learner.workers import Each
from rulegen.support.arrays import Array
from rulegen.support.jit import kernel


def synthetic_rows(
    bins: Bins,
    forest: Forest,
    examples: Examples,
    total_weight: float,
    random: np.random.Generator,
    each: Each = map,
) -> tuple[Words, Array]:
    """Packed rows and their bins. They would weigh `total_weight` if every vote were unanimous."""
    reach, size = np.cumsum(examples.weights), tuning.SYNTHETIC_ROWS
    rows = examples.rows[np.searchsorted(reach, (np.arange(size) + 0.5) * reach[-1] / size)]
    cells = np.empty((len(bins.sizes), size), np.uint8)
    _mix_rows(bins.cells, rows, random.permutation(rows), random.integers(1 << 62, size=1), cells)
    trees = forest.trees
    says = np.where([held[rows] for held in forest.held_out], 1.0, tuning.OWN_ROW_VOTE)
    says /= says.sum(axis=0)
    n_classes = int(examples.labels[-1]) + 1
    votes = np.zeros((size, n_classes))
    reached = list(each(lambda nodes: find_leaves(nodes, cells), trees))
    for nodes, leaves, say in zip(trees, reached, says, strict=True):
        leads = (nodes.support - nodes.errors / (n_classes - 1)) / (nodes.support + nodes.errors)
        _add_votes(nodes.label, leads, leaves, say, votes)
    labels, every = votes.argmax(axis=1), np.arange(size)
    winning = votes[every, labels]
    votes[every, labels] = 0
    levels = np.rint((winning - votes.max(axis=1)) * tuning.VOTE_LEVELS)
    order = np.lexsort((reached[0], levels, labels))
    order = order[levels[order] > 0]
    words = packed(order, labels[order], levels[order] * (total_weight / tuning.VOTE_LEVELS / size))
    return words, cells.take(words.rows, axis=1)


@kernel
def _mix_rows(real: Array, rows: Array, donors: Array, random: Array, cells: Array) -> None:
    """Fill `cells` with copies of `rows`, each cell being, by chance, its donor's instead."""
    for column in range(len(cells)):
        for index in range(len(rows)):
            own, other = integer(real[column, rows[index]]), integer(real[column, donors[index]])
            # Gaps stay where they are, or rules would allow for some that never occur.
            swaps = (random_share(random) < tuning.SWAP_CHANCE) & (own != 0) & (other != 0)
            cells[column, index] = own + (other - own) * swaps


@kernel
def _add_votes(labels: Array, leads: Array, leaves: Array, says: Array, votes: Array) -> None:
    """Each row's leaf gives its class the tree's say, times that class's lead there."""
    for row in range(len(leaves)):
        leaf = at(leaves[row])
        votes[row, at(labels[leaf])] += leads[leaf] * says[row]

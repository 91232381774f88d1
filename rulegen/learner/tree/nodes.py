"""A tree as arrays, the settings by which it grows, and the memory in which it does."""

from typing import NamedTuple

import numpy as np

from rulegen.learner.bits import at
from rulegen.learner.tree.splitter import GAIN
from rulegen.support.arrays import Array
from rulegen.support.jit import inner

LEAF = -1
MAX_DEPTH = 40  # of a binary tree
MASK_WORDS = 4  # a set of byte-sized bins is 256 bits

# What happens to a row whose value is missing. BEST_SIDE also makes every split binary, with
# categories in two subsets; under the others each category has its own branch, as in ID3.
BEST_SIDE, WEIGHTED, RANDOM = range(3)


class Growth(NamedTuple):
    """The defaults give ID3. Sizes are in weights, of which a plain row has 1."""

    criterion: int = GAIN
    missing: int = WEIGHTED
    min_leaf: float = 1e-9  # on each side of a cut
    min_errors: float = 0.5  # a node with fewer is pure; fractions of rows would never end
    min_known: float = 3.0  # a node with fewer known values borrows an ancestor's proportions
    max_depth: int = 1 << 30
    # Only under BEST_SIDE:
    column_share: float = 1.0  # of the columns, drawn anew at each node
    class_sample: int = 1 << 30  # rows of each class that are enough to choose a split
    choice_charge: float = 0.0  # per bit that it takes to say which split of a column is meant


class Nodes(NamedTuple):
    """One entry for each node. The root is first, and a node's children stand together after it."""

    parent: Array
    branch: Array  # the category's bin that leads here from the parent, else 0 (left) or 1
    share: Array  # of the parent's rows with a missing value, the part that comes here
    column: Array  # the one it splits on, or LEAF
    first_child: Array
    n_children: Array  # a branch that neither rows nor a share reach has no node
    gap: Array  # [nodes, 2]: the highest bin with rows left of a cut, and the lowest right of it
    left: Array  # [nodes, MASK_WORDS], under BEST_SIDE: the bins that go left
    saw_missing: Array  # whether any row here lacked a value in that column
    label: Array  # the heaviest class
    support: Array  # its weight
    errors: Array  # the weight of the others
    counts: (
        Array  # [nodes, classes]; not kept under BEST_SIDE, where it would be most of the memory
    )


def new_nodes(capacity: int, n_classes: int) -> Nodes:
    parent, branch, column, first_child, n_children, label = np.empty((6, capacity), np.int32)
    return Nodes(
        parent,
        branch,
        np.empty(capacity),
        column,
        first_child,
        n_children,
        np.empty((capacity, 2), np.int32),
        np.empty((capacity, MASK_WORDS), np.int64),
        np.empty(capacity, np.bool_),
        label,
        np.empty(capacity),
        np.empty(capacity),
        np.zeros((capacity, n_classes)),
    )


class Room(NamedTuple):
    """Working memory. A node's rows are a stretch of `rows`, sorted by class."""

    rows: Array
    labels: Array
    weights: Array
    places: Array  # [nodes, 4]: each node's start and end, its depth, and where free room starts
    pending: Array  # a stack of nodes
    runs: Array  # [classes, 2]: the start and end of each class in the node being split
    columns: Array
    random: Array
    totals: Array  # of pending nodes, and of all nodes


@inner
def move_row(room: Room, source: int, to: int, share: float) -> None:
    room.rows[at(to)], room.labels[at(to)] = room.rows[at(source)], room.labels[at(source)]
    room.weights[at(to)] = room.weights[at(source)] * share

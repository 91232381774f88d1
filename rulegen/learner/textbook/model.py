"""A decision tree with one branch for each category, and two for a number, date or time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulegen.data.encoded import as_value
from rulegen.learner.tree.nodes import LEAF
from rulegen.model.columns import Column
from rulegen.model.conditions import Compare
from rulegen.support.arrays import Array

UNKNOWN = -1  # the label of a node that no training row reached
_TIE = 1e-9


class Routes(NamedTuple):
    """A tree as a kernel takes it. `column` has places among the inputs that are used."""

    column: Array
    cut: Array
    first_child: Array
    last_child: Array
    branch: Array
    share: Array
    depths: Array


@dataclass(frozen=True, eq=False)
class TreeModel:
    """Arrays with an entry for each node. A node's children stand together, somewhere after it.

    Nothing is nested, so no depth is too great to walk, copy or pickle. A branch without a node
    is unknown, as is a node without rows.
    """

    inputs: tuple[Column, ...]
    target: Column
    parent: Array  # -1 for the root
    branch: Array  # the code of the category that leads here; under a cut, 0 for <= and 1 for >
    share: Array  # of the parent's rows with a missing value, the part that comes here
    column: Array  # the input that the node tests, or LEAF
    cut: Array  # where that is a number, date or time
    counts: Array  # [nodes, classes]
    given: Array | None = None  # each node's class, if the tree was written by hand
    coin_seed: int | None = None  # if a coin picks the branch of a row with a missing value
    inherits: bool = False  # whether a leaf without rows has its parent's class

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def n_children(self) -> Array:
        return np.bincount(self.parent[1:], minlength=len(self))

    @cached_property
    def first_child(self) -> Array:
        first = np.zeros(len(self), np.int64)
        starts = np.flatnonzero(np.diff(self.parent)) + 1
        first[self.parent[starts]] = starts
        return first

    def children(self, node: int) -> range:
        first = int(self.first_child[node])
        return range(first, first + int(self.n_children[node]))

    @cached_property
    def labels(self) -> Array:
        """Each node's class: as it was written, or else the majority's, or else UNKNOWN."""
        if self.given is not None:
            return self.given
        labels = _majorities(self.counts)
        return np.where(labels == UNKNOWN, labels[self.parent], labels) if self.inherits else labels

    def with_empty_branches(self) -> "TreeModel":
        """With a leaf of its parent's majority class for each branch that no row took.

        This is ID3 as in Mitchell, Machine Learning (1997), table 3.1.
        """
        added = [
            (node, branch)
            for node in np.flatnonzero(self.column != LEAF).tolist()
            for branch in set(range(self.n_branches(node))).difference(
                self.branch[self.children(node)].tolist()
            )
        ]
        parent, branch = np.hstack(
            [[self.parent, self.branch], np.array(added, int).reshape(-1, 2).T]
        )
        # Siblings must stand together, in the order of their branches.
        order = np.lexsort((branch, np.where(parent < 0, 0, self.first_child[parent])))
        renumbered = np.append(np.argsort(order), -1)

        def extend(values: Array, empty: float) -> Array:
            new = np.full((len(added), *values.shape[1:]), empty, values.dtype)
            return np.concatenate([values, new])[order]

        return replace(
            self,
            parent=renumbered[parent[order]],
            branch=branch[order],
            share=extend(self.share, 0),
            column=extend(self.column, LEAF),
            cut=extend(self.cut, np.nan),
            counts=extend(self.counts, 0),
            inherits=True,
        )

    def with_majorities(self, counts: Array) -> "TreeModel":
        """A written tree in which the inner nodes without a class get one by these counts."""
        is_open = (self.column != LEAF) & (self.labels == UNKNOWN)
        if not is_open.any():
            return self
        return replace(self, given=np.where(is_open, _majorities(counts), self.labels))

    @cached_property
    def is_leaf(self) -> Array:
        """Whether the node is a leaf with a class."""
        found: Array = (self.column == LEAF) & (self.labels != UNKNOWN)
        return found

    @cached_property
    def probabilities(self) -> Array:
        """[classes, nodes], for a row that ends there. Only a leaf tells the classes apart."""
        counts = np.where(self.is_leaf[:, None], self.counts, 1.0)
        # A class that was written stands, where no rows or most rows speak against it.
        own = counts[np.arange(len(self)), self.labels]
        alone = np.flatnonzero((own == 0) | (own < counts.max(axis=1) * (1 - _TIE)))
        counts[alone] = np.arange(counts.shape[1]) == self.labels[alone, None]
        return np.ascontiguousarray(counts.T / counts.sum(axis=1))

    @cached_property
    def depths(self) -> Array:
        return self._sum_from_root(np.ones(len(self), np.int64))

    @cached_property
    def sizes(self) -> Array:
        """The number of nodes in each subtree."""
        return self.sum_subtrees(np.ones(len(self), np.int64))

    @cached_property
    def places(self) -> Array:
        """Each node's place in reading order, where a subtree is a stretch from its root on."""
        before = np.cumsum(self.sizes) - self.sizes
        return self._sum_from_root(1 + before - before[self.first_child[self.parent]])

    def _sum_from_root(self, steps: Array) -> Array:
        totals = [0, *steps[1:].tolist()]
        for node, parent in enumerate(self.parent[1:].tolist(), 1):
            totals[node] += totals[parent]
        return np.array(totals)

    def sum_subtrees(self, values: Array) -> Array:
        """For each node, the sum of the values (or rows of values) in its subtree."""
        totals = values.tolist() if values.ndim == 1 else values.copy()
        parents = self.parent.tolist()
        for node in range(len(self) - 1, 0, -1):
            totals[parents[node]] += totals[node]
        return np.asarray(totals)

    @cached_property
    def used(self) -> tuple[Column, ...]:
        return tuple(self.inputs[place] for place in np.unique(self.column) if place != LEAF)

    @cached_property
    def routes(self) -> Routes:
        column = np.unique(self.column, return_inverse=True)[1] + LEAF  # every tree has a leaf
        first, last = self.first_child, self.first_child + self.n_children - 1
        return Routes(column, self.cut, first, last, self.branch, self.share, self.depths)

    def n_branches(self, node: int) -> int:
        column = self.inputs[self.column[node]]
        return 2 if column.is_numeric else len(column.categories)

    def test(self, node: int, branch: int) -> Compare:
        """What a row must meet to take this branch of the node."""
        column = self.inputs[self.column[node]]
        if not column.is_numeric:
            return Compare(column.name, "=", column.categories[branch])
        value = as_value(float(self.cut[node]), column.kind)
        return Compare(column.name, ">" if branch else "<=", value)

    def with_leaves_at(self, nodes: Array) -> "TreeModel":
        """The tree without what is below these nodes."""
        edges = np.zeros(len(self) + 1, np.int64)
        np.add.at(edges, self.places[nodes] + 1, 1)
        np.add.at(edges, self.places[nodes] + self.sizes[nodes], -1)
        kept = (np.cumsum(edges) == 0)[self.places]
        column, renumbered = self.column.copy(), np.append(np.cumsum(kept) - 1, -1)
        column[nodes] = LEAF
        return replace(
            self,
            parent=renumbered[self.parent[kept]],
            branch=self.branch[kept],
            share=self.share[kept],
            column=column[kept],
            cut=self.cut[kept],
            counts=self.counts[kept],
            given=None if self.given is None else self.given[kept],
        )


def _majorities(counts: Array) -> Array:
    return np.where(counts.any(axis=1), majority(counts), UNKNOWN)


def majority(counts: Array) -> Array:
    """The largest class of each row of counts; of equal ones, the first."""
    found: Array = (counts >= counts.max(axis=-1, keepdims=True) * (1 - _TIE)).argmax(axis=-1)
    return found

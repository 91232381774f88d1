"""Sending rows down a tree, and what follows from where they end.

A missing value, or a category that the tree does not know, sends a row down every branch in
proportion (Quinlan, C4.5, 1993) or down one that a biased coin picks.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from rulegen.data.encoded import MISSING, OTHER, EncodedTable, as_number
from rulegen.engine.record.runtime import Input, refusal
from rulegen.learner.bits import at
from rulegen.learner.textbook.model import UNKNOWN, Routes, TreeModel, majority
from rulegen.learner.tree.multiway import coin
from rulegen.learner.tree.nodes import LEAF
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import DataError, did_you_mean
from rulegen.support.jit import kernel

_ROWS_AT_ONCE = 1 << 13
_NO_COIN = -1


class Arrivals(NamedTuple):
    """Where rows, or parts of rows, end: at a leaf, or at a node that lacks their branch."""

    rows: Array
    nodes: Array
    parts: Array  # those of one row add up to 1


def arrivals(
    tree: TreeModel, table: EncodedTable, first_row: int = 0
) -> Iterator[tuple[slice, Arrivals]]:
    """By batches, within which rows count from 0. Coins count them from `first_row`."""
    start, step = 0, min(_ROWS_AT_ONCE, table.height)
    room = 2 * step + min(step, 32) * len(tree)  # so that one row always fits
    found = Arrivals(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))
    moving, seed = np.empty(room, np.int64), _NO_COIN if tree.coin_seed is None else tree.coin_seed
    while start < table.height:
        batch = slice(start, min(start + step, table.height))
        values = np.empty((len(tree.used), batch.stop - start))
        for column, out in zip(tree.used, values, strict=True):
            cells = table.values[column.name][batch]
            out[:] = cells if column.is_numeric else np.where(cells < 0, np.nan, cells)
        if size := _send(tree.routes, values, seed, first_row + start, moving, found):
            yield batch, Arrivals(*(field[:size].copy() for field in found))
            start = batch.stop
        else:
            step //= 2


@kernel
def _send(
    tree: Routes, values: Array, seed: int, first_row: int, moving: Array, found: Arrivals
) -> int:
    """Fill `found` and return its size, or 0 if the rows fall into too many parts.

    values : float64[used inputs, rows], numbers or category codes, and NaN
    moving : room for the places in `found` that have not arrived yet

    Rows go a level at a time, so that the processor need not wait for one step to take the next.
    """
    size = values.shape[1]
    for row in range(size):
        found.rows[row], found.nodes[row], found.parts[row], moving[row] = row, 0, 1.0, row
    n_moving = size if tree.column[0] != LEAF else 0
    while n_moving:
        n_left, first_new = 0, size
        for index in range(n_moving):
            place = at(moving[at(index)])
            row, node = found.rows[place], at(found.nodes[place])
            value, first = values[at(tree.column[node]), at(row)], tree.first_child[node]
            cut, child = tree.cut[node], -1
            if value == value and cut == cut:
                child = first + (value > cut)
            elif value == value:
                child = first + np.searchsorted(tree.branch[first : tree.last_child[node]], value)
                if tree.branch[at(child)] != value:
                    continue
            elif seed != _NO_COIN:
                draw = coin(seed, first_row + row, tree.depths[node])
                for other in range(first, tree.last_child[node] + 1):
                    if tree.share[other] and draw >= 0:
                        child, draw = other, draw - tree.share[other]
            else:
                part = found.parts[place]
                for other in range(first, tree.last_child[node] + 1):
                    if tree.share[other] and child < 0:
                        child, found.parts[place] = other, part * tree.share[other]
                    elif tree.share[other]:
                        if size == len(moving):
                            return 0
                        found.rows[size], found.nodes[size] = row, other
                        found.parts[size], size = part * tree.share[other], size + 1
            found.nodes[place], moving[at(n_left)] = child, place
            n_left += tree.column[at(child)] != LEAF
        for new in range(first_new, size):
            moving[n_left] = new
            n_left += tree.column[found.nodes[new]] != LEAF
        n_moving = n_left
    return int(size)


class Answers(NamedTuple):
    """What a tree makes of each row."""

    labels: Array  # the likeliest class; UNKNOWN if no part of the row reached a leaf
    probabilities: Array  # [classes, rows]
    questions: Array  # the tests on its way, or their mean if it was divided


def answers(tree: TreeModel, table: EncodedTable, first_row: int = 0) -> Answers:
    # What each node says to a row that ends there: the classes' shares, then the tests.
    at_node = [*tree.probabilities, tree.depths + 1.0 * (tree.column != LEAF)]
    means, labels = np.empty((len(at_node), table.height)), np.empty(table.height, np.int64)
    label_at = np.where(tree.is_leaf, tree.labels, UNKNOWN)
    for batch, (rows, nodes, parts) in arrivals(tree, table, first_row):
        if len(rows) == batch.stop - batch.start:  # no row was divided, so they are in order
            for figures, out in zip(
                [*at_node, label_at], [*means[:, batch], labels[batch]], strict=True
            ):
                figures.take(nodes, out=out, mode="clip")  # the default mode copies twice
            continue
        for figures, out in zip(at_node, means[:, batch], strict=True):
            out[:] = np.bincount(rows, figures.take(nodes) * parts)
        reached_leaf = np.bincount(rows, tree.is_leaf.take(nodes))
        labels[batch] = np.where(reached_leaf, majority(means[:-1, batch].T), UNKNOWN)
    return Answers(labels, means[:-1], means[-1])


def ending_counts(tree: TreeModel, table: EncodedTable) -> Array:
    """[nodes, classes]: the rows of each class that end at each node."""
    counts = np.zeros(tree.counts.shape)
    for batch, (rows, nodes, parts) in arrivals(tree, table):
        labels = table.values[tree.target.name][batch][rows]
        known = labels >= 0
        np.add.at(counts.reshape(-1), (nodes * tree.counts.shape[1] + labels)[known], parts[known])
    return counts


def all_arrivals(tree: TreeModel, table: EncodedTable) -> Arrivals:
    """In the tree's reading order, so that those below any node are one stretch."""
    batches = [a._replace(rows=a.rows + batch.start) for batch, a in arrivals(tree, table)]
    rows, nodes, parts = map(np.concatenate, zip(*batches, strict=True))
    order = np.argsort(tree.places[nodes], kind="stable")
    return Arrivals(rows[order], nodes[order], parts[order])


def encode_record(tree: TreeModel, record: Mapping[str, Any]) -> EncodedTable:
    """A strange name is a mistake, unless the record has every column that the tree tests."""
    columns = {column.name: column for column in tree.used}
    if not hasattr(record, "keys"):
        raise refusal(record, columns)
    facts, known = dict(record), [column.name for column in (*tree.inputs, tree.target)]
    for name in () if facts.keys() >= columns.keys() else facts:
        if name not in known:
            raise DataError(f"the tree has no column {name!r}{did_you_mean(str(name), known)}")
    values, unseen = {}, {}
    for name, column in columns.items():
        value = Input(name, column.reader()).typed(facts.get(name))
        if column.is_numeric:
            values[name] = np.array([np.nan if value is None else as_number(value)])
        elif value in column.categories:
            values[name] = np.array([column.categories.index(value)])
        elif value is None:
            values[name] = np.array([MISSING])
        else:
            values[name], unseen[name] = np.array([OTHER]), {value: 1}
    return EncodedTable(1, columns, values, unseen)

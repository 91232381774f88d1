"""Counting a table on a tree that was written by hand, as if it had been grown on it."""

from dataclasses import replace

import numpy as np

from rulegen.data.encoded import EncodedTable
from rulegen.learner.textbook.model import TreeModel
from rulegen.learner.textbook.routing import ending_counts
from rulegen.learner.tree.nodes import LEAF, Growth
from rulegen.support.arrays import Array

_NO_VALUE = -1


def counted_tree(tree: TreeModel, table: EncodedTable) -> TreeModel:
    """With the table's shares for missing values and, if it has the target, its class counts."""
    tree = replace(tree, share=_shares(tree, table))
    target = table.columns.get(tree.target.name)
    if target is None:
        return tree
    tree = replace(tree, target=target, counts=np.zeros((len(tree), len(target.categories))))
    counts = tree.summed(ending_counts(tree, table))
    return replace(tree, counts=counts).with_majorities(counts)


def _shares(tree: TreeModel, table: EncodedTable) -> Array:
    """By the known values at each node, or at its nearest ancestor with enough, as in growing."""
    share = tree.share.copy()
    # Each node comes with the rows, and their parts, of itself and then of its ancestors.
    pending = [(0, [(np.arange(table.height), np.ones(table.height))])]
    while pending:
        node, lineage = pending.pop()
        if tree.column[node] == LEAF:
            continue
        children = tree.children(node)
        for rows, parts in lineage:
            taken = _branches(tree, node, table, rows)
            known = np.array([parts[taken == tree.branch[child]].sum() for child in children])
            if known.sum() >= Growth().min_known:
                break
        if known.any():
            share[children] = known / known.sum()
        rows, parts = lineage[0]
        taken = _branches(tree, node, table, rows)
        for child in children:
            its = parts * np.where(taken == _NO_VALUE, share[child], taken == tree.branch[child])
            pending.append((child, [(rows[its > 0], its[its > 0]), *lineage]))
    return share


def _branches(tree: TreeModel, node: int, table: EncodedTable, rows: Array) -> Array:
    column = tree.inputs[tree.column[node]]
    cells = table.values[column.name][rows]
    if column.is_numeric:
        return np.where(np.isnan(cells), _NO_VALUE, cells > tree.cut[node])
    return np.where(cells < 0, _NO_VALUE, cells)

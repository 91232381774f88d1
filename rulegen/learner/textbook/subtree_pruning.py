"""Replacing subtrees by leaves: by their error on validation rows, or because they fit noise."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import NamedTuple

import numpy as np

from rulegen.data.encoded import EncodedTable
from rulegen.engine.table.bitsets import unpack_mask
from rulegen.engine.table.coverage import Coverage
from rulegen.language.parser import operands_in, parse_condition
from rulegen.learner.prune.working import amount_text, fewest_places, fraction_text, shown_as
from rulegen.learner.textbook.model import UNKNOWN, TreeModel
from rulegen.learner.textbook.outline import leaf_text
from rulegen.learner.textbook.paths import path_text, paths
from rulegen.learner.textbook.routing import all_arrivals, ending_counts
from rulegen.learner.tree.nodes import LEAF
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import counted, text_table

_PLACES = 9  # sums of parts of rows that agree this far are equal


class Pruning(NamedTuple):
    tree: TreeModel  # as it was before
    nodes: Array  # those that become leaves, in turn
    passages: Callable[[], Iterator[str]]  # the working


def reduced_error_pruning(tree: TreeModel, validation: EncodedTable) -> Pruning:
    """Make a leaf of the node that gains most, until any more would do harm (Quinlan, 1987).

    Of equal nodes, the first in reading order goes. So a pruned node gained more than each of its
    ancestors, whose own gains then fall below zero for good, and no other node's gain changes.
    One sort therefore gives the same steps as trying every node again after each.
    """
    ending, nodes = ending_counts(tree, validation), np.arange(len(tree))
    reaching = tree.sum_subtrees(ending)
    tree = tree.with_majorities(reaching)
    right = tree.sum_subtrees(ending[nodes, tree.labels] * tree.is_leaf)
    gains = np.round(reaching[nodes, tree.labels] - right, _PLACES)
    harmless = np.flatnonzero((tree.column != LEAF) & (gains >= 0) & (tree.labels != UNKNOWN))
    pruned = _take_unrelated(tree, harmless[np.lexsort((tree.places[harmless], -gains[harmless]))])
    working = partial(_error_passages, tree, pruned, validation.height, right, gains)
    return Pruning(tree, pruned, working)


def _error_passages(
    tree: TreeModel, pruned: Array, rows: int, right: Array, gains: Array
) -> Iterator[str]:
    places, total = _inner_places(tree), right[0]
    yield (
        f"Reduced-error pruning on {counted(rows, 'validation row')}, of which the tree "
        f"gets {amount_text(total)} right"
    )
    trials = ((place, *_trial_texts(right[node], gains[node])) for node, place in places.items())
    yield text_table([("node", "right now", "right as a leaf", "change"), *trials])
    for node in pruned.tolist():
        total += gains[node]
        yield (
            f"Prune {places[node]}: {leaf_text(tree, node)}\n"
            f"  validation accuracy {fraction_text(total, rows)}"
        )
    is_bare = not places or 0 in pruned
    yield "No inner node is left." if is_bare else "Any further pruning would do harm."


def _trial_texts(right: float, gain: float) -> tuple[str, str, str]:
    """The rows that a node gets right, those that it would as a leaf, and the difference."""

    def change(places: int) -> Decimal:
        return shown_as(right + gain, places) - shown_as(right, places)

    places = fewest_places(
        lambda n: change(n) == shown_as(gain, n) and (not gain or change(n) != 0), 2
    )
    now, as_leaf = amount_text(right, places), amount_text(right + gain, places)
    return now, as_leaf, ("+" if gain > 0 else "") + amount_text(gain, places)


def _inner_places(tree: TreeModel) -> dict[int, str]:
    return {node: path_text(tree, path) for node, path in paths(tree) if tree.column[node] != LEAF}


def _take_unrelated(tree: TreeModel, nodes: Array) -> Array:
    """Those of the nodes, in turn, that are neither above nor below one taken before."""
    parents, places, sizes = tree.parent.tolist(), tree.places.tolist(), tree.sizes.tolist()
    is_ruled_out, taken = bytearray(len(tree)), []
    for node in nodes.tolist():
        if not is_ruled_out[places[node]]:
            taken.append(node)
            is_ruled_out[places[node] : places[node] + sizes[node]] = b"\1" * sizes[node]
            above = parents[node]
            while above >= 0 and not is_ruled_out[places[above]]:
                is_ruled_out[places[above]], above = True, parents[above]
    return np.array(taken, np.int64)


def noise_pruning(tree: TreeModel, table: EncodedTable, is_noisy: Array) -> Pruning:
    """Make a leaf of each subtree that was grown on noisy rows and no others."""
    rows, nodes, _ = all_arrivals(tree, table)
    sound_rows = tree.sum_subtrees(np.bincount(nodes[~is_noisy[rows]], minlength=len(tree)))
    pruned = _take_unrelated(tree, np.flatnonzero((tree.column != LEAF) & (sound_rows == 0)))
    return Pruning(tree, pruned, partial(_noise_passages, tree, pruned, int(is_noisy.sum())))


def _noise_passages(tree: TreeModel, pruned: Array, rows: int) -> Iterator[str]:
    yield f"Noise: {counted(rows, 'row')} marked"
    places = _inner_places(tree)
    yield from (f"Prune {places[node]}: {leaf_text(tree, node)}" for node in pruned.tolist())
    if not len(pruned):
        yield "No subtree arose from those rows alone."


def marking_columns(condition: str) -> set[str]:
    """Those that `mark_rows` may need, such as the id by which a row is pointed out."""
    if not isinstance(condition, str):
        raise RulegenError(f"noisy is a condition such as 'Source = guess', not {condition!r}")
    return operands_in(condition, "<noisy>")


def mark_rows(table: EncodedTable, condition: str) -> Array:
    """Whether the condition, written as in a rule, is true of each row."""
    parsed = parse_condition(condition, table.columns, "<noisy>")
    return unpack_mask(Coverage(table).rows(parsed), table.height)

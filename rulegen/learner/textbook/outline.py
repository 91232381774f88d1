"""A tree as the entries that a reader sees, and those as indented text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rulegen.language.spelling import format_category, format_name, format_value
from rulegen.learner.prune.working import amount_text
from rulegen.learner.textbook.model import UNKNOWN, TreeModel
from rulegen.learner.tree.nodes import LEAF
from rulegen.model.conditions import Compare
from rulegen.support.display import counted, printable

NO_NODE = -1
_UNKNOWN_LISTED = 4  # of one node's branches; more than these share one entry
_CLASSES_WITH_ZEROS = 3
_LEVELS_INDENTED = 30


class Entry(NamedTuple):
    """A node, or unknown branches, with the tests that lead there."""

    node: int  # NO_NODE if unknown
    above: int  # the parent's place among the entries
    depth: int
    test: Compare | None  # None for the root, and for many unknown branches
    n_branches: int = 1
    is_last: bool = True


def entries(tree: TreeModel, levels: int | None = None) -> Iterator[Entry]:
    """In reading order, down to a depth of `levels`."""
    pending, place = [Entry(0, -1, 0, None)], 0
    while pending:
        entry = pending.pop()
        yield entry
        if entry.node != NO_NODE and tree.column[entry.node] != LEAF and entry.depth != levels:
            pending += reversed(_below(tree, entry, place))
        place += 1


def _below(tree: TreeModel, entry: Entry, place: int) -> list[Entry]:
    node, depth = entry.node, entry.depth + 1
    known = {
        int(tree.branch[child]): child
        for child in tree.children(node)
        if tree.labels[child] != UNKNOWN or tree.column[child] != LEAF
    }
    n_unknown = tree.n_branches(node) - len(known)
    are_merged = n_unknown > _UNKNOWN_LISTED
    listed = list(known if are_merged else range(tree.n_branches(node)))
    found = [
        Entry(known.get(branch, NO_NODE), place, depth, tree.test(node, branch), 1, is_last)
        for branch in listed
        for is_last in [not are_merged and branch == listed[-1]]
    ]
    return [*found, Entry(NO_NODE, place, depth, None, n_unknown)] if are_merged else found


def named_counts(classes: Sequence[str], counts: Iterable[float]) -> list[tuple[str, float]]:
    """Where there are many classes, those without rows are left out."""
    is_few = len(classes) <= _CLASSES_WITH_ZEROS
    return [(name, count) for name, count in zip(classes, counts, strict=True) if count or is_few]


def counts_text(classes: Sequence[str], counts: Iterable[float]) -> str:
    named = named_counts(classes, counts)
    return "{" + ", ".join(f"{format_category(name)}: {amount_text(n)}" for name, n in named) + "}"


def error_text(tree: TreeModel, node: int) -> str:
    counts = tree.counts[node].tolist()
    total = sum(counts)
    return f"error {amount_text(total - counts[tree.labels[node]])}/{amount_text(total)}"


def leaf_text(tree: TreeModel, node: int) -> str:
    classes = tree.target.categories
    outcome = format_category(classes[tree.labels[node]])
    if not tree.counts[node].any():
        return f"{outcome}  (no rows: its parent's majority)" if tree.inherits else outcome
    return (
        f"{outcome}  {counts_text(classes, tree.counts[node].tolist())}  {error_text(tree, node)}"
    )


def chance_text(tree: TreeModel) -> str:
    return f"{1 / len(tree.target.categories):.3g} each"


def branch_text(test: Compare) -> str:
    write = format_category(test.value) if isinstance(test.value, str) else format_value(test.value)
    return f"{format_name(test.name)} {test.op} {write}"


def tree_text(tree: TreeModel) -> str:
    lines, stems = [], [""]
    for entry in entries(tree):
        head = format_name(tree.target.name)
        if entry.depth:
            del stems[entry.depth :]
            far = f"(level {entry.depth}) " if entry.depth > _LEVELS_INDENTED else ""
            fork, stem = ("└── ", "    ") if entry.is_last else ("├── ", "│   ")
            others = counted(entry.n_branches, "other value")
            head = stems[-1] + far + fork + (branch_text(entry.test) if entry.test else others)
            stems.append(stems[-1] + stem * (entry.depth < _LEVELS_INDENTED))
        lines.append(printable(head + _ending(tree, entry.node)))
    return "\n".join(lines)


def _ending(tree: TreeModel, node: int) -> str:
    if node == NO_NODE:
        return f": unknown  ({chance_text(tree)})"
    if tree.column[node] == LEAF:
        return f": {leaf_text(tree, node)}"
    counts = tree.counts[node].tolist()
    return f"  {counts_text(tree.target.categories, counts)}" if any(counts) else ""


def node_records(tree: TreeModel) -> list[dict[str, Any]]:
    """The entries as plain data. Each names its parent by its place in the list."""
    classes, records = tree.target.categories, []
    for entry in entries(tree):
        node, test = entry.node, entry.test
        counts = np.zeros(len(classes)) if node == NO_NODE else tree.counts[node]
        is_inner = node != NO_NODE and tree.column[node] != LEAF
        label = UNKNOWN if node == NO_NODE else tree.labels[node]
        has_rows = counts.any() and label != UNKNOWN
        records.append(
            {
                "parent": entry.above if entry.depth else None,
                "test": test and branch_text(test),
                "splits_on": tree.inputs[tree.column[node]].name if is_inner else None,
                "class": None if label == UNKNOWN else classes[label],
                "counts": dict(named_counts(classes, counts.tolist())) if has_rows else None,
                "error": float(1 - counts[label] / counts.sum()) if has_rows else None,
            }
        )
    return records

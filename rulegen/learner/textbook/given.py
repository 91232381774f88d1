"""A tree written by hand, as `{column: {value: class or subtree}}`, and a table counted on it."""

import os
import re
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, time
from typing import Any, NamedTuple

import numpy as np

from rulegen.data.encoded import EncodedTable, as_number
from rulegen.data.yaml_files import load_yaml
from rulegen.learner.textbook.model import UNKNOWN, TreeModel
from rulegen.learner.textbook.routing import ending_counts
from rulegen.learner.tree.nodes import LEAF, Growth
from rulegen.model.columns import Column, Kind
from rulegen.model.values import read_number, spelling, time_of
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import RulegenError

MAX_NODES = 200_000  # a mapping can hold itself, and YAML's aliases can double it at each level
_A_NODE = "a node is one column with its branches, as {Wind: {Weak: Yes, Strong: No}}"
_KINDS: dict[type, Kind] = {float: "number", date: "date", time: "time"}
_BOUND = re.compile(r"\s*(<=|>)\s*(\S+)\s*")
_NO_VALUE = -1


class _Draft(NamedTuple):
    parent: int
    key: str | int  # a category and then its code, or the side of a cut
    subtree: Any
    # For each column tested above: the range that is left, or None for a category.
    asked: Mapping[str, tuple[float, float] | None]


def read_given_tree(source: Any, target: str) -> TreeModel:
    """From the mappings, or a YAML file of them. A cut has the two keys `<= x` and `> x`."""
    if not isinstance(source, str | os.PathLike):
        return _given_tree(source, target)
    branches = load_yaml(source)
    try:
        return _given_tree(branches, target)
    except RulegenError as error:
        raise RulegenError(f"{os.fspath(source)}: {error}") from None


def _given_tree(branches: Any, target: str) -> TreeModel:
    kinds: dict[str, Kind] = {}
    categories: dict[str, dict[str, int]] = {}
    nodes: list[tuple[_Draft, str | None, float]] = []
    if not isinstance(branches, Mapping):
        raise RulegenError(_A_NODE)
    pending = deque([_Draft(-1, 0, branches, {})])
    while pending:
        draft = pending.popleft()
        name, cut = None, np.nan
        if isinstance(draft.subtree, Mapping):
            name, below = _question(draft.subtree, target)
            kind, cut, children = _children(name, below, len(nodes), draft)
            if kinds.setdefault(name, kind) != kind:
                raise RulegenError(f"{name!r} is tested both as {kinds[name]} and as {kind}")
            if kind == "category":
                known = categories.setdefault(name, {})
                coded = {known.setdefault(str(c.key), len(known)): c for c in children}
                children = [coded[code]._replace(key=code) for code in sorted(coded)]
            pending += children
        elif not isinstance(draft.subtree, str | int | float | None):
            raise RulegenError(f"a branch must end in a class, not {type(draft.subtree).__name__}")
        nodes.append((draft, name, cut))
        if len(nodes) + len(pending) > MAX_NODES:
            raise RulegenError(f"a written tree may have at most {MAX_NODES:,} nodes")
    inputs = {n: Column(n, kind, tuple(categories.get(n, ()))) for n, kind in kinds.items()}
    return _model(nodes, inputs, target)


def _question(subtree: Mapping[Any, Any], target: str) -> tuple[str, Mapping[Any, Any]]:
    name, below = next(iter(subtree.items()), (None, None))
    if len(subtree) != 1 or not isinstance(below, Mapping) or not below:
        raise RulegenError(f"{_A_NODE}, unlike that with the keys {list(subtree)[:5]}")
    if str(name) == target:
        raise RulegenError(f"the tree tests its own target, {target!r}")
    return str(name), below


def _children(
    name: str, below: Mapping[Any, Any], parent: int, draft: _Draft
) -> tuple[Kind, float, list[_Draft]]:
    by_key = {spelling(key): subtree for key, subtree in below.items()}
    bounds = {found[1]: found for key in by_key if (found := _BOUND.fullmatch(key))}
    if len(by_key) != 2 or len(bounds) != 2:
        if len(by_key) == 2 and all(re.fullmatch(r"[<>]=? +\S+", key) for key in by_key):
            raise RulegenError(f"a cut of {name!r} has the two branches `<= x` and `> x`")
        if name in draft.asked:
            raise RulegenError(f"{name!r} is tested twice on one path")
        asked = {**draft.asked, name: None}
        return "category", np.nan, [_Draft(parent, *branch, asked) for branch in by_key.items()]
    value = _cut(name, bounds["<="][2])
    cut, (low, high) = as_number(value), draft.asked.get(name) or (-np.inf, np.inf)
    if value != _cut(name, bounds[">"][2]) or not low < cut < high:
        raise RulegenError(
            f"a cut of {name!r} needs one value on both sides, within any cuts above"
        )
    sides = [
        _Draft(parent, side, by_key[bounds[op][0]], {**draft.asked, name: left})
        for side, (op, left) in enumerate([("<=", (low, cut)), (">", (cut, high))])
    ]
    return _KINDS[type(value)], cut, sides


def _cut(name: str, text: str) -> float | date | time:
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return date.fromisoformat(text)
        value = time_of(text) if re.match(r"\d\d?:", text) else read_number(text)
    except ValueError:
        value = None
    if value is None:
        raise RulegenError(
            f"{name!r} is cut at {text!r}, which is not a number, an ISO date or a time"
        )
    return value


def _model(
    nodes: list[tuple[_Draft, str | None, float]], inputs: dict[str, Column], target: str
) -> TreeModel:
    outcomes = {
        node: spelling(draft.subtree)
        for node, (draft, name, _) in enumerate(nodes)
        if name is None and draft.subtree is not None
    }
    if not outcomes:
        raise RulegenError("the tree has no leaf with a class")
    classes = {label: code for code, label in enumerate(dict.fromkeys(outcomes.values()))}
    labels = np.full(len(nodes), UNKNOWN)
    labels[list(outcomes)] = [classes[label] for label in outcomes.values()]
    parent, places = np.array([draft.parent for draft, _, _ in nodes]), list(inputs)
    return TreeModel(
        tuple(inputs.values()),
        Column(target, "category", tuple(classes)),
        parent,
        np.array([draft.key for draft, _, _ in nodes]),
        1 / np.bincount(parent + 1)[parent + 1],
        np.array([LEAF if name is None else places.index(name) for _, name, _ in nodes]),
        np.array([cut for _, _, cut in nodes]),
        np.zeros((len(nodes), len(classes))),
        given=labels,
    )


def count_on_tree(tree: TreeModel, table: EncodedTable) -> TreeModel:
    """With the table's shares for missing values and, if it has the target, its class counts."""
    tree = replace(tree, share=_shares(tree, table))
    target = table.columns.get(tree.target.name)
    if target is None:
        return tree
    tree = replace(tree, target=target, counts=np.zeros((len(tree), len(target.categories))))
    counts = tree.sum_subtrees(ending_counts(tree, table))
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

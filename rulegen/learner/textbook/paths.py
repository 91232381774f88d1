"""A tree as logic: the way to each leaf and to each class, and whether other rules agree."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, time
from typing import Any

from rulegen.analysis.simplify.redundancy import simplified_disjunction
from rulegen.analysis.solver.equivalence import differing_record
from rulegen.analysis.solver.search import Undecided
from rulegen.data.encoded import EncodedTable
from rulegen.engine.metrics.brackets import measure_brackets
from rulegen.language.printing.printer import format_condition
from rulegen.learner.assembly import assemble_rules, number_rules
from rulegen.learner.task import Task
from rulegen.learner.textbook.model import TreeModel
from rulegen.learner.tree.nodes import LEAF
from rulegen.model.conditions import Between, Compare, Condition, Or, all_of, any_of, size
from rulegen.model.options import LearnOptions
from rulegen.model.rulebase import RuleBase, Vocabulary
from rulegen.model.statements import Declaration, Default
from rulegen.support.diagnostics import RulegenError

Path = Mapping[str, Compare | Between]  # one test for each column, in the order first asked


def _extend_path(path: Path, test: Compare) -> Path:
    """The path with a further test. A cut always lies within those above it, so it wins."""
    earlier = path.get(test.name)
    if earlier is None:
        return {**path, test.name: test}
    parts = earlier.bounds() if isinstance(earlier, Between) else (earlier,)
    bounds = {part.op: part.value for part in (*parts, test)}
    low, high = bounds.get(">"), bounds.get("<=")
    if isinstance(low, float | date | time) and isinstance(high, float | date | time):
        return {**path, test.name: Between(test.name, low, "<", "<=", high)}
    return {**path, test.name: test}


def paths(tree: TreeModel) -> Iterator[tuple[int, Path]]:
    """Each node that has rows below or in it, in reading order, with the tests that lead to it."""
    branches, is_inner = tree.branch.tolist(), (tree.column != LEAF).tolist()
    is_wanted = (tree.is_leaf | (tree.column != LEAF)).tolist()
    pending: list[tuple[int, Path]] = [(0, {})]
    while pending:
        node, path = pending.pop()
        yield node, path
        if is_inner[node]:
            pending += [
                (child, _extend_path(path, tree.test(node, branches[child])))
                for child in reversed(tree.children(node))
                if is_wanted[child]
            ]


def leaf_rules(tree: TreeModel) -> list[tuple[Condition, int]]:
    """A condition and a class for each leaf. A tree that is only a root has none."""
    return [
        (all_of(path.values()), int(tree.labels[node]))
        for node, path in paths(tree)
        if path and tree.is_leaf[node]
    ]


def tree_rules(tree: TreeModel, table: EncodedTable | None = None) -> RuleBase:
    """The leaves' rules, measured if there is a table. Only a bare root gives a default."""
    task = Task(table or EncodedTable(0, {}, {}), tree.inputs, tree.target, LearnOptions())
    base = number_rules(assemble_rules(task, leaf_rules(tree), int(tree.labels[0])))
    if len(tree) > 1:
        base = base.with_statements(s for s in base.statements if not isinstance(s, Default))
    return base if table is None else measure_brackets(base, table)


def class_conditions(tree: TreeModel) -> list[Condition | bool]:
    """For each class, a short condition for the complete records that the tree gives it."""
    classes = range(len(tree.target.categories))
    if len(tree) == 1:
        return [bool(label == tree.labels[0]) for label in classes]
    rules, columns = leaf_rules(tree), {column.name: column for column in tree.used}
    found = (
        simplified_disjunction((path for path, given in rules if given == label), columns)
        for label in classes
    )
    return [any_of(sorted(c.parts, key=size)) if isinstance(c, Or) else c for c in found]


def condition_text(tree: TreeModel, condition: Condition) -> str:
    return format_condition(condition, Vocabulary([c.name for c in tree.used if not c.is_numeric]))


def path_text(tree: TreeModel, path: Path) -> str:
    return condition_text(tree, all_of(path.values())) if path else "the root"


def difference(tree: TreeModel, other: RuleBase) -> dict[str, Any] | None:
    """A record on which they differ, with values that one of them names; None if there is none."""
    try:
        return differing_record(tree_rules(tree), _with_closed_sets(other, tree), complete=True)
    except Undecided:
        raise RulegenError("these are too intricate to compare") from None


def _with_closed_sets(base: RuleBase, tree: TreeModel) -> RuleBase:
    """Free text has endless further values, about which no tree has anything to say."""
    closed = {}
    for own in tree.used:
        theirs = base.inputs.get(own.name)
        if theirs and theirs.kind == "text" and not own.is_numeric:
            read = theirs.reader()
            unnamed = (value for value in own.categories if read(value) not in theirs.categories)
            categories = (*theirs.categories, *unnamed)
            closed[own.name] = Declaration(replace(own, categories=categories))
    kept = (
        s for s in base.statements if not isinstance(s, Declaration) or s.column.name not in closed
    )
    return base.with_statements([*closed.values(), *kept])

"""Counting rules that exist already on a labelled table, and ordering them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, repeat
from typing import Any

from rulegen.engine.metrics.brackets import measured
from rulegen.learner.aims.operating_point import operating_point
from rulegen.learner.assembly import measure_rules
from rulegen.learner.maintain.comparison import compared, confusion_of
from rulegen.learner.maintain.goal import classes_given, goal_statements, is_fixed
from rulegen.learner.maintain.summary import Maintenance
from rulegen.learner.objective import is_weighted
from rulegen.learner.task import Task
from rulegen.model.rulebase import RuleBase
from rulegen.model.stamps import trusted_measures
from rulegen.model.statements import Default, Rule, Statement
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import RulegenError


def refreshed(
    base: RuleBase,
    task: Task,
    order: bool,
    ranks: Sequence[Any] | None = None,
    old: RuleBase | None = None,
    was: Array | None = None,
) -> tuple[RuleBase, Maintenance]:
    """The goal's rules are ordered by their `ranks`, or else as `learn` orders them.

    `old` is what to compare the result with, if not `base`, and `was` the classes that it gave.
    """
    task.progress("counting")
    new, moved, notices = recounted(base, task), None, []
    if order:
        require_classes(task, "--order")
        in_order = _ordered(new, ranks)
        moved = sum(now is not then for now, then in zip(in_order.rules, new.rules, strict=True))
        if moved and _loses_the_aim(task, new, in_order):
            notices.append("the rules keep their order: sorted, they would miss their aim")
            moved = 0
        new = recounted(in_order, task) if moved else new
    figures, on_classes = compared(task, old or base, new if moved else base, was)
    summary = Maintenance(task.table.height, figures, is_weighted(task, {}), (), None, moved)
    if (summary.accuracy_after or 0) < (summary.accuracy_before or 0) and not operating_point(task):
        notices.append(
            "the file as a whole is now less accurate on these rows: each rule is judged alone, "
            "but the first that is true decides" + ("" if order else "; --order may help")
        )
    return new, replace(summary, notices=(*notices, *on_classes))


def _ordered(base: RuleBase, ranks: Sequence[Any] | None) -> RuleBase:
    """Sorted between the rules that are fixed. Equal rules keep their order."""
    rules = goal_statements(base, Rule)
    merits = [-(rule.measures.merit or 0) if rule.measures else 0 for rule in rules]
    order: list[int] = []
    for are_fixed, places in groupby(range(len(rules)), lambda place: is_fixed(rules[place])):
        order += sorted(places, key=None if are_fixed else (ranks or merits).__getitem__)
    moved = {id(rule): rules[place] for rule, place in zip(rules, order, strict=True)}
    return base.with_statements(
        moved.get(id(statement), statement) for statement in base.statements
    )


def recounted(base: RuleBase, task: Task) -> RuleBase:
    """With new brackets, in which a rule that is as it was keeps its validation accuracy."""
    if task.is_quantity or base.learned.get("method") == "points":  # the aim only sets a threshold
        new = measured(base, task.table, task.row_weights)
    else:
        new = measure_rules(base, task)
    return new.with_statements(map(_with_validation, new.statements, base.statements, repeat(base)))


def _with_validation(new: Statement, old: Statement, base: RuleBase) -> Statement:
    if not isinstance(new, Rule | Default) or not isinstance(old, Rule | Default):
        return new
    if (
        new.measures
        and old.measures
        and old.measures.validation is not None
        and trusted_measures(old, base.lets)
    ):
        return replace(new, measures=replace(new.measures, validation=old.measures.validation))
    return new


def require_classes(task: Task, action: str) -> None:
    if task.target.is_numeric:
        raise RulegenError(
            f"{action} goes by each rule's accuracy for a class, but {task.target.name!r} is a "
            "number; revise updates rules that add points to it"
        )


def _loses_the_aim(task: Task, old: RuleBase, new: RuleBase) -> bool:
    if (point := operating_point(task)) is None:
        return False
    was, now = (point.slack(confusion_of(task, classes_given(b, task))) for b in (old, new))
    return now < min(was, 0)

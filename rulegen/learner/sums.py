"""What cards and quantities share: rules that add up, and how much evidence the rows are."""

from collections.abc import Iterable, Sequence

import numpy as np

from rulegen.data.encoded import EncodedTable
from rulegen.engine.table.running import step_values
from rulegen.learner.task import Task, name_order
from rulegen.model.columns import Column
from rulegen.model.conditions import names_in
from rulegen.model.formulas import names_used
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Default, Rule
from rulegen.plan.lowering import lower_rules
from rulegen.support.arrays import Array


def build_sum(task: Task, name: str, rules: Iterable[Rule], start: float) -> RuleBase:
    """The pinned rules and these, with a default, as a rule base that can be run."""
    adding = (*(task.start.pinned_points if task.start else ()), *rules)
    used = {name for rule in adding for name in names_in(rule.condition)}
    used.update(names_used(*(rule.outcome for rule in adding)))
    columns = {**task.table.columns, **{column.name: column for column in task.inputs}}
    inputs = (Declaration(columns[name]) for name in sorted(used, key=name_order))
    total = Declaration(Column(name, "number"), "TARGET")
    return RuleBase((total, *inputs, *adding, Default(name, start)))


def sum_totals(found: RuleBase, table: EncodedTable) -> Array:
    """What a result of `build_sum` gives for each row. Only a pinned formula can lack a value."""
    values: Array = np.nan_to_num(step_values(lower_rules(found), table)[found.goal])
    return values


def pinned_totals(task: Task) -> Array:
    if not (task.start and task.start.score and task.start.pinned_points):
        return np.zeros(task.table.height)
    return sum_totals(build_sum(task, task.start.score, [], 0.0), task.table)


def effective_weights(task: Task) -> Array:
    """They add up to the number of plain rows that would tell as much (Kish, 1965)."""
    if task.repeats.are_counts and task.repeats.observations is not None:
        return task.repeats.observations
    if task.row_weights is None:
        return np.ones(task.table.height)
    weights = task.row_weights / task.row_weights.max()
    return np.asarray(weights * (weights.sum() / np.square(weights).sum()))


def design_effects(columns: Sequence[Array], residuals: Array, groups: Array | None) -> Array:
    """For each column, how much of its apparent evidence is rows of one group repeating it.

    This is Moulton's factor (1986): it is large where both the column and the outcome are alike
    within groups, and 1 where either is not.
    """
    if groups is None:
        return np.ones(len(columns))
    of_outcome = np.square(np.bincount(groups, residuals)).sum() / (np.square(residuals).sum() or 1)
    sizes = np.maximum(np.bincount(groups), 1)
    by_luck = (np.count_nonzero(np.bincount(groups)) - 1) / len(groups)

    def likeness(column: Array) -> float:
        centred = column - column.mean()
        between = (np.square(np.bincount(groups, centred)) / sizes).sum()
        share = between / (np.square(centred).sum() or 1)
        return max(float(share - by_luck) / (1 - by_luck), 0.0)

    return np.array([1 + max(of_outcome - 1, 0) * likeness(column) for column in columns])

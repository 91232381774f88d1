"""A card as statements: first as a bare sum that can be run, and then as the file."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, count

import numpy as np

from rulegen.data.cells import name_key
from rulegen.data.encoded import EncodedTable
from rulegen.engine.table.running import step_values
from rulegen.learner.points import tuning
from rulegen.learner.task import Task, name_order
from rulegen.learner.tree.bin_conditions import conditions_of
from rulegen.learner.tree.binning import Scale
from rulegen.learner.tree.candidates import COLUMN, Candidates
from rulegen.model.columns import Column
from rulegen.model.conditions import Compare, names_in
from rulegen.model.formulas import Call, Formula, Name, names_used
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Default, Let, Rule, Statement
from rulegen.plan.lowering import lowered
from rulegen.support.arrays import Array


def as_sum(
    task: Task, rules: Candidates, points: Sequence[float], scales: Sequence[Scale]
) -> RuleBase:
    """The pinned rules, then the card's, then a default with its starting points."""
    score, old = _score_name(task), task.start.revisable if task.start else ()
    rules = rules.take(np.arange(1, len(points)))
    places = rules.tests[rules.members[:, 0], COLUMN] - len(scales)
    conditions = iter(conditions_of(rules.take(places < 0), scales))
    written = []
    for number, (place, amount) in enumerate(zip(places.tolist(), points[1:], strict=True), 1):
        rule = Rule(next(conditions), score, 0.0, f"p{number}") if place < 0 else old[place]
        written.append(replace(rule, outcome=abs(amount), sign="+=" if amount > 0 else "-="))
    return _sum_of(task, written, points[0])


def totals(found: RuleBase, table: EncodedTable) -> Array:
    """What `as_sum` gives for each row. Only a pinned formula can lack a value."""
    values: Array = np.nan_to_num(step_values(lowered(found), table)[found.goal])
    return values


def pinned_totals(task: Task) -> Array:
    if not _pinned(task):
        return np.zeros(task.table.height)
    return totals(_sum_of(task, [], 0.0), task.table)


def as_file(task: Task, found: RuleBase, least_total: float = 0.0) -> RuleBase:
    """Less the pinned rules. The positive class, if there is one, starts at `least_total`."""
    rules, start = found.rules[len(_pinned(task)) :], found.statements[-1]
    target, inputs = Declaration(task.target, "TARGET"), [*found.declarations.values()][1:]
    if task.is_quantity:
        return RuleBase((target, *inputs, *rules, start))
    assert isinstance(start, Default) and isinstance(start.outcome, float)
    goal, classes = task.target.name, task.target.categories
    positive, negative = classes[task.positive], classes[1 - task.positive]
    if not found.rules and not (task.start and task.start.score):
        return RuleBase(
            (target, Default(goal, positive if start.outcome >= least_total else negative))
        )
    score, even = found.goal, -start.outcome
    probability = (task.start and task.start.probability) or _free_name(task, "probability", "risk")
    body: list[Statement] = [*rules] if found.rules else [Default(score, 0.0)]
    body.append(Let(probability, _logistic(score, even)))
    body += [
        Rule(_threshold(found, even + least_total), goal, positive, "high"),
        Default(goal, negative),
    ]
    outputs = (Declaration(Column(name, "number"), "OUTPUT") for name in (score, probability))
    return RuleBase((target, *outputs, *inputs, *body))


def _threshold(found: RuleBase, least: float) -> Compare:
    """An infinite one is written as the lowest score there is, or one more than the highest."""
    signs = {"+=": 1, "-=": -1}
    points = [signs[r.sign] * r.outcome for r in found.rules if isinstance(r.outcome, float)]
    if math.isinf(least):
        least = sum(p for p in points if p * least > 0) + (least > 0)
    is_whole = len(points) == len(found.rules) and not any(p % 1 for p in points)
    return Compare(found.goal, ">=", float(math.ceil(least)) if is_whole else round(least, 6))


def _logistic(score: str, even: float) -> Formula:
    """`even` is the score at which both classes are as likely."""
    above: Formula = (
        Call("-" if even > 0 else "+", (Name(score), abs(even))) if even else Name(score)
    )
    exponent = Call("/", (Call("neg", (above,)), float(tuning.POINTS_PER_LOGIT)))
    return Call("/", (1.0, Call("+", (1.0, Call("exp", (exponent,))))))


def _pinned(task: Task) -> tuple[Rule, ...]:
    return task.start.pinned_points if task.start else ()


def _sum_of(task: Task, rules: Iterable[Rule], start: float) -> RuleBase:
    score = _score_name(task)
    total = Declaration(Column(score, "number"), "TARGET")
    adding = (*_pinned(task), *rules)
    used = {name for rule in adding for name in names_in(rule.condition)}
    used.update(names_used(*(rule.outcome for rule in adding)))
    columns = {**task.table.columns, **{column.name: column for column in task.inputs}}
    inputs = (Declaration(columns[name]) for name in sorted(used, key=name_order))
    return RuleBase((total, *inputs, *adding, Default(score, start)))


def _score_name(task: Task) -> str:
    if task.is_quantity:
        return task.target.name
    return (task.start and task.start.score) or _free_name(task, "score", "points")


def _free_name(task: Task, *wanted: str) -> str:
    """A name that no column has, so that predictions can stand beside the table's own."""
    own = task.start.base.columns if task.start else ()
    taken = set(map(name_key, [*task.table.columns, *task.options.ignore, *own]))
    further = (f"{wanted[0]}_{number}" for number in count(2))
    return next(name for name in chain(wanted, further) if name not in taken)

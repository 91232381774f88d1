"""The score from which a card gives its positive class."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from rulegen.learner.aims.operating_point import best_threshold, operating_point
from rulegen.learner.objective import cost_matrix
from rulegen.learner.points.scale import Scale
from rulegen.learner.start import names_of
from rulegen.learner.steering.narrowing import add_steps, narrow_by_rules
from rulegen.learner.task import Task
from rulegen.model.arithmetic import as_float
from rulegen.model.conditions import Between, Compare, Operator
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Rule
from rulegen.plan.scorecard import scorecard
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import RulegenError


def choose_threshold(
    task: Task, scores: Array, name: str, scale: Scale, n_lines: int, reach: tuple[float, float]
) -> Compare:
    """The test that gives the positive class. An aim moves this and nothing else.

    If all records or none are to meet it, it lies just beyond the scores that they can reach.
    """
    if point := operating_point(task):
        sign = 1 if task.class_code(point.label) == task.positive else -1
        least = sign * best_threshold(task, point, sign * scale.log_odds(scores), n_lines)
    else:
        least = _break_even(task)
    limit = scale.even + least * scale.per_logit
    is_whole, rises = not (scores % 1).any(), scale.per_logit > 0
    if math.isinf(limit):
        limit = max(*reach, scores.max()) + 1 if limit > 0 else min(*reach, scores.min()) - 1
    if is_whole:
        limit = math.ceil(limit) if rises else math.floor(limit)
    return Compare(name, ">=" if rises else "<=", round(limit + 0.0, 6))


def choose_below_rules(
    task: Task, base: RuleBase, choose: Callable[[Task, Array], Compare]
) -> Compare | None:
    """The threshold for the rows that the rules above it leave, if any of those tests the score.

    Which rows such a rule takes is known only once the card has its points.
    """
    if (card := scorecard(base, task.target.categories[task.positive])) is None:
        return None
    above = base.lists[base.goal].rules[: card.place]
    steps = [step.name for step in base.lists_behind({n for r in above for n in names_of(r)})]
    if card.score not in steps:
        return None
    left = narrow_by_rules(add_steps(task, base, steps, as_inputs=()), above)
    scores = np.nan_to_num(left.table.values[card.score])
    return _move_to_edge(choose(left, scores), above, scores)


def _move_to_edge(threshold: Compare, above: Sequence[Rule], scores: Array) -> Compare:
    """Where a rule takes a range of scores, a threshold in it or next to it reads as its far end.

    The `scores` are those of the other rows, none of which may change sides.
    """
    sign = 1 if threshold.op == ">=" else -1
    ranges = (rule.condition for rule in above if isinstance(rule.condition, Between))
    ends = [found.bounds()[::sign] for found in ranges if found.name == threshold.name]
    limit, rising = sign * as_float(threshold.value), sign * scores
    highest_cleared = rising[rising < limit].max(initial=-math.inf)
    for near, far in sorted(ends, key=lambda pair: sign * as_float(pair[0].value)):
        edge = sign * as_float(far.value)
        if sign * as_float(near.value) <= limit and edge > highest_cleared:
            is_taken = "=" in far.op
            if (rising % 1).any():
                op = threshold.op[0] if is_taken else threshold.op[0] + "="
                threshold = Compare(threshold.name, cast(Operator, op), far.value)
            else:
                edge = math.floor(edge) + 1 if is_taken else math.ceil(edge)
                threshold = replace(threshold, value=sign * edge + 0.0)
            limit = edge
    return threshold


def _break_even(task: Task) -> float:
    """The log-odds at which either decision has the same expected cost."""
    costs, positive, negative = cost_matrix(task), task.positive, 1 - task.positive
    of_a_miss = costs[positive, negative] - costs[positive, positive]
    of_an_alarm = costs[negative, positive] - costs[negative, negative]
    if of_a_miss <= 0 and of_an_alarm <= 0:
        raise RulegenError("under these costs no right decision is better than a wrong one")
    if task.options.balance:
        totals = np.bincount(task.labels, task.row_weights, 2)
        of_a_miss, of_an_alarm = of_a_miss * totals[negative], of_an_alarm * totals[positive]
    if min(of_a_miss, of_an_alarm) <= 0:
        return math.inf if of_a_miss <= 0 else -math.inf
    return math.log(of_an_alarm / of_a_miss)

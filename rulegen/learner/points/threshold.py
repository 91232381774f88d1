"""The score from which the positive class is given. An aim moves this and nothing else."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulegen.learner.aims.operating_point import best_threshold, operating_point
from rulegen.learner.objective import cost_matrix
from rulegen.learner.points.search.loss import Loss
from rulegen.learner.task import Task
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import RulegenError


class Scored(NamedTuple):
    log_odds: Array
    is_positive: Array
    weights: Array


def least_log_odds(
    task: Task, own: Scored, n_lines: int, held_out: Callable[[], Scored | None]
) -> float:
    options, positive = task.options, task.positive
    if point := operating_point(task):
        sign = 1 if task.class_code(point.label) == positive else -1
        return sign * best_threshold(task, point, sign * own.log_odds, n_lines)
    even = _break_even(task, positive, own)
    if not options.cost or math.isinf(even) or (held := held_out()) is None:
        return even
    loss = Loss(False, held.is_positive.astype(float), held.weights)
    stretch = loss.best_stretch(held.log_odds, np.zeros(1))
    return (even - loss.best_shift(stretch * held.log_odds)) / stretch


def _break_even(task: Task, positive: int, rows: Scored) -> float:
    """The log-odds at which either decision has the same expected cost."""
    costs, negative = cost_matrix(task), 1 - positive
    of_a_miss = costs[positive, negative] - costs[positive, positive]
    of_an_alarm = costs[negative, positive] - costs[negative, negative]
    if of_a_miss <= 0 and of_an_alarm <= 0:
        raise RulegenError("under these costs no right decision is better than a wrong one")
    if task.options.balance:
        of_a_miss *= rows.weights[~rows.is_positive].sum()
        of_an_alarm *= rows.weights[rows.is_positive].sum()
    if min(of_a_miss, of_an_alarm) <= 0:
        return math.inf if of_a_miss <= 0 else -math.inf
    return math.log(of_an_alarm / of_a_miss)

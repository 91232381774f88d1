"""The score from which the positive class is given. An aim moves this and nothing else."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulegen.learner.objective import cost_matrix
from rulegen.learner.points.search.loss import Loss
from rulegen.learner.task import Task
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import RulegenError

_JUST = 1e-6  # beyond a row's log-odds, and far short of the next whole point


class Scored(NamedTuple):
    log_odds: Array
    is_positive: Array
    weights: Array


def least_log_odds(task: Task, own: Scored, held_out: Callable[[], Scored | None]) -> float:
    """A bound on a recall or a rate is met both on held-out rows and on those learned from."""
    options, positive, are_counts = task.options, task.positive, task.repeats.are_counts
    for label, share in {**options.min_recall, **options.max_rate}.items():
        sign = 1 if task.class_code(label) == positive else -1
        samples = [
            Scored(sign * rows.log_odds, rows.is_positive == (sign > 0), rows.weights)
            for rows in (own, held_out() or own)
        ]
        if options.min_recall:
            return sign * min(_for_recall(rows, share, are_counts) for rows in samples)
        return sign * max(_for_rate(rows, share, are_counts) for rows in samples)
    even = _break_even(task, positive, own)
    if not options.cost or math.isinf(even) or (held := held_out()) is None:
        return even
    loss = Loss(False, held.is_positive.astype(float), held.weights)
    stretch = loss.best_stretch(held.log_odds, np.zeros(1))
    return (even - loss.best_shift(stretch * held.log_odds)) / stretch


def _for_recall(rows: Scored, share: float, are_counts: bool) -> float:
    log_odds, weights = rows.log_odds[rows.is_positive], rows.weights[rows.is_positive]
    return (
        -_past(-log_odds, weights, 1 - share, are_counts) if share and len(log_odds) else math.inf
    )


def _for_rate(rows: Scored, share: float, are_counts: bool) -> float:
    return _past(rows.log_odds, rows.weights, share, are_counts) if share < 1 else -math.inf


def _past(values: Array, weights: Array, share: float, are_counts: bool) -> float:
    """The least value that at most this share exceed, with a standard error to spare."""
    order, total, weights = np.argsort(-values), weights.sum(), weights / weights.sum()
    margin = math.sqrt(share * (1 - share) * (1 / total if are_counts else weights @ weights))
    place = np.searchsorted(np.cumsum(weights[order])[:-1], share - margin, side="right")
    return float(values[order[place]]) + _JUST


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

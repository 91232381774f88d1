"""The search for a least recall or a greatest rate, which lists, scores and revising share.

Each offers ways to flag the class: lists selected under some class weights, or thresholds on a
score. `Tradeoff.cost` chooses among them, and holds the safety margin for new rows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulegen.engine.metrics.aim import OperatingPoint as OperatingPoint
from rulegen.engine.metrics.aim import operating_points
from rulegen.engine.metrics.figures import Confusion
from rulegen.engine.metrics.results import design_effect_by_class
from rulegen.learner import tuning
from rulegen.learner.holdout import groups_of
from rulegen.learner.task import Task
from rulegen.support.arrays import Array

_ROWS_FOR_A_LINE = 10  # of the class: with so many, a line of a score flatters as a condition does
_MOST_GIVEN_UP = 0.95  # of the rows cleared, or caught under a rate, for the sake of the margin
# Of a standard error of the margin, even where little is left to give up. Without it, the list that
# is fitted most closely would win there, and miss the most on new rows.
_LEAST_WORTH = 0.05
_EXPECTED_FIT = 0.2  # conditions, for a recall that is half observed and half expected of a score
_TIE = 1e-9
_JUST = 1e-6  # far less than the step between two scores


def operating_point(task: Task) -> OperatingPoint | None:
    """With the class as the table spells it."""
    for point in operating_points(vars(task.options)):
        return replace(point, label=task.class_name(point.label))
    return None


@dataclass(frozen=True)
class Tradeoff:
    """Judges a way to flag the class by its recall and its alarm rate, the share of the other rows
    that it flags. The methods take arrays as well as numbers.
    """

    point: OperatingPoint
    prevalence: float  # the class's share of the rows
    standard_error: float  # of the bounded figure, near the bound

    def shares_in(self, confusion: Confusion) -> tuple[float, float]:
        """The recall and the alarm rate."""
        recall = self.point.recall(confusion)
        alarms = self.point.rate(confusion) - recall * self.prevalence
        return recall, alarms / max(1 - self.prevalence, _TIE)

    def slack(self, recall: Any, alarm_rate: Any) -> Any:
        if self.point.is_recall:
            return recall - self.point.bound
        return self.point.bound - recall * self.prevalence - alarm_rate * (1 - self.prevalence)

    def shortfall(self, recall: Any, alarm_rate: Any, n_fitted: Any) -> Any:
        """How many standard errors of the safety margin are lacking.

        Each condition that was fitted to these rows flatters the recall, since its cut lies just
        beyond some row of the class. A rate is not flattered so, and needs little margin.
        """
        factor = np.sqrt(n_fitted) if self.point.is_recall else 0.5 * (n_fitted > 0)
        spare = (self.slack(recall, alarm_rate) + _TIE) / max(self.standard_error, _TIE**2)
        return np.maximum(tuning.MARGIN * factor - spare, 0)

    def flags_enough(self, recall: float, alarm_rate: float, n_fitted: float) -> bool:
        """Whether a recall is reached, or a rate is used up."""
        return bool(self.shortfall(recall, alarm_rate, n_fitted) == 0) == self.point.is_recall

    def cost(self, recall: Any, alarm_rate: Any, n_fitted: Any, extra: Any = 0.0) -> Any:
        """The figure that is not bounded, plus any extra and a charge for any lack of margin.

        The margin has a price, so that it is given up where it would mean flagging nearly everyone.
        The cost is infinite if the bound itself is missed, or if a default would do as well.
        """
        cost = extra + (alarm_rate if self.point.is_recall else 1 - recall + _JUST * alarm_rate)
        shortfall = self.shortfall(recall, alarm_rate, n_fitted)
        most = _MOST_GIVEN_UP * np.maximum(1 - cost, 0)
        cost = cost + np.minimum(tuning.MARGIN_WORTH * shortfall, most) + _LEAST_WORTH * shortfall
        is_useful = (recall > 0) & (alarm_rate < 1 - _JUST)
        return np.where(is_useful & (self.slack(recall, alarm_rate) >= -_TIE), cost, np.inf)


def tradeoff_of(task: Task, point: OperatingPoint) -> Tradeoff:
    is_own = task.labels == task.class_code(point.label)
    weights = np.ones(len(is_own)) if task.row_weights is None else task.row_weights
    counted = is_own if point.is_recall else np.ones_like(is_own)
    # Unequal weights tell as much as fewer plain rows would (Kish, 1965).
    n_rows = weights[counted].sum() ** 2 / (np.square(weights[counted]).sum() or 1)
    if task.options.group is not None and (groups := groups_of(task)) is not None:
        n_rows /= design_effect_by_class(groups, is_own, weights * counted)
    if (observations := task.repeats.observations) is not None:
        total = observations[counted].sum()
        n_rows = total if task.repeats.are_counts else min(n_rows, total)
    error = math.sqrt(point.bound * (1 - point.bound) / max(n_rows, 1))
    return Tradeoff(point, float(np.average(is_own, weights=weights)), error)


def search_weights(
    flags_enough: Callable[[float], bool], first: float, bisections: int, may_fall: bool = False
) -> float:
    """The least weight of the class at which enough rows are flagged, or near it.

    The weight doubles from the first until that is so, and the last step is then bisected. The
    caller keeps whatever it learns under each weight.
    """
    is_enough, previous = flags_enough(first), first
    if is_enough and not may_fall:
        return first
    for _ in range(tuning.MOST_DOUBLINGS):
        weight = previous / 2 if is_enough else previous * 2
        if flags_enough(weight) != is_enough:
            break
        previous = weight
    else:
        return weight
    low, high = sorted((previous, weight))
    for _ in range(bisections):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if flags_enough(middle) else (middle, high)
    return high


def best_threshold(task: Task, point: OperatingPoint, scores: Array, n_lines: int) -> float:
    """Rows that score more than this are given the class. It is infinite if all or none are.

    The scores are log-odds of the class, from so many lines that were fitted to these rows.
    """
    is_own = task.labels == task.class_code(point.label)
    weights = np.ones(len(is_own)) if task.row_weights is None else task.row_weights
    levels, places = np.unique(scores, return_inverse=True)

    def shares_from_each_level(amounts: Array) -> Array:
        totals = np.bincount(places, weights * amounts)[::-1].cumsum()[::-1]
        return np.asarray(totals / (totals[0] or 1))

    recalls, alarm_rates = shares_from_each_level(is_own), shares_from_each_level(~is_own)
    # A score is fitted to all the rows and not to the bound, so it flatters less as they grow.
    n_fitted = 1 + _ROWS_FOR_A_LINE * n_lines / max(int(is_own.sum()), 1)
    tradeoff, extra = tradeoff_of(task, point), 0.0
    if point.is_recall:  # below the lowest row of the class, only the score tells what is missed
        expected = shares_from_each_level(0.5 + 0.5 * np.tanh(scores / 2))
        extra = tuning.MARGIN_WORTH * tradeoff.shortfall(
            (recalls + expected) / 2, alarm_rates, _EXPECTED_FIT
        )
    costs = tradeoff.cost(recalls, alarm_rates, n_fitted, extra)
    if point.bound == (0 if point.is_recall else 1) or costs.min() == np.inf:
        flags_all = point.bound > 0 if point.is_recall else point.bound == 1
        return -math.inf if flags_all else math.inf
    return float(levels[costs.argmin()]) - _JUST

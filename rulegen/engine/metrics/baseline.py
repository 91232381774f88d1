"""Whether rules do better, by their own aim, than the best answer that ignores the inputs."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from rulegen.engine.metrics.figures import Evaluation
from rulegen.engine.metrics.quantities import QuantityEvaluation, weighted_median
from rulegen.engine.metrics.results import Share
from rulegen.support.arrays import Array

Measure = Literal[
    "accuracy", "cost", "balanced accuracy", "detection", "absolute error", "squared error"
]


class Contest(NamedTuple):
    measure: Measure
    rival: str | None  # the class that is always given; None for guessing, or a number
    loss: float
    rival_loss: float
    luck: float  # the chance of so clear a win if the two were equally good


def against_a_constant(found: Evaluation) -> Contest:
    aim, totals = found.aim, +found.label_amounts
    if aim.point:  # that class and the rest have an equal say
        detection = found.detection(aim.point.label)
        return _against_guessing("detection", [detection.sensitivity, detection.specificity])
    if aim.balance and not aim.costs:
        return _against_guessing("balanced accuracy", [found.recall(name) for name in totals])
    measure: Measure = "cost" if aim.costs else "accuracy"
    cells = [cell for cell in found.judged if found.amounts[cell]]
    if not cells:
        return Contest(measure, None, 0.0, 0.0, 1.0)

    def loss(label: str, outcome: str | None) -> float:
        return aim.cost(label, outcome) / (totals[label] if aim.balance else 1)

    def loss_of_always(name: str) -> float:
        return sum(loss(label, name) * amount for label, amount in totals.items())

    rival = min(found.per_class, key=loss_of_always) if aim.costs else found.commonest[0]
    amounts = np.array([found.amounts[cell] for cell in cells], float)
    squares = np.array([(found.squares or found.amounts)[cell] for cell in cells], float)
    losses = np.array([loss(*cell) for cell in cells])
    rival_losses = np.array([loss(label, rival) for label, _ in cells])
    gains = rival_losses - losses
    effect = found.design_effect(dict(zip(cells, gains, strict=True)))
    luck = _sign_test(gains, amounts, squares * effect)
    return Contest(measure, rival, float(amounts @ losses), float(amounts @ rival_losses), luck)


def _against_guessing(measure: Measure, recalls: Sequence[Share]) -> Contest:
    """Any answer that ignores the inputs has recalls that add up to 1.

    Each class gets two imagined rows, as in Agresti and Caffo (2000), so that a few lucky rows
    do not pass for certainty.
    """
    recalls = [recall for recall in recalls if recall.whole]
    if len(recalls) < 2:
        return Contest(measure, None, 0.0, 0.0, 1.0)
    shares, rows = np.array([(recall.value, recall.effective_rows) for recall in recalls]).T
    cautious = (shares * rows + 2 / len(recalls)) / (rows + 2)
    error = math.sqrt((cautious * (1 - cautious) / (rows + 2)).sum())
    luck = NormalDist().cdf((1 - min(shares.sum(), cautious.sum())) / error)
    return Contest(measure, None, float((1 - shares).sum()), len(recalls) - 1, luck)


def against_a_number(found: QuantityEvaluation) -> tuple[Contest, Contest]:
    """The best constant is the median by absolute error, and the mean by squared error."""
    assert found.actual is not None and found.predicted is not None
    is_decided = ~np.isnan(found.predicted)
    actual, lucks = found.actual[is_decided], [1.0, 1.0]
    weights = np.ones(len(actual)) if found.weights is None else found.weights[is_decided]
    deviation = math.sqrt(found.errors.variance or 0)
    if weights.any() and deviation:
        misses = np.abs(actual - found.predicted[is_decided])
        by_median = np.abs(actual - weighted_median(actual, weights)) - misses
        spread = actual - np.average(actual, weights=weights)
        by_mean = (spread / deviation) ** 2 - (misses / deviation) ** 2
        lucks = [_sign_test(gains, weights, weights**2) for gains in (by_median, by_mean)]
    return (
        Contest("absolute error", None, found.mae or 0, found.baseline_mae or 0, lucks[0]),
        Contest("squared error", None, found.rmse or 0, deviation, lucks[1]),
    )


def _sign_test(gains: Array, amounts: Array, squares: Array) -> float:
    """For groups of rows that each gain so much, and have this weight and squared weight."""
    wins, stakes = amounts @ np.maximum(gains, 0), amounts @ np.abs(gains)
    return Share(float(wins), float(stakes), float(squares @ gains**2)).chance_by_luck()

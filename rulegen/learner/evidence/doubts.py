"""Reasons not to trust learned rules, as their held-out figures show them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from rulegen.engine.metrics.figures import Confusion, Evaluation
from rulegen.learner.aims.operating_point import OperatingPoint
from rulegen.learner.objective import cost_matrix
from rulegen.learner.task import Task
from rulegen.support.arrays import Array
from rulegen.support.display import percent

_ONE_SIDED_95 = 1.645
_WIDE = 0.1  # between the best fold and the worst
_UNLIKELY = 3  # standard deviations of a chi-square statistic


def doubts(
    task: Task, point: OperatingPoint | None, whole: Evaluation, folds: Sequence[Evaluation]
) -> Iterator[str]:
    """`whole` is the sum of any `folds`."""
    confusion = whole.weights or whole.confusion
    if point and point.slack(confusion) < 0:
        found, asked = percent(point.figure(confusion)), percent(point.bound)
        if found != asked and point.is_recall:
            yield (
                f"the held-out recall of {point.label!r} is {found}, short of the {asked} asked; "
                "ask for more, or try a smaller --size"
            )
        elif found != asked:
            yield f"{found} of the held-out rows are given {point.label!r}, over the {asked} asked"
    counts = [(fold.correct, fold.rows) for fold in folds]
    if point:
        counts = [counts_of_recall(fold, point.label) for fold in folds]
    if spread := _wide_spread([pair for pair in counts if pair[1]]):
        figure = "recall" if point else "accuracy"
        yield f"the folds disagree: {figure} runs from {spread}, so the estimate is unsure"


def counts_of_recall(found: Evaluation, label: str) -> tuple[int, int]:
    rows = sum(n for (actual, _), n in found.confusion.items() if actual == label)
    return found.confusion[label, label], rows


def _wide_spread(counts: Sequence[tuple[int, int]]) -> str | None:
    """The range of some shares, if it is wide, and wider than sampling explains."""
    shares = [part / whole for part, whole in counts]
    if not shares or max(shares) - min(shares) < _WIDE:
        return None
    parts, wholes = np.array(counts).T
    mean, freedom = parts.sum() / wholes.sum(), len(counts) - 1
    chi_square = (np.square(parts - mean * wholes) / wholes).sum() / (mean * (1 - mean))
    is_luck = chi_square < freedom + _UNLIKELY * math.sqrt(2 * freedom)
    return None if is_luck else f"{percent(min(shares))} to {percent(max(shares))}"


def beats_a_default(task: Task, point: OperatingPoint | None, found: Evaluation) -> bool:
    """Whether the rules clearly do better, by the user's aim, than the best single class."""
    if found.rows < 2:
        return True
    rows, weights = (
        class_matrix(task, c) for c in (found.confusion, found.weights or found.confusion)
    )
    costs, totals = cost_matrix(task), weights.sum(axis=1)
    if point:  # any default, or a coin, flags the class as often as the others
        is_own = np.arange(task.n_classes) == task.class_code(point.label)
        costs = (is_own[:, None] != is_own) * 1.0
        totals = np.where(is_own, totals @ is_own, totals @ ~is_own)
    if point or task.options.balance:
        costs = costs / np.where(totals, totals, 1)[:, None]
    saved = weights * (costs[:, [(weights.sum(axis=1) @ costs).argmin()]] - costs)
    # A paired test, in which the rows of one cell share its weight equally.
    variance = (np.square(saved) / np.maximum(rows, 1)).sum() - saved.sum() ** 2 / found.rows
    return bool(saved.sum() > _ONE_SIDED_95 * math.sqrt(max(variance, 0)))


def class_matrix(task: Task, confusion: Confusion) -> Array:
    """By the codes of the actual and the predicted class, without labels that the task lacks."""
    codes: dict[str | None, int] = {name: code for code, name in enumerate(task.target.categories)}
    matrix = np.zeros((len(codes), len(codes)))
    for (actual, predicted), amount in confusion.items():
        if actual in codes and predicted in codes:
            matrix[codes[actual], codes[predicted]] = amount
    return matrix

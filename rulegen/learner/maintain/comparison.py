"""Rules before and after a change, judged by the aim."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.engine.metrics.evaluation import evaluate, evaluate_quantity
from rulegen.engine.metrics.figures import Confusion
from rulegen.learner import tuning
from rulegen.learner.aims.operating_point import OperatingPoint, operating_point
from rulegen.learner.maintain.goal import classes_given
from rulegen.learner.maintain.summary import Figure
from rulegen.learner.objective import cost_matrix, examples_of, is_weighted
from rulegen.learner.task import Task
from rulegen.model.rulebase import RuleBase
from rulegen.plan.scorecard import scorecard
from rulegen.support.arrays import Array
from rulegen.support.display import percent, share_of


class Comparison(NamedTuple):
    figures: tuple[Figure, ...]
    notices: list[str]


def compared(
    task: Task, old: RuleBase, new: RuleBase, was: Array | None = None, now: Array | None = None
) -> Comparison:
    """`was` and `now` are the classes that they give the rows, where those are at hand."""
    if task.target.is_numeric:
        return Comparison(_side_by_side(_errors(old, task), _errors(new, task)), [])
    was = classes_given(old, task) if was is None else was
    now = (was if new is old else classes_given(new, task)) if now is None else now
    figures = _side_by_side(_figures(old, task, was), _figures(new, task, now))
    return Comparison(figures, list(_notices(task, was, now)))


def confusion_of(task: Task, given: Array) -> Confusion:
    """By the rows' own weights."""
    names = [*task.target.categories, None]
    cells = task.labels.astype(np.int64) * len(names) + np.where(given < 0, len(names) - 1, given)
    totals = np.bincount(cells, task.row_weights)
    return Counter(
        {
            (task.target.categories[cell // len(names)], names[cell % len(names)]): totals[
                cell
            ].item()
            for cell in np.flatnonzero(totals).tolist()
        }
    )


def accuracy_of(task: Task, given: Array) -> float:
    """Under the weights, balance and costs in use."""
    rows, labels, weights = examples_of(task, {})
    return float(weights[given[rows] == labels].sum() / weights.sum())


def lost_classes(task: Task, was: Array, now: Array) -> list[OperatingPoint]:
    """The classes that were found and now mostly are not, each with the recall that it had.

    Giving a class to rows at random, or to all, is not finding it.
    """
    before, after = (np.bincount(task.labels, c == task.labels, task.n_classes) for c in (was, now))
    given, shares = (
        np.bincount(was[was >= 0], minlength=task.n_classes),
        np.bincount(task.labels, minlength=task.n_classes) / len(was),
    )
    by_chance = given * shares + tuning.FOUND_DEVIATIONS * np.sqrt(given * shares * (1 - shares))
    is_lost = (before > by_chance) & (after < tuning.LEAST_KEPT * before)
    points = (OperatingPoint(task.target.categories[c], 0, True) for c in np.flatnonzero(is_lost))
    return [replace(point, bound=point.recall(confusion_of(task, was))) for point in points]


def _side_by_side(
    before: dict[str, float | None], after: dict[str, float | None]
) -> tuple[Figure, ...]:
    return tuple(Figure(name, before.get(name), figure) for name, figure in after.items())


def _errors(base: RuleBase, task: Task) -> dict[str, float | None]:
    found = evaluate_quantity(base, task.table, task.row_weights)
    return {"MAE": found.mae, "RMSE": found.rmse, "R²": found.r2}


def _figures(base: RuleBase, task: Task, given: Array) -> dict[str, float | None]:
    """The accuracy comes last."""
    options, confusion, figures = task.options, confusion_of(task, given), dict[str, float | None]()
    if point := operating_point(task):
        flagged = sum(n for (_, outcome), n in confusion.items() if outcome == point.label)
        figures[f"Recall of {point.label}"] = point.recall(confusion)
        figures[f"Precision of {point.label}"] = share_of(
            confusion[point.label, point.label], flagged
        )
        if not point.is_recall:
            figures[f"Rate of {point.label}"] = point.figure(confusion)
    if options.cost:
        costs = np.where(given < 0, 1.0, cost_matrix(task)[task.labels, np.maximum(given, 0)])
        figures["Cost a row"] = float(np.average(costs, weights=task.row_weights))
    if (card := scorecard(base)) and (
        ranking := evaluate(base, task.table, positive=card.positive).ranking
    ):
        figures["AUC"] = ranking.auc
    kind = "Weighted accuracy" if is_weighted(task, {}) else "Accuracy"
    name = "Balanced accuracy" if options.balance and not options.cost else kind
    return {**figures, name: accuracy_of(task, given)}


def _notices(task: Task, was: Array, now: Array) -> Iterator[str]:
    confusion = confusion_of(task, now)
    if (point := operating_point(task)) and point.slack(confusion) < 0:
        aim = "a recall of at least" if point.is_recall else "a rate of at most"
        yield f"the aim is missed here: {aim} {percent(point.bound)} for {point.label}"
    for lost in lost_classes(task, was, now):
        figures = f"{percent(lost.bound)} to {percent(lost.recall(confusion))}"
        yield f"the recall of {lost.label} has fallen from {figures}"

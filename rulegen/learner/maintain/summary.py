"""Rules before and after a change, judged by their aim, and what the user is told of that."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from rulegen.data.encoded import OTHER, EncodedTable
from rulegen.engine.metrics.evaluation import evaluate, evaluate_quantity
from rulegen.engine.metrics.figures import Confusion
from rulegen.engine.metrics.quantities import figure
from rulegen.engine.metrics.ranking import mean_auc
from rulegen.learner import tuning
from rulegen.learner.aims.operating_point import OperatingPoint, operating_point
from rulegen.learner.maintain.goal import classes_given
from rulegen.learner.objective import cost_matrix, examples_of, is_weighted
from rulegen.learner.task import Task
from rulegen.model.rulebase import RuleBase
from rulegen.plan.scorecard import scorecard
from rulegen.support.arrays import Array
from rulegen.support.display import (
    Figure,
    counted,
    format_figures,
    percent,
    share_of,
)

RULES_LISTED = 20
_REFERRED = "Referred"
_NOT_SHARES = ("Cost a row", "AUC", "MAE", "RMSE", "R²")
_LOSSES = ("Cost a row", "MAE", "RMSE")


class Shortening(NamedTuple):
    """What pruning did to one rule. Accuracies are raw, on the rows that it matches."""

    rule: str
    dropped: list[str]
    before: float | None
    after: float | None

    def __str__(self) -> str:
        figures = f"{percent(self.before, 'unknown')} to {percent(self.after, 'unknown')}"
        return f"{self.rule}: {', '.join(self.dropped)} (accuracy {figures})"


class Change(NamedTuple):
    """One measure of the whole file."""

    name: str
    before: float | None
    after: float | None

    @property
    def is_worse(self) -> bool:
        before, after = self.before or 0, self.after or 0
        return after > before if self.name in _LOSSES else after < before

    def figure(self, is_changed: bool) -> Figure:
        before, after = (
            percent(n) if n is None or self.name not in _NOT_SHARES else figure(n)
            for n in (self.before, self.after)
        )
        return Figure(self.name, f"{before} before, {after} after" if is_changed else after)


@dataclass(frozen=True)
class Summary(ABC):
    rows: int
    figures: tuple[Change, ...]  # those of the aim, and last the accuracy if the goal has classes
    is_weighted: bool
    notices: tuple[str, ...]

    @property
    @abstractmethod
    def is_changed(self) -> bool:
        """Whether the rules are, and not just their brackets."""

    @property
    def accuracy_before(self) -> float | None:
        return None if self.figures[-1].name in _NOT_SHARES else self.figures[-1].before

    @property
    def accuracy_after(self) -> float | None:
        return None if self.figures[-1].name in _NOT_SHARES else self.figures[-1].after

    def to_dict(self) -> dict[str, Any]:
        plain = {name: list(v) if isinstance(v, tuple) else v for name, v in vars(self).items()}
        accuracies = {
            "accuracy_before": self.accuracy_before,
            "accuracy_after": self.accuracy_after,
        }
        return {**plain, **accuracies, "figures": [figure._asdict() for figure in self.figures]}

    def _format(self, figures: list[Figure]) -> str:
        changes = (change.figure(self.is_changed) for change in self.figures)
        return format_figures([*figures, *changes], self.notices)


@dataclass(frozen=True)
class Maintenance(Summary):
    """What `refresh` or `prune` did."""

    shortened: tuple[Shortening, ...] | None  # None unless the rules were pruned
    moved: int | None  # None unless they were ordered
    is_worse: bool = False  # by the file's aim, on these rows

    @property
    def is_changed(self) -> bool:
        return bool(self.shortened or self.moved)

    def to_dict(self) -> dict[str, Any]:
        shortened = None if self.shortened is None else [s._asdict() for s in self.shortened]
        return {**super().to_dict(), "shortened": shortened}

    def __str__(self) -> str:
        figures = [Figure("Counted on", counted(self.rows, "row"))]
        if self.shortened is not None:
            dropped = counted(sum(len(s.dropped) for s in self.shortened), "precondition")
            rules = counted(len(self.shortened), "rule")
            figures.append(
                Figure("Dropped", f"{dropped} from {rules}" if self.shortened else "none")
            )
            figures += [Figure("", str(rule)) for rule in self.shortened[:RULES_LISTED]]
            if len(self.shortened) > RULES_LISTED:
                figures.append(Figure("", f"and {len(self.shortened) - RULES_LISTED:,} more"))
        if self.moved is not None:
            smoothed = "weighted " if self.is_weighted else "smoothed "
            kind = smoothed if self.shortened is None else ""
            moved = counted(self.moved, "rule")
            figures.append(Figure("Ordered", f"by {kind}accuracy, with {moved} in a new place"))
        return self._format(figures)


@dataclass(frozen=True)
class Revision(Summary):
    """What `revise` did."""

    kept: int
    added: tuple[str, ...]
    removed: tuple[str, ...]
    new_default: str | None
    new_inputs: tuple[str, ...]
    dropped_inputs: tuple[str, ...]
    changed: tuple[str, ...]  # in a points file: rules with other points or another threshold
    moved: int  # in a list: how many of the kept rules now stand elsewhere among those
    basis: str  # the rows that `figures` are of, in words

    @property
    def is_changed(self) -> bool:
        return bool(self.added or self.removed or self.changed or self.new_default or self.moved)

    def __str__(self) -> str:
        names = {"Added": self.added, "Removed": self.removed, "Changed": self.changed}
        names |= {"Now needs": self.new_inputs, "No longer needs": self.dropped_inputs}
        figures = [Figure("Revised on", counted(self.rows, "row"))]
        remarks = ["counting any that changed"] if self.changed and self.kept else []
        figures.append(Figure("Kept", counted(self.kept, "rule"), remarks))
        figures += [Figure(verb, ", ".join(found)) for verb, found in names.items() if found]
        if self.moved:
            moved = counted(self.moved, "old rule")
            figures.append(Figure("Ordered", f"by accuracy, with {moved} in a new place"))
        if self.new_default is not None:
            figures.append(Figure("New default", self.new_default))
        if self.is_changed:
            figures.append(Figure("Compared on", self.basis))
        return self._format(figures)


class Trial(NamedTuple):
    """Rules to be judged on some rows."""

    base: RuleBase
    task: Task


def compare_rules(old: RuleBase, trials: Sequence[Trial]) -> tuple[Change, ...]:
    """The old rules against those of the trials, on the rows of all the trials together."""
    before, after = _measure([Trial(old, task) for _, task in trials]), _measure(trials)
    changes = (Change(name, before.get(name), figure) for name, figure in after.items())
    return tuple(c for c in changes if c.name != _REFERRED or c.before or c.after)


def is_needlessly_worse(figures: Sequence[Change], task: Task) -> bool:
    """Where the old rules exceed a greatest rate, lower figures may be the price of keeping it."""
    point = operating_point(task)
    bounds = {f"Rate of {point.label}": point.bound} if point and not point.is_recall else {}
    return all(
        (figure.before or 0) <= bounds[figure.name] if figure.name in bounds else figure.is_worse
        for figure in figures
        if figure.name != _REFERRED
    )


def confusion_of(task: Task, given: Array) -> Confusion:
    """By the rows' own weights. Referred rows have no class, so they count only towards a rate."""
    actuals, outcomes = [*task.target.categories, ""], [*task.target.categories, None]
    last = task.n_classes
    rows, columns = np.where(given == OTHER, last, task.labels), np.where(given < 0, last, given)
    totals = np.bincount(rows.astype(np.int64) * (last + 1) + columns, task.row_weights)
    cells = ((divmod(cell, last + 1), totals[cell].item()) for cell in np.flatnonzero(totals))
    return Counter({(actuals[row], outcomes[column]): n for (row, column), n in cells})


def accuracy_of(task: Task, given: Array) -> float:
    """Under the weights, balance and costs in use, on the rows that are not referred."""
    rows, labels, weights = examples_of(task, {})
    return float(weights[given[rows] == labels].sum() / (weights[given[rows] != OTHER].sum() or 1))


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


def _measure(trials: Sequence[Trial]) -> dict[str, float | None]:
    """The accuracy, if there is one, comes last."""
    tasks = [task for _, task in trials]
    if tasks[0].target.is_numeric:
        errors = reduce(add, (evaluate_quantity(b, t.table, t.row_weights) for b, t in trials))
        return {"MAE": errors.mae, "RMSE": errors.rmse, "R²": errors.r2}
    task, given = _join_labels(tasks), np.concatenate([classes_given(*trial) for trial in trials])
    options, confusion, figures = task.options, confusion_of(task, given), dict[str, float | None]()
    if point := operating_point(task):
        flagged = sum(n for (_, outcome), n in confusion.items() if outcome == point.label)
        cases = sum(n for (actual, _), n in confusion.items() if actual == point.label)
        caught = confusion[point.label, point.label]
        figures[f"Recall of {point.label}"] = share_of(caught, cases)
        figures[f"Precision of {point.label}"] = share_of(caught, flagged)
        if not point.is_recall:
            figures[f"Rate of {point.label}"] = point.figure(confusion)
    if options.cost:
        costs = np.where(given < 0, 1.0, cost_matrix(task)[task.labels, np.maximum(given, 0)])
        weights = (given != OTHER) * (1.0 if task.row_weights is None else task.row_weights)
        figures["Cost a row"] = share_of(float(costs @ weights), float(weights.sum()))
    if (card := scorecard(trials[0].base)) and all(scorecard(base) for base, _ in trials):
        scored = (evaluate(b, t.table, t.row_weights, positive=card.positive) for b, t in trials)
        # Each trial has a card of its own, and the scores of different cards do not compare.
        if auc := mean_auc([found.ranking for found in scored if found.ranking]):
            figures["AUC"] = auc.value
    # Referring more of the hard rows flatters every other figure.
    figures[_REFERRED] = float(np.average(given == OTHER, weights=task.row_weights))
    # Under costs a row may be an example of several classes, so no rules get all the weight right.
    cheapest = cost_matrix(task).argmin(axis=1)[task.labels] if options.cost else task.labels
    best = accuracy_of(task, np.where(given == OTHER, OTHER, cheapest))
    return {**figures, _accuracy_name(task): accuracy_of(task, given) / (best or 1)}


def _accuracy_name(task: Task) -> str:
    if task.options.cost:
        return f"Cost-weighted {'balanced ' * task.options.balance}accuracy"
    if task.options.balance:
        return "Balanced accuracy"
    return "Weighted accuracy" if is_weighted(task, {}) else "Accuracy"


def _join_labels(tasks: Sequence[Task]) -> Task:
    """One task with the labels and weights of them all."""
    first, tables = tasks[0], [task.table for task in tasks]
    names = [first.target.name, *filter(None, [first.options.weight])]
    values = {name: np.concatenate([table.values[name] for table in tables]) for name in names}
    height = sum(table.height for table in tables)
    return replace(first, table=EncodedTable(height, first.table.columns, values))


def note_lost_classes(task: Task, old: RuleBase, new: RuleBase) -> Iterator[str]:
    if task.target.is_numeric or new is old:
        return
    was, now = classes_given(old, task), classes_given(new, task)
    for lost in lost_classes(task, was, now):
        figures = f"{percent(lost.bound)} to {percent(lost.recall(confusion_of(task, now)))}"
        yield f"the recall of {lost.label} has fallen from {figures}"

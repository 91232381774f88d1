"""What `learn` tells the user when it is done."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rulegen.engine.metrics.figures import Evaluation
from rulegen.engine.metrics.quantities import QuantityEvaluation, figure
from rulegen.learner.aims.operating_point import operating_point
from rulegen.learner.evidence.doubts import (
    NAMES_SHOWN,
    class_matrix,
    counts_of_recall,
    find_doubts,
    held_out_auc,
)
from rulegen.learner.objective import cost_matrix
from rulegen.learner.pipeline import Estimate
from rulegen.learner.steering.stability import Stability
from rulegen.learner.task import Task
from rulegen.model.conditions import Member, each_test, size
from rulegen.model.measures import wilson_interval
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import spelling
from rulegen.plan.scorecard import scorecard
from rulegen.support.display import Figure, and_text, counted, format_figures, percent, share_of

_KINDS = {"number": "Numbers", "date": "Dates", "time": "Times", "category": "Categories"}


class Size(NamedTuple):
    rules: int
    conditions: int
    listed_values: int  # in IN (...) lists

    def tests_text(self) -> str:
        listed = f" and {counted(self.listed_values, 'listed value')}" if self.listed_values else ""
        return counted(self.conditions, "condition") + listed


def size_of(base: RuleBase) -> Size:
    tests = (test for rule in base.rules for test in each_test(rule.condition))
    return Size(
        len(base.rules),
        sum(size(rule.condition) for rule in base.rules),
        sum(len(test.values) for test in tests if isinstance(test, Member)),
    )


@dataclass(frozen=True, repr=False)
class Summary:
    task: Task
    base: RuleBase
    estimate: Estimate[Any] | None
    reading_notices: tuple[str, ...]
    stability: Stability | None = None
    notes: tuple[str, ...] = ()  # on what the method did, which are no cause for a warning

    @property
    def warnings(self) -> list[str]:
        """The notices that are about the rules, and not about the table."""
        return list(find_doubts(self.task, self.base, self.estimate))

    @property
    def notices(self) -> list[str]:
        on_estimate = self.estimate.evaluation.notices() if self.estimate else []
        return [*self.reading_notices, *self.notes, *on_estimate, *self.warnings]

    @property
    def figures(self) -> list[Figure]:
        task, estimate = self.task, self.estimate
        figures = [*_table_figures(task), *_size_figures(task, self.base)]
        if estimate and task.is_quantity:
            figures += _quantity_figures(estimate)
        elif estimate:
            figures += _class_figures(task, estimate)
        if self.stability:
            first, *others = self.stability.lines()
            figures += [Figure("Stability", first), *(Figure("", line) for line in others)]
        return figures

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.task.table.height,
            "target": self.task.target.name,
            "inputs": {column.name: column.kind for column in self.task.inputs},
            **size_of(self.base)._asdict(),
            "estimate": self.estimate and _estimate_dict(self.task, self.estimate),
            **({"stability": self.stability.to_dict()} if self.stability else {}),
            "notices": self.notices,
        }

    def __str__(self) -> str:
        return format_figures(self.figures, self.notices)

    __repr__ = __str__


def _table_figures(task: Task) -> Iterator[Figure]:
    rows = f"{task.table.height:,}"
    if task.for_validation is not None:
        rows += f", of which {task.for_validation.sum():,} for validation"
    yield Figure("Rows", rows)
    yield Figure("Target", f"{task.target.name}: {_describe_target(task)}")
    for kind, heading in _KINDS.items():
        names = [
            column.name + (f" ({len(column.categories):,})" if column.categories else "")
            for column in task.inputs
            if column.kind == kind
        ]
        if names:
            yield Figure(heading, and_text(names, NAMES_SHOWN))


def _describe_target(task: Task) -> str:
    if task.is_quantity:
        values = task.table.values[task.target.name]
        mean = float(np.average(values, weights=task.row_weights))
        return f"{figure(values.min())} to {figure(values.max())}, with a mean of {figure(mean)}"
    counts = Counter(dict(zip(task.target.categories, np.bincount(task.labels), strict=False)))
    return and_text([f"{name} ({n:,})" for name, n in counts.most_common()], NAMES_SHOWN)


def _size_figures(task: Task, base: RuleBase) -> Iterator[Figure]:
    if task.options.method != "points":
        size = size_of(base)
        yield Figure("Rules", f"{size.rules:,} and a default, with {size.tests_text()}")
        return
    size = size_of(base.with_statements(rule for rule in base.rules if rule.sign != "="))
    verb = "adds" if size.rules == 1 else "add"
    what = "to the default" if task.is_quantity else "points"
    yield Figure("Rules", f"{size.rules:,} that {verb} {what}, with {size.tests_text()}")
    if card := scorecard(base):
        cut = f"{card.score} {card.op} {spelling(card.threshold)}"
        yield Figure("Threshold", f"{cut} gives {card.positive}")


def _quantity_figures(estimate: Estimate[QuantityEvaluation]) -> Iterator[Figure]:
    found = estimate.evaluation
    if found.r2 is not None:
        yield Figure("R²", f"{found.r2:.3f}", [estimate.basis])
    yield Figure(
        "MAE", figure(found.mae), [f"always giving the mean: {figure(found.baseline_mae)}"]
    )
    yield Figure("RMSE", figure(found.rmse))


def _class_figures(task: Task, estimate: Estimate[Evaluation]) -> Iterator[Figure]:
    found, basis, _ = estimate
    if auc := held_out_auc(task, estimate):
        yield Figure("AUC", f"{auc[0]:.3f}", [f"95% interval {auc[1]:.3f} to {auc[2]:.3f}", basis])
        basis = ""
    commonest, share = _baseline(task, found)
    yield _share_figure("Accuracy", found.accuracy, found.rows, basis)
    yield Figure("Baseline", percent(share), [f"always {commonest}, the commonest class"])
    yield Figure("Balanced", percent(found.balanced_accuracy), ["the mean recall of the classes"])
    if found.weighted_accuracy is not None:
        yield Figure("Weighted", percent(found.weighted_accuracy))
    confusion = found.weights or found.confusion
    if task.options.cost:
        matrix = class_matrix(task, confusion)
        unknown = confusion.total() - matrix.sum()  # labels that the rules lack cost 1
        cost = ((matrix * cost_matrix(task)).sum() + unknown) / confusion.total()
        yield Figure("Cost", f"{cost:.4g} a row")
    label, point = _class_of_interest(task), operating_point(task)
    if label is None:
        return
    score = found.per_class[label]
    actual = sum(n for (name, _), n in confusion.items() if name == label)
    given = sum(n for (_, name), n in confusion.items() if name == label)
    least = f"at least {percent(point.bound)} was asked" if point and point.is_recall else ""
    shares = [
        ("Recall", share_of(confusion[label, label], actual), score.rows, least),
        ("Precision", share_of(confusion[label, label], given), score.predicted, ""),
    ]
    if point:
        most = "" if point.is_recall else f"at most {percent(point.bound)} was asked"
        shares.append(("Rate", share_of(given, confusion.total()), found.rows, most))
    for heading, value, rows, remark in shares:
        if value is not None:
            yield _share_figure(heading, value, rows, remark, f" for {label}")


def _share_figure(heading: str, share: float, rows: int, remark: str, subject: str = "") -> Figure:
    low, high = map(percent, wilson_interval(round(share * rows), rows))
    return Figure(heading, percent(share) + subject, [f"95% interval {low} to {high}", remark])


def _baseline(task: Task, found: Evaluation) -> tuple[str, float]:
    name = task.target.categories[np.bincount(task.labels).argmax()]
    return name, counts_of_recall(found, name)[1] / max(found.rows, 1)


def _class_of_interest(task: Task) -> str | None:
    """The class aimed at or named, or else the rarer of two that a score or an aim weighs."""
    options = task.options
    if point := operating_point(task):
        return point.label
    is_weighed = task.n_classes == 2 and (options.balance or options.cost)
    has_positive = options.positive or is_weighed or options.method == "points"
    return task.target.categories[task.positive] if has_positive else None


def _estimate_dict(task: Task, estimate: Estimate[Any]) -> dict[str, object]:
    found = {"basis": estimate.basis, **estimate.evaluation.to_dict()}
    if task.is_quantity:
        return found
    found["baseline"] = _baseline(task, estimate.evaluation)[1]
    found["fold_accuracies"] = [fold.accuracy for fold in estimate.folds]
    if task.options.method == "points":
        auc = held_out_auc(task, estimate)
        found |= {"auc": auc and auc[0], "auc_interval": auc and auc[1:]}
    return found

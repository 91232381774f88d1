"""What `learn` tells the user when it is done."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulegen.engine.metrics.aim import aim_of
from rulegen.engine.metrics.detection import describe_interval
from rulegen.engine.metrics.figures import Evaluation
from rulegen.engine.metrics.quantities import QuantityEvaluation, figure
from rulegen.engine.metrics.results import Share
from rulegen.learner.aims.operating_point import operating_point
from rulegen.learner.doubts import (
    NAMES_SHOWN,
    find_doubts,
    held_out_auc,
)
from rulegen.learner.pipeline import Estimate
from rulegen.learner.steering.stability import Stability
from rulegen.learner.task import Task
from rulegen.model.conditions import Member, each_test, size
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import spelling
from rulegen.plan.scorecard import scorecard
from rulegen.support.display import (
    Figure,
    and_text,
    counted,
    decimals,
    format_figures,
    percent,
)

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

    @cached_property
    def _aimed_estimate(self) -> Estimate[Any] | None:
        """With the aim that the file records, by which to judge it."""
        if self.estimate is None or self.task.is_quantity:
            return self.estimate
        whole = self.estimate.evaluation
        aim = replace(aim_of(self.base), positive=whole.aim.positive)
        return self.estimate._replace(evaluation=replace(whole, aim=aim))

    @property
    def warnings(self) -> list[str]:
        """The notices that are about the rules, and not about the table."""
        return list(find_doubts(self.task, self.base, self._aimed_estimate))

    @property
    def notices(self) -> list[str]:
        on_estimate = self.estimate.evaluation.notices() if self.estimate else []
        return [*self.reading_notices, *self.notes, *on_estimate, *self.warnings]

    @property
    def figures(self) -> list[Figure]:
        task, estimate = self.task, self._aimed_estimate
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
            "estimate": self._aimed_estimate and _estimate_dict(self.task, self._aimed_estimate),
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
    return and_text([f"{name} ({n:,})" for name, n in _class_rows(task).most_common()], NAMES_SHOWN)


def _class_rows(task: Task) -> Counter[str]:
    return Counter(dict(zip(task.target.categories, np.bincount(task.labels), strict=False)))


def _size_figures(task: Task, base: RuleBase) -> Iterator[Figure]:
    if task.options.method != "points":
        size, own = size_of(base), len(base.lists[base.goal].rules)
        remarks = [f"{own:,} of the rules for {base.goal}"] if own < size.rules else []
        yield Figure("Rules", f"{size.rules:,} and a default, with {size.tests_text()}", remarks)
        return
    # As for max_rules, a band that gives no points is not counted.
    size = size_of(base.with_statements(r for r in base.rules if r.sign != "=" and r.outcome != 0))
    verb = "adds" if size.rules == 1 else "add"
    what = "to the default" if task.is_quantity else "points"
    yield Figure("Rules", f"{size.rules:,} that {verb} {what}, with {size.tests_text()}")
    if card := scorecard(base):
        cut = f"{card.score} {card.op} {spelling(card.threshold)}"
        above = base.lists[base.goal].rule_labels[: card.place]
        remarks = [f"for the rows left by {and_text(above, NAMES_SHOWN)}"] if above else []
        yield Figure("Threshold", f"{cut} gives {card.positive}", remarks)


def _quantity_figures(estimate: Estimate[QuantityEvaluation]) -> Iterator[Figure]:
    found = estimate.evaluation
    if found.r2 is not None:
        yield Figure("R²", f"{found.r2:.3f}", [estimate.basis])
    yield Figure(
        "MAE", figure(found.mae), [f"always giving the median: {figure(found.baseline_mae)}"]
    )
    yield Figure("RMSE", figure(found.rmse))


def _class_figures(task: Task, estimate: Estimate[Evaluation]) -> list[Figure]:
    """The figures of the aim come first, and the first says which rows they were all taken on."""
    found = estimate.evaluation
    aim, (commonest, baseline) = found.aim, found.commonest
    label = _class_of_interest(task)
    of_class = list(_detection_figures(found, label)) if label else []
    cost = []
    if aim.costs:
        cost.append(Figure("Cost", f"{found.mean_cost:.4g} a row", [found.cost_baseline_text]))
    balanced = Figure(
        "Balanced", percent(found.balanced_accuracy), ["the mean recall of the classes"]
    )
    # Later, test or weighted rows can favour another class than the table's counts do.
    rows = _class_rows(task)
    by = "" if found.weights is None else " by weight"
    where = "" if rows[commonest] == max(rows.values()) else f"{by} in the held-out rows"
    overall = [
        _share_figure("Accuracy", found.share_right),
        Figure("Baseline", percent(baseline), [f"always {commonest}, the commonest class{where}"]),
    ]
    if auc := held_out_auc(task, estimate):
        overall.insert(0, Figure("AUC", decimals(auc.value), [describe_interval(auc.interval)]))
    overall.insert(0 if aim.balance else len(overall), balanced)
    first, *rest = [*of_class, *cost, *overall] if aim.point else [*cost, *overall, *of_class]
    weighted = "" if found.weights is None else "all weighted"
    first = first._replace(remarks=[*first.remarks, estimate.basis, weighted])
    return [
        first,
        *rest,
        *(line for line in found.unjudged_figures() if line.heading == "Referred"),
    ]


def _detection_figures(found: Evaluation, label: str) -> Iterator[Figure]:
    point, detection = found.aim.point, found.detection(label)
    shares = {"Recall": detection.sensitivity, "Precision": detection.ppv}
    asked = {}
    if point and point.is_recall:  # a rule-out tool is judged by the rows that it clears
        shares |= {"Specificity": detection.specificity, "NPV": detection.npv}
        shares["Rate"] = found.rate(label)
        asked["Recall"] = f"at least {percent(point.bound)} was asked"
    elif point:
        shares = {"Rate": found.rate(label), **shares}
        asked["Rate"] = f"at most {percent(point.bound)} was asked"
    for heading, share in shares.items():
        if share.whole:
            subject = "" if heading in ("Specificity", "NPV") else f" for {label}"
            yield _share_figure(heading, share, subject, asked.get(heading))


def _share_figure(
    heading: str, share: Share, subject: str = "", remark: str | None = None
) -> Figure:
    remarks = [share.interval_text, share.effective_text, remark]
    return Figure(heading, percent(share.value) + subject, remarks)


def _class_of_interest(task: Task) -> str | None:
    """The class aimed at or named, or else the rarer of two that a score or an aim weighs."""
    options = task.options
    if point := operating_point(task):
        return point.label
    is_weighed = task.n_classes == 2 and (options.balance or options.cost)
    has_positive = options.positive or is_weighed or options.method == "points"
    return task.target.categories[task.positive] if has_positive else None


def _estimate_dict(task: Task, estimate: Estimate[Any]) -> dict[str, object]:
    if task.is_quantity:
        return {"basis": estimate.basis, **estimate.evaluation.to_dict()}
    whole = estimate.evaluation
    found = {"basis": estimate.basis, **whole.to_dict(), "baseline": whole.commonest[1]}
    found["fold_accuracies"] = [fold.accuracy for fold in estimate.folds]
    if task.options.method == "points":
        auc = held_out_auc(task, estimate)
        found |= {"auc": auc and auc.value, "auc_interval": auc and auc.interval}
    return found

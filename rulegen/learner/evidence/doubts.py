"""Reasons not to trust learned rules, from the rules themselves and their held-out figures."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rulegen.engine.metrics.figures import Confusion, Evaluation
from rulegen.learner.aims.operating_point import OperatingPoint, operating_point
from rulegen.learner.objective import cost_matrix, examples_of
from rulegen.learner.pipeline import Estimate
from rulegen.learner.task import Task
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import spelling
from rulegen.plan.scorecard import scorecard
from rulegen.support.arrays import Array
from rulegen.support.display import and_text, percent

NAMES_SHOWN = 12
_Z_95 = 1.96
_ONE_SIDED_95 = 1.645
_WIDE = 0.1  # between the best fold and the worst
_UNLIKELY = 3  # standard deviations of a chi-square statistic
_RARE = 0.5  # of an even share
_FEW_IN, _MOST = 100, 0.9  # one row in a hundred with nine tenths of the squared error


def find_doubts(task: Task, base: RuleBase, estimate: Estimate[Any] | None) -> Iterator[str]:
    if task.is_quantity:
        return _doubts_of_quantity(task, base, estimate)
    if task.options.method == "points":
        return _doubts_of_card(task, base, estimate)
    return _doubts_of_list(task, base, estimate)


def _doubts_of_quantity(
    task: Task, base: RuleBase, estimate: Estimate[Any] | None
) -> Iterator[str]:
    name, values = task.target.name, task.table.values[task.target.name]
    distances = np.abs(values / 2 - np.median(values) / 2)  # halved, so as not to overflow
    squares = np.sort(np.square(distances / (distances.max() or 1.0)))
    if (few := len(values) // _FEW_IN) and squares[-few:].sum() > _MOST * squares.sum():
        yield (
            f"a few values of {name!r}, such as {spelling(float(values[distances.argmax()]))}, "
            "outweigh all the others; if they mean unknown, give them as --missing, and "
            "otherwise learn the logarithm"
        )
    if not base.rules:
        yield f"there is only a default, the mean, because {_why_no_rule(task)}"
    elif estimate and (estimate.evaluation.r2 or 0) <= 0:
        yield "on held-out rows the rules do no better than always giving the mean"


def _doubts_of_card(
    task: Task, base: RuleBase, estimate: Estimate[Evaluation] | None
) -> Iterator[str]:
    if all(rule.sign == "=" for rule in base.rules):
        yield f"no rule adds points, because {_why_no_rule(task)}"
        return
    card = scorecard(base)
    cut = card and base.lists[base.goal].rules[card.place].measures
    if card and cut and not cut.matched and not task.options.max_rate:
        yield (
            f"no row scores {spelling(card.threshold)}, so none is given {card.positive!r}; "
            "set the threshold with --min-recall, --max-rate, --cost or --balance"
        )
    if estimate is not None:
        if (auc := held_out_auc(task, estimate)) and auc[1] <= 0.5:
            yield "on held-out rows the score does not clearly rank better than chance"
        yield from _doubts_of_estimate(operating_point(task), estimate.evaluation, estimate.folds)


def _doubts_of_list(
    task: Task, base: RuleBase, estimate: Estimate[Evaluation] | None
) -> Iterator[str]:
    if not base.lists[base.goal].rules:
        yield f"there is only a default, because {_why_no_rule(task)}"
    yield from _classes_never_predicted(task, base)
    if estimate is not None:
        point = operating_point(task)
        if base.rules and not _beats_a_default(task, point, estimate.evaluation):
            yield "on held-out rows the rules are not clearly better than a default"
        yield from _doubts_of_estimate(point, estimate.evaluation, estimate.folds)


def _classes_never_predicted(task: Task, base: RuleBase) -> Iterator[str]:
    options, goal = task.options, base.lists[base.goal]
    counts = np.bincount(task.labels)
    has_rare_class = counts[counts > 0].min() <= _RARE * counts.mean()
    if not goal.rules and (_why_no_rule_can_help(task) or not has_rare_class):
        return
    held_back = [task.class_code(label) for label in options.max_rate]
    classes = (task.target.categories[c] for c in np.unique(task.labels) if c not in held_back)
    never = [repr(name) for name in classes if name not in goal.outcomes]
    if not never:
        return
    complaint = f"the rules never predict {and_text(never, NAMES_SHOWN)}"
    if len(goal.rules) == options.max_rules:
        yield f"{complaint}; --max-rules leaves no more room"
    elif goal.rules or not _is_limited(task):
        helps = "--cost or --min-recall gives rare classes more say"
        if not options.balance:
            helps = f"--balance, {helps}"
        elif options.method != "textbook":
            helps = f"a larger --size, {helps}"
        yield f"{complaint}; {helps}"


def _is_limited(task: Task) -> bool:
    options = task.options
    is_aimed = options.method != "points" and operating_point(task)
    return bool(options.max_conditions or options.min_matched > 1 or options.monotone or is_aimed)


def _why_no_rule(task: Task) -> str:
    if cause := _why_no_rule_can_help(task):
        return cause
    within = " within the limits given" if _is_limited(task) else ""
    if task.options.method == "textbook":
        return f"the tree gave no rule{within}"
    hint = "" if task.options.method == "points" else " (see --size)"
    return f"no rule{within} did better by more than luck would{hint}"


def _why_no_rule_can_help(task: Task) -> str | None:
    if not task.inputs:
        return "no column is left to learn from"
    if task.options.max_rules == 0:
        return "--max-rules is 0"
    if np.ptp(task.table.values[task.target.name]) == 0:
        return f"all the rows left have one {'value' if task.is_quantity else 'class'}"
    if all(len(np.unique(task.table.values[column.name])) == 1 for column in task.inputs):
        return "no column has two different values"
    if task.options.cost and len(np.unique(examples_of(task, {}).labels)) == 1:
        return "the costs make it right for every row"
    return None


def _doubts_of_estimate(
    point: OperatingPoint | None, whole: Evaluation, folds: Sequence[Evaluation]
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


def _beats_a_default(task: Task, point: OperatingPoint | None, found: Evaluation) -> bool:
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


def held_out_auc(task: Task, estimate: Estimate[Evaluation]) -> tuple[float, float, float] | None:
    """The mean over the folds, whose scores do not compare, and its interval.

    The standard error is that of Hanley and McNeil (1982).
    """
    folds = estimate.folds or [estimate.evaluation]
    rankings = [fold.ranking for fold in folds if fold.ranking]
    areas = [found.auc for found in rankings if found.auc is not None]
    if not areas or task.options.method != "points" or task.repeats.are_counts:
        return None
    rows, positives = np.hstack([found.totals[:2] for found in rankings]).sum(axis=1).tolist()
    area, others = sum(areas) / len(areas), rows - positives
    variance = area * (1 - area) + (positives - 1) * (area / (2 - area) - area**2)
    variance += (others - 1) * (2 * area**2 / (1 + area) - area**2)
    margin = _Z_95 * math.sqrt(max(variance, 0) / (positives * others))
    return area, max(area - margin, 0.0), min(area + margin, 1.0)

"""Reasons not to trust learned rules, from the rules themselves and their held-out figures."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rulegen.data.wild import find_wild
from rulegen.engine.metrics.baseline import against_a_constant
from rulegen.engine.metrics.evaluation import evaluate
from rulegen.engine.metrics.figures import Evaluation
from rulegen.engine.metrics.ranking import mean_auc
from rulegen.engine.metrics.results import Share
from rulegen.learner.aims.operating_point import operating_point
from rulegen.learner.codes import find_likely_codes, note_likely_codes
from rulegen.learner.objective import examples_of
from rulegen.learner.pipeline import Estimate
from rulegen.learner.task import Task
from rulegen.model.arithmetic import as_float
from rulegen.model.conditions import Between
from rulegen.model.formulas import names_used
from rulegen.model.rulebase import RuleBase
from rulegen.model.stamps import referrals
from rulegen.model.values import spelling
from rulegen.plan.scorecard import Scorecard, scorecard
from rulegen.support.display import and_text, percent

NAMES_SHOWN = 12
_BY_LUCK = 0.05  # a win that luck gives more often than this is not clear
_WIDE = 0.1  # between the best fold and the worst
_OTHER_RATE = 0.05  # between the saved card and those of the folds
_UNLIKELY = 3  # standard deviations of a chi-square statistic
_MANY_NUMBERS = 3  # of classes that are never predicted
_FEWEST_COMPARED = 20  # rows, for one of them to stand out
_RARE = 0.5  # of an even share
_FEW_IN, _MOST = 100, 0.9  # one row in a hundred with nine tenths of the squared error


def find_doubts(task: Task, base: RuleBase, estimate: Estimate[Any] | None) -> Iterator[str]:
    if task.options.method != "textbook":
        yield from note_likely_codes(task)
    if task.is_quantity:
        yield from _doubts_of_quantity(task, base, estimate)
    elif task.options.method == "points":
        yield from _doubts_of_card(task, base, estimate)
    else:
        yield from _doubts_of_list(task, base, estimate)


def _doubts_of_quantity(
    task: Task, base: RuleBase, estimate: Estimate[Any] | None
) -> Iterator[str]:
    name, values = task.target.name, task.table.values[task.target.name]
    distances = np.abs(values / 2 - np.median(values) / 2)  # halved, so as not to overflow
    squares = np.sort(np.square(distances / (distances.max() or 1.0)))
    few = max(len(values) // _FEW_IN, 1)
    if len(values) >= _FEWEST_COMPARED and squares[-few:].sum() > _MOST * squares.sum():
        remedy = "learn the logarithm" if values.min() > 0 else "cap them"
        yield (
            f"a few values of {name!r}, such as {spelling(float(values[distances.argmax()]))}, "
            "outweigh all the others; if they mean unknown, give them as --missing, and "
            f"otherwise {remedy}"
        )
    yield from _note_wild_inputs(task, base)
    if not base.rules:
        yield f"there is only a default, the mean, because {_why_no_rule(task)}"
    elif estimate and (estimate.evaluation.r2 or 0) <= 0:
        yield "on held-out rows the rules do no better than always giving the mean"


def _note_wild_inputs(task: Task, base: RuleBase) -> Iterator[str]:
    """A slope levels off, but such a row still stands at its very end, and pulls on it."""
    sloping = {name for rule in base.rules for name in names_used(rule.outcome)}
    for name in (c.name for c in task.inputs if c.kind == "number" and c.name in sloping):
        values = task.table.values[name]
        codes = [*task.options.special.get(name, ()), *find_likely_codes(values)]
        values = values[~np.isin(values, codes)]
        if len(wild := find_wild(values)):
            yield (
                f"in {name!r}, {spelling(float(values[wild[0]]))} lies far from the usual values "
                "and may bend the slope; correct it if it is a mistake"
            )


def _doubts_of_card(
    task: Task, base: RuleBase, estimate: Estimate[Evaluation] | None
) -> Iterator[str]:
    if all(rule.sign == "=" for rule in base.rules):
        yield f"no rule adds points, because {_why_no_rule(task)}"
        return
    card = scorecard(base)
    cut = card and base.lists[base.goal].rules[card.place].measures
    if card and cut and not cut.matched:
        has_pinned = bool(evaluate(base, task.table).rate(card.positive).value)
        givers = "only pinned rules give" if has_pinned else "none is given"
        room = " beside theirs" if has_pinned else ""
        yield f"no row scores {spelling(card.threshold)}, so {givers} {card.positive!r}; " + (
            f"even the riskiest score has more rows than --max-rate allows{room}"
            if task.options.max_rate
            else "set the threshold with --min-recall, --max-rate, --cost or --balance"
        )
    elif card and cut and cut.decided == 0:
        yield (
            f"pinned rules come first, and take every row that reaches the threshold, so it gives "
            f"{card.positive!r} to none; narrow them, or move them below it in the file"
        )
    elif card and cut and cut.matched == task.table.height:
        yield (
            "every row reaches the threshold, so it rules none out; by the aim, even the safest "
            "score is too risky"
        )
    yield from note_range_past_threshold(base)
    yield from note_gap_before_threshold(base)
    if card and estimate and estimate.folds:
        yield from note_other_rate(task, base, card.positive, estimate.evaluation)
    if estimate is not None:
        if (auc := held_out_auc(task, estimate)) and auc.interval[0] <= 0.5:
            yield "on held-out rows the score does not clearly rank better than chance"
        yield from _doubts_of_estimate(estimate)


class _ReferredRange(NamedTuple):
    """Scores that a rule above the threshold refers. Its ends are in points past the threshold."""

    label: str
    card: Scorecard
    first: float
    end: float  # the first score beyond it


def note_range_past_threshold(base: RuleBase) -> Iterator[str]:
    if (found := _nearest_referred_range(base)) and found.first > 0:
        yield (
            f"the threshold is {spelling(found.card.threshold)}, so scores on both sides of the "
            f"range in rule {found.label} give {found.card.positive!r}; move that range to the "
            "threshold"
        )


def note_gap_before_threshold(base: RuleBase) -> Iterator[str]:
    if (found := _nearest_referred_range(base)) and found.end < 0:
        yield (
            f"the threshold is {spelling(found.card.threshold)}, so the scores between it and the "
            f"range in rule {found.label} are cleared, though riskier than those that the rule "
            "refers; extend that range to the threshold"
        )


def _nearest_referred_range(base: RuleBase) -> _ReferredRange | None:
    if (card := scorecard(base)) is None:
        return None
    goal, sign, ranges = base.lists[base.goal], 1 if card.rises else -1, []
    referred = referrals(base)
    for label, rule in zip(goal.rule_labels[: card.place], goal.rules, strict=False):
        scores = rule.condition
        if isinstance(scores, Between) and scores.name == card.score and rule.outcome in referred:
            near, far = scores.bounds()[::sign]
            first = sign * (as_float(near.value) - card.threshold) + ("=" not in near.op)
            end = sign * (as_float(far.value) - card.threshold) + ("=" in far.op)
            ranges.append(_ReferredRange(label, card, first, end))
    return min(ranges, key=lambda found: max(found.first, -found.end, 0), default=None)


def note_other_rate(task: Task, base: RuleBase, label: str, folds: Evaluation) -> Iterator[str]:
    """Each fold has its own threshold, and on a coarse score one point moves many rows."""
    saved, tested = evaluate(base, task.table, task.row_weights).rate(label), folds.rate(label)
    if saved.value is None or tested.value is None:
        return
    low, high = tested.interval
    if abs(saved.value - tested.value) > _OTHER_RATE and not low <= saved.value <= high:
        yield (
            f"this card gives {label!r} to {percent(saved.value)} of the rows, but those of the "
            f"folds gave it to {percent(tested.value)}, so the held-out figures do not describe "
            "its threshold; `rulegen evaluate` shows what each threshold does"
        )


def _doubts_of_list(
    task: Task, base: RuleBase, estimate: Estimate[Evaluation] | None
) -> Iterator[str]:
    if not base.lists[base.goal].rules:
        yield f"there is only a default, because {_why_no_rule(task)}"
    yield from _classes_never_predicted(task, base)
    if estimate is not None:
        found = estimate.evaluation
        if base.rules and found.rows > 1 and against_a_constant(found).luck > _BY_LUCK:
            yield "on held-out rows the rules are not clearly better than a default"
        yield from _doubts_of_estimate(estimate)


def _classes_never_predicted(task: Task, base: RuleBase) -> Iterator[str]:
    options, goal = task.options, base.lists[base.goal]
    counts = np.bincount(task.labels)
    has_rare_class = counts[counts > 0].min() <= _RARE * counts.mean()
    if not goal.rules and (_why_no_rule_can_help(task) or not has_rare_class):
        return
    # A greatest rate may be too low for any rule, but that cannot be told if none had room.
    is_full = len(goal.rules) == options.max_rules
    held_back = [] if is_full else [task.class_code(label) for label in options.max_rate]
    classes = (task.target.categories[c] for c in np.flatnonzero(counts) if c not in held_back)
    never = [repr(name) for name in classes if name not in goal.outcomes]
    if not never:
        return
    complaint = f"the rules never predict {and_text(never, NAMES_SHOWN)}"
    if len(never) >= _MANY_NUMBERS and all(map(str.isdecimal, task.target.categories)):
        yield f"{complaint}; if these are counts or ratings, --method points predicts their mean"
    elif is_full:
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
    if task.options.min_matched > task.table.height:
        return f"--min-matched is more than the {task.table.height:,} rows of the table"
    if np.ptp(task.table.values[task.target.name]) == 0:
        return f"all the rows left have one {'value' if task.is_quantity else 'class'}"
    if all(len(np.unique(task.table.values[column.name])) == 1 for column in task.inputs):
        return "no column has two different values"
    if task.options.cost and len(np.unique(examples_of(task, {}).labels)) == 1:
        return "the costs make it right for every row"
    return None


def _doubts_of_estimate(estimate: Estimate[Evaluation]) -> Iterator[str]:
    whole, _, folds = estimate
    point = whole.aim.point
    for _, share, is_met in whole.aims():
        if point and is_met is False and not any(map(point.is_met, share.interval)):
            found, asked = percent(share.value), percent(point.bound)
            if point.is_recall:
                yield (
                    f"the held-out recall of {point.label!r} is {found}, short of the {asked} "
                    "asked; ask for more, or try a smaller --size"
                )
            else:
                given = f"{found} of the held-out rows are given {point.label!r}"
                yield f"{given}, over the {asked} asked"
    shares = [f.recall(point.label) if point else f.share_right for f in folds]
    if spread := _wide_spread([share for share in shares if share.whole]):
        figure = "recall" if point else "accuracy"
        yield f"the folds disagree: {figure} runs from {spread}, so the estimate is unsure"


def _wide_spread(folds: Sequence[Share]) -> str | None:
    """The range of some shares, if it is wide, and wider than sampling explains."""
    shares = np.array([fold.value for fold in folds], float)
    if not folds or np.ptp(shares) < _WIDE:
        return None
    rows = np.array([fold.effective_rows for fold in folds])
    mean, freedom = np.average(shares, weights=rows), len(folds) - 1
    chi_square = rows @ np.square(shares - mean) / (mean * (1 - mean))
    is_luck = chi_square < freedom + _UNLIKELY * math.sqrt(2 * freedom)
    return None if is_luck else f"{percent(shares.min())} to {percent(shares.max())}"


def held_out_auc(task: Task, estimate: Estimate[Evaluation]) -> Share | None:
    """A card's mean over the folds, whose scores do not compare with each other."""
    if task.options.method != "points" or task.repeats.are_counts:
        return None
    folds = estimate.folds or [estimate.evaluation]
    return mean_auc([fold.ranking for fold in folds if fold.ranking])

"""Whether a card's `probability` still fits its points."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rulegen.analysis.check.findings import Finding
from rulegen.model.conditions import names_in
from rulegen.model.rulebase import RuleBase, RuleList
from rulegen.model.stamps import freshness, is_other_sum
from rulegen.plan.lowering import lower_rules
from rulegen.plan.scorecard import Scorecard, scorecard
from rulegen.support.display import counted, percent

if TYPE_CHECKING:
    from rulegen.data.encoded import EncodedTable
    from rulegen.support.arrays import Array

MEND = "`rulegen refresh RULES DATA --calibrate --write` fits it again"
_UNLIKELY = 4.0  # standard errors
_NOTICEABLE = 0.3  # in log-odds: on a large table a smaller error is sure, but does not matter
_MOST_TOTALS = 20_000


def calibration_findings(
    base: RuleBase, table: "EncodedTable | None", groups: "Array | None"
) -> Iterator[Finding]:
    card = scorecard(base)
    if card is None or card.probability is None:
        return
    if table is not None and base.goal in table.values:
        problem = find_misfit(base, table, groups)
    else:
        problem = _find_edit(base, card) or _find_contradiction(base, card)
    if problem:
        span = base.lets[card.probability].span
        yield Finding("stale-probability", problem, span, MEND, "warning", name=card.probability)


def _find_edit(base: RuleBase, card: Scorecard) -> str | None:
    points = base.lists[card.score]
    if is_other_sum(points, base.declarations) or "edited" in freshness(points):
        return f"the points of {card.score!r} were edited, so {card.probability!r} may not fit them"
    return None


def _find_contradiction(base: RuleBase, card: Scorecard) -> str | None:
    """The threshold's bracket against the probability of every score that reaches it."""
    goal, totals = base.lists[base.goal], _possible_totals(base.lists[card.score])
    counts = goal.rules[card.place].measures
    if not (totals and counts and counts.matched and counts.correct is not None):
        return None
    if freshness(goal)[card.place] != "fresh" or base.learned.keys() & {"weight", "missing_tests"}:
        return None
    assert card.even is not None and card.per_logit
    flagged = [total for total in totals if (total - card.threshold) * card.per_logit >= 0]
    chances = [_chance((total - card.even) / card.per_logit) for total in flagged]
    observed = counts.correct / counts.matched
    nearest = min(max(observed, min(chances, default=0)), max(chances, default=1))
    if not _is_clear_error(observed, nearest, nearest * (1 - nearest) / counts.matched):
        return None
    return (
        f"{card.probability!r} is at {'least' if nearest > observed else 'most'} "
        f"{percent(nearest)} beyond the threshold, but {percent(observed)} of the rows counted "
        f"there were {card.positive!r}"
    )


def _possible_totals(points: RuleList) -> set[float] | None:
    """As if any lines could hold together. None if some amount is a formula, or there are many."""
    start = points.default.outcome if points.default else 0.0
    totals = {start} if isinstance(start, float) else None
    for rule in points.rules:
        if totals is None or len(totals) > _MOST_TOTALS or not isinstance(rule.outcome, float):
            return None
        amount = rule.outcome if rule.sign == "+=" else -rule.outcome
        totals |= {round(total + amount, 6) for total in totals}
    return totals


def find_misfit(base: RuleBase, table: "EncodedTable", groups: "Array | None") -> str | None:
    """Where the labels clearly differ from the probabilities: on all rows, or the riskier half."""
    import numpy as np

    from rulegen.engine.metrics.results import design_effect_by_class
    from rulegen.engine.table.running import step_values

    card = scorecard(base)
    if card is None or card.probability is None:
        return None
    plan, weight = lower_rules(base, [card.probability, base.goal]), base.learned.get("weight")
    if not table.values.keys() >= {*plan.inputs, *([weight] if weight else [])}:
        return None
    chances, labels = step_values(plan, table)[card.probability], table.values[base.goal]
    classes = table.columns[base.goal].categories
    weights = table.values[str(weight)] if weight else np.ones(table.height)
    is_counted = (labels >= 0) & (weights > 0)
    is_used = rows_to_calibrate(base, card, table) & is_counted & (chances >= 0)
    if card.positive not in classes or not is_used.any():
        return None
    is_positive = labels == classes.index(card.positive)
    is_high = chances > chances[is_used].mean()
    used = "these rows"
    if (is_counted & ~is_used).any():
        blanks = " with no blank" if base.learned.get("missing_tests") == "never" else ""
        used = f"the {counted(int(is_used.sum()), 'row')}{blanks} that {card.score!r} decides"
    for rows, part in ((True, ""), (is_high, "the riskier of "), (~is_high, "the safer of ")):
        if not (rows := rows & is_used).any():
            continue
        shares, stated = weights[rows] / weights[rows].sum(), chances[rows]
        observed, expected = float(shares[is_positive[rows]].sum()), float((shares * stated).sum())
        variance = (shares**2 * stated * (1 - stated)).sum()
        if groups is not None:
            codes = np.unique(groups[rows], return_inverse=True, equal_nan=False)[1]
            variance *= design_effect_by_class(codes, is_positive[rows], shares)
        if _is_clear_error(observed, expected, variance):
            return (
                f"{card.probability!r} is {percent(expected)} on average on {part}{used}, but "
                f"{percent(observed)} of them{' by weight' if weight else ''} are {card.positive!r}"
            )
    return None


def rows_to_calibrate(base: RuleBase, card: Scorecard, table: "EncodedTable") -> "Array":
    """The rows that the probability is about, which are those that a card is learned from.

    They are not decided by a rule above the cut that ignores the score. If no line may test for a
    blank, they have none.
    """
    import numpy as np

    from rulegen.data.encoded import is_blank
    from rulegen.engine.table.running import branches_taken

    overriding = [
        place
        for place, rule in enumerate(base.lists[base.goal].rules[: card.place])
        if base.lists[card.score] not in base.lists_behind(names_in(rule.condition))
    ]
    is_used = ~np.isin(branches_taken(lower_rules(base, [base.goal]), table)[base.goal], overriding)
    if base.learned.get("missing_tests") == "never":
        for name in lower_rules(base, [card.score]).inputs:
            is_used &= ~is_blank(table.values[name])
    return is_used


def _is_clear_error(observed: float, expected: float, variance: float) -> bool:
    least = max(_UNLIKELY * math.sqrt(variance), _NOTICEABLE * expected * (1 - expected), 0.002)
    return abs(observed - expected) > least


def _chance(log_odds: float) -> float:
    return 0.5 + math.tanh(log_odds / 2) / 2

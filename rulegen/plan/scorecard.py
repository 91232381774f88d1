"""Recognising a scorecard by its shape: a sum of points, and a rule that cuts it."""

import math
from typing import NamedTuple

from rulegen.model.arithmetic import FUNCTIONS
from rulegen.model.formulas import Call, Formula, Name
from rulegen.model.rulebase import RuleBase
from rulegen.model.stamps import referrals
from rulegen.plan.lowering import lower_rules
from rulegen.plan.steps import ALWAYS, Bound, Computed, FirstMatch, Plan, Sum


class Scorecard(NamedTuple):
    score: str  # the name of the sum
    probability: str | None  # the LET that turns it into the probability of `positive`
    positive: str  # the class that the cut gives
    threshold: float
    op: str  # `score op threshold` gives `positive`
    place: int  # of that rule among the goal's. Those before it decide whatever the score.
    even: float | None = None  # the score at which `probability` is one half
    per_logit: float | None = None  # the points that add 1 to its log-odds

    @property
    def rises(self) -> bool:
        """Whether a high score means `positive`."""
        return self.op in (">", ">=")


def scorecard(base: RuleBase, positive: str | None = None) -> Scorecard | None:
    """The cut is the goal's last rule that gives a class or, if one is named, that class.

    So a rule that refers the scores near the cut is not taken for it.
    """
    goal = base.sole_goal
    if goal is None or not any(found.adds for found in base.lists.values()):
        return None
    plan = lower_rules(base, [*base.derivable, goal])
    step = plan.steps[goal]
    if not isinstance(step, FirstMatch):
        return None
    wanted = [
        (place, branch)
        for place, branch in enumerate(step.branches)
        if (branch.when is not ALWAYS if positive is None else branch.value == positive)
    ]
    referred = referrals(base)
    match [(place, branch) for place, branch in wanted if branch.value not in referred] or wanted:
        case [*_, (place, (Bound(score, op, float(threshold)), str(outcome), *_))]:
            if isinstance(plan.steps.get(score), Sum):
                card = Scorecard(score, None, outcome, threshold, op, place)
                return _with_probability(plan, card)
    return None


def _with_probability(plan: Plan, card: Scorecard) -> Scorecard:
    """That is a logistic function of the score alone, which runs the way that the cut does."""
    for step in plan.steps.values():
        match step:
            case Computed(
                name, Call("/", (1, Call("+", (1, Call("exp", (power,)))))), (card.score,)
            ):
                low, high = (_at(power, card.threshold + shift) for shift in (-1, 1))
                if high < low if card.rises else high > low:
                    per_logit = 2 / (low - high)
                    even = card.threshold + per_logit * (low + high) / 2
                    return card._replace(
                        probability=name, even=round(even, 6), per_logit=round(per_logit, 6)
                    )
    return card


def _at(formula: Formula, score: float) -> float:
    if isinstance(formula, Call):
        return FUNCTIONS[formula.function](*(_at(part, score) for part in formula.arguments))
    return (
        score if isinstance(formula, Name) else formula if isinstance(formula, float) else math.nan
    )

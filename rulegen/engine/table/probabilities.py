"""How likely the rules make one class, and how they rank the rows for it."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from rulegen.model.rulebase import RuleBase
from rulegen.model.stamps import referrals
from rulegen.plan.lowering import lower_rules
from rulegen.plan.scorecard import scorecard
from rulegen.plan.steps import FirstMatch
from rulegen.support.diagnostics import RulegenError, did_you_mean
from rulegen.support.display import and_text


class Decided(Protocol):
    """What is needed of a `Run`. Spark gives the same for groups of like rows."""

    def decided_by(self, name: str, abstain: bool) -> NDArray[Any]: ...
    def decided_below(self, name: str, place: int) -> NDArray[Any]: ...
    def values(self, name: str) -> NDArray[Any]: ...


def class_named(base: RuleBase, name: object) -> str:
    """The class of the goal that a user means."""
    column = base.columns[base.goal]
    if column.is_numeric:
        raise RulegenError(f"{column.name!r} is a number, so it has no class {name!r}")
    if (found := column.class_named(name)) is None:
        hint = did_you_mean(str(name), column.categories)
        known = f"; it has {and_text(list(map(repr, column.categories)), at_most=8)}"
        raise RulegenError(f"{column.name!r} has no class {name!r}{hint or known}")
    return found


class Likelihood:
    """By a scorecard if the file is one, else by the counts in the brackets."""

    def __init__(self, base: RuleBase, name: object) -> None:
        self.positive, self.goal = class_named(base, name), base.goal
        classes, deciders = base.columns[base.goal].categories, base.lists[base.goal].deciders
        judged = set(classes) - referrals(base)
        is_one_of_two = len(judged) == 2 and self.positive in judged
        self.card = scorecard(base, self.positive) or (scorecard(base) if is_one_of_two else None)
        place = classes.index(self.positive)
        step = lower_rules(base, [base.goal]).steps[base.goal]
        assert isinstance(step, FirstMatch)
        shares = (
            rule.measures.probabilities(str(value), classes)
            if rule.measures and sure is not None
            else None
            for _, value, _, sure, rule in step.branches
        )
        self._by_branch = np.array([*(s[place] if s else np.nan for s in shares), np.nan])
        self._gives = np.array([*(d.outcome == self.positive for d in deciders), False])

    @property
    def steps(self) -> list[str]:
        """Those that a run must have."""
        return [*filter(None, self.card[:2] if self.card else ()), self.goal]

    @property
    def is_known(self) -> bool:
        """Whether any row can have a probability."""
        return bool(self.card and self.card.probability) or not np.isnan(self._by_branch).all()

    @property
    def measure(self) -> str:
        """What the scores are."""
        return self.card.score if self.card else "probability" if self.is_known else "decision"

    @property
    def rises(self) -> bool:
        """Whether a high score speaks for the class."""
        return not self.card or self.card.rises == (self.card.positive == self.positive)

    def probabilities(self, run: Decided, abstain: bool) -> NDArray[Any]:
        """NaN where there is no decision, or its rule has no counts."""
        taken = run.decided_by(self.goal, abstain)
        if not (self.card and self.card.probability):
            return self._by_branch.take(taken)
        shares = run.values(self.card.probability)
        shares = shares if self.card.positive == self.positive else 1 - shares
        # A rule above the cut decides whatever the score is.
        is_scored = (taken >= self.card.place) & (taken < len(self._by_branch) - 1)
        return np.where(is_scored, shares, self._by_branch.take(taken))

    def scores(self, run: Decided) -> NDArray[Any]:
        """Higher for the class. A row that no threshold would move has an infinite one."""
        taken = run.decided_by(self.goal, abstain=False)
        if not self.card:
            return np.where(np.isnan(self._by_branch), self._gives, self._by_branch).take(taken)
        points = run.values(self.card.score) * (1 if self.rises else -1)
        is_fixed = (taken < self.card.place) | np.isnan(points)
        return np.where(is_fixed, np.where(self._gives, np.inf, -np.inf).take(taken), points)

"""What rules are to be judged by."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rulegen.data.encoded import EncodedTable
from rulegen.engine.table.probabilities import class_named
from rulegen.model.rulebase import RuleBase
from rulegen.model.stamps import referrals
from rulegen.plan.scorecard import scorecard
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import percent, percent_short_of

_Confusion = Mapping[tuple[str, str | None], float]  # by actual and predicted class
_OPTIONS = {True: "min_recall", False: "max_rate"}  # by whether the bound is on the recall


@dataclass(frozen=True)
class OperatingPoint:
    """A least recall of one class, or a greatest share of the rows that are given it."""

    label: str
    bound: float
    is_recall: bool

    def __str__(self) -> str:
        if self.is_recall:
            return f"recall of {self.label} at least {100 * self.bound:g}%"
        return f"at most {100 * self.bound:g}% given {self.label}"

    def as_options(self) -> dict[str, Any]:
        return {_OPTIONS[self.is_recall]: {self.label: self.bound}}

    def figure(self, confusion: _Confusion) -> float:
        return self.recall(confusion) if self.is_recall else self.rate(confusion)

    def recall(self, confusion: _Confusion) -> float:
        rows = sum(n for (actual, _), n in confusion.items() if actual == self.label)
        return confusion.get((self.label, self.label), 0) / rows if rows else 1.0

    def rate(self, confusion: _Confusion) -> float:
        given = sum(n for (_, outcome), n in confusion.items() if outcome == self.label)
        return given / (sum(confusion.values()) or 1)

    def slack(self, confusion: _Confusion) -> float:
        """By how much the bound is met; negative if it is missed."""
        return round(self.figure(confusion) - self.bound, 12) * (1 if self.is_recall else -1)

    def is_met(self, figure: float) -> bool:
        gap = round(figure - self.bound, 12)
        return gap >= 0 if self.is_recall else gap <= 0

    def text_of(self, figure: float) -> str:
        return percent(figure) if self.is_met(figure) else percent_short_of(figure, self.bound)


def operating_points(settings: Mapping[str, Any]) -> list[OperatingPoint]:
    """Those among a learner's options, or in a LEARNED statement."""
    return [
        OperatingPoint(label, _figure(option, bound), is_recall)
        for is_recall, option in _OPTIONS.items()
        if isinstance(bounds := settings.get(option), Mapping)
        for label, bound in bounds.items()
    ]


@dataclass(frozen=True)
class Aim:
    positive: str | None = None  # the class to be found
    favourable: str | None = None  # the class whose rate is compared between groups
    costs: Mapping[tuple[str, str], float] = field(default_factory=dict)  # by actual and predicted
    point: OperatingPoint | None = None
    balance: bool = False
    is_weighted: bool = False  # whether the point is a share of the rows' weight

    def cost(self, actual: str, predicted: str | None) -> float:
        """A mistake costs 1 unless it is listed."""
        return self.costs.get((actual, str(predicted)), float(actual != predicted))


def aim_of(
    base: RuleBase, positive: object = None, cost: Any = None, favourable: object = None
) -> Aim:
    """What the caller asks for, and otherwise what the file records of its learning."""
    learned, classes = base.learned, base.columns[base.goal].categories
    point = next((found for found in operating_points(learned) if found.label in classes), None)
    if positive is None:
        card = scorecard(base)
        named = (point and point.label, learned.get("positive"), card and card.positive)
        positive = next((name for name in named if name in classes), None)
    found = None if positive is None else class_named(base, positive)
    costs = {
        (class_named(base, actual), class_named(base, predicted)): _figure("cost", figure)
        for actual, row in _mapping(learned.get("cost", {}) if cost is None else cost).items()
        for predicted, figure in _mapping(row).items()
        if cost is not None or {actual, predicted} <= {*classes}
    }
    favoured = None if favourable is None else class_named(base, favourable)
    balance = str(learned.get("balance")).lower() == "true"
    return Aim(found, favoured, costs, point, balance, "weight" in learned)


def referrals_of(base: RuleBase, table: EncodedTable | None = None) -> frozenset[str]:
    """Outcomes such as `refer`, of which the brackets count no row, and the table has none."""
    if table is None:
        return referrals(base)
    classes, codes = table.columns[base.goal].categories, table.values[base.goal]
    present = (name for code, name in enumerate(classes) if (codes == code).any())
    return referrals(base, classes).difference(present)


def _mapping(costs: Any) -> Mapping[Any, Any]:
    if not isinstance(costs, Mapping):
        raise RulegenError("cost takes costs by actual and predicted class, as {bad: {good: 5}}")
    return costs


def _figure(word: str, given: Any) -> float:
    try:
        if 0 <= (figure := float(given)) < float("inf"):
            return figure
    except (TypeError, ValueError):
        pass
    raise RulegenError(f"{word} takes a number, 0 or more, not {given!r}")

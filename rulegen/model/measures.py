"""The counts in the bracket after a rule, and the figures that follow from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

PLACES = 4  # of a share in a bracket
# The figures of a bracket, as they are written. Counting gives one of the shares: that by which
# the rules are put in order.
SHARES = ("accuracy", "smoothed", "weighted", "validation")
COUNTS = ("matched", "correct", "positive", "decided")
_Z_95 = 1.959963984540054


def smoothed(correct: float, total: float) -> float:
    """Laplace's estimate of an accuracy, which does not trust a handful of rows."""
    return (correct + 1) / (total + 2)


def wilson_interval(correct: float, rows: float) -> tuple[float, float]:
    """Wilson's 95% score interval for a share, which stays sound near 0 and 1."""
    if not rows:
        return 0.0, 1.0
    middle = correct + _Z_95**2 / 2
    reach = _Z_95 * math.sqrt(correct * (rows - correct) / rows + _Z_95**2 / 4)
    low, high = ((middle + sign * reach) / (rows + _Z_95**2) for sign in (-1, 1))
    return (low if correct else 0.0), (high if correct < rows else 1.0)


def is_early_stamp(stamp: str) -> bool:
    """Whether it is of the first form, all hex digits, which went with longer brackets."""
    return stamp[-1:] < "g"


@dataclass(frozen=True, slots=True)
class Measures:
    """The bracket after a rule or default. It never changes a decision."""

    accuracy: float | None = None  # correct / matched
    matched: int | None = None
    correct: int | None = None
    decided: int | None = None
    # The decided rows by class, without zeros. Empty where `matched` and `correct` tell as much.
    classes: tuple[tuple[str, int], ...] = ()
    stamp: str | None = field(default=None, compare=False)  # of the rules that were counted
    weighted: float | None = None  # the smoothed accuracy under the weights or costs in use
    validation: float | None = None  # the accuracy on the rows that pruned the rule
    smoothed: float | None = None  # (correct + 1) / (matched + 2)
    positive: int | None = None  # on a line of a card: the matched rows of the positive class
    # Where rows have weights: the decided rows, shared among the classes by weight.
    weights: tuple[tuple[str, float], ...] = ()

    def __post_init__(self) -> None:
        if self.decided is None:
            object.__setattr__(self, "decided", self.implied_decided)

    @property
    def implied_decided(self) -> int | None:
        """What a stamped bracket means by leaving `decided` out."""
        if self.stamp is None or is_early_stamp(self.stamp):
            return None
        return sum(rows for _, rows in self.classes) if self.classes else self.matched

    @property
    def merit(self) -> float | None:
        """The accuracy by which rules are put in order."""
        shares = (self.validation, self.weighted, self.smoothed, self.accuracy)
        return next((share for share in shares if share is not None), None)

    def with_merit(self, word: str, share: float | None) -> "Measures":
        """With this as its only share."""
        shares: dict[str, Any] = dict.fromkeys(SHARES)
        shares[word] = None if share is None else round(float(share), PLACES)
        return replace(self, **shares)

    def confidence(self, outcome: str) -> float | None:
        """The smoothed share of `outcome` among the decided rows, else among the matched ones."""
        if weights := dict(self.weights):
            return smoothed(weights.get(outcome, 0), sum(weights.values()))
        if self.classes or self.decided == 0:
            counts = dict(self.classes)
            return smoothed(counts.get(outcome, 0), max(self.decided or 0, sum(counts.values())))
        if self.matched is not None and self.correct is not None:
            return smoothed(self.correct, self.matched)
        shares = (self.accuracy, self.smoothed, self.weighted)
        return next((share for share in shares if share is not None), None)

    def probabilities(self, outcome: str, classes: Sequence[str]) -> list[float] | None:
        """`confidence` for the outcome; the other classes share the rest by weight or count."""
        confidence = self.confidence(outcome)
        if confidence is None:
            return None
        if len(classes) == 1:
            return [1.0]
        counts = dict(self.weights or self.classes)
        others = {c: counts.get(c, 0) + 1 / (len(classes) - 1) for c in classes if c != outcome}
        scale = (1 - confidence) / sum(others.values())
        return [confidence if c == outcome else others[c] * scale for c in classes]

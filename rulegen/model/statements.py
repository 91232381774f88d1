"""What a rule file is made of: declarations, formulas, rules, defaults and its history."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from rulegen.model.columns import Column
from rulegen.model.conditions import Condition
from rulegen.model.formulas import Formula
from rulegen.model.measures import Measures
from rulegen.support.diagnostics import Span

LEARNED_NAME = re.compile(r"r[0-9]{1,9}")


@dataclass(frozen=True, slots=True)
class Comment:
    """A comment, without its `#`, and the line of its statement that it belongs to.

    The anchor is a fixed line, the space below the statement, or the precondition that the comment
    was written by. One whose anchor is gone is printed above the statement, so no edit loses it.
    """

    text: str
    anchor: Literal["head", "then", "because", "measures", "below"] | Condition = "head"
    inline: bool = False  # at the end of that line, not above it
    gap_after: bool = False  # a blank line follows


Role: TypeAlias = Literal["INPUT", "TARGET", "OUTPUT"]
Sign: TypeAlias = Literal["=", "+=", "-="]
Outcome: TypeAlias = str | Formula  # a category, an item for a list, or a number
Setting: TypeAlias = "str | tuple[str, ...] | Mapping[str, Setting]"


@dataclass(frozen=True, slots=True)
class Declaration:
    """`INPUT income: number`, `TARGET risk: {good, bad}` or `OUTPUT reasons: list`."""

    column: Column
    role: Role = "INPUT"
    # Measured, for monitoring: `[missing 0.02, low 44, high 199]`.
    missing_rate: float | None = None
    low: float | None = None
    high: float | None = None
    question: str | None = None  # what `consult` asks
    # For a card's score: the upper end of each range with its rows, and the stamp of the sum.
    up_to: tuple[tuple[float, int], ...] = ()
    stamp: str | None = field(default=None, compare=False)
    comments: tuple[Comment, ...] = field(default=(), compare=False, repr=False)
    span: Span | None = field(default=None, compare=False, repr=False)

    @property
    def is_target(self) -> bool:
        return self.role == "TARGET"


@dataclass(frozen=True, slots=True)
class Let:
    """`LET dti = debt / income`."""

    name: str
    formula: Formula
    comments: tuple[Comment, ...] = field(default=(), compare=False, repr=False)
    span: Span | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Learned:
    """`LEARNED method pooled, ignore (id), rows 344`. It never changes a decision.

    Every value is kept as it is spelt, so numbers and switches are text too.
    """

    settings: Mapping[str, Setting] = field(hash=False)
    comments: tuple[Comment, ...] = field(default=(), compare=False, repr=False)
    span: Span | None = field(default=None, compare=False, repr=False)


class Conclusion(NamedTuple):
    concludes: str
    outcome: Outcome
    sign: Sign = "="


@dataclass(frozen=True, slots=True)
class Rule:
    """`IF condition THEN concludes = outcome`, and perhaps further conclusions."""

    condition: Condition
    concludes: str
    outcome: Outcome
    name: str | None = None
    reason: str | None = None
    pinned: bool = False
    measures: Measures | None = None
    comments: tuple[Comment, ...] = field(default=(), compare=False, repr=False)
    span: Span | None = field(default=None, compare=False, repr=False)
    sign: Sign = "="
    also: tuple[Conclusion, ...] = ()


@dataclass(frozen=True, slots=True)
class Default:
    """`DEFAULT concludes = outcome`, and perhaps further conclusions."""

    concludes: str
    outcome: Outcome
    reason: str | None = None
    measures: Measures | None = None
    comments: tuple[Comment, ...] = field(default=(), compare=False, repr=False)
    span: Span | None = field(default=None, compare=False, repr=False)
    sign: Sign = "="
    also: tuple[Conclusion, ...] = ()


Statement: TypeAlias = Declaration | Let | Learned | Rule | Default
Decider = TypeVar("Decider", Rule, Default)


def conclusions(decider: Rule | Default) -> tuple[Conclusion, ...]:
    return (Conclusion(decider.concludes, decider.outcome, decider.sign), *decider.also)


def counted_name(decider: Rule | Default, target: str | None) -> str:
    """The conclusion that the bracket is about: the target if it has that, else its first."""
    is_among = any(conclusion.concludes == target for conclusion in decider.also)
    return target if target is not None and is_among else decider.concludes


def one_for_each(decider: Decider, target: str | None) -> list[Decider]:
    """A rule or default for each of its conclusions."""
    if not decider.also:
        return [decider]
    counted = counted_name(decider, target)
    return [
        replace(
            decider,
            concludes=name,
            outcome=outcome,
            sign=sign,
            also=(),
            measures=decider.measures if name == counted else None,
        )
        for name, outcome, sign in conclusions(decider)
    ]

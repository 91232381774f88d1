"""Arithmetic on named values: `debt / income`, `max(20, round(debt * 0.01, 2))`."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time
from typing import Literal, NamedTuple, TypeAlias

WrittenFunction: TypeAlias = Literal[
    "+", "-", "*", "/", "^", "neg", "min", "max", "abs", "round", "floor", "ceil", "exp", "log",
    "year", "month", "weekday", "years", "months", "top", "missing",
]  # fmt: skip
Function: TypeAlias = WrittenFunction | Literal["sum", "days", "shift"]  # only a plan has these
DATE_FUNCTIONS = ("year", "month", "weekday", "years", "months")
NAMED_FUNCTIONS = ("min", "max", "abs", "round", "floor", "ceil", "exp", "log", *DATE_FUNCTIONS)
MOST_PLACES = 15  # that `round` takes, on either side of the point


@dataclass(frozen=True, slots=True)
class Name:
    name: str


@dataclass(frozen=True, slots=True)
class Call:
    """An operator or function, as `arithmetic` defines it.

    `min` and `max` take two or more arguments. The second of `round`, if there is one, is a
    constant whole number of places. A date minus a date is a number of days, and a date plus or
    minus days is a date; `min`, `max` and the `DATE_FUNCTIONS` take dates too.
    `top` is no arithmetic: it can only be the whole of a LET. See `top_of`.
    """

    function: Function
    arguments: tuple["Formula", ...]


Formula: TypeAlias = float | date | time | Name | Call
NO_VALUE = Call("missing", ())  # `THEN rate = MISSING`, for a conclusion of any type


class Top(NamedTuple):
    """`top(score, 4)`: a list of the true rules that moved a sum most."""

    sum: str
    limit: int


def top_of(formula: Formula) -> Top | None:
    match formula:
        case Call("top", (Name(name), float(count))) if count >= 1 and count.is_integer():
            return Top(name, int(count))
    return None


def operands(formula: Formula) -> Iterator[float | date | time | Name]:
    """The constants and names in it, from left to right."""
    if isinstance(formula, Call):
        for argument in formula.arguments:
            yield from operands(argument)
    else:
        yield formula


def names_used(*formulas: Formula | str) -> tuple[str, ...]:
    """A category, which may stand where a formula does, uses none."""
    found = (part for f in formulas if not isinstance(f, str) for part in operands(f))
    return tuple(dict.fromkeys(part.name for part in found if isinstance(part, Name)))


def split_factor(amount: Formula | str) -> tuple[float, Formula | None]:
    """The number and the bracket of `85 * (area - 1000)`. A plain number has no bracket."""
    match amount:
        case float():
            return amount, None
        case Call("*", (float(factor), bracket)):
            return factor, bracket
    assert not isinstance(amount, str)
    return 1.0, amount

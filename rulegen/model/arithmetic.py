"""What each function of a formula gives, on floats with NaN for missing.

A missing operand, a division by zero, an overflow or a result that is no real number gives NaN.
Exported Python modules embed this source, so it imports only the standard library.
"""

import math
from collections.abc import Callable, Sequence
from datetime import date, time
from functools import cache
from typing import Any

# 1.005 is stored a little short of that, yet to its reader it is a tie. When rounding to decimal
# places, a fraction counts as a half if it is short by no more than this share of the number.
TIE_SLACK = 2.0**-51
MOST_TIE_SLACK = 1e-4
WHOLE_FROM = 2.0**52  # from here on every float is a whole number
LAST_DAY = date.max.toordinal()
MILLIONTHS = 1e6  # `snap` looks for a number with six decimals,
SNAPS_BELOW = 1e9  # among those that a float holds with digits to spare


def as_float(value: Any) -> float:
    """A date as its day number, and a time as its seconds since midnight."""
    if isinstance(value, time):
        seconds = value.hour * 3600 + value.minute * 60 + value.second
        return (seconds * 1_000_000 + value.microsecond) / 1e6  # rounded once, as in a table
    return float(value.toordinal() if isinstance(value, date) else value)


def as_day(number: float) -> date | None:
    return date.fromordinal(int(number)) if number == number else None


def finite(number: float) -> float:
    return number if number - number == 0.0 else math.nan


@cache
def precision(terms: int) -> float:
    """A float sum of so many terms is off by at most its largest term divided by this.

    It allows for the rounding of each addition, and of the products within each term.
    """
    return float(f"{1.2e16 / (terms * (terms + 35)):.0e}")


def snap(number: float, largest: float, terms: int) -> float:
    """The number with six decimals that a float sum stands for, if there is one; else the sum.

    So 0.7 + 0.1 is 0.8, as on paper, while 1 / 3 and 1e-12 stay as they are. `largest` is the
    size of the sum's largest term.
    """
    if not -SNAPS_BELOW < number < SNAPS_BELOW:
        return finite(number)
    near = (number * MILLIONTHS + 0.5) // 1.0 / MILLIONTHS
    return near if near == number or abs(number - near) * precision(terms) <= largest else number


def add_up(terms: Sequence[float], most_terms: int) -> float:
    number = largest = 0.0
    for term in terms:  # not sum(), which rounds otherwise from Python 3.12 on
        number += term
        if term > largest or -term > largest:
            largest = abs(term)
    return snap(number, largest, most_terms)


def divide(dividend: float, divisor: float) -> float:
    return finite(dividend / divisor) if divisor else math.nan


def _partial(function: Callable[..., float]) -> Callable[..., float]:
    """The function, with NaN wherever an argument is NaN or it has no finite value."""

    def total(*numbers: float) -> float:
        try:
            return math.nan if any(map(math.isnan, numbers)) else float(function(*numbers))
        except (ValueError, OverflowError):
            return math.nan

    return total


def least(best: float, *others: float) -> float:
    for other in others:
        best = other if other < best or other != other else best
    return best


def greatest(best: float, *others: float) -> float:
    for other in others:
        best = other if other > best or other != other else best
    return best


def rounded(number: float, places: float = 0.0) -> float:
    """Half away from zero."""
    scale: float = 10.0 ** abs(places)
    scaled = abs(number) * scale if places >= 0.0 else abs(number) / scale
    if not scaled < WHOLE_FROM:
        return number
    whole = scaled // 1.0
    fraction = scaled - whole
    if fraction >= 0.5 - MOST_TIE_SLACK:
        whole += fraction >= 0.5 or (places > 0.0 and fraction >= 0.5 - scaled * TIE_SLACK)
    size = whole / scale if places >= 0.0 else whole * scale
    return size if number > 0.0 else 0.0 - size


def shift(day: float, days: float) -> float:
    """Dates are day numbers here, from 1 for the first day of the year 1, which was a Monday."""
    return day + days if 1.0 <= day + days <= LAST_DAY else math.nan


def whole_months(first: float, last: float) -> int:
    """As ages are counted: a month is complete on the same day of the next. Negative backward."""
    start, end = date.fromordinal(int(first)), date.fromordinal(int(last))
    months = (end.year - start.year) * 12 + end.month - start.month
    return int(months + (end.day - start.day) / 32)


FUNCTIONS: dict[str, Callable[..., float]] = {
    "+": lambda left, right: finite(left + right),
    "-": lambda left, right: finite(left - right),
    "*": lambda left, right: finite(left * right),
    "/": divide,
    "^": _partial(math.pow),
    "sum": lambda *terms: add_up(terms, len(terms)),
    "neg": lambda number: 0.0 - number,
    "min": least,
    "max": greatest,
    "abs": abs,
    "round": rounded,
    "floor": _partial(math.floor),
    "ceil": _partial(math.ceil),
    "exp": _partial(math.exp),
    "log": _partial(math.log),
    "missing": lambda: math.nan,
    "days": lambda last, first: last - first,
    "shift": shift,
    "year": _partial(lambda day: date.fromordinal(int(day)).year),
    "month": _partial(lambda day: date.fromordinal(int(day)).month),
    "weekday": lambda day: (day - 1.0) % 7.0 + 1.0,
    "years": _partial(lambda first, last: int(whole_months(first, last) / 12)),
    "months": _partial(whole_months),
}

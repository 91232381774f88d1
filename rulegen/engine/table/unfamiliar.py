"""Values unlike those that the rules know: undeclared categories, and numbers out of range."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.encoded import EncodedTable
from rulegen.data.wild import find_wild
from rulegen.language.spelling import format_value
from rulegen.model.measures import wilson_interval
from rulegen.model.rulebase import RuleBase
from rulegen.support.display import counted

# A value is a stray if it lies beyond the middle 98% by over a quarter of their spread,
# unless every whole number on the way to it occurs, as in the thin tail of a count.
_TAIL, _REACH = 0.01, 0.25
# By chance few rows fall outside, so a notice takes this many, and surely more than this share.
_FEWEST_ROWS, _LEAST_SHARE = 3, 0.1
_ROWS_SAMPLED = 10_000
_DIGITS = 4

_NAMED = 5
_KEPT = 1000  # per column, so that a stream of ever new values needs no more memory


class RangeWarning(UserWarning):
    """Many of a table's numbers lie outside the range that the rules were measured on."""


def without_codes(base: RuleBase, name: str, numbers: NDArray[Any]) -> NDArray[Any]:
    """An input's numbers but for its special codes, which have no place in a range."""
    codes = base.special_codes(name)
    return numbers[~np.isin(numbers, codes)] if codes else numbers


def usual_range(numbers: NDArray[Any]) -> tuple[float, float] | None:
    """The least and the greatest but for strays, such as zeros that stand for blanks."""
    known = np.sort(numbers)
    known = known[: known.searchsorted(np.nan)]
    if not len(known):
        return None
    known = np.delete(known, find_wild(known))  # a small table has no tail to leave out
    tail = int(_TAIL * len(known))
    low, high = float(known[tail]), float(known[-1 - tail])
    reach = _REACH * (high - low)
    first, last = known.searchsorted(low - reach), known.searchsorted(high + reach, "right") - 1
    least, greatest = -_count_on(-known[first::-1]), _count_on(known[last:])
    return _short(least, ROUND_FLOOR), _short(greatest, ROUND_CEILING)


def _count_on(rising: NDArray[Any]) -> float:
    """The last of these numbers that is reached from the first by counting in ones."""
    stops = (np.diff(rising, append=np.inf) > 1) | (np.append(rising[1:], 0) % 1 != 0)
    return float(rising[stops.argmax()])


def _short(number: float, rounding: str) -> float:
    """A number with a long fraction, rounded outwards."""
    exact = Decimal(repr(float(number)))
    if len(exact.normalize().as_tuple().digits) <= 2 * _DIGITS:
        return float(exact)
    return float(Context(max(_DIGITS, exact.adjusted() + 2), rounding).plus(exact))


class Outliers:
    """Counts the numbers outside their recorded ranges, over any number of batches."""

    def __init__(self, base: RuleBase) -> None:
        self._base = base
        self._ranges = {
            name: (d.low, d.high)
            for name, d in base.declarations.items()
            if d.low is not None and d.high is not None and d.column.kind == "number"
        }
        self._known, self._below, self._above = Counter[str](), Counter[str](), Counter[str]()

    def add(self, table: EncodedTable) -> None:
        for name in self._ranges.keys() & table.values:
            low, high = self._ranges[name]
            # Of a long batch, evenly spaced rows tell the share well enough.
            step = table.height // _ROWS_SAMPLED + 1 | 1
            numbers = without_codes(self._base, name, table.values[name][::step])
            self._known[name] += step * int(np.count_nonzero(numbers == numbers))
            self._below[name] += step * int(np.count_nonzero(numbers < low))
            self._above[name] += step * int(np.count_nonzero(numbers > high))

    def notices(self) -> list[str]:
        notices = []
        for name, (low, high) in sorted(self._ranges.items()):
            below, above, rows = self._below[name], self._above[name], self._known[name]
            outside = below + above
            if outside >= _FEWEST_ROWS and wilson_interval(outside, rows)[0] > _LEAST_SHARE:
                side = "outside" if below and above else "below" if below else "above"
                notices.append(
                    f"{outside / rows:.0%} of the values of {name!r} lie {side} the range that the "
                    f"rules were measured on, {format_value(low)} to {format_value(high)}: "
                    "is the unit the same?"
                )
        return notices


if TYPE_CHECKING:
    from rulegen.data.encoded import EncodedTable


class UnseenCategoryWarning(UserWarning):
    """A table has values outside a declared set. Every comparison with them is unknown."""


@dataclass
class Unseen:
    """By column: the number of such rows, and the commonest values. It adds up over batches."""

    rows: Counter[str] = field(default_factory=Counter)
    values: dict[str, Counter[str]] = field(default_factory=dict)
    declared: dict[str, Collection[str]] = field(default_factory=dict, compare=False, repr=False)

    def add(self, table: "EncodedTable", names: Collection[str] | None = None) -> "Unseen":
        for name, found in table.unseen.items():
            if found and (names is None or name in names):
                self._count(name, sum(found.values()), Counter(found))
                self.declared[name] = table.columns[name].categories
        return self

    def __add__(self, other: "Unseen") -> "Unseen":
        total = Unseen(declared=self.declared | other.declared)
        for part in (self, other):
            for name, rows in part.rows.items():
                total._count(name, rows, part.values[name])
        return total

    def _count(self, name: str, rows: int, values: Counter[str]) -> None:
        self.rows[name] += rows
        self.values[name] = Counter(dict(_commonest(self.values.get(name, Counter()) + values)))

    def notices(self) -> list[str]:
        return [
            f"{name!r} has {counted(rows, 'row')} outside its declared categories: "
            f"{format_commonest(self.values[name])}{self._lost_zeros(name)}"
            for name, rows in sorted(self.rows.items())
        ]

    def _lost_zeros(self, name: str) -> str:
        """Spreadsheets and loaders take the code 007 for the number 7."""
        codes = {code.lstrip("0") or "0": code for code in self.declared.get(name, ())}
        for value, _ in _commonest(self.values[name]):
            if value.isdecimal() and value in codes:
                return f"; if {value!r} is {codes[value]!r} without its zeros, save it as text"
        return ""

    def to_dict(self) -> dict[str, Any]:
        return {
            name: {"rows": rows, "values": dict(self.values[name])}
            for name, rows in sorted(self.rows.items())
        }


def _commonest(values: Counter[str]) -> list[tuple[str, int]]:
    return sorted(values.items(), key=lambda item: (-item[1], item[0]))[:_KEPT]


def format_commonest(values: Counter[str]) -> str:
    """`'a' (12), 'b' (1) and others`."""
    named = ", ".join(f"{value[:60]!r} ({rows:,})" for value, rows in _commonest(values)[:_NAMED])
    return f"{named} and others" if len(values) > _NAMED else named

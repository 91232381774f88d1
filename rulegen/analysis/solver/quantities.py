"""Numbers that follow from other variables: formulas, sums, and lists that conclude a number.

Each gives its number at a point, and by interval arithmetic a range that holds it over a box.
"""

import math
import operator
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import product
from typing import Literal, NamedTuple, TypeAlias, cast

from rulegen.analysis.solver.boxes import Box, BoxList, Point
from rulegen.model.arithmetic import FUNCTIONS, as_float, finite, snap
from rulegen.model.conditions import Value
from rulegen.model.formulas import Function
from rulegen.model.values import as_typed, comparable
from rulegen.plan.regions import Categories, Domain, Intervals, bits, lowest, mask_of, runs

_LARGEST = sys.float_info.max
_CYCLES = {"month": 12, "weekday": 7}


class Range(NamedTuple):
    """`low` is above `high` if the number is always missing."""

    low: float
    high: float
    can_be_missing: bool = False


ALWAYS_MISSING = Range(math.inf, -math.inf, True)
_ANYTHING = Range(-_LARGEST, _LARGEST, True)
Ranges: TypeAlias = Mapping[int, Range]
Split: TypeAlias = tuple[int, int]  # a variable, and a mask that has some of its cells in a box


@dataclass(frozen=True)
class Constant:
    value: float
    sources = ()

    def number(self, point: Point) -> float:
        return self.value

    def range(self, box: Box, ranges: Ranges) -> Range:
        return ALWAYS_MISSING if math.isnan(self.value) else Range(self.value, self.value)

    def split(self, box: Box, ranges: Ranges) -> Split | None:
        return None


@dataclass(frozen=True)
class Operand:
    """An input as a number. Text is numbered by spelling, which serves `=` and `!=`."""

    variable: int
    missing: int  # the cells that this file reads as missing
    respelt: frozenset[tuple[int, Value]]  # and those that it reads as another value
    domain: Domain = field(compare=False)
    spellings: dict[Value, float] = field(compare=False)
    ignores_case: bool = False

    @property
    def sources(self) -> tuple[int, ...]:
        return (self.variable,)

    def value(self, point: Point) -> Value | None:
        cell = point[self.variable]
        if self.missing >> cell & 1:
            return None
        value = point.exact.get(self.variable, None)
        value = self.domain.example(cell) if value is None else value
        return dict(self.respelt).get(cell, value) if self.respelt else cast(Value, as_typed(value))

    def number(self, point: Point) -> float:
        if (value := self.value(point)) is None:
            return math.nan
        if isinstance(value, str):
            key = comparable(value, self.ignores_case)
            return self.spellings.setdefault(key, float(len(self.spellings)))
        return as_float(value)

    def range(self, box: Box, ranges: Ranges) -> Range:
        mask = box.get(self.variable, self.domain.everything)
        known, can_be_missing = mask & ~self.missing, bool(mask & self.missing)
        if not known:
            return ALWAYS_MISSING
        if isinstance(self.domain, Intervals):
            return Range(*self.domain.ends(known), can_be_missing)
        numbers = (self.number(Point({self.variable: cell})) for cell in bits(known))
        number = next(numbers)
        if known & self._of_many_values() or any(other != number for other in numbers):
            return Range(0, _LARGEST, can_be_missing)
        return Range(number, number, can_be_missing)

    def _of_many_values(self) -> int:
        """The cell of `FOO`, which is read as `Foo`, stands for `fOo` too."""
        shared = cast(Categories, self.domain).shared
        if self.ignores_case or not self.domain.column.keeps_spelling:
            return shared
        return shared | mask_of([cell for cell, _ in self.domain.respelt])

    def split(self, box: Box, ranges: Ranges) -> Split | None:
        """A range blurs what is missing with what is not, and passes over holes."""
        mask = box.get(self.variable, self.domain.everything)
        if mask & self.missing:
            return (self.variable, ~self.missing) if mask & ~self.missing else None
        stretches = list(runs(mask))
        middle = stretches[len(stretches) // 2][0]
        return (self.variable, -(1 << middle)) if len(stretches) > 1 else None


@dataclass(frozen=True)
class Operation:
    """A function of numbers. `compare` is `-`, but never overflows."""

    function: Function | Literal["compare"]
    sources: tuple[int, ...]

    def number(self, point: Point) -> float:
        numbers = [point.numbers[source] for source in self.sources]
        if self.function == "compare":
            return _clamp(numbers[0] - numbers[1])
        return FUNCTIONS[self.function](*numbers)

    def range(self, box: Box, ranges: Ranges) -> Range:
        """Each function is monotone in each argument on either side of 0, so corners bound it."""
        given = [ranges[source] for source in self.sources]
        if any(low > high for low, high, _ in given):
            return ALWAYS_MISSING
        can_be_missing = any(found.can_be_missing for found in given)
        if all(low == high for low, high, _ in given) and self.function != "compare":
            number = FUNCTIONS[self.function](*(found.low for found in given))
            return ALWAYS_MISSING if math.isnan(number) else Range(number, number, can_be_missing)
        if self.function in _CYCLES:
            return Range(1, _CYCLES[self.function], can_be_missing)
        if self.function == "sum":
            return _add_ranges(given, len(given))
        if self.function == "^" and given[0].low < 0 and not _is_whole_constant(given[1]):
            return _ANYTHING
        function = _UNBOUNDED.get(self.function) or FUNCTIONS[self.function]
        edges = ((low, high, 0.0) if low < 0 < high else (low, high) for low, high, _ in given)
        corners = [function(*corner) for corner in product(*edges)]
        if any(map(math.isnan, corners)):
            return _ANYTHING
        overflows = self.function != "compare" and any(map(math.isinf, corners))
        return Range(_clamp(min(corners)), _clamp(max(corners)), can_be_missing or overflows)

    def split(self, box: Box, ranges: Ranges) -> Split | None:
        return None


@dataclass(frozen=True)
class Total:
    """Each group of boxes adds the amount of its first box that holds, if one does.

    A list that concludes a number is one group. In a sum, rules that exclude one another form a
    group, which makes its range tighter.
    """

    among: BoxList
    groups: tuple[int, ...]
    amounts: tuple[int, ...]  # a variable for each box
    terms: int = 0  # the branches of a sum that is snapped

    @property
    def sources(self) -> tuple[int, ...]:
        return (*self.among.axes, *self.amounts)

    def number(self, point: Point) -> float:
        holding = self.among.holding(point)
        firsts = (lowest(own) for group in self.groups if (own := holding & group))
        return finite(_add([point.numbers[self.amounts[first]] for first in firsts], self.terms))

    def range(self, box: Box, ranges: Ranges) -> Range:
        return _add_ranges([added for _, added in self._groups_in(box, ranges)], self.terms)

    def split(self, box: Box, ranges: Ranges) -> Split | None:
        """A test of the rule that leaves the total most in doubt."""
        enclosing = self.among.enclosing(box)
        unsettled = [
            (added.high - added.low, lowest(live))
            for live, added in self._groups_in(box, ranges)
            if live & ~enclosing and (added.low != added.high or added.can_be_missing)
        ]
        if not unsettled:
            return None
        tests = self.among.boxes[max(unsettled)[1]].items()
        return next((v, mask) for v, mask in tests if v not in box or box[v] & ~mask)

    def _groups_in(self, box: Box, ranges: Ranges) -> Iterator[tuple[int, Range]]:
        """Of each group: the boxes that may be the first to hold, and what it may add."""
        meeting, enclosing = self.among.meeting(box), self.among.enclosing(box)
        for group in self.groups:
            sure = enclosing & group
            if live := meeting & group & (sure ^ (sure - 1)):
                options = [ranges[self.amounts[position]] for position in bits(live)]
                lows, highs, missing = zip(*options, *([] if sure else [Range(0, 0)]), strict=True)
                yield live, Range(min(lows), max(highs), any(missing))


Quantity: TypeAlias = Constant | Operand | Operation | Total

# As `FUNCTIONS`, but with an infinity where that has no value, so that the other end survives.
_UNBOUNDED: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "compare": operator.sub,
    "*": operator.mul,
    "/": lambda dividend, divisor: dividend / divisor if divisor else math.nan,
    "exp": lambda power: math.exp(power) if power <= math.log(_LARGEST) else math.inf,
    "log": lambda number: math.log(number) if number > 0 else -math.inf,
}


def _add(numbers: Sequence[float], terms: int) -> float:
    """Snapped as a sum of so many terms, if of any. An overflow gives an infinity."""
    total = reduce(operator.add, numbers, 0.0)
    is_snapped = terms and math.isfinite(total)
    return snap(total, max(map(abs, numbers), default=0.0), terms) if is_snapped else total


def _add_ranges(added: Sequence[Range], terms: int) -> Range:
    if any(low > high for low, high, _ in added):
        return ALWAYS_MISSING
    low, high = _add([one.low for one in added], terms), _add([one.high for one in added], terms)
    can_be_missing = any(one.can_be_missing for one in added) or math.isinf(low) or math.isinf(high)
    # Each end is snapped by its own largest term, so ends that are very close may change places.
    return Range(_clamp(min(low, high)), _clamp(max(low, high)), can_be_missing)


def _clamp(number: float) -> float:
    return math.copysign(_LARGEST, number) if math.isinf(number) else number


def _is_whole_constant(found: Range) -> bool:
    return found.low == found.high and found.low % 1 == 0

"""The terms of a sum, and their values on the rows."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from rulegen.learner.tree.bin_conditions import shortest_between
from rulegen.learner.tree.binning import Bins, Scale
from rulegen.support.arrays import Array
from rulegen.support.jit import kernel

REACH = 0.04  # of an input's range: how far beyond the rows a slope goes on
STRAY = 1.0  # of the range of the other values: one further out does not stretch a slope


class Test(NamedTuple):
    column: int
    passing: int  # a bit for each bin


class Slope(NamedTuple):
    """The input, held between two values, less an origin."""

    column: int
    low: float
    high: float
    origin: float


class Term(NamedTuple):
    """The slope, or else 1, on the rows that pass all the tests; 0 on the others."""

    tests: tuple[Test, ...] = ()  # in the order of the columns, one for each at most
    slope: Slope | None = None
    old_rule: int | None = None  # in place of both: a rule of the file that is being revised

    @property
    def columns(self) -> list[int]:
        return [part.column for part in (*self.tests, self.slope) if part]

    @property
    def n_parts(self) -> int:
        return len(self.tests) + (self.slope is not None)

    @property
    def value_sign(self) -> int:
        """-1 if its values are never above 0."""
        return -1 if self.slope and self.slope.origin == self.slope.high else 1

    def with_test(self, test: Test) -> "Term":
        tests = dict(self.tests)
        tests[test.column] = tests.get(test.column, -1) & test.passing
        return Term(tuple(map(Test._make, sorted(tests.items()))), self.slope)


CONSTANT = Term()


@dataclass(frozen=True)
class Rows:
    """What a search sees of the table. Values are scaled by the root of their row's weight."""

    bins: Bins
    numbers: dict[int, Array]  # by column, of those that may have a slope
    old_rules: Sequence[Array]  # their values
    roots: Array  # float32, of the weights
    targets: Array
    old_widths: Sequence[float]  # the largest value of each old rule, on all the rows
    old_columns: Sequence[list[int]]  # those that each old rule uses
    _passing_rows: dict[Test, Array] = field(default_factory=dict, init=False)

    def take(self, chosen: Array | slice) -> "Rows":
        return Rows(
            self.bins._replace(cells=np.ascontiguousarray(self.bins.cells[:, chosen])),
            {column: values[chosen] for column, values in self.numbers.items()},
            [values[chosen] for values in self.old_rules],
            self.roots[chosen],
            self.targets[chosen],
            self.old_widths,
            self.old_columns,
        )

    def fill(self, term: Term, out: Array) -> int:
        """Write the term's values, with a slope scaled to span 1. Count those that are not 0."""
        holds = reduce(operator.and_, map(self._holds, term.tests)) if term.tests else self._every
        if term.old_rule is not None:
            values = self.old_rules[term.old_rule]
            return _fill_slope(
                values, -math.inf, math.inf, 0.0, self.width(term), holds, self.roots, out
            )
        if slope := term.slope:
            values = self.numbers[slope.column]
            return _fill_slope(values, *slope[1:], self.width(term), holds, self.roots, out)
        return _fill_step(holds, self.roots, out)

    def width(self, term: Term) -> float:
        """What `fill` divides the term's values by."""
        if term.old_rule is not None:
            return self.old_widths[term.old_rule]
        return term.slope.high - term.slope.low if term.slope else 1.0

    def columns(self, term: Term) -> list[int]:
        return term.columns if term.old_rule is None else self.old_columns[term.old_rule]

    def central_column(self, term: Term) -> int | None:
        """That of its slope, if that runs through the usual values, and so adds and subtracts."""
        if term.old_rule is not None:
            values, columns = self.old_rules[term.old_rule], self.columns(term)
            return columns[0] if len(columns) == 1 and values.min() < 0 < values.max() else None
        slope = term.slope
        return slope.column if slope and slope.low < slope.origin < slope.high else None

    def residuals(self, terms: Sequence[Term], coefficients: Array) -> Array:
        residuals, values = self.targets.copy(), np.empty_like(self.roots)
        for term, coefficient in zip(terms, coefficients.tolist(), strict=True):
            self.fill(term, values)
            residuals -= coefficient * values
        return residuals

    def values(self, terms: Sequence[Term]) -> Array:
        found = np.empty((len(terms), len(self.roots)), np.float32)
        for term, out in zip(terms, found, strict=True):
            self.fill(term, out)
        return found

    @cached_property
    def _every(self) -> Array:
        return np.ones(len(self.roots), np.uint8)

    def _holds(self, test: Test) -> Array:
        if (holds := self._passing_rows.get(test)) is None:
            octets = np.frombuffer(test.passing.to_bytes(32, "little"), np.uint8)
            passing = np.unpackbits(octets, bitorder="little").tobytes()
            cells = bytearray(self.bins.cells[test.column])
            holds = self._passing_rows[test] = np.frombuffer(cells.translate(passing), np.uint8)
        return holds


@kernel
def _fill_step(holds: Array, roots: Array, out: Array) -> int:
    count = 0
    for row in range(len(out)):
        out[row] = roots[row] * np.float32(holds[row])
        count += holds[row]
    return count


@kernel
def _fill_slope(
    values: Array,
    low: float,
    high: float,
    origin: float,
    width: float,
    holds: Array,
    roots: Array,
    out: Array,
) -> int:
    count, factor = 0, 1 / width
    for row in range(len(out)):
        value = values[row] if values[row] == values[row] else origin
        value = low if value < low else high if value > high else value
        out[row] = np.float32((value - origin) * factor) * roots[row] * np.float32(holds[row])
        count += out[row] != 0
    return count


@dataclass(frozen=True)
class Span:
    """Where slopes on one input may start and end."""

    knots: Array  # between its bins, and first and last where a slope levels off at the latest
    median: float  # or a round value near it
    quartiles: tuple[float, float]

    def slope(self, column: int, first: int, last: int, is_from_top: bool) -> Slope:
        low, high = self.knots[[first, last]].tolist()
        return Slope(column, low, high, high if is_from_top else low)

    def centre(self, slope: Slope) -> Slope:
        """The slope as it stands without any test: it is 0 at a usual value, as for a blank."""
        if slope.low >= self.quartiles[0]:
            return slope._replace(origin=slope.low)
        return slope._replace(origin=slope.high if slope.high <= self.quartiles[1] else self.median)

    def count_bends(self, slope: Slope) -> int:
        return int(slope.low > self.knots[0]) + int(slope.high < self.knots[-1])


def span_of(values: Array, scale: Scale) -> Span | None:
    """None if the input has too few values for a slope."""
    if scale.column.kind != "number" or scale.is_on_grid or len(scale.lowest) < 4:
        return None
    known = values[:: len(values) // 2000 + 1]
    known = np.sort(known[~np.isnan(known)]).tolist()
    if not known:
        return None
    skipped = len(known) // 100 + (len(known) > 20)
    inner_low, inner_high = known[skipped], known[-1 - skipped]
    inner_low, inner_high = min(inner_low, scale.highest[1]), max(inner_high, scale.lowest[-1])
    width = float(inner_high - inner_low)
    if not 1e-100 < width < 1e100:
        return None
    low = float(max(scale.lowest[1], inner_low - STRAY * width))
    high = float(min(scale.highest[-1], inner_high + STRAY * width))
    reach = REACH * (high - low)
    floor = max(low - 2 * reach, 0.0) if low >= 0 else low - 2 * reach
    low = shortest_between(floor, low - reach) if floor < low - reach else floor
    high = shortest_between(high + reach, high + 2 * reach)
    if all(map(float.is_integer, known)):
        low, high = float(math.floor(low)), float(math.ceil(high))
    below, above = known[len(known) * 2 // 5], known[len(known) * 3 // 5]
    median = shortest_between(below, above) if below < above else below
    quartiles = known[len(known) // 4], known[len(known) * 3 // 4]
    return Span(np.array([low, *scale.highest[1:-1], high]), median, quartiles)

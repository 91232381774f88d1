"""The algebra of intervals and category sets.

The values of a name are cut into cells that no test can tell apart. A set of cells is the bits
of an int, a mask, so that AND, OR and NOT of tests on one name are `&`, `|` and `~`. Cell 0 is
the missing value. A test's mask holds the cells on which it is true.
"""

import math
import re
import sys
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import cached_property, reduce
from itertools import chain, combinations, count, product
from operator import and_, or_
from typing import Any, NamedTuple, assert_never, get_args

from rulegen.model.arithmetic import as_float
from rulegen.model.columns import FALSE, TRUE, Column, Kind
from rulegen.model.conditions import (
    Between,
    Compare,
    Condition,
    Less,
    Member,
    TextOperator,
    Value,
    any_of,
)
from rulegen.model.values import as_typed, date_readings, folded, marker_numbers, time_of, trimmed
from rulegen.plan.steps import (
    AllOf,
    Among,
    AnyOf,
    Bound,
    HasNeeds,
    IsMissing,
    Matches,
    Predicate,
    Relation,
)

MISSING = 1  # the mask of cell 0
PLAIN_NUMBER = 100.0  # as an example it divides, and makes readable ratios
_FEW = 64  # beyond so many bits, taking them one by one would copy a long int too often
_LESS: dict[str, Less] = {">": "<", "<": "<", ">=": "<=", "<=": "<="}


def bits(mask: int) -> Iterator[int]:
    """The positions of the set bits, lowest first."""
    if mask.bit_count() > _FEW:
        yield from map(re.Match.start, re.finditer("1", f"{mask:b}"[::-1]))
        return
    while mask:
        low = mask & -mask
        yield low.bit_length() - 1
        mask ^= low


def mask_of(cells: Collection[int]) -> int:
    if len(cells) <= _FEW:
        return sum({1 << cell for cell in cells})
    digits = bytearray(b"0" * (max(cells) + 1))
    for cell in cells:
        digits[~cell] = ord("1")
    return int(digits, 2)


def lowest(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def runs(mask: int) -> Iterator[tuple[int, int]]:
    """Each stretch of set bits: its first position, and the one after its last."""
    edges = bits(mask ^ (mask << 1))
    return zip(edges, edges, strict=True)


def membership(
    name: str, inside: Sequence[Value] | None, outside: Sequence[Value] | None
) -> Condition:
    """The test that names fewer values. A side is None if its values cannot be listed."""
    negated = inside is None or (outside is not None and len(outside) < len(inside))
    values = tuple((outside if negated else inside) or ())
    if len(values) == 1:
        return Compare(name, "!=" if negated else "=", values[0])
    return Member(name, values, negated)


def interval(above: Compare | None, below: Compare | None) -> Compare | Between:
    """One test for a lower bound, an upper bound or both."""
    if above is None or below is None:
        return next(bound for bound in (above, below) if bound)
    return Between(above.name, above.value, _LESS[above.op], _LESS[below.op], below.value)


class Domain(ABC):
    """The cells of one column.

    Columns of one name in several files get the same cells, though each reads them its own way.
    """

    column: Column
    everything: int
    missing: int  # cell 0, and the values that this column reads as missing
    known: int  # the cells that a comparison is true or false on
    respelt: frozenset[tuple[int, Value]] = frozenset()  # cells that it reads as another value

    def mask(self, atom: Bound | Among | Matches | IsMissing | HasNeeds) -> int:
        match atom:
            case Bound(_, op, limit):
                return self.compared(op, limit)
            case Among(_, values, negated):
                listed = mask_of(self._cells_of(values))
                return self.known & (~listed if negated else listed)
            case Matches():
                return mask_of([c for c in bits(self.known) if atom.passes(str(self.example(c)))])
            case IsMissing(_, negated):
                return self.everything & ~self.missing if negated else self.missing
            case HasNeeds():
                return self.everything & ~self.known
            case _:
                assert_never(atom)

    def mask_where(self, test: Predicate) -> int:
        """For tests of this column under AND and OR. A relation may hold on any cell."""
        if isinstance(test, AllOf):
            return reduce(and_, map(self.mask_where, test.parts), self.everything)
        if isinstance(test, AnyOf):
            return reduce(or_, map(self.mask_where, test.parts), 0)
        return self.everything if isinstance(test, Relation) else self.mask(test)

    def compared(self, op: str, value: Value) -> int:
        """The mask of a comparison with one of the constants."""
        raise TypeError(f"{self.column.name!r} has no order")

    @abstractmethod
    def _cells_of(self, values: Iterable[Value]) -> list[int]:
        """The cells that are read as one of these constants."""

    @abstractmethod
    def cell(self, value: Value | None) -> int:
        """The cell that holds a typed value."""

    @abstractmethod
    def example(self, cell: int) -> Value | None:
        """A plain value in the cell."""

    @abstractmethod
    def condition(self, mask: int) -> Condition:
        """A short condition that holds on these known cells, which are some but not all."""


class Intervals(Domain):
    """Numbers, dates or times. Each constant is a cell, and so is each stretch between two."""

    def __init__(self, column: Column, peers: Sequence[Column], constants: Collection[Any]) -> None:
        self.column, self._scale = column, _SCALES[column.kind]
        self.is_whole = column.kind == "date" or any(peer.whole for peer in peers)
        markers = (marker for peer in peers for marker in _markers(peer))
        self._constants = set(map(as_float, (*constants, *markers)))
        possible = {number for number in self._constants if not (self.is_whole and number % 1)}
        following = {self._next(n, 1) for n in self._constants if n != self._scale.most}
        # Cell k runs from `_starts[k - 1]` to just before `_starts[k]`, and so is never empty.
        self._starts = sorted({self._scale.least, *possible, *following})
        self.everything = (2 << len(self._starts)) - 1
        self.missing = MISSING | mask_of(self._cells_of(_markers(column)))
        self.known = self.everything & ~self.missing

    def compared(self, op: str, value: Value) -> int:
        number = as_float(value)
        from_it, past_it = (-(2 << at(self._starts, number)) for at in (bisect_left, bisect_right))
        masks = {">=": from_it, ">": past_it, "<": ~from_it, "<=": ~past_it}
        masks |= {"=": from_it ^ past_it, "!=": ~(from_it ^ past_it)}
        return masks[op] & self.known

    def _cells_of(self, values: Iterable[Value]) -> list[int]:
        numbers = (n for n in map(as_float, values) if not (self.is_whole and n % 1))
        return [bisect_right(self._starts, number) for number in numbers]

    def cell(self, value: Value | None) -> int:
        return 0 if value is None else bisect_right(self._starts, as_float(value))

    def example(self, cell: int) -> Value | None:
        if cell == 0:
            return None
        if len(self._starts) == 1:
            return self.typed(self._scale.plain)
        return self.typed(roundest(self._starts[cell - 1], self._last(cell), from_top=cell == 1))

    def ends(self, known: int) -> tuple[float, float]:
        """The least and the greatest number in these cells."""
        if not known:
            return math.inf, -math.inf
        return self._starts[lowest(known) - 1], self._last(known.bit_length() - 1)

    def neighbours(self, value: Value) -> list[Value]:
        """The values just under this one, at it and just over it, where the column has them."""
        number = as_float(value)
        near = [self._next(number, -1), number, self._next(number, 1)]
        if self.column.kind == "time":  # no clock tells neighbouring floats apart
            near = [number - 1, number, number + 1]
        return [self.typed(n) for n in near if self.has(n)]

    def has(self, number: float) -> bool:
        is_within = self._scale.least <= number <= self._scale.most
        return is_within and not (self.is_whole and number % 1)

    def typed(self, number: float) -> Value:
        return self._scale.typed(number)

    def _next(self, number: float, step: int) -> float:
        nearest = math.nextafter(number, step * math.inf)
        if self.is_whole and math.isfinite(nearest):
            return float(math.ceil(nearest) if step > 0 else math.floor(nearest))
        return nearest

    def _last(self, cell: int) -> float:
        return self._next(self._starts[cell], -1) if cell < len(self._starts) else self._scale.most

    def condition(self, mask: int) -> Condition:
        holes = [self._starts[cell - 1] for cell in bits(self.known & ~mask)]
        if self._constants.issuperset(holes):
            return membership(self.column.name, None, [*map(self.typed, holes)])
        return any_of(self._stretch(start, stop - 1) for start, stop in runs(mask))

    def _stretch(self, first: int, last: int) -> Condition:
        low, high = self._starts[first - 1], self._last(last)
        if low == high and low in self._constants:
            return Compare(self.column.name, "=", self.typed(low))
        above = None if first == 1 else self._edge(low, -1)
        return interval(above, None if last == len(self._starts) else self._edge(high, 1))

    def _edge(self, end: float, outward: int) -> Compare:
        """The bound at one end of a stretch, written with the constant that made it."""
        if end in self._constants:
            return Compare(self.column.name, "<=" if outward > 0 else ">=", self.typed(end))
        beyond = self.typed(self._next(end, outward))
        return Compare(self.column.name, "<" if outward > 0 else ">", beyond)


class Categories(Domain):
    """Categories or text: a cell for each spelling, and a last one for any other value."""

    def __init__(
        self, column: Column, peers: Sequence[Column], constants: Collection[Any], is_read: bool
    ) -> None:
        spellings = [*(value for peer in peers for value in peer.categories), *constants]
        alone = all(peer == column for peer in peers)
        if not alone:  # add the values that one file may read differently from another
            varied: list[str] = []
            if len({(peer.reading.exact_case, peer.is_verbatim) for peer in peers}) > 1:
                varied = spellings
            elif column.kind == "text" and not column.is_verbatim:
                # Naming `aa` beside `AA` changes how `Aa` is read.
                named = [set(peer.categories) for peer in peers]
                varied = sorted(set.union(*named) - set.intersection(*named))
            spellings += [case(value) for value in varied for case in (str.upper, str.lower)]
            markers = (marker for peer in peers for marker in peer.reading.missing)
            spellings += [m for m in markers if not any(peer.refuses(m) for peer in peers)]
        is_boolean = all(peer.is_boolean for peer in peers)  # which refuses any other value
        if is_boolean:
            spelt = {value.lower() for value in spellings}
            spellings += [value for value in (TRUE, FALSE) if value.lower() not in spelt]
        self.column, self._values = column, list(dict.fromkeys(spellings))
        self._cells = dict(zip(self._values, count(1)))
        self._other = len(self._values) + 1
        self.everything = (1 << self._other + (not is_boolean)) - 1
        # For each of this column's values, and for None: the other spellings that are read as it.
        self._aliases: dict[Value | None, list[int]] = {None: [0]}
        has_aliases = column.keeps_spelling or not alone
        foreign = self._cells.keys() - column.categories if has_aliases else set()
        # Rules may name a value that no cell is read as: a blank, a marker or a recoded spelling.
        self._never_read: set[Value] = set()
        if foreign or is_read:
            read = replace(column, keeps_spelling=False).reader()
            self._never_read = {v for v in column.categories if is_read and read(v) != v}
            for value in foreign | self._never_read:
                with suppress(ValueError):  # a boolean refuses what only a peer takes
                    self._aliases.setdefault(read(value), []).append(self._cells[value])
        self.respelt = frozenset(
            (cell, value)
            for value, cells in self._aliases.items()
            for cell in cells
            if value is not None and value != self._values[cell - 1]
        )
        self.missing = mask_of(self._aliases[None])
        self.known = self.everything & ~self.missing
        if column.kind == "category":
            self.known &= mask_of(self._cells_of(column.categories))
        self.shared = self.everything & 1 << self._other  # the cells that hold many values
        self._tests: Sequence[Matches] = ()

    def share_cells(self, texts: Iterable[str], tests: Sequence[Matches]) -> None:
        """Let each of these texts stand for all unlisted ones that pass the same tests."""
        self.shared |= mask_of([self._cells[text] for text in texts])
        self._tests = tests

    @cached_property
    def _cell_by_tests(self) -> dict[tuple[bool, ...], int]:
        cells = bits(self.shared & ~(1 << self._other))
        return {self._passed(self._values[cell - 1]): cell for cell in cells}

    def _passed(self, value: Value) -> tuple[bool, ...]:
        return tuple(test.passes(str(value)) for test in self._tests)

    def _cells_of(self, values: Iterable[Value]) -> list[int]:
        read = (value for value in values if value not in self._never_read)
        return [cell for v in read for cell in (self._cells[v], *self._aliases.get(v, ()))]

    def cell(self, value: Value | None) -> int:
        if value is None:
            return 0
        if as_typed(value) in self._cells:
            return self._cells[as_typed(value)]
        if value in self._cells or not self._tests or value == self._novel:
            return self._cells.get(value, self._other)
        return self._cell_by_tests.get(self._passed(value), self._other)

    def example(self, cell: int) -> Value | None:
        return None if cell == 0 else self._values[cell - 1] if cell < self._other else self._novel

    @cached_property
    def _novel(self) -> str:
        taken = {folded(value) for value in (*self._values, *self.column.reading.missing)}
        word = "unseen" if self.column.kind == "category" else "other"
        spellings = (f"{word}_{n}" if n > 1 else word for n in count(1))
        return next(spelling for spelling in spellings if spelling not in taken)

    def condition(self, mask: int) -> Condition:
        aliases = mask_of([cell for cell, _ in self.respelt])
        inside, outside = (
            None if side >> self._other else [self._values[cell - 1] for cell in bits(side)]
            for side in (mask & ~aliases, self.known & ~mask & ~aliases)
        )
        return membership(self.column.name, inside, outside)


def texts_to_tell_apart(tests: Iterable[Matches], taken: Iterable[Value]) -> Iterator[str]:
    """A text for each way in which the tests can come out together, the simplest first.

    Any text passes just the tests that this one does: its longest listed start, the listed parts
    that it contains and its longest listed end, joined by a character that no test has.
    Nor has any value in `taken`, so that none of those is among the texts.
    """
    parts: dict[str, dict[str, None]] = {op: {} for op in get_args(TextOperator)}
    for test in tests:
        parts[test.op][test.text] = None
    used = "".join(map(str, chain(taken, *parts.values()))).casefold()
    gap = next(c for c in chain("-_~", map(chr, count(0x4E00))) if c not in used)
    for size in range(len(parts["CONTAINS"]) + 1):
        for inside in combinations(parts["CONTAINS"], size):
            for start, end in product(["", *parts["STARTS WITH"]], ["", *parts["ENDS WITH"]]):
                yield trimmed(gap.join([start, *inside, end]))  # as every value is when read


def domain_of(column: Column, constants: Collection[Value], peers: Sequence[Column] = ()) -> Domain:
    """The cells that these constants cut.

    An input gives its `peers`, the columns to share cells, this one too. Its values are then taken
    as they are read.
    """
    if column.is_numeric:
        return Intervals(column, peers or [column], constants)
    return Categories(column, peers or [column], constants, is_read=bool(peers))


class _Scale(NamedTuple):
    """The values of one kind as numbers."""

    least: float
    most: float
    plain: float  # an example, where nothing suggests another
    typed: Callable[[float], Value]


def _day(number: float) -> date:
    return date.fromordinal(int(number))


def _time(seconds: float) -> time:
    return (datetime.min + timedelta(seconds=seconds)).time()


_SCALES: dict[Kind, _Scale] = {
    "number": _Scale(-sys.float_info.max, sys.float_info.max, PLAIN_NUMBER, float),
    "date": _Scale(as_float(date.min), as_float(date.max), as_float(date(2000, 1, 1)), _day),
    "time": _Scale(0.0, as_float(time.max), as_float(time(12)), _time),
}


def _markers(column: Column) -> set[Any]:
    """The numbers, dates or times that the column reads as missing."""
    reading = column.reading
    if column.kind == "number":
        return set(filter(math.isfinite, marker_numbers(reading.missing, reading.decimal)))
    if column.kind == "time":
        return set(map(time_of, reading.missing)) - {None}
    return {date_readings(m).get(reading.dates or "day-first") for m in reading.missing} - {None}


def roundest(first: float, last: float, from_top: bool = False) -> float:
    """The number with the fewest decimals in the range, near one end of it."""
    end, step = (last, -1) if from_top else (first, 1)
    for places in range(17):
        near = round(end, places)
        for number in (near, round(near + step * 10.0**-places, places)):
            if first <= number <= last:
                return number + 0.0  # never -0.0
    return end

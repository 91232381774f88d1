"""The variables of a search: inputs, and those that are derived from earlier ones."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, assert_never

from rulegen.analysis.solver.boxes import Box, BoxList, Point
from rulegen.analysis.solver.quantities import (
    Constant,
    Operand,
    Operation,
    Quantity,
    Range,
    Split,
    Total,
)
from rulegen.model.columns import Column
from rulegen.model.conditions import Value
from rulegen.model.formulas import DATE_FUNCTIONS
from rulegen.plan.regions import MISSING, Domain, Intervals, bits, lowest

_KEEPING_WHOLE = ("+", "-", "*", "sum", "neg", "min", "max", "abs", "round", "compare")


class Definition(NamedTuple):
    """A variable whose cell is given by the first box that holds."""

    among: BoxList
    cells: tuple[int, ...]  # one for each box; the last box holds everywhere
    giving: dict[int, int]  # each cell, then the boxes that give it


class Bounds(NamedTuple):
    """What the derived variables can be within a box."""

    box: Box
    ranges: dict[int, Range]
    unsettled: list[int]  # the quantities that may yet be outside the box


class Variables:
    """A set of variables is the bits of an int. Each comes after those that it is derived from."""

    def __init__(self, thresholds: Iterable[float]) -> None:
        """`thresholds` are all the constants that any quantity is compared with."""
        self.everything: list[int] = []  # the cells that each variable can take
        self.domains: dict[int, Domain] = {}  # of inputs and quantities
        self.definitions: dict[int, Definition] = {}
        self.quantities: dict[int, Quantity] = {}
        self.totals: dict[int, int] = {}  # the quantities that have boxes, and how many
        self._behind: list[int] = []  # each variable and all that it is derived from
        self._users: list[int] = []  # those derived directly from each
        self.derived = 0
        self._ranges: dict[int, Range] = {}
        self._known: dict[Hashable, int] = {}  # files that derive a variable alike share it
        columns = [Column("", "number", whole=whole) for whole in (False, True)]
        constants = {0.0, *thresholds}
        self._scales = [Intervals(column, [column], constants) for column in columns]

    def add_input(self, domain: Domain) -> int:
        variable = self._add(domain.everything, ())
        self.domains[variable] = domain
        return variable

    def define(self, among: BoxList, cells: Sequence[int]) -> int:
        key = (among.key, tuple(cells))
        if key not in self._known:
            giving: dict[int, int] = defaultdict(int)
            for position, cell in enumerate(cells):
                giving[cell] |= 1 << position
            self._known[key] = variable = self._add(sum(1 << cell for cell in giving), among.axes)
            self.definitions[variable] = Definition(among, tuple(cells), dict(giving))
            self.derived |= 1 << variable
        return self._known[key]

    def quantity(self, found: Quantity) -> int:
        key: Hashable = found
        if isinstance(found, Total):
            key = (found.among.key, found.groups, found.amounts, found.terms)
        if key not in self._known:
            scale, limits = self._scales[self._is_whole(found)], found.range({}, self._ranges)
            self._known[key] = variable = self._add(_cells(scale, limits), found.sources)
            self.quantities[variable], self.domains[variable] = found, scale
            self._ranges[variable] = limits
            if isinstance(found, Total):
                self.totals[variable] = len(found.amounts)
            self.derived |= 1 << variable
        return self._known[key]

    def _add(self, everything: int, sources: Iterable[int]) -> int:
        variable = len(self.everything)
        self._behind.append(self.behind(sources) | 1 << variable)
        for source in sources:
            self._users[source] |= 1 << variable
        self._users.append(0)
        self.everything.append(everything)
        return variable

    def _is_whole(self, found: Quantity) -> bool:
        match found:
            case Constant(value):
                return math.isnan(value) or value.is_integer()
            case Operand(domain=domain):
                return not isinstance(domain, Intervals) or domain.is_whole
            case Operation("floor" | "ceil") | Operation("round", (_,)):
                return True
            case Operation(function) if function in (*DATE_FUNCTIONS, "days", "shift"):
                return True
            case Operation(function, sources):
                return function in _KEEPING_WHOLE and all(map(self.is_whole, sources))
            case Total(amounts=amounts):
                return all(map(self.is_whole, amounts))
            case _:
                assert_never(found)

    def is_whole(self, quantity: int) -> bool:
        return self.domains[quantity].column.whole

    def behind(self, variables: Iterable[int]) -> int:
        """These variables and all that they are derived from."""
        found = 0
        for variable in variables:
            found |= self._behind[variable]
        return found

    def operands_behind(self, variables: Iterable[int]) -> list[int]:
        """The inputs whose very values, and not just their cells, bear on these variables."""
        found = map(self.quantities.get, bits(self.behind(variables)))
        return sorted({quantity.variable for quantity in found if isinstance(quantity, Operand)})

    def moved(self, point: Point, cells: Mapping[int, int]) -> Point:
        """A copy with some inputs in other cells. Its derived variables are yet to be derived."""
        moved = Point(point)
        moved.update(cells)
        if self.derived:
            moved.exact = {v: value for v, value in point.exact.items() if v not in cells}
            moved.numbers, moved.fresh = point.numbers.copy(), point.fresh
            for variable in cells:
                moved.fresh &= ~self._users[variable]
        return moved

    def with_values(self, point: Point, values: Mapping[int, Value | None]) -> Point:
        """As `moved`, with just these values."""
        moved = self.moved(point, {v: self.domains[v].cell(value) for v, value in values.items()})
        moved.exact |= {v: value for v, value in values.items() if value is not None}
        return moved

    def value(self, point: Point, variable: int) -> Value | None:
        """An input's value at a point."""
        exact = point.exact.get(variable)
        return self.domains[variable].example(point[variable]) if exact is None else exact

    def derive(self, point: Point, wanted: int = -1) -> Point:
        """Bring these variables up to date, in place. They must include all behind them."""
        wanted &= self.derived
        while stale := wanted & ~point.fresh:
            variable = lowest(stale)
            if definition := self.definitions.get(variable):
                cell = definition.cells[lowest(definition.among.holding(point))]
                has_changed = cell != point.get(variable)
            else:
                number = self.quantities[variable].number(point)
                cell = 0 if math.isnan(number) else self.domains[variable].cell(number)
                has_changed = number != point.numbers.get(variable)
                point.numbers[variable] = number
            point[variable] = cell
            point.fresh = (point.fresh | 1 << variable) & ~(has_changed and self._users[variable])
        return point

    def bounds(self, box: Box) -> Bounds | None:
        """Of the box's quantities and what is behind them. None if they cannot be within it."""
        found = Bounds(dict(box), {}, [])
        for variable in bits(self.behind(self.quantities.keys() & box.keys()) & self.derived):
            if definition := self.definitions.get(variable):
                sure = definition.among.enclosing(found.box)
                live = definition.among.meeting(found.box) & (sure ^ (sure - 1))
                mask = sum(1 << cell for cell, boxes in definition.giving.items() if boxes & live)
            else:
                scale = self.scale(variable)
                limits = self.quantities[variable].range(found.box, found.ranges)
                mask = _cells(scale, limits)
                if mask & ~box.get(variable, mask):
                    found.unsettled.append(variable)
                    low, high = scale.ends(mask & box[variable] & ~MISSING)
                    is_missing = bool(mask & box[variable] & MISSING)
                    limits = Range(max(low, limits.low), min(high, limits.high), is_missing)
                found.ranges[variable] = limits
            found.box[variable] = mask = mask & box.get(variable, mask)
            if not mask:
                return None
        return found

    def split(self, bounds: Bounds) -> Split | None:
        """A test to split the box on, if that can tighten the bounds."""
        behind = [*bits(self.behind(bounds.unsettled))]
        quantities = (self.quantities[v] for v in reversed(behind) if v in self.quantities)
        return next(filter(None, (q.split(bounds.box, bounds.ranges) for q in quantities)), None)

    def scale(self, quantity: int) -> Intervals:
        return self._scales[self.is_whole(quantity)]


def _cells(scale: Intervals, limits: Range) -> int:
    if limits.low > limits.high:
        return MISSING
    return (2 << scale.cell(limits.high)) - (1 << scale.cell(limits.low)) | limits.can_be_missing

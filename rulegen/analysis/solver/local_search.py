"""Look for input values that put formulas and sums where a box wants them.

It changes one input at a time and keeps the best value, as in min-conflicts search (Minton and
others, 1992), and bisects where a quantity enters its range. Failure proves nothing.
"""

import math
from collections.abc import Callable, Iterator
from itertools import combinations, islice, pairwise
from random import Random

from rulegen.analysis.solver.boxes import Box, Point
from rulegen.analysis.solver.variables import Variables
from rulegen.model.arithmetic import as_float
from rulegen.model.conditions import Value
from rulegen.plan.regions import (
    MISSING,
    PLAIN_NUMBER,
    Intervals,
    bits,
    lowest,
    roundest,
    runs,
)

_MOVES_FOR_EACH_INPUT = 8
_MOVES_BEFORE_RESTART = 3  # for each input, without getting any nearer
_CELLS_TRIED = 12
_PAIRS_TRIED = 30
_BISECTIONS = 100
_STEPS = tuple(sign * 10.0**power for power in (0, 1, 2, 3, 4, 6, 9, -1, -3) for sign in (1, -1))
_ODD_STEPS = (0.03, 0.37, 1.23, 4.57, 8.79)  # round amounts hide how a formula rounds


class LocalSearch:
    def __init__(
        self, space: Variables, box: Box, random: Random, spend: Callable[[], None]
    ) -> None:
        """The box restricts only inputs and quantities. `spend` is called for each value tried."""
        self._space, self._box, self._random, self._spend = space, box, random, spend
        self._goals = sorted(space.quantities.keys() & box.keys())
        self._behind = space.behind(self._goals)
        self._inputs = list(bits(self._behind & ~space.derived))
        self._operands = space.operands_behind(self._goals)

    def point(self) -> Point | None:
        point, stuck = self._start(at_random=False), 0
        for _ in range(_MOVES_FOR_EACH_INPUT * len(self._inputs)):
            unmet = [goal for goal in self._goals if self._miss(point, goal)]
            if not unmet:
                break
            goal = self._random.choice(unmet)
            inputs = [*bits(self._space.behind([goal]) & ~self._space.derived)] or self._inputs
            before, point = self._cost(point), self._best(point, self._random.choice(inputs), goal)
            stuck = stuck + 1 if self._cost(point) >= before else 0
            if stuck > _MOVES_BEFORE_RESTART * len(self._inputs):
                point, stuck = self._start(at_random=True), 0
        return None if self._cost(point) else self._plainer(point)

    def _plainer(self, point: Point) -> Point:
        """With each operand back at its start, or else rounded, as far as the box allows."""
        space, start = self._space, self._start(at_random=False)
        for pair in islice(combinations(self._operands, 2), _PAIRS_TRIED):  # as in a ratio
            both = space.with_values(point, {v: space.value(start, v) for v in pair})
            point = point if self._cost(space.derive(both, self._behind)) else both
        for variable in self._operands:
            value, plain = space.value(point, variable), space.value(start, variable)
            shorter = (
                [float(f"{value:.{n}g}") for n in (1, 2, 3, 4)] if type(value) is float else []
            )
            tried = (self._with(point, variable, v) for v in (plain, *shorter) if value != plain)
            point = next((found for found in tried if found and not self._cost(found)), point)
        return point

    def _start(self, at_random: bool) -> Point:
        space = self._space
        point = Point({v: lowest(mask) for v, mask in self._box.items() if v not in self._goals})
        for variable in self._inputs if at_random else self._operands:
            domain = space.domains[variable]
            if variable in self._operands and domain.column.kind == "number":
                point = self._with(point, variable, PLAIN_NUMBER) or point
            if at_random or not point[variable]:
                values = [v for v in self._values(point, variable) if v is not None]
                for value in self._random.choices(values) if at_random and values else values[:1]:
                    point = self._with(point, variable, value) or point
        return space.derive(point, self._behind)

    def _with(self, point: Point, variable: int, value: Value | None) -> Point | None:
        """The point with this value, if the box allows that."""
        if not self._mask(variable) >> self._space.domains[variable].cell(value) & 1:
            return None
        self._spend()
        return self._space.derive(self._space.with_values(point, {variable: value}), self._behind)

    def _mask(self, variable: int) -> int:
        return self._box.get(variable, self._space.everything[variable])

    def _best(self, point: Point, variable: int, goal: int) -> Point:
        tried = []
        for value in self._values(point, variable):  # the plainest first
            if found := self._with(point, variable, value):
                if not self._cost(found):
                    return found
                tried.append(found)
        if variable in self._operands:
            tried += self._toward_edges([point, *tried], variable, goal)
        costs = list(map(self._cost, tried))
        least = min(costs)
        best = [found for found, cost in zip(tried, costs, strict=True) if cost == least]
        return point if least > self._cost(point) else self._random.choice(best)

    def _values(self, point: Point, variable: int) -> Iterator[Value | None]:
        """Those worth trying. A formula can tell apart even the values of one cell."""
        domain, cells = self._space.domains[variable], list(bits(self._mask(variable)))
        if len(cells) > _CELLS_TRIED:
            cells = [cells[0], *self._random.sample(cells, _CELLS_TRIED), cells[-1]]
        yield from map(domain.example, cells)
        if variable not in self._operands:
            return
        kind, domains = domain.column.kind, self._space.domains
        peers = (v for v in self._operands if domains[v].column.kind == kind and point[v])
        given = [self._space.value(point, peer) for peer in peers][:_CELLS_TRIED]
        if not isinstance(domain, Intervals):
            yield from (*given, f"other_{variable}")
            return
        now = as_float(self._space.value(point, variable) or domain.example(cells[-1]) or 0)
        steps = _STEPS if kind == "number" else _STEPS[:10]  # dates stay within a few decades
        numbers = [*map(as_float, given), 0.0, *(now + step for step in steps)]
        for low, high in (domain.ends(1 << cell) for cell in cells if cell):
            if high - low < max(steps):
                numbers += [_between(low, high, share) for share in (0.5, 0.01, 0.99)]
        if not domain.is_whole:
            numbers += [round(now + step, 2) for step in _ODD_STEPS]
        yield from map(domain.typed, filter(domain.has, numbers))

    def _toward_edges(self, tried: list[Point], variable: int, goal: int) -> Iterator[Point]:
        """Bisect toward where the goal enters its range, which leaves most room for the others."""
        domain, wanted = self._space.domains[variable], self._box[goal] & ~MISSING
        if not (wanted and isinstance(domain, Intervals)):
            return
        start, stop = self._random.choice(list(runs(wanted)))

        def side(point: Point) -> int:
            return (point[goal] >= stop) - (point[goal] < start)

        known = (point for point in tried if point[variable] and point[goal])
        sides = {as_float(self._space.value(point, variable)): side(point) for point in known}
        for low, high in pairwise(sorted(sides)):
            first = sides[low]
            for _ in range(_BISECTIONS if first != sides[high] else 0):
                middle = _between(low, high, 0.5)
                middle = middle // 1 if domain.is_whole else middle
                found = low < middle < high and self._with(tried[0], variable, domain.typed(middle))
                if not found:
                    break
                if side(found) == 0:
                    yield found
                    if not self._cost(found):
                        return
                low, high = (middle, high) if side(found) == first else (low, middle)

    def _cost(self, point: Point) -> float:
        return sum(self._miss(point, goal) for goal in self._goals)

    def _miss(self, point: Point, goal: int) -> float:
        """0 within the box. Outside it, from 1 up to 2 by the distance."""
        cell, mask, scale = point[goal], self._box[goal], self._space.scale(goal)
        if mask >> cell & 1:
            return 0
        if not cell or mask == MISSING:
            return 2
        below, above = mask & ~MISSING & (1 << cell) - 1, mask >> cell << cell
        number = point.numbers[goal]
        distance = min(number - scale.ends(below)[1], scale.ends(above)[0] - number)
        return 2 - 1 / (1 + math.log1p(distance))


def _between(low: float, high: float, share: float) -> float:
    """A round number about so far along from one to the other."""
    reach = min(share, 1 - share) / 2
    return roundest(low + (high - low) * (share - reach), low + (high - low) * (share + reach))

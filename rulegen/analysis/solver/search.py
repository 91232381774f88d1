"""Find a record that meets given constraints, or show that there is none.

This is the procedure of Davis, Logemann and Loveland (1962) on masks of cells: guess, narrow by
what is forced, then split. Conclusions are explained last, by chaining backward through their
lists. The guess leaves every input missing that may be, which settles most questions at once.

Formulas and sums count as free numbers until all else is met. Then their bounds may refute a box,
or a local search may find values in it. So an answer is always a real record, and "none" a proof.
"""

from collections import deque
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice
from random import Random
from typing import NamedTuple, TypeAlias

from rulegen.analysis.solver.boxes import Box, BoxList, Point, overlap
from rulegen.analysis.solver.local_search import LocalSearch
from rulegen.analysis.solver.space import Space
from rulegen.plan.regions import bits, lowest
from rulegen.support.diagnostics import RulegenError

BUDGET = 200_000  # steps for a whole run
_SHARE = 10  # one question may use a tenth of what is left,
_LEAST = 200  # or this many rounds, while anything is left
_FREE = 2  # rounds that are not counted, so that an easy question is always answered
_AXES_A_STEP = 32  # a round counts as one step, and one more for so many variables
_GUESSES = 8  # in a round, before the dearer narrowing
_DERIVED_AXES = 4  # the variables that a derived one counts as
_DEEP = 32  # with so many derived variables behind a question, hard-won answers are tried again
_RECENT = 6  # such answers
_TRIALS_A_ROUND = 4  # values that a local search tries for the cost of a round
_FREE_STEPS = 200  # a local search may take so many even when the budget is spent
_EARLY_SEARCHES = 2  # local searches in a question before the bounds are as tight as can be,
_LATE_SEARCHES = 6  # and in all

Avoid: TypeAlias = dict[BoxList, int]  # boxes that the point must be outside


class Constraint(NamedTuple):
    """Of these boxes, the first that holds must be a good one."""

    among: BoxList
    good: int
    bad: int

    def options(self, box: Box) -> int:
        """The good boxes that might be the first to hold somewhere in this box."""
        blocking = self.among.enclosing(box) & self.bad
        return self.good & self.among.meeting(box) & ((blocking & -blocking) - 1)


Question: TypeAlias = tuple[Sequence[Box | None], Avoid, Sequence[Constraint]]  # as `find` takes it
_Problem: TypeAlias = tuple[Box, Avoid, Sequence[Constraint]]


class Undecided(Exception):
    """A question used up its share of the budget."""

    help: str | None = "give a larger --budget"

    def __str__(self) -> str:
        return "the budget ran out"


class Unconfirmed(Undecided):
    """There would be an answer if formulas were free numbers, but no record was found."""

    help = None

    def __str__(self) -> str:
        return "no record was found, but the formulas or text tests may allow one"


class Search:
    """Questions about one space, under one budget."""

    def __init__(self, space: Space, budget: int = BUDGET, *, tries_values: bool = True) -> None:
        """Without `tries_values`, a question that needs a local search is left open."""
        if type(budget) is not int or budget < 1:
            raise RulegenError(f"the budget must be a whole number above 0, not {budget!r}")
        self.space, self._left, self._least = space, budget, min(budget, _LEAST)
        self.tries_values = tries_values
        self._rounds, self._most_rounds, self._cost = 0, 0, 1  # of the current question
        self._blank, self._recent = Point(), deque[Point](maxlen=_RECENT)

    def find(
        self, boxes: Iterable[Box | None], avoid: Avoid, constraints: Sequence[Constraint] = ()
    ) -> Point | None:
        """A point in one of the boxes, outside `avoid`, that meets the constraints."""
        stack: list[_Problem] = [(b, avoid, constraints) for b in boxes if b is not None][::-1]
        wanted = self._variables_in(stack) & self.space.derived if self.space.derived else 0
        self._allot([*avoid, *(constraint.among for constraint in constraints)], wanted)
        self.space.derive(self._blank, wanted)
        is_deep = wanted.bit_count() > _DEEP
        point = self._search(stack, wanted, [*self._recent] if is_deep else [])
        if point and any(cell >> point[v] & 1 for v, cell in self.space.untried.items()):
            raise Unconfirmed
        if point and is_deep and self._rounds > 1 - _FREE:  # not just the first guess
            self._recent.appendleft(point)
        return point

    def _search(self, stack: list[_Problem], wanted: int, seeds: list[Point]) -> Point | None:
        space, searches, is_unconfirmed = self.space, 0, False
        while stack:
            self._count_round()
            box, avoid, constraints = stack.pop()
            if seeds:  # unlike the blank, they often lie in a box to avoid
                box, avoid = dict(box), dict(avoid)
                try:
                    self._narrow(box, avoid)
                except _Conflict:
                    continue
            for likely in _likely_boxes(box, constraints):
                for seed in (self._blank, *seeds):
                    if point := self._guess(seed, (likely, avoid, constraints), wanted):
                        return point
            seeds = []
            if not (bounds := space.bounds(box)):
                continue
            if avoid or constraints or not space.definitions.keys().isdisjoint(box):
                stack += self._split(box, avoid, constraints, [*bits(wanted)])
                continue
            split = space.split(bounds)
            if searches < (_EARLY_SEARCHES if split else _LATE_SEARCHES):
                searches += 1
                if self.tries_values and (point := self._local_search(box, seed=searches)):
                    return space.derive(point, wanted)
            if split:
                stack += [(half, {}, ()) for half in self._halves(box, bounds.box, *split)]
                continue
            is_unconfirmed = True
            if searches == _LATE_SEARCHES:
                break
        if is_unconfirmed:
            raise Unconfirmed
        return None

    def _local_search(self, box: Box, seed: int) -> Point | None:
        steps, floor = max(1, self._cost // _TRIALS_A_ROUND), min(0, self._left - _FREE_STEPS)

        def spend() -> None:
            self._left -= steps
            if self._left < floor:
                raise Undecided

        return LocalSearch(self.space, box, Random(seed), spend).point()

    def _halves(self, box: Box, narrowed: Box, variable: int, mask: int) -> list[Box]:
        cells = narrowed.get(variable, self.space.everything[variable])
        return [{**box, variable: cells & ~mask}, {**box, variable: cells & mask}]

    def find_complete(
        self, boxes: Iterable[Box | None], avoid: Avoid, constraints: Sequence[Constraint] = ()
    ) -> Point | None:
        """As `find`, among the records with no missing or unseen value."""
        inside = (overlap(self.space.complete, box) for box in boxes if box is not None)
        return self.find(inside, avoid, constraints)

    def may_find(
        self, boxes: Iterable[Box | None], avoid: Avoid, constraints: Sequence[Constraint] = ()
    ) -> bool:
        """False only if there is no such point. One that is merely unconfirmed counts."""
        try:
            return self.find(boxes, avoid, constraints) is not None
        except Unconfirmed:
            return True

    def _allot(self, lists: list[BoxList], wanted: int) -> None:
        """Begin a question. Its rounds cost by its size, so that the budget bounds the time."""
        size = sum(len(among.axes) for among in lists) + _DERIVED_AXES * wanted.bit_count()
        size += sum(boxes for total, boxes in self.space.totals.items() if wanted >> total & 1)
        self._rounds, self._cost = -_FREE, 1 + size // _AXES_A_STEP
        share = max(self._least, self._left // _SHARE // self._cost)
        self._most_rounds = share if self._left > 0 else 0

    def _count_round(self) -> None:
        self._rounds += 1
        if self._rounds > self._most_rounds:
            raise Undecided
        if self._rounds > 0:
            self._left -= self._cost

    def _variables_in(self, problems: list[_Problem]) -> int:
        tested = {variable for box, _, _ in problems for variable in box}
        for _, avoid, constraints in problems[:1]:
            tested.update(*(among.axes for among in avoid), *(d.among.axes for d in constraints))
        return self.space.behind(tested)

    def _guess(self, seed: Point, problem: _Problem, wanted: int) -> Point | None:
        """The seed, moved into the box by its lowest cells, if that is an answer."""
        box, avoid, constraints = problem
        outside = {v: lowest(mask) for v, mask in box.items() if not mask >> seed.get(v, 0) & 1}
        point = self.space.moved(seed, {v: c for v, c in outside.items() if not wanted >> v & 1})
        if wanted:
            self.space.derive(point, wanted)
            if not all(mask >> point[variable] & 1 for variable, mask in box.items()):
                return None
        for among, boxes in avoid.items():
            if among.holding(point) & boxes:
                return None
        for among, good, bad in constraints:
            holding = among.holding(point) & (good | bad)
            if not holding & -holding & good:
                return None
        return point

    def _split(
        self, box: Box, avoid: Avoid, constraints: Sequence[Constraint], derived: list[int]
    ) -> Iterator[_Problem]:
        """Smaller problems that have the same answers between them, the most promising last."""
        if not all(constraint.options(box) for constraint in constraints):
            return
        box, avoid, met = dict(box), dict(avoid), set[BoxList]()
        try:
            choice = self._narrow(box, avoid)
            while self._tighten(
                box, avoid, chain(constraints, self._pending(box, derived, met)), met
            ):
                choice = self._narrow(box, avoid)
        except _Conflict:
            return
        if constraints:
            yield from self._choose(box, avoid, constraints[0], constraints[1:])
        elif choice and (unmet := self._unmet(box, derived)):
            # With the box's own brackets and conclusions accounted for, the guess often holds.
            yield from self._choose(box, avoid, unmet, ())
        elif choice:
            yield from ((half, avoid, ()) for half in self._halves(box, box, *choice)[::-1])
        elif pending := next(self._pending(box, derived), None):
            # Nothing that is still to come can test the latest variable, so it is done with.
            del box[max(box.keys() & self.space.definitions.keys())]
            yield box, avoid, (pending,)
        else:
            yield box, avoid, ()

    def _pending(
        self, box: Box, derived: list[int], met: Container[BoxList] = ()
    ) -> Iterator[Constraint]:
        """What it takes for each derived variable to be within the box, the latest first."""
        for variable in reversed(derived):
            if variable in box and variable in self.space.definitions:
                among, _, giving = self.space.definitions[variable]
                if among in met:
                    continue
                good = sum(boxes for cell, boxes in giving.items() if box[variable] >> cell & 1)
                yield Constraint(among, good, among.everything ^ good)

    def _unmet(self, box: Box, derived: list[int]) -> Constraint | None:
        pending = self._pending(box, derived)
        return next(
            (found for found in pending if not found.among.enclosing(box) & found.good), None
        )

    def _tighten(
        self, box: Box, avoid: Avoid, constraints: Iterable[Constraint], met: set[BoxList]
    ) -> bool:
        """Add, in place, what the constraints force however they are met. True if that is news.

        A list that has just one way left has no more to force, and joins `met`.
        """
        is_news = False
        for constraint in constraints:
            among, options = constraint.among, constraint.options(box)
            first = options & -options
            if not first:
                raise _Conflict
            if options == first:
                met.add(among)
            for variable, mask in among.boxes[lowest(first)].items() if options == first else ():
                if variable not in box or box[variable] & ~mask:
                    box[variable] = mask & box.get(variable, mask)
                    is_news = True
            if blocking := constraint.bad & first - 1 & ~avoid.get(among, 0) & among.meeting(box):
                # At once, so that what is forced travels down a whole chain in one pass.
                self._narrow(box, {among: blocking})
                avoid[among] = avoid.get(among, 0) | blocking
                is_news = True
        return is_news

    def _choose(
        self, box: Box, avoid: Avoid, constraint: Constraint, others: Sequence[Constraint]
    ) -> Iterator[_Problem]:
        """Either the first good box meets the constraint, or a later one does.

        The bad boxes before the first are in `avoid` already.
        """
        among, options = constraint.among, constraint.options(box)
        first = options & -options
        if options != first:
            yield box, avoid, (Constraint(among, options ^ first, constraint.bad), *others)
        if (inside := overlap(box, among.boxes[lowest(first)])) is not None:
            yield inside, avoid, others

    def _narrow(self, box: Box, avoid: Avoid) -> tuple[int, int] | None:
        """Cut from `box` what must go, and from `avoid` what it no longer meets, in place.

        Returns a variable and a mask to split on, if anything is left to avoid.
        """
        while True:
            choice, changed = None, False
            for among, boxes in list(avoid.items()):
                avoid[among] = boxes = boxes and boxes & among.meeting(box)
                if not boxes:
                    del avoid[among]
                    continue
                exits, one, two = _exits(among, boxes, box)
                if one:
                    self._take_exits(among, one, exits, box)
                    changed = True
                elif choice is None:
                    tightest = among.boxes[position := lowest(two or boxes)]
                    ways = (v for v in tightest if exits.get(v, 0) >> position & 1)
                    variable = max(ways, key=lambda v: exits[v].bit_count())
                    choice = variable, tightest[variable]
            if not changed:
                return choice

    def _take_exits(self, among: BoxList, boxes: int, exits: dict[int, int], box: Box) -> None:
        """Step out of each of these boxes by the one variable that allows it."""
        for variable, leaving in exits.items():
            if leaving & boxes:
                mask = box.get(variable, self.space.everything[variable])
                for position in bits(leaving & boxes):
                    mask &= ~among.boxes[position][variable]
                if not mask:
                    raise _Conflict
                box[variable] = mask


class _Conflict(Exception):
    """No point of the box is outside all the boxes to avoid."""


def _likely_boxes(box: Box, constraints: Sequence[Constraint]) -> Iterator[Box]:
    """The box, then where it meets the first few boxes that could satisfy the first constraint."""
    yield box
    for constraint in constraints[:1]:
        for position in islice(bits(constraint.options(box)), _GUESSES):
            if (inside := overlap(box, constraint.among.boxes[position])) is not None:
                yield inside


def _exits(among: BoxList, boxes: int, box: Box) -> tuple[dict[int, int], int, int]:
    """The boxes that each variable can still leave; then those with just one, and two, ways out."""
    exits = {}
    one = two = more = 0  # at least so many
    for variable, axis in among.axes.items():
        leaving = boxes & (~axis.compare(box[variable])[1] if variable in box else axis.testing)
        if leaving:
            exits[variable] = leaving
            more |= two & leaving
            two |= one & leaving
            one |= leaving
    if one != boxes:
        raise _Conflict
    return exits, one & ~two, two & ~more

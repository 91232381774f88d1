"""Choosing what to ask next, by chaining backward from the goal, and saying why."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from rulegen.analysis.check.findings import rules_text
from rulegen.analysis.explaining import inputs_that_matter
from rulegen.analysis.solver.boxes import Box, Point, overlap
from rulegen.analysis.solver.equivalence import differing_boxes
from rulegen.analysis.solver.lists import BoxedList
from rulegen.analysis.solver.quantities import Constant, Range
from rulegen.analysis.solver.search import Constraint, Question, Search, Undecided
from rulegen.analysis.solver.space import Space
from rulegen.engine.record.interpreter import Working
from rulegen.language.printing.printer import format_conclusion, format_condition, format_formula
from rulegen.language.spelling import format_name
from rulegen.model.conditions import Value, names_in
from rulegen.model.formulas import names_used
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Rule
from rulegen.model.values import as_typed
from rulegen.plan.regions import MISSING, bits
from rulegen.plan.steps import Plan, atoms, copied_by, names_of

STEP_BUDGET = 20_000
_FEW = 16


class Need(NamedTuple):
    """An input that can still change a result."""

    name: str
    # Each step and the position of its branch (None in a LET), from the input up to the result.
    path: tuple[tuple[str, int | None], ...]


class Questioner:
    """Finds the next input to ask for, given any answers."""

    def __init__(self, plan: Plan, budget: int = STEP_BUDGET) -> None:
        self._plan, self._budget, self._space = plan, budget, Space(plan)
        operands = set(self._space.operands_behind(self._space.quantities))
        self._operands = [name for name, v in self._space.inputs.items() if v in operands]
        self._operands += plan.compared_texts
        self._exact: dict[str, Value] = {}

    def next(self, known: Mapping[str, Value | None], results: Sequence[str]) -> Need | None:
        """None once no answer can change the results, or show that an unknown does not matter."""
        if need := self.find_need(known, results):
            return need
        given = {name: value for name, value in known.items() if value is not None}
        if len(given) == len(known):
            return None
        # An unknown could change the outcome, though perhaps only with certain other answers.
        needs = Working(self._plan, known).needs
        in_order = self._space.plans[0].inputs_behind(self._plan.outcomes)
        unasked = [name for name in in_order if name in needs and name not in known]
        name = next(inputs_that_matter(self._plan, known, unasked), None)
        return None if name is None else Need(name, ())

    def find_need(self, known: Mapping[str, Value | None], results: Sequence[str]) -> Need | None:
        """None when all ways to answer the rest, `unknown` included, give the same results."""
        box = self._box(known)
        inquiries = (_Inquiry(Search(self._space, self._budget), box, name) for name in results)
        return next(filter(None, (inquiry.need(known) for inquiry in inquiries)), None)

    def limits(self, known: Mapping[str, Value | None], name: str) -> Range:
        """Those that a number stays within, however the rest is answered."""
        box = self._box(known)
        variable = self._space.plans[0].variables[name]
        bounds = self._space.bounds({**box, variable: self._space.everything[variable]})
        assert bounds
        return bounds.ranges[variable]

    def _box(self, known: Mapping[str, Value | None]) -> Box:
        exact = {n: as_typed(known[n]) for n in self._operands if known.get(n) is not None}
        if exact != self._exact:  # formulas and text tests need the answer, and not only its cell
            self._exact, self._space = exact, Space(self._plan, known=exact)
        box = {}
        for name, variable in self._space.inputs.items():
            domain = self._space.domains[variable]
            box[variable] = (
                1 << domain.cell(known[name]) if name in known else domain.known | MISSING
            )
        return box


class _Inquiry:
    """Whether one result can still vary within the box of the answers so far."""

    def __init__(self, search: Search, box: Box, result: str) -> None:
        self._search, self._space, self._box, self._result = search, search.space, box, result
        [self._plan] = search.space.plans
        self._list = self._plan.lists.get(result)

    def need(self, known: Mapping[str, Value | None]) -> Need | None:
        """Take a record that fires the first rule that can fire, and one with another result."""
        places = self._list.places(self._live(self._list)) if self._list else [None]
        tested = (name for place in places for name in self._names(self._result, place))
        # In the order of the first rule that may yet fire, and of its conditions.
        wanted = [name for name in self._plan.inputs_behind(tested) if name not in known]
        if not wanted:
            return None
        try:
            start = self._start()
            if not (other := self._other(start, self._box)):
                return None
            if found := self._changed_by(start, wanted[0]):
                return Need(wanted[0], self._path(wanted[0], start, found))
        except Undecided:  # then a needless question is better than a wrong outcome
            return Need(wanted[0], ())
        # On the way from one record to the other, some single input must turn the result.
        for name in dict.fromkeys([*reversed(wanted), *self._space.inputs]):
            moved = self._move(start, other, name)
            if self._differ(self._result, start, moved):
                earlier = wanted[: wanted.index(name)] if name in wanted else wanted
                found_there = next(self._needs_at([start, moved], earlier), None)
                return found_there or Need(name, self._path(name, start, moved))
            start = moved
        return Need(wanted[0], ())

    def _needs_at(self, points: list[Point], names: list[str]) -> Iterator[Need]:
        """Where one input turns the result, others often do too, and may come first in the file."""
        for name, point in product(names[:_FEW], points):
            variable = self._space.inputs[name]
            for cell in islice(bits(self._box[variable]), _FEW):
                moved = self._space.derive(self._space.moved(point, {variable: cell}))
                if self._differ(self._result, point, moved):
                    yield Need(name, self._path(name, point, moved))

    def _live(self, boxed: BoxedList) -> int:
        """The boxes that may yet count."""
        sure = boxed.among.enclosing(self._box) if boxed.is_first_match else 0
        return boxed.among.meeting(self._box) & (sure ^ (sure - 1))

    def _start(self) -> Point:
        boxes = (
            [self._list.among.boxes[p] for p in bits(self._live(self._list))]
            if self._list
            else [{}]
        )
        point = self._search.find((overlap(self._box, box) for box in boxes), {})
        assert point, "the last live box holds everywhere"
        return self._space.derive(point)

    def _other(self, start: Point, box: Box) -> Point | None:
        """A point in the box with another value of the result."""
        points = (self._search.find(*question) for question in self._questions(start, box))
        found = next(filter(None, points), None)
        return found and self._space.derive(found)

    def _questions(self, start: Point, box: Box) -> Iterator[Question]:
        space, boxed = self._space, self._list
        is_numeric = self._plan.plan.columns[self._result].is_numeric
        if boxed is None or is_numeric or copied_by(boxed.step):
            name = self._result
            variable = self._plan.variables[name] if is_numeric else self._plan.result(name)
            now = space.quantity(Constant(space.derive(start).numbers[variable]))
            yield [overlap(box, other) for other in differing_boxes(space, variable, now)], {}, ()
        elif boxed.is_first_match:
            same = boxed.concluding[boxed.outcomes[boxed.decider(start)]]
            yield [box], {}, [Constraint(boxed.among, boxed.among.everything ^ same, same)]
        else:
            holding, listed = boxed.among.holding(start), boxed.holding(start)
            last = listed[: boxed.limit][-1]  # a branch after this one cannot get into the list
            for own in boxed.owned[: last + 1]:
                if holding & own:
                    yield [box], {boxed.among: own}, ()
                else:
                    yield [box], {}, [Constraint(boxed.among, own, 0)]

    def _changed_by(self, start: Point, name: str) -> Point | None:
        """A point with another result that differs from the start in this input alone."""
        variable = self._space.inputs[name]
        fixed = {other: 1 << start[other] for other in self._box} | {variable: self._box[variable]}
        other = self._other(start, fixed)
        moved = other and self._move(start, other, name)
        return moved if moved and self._differ(self._result, start, moved) else None

    def _move(self, point: Point, toward: Point, name: str) -> Point:
        space, variable = self._space, self._space.inputs[name]
        return space.derive(space.with_values(point, {variable: space.value(toward, variable)}))

    def _differ(self, step: str, one: Point, other: Point) -> bool:
        return self._plan.value(step, one) != self._plan.value(step, other)

    def _names(self, step: str, place: int | None) -> Sequence[str]:
        """Those that a branch, or a LET, tests or computes with."""
        if place is None:
            return self._plan.plan.steps[step].uses
        branches = self._plan.lists[step].step.branches[place : place + 1]
        tested = (name for b in branches for atom in atoms(b.when) for name in names_of(atom))
        return [*tested, *names_used(*(branch.value for branch in branches))]

    def _path(self, name: str, one: Point, other: Point) -> tuple[tuple[str, int | None], ...]:
        """The rules through which the change of one input between two points reaches the result."""
        path, step = [], self._result
        while step != name:
            place, source = next(
                (place, source)
                for place in self._places(step, one, other)
                for source in self._names(step, place)
                if source == name
                or (source in self._plan.plan.steps and self._differ(source, one, other))
            )
            path.append((step, place))
            step = source
        return tuple(reversed(path))

    def _places(self, step: str, one: Point, other: Point) -> Sequence[int | None]:
        """The branches that may have changed a step's value, the likeliest first."""
        if not (boxed := self._plan.lists.get(step)):
            return [None]
        before, after = boxed.holding(one), boxed.holding(other)
        if boxed.is_first_match:
            return [min(before[0], after[0])]
        return [*sorted({*before} ^ {*after}), *before]


def why_lines(base: RuleBase, need: Need) -> Iterator[str]:
    source = need.name
    for name, position in need.path:
        if let := base.lists[name].let:
            yield f"{format_name(source)} is in the formula:"
            yield f"  LET {format_name(name)} = {format_formula(let.formula)}"
        else:
            yield from _decider_lines(base, source, name, position or 0)
        source = name
    if not need.path:
        yield f"{format_name(source)} is used by a rule that may yet count."
    else:
        yield f"{format_name(source)} is {'the goal' if source == base.sole_goal else 'an output'}."


def _decider_lines(base: RuleBase, source: str, name: str, position: int) -> Iterator[str]:
    decider, label = base.lists[name].deciders[position], base.lists[name].labels[position]
    is_tested = isinstance(decider, Rule) and source in names_in(decider.condition)
    yield f"{format_name(source)} is {'tested' if is_tested else 'used'} by {rules_text([label])}:"
    conclusion = format_conclusion(name, decider.outcome, decider.sign)
    if isinstance(decider, Rule):
        yield f"  IF {format_condition(decider.condition, base.vocabulary)}"
        yield f"  THEN {conclusion}"
    else:
        yield f"  DEFAULT {conclusion}"
    if decider.reason is not None:
        yield f"  BECAUSE {decider.reason}"

"""Plans as boxes over numbered variables: the form in which they are searched."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import chain, islice
from typing import TypeAlias, assert_never, cast

from rulegen.analysis.solver.boxes import Box, BoxList, Point, overlap
from rulegen.analysis.solver.lists import Addend, BoxedList
from rulegen.analysis.solver.quantities import Constant, Operand, Operation, Total
from rulegen.analysis.solver.variables import Variables
from rulegen.model.arithmetic import as_day, as_float
from rulegen.model.columns import Column
from rulegen.model.conditions import Value
from rulegen.model.formulas import NO_VALUE, Call, Formula, Name
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import as_typed
from rulegen.plan.lowering import lower_rules
from rulegen.plan.regions import Categories, Domain, domain_of, texts_to_tell_apart
from rulegen.plan.steps import (
    AllOf,
    Among,
    AnyOf,
    Atom,
    Collection,
    Computed,
    FirstMatch,
    Matches,
    Plan,
    Predicate,
    Relation,
    Step,
    Sum,
    atoms,
    constants_in,
    copied_by,
)
from rulegen.support.diagnostics import RulegenError

Record: TypeAlias = dict[str, Value | None]

# Multiplying out brackets stops at this many boxes; a bracket then gets a variable of its own.
MOST_BOXES = 32
_MOST_TEXTS = 5000  # cells for the text tests of one input
_MIRRORED = str.maketrans("<>", "><")


class KindConflict(RulegenError):
    """Two files give one name types that share no values."""

    @classmethod
    def between(cls, old: Column, new: Column) -> "KindConflict":
        one, other = _type_text(old), _type_text(new)
        return cls(f"{new.name!r} is {one} in one file and {other} in the other")


def _type_text(column: Column) -> str:
    if column.boolean or (column.undeclared and column.is_boolean):
        return "a boolean"
    # An output declared as text has the kind of a category unless it copies text.
    return "text" if column.kind in ("text", "category") else f"a {column.kind}"


class Space(Variables):
    """The variables of one or more plans, which share their inputs by name."""

    def __init__(
        self, *plans: Plan, known: Mapping[str, Value] | None = None, apart: str | None = None
    ) -> None:
        """Each of the `known` values gets a cell to itself.

        The last plan has a variable of its own for the input `apart`.
        """
        constants, thresholds = _constants(plans)
        super().__init__(thresholds)
        self.inputs: dict[str, int] = {}
        self.spellings: dict[Value, float] = {}
        # For an input with too many combinations of text tests to give each a cell: the cell for
        # all the others. Each test may come out either way there, so a point in it is not sure.
        self.untried: dict[int, int] = {}
        self._untried_tests: dict[tuple[int, Matches], int] = {}
        searches = _searches(plans)
        domains: list[dict[str, Domain]] = [{} for _ in plans]
        for name, values in sorted(constants.items()):
            values += [as_typed(known[name])] if known and name in known else []
            users = [i for i, plan in enumerate(plans) if name in plan.inputs]
            columns = _agreed([plans[i].inputs[name] for i in users])
            for column in columns:
                if column.keeps_spelling and column.ignores_case and not column.is_boolean:
                    values += map(str.swapcase, column.categories)  # read alike, copied apart
            texts = []
            if name in searches:
                taken = chain(values, *map(_spellings_in, columns))
                texts = [*islice(texts_to_tell_apart(searches[name], taken), _MOST_TEXTS + 1)]
            for user, column in zip(users, columns, strict=True):
                domains[user][name] = domain = domain_of(column, values + texts, columns)
                if texts and isinstance(domain, Categories):
                    domain.share_cells(texts, searches[name])
            self.inputs[name] = self.add_input(domains[users[-1]][name])
            if len(texts) > _MOST_TEXTS:
                last = self.everything[self.inputs[name]].bit_length() - 1
                self.untried[self.inputs[name]] = 1 << last
        variables = [{name: self.inputs[name] for name in own} for own in domains]
        if apart is not None:
            variables[-1][apart] = self.add_input(domains[-1][apart])
            if cell := self.untried.get(self.inputs[apart]):
                self.untried[variables[-1][apart]] = cell
        self.plans = [BoxedPlan(self, *own) for own in zip(plans, domains, variables, strict=True)]

    @cached_property
    def complete(self) -> Box:
        """The records with no missing or unseen value."""
        box: Box = defaultdict(int)
        for boxed in self.plans:
            for name in boxed.plan.inputs:
                box[self.inputs[name]] |= boxed.domains[name].known
        return {variable: mask for variable, mask in box.items() if mask}

    def record(self, point: Point) -> Record:
        return {name: self.value(point, variable) for name, variable in self.inputs.items()}

    def define_text_test(self, variable: int, domain: Domain, test: Matches) -> int:
        """For an input with untried texts: a variable that is 1 where it passes, 2 where not."""
        if (key := (variable, test)) not in self._untried_tests:
            self._untried_tests[key] = self.add_input(domain_of(Column("", "text"), ()))
        untried = self.untried[variable]
        passing = [{variable: untried, self._untried_tests[key]: 1 << 1}]
        if tried := domain.mask(test) & ~untried:
            passing.insert(0, {variable: tried})
        among = BoxList([*passing, {variable: domain.known}, {}])
        return self.define(among, [1] * len(passing) + [2, 0])

    def total(self, addends: Sequence[Addend]) -> int:
        """The variable of a sum."""
        is_exact = self.adds_exactly(addends)
        if is_exact:
            addends = sorted(addends, key=lambda addend: (_sort_key(addend[0])[1], addend[1]))
        among, owned = BoxList.of_groups(boxes for boxes, _ in addends)
        groups: list[int] = []
        for (boxes, _), own in zip(addends, owned, strict=True):
            if groups and not any(among.meeting(box) & groups[-1] for box in boxes):
                groups[-1] |= own
            else:
                groups.append(own)
        per_box = tuple(amount for boxes, amount in addends for _ in boxes)
        return self.quantity(Total(among, tuple(groups), per_box, 0 if is_exact else len(addends)))

    def adds_exactly(self, addends: Sequence[Addend]) -> bool:
        """Whether the amounts are such as 3 or 0.25, which add up alike in any order."""
        amounts = (self.quantities[amount] for _, amount in addends)
        points = (a.value if isinstance(a, Constant) else math.nan for a in amounts)
        return all((number * 64).is_integer() and abs(number) < 2**24 for number in points)

    def comparison(self, left: int, op: str, right: int) -> tuple[int, int]:
        """A variable and its cells on which two quantities compare so."""
        if left > right:
            left, op, right = right, op.translate(_MIRRORED), left
        variable = self.quantity(Operation("compare", (left, right)))
        return variable, self.scale(variable).compared(op, 0.0) & self.everything[variable]


class BoxedPlan:
    """One plan in a space."""

    def __init__(
        self, space: Space, plan: Plan, domains: dict[str, Domain], variables: dict[str, int]
    ) -> None:
        self.space, self.plan, self.domains = space, plan, domains
        # Of the inputs, the numbers, and the categories that some step tests.
        self.variables = variables
        self.lists: dict[str, BoxedList] = {}
        self.used = {name for step in plan.steps.values() for name in step.uses}
        for name, step in plan.steps.items():
            if (variable := self._step(step)) is not None:
                self.variables[name] = variable
                if variable in space.quantities:
                    domains[name] = space.scale(variable)

    def _step(self, step: Step) -> int | None:
        if isinstance(step, Computed):
            return self.number(step.formula)
        self.lists[step.name] = boxed = BoxedList(step, self.boxes, self._variable_of)
        column = self.plan.columns[step.name]
        match step:
            case FirstMatch() if column.is_numeric:
                return self.result(step.name)
            case FirstMatch() if step.name in self.used:
                self.domains[step.name] = domain = domain_of(column, ())
                return self._define(boxed, domain)
            case Sum():
                return self.space.total(boxed.addends())
            case FirstMatch() | Collection():
                return None
            case _:
                assert_never(step)

    def _define(self, boxed: BoxedList, domain: Domain) -> int:
        """The variable of a category. A box that copies is split by what its source holds."""
        values = [*(branch.value for branch in boxed.step.branches), NO_VALUE]
        parts: list[tuple[Box | None, int]] = []
        for box, owner in zip(boxed.among.boxes, boxed.owners, strict=True):
            value = values[owner]
            if isinstance(value, Name):
                variable, source = self.variables[value.name], self.domains[value.name]
                for text in source.column.categories:
                    holding = source.mask(Among(value.name, (text,)))
                    parts.append((overlap(box, {variable: holding}), domain.cell(text)))
                if source.column.kind == "text":
                    other = domain.everything.bit_length() - 1
                    parts.append((overlap(box, {variable: source.known}), other))
            parts.append((box, domain.cell(value) if isinstance(value, str) else 0))
        kept = [(box, cell) for box, cell in parts if box is not None]
        among = BoxList([box for box, _ in kept]) if copied_by(boxed.step) else boxed.among
        return self.space.define(among, [cell for _, cell in kept])

    def _variable_of(self, value: Formula) -> int:
        is_copy = isinstance(value, Name) and not self.plan.columns[value.name].is_numeric
        return self.result(cast(Name, value).name) if is_copy else self.number(value)

    def result(self, name: str) -> int:
        """The quantity of a first match, or of a copied input. Text is numbered by spelling."""
        space = self.space
        if name in self.plan.inputs:
            return space.quantity(self._copied(name))
        boxed, amounts = self.lists[name], []
        for outcome in (boxed.outcomes[owner] for owner in boxed.owners):
            if isinstance(outcome, str):
                number = space.spellings.setdefault(outcome, float(len(space.spellings)))
                outcome = space.quantity(Constant(number))
            amounts.append(space.quantity(Constant(math.nan)) if outcome is None else outcome)
        return space.quantity(Total(boxed.among, (boxed.among.everything,), tuple(amounts)))

    def _copied(self, name: str) -> Operand:
        """The copy of a category outside its declared set is missing."""
        domain = self.domains[name]
        return self._operand(name, domain.everything & ~domain.known)

    def _operand(self, name: str, missing: int, ignores_case: bool = False) -> Operand:
        variable, domain, spellings = self.variables[name], self.domains[name], self.space.spellings
        is_as_typed = domain.column.keeps_spelling and not domain.column.is_boolean
        respelt = frozenset() if is_as_typed else domain.respelt
        return Operand(variable, missing, respelt, domain, spellings, ignores_case)

    def number(self, formula: Formula, ignores_case: bool = False) -> int:
        """The variable of a formula, or of an input of text."""
        space = self.space
        match formula:
            case Name(name) if name in self.plan.inputs:
                return space.quantity(self._operand(name, self.domains[name].missing, ignores_case))
            case Name(name):
                return self.variables[name]
            case Call("min" | "max" as function, arguments):
                variables = map(self.number, arguments)
                return reduce(lambda *pair: space.quantity(Operation(function, pair)), variables)
            case Call(function, arguments):
                sources = [*map(self.number, arguments)]
                commutes = function in ("+", "*", "sum") and len(sources) == 2
                ordered = sorted(sources) if commutes else sources
                return space.quantity(Operation(function, tuple(ordered)))
            case _:
                return space.quantity(Constant(as_float(formula)))

    def test(self, atom: Atom) -> tuple[int, int]:
        """The variable that an atom tests, and the cells on which it holds."""
        if not isinstance(atom, Relation):
            variable, domain = self.variables[atom.name], self.domains[atom.name]
            if isinstance(atom, Matches) and variable in self.space.untried:
                passes = self.space.define_text_test(variable, domain, replace(atom, negated=False))
                return passes, 1 << (2 if atom.negated else 1)
            return variable, domain.mask(atom)
        left, op, right = atom.left, str(atom.op), atom.right
        if isinstance(right, Name | Call):
            if isinstance(left, Name | Call):
                one, other = (self.number(side, atom.ignores_case) for side in (left, right))
                return self.space.comparison(one, op, other)
            left, op, right = right, op.translate(_MIRRORED), left
        variable = self.number(left)
        return variable, self.space.scale(variable).compared(op, as_float(right))

    def boxes(self, predicate: Predicate) -> list[Box]:
        """Boxes that together hold just the records on which the predicate holds."""
        if isinstance(predicate, AnyOf):
            return self._union(box for part in predicate.parts for box in self.boxes(part))
        box: Box = {}
        brackets = []
        for part in predicate.parts if isinstance(predicate, AllOf) else (predicate,):
            if isinstance(part, (AllOf, AnyOf)):
                brackets.append(self.boxes(part))
                continue
            variable, mask = self.test(part)
            everything = self.space.everything[variable]
            mask &= box.get(variable, everything)
            if not mask:
                return []
            if mask != everything:
                box[variable] = mask
        boxes = [box]
        # In a fixed order, so that the order of the preconditions does not change the boxes.
        for options in sorted(brackets, key=_sort_key) if len(brackets) > 1 else brackets:
            if len(options) > 1 and len(boxes) * len(options) > MOST_BOXES:
                truth = self.space.define(BoxList([*options, {}]), [1] * len(options) + [0])
                options = [{truth: 1 << 1}]
            pairs = (overlap(box, option) for box in boxes for option in options)
            boxes = [both for both in pairs if both is not None]
        return boxes

    def _union(self, boxes: Iterable[Box]) -> list[Box]:
        """The boxes, with those on one and the same variable made one."""
        single: dict[int, int] = defaultdict(int)
        others = []
        for box in boxes:
            if len(box) == 1:
                [(variable, mask)] = box.items()
                single[variable] |= mask
            else:
                others.append(box)
        if {} in others or any(mask == self.space.everything[v] for v, mask in single.items()):
            return [{}]
        return [*({variable: mask} for variable, mask in single.items()), *others]

    def value(self, name: str, point: Point) -> Hashable:
        """A step's value at a point whose variables are derived."""
        step = self.plan.steps[name]
        if self.plan.columns[name].is_numeric:
            number = point.numbers[self.variables[name]]
            if self.plan.columns[name].kind == "date":
                return as_day(number)
            return None if math.isnan(number) else number
        boxed = self.lists[name]
        if isinstance(step, FirstMatch):
            value = [*(branch.value for branch in step.branches), None][boxed.decider(point)]
            if isinstance(value, Name):
                return self._copy(value.name, point)
            return value if isinstance(value, str) else None
        return tuple(boxed.outcomes[place] for place in boxed.holding(point)[:-1][: boxed.limit])

    def _copy(self, name: str, point: Point) -> Hashable:
        is_step = name in self.plan.steps
        return self.value(name, point) if is_step else self._copied(name).value(point)

    def inputs_behind(self, names: Iterable[str]) -> list[str]:
        """The names in order, each step replaced by the inputs that it rests on."""
        seen: dict[str, None] = {}
        waiting, steps = list(names)[::-1], self.plan.steps
        while waiting:
            name = waiting.pop()
            if name not in seen and name in steps:
                waiting += reversed(steps[name].uses)
            seen[name] = None
        return [name for name in seen if name not in steps]


def whole_plan(base: RuleBase) -> Plan:
    """The plan with every step of the file, whether or not a result depends on it."""
    return lower_rules(base, list(base.lists)) if base.lists else Plan({}, {}, {}, None)


def _constants(plans: Sequence[Plan]) -> tuple[dict[str, list[Value]], Iterator[float]]:
    """Those that each input is compared with, and those that any other number is."""
    found: dict[str, list[Value]] = {name: [] for plan in plans for name in plan.inputs}
    others: list[Value] = []
    for plan in plans:
        steps = (step for step in plan.steps.values() if not isinstance(step, Computed))
        for atom in (atom for step in steps for b in step.branches for atom in atoms(b.when)):
            if not isinstance(atom, Relation) and atom.name in plan.inputs:
                found[atom.name] += constants_in(atom)
            else:
                others += constants_in(atom)
    return found, (as_float(value) for value in others if not isinstance(value, str))


def _searches(plans: Sequence[Plan]) -> dict[str, list[Matches]]:
    found = defaultdict(list)
    steps = (step for plan in plans if plan.compared_texts for step in plan.steps.values())
    for branch in (b for step in steps if not isinstance(step, Computed) for b in step.branches):
        for atom in atoms(branch.when):
            if isinstance(atom, Matches):
                found[atom.name].append(atom)
    return found


def _spellings_in(column: Column) -> list[str]:
    reading = column.reading
    return [*column.categories, *reading.missing, *(spelt for spelt, _ in reading.recodes)]


def _sort_key(boxes: list[Box]) -> tuple[int, list[list[tuple[int, int]]]]:
    return len(boxes), sorted(sorted(box.items()) for box in boxes)


def _agreed(columns: list[Column]) -> list[Column]:
    """One input's columns. One that is only tested for presence takes the others' type."""
    typed = [column for column in columns if column.categories or column.kind != "text"]
    if len({column.kind if column.is_numeric else "text" for column in typed}) > 1:
        raise KindConflict.between(*typed)
    if typed and typed[0].is_numeric:
        return [replace(c, kind=typed[0].kind) if c.kind == "text" else c for c in columns]
    return columns

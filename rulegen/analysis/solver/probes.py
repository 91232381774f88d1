"""Records on the edges of rules, where a translation of the rules is most likely to go wrong."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from random import Random

from rulegen.analysis.solver.boxes import Point
from rulegen.analysis.solver.lists import BoxedList
from rulegen.analysis.solver.search import Search, Undecided
from rulegen.analysis.solver.space import Record, Space
from rulegen.model.arithmetic import as_float
from rulegen.model.conditions import Value
from rulegen.model.rulebase import RuleBase
from rulegen.plan.lowering import lower_rules
from rulegen.plan.regions import Domain, Intervals, bits, lowest
from rulegen.plan.steps import atoms, constants_in

_CATEGORIES_PER_TEST = 8
_FILLED_PER_RECORD = 30  # inputs that get a random value although the rule does not need one
_STEPS_TO_MEND = 25  # for each variant
_MOST_VALUES = 2_000_000  # in all the records together
_NUDGED = 3  # operands, for each record at the threshold of a formula
_OPERAND_RECORDS = 200
_AWKWARD_NUMBERS = (0, 1, -1, 2, -2, 3, 7, 0.5, -0.5, 2.5, -2.5, 1.005, 0.1, 31, 366, 1234.567, 1e6)


def boundary_records(base: RuleBase, *, seed: int = 0, limit: int = 20_000) -> list[Record]:
    """Distinct records over `base.inputs`, with typed values and None for missing.

    Each rule and default gets a record that it decides. Each test then gets variants of that
    record: at, just under and just over its thresholds, with its categories, and with an unseen
    and a missing value. Where that is possible, no earlier rule takes the variant, and the
    rule's other conditions hold. Every declared category appears. A test of a formula or a sum
    gets records at and around its threshold, as far as a search finds them, and the inputs of
    formulas get awkward values: zero, negative, halves and missing. Beyond `limit` records (fewer
    if there are hundreds of inputs), the variants are sampled.
    """
    plan = lower_rules(base)
    space, random = Space(plan), Random(seed)
    records: list[Record] = [dict.fromkeys(plan.inputs)]
    variants: list[Callable[[], list[Record]]] = []
    search, mending = Search(space), Search(space, _STEPS_TO_MEND)
    for boxed in space.plans[0].lists.values():
        for decider in range(len(boxed.boxes_of)):
            prober = _Prober(search, boxed, decider, random)
            records.append(prober.record)
            variants += prober.variants(mending, random)
    for name, column in plan.inputs.items():
        records += [{**random.choice(records), name: value} for value in column.categories]
    records += _operand_records(space, records, random)
    room = max(0, min(limit, _MOST_VALUES // (len(plan.inputs) or 1)) - len(records))
    if len(variants) > room:
        variants = random.sample(variants, room)
    records += [record for variant in variants for record in variant()]
    return list({tuple(record.values()): record for record in records}.values())[:limit]


class _Prober:
    """Makes the records for one decider."""

    def __init__(self, search: Search, boxed: BoxedList, decider: int, random: Random) -> None:
        self._space, self._boxed, self._decider = search.space, boxed, decider
        self._point = Point()
        with suppress(Undecided):
            boxes, earlier = boxed.boxes_of[decider], {boxed.among: boxed.before[decider]}
            self._point = search.find(boxes, earlier) or search.find(boxes, {}) or Point()
        self._fill(random)
        self.record = self._space.record(self._point)

    def _fill(self, random: Random) -> None:
        """Give the missing inputs random values, as far as the decider stays the same."""
        space = self._space
        decider = self._boxed.decider(space.derive(self._point))
        for name in random.sample([*space.inputs], min(len(space.inputs), _FILLED_PER_RECORD)):
            variable = space.inputs[name]
            domain = space.domains[variable]
            if not self._point.get(variable):
                cell = random.randrange(domain.everything.bit_length())
                trial = space.derive(space.moved(self._point, {variable: cell}))
                if domain.known >> cell & 1 and self._boxed.decider(trial) == decider:
                    self._point = trial

    def variants(self, search: Search, random: Random) -> list[Callable[[], list[Record]]]:
        """For each edge of the rule's tests, a function that makes its records."""
        space, found = self._space, dict[Hashable, Callable[[], list[Record]]]()
        for branch in self._boxed.step.branches[self._decider : self._decider + 1]:
            for atom in atoms(branch.when):
                variable, constants = space.plans[0].test(atom)[0], constants_in(atom)
                if variable in space.quantities:
                    for cell in _edge_cells(space.scale(variable), constants or (0.0,)):
                        found[variable, cell] = partial(self._in_cell, search, variable, cell)
                elif variable in space.domains:
                    for value in _edge_values(space.domains[variable], constants, random):
                        found[variable, value] = partial(self._with_value, search, variable, value)
        return list(found.values())

    def _with_value(self, search: Search, variable: int, value: Value | None) -> list[Record]:
        """The decider's record with this value, mended if an earlier rule would now take it."""
        space, boxed, decider = self._space, self._boxed, self._decider
        point = space.derive(space.with_values(self._point, {variable: value}))
        if len(boxed.boxes_of[decider]) > 1 or boxed.among.holding(point) & boxed.before[decider]:
            mended = self._settled_by(search, variable, point[variable])
            point = space.with_values(mended, {variable: value}) if mended else point
        return [space.record(point)]

    def _in_cell(self, search: Search, quantity: int, cell: int) -> list[Record]:
        """A record that puts the quantity there, and those with one of its operands nudged."""
        space = self._space
        if not space.everything[quantity] >> cell & 1:
            return []
        point = self._settled_by(search, quantity, cell)
        with suppress(Undecided):
            point = point or search.find([{quantity: 1 << cell}], {})
        if not point:
            return []
        points = [point]
        for variable in space.operands_behind([quantity])[:_NUDGED]:
            domain, value = space.domains[variable], space.value(point, variable)
            if isinstance(domain, Intervals) and value is not None:
                near = _typed_only(domain, domain.neighbours(value))
                points += [space.with_values(point, {variable: other}) for other in near]
        return list(map(space.record, points))

    def _settled_by(self, search: Search, variable: int, cell: int) -> Point | None:
        """A point at which the variable, in this cell, settles whether the rule fires."""
        boxed, decider, mask = self._boxed, self._decider, 1 << cell
        boxes = [{**box, variable: mask} for box in boxed.boxes_of[decider] if variable in box]
        # In an OR, the other alternatives should fail.
        axis = boxed.among.axes.get(variable)
        others = boxed.owned[decider] & ~(axis.testing if axis else 0)
        with suppress(Undecided):
            return search.find(boxes, {boxed.among: boxed.before[decider] | others})
        return None


def _edge_cells(scale: Intervals, constants: tuple[Value, ...]) -> list[int]:
    near = (value for constant in constants for value in scale.neighbours(as_float(constant)))
    return [0, *map(scale.cell, near)]


def _operand_records(space: Space, records: list[Record], random: Random) -> list[Record]:
    """The records again with awkward values in formulas: one such value, or many."""
    names = {variable: name for name, variable in space.inputs.items()}
    pools = {
        names[v]: _awkward_values(space.domains[v]) for v in space.operands_behind(space.quantities)
    }
    found = []
    for record in random.choices(records, k=_OPERAND_RECORDS) if pools else ():
        awkward = {name: random.choice(pool) for name, pool in pools.items()}
        one = random.choice([*pools])
        found += [record | awkward, record | {one: awkward[one]}]
    return found


def _awkward_values(domain: Domain) -> list[Value | None]:
    values = [domain.example(cell) for cell in islice(bits(domain.known), _CATEGORIES_PER_TEST)]
    if not isinstance(domain, Intervals):
        return [None, *values, *(() if domain.column.is_boolean else ("same", "Same"))]
    origin = 0.0 if domain.column.kind == "number" else as_float(values[0])
    numbers = filter(domain.has, (origin + number for number in _AWKWARD_NUMBERS))
    return [None, *_typed_only(domain, [*values, *map(domain.typed, numbers)])]


def _typed_only(domain: Domain, values: Iterable[Value | None]) -> list[Value | None]:
    """A value that the file reads as missing is not a typed value."""
    return [value for value in values if not domain.missing >> domain.cell(value) & 1]


def _edge_values(
    domain: Domain, constants: tuple[Value, ...], random: Random
) -> list[Value | None]:
    values: list[Value | None]
    if isinstance(domain, Intervals):
        values = [near for constant in constants for near in domain.neighbours(constant)]
        values = values or [domain.example(lowest(domain.known))]
    else:
        last = domain.everything.bit_length() - 1
        cells = random.sample(range(1, last), min(last - 1, _CATEGORIES_PER_TEST))
        values = [*constants, *map(domain.example, (*cells, last))]
    return [None, *_typed_only(domain, values)]

"""Whether a plan's goal moves only one way as one of its inputs rises.

The input's values are cut into stretches, within which no test of it changes. Across each stretch,
the signs of possible change are carried through the formulas, sums and lists. That can prove a
direction. Where it does not, records are tried, to find one that shows the fault.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from random import Random
from typing import Any, NamedTuple

from rulegen.engine.record.interpreter import Working
from rulegen.model.arithmetic import as_float
from rulegen.model.conditions import Value
from rulegen.model.formulas import Call, Formula, Name, names_used, operands
from rulegen.plan.regions import Intervals, bits
from rulegen.plan.steps import (
    ALWAYS,
    NEVER,
    AllOf,
    Among,
    AnyOf,
    Bound,
    Branch,
    Computed,
    FirstMatch,
    IsMissing,
    Plan,
    Predicate,
    Relation,
    Sum,
    atoms,
    conjoin,
    disjoin,
    names_of,
)

Signs = frozenset[int]  # 1 if something may rise, and -1 if it may fall
_STILL, _UP, _EITHER = Signs(), Signs({1}), Signs({1, -1})
_RISING_FUNCTIONS = ("+", "sum", "min", "max", "round", "floor", "ceil", "exp", "log")
_ROUNDING = 1e-9  # of a sum's terms: a smaller change is no change
_RECORDS_TRIED = 2000
_HALVINGS = 30


class Reversal(NamedTuple):
    """A stretch of the input over which the goal may move the wrong way."""

    low: Value
    high: Value
    rules: list[Branch]  # those that change there
    record: dict[str, Value | None] | None  # the other inputs; None if no record was found


def find_reversal(
    plan: Plan,
    name: str,
    wanted: int,
    positive: str | None,
    never_negative: Collection[str] = (),
    codes: Collection[float] = (),
    likelier: Callable[[str, Value], Value] = lambda _, value: value,
) -> Reversal | None:
    """`wanted` is 1 or -1. A class rises by becoming `positive`. The `codes` have no order.

    `name` may be a step, which is then varied by itself. In the example, another input gets its
    `likelier` value if that shows the fault too.
    """
    plan, doubt, n_tried = as_input(plan, name), None, 0
    stretches = list(_stretches(plan, name, codes))
    if name in never_negative:  # an example should be a likely record
        stretches.sort(key=lambda ends: isinstance(ends[0], float) and ends[0] < 0)

    def is_reversed(record: Mapping[str, Value | None], *ends: Value) -> bool:
        before, after = (_outcome(plan, {**record, name: end}, positive) for end in ends)
        return wanted * (after - before) < -_ROUNDING * abs(before)

    for low, high in stretches:
        change = _Change(plan, name, low, high, never_negative)
        if -wanted not in change.of_result(positive):
            continue
        records, are_all = _records_to_try(plan, name, never_negative)
        for record in records:
            if is_reversed(record, low, high):
                for other, value in record.items():
                    if value is not None:
                        usual = record | {other: likelier(other, value)}
                        record = usual if is_reversed(usual, low, high) else record
                ends = _narrow(low, high, partial(is_reversed, record))
                # Other rules may change here too, but for other records.
                sides = [Working(plan, {**record, name: end}) for end in ends]
                held = [r for r in change.rules if any(side.holds(r.when) for side in sides)]
                return Reversal(*ends, held or change.rules, record)
        if not are_all:
            doubt = doubt or Reversal(low, high, change.rules, None)
            if (n_tried := n_tried + len(records)) > 2 * _RECORDS_TRIED:
                break
    return doubt


def _narrow(
    low: Value, high: Value, is_reversed: Callable[[Value, Value], bool]
) -> tuple[Value, Value]:
    """Less any half of the stretch where nothing goes wrong, as under a floor."""
    if not (isinstance(low, float) and isinstance(high, float)):
        return low, high
    for _ in range(_HALVINGS):
        middle = float(f"{low / 2 + high / 2:.3g}")
        if not low < middle < high or is_reversed(low, middle) == is_reversed(middle, high):
            break
        low, high = (low, middle) if is_reversed(low, middle) else (middle, high)
    return low, high


def directions(
    plan: Plan, name: str, positive: str | None, never_negative: Collection[str] = ()
) -> Signs:
    """The ways in which the goal may move as the input rises."""
    changes = (_Change(plan, name, *ends, never_negative) for ends in _stretches(plan, name, ()))
    return _union(change.of_result(positive) for change in changes)


def as_input(plan: Plan, name: str) -> Plan:
    """What the goal depends on, if the value of `name` is given and not worked out."""
    needed = {plan.goal}
    for step in reversed(list(plan.steps.values())):
        if step.name in needed and step.name != name:
            needed.update(step.uses)
    steps = {n: step for n, step in plan.steps.items() if n in needed and n != name}
    inputs = {n: column for n, column in plan.columns.items() if n in needed and n not in steps}
    return replace(plan, inputs=inputs, steps=steps, outputs=())


def given_value(held: Predicate, plan: Plan, name: str, value: Value) -> Predicate:
    """What is left of a predicate once the name has this value."""
    if isinstance(held, AllOf | AnyOf):
        join = conjoin if isinstance(held, AllOf) else disjoin
        return join([given_value(part, plan, name, value) for part in held.parts])
    if isinstance(held, Relation) or held.name != name:
        return held
    return ALWAYS if _with_value(plan, name, value).holds(held) else NEVER


def _with_value(plan: Plan, name: str, value: Any) -> Working:
    return Working(Plan({name: plan.columns[name]}, {}, plan.columns, None), {name: value})


def _stretches(plan: Plan, name: str, codes: Collection[float]) -> Iterator[tuple[Value, Value]]:
    if plan.columns[name].is_ordered:
        return pairwise(value for value in _telling_values(plan, name) if value not in codes)
    first, *others = _telling_values(plan, name)  # categories change either way
    return (pair for other in others for pair in ((first, other), (other, first)))


def _telling_values(plan: Plan, name: str, is_exact: bool = True) -> list[Value]:
    """In order: each constant that the name meets, its neighbours, and values far beyond.

    Unless exact, a round value stands in for a constant's neighbours.
    """
    column = plan.columns[name]
    if not column.is_numeric:
        return [*column.categories, *([] if column.ranked and is_exact else ["another"])]
    constants: list[Any] = []
    formulas = [step.formula for step in plan.steps.values() if isinstance(step, Computed)]
    for branch in _branches(plan):
        formulas += [] if isinstance(branch.value, str) else [branch.value]
        for atom in atoms(branch.when):
            if isinstance(atom, Relation):
                formulas += [Call("-", (atom.left, atom.right))]
            elif isinstance(atom, Bound | Among) and atom.name == name:
                constants += [atom.limit] if isinstance(atom, Bound) else atom.values
    for formula in (formula for formula in formulas if name in names_used(formula)):
        constants += [part for part in operands(formula) if not isinstance(part, Name)]
    named = list(constants)
    if column.kind == "number":
        far = float(round(min(10 * max(map(abs, [100, *constants])), 1e300)))
        constants += [-far, 0.0, 1.0, far]
    else:
        constants += [Intervals(column, [column], []).example(1)]
    scale = Intervals(column, [column], constants)
    if not is_exact:
        examples = map(scale.example, bits(scale.known))
        return [value for value in examples if value is not None]
    near = {value for constant in named for value in scale.neighbours(constant)}
    return sorted(near.union(constants[len(named) :]), key=as_float)


def _branches(plan: Plan) -> Iterator[Branch]:
    return (b for s in plan.steps.values() if not isinstance(s, Computed) for b in s.branches)


def _records_to_try(
    plan: Plan, name: str, never_negative: Collection[str]
) -> tuple[list[dict[str, Value | None]], bool]:
    """Values for the other inputs, and whether they stand for every record that there is."""
    has_formulas = any(isinstance(step, Computed) for step in plan.steps.values()) or any(
        names_used(branch.value) or any(isinstance(a, Relation) for a in atoms(branch.when))
        for branch in _branches(plan)
    )
    choices: dict[str, list[Value | None]] = {}
    for other in (other for other in plan.inputs if other != name):
        values = _telling_values(plan, other, is_exact=False)
        if other in never_negative:  # an example should be a likely record
            likely = [value for value in values if as_float(value) >= 0]
            values = likely if has_formulas else list(dict.fromkeys(likely + values))
        choices[other] = [None, *values]
    if math.prod(map(len, choices.values())) <= _RECORDS_TRIED:
        records = product(*choices.values())
        return [dict(zip(choices, values, strict=True)) for values in records], not has_formulas
    random = Random(0)
    drawn = (map(random.choice, choices.values()) for _ in range(_RECORDS_TRIED))
    return [dict(zip(choices, values, strict=True)) for values in drawn], False


def _outcome(plan: Plan, record: Mapping[str, Value | None], positive: str | None) -> float:
    outcome = Working(plan, record).values[str(plan.goal)]
    if positive is not None:
        return float(outcome == positive)
    return math.nan if outcome is None else as_float(outcome)


def _value_at(formula: Formula, plan: Plan, name: str, value: Value) -> float:
    found = _with_value(plan, name, value).value(formula)
    return math.nan if found is None else as_float(found)


def _is_straight(formula: Formula, name: str) -> bool:
    """Whether it is a straight line in this name alone, between the constants that it has."""
    if not isinstance(formula, Call):
        return not isinstance(formula, Name) or formula.name == name
    moving = [part for part in formula.arguments if names_used(part)]
    match formula.function:
        case "min" | "max":  # these bend only at a constant if they limit the name itself
            calls = (part for part in formula.arguments if isinstance(part, Call))
            keeps_straight = all(call.function in ("min", "max") for call in calls)
        case "*":
            keeps_straight = len(moving) < 2
        case "/":
            keeps_straight = not names_used(formula.arguments[1])
        case function:
            keeps_straight = function in ("+", "-", "neg", "sum")
    return keeps_straight and all(_is_straight(part, name) for part in moving)


def _union(signs: Iterable[Signs]) -> Signs:
    return _STILL.union(*signs)


def _times(signs: Signs, others: Iterable[int]) -> Signs:
    return Signs(sign * other for other in others for sign in signs)


def _sign_of(number: float, noise: float = 0.0) -> Signs:
    return _STILL if abs(number) <= noise else Signs({1 if number > 0 else -1})


class _Change:
    """What may happen as one input goes from `low` to `high`, and the others stay as they are."""

    def __init__(
        self, plan: Plan, name: str, low: Value, high: Value, never_negative: Collection[str]
    ) -> None:
        self._plan, self._name, self._ends = plan, name, (low, high)
        self._never_negative = never_negative
        self._dependents = {name}
        for step in plan.steps.values():
            if self._dependents.intersection(step.uses):
                self._dependents.add(step.name)
        self._known: dict[str, Signs] = {name: _UP}

    @property
    def rules(self) -> list[Branch]:
        """The rules that change, without those that only pass on the change of other rules."""
        steps = self._plan.steps
        lists = {name for name, step in steps.items() if not isinstance(step, Computed)}
        changing = [b for b in _branches(self._plan) if self._of_test(b.when) or self._of(b.value)]
        return [b for b in changing if lists.isdisjoint(names_of(b.when))] or changing

    def of_result(self, positive: str | None) -> Signs:
        goal = str(self._plan.goal)
        if positive is None:
            return self._of(Name(goal))
        signs = self._of_test(Among(goal, (positive,)))
        for name in self._plan.steps[goal].uses if signs == _EITHER else ():
            if name in self._dependents and isinstance(self._plan.steps.get(name), Sum):
                signs &= self._through(name, positive)
        return signs

    def _through(self, total: str, positive: str) -> Signs:
        """In two moves: the input's while the sum is held, and then the sum's.

        That sees how the rules on a sum lie to each other, as a range of scores beside a threshold.
        """
        rest, never_negative = as_input(self._plan, total), self._never_negative
        direct = _Change(rest, self._name, *self._ends, never_negative).of_result(positive)
        ways = directions(rest, total, positive, never_negative)
        return direct | _times(self._of(Name(total)), ways)

    def _through_formulas(self, total: Sum) -> Signs:
        """As `_through`, with the formulas that the sum uses held, and then moved one by one.

        That sees how the bands of a formula lie to each other.
        """
        rest, never_negative = replace(self._plan, goal=total.name), self._never_negative
        formulas = [
            name
            for name in self._dependents.intersection(total.uses)
            if isinstance(rest.steps.get(name), Computed) and rest.columns[name].is_numeric
        ]
        if not formulas:
            return _EITHER
        for name in formulas:
            rest = as_input(rest, name)
        direct = _Change(rest, self._name, *self._ends, never_negative).of_result(None)
        ways = (_times(self._of(Name(n)), directions(rest, n, None)) for n in formulas)
        return direct | _union(ways)

    def _of_test(self, held: Predicate) -> Signs:
        """1 if it may become true, and -1 if it may become false."""
        names = self._dependents.intersection(names_of(held))
        if not names:
            return _STILL
        if self._is_plain(held):
            before, after = self._at_ends(held)
            if before == after:
                return _STILL
            if before is NEVER or after is ALWAYS:
                return _UP
            if before is ALWAYS or after is NEVER:
                return Signs({-1})
        if isinstance(held, AllOf | AnyOf):
            return _union(map(self._of_test, held.parts))
        if isinstance(held, Relation):
            return self._of_comparison(Call("-", (held.left, held.right)), held.op)
        step = self._plan.steps[held.name]
        if isinstance(step, FirstMatch) and not any(names_used(b.value) for b in step.branches):
            values = [*(branch.value for branch in step.branches), None]
            holding = (_with_value(self._plan, step.name, v).holds(held) for v in values)
            return self._of_list(step, list(map(float, holding)))
        if isinstance(held, IsMissing) and not isinstance(step, FirstMatch):
            return _STILL
        return self._of_comparison(Name(held.name), held.op if isinstance(held, Bound) else "=")

    def _is_plain(self, held: Predicate) -> bool:
        """Whether it depends on the input only by comparing it with constants."""
        return all(
            self._dependents.isdisjoint(names_of(atom))
            or (not isinstance(atom, Relation) and atom.name == self._name)
            for atom in atoms(held)
        )

    def _at_ends(self, held: Predicate) -> list[Predicate]:
        return [given_value(held, self._plan, self._name, end) for end in self._ends]

    def _of_comparison(self, formula: Formula, op: str) -> Signs:
        return _times(self._of(formula), [1] if ">" in op else [-1] if "<" in op else _EITHER)

    def _of_list(self, step: FirstMatch, worths: list[float]) -> Signs:
        """A rule that becomes true takes its records from the later rules."""
        has_default = bool(step.branches) and step.branches[-1].when is ALWAYS
        worths, signs = worths[: len(step.branches) + (not has_default)], _STILL
        idle = self._find_idle(step)
        for place, branch in enumerate(step.branches):
            if place not in idle and (turning := self._of_test(branch.when)):
                later = (worths[n] for n in range(place + 1, len(worths)) if n not in idle)
                signs |= _times(turning, _union(_sign_of(worths[place] - w) for w in later))
        return signs

    def _find_idle(self, step: FirstMatch) -> set[int]:
        """The places of the rules that decide at neither end: they fail, or one above holds."""
        idle, open_ends = set(), [0, 1]
        for place, (held, *_) in enumerate(step.branches):
            is_tested = self._name in names_of(held) and self._is_plain(held)
            at_ends = self._at_ends(held) if is_tested else [held, held]
            if all(at_ends[end] is NEVER for end in open_ends):
                idle.add(place)
            open_ends = [end for end in open_ends if at_ends[end] is not ALWAYS]
        return idle

    def _of(self, formula: Formula | str) -> Signs:
        if self._dependents.isdisjoint(names_used(formula)):
            return _STILL
        if isinstance(formula, Name):
            if formula.name not in self._known:
                self._known[formula.name] = self._of_step(formula.name)
            return self._known[formula.name]
        assert isinstance(formula, Call)
        if _is_straight(formula, self._name):
            before, after = self._values_at_ends(formula)
            return _sign_of(after - before)
        first, *rest = parts = formula.arguments
        if formula.function in _RISING_FUNCTIONS:
            return _union(map(self._of, parts))
        match formula.function:
            case "neg":
                return _times(self._of(first), [-1])
            case "-":
                return self._of(first) | _times(self._of(rest[0]), [-1])
            case "*" | "/":
                by_second = _times(self._of(rest[0]), self._value_signs(first))
                by_second = _times(by_second, [1 if formula.function == "*" else -1])
                return by_second | _times(self._of(first), self._value_signs(rest[0]))
            case "^" if isinstance(rest[0], float) and self._value_signs(first) <= _UP:
                return _times(self._of(first), _sign_of(rest[0]))
        return _times(_union(map(self._of, parts)), _EITHER)

    def _of_step(self, name: str) -> Signs:
        match step := self._plan.steps[name]:
            case Computed():
                return self._of(step.formula)
            case Sum():
                signs = self._of_sum(step)
                return signs & self._through_formulas(step) if signs == _EITHER else signs
            case FirstMatch(_, branches):
                amounts = [branch.value for branch in branches if isinstance(branch.value, float)]
                if len(amounts) == len(branches):
                    return self._of_list(step, [*amounts, math.nan])
                turning = _union(self._of_test(branch.when) for branch in branches)
                return _times(turning, _EITHER) | _union(self._of(b.value) for b in branches)
            case _:
                return _STILL

    def _of_sum(self, step: Sum) -> Signs:
        """Terms under the same test of other inputs are added up, so bands may take turns."""
        changes, size, signs = defaultdict[Predicate, float](float), 0.0, _STILL
        for when, amount, *_ in step.branches:
            assert not isinstance(amount, str)
            if self._dependents.isdisjoint([*names_of(when), *names_used(amount)]):
                continue
            if self._is_plain(when) and _is_straight(amount, self._name):
                ends = zip((-1, 1), self._at_ends(when), self._values_at_ends(amount), strict=True)
                for sign, test, value in (end for end in ends if end[1] is not NEVER):
                    changes[test] += sign * value
                    size += abs(value)
            else:
                signs |= self._of(amount)
                signs |= _times(self._of_test(when), self._amount_signs(when, amount))
        certain = changes.pop(ALWAYS, 0.0)
        least, most = (certain + sum(end(c, 0) for c in changes.values()) for end in (min, max))
        return signs | _sign_of(least, _ROUNDING * size) | _sign_of(most, _ROUNDING * size)

    def _values_at_ends(self, formula: Formula) -> list[float]:
        return [_value_at(formula, self._plan, self._name, end) for end in self._ends]

    def _amount_signs(self, when: Predicate, amount: Formula) -> Signs:
        """As `_value_signs`, where the rule holds. A slope on another input often has only one."""
        match names_used(amount):
            case (other,) if other in self._plan.inputs and _is_straight(amount, other):
                values = _telling_values(self._plan, other)
                held = (v for v in values if given_value(when, self._plan, other, v) is not NEVER)
                return _union(_sign_of(_value_at(amount, self._plan, other, v)) for v in held)
        return self._value_signs(amount)

    def _value_signs(self, formula: Formula) -> Signs:
        """1 if its value may be above 0, and -1 if below."""
        match formula:
            case Name(name) if name in self._never_negative:
                return _UP
            case Name(name) if isinstance(step := self._plan.steps.get(name), Computed):
                return self._value_signs(step.formula)
            case _ if _is_straight(formula, self._name):
                return _union(map(_sign_of, self._values_at_ends(formula)))
            case Call("neg", (part,)):
                return _times(self._value_signs(part), [-1])
            case Call("*" | "/", (left, right)):
                return _times(self._value_signs(left), self._value_signs(right))
            case Call("+" | "sum" | "min" | "max", parts):
                return _union(map(self._value_signs, parts))
            case Call("exp" | "abs" | "^", (first, *_)) if self._value_signs(first) <= _UP:
                return _UP
        return _EITHER

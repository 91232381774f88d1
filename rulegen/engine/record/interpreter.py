"""One record, step by step, for those who want to see the working."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, assert_never

from rulegen.engine.record.runtime import Possible, Unknown, needs_behind, needs_of_list
from rulegen.model.arithmetic import FUNCTIONS, add_up, as_day, as_float
from rulegen.model.columns import Column
from rulegen.model.conditions import Value
from rulegen.model.formulas import Call, Formula, Name, names_used
from rulegen.model.kinds import kind_of
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import comparable
from rulegen.plan.lowering import lower_rules
from rulegen.plan.needs import Doubts
from rulegen.plan.steps import (
    AllOf,
    Among,
    AnyOf,
    Bound,
    Collection,
    Computed,
    FirstMatch,
    HasNeeds,
    IsMissing,
    Matches,
    Plan,
    Predicate,
    Relation,
    Step,
    Sum,
)

# Typed values by name. One that is None or left out is missing.
Facts: TypeAlias = Mapping[str, Value | None]

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq, "!=": operator.ne, "<": operator.lt,
    "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


class Verdict(NamedTuple):
    """What one step decided. Only a first-match list has a decider and a rule."""

    decider: int | None  # an index into its branches
    outcome: Any  # a category, a number, a tuple of items, or None
    rule: str | None
    needs: tuple[str, ...]


def record_plan(base: RuleBase) -> Plan:
    """The file's plan, with every further step that its inputs are enough for."""
    results = [name for name in [base.sole_goal] if name is not None]
    whole = lower_rules(base, [*base.derivable, *results])
    return replace(whole, goal=base.sole_goal, outputs=base.outputs)


def is_known(value: Value | None, column: Column) -> bool:
    """Whether a comparison with this value is true or false."""
    return value is not None and (column.kind != "category" or value in column.categories)


def first_alike(step: FirstMatch) -> list[int]:
    """For each branch, the place of the first one with the same value."""
    firsts: dict[object, int] = {}
    return [firsts.setdefault(branch.value, place) for place, branch in enumerate(step.branches)]


def trace(plan: Plan, facts: Facts) -> dict[str, Verdict]:
    return Working(plan, facts).verdicts


class Working:
    """A plan, run on one record."""

    def __init__(self, plan: Plan, facts: Facts) -> None:
        self._doubts = Doubts(plan, every_step=True)
        self._plan = self._doubts.plan
        self.values: dict[str, Any] = {name: facts.get(name) for name in plan.inputs}  # and steps
        for name, column in plan.inputs.items():
            if column.keeps_spelling:  # a search gives such text as it might be typed
                self.values[name] = column.reader()(self.values[name])
        self.unknown: Unknown = {
            name: (name,) for name, c in plan.inputs.items() if not is_known(facts.get(name), c)
        }
        self.verdicts: dict[str, Verdict] = {}
        # The lowest and the highest value of each sum that has needs, where it has such ends.
        self.ranges: dict[str, tuple[float, float]] = {}
        for name, step in plan.steps.items():
            self.verdicts[name] = verdict = self._verdict(step)
            self.values[name] = verdict.outcome
            if verdict.needs:
                self.unknown[name] = verdict.needs
            if self.unknown:
                self._find_range(name)
        self.needs = needs_behind(plan.outcomes, self.unknown)

    def _find_range(self, name: str) -> None:
        if ends := self._doubts.ends(name):
            low, high = (self._total(end, self._taken(end)) for end in ends)
            self.values |= {ends[0].name: low, ends[1].name: high}
            if name in self.unknown and low is not None and high is not None:
                self.ranges[name] = low, high

    def _taken(self, step: Sum | Collection) -> list[Formula | str]:
        return [branch.value for branch in step.branches if self.holds(branch.when)]

    def holds(self, held: Predicate) -> bool:
        match held:
            case AllOf(parts):
                return all(map(self.holds, parts))
            case AnyOf(parts):
                return any(map(self.holds, parts))
            case Bound(name, op, limit):
                return self.values[name] is not None and _OPERATORS[op](self.values[name], limit)
            case Among(name, values, negated):
                value = self.values[name]
                return (value in values) != negated and is_known(value, self._plan.columns[name])
            case Matches(name):
                return self.values[name] is not None and held.passes(self.values[name])
            case IsMissing(name, negated):
                return (self.values[name] is None) != negated
            case Relation(left, op, right, or_unknown):
                sides = self.value(left), self.value(right)
                if None in sides:
                    return or_unknown
                if isinstance(sides[0], str):
                    return _OPERATORS[op](*(comparable(text, held.ignores_case) for text in sides))
                return _OPERATORS[op](*sides)
            case HasNeeds(name):
                return name in self.unknown
            case _:
                assert_never(held)

    def value(self, formula: Formula | str) -> Any:
        """None if it is missing."""
        if isinstance(formula, Call):
            number = self._number(formula)
            if kind_of(formula, self._plan.columns) == "date":
                return as_day(number)
            return None if math.isnan(number) else number
        if not isinstance(formula, Name):
            return formula
        value = self.values[formula.name]
        return value if is_known(value, self._plan.columns[formula.name]) else None

    def _number(self, formula: Formula | str) -> float:
        if isinstance(formula, Call):
            return FUNCTIONS[formula.function](*map(self._number, formula.arguments))
        value = self.value(formula)
        return math.nan if value is None else as_float(value)

    def _verdict(self, step: Step) -> Verdict:
        is_in_doubt = not self.unknown.keys().isdisjoint(step.uses)
        match step:
            case FirstMatch(_, branches):
                held = (place for place, branch in enumerate(branches) if self.holds(branch.when))
                first = next(held, len(branches))
                needs = (
                    needs_of_list(self._possible(step), first, self.unknown) if is_in_doubt else ()
                )
                if first == len(branches):
                    return Verdict(None, None, None, needs)
                return Verdict(
                    first, self.value(branches[first].value), branches[first].label, needs
                )
            case Sum() | Collection():
                taken = self._taken(step)
                names = list(names_used(*taken))
                for found in self._doubts.of(step.name) if is_in_doubt else ():
                    if self.holds(found.could_hold) and self.holds(found.could_fail):
                        names += found.names
                outcome = (
                    self._total(step, taken) if isinstance(step, Sum) else (*taken[: step.limit],)
                )
                return Verdict(None, outcome, None, needs_behind(names, self.unknown))
            case Computed(_, formula, uses):
                return Verdict(None, self.value(formula), None, needs_behind(uses, self.unknown))
            case _:
                assert_never(step)

    def _total(self, step: Sum, amounts: list[Formula | str]) -> float | None:
        total = add_up([*map(self._number, amounts)], len(step.branches))
        return None if math.isnan(total) else total

    def _possible(self, step: FirstMatch) -> Iterator[Possible]:
        for place, (branch, alike) in enumerate(zip(step.branches, first_alike(step), strict=True)):
            could_hold, could_fail, names, guessed = self._doubts.of(step.name)[place]
            if self.holds(could_hold):
                yield place, alike, self.holds(could_fail), names, guessed, names_used(branch.value)
        yield len(step.branches), len(step.branches), False, (), (), ()

"""A rule file in the one small form that every engine, analysis and export runs.

A plan is a sequence of steps, each of which defines a name from the inputs and earlier steps. Its
predicates have two values, not three: a comparison with an unknown value does not hold, and there
is no NOT. Its formulas are those of `lowering.lower_formula`, not as they were written. A
dispatch over these unions ends in `assert_never`.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias, assert_never

from rulegen.model.columns import Column
from rulegen.model.conditions import Operator, TextOperator, Value
from rulegen.model.formulas import Call, Formula, Name, names_used
from rulegen.model.statements import Default, Outcome, Rule


@dataclass(frozen=True, slots=True)
class Bound:
    """A number, date or time is known, and lies on this side of the limit."""

    name: str
    op: Literal["<", "<=", ">", ">="]
    limit: Value


@dataclass(frozen=True, slots=True)
class Among:
    """The value is known, and is (or is not) one of these. An unseen category is not known."""

    name: str
    values: tuple[Value, ...]
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Matches:
    """An input of text is known, and has (or does not have) this text at that place."""

    name: str
    op: TextOperator
    text: str
    ignores_case: bool
    negated: bool = False

    def passes(self, value: str) -> bool:
        text, value = (t.casefold() if self.ignores_case else t for t in (self.text, value))
        return _SEARCHES[self.op](value, text) != self.negated


_SEARCHES: dict[TextOperator, Callable[[str, str], bool]] = {
    "STARTS WITH": str.startswith, "ENDS WITH": str.endswith, "CONTAINS": operator.contains,
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class IsMissing:
    """There is no value (or there is one). An unseen category is a value."""

    name: str
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Relation:
    """Both sides are known, and compare so.

    They are two numbers, two dates or two times; or, under `=` and `!=`, two inputs of text.
    """

    left: Formula
    op: Operator
    right: Formula
    or_unknown: bool = False  # it also holds if a side is missing; only in a `needs.Doubt`
    ignores_case: bool = False  # otherwise two texts are compared as they were typed


@dataclass(frozen=True, slots=True)
class HasNeeds:
    """An input is missing or unseen, or a step has needs. It stands only in a `needs.Doubt`."""

    name: str


@dataclass(frozen=True, slots=True)
class AllOf:
    """Build it with `conjoin`. With no parts it always holds."""

    parts: tuple["Predicate", ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    """Build it with `disjoin`. With no parts it never holds."""

    parts: tuple["Predicate", ...]


Atom: TypeAlias = Bound | Among | Matches | IsMissing | Relation | HasNeeds
Predicate: TypeAlias = Atom | AllOf | AnyOf
ALWAYS, NEVER = AllOf(()), AnyOf(())


def conjoin(parts: Iterable[Predicate]) -> Predicate:
    return _join(AllOf, NEVER, parts)


def disjoin(parts: Iterable[Predicate]) -> Predicate:
    return _join(AnyOf, ALWAYS, parts)


def _join(kind: type[AllOf | AnyOf], decisive: Predicate, parts: Iterable[Predicate]) -> Predicate:
    flat: list[Predicate] = []
    for part in parts:
        if part is decisive:
            return decisive
        flat += part.parts if isinstance(part, kind) else (part,)
    if not flat:
        return ALWAYS if kind is AllOf else NEVER
    return flat[0] if len(flat) == 1 else kind(tuple(flat))


def atoms(predicate: Predicate) -> Iterator[Atom]:
    if isinstance(predicate, (AllOf, AnyOf)):
        for part in predicate.parts:
            yield from atoms(part)
    else:
        yield predicate


def names_of(held: Predicate) -> tuple[str, ...]:
    if isinstance(held, (AllOf, AnyOf)):
        return tuple(dict.fromkeys(name for part in held.parts for name in names_of(part)))
    return names_used(held.left, held.right) if isinstance(held, Relation) else (held.name,)


def constants_in(atom: Atom) -> tuple[Value, ...]:
    match atom:
        case Bound(limit=limit):
            return (limit,)
        case Among(values=values):
            return values
        case Relation(left, _, right):
            return tuple(side for side in (left, right) if not isinstance(side, Name | Call))
        case Matches() | IsMissing() | HasNeeds():
            return ()
        case _:
            assert_never(atom)


class Branch(NamedTuple):
    """A rule, or a default, which holds `ALWAYS`."""

    when: Predicate
    value: Outcome
    label: str  # what decisions call it: its name, its position as `#3`, or `DEFAULT`
    confidence: float | None
    source: Rule | Default  # for its reason and bracket, and to show it to people


@dataclass(frozen=True)
class FirstMatch:
    """The name takes the value of the first branch that holds, and is missing if none does.

    A value of a category or of text is a fixed one, `NO_VALUE`, or the `Name` that it copies. The
    copy of an unseen category is missing.
    """

    name: str
    branches: tuple[Branch, ...]  # a default comes last
    uses: tuple[str, ...]


@dataclass(frozen=True)
class Sum:
    """From 0, the value of each branch that holds is added in turn.

    The sum is missing if one of those values is, or if it overflows. Unless it is exact, it then
    goes through `arithmetic.snap`, as a sum with a term for each branch.
    """

    name: str
    branches: tuple[Branch, ...]  # a default comes last
    uses: tuple[str, ...]
    is_exact: bool = False  # its amounts are such as 3 or 0.25, which floats add without error

    @cached_property
    def largest_amount(self) -> float | None:
        """If all amounts are fixed and have at most six decimals, this serves `snap` on any row."""
        amounts = [branch.value for branch in self.branches]
        sizes = [abs(a) for a in amounts if isinstance(a, float) and round(a, 6) == a]
        return max(sizes, default=0.0) if len(sizes) == len(amounts) else None


@dataclass(frozen=True)
class Collection:
    """The list of the values of the branches that hold, in order. No step uses it.

    For `top`, the branches are the rules of a sum, largest first, and the list has a `limit`.
    """

    name: str
    branches: tuple[Branch, ...]
    uses: tuple[str, ...]
    limit: int | None = None  # only the first so many values are kept


@dataclass(frozen=True)
class Computed:
    """A number or a date given by a formula."""

    name: str
    formula: Formula
    uses: tuple[str, ...]


Step: TypeAlias = FirstMatch | Sum | Collection | Computed


def copied_by(step: Step) -> tuple[str, ...]:
    """The names whose value, just as it is, a rule or default gives to this one."""
    values = (branch.value for branch in step.branches) if isinstance(step, FirstMatch) else ()
    return tuple(value.name for value in values if isinstance(value, Name))


@dataclass(frozen=True)
class Plan:
    inputs: Mapping[str, Column]  # by sorted name
    steps: Mapping[str, Step]  # each after those that it uses
    columns: Mapping[str, Column] = field(repr=False)  # the type of every input and step
    goal: str | None  # the step that gives the prediction, if one does; it need not be the last
    outputs: tuple[str, ...] = ()  # the steps that are given under their own names

    @property
    def results(self) -> tuple[str, ...]:
        """The goal and the outputs."""
        return tuple(dict.fromkeys(n for n in (self.goal, *self.outputs) if n is not None))

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The steps whose needs are a decision's: the goal, or else each final conclusion."""
        if self.goal is not None:
            return (self.goal,)
        # To list a sum's reasons is no use of it.
        steps = (s for s in self.steps.values() if not (isinstance(s, Collection) and s.limit))
        used = {name for step in steps for name in step.uses}
        return tuple(name for name in self.outputs if name not in used)

    @property
    def is_measurable(self) -> bool:
        """Whether the goal is a number, or a class that each rule names: what labels can judge."""
        if self.goal is None:
            return False
        kind = self.columns[self.goal].kind
        return kind == "number" or (kind == "category" and not copied_by(self.steps[self.goal]))

    @cached_property
    def outputs_with_rules(self) -> tuple[str, ...]:
        """The outputs whose deciding rule is given too, since it is not always the goal's."""

        def labels(name: str | None) -> list[str]:
            step = self.steps.get(name or "")
            return [branch.label for branch in step.branches] if type(step) is FirstMatch else []

        return tuple(name for name in self.outputs if labels(name) not in ([], labels(self.goal)))

    @cached_property
    def compared_texts(self) -> frozenset[str]:
        """The inputs of text that are searched, copied or compared with one another.

        Of these, every spelling counts, and not only those that the rules mention.
        """
        branches = (
            b for s in self.steps.values() if not isinstance(s, Computed) for b in s.branches
        )
        tests = (a for b in branches for a in atoms(b.when) if isinstance(a, Relation | Matches))
        names = (name for test in tests for name in names_of(test))
        copied = (name for step in self.steps.values() for name in copied_by(step))
        texts = (name for name in (*names, *copied) if self.columns[name].kind == "text")
        return frozenset(self.inputs.keys() & texts)

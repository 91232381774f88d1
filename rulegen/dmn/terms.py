"""What a FEEL expression stands for, in the terms of rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias
from xml.etree.ElementTree import Element

from rulegen.model.conditions import (
    MIRRORED,
    And,
    Between,
    Compare,
    Condition,
    Member,
    Or,
    Value,
    all_of,
    any_of,
    values_in,
)
from rulegen.model.statements import Outcome

# `any` is an input whose type only its use can tell. A duration is in days, and a period in months.
Sort: TypeAlias = Literal[
    "number", "date", "time", "timestamp", "duration", "period", "text", "boolean", "list", "null",
    "any",
]  # fmt: skip
# DMN's types, and those that Camunda adds.
SORTS: dict[str, Sort] = {
    "string": "text", "boolean": "boolean", "date": "date", "time": "time",
    "dateTime": "timestamp", "date and time": "timestamp",
    "number": "number", "integer": "number", "long": "number", "double": "number",
}  # fmt: skip
Guard: TypeAlias = Condition | bool


class Case(NamedTuple):
    when: Guard
    value: Outcome | None  # None is a null that the model states, unlike one where no case holds
    reason: str | None = None


@dataclass(frozen=True, eq=False)
class Scalar:
    """The value of the first case whose guard is true, else null."""

    sort: Sort
    cases: tuple[Case, ...]
    name: str | None = None  # what to call it, if rules have to

    @property
    def is_fixed(self) -> bool:
        """Whether it is one constant, name or formula."""
        return len(self.cases) == 1 and self.cases[0].when is True

    @property
    def value(self) -> Any:
        """The constant, name or formula of one that is fixed; None for null."""
        return self.cases[0].value if self.cases else None


class Truth(NamedTuple):
    """A boolean, which is null where neither guard is true."""

    true: Guard
    false: Guard


class Structure(NamedTuple):
    fields: dict[str, "Term"]


class Function(NamedTuple):
    """A business knowledge model, which is written out wherever it is called."""

    name: str
    logic: Element


class Lowered(NamedTuple):
    """The `lower case` of free text. Rules can test it, by reading that text in any case."""

    text: Scalar
    words: frozenset[str]  # the fixed texts that a copy may hold, whose case rules never forgive


class Unusable(NamedTuple):
    """An input that rules cannot hold. It is refused only if something uses it."""

    why: str


Term: TypeAlias = Scalar | Truth | Structure | Function | Lowered | Unusable
NULL = Scalar("null", ())


def fixed(sort: Sort, value: Outcome) -> Scalar:
    return Scalar(sort, (Case(True, value),))


def both(guards: Iterable[Guard]) -> Guard:
    parts = list(dict.fromkeys(guards))
    conditions = [part for part in parts if not isinstance(part, bool)]
    return False not in parts and (all_of(conditions) if conditions else True)


def either(guards: Iterable[Guard]) -> Guard:
    parts = list(dict.fromkeys(guards))
    conditions = [part for part in parts if not isinstance(part, bool)]
    return True in parts or (any_of(conditions) if conditions else False)


def negate(truth: Truth) -> Truth:
    return Truth(truth.false, truth.true)


def all_true(truths: Iterable[Truth]) -> Truth:
    found = list(truths)
    return Truth(both(t.true for t in found), either(t.false for t in found))


def any_true(truths: Iterable[Truth]) -> Truth:
    return negate(all_true(map(negate, truths)))


def tidy(guard: Guard) -> Guard:
    """The same guard with ranges and lists of values, as a person would write it."""
    return guard if isinstance(guard, bool) else _tidy(guard)


def _tidy(condition: Condition) -> Condition:
    if not isinstance(condition, And | Or):
        return condition
    is_and, parts = isinstance(condition, And), list[Condition]()
    for part in map(_tidy, condition.parts):
        joined = _join(parts[-1], part, is_and) if parts else None
        if joined:
            parts[-1] = joined
        else:
            parts.append(part)
    return all_of(parts) if is_and else any_of(parts)


def _join(one: Condition, other: Condition, is_and: bool) -> Condition | None:
    """One test that says what the two do, if there is one."""
    if (
        is_and
        and isinstance(one, Or)
        and isinstance(other, Or)
        and one.parts[1:] == other.parts[1:]
    ):
        first = _join(one.parts[0], other.parts[0], is_and)  # each is `x != v OR x IS MISSING`
        return first and Or((first, *one.parts[1:]))
    if not (isinstance(one, Compare | Member) and isinstance(other, Compare | Member)):
        return None
    if one.name != other.name:
        return None
    if (values := _values_listed(one, is_and)) and (more := _values_listed(other, is_and)):
        return Member(one.name, (*values, *more), negated=is_and)
    if is_and and isinstance(one, Compare) and isinstance(other, Compare):
        low_op = MIRRORED[one.op]
        if (low_op == "<" or low_op == "<=") and (other.op == "<" or other.op == "<="):
            return Between(one.name, one.value, low_op, other.op, other.value)
    return None


def _values_listed(test: Compare | Member, negated: bool) -> Sequence[Value]:
    if isinstance(test, Member):
        return test.values if test.negated == negated else ()
    return values_in(test) if test.op == ("!=" if negated else "=") and not test.alone else ()

"""The IF part of a rule: tests on named values, joined by NOT, AND and OR."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, time
from itertools import chain
from typing import Literal, TypeAlias, assert_never, cast

from rulegen.model.formulas import Formula, names_used
from rulegen.support.diagnostics import Span

Value: TypeAlias = float | date | time | str
Operator: TypeAlias = Literal["=", "!=", "<", "<=", ">", ">="]
Less: TypeAlias = Literal["<", "<="]
TextOperator: TypeAlias = Literal["STARTS WITH", "ENDS WITH", "CONTAINS"]

OPPOSITE: dict[Operator, Operator] = {
    "=": "!=", "!=": "=", "<": ">=", ">=": "<", "<=": ">", ">": "<=",
}  # fmt: skip
# With its sides swapped.
MIRRORED: dict[Operator, Operator] = {
    "=": "=", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<=",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Compare:
    """`income <= 4200`. Text, and categories that are not ranked, have no order."""

    name: str
    op: Operator
    value: Value
    span: Span | None = field(default=None, compare=False, repr=False)
    alone: bool = field(default=False, compare=False, repr=False)  # `flag`, for `flag = True`


@dataclass(frozen=True, slots=True)
class Between:
    """`1200 < income <= 4200`."""

    name: str
    low: Value
    low_op: Less
    high_op: Less
    high: Value
    span: Span | None = field(default=None, compare=False, repr=False)

    def bounds(self) -> tuple[Compare, Compare]:
        above: Operator = ">" if self.low_op == "<" else ">="
        return (
            Compare(self.name, above, self.low, self.span),
            Compare(self.name, self.high_op, self.high, self.span),
        )


@dataclass(frozen=True, slots=True)
class Member:
    """`housing IN (own, rent)`, or `NOT IN`."""

    name: str
    values: tuple[Value, ...]
    negated: bool = False
    span: Span | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Missing:
    """`income IS MISSING`, or `IS KNOWN`."""

    name: str
    negated: bool = False
    span: Span | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class TextTest:
    """`code STARTS WITH "E11"`."""

    name: str
    op: TextOperator
    text: str
    span: Span | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class FormulaTest:
    """`debt / income > 0.4`, `debt > income`, or a range with a formula in it."""

    sides: tuple[Formula, ...]
    ops: tuple[Operator, ...]  # one between each side and the next
    span: Span | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Not:
    part: "Condition"


@dataclass(frozen=True, slots=True)
class And:
    """Two or more parts, none of them an `And`: build it with `all_of`."""

    parts: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class Or:
    """Two or more parts, none of them an `Or`: build it with `any_of`."""

    parts: tuple["Condition", ...]


NameTest: TypeAlias = (
    Compare | Between | Member | Missing | TextTest
)  # of one name, against constants
Test: TypeAlias = NameTest | FormulaTest
Condition: TypeAlias = Test | Not | And | Or


def all_of(parts: Iterable[Condition]) -> Condition:
    return _join(And, parts)


def any_of(parts: Iterable[Condition]) -> Condition:
    return _join(Or, parts)


def _join(kind: type[And] | type[Or], parts: Iterable[Condition]) -> Condition:
    flat = [inner for part in parts for inner in (part.parts if isinstance(part, kind) else [part])]
    return flat[0] if len(flat) == 1 else kind(tuple(flat))


def preconditions(condition: Condition) -> tuple[Condition, ...]:
    """The parts that must all hold."""
    return condition.parts if isinstance(condition, And) else (condition,)


_COMPOUND = frozenset([And, Or, Not])


def each_test(condition: Condition) -> Iterator[Test]:
    if isinstance(condition, Not):
        return each_test(condition.part)
    parts = condition.parts if isinstance(condition, (And, Or)) else (condition,)
    if _COMPOUND.isdisjoint(map(type, parts)):  # as in most rules
        return iter(cast(tuple[Test, ...], parts))
    return chain.from_iterable(map(each_test, parts))


def each_name_test(condition: Condition) -> Iterator[NameTest]:
    return (test for test in each_test(condition) if not isinstance(test, FormulaTest))


def names_in(condition: Condition) -> tuple[str, ...]:
    names: dict[str, None] = {}
    for test in each_test(condition):
        if isinstance(test, FormulaTest):
            names |= dict.fromkeys(names_used(*test.sides))
        else:
            names[test.name] = None
    return tuple(names)


def values_in(test: Test) -> tuple[Value, ...]:
    match test:
        case Compare():
            return (test.value,)
        case Between():
            return (test.low, test.high)
        case Member():
            return test.values
        case Missing() | TextTest() | FormulaTest():
            return ()
        case _:
            assert_never(test)


def size(condition: Condition) -> int:
    """The number of bounds and membership tests. `OR x IS MISSING` is part of its test of x."""
    match condition:
        case Compare() | Member() | Missing() | TextTest():
            return 1
        case Between():
            return 2
        case And(parts):
            return sum(map(size, parts))
        case Or(parts):
            tested = {part.name for part in parts if isinstance(part, Compare | Between | Member)}
            attached = {Missing(name) for name in tested}
            return sum(size(part) for part in parts if part not in attached)
        case Not(part):
            return size(part)
        case FormulaTest(_, ops):
            return len(ops)
        case _:
            assert_never(condition)

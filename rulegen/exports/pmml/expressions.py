"""Formulas and sums as the derived fields of a PMML model, and conditions as its predicates."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import assert_never
from xml.etree.ElementTree import Element, SubElement

from rulegen.exports.common import ExportError, lowered_forms, membership, unused_name
from rulegen.exports.pmml.fields import Fields, apply, apply_if_known, apply_test, constant, field
from rulegen.model import arithmetic
from rulegen.model.conditions import Value
from rulegen.model.formulas import Call, Name
from rulegen.model.kinds import kind_of
from rulegen.model.statements import Outcome
from rulegen.plan.steps import (
    ALWAYS,
    NEVER,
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

_MOST_NESTED_RULES = 200
_SPECIAL_IN_PATTERNS, _ESCAPED = r"[\\.^$|?*+(){}[\]]", r"\\\g<0>"
_EPOCH, _MARCH_0_TO_EPOCH = date(1970, 1, 1), 719_468
OPERATORS = {
    "=": "equal", "!=": "notEqual", "<": "lessThan",
    "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual",
}  # fmt: skip

# Engines disagree about escapes in an Array.
_fits_array = re.compile(r'[^"\\\t\n\r]+').fullmatch


def no_decision(plan: Plan, name: str) -> str:
    """The stand-in for a missing category: JPMML raises where a RuleSet has no answer."""
    return unused_name("(no decision)", plan.columns[name].categories)


def _as_days(value: Value) -> Value:
    return float((value - _EPOCH).days) if isinstance(value, date) else value


def _calculate(function: str, expression: Element, number: float) -> Element:
    return apply(function, expression, constant(float(number), "number"))


class Scope:
    """`names` has the field of each input and concluded category. Numbers are added to `local`."""

    def __init__(self, plan: Plan, names: Mapping[str, str], fields: Fields, local: Element):
        self.names, self._plan, self._fields, self._local = dict(names), plan, fields, local

    def define(self, step: Step) -> None:
        match step:
            case Computed():
                value = self._expression(step.formula)
            case FirstMatch():
                value = self.first_of(step, [self._expression(b.value) for b in step.branches])
            case Sum():
                value = self._sum(step)
            case Collection():
                raise ExportError(
                    f"PMML has no lists, so it cannot give {step.name!r}. "
                    "The SQL and Python exports can"
                )
            case _:
                assert_never(step)
        self.names[step.name] = self._fields.derive(self._local, step.name, "number", value)

    def first_of(self, step: FirstMatch, values: Sequence[Element]) -> Element:
        if len(values) > _MOST_NESTED_RULES:
            raise ExportError(
                f"PMML would nest the {len(values):,} rules for the number {step.name!r} "
                f"within one another; the limit is {_MOST_NESTED_RULES}"
            )
        chosen = constant(None)
        for branch, value in reversed([*zip(step.branches, values, strict=True)]):
            chosen = self._if(branch.when, value, chosen)
        return chosen

    def _sum(self, step: Sum) -> Element:
        zero = constant(0, "number")
        addends = [self._if(b.when, self._expression(b.value), zero) for b in step.branches]
        if step.largest_amount is None:
            return self._add_up([*map(self._shorten, addends)])
        total = self._finite(apply("sum", zero, *addends))
        largest = constant(step.largest_amount, "number")
        return total if step.is_exact else self._snap(total, largest, len(addends))

    def _add_up(self, terms: Sequence[Element]) -> Element:
        total = terms[0]
        for term in terms[1:]:  # PMML's `sum` would pass over one that is missing
            total = self._finite(apply("+", total, term))
        sizes = [apply_if_known("abs", term) for term in terms]
        return self._snap(total, apply("max", *sizes) if sizes[1:] else sizes[0], len(terms))

    def _snap(self, total: Element, largest: Element, terms: int) -> Element:
        """`arithmetic.snap`."""
        number = self._shorten(total)
        small = self._if_smaller(number, arithmetic.SNAPS_BELOW)
        scaled = _calculate("+", _calculate("*", small, arithmetic.MILLIONTHS), 0.5)
        near = self._shorten(_calculate("/", self._floor(scaled), arithmetic.MILLIONTHS))
        gap = apply_if_known("abs", self._shorten(apply("-", number, near)))
        error = _calculate("*", gap, arithmetic.precision(terms))
        return apply("if", apply_test("lessOrEqual", error, largest), near, number)

    def _round(self, number: Element, places: float) -> Element:
        """`arithmetic.rounded`. PMML's own `round` takes -2.5 up."""
        scale, (up, down) = 10.0 ** abs(places), "*/" if places >= 0 else "/*"
        small = self._if_smaller(number, arithmetic.WHOLE_FROM / 10.0**places)
        scaled = self._shorten(_calculate(up, apply_if_known("abs", small), scale))
        whole, half = self._shorten(self._floor(scaled)), constant(0.5, "number")
        if places > 0:
            slack = _calculate("*", scaled, arithmetic.TIE_SLACK)
            half = apply("-", half, _calculate("min", slack, arithmetic.MOST_TIE_SLACK))
        is_up = apply_test("greaterOrEqual", apply("-", scaled, whole), half)
        nearest = apply("if", is_up, _calculate("+", whole, 1), whole)
        size, zero = self._shorten(_calculate(down, nearest, scale)), constant(0, "number")
        signed = apply("if", apply_test("lessThan", number, zero), apply("-", zero, size), size)
        return apply("if", apply("isMissing", small), number, signed)

    def _floor(self, expression: Element) -> Element:
        """PMML's own `floor` gives only small whole numbers."""
        number = self._shorten(expression)
        nearest = self._shorten(apply_if_known("rint", number))
        is_above = apply_test("greaterThan", nearest, number)
        return apply("if", is_above, _calculate("-", nearest, 1), nearest)

    def _divide(self, number: Element, divisor: int) -> tuple[Element, Element]:
        """The whole quotient, and the remainder."""
        number = self._shorten(number)
        quotient = self._shorten(self._floor(_calculate("/", number, divisor)))
        return quotient, self._shorten(apply("-", number, _calculate("*", quotient, divisor)))

    def _months_and_days(self, day: Element) -> tuple[Element, Element]:
        """The whole months since the year 0, and the days since the start of the month.

        PMML has no function for them. Years are taken to start in March, so that a leap day is
        last, and the months then repeat their lengths in fives, which have 153 days.
        """

        def quarters(days: Element) -> Element:
            return _calculate("+", _calculate("*", days, 4), 3)

        centuries, rest = self._divide(quarters(_calculate("+", day, _MARCH_0_TO_EPOCH)), 146_097)
        years, rest = self._divide(quarters(self._divide(rest, 4)[0]), 1461)
        months, rest = self._divide(
            _calculate("+", _calculate("*", self._divide(rest, 4)[0], 5), 2), 153
        )
        years = apply("+", _calculate("*", centuries, 100), years)
        since_march = apply("+", _calculate("*", years, 12), months)
        return _calculate("+", since_march, 2), self._divide(rest, 5)[0]

    def _whole_periods(self, *ends: Element, months_each: int) -> Element:
        """As `arithmetic.whole_months`."""
        start, end = (
            apply("+", months, _calculate("/", days, 32))
            for months, days in map(self._months_and_days, ends)
        )
        span, zero = self._shorten(apply("-", end, start)), constant(0, "number")
        whole = self._divide(apply_if_known("abs", span), months_each)[0]
        return apply("if", apply_test("lessThan", span, zero), apply("-", zero, whole), whole)

    def _if_smaller(self, number: Element, limit: float) -> Element:
        """The number, or missing if its size reaches the limit."""
        is_small = apply_test("lessThan", apply_if_known("abs", number), constant(limit, "number"))
        return self._shorten(apply("if", is_small, number))

    def _if(self, predicate: Predicate, value: Element, otherwise: Element) -> Element:
        return value if predicate is ALWAYS else apply("if", self.test(predicate), value, otherwise)

    def as_stored(self, predicate: Predicate) -> Predicate:
        """A test of a category, in terms of the texts that its field holds."""
        if isinstance(predicate, Bound | Among) and self._is_computed_date(predicate.name):
            if isinstance(predicate, Bound):
                return replace(predicate, limit=_as_days(predicate.limit))
            return replace(predicate, values=tuple(map(_as_days, predicate.values)))
        if not isinstance(predicate, Among | IsMissing):
            return predicate
        plan, name, negated = self._plan, predicate.name, predicate.negated
        has_stand_in = name in plan.steps and not plan.columns[name].is_numeric
        stand_in = (no_decision(plan, name),) if has_stand_in else ()
        if isinstance(predicate, IsMissing):
            return Among(name, stand_in, negated) if stand_in else predicate
        values, negated = membership(predicate, plan)
        return Among(name, (*values, *stand_in * negated), negated) if values else NEVER

    def _is_computed_date(self, name: str) -> bool:
        return name in self._plan.steps and self._plan.columns[name].kind == "date"

    def test(self, predicate: Predicate) -> Element:
        """True or false, and never missing."""
        match predicate := self.as_stored(predicate):
            case AllOf(()) | AnyOf(()):
                return constant(str(isinstance(predicate, AllOf)).lower(), "boolean")
            case AllOf(parts) | AnyOf(parts):
                return apply("and" if type(predicate) is AllOf else "or", *map(self.test, parts))
            case IsMissing(name, negated):
                return apply("isNotMissing" if negated else "isMissing", field(self.names[name]))
            case Among(name, values, negated):
                listed = (constant(value, kind_of(value, {})) for value in values)
                return apply_test(
                    "isNotIn" if negated else "isIn", field(self.names[name]), *listed
                )
            case Bound(name, op, limit):
                return apply_test(
                    OPERATORS[op], field(self.names[name]), constant(limit, kind_of(limit, {}))
                )
            case Relation(Name(one), _, Name(other)) if self._plan.columns[one].kind == "text":
                sides = (self._comparable(name, predicate.ignores_case) for name in (one, other))
                return apply_test(OPERATORS[predicate.op], *sides)
            case Relation(left, operator, right):
                return apply_test(OPERATORS[operator], *map(self._expression, (left, right)))
            case Matches():
                return self._matches(predicate)
            case HasNeeds():
                raise ExportError("PMML does not give needs")
            case _:
                assert_never(predicate)

    def _comparable(self, name: str, ignores_case: bool) -> Element:
        clean = field(self.names[name])
        if ignores_case:
            padded = constant(r"^(-?(0|[1-9][0-9]*))\.0+$")
            lowered = apply_if_known("lowercase", clean)
            return apply_if_known("replace", lowered, padded, constant("$1"))
        column = self._plan.columns[name]
        if column.is_boolean or not column.categories:
            return clean
        return apply("if", apply("isNotMissing", clean), apply_if_known("trimBlanks", field(name)))

    def _matches(self, test: Matches) -> Element:
        value, texts = field(self.names[test.name]), [test.text]
        if test.ignores_case:
            value, texts = apply_if_known("lowercase", value), lowered_forms(test.text)
        # The brackets keep outer spaces, which a Constant would lose.
        pattern = f"({'|'.join(re.sub(_SPECIAL_IN_PATTERNS, _ESCAPED, text) for text in texts)})"
        pattern = "^" * (test.op == "STARTS WITH") + pattern + "$" * (test.op == "ENDS WITH")
        found = apply_if_known("matches", value, constant(pattern))
        return apply_test("equal", found, constant(str(not test.negated).lower(), "boolean"))

    def _shorten(self, expression: Element) -> Element:
        """The number in a form that is short enough to repeat."""
        return field(self.derive(expression)) if len(expression) else expression

    def _finite(self, expression: Element) -> Element:
        """Missing in place of an infinity or NaN."""
        for part in expression.iter("Apply"):
            part.set("invalidValueTreatment", "asMissing")
        name, largest = self.derive(expression), constant(sys.float_info.max, "number")
        return apply(
            "if",
            apply_test("lessOrEqual", apply_if_known("abs", field(name)), largest),
            field(name),
        )

    def derive(self, expression: Element, kind: str = "number") -> str:
        return self._fields.derive(self._local, "part", kind, expression)

    def _expression(self, formula: Outcome) -> Element:
        """In a formula, a date is its days since 1970."""
        if isinstance(formula, Name):
            value = field(self.names[formula.name])
            if formula.name in self._plan.steps or self._plan.columns[formula.name].kind != "date":
                return value
            epoch = Element("Constant", dataType="integer")
            epoch.text = str(_EPOCH.year)
            return field(self.derive(apply_if_known("dateDaysSinceYear", value, epoch)))
        if isinstance(formula, date):
            return constant(_as_days(formula), "number")
        if not isinstance(formula, Call):
            return constant(formula, kind_of(formula, self._plan.columns))
        function, arguments = formula.function, formula.arguments
        zero = constant(0, "number")
        parts = [self._shorten(self._expression(argument)) for argument in arguments]
        match function:
            case "+" | "-" | "*" | "exp" | "^":
                return self._finite(apply_if_known("pow" if function == "^" else function, *parts))
            case "/":
                divisor = apply("if", apply_test("notEqual", parts[1], zero), parts[1])
                return self._finite(apply("/", parts[0], divisor))
            case "log":
                return apply("if", apply_test("greaterThan", *parts, zero), apply("ln", *parts))
            case "neg":
                return apply("-", zero, *parts)
            case "abs" | "min" | "max":
                return apply_if_known(function, *parts)
            case "sum":
                return self._add_up(parts)
            case "missing":
                return constant(None)
            case "days":
                return apply("-", *parts)
            case "shift":
                day = self._shorten(self._finite(apply("+", *parts)))
                first, last = self._expression(date.min), self._expression(date.max)
                limits = (
                    apply_test("greaterOrEqual", day, first),
                    apply_test("lessOrEqual", day, last),
                )
                return apply("if", apply("and", *limits), day)
            case "year":
                return self._divide(self._months_and_days(*parts)[0], 12)[0]
            case "month":
                return _calculate("+", self._divide(self._months_and_days(*parts)[0], 12)[1], 1)
            case "weekday":
                return _calculate("+", self._divide(_calculate("+", parts[0], 3), 7)[1], 1)
            case "years" | "months":
                return self._whole_periods(*parts, months_each=12 if function == "years" else 1)
            case "floor":
                return self._floor(*parts)
            case "ceil":
                return apply("-", zero, self._floor(apply("-", zero, *parts)))
            case "round":
                places = arguments[1] if arguments[1:] else 0.0
                assert isinstance(places, float)
                return self._round(parts[0], places)
            case "top":
                raise AssertionError("a plan has a collection in place of top")
            case _:
                assert_never(function)


def add_predicate(parent: Element, predicate: Predicate, scope: Scope) -> None:
    match predicate := scope.as_stored(predicate):
        case AllOf(()) | AnyOf(()):
            SubElement(parent, str(isinstance(predicate, AllOf)))
        case AllOf(parts) | AnyOf(parts):
            operator = "and" if isinstance(predicate, AllOf) else "or"
            compound = SubElement(parent, "CompoundPredicate", booleanOperator=operator)
            for part in parts:
                add_predicate(compound, part, scope)
        case Bound(name, op, limit):
            compare(parent, scope.names[name], op, limit)
        case Among(name, values, negated):
            _among(parent, scope.names[name], values, negated)
        case IsMissing(name, negated):
            operator = "isNotMissing" if negated else "isMissing"
            SubElement(parent, "SimplePredicate", field=scope.names[name], operator=operator)
        case Matches() | Relation() | HasNeeds():
            compare(parent, scope.derive(scope.test(predicate), "boolean"), "=", "true")
        case _:
            assert_never(predicate)


def compare(parent: Element, name: str, op: str, value: Value) -> None:
    SubElement(parent, "SimplePredicate", field=name, operator=OPERATORS[op], value=str(value))


def _among(parent: Element, name: str, values: Sequence[Value], negated: bool) -> None:
    if len(values) > 1 and all(isinstance(text, str) and _fits_array(text) for text in values):
        operator = "isNotIn" if negated else "isIn"
        test = SubElement(parent, "SimpleSetPredicate", field=name, booleanOperator=operator)
        SubElement(test, "Array", type="string").text = " ".join(f'"{text}"' for text in values)
        return
    if len(values) > 1:
        parent = SubElement(parent, "CompoundPredicate", booleanOperator="and" if negated else "or")
    for value in values:
        compare(parent, name, "!=" if negated else "=", value)

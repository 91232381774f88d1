"""FEEL expressions and unary tests as terms."""

import math
import re
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time
from typing import Any, cast

from lark import Tree

from rulegen.dmn.comparisons import compare, search_text, truth_of
from rulegen.dmn.definitions import Definitions, common_sort
from rulegen.dmn.parsing import Unsupported, name_in, parse_feel, string_in
from rulegen.dmn.terms import (
    NULL,
    Case,
    Function,
    Lowered,
    Scalar,
    Sort,
    Structure,
    Term,
    Truth,
    Unusable,
    all_true,
    any_true,
    both,
    fixed,
    negate,
    tidy,
)
from rulegen.language.limits import MAX_DEPTH
from rulegen.model.columns import FALSE, TRUE
from rulegen.model.conditions import FormulaTest, Operator, TextOperator
from rulegen.model.formulas import MOST_PLACES, Call, Name
from rulegen.model.formulas import operands as operands_of
from rulegen.support.diagnostics import did_you_mean

Scope = Mapping[str, Term]
# A function, its arguments by position and by name, and what to call its result.
Invoke = Callable[[Function, Sequence[Term], Mapping[str, Term], str | None], Term]

# FEEL's name for a function, and then the rule language's, with how many arguments it takes.
_FUNCTIONS = {
    "abs": ("abs", 1), "floor": ("floor", 1), "ceiling": ("ceil", 1), "exp": ("exp", 1),
    "log": ("log", 1), "round half up": ("round", 2), "min": ("min", None), "max": ("max", None),
}  # fmt: skip
# The function that makes each of these from text.
_TEMPORAL_SORTS = {
    "date": "date", "time": "time", "timestamp": "date and time", "duration": "duration",
    "period": "duration",
}  # fmt: skip
# Beside plain arithmetic: a function, the sorts of its operands, and the sort that it gives.
_WITH_DATES: dict[tuple[str, ...], Sort] = {
    ("-", "date", "date"): "duration",
    ("-", "date", "duration"): "date",
    ("+", "date", "duration"): "date",
    ("+", "duration", "date"): "date",
    ("*", "duration", "number"): "duration",
    ("*", "number", "duration"): "duration",
    ("months", "date", "date"): "period",
}
_MOST_TEXTS = 10_000


class Expressions:
    """Reads FEEL in one scope. To Camunda, a name that the scope lacks is an input."""

    def __init__(
        self,
        scope: Scope,
        definitions: Definitions,
        invoke: Invoke,
        fields: Sequence[str],
        is_camunda: bool = False,
    ) -> None:
        self.scope, self.definitions = scope, definitions
        self._invoke, self._fields, self.is_camunda = invoke, fields, is_camunda

    def within(self, names: dict[str, Term]) -> "Expressions":
        scope = ChainMap(names, cast(Any, self.scope))
        return Expressions(scope, self.definitions, self._invoke, self._fields, self.is_camunda)

    def value(self, text: str, name: str | None = None) -> Term:
        """`name` is what its result is to be called."""
        return self._term(parse_feel(text, "expression", self.scope, self._fields), name)

    def values(self, text: str) -> list[Tree[Any]]:
        """The items of a list of allowed values."""
        return cast(list[Tree[Any]], parse_feel(text, "tests", self.scope, self._fields).children)

    def constant(self, item: Tree[Any]) -> object:
        """The value of an item, if it is a plain literal."""
        if item.data not in ("number", "string", "constant", "minus"):
            return None
        return self.definitions.scalar(self._term(item)).value

    def matches(self, subject: Term, text: str) -> Truth:
        """Whether the subject passes an input entry."""
        if text in ("", "-"):
            return Truth(True, False)
        inner, tests = self.within({"?": subject}), self.values(text)
        if len(tests) == 1 and tests[0].data == "call" and tests[0].children[0] == "not":
            return negate(inner._passes(subject, cast(Any, tests[0].children[2:-1])))
        return inner._passes(subject, tests)

    def choice(self, test: Term, then: Term, otherwise: Term) -> Term:
        if isinstance(test, Scalar) and test.sort not in ("boolean", "null", "any"):
            raise Unsupported(f"the test of an if is a {test.sort}, not a boolean")
        guard = tidy(truth_of(test, self.definitions).true)
        if isinstance(then, Structure) and isinstance(otherwise, Structure):
            names = dict.fromkeys([*then.fields, *otherwise.fields])
            parts = ((n, then.fields.get(n, NULL), otherwise.fields.get(n, NULL)) for n in names)
            return Structure({name: self.choice(test, one, other) for name, one, other in parts})
        first, second = self.unify([then, otherwise], "any")
        cases = [case._replace(when=both([guard, case.when])) for case in first.cases]
        sort = second.sort if first.sort == "null" else first.sort
        gap = [] if first.cases and first.cases[-1].when is True else [Case(guard, None)]
        return Scalar(sort, (*cases, *gap, *second.cases, Case(True, None)))

    def unify(self, terms: Sequence[Term], usual: Sort) -> list[Scalar]:
        """Alternative values, which must be of one type: the `usual` one if none of them tells."""
        sort = common_sort((self.definitions.scalar(term).sort for term in terms), usual)
        return [self.definitions.scalar(term, sort) for term in terms]

    def _passes(self, subject: Term, tests: Sequence[Tree[Any]]) -> Truth:
        return any_true(self._passes_one(subject, test) for test in tests)

    def _passes_one(self, subject: Term, test: Tree[Any]) -> Truth:
        parts: list[Any] = test.children
        if test.data == "bound":
            return self._compare(subject, parts[0], parts[1])
        if test.data == "interval":
            low = self._compare(subject, ">=" if parts[0] == "[" else ">", parts[1])
            return all_true(
                [low, self._compare(subject, "<=" if parts[3] == "]" else "<", parts[2])]
            )
        if test.data == "group":
            return self._passes(subject, parts[1].children)
        if any(test.scan_values(lambda token: token == "?")):
            return truth_of(self._term(test), self.definitions)
        value = self._term(test)
        if not (self.is_camunda and isinstance(value, Truth)):
            return compare(subject, "=", value, self.definitions)
        # Camunda passes an entry that is true, as well as one that equals the subject.
        is_value = not isinstance(subject, Unusable | Lowered)
        if not is_value or self.definitions.scalar(subject).sort != "boolean":
            return value
        return any_true([value, compare(subject, "=", value, self.definitions)])

    def _compare(self, subject: Term, op: str, tree: Tree[Any]) -> Truth:
        sign = cast(Operator, op.replace("==", "="))
        return compare(subject, sign, self._term(tree), self.definitions)

    def _term(self, tree: Tree[Any], name: str | None = None, is_duration: bool = False) -> Term:
        """`is_duration` says that it is used as one, so inputs that it subtracts are dates."""
        parts: list[Any] = tree.children
        match tree.data:
            case "number":
                if math.isinf(number := float(parts[0])):
                    raise Unsupported(f"the number {parts[0][:20]} is too large")
                return fixed("number", number)
            case "string":
                return fixed("text", string_in(parts[0]))
            case "temporal":
                return _read_temporal(string_in(parts[0]))
            case "constant":
                return (
                    NULL
                    if parts[0] == "null"
                    else fixed("boolean", TRUE if parts[0] == "true" else FALSE)
                )
            case "name":
                return self._look_up(name_in(parts[0]))
            case "path":
                field = name_in(parts[1])
                return self._field(self._term(parts[0], is_duration=field == "days"), field)
            case "call":
                return self._call(name_in(parts[0]), parts[2:-1], name)
            case "group" if parts[0] == "(" and len(parts[1].children) == 1:
                return self._term(parts[1].children[0], name, is_duration)
            case "minus":
                return self._arithmetic("neg", [self._term(parts[1])])
            case "arithmetic":
                function = "^" if parts[1] == "**" else str(parts[1])
                terms = [self._term(parts[0]), self._term(parts[2])]
                if is_duration and function == "-":
                    terms = [self.definitions.scalar(term, "date") for term in terms]
                return self._arithmetic(function, terms)
            case "compare":
                return self._compare(self._term(parts[0]), parts[1], parts[2])
            case "between":
                subject = self._term(parts[0])
                return all_true(
                    [
                        self._compare(subject, ">=", parts[1]),
                        self._compare(subject, "<=", parts[2]),
                    ]
                )
            case "within":
                return self._passes_one(self._term(parts[0]), parts[1])
            case "conjunction" | "disjunction":
                truths = (truth_of(self._term(part), self.definitions) for part in parts)
                return all_true(truths) if tree.data == "conjunction" else any_true(truths)
            case "choice":
                return self.choice(*map(self._term, parts))
            case _:
                raise Unsupported(
                    "a list or a range can be tested for, but is not supported as a value"
                )

    def _look_up(self, name: str) -> Term:
        if name in self.scope:
            return self.scope[name]
        if self.is_camunda and name != "?":
            return fixed("any", Name(name))
        raise Unsupported(f"nothing is called {name!r}{did_you_mean(name, self.scope)}")

    def _field(self, owner: Term, field: str) -> Term:
        if isinstance(owner, Structure):
            return owner.fields.get(field, NULL)
        scalar = self.definitions.scalar(owner)
        if scalar.sort == "any":
            if not scalar.is_fixed or scalar.value.name in self.definitions.inputs:
                why = "of an input that is also used as one value"
                raise Unsupported(f"the property {field} {why} is not supported")
            return fixed("any", Name(f"{scalar.value.name}.{field}"))
        if scalar.sort == "null":
            return NULL
        if (scalar.sort, field) == ("duration", "days"):
            return Scalar("number", scalar.cases)
        if scalar.sort in ("date", "timestamp") and field in ("year", "month", "weekday"):
            day = self.definitions.operand(scalar).value
            if not isinstance(day, datetime):
                return fixed("number", Call(cast(Any, field), (day,))) if day else NULL
        is_span = scalar.sort == "period" and scalar.is_fixed and isinstance(scalar.value, Call)
        if is_span and field in ("years", "months"):
            years = Call("years", scalar.value.arguments)
            months = Call("-", (scalar.value, Call("*", (12.0, years))))
            return fixed("number", years if field == "years" else months)
        raise Unsupported(f"the property {field} of a {scalar.sort} is not supported")

    def _call(self, name: str, arguments: list[Tree[Any]], result: str | None) -> Term:
        placed = [self._term(argument) for argument in arguments if argument.data != "named"]
        pairs: list[Any] = [argument.children for argument in arguments if argument.data == "named"]
        if isinstance(function := self.scope.get(name), Function):
            named = {name_in(key): self._term(value) for key, value in pairs}
            return self._invoke(function, placed, named, result)
        match name, placed:
            case _ if pairs:
                pass
            case "not", [term]:
                return negate(truth_of(term, self.definitions))
            case "lower case", [term]:
                return self.definitions.lower(term)
            case "sqrt", [term]:
                return self._arithmetic("^", [term, fixed("number", 0.5)])
            case "modulo", [number, divisor]:
                times = self._arithmetic("floor", [self._arithmetic("/", placed)])
                return self._arithmetic("-", [number, self._arithmetic("*", [divisor, times])])
            case "decimal", [number, places]:
                return self._round_half_even(number, places)
            case "starts with" | "ends with" | "contains", [whole, part]:
                return search_text(whole, cast(TextOperator, name.upper()), part, self.definitions)
            case _, [Scalar("text", (Case(True, str(text)),))] if name in _TEMPORAL_SORTS.values():
                if name == "date and time" and "T" not in text:
                    return _read_temporal(f"{text}T00:00:00")
                if _TEMPORAL_SORTS[(value := _read_temporal(text)).sort] == name:
                    return value
            case "date", [term]:  # of a timestamp, or of a date that a process holds as text
                day = self.definitions.operand(term, "date")
                if day.sort in ("date", "timestamp") and isinstance(day.value, Name | Call):
                    return fixed("date", day.value)
            case "years and months duration", [_, _]:
                return self._arithmetic("months", placed)
            case _, [_, *others] if name in _FUNCTIONS:
                own, takes = _FUNCTIONS[name]
                if len(placed) == takes or (takes is None and others):
                    return self._arithmetic(own, placed)
        raise Unsupported(f"the function {name}, with these arguments, is not supported")

    def _round_half_even(self, number: Term, places: Term) -> Term:
        """Rules round a half away from zero. Rounding half the number gives the even neighbour."""
        value, scale = (self.definitions.operand(term, "number") for term in (number, places))
        usual = self.definitions.scalar(self._arithmetic("round", [value, scale]))
        if usual is NULL:
            return NULL
        distance = Call("abs", (Call("-", (value.value, usual.value)),))
        is_tie = FormulaTest((distance, float(f"5e{-1 - int(scale.value)}")), ("=",))
        even = Call("*", (2.0, Call("round", (Call("/", (value.value, 2.0)), scale.value))))
        return Scalar("number", (Case(is_tie, even, "A half goes to the even digit"), *usual.cases))

    def _arithmetic(self, function: str, terms: Sequence[Term]) -> Term:
        sorts = {self.definitions.scalar(term).sort for term in terms}
        if function == "+" and "text" in sorts and sorts <= {"text", "any"}:
            return self._join(*(self.definitions.operand(term, "text") for term in terms))
        has_span = not sorts.isdisjoint(("duration", "period"))
        is_of_dates = "date" in sorts or function == "months" or (has_span and function != "*")
        operands = [self.definitions.operand(t, "date" if is_of_dates else "number") for t in terms]
        sorts = {operand.sort for operand in operands}
        if "null" in sorts:
            return NULL
        sort = _WITH_DATES.get((function, *(operand.sort for operand in operands)))
        if (sorts == {"number"} and function != "months") or (
            sorts == {"date"} and function in ("min", "max")
        ):
            sort = operands[0].sort
        if sort is None:
            raise Unsupported(f"{function} on a {' and a '.join(sorted(sorts))} is not supported")
        formulas = tuple(operand.value for operand in operands)
        if function == "round" and formulas[1] not in range(-MOST_PLACES, MOST_PLACES + 1):
            raise Unsupported(f"rounding is supported to a fixed scale of up to {MOST_PLACES}")
        if function == "neg" and isinstance(formulas[0], float):
            return fixed("number", 0.0 - formulas[0])
        call = Call(cast(Any, function), formulas)
        # A name ends a long formula, which the rule language would refuse.
        is_long = sum(1 for _ in operands_of(call)) >= MAX_DEPTH
        name = f"{self.definitions.decision}.part" if is_long else None
        return Scalar(sort, (Case(True, call),), name)

    def _join(self, left: Scalar, right: Scalar) -> Scalar:
        """Text joined to text, for each value that the two can have."""
        starts, ends = self.definitions.spell_out(left), self.definitions.spell_out(right)
        if len(starts) * len(ends) > _MOST_TEXTS:
            raise Unsupported(f"joining these texts gives over {_MOST_TEXTS:,} values")
        pairs = ((start, end) for start in starts for end in ends)
        cases = (Case(both([a.when, b.when]), f"{a.value}{b.value}") for a, b in pairs)
        return Scalar("text", (*cases, Case(True, None)))


def _read_temporal(text: str) -> Scalar:
    day, clock = "[0-9]{4}-[0-9]{2}-[0-9]{2}", "[0-9]{2}:[0-9]{2}:[0-9]{2}"
    try:
        if re.fullmatch(day, text):
            return fixed("date", date.fromisoformat(text))
        if re.fullmatch(clock + r"(\.[0-9]{1,6})?", text):
            return fixed("time", time.fromisoformat(text))
        if re.fullmatch(f"{day}T{clock}", text):
            return fixed("timestamp", datetime.fromisoformat(text))
    except ValueError:
        raise Unsupported(f"there is no date or time {text}") from None
    if span := re.fullmatch(r"(-?)P([0-9]{1,9})D", text):
        return fixed("duration", float(span[1] + span[2]))
    if span := re.fullmatch(r"P(?=.)(?:([0-9]{1,9})Y)?(?:([0-9]{1,9})M)?", text):
        return fixed("period", 12.0 * int(span[1] or 0) + int(span[2] or 0))
    raise Unsupported(
        f"{text!r} is not a date, a time with no zone, or a duration in whole days or months"
    )

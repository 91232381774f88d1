"""Whether each test, formula and conclusion fits the types of its names."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date, time
from functools import lru_cache
from typing import TypeAlias, assert_never

from rulegen.language.printing.printer import format_formula
from rulegen.language.spelling import format_category, format_name, format_value
from rulegen.model.columns import Column
from rulegen.model.conditions import (
    Between,
    Compare,
    Condition,
    FormulaTest,
    Member,
    Missing,
    NameTest,
    Test,
    TextTest,
    Value,
    each_test,
    names_in,
    values_in,
)
from rulegen.model.formulas import (
    DATE_FUNCTIONS,
    MOST_PLACES,
    NO_VALUE,
    Call,
    Formula,
    Name,
    names_used,
    top_of,
)
from rulegen.model.kinds import is_whole, kind_of
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Default, Rule, Statement
from rulegen.support.diagnostics import Diagnostic, Span, nearest
from rulegen.support.display import counted

# Where a name or value stands within a test or statement.
Locate: TypeAlias = Callable[[Test | Statement, Value], Span | None]

_LONGEST_MISSPELLING = 200  # comparing longer words is slow, and nobody typed them
_LISTED = 8
_NUMBER_OR_DATE = re.compile(r"[-+.0-9][-+.0-9eE:]*")
_EXAMPLES = {"number": "4200 or -0.5", "date": "2024-12-31", "time": "09:30"}
_ARGUMENTS = {"min": (2, math.inf), "max": (2, math.inf), "round": (1, 2)}
_DATE_EXAMPLES = {"years": "years(born, today)", "months": "months(opened, today)"}
_WITH_DAYS = {
    ("date", "+", "number"),
    ("number", "+", "date"),
    ("date", "-", "number"),
    ("date", "-", "date"),
}
_TOP = "it stands alone in a LET, as in LET reasons = top(score, 4)"
_OPERATORS = ("+", "-", "*", "/", "^")


def suggestion(word: str, known: Iterable[str]) -> str | None:
    close = nearest(word, known) if len(word) <= _LONGEST_MISSPELLING else None
    return None if close is None else f"did you mean {close!r}?"


class TypeChecker:
    def __init__(self, columns: Mapping[str, Column], locate: Locate, base: RuleBase | None):
        self._columns, self._locate, self._base = columns, locate, base
        self._categories = lru_cache(None)(lambda name: frozenset(columns[name].categories))

    def condition(self, condition: Condition) -> Iterator[Diagnostic]:
        for test in each_test(condition):
            names = names_in(test) if isinstance(test, FormulaTest) else (test.name,)
            if unusable := [fault for name in names if (fault := self._unusable(test, name))]:
                yield unusable[0]
            elif isinstance(test, FormulaTest):
                yield from self._formula_test(test)
            else:
                yield from self._name_test(test, self._columns[test.name])

    def conclusion(self, decider: Rule | Default) -> Iterator[Diagnostic]:
        """`decider` has one conclusion."""
        column, outcome = self._columns[decider.concludes], decider.outcome
        if outcome == NO_VALUE:
            return
        if column.is_numeric and not isinstance(outcome, str):
            yield from self.formula(outcome, decider.span, column)
        elif isinstance(outcome, Name) and column.kind != "list":
            yield from self._copy_faults(self._columns[outcome.name], column, decider.span)
        elif not isinstance(outcome, str):
            hint = f"to conclude a number, declare OUTPUT {format_name(column.name)}: number"
            if isinstance(outcome, Name) and not self._columns[outcome.name].is_numeric:
                hint = "a list takes only fixed values; copy to an output of its own"
            yield Diagnostic(
                "wrong-type", f"{column.name!r} is {self._type_of(column)}", decider.span, hint
            )
        elif column.is_numeric:
            yield _mismatch(column, outcome, self._locate(decider, outcome))
        elif column.categories and outcome not in self._categories(column.name):
            fault = _unknown_category(column, outcome, self._locate(decider, outcome))
            if outcome in self._columns:
                fault = replace(fault, help=f"to copy its value, write `{outcome}`", fix=None)
            yield fault

    def _type_of(self, column: Column) -> str:
        """As the file has it. Within rules, booleans and concluded text are categories."""
        declared = self._base.declarations.get(column.name) if self._base else None
        return "a boolean" if column.boolean else _a((declared.column if declared else column).kind)

    def _copy_faults(self, source: Column, copy: Column, span: Span | None) -> Iterator[Diagnostic]:
        name = format_name(source.name)
        if source.kind not in ("category", "text"):
            message = (
                f"{copy.name!r} is {self._type_of(copy)}, but {name} is {self._type_of(source)}"
            )
            hint = "a conclusion has one type, so its other values must be of that type too"
        elif source.undeclared and source.is_boolean:
            message, hint = f"{name} may be text or a boolean", f"declare INPUT {name}: boolean"
        elif copy.kind == "category" and (
            source.kind == "text" or not set(source.categories) <= set(copy.categories)
        ):
            message = f"{name} can have values that {copy.name!r} cannot"
            hint = f"declare both alike, or declare OUTPUT {format_name(copy.name)}: text"
        else:
            return
        yield Diagnostic("wrong-type", message, span, hint)

    def formula(self, formula: Formula, span: Span | None, column: Column) -> Iterator[Diagnostic]:
        """The faults of a formula that gives this column its value."""
        if column.kind == "list":
            yield from self._top_faults(formula, span, column)
        elif not column.is_numeric:
            message = (
                f"{column.name!r} is {self._type_of(column)}, but a LET gives a number or a date"
            )
            hint = f"to copy a value, write DEFAULT {format_name(column.name)} = `name`"
            yield Diagnostic("wrong-type", message, span, hint)
        elif found := self._formula_fault(formula, span, column.kind):
            yield found
        elif column.whole and not is_whole(formula, self._columns):
            message = f"{column.name!r} is an integer, but {format_formula(formula)} may not be"
            yield Diagnostic("wrong-type", message, span, "round it, or declare a number")

    def _top_faults(
        self, formula: Formula, span: Span | None, column: Column
    ) -> Iterator[Diagnostic]:
        top = top_of(formula)
        total = self._base.lists.get(top.sum) if self._base and top else None
        if top is None and isinstance(formula, Call) and formula.function == "top":
            yield from filter(None, [self._formula_fault(formula, span, "number")])
        elif top is None:
            message = f"{column.name!r} is a list, and the only formula that gives one is top"
            yield Diagnostic("wrong-type", message, span, _TOP)
        elif not (total and total.adds and self._columns[top.sum].kind == "number"):
            sums = (n for n, found in self._base.lists.items() if found.adds) if self._base else ()
            message = f"top ranks the rules of a sum, but no rule adds a number to {top.sum!r}"
            yield Diagnostic("wrong-type", message, span, suggestion(top.sum, sums) or _TOP)
        else:
            for label, rule in zip(total.labels, total.rules, strict=False):
                if isinstance(rule.outcome, Name | Call):
                    message = f"top ranks fixed amounts, but rule {label} adds a formula"
                    hint = "keep that rule in a second sum, and add the two with LET"
                    yield Diagnostic("bad-formula", message, rule.span, hint)

    def _unusable(self, test: Test, name: str) -> Diagnostic | None:
        if name not in self._columns:
            message, hint = f"no column named {name!r}", suggestion(name, self._columns)
            return Diagnostic("unknown-column", message, self._locate(test, name), hint)
        if self._columns[name].kind == "list":
            hint = "count the items with a second conclusion, such as flags += 1, and test that"
            return Diagnostic(
                "wrong-type", f"{name!r} is a list, which no rule can test", test.span, hint
            )
        return None

    def _name_test(self, test: NameTest, column: Column) -> Iterator[Diagnostic]:
        if not (column.is_numeric or column.ranked) and is_ordering(test):
            yield self._no_order_fault(test, column, values_in(test)[0])
        elif isinstance(test, TextTest):
            yield from filter(None, [self._text_test_fault(test, column)])
        elif isinstance(test, Member) and not test.values:
            yield Diagnostic("bad-value", "IN needs at least one value", test.span)
        elif isinstance(test, Compare) and test.alone and not column.is_boolean:
            hint = f"compare it with something, or declare INPUT {format_name(test.name)}: boolean"
            yield Diagnostic("wrong-type", f"{test.name!r} is not a boolean", test.span, hint)
        else:
            for value in values_in(test):
                if not _fits(value, column):
                    yield _mismatch(column, value, self._locate(test, value))
                elif column.kind == "category" and value not in self._categories(test.name):
                    fault = _unknown_category(column, str(value), self._locate(test, value))
                    if isinstance(test, Compare) and value in self._columns:
                        fault = replace(fault, help=f"to compare two names, write `{value}`")
                    yield fault

    def _text_test_fault(self, test: TextTest, column: Column) -> Diagnostic | None:
        if column.is_numeric or column.is_boolean:
            what = "true or false" if column.is_boolean else self._type_of(column)
            message = f"{test.op} is for text, but {test.name!r} is {what}"
            hint = f"if it is a code, declare INPUT {format_name(test.name)}: text"
            if column.kind == "text":
                hint = "text that is compared only with True or False is read as a boolean"
            return Diagnostic("wrong-type", message, test.span, hint)
        if not test.text:
            hint = f"for any text at all, write {format_name(test.name)} IS KNOWN"
            return Diagnostic("bad-value", f"{test.op} needs some text", test.span, hint)
        return self._copy_test_fault(test, test.name)

    def _formula_test(self, test: FormulaTest) -> Iterator[Diagnostic]:
        faults = [self._call_fault(s, test.span) for s in test.sides if isinstance(s, Call)]
        faults += [self._copy_test_fault(test, name) for name in names_in(test)]
        if any(faults):
            yield next(filter(None, faults))
            return
        kinds = [kind_of(side, self._columns) for side in test.sides]
        named = [self._columns[side.name] for side in test.sides if isinstance(side, Name)]
        if len({"text" if kind == "category" else kind for kind in kinds}) > 1:
            sides = (
                f"{format_formula(s)} is {_a(k)}" for s, k in zip(test.sides, kinds, strict=True)
            )
            hint = "both sides of a test have one type; INPUT declares a name's type"
            yield Diagnostic("wrong-type", ", but ".join(sides), test.span, hint)
        elif kinds[0] in ("text", "category") and is_ordering(test):
            if unranked := [column for column in named if not column.ranked]:
                yield self._no_order_fault(test, unranked[0], None)
            elif len({column.categories for column in named}) > 1:
                message, hint = "these have different categories", "declare the same for both"
                yield Diagnostic("no-order", message, test.span, hint)

    def _copy_test_fault(self, test: Test, name: str) -> Diagnostic | None:
        """The engines keep every spelling of an input, but not of a copy."""
        if self._columns[name].kind != "text" or not self._base or name not in self._base.lists:
            return None
        message = f"{name!r} is a copy of text, which takes only =, != and IN with fixed values"
        return Diagnostic("wrong-type", message, test.span, "test the input that it copies")

    def _formula_fault(self, formula: Formula, span: Span | None, wanted: str) -> Diagnostic | None:
        if isinstance(formula, Call) and (fault := self._call_fault(formula, span)):
            return fault
        kind = kind_of(formula, self._columns)
        if kind == wanted and (
            isinstance(formula, Name | Call) or _fits(formula, Column("", kind))
        ):
            return None
        message = f"{format_formula(formula)} is {_a(kind)}, not {_a(wanted)}"
        hint = (
            "arithmetic takes numbers; a date minus a date gives days, and a date plus days a date"
        )
        if (kind, wanted) == ("number", "date") and names_used(formula):
            hint += "; if an input here is a date, declare it so with INPUT"
        if kind == "time":
            hint = "a time of day can be compared, but not computed with or given as a result"
        if isinstance(formula, Name) and self._columns[formula.name].is_boolean:
            message = f"{format_formula(formula)} is true or false, not {_a(wanted)}"
            hint = f"test it, as in IF {format_formula(formula)} THEN score += 2"
        return Diagnostic("wrong-type", message, span, hint)

    def _call_fault(self, formula: Call, span: Span | None) -> Diagnostic | None:
        function, arguments = formula.function, formula.arguments
        if function == "top":
            message = "top gives a list, not a number"
            if top_of(formula) is None:
                message = "top takes the name of a sum, and a whole number of 1 or more"
            return Diagnostic("bad-formula", message, span, _TOP)
        if function == "missing":
            hint = "it stands alone in a conclusion, as in THEN rate = MISSING"
            return Diagnostic("bad-formula", "MISSING cannot stand here", span, hint)
        usual = 2 if function in (*_OPERATORS, *_DATE_EXAMPLES) else 1
        least, most = _ARGUMENTS.get(function, (usual, usual))
        if not least <= len(arguments) <= most:
            example = {"round": "round(x) or round(x, 2)", **_DATE_EXAMPLES}.get(
                function, f"{function}({'a, b' if least > 1 else 'x'})"
            )
            message = f"{function} cannot take {counted(len(arguments), 'argument')}"
            return Diagnostic("bad-formula", message, span, f"write {example}")
        if (
            function == "round"
            and arguments[1:]
            and arguments[1] not in range(-MOST_PLACES, MOST_PLACES + 1)
        ):
            hint = f"the places are a whole number from -{MOST_PLACES} to {MOST_PLACES}"
            return Diagnostic("bad-formula", "round cannot take these places", span, hint)
        kinds: list[str] = [kind_of(part, self._columns) for part in arguments]
        if function in ("min", "max"):
            kinds = [kind_of(formula, self._columns)] * len(kinds)
        elif (kinds[0], function, kinds[-1]) not in _WITH_DAYS:
            kinds = ["date" if function in DATE_FUNCTIONS else "number"] * len(kinds)
        pairs = zip(arguments, kinds, strict=True)
        return next(filter(None, (self._formula_fault(p, span, kind) for p, kind in pairs)), None)

    def _no_order_fault(self, test: Test, column: Column, value: Value | None) -> Diagnostic:
        name, base = column.name, self._base
        hint = "list the values with IN (...)"
        if base and name in base.lists and name not in base.declarations:
            hint = f"it would be a number if all its values were; or {hint}"
        elif column.kind == "category":
            hint = f"declare the categories in order, as in {{low < medium < high}}, or {hint}"
        elif base and name not in base.declarations:
            words = [
                c for c in column.categories if not _NUMBER_OR_DATE.fullmatch(c) and c != value
            ]
            hint = "compare it with numbers only or with dates only, and without quotes"
            if words:
                hint = f"it is text because it is also compared with {words[0]!r}"
        return Diagnostic(
            "no-order", f"{name!r} is {self._type_of(column)} with no order", test.span, hint
        )


def _a(kind: str) -> str:
    return "text" if kind == "text" else f"a {kind}"


def is_ordering(test: Test) -> bool:
    match test:
        case Compare():
            return test.op not in ("=", "!=")
        case FormulaTest():
            return test.ops[0] not in ("=", "!=")
        case Between():
            return True
        case Member() | Missing() | TextTest():
            return False
        case _:
            assert_never(test)


def _fits(value: Value, column: Column) -> bool:
    if column.kind == "number":
        return isinstance(value, (float, int)) and math.isfinite(value)
    return (
        type(value) is {"date": date, "time": time}[column.kind]
        if column.is_numeric
        else isinstance(value, str)
    )


def _mismatch(column: Column, value: Value, span: Span | None) -> Diagnostic:
    hint = "give the value as text"
    if column.is_numeric:
        hint = f"write a {column.kind} like {_EXAMPLES[column.kind]}, without quotes"
    message = f"{column.name!r} is {_a(column.kind)}, but {format_value(value)} is not"
    return Diagnostic("wrong-type", message, span, hint)


def _unknown_category(column: Column, value: str, span: Span | None) -> Diagnostic:
    shown = [format_category(category) for category in column.categories[:_LISTED]]
    listed = ", ".join([*shown, "..."] if len(column.categories) > _LISTED else shown)
    meant = nearest(value, column.categories) if len(value) <= _LONGEST_MISSPELLING else None
    hint = f"its categories are {listed}" if meant is None else f"did you mean {meant!r}?"
    fix = None if meant is None else format_category(meant)
    return Diagnostic(
        "unknown-category", f"{column.name!r} is never {value!r}", span, hint, fix=fix
    )

"""The types of the names that a file does not declare, told from how its rules use them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, time
from itertools import permutations

from rulegen.model.columns import Column, Kind
from rulegen.model.conditions import Condition, FormulaTest, Value, each_test, values_in
from rulegen.model.formulas import Call, Formula, Name, names_used
from rulegen.model.statements import Default, Rule


def concluded_column(
    name: str,
    declared: Column | None,
    deciders: Sequence[Rule | Default],
    outcomes: tuple[str, ...],
) -> Column:
    """`outcomes` are the categories or items that the deciders conclude."""
    if declared is None:
        is_list = any(d.sign != "=" and isinstance(d.outcome, str) for d in deciders)
        column = Column(name, "list" if is_list else "category" if outcomes else "number", outcomes)
        return replace(column, boolean=column.is_boolean)
    if declared.kind in ("text", "list"):
        return replace(
            declared, kind="list" if declared.kind == "list" else "category", categories=outcomes
        )
    return declared


def infer_types(
    known: Mapping[str, Column], conditions: Iterable[Condition], computed_with: Iterable[str]
) -> dict[str, Column]:
    """The known columns and every other name. Text gets the values that it is compared with."""
    mentioned: dict[str, dict[Value, None]] = defaultdict(dict)
    formula_tests = []
    for test in (test for condition in conditions for test in each_test(condition)):
        if isinstance(test, FormulaTest):
            formula_tests.append(test)
        else:
            mentioned[test.name].update(dict.fromkeys(values_in(test)))
    columns = dict(known)
    for name, values in mentioned.items():
        if values:
            columns.setdefault(name, _of_kind(name, kind_of(next(iter(values)), columns)))
    for test in formula_tests:
        _type_sides(test, columns)
        for one, other in permutations((s.name for s in test.sides if isinstance(s, Name)), 2):
            if columns[one].kind == "category":
                mentioned[other].update(dict.fromkeys(columns[one].categories))
    for name in computed_with:
        columns.setdefault(name, Column(name, "number"))
    for name, values in mentioned.items():
        column = columns.setdefault(name, _of_kind(name, "text"))
        if column.kind == "text":
            columns[name] = replace(column, categories=tuple(map(str, values)))
    return columns


def kind_of(formula: Formula | str, columns: Mapping[str, Column]) -> Kind:
    if isinstance(formula, Name):
        return columns[formula.name].kind
    if isinstance(formula, date | time):
        return "date" if isinstance(formula, date) else "time"
    return "text" if isinstance(formula, str) else "number"


def is_whole(formula: Formula, columns: Mapping[str, Column]) -> bool:
    """Whether its value is sure to have no fraction."""
    if isinstance(formula, Name):
        return columns[formula.name].whole or columns[formula.name].kind == "date"
    if not isinstance(formula, Call):
        return not isinstance(formula, float) or formula.is_integer()
    function, arguments = formula.function, formula.arguments
    if function in ("round", "floor", "ceil"):
        return all(isinstance(places, float) and places <= 0 for places in arguments[1:])
    return function not in ("/", "^", "exp", "log") and all(is_whole(a, columns) for a in arguments)


def _type_sides(test: FormulaTest, columns: dict[str, Column]) -> None:
    """A name that stands alone takes the type of the other side; in arithmetic it is a number."""
    typed = (s for s in test.sides if not isinstance(s, Name) or s.name in columns)
    fallback: Kind = "text" if test.ops[0] in ("=", "!=") else "number"
    kind = next((kind_of(side, columns) for side in typed), fallback)
    for side in test.sides:
        for name in names_used(side):
            columns.setdefault(name, _of_kind(name, "number" if isinstance(side, Call) else kind))


def _of_kind(name: str, kind: Kind) -> Column:
    is_text = kind in ("text", "category", "list")
    return Column(name, "text", undeclared=True) if is_text else Column(name, kind)

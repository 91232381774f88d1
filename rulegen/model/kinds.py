"""The types of the names that a file does not declare, told from how its rules use them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, time
from itertools import chain, permutations
from typing import TYPE_CHECKING

from rulegen.model.columns import Column, Kind
from rulegen.model.conditions import Condition, FormulaTest, TextTest, Value, each_test, values_in
from rulegen.model.formulas import DATE_FUNCTIONS, Call, Formula, Name, names_used

if TYPE_CHECKING:
    from rulegen.model.rulebase import RuleList


def infer_types(
    declared: Mapping[str, Column], lists: Mapping[str, "RuleList"], conditions: Iterable[Condition]
) -> dict[str, Column]:
    """The type of every name. Text gets the values that it is compared with.

    Each of the `lists` comes after those that it uses.
    """
    mentioned: dict[str, dict[Value, None]] = defaultdict(dict)
    relations, searched = [], []
    for test in (test for condition in conditions for test in each_test(condition)):
        if isinstance(test, FormulaTest):
            relations.append(test)
        else:
            mentioned[test.name].update(dict.fromkeys(values_in(test)))
            if isinstance(test, TextTest):
                searched.append(test.name)

    kinds = _Kinds({name: column.kind for name, column in declared.items()})
    for name, found in lists.items():
        if found.outcomes or found.adds or found.top:
            kinds.setdefault(name, "text" if found.outcomes or found.top else "number")
    for name, values in mentioned.items():
        if values:
            kinds.setdefault(name, kind_of(next(iter(values)), {}))
    for name in searched:
        kinds.setdefault(name, "text")
    kinds.spread(lists, relations)

    columns = dict(declared)
    for name in (*mentioned, *kinds):
        if name not in columns and name not in lists:
            kind = kinds.get(name, "text")
            is_text = kind in ("text", "category", "list")
            columns[name] = Column(name, "text", undeclared=True) if is_text else Column(name, kind)
    for name, found in lists.items():
        columns[name] = _concluded_column(found, declared.get(name), columns)

    for name, found in reversed([*lists.items()]):  # a test of a copy is a test of its source too
        for source in names_used(*found.formulas) if columns[name].kind == "text" else ():
            mentioned[source].update(mentioned[name])
    for test in relations:  # text that is compared with categories or a boolean is read like them
        for one, other in permutations((s.name for s in test.sides if isinstance(s, Name)), 2):
            if columns[one].kind == "category":
                mentioned[other].update(dict.fromkeys(columns[one].categories))
            elif {str(value).lower() for value in mentioned[one]} <= {"true", "false"}:
                mentioned[other] = mentioned[other] or dict(mentioned[one])
    for name, values in mentioned.items():
        if columns[name].kind == "text":
            known = dict.fromkeys([*columns[name].categories, *map(str, values)])
            columns[name] = replace(columns[name], categories=tuple(known))
    compared = (names_used(*test.sides) for test in relations)
    copied = (names_used(*found.formulas) for found in lists.values())
    pairs = (names for names in compared if all(columns[n].kind == "text" for n in names))
    for name in {*chain(*pairs, *copied)} - lists.keys():
        if columns[name].kind == "text":
            columns[name] = replace(columns[name], keeps_spelling=True)
    return columns


def _concluded_column(
    found: "RuleList", declared: Column | None, columns: Mapping[str, Column]
) -> Column:
    name = found.name
    if declared and declared.kind not in ("text", "list"):
        return declared
    usual = declared or Column(name, "text")
    if usual.kind == "list" or (not declared and (found.top or (found.adds and found.outcomes))):
        return replace(usual, kind="list", categories=found.outcomes)
    kinds = [kind_of(formula, columns) for formula in found.formulas]
    is_copy = not (found.let or found.adds) and ("text" in kinds or "category" in kinds)
    if not (declared or found.outcomes or is_copy):
        return Column(name, "date" if kinds[:1] == ["date"] and not found.adds else "number")
    sources = [columns[formula.name] for formula in found.formulas if isinstance(formula, Name)]
    copied = (c for source in sources if source.kind == "category" for c in source.categories)
    categories = tuple(dict.fromkeys([*found.outcomes, *copied]))
    if "text" in kinds:
        return replace(usual, categories=categories)
    column = replace(usual, kind="category", categories=categories)
    return replace(column, boolean=column.is_boolean and not declared)


class _Kinds(dict[str, Kind]):
    """What is known so far of each name."""

    def spread(self, lists: Mapping[str, "RuleList"], relations: Sequence[FormulaTest]) -> None:
        """Give a kind to every name in a formula: from its neighbours, or else the usual one."""
        definitions = [[Name(n), *found.formulas] for n, found in lists.items() if found.formulas]
        groups: list[Sequence[Formula]] = [*definitions, *(test.sides for test in relations)]
        lets = (found.let.formula for found in lists.values() if found.let)
        calls = (formula for group in groups for formula in group if isinstance(formula, Call))
        ordered = (
            side for test in relations if test.ops[0] not in ("=", "!=") for side in test.sides
        )
        self._settle(groups)
        for name in names_used(*calls, *lets, *ordered):
            if name not in self and name not in lists:
                self[name] = "number"
        self._settle(groups)
        for name in names_used(*(formula for group in groups for formula in group)):
            self.setdefault(name, "text")

    def _settle(self, groups: Sequence[Sequence[Formula]]) -> None:
        """The formulas of a group have one kind."""
        known = -1
        while known < len(self):
            known = len(self)
            for group in groups:
                self._expect_all(group, None)

    def _expect_all(self, formulas: Sequence[Formula], kind: Kind | None) -> None:
        kind = kind or next(filter(None, map(self._known, formulas)), None)
        for formula in formulas:
            self._expect(formula, kind)

    def _expect(self, formula: Formula, kind: Kind | None) -> None:
        if isinstance(formula, Name) and kind:
            self.setdefault(formula.name, kind)
        elif not isinstance(formula, Call):
            return
        elif formula.function in ("min", "max"):
            self._expect_all(formula.arguments, kind)
        elif formula.function in ("+", "-") and len(formula.arguments) == 2:
            left, right = formula.arguments
            known = self._known(left), self._known(right), kind
            fitting = [form for form in _FORMS[formula.function] if _fits(form, known)]
            for place, side in enumerate(formula.arguments):
                options = {form[place] for form in fitting}
                self._expect(side, options.pop() if len(options) == 1 else None)
        else:
            takes: Kind = "date" if formula.function in DATE_FUNCTIONS else "number"
            self._expect_all(formula.arguments, takes)

    def _known(self, formula: Formula) -> Kind | None:
        if not isinstance(formula, Call):
            return self.get(formula.name) if isinstance(formula, Name) else kind_of(formula, {})
        if formula.function in ("min", "max"):
            return next(filter(None, map(self._known, formula.arguments)), None)
        if formula.function not in _FORMS or len(formula.arguments) != 2:
            return "number"
        known = (*map(self._known, formula.arguments), None)
        results = {form[2] for form in _FORMS[formula.function] if _fits(form, known)}
        return results.pop() if len(results) == 1 else None


# The kinds of the left side, the right side and the result that each sign allows.
_FORMS: dict[str, list[tuple[Kind, Kind, Kind]]] = {
    "+": [("number", "number", "number"), ("date", "number", "date"), ("number", "date", "date")],
    "-": [("number", "number", "number"), ("date", "number", "date"), ("date", "date", "number")],
}


def _fits(form: Sequence[Kind], known: Sequence[Kind | None]) -> bool:
    return all(kind in (None, wanted) for wanted, kind in zip(form, known, strict=True))


def kind_of(formula: Formula | str, columns: Mapping[str, Column]) -> Kind:
    if isinstance(formula, Name):
        return columns[formula.name].kind
    if isinstance(formula, date | time):
        return "date" if isinstance(formula, date) else "time"
    if not isinstance(formula, Call):
        return "text" if isinstance(formula, str) else "number"
    if formula.function in ("+", "-", "min", "max", "shift"):
        are_dates = [kind_of(argument, columns) == "date" for argument in formula.arguments]
        if are_dates == [True, False] if formula.function == "-" else any(are_dates):
            return "date"
    return "number"


def is_whole(formula: Formula, columns: Mapping[str, Column]) -> bool:
    """Whether its value is sure to have no fraction."""
    if isinstance(formula, Name):
        return columns[formula.name].whole or columns[formula.name].kind == "date"
    if not isinstance(formula, Call):
        return not isinstance(formula, float) or formula.is_integer()
    function, arguments = formula.function, formula.arguments
    if function in ("round", "floor", "ceil"):
        return all(isinstance(places, float) and places <= 0 for places in arguments[1:])
    if function in DATE_FUNCTIONS or kind_of(formula, columns) == "date":
        return True
    return function not in ("/", "^", "exp", "log") and all(is_whole(a, columns) for a in arguments)

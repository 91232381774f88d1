"""Reading the documents that `documents` writes. Each fault is named with its place."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, dataclass, is_dataclass, replace
from datetime import date, time
from functools import cache
from types import NoneType
from typing import Any, Literal, NoReturn, TypeVar, get_args, get_origin, get_type_hints

from rulegen.exports.documents import FORMAT, VERSION, keyed_fields
from rulegen.language.typecheck import is_ordering
from rulegen.language.validate import validate
from rulegen.model.columns import TYPES, Column
from rulegen.model.conditions import (
    Between,
    Compare,
    Condition,
    FormulaTest,
    Less,
    Member,
    Missing,
    Not,
    Operator,
    TextOperator,
    TextTest,
    all_of,
    any_of,
    each_test,
    names_in,
)
from rulegen.model.formulas import NO_VALUE, Call, Formula, Name, WrittenFunction, names_used
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import (
    Conclusion,
    Declaration,
    Default,
    Learned,
    Let,
    Outcome,
    Role,
    Rule,
    Setting,
    Sign,
    Statement,
    conclusions,
)
from rulegen.support.diagnostics import RuleFileError, RulegenError, did_you_mean

T = TypeVar("T")

_MAX_NESTING = 100
_STATEMENTS: dict[str, type[Statement]] = {
    "let": Let,
    "learned": Learned,
    "rule": Rule,
    "default": Default,
}
_hints = cache(get_type_hints)


@dataclass(frozen=True, slots=True)
class _Node:
    """A part of the document, and the way to it."""

    value: Any
    origin: str
    path: str = ""
    depth: int = 0

    def fail(self, problem: str) -> NoReturn:
        raise RulegenError(": ".join(filter(None, (self.origin, self.path.strip("."), problem))))

    def fail_expecting(self, what: str) -> NoReturn:
        found = "nothing" if self.value is None else repr(self.value)[:60]
        self.fail(f"expected {what}, found {found}")

    def keys(self) -> list[str]:
        if not isinstance(self.value, Mapping):
            self.fail_expecting("a mapping")
        return [_Node(key, self.origin, self.path).text() for key in self.value]

    def only(self, *known: str) -> None:
        for key in self.keys():
            if key not in known:
                self.fail(f"unknown key {key!r}{did_you_mean(key, known)}")

    def __getitem__(self, key: str) -> "_Node":
        if not isinstance(self.value, Mapping):
            self.fail_expecting("a mapping")
        if self.depth > _MAX_NESTING:
            raise RulegenError(f"{self.origin}: it is nested more than {_MAX_NESTING} deep")
        return _Node(self.value.get(key), self.origin, f"{self.path}.{key}", self.depth + 1)

    def each(self, read: Callable[["_Node"], T]) -> tuple[T, ...]:
        if not isinstance(self.value, list) or not self.value:
            self.fail_expecting("a list of one or more items")
        return tuple(
            read(_Node(item, self.origin, f"{self.path}[{place}]", self.depth))
            for place, item in enumerate(self.value)
        )

    def text(self) -> str:
        return self.value if isinstance(self.value, str) else self.fail_expecting("text in quotes")

    def line(self) -> str:
        """Once saved, the second line of a comment would be read as rules."""
        return (
            self.fail_expecting("one line of text")
            if re.search("[\r\n]", self.text())
            else self.text()
        )

    def one_of(self, choices: Iterable[str]) -> Any:
        options = tuple(choices)
        return self.value if self.value in options else self.fail_expecting(f"one of {options}")

    def flag(self) -> bool:
        word = str(self.value or False).lower()
        return word == "true" if word in ("true", "false") else self.fail_expecting("true or false")

    def number(self) -> float:
        plain = re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?", str(self.value))
        if not plain or not math.isfinite(float(plain[0])):
            self.fail_expecting("a number")
        return float(plain[0])

    def share(self) -> float:
        return (
            self.number()
            if 0 <= self.number() <= 1
            else self.fail_expecting("a number from 0 to 1")
        )

    def count(self) -> int:
        digits = re.fullmatch(r"([0-9]{1,30})(\.0)?", str(self.value))
        return int(digits[1]) if digits else self.fail_expecting("a count")

    def day(self) -> date:
        try:
            return date.fromisoformat(str(self.value))
        except ValueError:
            self.fail_expecting("a date such as 2024-01-31")

    def clock(self) -> time:
        parts = re.fullmatch(
            r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?", str(self.value)
        )
        return (
            time.fromisoformat(parts[0]) if parts else self.fail_expecting("a time such as 09:30")
        )


_CONSTANTS: dict[str, Callable[[_Node], Any]] = {
    "number": _Node.number, "date": _Node.day, "time": _Node.clock,
}  # fmt: skip


def from_text(text: str, form: str, origin: str) -> RuleBase:
    if form == "yaml":
        from rulegen.data.yaml_files import parse_yaml

        return from_document(parse_yaml(text, origin), origin)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RulegenError(f"{origin} is not valid JSON: {error}") from None
    return from_document(document, origin)


def from_document(document: object, origin: str = "<document>") -> RuleBase:
    """The rules that a document holds. Scalars may all be text, as `parse_yaml` leaves them."""
    root = _Node(document, origin)
    if not isinstance(document, Mapping) or document.get("format") != FORMAT:
        root.fail(f'not rules exported by rulegen: there is no "format": "{FORMAT}"')
    if (version := root["version"].count()) != VERSION:
        root.fail(f"the format is version {version}, and this rulegen reads version {VERSION}")
    base = _part(root, RuleBase, "format", "version", "generator")
    if errors := [found for found in validate(base) if found.severity == "error"]:
        raise RuleFileError(errors, origin, "")
    for place, statement in enumerate(base.statements):
        if isinstance(statement, Rule | Default) and (fault := _unwritable(statement, base)):
            _Node(None, origin, f"statements[{place}]").fail(fault)
    return base


def _unwritable(decider: Rule | Default, base: RuleBase) -> str | None:
    """What a document can say, but the rules would mean otherwise once saved as text."""
    seen = set()
    for name, outcome, _ in conclusions(decider):
        if name in seen:
            return f"{name!r} is concluded twice"
        if isinstance(outcome, float | date) and not _stays_a_number(name, base):
            return f"to conclude a number, declare {name!r} as an output of the type number"
        seen.add(name)
    return None


def _stays_a_number(name: str, base: RuleBase) -> bool:
    """In text, fixed numbers alone are categories, unless something computes with them."""
    found = base.lists[name]
    if name in base.declarations or found.adds:
        return True
    if any(isinstance(formula, Name | Call) for formula in found.formulas):
        return True
    tests = (test for rule in base.rules for test in each_test(rule.condition))
    return any(name in names_used(*other.formulas) for other in base.lists.values()) or any(
        name in names_in(test) and (is_ordering(test) or _computes(test)) for test in tests
    )


def _computes(test: Condition) -> bool:
    return isinstance(test, FormulaTest) and any(isinstance(side, Call) for side in test.sides)


def _part(node: _Node, kind: type[T], /, *other_keys: str, **given: Any) -> T:
    """The part of the model, from the mapping of those of its fields that are not `given`."""
    of: type = kind
    known, hints = keyed_fields(of), _hints(of)
    node.only(*(key for key, field in known.items() if field.name not in given), *other_keys)
    for key, field in known.items():
        child = node[key]
        is_stated = field.default is MISSING or child.value not in (None, [])
        if is_stated and field.name not in given:
            read = _BY_KEY.get(key)
            given[field.name] = read(child) if read else _read_as(child, hints[field.name])
    return kind(**given)


def _read_as(node: _Node, hint: Any) -> Any:
    if hint in _BY_TYPE:
        return _BY_TYPE[hint](node)
    if isinstance(hint, type) and is_dataclass(hint):
        return _part(node, hint)
    if get_origin(hint) is Literal:
        return node.one_of(get_args(hint))
    if get_origin(hint) is tuple:
        return node.each(lambda item: _read_as(item, get_args(hint)[0]))
    if NoneType not in get_args(hint) and isinstance(node.value, Mapping):
        return _condition(node)  # a comment's anchor
    return _read_as(node, get_args(hint)[0])


def _statement(node: _Node) -> Statement:
    word = node["statement"].one_of([*map(str.lower, get_args(Role)), *_STATEMENTS])
    if word in _STATEMENTS:
        return _part(node, _STATEMENTS[word], "statement")
    usual = TYPES.get(node["type"].one_of([*TYPES, "category"]), Column("", "category"))
    keys = ("statement", "type", *keyed_fields(Declaration))
    column = _part(node, Column, *keys, kind=usual.kind, whole=usual.whole, boolean=usual.boolean)
    if (node["type"].value == "category") != bool(column.categories or column.ranked):
        node["categories"].fail("these are listed for the type category, and for no other")
    column = replace(column, categories=column.categories or usual.categories)
    if column.kind == "category" and not column.categories:
        node["categories"].fail_expecting("a list of one or more items")
    keys = ("statement", *keyed_fields(Column))
    return _part(node, Declaration, *keys, column=column, role=word.upper())


def _setting(node: _Node) -> Setting:
    if isinstance(node.value, Mapping):
        return {key: _setting(node[key]) for key in node.keys() or node.fail_expecting("a setting")}
    return node.each(_Node.text) if isinstance(node.value, list) else node.text()


def _conclusion(node: _Node) -> Conclusion:
    node.only(*Conclusion._fields)
    sign: Sign = "=" if node["sign"].value is None else node["sign"].one_of(get_args(Sign))
    return Conclusion(node["concludes"].text(), _outcome(node["outcome"]), sign)


def _outcome(node: _Node) -> Outcome:
    return _formula(node) if isinstance(node.value, Mapping) else node.text()


def _formula(node: _Node) -> Formula:
    keys = node.keys()
    for key, read in _CONSTANTS.items():
        if key in keys:
            node.only(key)
            constant: Formula = read(node[key])
            return constant
    if "name" in keys:
        return _part(node, Name)
    node.only("function", "arguments")
    if node["function"].value == "missing":
        return NO_VALUE
    return Call(
        node["function"].one_of(get_args(WrittenFunction)), node["arguments"].each(_formula)
    )


def _condition(node: _Node) -> Condition:
    keys = node.keys()
    if "not" in keys:
        node.only("not")
        return Not(_condition(node["not"]))
    for key, join in (("all", all_of), ("any", any_of)):
        if key in keys:
            node.only(key)
            return join(node[key].each(_condition))
    return _formula_test(node) if "sides" in keys else _test(node)


def _formula_test(node: _Node) -> FormulaTest:
    node.only("sides", "tests")
    sides = node["sides"].each(_formula)
    if len(sides) not in (2, 3):
        node["sides"].fail_expecting("two sides, or three for a range")
    ops = node["tests"].each(lambda op: op.one_of(get_args(Operator if len(sides) == 2 else Less)))
    if len(ops) != len(sides) - 1:
        node["tests"].fail_expecting("a test between each side and the next")
    return FormulaTest(sides, ops)


def _test(node: _Node) -> Condition:
    orders = (*get_args(Operator), "between")
    searches = [*map(str.lower, get_args(TextOperator))]
    test = node["test"].one_of((*orders, "in", "not in", "is missing", "is known", *searches))
    if test in searches:
        node.only("name", "test", "value")
        return TextTest(node["name"].text(), test.upper(), node["value"].text())
    if test in ("is missing", "is known"):
        return _part(node, Missing, "test", negated=test == "is known")
    readers = _CONSTANTS | {"text": _Node.text}
    read = readers[node["type"].one_of(readers)]
    if test in ("in", "not in"):
        values = node["values"].each(read)
        return _part(node, Member, "test", "type", "values", values=values, negated=test != "in")
    if test == "between":
        low, high = read(node["low"]), read(node["high"])
        return _part(node, Between, "test", "type", "low", "high", low=low, high=high)
    return _part(node, Compare, "type", "value", value=read(node["value"]))


def _score_ranges(node: _Node) -> tuple[tuple[float, int], ...]:
    rows = dict(node.each(lambda one: (one["score"].number(), one["rows"].count())))
    return tuple(sorted(rows.items()))


_BY_TYPE: dict[Any, Callable[[_Node], Any]] = {
    str: _Node.text, bool: _Node.flag, int: _Node.count, float: _Node.number,
    Condition: _condition, Statement: _statement, Conclusion: _conclusion,
}  # fmt: skip
_BY_KEY: dict[str, Callable[[_Node], Any]] = {
    "accuracy": _Node.share,
    "smoothed": _Node.share,
    "missing_rate": _Node.share,
    "weighted": _Node.share,
    "validation": _Node.share,
    "up_to": _score_ranges,
    "outcome": _outcome,
    "formula": _formula,
    "settings": lambda node: _setting(node) if node.keys() else node.fail_expecting("a setting"),
    "text": _Node.line,
    "recodes": lambda node: tuple((spelt, node[spelt].text()) for spelt in node.keys()),  # noqa: SIM118
    "classes": lambda node: tuple((name, node[name].count()) for name in node.keys()),  # noqa: SIM118
    "weights": lambda node: tuple((name, node[name].number()) for name in node.keys()),  # noqa: SIM118
}

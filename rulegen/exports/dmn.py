"""Rules as a DMN 1.3 model: a decision for each step, with a table where it has rules.

It keeps to plain tables and arithmetic, which every engine has. Whatever a cell cannot say, and
whatever engines disagree on (rounding, a null in `max`, a sum's total), gets a small decision.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, assert_never
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rulegen.exports.common import ExportError, missing_values, unused_name
from rulegen.exports.feel import entry, listed, literal
from rulegen.model.columns import Column
from rulegen.model.formulas import DATE_FUNCTIONS, NAMED_FUNCTIONS, Call, Formula, Name
from rulegen.model.kinds import kind_of
from rulegen.plan.steps import (
    ALWAYS,
    AllOf,
    Among,
    AnyOf,
    Branch,
    Collection,
    Computed,
    FirstMatch,
    Plan,
    Predicate,
    Relation,
    Step,
    Sum,
    conjoined,
    names_of,
)
from rulegen.support.display import printable

NAMESPACE = "https://www.omg.org/spec/DMN/20191111/MODEL/"

_NAME = re.compile(r"[^\W\d]\w*(?:[- ./'’+*]\w+)*")
_KEYWORDS = {
    "and", "between", "else", "every", "false", "for", "function", "if", "in", "instance", "not",
    "null", "or", "return", "satisfies", "some", "then", "true",
}  # fmt: skip
_TYPES = {"category": "string", "text": "string", "list": "Any"}


class Feel(NamedTuple):
    text: str
    uses: tuple[str, ...] = ()


class Row(NamedTuple):
    entries: Mapping[str, str]  # by the name that heads the column; the others take anything
    output: Feel
    branch: Branch | None = None


def to_dmn(plan: Plan, head: str = "") -> str:
    for name in (*plan.inputs, *plan.steps):
        if not _NAME.fullmatch(name) or name.split()[0] in _KEYWORDS:
            raise ExportError(f"DMN cannot have the name {name!r}: rename it to a plain word")
    writer = _Writer(plan, head)
    for step in plan.steps.values():
        writer.step(step)
    indent(writer.root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(writer.root, "unicode")}\n'


def _text(parent: Element, tag: str, text: str, **attributes: str) -> None:
    SubElement(SubElement(parent, tag, attributes), "text").text = text


def _type(column: Column) -> str:
    return "boolean" if column.is_boolean else _TYPES.get(column.kind, column.kind)


def _named(name: str) -> Feel:
    return Feel(name, (name,))


def _filled(form: str, *parts: Feel) -> Feel:
    return Feel(form.format(*(p.text for p in parts)), tuple(n for p in parts for n in p.uses))


def _add_term(total: Formula, term: Formula) -> Formula:
    if isinstance(term, Call) and term.function == "neg":
        return Call("-", (total, *term.arguments))
    return Call("+", (total, term))


class _Writer:
    def __init__(self, plan: Plan, head: str) -> None:
        self._plan, self._step = plan, ""
        self._nodes: dict[str, tuple[str, str]] = {}  # each one's id and type
        self._read_as: dict[str, str] = {}  # for an input with markers, the decision without them
        self._checks: dict[Predicate, str] = {}
        attributes = {"id": "model", "name": plan.goal or "rules", "namespace": "urn:rulegen"}
        self.root = Element("definitions", attributes, xmlns=NAMESPACE)
        SubElement(self.root, "description").text = printable(head)
        for name, column in plan.inputs.items():
            self._node("inputData", name, _type(column), ())
        for name, column in plan.inputs.items():
            if column.reading.recodes:
                raise ExportError(f"DMN has no form of READ values, which {name!r} uses")
            if markers := missing_values(column) if column.is_numeric else column.reading.missing:
                rows = [Row({name: listed(markers)}, Feel("null")), Row({}, _named(name))]
                self._read_as[name] = self._table(self._fresh(f"{name} known"), _type(column), rows)

    def step(self, step: Step) -> None:
        self._step, column = step.name, self._plan.columns[step.name]
        match step:
            case Computed(name, formula):
                self._expression(name, _type(column), self._formula(formula))
            case FirstMatch(name, branches):
                rows = [row for branch in branches for row in self._rows(branch, column)]
                if not any(branch.when == ALWAYS for branch in branches):
                    rows.append(Row({}, Feel("null")))  # some engines stop where no row matches
                self._table(name, _type(column), rows)
            case Sum(name, branches):
                terms = [self._term(branch, column) for branch in branches]
                self._expression(name, "number", _filled(" + ".join(["{}"] * len(terms)), *terms))
            case Collection(name, limit=int()):
                raise ExportError(
                    f"the DMN export cannot give {name!r}, which uses top. "
                    "The SQL and Python exports can"
                )
            case Collection(name, branches):
                rows = [Row(self._entries(b.when), self._value(b, column), b) for b in branches]
                self._table(name, _type(column), rows, "RULE ORDER")
            case _:
                assert_never(step)

    def _term(self, branch: Branch, column: Column) -> Feel:
        """What one rule adds to a sum."""
        if branch.when == ALWAYS:
            return _filled("({})", self._value(branch, column))
        rows = [*self._rows(branch, column), Row({}, Feel("0"))]
        return _named(self._table(self._fresh(f"{self._step} points"), "number", rows))

    def _rows(self, branch: Branch, column: Column) -> list[Row]:
        value = self._value(branch, column)
        return [Row(self._entries(when), value, branch) for when in self._alternatives(branch.when)]

    def _alternatives(self, test: Predicate) -> Sequence[Predicate]:
        is_mixed = isinstance(test, AnyOf) and entry(test, self._plan) is None
        return test.parts if isinstance(test, AnyOf) and is_mixed else [test]

    def _value(self, branch: Branch, column: Column) -> Feel:
        if isinstance(branch.value, str):
            return Feel(literal(branch.value, column))
        if isinstance(branch.value, Name) and not column.is_numeric:
            raise ExportError(
                f"the DMN export cannot copy {branch.value.name!r} to {column.name!r}"
            )
        return self._formula(branch.value)

    def _entries(self, when: Predicate) -> dict[str, str]:
        """The cells of a row that matches just where this holds."""
        row: dict[str, str] = {}
        by_names: dict[tuple[str, ...], list[Predicate]] = {}
        for part in when.parts if isinstance(when, AllOf) else [when]:
            by_names.setdefault(names_of(part), []).append(part)
        for names, parts in by_names.items():
            whole = entry(conjoined(parts), self._plan)
            for part in [conjoined(parts)] if whole else parts:
                cell = entry(part, self._plan)
                if cell is None or (head := self._read_as.get(names[0], names[0])) in row:
                    head, cell = self._check(part), "true"
                row[head] = cell
        return row

    def _check(self, test: Predicate) -> str:
        """A boolean decision that is true just where the test holds."""
        if test in self._checks:
            return self._checks[test]
        if isinstance(test, Relation):
            left, right = self._operand(test.left), self._operand(test.right)
            # Under = and !=, FEEL would take null for a value.
            cells = dict.fromkeys([*left.uses, *right.uses], "not(null)")
            rows = [Row(cells, _filled(f"{{}} {test.op} {{}}", left, right))]
        elif isinstance(test, Among) and entry(test, self._plan) is None:
            rows = []  # it leaves no category
        else:
            rows = [Row(self._entries(when), Feel("true")) for when in self._alternatives(test)]
        name = self._fresh(f"{self._step} test")
        self._checks[test] = self._table(name, "boolean", [*rows, Row({}, Feel("false"))])
        return name

    def _formula(self, formula: Formula) -> Feel:
        if isinstance(formula, Name):
            return _named(self._read_as.get(formula.name, formula.name))
        if not isinstance(formula, Call):
            return Feel(literal(formula))
        function, arguments = formula.function, formula.arguments
        if function == "missing":
            return Feel("null")
        if function == "shift" or function in DATE_FUNCTIONS:
            what = "add days to a date" if function == "shift" else f"express {function}()"
            raise ExportError(f"the DMN export cannot {what}. The SQL and Python exports can")
        if function == "sum":  # FEEL's numbers are decimal, so there is nothing to snap
            return self._formula(reduce(_add_term, arguments))
        if function in ("round", "min", "max"):
            rows = self._rounding(*arguments) if function == "round" else self._extreme(formula)
            name = self._fresh(f"{self._step} {function}")
            kind = kind_of(formula, self._plan.columns)
            return _named(self._table(name, kind, [*rows, Row({}, Feel("null"))]))
        parts = [self._formula(argument) for argument in arguments]
        if function in NAMED_FUNCTIONS:
            return _filled(f"{'ceiling' if function == 'ceil' else function}({{}})", *parts)
        # FEEL binds minus and powers in its own way, so every inner operation gets brackets.
        parts = [
            p if _NAME.fullmatch(p.text) or p.text.isdigit() else _filled("({})", p) for p in parts
        ]
        forms = {"neg": "0 - {}", "^": "{} ** {}", "days": "({} - {}).days"}
        return _filled(forms.get(function, f"{{}} {function} {{}}"), *parts)

    def _operand(self, formula: Formula) -> Feel:
        """As a constant, or a name that can head a column."""
        feel = self._formula(formula)
        if not isinstance(formula, Call) or feel.uses == (feel.text,):
            return feel
        return _named(self._expression(self._fresh(f"{self._step} value"), "number", feel))

    def _rounding(self, number: Formula, places: Formula = 0.0) -> list[Row]:
        assert isinstance(places, float | int)
        own = self._operand(number if isinstance(number, Name | Call) else Call("+", (number, 0.0)))
        scale = literal(10.0**places)
        return [
            Row({own.text: sign}, _filled(f"{whole}({{}} * {scale} {half} 0.5) / {scale}", own))
            for sign, whole, half in ((">= 0", "floor", "+"), ("< 0", "ceiling", "-"))
        ]

    def _extreme(self, call: Call) -> list[Row]:
        parts = [self._operand(argument) for argument in call.arguments]
        output = _filled(f"{call.function}({', '.join(['{}'] * len(parts))})", *parts)
        return [Row(dict.fromkeys(output.uses, "not(null)"), output)]

    def _fresh(self, wanted: str) -> str:
        return unused_name(wanted, [*self._plan.columns, *self._nodes])

    def _node(self, tag: str, name: str, type_name: str, uses: Iterable[str]) -> Element:
        self._nodes[name] = f"{tag}{len(self._nodes) + 1}", type_name
        node = SubElement(self.root, tag, id=self._nodes[name][0], name=name)
        SubElement(node, "variable", name=name, typeRef=type_name)
        for used in dict.fromkeys(uses):
            kind = "requiredInput" if used in self._plan.inputs else "requiredDecision"
            requirement = SubElement(node, "informationRequirement")
            SubElement(requirement, kind, href=f"#{self._nodes[used][0]}")
        return node

    def _expression(self, name: str, type_name: str, feel: Feel) -> str:
        _text(self._node("decision", name, type_name, feel.uses), "literalExpression", feel.text)
        return name

    def _table(self, name: str, type_name: str, rows: Sequence[Row], policy: str = "FIRST") -> str:
        heads = list(dict.fromkeys(head for row in rows for head in row.entries))
        uses = [*heads, *(used for row in rows for used in row.output.uses)]
        if not heads and policy == "FIRST" and rows:
            return self._expression(name, type_name, rows[0].output)
        table = SubElement(
            self._node("decision", name, type_name, uses), "decisionTable", hitPolicy=policy
        )
        for head in heads:
            clause = SubElement(table, "input", label=head)
            _text(clause, "inputExpression", head, typeRef=self._nodes[head][1])
        SubElement(table, "output")
        for entries, output, branch in rows:
            rule = SubElement(table, "rule", {"label": printable(branch.label)} if branch else {})
            if branch and branch.source.reason:
                SubElement(rule, "description").text = printable(branch.source.reason)
            for head in heads:
                _text(rule, "inputEntry", entries.get(head, "-"))
            _text(rule, "outputEntry", output.text)
        return name

"""Rules as a DMN 1.3 model: a decision for each step, with a table where it has rules.

It keeps to plain tables and arithmetic, which every engine has. Whatever a cell cannot say, and
whatever engines disagree on (rounding, a null argument, a zero divisor), gets a small decision.

Camunda 7 finds a required decision by its output's name, and Camunda 8 by its variable or id. So
all of these are the same plain word.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from functools import reduce
from statistics import fmean
from typing import NamedTuple, assert_never
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rulegen.exports.common import ExportError, missing_values, unused_name
from rulegen.model.columns import Column
from rulegen.model.conditions import Value
from rulegen.model.formulas import NAMED_FUNCTIONS, Call, Formula, Name
from rulegen.model.kinds import kind_of
from rulegen.plan.steps import (
    ALWAYS,
    AllOf,
    Among,
    AnyOf,
    Bound,
    Branch,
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
    conjoin,
    copied_by,
    names_of,
)
from rulegen.support.display import printable

_NAMESPACES = {
    "xmlns": "https://www.omg.org/spec/DMN/20191111/MODEL/",
    "xmlns:dmndi": "https://www.omg.org/spec/DMN/20191111/DMNDI/",
    "xmlns:dc": "http://www.omg.org/spec/DMN/20180521/DC/",
    "xmlns:di": "http://www.omg.org/spec/DMN/20180521/DI/",
    "xmlns:camunda": "http://camunda.org/schema/1.0/dmn",
}
_HISTORY_DAYS = (
    "180"  # Camunda 7 deploys no decision that does not say how long to keep its history
)
_WIDTH, _HEIGHT, _GAP = 180, 80, 60  # of the diagram's boxes
_KEYWORDS = {
    "and", "between", "else", "every", "false", "for", "function", "if", "in", "instance", "not",
    "null", "of", "or", "return", "satisfies", "some", "then", "true",
}  # fmt: skip
_TYPES = {"category": "string", "text": "string", "list": "Any"}
_DATE_FORMS = {
    "days": "({0} - {1}).days",
    "shift": '{0} + duration("P1D") * {1}',
    "year": "{0}.year",
    "month": "{0}.month",
    "weekday": "{0}.weekday",
    "years": "(years and months duration({0}, {1})).years",
    "months": "(years and months duration({0}, {1})).years * 12"
    " + (years and months duration({0}, {1})).months",
}


class Feel(NamedTuple):
    text: str
    uses: tuple[str, ...] = ()


class Row(NamedTuple):
    entries: Mapping[str, str]  # by the name that heads the column; the others take anything
    output: Feel
    branch: Branch | None = None


class Node(NamedTuple):
    type_name: str
    uses: tuple[str, ...]
    level: int  # 0 for an input, and else one more than the highest node that it uses


def to_dmn(plan: Plan, head: str = "") -> str:
    writer = _Writer(plan, head)
    for step in plan.steps.values():
        writer.write_step(step)
    writer.draw()
    indent(writer.root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(writer.root, "unicode")}\n'


def plain_names(plan: Plan) -> dict[str, str]:
    """What the model calls each input and step: `age (years)` becomes `age_years`."""
    names = [*plan.inputs, *plan.steps]
    plain = {name: name for name in names if name.isidentifier() and name not in _KEYWORDS}
    for name in (name for name in names if name not in plain):
        word = "_".join("".join(c if f"_{c}".isidentifier() else " " for c in name).split())
        is_usable = word.isidentifier() and word not in _KEYWORDS
        plain[name] = unused_name(word if is_usable else f"_{word}", plain.values())
    return plain


def _add_text(parent: Element, tag: str, text: str, **attributes: str) -> None:
    SubElement(SubElement(parent, tag, attributes), "text").text = text


def _type(column: Column) -> str:
    return "boolean" if column.is_boolean else _TYPES.get(column.kind, column.kind)


def _markers(column: Column) -> Sequence[Value]:
    """The `READ missing` markers that a typed value can equal: a boolean is never `n/a`."""
    if column.is_boolean:
        return [marker for marker in column.reading.missing if marker.lower() in ("true", "false")]
    return missing_values(column) if column.is_numeric else column.reading.missing


def _refer_to(name: str) -> Feel:
    return Feel(name, (name,))


def _fill(form: str, *parts: Feel) -> Feel:
    return Feel(form.format(*(p.text for p in parts)), tuple(n for p in parts for n in p.uses))


def _add_term(total: Formula, term: Formula) -> Formula:
    if isinstance(term, Call) and term.function == "neg":
        return Call("-", (total, *term.arguments))
    return Call("+", (total, term))


class _Writer:
    def __init__(self, plan: Plan, head: str) -> None:
        self._plan, self._step = plan, ""
        self._names = plain_names(plan)
        self._nodes: dict[str, Node] = {}
        self._read_as = dict(self._names)  # for an input with markers, the decision without them
        self._checks: dict[Predicate, str] = {}
        self._nulls = {"null"}  # and the decisions that never give anything else
        title = self._names[plan.goal] if plan.goal else "rules"
        # The ids of all but the nodes have a hyphen, so that none can be a name.
        attributes = {"id": f"{title}-model", "name": title, "namespace": "urn:rulegen"}
        self.root = Element("definitions", attributes | _NAMESPACES)
        renamed = (f"{old} is called {new}." for old, new in self._names.items() if old != new)
        SubElement(self.root, "description").text = printable(" ".join([head, *renamed]).strip())
        for name, column in plan.inputs.items():
            self._add_node("inputData", self._names[name], _type(column), ())
        for name, column in plan.inputs.items():
            if column.reading.recodes:
                raise ExportError(f"DMN has no form of READ values, which {name!r} uses")
            if markers := _markers(column):
                own = self._names[name]
                rows = [Row({own: _format_value(m, column)}, Feel("null")) for m in markers]
                rows.append(Row({}, _refer_to(own)))
                self._read_as[name] = self._add_table(
                    self._invent_name(f"{own}_known"), _type(column), rows
                )

    def write_step(self, step: Step) -> None:
        name, column = self._names[step.name], self._plan.columns[step.name]
        self._step = name
        match step:
            case Computed(_, formula):
                self._add_expression(name, _type(column), self._formula(formula))
            case FirstMatch(_, branches):
                rows = [row for branch in branches for row in self._rows(branch, column)]
                if not any(branch.when == ALWAYS for branch in branches):
                    rows.append(Row({}, Feel("null")))  # some engines stop where no row matches
                self._add_table(name, _type(column), rows)
            case Sum(_, branches):
                terms = [self._term(branch, column) for branch in branches]
                self._add_expression(name, "number", _fill(" + ".join(["{}"] * len(terms)), *terms))
            case Collection(limit=int()):
                raise ExportError(
                    f"the DMN export cannot give {step.name!r}, which uses top. "
                    "The SQL and Python exports can"
                )
            case Collection(_, branches):
                rows = [Row(self._entries(b.when), self._value(b, column), b) for b in branches]
                self._add_table(name, _type(column), rows, "RULE ORDER")
            case _:
                assert_never(step)

    def _term(self, branch: Branch, column: Column) -> Feel:
        """What one rule adds to a sum."""
        if branch.when == ALWAYS:
            return _fill("({})", self._value(branch, column))
        rows = [*self._rows(branch, column), Row({}, Feel("0"))]
        return _refer_to(self._add_table(self._invent_name(f"{self._step}_points"), "number", rows))

    def _rows(self, branch: Branch, column: Column) -> list[Row]:
        value = self._value(branch, column)
        return [Row(self._entries(when), value, branch) for when in self._alternatives(branch.when)]

    def _alternatives(self, test: Predicate) -> Sequence[Predicate]:
        is_mixed = isinstance(test, AnyOf) and _format_entry(test, self._plan) is None
        return test.parts if isinstance(test, AnyOf) and is_mixed else [test]

    def _value(self, branch: Branch, column: Column) -> Feel:
        if isinstance(branch.value, str):
            return Feel(_format_value(branch.value, column))
        source = self._plan.columns[branch.value.name] if isinstance(branch.value, Name) else None
        if source and source.kind == "category":  # the copy of an unseen category is missing
            head = self._read_as[source.name]
            rows = [
                Row({head: _format_value(c, source)}, Feel(_format_value(c, column)))
                for c in source.categories
            ]
            name = self._invent_name(f"{self._step}_copy")
            return _refer_to(self._add_table(name, _type(column), [*rows, Row({}, Feel("null"))]))
        return self._formula(branch.value)

    def _entries(self, when: Predicate) -> dict[str, str]:
        """The cells of a row that matches just where this holds."""
        row: dict[str, str] = {}
        by_names: dict[tuple[str, ...], list[Predicate]] = {}
        for part in when.parts if isinstance(when, AllOf) else [when]:
            by_names.setdefault(names_of(part), []).append(part)
        for names, parts in by_names.items():
            whole = _format_entry(conjoin(parts), self._plan)
            for part in [conjoin(parts)] if whole else parts:
                cell = _format_entry(part, self._plan)
                if cell is None or (head := self._read_as[names[0]]) in row:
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
            side = "lower case({})" if test.ignores_case else "{}"
            rows = [Row(cells, _fill(f"{side} {test.op} {side}", left, right))]
        elif isinstance(test, Matches):
            text, sought = self._read_as[test.name], test.text
            whole = f"lower case({text})" if test.ignores_case else text
            part = _format_value(sought.lower() if test.ignores_case else sought)
            search = f"{test.op.lower()}({whole}, {part})"
            rows = [Row({text: "not(null)"}, Feel(f"not({search})" if test.negated else search))]
        elif isinstance(test, Among) and _needs_expression(test, self._plan):
            own, values = self._read_as[test.name], test.values
            side = own
            if _is_lowered(test.name, self._plan):
                side, values = f"lower case({own})", tuple(str(v).lower() for v in values)
            listed = " or ".join(f"({side} = {_format_value(value)})" for value in values)
            rows = [Row({own: "not(null)"}, Feel(f"not({listed})" if test.negated else listed))]
        elif isinstance(test, Among) and _format_entry(test, self._plan) is None:
            rows = []  # it leaves no category
        else:
            rows = [Row(self._entries(when), Feel("true")) for when in self._alternatives(test)]
        name = self._invent_name(f"{self._step}_test")
        self._checks[test] = self._add_table(name, "boolean", [*rows, Row({}, Feel("false"))])
        return name

    def _formula(self, formula: Formula) -> Feel:
        if isinstance(formula, Name):
            return _refer_to(self._read_as[formula.name])
        if not isinstance(formula, Call):
            return Feel(_format_value(formula))
        function, arguments = formula.function, formula.arguments
        if function == "missing":
            return Feel("null")
        if function == "sum":  # FEEL's numbers are decimal, so there is nothing to snap
            return self._formula(reduce(_add_term, arguments))
        if function in NAMED_FUNCTIONS or function in _DATE_FORMS:
            rows = self._rounding(*arguments) if function == "round" else self._unless_null(formula)
            name = self._invent_name(f"{self._step}_{function}")
            kind = kind_of(formula, self._plan.columns)
            return _refer_to(self._add_table(name, kind, [*rows, Row({}, Feel("null"))]))
        parts = [self._formula(argument) for argument in arguments[:1]]
        parts += map(self._divisor if function == "/" else self._formula, arguments[1:])
        # FEEL binds minus and powers in its own way, so every inner operation gets brackets.
        parts = [
            p if p.text.isidentifier() or p.text.isdigit() else _fill("({})", p) for p in parts
        ]
        forms = {"neg": "-{}", "^": "{} ** {}"}
        return _fill(forms.get(function, f"{{}} {function} {{}}"), *parts)

    def _operand(self, formula: Formula) -> Feel:
        """As a constant, or a name that can head a column."""
        feel = self._formula(formula)
        if not isinstance(formula, Call) or feel.uses == (feel.text,):
            return feel
        return _refer_to(
            self._add_expression(self._invent_name(f"{self._step}_value"), "number", feel)
        )

    def _rounding(self, number: Formula, places: Formula = 0.0) -> list[Row]:
        assert isinstance(places, float | int)
        own = self._operand(number if isinstance(number, Name | Call) else Call("+", (number, 0.0)))
        scale = _format_value(10.0**places)
        return [
            Row({own.text: sign}, _fill(f"{whole}({{}} * {scale} {half} 0.5) / {scale}", own))
            for sign, whole, half in ((">= 0", "floor", "+"), ("< 0", "ceiling", "-"))
        ]

    def _divisor(self, formula: Formula) -> Feel:
        """Null in place of zero, at which some engines stop."""
        value = self._operand(formula)
        if not value.uses:
            return Feel("null") if formula == 0 else value
        rows = [Row({value.text: "0"}, Feel("null")), Row({}, value)]
        return _refer_to(
            self._add_table(self._invent_name(f"{self._step}_divisor"), "number", rows)
        )

    def _unless_null(self, call: Call) -> list[Row]:
        """Some engines stop where a function is given a null, and others pass over it."""
        parts = [self._operand(argument) for argument in call.arguments]
        function = "ceiling" if call.function == "ceil" else call.function
        usual = f"{function}({', '.join(['{}'] * len(parts))})"
        output = _fill(_DATE_FORMS.get(call.function, usual), *parts)
        return [Row(dict.fromkeys(output.uses, "not(null)"), output)]

    def _invent_name(self, wanted: str) -> str:
        return unused_name(wanted, [*self._names.values(), *self._nodes])

    def _add_node(self, tag: str, name: str, type_name: str, uses: Iterable[str]) -> Element:
        uses = tuple(dict.fromkeys(uses))
        levels = [self._nodes[used].level for used in uses]
        level = 0 if tag == "inputData" else 1 + max(levels, default=0)
        # Camunda 7 takes a column or a result of type `date` for a timestamp, and refuses a date.
        self._nodes[name] = Node("Any" if type_name == "date" else type_name, uses, level)
        node = SubElement(self.root, tag, id=name, name=name)
        if level:
            node.set("camunda:historyTimeToLive", _HISTORY_DAYS)
        # It takes a null of any type, and only the type can tell what an empty result is.
        own_type = self._nodes[name].type_name if level and name not in self._nulls else type_name
        SubElement(node, "variable", id=f"{name}-variable", name=name, typeRef=own_type)
        for used in uses:
            kind = "requiredDecision" if self._nodes[used].level else "requiredInput"
            requirement = SubElement(node, "informationRequirement", id=f"{name}-uses-{used}")
            SubElement(requirement, kind, href=f"#{used}")
        return node

    def _add_expression(self, name: str, type_name: str, feel: Feel) -> str:
        if feel.text in self._nulls:
            self._nulls.add(name)
        node = self._add_node("decision", name, type_name, feel.uses)
        _add_text(node, "literalExpression", feel.text, id=f"{name}-expression")
        return name

    def _add_table(
        self, name: str, type_name: str, rows: Sequence[Row], policy: str = "FIRST"
    ) -> str:
        heads = list(dict.fromkeys(head for row in rows for head in row.entries))
        uses = [*heads, *(used for row in rows for used in row.output.uses)]
        if not heads and policy == "FIRST" and rows:
            return self._add_expression(name, type_name, rows[0].output)
        if all(row.output.text in self._nulls for row in rows):
            self._nulls.add(name)
        node = self._add_node("decision", name, type_name, uses)
        table = SubElement(node, "decisionTable", id=f"{name}-table", hitPolicy=policy)
        for head in heads:
            clause = SubElement(table, "input", id=f"{name}-input-{head}", label=head)
            kind = self._nodes[head].type_name
            _add_text(clause, "inputExpression", head, id=f"{name}-input-{head}-text", typeRef=kind)
        SubElement(table, "output", id=f"{name}-output", name=name, label=name)
        for number, (entries, output, branch) in enumerate(rows, 1):
            key = f"{name}-rule-{number}"
            rule = SubElement(table, "rule", id=key)
            if branch:
                rule.set("label", printable(branch.label))
            if branch and branch.source.reason:
                SubElement(rule, "description").text = printable(branch.source.reason)
            for head in heads:
                _add_text(rule, "inputEntry", entries.get(head, "-"), id=f"{key}-input-{head}")
            _add_text(rule, "outputEntry", output.text, id=f"{key}-output")
        return name

    def draw(self) -> None:
        """The inputs stand at the bottom, and each decision above all that it uses."""
        levels: list[list[str]] = [
            [] for _ in range(1 + max(n.level for n in self._nodes.values()))
        ]
        for name, node in self._nodes.items():
            levels[node.level].append(name)
        corners: dict[str, tuple[int, int]] = {}
        for level, names in enumerate(levels):
            # In the order of what they use, so that few arrows cross.
            names.sort(
                key=lambda name: fmean([corners[u][0] for u in self._nodes[name].uses] or [0])
            )
            margin = (max(map(len, levels)) - len(names)) / 2
            y = (len(levels) - level) * (_HEIGHT + _GAP)
            for place, name in enumerate(names):
                corners[name] = _GAP + round((margin + place) * (_WIDTH + _GAP)), y
        diagram = SubElement(SubElement(self.root, "dmndi:DMNDI"), "dmndi:DMNDiagram")
        for name, (x, y) in corners.items():
            shape = SubElement(diagram, "dmndi:DMNShape", id=f"{name}-shape", dmnElementRef=name)
            size = {"width": str(_WIDTH), "height": str(_HEIGHT)}
            SubElement(shape, "dc:Bounds", size, x=str(x), y=str(y))
        for name, (x, y) in corners.items():
            for used in self._nodes[name].uses:
                key = f"{name}-uses-{used}"
                edge = SubElement(diagram, "dmndi:DMNEdge", id=f"{key}-edge", dmnElementRef=key)
                for left, top in (corners[used], (x, y + _HEIGHT)):
                    SubElement(edge, "di:waypoint", x=str(left + _WIDTH // 2), y=str(top))


def _format_value(value: Value, column: Column | None = None) -> str:
    if isinstance(value, str):
        if column is not None and column.is_boolean:
            return value.lower()
        quoted = json.dumps(value, ensure_ascii=False)
        escapes = {"\\\\": "\\\\", "\\b": "\\u0008", "\\f": "\\u000c"}  # FEEL lacks these two
        quoted = re.sub(r"\\[\\bf]", lambda found: escapes[found[0]], quoted)
        return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in quoted)
    if isinstance(value, date | time):
        return f'{type(value).__name__}("{value.isoformat()}")'
    return f"{Decimal(repr(value + 0.0)).normalize():f}"  # FEEL has no exponents


def _format_values(values: Iterable[Value], column: Column | None = None) -> str:
    return ", ".join(_format_value(value, column) for value in values)


def _is_lowered(name: str, plan: Plan) -> bool:
    """Whether `=` must forgive letter case, since this text may come in any spelling."""
    column = plan.columns[name]
    if column.kind != "text" or column.is_boolean or column.rival_spellings:
        return False
    if name in plan.inputs:
        return column.ignores_case and name in plan.compared_texts
    sources = [s for s in copied_by(plan.steps[name]) if plan.columns[s].kind == "text"]
    return bool(sources) and all(_is_lowered(source, plan) for source in sources)


def _is_temporal(name: str, plan: Plan) -> bool:
    """pyDMNrules cannot read a date or a time in a cell that lists several tests."""
    return plan.columns[name].kind in ("date", "time")


def _needs_expression(test: Among, plan: Plan) -> bool:
    is_list = test.negated or len(test.values) > 1
    return _is_lowered(test.name, plan) or (is_list and _is_temporal(test.name, plan))


def _format_entry(test: Predicate, plan: Plan) -> str | None:
    """The test as a cell of a table, if it is about one name and simple enough."""
    if len(names_of(test)) != 1:
        return None
    match test:
        case Bound(_, op, limit):
            return f"{op} {_format_value(limit)}"
        case Among() if _needs_expression(test, plan):
            return None
        case AnyOf() if _is_temporal(names_of(test)[0], plan):
            return None
        case Among(name, values, negated):
            column = plan.columns[name]
            if not negated:
                return _format_values(values, column)
            if column.kind != "category" and not column.is_boolean:
                return (
                    f"not({_format_values(values)}, null)"  # to FEEL, null differs from any value
                )
            # An unseen category fails `!=`, so the others are listed.
            others = (c for c in column.categories if c not in values)
            if column.is_boolean:
                others = (c for c in ("true", "false") if c not in {str(v).lower() for v in values})
            return _format_values(others, column) or None
        case IsMissing(_, negated):
            return "not(null)" if negated else "null"
        case AllOf((Bound(_, ">" | ">=") as low, Bound(_, "<" | "<=") as high)):
            opening, closing = "[" if low.op == ">=" else "(", "]" if high.op == "<=" else ")"
            return f"{opening}{_format_value(low.limit)}..{_format_value(high.limit)}{closing}"
        case AnyOf(parts):
            cells = [_format_entry(part, plan) or "not" for part in parts]
            return None if any(cell.startswith("not") for cell in cells) else ", ".join(cells)
        case AllOf() | Matches() | Relation() | HasNeeds():
            return None
        case _:
            assert_never(test)

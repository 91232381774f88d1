"""The document: a first-hit RuleSetModel for each concluded category, chained if need be."""

import re
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rulegen.exports.common import ExportError, Result
from rulegen.exports.pmml.expressions import Scope, add_predicate, compare, no_decision
from rulegen.exports.pmml.fields import (
    TYPES,
    Fields,
    apply,
    apply_if_known,
    apply_test,
    clean_input,
    constant,
    declare,
    field,
    map_values,
)
from rulegen.plan.steps import ALWAYS, FirstMatch, Plan, Step, copied_by
from rulegen.support.display import printable

_NAMESPACE = "http://www.dmg.org/PMML-4_4"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_OPTIONAL = ("Output", "LocalTransformations", "TransformationDictionary")


def to_pmml(plan: Plan, results: Sequence[Result], head: Sequence[str]) -> str:
    if plan.goal is None:
        raise ExportError("a PMML model has one target: name it with --goal or a TARGET line")
    _refuse_copies_and_dates(plan)
    root = Element("PMML", xmlns=_NAMESPACE, version="4.4")
    header = SubElement(root, "Header", description=printable(" ".join(head)))
    SubElement(header, "Application", name="rulegen")
    dictionary = SubElement(root, "DataDictionary")
    for column in plan.inputs.values():
        declare(dictionary, column)
    target = plan.columns[plan.goal]
    declared = SubElement(dictionary, "DataField", TYPES[target.kind], name=target.name)
    for outcome in target.categories if target.kind == "category" else ():
        SubElement(declared, "Value", value=outcome)
    _Models(root, plan, plan.steps[plan.goal], results).write(root)
    for parent in list(root.iter()):
        parent[:] = (child for child in parent if len(child) or child.tag not in _OPTIONAL)
    return _serialize(root)


def _refuse_copies_and_dates(plan: Plan) -> None:
    for name, step in plan.steps.items():
        if plan.columns[name].kind == "date" and name in plan.results:
            problem = f"give the date {name!r} as a result"
        elif copied_by(step) and not plan.columns[name].is_numeric:
            problem = f"copy {copied_by(step)[0]!r} to {name!r}"
        else:
            continue
        raise ExportError(f"the PMML export cannot {problem}. The SQL and Python exports can")


class _Models:
    def __init__(self, root: Element, plan: Plan, goal: Step, results: Sequence[Result]) -> None:
        self._plan, self._goal, self._results = plan, goal, results
        self._fields = fields = Fields([*plan.columns, *(result.name for result in results)])
        self._rule_sets = {
            name: step
            for name, step in plan.steps.items()
            if isinstance(step, FirstMatch) and not plan.columns[name].is_numeric
        }
        derived = SubElement(root, "TransformationDictionary")
        self._names = {
            name: name if column.is_numeric else clean_input(derived, fields, column)
            for name, column in plan.inputs.items()
        } | {name: fields.name(f"{name} (concluded)") for name in self._rule_sets}
        self._fired = fields.name("rule taken")

    def write(self, root: Element) -> None:
        plan, goal, lone = self._plan, self._goal, self._rule_sets.get(self._goal.name)
        if not self._rule_sets:
            self._give_results(*self._regression(root))
        elif (
            lone
            and len(self._rule_sets) == 1
            and _always_has_value(lone)
            and not self._is_used(lone)
        ):
            self._give_results(*self._rule_set(root, lone, is_last=True))
        else:
            chain, _ = self._model(root, "MiningModel", goal.name, plan.inputs, is_last=True)
            segments = SubElement(chain, "Segmentation", multipleModelMethod="modelChain")
            for step in self._rule_sets.values():
                self._rule_set(_segment(segments), step, is_last=False)
            last = _segment(segments)
            self._give_results(*(self._tree(last, lone) if lone else self._regression(last)))

    def _is_used(self, step: Step) -> bool:
        return any(step.name in other.uses for other in self._plan.steps.values())

    def _model(
        self, parent: Element, kind: str, name: str, uses: Iterable[str], is_last: bool
    ) -> tuple[Element, Scope]:
        """With a derived field for each number behind the names that it uses."""
        plan, wanted = self._plan, set(uses)
        for step in reversed(list(plan.steps.values())):
            if step.name in wanted and step.name not in self._rule_sets:
                wanted.update(step.uses)
        function = "regression" if plan.columns[name].is_numeric else "classification"
        model = SubElement(parent, kind, functionName=function, modelName=name)
        schema = SubElement(model, "MiningSchema")
        if is_last:
            SubElement(schema, "MiningField", name=name, usageType="target")
        SubElement(model, "Output")
        scope = Scope(plan, self._names, self._fields, SubElement(model, "LocalTransformations"))
        for used in filter(wanted.__contains__, [*plan.inputs, *plan.steps]):
            if used in self._names:
                SubElement(
                    schema, "MiningField", name=used if used in plan.inputs else self._names[used]
                )
            else:
                scope.define(plan.steps[used])
        return model, scope

    def _rule_set(self, parent: Element, step: FirstMatch, is_last: bool) -> tuple[Element, Scope]:
        outputs = [name for name in self._plan.outputs if is_last and name != step.name]
        model, scope = self._model(
            parent, "RuleSetModel", step.name, [*step.uses, *outputs], is_last
        )
        rule_set = SubElement(model, "RuleSet")
        SubElement(rule_set, "RuleSelectionMethod", criterion="firstHit")
        # The default is also a last rule that always fires, so that it has an id like the others.
        stand_in = no_decision(self._plan, step.name)
        rules = [
            (b.when, b.value if isinstance(b.value, str) else stand_in, b.label, b.confidence)
            for b in step.branches
        ]
        if not _has_default(step):
            rules.append((ALWAYS, stand_in, "DEFAULT", None))
        for when, value, label, confidence in rules:
            figure = repr(1.0 if confidence is None else confidence)  # 1 is PMML's own default
            rule = SubElement(rule_set, "SimpleRule", id=label, score=value, confidence=figure)
            add_predicate(rule, when, scope)
        rule_set.attrib.update(defaultScore=value, defaultConfidence=figure)
        _output(model, self._names[step.name], "predictedValue", "text", is_final=False)
        if step is self._goal:
            _output(model, self._fired, "entityId", "text", is_final=False)
        return model, scope

    def _tree(self, parent: Element, goal: FirstMatch) -> tuple[Element, Scope]:
        """It gives the target at the end of a chain, and turns the stand-in into no decision."""
        model, scope = self._model(parent, "TreeModel", goal.name, self._plan.results, True)
        SubElement(model[0], "MiningField", name=self._fired)
        top = SubElement(model, "Node")
        SubElement(top, "True" if goal.branches else "False")
        for value in dict.fromkeys(b.value for b in goal.branches if isinstance(b.value, str)):
            compare(SubElement(top, "Node", score=value), self._names[goal.name], "=", value)
        return model, scope

    def _regression(self, parent: Element) -> tuple[Element, Scope]:
        goal = self._goal
        model, scope = self._model(parent, "RegressionModel", goal.name, self._plan.results, True)
        table = SubElement(model, "RegressionTable", intercept="0")
        SubElement(table, "NumericPredictor", name=scope.names[goal.name], coefficient="1")
        if isinstance(goal, FirstMatch):
            labels = [constant(branch.label) for branch in goal.branches]
            self._fired = scope.derive(scope.first_of(goal, labels), "text")
        return model, scope

    def _give_results(self, model: Element, scope: Scope) -> None:
        """As transformed values, which alone are given where the target is missing."""
        branches = self._goal.branches if isinstance(self._goal, FirstMatch) else ()
        for name, role, step, kind in self._results:
            if role in ("rule", "reason"):
                texts = (
                    (b.label, b.label if role == "rule" else b.source.reason) for b in branches
                )
                value = map_values(self._fired, ((key, t) for key, t in texts if t is not None))
            else:
                value = field(scope.names[step])
                if step in self._rule_sets and not _always_has_value(self._rule_sets[step]):
                    stand_in = constant(no_decision(self._plan, step))
                    value = apply("if", apply_test("notEqual", value, stand_in), value)
                if kind == "boolean":
                    lowered = apply_if_known("lowercase", value)
                    value = apply(
                        "if",
                        apply("isNotMissing", value),
                        apply("equal", lowered, constant("true")),
                    )
            _output(model, name, "transformedValue", kind).append(value)


def _has_default(step: FirstMatch) -> bool:
    return any(branch.when is ALWAYS for branch in step.branches[-1:])


def _always_has_value(step: FirstMatch) -> bool:
    return _has_default(step) and all(isinstance(branch.value, str) for branch in step.branches)


def _segment(segments: Element) -> Element:
    segment = SubElement(segments, "Segment", id=f"step {len(segments) + 1}")
    SubElement(segment, "True")
    return segment


def _output(model: Element, name: str, feature: str, kind: str, is_final: bool = True) -> Element:
    (output,) = model.iterfind("Output")
    final = {} if is_final else {"isFinalResult": "false"}
    return SubElement(output, "OutputField", TYPES[kind] | final, name=name, feature=feature)


def _serialize(root: Element) -> str:
    for element in root.iter():
        for text in (element.text or "", *element.attrib.values()):
            if _NOT_IN_XML.search(text):
                raise ExportError(f"XML cannot hold the text {text!r}")
    indent(root)
    body = "".join(
        char if char == "\n" or printable(char) == char else f"&#{ord(char)};"
        for char in tostring(root, encoding="unicode")
    )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'

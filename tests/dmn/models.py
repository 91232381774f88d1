"""Small DMN models, written in a line or two."""

import re
from xml.sax.saxutils import escape, quoteattr

import pytest

from rulegen.dmn.reader import from_dmn
from rulegen.language.parser import parse_rules
from rulegen.language.printing.printer import format_rules
from tests import reference

CAMUNDA = "http://camunda.org/schema/1.0/dmn"
V13 = "https://www.omg.org/spec/DMN/20191111/MODEL/"


def text(tag, feel, attributes=""):
    return f"<{tag} {attributes}><text>{escape(feel)}</text></{tag}>"


def literal(feel):
    return text("literalExpression", feel)


def column(head):
    """`age:integer@v` has a type, and Camunda's input variable `v`."""
    feel, kind, variable = re.fullmatch(r"(.*?)(?::(\w+))?(?:@(\w+))?", head, re.S).groups()
    expression = text("inputExpression", feel, f'typeRef="{kind}"' if kind else "")
    naming = f'camunda:inputVariable="{variable}"' if variable else ""
    return f"<input {naming}>{expression}</input>"


def table(policy, heads, *rows, outputs=("<output/>",)):
    """Heads and rows are cells joined by `|`. `policy` may be as `COLLECT:SUM`."""
    policy, _, aggregation = policy.partition(":")
    heads, rules = heads.split("|"), []
    for row in rows:
        cells = row.split("|")
        tests = (text("inputEntry", cell) for cell in cells[: len(heads)])
        results = (text("outputEntry", cell) for cell in cells[len(heads) :])
        rules.append(f"<rule>{''.join(tests)}{''.join(results)}</rule>")
    inputs = "".join(map(column, heads))
    summing = f'aggregation="{aggregation}"' if aggregation else ""
    body = inputs + "".join(outputs) + "".join(rules)
    return f'<decisionTable hitPolicy="{policy}" {summing}>{body}</decisionTable>'


def output(name="", values="", default=""):
    parts = (
        text(tag, feel)
        for tag, feel in (("outputValues", values), ("defaultOutputEntry", default))
        if feel
    )
    return f"<output name={quoteattr(name)}>{''.join(parts)}</output>"


def decision(name, logic, *required):
    needs = (
        f'<informationRequirement><requiredDecision href="#{r}"/></informationRequirement>'
        for r in required
    )
    return f'<decision id="{name}" name="{name}">{"".join(needs)}{logic}</decision>'


def knowledge(name, parameters, logic):
    formal = "".join(f'<formalParameter name="{p}"/>' for p in parameters)
    body = f"<encapsulatedLogic>{formal}{logic}</encapsulatedLogic>"
    return f'<businessKnowledgeModel name="{name}">{body}</businessKnowledgeModel>'


def model(*parts, namespace=V13, **inputs):
    """An `_` in an input's name stands for a space."""
    declared = (
        f'<inputData name="{name.replace("_", " ")}"><variable typeRef="{kind}"/></inputData>'
        for name, kind in inputs.items()
    )
    body = "".join([*declared, *parts])
    return f'<definitions xmlns="{namespace}" name="m">{body}</definitions>'


def camunda(*parts, platform="Camunda Platform"):
    modeler = f'xmlns:m="http://camunda.org/schema/modeler/1.0" m:executionPlatform="{platform}"'
    attributes = f'xmlns:camunda="{CAMUNDA}" namespace="{CAMUNDA}" {modeler} name="m"'
    return model(*parts).replace('name="m"', attributes, 1)


def values(document, record=None):
    """What the model gives, by way of the rule text that `fmt` would print."""
    base = from_dmn(document, "m.dmn", pytest.fail)
    assert parse_rules(format_rules(base)) == base
    return reference.values(base, dict.fromkeys(base.inputs) | (record or {}))

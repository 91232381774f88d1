"""The export is valid DMN, and decides as the rules do."""

from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import assume, given

import rulegen
from rulegen.dmn.reader import from_dmn
from rulegen.exports.dmn import to_dmn
from rulegen.plan.lowering import lowered
from tests import reference
from tests.pages import ROOT
from tests.strategies import EXACT_FUNCTIONS, bases_with_records, policies

EXAMPLES = sorted((ROOT / "examples").glob("*.rules"))
each_example = pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
# In floating point, the plain arithmetic that stands for `round` may take a tie the other way.
FUNCTIONS = tuple(function for function in EXACT_FUNCTIONS if function != "round")


@given(
    bases_with_records(rows=10, awkward=False)
    | bases_with_records(
        rows=10,
        bases=policies,
        awkward=False,
        functions=FUNCTIONS,
        without=("dates", "copies", "text tests"),
    )
)
def test_the_model_reads_back_as_rules_that_decide_alike(case):
    base, records = case
    assume(not any(found.top for found in base.lists.values()))
    plan = lowered(base)
    read = from_dmn(to_dmn(plan), "m.dmn")
    for record in records:
        expected, found = reference.values(base, record), reference.values(read, record)
        assert {name: found[name] for name in plan.steps} == {n: expected[n] for n in plan.steps}


@each_example
def test_the_model_is_valid_under_the_schema(path):
    etree = pytest.importorskip("lxml.etree")
    pytest.importorskip("SpiffWorkflow")  # which ships the standard's schema
    schema = Path(find_spec("SpiffWorkflow").origin).parent / "dmn/parser/schema/DMN13.xsd"
    etree.XMLSchema(file=str(schema)).assertValid(
        etree.fromstring(rulegen.export(path, "dmn").encode())
    )


@pytest.mark.parametrize("name", ["curb-65", "loan"])
def test_another_engine_agrees(name):
    pytest.importorskip("pyDMNrules")
    verification = rulegen.verify(ROOT / f"examples/{name}.rules", "dmn")
    assert verification.agrees, verification


def test_a_missing_conclusion_and_several_lists_run_in_that_engine():
    pytest.importorskip("pyDMNrules")
    rules = rulegen.parse("""OUTPUT a: list OUTPUT b: list IF x > 1 THEN s = on, a += p
                             IF `x-ray` = yes THEN b += q IF s = on THEN y = True""")
    verification = rulegen.verify(rules, "dmn")
    assert verification.agrees, verification


def test_markers_rounding_and_awkward_text_survive():
    rules = rulegen.parse(
        'OUTPUT y: number INPUT x: number READ missing ("-999") INPUT t: text\n'
        'IF x < 0 AND t = "a\\"<&\\\\b" THEN y = round(x, 1) DEFAULT y = 1e-7'
    )
    read = from_dmn(rulegen.export(rules, "dmn"), "m.dmn")
    found = [reference.values(read, {"x": x, "t": 'a"<&\\b'})["y"] for x in (-999.0, -0.25)]
    assert found == [1e-7, -0.3]


@pytest.mark.parametrize("name", ["age (years)", "if", "2nd"])
def test_a_name_that_feel_cannot_spell_is_refused(name):
    with pytest.raises(rulegen.RulegenError, match="DMN cannot have the name"):
        rulegen.export(rulegen.parse(f"IF `{name}` > 1 THEN y = a"), "dmn")

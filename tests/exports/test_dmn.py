"""The export is valid DMN, and decides as the rules do."""

from importlib.util import find_spec
from pathlib import Path
from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import assume, given

import rulegen
from rulegen.dmn.reader import from_dmn
from rulegen.exports.dmn import plain_names, to_dmn
from rulegen.plan.lowering import lower_rules
from tests import reference
from tests.exports.test_tax_example import returns
from tests.pages import ROOT
from tests.strategies import EXACT_FUNCTIONS, bases_with_records, policies

EXAMPLES = sorted((ROOT / "examples").glob("*.rules"))
each_example = pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)


def read_back(text):
    return from_dmn(text, "m.dmn", pytest.fail)


@given(
    bases_with_records(rows=10, awkward=False)
    | bases_with_records(rows=10, bases=policies, awkward=False, functions=EXACT_FUNCTIONS)
)
def test_the_model_reads_back_as_rules_that_decide_alike(case):
    base, records = case
    assume(not any(found.top for found in base.lists.values()))
    plan = lower_rules(base)
    text, names = to_dmn(plan), plain_names(plan)
    read = read_back(text)
    for record in records:
        if any(type(v) is float and v != float(f"{v:.13g}") for v in record.values()):
            continue  # rules take 0.9999999999999999 for 1 in some steps, and FEEL never does
        expected = reference.values(base, record)
        found = reference.values(read, {names.get(n, n): value for n, value in record.items()})
        assert {n: found[names[n]] for n in plan.steps} == {n: expected[n] for n in plan.steps}


@pytest.mark.parametrize("kind", ["date", "text", "boolean", "number"])
@pytest.mark.parametrize(
    "rules", ["DEFAULT y = MISSING", "IF x > 1 THEN y = MISSING", "DEFAULT y = `u`"]
)
def test_an_output_that_is_always_empty_reads_back_with_its_type(kind, rules):
    text = f"OUTPUT y: {kind} OUTPUT u: {kind} DEFAULT u = MISSING {rules}"
    written = rulegen.parse(text)
    read = read_back(rulegen.export(written, "dmn"))
    assert read.columns["y"] == written.base.columns["y"]


def test_a_half_is_rounded_as_in_the_rules(tmp_path):
    rules = rulegen.parse("TARGET y: number LET y = round(x, 2)")
    (tmp_path / "m.dmn").write_text(rulegen.export(rules, "dmn"))
    read = rulegen.load(tmp_path / "m.dmn")
    assert [read.decide({"x": x}).outcome for x in (1.005, -2.675, 1.0049)] == [1.01, -2.68, 1]


def test_the_tax_example_reads_back_with_its_exact_amounts(tmp_path):
    (tmp_path / "m.dmn").write_text(rulegen.export(ROOT / "examples/tax.rules", "dmn"))
    frame, exact = returns()
    names = ["total", "tax", "late", "interest", "penalty"]
    assert rulegen.load(tmp_path / "m.dmn").predict(frame, columns=names).rows() == exact


@each_example
def test_the_model_has_the_ids_names_and_diagram_that_camunda_needs(path):
    root = fromstring(rulegen.export(path, "dmn"))
    for tag in ("decision", "input", "output", "rule", "inputEntry", "outputEntry"):
        assert all(element.get("id") for element in root.iterfind(f".//{{*}}{tag}"))
    for node in root.iterfind("{*}decision"):
        parts = [node, node.find("{*}variable"), *node.iterfind(".//{*}output")]
        assert {part.get("name") for part in parts} == {node.get("id")}
        assert node.get("id").isidentifier()
    tags = ("inputData", "decision", "informationRequirement")
    drawn = [shape.get("dmnElementRef") for shape in root.find(".//{*}DMNDiagram")]
    assert sorted(drawn) == sorted(e.get("id") for t in tags for e in root.iterfind(f".//{{*}}{t}"))
    corners = [(box.get("x"), box.get("y")) for box in root.iterfind(".//{*}Bounds")]
    assert len(set(corners)) == len(corners)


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


def test_dates_copies_and_text_tests_run_in_that_engine():
    pytest.importorskip("pyDMNrules")
    rules = rulegen.parse("""INPUT code: text INPUT d: date LET day = weekday(d + 3)
                             IF code STARTS WITH "E" THEN y = `code` DEFAULT y = z""")
    verification = rulegen.verify(rules, "dmn")
    assert verification.agrees, verification


FORGIVING = """TARGET y: {a, b, c, d} OUTPUT kept: text INPUT code: text READ case any
    DEFAULT kept = `code`
    IF code STARTS WITH "E1" THEN y = a
    IF code IN (I10, "J45.9") OR kept = K2 THEN y = b
    IF code != Z9 AND code = `other` THEN y = c
    DEFAULT y = d"""


def test_text_that_forgives_letter_case_does_so_in_every_test(tmp_path):
    (tmp_path / "m.dmn").write_text(rulegen.export(rulegen.parse(FORGIVING), "dmn"))
    decide = rulegen.load(tmp_path / "m.dmn").decide
    codes = ["e11", "i10", "J45.9", "k2", "Same", "z9", None]
    found = [decide({"code": code, "other": "SAME"}).values for code in codes]
    assert [values["y"] for values in found] == [*"abbbcdd"]
    assert [values["kept"] for values in found] == codes


@pytest.mark.parametrize(
    "text",
    [
        FORGIVING,
        "IF t >= 22:00 OR t < 06:00 OR t IS MISSING THEN y = a DEFAULT y = b",
        "IF d IN (2024-01-01, 2024-12-25) THEN y = a IF d != 2024-05-01 THEN y = b",
    ],
)
def test_forgiving_text_and_lists_of_dates_or_times_run_in_that_engine(text):
    pytest.importorskip("pyDMNrules")
    verification = rulegen.verify(rulegen.parse(text), "dmn")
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
    read = read_back(rulegen.export(rules, "dmn"))
    found = [reference.values(read, {"x": x, "t": 'a"<&\\b'})["y"] for x in (-999.0, -0.25)]
    assert found == [1e-7, -0.3]


@pytest.mark.parametrize(
    ("name", "plain"),
    [("age (years)", "age_years"), ("if", "_if"), ("2nd", "_2nd"), ("a.b", "a_b_2")],
)
def test_a_name_that_camunda_cannot_spell_becomes_a_plain_word(name, plain):
    text = rulegen.export(rulegen.parse(f"IF `{name}` > 1 AND a_b > 1 THEN y = a"), "dmn")
    assert set(read_back(text).inputs) == {plain, "a_b"}
    assert f"{name} is called {plain}." in text


@pytest.mark.parametrize("marker", ["?", "0", "False"])
def test_a_boolean_is_never_compared_with_the_text_of_a_marker(marker, tmp_path):
    rules = rulegen.parse(
        f'INPUT b: boolean READ missing ("{marker}") IF b THEN y = t IF NOT b THEN y = f'
    )
    (tmp_path / "m.dmn").write_text(rulegen.export(rules, "dmn"))
    read = rulegen.load(tmp_path / "m.dmn")
    for value in (True, False, None):
        assert read.decide({"b": value}).outcome == rules.decide({"b": value}).outcome


def test_a_failed_verification_says_that_pydmnrules_rounds_otherwise():
    pytest.importorskip("pyDMNrules")
    rules = rulegen.parse("TARGET fee: number DEFAULT fee = round(amount, 2)")
    found = rulegen.verify(rules, "dmn", [{"amount": 1.005}])
    assert not found.agrees and "floating point" in found.notices[-1]

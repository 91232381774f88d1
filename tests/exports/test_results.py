"""Results have their types, and each names its rule, in the engines and in the exports."""

import json

import polars as pl
import pytest

import rulegen
from rulegen.exports.targets import Target
from tests.exports.support import RUNNING, SQL, outcomes, targets

APPROVAL = "IF x >= 18 THEN approved = True IF x < 18 THEN approved = False"
TWO_OUTPUTS = """OUTPUT discount: number OUTPUT note: text
    RULE gold: IF tier = gold THEN discount = 10, note = g
    DEFAULT discount = 0"""


@pytest.mark.parametrize("declaration", ["TARGET approved: boolean", ""])
def test_a_boolean_is_true_or_false(declaration):
    rules = rulegen.parse(f"{declaration} {APPROVAL}")
    assert rules.decide({"x": 12}).outcome is False
    assert rules.decide({"x": 20}).values["approved"] is True
    assert json.dumps(rules.explain({"x": 12}).to_dict()["outcome"]) == "false"
    assert str(rules.explain({"x": 12})).startswith("approved = False\n")
    assert rules.predict({"x": [12, 20, None]})["prediction"].to_list() == [False, True, None]


def test_a_set_of_categories_stays_text():
    rules = rulegen.parse(f"TARGET approved: {{False, True}} {APPROVAL}")
    assert rules.decide({"x": 12}).outcome == "False"


@targets(*RUNNING)
def test_an_export_gives_booleans(run):
    assert outcomes(run, APPROVAL, [12.0, 20.0, None]) == [False, True, None]


@pytest.mark.filterwarnings("ignore:.x. alone gives away")
def test_a_boolean_column_is_learned_as_a_boolean():
    table = pl.DataFrame({"x": range(60), "late": [x >= 40 or x % 13 == 5 for x in range(60)]})
    rules = rulegen.learn(table, "late", types={"x": "number"})
    assert "TARGET late: boolean" in str(rules) and rulegen.parse(str(rules)) == rules
    assert rules.predict(table)["prediction"].gather([0, 59]).to_list() == [False, True]


def test_each_conclusion_names_its_rule():
    rules, wanted = rulegen.parse(TWO_OUTPUTS), {"discount": "DEFAULT", "note": None}
    assert rules.decide({"tier": "gold"}).rules == {"discount": "gold", "note": "gold"}
    assert rules.decide({"tier": "tin"}).rules == wanted
    assert rules.explain({"tier": "tin"}).to_dict()["rules"] == wanted
    assert rules.decide({"tier": None}, on_missing="abstain").rules == dict.fromkeys(wanted)
    found = rules.predict({"tier": ["gold", "tin"]}).select("discount_rule", "note_rule")
    assert found.rows() == [("gold", "gold"), ("DEFAULT", None)]


def test_an_output_of_the_goals_own_rules_has_a_rule_column_only_on_request():
    rules = rulegen.parse("TARGET y: {a} OUTPUT fee: number RULE r: IF x > 1 THEN y = a, fee = 2")
    assert "fee_rule" not in rules.predict({"x": [2]}).columns
    assert rules.predict({"x": [2]}, columns=["fee_rule"]).item() == "r"


@pytest.mark.parametrize("dialect", SQL)
def test_sql_names_each_outputs_rule(dialect, address_of):
    rules = rulegen.parse(f"{TWO_OUTPUTS} OUTPUT approved: boolean {APPROVAL}")
    names = [result.name for result in Target("sql", dialect).results(rules.base)]
    assert names[3:] == ["discount_rule", "note_rule", "approved_rule"]
    assert rulegen.verify(rules, "sql", dialect=dialect, database=address_of(dialect))

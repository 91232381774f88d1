"""Formulas, sums, lists and outputs, on a policy whose answers were worked out on paper."""

import math
import pickle
from datetime import date, time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.model.arithmetic import FUNCTIONS

APPLICANT = {
    "debt": 2345.6, "income": 4500, "dependants": 3, "homeowner": "no", "grade": "A",
    "applied": "2024-03-01", "opened": date(2020, 1, 1), "hour": time(12),
}  # fmt: skip
OTHERS = [
    APPLICANT,
    {**APPLICANT, "opened": date(2024, 1, 1), "hour": time(5, 59, 59)},
    {**APPLICANT, "debt": 0.0, "income": 0, "hour": None},
]


@pytest.fixture(scope="module")
def policy():
    return rulegen.load(Path(__file__).with_name("policy.rules"))


def test_a_decision_has_every_value(policy):
    decision = policy.decide(APPLICANT)
    assert decision.values == {
        "dti": 2345.6 / 4500, "risk": 4, "reasons": ["High debt"], "decision": "refer",
        "fee": 23.46,
    }  # fmt: skip
    decision.values["reasons"].append("tampered")
    assert decision.to_dict()["values"]["reasons"] == ["High debt"]
    assert {decision} == {pickle.loads(pickle.dumps(policy.decide(APPLICANT)))}


def test_predict_adds_a_column_for_each_output(policy):
    assert policy.predict(OTHERS, reason=True).to_dict(as_series=False) == {
        "prediction": ["refer", "decline", "approve"],
        "confidence": [None] * 3,
        "rule": ["doubt", "refuse", "DEFAULT"],
        "needs": [[], [], []],
        "fee": [23.46, 0, 10],
        "risk": [4, 6.5, 1],
        "reasons": [["High debt"], ["High debt", "New account"], []],
        "reason": [None, "Too risky", None],
    }
    last = policy.predict([*OTHERS[:2], {**APPLICANT, "debt": None}], on_missing="abstain").row(-1)
    assert last == (None, None, None, ["debt"], None, None, None)


def test_chosen_columns_take_only_their_own_inputs(policy):
    found = policy.predict({"debt": [1, 1], "income": [4, 0]}, columns=["dti"])
    assert found.to_dict(as_series=False) == {"dti": [0.25, None]}
    assert policy.predict(OTHERS, columns=["risk", "rule"]).row(0) == (4, "doubt")
    with pytest.raises(rulegen.RulegenError, match=r"no column 'fees'.*did you mean 'fee'"):
        policy.predict(OTHERS, columns=["fees"])
    with pytest.raises(rulegen.RulegenError, match="at least one column"):
        policy.predict(OTHERS, columns=[])


def test_an_empty_table_has_the_same_columns(policy):
    table = pl.DataFrame(OTHERS)
    assert policy.predict(table.clear()).schema == policy.predict(table).schema


def test_an_output_keeps_a_name_that_is_also_ours():
    rules = rulegen.parse("TARGET y: {p} OUTPUT Rule: {x} RULE r: IF a > 1 THEN y = p, Rule = x")
    found = rules.predict({"a": [2]}).row(0, named=True)
    assert (found["Rule"], found["rulegen_rule"]) == ("x", "r")


def test_several_final_conclusions_are_all_given():
    rules = rulegen.parse("IF a > 1 THEN x = hit  IF b > 1 THEN y = hit")
    found = rules.predict({"a": [2], "b": [0]}).row(0, named=True)
    assert found == {"needs": [], "x": "hit", "y": None, "x_rule": "#1", "y_rule": None}
    decision = rules.decide({"a": 2, "b": None})
    assert (decision.outcome, decision.needs) == (None, ("b",))
    assert decision.values == {"x": "hit", "y": None}
    assert str(rules.explain({"a": 2, "b": 0})).startswith("x = hit\nNo decision on y\n")


def test_a_dotted_name_binds_to_a_nested_record():
    rules = rulegen.parse("IF applicant.age > 60 AND applicant.home.rent > 1 THEN y = hit")
    whole = {"applicant": {"age": 70, "home": {"rent": 2}, "name": "A"}}
    for record in (whole, {"applicant.age": 70, "applicant": {"home.rent": 2}}):
        assert rules.decide(record).outcome == rules.explain(record).decision.outcome == "hit"
    assert rules.predict([whole])["prediction"].to_list() == ["hit"]
    assert rules.decide({"applicant": {"age": 70, "home": None}}).needs == ("applicant.home.rent",)
    assert rules.explain({"applicant": {"age": 70}}).decision.needs == ("applicant.home.rent",)
    with pytest.raises(rulegen.DataError, match=r"the record has no 'applicant.home.rent'"):
        rules.decide({"applicant": {"age": 70, "home": 5}})


def test_an_integer_takes_no_fraction(policy):
    for dependants in (2.5, np.float64(2.5), "2.5"):
        with pytest.raises(rulegen.DataError, match="not a whole number"):
            policy.decide({**APPLICANT, "dependants": dependants})


@pytest.mark.parametrize(
    ("formula", "function"),
    [("exp(a)", "exp"), ("log(a)", "log"), ("a ^ b", "^"), ("a / b", "/"), ("a * b", "*")],
)
def test_a_table_and_a_record_agree_to_the_last_digit(formula, function):
    edges = [0.0, -0.0, 1.0, -1.0, 0.5, 1e308, -1e308, 5e-324, math.nan]
    a, b = np.random.default_rng(0).normal(0, 5, (2, 2000)).tolist()
    a, b = a + [x for x in edges for _ in edges], b + edges * len(edges)
    found = rulegen.parse(f"TARGET y: number  LET y = {formula}").predict({"a": a, "b": b})
    wanted = map(FUNCTIONS[function], *([a, b] if "b" in formula else [a]))
    wanted = map(FUNCTIONS["sum"], wanted) if "b" in formula else wanted
    assert found["prediction"].to_list() == [None if math.isnan(y) else y for y in wanted]


def test_explain_shows_the_sum_and_each_formula(policy):
    text = str(policy.explain({**APPLICANT, "hour": None}))
    assert text.startswith('decision = refer\nfee = 23.46\nrisk = 4\nreasons = ("High debt")\n\n')
    assert "  = max(20, round(debt * 0.01, 2))  [debt = 2345.6]\n" in text
    assert (
        "risk = 4, the sum of:\n"
        "  +3  indebted: IF dti > 0.4  [dti = 0.521244...]\n"
        "  +1  renting: IF NOT homeowner  [homeowner = False]\n"
        "               AND dependants >= 3  [dependants = 3]\n"
        "  Whatever the unknown inputs are, it lies between 4 and 4.5.\n"
        "  Rules that did not fire:\n"
        "    new (+2): applied - opened < 90 is false"
        "  [applied = 2024-03-01, opened = 2020-01-01, applied - opened = 1521]\n"
        "    night (+0.5): hour < 06:00 is unknown  [hour is missing]\n"
    ) in text
    assert text.endswith("dti = 0.521244...\n  = debt / income  [debt = 2345.6, income = 4500]")


def test_a_long_list_of_reasons_keeps_its_order_and_repeats():
    rules = rulegen.parse("\n".join(f'IF a{n} > 0 THEN notes += "n{n % 7}"' for n in range(40)))
    cells = np.random.default_rng(0).integers(0, 2, (500, 40))
    found = rules.predict({f"a{n}": cells[:, n] for n in range(40)})["notes"].to_list()
    assert found == [[f"n{n % 7}" for n in np.flatnonzero(row)] for row in cells]


def test_a_notebook_shows_formulas_and_sums(policy):
    page = policy._repr_html_()
    assert "<code>dti = debt / income</code>" in page and "<code>risk += 3</code>" in page
    assert page.count("every one that is true counts") == 2


def test_a_formula_with_no_value_does_not_settle_its_rule():
    rules = rulegen.parse("TARGET y: number  IF a / b > 1 OR c > 1 THEN y += 1")
    record = {"a": 0, "b": 0, "c": None}
    assert rules.decide(record).needs == rules.explain(record).decision.needs == ("c",)
    assert rules.predict([record])["needs"].to_list() == [["c"]]

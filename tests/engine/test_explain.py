import json

import pytest

import rulegen

FACTS = ["income=3000", "housing=Rent", "months employed=3", "opened=2023-05-01"]


def test_the_rule_its_values_the_earlier_rules_and_the_chain(command, loans_path):
    assert command("explain", loans_path, *FACTS) == (
        0,
        """\
risk = bad (confidence 0.930)

Rule r2 gives risk = bad
  IF 1200 < income <= 4200  [income = 3000]
  AND housing != own  [housing = rent]
  AND stability = low  [stability = low]
  Earlier rules that did not fire:
    policy_1 (bad): income IS MISSING is false  [income = 3000]
                    opened >= 2024-01-01 is false  [opened = 2023-05-01]

Rule short_job gives stability = low
  IF `months employed` < 6 OR employer IN ("Acme Ltd", "Temp Co")  \
[`months employed` = 3, employer is missing]
""",
        "",
    )


def test_unknown_tests_and_unseen_values_are_pointed_out(command, loans_path):
    out = command("explain", loans_path, "income=3000", "housing=boat", "employer=Temp Co")[1]
    assert out.startswith("risk = good\nNeeds housing")
    assert "housing != own is unknown  [housing = boat, not a declared category]" in out


def test_a_reason_is_shown_and_an_untested_conclusion_is_not(command, loans_path):
    out = command("explain", loans_path, "opened=2024-06-01", "income=?")[1]
    assert "BECAUSE Income was not stated" in out and "stability" not in out


def test_json_with_facts_after_the_options(command, loans_path):
    found = json.loads(command("explain", loans_path, "--json", *FACTS)[1])
    assert (found["outcome"], found["rule"], found["needs"]) == ("bad", "r2", [])
    assert (found["facts"]["opened"], found["facts"]["employer"]) == ("2023-05-01", None)
    assert [step["name"] for step in found["steps"]] == ["risk", "stability"]
    assert found["steps"][0]["earlier"][0]["checks"][0] == {
        "condition": "income IS MISSING",
        "truth": "false",
        "values": {"income": 3000},
        "formulas": [],
    }


def test_no_decision(command, loans_path):
    out = command("explain", loans_path, "--on-missing", "abstain")[1]
    assert out.startswith("No decision on risk: abstained\nNeeds ")
    text = str(rulegen.parse("IF a > 1 THEN y = hit").explain({"a": 0}))
    assert text.startswith("No decision on y\n") and "#1 (hit): a > 1 is false  [a = 0]" in text


def test_names_and_values_may_hold_equals_signs(command, tmp_path):
    (tmp_path / "a.rules").write_text('IF `a=b` = "<=50K" THEN y = hit')
    for fact in ("a=b=<=50K", "`a=b` = <=50K"):
        assert command("explain", tmp_path / "a.rules", fact)[1].startswith("y = hit")


def test_a_value_may_be_quoted_as_in_the_rule_file(command, loans_path):
    out = command("explain", loans_path, 'housing="with parents"', "income=3000", "--json")[1]
    assert json.loads(out)["facts"]["housing"] == "with parents"


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        (["incme=1"], "no input named 'incme'; did you mean 'income'?"),
        (["zzz=1"], "they use 'employer', 'housing'"),
        (["income=lots"], "'income': 'lots' is not a number"),
        (["opened=01/02/2024"], "could be 2024-02-01 or 2024-01-02"),
        (["stability=low"], "is concluded by the rules"),
        (["income"], "NAME=VALUE"),
        (["income=1", "income=2"], "given twice"),
    ],
)
def test_bad_facts_are_refused(command, loans_path, facts, message):
    status, out, err = command("explain", loans_path, *facts)
    assert (status, out) == (2, "")
    assert message in err


def test_python_takes_a_whole_row_but_not_a_misspelt_name(loans, applicant):
    assert loans.explain({**applicant, "id": 7, "risk": "good"}).decision.rule == "r2"
    with pytest.raises(rulegen.DataError, match="did you mean 'income'"):
        loans.explain({"incme": 1})


def test_a_value_that_spells_an_input_is_shown_in_quotes():
    declared = "INPUT billing: text INPUT shipping: text"
    rules = rulegen.parse(f'{declared} IF billing = "shipping" THEN y = a')
    assert 'IF billing = "shipping"' in str(rules.explain({"billing": "shipping"}))


def test_a_formula_with_no_value_is_missing_and_not_undecided():
    rules = rulegen.parse("OUTPUT fee: number  LET fee = price * 0.02")
    assert str(rules.explain({"price": None})).startswith("fee is missing\n")


def test_a_time_shows_the_fraction_of_a_second_that_decides():
    rules = rulegen.parse("IF at > 08:00 THEN y = late")
    assert "IF at > 08:00  [at = 08:00:00.4]" in str(rules.explain({"at": "08:00:00.400"}))

"""`top(score, N)`. Engines and exports are also compared on random policies that have it."""

import polars as pl
import pytest

import rulegen

CARD = """
TARGET risk: {good, bad}
OUTPUT reasons: list
DEFAULT score = 700
RULE p1: IF late = 0 THEN score -= 0 BECAUSE "Never late"
RULE p2: IF late = 1 THEN score -= 14 BECAUSE "Late payments"
RULE p3: IF late >= 2 THEN score -= 38 BECAUSE "Late payments"
RULE p4: IF 0.3 <= dti < 0.6 THEN score -= 14
RULE p5: IF dti >= 0.6 THEN score -= 47
RULE p6: IF months > 60 THEN score += 20 BECAUSE "Long in the job"
LET reasons = top(score, 2)
IF score < 660 THEN risk = bad
DEFAULT risk = good
"""
ROWS = [
    ({"late": 0, "dti": 0.1, "months": 1}, []),
    ({"late": 2, "dti": 0.7, "months": 99}, ["dti >= 0.6", "Late payments"]),
    ({"late": 1, "dti": 0.4, "months": 1}, ["Late payments", "0.3 <= dti < 0.6"]),
    ({"late": 1, "dti": 0.4, "months": 99}, ["Long in the job", "Late payments"]),
    ({"late": 2, "dti": None, "months": 1}, ["Late payments"]),
]


def test_the_largest_amounts_come_first_with_ties_in_file_order_and_no_zero():
    rules = rulegen.parse(CARD)
    for record, reasons in ROWS:
        assert rules.decide(record).values["reasons"] == reasons
        assert rules.explain(record).decision.values["reasons"] == reasons
    table = rules.predict(pl.DataFrame([record for record, _ in ROWS]))
    assert table["reasons"].to_list() == [reasons for _, reasons in ROWS]


def test_explain_names_the_rules_behind_the_reasons():
    text = str(rulegen.parse(CARD).explain(ROWS[1][0]))
    assert "from top(score, 2):\n  p5: dti >= 0.6\n  p3: Late payments" in text


def test_listing_a_sums_reasons_leaves_it_the_goal():
    rules = rulegen.parse("IF x > 1 THEN score += 2\nLET why = top(score, 1)")
    assert (rules.goal, rules.outputs) == ("score", ("why",))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("LET r = top(score)", "a whole number of 1 or more"),
        ("LET r = top(score, 0)", "a whole number of 1 or more"),
        ("OUTPUT r: list LET r = top(score, 1.5)", "a whole number of 1 or more"),
        ("LET r = top(scor, 2)", "did you mean 'score'"),
        ("LET r = top(x, 2)", "no rule adds a number to 'x'"),
        ("LET r = 1 + top(score, 2)", "top gives a list, not a number"),
        ("IF top(score, 2) > 1 THEN y = a", "top gives a list, not a number"),
        ("OUTPUT r: number LET r = top(score, 2)", "top gives a list, not a number"),
        ("OUTPUT r: list LET r = score + 1", "the only formula that gives one is top"),
        ("LET r = top(score, 2) IF r = 1 THEN y = a", "which no rule can test"),
        ("LET r = top(score, 2) LET n = r + 1", "r is a list, not a number"),
        ("LET r = top(score, 2) IF x > 5 THEN score += x", "rule #2 adds a formula"),
    ],
)
def test_a_top_that_has_no_meaning_is_refused(line, message):
    with pytest.raises(rulegen.RuleFileError, match=message):
        rulegen.parse(f"IF x > 1 THEN score += 2\n{line}")


def test_diff_sees_a_new_limit_or_reason_and_check_finds_nothing():
    rules = rulegen.parse(CARD)
    for old, new in [("score, 2", "score, 3"), ("Long in the job", "Settled")]:
        difference = rulegen.diff(rules, rulegen.parse(CARD.replace(old, new)))
        assert list(difference.witness.outputs) == ["reasons"]
    longer = (rulegen.parse(CARD.replace("score, 2", f"score, {n}")) for n in (3, 4))
    assert rulegen.diff(*longer).equivalent  # no more than three of the rules hold at once
    assert [f.code for f in rulegen.check(rules).findings if f.name != "late"] == []


@pytest.mark.parametrize("to", ["dmn", "pmml"])
def test_an_export_without_it_says_so(to):
    with pytest.raises(rulegen.RulegenError, match="'reasons'"):
        rulegen.export(rulegen.parse(CARD), to=to)

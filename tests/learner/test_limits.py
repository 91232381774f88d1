"""Limits where two features meet: formulas, pinned and edited rules, referrals, blanks."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.data.options import NO_OPTIONS
from rulegen.learner.holdout import held_out_parts
from rulegen.learner.task import read_task
from rulegen.model.options import learn_options

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
both_methods = pytest.mark.parametrize("method", ["pooled", "points"])


def labelled(is_bad, **columns):
    return pl.DataFrame({**columns, "y": np.where(is_bad, "bad", "good")}, nan_to_null=True)


def steps(seed=0, rows=300, by="a"):
    a, b = np.random.default_rng(seed).integers(0, 100, (2, rows))
    return labelled({"a": a, "b": b}[by] > 60, a=a, b=b)


@pytest.fixture
def start(tmp_path):
    def write(text):
        (tmp_path / "start.rules").write_text(text)
        return tmp_path / "start.rules"

    return write


@both_methods
@pytest.mark.parametrize(
    ("limit", "left_out"),
    [
        ({"monotone": "ratio=up"}, {"debt", "income"}),
        ({"monotone": "debt=up"}, {"ratio"}),
        ({"cuts": "debt=50"}, {"ratio"}),
    ],
)
def test_a_formula_gives_no_way_round_a_limit(method, limit, left_out, start):
    debt, income = np.random.default_rng(0).integers(1, 100, (2, 600))
    table = labelled((debt / income > 1) & (debt < 80), debt=debt, income=income)
    options = {"method": method, "positive": "bad", "estimate": False, **limit}
    rules, summary = rulegen.learn_with_summary(
        table, start=start("LET ratio = debt / income"), **options
    )
    tested = {name for found in rules.base.lists.values() if not found.let for name in found.uses}
    assert rules.base.rules and tested.isdisjoint(left_out)
    assert all(f"left out {name!r}" in str(summary) for name in left_out)


def test_a_pinned_rule_that_flags_too_many_is_refused(start):
    with pytest.raises(rulegen.RulegenError, match=r"max_rate .* your rule wide"):
        rulegen.learn(
            steps(), start=start("PINNED RULE wide: IF a > 30 THEN y = bad"), max_rate="bad=0.1"
        )


def test_revise_refuses_a_limit_that_a_hand_written_rule_breaks():
    old = rulegen.parse("IF a < 10 THEN y = bad\nDEFAULT y = good")
    with pytest.raises(rulegen.RulegenError, match=r"monotone .* rule #1"):
        rulegen.revise(old, steps(), monotone="a=up", positive="bad")


@both_methods
def test_revise_removes_the_learned_rules_of_a_column_that_is_now_ignored(method):
    old = rulegen.learn(steps(), method=method, monotone="a=up")
    assert old.inputs == ("a",) and rulegen.revise(old, steps(), ignore="a").inputs == ()


@both_methods
def test_revise_may_trade_one_input_for_another(method):
    old = rulegen.learn(steps(), method=method, max_inputs=1)
    new = rulegen.revise(old, steps(1, by="b"))
    assert new.inputs == ("b",)


def test_a_card_with_no_line_can_be_revised():
    old = rulegen.learn(steps().with_columns(a=pl.col("b")), method="points", scale=(600, 50, 20))
    new = rulegen.parse(str(rulegen.revise(old, steps())))
    assert (old.inputs, new.inputs, new.base.outputs) == ((), ("a",), ("score", "probability"))
    emptied = rulegen.revise(new, steps(), max_rules=0)
    assert rulegen.revise(emptied, steps(), max_rules=3).evaluate(steps()).accuracy > 0.95


def test_a_new_direction_holds_for_the_old_slopes_of_a_quantity():
    table = steps().with_columns(y=(pl.col("a") - 50).abs() * 2.5 + pl.col("b") % 3)
    new = rulegen.revise(rulegen.learn(table), table, monotone="a=up")
    predicted = new.predict(pl.DataFrame({"a": range(100), "b": 1}))["prediction"]
    assert predicted.is_sorted() and predicted[99] > predicted[0]
    assert "monotone" not in str(rulegen.revise(new, table, monotone={}))


@pytest.mark.parametrize("command", [rulegen.refresh, rulegen.prune])
def test_an_edit_that_breaks_a_limit_is_not_counted_again(command):
    text = str(rulegen.learn(steps(), monotone="a=up", min_recall="bad=0.9"))
    with pytest.raises(rulegen.RulegenError, match=r"monotone .* rule r1"):
        command(rulegen.parse(text.replace("IF a >", "IF a <")), steps())
    with pytest.raises(rulegen.RulegenError, match="min_recall"):
        command(rulegen.parse(text.replace("IF a > 6", "IF a > 8")), steps())


def test_an_edited_rule_stays_even_after_it_is_counted_again():
    text = str(rulegen.learn(steps()))
    edited = rulegen.parse(text.replace("IF a > 60", "IF a > 10"))
    for old in (edited, rulegen.refresh(edited, steps())):
        new, summary = rulegen.revise_with_summary(old, steps(1), estimate=False)
        assert not summary.removed and "IF a > 10" in str(new)
        assert str(new).count("# Edited since it was learned") == 1
        assert any("most of the rows of your rule r1" in notice for notice in summary.notices)


def test_a_revised_list_keeps_codes_apart_from_amounts():
    table = steps().with_columns(a=pl.when(pl.col("b") < 25).then(-7).otherwise("a"))
    table = table.with_columns(
        y=pl.when(pl.col("a").is_between(0, 30)).then(pl.lit("bad")).otherwise(pl.lit("good"))
    )
    new = rulegen.revise(rulegen.parse("DEFAULT y = good"), table, special="a=-7")
    assert [new.decide({"a": a}).outcome for a in (-8, -7, 0)] == ["bad", "good", "bad"]


def test_a_file_is_not_overwritten_by_worse_rules(command):
    text = "IF x > 5 AND z = q THEN y = no\nIF w = 1 THEN y = yes\nDEFAULT y = no\n"
    rows = ["9,q,0,no", "9,q,0,yes"] + ["9,p,1,yes"] * 8 + ["9,p,0,no"] * 12 + ["1,q,1,yes"] * 6
    Path("a.rules").write_text(text)
    Path("a.csv").write_text("\n".join(["x,z,w,y", *rows]))
    status, _, err = command("prune", "a.rules", "a.csv", "--write")
    assert (status, Path("a.rules").read_text()) == (2, text) and "--force" in err
    assert command("prune", "a.rules", "a.csv", "--write", "--force")[0] == 0
    assert "z = q" not in Path("a.rules").read_text()


def test_before_and_after_are_both_on_held_out_rows():
    """Rules that are fitted to pure noise gain on their own rows, and on no others."""
    random = np.random.default_rng(0)
    table = labelled(
        random.random(400) < 0.5, **dict(zip("abcd", random.random((4, 400)), strict=True))
    )
    table = table.with_columns(y=pl.when(pl.col("a") > 0.8).then(pl.lit("bad")).otherwise("y"))
    old = rulegen.parse("DEFAULT y = good")
    fitted = rulegen.revise_with_summary(old, table, size=30, estimate=False)[1]
    held_out = rulegen.revise_with_summary(old, table, size=30)[1]
    assert held_out.accuracy_before == fitted.accuracy_before and "400 held-out" in str(held_out)
    assert held_out.accuracy_after < 0.66 < fitted.accuracy_after


@both_methods
def test_a_target_of_true_and_false_may_have_a_referral(method, start):
    table = steps().with_columns(y=pl.col("y") == "bad")
    rules = rulegen.learn(table, method=method, start=start("PINNED IF a < 5 THEN y = refer"))
    assert [rules.decide({"a": a}).outcome for a in (1, 90)] == ["refer", "True"]
    assert rules.evaluate(table).accuracy > 0.6


def test_a_class_that_is_neither_true_nor_false_is_refused():
    table = steps().with_columns(y=pl.col("y") == "bad")
    with pytest.raises(rulegen.RulegenError, match="'y' has no class 'bad'; it has True, False"):
        rulegen.learn(table, min_recall={"bad": 0.8})


@both_methods
@pytest.mark.parametrize(
    "pinned", ["", "PINNED IF a < 5 THEN y = good", "PINNED IF a < 5 THEN y = refer"]
)
def test_rules_that_follow_from_the_target_stay(method, pinned, start):
    begun = start(f"{pinned}\nIF y = bad THEN action = call\nDEFAULT action = none")
    rules = rulegen.parse(str(rulegen.learn(steps(), method=method, start=begun)))
    assert rules.decide({"a": 90}).values["action"] == "call"


@both_methods
def test_referred_rows_are_counted_apart(method, start):
    table = steps().with_columns(a=pl.when(pl.col("b") > 20).then("a"))
    begun = start("PINNED IF a IS MISSING THEN y = refer")
    options = {"method": method, "monotone": "a=up", "min_recall": "bad=0.9"}
    rules, summary = rulegen.learn_with_summary(
        table, start=begun, missing_tests="never", **options
    )
    assert f"{table['a'].null_count()} rows given refer" in str(summary)
    assert summary.estimate.evaluation.accuracy > 0.95
    new, revision = rulegen.revise_with_summary(rules, table, estimate=False)
    assert new.decide({"a": None}).outcome == "refer" and revision.accuracy_after > 0.95


def test_a_referral_that_is_not_pinned_is_counted_apart_too():
    text = "RULE unsure: IF 50 < a <= 70 THEN y = refer IF a > 70 THEN y = bad DEFAULT y = good"
    counted = rulegen.refresh(rulegen.parse(text), steps())
    new, revision = rulegen.revise_with_summary(counted, steps(1), estimate=False)
    assert revision.accuracy_before == counted.evaluate(steps(1)).accuracy == 1
    assert "RULE unsure" in str(new)


@both_methods
def test_a_direction_binds_revisions_though_no_rule_used_its_formula(method, start):
    table = steps().with_columns(c=np.random.default_rng(5).integers(0, 100, 300))
    begun = start("LET total = b + c")
    rules = rulegen.learn(table, "y", method=method, start=begun, monotone="total=up")
    assert rules.inputs == ("a",) and rulegen.check(rules).ok
    later = table.with_columns(y=pl.when(pl.col("b") < 30).then(pl.lit("bad")).otherwise("y"))
    assert "b" not in rulegen.revise(rules, later).inputs


def test_diff_gives_the_accuracy_that_evaluate_does(start):
    table = steps().with_columns(w=pl.col("b") + 1.0)
    old, new = (
        rulegen.parse(
            "TARGET y: {bad, good, refer} LEARNED weight w PINNED IF b < 20 THEN y = refer "
            f"IF a > {cut} THEN y = bad DEFAULT y = good"
        )
        for cut in (40, 70)
    )
    judged, impact = table.filter(pl.col("b") >= 20), rulegen.diff(old, new, table).impact
    for cut, found in [(40, impact.old_accuracy), (70, impact.new_accuracy)]:
        is_right = (judged["a"] > cut) == (judged["y"] == "bad")
        assert found == pytest.approx(np.average(is_right, weights=judged["w"]))
    assert "by the rows' weights" in str(impact)


def noisy(seed=0):
    a, b, c = np.random.default_rng(seed).integers(0, 100, (3, 200))
    return labelled(a + np.random.default_rng(seed + 1).normal(0, 25, 200) > 60, a=a, b=b, c=c)


def test_textbook_rules_below_pinned_ones_show_the_figure_that_orders_them(start):
    begun = start("PINNED IF b > 95 THEN y = bad")
    _, *rules = rulegen.learn(noisy(), method="textbook", start=begun).base.rules
    figures = [rule.measures.validation for rule in rules if rule.measures.validation is not None]
    assert len(set(figures)) > 3 and figures == sorted(figures, reverse=True)


def test_notes_are_about_the_list_that_keeps_max_inputs():
    summary = rulegen.learn_with_summary(noisy(), method="textbook", max_inputs=1, cv=2)[1]
    assert str(summary).count("could never fire") == 1


def test_a_special_code_brings_no_test_for_blanks_that_the_table_lacks():
    table = steps().with_columns(a=pl.when(pl.col("b") > 20).then("a").otherwise(-7))
    table = labelled(table["a"] < 30, a=table["a"])
    rules = rulegen.learn(table, special="a=-7", min_recall="bad=0.9")
    assert "MISSING" not in str(rules) and rules.evaluate(table).accuracy == 1


def test_a_card_with_only_pinned_lines_is_revised_on_an_undeclared_category(start):
    table = steps().with_columns(grade=pl.when(pl.col("b") > 50).then(pl.lit("A")))
    begun = start("INPUT grade: {A < B} PINNED IF grade = A THEN score += 1")
    rules = rulegen.learn(table.drop("a", "b"), "y", method="points", start=begun)
    later = table.with_columns(pl.col("grade").fill_null("C"))
    assert "a" in rulegen.revise(rules, later).inputs
    with pytest.raises(rulegen.RulegenError, match="do not declare"):
        rulegen.learn(later, "y", start=begun)


def test_groups_are_held_out_whole_and_the_latest_first():
    random = np.random.default_rng(0)
    patient = random.integers(0, 40, 300)
    table = steps().with_columns(patient=patient, day=patient * 3 + random.integers(0, 30, 300))
    task, _ = read_task(table, "y", learn_options(group="patient", time="day"), NO_OPTIONS)
    for own, held in held_out_parts(task, 4):
        own, held = own.table.values, held.table.values
        assert set(own["patient"]).isdisjoint(held["patient"])
        for patient in set(held["patient"]):
            assert held["day"][held["patient"] == patient].max() >= own["day"].max()
    summary = rulegen.learn_with_summary(table, "y", group="patient", time="day")[1]
    assert "latest by day" in summary.estimate.basis


@pytest.mark.parametrize("aim", [{}, {"balance": True}, {"min_recall": "bad=0.7"}])
@pytest.mark.parametrize("seed", range(2))
def test_no_rule_asks_in_disguise_whether_a_value_is_known(aim, seed):
    random = np.random.default_rng(seed)
    is_tested, (noise, useful) = random.random(800) < 0.4, random.integers(1, 100, (2, 800))
    age = random.integers(20, 90, 800)
    risk = np.where(is_tested, np.where(useful > 50, 0.95, 0.3), 0.03)
    noise, useful = (np.where(is_tested, values, np.nan) for values in (noise, useful))
    table = labelled(random.random(800) < risk, noise=noise, useful=useful, age=age)
    assert rulegen.learn(table.drop("useful"), missing_tests="never", **aim).inputs == ()
    rules = rulegen.learn(table, missing_tests="never", **aim)
    records = pl.DataFrame({"age": range(20, 90)})
    for useful, outcome in [(20, "good"), (80, "bad")]:
        assert set(rules.predict(records.with_columns(useful=useful))["prediction"]) == {outcome}


def test_a_separator_for_thousands_is_not_taken_for_two_cuts():
    with pytest.raises(rulegen.RulegenError, match="thousands"):
        rulegen.learn(steps(), cuts="a=1,000")
    summary = rulegen.learn_with_summary(steps(), cuts="a=1,500", estimate=False)[1]
    assert "one side of the cut at 500" in str(summary)


def test_the_summary_tells_the_rules_that_max_rules_counts_from_the_others(start):
    action = start("OUTPUT action: {call}\nIF y = bad THEN action = call")
    _, summary = rulegen.learn_with_summary(steps(), start=action, max_rules=1)
    assert "2 and a default, with 2 conditions (1 of the rules for y)" in str(summary)


@pytest.mark.parametrize(("recorded", "example"), [("[low 60, high 400]", 60), ("", 1)])
def test_the_example_of_a_broken_direction_is_a_likely_record(recorded, example):
    rules = rulegen.parse(
        f"INPUT hours: number {recorded}\nLEARNED positive late, monotone {{rate: up}}\n"
        "LET rate = defects / hours\nPINNED IF hours IS MISSING THEN y = refer\n"
        "IF 0.03 <= rate < 0.04 THEN y = late\nDEFAULT y = ok"
    )
    [found] = (f for f in rulegen.check(rules).findings if f.code == "broken-limit")
    assert found.message.endswith(f"given hours = {example}")


BANDED_RATIO = """
INPUT debt: number [low 0, high 90]
INPUT income: number [low 10, high 200]
LEARNED method points, positive bad, monotone {{{directions}}}
LET dti = debt / income
{knock_out}
IF dti < 0.2 THEN score += 0
IF 0.2 <= dti < 0.4 THEN score += {middle}
IF dti >= 0.4 THEN score += 5
IF score >= 4 THEN y = bad
DEFAULT y = good
"""


@pytest.mark.parametrize(
    ("directions", "knock_out", "middle", "is_broken"),
    [
        ("debt: up, income: down, dti: up", "", 2, False),
        ("debt: up", "", 7, True),
        ("income: up", "", 2, True),
        ("dti: up", "PINNED IF income < 20 THEN y = bad", 2, False),
        ("dti: up", "PINNED IF income > 150 THEN y = bad", 2, True),
    ],
)
def test_directions_reach_through_the_bands_of_a_formula(directions, knock_out, middle, is_broken):
    text = BANDED_RATIO.format(directions=directions, knock_out=knock_out, middle=middle)
    codes = {finding.code for finding in rulegen.check(rulegen.parse(text)).findings}
    assert ("broken-limit" in codes) == is_broken

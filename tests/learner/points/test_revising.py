"""Continuing from the rules of a points file."""

from functools import partial
from itertools import groupby

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.model.conditions import names_in
from tests.learner.points.tables import adding, points, risks

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CARD = """
TARGET y: {bad, good}
OUTPUT reasons: list
RULE p1: IF x > 60 THEN score += 5, reasons += "High x"
PINNED RULE p2: IF colour = red THEN score += 9
RULE p3: IF noise > 1.5 THEN score += 20
# the bank's own scale
LET probability = 1 / (1 + exp(-(score - 3) / 10))
RULE high: IF score >= 3 THEN y = bad BECAUSE "Too risky"
DEFAULT y = good
"""


def revised(text, table, **options):
    return rulegen.revise(rulegen.parse(text), table, method="points", **options).base


def test_points_are_fitted_again_and_what_people_wrote_stays():
    new = revised(CARD, risks(6000))
    rules = {rule.name: rule for rule in new.rules}
    assert rules["p1"].outcome == pytest.approx(15, abs=2) and rules["p1"].also
    assert rules["p2"].outcome == 9 and "p3" not in rules and "grade" in new.inputs
    assert rules["high"].reason == "Too risky" and rules["high"].condition.value == 3
    assert new.lists["probability"].let.comments


def test_a_first_default_is_named_among_the_changes():
    table = risks(3000)
    old = points(table)
    riskier = pl.concat([table, table.filter(y="bad")])
    new, summary = rulegen.revise_with_summary(old, riskier, estimate=False)
    assert not old.base.lists["score"].default and new.base.lists["score"].default.outcome > 0
    assert "DEFAULT score" in summary.changed


def test_the_comment_of_a_band_that_goes_passes_to_the_band_most_like_it():
    old = """
    RULE p1: IF x <= 60 THEN score += 0
    # agreed by the committee
    RULE p2: IF x > 60 OR x < -5 THEN score += 9
    LET probability = 1 / (1 + exp(-(score - 3) / 10))
    RULE high: IF score >= 3 THEN y = bad
    DEFAULT y = good
    """
    (heir,) = (rule for rule in revised(old, risks(6000), only=["x"]).rules if rule.comments)
    assert heir.outcome > 10


def test_a_quantity_gets_a_new_start():
    table = pl.DataFrame({"x": range(400)}).select(
        a=pl.col("x") % 10, y=pl.col("x") % 10 // 5 * 7.5
    )
    text = "TARGET y: number\nRULE up: IF a >= 5 THEN y += 1\nDEFAULT y = 9"
    new = revised(text, pl.concat([table, table[:1].with_columns(y=0.001)]))
    assert [(rule.name, rule.outcome) for rule in new.rules] == [("up", 7.5)]
    assert new.lists["y"].default.outcome == 0


def test_a_score_on_another_scale_is_refused():
    with pytest.raises(rulegen.RulegenError, match="--start"):
        revised("IF x > 1 THEN s += 1\nIF s >= 1 THEN y = bad\nDEFAULT y = good", risks(100))


def test_more_rows_of_the_same_kind_remove_no_true_rule():
    old = points(risks(1000), size=0.5)
    new = {rule.name: rule.condition for rule in revised(str(old), risks(1000, seed=1)).rules}
    assert all(new.get(r.name) == r.condition for r in adding(old) if r.outcome >= 7)


@pytest.mark.parametrize("kept", [0.45, 0.6, 0.8])
def test_a_card_of_coarse_points_follows_a_change_in_the_overall_risk(kept):
    rules, table = points(risks(), max_points=1), risks(4000, seed=1)
    table = table.filter((pl.col("y") == "good") | (pl.int_range(4000) < 4000 * kept))
    stated = rulegen.revise(rules, table).predict(table)["probability"].mean()
    assert stated == pytest.approx((table["y"] == "bad").mean(), rel=0.08)


def test_check_accepts_a_card_that_lost_an_input_and_gained_a_category():
    table = risks(seed=1).with_columns(pl.col("colour").replace("green", "pink"))
    without = rulegen.revise(points(risks()), table, ignore=["grade"])
    assert "grade" not in without.inputs and rulegen.check(without, data=table).ok
    again = rulegen.revise(rulegen.parse(str(without).replace("ignore (grade),", "")), table)
    assert "grade" in again.inputs and "unused-input" not in str(again)


def test_check_accepts_a_card_that_lost_a_formula():
    rules = points(risks(), start=rulegen.parse("LET half = x / 2"), ignore=["x"])
    assert "LET half" in str(rules)
    without = rulegen.revise(rules, risks(seed=1), only=["colour"], balance=True)
    assert "LET half" in str(without) and rulegen.check(without).ok


def test_a_note_names_the_columns_whose_limit_a_flag_lifts():
    table = risks(1000)
    card = points(table, monotone={"x": "up", "noise": "up"})
    _, summary = rulegen.revise_with_summary(card, table, estimate=False, monotone={"x": "up"})
    assert any("no longer holds for 'noise';" in notice for notice in summary.notices)


def with_grey_zone(rules, least):
    text = str(rules).replace("{bad, good}", "{bad, good, refer}")
    grey = f"RULE grey: IF score >= {least} THEN y = refer\nDEFAULT y"
    return rulegen.parse(text.replace("DEFAULT y", grey))


def test_a_rule_that_refers_marginal_scores_is_not_taken_for_the_threshold():
    plain, table = points(risks(), max_rate={"bad": 0.1}), risks(seed=1)
    rules = with_grey_zone(plain, 10)
    for change in (rulegen.revise, partial(rulegen.refresh, calibrate=True)):
        new, wanted = change(rules, table).base, with_grey_zone(change(plain, table), 10).base
        assert [(r.condition, r.outcome) for r in new.rules] == [
            (r.condition, r.outcome) for r in wanted.rules
        ]
        assert new.lets["probability"].formula == wanted.lets["probability"].formula
    moved = rulegen.revise(rules, table, max_rate={"bad": 0.03}).base.rules
    assert moved[-2].condition.value > plain.base.rules[-1].condition.value
    assert moved[-1].condition.value == 10


@pytest.mark.parametrize("rule", ["8 <= score < 12 THEN y = refer", "score < 3 THEN y = good"])
def test_a_pinned_rule_on_the_score_for_another_outcome_leaves_the_threshold(rule):
    rules = points(
        risks(), start=rulegen.parse(f"PINNED RULE own: IF {rule}\nIF x > 1 THEN score += 1")
    )
    *_, own, high = rules.base.rules
    assert own.name == "own" and own.measures.matched
    assert high.condition == points(risks()).base.rules[-1].condition
    assert rulegen.revise(rules, risks(seed=1)).base.rules[-1].condition == high.condition


def start_file(tmp_path, text):
    (path := tmp_path / "start.rules").write_text(text)
    return path


@pytest.mark.parametrize("aim", [{}, {"balance": True}, {"min_recall": {"bad": 0.7}}])
@pytest.mark.parametrize("scale", [None, (600, 50, 20)])
def test_a_threshold_in_a_referred_range_moves_to_its_end(aim, scale, tmp_path):
    plain = points(risks(), scale=scale, **aim).base.rules[-1].condition
    low, high = plain.value - 2, plain.value + 2
    start = start_file(tmp_path, f"PINNED RULE grey: IF {low} <= score <= {high} THEN y = refer")
    rules, summary = rulegen.learn_with_summary(
        risks(), method="points", start=start, scale=scale, estimate=False, **aim
    )
    moved = rules.base.rules[-1].condition
    assert not low <= moved.value <= high
    if not aim:
        assert moved.value == (low - 1 if scale else high + 1)
    assert "for the rows left by grey" in str(summary)


@pytest.mark.parametrize("further", ["", "PINNED IF x > 70 THEN y = bad"])
def test_a_recall_holds_on_the_rows_that_a_range_of_scores_leaves(further, tmp_path):
    table, aim = risks(), {"bad": 0.8}
    least = points(table, min_recall=aim).base.rules[-1].condition.value
    grey = f"PINNED IF {least} <= score < {least + 14} THEN y = refer"
    rules = points(table, min_recall=aim, start=start_file(tmp_path, f"{grey}\n{further}"))
    for found in (rules, rulegen.revise(rules, table)):
        given = found.predict(table)["prediction"].filter(table["y"] == "bad")
        assert (given == "bad").sum() / (given != "refer").sum() >= 0.8


def test_a_note_says_that_pinned_rules_hide_the_threshold():
    start = rulegen.parse("PINNED IF score >= 8 THEN y = refer\nIF x > 1 THEN score += 1")
    with pytest.warns(UserWarning, match="take every row that reaches the threshold"):
        rulegen.learn(risks(), method="points", start=start)


def test_a_referral_has_no_confidence_and_takes_no_probability_from_the_classes():
    table = risks()
    rules = points(table, start=rulegen.parse("PINNED IF noise > 1.5 THEN y = refer"))
    found = rules.predict(table, probability="good")
    is_referred = found["prediction"] == "refer"
    assert is_referred.any() and (found["confidence"].is_null() == is_referred).all()
    scored = found.filter(~is_referred)
    assert (scored["probability"] + scored["probability_good"]).to_list() == pytest.approx(
        [1] * scored.height
    )
    usages = rulegen.check(rules, data=table).usage.rules
    assert [usage.accuracy for usage in usages if usage.outcome == "refer"] == [None]


def test_a_score_cannot_be_turned_to_the_other_class():
    with pytest.raises(rulegen.RulegenError, match="'score' is about 'bad'"):
        rulegen.revise(points(risks()), risks(seed=1), positive="good")


@pytest.mark.parametrize(
    ("least", "is_broken"), [(8, False), (10, False), (12, False), (20, False), (5, True)]
)
def test_a_referred_range_breaks_a_direction_only_beyond_the_threshold(least, is_broken):
    lines = "\n".join(f"IF x{n} > 1 THEN score += {n}" for n in range(1, 9))
    rules = rulegen.parse(
        f"LEARNED method points, positive bad, monotone {{x4: up}}\n{lines}\n"
        "PINNED IF 8 <= score < 12 THEN y = refer\n"
        f"IF score >= {least} THEN y = bad\nDEFAULT y = good"
    )
    assert ("broken-limit" in {found.code for found in rulegen.check(rules).findings}) == is_broken


def steep(seed):
    """The risk keeps rising with `age`, beyond what a few points can say."""
    random = np.random.default_rng(seed)
    age, (a, b) = random.integers(50, 95, 2000), random.random((2, 2000)) < 0.35
    log_odds = -3 + ((age - 50) / 19) ** 2 + 0.8 * a + 0.6 * b
    y = np.where(random.logistic(size=2000) < log_odds, "bad", "good")
    return pl.DataFrame({"age": age, "a": a, "b": b, "y": y})


SMALL_CARD = """
TARGET y: {bad, good}
LEARNED method points, positive bad, max_points 3, max_rules 5
RULE p1: IF age < 65 THEN score += 0
RULE p2: IF 65 <= age < 72 THEN score += 1
RULE p3: IF 72 <= age < 80 THEN score += 2
RULE p4: IF age >= 80 OR age IS MISSING THEN score += 3
RULE p5: IF a THEN score += 1
RULE p6: IF b THEN score += 1
LET probability = 1 / (1 + exp(-(score - 3) / 1.3))
RULE high: IF score >= 1 THEN y = bad
DEFAULT y = good
"""


@pytest.mark.parametrize("seed", range(3))
def test_risk_beyond_the_most_points_costs_no_other_line(seed):
    new = rulegen.revise(rulegen.parse(SMALL_CARD), steep(seed))
    assert {"a", "b"} <= set(new.inputs)
    scores = [new.decide({"age": age, "a": False, "b": False}).values["score"] for age in (50, 70)]
    assert scores[0] < scores[1]


@pytest.mark.parametrize("colour", ["", "PINNED IF colour = green THEN score += 1"])
def test_new_bands_do_not_part_a_pinned_line_from_the_others_of_its_input(colour):
    text = f"""
    TARGET y: {{bad, good}}
    IF x <= 60 THEN score += 0
    IF 60 < x < 90 THEN score += 15
    PINNED IF x >= 90 OR x IS MISSING THEN score += 15
    {colour}
    LET probability = 1 / (1 + exp(-(score - 30) / 10))
    IF score >= 30 THEN y = bad
    DEFAULT y = good
    """
    new = rulegen.revise(rulegen.parse(text), risks(), method="points")
    runs = [names for names, _ in groupby(names_in(rule.condition) for rule in adding(new))]
    assert sorted(runs) == [("colour",), ("grade",), ("x",)]


def test_a_clash_with_the_recorded_scale_says_where_that_comes_from():
    with pytest.raises(rulegen.RulegenError, match="the file's LEARNED has scale"):
        rulegen.revise(points(risks(), scale=(600, 50, 20)), risks(seed=1), max_points=5)


def test_a_new_branch_is_a_need_however_many_there_are_if_blanks_get_no_points():
    def loans(n_branches):
        random = np.random.default_rng(0)
        branch = random.integers(n_branches, size=3000)
        is_bad = random.random(3000) < np.where(branch < 3, 0.7, 0.1)
        names = [f"branch_{chr(97 + place)}" for place in branch]
        return pl.DataFrame({"branch": names, "y": np.where(is_bad, "bad", "good")})

    learn = partial(rulegen.learn, method="points", missing_tests="never")
    few, many = learn(loans(12)), learn(loans(15))
    for card in few, many, rulegen.revise(few, loans(15)), rulegen.revise(many, loans(16)):
        assert card.decide({"branch": "elsewhere"}).needs == ("branch",)
        assert card.decide({"branch": "branch_a"}).outcome == "bad"
        assert not card.decide({"branch": "branch_k"}).needs


def test_the_summary_says_how_many_rows_are_referred():
    plain, table = points(risks()), risks(seed=1)
    assert "Referred" not in str(rulegen.revise_with_summary(plain, table)[1])
    rules = rulegen.refresh(with_grey_zone(plain, 10), risks())
    _, summary = rulegen.revise_with_summary(rules, table)
    [referred] = [figure for figure in summary.figures if figure.name == "Referred"]
    assert (
        0 < referred.before == pytest.approx((rules.predict(table)["prediction"] == "refer").mean())
    )


def test_the_band_for_new_categories_stays_where_the_groups_do():
    effects = np.repeat([0, 0.6, 1.3], [8, 4, 2])
    for seed in range(8):
        random = np.random.default_rng(seed)
        breed = random.choice(14, 5000, p=np.repeat([0.05, 0.11, 0.08], [8, 4, 2]))
        is_bad = random.logistic(size=5000) < effects[breed] - 2.3
        names = [f"b{code:02}" for code in breed]
        table = pl.DataFrame({"breed": names, "y": np.where(is_bad, "bad", "good")})
        old = points(table, balance=True)
        new = rulegen.revise(old, table)
        assert [r.condition for r in new.base.rules[:-1]] == [
            r.condition for r in old.base.rules[:-1]
        ], seed


def test_a_threshold_short_of_a_referred_range_is_named_as_the_cause(tmp_path):
    least = points(risks(), balance=True).base.rules[-1].condition.value
    grey = f"PINNED RULE grey: IF {least + 6} <= score < {least + 30} THEN y = refer"
    start, cause = start_file(tmp_path, grey), "both sides of the range in rule grey"
    with pytest.warns(UserWarning, match=cause):
        rulegen.learn(risks(), method="points", balance=True, start=start)
    with pytest.raises(rulegen.RulegenError, match=cause):
        rulegen.learn(risks(), method="points", balance=True, start=start, monotone={"x": "up"})


def test_a_gap_between_a_referred_range_and_the_threshold_is_noted(tmp_path):
    least = points(risks()).base.rules[-1].condition.value
    start = start_file(tmp_path, f"PINNED IF {least - 9} <= score < {least - 1} THEN y = refer")
    with pytest.warns(UserWarning, match="are cleared, though riskier"):
        rules = rulegen.learn(risks(), method="points", start=start)
    _, summary = rulegen.revise_with_summary(rules, risks(seed=1), estimate=False)
    assert any("are cleared, though riskier" in notice for notice in summary.notices)
    referral = rules.base.rules[-2].measures
    assert referral.matched and (referral.correct, referral.merit) == (None, None)


@pytest.mark.parametrize("limit", [{"min_matched": 400}, {"max_rules": 1}])
def test_a_risky_blank_without_room_joins_the_risky_band(limit):
    random = np.random.default_rng(0)
    years = np.where(random.random(6000) < 0.05, np.nan, random.integers(0, 20, 6000))
    is_bad = random.random(6000) < np.where(years >= 3, 0.15, 0.55)
    rules = points(pl.DataFrame({"years": years, "y": np.where(is_bad, "bad", "good")}), **limit)
    blank, new, old = (rules.decide({"years": n}).values["score"] for n in (None, 0, 15))
    assert blank == new > old


@pytest.mark.parametrize("seed", range(3))
def test_categories_whose_risk_has_changed_move_to_another_band(seed):
    def consignments(risky):
        random = np.random.default_rng([seed, ord(risky[-1])])
        port = random.choice(list("ABCDEFGHIJKL"), 8000)
        is_bad = random.random(8000) < np.where(np.isin(port, list(risky)), 0.3, 0.12)
        return pl.DataFrame({"port": port, "y": np.where(is_bad, "bad", "good")})

    new = rulegen.revise(points(consignments("CIK")), consignments("CDF"))
    score = {port: new.decide({"port": port}).values["score"] for port in "ACDFIK"}
    assert min(score[port] for port in "CDF") > max(score[port] for port in "AIK") + 5

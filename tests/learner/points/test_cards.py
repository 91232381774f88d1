"""The form of a card, and the options that shape it."""

import math
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen import RulegenError
from rulegen.language.printing.printer import format_condition, format_statement
from rulegen.learner.codes import find_likely_codes
from rulegen.model.conditions import names_in
from rulegen.plan.scorecard import scorecard
from tests.learner.points.tables import adding, points, risks, scoring, tangled

pytestmark = pytest.mark.filterwarnings(
    "ignore::rulegen.api.learning.LearningWarning",
    "ignore::rulegen.api.maintaining.MaintenanceNotice",
)
RELEASED = Path(__file__).parents[2] / "released/v1-0.2.0/score.rules"
LOANS = Path(__file__).parents[3] / "examples/loans.csv"


def outputs(rules, **record):
    usual = {"x": 30, "colour": "blue", "grade": "low", "noise": 0}
    return rules.decide(usual | record).values


def drawn(log_odds, seed=0):
    return np.where(
        np.random.default_rng([seed, 1]).logistic(size=len(log_odds)) < log_odds, "bad", "good"
    )


def coded(n=4000):
    """The risk falls with `months`; -9 is the riskiest of all, and -7 the safest."""
    months = np.random.default_rng(0).integers(-20, 60, n)
    months = np.where(months < -10, -9, np.where(months < 0, -7, months))
    log_odds = np.select([months == -9, months == -7], [1.5, -3], 0.5 - months / 20)
    return pl.DataFrame({"months": months, "y": drawn(log_odds)})


def assert_one_line_of_each_input_holds(rules, records):
    """By a copy of the card whose lines count, for each input."""
    base = rulegen.parse(str(rules)).base
    for name in {names_in(rule.condition)[0] for rule in adding(rules)}:
        lines = [rule for rule in adding(rules) if names_in(rule.condition) == (name,)]
        assert min(rule.outcome for rule in lines) == 0
        tests = map(format_condition, (r.condition for r in lines))
        declared = format_statement(base.declarations[name])
        counter = rulegen.parse("\n".join([declared, *(f"IF {t} THEN n += 1" for t in tests)]))
        assert {counter.decide({name: value}).outcome for value in records[name]} == {1}
    assert len({rule.sign for rule in adding(rules)}) == 1


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale": (600, 50, 20)},
        {"max_rules": 4, "max_points": 3},
        {"min_matched": 300, "special": {"x": [0, 7]}},
        {"special": {"x": [0, 7]}, "cuts": {"x": [30, 61]}},
    ],
)
def test_bands_cover_every_value_once(options):
    rules = points(risks(), **options)
    records = {
        "x": [None, -1e9, 1e9, *np.arange(-1, 101, 0.5).tolist()],
        "noise": [None, *np.arange(-4, 4, 0.05).round(2).tolist()],
        "colour": [None, "blue", "RED", "green", "black"],
        "grade": [None, "low", "fair", "high", "top", "other"],
    }
    assert_one_line_of_each_input_holds(rules, records)
    assert rulegen.check(rules, risks()).ok
    assert all(rule.measures.matched >= options.get("min_matched", 0) for rule in adding(rules))


def test_a_blank_and_a_new_category_get_the_points_of_an_average_row():
    table = risks(6000)
    rules = points(table)
    red = outputs(rules, colour="red")["score"]
    for colour in (None, "black"):
        assert outputs(rules, colour=colour)["score"] == pytest.approx(red / 3, abs=1)
    assert outputs(rules, colour=" RED")["score"] == red
    assert outputs(rules, x=None)["score"] == pytest.approx(0.39 * 15, abs=1.5)
    record = table.row(0, named=True) | {"colour": "black"}
    assert rules.decide(record).unseen == ("colour",)
    with pytest.warns(UserWarning, match="'colour' has 1 row outside"):
        found = rules.predict(pl.DataFrame([record]))
    assert found["score"][0] == rules.decide(record).values["score"]


@pytest.mark.parametrize("options", [{}, {"max_points": 2}, {"max_points": 3}, {"max_points": 5}])
@pytest.mark.parametrize("seed", range(4))
def test_an_unseen_blank_gets_the_average_of_the_points_as_written(seed, options):
    columns = np.random.default_rng(seed).normal(size=(6, 2000)).round(1)
    table = pl.DataFrame(dict(zip("abcdef", columns, strict=True)))
    rules = points(table.with_columns(y=drawn(np.linspace(0.3, 1, 6) @ columns - 1)), **options)
    mean = rules.predict(table)["score"].mean()
    for name in rules.inputs:
        blanked = table.with_columns(pl.lit(None, pl.Float64).alias(name))
        assert rules.predict(blanked)["score"].mean() == pytest.approx(mean, abs=0.501)


def test_brackets_count_each_band_and_its_positive_rows():
    table = risks()
    red = next(r for r in adding(rulegen.parse(str(points(table)))) if "'red'" in repr(r.condition))
    rows = table.filter(colour="red")
    assert (red.measures.matched, red.measures.positive) == (len(rows), len(rows.filter(y="bad")))


def test_a_credit_scale_means_what_it_says():
    found = points(risks(), scale=(600, 50, 20)).predict(risks(300, seed=1))
    odds = (1 - found["probability"]) / found["probability"]
    assert odds.to_numpy() == pytest.approx(
        50 * 2 ** ((found["score"].to_numpy() - 600) / 20), 1e-3
    )
    assert ((found["probability"] >= 0.5) == (found["prediction"] == "bad")).all()
    plain = points(risks()).predict(risks(300, seed=1))["probability"]
    assert found["probability"].to_numpy() == pytest.approx(plain.to_numpy(), abs=0.04)


def test_small_points_keep_the_ratios_of_the_effects():
    rules = points(risks(20_000), max_points=3, max_rules=5)
    records = ({"x": 80}, {"colour": "red"}, {"grade": "fair"}, {"grade": "top"})
    assert [outputs(rules, **record)["score"] for record in records] == [3, 2, 1, 3]
    assert outputs(rules, x=80, colour="red")["probability"] == pytest.approx(0.378, abs=0.03)


def test_reasons_are_ranked_in_the_words_of_the_start_file(tmp_path):
    start = tmp_path / "start.rules"
    start.write_text('IF x > 90 THEN score += 1 BECAUSE "High x"')
    rules = points(risks(6000), reasons=2, start=start)
    assert outputs(rules, x=70, colour="red", grade="fair")["reasons"] == ["High x", "colour = red"]
    assert outputs(rules, x=0)["reasons"] == []


@pytest.mark.parametrize("test", ["x > 90", "grade = top"])
def test_a_pinned_line_keeps_its_reason_to_itself(test):
    start = rulegen.parse(f'PINNED IF {test} THEN score += 1 BECAUSE "Just these"')
    rules = points(risks(6000), reasons=3, start=start)
    reasons = outputs(rules, x=70, colour="red", grade="high")["reasons"]
    assert len(reasons) == 3 and "Just these" not in reasons


def test_codes_are_pointed_out_and_get_their_own_bands():
    options = {"method": "points", "monotone": {"months": "down"}, "estimate": False}
    assert "--special months=-9,-7" in str(rulegen.learn_with_summary(coded(), **options)[1])
    rules, summary = rulegen.learn_with_summary(coded(), special={"months": [-7, -9]}, **options)
    found = [rules.decide({"months": m}).values["probability"] for m in (-9, -7, 0)]
    assert found == pytest.approx([0.82, 0.05, 0.58], abs=0.06)
    assert "--special" not in str(summary)


def test_the_option_for_a_code_is_quoted_for_the_shell():
    table = coded().rename({"months": "months late"})
    summary = rulegen.learn_with_summary(table, method="points", estimate=False)[1]
    assert "--special 'months late=-9,-7'" in " ".join(str(summary).split())


@pytest.mark.parametrize("options", [{}, {"max_conditions": 1}, {"missing_tests": "never"}])
def test_a_list_keeps_codes_out_of_its_ranges(options):
    steering = {"monotone": {"months": "down"}, "special": {"months": [-7, -9]}, "positive": "bad"}
    rules = rulegen.learn(coded(), **steering, **options)
    found = [rules.decide({"months": months}).outcome for months in (-9, -7, 0, 40)]
    assert found == ["bad", "good", "bad", "good"]
    assert rulegen.check(rulegen.revise(rules, coded(3000))).ok


@pytest.mark.parametrize(
    "values, codes",
    [
        ([*range(40)] * 5 + [-999] * 3 + [-1] * 20, [-999, -1]),
        ([*range(18, 60)] * 5 + [98, 99, 999] * 4, [98, 99, 999]),
        ([*range(100)] * 5, []),
        ([*range(-3, 40)] * 5, []),
        ([-1, 0, 1] * 50, []),
    ],
)
def test_what_looks_like_a_code(values, codes):
    assert find_likely_codes(np.array(values, float)) == codes


def test_cuts_are_round_and_a_trend_does_not_turn():
    random = np.random.default_rng(0)
    ratio, days = random.beta(2, 3, 3000), random.integers(0, 2000, 3000)
    opened = [date(2018, 3, 5) + timedelta(int(n)) for n in days]
    rules = points(
        pl.DataFrame({"ratio": ratio, "opened": opened, "y": drawn(4 * ratio - days / 800 - 1)})
    )
    cuts = {
        name: [r.condition for r in adding(rules) if names_in(r.condition) == (name,)]
        for name in ("ratio", "opened")
    }
    assert all(band.low == round(band.low, 2) for band in cuts["ratio"] if hasattr(band, "low"))
    assert {band.low.day for band in cuts["opened"] if hasattr(band, "low")} == {1}
    scores = [
        rules.decide({"ratio": r / 50, "opened": opened[0]}).values["score"] for r in range(50)
    ]
    assert scores == sorted(scores) and len(set(scores)) > 3


def test_a_trend_turns_where_the_rows_insist():
    x = np.random.default_rng(0).uniform(0, 10, 3000)
    rules = points(pl.DataFrame({"x": x, "y": drawn(abs(x - 5) / 2 - 2)}))
    low, middle, high = (rules.decide({"x": x}).values["score"] for x in (0.5, 5, 9.5))
    assert middle == 0 and min(low, high) > 12


def test_lines_on_two_inputs_need_max_conditions():
    random = np.random.default_rng(0)
    a, b = random.integers(0, 10, (2, 4000))
    table = pl.DataFrame({"a": a, "b": b, "y": drawn(3 * ((a >= 5) == (b >= 5)) - 2 + a / 20)})
    assert all(len(names_in(rule.condition)) == 1 for rule in adding(points(table)))
    rules = points(table, max_conditions=2)
    assert rules.evaluate(table).accuracy > 0.77 and len(scoring(rules)) <= 6
    assert {rule.sign for rule in adding(rules)} == {"+="}
    assert rulegen.revise(rules, table).evaluate(table).accuracy > 0.77


def test_never_testing_for_blanks_learns_from_known_values_alone():
    random = np.random.default_rng(0)
    x, lab = random.uniform(0, 100, (2, 4000)).round()
    lacks_x, lacks_lab = random.random((2, 4000)) < 0.4
    y = drawn(np.where(lacks_x, 0.5, -3 + 2.5 * (x >= 70)) - lacks_lab)
    columns = {"x": np.where(lacks_x, np.nan, x), "lab": np.where(lacks_lab, np.nan, lab), "y": y}
    rules = points(pl.DataFrame(columns, nan_to_null=True), missing_tests="never")
    assert set(rules.base.inputs) == {"x"}
    assert rules.decide({"x": 20}).values["probability"] == pytest.approx(0.037, abs=0.012)
    assert rules.decide({"x": None}).values["score"] == 0


def test_a_card_with_no_line_still_has_its_outputs():
    table = risks(400).select("noise", "y")
    found = points(table).predict(table)
    assert set(found["score"]) == {0}
    assert found["probability"][0] == pytest.approx((table["y"] == "bad").mean(), abs=0.002)


@pytest.mark.parametrize("method", ["points", "pooled"])
def test_thousands_of_categories_are_not_declared(method):
    random = np.random.default_rng(0)
    shop = np.where(
        random.random(12_000) < 0.2, random.integers(0, 5, 12_000), random.integers(0, 2000, 12_000)
    )
    table = pl.DataFrame({"shop": [f"Shop {n}" for n in shop], "y": drawn(5.0 * (shop < 3) - 3)})
    rules = rulegen.learn(table, method=method, types={"shop": "category"})
    assert len(str(rules)) < 4000
    assert [rules.decide({"shop": s}).outcome for s in ("shop 1", "Shop 4", "New")] == [
        "bad",
        "good",
        "good",
    ]
    assert str(rulegen.refresh(rules, table)) == str(rules)
    assert len(str(rulegen.revise(rules, table))) < 4000


def test_a_pinned_band_is_left_out_of_the_others(tmp_path):
    start = tmp_path / "start.rules"
    start.write_text("PINNED IF a >= 8 THEN score += 5\nPINNED IF 4 <= b < 5 THEN score += 2")
    rules = points(tangled(0), start=start, monotone={"a": "up"})
    scores = [
        rules.decide({"a": a / 2, "b": 4.5, "c": 1, "d": 1}).values["score"] for a in range(20)
    ]
    assert scores == sorted(scores)
    assert_one_line_of_each_input_holds(rules, {n: [None, *range(-1, 11)] for n in "abcd"})


def test_calibrating_fits_the_probability_to_edited_points():
    table, learned = risks(4000), points(risks(4000))
    red = f"score += {outputs(learned, colour='red')['score']:.0f} "
    edited = rulegen.parse(str(learned).replace(f"red THEN {red}", "red THEN score += 60 "))
    with pytest.warns(UserWarning, match="--calibrate"):
        counted = rulegen.refresh(edited, table)
    for stale, data in ((edited, None), (counted, None), (counted, table)):
        [finding] = [
            f for f in rulegen.check(stale, data).findings if f.code == "stale-probability"
        ]
        assert "refresh RULES DATA --calibrate" in finding.help
    new, _ = rulegen.refresh_with_summary(edited, table, calibrate=True)
    assert new.base.rules == counted.base.rules
    assert new.predict(table)["probability"].mean() == pytest.approx(
        (table["y"] == "bad").mean(), abs=0.002
    )
    assert rulegen.check(new).ok


def test_a_probability_is_about_the_rows_that_pinned_rules_leave():
    table = risks(4000).with_columns(fraud=(pl.col("y") == "bad") & (pl.col("noise") > 0))
    start = rulegen.parse("PINNED IF fraud THEN y = bad")
    card = points(
        table, target="y", start=start, ignore=["noise"], scale=(600, 50, 20), balance=True
    )
    assert rulegen.check(card, table).ok
    new, summary = rulegen.refresh_with_summary(card, table, calibrate=True)
    left = table.filter(~pl.col("fraud"))
    share = (left["y"] == "bad").mean()
    assert new.predict(left)["probability"].mean() == pytest.approx(share, abs=0.002)
    assert new.evaluate(table).ranking.calibration_slope == pytest.approx(1, abs=0.01)
    scale = scorecard(new.base)
    odds = math.exp((scale.even - 600) / scale.per_logit)
    assert f"so 600 means odds of {odds:.1f} to 1" in summary.notices[-1]


def test_calibrating_takes_in_the_rows_of_every_cut_on_the_score():
    one = (
        "IF x > 60 THEN s += 1 IF colour = red THEN s += 1 IF s >= 1 THEN y = bad DEFAULT y = good"
    )
    two = one.replace("IF s >= 1", "IF s >= 2 THEN y = bad IF s >= 1")
    first, second = (rulegen.refresh(rulegen.parse(t), risks(), calibrate=True) for t in (one, two))
    assert first.base.lets["probability"].formula == second.base.lets["probability"].formula


def test_a_band_that_stays_is_not_given_the_reason_of_another():
    card = points(risks(4000)).base
    bands = [rule for rule in card.rules if "grade" in names_in(rule.condition) and rule.outcome]
    worst = max(bands, key=lambda rule: rule.outcome)
    worded = (replace(s, reason="Top grade") if s == worst else s for s in card.statements)
    new = rulegen.revise(rulegen.RuleSet(card.with_statements(worded)), risks(4000, seed=1))
    reasons = {rule.name: rule.reason for rule in new.base.rules}
    kept = [reasons[rule.name] for rule in bands if rule != worst and rule.name in reasons]
    assert reasons[worst.name] == "Top grade" and kept and not any(kept)


def test_calibrating_gives_a_hand_written_card_a_probability():
    text = "TARGET y: {bad, good}\nIF x > 60 THEN s += 1\nIF s >= 1 THEN y = bad\nDEFAULT y = good"
    table = risks()
    new, _ = rulegen.refresh_with_summary(rulegen.parse(text), table, calibrate=True)
    share = (table.filter(pl.col("x") > 60)["y"] == "bad").mean()
    assert outputs(rulegen.parse(str(new)), x=70)["probability"] == pytest.approx(share, abs=0.003)
    with pytest.raises(RulegenError, match="no likelier as 's' rises"):
        rulegen.refresh(rulegen.parse(text.replace("x > 60", "x < 60")), table, calibrate=True)
    with pytest.raises(RulegenError, match="is for a card"):
        rulegen.refresh(rulegen.learn(table, balance=True), table, calibrate=True)


@pytest.mark.parametrize("options", [{}, {"scale": (600, 50, 20)}, {"max_points": 6}])
def test_revising_keeps_what_a_score_means(options):
    old = points(risks(), **options)
    safer = pl.concat([risks(3000, seed=1), risks(3000, seed=2).filter(y="good")])
    new = rulegen.revise(old, safer)
    assert new.base.lets["probability"] == old.base.lets["probability"]
    assert new.base.rules[-1].condition == old.base.rules[-1].condition
    ratio = new.predict(safer)["probability"].mean() / (safer["y"] == "bad").mean()
    assert abs(math.log(ratio)) < 0.12 and rulegen.check(new).ok
    with pytest.raises(RulegenError, match=r"learn a new card|give one"):
        rulegen.revise(old, safer, scale=(500, 10, 40))


def test_a_released_card_is_revised_into_bands_with_its_reasons():
    text = RELEASED.read_text("utf-8")
    for line, reason in (
        ("> 850 THEN score += 5", "High debt"),
        ("<= 400 THEN score -= 4", "Low debt"),
    ):
        text = text.replace(line, f'{line} BECAUSE "{reason}"')
    old = rulegen.parse(text)
    new = rulegen.revise(old, LOANS, reasons=2)
    debt = [rule for rule in adding(new) if names_in(rule.condition) == ("debt_payments",)]
    assert [rule.reason for rule in debt] == ["Low debt", *["High debt"] * (len(debt) - 1)]
    assert new.base.lets["probability"] == old.base.lets["probability"]
    before, after = (rules.predict(LOANS) for rules in (old, new))
    assert (before["score"] - after["score"]).abs().mean() < 1.5 and "reasons" in after
    assert rulegen.check(new, LOANS).ok


def test_a_card_whose_inputs_all_lose_their_points_still_loads():
    table = risks(4000)
    old = points(table, reasons=2, only=["colour"])
    unrelated = pl.concat(
        [table.with_columns(y=pl.lit(label)) for label in ("bad", "good", "good")]
    )
    new = rulegen.parse(str(rulegen.revise(old, unrelated)))
    assert outputs(new, colour="red")["probability"] == pytest.approx(1 / 3, abs=0.02)
    assert outputs(new, colour="red")["reasons"] == []


def test_among_many_columns_only_those_that_tell_get_lines():
    cells = np.random.default_rng(0).normal(size=(1500, 120)).round(2)
    rules = points(pl.DataFrame(cells).with_columns(y=drawn(0.7 * cells[:, :4].sum(axis=1))))
    assert set(rules.base.inputs) == {f"column_{n}" for n in range(4)}


def counts(n=3000, seed=0):
    random = np.random.default_rng(seed)
    late = random.poisson(1.2, n)
    return pl.DataFrame(
        {"late": late, "y": np.where(random.logistic(size=n) < late - 3, "bad", "good")}
    )


def test_a_count_has_bands_of_single_values_which_revising_keeps():
    rules = points(counts())
    for card in (rules, rulegen.revise(rules, counts(seed=1))):
        lines = {rule.name: format_condition(rule.condition) for rule in adding(card)}
        assert lines["p2"].startswith("late = 1") and lines["p3"].startswith("late = 2")
        assert "INPUT late: integer" in str(card) and rulegen.check(card).ok


@pytest.mark.parametrize(
    "options",
    [
        {"start": rulegen.parse("INPUT late: number\nDEFAULT y = good")},
        {"types": {"late": "number"}},  # as the scikit-learn estimators give
    ],
)
def test_a_count_that_is_declared_a_number_takes_fractions(options):
    rules = points(counts(), **options)
    scores = [rules.decide({"late": late}).values["score"] for late in (1, 1.5)]
    assert scores[0] == scores[1] > 0


def test_an_unseen_value_of_a_declared_set_gets_the_points_of_a_blank():
    rules = points(
        risks(), start=rulegen.parse("INPUT colour: {blue, green, red}\nDEFAULT y = good")
    )
    unseen, blank, safest = (outputs(rules, colour=c)["score"] for c in ("pink", None, "blue"))
    assert unseen == blank > safest


@pytest.mark.parametrize("scale", [None, (600, 50, 20)])
def test_a_threshold_that_flags_no_row_is_just_out_of_reach(scale):
    with pytest.warns(rulegen.LearningWarning, match="than --max-rate allows"):
        rules = rulegen.learn(
            risks(), method="points", only=["colour"], scale=scale, max_rate={"bad": 0.01}
        )
    riskiest = outputs(rules, colour="red")["score"]
    assert rules.base.rules[-1].condition.value == riskiest + (-1 if scale else 1)


@pytest.mark.parametrize("scale", [None, (600, 50, 20)])
def test_a_threshold_that_flags_every_row_is_warned_of(scale):
    with pytest.warns(rulegen.LearningWarning, match="so it rules none out"):
        rulegen.learn(
            risks(), method="points", only=["colour"], scale=scale, min_recall={"bad": 0.99}
        )


def test_held_out_figures_of_other_thresholds_are_warned_of():
    def notes(recall):
        aim = {"min_recall": {"bad": recall}}
        return " ".join(rulegen.learn_with_summary(table, method="points", **aim)[1].warnings)

    x = np.arange(2000) % 2
    table = pl.DataFrame({"x": x, "y": drawn(2.0 * x - 2)})
    caught = table.filter(y="bad")["x"].mean()
    # Just under the recall of the one cut, some folds take that cut and others flag every row.
    assert "do not describe its threshold" in notes(caught - 0.004)
    assert "do not describe its threshold" not in notes(0.5)


def test_a_knock_out_rule_may_have_fewer_rows_than_a_band():
    start = rulegen.parse("PINNED RULE top: IF x >= 99 THEN y = bad")
    rules = points(risks(), start=start, min_matched=100)
    assert min(rule.measures.matched for rule in adding(rules)) >= 100
    assert rules.decide({"x": 99, "colour": "blue", "grade": "low"}).rule == "top"


def with_telling_blanks(seed, strength, limit):
    """`a` is blank on half of the good rows, and on a tenth of the bad."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, 3000)).round(2)
    is_bad = random.logistic(size=3000) < strength * (a + 1.5 * (b > 1) - limit)
    a[random.random(3000) < np.where(is_bad, 0.1, 0.5)] = np.nan
    return pl.DataFrame({"a": a, "b": b, "y": np.where(is_bad, "bad", "good")}, nan_to_null=True)


@pytest.mark.parametrize("seed", range(3))
def test_small_points_are_calibrated_on_the_rows_with_no_blank(seed):
    table = with_telling_blanks(seed, 3, 0)
    rules, known = points(table, max_points=3, missing_tests="never"), table.drop_nulls()
    assert rules.evaluate(known).to_dict()["positive"]["calibration_slope"] == pytest.approx(
        1, abs=0.15
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_band_that_takes_in_the_blanks_is_not_too_sure(seed):
    table = with_telling_blanks(seed, 10, 2)
    assert (
        points(table, max_rules=1).evaluate(table).to_dict()["positive"]["calibration_slope"] > 0.85
    )


@pytest.mark.filterwarnings("ignore::rulegen.ReadingNotice")
@pytest.mark.parametrize("limits", [(5, 20), (20, 20)])
def test_a_censored_result_among_measured_ones_is_a_code(limits):
    random = np.random.default_rng(0)
    values = random.lognormal(2.4, 1.1, 4000).round().astype(int)
    own = random.choice(limits, 4000)
    cells = [f"<{limit}" if v < limit else str(v) for v, limit in zip(values, own, strict=True)]
    rules = points(pl.DataFrame({"trop": cells, "y": drawn(1.3 * np.log1p(values) - 4.5)}))
    score = {v: rules.decide({"trop": v}).values["score"] for v in ("<20", 12, 19, 19.7, 20)}
    assert score[12] <= score[19] <= score[19.7] <= score[20] > score["<20"]
    assert ("special {trop: (19.9)}" in str(rules)) == (limits == (5, 20))


def test_revising_refuses_a_grade_that_no_band_can_hold():
    table = pl.read_csv(LOANS).select("grade", "outcome")
    start = rulegen.parse("INPUT grade: {A < B < C < D < E}\nDEFAULT outcome = good")
    rules = rulegen.learn(table, method="points", start=start)
    later = table.with_columns(pl.col("grade").replace("E", "F"))
    with pytest.raises(RulegenError, match="'grade' has a category that"):
        rulegen.revise(rules, later)
    mended = rulegen.parse(str(rules).replace("E}", "E} READ missing (F)"))
    revised = rulegen.revise(mended, later)
    scores = [revised.decide({"grade": grade}).values["score"] for grade in "DF"]
    assert 0 < scores[0] < scores[1]


def test_revising_can_ignore_a_formula():
    start = rulegen.parse("LET half = x / 2")
    rules = points(risks(), start=start, ignore=["x"])
    assert "x" in rules.inputs
    assert "x" not in rulegen.revise(rules, risks(), ignore=["half"]).inputs


def test_the_stability_of_a_weighted_card_is_said_to_count_rows():
    table = risks().with_columns(w=pl.lit(2.0))
    report = rulegen.check(points(table, target="y", weight="w"), table)
    assert "count rows, not weights" in str(report)


def test_check_says_what_it_cannot_judge_without_the_weights():
    table = risks().with_columns(w=pl.lit(2.0))
    card = points(table, target="y", weight="w", max_rate={"bad": 0.2})
    assert not rulegen.check(card, table).notices
    [notice] = rulegen.check(card, table.drop("w")).notices
    assert notice.endswith("cannot check max_rate and the probability's fit")
    [notice] = rulegen.check(card, table.drop("w", "y")).notices
    assert notice.endswith("'w' is absent, so these rows cannot check max_rate")

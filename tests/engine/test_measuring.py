import random
import re
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings

import rulegen
from rulegen.data.binding import bind
from rulegen.engine.metrics.brackets import measure_brackets
from rulegen.engine.table.unfamiliar import RangeWarning
from rulegen.model.columns import Column
from rulegen.model.measures import Measures, smoothed
from rulegen.model.stamps import freshness, stamps
from tests import reference
from tests.conftest import scale_examples
from tests.strategies import bases_with_records, frame_of

RULES = rulegen.parse(
    "TARGET y: {no, yes}  INPUT a: number  INPUT b: {red, blue}\n"
    "IF a > 2 THEN y = yes  IF b != red THEN y = no  DEFAULT y = yes"
).base
TABLE = pl.DataFrame(
    {
        "a": [3, 3, 3, 1, None, 1, 9],
        "b": ["blue", "red", "red", "blue", "blue", "red", "red"],
        "y": ["yes", "yes", "no", "no", "maybe", "no", None],
    }
)


def brackets(base, name="y"):
    return [decider.measures for decider in base.lists[name].deciders]


def test_brackets_are_counted_on_the_labelled_rows():
    found = measure_brackets(RULES, bind(TABLE, RULES.columns.values()))
    assert brackets(found) == [
        Measures(None, 3, 2, 3, smoothed=0.6),
        Measures(None, 3, 1, 2, (("no", 1),), smoothed=0.4),
        Measures(None, 1, 0, 1, smoothed=0.3333),
    ]
    assert [m.stamp for m in brackets(found)] == stamps(RULES.lists["y"])
    assert [d.missing_rate for d in found.declarations.values()] == [None, 0.1667, None]
    assert rulegen.parse(str(rulegen.RuleSet(found))).base == found


@pytest.mark.parametrize("scale", [1, 1e-6, 1e9])
def test_weights_change_no_count_whatever_their_scale(scale):
    table = bind(TABLE, RULES.columns.values())
    weights = np.array([0.5, 0.5, 2, 1, 1, 1, 50]) * scale
    plain, weighted = (
        brackets(measure_brackets(RULES, table)),
        brackets(measure_brackets(RULES, table, weights)),
    )
    assert [m.weighted for m in weighted] == [0.4, 0.4444, 0.3333]
    assert [m.weights for m in weighted] == [
        (("no", 2), ("yes", 1)),
        (("no", 1), ("(other)", 1)),
        (("no", 1),),
    ]
    assert [replace(m, weighted=None, weights=()) for m in weighted] == [
        replace(m, smoothed=None) for m in plain
    ]


def test_equal_weights_give_the_confidences_of_no_weights():
    table = bind(TABLE, RULES.columns.values())
    plain, weighted = (measure_brackets(RULES, table, w) for w in (None, np.full(7, 0.3)))
    found = [rulegen.RuleSet(b).predict(TABLE, probability="no") for b in (plain, weighted)]
    assert found[0].equals(found[1])


def sampled(classes):
    """A sample in which the first class stands for many more cases than the others."""
    chance = np.random.default_rng(0)
    x = chance.integers(0, 100, 900)
    codes = np.where(chance.random(900) < 0.3, chance.integers(0, classes, 900), x * classes // 100)
    weights = np.array([3, 1, 0.6])[codes] * chance.uniform(0.5, 1.5, 900)
    return pl.DataFrame({"x": x, "w": weights, "y": np.array(["a", "b", "c"])[codes]})


def assert_weighted_shares(rules, table):
    classes = table["y"].unique()
    for label in classes:
        found = rules.predict(table, probability=label)
        for rule in found["rule"].unique():
            is_decided = found["rule"] == rule
            decided, row = table.filter(is_decided), found.filter(is_decided).row(0, named=True)
            rows = decided.height * decided.filter(y=label)["w"].sum() / decided["w"].sum()
            if row["prediction"] == label:
                share = (rows + 1) / (decided.height + 2)
                assert row["confidence"] == pytest.approx(share, abs=1e-3)
            else:
                share = (rows + 1 / (len(classes) - 1)) / (decided.height + 2)
            if rules.base.learned.get("method") != "points":
                assert row[found.columns[-1]] == pytest.approx(share, abs=1e-3)


@pytest.mark.filterwarnings("ignore::rulegen.LearningWarning", "ignore::rulegen.MaintenanceNotice")
@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {}),
        (3, {}),
        (3, {"balance": True, "cost": {"b": {"a": 4}}}),
        (2, {"min_recall": {"b": 0.8}}),
        (3, {"method": "textbook"}),
        (2, {"method": "points"}),
    ],
)
def test_confidences_follow_the_weights_of_rows_and_not_the_aim(classes, options, tmp_path):
    table = sampled(classes)
    rules = rulegen.learn(table, "y", weight="w", **options)
    assert_weighted_shares(rules, table)
    assert rulegen.parse(str(rules)) == rules
    for form in ("json", "yaml"):
        (path := tmp_path / f"y.{form}").write_text(rulegen.export(rules, form))
        assert rulegen.load(path) == rules
    later = table.with_columns(pl.col("w") ** 2)
    for maintain in (rulegen.refresh, rulegen.revise, rulegen.prune)[: 3 - ("method" in options)]:
        assert_weighted_shares(maintain(rules, later), later)


@pytest.mark.filterwarnings("ignore::rulegen.LearningWarning", "ignore::rulegen.MaintenanceNotice")
def test_a_confidence_does_not_depend_on_the_weights_of_other_rules_rows():
    table = pl.DataFrame(
        {
            "a": [*"ppppqqqq"],
            "b": [*"uuvvuuvv"],
            "y": [*"ny" * 4],
            "n": [2, 40, 3, 53, 900, 50, 800, 49],
        }
    )
    rules = rulegen.learn(table, "y", weight="n")
    for found in (rules, rulegen.refresh(rules, table)):
        assert found.decide({"a": "p"}).confidence == pytest.approx((4 * 93 / 98 + 1) / 6, abs=1e-3)


def test_an_aim_alone_writes_no_weights():
    rules = rulegen.learn(sampled(2).drop("w"), "y", balance=True, cost={"b": {"a": 4}})
    assert "weighted" in str(rules)
    assert "weights" not in str(rules)


@pytest.mark.parametrize("entry", ["weights 3", "weights {p: -1}", "weights {p: 1, p: 2}"])
def test_impossible_weights_are_refused(entry):
    with pytest.raises(rulegen.RulegenError, match="bad-measure"):
        rulegen.parse(f"IF a > 1 THEN y = p [{entry}]")


def test_a_table_read_for_other_rules_is_held_to_the_declared_sets():
    wider = [Column("b", "category", ("teal", "blue", "red")), RULES.columns["a"]]
    table = bind({"a": [0, 0], "b": ["teal", "blue"]}, wider)
    assert [m.decided for m in brackets(measure_brackets(RULES, table))] == [0, 1, 1]


def test_a_list_without_labels_gets_only_its_row_counts(loans, applicant):
    columns = [*loans.base.inputs.values(), loans.base.columns["risk"]]
    found = measure_brackets(loans.base, bind([{**applicant, "risk": "bad"}], columns))
    assert brackets(found, "stability") == [Measures(None, n, None, n) for n in (1, 0)]


def test_an_empty_table_gives_zeros():
    found = measure_brackets(RULES, bind(TABLE.clear(), RULES.columns.values()))
    assert brackets(found) == [Measures(None, 0, 0, 0, smoothed=0.5)] * 3


@settings(max_examples=scale_examples(50))
@given(bases_with_records(rows=70, max_lists=1))
def test_counts_agree_with_the_reference(case):
    base, records = case
    goal, column = base.chain[-1], base.columns[base.goal]
    labels = random.Random(0).choices(column.categories, k=len(records))
    frame = frame_of(base, records).hstack([pl.Series(base.goal, labels)])
    found = measure_brackets(base, bind(frame, [*base.inputs.values(), column])).chain[-1]
    deciders = [reference.decide(base, record).rule for record in records]
    scores = rulegen.RuleSet(base).evaluate(frame).rules
    for decider, name, score in zip(found.deciders, goal.labels, scores, strict=True):
        decided = matched = Counter(y for y, d in zip(labels, deciders, strict=True) if d == name)
        if decider is not found.default:
            truths = (reference.truth(decider.condition, r, base.columns) for r in records)
            matched = Counter(y for y, holds in zip(labels, truths, strict=True) if holds)
        wanted = matched.total(), matched[decider.outcome], decided.total()
        bracket = decider.measures
        assert (bracket.matched, bracket.correct, bracket.decided) == score[2:5] == wanted
        is_implied = decided == matched and (len(column.categories) == 2 or wanted[0] == wanted[1])
        assert dict(bracket.classes) == ({} if is_implied else decided)
        assert bracket.confidence(decider.outcome) == smoothed(decided[decider.outcome], wanted[2])
        assert score.decided_correct == decided[decider.outcome]


def recounted(text, table):
    base = rulegen.parse(text).base
    return str(rulegen.RuleSet(measure_brackets(base, bind(table, map(base.columns.get, table)))))


def test_a_bracket_leaves_out_what_follows_from_the_rest():
    table = {"a": [5, 5, 5, 3, 3, 0], "y": ["p", "p", "q", "p", "q", "q"]}
    text = recounted(
        "TARGET y: {p, q} IF a > 4 THEN y = p IF a > 2 THEN y = p DEFAULT y = q", table
    )
    assert re.findall(r"\[(.*), stamp", text) == [
        "smoothed 0.6, matched 3, correct 2",
        "smoothed 0.5714, matched 5, correct 3, decided {p: 1, q: 1}",
        "smoothed 0.6667, matched 1, correct 1",
    ]
    assert [m.decided for m in brackets(rulegen.parse(text).base)] == [3, 2, 1]
    assert str(rulegen.parse(text)) == text


def test_a_new_threshold_changes_only_the_lines_whose_counts_change():
    table = {"a": [9, 5, 0, 0], "b": [0, 1, 1, 0], "c": [0, 1, 1, 1], "y": ["p", "p", "q", "q"]}
    before = recounted(
        "IF a > 6 THEN y = p  IF b > 0 THEN y = q  IF c > 0 THEN y = q  DEFAULT y = p", table
    )
    edited = before.replace("a > 6", "a > 4")
    lines = zip(edited.split("\n"), recounted(edited, table).split("\n"), strict=True)
    assert [old[:40] for old, new in lines if old != new] == [
        "  [smoothed 0.6667, matched 1, correct 1",
        "  [smoothed 0.5, matched 2, correct 1, s",
    ]


def test_an_edited_rule_has_no_confidence_until_it_is_counted_again():
    table = {"a": [9, 5, 0], "y": ["p", "p", "q"]}
    text = recounted("IF a > 6 THEN y = p  DEFAULT y = q", table).replace("a > 6", "a > 4")
    rules = rulegen.parse(text)
    assert freshness(rules.base.lists["y"]) == ["edited", "moved"]
    assert rules.decide({"a": 5}).confidence is None
    assert rules.explain({"a": 5}).decision.confidence is None
    assert rules.predict({"a": [5, 0]})["confidence"].to_list() == [None, None]
    assert rulegen.parse(recounted(text, table)).decide({"a": 5}).confidence == 0.75


def test_a_rule_keeps_its_confidence_unless_it_may_get_rows_that_it_was_not_counted_on():
    def confidence(text):
        return rulegen.parse(text).decide({"a": 0}).confidence

    table = {"a": [9, 5, 0, 0], "y": ["p", "p", "q", "q"]}
    text = recounted("IF a > 6 THEN y = p  IF a > 4 THEN y = p  DEFAULT y = q", table)
    assert confidence(text) == confidence(f"IF a = 1 THEN y = p\n{text}") == 0.75
    assert confidence(re.sub(r"IF a > 4[^]]*]", "", text)) is None
    written = "OUTPUT s: number IF a > 6 THEN s += 1 IF a > 4 THEN s += 1 IF s > 0 THEN y = p"
    card = recounted(f"TARGET y: {{p, q}} {written} DEFAULT y = q", table)
    assert confidence(card) == 0.75
    assert confidence(re.sub(r"IF a > 4[^]]*]", "", card)) is None


def test_an_edited_formula_is_an_edit_of_the_rules_that_test_it():
    table = {"a": [9, 5, 0], "y": ["p", "p", "q"]}
    written = "LET b = a * 2 LET c = b + 1 IF a > 8 THEN y = p IF c > 6 THEN y = p DEFAULT y = q"
    rules = rulegen.parse(recounted(written, table).replace("a * 2", "a * 3"))
    assert freshness(rules.base.lists["y"]) == ["fresh", "edited", "moved"]
    assert rules.decide({"a": 5}).confidence is None


def test_stamps_of_the_first_form_are_fresh_until_the_rules_change():
    text = (Path(__file__).parents[1] / "released" / "v1" / "flights.rules").read_text("utf-8")

    def states(text):
        return freshness(rulegen.parse(text).base.lists["arrival"])

    assert states(text) == ["fresh"] * 3
    assert states(text.replace("> 21", "> -5")) == ["edited", "moved", "moved"]
    assert states(f"IF dep_delay < 0 THEN arrival = on_time\n{text}")[:2] == ["unstamped", "moved"]


def test_swapping_rules_shows_in_the_stamps():
    text = recounted("IF a > 6 THEN y = p  IF b > 1 THEN y = q", {"a": [7], "b": [2], "y": ["p"]})
    base = rulegen.parse(text).base
    assert freshness(base.with_statements(base.statements[::-1]).lists["y"]) == ["moved"] * 2


def test_rules_that_add_are_counted_and_new_points_withhold_the_confidence():
    text = recounted(
        "TARGET y: {p, q} IF a > 1 THEN s += 2  IF a > 4 THEN s -= 1, y = q  IF s > 1 THEN y = p",
        {"a": [0, 2, 2, 5], "s": [0] * 4, "y": ["p", "p", "q", "q"]},
    )
    assert re.findall(r"\[(.*), stamp", text) == [
        "matched 3, positive 1",
        "smoothed 0.6667, matched 1, correct 1",
        "smoothed 0.5, matched 2, correct 1",
    ]
    edited = rulegen.parse(text.replace("+= 2", "+= 3"))
    assert freshness(edited.base.lists["s"]) == ["edited", "unstamped"]
    assert [r.decide({"a": 2}).confidence for r in (rulegen.parse(text), edited)] == [0.5, None]


def test_a_table_in_other_units_is_noticed_though_zeros_stood_for_blanks():
    glucose = np.random.default_rng(0).uniform(70, 200, 500).round()
    table = {"glucose": np.r_[glucose, 0, 0], "y": ["p"] * 502}
    rules = rulegen.parse(recounted("INPUT glucose: number IF glucose > 140 THEN y = p", table))
    assert "INPUT glucose: number [low 70, high 200]" in str(rules)
    with warnings.catch_warnings(action="error"):
        rules.predict(table)
        rules.predict({"glucose": [65.0, 100.0]})
    with pytest.warns(RangeWarning, match="100% of the values of 'glucose' lie below .* 70 to 200"):
        rules.predict({"glucose": glucose / 18})


@pytest.mark.filterwarnings(
    "ignore::rulegen.LearningWarning", "ignore:.*gives away", "ignore::rulegen.MaintenanceNotice"
)
@pytest.mark.parametrize("method", ["pooled", "points"])
def test_a_special_code_lies_outside_the_range_and_is_no_surprise(method):
    years = np.r_[np.arange(400) % 41, [-999] * 200]
    table = pl.DataFrame({"years": years, "y": np.where(years > 20, "p", "q")})
    rules = rulegen.learn(table, "y", method=method, special={"years": [-999]})
    for found in (rules, rulegen.refresh(rules, table)):
        assert "[low 0, high 40]" in str(found)
    with warnings.catch_warnings(action="error"):
        rules.predict(table)
    consultation = rulegen.consult(rules)
    consultation.answer("-999")
    assert consultation.answers == [("years", -999)]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ({0: 600, 1: 300, 2: 92, 3: 5, 4: 2, 7: 1}, "[low 0, high 4]"),
        ({1: 5, 2: 500, 3: 495}, "[low 1, high 3]"),
        ({0: 995, 1: 5}, "[low 0, high 1]"),
    ],
)
def test_the_thin_tail_of_a_count_lies_within_its_range(rows, expected):
    table = {"a": np.repeat(list(rows), list(rows.values())), "y": ["p"] * 1000}
    assert expected in recounted("INPUT a: number IF a > 0 THEN y = p", table)


def test_a_range_with_long_fractions_is_rounded_outwards():
    text = recounted(
        "INPUT a: number IF a > 0 THEN y = p", {"a": [-1 / 3, 1e6 / 7], "y": ["p"] * 2}
    )
    assert "[low -0.3334, high 142857.2]" in text

"""`--method points` on two classes."""

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen import RulegenError
from tests.learner.points.tables import adding, points, risks, scoring


@pytest.fixture(scope="module")
def card():
    return points(risks(6000))


def test_it_finds_the_true_rules_with_whole_points(card):
    assert all(rule.outcome % 1 == 0 for rule in adding(card))
    usual = {"x": 30, "colour": "blue", "grade": "low", "noise": 0}

    def added(**changes):
        return card.decide(usual | changes).values["score"] - card.decide(usual).values["score"]

    assert added(x=61) == pytest.approx(15, abs=2)
    assert added(colour="red") == pytest.approx(10, abs=2)
    assert added(grade="top") == pytest.approx(15, abs=3)
    assert added(x=60) == added(colour="green") == 0
    assert card.base.inputs["x"] and adding(card)[0].name == "p1"
    assert str(rulegen.parse(str(card))) == str(card)


def test_probabilities_are_calibrated_on_new_rows(card):
    new = risks(20_000, seed=1)
    found = card.predict(new).with_columns(is_bad=new["y"] == "bad")
    bands = found.group_by((pl.col("probability") * 5).floor().alias("band"))
    for _, stated, seen, n in bands.agg(pl.mean("probability", "is_bad"), pl.len()).rows():
        assert n < 300 or stated == pytest.approx(seen, abs=0.04)
    assert ((found["probability"] >= 0.5) == (found["prediction"] == "bad")).all()


def test_the_score_rises_with_the_positive_class(card):
    new = risks(200, seed=1)
    flipped = points(risks(6000), positive="good").predict(new)["probability"]
    assert (1 - flipped).to_numpy() == pytest.approx(card.predict(new)["probability"], abs=0.06)


@pytest.mark.parametrize(
    "aim",
    [
        {"min_recall": {"bad": 0.9}},
        {"max_rate": {"bad": 0.1}},
        {"cost": {"bad": {"good": 5}}},
        {"balance": True},
    ],
)
def test_an_aim_moves_only_the_threshold(aim):
    plain, aimed = points(risks()), points(risks(), **aim)
    assert adding(aimed) == adding(plain)
    assert aimed.base.rules[-1].condition != plain.base.rules[-1].condition


def test_aims_hold_on_new_rows():
    new = risks(20_000, seed=1)
    is_bad = new["y"] == "bad"

    def flagged(**aim):
        return points(risks(), **aim).predict(new)["prediction"] == "bad"

    assert 0.88 < flagged(min_recall={"bad": 0.9}).filter(is_bad).mean() < 0.97
    assert 0.03 < flagged(max_rate={"bad": 0.1}).mean() < 0.11
    assert flagged(min_recall={"good": 0.95}, positive="bad").filter(~is_bad).mean() < 0.06
    found = points(risks(), cost={"bad": {"good": 4}}).predict(new)
    least = found.filter(prediction="bad")["probability"].min()
    assert least == pytest.approx(1 / 5, abs=0.05)


def test_shuffled_labels_give_no_rule():
    table = risks(600)
    shuffled = (table.with_columns(table["y"].shuffle(seed)) for seed in range(10))
    assert sum(bool(points(noise).base.rules) for noise in shuffled) <= 1


def test_copies_and_groups_are_no_evidence():
    table = risks(150).with_columns(pl.col("y").shuffle(0), customer=pl.int_range(150))
    repeated = pl.concat([table] * 12)
    assert not points(repeated.drop("customer")).base.rules
    varied = repeated.with_columns(noise=np.random.default_rng(0).normal(size=1800))
    assert not points(varied, target="y", group="customer").base.rules
    assert points(varied.drop("customer")).base.rules  # which is what `group` is there to stop


def test_weights_count_as_rows_do():
    table = risks()
    equal = points(table.with_columns(w=10.0), weight="w")
    assert [(r.condition, r.outcome) for r in adding(equal)] == [
        (r.condition, r.outcome) for r in adding(points(table))
    ]
    weights = np.where(table["y"] == "bad", 3.0, 1.0)
    found = points(table.with_columns(w=weights), weight="w").predict(table)["probability"]
    share = np.average(table["y"] == "bad", weights=weights)
    assert np.average(found, weights=weights) == pytest.approx(share, abs=0.005)


def test_rows_can_be_held_out_by_time():
    table = risks().with_columns(day=pl.int_range(2000) // 10)
    rules = points(table, target="y", time="day", min_recall={"bad": 0.8})
    assert {"x", "colour"} <= set(rules.base.inputs) and "day" not in rules.base.inputs


def test_a_rare_class_in_a_large_table():
    random = np.random.default_rng(0)
    amount = random.lognormal(4, 1, 100_000).round(2)
    is_fraud = random.random(100_000) < np.where(amount > 1000, 0.5, 0.001)
    rules = points(pl.DataFrame({"amount": amount, "fraud": is_fraud}))
    assert rules.decide({"amount": 1500}).values["probability"] == pytest.approx(0.5, abs=0.1)
    assert rules.decide({"amount": 50}).values["probability"] == pytest.approx(0.001, abs=0.0005)


def test_size_limits_hold():
    rules = adding(points(risks(), max_rules=2, max_conditions=1, min_matched=600))
    assert sum(rule.outcome > 0 for rule in rules) == 2
    assert all(rule.measures.matched >= 600 for rule in rules)
    assert len(adding(points(risks(), size=0.05))) < len(adding(points(risks(), size=10)))


def test_threads_and_the_order_of_columns_change_nothing():
    table = risks()
    one = points(table, threads=1).base.rules
    assert points(table[:, ::-1], target="y", threads=3).base.rules == one


def test_outputs_avoid_the_names_of_columns():
    rules = points(risks().rename({"x": "Score", "noise": "probability"}))
    assert rules.base.outputs == ("points", "risk")


def test_more_than_two_classes_is_refused_with_advice():
    with pytest.raises(RulegenError, match=r"'colour' has 3 classes; merge them into two"):
        points(risks(), target="colour")


@pytest.mark.parametrize("n", [200, 2000, 30_000])
def test_a_clean_cut_is_one_rule(n):
    table = risks(n).with_columns(y=pl.col("x") > 70)
    rules = points(table)
    assert len(scoring(rules)) == 1 and rules.evaluate(table).accuracy == 1


@pytest.mark.parametrize("n", [1000, 30_000])
def test_a_clean_conjunction_is_learned_exactly(n):
    is_true = (pl.col("x") > 40) & (pl.col("colour") != "red") & (pl.col("grade") != "low")
    table = risks(n).with_columns(y=is_true)
    rules = points(table)
    assert len(scoring(rules)) == 3 and rules.evaluate(table).accuracy == 1


def test_many_weak_effects_are_evidence_together():
    random = np.random.default_rng(0)
    flags = random.integers(0, 2, (300, 12))
    is_ill = random.logistic(size=300) < 0.55 * (flags.sum(axis=1) - 6)
    assert len(adding(points(pl.DataFrame(flags).with_columns(y=is_ill)))) >= 5


def test_an_aim_that_takes_every_row_leaves_a_score_to_judge():
    free_alarms = {"good": {"bad": 0}}
    with pytest.warns(rulegen.LearningWarning, match="rules none out"):
        rules, summary = rulegen.learn_with_summary(risks(), method="points", cost=free_alarms)
    assert set(rules.predict(risks())["prediction"]) == {"bad"}
    assert summary.to_dict()["estimate"]["auc"] > 0.7


def test_a_frequency_table_counts_as_its_rows():
    rows = risks(5000).drop("x", "noise")
    counts = rows.group_by(pl.all(), maintain_order=True).len("n")
    found = points(counts, target="y", weight="n", min_recall={"bad": 0.7}).predict(rows)
    assert found["probability"].to_numpy() == pytest.approx(
        points(rows).predict(rows)["probability"], abs=0.08
    )
    assert 0.7 <= (found["prediction"] == "bad").filter(rows["y"] == "bad").mean() < 0.85

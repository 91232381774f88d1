"""One class against the rest, quantities and groups, checked against scikit-learn."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import rulegen
from rulegen.engine.table import running
from rulegen.plan.scorecard import Scorecard, scorecard

CARD = """TARGET y: {bad, good}
IF a > 0 THEN score += 6
IF b > 0 THEN score -= 4
IF c > 1 THEN score += 3
LET probability = 1 / (1 + exp(-(score - 2) / 10))
RULE high: IF score >= 3 THEN y = bad
DEFAULT y = good
"""
LIST = """TARGET y: {bad, good}
IF a > 1 THEN y = bad [matched 8, correct 8]
IF b > 0 THEN y = good [matched 8, correct 7]
DEFAULT y = bad [matched 8, correct 5]
"""


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    a, b, c, noise = random.normal(size=(4, 400))
    labels, sex = np.where(a - b + noise > 0, "bad", "good"), random.choice(["f", "m", ""], 400)
    return pl.DataFrame({"a": a, "b": b, "c": c, "y": labels, "sex": sex, "price": a + noise})


@pytest.fixture(autouse=True)
def in_several_parts(monkeypatch):
    monkeypatch.setattr(running, "_ROWS_IN_CACHE", 150)


def test_a_scorecard_is_known_by_its_shape():
    assert scorecard(rulegen.parse(CARD).base) == Scorecard(
        "score", "probability", "bad", 3, ">=", 0, 2, 10
    )
    falling = scorecard(rulegen.parse(CARD.replace(">= 3", "< 3")).base)
    assert (falling.rises, falling.probability) == (False, None)
    assert scorecard(rulegen.parse(LIST).base) is None
    assert scorecard(rulegen.parse(CARD).base, "good") is None


@pytest.mark.parametrize("text", [CARD, LIST], ids=["card", "list"])
@pytest.mark.parametrize("positive", ["bad", "good"])
def test_the_figures_are_those_of_scikit_learn(table, text, positive):
    rules = rulegen.parse(text)
    given = rules.predict(table, probability=positive)
    actual, flagged = table["y"] == positive, given["prediction"] == positive
    chances = given[f"probability_{positive}"]
    found = rules.evaluate(table, positive=positive).positive
    (tn, fp), (fn, tp) = metrics.confusion_matrix(actual, flagged)
    assert (found.sensitivity[:2], found.specificity[:2]) == ((tp, tp + fn), (tn, tn + fp))
    assert (found.ppv[:2], found.npv[:2]) == ((tp, tp + fp), (tn, tn + fn))
    assert found.auc == pytest.approx(metrics.roc_auc_score(actual, chances))
    assert found.auc > 0.7
    assert found.ranking.log_loss == pytest.approx(metrics.log_loss(actual, chances))
    alarms, hits, _ = metrics.roc_curve(actual, chances, drop_intermediate=False)
    assert np.allclose(found.ranking.roc(), np.c_[alarms, hits])
    bins = found.ranking.calibration()
    assert sum(b.rows * b.observed for b in bins) == pytest.approx(actual.sum())
    assert sum(b.rows * b.predicted for b in bins) == pytest.approx(chances.sum())


@pytest.mark.parametrize("above", ["", "PINNED IF c < -1 THEN y = good IF c > 2 THEN y = bad"])
def test_each_threshold_is_what_the_file_would_give_with_it(table, above):
    text, cost = f"{above}\n{CARD}", {"bad": {"good": 5}}
    thresholds = rulegen.parse(text).evaluate(table, cost=cost).positive.thresholds()
    assert [found.threshold for found in thresholds] == [9, 6, 5, 3, 2, 0, -1, -4]
    for found in thresholds:
        rules = rulegen.parse(text.replace(">= 3", f">= {found.threshold}"))
        result = rules.evaluate(table, cost=cost)
        assert (found.recall, found.precision, found.flagged, found.cost) == (
            *(result.per_class["bad"].recall, result.per_class["bad"].precision),
            *(result.rate("bad").value, result.cost),
        )


def test_rules_with_no_counts_are_ranked_by_their_decision(table):
    rules = rulegen.parse("IF a > 0 THEN y = bad  DEFAULT y = good")
    found = rules.evaluate(table, positive="BAD")
    assert found.positive.auc == pytest.approx(found.balanced_accuracy)
    with pytest.raises(rulegen.RulegenError, match="no counts to take a probability from"):
        rules.predict(table, probability="bad")
    with pytest.raises(rulegen.RulegenError, match="no class 'bda'; it has 'bad' and 'good'"):
        rules.evaluate(table, positive="bda")


def test_the_recorded_aim_is_judged(table):
    rules = rulegen.parse(f"LEARNED min_recall {{bad: 0.99}}, weight w\n{LIST}")
    found = rules.evaluate(table)
    assert found.positive.name == "bad"
    assert "at least 99%: cannot be checked without the weights" in str(found)
    assert "recall of bad at least 99%: MISSED, with " in str(
        rules.evaluate(table.with_columns(w=1))
    )
    assert found.to_dict()["aim"] == [{"aim": "recall of bad at least 99%", "met": None}]
    assert "'w' is absent" in found.notices()[0]
    assert rules.evaluate(table.with_columns(w=1)).weighted_accuracy == found.accuracy
    assert rules.evaluate(table, positive="good").positive.name == "good"


def test_groups_have_the_figures_of_their_rows(table):
    rules = rulegen.parse(CARD)
    found = rules.evaluate(table, by="sex")
    for name, sex in {"f": "f", "m": "m", "(blank)": ""}.items():
        assert found.groups[name].to_dict() == rules.evaluate(table.filter(sex=sex)).to_dict()
    assert str(found).split("\n")[-4].split()[-3:] == ["AUC", "given", "bad"]
    compared = str(rules.evaluate(table, by="sex", favourable="good"))
    assert compared.split("\n")[-4].split()[-4:] == ["given", "good", "of", "highest"]
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["groups"]["f"]["rates"]["good"]
    with pytest.raises(rulegen.DataError, match="too many to be groups"):
        rules.evaluate(pl.concat([table] * 3).with_row_index(), by="index")


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_quantity_gets_its_errors(table, weight):
    rules = rulegen.parse("TARGET price: number  IF a > 0 THEN price += a  DEFAULT price = -0.4")
    table = table.with_columns(w=pl.col("c").abs())
    found = rules.evaluate(table, weight=weight, by="sex")
    pair = table["price"], rules.predict(table)["prediction"]
    weights = {"sample_weight": weight and table[weight]}
    assert found.mae == pytest.approx(metrics.mean_absolute_error(*pair, **weights))
    assert found.rmse == pytest.approx(metrics.root_mean_squared_error(*pair, **weights))
    assert found.r2 == pytest.approx(metrics.r2_score(*pair, **weights))
    assert sum(group.rows for group in found.groups.values()) == 400
    assert [line.split()[0] for line in str(found).split("\n")[:3]] == ["MAE", "RMSE", "R²"]
    with pytest.raises(rulegen.RulegenError, match="'price' is a number, so it has no class"):
        rules.evaluate(table, positive="bad")


def test_the_command_takes_the_same_options(command, table, tmp_path):
    (rules := tmp_path / "card.rules").write_text(CARD)
    table.write_csv(data := tmp_path / "t.csv")
    flags = [
        "--positive",
        "good",
        "--cost",
        "bad",
        "good",
        "5",
        "--by",
        "sex",
        "--favourable",
        "bad",
    ]
    status, out, _ = command("evaluate", str(rules), str(data), *flags)
    options = {"positive": "good", "cost": {"bad": {"good": 5}}, "by": "sex", "favourable": "bad"}
    assert (status, out.strip()) == (0, str(rulegen.parse(CARD).evaluate(table, **options)))
    assert "< 3 " in out and "in use" in out and "lowest cost" in out


def test_the_probability_may_be_named_among_the_columns():
    rules = rulegen.parse("IF x > 0 THEN y = bad [matched 8, correct 7] DEFAULT y = good")
    columns = ["rule", "probability_bad"]
    found = rules.predict(pl.DataFrame({"x": [1]}), columns=columns, probability="bad")
    assert found.columns == columns


def test_a_cost_stands_beside_that_of_the_cheapest_class():
    rules = rulegen.parse("IF x > 3 THEN risk = bad DEFAULT risk = good")
    table = pl.DataFrame({"x": [1, 2, 3, 4], "risk": ["bad", "good", "good", "good"]})
    text = str(rules.evaluate(table, cost={"bad": {"good": 5}}))
    assert "1.5 a row (6 in all; always giving bad: 0.75)" in text
    with pytest.warns(rulegen.LearningWarning):
        _, summary = rulegen.learn_with_summary(table, test=table, cost={"bad": {"good": 5}})
    assert "a row (always giving bad: 0.75; " in str(summary)

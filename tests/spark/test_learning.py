import re
from functools import partial

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.api import learning
from rulegen.data.options import read_options
from rulegen.learner.assembly import measure_rules
from rulegen.learner.task import read_task
from rulegen.model.options import learn_options

on_spark = pytest.importorskip("rulegen.spark", exc_type=ImportError)

ROWS = 20_000


@pytest.fixture(scope="module")
def table():
    chance = np.random.default_rng(0)
    income = chance.integers(500, 9000, ROWS).astype(float)
    housing = chance.choice(["own", "rent", "Rent ", "free"], ROWS, p=[0.4, 0.35, 0.05, 0.2])
    risk = np.where(
        ((income <= 4000) & (housing != "own")) ^ (chance.random(ROWS) < 0.05), "bad", "good"
    )
    risk[income > 8985], risk[::500], income[::23] = "rare", "", np.nan
    weight = chance.integers(0, 4, ROWS) / 2
    return pl.DataFrame({"income": income, "housing": housing, "w": weight, "risk": risk})


@pytest.mark.filterwarnings("ignore:.*(merged spellings|left out)")
@pytest.mark.parametrize(
    "options",
    [{"ignore": "w"}, {"weight": "w", "balance": True, "cost": {"bad": {"good": 3}}}],
    ids=["plain", "weighted"],
)
def test_learns_from_a_sample_and_counts_on_all_rows(to_spark, table, monkeypatch, options):
    samples, real = [], learning.learn

    def watched(sample, *arguments, **keywords):
        samples.append(pl.DataFrame(sample))
        return real(sample, *arguments, **keywords)

    monkeypatch.setattr(learning, "learn", watched)
    rules = on_spark.learn(to_spark(table), sample_size=2000, **options)

    (sample,) = samples
    assert 1800 < sample.height < 2200
    assert (sample["risk"] == "rare").sum() == (table["risk"] == "rare").sum() > 0
    assert rules.evaluate(table).accuracy > 0.9
    assert rules.base.learned.get("weight") == options.get("weight")
    accuracies = [rule.measures.merit for rule in rules.base.rules]
    assert accuracies == sorted(accuracies, reverse=True)
    task, _ = read_task(table, "risk", learn_options(**options), read_options())
    counted = rulegen.RuleSet(measure_rules(rules.base, task))
    without_ranges = partial(re.sub, r"low \S+, high [^\]]+", "")  # which are the sample's
    assert without_ranges(str(rules)) == without_ranges(str(counted))


@pytest.mark.filterwarnings("ignore:.*(merged spellings|left out)")
def test_a_small_frame_gives_the_rules_of_learn(to_spark, table):
    small = table.head(500)
    assert on_spark.learn(to_spark(small), "risk", seed=1) == rulegen.learn(small, "risk", seed=1)


@pytest.mark.filterwarnings("ignore:.*(merged spellings|left out)")
@pytest.mark.parametrize(
    ("target", "options"), [("risk", {"method": "points", "ignore": "price"}), ("price", {})]
)
def test_learns_points_from_a_sample_and_counts_on_all_rows(to_spark, table, target, options):
    price = pl.when(pl.col("housing") == "own").then(900).otherwise(500) + pl.col("income") / 10
    priced = table.filter(pl.col("risk").is_in(["good", "bad"])).drop("w").with_columns(price=price)
    rules = on_spark.learn(to_spark(priced), target, sample_size=2000, **options)

    assert any(rule.sign != "=" for rule in rules.base.rules)
    assert "hash" not in rules.base.learned and int(rules.base.learned["rows"]) > 19_000
    found = rules.evaluate(priced)
    assert found.r2 > 0.9 if target == "price" else found.ranking.auc > 0.9
    task, _ = read_task(priced, target, learn_options(method="points"), read_options())
    counted = measure_rules(rules.base, task)
    assert [r.measures for r in rules.base.rules] == [r.measures for r in counted.rules]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "rsk"}, "did you mean 'risk'"),
        ({"target": "id"}, "over 1,000 different values"),
        ({"sample_size": 0}, "sample_size must be"),
        ({"max_rule": 3}, "did you mean 'max_rules'"),
    ],
)
def test_bad_options(to_spark, table, options, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        on_spark.learn(to_spark(table.with_columns(id=pl.format("n{}", "income"))), **options)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_aim_that_only_the_sample_meets_is_learned_again(to_spark, table, monkeypatch):
    asked, real = [], learning.learn

    def learn_loosely_at_first(sample, target, max_rate, **options):
        asked.append(max_rate["bad"])
        return real(sample, target, max_rate=max_rate if asked[1:] else {"bad": 0.24}, **options)

    monkeypatch.setattr(learning, "learn", learn_loosely_at_first)
    options = {"sample_size": 3000, "ignore": "w", "max_rate": {"bad": 0.2}}
    rules = on_spark.learn(to_spark(table), "risk", **options)
    assert asked[0] == 0.2 > asked[1] and "max_rate {bad: 0.2}" in str(rules)
    assert (
        0 < (rules.predict(table.filter(pl.col("risk") != ""))["prediction"] == "bad").mean() <= 0.2
    )

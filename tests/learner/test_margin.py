"""The safety margin by which a least recall also holds on new rows."""

import numpy as np
import polars as pl
import pytest

import rulegen
from tests.learner.tables import outcomes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
METHODS = ["pooled", "points"]


def cohort(n_rows, random, slopes=(1.7, 1.0), offset=4.6):
    """About 70 in 1,500 have the event, whose risk rises with two of the four inputs."""
    signs = random.normal(size=(n_rows, 4)).round(2)
    risk = 1 / (1 + np.exp(offset - signs[:, :2] @ slopes))
    events = np.where(random.random(n_rows) < risk, "yes", "no")
    return pl.DataFrame(signs).with_columns(event=events)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("bound", [0.9, 0.95])
def test_the_mean_recall_on_new_rows_reaches_the_aim(method, bound):
    random = np.random.default_rng(0)
    new, recalls, rates = cohort(20_000, random), [], []
    for _ in range(12):
        rules = rulegen.learn(cohort(1500, random), method=method, min_recall={"yes": bound})
        is_flagged = outcomes(rules, new) == "yes"
        recalls.append(is_flagged.filter(new["event"] == "yes").mean())
        rates.append(is_flagged.mean())
    assert np.mean(recalls) >= bound - 0.01  # the error of a mean of twelve
    assert np.mean(rates) < 0.7 and max(rates) < 1


@pytest.mark.parametrize("method", METHODS)
def test_repeat_visits_do_not_narrow_the_margin(method):
    random = np.random.default_rng(0)
    new, found = cohort(20_000, random), []
    for _ in range(8):
        visits = pl.concat([cohort(800, random).with_row_index("patient")] * 6)
        visits = visits.with_columns(pl.col("column_0") + random.normal(0, 0.05, visits.height))
        rules = rulegen.learn(
            visits, target="event", method=method, group="patient", min_recall={"yes": 0.9}
        )
        found.append(rules.evaluate(new).per_class["yes"].recall)
    assert np.mean(found) >= 0.89


def test_large_groups_of_unrelated_rows_keep_a_narrow_margin():
    random = np.random.default_rng(0)
    table = cohort(3000, random).with_columns(hospital=random.integers(6, size=3000))
    rules = rulegen.learn(table, target="event", group="hospital", min_recall={"yes": 0.8})
    assert rules.evaluate(table).per_class["yes"].recall < 0.92


def test_weak_signs_get_a_rule_that_reaches_the_aim_on_average():
    random = np.random.default_rng(0)
    new, found = cohort(40_000, random, slopes=(0.6, 0.4), offset=3.25), []
    for _ in range(20):
        rules = rulegen.learn(cohort(1500, random, (0.6, 0.4), 3.25), min_recall={"yes": 0.95})
        assert len(rules) > 0
        found.append(rules.evaluate(new).per_class["yes"].recall)
    assert np.mean(found) >= 0.945


def test_a_column_of_noise_does_not_clear_the_few_rows_at_its_end():
    random = np.random.default_rng(0)
    for _ in range(12):
        table = cohort(1500, random, (0.8, 0.5), 3.3)
        rules = rulegen.learn(table, min_recall={"yes": 0.95})
        assert {"column_0", "column_1"}.intersection(rules.inputs)


@pytest.mark.parametrize("seed", [5, 6, 7])
def test_revising_mends_a_narrow_miss_with_one_broader_rule(seed):
    table = cohort(3000, np.random.default_rng(seed), (1.2, 1.2), 3.8)
    old = rulegen.parse(
        """LEARNED min_recall {yes: 0.95}
        RULE r1: IF column_0 > 0.3 THEN event = yes
        RULE r2: IF column_1 > 0.3 THEN event = yes
        DEFAULT event = no"""
    )
    assert 0.93 < old.evaluate(table).per_class["yes"].recall < 0.95
    new = rulegen.revise(old, table)
    assert new.evaluate(table).per_class["yes"].recall >= 0.95
    assert len(new) == 3 and set(new.inputs) == set(old.inputs)
    assert (outcomes(new, table) == "yes").mean() < 0.72


@pytest.mark.parametrize("method", [*METHODS, "textbook"])
def test_the_margin_is_given_up_where_it_would_flag_everyone(method):
    counts = {("no", "no"): 800, ("no", "yes"): 2, ("yes", "no"): 150, ("yes", "yes"): 48}
    rows = [pair for pair, count in counts.items() for _ in range(count)]
    table = pl.DataFrame(rows, ["sign", "event"], orient="row")
    rules, summary = rulegen.learn_with_summary(table, method=method, min_recall={"yes": 0.95})
    assert outcomes(rules, table).to_list() == table["sign"].to_list()
    assert "96.0% for yes (95% interval 86.5% to 98.9%" in str(summary)


@pytest.mark.filterwarnings("ignore::rulegen.LearningWarning")
def test_a_card_gets_finer_bands_rather_than_flag_everyone():
    random = np.random.default_rng(0)
    lab = random.uniform(0, 10, 1500).round(1)
    has_event = random.random(1500) < np.where(lab > 8, 0.2, 0.0025 * lab)
    table = pl.DataFrame({"lab": lab, "event": np.where(has_event, "yes", "no")})
    rules = rulegen.learn(table, method="points", min_recall={"yes": 0.95}, size=0.25)
    is_flagged = (rules.predict(table)["prediction"] == "yes").to_numpy()
    assert is_flagged[has_event].mean() >= 0.95 and is_flagged.mean() < 0.95

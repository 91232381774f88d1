"""Held-out rows: those that prune, and those that give the estimate."""

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.data.options import ReadOptions
from rulegen.learner.holdout import held_out_parts, validation_rows
from rulegen.learner.task import read_task
from rulegen.model.options import learn_options
from tests.learner.tables import METHODS, accuracy, from_counts, loans, summary_of

pytestmark = pytest.mark.filterwarnings(
    "ignore::rulegen.ReadingNotice", "ignore::rulegen.LearningWarning"
)


def noise(n_rows):
    random = np.random.default_rng(0)
    cells = {name: random.random(n_rows) for name in "abcdef"}
    return pl.DataFrame({**cells, "y": random.permutation(np.arange(n_rows) % 2)})


def task_of(validation=None, **options):
    table = loans(300).with_columns(row=np.arange(300) + 0.5)
    return read_task(table, "risk", learn_options(**options), ReadOptions(), validation)[0]


@pytest.mark.parametrize("method", METHODS)
def test_pure_noise_is_estimated_near_chance_even_if_it_is_fitted(method):
    table, options = noise(400), {"size": 30} if method == "pooled" else {"method": method}
    rules, summary = rulegen.learn_with_summary(table, **options)
    assert len(rules) == 0 if method == "pooled" else accuracy(rules, table) > 0.64
    assert summary.estimate.evaluation.accuracy == pytest.approx(0.5, abs=0.08)
    assert (summary.estimate.evaluation.rows, summary.estimate.basis) == (
        400,
        "5-fold cross-validation",
    )


def test_the_visits_of_one_person_do_not_leak_under_group():
    table = pl.concat([noise(150).with_row_index("who")] * 6)
    table = table.with_columns(visit=np.arange(900) // 150)
    leaky = summary_of(table, target="y", ignore="who", size=10, cv=3).estimate
    honest = summary_of(table, target="y", group="who", size=10, cv=3).estimate
    assert leaky.evaluation.accuracy > 0.75
    assert honest.evaluation.accuracy == pytest.approx(0.5, abs=0.13)
    assert honest.basis == "3-fold cross-validation, by who"


def test_the_future_does_not_leak_under_time():
    table = loans(1000, noise=0).with_columns(when=np.arange(1000) // 10)
    swapped = pl.col("risk").replace({"bad": "good", "good": "bad"})
    table = table.with_columns(risk=pl.when(pl.col("when") >= 80).then(swapped).otherwise("risk"))
    estimate = summary_of(table.sample(1000, shuffle=True, seed=0), time="when").estimate
    assert estimate.evaluation.accuracy < 0.05
    assert estimate.basis.startswith("the latest 200 rows by when")


def test_folds_part_the_rows_evenly_within_each_class():
    task = task_of()
    parts = list(held_out_parts(task, 7))
    held = np.concatenate([part.table.values["row"] for _, part in parts])
    assert sorted(held) == sorted(task.table.values["row"])
    for own, part in parts:
        assert sorted([*own.table.values["row"], *part.table.values["row"]]) == sorted(held)
    assert np.ptp([np.bincount(part.labels) for _, part in parts], axis=0).max() <= 1


@pytest.mark.parametrize("column", ["age", "housing", "debt"])
def test_a_group_is_never_parted(column):
    task = task_of(group=column)
    groups = np.nan_to_num(task.table.values[column], nan=-1)
    for is_held in validation_rows(task, 8, 5, np.random.default_rng(0)):
        assert 0 < is_held.sum() < 300
        assert not set(groups[is_held]) & set(groups[~is_held]) - {-1}  # blanks are no group


def test_by_time_only_earlier_rows_are_learned_from():
    task = task_of(time="opened")
    parts = list(held_out_parts(task, 3))
    assert len(parts) == 3
    for own, held in parts:
        assert own.table.values["opened"].max() < held.table.values["opened"].min()
    [is_held], times = validation_rows(task, 1, 5, None), task.table.values["opened"]
    assert times[~is_held].max() < times[is_held].min()


def test_a_large_table_holds_out_one_part():
    estimate = summary_of(loans(25_000)).estimate
    assert estimate.basis == "5,000 rows held out"
    assert estimate.evaluation.accuracy == pytest.approx(0.95, abs=0.012)


def test_the_estimate_leaves_the_rules_as_they_are():
    table, new = loans(300), loans(500, seed=1)
    plain = rulegen.learn(table)
    for options in ({}, {"cv": 2}, {"estimate": False}, {"test": new}):
        rules, summary = rulegen.learn_with_summary(table, **options)
        assert str(rules) == str(plain)
    assert summary.estimate.evaluation.accuracy == accuracy(plain, new)
    assert summary.estimate.basis == "500 test rows"


def test_a_fold_may_lack_the_one_class_whose_mistakes_cost_anything():
    table = from_counts({"p": {"a": 30}, "q": {"b": 1}})
    assert summary_of(table, cost={"a": {"b": 0}}).estimate.evaluation.rows == 31


def test_too_few_groups_for_an_estimate_is_said():
    summary = summary_of(loans(200).with_columns(g=np.arange(200) % 2), group="g")
    assert summary.estimate is None
    assert any("too few" in notice for notice in summary.notices)


@pytest.mark.parametrize("method", METHODS)
def test_validation_rows_prune_and_are_not_grown_on(method):
    def table(n_rows, truth):
        a, b, c = np.random.default_rng(n_rows).integers(2, size=(3, n_rows))
        return pl.DataFrame({"a": a, "b": b, "c": c, "y": truth(a, b, c)})

    grown_on = table(200, lambda a, b, _: a & b)
    given = table(2000, lambda a, *_: a)
    rules, summary = rulegen.learn_with_summary(grown_on, validation=given, method=method)
    assert accuracy(rules, given) == 1
    assert summary.estimate.evaluation.rows == 200
    assert "2,200, of which 2,000 for validation" in str(summary)
    if method == "textbook":  # trees on random columns would come upon `c` by chance
        unrelated = table(2000, lambda _, __, c: c)
        assert "c" not in rulegen.learn(grown_on, validation=unrelated, method=method).inputs


@pytest.mark.parametrize("method", ["pooled", "textbook"])
def test_a_limit_met_with_the_validation_rows_is_not_broken_on_the_table_alone(method):
    table = from_counts({"p": {"a": 100}, "q": {"b": 40}})
    given = from_counts({"p": {"a": 100}, "q": {"b": 30}})
    rules = rulegen.learn(table, validation=given, min_matched=60, method=method)
    assert (rules.base.learned["rows"], rules.base.learned["validation_rows"]) == ("140", "130")
    assert "counted" in rules.base.learned
    assert "broken-limit" not in str(rulegen.check(rules, data=table))
    as_many = from_counts({"p": {"a": 230}, "q": {"b": 40}})
    assert "broken-limit" in str(rulegen.check(rules, data=as_many))
    recounted = rulegen.refresh(rules, table).base.learned
    assert "validation_rows" in recounted
    assert "counted" not in recounted


def test_a_category_that_only_the_validation_rows_have_is_not_taken_for_missing():
    table = from_counts({"p": {"a": 100}, "q": {"b": 40}})
    given = from_counts({"p": {"a": 100}, "q": {"b": 20}, "new": {"b": 30}, "r": {"c": 3}})
    rules, summary = rulegen.learn_with_summary(table, validation=given)
    assert "MISSING" not in str(rules)
    assert [rules.decide({"x": x}).outcome for x in ("p", "q", "new")] == ["a", "b", "b"]
    assert any("left out 3 validation rows" in notice for notice in summary.notices)

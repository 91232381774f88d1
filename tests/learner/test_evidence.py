"""Luck gives no rule and no list, copies are no evidence, and real patterns are still found."""

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.learner.repeats import find_repeats
from tests.learner.tables import accuracy, fraud, from_counts, loans, summary_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
AIMS = [{}, {"balance": True}, {"min_recall": "bad=0.8"}, {"max_rate": "bad=0.2"}]


def named(prefix, codes):
    return pl.Series([f"{prefix}{code}" for code in codes])


@pytest.mark.parametrize("aim", AIMS)
def test_shuffled_labels_give_no_rule(aim):
    found = 0
    for seed in range(10):
        table = loans(300, seed).with_columns(pl.col("risk").shuffle(seed))
        found += len(rulegen.learn(table, seed=seed, **aim)) > 0
    assert found <= 1


@pytest.mark.parametrize("aim", AIMS)
def test_a_shuffled_column_of_fifty_values_stays_out(aim):
    found = 0
    for seed in range(10):
        state = named("s", np.random.default_rng(seed + 100).integers(50, size=600))
        rules = rulegen.learn(loans(600, seed, 0.25).with_columns(state=state), "risk", **aim)
        assert len(rules)
        found += "state" in rules.inputs
    assert found <= 1


def test_noise_says_why_there_is_no_rule():
    table = loans(300).with_columns(pl.col("risk").shuffle(0))
    assert summary_of(table).notices == [
        "there is only a default, because no rule did better by more than luck would (see --size)"
    ]


def test_a_narrow_pattern_among_noise_is_evidence_enough():
    random = np.random.default_rng(0)
    a, b = random.random((2, 4000))
    table = pl.DataFrame({"a": a, "b": b, "y": (a > 0.985) | (random.random(4000) < 0.35)})
    assert rulegen.learn(table).decide({"a": 0.995, "b": 0.5}).outcome is True


def test_a_pattern_of_many_small_rules_is_evidence_enough():
    cells = np.random.default_rng(0).integers(2, size=(5, 320))
    table = pl.DataFrame({**dict(zip("abcde", cells, strict=True)), "y": cells.sum(axis=0) % 2})
    assert accuracy(rulegen.learn(table), table) > 0.95


@pytest.mark.parametrize(
    ("n_stores", "n_classes", "rows_each"), [(40, 2, 8), (200, 3, 60), (600, 2, 10), (3000, 7, 8)]
)
def test_categories_that_fix_the_class_are_learned_in_full(n_stores, n_classes, rows_each):
    random = np.random.default_rng(0)
    store = random.integers(n_stores, size=n_stores * rows_each)
    y = named("c", random.integers(n_classes, size=n_stores)[store])
    table = pl.DataFrame({"store": named("s", store), "idle": random.random(len(store)), "y": y})
    rules, summary = rulegen.learn_with_summary(table)
    assert summary.estimate.evaluation.accuracy > 0.98
    assert accuracy(rules, table) > 0.995
    assert rules.inputs == ("store",)


def test_a_column_without_telling_categories_may_still_be_telling_where_it_is_blank():
    state = named("s", np.arange(600) % 40).scatter(np.arange(0, 600, 7), None)
    table = pl.DataFrame({"state": state, "y": state.is_null()})
    assert accuracy(rulegen.learn(table), table) == 1


def test_oversampled_noise_is_not_learned_and_is_estimated_at_chance():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.random((300, 4)).round(3)).with_columns(y=np.arange(300) < 30)
    rules, summary = rulegen.learn_with_summary(pl.concat([table, *[table.filter("y")] * 8]))
    assert len(rules) == 0
    assert summary.estimate.evaluation.accuracy < 0.6
    assert "copies of a row kept together" in summary.estimate.basis


def test_oversampled_rows_still_give_the_true_rules():
    table = loans(600)
    rules = rulegen.learn(pl.concat([table, *[table.filter(risk="bad")] * 3]))
    assert accuracy(rules, loans(3000, seed=1, noise=0)) > 0.95


@pytest.mark.parametrize("kind", ["few cells", "one column", "one-hot", "related columns"])
def test_rows_that_repeat_by_nature_are_not_copies(kind):
    random = np.random.default_rng(0)
    a, b = random.integers(12, size=(2, 3000))
    leaning = random.random(3000) < 0.5
    columns = {
        "few cells": [a, b],
        "one column": [random.integers(600, size=3000)],
        "one-hot": [cells == value for cells in (a, b) for value in range(12)],
        "related columns": [leaning ^ (random.random(3000) < 0.08) for _ in range(22)],
    }[kind]
    columns = [cells.astype(float) for cells in columns]
    assert find_repeats(columns, (columns[0] % 2).astype(np.int16), None).original is None


def test_a_frequency_table_is_as_much_evidence_as_its_rows():
    table = fraud(40_000).with_columns(pl.col("a", "b") // 20)
    counted = table.group_by(pl.all(), maintain_order=True).len()
    rules = rulegen.learn(counted, "y", weight="len", balance=True)
    assert rules.evaluate(table).balanced_accuracy > 0.66


@pytest.mark.parametrize("weight", [0.01, 10])
def test_equal_weights_change_no_rule(weight):
    for table in (loans(400, noise=0.2), from_counts({"p": {"a": 30, "b": 9}, "q": {"b": 20}})):
        plain = rulegen.learn(table).base.rules
        weighted = rulegen.learn(table.with_columns(w=pl.lit(weight)), weight="w").base.rules
        assert [(r.condition, r.outcome) for r in weighted] == [
            (r.condition, r.outcome) for r in plain
        ]


def visits(n_people, rows_each, seed):
    """Each person has one age and one bent of their own, which new people do not share."""
    random = np.random.default_rng(seed)
    person = np.repeat(np.arange(n_people), rows_each)
    age, bent = random.integers(20, 80, n_people), random.normal(0, 20, n_people)
    cost = (age + bent)[person] + random.normal(0, 2, len(person))
    names = named(f"P{seed}-", person)
    return pl.DataFrame({"person": names, "age": age[person], "cost": cost.round(2)})


@pytest.mark.parametrize("rows_each", [3, 10])
@pytest.mark.parametrize("method", ["pooled", "points"])
def test_ids_with_a_few_rows_each_are_no_pattern_and_do_not_flatter(method, rows_each):
    old, new = (
        visits(n_people, rows_each, seed).with_columns(pl.col("cost") > 50)
        for seed, n_people in enumerate([800, 2000])
    )
    rules, summary = rulegen.learn_with_summary(old, method=method)
    assert "person" not in rules.inputs
    assert summary.estimate.evaluation.accuracy == pytest.approx(accuracy(rules, new), abs=0.06)
    assert any("as with --group person" in notice for notice in summary.notices)


def test_ids_do_not_flatter_a_quantity():
    rules, summary = rulegen.learn_with_summary(visits(60, 10, 0))
    assert "person" not in rules.inputs
    assert "by person" in summary.estimate.basis


def test_values_that_may_be_ids_or_stores_stay_in_and_the_doubt_is_named():
    table = visits(60, 10, 0).select("person", pl.col("age").shuffle(0), pl.col("cost") > 50)
    rules, summary = rulegen.learn_with_summary(table)
    assert "person" in rules.inputs
    assert any("give --group person" in notice for notice in summary.notices)


def test_rows_without_an_id_are_not_one_group():
    table = visits(300, 3, 0).with_columns(
        pl.when(pl.int_range(900) < 150).then("person"), pl.col("cost") > 50
    )
    folds = rulegen.learn_with_summary(table, group="person")[1].estimate.folds
    assert [fold.rows for fold in folds] == pytest.approx([180] * 5, abs=3)


@pytest.mark.parametrize("other", ["number", "category"])
@pytest.mark.parametrize("n_branches", [14, 40])
def test_many_categories_may_matter_only_together_with_another_column(n_branches, other):
    random = np.random.default_rng(n_branches)
    branch, x, idle = random.integers([[n_branches], [100], [100]], size=(3, 3000))
    table = pl.DataFrame(
        {
            "branch": named("b", branch),
            "x": x if other == "number" else named("c", x // 25),
            "idle": idle,
            "y": (branch % 2 == 0) == (x < 50),
        }
    )
    assert accuracy(rulegen.learn(table), table) > 0.98


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_starting_rules_may_test_a_column_that_is_left_out_as_an_id():
    codes = [f"E1{n % 2}.{n}" for n in range(300)]
    table = pl.DataFrame({"code": codes, "age": np.arange(300) % 7, "y": ["a", "b"] * 150})
    start = 'IF code STARTS WITH "E11" THEN diabetic = yes\nDEFAULT diabetic = no'
    rules = rulegen.learn(table, start=rulegen.parse(start))
    assert rules.evaluate(table).accuracy == 1
    assert [rules.decide({"code": code}).outcome for code in ("E10.x", "E11.x")] == ["a", "b"]

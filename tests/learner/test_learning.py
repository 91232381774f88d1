"""What `learn` makes of tables, ordinary and odd."""

from datetime import date, time, timedelta

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.model.conditions import size
from tests.learner.tables import (
    METHODS,
    accuracy,
    assert_counted,
    from_counts,
    loans,
    outcomes,
    summary_of,
)
from tests.learner.textbook.conftest import EXAMPLES, TENNIS

pytestmark = pytest.mark.filterwarnings(
    "ignore::rulegen.ReadingNotice", "ignore::rulegen.LearningWarning"
)


@pytest.mark.parametrize(
    ("n_rows", "options"),
    [
        (60, {}),
        (1500, {}),
        (40_000, {}),
        (1500, {"balance": True}),
        (700, {"method": "textbook"}),
    ],
)
def test_threads_and_the_order_of_columns_change_nothing(n_rows, options):
    table = loans(n_rows, noise=0.15).with_columns(twin=pl.col("income"))
    texts = {
        str(rulegen.learn(table.select(table.columns[::step]), "risk", threads=n, **options))
        for n, step in [(1, 1), (2, -1), (5, 1)]
    }
    assert len(texts) == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_fresh_file_is_counted_ordered_and_without_findings(seed, tmp_path):
    table = loans([40, 300, 900, 900][seed], seed, noise=0.2)
    rules = rulegen.learn(table, size=[1, 1, 1, 10][seed], seed=seed)
    assert_counted(rules, table)
    brackets = [rule.measures for rule in rules.base.rules]
    smoothed = [round((m.correct + 1) / (m.matched + 2), 4) for m in brackets]
    assert [m.smoothed for m in brackets] == smoothed == sorted(smoothed, reverse=True)
    assert [rule.name for rule in rules.base.rules] == [f"r{n + 1}" for n in range(len(brackets))]
    rules.save(tmp_path / "a.rules")
    assert not rulegen.check(tmp_path / "a.rules", table).findings
    new = loans(2000, seed=99)
    assert rulegen.load(tmp_path / "a.rules").predict(new).equals(rules.predict(new))


@pytest.mark.parametrize("n_rows", [2000, 60_000])
def test_the_true_rules_are_found_among_noise(n_rows):
    rules = rulegen.learn(loans(n_rows))
    assert accuracy(rules, loans(5000, seed=1, noise=0)) > 0.99
    assert sum(size(rule.condition) for rule in rules.base.rules) <= 10


def test_penguins():
    rules, summary = rulegen.learn_with_summary(EXAMPLES / "penguins.csv", "species")
    assert len(rules) <= 8
    assert summary.estimate.evaluation.accuracy > 0.94


@pytest.mark.parametrize("seed", range(5))
def test_play_tennis_is_fitted(seed):
    assert accuracy(rulegen.learn(TENNIS, seed=seed), TENNIS) >= 13 / 14


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1.5, 2.5], "y": ["a", "b"]},
        {"x": ["p", "q"], "y": ["a", "b"]},
        {"x": [1.5, None], "y": ["a", "b"]},
        {"x": [0.5, 1.5, 2.5], "y": ["a", "b", "c"]},
        {"x": [0, 0, 1, 1], "z": [0, 1, 0, 1], "y": ["a", "b", "b", "a"]},
        {"x": [*[0.5] * 7, *[1.5] * 6, 9.5], "y": [*"aaaaaaabbbbbbc"]},
        {"same": [1] * 4, "none": [None] * 4, "x": [*"ppqq"], "y": [*"aabb"]},
        {"x": [-1.7e308, -5e-324, 0.0, 5e-324, 1.7e308] * 4, "y": [*"ababa"] * 4},
    ],
)
def test_a_tiny_table_is_fitted(columns):
    table = pl.DataFrame(columns)
    rules, summary = rulegen.learn_with_summary(table)
    assert outcomes(rulegen.parse(str(rules)), table).to_list() == columns["y"]
    assert summary.estimate.evaluation.rows == table.height
    assert not rulegen.check(rules).findings


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("x", "options", "why"),
    [
        ([None] * 6, {}, "no column is left to learn from"),
        ([1, 1, 1, 1, 2, 2], {"ignore": "x"}, "no column is left to learn from"),
        ([1] * 6, {}, "no column has two different values"),
        ([1, 1, 1, 1, 2, 2], {"max_rules": 0}, "--max-rules is 0"),
        ([1, 1, 1, 1, 2, 2], {"min_matched": 5}, "within the limits given"),
        ([1, 1, 1, 1, 2, 2], {"min_matched": 7}, "--min-matched is more than the 6 rows"),
        ([1, 1, 2, 2, 2, 2], {"weight": "w"}, "all the rows left have one class"),
        ([1, 1, 1, 1, 2, 2], {"cost": {"b": {"a": 0}}}, "the costs make it right for every row"),
    ],
)
def test_a_default_alone_says_why(x, options, why, method):
    table = pl.DataFrame({"x": x, "y": [*"aaaabb"]})
    if "weight" in options:
        table = table.with_columns(w=pl.Series([1, 1, 1, 1, 0, 0]))
    rules, summary = rulegen.learn_with_summary(table, "y", method=method, **options)
    assert set(outcomes(rules, table)) == {"a"}
    [notice] = [text for text in summary.notices if "default" in text or "never predict" in text]
    assert notice.startswith("there is only a default, because")
    assert why in notice


def test_a_class_that_is_never_predicted_is_named_with_what_helps():
    table = from_counts({"p": {"a": 90, "c": 5}, "q": {"b": 90}, "r": {"a": 20, "c": 10}})

    def advice(**options):
        notices = summary_of(table, estimate=False, **options).notices
        return [text for text in notices if "never predict" in text]

    [plain], [limited] = advice(), advice(balance=True, max_rules=1)
    assert "never predict 'c'; --balance" in plain
    assert not advice(balance=True)
    assert "--max-rules" in limited
    assert not advice(max_rate={"c": 0})


def test_dates_are_cut_at_a_date():
    days = [date(2024, 1, 1) + timedelta(days=n % 120) for n in range(360)]
    table = pl.DataFrame({"day": days, "y": ["late" if d.month > 2 else "early" for d in days]})
    [rule] = rulegen.learn(table).base.rules
    assert rule.condition.value == date(2024, 2, 29)


@pytest.mark.filterwarnings("ignore::rulegen.ReadingNotice")
@pytest.mark.parametrize("method", ["pooled", "textbook", "points"])
def test_a_cut_within_a_second_is_written_as_it_runs(method):
    times = [time(8, 0, 5, 9000 * n) for n in range(100)]
    table = pl.DataFrame({"at": times, "y": ["a"] * 50 + ["b"] * 50})
    rules = rulegen.parse(str(rulegen.learn(table, method=method)))
    assert rules.evaluate(table).accuracy == 1
    for to in ("sql", "python", "json"):
        assert rulegen.verify(rules, to, table).agrees


def test_thousands_of_categories():
    random = np.random.default_rng(0)
    shop = random.integers(3000, size=30_000)
    is_bad = (shop % 100 == 0) | ((amount := random.integers(100, size=30_000)) >= 90)
    table = pl.DataFrame({"shop": [f"s{n}" for n in shop], "amount": amount, "y": is_bad})
    rules = rulegen.learn(table)
    assert accuracy(rules, table) > 0.998
    assert summary_of(table, estimate=False).to_dict()["listed_values"] <= 60


def test_many_classes():
    a, b = np.random.default_rng(0).integers(12, size=(2, 6000))
    table = pl.DataFrame({"a": a, "b": b, "y": [f"c{n}" for n in 12 * a + b]})
    assert accuracy(rulegen.learn(table), table) > 0.99


def test_many_classes_that_are_mostly_mistaken_get_few_rules():
    random = np.random.default_rng(0)
    cells = random.normal(size=(3000, 6))
    score = cells[:, 0] + cells[:, 1] * cells[:, 2] + random.normal(size=3000) / 2
    bands = score.argsort().argsort() // 300
    table = pl.DataFrame(cells).with_columns(y=pl.Series([f"c{band}" for band in bands]))
    assert 9 <= len(rulegen.learn(table)) <= 100


def test_exclusive_or_among_idle_columns():
    cells = np.random.default_rng(0).integers(2, size=(6, 1000))
    table = pl.DataFrame({**dict(zip("abcdef", cells, strict=True)), "y": cells[2] ^ cells[4]})
    rules = rulegen.learn(table)
    assert (accuracy(rules, table), rules.inputs) == (1, ("c", "e"))


def test_mostly_missing_columns():
    random = np.random.default_rng(0)
    cells = np.where(random.random((4, 4000)) < 0.9, np.nan, random.integers(10, size=(4, 4000)))
    y = (cells[0] > 4) | (cells[1] < 3)
    table = pl.DataFrame({**dict(zip("abcd", cells, strict=True)), "y": y})
    assert accuracy(rulegen.learn(table), table) == 1


def test_missing_is_mentioned_only_where_the_data_call_for_it():
    table = loans(1000, noise=0.2).drop_nulls()
    assert "MISSING" not in str(rulegen.learn(table, size=10))
    assert "KNOWN" not in str(rulegen.learn(table, size=10))
    for gap in "ab":
        counts = {1.5: {"a": 40}, 2.5: {"b": 40}, 3.5: {"c": 200}, None: {gap: 20}}
        table = from_counts(counts)
        assert accuracy(rulegen.learn(table), table) == 1


@pytest.mark.parametrize("cause", ["two columns", "a rare value", "a thin tail"])
def test_a_rare_class_in_a_million_rows(cause):
    random = np.random.default_rng(0)
    a, b = random.integers(100, size=(2, 1_000_000)) * 1.0
    is_rare = (a == 50) & (b > 97)
    if cause == "a rare value":
        is_rare = np.isin(np.arange(len(a)), random.integers(len(a), size=12))
        a[is_rare] = 100
    elif cause == "a thin tail":
        a = random.random(len(a))
        is_rare = a > 0.9998
    table = pl.DataFrame({"a": a, "b": b, "y": is_rare})
    rules = rulegen.learn(table)
    assert (1 - accuracy(rules, table)) * len(a) <= 0.05 * is_rare.sum()
    assert len(rules) <= 3


@pytest.mark.parametrize("has_ids", [True, False])
def test_an_id_becomes_the_group_beside_a_validation_table_too(has_ids):
    def visits(seed):
        random = np.random.default_rng(seed)
        risk = random.random(300).round(2)
        labels = np.where(random.random(300) < risk, "ill", "well")
        people = {"patient_id": [f"P{seed}{n:04}" for n in range(300)], "risk": risk, "y": labels}
        return pl.concat([pl.DataFrame(people)] * 4).with_columns(noise=random.random(1200))

    validation = visits(1) if has_ids else visits(1).drop("patient_id")
    assert (
        rulegen.learn(visits(0), "y", validation=validation).base.learned["group"] == "patient_id"
    )

"""Weights, balance, costs, operating points and limits."""

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.learner.objective import Examples, in_runs, thin_examples
from rulegen.model.conditions import size
from tests.learner.tables import (
    METHODS,
    accuracy,
    assert_counted,
    fraud,
    from_counts,
    loans,
    outcomes,
    summary_of,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::rulegen.ReadingNotice", "ignore::rulegen.LearningWarning"
)


def decisions(rules, values):
    return {value: rules.decide({"x": value}).outcome for value in values}


@pytest.mark.parametrize("method", METHODS)
def test_rows_of_weight_zero_are_removed_and_counts_stay_real(method):
    table = loans(400).with_columns(w=pl.Series(np.arange(400) % 4 * 2.5))
    rules, summary = rulegen.learn_with_summary(table, weight="w", method=method)
    kept = table.filter(pl.col("w") > 0)
    assert "left out 100 rows of weight 0" in summary.notices
    assert summary.to_dict()["rows"] == summary.estimate.evaluation.rows == 300
    assert str(rules) == str(rulegen.learn(kept, weight="w", method=method))
    assert_counted(rules, kept)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [2.0**-100, 1, 2.0**100])
def test_weights_decide_whatever_their_scale(method, scale):
    table = from_counts({"p": {"a": 90, "b": 30}, "q": {"a": 120, "b": 6}})
    table = table.with_columns(w=pl.col("y").replace_strict({"a": 1.0, "b": 8.0}) * scale)
    rules, summary = rulegen.learn_with_summary(table, weight="w", method=method)
    assert decisions(rules, "pq") == {"p": "b", "q": "a"}
    assert summary.estimate.evaluation.weighted_accuracy == pytest.approx(360 / 498)


@pytest.mark.filterwarnings("ignore::rulegen.LearningWarning")
@pytest.mark.parametrize("aim", [{"balance": True}, {"cost": {"bad": {"good": 14}}}], ids=str)
def test_a_rare_class_with_weak_signs_gets_its_say_on_a_small_table(aim):
    def cohort(seed, rows):
        random = np.random.default_rng(seed)
        signs = random.normal(size=(rows, 6))
        risks = 1 / (1 + np.exp(3.1 - signs[:, :3] @ [0.8, 0.5, 0.4]))
        labels = np.where(random.random(rows) < risks, "bad", "good")
        return pl.DataFrame(signs.round(2)).with_columns(y=labels)

    new = cohort(99, 20_000)
    learned = (rulegen.learn(cohort(seed, 3000), "y", **aim) for seed in range(4))
    assert np.mean([rules.evaluate(new).per_class["bad"].recall for rules in learned]) > 0.5


def test_balance_catches_a_rare_class():
    table, new = fraud(6000), fraud(20_000, seed=1)
    assert rulegen.learn(table).evaluate(new).balanced_accuracy < 0.53
    rules = rulegen.learn(table, balance=True)
    assert rules.evaluate(new).balanced_accuracy > 0.66
    accuracies = [rule.measures.weighted for rule in rules.base.rules]
    assert accuracies == sorted(accuracies, reverse=True)
    assert_counted(rules, table)


@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("seed", range(4))
def test_decisions_have_the_least_expected_cost(n_classes, seed):
    random, classes, values = np.random.default_rng(seed), "abcde"[:n_classes], "pqrstuvw"
    counts = (random.dirichlet(np.ones(n_classes), len(values)) * 2000).astype(int) + 1
    costs = random.integers(1, 20, (n_classes, n_classes)) * (1 - np.eye(n_classes))

    def named(keys, matrix):
        return {
            k: dict(zip(classes, row, strict=True)) for k, row in zip(keys, matrix, strict=True)
        }

    table = from_counts(named(values, counts))
    rules, summary = rulegen.learn_with_summary(table, cost=named(classes, costs), test=table)
    expected = counts @ costs
    chosen = [classes.index(found) for found in decisions(rules, values).values()]
    total = expected[np.arange(len(values)), chosen].sum()
    assert total <= 1.01 * expected.min(axis=1).sum()
    assert f"{total / table.height:.4g} a row" in str(summary)


def test_costs_that_are_close_to_each_other_stay_apart():
    """Saying a saves 118 on an a and 101 on a b, and saying c saves 110 on either."""
    table = from_counts({"p": {"a": 3000}, "q": {"b": 3000}, "r": {"c": 3000}})
    cost = {"a": {"a": 0, "b": 118, "c": 8}, "b": {"a": 9, "b": 110, "c": 0}, "c": {"a": 9}}
    assert decisions(rulegen.learn(table, cost=cost), "pqr") == {"p": "a", "q": "c", "r": "c"}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("option", "bound"), [("min_recall", 0.5), ("min_recall", 0.9), ("max_rate", 0.25)]
)
def test_an_operating_point_holds_and_nearly_so_on_new_rows(method, option, bound):
    is_recall = option == "min_recall"
    make, label = (fraud, "fraud") if is_recall else (loans, "bad")
    table = make(5000 if is_recall and method == "pooled" else 1200)
    rules = rulegen.learn(table, method=method, **{option: {label: bound}})

    def figures(rows):
        given = outcomes(rules, rows) == label
        return given.filter(rows[:, -1] == label).mean(), given.mean()

    (recall, rate), (new_recall, new_rate) = figures(table), figures(make(20_000, seed=1))
    if is_recall:
        assert recall >= bound
        assert method == "textbook" or (new_recall > bound - 0.08 and new_rate < bound - 0.1)
    else:
        assert rate <= bound
        assert new_rate < bound + 0.03
        assert new_recall > 0.35  # 0.6 is the most that this rate allows


def test_a_rate_is_a_budget_that_is_spent_on_the_likeliest_rows():
    rules, new = rulegen.learn(fraud(5000), max_rate="fraud=0.1"), fraud(20_000, seed=1)
    flagged = outcomes(rules, new) == "fraud"
    assert 0.07 < flagged.mean() < 0.11
    assert flagged.filter(new["y"] == "fraud").mean() > 2.5 * flagged.mean()


def test_a_rate_is_not_spent_once_the_whole_class_is_caught():
    table = from_counts({"p": {"a": 300}, "q": {"a": 20, "b": 10}, "r": {"a": 100}})
    assert decisions(rulegen.learn(table, max_rate="b=0.9"), "pqr") == {
        "p": "a",
        "q": "b",
        "r": "a",
    }


@pytest.mark.parametrize("options", [{"min_recall": "b=1"}, {"max_rate": "a=0"}])
def test_an_operating_point_that_only_a_default_meets(options):
    table = from_counts({"p": {"a": 50, "b": 1}, "q": {"a": 50, "b": 1}})
    rules, summary = rulegen.learn_with_summary(table, estimate=False, **options)
    assert set(outcomes(rules, table)) == {"b"}
    assert "only a default" in str(summary)


def test_the_summary_gives_the_held_out_figure_of_the_operating_point():
    new = loans(1000, seed=1)
    rules, summary = rulegen.learn_with_summary(loans(300), min_recall="BAD=0.95", test=new)
    recall = (outcomes(rules, new).filter(new["risk"] == "bad") == "bad").mean()
    assert f"{recall:.1%} for bad" in str(summary)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "limits",
    [
        {"max_rules": 1},
        {"max_rules": 3, "balance": True},
        {"max_conditions": 1},
        {"max_conditions": 2},
        {"min_matched": 150},
        {"min_matched": 150, "cost": {"bad": {"good": 3}}, "max_conditions": 2, "max_rules": 2},
    ],
)
def test_limits_hold_in_the_file(method, limits):
    table = loans(900, noise=0.15).with_columns(pl.col("income").sub(50).abs() * 2)
    table = table.with_columns(income=loans(900, seed=5)["income"], middle=pl.col("income"))
    rules = rulegen.learn(table, "risk", method=method, **limits).base.rules
    assert 0 < len(rules) <= limits.get("max_rules", 999)
    assert max(size(rule.condition) for rule in rules) <= limits.get("max_conditions", 99)
    assert min(rule.measures.matched for rule in rules) >= limits.get("min_matched", 1)


def test_min_matched_holds_where_selection_sees_only_a_sample():
    table = loans(150_000)
    rules = rulegen.learn(table, min_matched=21_000)
    assert min(rule.measures.matched for rule in rules.base.rules) >= 21_000
    assert accuracy(rules, table) > 0.9


def test_a_larger_size_fits_more_closely():
    table = loans(1500, noise=0.2)
    found = [rulegen.learn(table, size=factor) for factor in (0.01, 1, 30)]
    assert len(found[0]) <= len(found[1]) < len(found[2])
    assert accuracy(found[0], table) <= accuracy(found[1], table) < accuracy(found[2], table)


def test_ignored_and_steering_columns_are_not_learned_from():
    table = loans(400).with_columns(tell=(pl.col("risk") == "bad") + 1, w=pl.col("age"))
    assert "tell" in rulegen.learn(table, "risk").inputs
    for option in ("ignore", "weight"):
        assert (
            "tell" not in summary_of(table, target="risk", **{option: "tell"}).to_dict()["inputs"]
        )
    ignoring = rulegen.learn(table, ignore=["TELL", "w"])
    assert ignoring.base.rules == rulegen.learn(loans(400)).base.rules


def test_thinning_keeps_the_classes_shares_and_a_rare_class_whole():
    labels = np.repeat([0, 2, 3], [70_000, 12, 30_000]).astype(np.int16)
    examples = in_runs(Examples(np.arange(len(labels)), labels, np.ones(len(labels))))
    for start in range(3):
        sample = thin_examples(examples, 2000, start)
        assert len(set(sample.rows)) == len(sample.rows) == pytest.approx(2000, rel=0.02)
        assert np.count_nonzero(sample.labels == 2) == 12
        shares = np.bincount(sample.labels, sample.weights) / sample.weights.sum()
        assert shares == pytest.approx(np.bincount(labels) / len(labels), rel=0.01)

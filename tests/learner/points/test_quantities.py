"""`--method points` on a number."""

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen import RulegenError
from tests.learner.points.tables import adding, points


def prices(noise, n=1500, seed=0):
    random = np.random.default_rng(seed)
    area, garden = random.integers(30, 200, n), random.choice(["no", "yes"], n, p=[0.7, 0.3])
    price = 200_000 + 80_000 * (area > 120) + 30_000 * ((garden == "yes") & (area > 80))
    price = price + random.normal(0, noise, n).round()
    return pl.DataFrame({"area": area, "garden": garden, "price": price})


def test_exact_steps_are_found_exactly():
    table = prices(0)
    rules = points(table)
    assert rules.predict(table)["prediction"].to_list() == table["price"].to_list()
    assert sorted(rule.outcome for rule in adding(rules)) == [30_000, 80_000]


def test_a_plain_quantity_selects_the_method_and_is_rounded():
    rules = rulegen.learn(prices(20_000))
    assert rules.base.learned["method"] == "points"
    assert all(rule.outcome % 1000 == 0 for rule in adding(rules))
    truth = prices(0, seed=1)
    assert (rules.predict(truth)["prediction"] - truth["price"]).abs().mean() < 3000


@pytest.mark.parametrize("factor, shift", [(1e-12, 0), (1e150, 0), (1, 1e12), (-1, 0)])
def test_units_do_not_matter(factor, shift):
    table = prices(100).with_columns(pl.col("price") * factor + shift)
    errors = points(table).predict(table)["prediction"] - table["price"]
    assert errors.abs().mean() < 200 * abs(factor)


def test_shuffled_values_give_only_the_mean():
    table = prices(20_000)
    found = [points(table.with_columns(table["price"].shuffle(seed))) for seed in range(10)]
    assert sum(bool(rules.base.rules) for rules in found) <= 1
    assert found[0].decide({}).outcome == pytest.approx(table["price"].mean(), abs=1000)


def test_weights_move_the_mean():
    table = pl.DataFrame({"x": np.arange(400) // 2, "w": [1, 3] * 200, "y": [0.5, 10.5] * 200})
    rules = points(table, weight="w", types={"y": "number"})
    assert rules.decide({}).outcome == 8


def test_options_about_classes_are_refused():
    with pytest.raises(RulegenError, match=r"balance is about classes.*--type price=category"):
        rulegen.learn(prices(100), balance=True)


@pytest.mark.parametrize("seed", range(3))
def test_a_sharp_step_between_round_cuts_is_found(seed):
    income, other = np.random.default_rng(seed).integers(500, 9000, (2, 400))
    rent = 500 + 300 * (income > 4237) - 200 * (other > 7777)
    table = pl.DataFrame({"income": income, "other": other, "rent": rent})
    errors = points(table).predict(table)["prediction"] - table["rent"]
    assert errors.abs().max() < 1


def test_a_stray_huge_value_is_named():
    table = prices(100)
    table[7, "price"] = 999_999_999
    with pytest.warns(rulegen.LearningWarning) as caught:
        points(table)
    assert any("such as 999999999" in str(warning.message) for warning in caught)

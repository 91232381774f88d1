"""Made-up tables whose true rules are known."""

import numpy as np
import polars as pl

from rulegen.api.learning import learn_quietly
from rulegen.model.conditions import each_test


def risks(n=2000, seed=0):
    """`x` over 60 adds 1.5 to the log-odds, the colour red 1, and each grade 0.5."""
    random = np.random.default_rng(seed)
    x, grade = random.integers(0, 100, n), random.integers(0, 4, n)
    colour = random.choice(["blue", "green", "red"], n)
    log_odds = -3 + 1.5 * (x > 60) + (colour == "red") + 0.5 * grade
    return pl.DataFrame(
        {
            "x": x,
            "colour": colour,
            "grade": np.array(["low", "fair", "high", "top"])[grade],
            "noise": random.normal(size=n).round(2),
            "y": np.where(random.logistic(size=n) < log_odds, "bad", "good"),
        }
    )


def tangled(seed, n=1200, quantity=False):
    """Effects that go up and down, interact, and depend on blanks, to tempt a learner."""
    random = np.random.default_rng(seed)
    a, b, c, d = random.uniform(0, 10, (4, n)).round(2)
    blank = random.random(n) < 0.15
    effect = 1.5 * np.sin(a) + 0.3 * a - 0.4 * b + np.sign((b - 5) * (c - 5)) + (d > 6)
    effect += 4 * blank * np.sign(d - 5)
    drawn = effect + random.logistic(size=n) * 0.7
    columns = {"a": a, "b": b, "c": np.where(blank, np.nan, c), "d": d}
    y = drawn.round(2) if quantity else np.where(drawn > 1, "bad", "good")
    return pl.DataFrame({**columns, "y": y}, nan_to_null=True)


def points(table, **options):
    """Without the warnings of `learn`, such as that no row reaches a probability of one half."""
    return learn_quietly(
        table, options.pop("target", None), method="points", estimate=False, **options
    )[0]


def adding(rules):
    return [rule for rule in rules.base.rules if rule.sign != "="]


def scoring(rules):
    """The lines that give points to some row."""
    return [rule for rule in adding(rules) if rule.outcome and rule.measures.matched]


def every_test(rules):
    return [test for rule in rules.base.rules for test in each_test(rule.condition)]

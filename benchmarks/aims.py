"""Whether a least recall holds on new rows, over simulated cohorts with 60 to 80 events."""

import argparse
import warnings
from collections.abc import Callable

import numpy as np
import polars as pl

import rulegen
from benchmarks.timing import markdown_table
from rulegen.learner.summary import size_of
from rulegen.support.arrays import Array

ROWS, NEW_ROWS = 1500, 40_000
EVENTS = range(60, 81)
Risk = Callable[[dict[str, Array]], Array]

# Log-odds of an event. Each gives about 70 events in 1,500 rows.
RISKS: dict[str, Risk] = {
    "Weak signs": lambda p: -3.55 + 0.03 * (p["age"] - 60) + 0.7 * p["lab"] + 0.6 * p["sign_a"],
    "Strong signs": lambda p: (
        -5.6 + 0.06 * (p["age"] - 60) + 1.5 * p["lab"] + 1.6 * p["sign_a"] + 1.3 * p["sign_b"]
    ),
    "One marker": lambda p: -5.1 + 2.4 * p["lab"],
    "Either of two causes": lambda p: np.where(
        (p["age"] > 72) & (p["sign_a"] > 0) | (p["lab"] > 1.2), -0.85, -6.6
    ),
}


def cohort(risk: Risk, n_rows: int, random: np.random.Generator) -> pl.DataFrame:
    patients = {
        "age": random.normal(60, 14, n_rows).round(),
        "lab": random.normal(size=n_rows).round(2),
        "pulse": random.normal(80, 12, n_rows).round(),
        "weight": random.normal(75, 14, n_rows).round(1),
        **{f"sign_{name}": 1.0 * (random.random(n_rows) < 0.2) for name in "abcd"},
    }
    has_event = random.random(n_rows) < 1 / (1 + np.exp(-risk(patients)))
    return pl.DataFrame({**patients, "event": np.where(has_event, "yes", "no")})


def measure(risk: Risk, method: str, bound: float, n_cohorts: int, seed: int) -> list[str]:
    random, found = np.random.default_rng(seed), list[tuple[float, ...]]()
    new = cohort(risk, NEW_ROWS, random)
    while len(found) < n_cohorts:
        table = cohort(risk, ROWS, random)
        if (table["event"] == "yes").sum() in EVENTS:
            rules = rulegen.learn(table, "event", method=method, min_recall={"yes": bound})
            score = rules.evaluate(new).per_class["yes"]
            found.append((score.recall, score.predicted / NEW_ROWS, size_of(rules.base).conditions))
    recalls, rates, sizes = np.array(found).T
    return [
        f"{recalls.mean():.1%}",
        f"{np.mean(recalls >= bound):.0%}",
        f"{rates.mean():.0%}",
        f"{np.mean(rates == 1):.0%}",
        f"{sizes.mean():.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=20, help="for each row of the table")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--methods", nargs="+", default=["pooled", "points"])
    given = parser.parse_args()
    rows = [
        [method, bound, name, *measure(risk, method, bound, given.cohorts, given.seed)]
        for method in given.methods
        for bound in (0.9, 0.95)
        for name, risk in RISKS.items()
    ]
    head = ["Mean recall", "Reach the aim", "Rows flagged", "Flag everyone", "Conditions"]
    print(markdown_table(["Method", "Aim", "Cohorts", *head], rows))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()

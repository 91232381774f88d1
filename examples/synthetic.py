"""Writes the made-up tables `loans.csv`, `screening.csv` and `houses.csv`. None is real."""

from pathlib import Path

import numpy as np
import polars as pl


def outcomes(random: np.random.Generator, log_odds: np.ndarray, yes: str, no: str) -> np.ndarray:
    return np.where(random.logistic(size=len(log_odds)) < log_odds, yes, no)


def loans(random: np.random.Generator, n: int) -> pl.DataFrame:
    age = np.clip(random.gamma(9, 4.5, n), 19, 80).round()
    income = (random.lognormal(8, 0.45, n)).round(-1)
    debt = (income * random.beta(2.2, 6, n)).round(-1)
    late = random.negative_binomial(0.5, 0.5, n)
    years = np.minimum(random.exponential(6, n), age - 18).astype(int)
    grade = np.clip(random.normal(1.5 + 0.3 * late, 1.1), 0, 4).round().astype(int)
    housing = random.choice(["mortgage", "own", "rent"], n, p=[0.45, 0.2, 0.35])
    purpose = random.choice(["business", "car", "holiday", "home"], n, p=[0.1, 0.4, 0.15, 0.35])
    risk = -4.9 + 5 * debt / income + 0.55 * np.minimum(late, 3) + 0.4 * grade
    risk += 0.8 * (years < 2) + 0.5 * (housing == "rent") + 0.9 * (purpose == "business")
    table = {
        "age": age,
        "income": income,
        "debt_payments": debt,
        "late_payments": late,
        "years_employed": np.where(random.random(n) < 0.04, np.nan, years),
        "grade": np.array([*"ABCDE"])[grade],
        "housing": housing,
        "purpose": purpose,
        "outcome": outcomes(random, risk, "bad", "good"),
    }
    return pl.DataFrame(table, nan_to_null=True).cast({pl.Float64: pl.Int64})


def screening(random: np.random.Generator, n: int) -> pl.DataFrame:
    age = random.integers(25, 86, n)
    bmi = random.lognormal(3.3, 0.17, n)
    waist = 92 + 2.1 * (bmi - 27) + random.normal(0, 7, n)
    systolic = 105 + 0.4 * age + 0.5 * (bmi - 27) + random.normal(0, 13, n)
    glucose = 88 + 0.15 * age + 0.6 * (bmi - 27) + random.gamma(2, 7, n) - 10
    family, smoker = random.random(n) < 0.28, random.random(n) < 0.2
    risk = -3.2 + 0.04 * (age - 55) + 0.1 * (bmi - 27) + 0.075 * (glucose - 100)
    risk += 0.025 * (systolic - 127) + 1.0 * family + 0.15 * smoker
    table = {
        "age": age,
        "sex": random.choice(["female", "male"], n),
        "bmi": bmi.round(1),
        "waist": waist.round().astype(int),
        "systolic": systolic.round().astype(int),
        "pulse": random.normal(72, 10, n).round().astype(int),
        "glucose": np.where(random.random(n) < 0.03, np.nan, glucose.round()),
        "family_history": np.where(family, "yes", "no"),
        "smoker": np.where(smoker, "yes", "no"),
        "diabetes": outcomes(random, risk, "present", "absent"),
    }
    return pl.DataFrame(table, nan_to_null=True).cast({"glucose": pl.Int64})


def houses(random: np.random.Generator, n: int) -> pl.DataFrame:
    area = np.clip(random.lognormal(7.35, 0.3, n), 600, 4000).round(-1)
    age = np.minimum(random.gamma(2, 16, n), 110).astype(int)
    district = random.choice(["centre", "lakeside", "suburb"], n, p=[0.3, 0.15, 0.55])
    garage = random.random(n) < 0.65
    per_foot = np.where(district == "lakeside", 130, 90)
    price = 90_000 + per_foot * area - 1200 * np.minimum(age, 40) + 12_000 * garage
    price += 25_000 * (district == "centre") + random.normal(0, 14_000, n)
    table = {
        "area": area.astype(int),
        "bedrooms": np.clip(area / 550 + random.normal(0, 0.6, n), 1, 7).round().astype(int),
        "age": age,
        "district": district,
        "garage": np.where(garage, "yes", "no"),
        "price": price.round(-2).astype(int),
    }
    return pl.DataFrame(table)


if __name__ == "__main__":
    for make, n_rows in ((loans, 4000), (screening, 3000), (houses, 600)):
        table = make(np.random.default_rng(0), n_rows)
        table.write_csv(Path(__file__).with_name(f"{make.__name__}.csv"))

"""The short cuts that long, typed columns take give just what one record at a time gives."""

import random
import warnings
from datetime import date

import polars as pl
import pytest

import rulegen
from rulegen.engine.table import running

ROWS = 40_000


def agree(rules, cells):
    with warnings.catch_warnings(action="ignore"):
        found = rules.predict(cells.to_frame("x"), columns=["rule", "needs"])
    pairs = found.with_columns(needs=pl.col("needs").list.len(), x=cells).unique()
    assert pairs.height == cells.n_unique()
    for rule, needs, value in pairs.rows():
        decision = rules.decide({"x": value})
        assert (rule, needs) == (decision.rule, len(decision.needs)), value


@pytest.fixture(autouse=True)
def in_two_parts(monkeypatch):
    monkeypatch.setattr(running, "_ROWS_IN_CACHE", ROWS // 2)


@pytest.mark.parametrize("has_blanks", [False, True])
@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (pl.Int8, [-128, -1, 0, 1, 2, 127]),
        (pl.Int64, [-129, -128, 0, 2, 127, 128]),
        (pl.Int64, [-(2**15) - 1, 2, 3, 2**15]),
        (pl.Int64, [-(2**63), 1, 2**53, 2**53 + 1, 2**53 + 2, 2**63 - 1]),
        (pl.UInt64, [0, 2, 2**64 - 1]),
        (pl.Float32, [-0.5, 0.0, 1.5, 2.0]),
    ],
    ids=str,
)
def test_integers_compare_as_their_floats_do(dtype, values, has_blanks):
    tests = ["> 1e300", f"> {2**53}", ">= 128", "> 126.5", "= 2", ">= 1.5", "> -0.5", "< -128"]
    tests += ["* 100 < -200", "!= -1"]
    rules = rulegen.parse("\n".join(f"IF x {t} THEN y = c{n}" for n, t in enumerate(tests)))
    agree(
        rules,
        pl.Series(random.Random(0).choices(values + [None] * has_blanks, k=ROWS), dtype=dtype),
    )


def test_dates_stay_day_numbers():
    rules = rulegen.parse("IF x - 2024-01-01 > 1 THEN y = late  IF x >= 2024-01-01 THEN y = new")
    days = [date.min, date.max, *(date(2024, 1, day) for day in (1, 2, 3))]
    agree(rules, pl.Series(random.Random(0).choices(days, k=ROWS)))


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical], ids=str)
@pytest.mark.parametrize("usual", [3, 300])
def test_texts_that_first_come_late_are_read_like_the_usual_ones(usual, dtype):
    names = [f"a rather long name {n}" for n in range(usual + 200)]
    rules = rulegen.parse(
        f"INPUT x: {{{', '.join(map(repr, names)).replace(chr(39), chr(34))}}}\n"
        + "\n".join(f'IF x = "{name}" THEN y = "{name}"' for name in names[::2])
    )
    choose = random.Random(0).choices
    late = [*names, names[0].upper(), f" {names[2]}", "unheard of", "", None]
    agree(
        rules, pl.Series(choose(names[:usual], k=ROWS - 5000) + choose(late, k=5000), dtype=dtype)
    )


@pytest.mark.parametrize("dtype", ["Int8", "Int32", "Int64"])
@pytest.mark.parametrize(
    "limits",
    [
        (-2.5, -1, 0, 3, 7.5),
        (-300, 0, 1, 126, 127),
        (-1e12, 0, 1, 2, 1e12),
        (200, 201, 202, 203, 40_000),
    ],
)
def test_integers_far_beyond_the_limits_compare_rightly(dtype, limits):
    """A long table's integers are narrowed before they are compared."""
    most = 2 ** (int(dtype[3:]) - 1) - 1
    numbers = [-most - 1, -3, -2, 0, 1, 7, 8, 126, 127, most]
    rules = rulegen.parse(" ".join(f"IF x <= {n} THEN y = c{i}" for i, n in enumerate(limits)))
    table = pl.DataFrame({"x": pl.Series(numbers * 2000, dtype=getattr(pl, dtype))})
    expected = [rules.decide({"x": number}).outcome for number in numbers]
    assert rules.predict(table)["prediction"].to_list() == expected * 2000


@pytest.mark.parametrize(
    "text",
    [
        "LET s = x * 0.1 + 0.7  IF s >= 0.8 THEN y = a  IF s > 0.4 THEN y = b",
        "IF x * 0.1 + 0.7 = 0.8 THEN y = a  IF x * 0.1 > 0.3 THEN y = b",
    ],
)
def test_sums_on_and_beside_a_cut_compare_as_on_paper(text):
    values = [at + off for at in (-3, 1, 3) for off in (0, 1e-15, -1e-15, 1e-7, -1e-7, 0.5)]
    agree(rulegen.parse(text), pl.Series(random.Random(0).choices([*values, None], k=ROWS)))


@pytest.mark.parametrize("places", [0, 2, 4, 6])
def test_sums_on_and_beside_a_tie_round_as_on_paper(places):
    rules = rulegen.parse(f"OUTPUT y: number  LET y = round(x * 0.1 - 1000.1, {places})")
    ties = [10_001 + (n + 0.5) * 10 ** (1 - places) for n in range(-40, 40)]
    values = [tie + off for tie in ties for off in (0, 1e-9, -1e-9, 1e-5, -0.3)]
    values += [1e13 + 0.05, -1e300, 1e308, None]
    found = rules.predict(pl.DataFrame({"x": values}))["y"].to_list()
    assert list(map(repr, found)) == [repr(rules.decide({"x": x}).values["y"]) for x in values]

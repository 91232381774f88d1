"""Formulas, sums, lists, outputs and the other types, in each export that has them."""

import math
from datetime import date, datetime, time
from itertools import product

import polars as pl
import pytest
from hypothesis import Phase, assume, given, settings

import rulegen
from rulegen.exports.common import ExportError
from tests.conftest import scale_examples
from tests.exports.support import RUNNING, SQL, expected, outcomes, targets
from tests.strategies import bases_with_records, frame_of, policies

some = settings(max_examples=scale_examples(40), phases=[Phase.generate])

AWKWARD = (None, 0.0, 1.0, -1.0, 2.0, -3.0, 0.5, -2.5, 1.005, 2.675, 0.49999999999999994, 1234.5)
EXTREME = (800.0, -800.0, 1e15 + 0.5, 1e22, 1e200, -1e200, 1.5e308, -1.5e308, 1e-200, 5e-324)
FORMULAS = (
    "x + z", "x - z", "x * z", "x / z", "x ^ z", "x * 0.01", "1000 * x", "x / 1000", "x / 0.001",
    "x / 0", "1 / x", "x ^ 2", "x ^ 0.5", "x ^ -1", "2 ^ x", "0 ^ x", "(-2) ^ x", "- -x", "abs(x)",
    "min(x, z)", "max(x, 2, z) / 4", "exp(x)", "log(x)", "1 / (1 + exp(-(x - 8) / 10))",
    "(x + z) * (x - z) / (x * z)", "1 / 0 + x", "x - (z - 1)",
)  # fmt: skip
ROUNDINGS = ("floor(x)", "ceil(x)", "round(x)", "round(x, 2)", "round(x, -1)", "round(x / z, 15)")


@targets(*SQL, "python", "json", "yaml")
@some
@given(bases_with_records(bases=policies))
def test_random_policies(run, case):
    base, records = case
    assume(base.inputs)
    assert run(base, frame_of(base, records)) == expected(base, records)


@targets("pmml")
@some
@given(bases_with_records(bases=policies, without=["copies"]))
def test_random_policies_in_pmml(run, case):
    base, records = case
    assume(all(base.columns[name].kind != "date" for name in base.outputs))
    assume(base.inputs and base.sole_goal and all(c.kind != "list" for c in base.columns.values()))
    assert run(base, frame_of(base, records)) == expected(base, records)


def assert_formulas_agree(run, formulas, tolerance):
    lets = (f"OUTPUT f{k}: number LET f{k} = {formula}" for k, formula in enumerate(formulas))
    base = rulegen.parse("\n".join([*lets, "DEFAULT y = a"])).base
    records = [{"x": x, "z": z} for x, z in product(AWKWARD + EXTREME, repeat=2)]
    rows = zip(records, run(base, frame_of(base, records)), expected(base, records), strict=True)
    for record, found, right in rows:
        for formula, one, other in zip(formulas, found[3:], right[3:], strict=True):
            is_close = None not in (one, other) and math.isclose(one, other, rel_tol=tolerance)
            assert one == other or is_close, (formula, record, one, other)


@targets(*RUNNING)
def test_arithmetic_with_no_answer_is_missing(run):
    assert_formulas_agree(run, FORMULAS, 1e-12)


@targets(*RUNNING)
def test_rounding_is_the_engines_to_the_last_bit(run):
    assert_formulas_agree(run, ROUNDINGS, 0)
    text = "TARGET y: number LET y = round(x) + round(x / 100, 2)"
    assert outcomes(run, text, [2.5, -2.5, 100.5]) == [3.03, -3.03, 102.01]


@targets(*RUNNING)
def test_a_sum_overflows_only_where_the_engines_does(run):
    text = "TARGET y: number IF x > 0 THEN y += x IF x > 1e300 THEN y += x IF x > 0 THEN y -= 1"
    assert outcomes(run, text, [1e308, 1e299, 3.0, None]) == [None, 1e299, 2.0, 0.0]


@targets(*RUNNING)
@pytest.mark.parametrize("points", ["1", "0.1"])
def test_long_sums_are_added_in_order(run, points):
    rules = (f"IF x > {k} THEN y += {points}" for k in range(1100))
    base, records = rulegen.parse("\n".join(rules)).base, [{"x": 7.0}, {"x": 2000.0}]
    assert run(base, frame_of(base, records)) == expected(base, records)


@targets(*SQL, "python")
def test_lists_keep_order_repeats_and_awkward_items(run):
    items = ['a,"b"', "[,", "é\\", "same", "same"] * 30
    rules = (f"IF x > {k} THEN why += {in_quotes(item)}" for k, item in enumerate(items))
    text = "\n".join(["OUTPUT why: list", *rules])
    assert outcomes(run, text, [None, 2.5, 999.0]) == [[], items[:3], items]


def in_quotes(item):
    return '"' + item.replace("\\", "\\\\").replace('"', '\\"') + '"'


@targets(*SQL, "python")
def test_several_goals_are_all_given(run):
    base = rulegen.parse("IF x > 1 THEN a = p, b = q IF x > 0 THEN b = r").base
    assert run(base, pl.DataFrame({"x": [2.0, 1.0]})) == [("p", "q"), (None, "r")]


@targets(*RUNNING)
@pytest.mark.parametrize("test", ["x", "x = True", "x != false"])
@pytest.mark.parametrize(
    "cells",
    [
        [True, False, None],
        [1, 0, None],
        [1.0, 0.0, math.nan],
        ["Yes", " n", ""],
        ["1", "FALSE", "NA"],
    ],
    ids=str,
)
def test_booleans_however_they_are_stored(run, test, cells):
    text = f"IF {test} THEN y = on IF x IS KNOWN THEN y = off"
    assert outcomes(run, text, cells) == ["on", "off", None]


@targets(*SQL, "python")
@pytest.mark.parametrize(
    "cells",
    [
        [time(5, 59, 59, 500_000), time(6), None],
        ["5:59", "06:00:00", ""],
        [datetime(2024, 1, 1, 5, 59), datetime(2024, 1, 1, 6), None],
    ],
    ids=["typed", "text", "timestamps"],
)
def test_times(run, cells):
    text = "IF x < 06:00 THEN y = night IF x = 06:00 THEN y = dawn"
    assert outcomes(run, text, cells) == ["night", "dawn", None]


@targets(*RUNNING)
def test_days_between_dates(run):
    text = "TARGET y: number INPUT x: date LET y = (x - 2024-02-28) / 2"
    assert outcomes(run, text, [date(2024, 3, 2), date(2023, 2, 28), None]) == [1.5, -182.5, None]


@targets(*SQL, "python")
@pytest.mark.parametrize(
    ("kind", "test", "cell"),
    [
        ("boolean", "x", "maybe"), ("boolean", "x", "2"), ("boolean", "x", "10.0"),
        ("integer", "x > 1", "1.5"),
        ("time", "x < 06:00", "24:00"), ("time", "x < 06:00", "12:60"),
        ("time", "x < 06:00", "1a:00"), ("time", "x < 06:00", "01:00:61"),
        ("time", "x < 06:00", "600"),
    ],
)  # fmt: skip
def test_what_the_type_does_not_allow_is_an_error(run, kind, test, cell):
    with pytest.raises(rulegen.RulegenError, match=cell):
        outcomes(run, f"INPUT x: {kind} IF {test} THEN y = a DEFAULT y = b", [cell])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("OUTPUT why: list IF x > 1 THEN y = a, why += b", "PMML has no lists"),
        ("IF x > 1 THEN y = a, z = b", "has one target"),
    ],
)
def test_pmml_refuses_what_it_cannot_say(text, message):
    with pytest.raises(ExportError, match=message):
        rulegen.export(rulegen.parse(text), "pmml")

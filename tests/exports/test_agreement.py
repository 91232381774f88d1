"""Every export, run in its own system, against the reference interpreter."""

import math
import random
from datetime import date, datetime
from functools import cache

import polars as pl
import pytest
from hypothesis import Phase, given, settings

import rulegen
from rulegen.exports.common import ExportError
from tests.conftest import scale_examples
from tests.exports.support import (
    RUNNING,
    SQL,
    expected,
    long_list,
    long_list_records,
    outcomes,
    targets,
)
from tests.strategies import bases_with_records, frame_of


@targets(*RUNNING, "json", "yaml")
@settings(max_examples=scale_examples(60), phases=[Phase.generate])
@given(bases_with_records())
def test_random_rules(run, case):
    base, records = case
    assert run(base, frame_of(base, records)) == expected(base, records)


@targets(*RUNNING)
def test_nan_is_missing(run):
    text = "IF x > 5 THEN y = big IF x != 1 THEN y = other IF x IS MISSING THEN y = none"
    assert outcomes(run, text, [math.nan, None, 6.0, 1.0]) == ["none", "none", "big", None]


@targets(*RUNNING)
def test_nan_is_missing_in_a_column_that_is_never_compared(run):
    text = "IF x IS MISSING THEN y = none DEFAULT y = some"
    assert outcomes(run, text, [math.nan, None, 0.0]) == ["none", "none", "some"]


@targets(*RUNNING)
def test_unseen_category_is_unknown_yet_not_missing(run):
    text = """INPUT x: {a, b} IF x != a THEN y = b IF NOT x IN (b) THEN y = a
              IF x IS MISSING THEN y = none DEFAULT y = unseen"""
    assert outcomes(run, text, ["a", "b", "c", "", None]) == ["a", "b", "unseen", "none", "none"]


@targets(*RUNNING)
def test_empty_text_and_markers_are_missing(run):
    text = """INPUT x: text READ missing ("n/k")
              IF x != a THEN y = other IF x IS KNOWN THEN y = a DEFAULT y = none"""
    cells = ["a", "NA", "n/k", "", None]
    assert outcomes(run, text, cells) == ["a", "other", "none", "none", "none"]


@targets(*RUNNING)
@pytest.mark.parametrize(
    "cells", [[-999.0, None, 1.0, 7.0], [-999, None, 1, 7], ["n.d.", "", "1", "7.0"]], ids=str
)
def test_number_markers(run, cells):
    text = """INPUT x: number READ missing ("-999", "n.d.")
              IF x <= 5 THEN y = low IF x > 5 THEN y = high IF x IS MISSING THEN y = none"""
    assert outcomes(run, text, cells) == ["none", "none", "low", "high"]


@targets(*RUNNING)
def test_date_markers(run):
    text = """INPUT x: date READ missing ("1900-01-01")
              IF x < 2000-01-01 THEN y = old IF x IS MISSING THEN y = none"""
    assert outcomes(run, text, [date(1900, 1, 1), date(1900, 1, 2)]) == ["none", "old"]


@targets(*RUNNING)
def test_numbers_stored_as_text(run):
    text = "IF x > 5 THEN y = high IF x <= 5 THEN y = low DEFAULT y = none"
    cells = ["10", "4.5", "", "?", "NA", None]
    assert outcomes(run, text, cells) == ["high", "low", "none", "none", "none", "none"]


@targets(*RUNNING)
@pytest.mark.parametrize(
    ("test", "cell"), [("x > 5", "ten"), ("x > 2024-01-01", "2024-02-30"), ("x > 2024-01-01", "x")]
)
def test_unreadable_cell_never_reaches_the_default(run, test, cell):
    with pytest.raises(rulegen.RulegenError, match=cell):
        outcomes(run, f"IF {test} THEN y = a DEFAULT y = b", [cell])


@targets(*SQL)
@pytest.mark.parametrize(
    ("declaration", "test", "cell"),
    [
        ('number READ decimal ","', "x > 5", "1.234"),
        ('number READ decimal ","', "x > 5", "-1.234E1"),
        ('date READ dates "day-first"', "x > 2024-01-15", "01/02/2024"),
        ('date READ dates "day-first"', "x > 2024-01-15", "01/02/24"),
    ],
)
def test_text_in_a_local_notation_is_refused_not_misread(run, declaration, test, cell):
    with pytest.raises(ExportError):
        outcomes(run, f"INPUT x: {declaration} IF {test} THEN y = a DEFAULT y = b", [cell])


@targets(*RUNNING)
def test_typed_cells_ignore_the_notation_of_files(run):
    text = 'INPUT x: number READ decimal "," IF x > 5 THEN y = a DEFAULT y = b'
    assert outcomes(run, text, [1.234, 5.5]) == ["b", "a"]


@targets(*SQL)
def test_a_point_that_cannot_mark_thousands_is_read_under_decimal_commas(run):
    text = 'INPUT x: number READ decimal "," IF x > 5 THEN y = a DEFAULT y = b'
    assert outcomes(run, text, ["4.9", "69.4", "1.25", "1.2345"]) == ["b", "a", "b", "b"]


@targets(*RUNNING)
@pytest.mark.parametrize(
    ("first", "second", "cells"),
    [
        ("True", "False", [True, False, None]),
        ("1", "2", [1, 2, None]),
        ("1", "2", [1.0, 2.0, math.nan]),
        ('"2.50"', '"3.75"', [2.5, 3.75, None]),
    ],
)
def test_categories_stored_in_other_types(run, first, second, cells):
    text = f"""INPUT x: {{{first}, {second}}} IF x = {first} THEN y = one
               IF x != {first} THEN y = two IF x IS MISSING THEN y = none"""
    assert outcomes(run, text, cells) == ["one", "two", "none"]


@targets(*SQL, "python")
def test_timestamp_counts_as_its_day(run):
    cells = [datetime(2024, 1, 1, 23, 59), datetime(2024, 1, 2)]
    assert outcomes(run, "IF x <= 2024-01-01 THEN y = a DEFAULT y = b", cells) == ["a", "b"]


@targets(*RUNNING)
def test_thresholds_are_exact_to_the_last_bit(run):
    chance = random.Random(0)
    numbers = {5e-324, 2.2250738585072014e-308, 1.5e308, 2.0**53 + 2, 0.1 + 0.2, -1e23}
    numbers |= {chance.uniform(-1, 1) * 10 ** chance.randint(-40, 40) for _ in range(100)}
    numbers |= {round(chance.uniform(0, 1000), chance.randint(1, 12)) for _ in range(100)}
    numbers |= {0.002877, 0.005754, 0.011227}  # each is all but halfway between two floats
    text = "\n".join(f"IF x = {number!r} THEN y = hit" for number in numbers)
    cells = [*numbers, *(math.nextafter(n, side) for n in numbers for side in (-1e309, 1e309))]
    assert outcomes(run, text, cells) == ["hit"] * len(numbers) + [None] * 2 * len(numbers)


@cache
def long_case():
    """The reference interpreter takes seconds over it."""
    base, records = long_list(1100).base, long_list_records(1100)
    return base, frame_of(base, records), expected(base, records)


@targets(*RUNNING)
def test_long_lists(run):
    base, frame, rows = long_case()
    assert run(base, frame) == rows


@targets(*RUNNING)
def test_long_conditions(run):
    text = f"IF {' OR '.join(f'x = {k}' for k in range(1500))} THEN y = a DEFAULT y = b"
    assert outcomes(run, text, [1499.0, 1500.0]) == ["a", "b"]


@targets(*RUNNING)
def test_long_chains_do_not_multiply(run):
    steps = [
        f"IF s{k} = on AND s{k} != off THEN s{k + 1} = on IF s{k} = off THEN s{k + 1} = off"
        for k in range(30)
    ]
    text = "\n".join(["IF x > 0 THEN s0 = on IF x <= 0 THEN s0 = off", *steps])
    assert outcomes(run, text, [1.0, 0.0, None]) == ["on", "off", None]


@targets(*RUNNING)
def test_a_default_alone(run):
    assert outcomes(run, "DEFAULT y = a", [1, 2]) == ["a", "a"]


@targets(*RUNNING)
def test_a_table_may_hold_the_conclusions_too(run):
    base = rulegen.parse("IF x > 0 THEN s = on DEFAULT s = off IF s = on THEN y = a").base
    frame = pl.DataFrame({"x": [1.0, 0.0], "s": ["off", "on"], "y": ["z", "z"]})
    assert [row[0] for row in run(base, frame)] == ["a", None]


@targets(*RUNNING)
def test_text_that_acts_elsewhere_stays_text(run):
    text = r"""INPUT x: text IF x IN ("${HOME}", "a\r\nb", "\\", "?", "$1", ":n") THEN y = "a\tb\r"
               BECAUSE " ${x} \r\n ]]> */ \u202e " DEFAULT y = no"""
    frame = pl.DataFrame({"x": ["${HOME}", "a\r\nb", "\\", "?", "a\nb"]})
    hit = ("a\tb\r", "#1", " ${x} \r\n ]]> */ \u202e ")
    assert run(rulegen.parse(text).base, frame) == [hit] * 4 + [("no", "DEFAULT", None)]


@targets("postgres", "python", "pmml")
def test_names_that_differ_only_in_case(run):
    base = rulegen.parse("IF age > 1 AND Age < 1 THEN y = a").base
    frame = pl.DataFrame({"age": [2.0, 0.0], "Age": [0.0, 2.0]})
    assert [row[0] for row in run(base, frame)] == ["a", None]

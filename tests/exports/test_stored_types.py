"""Columns as databases really hold them: other spellings, other types, and text for numbers."""

from decimal import Decimal

import polars as pl
import pytest

import rulegen
from rulegen.exports.common import ExportError
from rulegen.exports.verify import databases
from tests.exports.support import RUNNING, SQL, outcomes, targets


@targets(*RUNNING)
def test_letter_case_and_outer_spaces_are_forgiven(run):
    text = """INPUT x: {own, Rent, Été, İzmir} IF x = Rent THEN y = rent IF x = Été THEN y = summer
              IF x != own THEN y = city IF x IS MISSING THEN y = none DEFAULT y = other"""
    cells = ["RENT", " rent\t", "ÉTÉ", "été", "İZMIR", "OWN", "rented", " "]
    right = ["rent", "rent", "summer", "summer", "city", "other", "other", "none"]
    assert outcomes(run, text, cells) == right


@targets(*RUNNING)
@pytest.mark.parametrize(
    ("declared", "right"),
    [
        ("{aa, Aa, bb}", ["a", "other", None, "b"]),
        ("{aa, bb} READ case exact", ["a", None, None, None]),
        ("text", ["a", "other", "other", "other"]),
    ],
)
def test_letter_case_counts_where_the_engine_says_so(run, declared, right):
    text = (
        f"INPUT x: {declared} IF x = aa THEN y = a IF x = bb THEN y = b IF x != aa THEN y = other"
    )
    assert outcomes(run, text, ["aa", "Aa", "AA", "BB"]) == right


@targets(*RUNNING)
def test_conclusions_that_differ_in_case_stay_apart(run):
    text = """IF x < 0 THEN g = aa IF x < 10 THEN g = Aa DEFAULT g = AA
              IF g = aa THEN y = affected DEFAULT y = healthy"""
    assert outcomes(run, text, [-1, 5, 50]) == ["affected", "healthy", "healthy"]


@targets(*RUNNING)
def test_a_decimal_is_the_category_of_its_number(run):
    text = """INPUT x: {1, 2, 2.5, 10000000} IF x = 2 THEN y = two IF x = 2.5 THEN y = half
              IF x = 1 THEN y = one DEFAULT y = other"""
    cells = pl.Series([Decimal(2), Decimal("2.5"), Decimal(20), None], dtype=pl.Decimal(10, 2))
    assert outcomes(run, text, cells) == ["two", "half", "other", "other"]


@targets(*SQL, "python")
def test_text_is_a_number_only_as_far_as_the_engine_says(run):
    text = """INPUT x: {"1.1", 2, "007"} IF x IN ("1.1", 2, "007") THEN y = yes
              IF x IS KNOWN THEN y = no"""
    assert outcomes(run, text, ["2.00", "1.10", "7", "02", "NaN"]) == ["yes", *["no"] * 4]
    verbatim = 'INPUT x: text IF x = "2" THEN y = yes DEFAULT y = no'
    assert outcomes(run, verbatim, ["2.00"]) + outcomes(run, verbatim, [2.0]) == ["no", "yes"]


@targets(*SQL, "python")
def test_a_stored_number_is_text_without_its_padding(run):
    text = 'INPUT x: text TARGET y: text IF x ENDS WITH "0" THEN y = zero DEFAULT y = `x`'
    codes = pl.Series([Decimal(11), Decimal("250.1"), Decimal(100)], dtype=pl.Decimal(10, 2))
    for cells in (codes, codes.cast(pl.Float64)):
        assert outcomes(run, text, cells) == ["11", "250.1", "zero"]
    assert outcomes(run, text, ["250.10"]) == ["zero"]


@targets("duckdb", "postgres", "mysql")
def test_a_32_bit_float_is_the_number_that_it_prints(run):
    text = "IF x > 0.1 THEN y = over IF x = 0.1 THEN y = at DEFAULT y = under"
    cells = pl.Series([0.1, 0.10000001, 0.09999999, None, float("nan")], dtype=pl.Float32)
    assert outcomes(run, text, cells) == ["at", "over", "under", "under", "under"]
    assert outcomes(run, text, [*cells.cast(pl.Float64)[:1], 1e300]) == ["over", "over"]


@targets(*SQL)
def test_blank_text_is_missing_and_never_zero(run):
    text = "IF x IS MISSING THEN y = absent IF x < 10 THEN y = low DEFAULT y = high"
    assert outcomes(run, text, ["", "NA", "NaN", None, "50"]) == [*["absent"] * 4, "high"]


@targets(*SQL)
@pytest.mark.parametrize(
    ("test", "cell"),
    [
        *(("x < 10", cell) for cell in ("abc", "$50", "4,200", "12abc", "0x10", "inf")),
        *(("x < 2024-01-01", cell) for cell in ("01/02/2024", "today", "2024-01-011")),
    ],
)
def test_other_text_stops_the_query_and_is_named(run, test, cell):
    with pytest.raises(ExportError, match="column x is not") as raised:
        outcomes(run, f"IF {test} THEN y = a DEFAULT y = b", [cell])
    assert cell in str(raised.value)


@pytest.mark.parametrize(
    ("stored", "rows"),
    [("BIT(1)", "(1), (0)"), ("VARCHAR(9)", "('true'), ('FALSE')"), ("BOOLEAN", "(1), (0)")],
)
def test_booleans_in_mysql(mysql, stored, rows):
    import pymysql

    rules = rulegen.parse(
        "INPUT f: {True, False} IF f = True THEN y = yes IF f = False THEN y = no"
    )
    socket = mysql.partition("unix_socket=")[2]
    with pymysql.connect(unix_socket=socket, user="root", database="rulegen") as connection:
        cursor = connection.cursor()
        cursor.execute(f"CREATE TEMPORARY TABLE data (f {stored})")
        cursor.execute(f"INSERT INTO data VALUES {rows}")
        cursor.execute(rulegen.export(rules, "sql", dialect="mysql"))
        assert [row[1] for row in cursor.fetchall()] == ["yes", "no"]


@targets(*SQL)
def test_the_plain_form_with_names_that_mean_something_to_the_database(run):
    names = [
        "value",
        "id",
        "type",
        "user",
        "order",
        "transaction",
        "t",
        "rg_y_rule",
        "Age",
        "chosen",
    ]
    base = rulegen.parse(f"IF {' AND '.join(f'{name} = 1' for name in names)} THEN y = a").base
    frame = pl.DataFrame({name: [1, 2] for name in names})
    assert [row[0] for row in run(base, frame, plain=True)] == ["a", None]


@targets(*SQL)
def test_the_plain_form_needs_no_working_column_for_several_goals(run):
    base = rulegen.parse("IF x > 1 THEN a = p, b = q").base
    assert run(base, pl.DataFrame({"x": [2, 0]}), plain=True) == [("p", "q"), (None, None)]


@pytest.mark.parametrize("dialect", SQL)
def test_a_result_has_no_working_columns(address_of, dialect):
    rules = rulegen.parse("IF x / 2 > 1 THEN s = a IF s = a THEN y = b")
    query = rulegen.export(rules, "sql", dialect=dialect, table=databases.TABLE)
    run = getattr(databases, f"in_{dialect}")
    found = run(query, pl.DataFrame({"x": [3]}), *filter(None, [address_of(dialect)]))
    assert found == [(3, "b", "#2", None, None)]


@targets("duckdb", "postgres")
@pytest.mark.parametrize("declared", ["{no, yes}", "text READ usual (no, yes)"])
def test_yes_and_no_that_were_loaded_as_booleans_stop_the_query(run, declared):
    rules = "IF x = yes THEN y = a DEFAULT y = b"
    with pytest.raises(ExportError, match="column x is not text but a boolean: true"):
        outcomes(run, f"INPUT x: {declared} {rules}", [True])
    assert outcomes(run, f"INPUT x: {declared} {rules}", ["Yes", "true"]) == ["a", "b"]
    recoded = 'INPUT x: {no, yes} READ values {"true": yes, "false": no}'
    assert outcomes(run, f"{recoded} {rules}", [True, False]) == ["a", "b"]


@targets("duckdb", "postgres", "mysql")
@pytest.mark.parametrize(
    "test", ["applied + 30 > 2026-10-01", "applied - start > 30", "weekday(applied) = 3"]
)
def test_plain_sql_counts_days_in_timestamps_at_midnight(run, test):
    rules = rulegen.parse(
        f"INPUT applied: date INPUT start: date IF {test} THEN y = late DEFAULT y = early"
    )
    days = pl.DataFrame({"applied": ["2026-09-01", "2026-09-02"], "start": ["2026-08-02"] * 2})
    stamps = days.select(pl.all().str.to_datetime())
    assert [row[0] for row in run(rules.base, stamps, plain=True)] == ["early", "late"]


@targets(*SQL)
def test_underscores_in_a_number_stop_the_query(run):
    with pytest.raises(ExportError):
        outcomes(run, "INPUT x: number IF x > 5 THEN y = hi DEFAULT y = lo", ["1_000"])

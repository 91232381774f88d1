"""A row's decision is the same however it arrives, or it is an error."""

from contextlib import suppress
from datetime import time
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rulegen
from rulegen import DataError
from rulegen.data.binding import bind
from rulegen.model.columns import TYPES, Column, Reading
from tests.conftest import scale_examples
from tests.data.helpers import as_csv, bound, learned, with_class

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NUMBERS = ["5", "1.234", "1,234", "2,5", "0.5", "1.234,5", "1,234.5", "(3)", "1e3"]
NUMBERS += ["$7", "¥7", "11%", "true", "NA", ""]
DATES = ["2024-03-01", "01/02/2024", "13/02/2024", "02/13/2024", "01.02.2024", ""]
DATES += ["3/14/55", "3/14/85", "5 Jan 2024"]
CASES = [
    ("number", ["> 2", "> 10", "> 1100"], NUMBERS),
    ('number READ decimal ","', ["> 2", "> 10", "> 1100"], NUMBERS),
    ('number READ decimal ".", unit "$"', ["> 2", "> 10", "> 1100"], NUMBERS),
    ("integer", ["> 2", "> 10"], NUMBERS),
    ("date", ["> 2000-01-01", "> 2024-01-15"], DATES),
    ('date READ dates "day-first"', ["> 2000-01-01", "> 2024-01-15"], DATES),
    ('date READ dates "month-first"', ["> 2000-01-01", "> 2024-01-15"], DATES),
    ("time", ["> 06:00", "> 12:00"], ["09:30", "9:30 PM", "2024-01-01 05:00", "25:00", "NA", ""]),
    ("boolean", ["= True", "= False"], ["1", "0", "Yes", "n", "TRUE", "1.0", "maybe", "?", ""]),
    ("{Total, b, 1}", ["= Total", "= b", "= 1"], ["Total", "TOTAL", " b", "1.0", "01", "NA", ""]),
]


def rules_for(declaration, tests):
    lines = (f"IF v {test} THEN y = c{n}" for n, test in reversed([*enumerate(tests)]))
    return rulegen.parse("\n".join([f"INPUT v: {declaration}", *lines, "DEFAULT y = other"]))


@st.composite
def tables(draw):
    declaration, tests, cells = draw(st.sampled_from(CASES))
    rows = st.tuples(st.sampled_from(cells), st.sampled_from(NUMBERS + DATES))
    return rules_for(declaration, tests), draw(st.lists(rows, min_size=1, max_size=4))


def forms(rows, folder):
    frame = pl.DataFrame([(*row, "k") for row in rows], ["v", "unused", "kind"], orient="row")
    yield frame
    yield frame.to_pandas()
    for name, separator in {"commas": ",", "semicolons": ";", "tabs": "\t"}.items():
        path = folder / f"{name}.csv"
        path.write_text(as_csv([frame.columns, *frame.rows()], separator), "utf-8")
        yield path
    for ending in ("parquet", "ndjson", "xlsx"):
        getattr(frame, "write_excel" if ending == "xlsx" else f"write_{ending}")(
            folder / f"t.{ending}"
        )
        yield folder / f"t.{ending}"


def is_in_doubt(error, rules, cells, source):
    """Whether the error is one of the few that other cells, or the kind of file, can cause."""
    if "'1.234' is ambiguous" in str(error) or "'1,234' is ambiguous" in str(error):
        if 'decimal ","' in str(rules):
            return isinstance(source, Path) or bool(cells & {"0.5", "1,234.5"})
        has_semicolons = isinstance(source, Path) and source.name == "semicolons.csv"
        return has_semicolons or bool(cells & {"2,5", "1.234,5"})
    if "'01.02.2024' is ambiguous" in str(error):
        return "02/13/2024" in cells
    has_two_units = len(cells & {"$7", "¥7", "11%"}) > 1 or {"11%", "0.5"} <= cells
    return has_two_units and "is not in" in str(error)


@settings(max_examples=scale_examples(60), suppress_health_check=list(HealthCheck))
@given(tables())
def test_a_row_is_decided_alike_alone_among_others_and_in_any_format(tmp_path, table):
    rules, rows = table
    alone = []
    for cell, _ in rows:
        try:
            alone.append(rules.decide({"v": cell}).outcome)
        except DataError:
            alone.append(None)
        with suppress(DataError):
            assert rules.predict(pl.DataFrame({"v": [cell]}))["prediction"].item() == alone[-1]
    for source in forms(rows, tmp_path):
        try:
            assert rules.predict(source)["prediction"].to_list() == alone
        except DataError as error:
            # Only a cell that is an error alone, or one in doubt, may stop a table.
            assert None in alone or is_in_doubt(error, rules, {cell for cell, _ in rows}, source)


@pytest.mark.parametrize(("declaration", "tests", "cells"), CASES, ids=[case[0] for case in CASES])
def test_a_long_column_is_read_as_each_cell_is(declaration, tests, cells):
    rules = rules_for(declaration, tests)
    for cell in cells:
        with suppress(DataError):
            outcome = rules.decide({"v": cell}).outcome
            frame = pl.DataFrame({"v": [cell + " " * (n % 300) for n in range(20_000)]})
            try:
                assert set(rules.predict(frame)["prediction"]) == {outcome}
            except DataError as error:
                assert "--dates" in str(error)  # points speak for day-first
                assert (cell, declaration[-12:]) == ("01.02.2024", 'month-first"')


def test_a_short_year_is_refused_as_in_learning(saved):
    rules = rules_for("date", ["< 1960-01-01"])
    path = saved(with_class(["3/14/85", "3/14/55"]))
    with pytest.raises(DataError, match=r"row 3.*'3/14/55'.*--type v=date"):
        rules.predict(path)
    with pytest.raises(DataError, match="either century"):
        rules.decide({"v": "14 March 55"})
    assert rules.predict(path, types={"v": "date"})["prediction"].to_list() == ["other"] * 2


RATES = [1, 3, 7, 10, 11, 14, 17, 19] * 4
RISKS = ["high" if rate > 10 else "low" for rate in RATES]


def formatted(path, values, form):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["v", "y"])
        sheet.write_column(1, 0, values, book.add_format({"num_format": form}))
        sheet.write_column(1, 1, RISKS)
    return path


@pytest.mark.parametrize("form", [9, "0.0%"])
def test_a_percentage_is_the_same_in_a_sheet_and_in_text(form, saved, tmp_path):
    sheet = formatted(tmp_path / "t.xlsx", [rate / 100 for rate in RATES], form)
    text = saved(as_csv([("v", "y"), *zip((f"{rate}%" for rate in RATES), RISKS, strict=True)]))
    for source in (sheet, text):
        (column,) = learned(source).inputs
        assert column.reading.unit == "%"
        assert bound(sheet, column)["v"] == bound(text, column)["v"] == RATES
        assert learned(source, types={"v": "number"}).inputs == (column,)
        assert bound(source, column, types="number")["v"] == RATES
    rules = rulegen.parse(str(rulegen.learn(sheet)))
    assert rules.evaluate(text).accuracy == 1
    with pytest.raises(DataError, match="all fractions of 1"):
        rules.predict(pl.read_excel(sheet))


def test_a_typed_percentage_may_stand_among_a_sheets_formatted_ones(tmp_path):
    sheet = formatted(tmp_path / "t.xlsx", [0.07, "6%", 0.03] * 10, "0.0%")
    assert bound(sheet, Column("v", "number", reading=Reading(unit="%")))["v"][:3] == [7, 6, 3]
    assert rulegen.read_table(sheet)["v"].to_list()[:3] == [7, 6, 3]


def test_a_bare_number_among_a_sheets_percentages_is_not_scaled(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["v", 0.11, 0.2], book.add_format({"num_format": "0%"}))
        sheet.write_column(3, 0, [0, 15])
        sheet.write_column(0, 1, ["y", *"abab"])
    with pytest.raises(DataError, match=r"row 5, column 'v'.*not formatted as percent"):
        rules_for('number READ unit "%"', ["> 15"]).predict(path)
    with pytest.raises(DataError, match=r"row 5, column 'v'.*not formatted as percent"):
        learned(path)
    assert bound(path, Column("v", "number"), types="number")["v"] == [0.11, 0.2, 0, 15]


def test_a_sheets_percentages_are_refused_where_the_rules_have_no_unit(saved, tmp_path):
    column = Column("v", "number")
    assert bound(saved(with_class(["11%"])), column)["v"] == [11]
    sheet = formatted(tmp_path / "t.xlsx", [0.11] * 32, "0%")
    with pytest.raises(DataError, match=r"whether 11% is 11 or 0.11.*--type v=number"):
        bound(sheet, column)
    assert bound(sheet, column, types={"v": "number"})["v"] == [0.11] * 32


def test_another_currency_is_an_error(saved, tmp_path):
    rules = rulegen.learn(
        saved(as_csv([("v", "y"), *zip((f"${n}" for n in RATES), RISKS, strict=True)]))
    )
    rules = rulegen.parse(str(rules))
    assert [rules.decide({"v": v}).outcome for v in ("$50", "50 USD", 5)] == ["high", "high", "low"]
    with pytest.raises(DataError, match=r"row 2.*'¥500' is not in \$"):
        rules.predict(saved(with_class(["¥500"])))
    with pytest.raises(DataError, match=r"'€50' is not in \$"):
        rules.decide({"v": "€50"})
    with pytest.raises(DataError, match=r"formatted in €, not in \$"):
        rules.predict(formatted(tmp_path / "t.xlsx", RATES, "#,##0 [$€-407]"))


def test_a_record_named_total_is_decided(saved):
    rules = rules_for("number", ["> 100"])
    path = saved("company,v\nShell,50\nBP,70\nTotal,500\n")
    assert rules.predict(path)["prediction"].to_list() == ["other", "other", "c0"]


@pytest.mark.parametrize(
    "cells",
    [["1", "0", "NA"], ["YES", "n", ""], [1, 0, None], [1.0, 0.0, None], [True, False, None]],
)
@pytest.mark.parametrize("declaration", ["INPUT v: boolean", "INPUT v: {False, True}", ""])
def test_booleans(cells, declaration):
    rules = rulegen.parse(
        f"{declaration}\nIF v = True THEN y = a\nIF v = False THEN y = b\nDEFAULT y = c"
    )
    assert rules.predict(pl.DataFrame({"v": cells}))["prediction"].to_list() == ["a", "b", "c"]
    assert [rules.decide({"v": cell}).outcome for cell in cells] == ["a", "b", "c"]
    with pytest.raises(DataError, match="row 2, column 'v': 'maybe' is not true or false"):
        rules.predict(pl.DataFrame({"v": ["1", "maybe"]}))


def test_an_integer_refuses_fractions():
    with pytest.raises(DataError, match=r"row 2, column 'v': 2.5 is not a whole number"):
        bound(pl.DataFrame({"v": [2, 2.5]}, strict=False), Column("v", "number", whole=True))


def test_typed_times_are_read_as_each_is():
    cells = [time(9, 30, 0, 250_001), time(0), None]
    column = Column("v", "time", reading=Reading(missing=("00:00",)))
    expected = [cells[0], None, None]
    assert bound(pl.DataFrame({"v": cells}), column)["v"] == expected
    assert list(map(column.reader(), cells)) == expected
    assert TYPES["time"].reader()("12:15 am") == time(0, 15)


def test_a_decimal_is_the_category_that_its_number_is():
    column, cells = Column("v", "category", ("2", "2.50")), [Decimal("2.000"), Decimal("2.500")]
    assert bound(pl.DataFrame({"v": cells}), column)["v"] == ["2", "2.50"]
    assert list(map(column.reader(), cells)) == ["2", "2.50"]


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize(
    "cells",
    [
        [Decimal("8712.10"), Decimal("3"), None],
        [8712.1, 1.234, None],
        [8712.1, "8712.1", 1.234, "x", "", 1e-12, float("nan"), 3],
        [Decimal("8712.1"), *map(str, range(2500))],
    ],
)
def test_a_code_stored_as_a_number_is_read_alike_among_other_cells(cells, dtype):
    rules = rulegen.parse(
        "TARGET y: {a, b} OUTPUT copy: text INPUT v: text DEFAULT copy = `v` "
        'IF v IN ("8712.10", "1.234") THEN y = a DEFAULT y = b'
    )
    found = rules.predict(pd.DataFrame({"v": pd.Series(cells, dtype=dtype)}))
    alone = [rules.decide({"v": cell}) for cell in cells]
    assert found["prediction"][0] == "a"
    assert found.select("prediction", "copy").rows() == [
        (decision.outcome, decision.values["copy"]) for decision in alone
    ]


def test_a_code_stored_as_a_number_in_a_file_is_read_alike_beside_texts(saved, tmp_path):
    column = Column("v", "category", ("8712.10", "1.234", "x"))
    sheet = formatted(tmp_path / "t.xlsx", [8712.1, "x", 1.234] * 10, "General")
    assert bound(sheet, column)["v"][:3] == ["8712.10", "x", "1.234"]
    for text in ('{"v": 8712.10}\n\n{"v": "x"}\n', '[{"v": 8712.10}, {"v": "x"}]'):
        assert bound(saved(text, "t.json"), column)["v"] == ["8712.10", "x"]


def test_texts_that_are_compared_keep_their_identity(saved, small_blocks):
    rows = [(f"k{n}", f" k{n}" if n % 2 else f"k{n + 1}") for n in range(400)] + [("", "z")]
    columns = [Column("a", "text"), Column("b", "text")]
    codes = bind(saved(as_csv([("a", "b"), *rows])), columns, compared={"a", "b"}).identities
    assert (codes["a"] == codes["b"]).tolist() == [False, True] * 200 + [False]
    assert codes["a"][-1] == -1


def test_a_stored_number_is_itself_beside_texts(saved, tmp_path):
    column, cells = Column("v", "number", reading=Reading(decimal=",")), [1.234, "NA", 5]
    sheet = formatted(tmp_path / "t.xlsx", [*cells, "1.234", *[7] * 28], "General")
    with pytest.raises(DataError, match=r"row 5.*ambiguous"):
        bound(sheet, column)
    sheet = formatted(tmp_path / "t.xlsx", [*cells, "2,5", *[7] * 28], "General")
    assert bound(sheet, column)["v"][:4] == [1.234, None, 5, 2.5]
    assert bound(pd.DataFrame({"v": cells}), column)["v"] == [1.234, None, 5]
    assert bound(saved('{"v": 1.234}\n{"v": "NA"}\n', "t.jsonl"), column)["v"] == [1.234, None]


COMMAS = 'INPUT v: number READ decimal "," IF v > 100 THEN y = heavy DEFAULT y = light'


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"v": [Decimal("2.125"), Decimal("1.5")]}),
        pd.DataFrame({"v": pd.Categorical([2.125, 1.5])}),
        pd.DataFrame({"v": [Decimal("2.125"), "1,5"]}),
        {"v": [2.125, "1,5"]},
        [{"v": 2.125}, {"v": "1,5"}],
    ],
)
def test_a_number_in_memory_never_has_its_point_read_as_thousands(table):
    assert rulegen.parse(COMMAS).predict(table)["prediction"].to_list() == ["light", "light"]


def test_a_json_number_never_has_its_point_read_as_thousands(saved):
    flat = saved('{"v": 2.125}\n{"v": "1,5"}\n{"v": "2.125,5"}\n', "t.jsonl")
    assert rulegen.parse(COMMAS).predict(flat)["prediction"].to_list() == [
        "light",
        "light",
        "heavy",
    ]
    nested = saved('{"a": {"v": 2.125}}\n{"a": {"v": "1,5"}}\n{"a": null}\n', "n.jsonl")
    rules = rulegen.parse(COMMAS.replace(" v", " `a.v`"))
    assert rules.predict(nested)["prediction"].to_list() == ["light"] * 3


@pytest.mark.parametrize(
    ("declared", "written", "text"),
    [(".", ",", "v;soil\n1.557;26,6\n80;19,2\n"), (",", ".", 'v,soil\n"1,557",26.6\n80,19.2\n')],
)
def test_thousands_in_a_file_of_the_other_style_are_not_fractions(declared, written, text, saved):
    rules, path = rulegen.parse(COMMAS.replace('","', f'"{declared}"')), saved(text)
    with pytest.raises(DataError, match="ambiguous"):
        rules.predict(path)
    assert rules.predict(path, decimal=written)["prediction"].to_list() == ["heavy", "light"]
    assert rules.predict(path, decimal=declared)["prediction"].to_list() == ["light", "light"]

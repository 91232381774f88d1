"""Files as the tools of the trade write them."""

import subprocess
import sys
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import rulegen
from rulegen import DataError
from rulegen.api.tables import describe_columns
from rulegen.data.tables import open_table
from rulegen.model.columns import Column
from tests.data.helpers import bound, decoded, learned

XY = {"x": [1.5, 2.5], "y": ["a", "b"]}
ARFF = "@relation r\n@attribute x numeric % cm\n@attribute y {a,b} % class\n@data\n"


def table_of(source, *target, **how):
    return decoded(learned(source, *target, **how).table)


@pytest.mark.parametrize(
    "content",
    [
        "x    y\n1.5  a\n 2.5 b \n",
        "x y\r\n1.5 a\r\n2.5 b\r\n",
        '"x","y"\n"r1",1.5,"a"\n"r2",2.5,"b"\n',
        '"x" "y"\n"1" 1.5 "a"\n"2" 2.5 "b"\n',
        "x\ty\n1\t1.5\ta\n2\t2.5\tb\n",
        "    x y\nr1 1.5 a\nr2 2.5 b\n",
        "y\tx\tnote\nd\tc\ts\nclass\t\tmeta\na\t1.5\tp\nb\t2.5\tq\n",
        ARFF + "1.5,a % first\n2.5,'b'\n",
        ARFF + "1.5\ta\n2.5 b\n",
        ARFF + "{0 1.5}\n{0 2.5, 1 b}\n",
    ],
)
def test_text_tables(content, saved):
    found = learned(saved(content, "t.txt"))
    assert (decoded(found.table), found.target.name) == (XY, "y")


def test_orange_declares_categories(saved):
    path = saved("rooms\ty\nd\ta b\n\tclass\n1\ta\n2\tb\n?\tb\n", "t.tab")
    assert table_of(path)["rooms"] == ["1", "2", None]


@pytest.mark.parametrize("content", ["unit price\n5 €\n7 €\n", "first name\nAnn Lee\nBo Li\n"])
def test_one_column_with_spaces_is_one_column(content, saved):
    assert open_table(saved(content)).width == 1


def test_a_header_that_lacks_a_name_is_not_taken_for_rs(saved):
    with pytest.raises(DataError, match="ragged row"):
        open_table(saved("price,y\n7,5,a\n2,5,b\n"))


def test_a_file_with_no_header(saved):
    path = saved("1.5,a\n2.5,b\n1.5,a\n", "t.data")
    saved("Title: a data set.\n\nIt was gathered by hand, in 1988\n", "t.names")
    with pytest.raises(DataError, match="--header-row 0"):
        learned(path)
    assert table_of(path, header_row=0) == {"column1": [1.5, 2.5, 1.5], "column2": list("aba")}


def test_c45_names(saved):
    saved("| a note\na, b.\nx: continuous.\nrooms: 1,\n  2. | or so\nkey: ignore\n", "t.names")
    path = saved("|cases\n1.5, 1, 7, a.\n2.5, ?, 8, b | the last\n", "t.data")
    assert table_of(path) == {"x": [1.5, 2.5], "rooms": ["1", None], "class": ["a", "b"]}


def test_c50_names_its_target(saved):
    saved("y.\ny: a, b.\nx: continuous.\ntwice := 2 * x.\n", "t.names")
    found = learned(saved("a,1.5\nb,2.5\n", "t.data"))
    assert (decoded(found.table), found.target.name) == (XY, "y")


def test_arff_weights(saved):
    found = learned(saved(ARFF + "1.5,a,{5}\n2.5,b\n", "t.arff"))
    assert decoded(found.table)[found.weight] == [5, 1]
    assert ([column.name for column in found.inputs], found.target.name) == (["x"], "y")


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ('"MM.dd.yyyy"', "01.02.2024"),
        ("\"d MMM yy 'at' HH:mm\"", "'2 Jan 24 at 09:30'"),
        ("", "2024-01-02T09:30:00"),
    ],
)
def test_arff_dates_are_in_their_declared_format(form, text, saved):
    path = saved(ARFF.replace("numeric", f"date {form}") + f"{text},a\n?,b\n", "t.arff")
    assert table_of(path)["x"] == [date(2024, 1, 2), None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF.replace("numeric", "relational"), "relational attributes are not read"),
        (ARFF + "{7 1}\n", "line 5: expected pairs"),
        (ARFF + "1,'a\n", "line 5: a quote is not closed"),
        (ARFF + "1,a\nlots,b\n", "line 6: 'lots' is not a number"),
        (ARFF.removesuffix("@data\n"), "no @data"),
    ],
)
def test_bad_arff(content, message, saved):
    with pytest.raises(DataError, match=message):
        learned(saved(content, "t.arff"))


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"r\x02\x01\0\2\0", "Stata"),
        (b"<stata_dta>", "Stata"),
        (b"$FL2@(#)", "SPSS"),
        (b"HEADER RECORD*******LIBRARY", "SAS"),
    ],
)
def test_a_format_that_is_not_read_is_named(start, name, saved):
    with pytest.raises(DataError, match=f"{name} file, which is not read"):
        learned(saved(start + bytes(50), "table"))


def test_sparks_old_timestamps_keep_their_years(tmp_path):
    days = [datetime(1, 1, 1), datetime(9999, 12, 31)]
    path = tmp_path / "t.parquet"
    pq.write_table(
        pa.table({"t": days}), path, use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert rulegen.read_table(path)["t"].to_list() == [day.date() for day in days]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (
            pa.array(
                [datetime(2024, 1, n, 1, tzinfo=timezone(timedelta(hours=5.5))) for n in (1, 2)]
            ),
            [date(2024, 1, 1), date(2024, 1, 2)],
        ),
        (pa.array([Decimal("0.1"), Decimal("4200.15")], pa.decimal256(76, 38)), [0.1, 4200.15]),
    ],
)
def test_types_that_polars_lacks(cells, values, tmp_path, monkeypatch):
    table, path = pa.table({"x": cells, "y": ["a", "b"]}), tmp_path / "t.parquet"
    pq.write_table(table, path)
    for source in (path, table, table.to_pandas()):
        assert table_of(source)["x"] == values
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(DataError, match=r"needs pyarrow: pip install pyarrow"):
        learned(path)


def test_a_folder_of_parquet_parts(tmp_path):
    for x, y in zip(*XY.values(), strict=True):
        (tmp_path / f"y={y}").mkdir()
        pl.DataFrame({"x": [x]}).write_parquet(tmp_path / f"y={y}" / "part-0.snappy.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert table_of(tmp_path) == XY


@pytest.mark.parametrize("name", [None, "key"])
def test_a_pandas_index_is_neither_input_nor_target(name, tmp_path):
    pd.DataFrame(XY, pd.Index(["q", "p"], name=name)).to_parquet(tmp_path / "t.parquet")
    assert table_of(tmp_path / "t.parquet") == XY
    assert open_table(tmp_path / "t.parquet").columns == ["x", "y", *filter(None, [name])]


def test_a_dotted_name_reads_a_field_of_a_record(saved):
    records = [{"who": {"age": 30, "home": {"kind": "own"}}, "y": "a"}, {"who": None, "y": "b"}]
    expected = {"who.age": [30, None], "who.home.kind": ["own", None]}
    columns = Column("who.age", "number"), Column("who.home.kind", "text", ("own",))
    lines = saved(pl.DataFrame(records).write_ndjson(), "t.jsonl")
    for source in (lines, records, pd.DataFrame(records)[["y", "who"]]):
        assert bound(source, *columns) == expected
        assert table_of(source, "y") == expected | {"y": ["a", "b"]}


def workbook(folder, rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def test_a_merged_cell_gives_its_value_to_each_row(tmp_path):
    rows = [
        [None, "region", "y"],
        [None, "north", "a"],
        [None, None, "b"],
        [None, None, "a"],
        [None, 7, "b"],
    ]
    assert table_of(workbook(tmp_path, rows, "B2:B3"))["region"] == ["north", "north", None, "7"]


def test_a_header_of_two_rows(tmp_path):
    rows = [
        ["Box", None, "Lid", None, "y"],
        ["w", "h", "w", "d"],
        [1, 2, 3, 4, "a"],
        [5, 6, 7, 8, "b"],
    ]
    path = workbook(tmp_path, rows, "A1:B1", "C1:D1", "E1:E2")
    assert table_of(path) == {
        "Box w": [1, 5],
        "h": [2, 6],
        "Lid w": [3, 7],
        "d": [4, 8],
        "y": ["a", "b"],
    }


def test_times_and_durations_in_a_sheet(tmp_path):
    rows = [
        ["at", "wait", "y"],
        [time(0), timedelta(hours=30), "a"],
        [time(9, 30), timedelta(hours=3), "b"],
    ]
    assert table_of(workbook(tmp_path, rows)) == {
        "at": [time(0), time(9, 30)],
        "wait": [30, 3],
        "y": ["a", "b"],
    }


@pytest.mark.parametrize("marker", ["n/a", "-", "open"])
def test_a_sheet_has_a_marker_among_durations(marker, tmp_path):
    waits = [timedelta(hours=30), marker, timedelta(hours=3), time(4, 30)]
    path = workbook(tmp_path, [["wait", "y"], *([wait, "a"] for wait in waits)])
    rules = rulegen.parse(
        'INPUT wait: number READ unit "hours", missing ("open")\nOUTPUT hours: number\n'
        "LET hours = wait"
    )
    assert rules.predict(path)["hours"].to_list() == [30, None, 3, 4.5]


@pytest.mark.parametrize("title", [[], [["Van hires"], []]])
def test_a_column_may_hold_its_own_name(title, tmp_path):
    rows = [[timedelta(hours=20 + n), "LM"[n % 2], ("ok", "late")[n > 3]] for n in range(8)]
    lines = [*title, ["hire", "van", "late"], *rows]
    (tmp_path / "hires.csv").write_text("\n".join(",".join(map(str, r[-2:])) for r in lines))
    assert table_of(workbook(tmp_path, lines))["hire"] == list(range(20, 28))
    assert table_of(tmp_path / "hires.csv")["late"] == ["ok"] * 4 + ["late"] * 4


def test_a_formula_with_no_saved_result_is_not_missing(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "zero.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["price", "=200*2", 5])
    for path in (workbook(tmp_path, [["price"], ["=200*2"], [5]]), tmp_path / "zero.xlsx"):
        with pytest.raises(
            DataError, match=r"row 2, column 'price': '=200\*2' is not a number.*no saved result"
        ):
            bound(path, Column("price", "number"))
        with pytest.raises(DataError, match=r"row 2, column 'price': .*no saved result"):
            bound(path, Column("price", "text"))


def test_the_sheet_that_has_the_wanted_columns_is_read(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        pl.DataFrame({"column": ["x", "y"], "meaning": ["a size", "the class"]}).write_excel(
            book, "About"
        )
        pl.DataFrame(XY).write_excel(book, "Data")
    assert table_of(tmp_path / "t.xlsx", "y") == XY
    assert bound(tmp_path / "t.xlsx", Column("x", "number")) == {"x": XY["x"]}


def test_each_column_is_described(saved):
    rows = "".join(f"k{n},{n / 2},{n / 2 if n else 'n.d.'},,{n % 2}\n" for n in range(20))
    found = describe_columns(saved("key,x,dose,blank,y\n" + rows))
    assert [(kind, reason and reason[:14]) for _, kind, reason in found] == [
        ("category", "looks like a r"),
        ("number", None),
        ("", "cannot be read"),
        ("number", "has no values"),
        ("number", None),
    ]


WITHOUT_PYARROW = """
import importlib.machinery, sys
find = importlib.machinery.PathFinder.find_spec
importlib.machinery.PathFinder.find_spec = lambda n, *a: None if n == "pyarrow" else find(n, *a)

import pandas as pd, rulegen
from rulegen.cli.main import main
for source, output in (("t.csv", "t.parquet"), ("t.parquet", "t.xlsx")):
    assert main(["predict", "t.rules", source, "-o", output]) == 0
frame = pd.DataFrame({"n": pd.array([1, None], "Int64"), "c": pd.Categorical(["a", None])})
frame = frame.assign(t=["p", None], w=pd.to_timedelta([50, None], "h"), d=pd.Timestamp(2024, 1, 2))
print(rulegen.read_table("t.xlsx")["prediction"].to_list(), rulegen.read_table(frame).rows())
"""


def test_pyarrow_is_not_needed(saved, tmp_path):
    saved("IF x > 2 THEN r = big DEFAULT r = small", "t.rules")
    saved("x,y\n1.5,a\n2.5,b\n", "t.csv")
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_PYARROW], cwd=tmp_path, capture_output=True, text=True
    )
    day = date(2024, 1, 2)
    rows = [(1, "a", "p", timedelta(hours=50), day), (None, None, None, None, day)]
    assert done.stdout == f"{['small', 'big']} {rows}\n", done.stderr


@pytest.mark.parametrize("censored", [[], ["<1%"]])
def test_codes_among_a_sheets_percentages_are_those_that_it_shows(censored, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "rates.xlsx") as book:
        sheet, percent = book.add_worksheet(), book.add_format({"num_format": "0%"})
        sheet.write_column(0, 0, ["rate", 0.05, 9.99, 8.88, *censored], percent)
        sheet.write_column(0, 1, ["y", *"abab"[: 3 + len(censored)]])
    wanted, recodes = [5, None, 2, 0.9][: 3 + len(censored)], {"888": 2, "<1%": 0.9}
    rules = rulegen.parse(
        'INPUT rate: number READ missing ("999"), unit "%", values {"888": 2, "<1%": 0.9}\n'
        "OUTPUT copy: number\nLET copy = rate"
    )
    assert rules.predict(path)["copy"].to_list() == wanted
    read = rulegen.read_table(path, missing={"rate": 999}, recode={"rate": recodes})
    assert read["rate"].to_list() == wanted


@pytest.mark.filterwarnings("ignore:.*gives away")
def test_rules_from_a_sheet_of_whole_minutes_read_the_text_that_it_shows(tmp_path):
    minutes = range(20, 140)
    rows = [[timedelta(minutes=n), ("short", "long")[n > 90]] for n in minutes]
    rules = rulegen.learn(workbook(tmp_path, [["stay", "y"], *rows]))
    shown = pl.DataFrame({"stay": [f"{n // 60}:{n % 60:02}" for n in minutes]})
    assert rules.predict(shown)["prediction"].to_list() == [label for _, label in rows]

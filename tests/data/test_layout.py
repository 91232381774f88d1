"""Headers, quotes and rows of text files."""

import csv

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rulegen import DataError
from rulegen.data.options import read_options
from rulegen.data.tables import open_batches, open_table
from tests.data.helpers import as_csv, learned


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        ("age (years),age-years\n1,2\n", ["age (years)", "age-years"], [("1", "2")]),
        ("Age,age\n1,2\n", ["Age", "age"], [("1", "2")]),
        ('a,b\n5" pipe,x\n6" pipe,y\n', ["a", "b"], [('5" pipe', "x"), ('6" pipe', "y")]),
        ("a,b\nO'Neil,x\nD'Arcy,y\n", ["a", "b"], [("O'Neil", "x"), ("D'Arcy", "y")]),
        ('a,b\n"1,\r\n""2""",\n', ["a", "b"], [('1,\r\n"2"', None)]),
        ('"a\nb",c\n1,2\n', ["a\nb", "c"], [("1", "2")]),
        ("a,b\n x, y \n\n1,2\n", ["a", "b"], [(" x", " y "), ("1", "2")]),
        ('a,b\n "x,y",z\n', ["a", "b"], [("x,y", "z")]),
        ("x^2,y\n1,2\n", ["x^2", "y"], [("1", "2")]),
        ("name\nAnn Lee\nBo Li\n", ["name"], [("Ann Lee",), ("Bo Li",)]),
        ("x\n1,5\n2,5\n3,5\n", ["x"], [("1,5",), ("2,5",), ("3,5",)]),
        ('x\n1\n""\n\n3\n', ["x"], [("1",), ("",), ("3",)]),
        (",a,b\nr1,p,q\nr2,s,t\n", ["(column 1)", "a", "b"], [("r1", "p", "q"), ("r2", "s", "t")]),
        ("2019,2020,y\n5,2019,a\n", ["2019", "2020", "y"], [("5", "2019", "a")]),
        ("0,1\n0,1\n1,0\n", ["0", "1"], [("0", "1"), ("1", "0")]),
        ("a,tags\n1,x;y;z\n2,p;q;r\n", ["a", "tags"], [("1", "x;y;z"), ("2", "p;q;r")]),
        ("price, EUR;n\n1,5;2\n2,5;3\n", ["price, EUR", "n"], [("1,5", "2"), ("2,5", "3")]),
        ("Date,May\n\nv,y\n1,a\n2,b\n", ["v", "y"], [("1", "a"), ("2", "b")]),
        ("#,y\n1,a\n", ["#", "y"], [("1", "a")]),
        ("a,b\n", ["a", "b"], []),
        ("a,b", ["a", "b"], []),
    ],
)
def test_the_table_is_found(content, columns, rows, saved):
    frame = open_table(saved(content))
    assert (frame.columns, frame.rows()) == (columns, rows)


def test_the_header_and_separator_can_be_named(saved):
    options = read_options(header_row=2, separator=" ")
    assert open_table(saved("p q\na b\n1 2\n"), options).to_dicts() == [{"a": "1", "b": "2"}]


ROWS = "a,b,c\n" + "1,x,p\n2,y,q\n" * 200


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b, a\n1,2,3\n", "row 1: duplicate header: columns 1 and 3 are both named 'a'"),
        (ROWS + "3,z\n4,w,p\n", "row 402: ragged row: 2 cells, but the header has 3$"),
        (ROWS + '"3,1",z\n4,w,\n', "row 402: ragged row: 2 cells"),
        (ROWS + "3,z,p,q\n4,w\n", "row 402: ragged row: 4 cells.*needs quotes"),
        (ROWS + "3,z,w,\n", "row 402: ragged row: 4 cells"),
        (ROWS + "3,z", "row 402: ragged row.*truncated"),
        (ROWS + '3,z,"p', r'row 402: a quote \("\) is opened here and not closed'),
        (ROWS + '3,"z,p\n4,"w",q\n', "row 402: a quote"),
        ("a,b\nu,v,w,x,y\nc,d\ne,f\n", "row 2: ragged row: 5 cells"),
        ("a,b,c\n1\n2\n", "row 2: ragged row: 1 cell,"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "row 1: this looks like data.*--header-row 1"),
    ],
)
@pytest.mark.parametrize("is_batched", [False, True])
def test_a_fault_is_named_with_its_row(content, message, is_batched, saved, request):
    if is_batched:
        request.getfixturevalue("small_blocks")
    with pytest.raises(DataError, match=message):
        open_table(saved(content))


def test_rows_are_numbered_as_a_spreadsheet_shows_them(saved):
    frame = open_table(saved('Title\n\na,b\n1,"x\ny"\n\n2,z\n'))
    assert list(frame.row_numbers) == [4, 6]


def test_a_late_value_in_an_unnamed_column_is_not_lost(saved, small_blocks):
    with pytest.raises(DataError, match=r"row 402.*'note' is in a column with no name"):
        open_table(saved(ROWS.replace("\n", ",\n") + "3,z,p,note\n"))


def test_a_totals_row_is_named_and_left_out(saved):
    read = learned(saved("shop,sales,y\nA,1,p\nB,2,q\nA,4,p\nGrand Total,7,\n"))
    assert read.notices == ("row 5 is a totals row and was left out",)
    assert read.inputs[0].categories == ("A", "B")


@pytest.mark.parametrize("last", ["Total,3,p", "Total,1,0"])
def test_a_row_about_something_called_total_stays(last, saved):
    assert open_table(saved(f"firm,sales,y\nBP,5,1\nShell,2,0\n{last}\n")).height == 3


def test_a_path_is_not_a_pattern(saved, tmp_path):
    pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "t[1].parquet")
    assert open_table(tmp_path / "t[1].parquet").rows() == [(1,)]
    assert open_table(saved("a,b\n1,2\n", "t[1]*.csv")).rows() == [("1", "2")]


CELLS = st.text('xy^,;"\n\r é', max_size=6).map(lambda text: text.strip(" "))


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=30),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(16, 80),
)
def test_any_cells_survive_any_cut_into_blocks(saved, monkeypatch, cells, quoting, size):
    monkeypatch.setattr("rulegen.data.formats.streams.BLOCK_BYTES", size)
    monkeypatch.setattr("rulegen.data.formats.streams._BLOCK_LINES", 0)
    rows = [(first, "k", last) for first, last in cells]
    path = saved(as_csv([("a", "b", "c"), *rows], quoting=quoting, lineterminator="\r\n"))
    batches = list(open_batches(path, read_options(separator=",", header_row=1)))
    assert pl.concat(batches).fill_null("").rows() == rows
    assert [n for batch in batches for n in batch.row_numbers] == list(range(2, len(rows) + 2))


def test_short_batches_keep_their_row_numbers_when_joined(saved, small_blocks):
    body = "".join(f"{n}.5,{'pq'[n % 2]}\n" for n in range(1000))
    assert learned(saved("v,y\n" + body)).table.values["v"].sum() == 500_000
    with pytest.raises(DataError, match=r"row 1003.*'n.d.'"):
        learned(saved(f"v,y\n\n{body}n.d.,p\n"))


def test_a_huge_cell_is_read_without_changing_the_hosts_settings(saved):
    limit = csv.field_size_limit()
    note = "a, b " * limit
    frame = open_table(saved(f'x,note\n1,"{note}"\n2,c\n'))
    assert frame.rows() == [("1", note), ("2", "c")]
    assert csv.field_size_limit() == limit

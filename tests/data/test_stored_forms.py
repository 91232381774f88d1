"""The way in which a file stores a value does not change what it is."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import rulegen
from rulegen import DataError
from rulegen.data.tables import open_table
from tests.data.helpers import as_csv, decoded, learned, with_class

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NEAR = rulegen.parse('INPUT zip: text\nIF zip = "01234" THEN r = near\nDEFAULT r = far')


def test_a_partitions_name_keeps_its_zeros(tmp_path):
    for code in ("01234", "90210"):
        (folder := tmp_path / "t" / f"zip={code}").mkdir(parents=True)
        pl.DataFrame({"x": [1]}).write_parquet(folder / "0.parquet")
    assert NEAR.predict(tmp_path / "t")["prediction"].to_list() == ["near", "far"]


def test_a_sheets_padded_codes_keep_their_zeros(tmp_path, command):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        padded = book.add_format({"num_format": "00000"})
        book.add_worksheet().write_column(0, 0, ["zip", 1234, 90210], padded)
    NEAR.save("near.rules")
    _, printed, _ = command("predict", "near.rules", path, "--columns", "prediction")
    assert printed.split() == ["zip,prediction", "01234,near", "90210,far"]


def test_a_short_float_is_the_number_that_it_prints():
    rules = rulegen.parse("IF x > 0.1 THEN r = over\nDEFAULT r = under")
    frame = pl.DataFrame({"x": pl.Series([0.1, 0.11], dtype=pl.Float32)})
    assert rules.predict(frame)["prediction"].to_list() == ["under", "over"]
    assert rules.decide({"x": np.float32(0.1)}).outcome == "under"


@pytest.mark.parametrize("label", ["Total", ""])
@pytest.mark.parametrize("rows", range(300, 400, 9))
def test_a_totals_row_is_left_out_of_a_file_of_many_batches(rows, label, saved, small_blocks):
    body = [(f"k{n % 7}", n, n % 10) for n in range(rows)]
    sums = [sum(row[column] for row in body) for column in (1, 2)]
    for last, height in (sums, rows), ([2 * total for total in sums], rows + 1):
        assert open_table(saved(as_csv([("k", "a", "b"), *body, (label, *last)]))).height == height


def test_compact_timestamps_are_dates(saved):
    found = learned(saved(with_class([f"202404{day}T000000" for day in range(10, 30)])))
    assert str(decoded(found.table)["v"][0]) == "2024-04-10"


def test_minutes_and_seconds_are_durations(saved):
    found = learned(saved(with_class([f"{n}:30" for n in range(5, 40)])))
    assert decoded(found.table)["v"][-1] == found.inputs[0].reader()("39:30") == 39.5
    hours = rulegen.parse('INPUT v: number READ unit "hours"\nIF v = 36.25 THEN y = a')
    assert hours.decide({"v": "36:15"}).outcome == "a"
    assert hours.predict(saved(with_class(["36:15"])))["prediction"][0] == "a"


@pytest.mark.parametrize("orient", ["columns", "split", "records", "table", "index"])
def test_json_as_pandas_writes_it(orient, saved):
    frame = pd.DataFrame({"a": [1, 2], "y": ["p", "q"]})
    assert open_table(saved(frame.to_json(orient=orient), "t.json")).rows() == [(1, "p"), (2, "q")]


@pytest.mark.parametrize(
    "kind", ['{a, b} READ missing ("9"), values {"1": a, "2": b}', '{1, 2} READ missing ("9")']
)
def test_codes_may_have_a_decimal_comma(kind, saved):
    second = "b" if "values" in kind else "2"
    rules = rulegen.parse(
        f"INPUT v: {kind}\nIF v = {second} THEN y = two\nIF v IS MISSING THEN y = blank"
    )
    frame = pd.DataFrame({"v": [2, 9, None, 1], "n": 1})
    path = saved(frame.to_csv(sep=";", decimal=",", index=False))
    assert rules.predict(path)["prediction"].to_list() == ["two", "blank", "blank", None]
    assert rules.decide({"v": "2,0"}).outcome == "two"
    assert rules.decide({"v": "2,000"}).outcome is None


def test_an_interval_in_parquet_is_refused_by_name(tmp_path):
    path = tmp_path / "t.parquet"
    pytest.importorskip("duckdb").sql(f"COPY (SELECT INTERVAL 3 HOUR AS wait) TO '{path}'")
    with pytest.raises(DataError, match="INTERVAL column"):
        open_table(path)


def test_one_nested_record_is_still_one_row(saved):
    record = {"scores": {"1": 5, "2": 6}, "name": "x"}
    assert open_table(saved(json.dumps(record), "t.json")).height == 1


def test_aligned_columns_with_empty_cells_are_refused_for_that(saved):
    with pytest.raises(DataError, match=r"aligned by spaces.*cell is empty"):
        learned(saved("   a     b    y\n   1     2    p\n         3    q\n   4          p\n"))


def test_the_limit_on_categories_holds_whatever_the_type(monkeypatch):
    for module in ("kinds", "screening"):
        monkeypatch.setattr(f"rulegen.data.infer.{module}.MAX_CATEGORIES", 50)
    with pytest.raises(DataError, match="60 different values, over the limit of 50"):
        learned(pl.DataFrame({"c": range(60), "y": ["a", "b"] * 30}), types={"c": "category"})

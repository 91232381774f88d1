"""`rulegen predict`: what it writes, and what it leaves alone."""

import csv
import gzip
import io
import json
import os
import re
import subprocess
import sys
import warnings
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import polars as pl
import pytest
import xlsxwriter

import rulegen
from rulegen.cli.main import main
from rulegen.data.formats import writing
from rulegen.data.tables import open_table
from tests.data.helpers import as_csv

RULES = """
INPUT income: number
INPUT home: {own, rent}
RULE low: IF income < 10 AND home = rent THEN risk = bad [accuracy 0.75]
DEFAULT risk = good
"""
DATA = 'zip,income,home\n01234,5.50,rent\n"a,b",?,RENT \nNA,20,boat\n'
SCORED = (
    "zip,income,home,prediction,confidence,rule,needs\n"
    "01234,5.50,rent,bad,0.75,low,\n"
    '"a,b",?,RENT ,good,,DEFAULT,income\n'
    "NA,20,boat,good,,DEFAULT,\n"
)


@pytest.fixture
def predict(saved, capsys):
    def run(data, *words, status=0):
        path = data if isinstance(data, Path) or data == "-" else saved(data)
        assert main(["predict", saved(RULES, "r.rules"), *map(str, (path, *words))]) == status
        return capsys.readouterr()

    return run


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_the_users_cells_come_back_as_they_were(predict, piped):
    out, err = predict(DATA)
    assert out == SCORED == predict(piped(DATA.encode())).out
    assert "'home' has 1 row outside its declared categories" in err


def test_abstaining(predict):
    assert [row[3] for row in rows_of(predict(DATA, "--on-missing", "abstain").out)[1:]] == [
        "bad",
        "",
        "good",
    ]


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "tsv", "parquet", "jsonl", "XLSX"])
def test_each_format_holds_every_batch(ending, predict, tmp_path, small_blocks):
    output = tmp_path / f"out.{ending}"
    predict(DATA + DATA.partition("\n")[2] * 99, "-o", output)
    frame = open_table(output)
    assert frame.columns == rows_of(SCORED)[0]
    assert frame["zip"].to_list() == ["01234", "a,b", "NA"] * 100
    assert frame["prediction"].to_list() == ["bad", "good", "good"] * 100
    assert frame["needs"].to_list()[1] == (
        ["income"] if ending in ("parquet", "jsonl") else "income"
    )
    assert ending != "csv.gz" or gzip.decompress(output.read_bytes()).startswith(SCORED.encode())


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_no_rows_give_a_header(ending, predict, tmp_path):
    predict("income,home\n", "-o", tmp_path / f"out.{ending}")
    assert open_table(tmp_path / f"out.{ending}").shape == (0, 6)


def test_typed_columns_keep_their_types(predict, tmp_path, monkeypatch):
    monkeypatch.setattr("rulegen.data.formats.parquet.BATCH_CELLS", 1)
    row = {"income": 5, "home": "rent", "day": date(2024, 1, 31), "big": 2**60 + 1}
    row |= {"tags": ["=a"], "^w.*$": timedelta(1), "raw": b"a", "ok": True}
    frame = pl.DataFrame([row] * 5000, schema_overrides={"home": pl.Categorical})
    frame.write_parquet(tmp_path / "in.parquet")
    predict(tmp_path / "in.parquet", "-o", tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")[:, :8].rows() == frame.rows()
    expected = ["5", "rent", "2024-01-31", "1152921504606846977", '["=a"]', "P1D", "61", "true"]
    assert rows_of(predict(tmp_path / "in.parquet").out)[5000][:8] == expected
    frame.head(1).write_parquet(tmp_path / "in.parquet")
    predict(tmp_path / "in.parquet", "-o", tmp_path / "out.xlsx")
    assert open_table(tmp_path / "out.xlsx").row(0)[:4] == (5, "rent", row["day"], str(row["big"]))


def test_a_column_of_the_users_is_never_overwritten(predict):
    out, err = predict(",income,home,Rule,prediction,rulegen_prediction\n0,5,rent,a,b,c\n")
    assert dict(zip(*rows_of(out), strict=True)) == {
        **{"": "0", "income": "5", "home": "rent"},
        **{"Rule": "a", "prediction": "b", "rulegen_prediction": "c"},
        **{"rulegen_rulegen_prediction": "bad", "confidence": "0.75", "rulegen_rule": "low"},
        "needs": "",
    }
    assert "ours is named 'rulegen_rule'" in err


FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(1)", " =1", "\t=1", "\r=1", "＝1", "-1\n=A1", "+1 OR A"]
HARMLESS = ["-5", "+1.5e-3", "-1,5", "-$5", "-5%", "+1 (555) 123-4567", "+", "-", "a=b", "<r>&</r>"]


def with_notes(notes):
    rows = [("=note", "income", "home"), *((note, 1, "own") for note in notes)]
    return as_csv(rows, quoting=csv.QUOTE_ALL)


def test_formulas_are_neutralised_in_csv_unless_raw(predict):
    table = with_notes(FORMULAS + HARMLESS)
    quoted = [f"'{text}" for text in ("=note", *FORMULAS)]
    assert [row[0] for row in rows_of(predict(table).out)] == quoted + HARMLESS
    assert [row[0] for row in rows_of(predict(table, "--raw").out)[1:]] == FORMULAS + HARMLESS


def test_excel_holds_strings_and_never_formulas(predict, tmp_path):
    notes = ["=1+1", "{=A1}", "mailto:a", "<r><t>a</t></r>", "<b>&", "007"]
    predict(with_notes(notes), "-o", tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert not re.search(rb"<f[ >]", sheet)
    assert b"hyperlink" not in sheet
    assert open_table(tmp_path / "out.xlsx")["=note"].to_list() == notes


def test_what_excel_cannot_hold_is_refused_not_cut(predict, tmp_path, monkeypatch):
    output = tmp_path / "out.xlsx"
    assert "32,767 characters" in predict(with_notes(["a" * 40_000]), "-o", output, status=2).err
    monkeypatch.setattr(writing, "_SHEET_ROWS", 3)
    assert "holds 3 rows" in predict(DATA, "-o", output, status=2).err
    assert not output.exists()


def test_control_characters_do_not_reach_a_terminal(predict, monkeypatch):
    table = "note,income,home\n\x1b[2J,1,\x1b[31m\n"
    assert "\x1b[2J" in predict(table).out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    out, err = predict(table)
    assert "\\u001b[2J" in out
    assert "\x1b" not in out + err


@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl", "xlsx"])
def test_a_late_fault_leaves_no_partial_output(ending, predict, saved, tmp_path, small_blocks):
    table = "income,home\n" + "1,own\n" * 900 + "lots,own\n"
    out, err = predict(table, "--format", ending, status=2)
    assert out == ""
    assert "row 902, column 'income': 'lots' is not a number" in err
    predict(table, "-o", saved("before", f"out.{ending}"), "--force", status=2)
    assert (tmp_path / f"out.{ending}").read_text() == "before"
    assert len(list(tmp_path.iterdir())) == 3


def test_ctrl_c_leaves_the_file_whole(predict, saved, tmp_path, monkeypatch):
    def interrupted(batches, file, *_, **__):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr("rulegen.api.scoring.write_table", interrupted)
    predict(DATA, "-o", saved("before", "out.csv"), "--force", status=130)
    assert (tmp_path / "out.csv").read_text() == "before"
    assert len(list(tmp_path.iterdir())) == 3


def test_the_input_is_overwritten_only_by_force(predict, saved):
    path = Path(saved(DATA))
    assert "--force" in predict(path, "-o", path, status=2).err
    predict(path, "-o", path, "--force")
    assert path.read_text() == SCORED


def test_a_column_added_to_earlier_output_is_not_overwritten(predict, tmp_path):
    for _ in range(2):
        predict(DATA, "-o", path := tmp_path / "out.csv")
    annotated = "".join(f"note,{line}" for line in SCORED.splitlines(keepends=True))
    path.write_text(annotated)
    assert "--force" in predict(DATA, "-o", path, status=2).err
    assert path.read_text() == annotated


def test_a_format_that_is_not_written(predict, tmp_path):
    assert "cannot write .xls" in predict(DATA, "-o", tmp_path / "out.xls", status=2).err


def command(saved, *words, prelude="pass"):
    table = "income,home\n" + "".join(f"{n * 7919 % 10007},own\n" for n in range(9000))
    code = f"import sys; from rulegen.cli.main import main; {prelude}; sys.exit(main())"
    return [sys.executable, "-c", code, "predict", saved(RULES, "r.rules"), saved(table), *words]


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_a_full_disk_leaves_the_file_whole(ending, saved):
    output = saved("before", f"out.{ending}")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))"
    done = subprocess.run(
        command(saved, "-o", output, "--force", prelude=limit), capture_output=True
    )
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1), done.stderr
    assert Path(output).read_text() == "before"


def test_a_closed_pipe_is_quiet(saved):
    with subprocess.Popen(
        command(saved), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_sheets_cells_come_back_as_it_shows_them(predict, tmp_path):
    cells = {"at": [time(9, 30), time(14)], "id": [1234567890123456, 7], "income": [7.0, 7.5]}
    cells |= {"when": [datetime(2024, 1, 31, 9, 30)] * 2, "home": ["own"] * 2}
    pl.DataFrame(cells).write_excel(tmp_path / "in.xlsx")
    assert [row[:4] for row in rows_of(predict(tmp_path / "in.xlsx").out)[1:]] == [
        ["09:30:00", "1234567890123456", "7", "2024-01-31 09:30:00"],
        ["14:00:00", "7", "7.5", "2024-01-31 09:30:00"],
    ]
    predict(tmp_path / "in.xlsx", "-o", tmp_path / "out.xlsx")
    assert open_table(tmp_path / "out.xlsx")["at"].to_list() == cells["at"]


POLICY = """
TARGET decision: {accept, refer}
OUTPUT fee: number
OUTPUT reasons: list
INPUT debt: number
IF debt > 10 THEN reasons += "High debt", fee += 2.5
IF debt > 20 THEN reasons += "=Very high", fee += 0.5
IF debt > 10 THEN decision = refer BECAUSE "Too much debt"
DEFAULT decision = accept
"""


@pytest.mark.parametrize("ending", ["csv", "tsv", "parquet", "jsonl", "xlsx"])
def test_outputs_and_the_reason_are_in_every_format(ending, saved, tmp_path):
    words = ["predict", saved(POLICY, "p.rules"), saved("id,debt\na,30\nb,1\n"), "--reason"]
    output = tmp_path / f"out.{ending}"
    assert main([*words, "-o", str(output)]) == main([*words, "-o", str(output)]) == 0
    reasons = [["High debt", "=Very high"], []]
    if ending not in ("parquet", "jsonl"):
        reasons = ["High debt; =Very high", None]
    assert open_table(output)[:, -3:].to_dict(as_series=False) == {
        "fee": ["3", "0"] if ending in ("csv", "tsv") else [3, 0],
        "reasons": reasons,
        "reason": ["Too much debt", None],
    }


def test_fewer_columns_can_be_asked_for(saved, tmp_path):
    words = ["predict", saved(POLICY, "p.rules"), saved("debt,id\n30,a\n"), "--columns", "fee"]
    words += ["-o", str(tmp_path / "out.csv")]
    assert main(words) == main(words) == 0
    assert (tmp_path / "out.csv").read_text() == "debt,id,fee\n30,a,3\n"
    (tmp_path / "out.csv").write_text("client,fee\nAnn,9\n")
    assert main(words) == 2


@pytest.mark.parametrize("gap", [1, 700])
def test_a_record_with_no_value_is_decided(gap, predict, small_blocks):
    done = predict("income,home\n,\n5,rent\n\n" + ",\n" * gap + "20,own\n" + ",\n" * gap)
    rows = rows_of(done.out)[1:]
    assert [row[0] for row in rows] == ["", "5", *[""] * gap, "20"]
    assert rows[0][2:] == ["good", "", "DEFAULT", "home; income"]
    assert "decided with every input missing, such as row 2" in done.err
    assert f"at the end were left out, such as row {gap + 6}" in done.err


def test_a_blank_row_is_a_record_in_every_format(saved, tmp_path):
    rules = rulegen.parse("IF x > 1 THEN y = big IF x IS MISSING THEN y = ask DEFAULT y = small")
    frame = pl.DataFrame({"x": [1, None, 3]})
    frame.write_excel(tmp_path / "t.xlsx")
    for source in (frame, saved("x\n1\n\n3\n\n"), tmp_path / "t.xlsx"):
        with warnings.catch_warnings(action="ignore"):
            assert rules.predict(source)["prediction"].to_list() == ["small", "ask", "big"]


def test_rows_keep_their_numbers_after_a_blank_one(predict):
    assert "row 5, column 'income'" in predict("income,home\n,\n\n5,own\nx,own\n", status=2).err


def test_percentages_come_back_as_percentages(predict, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet, percent = book.add_worksheet(), book.add_format({"num_format": "0%"})
        sheet.write_row(0, 0, ["rate", "share", "income", "home"])
        for row, cells in enumerate([(0.07, 0.5), (0.115, "none")], 1):
            sheet.write_row(row, 0, cells, percent)
            sheet.write_row(row, 2, [0.5, "own"])
    predict(tmp_path / "in.xlsx", "-o", tmp_path / "out.xlsx")
    assert open_table(tmp_path / "out.xlsx")["rate"].to_list() == [0.07, 0.115]
    for name in ("in.xlsx", "out.xlsx"):
        rows = rows_of(predict(tmp_path / name).out)[1:]
        assert [row[:3] for row in rows] == [["7%", "50%", "0.5"], ["11.5%", "none", "0.5"]]
    for name in ("out.parquet", "out.jsonl"):
        predict(tmp_path / "in.xlsx", "-o", tmp_path / name)
        read = pl.read_parquet if name == "out.parquet" else pl.read_ndjson
        rows = read(tmp_path / name).select("rate", "share", "income").rows()
        assert rows == [("7%", "50%", 0.5), ("11.5%", "none", 0.5)]


def test_numbers_beside_texts_come_back_as_numbers(predict, tmp_path):
    cells = [1.234, "n/a", 7, "8", "true"]
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cell in enumerate(cells):
            sheet.write_row(2 * row + 3, 0, [cell, 5, "own"])
        sheet.write_row(2, 0, ["note", "income", "home"])
    shown = [row[0] for row in rows_of(predict(tmp_path / "in.xlsx").out)[1::2]]
    assert shown == ["1.234", "n/a", "7", "8", "true"]
    predict(tmp_path / "in.xlsx", "-o", tmp_path / "out.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)
    assert [row[0] for row in rows[1::2]] == cells


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("second", [3.5, "3,5"])
def test_the_output_is_decided_alike_under_decimal_commas(tmp_path, ending, second):
    rules, given, scored = (tmp_path / name for name in ("w.rules", "in.jsonl", f"out.{ending}"))
    rules.write_text('INPUT w: number READ decimal "," IF w > 100 THEN y = heavy DEFAULT y = light')
    given.write_text("".join(f"{json.dumps({'w': w})}\n" for w in (2.125, second)))
    assert main(["predict", str(rules), str(given), "-o", str(scored)]) == 0
    assert rulegen.load(rules).predict(scored)["prediction"].to_list() == ["light", "light"]


def test_bytes_are_written_to_json_as_text(predict, tmp_path):
    cells = {"id": [b"\x01\xff"], "all": [[b"a"]], "income": [5], "home": ["own"]}
    pl.DataFrame(cells).write_parquet(tmp_path / "in.parquet")
    assert predict(tmp_path / "in.parquet", "--format", "jsonl").out.startswith('{"id":"01ff",')


def test_a_whole_record_that_happens_to_be_the_sum_is_decided(saved):
    rules = rulegen.parse("IF x > 1 THEN y = big DEFAULT y = small")
    assert rules.predict(saved("x,z\n" + "1,2\n" * 5 + "5,10\n"))["prediction"][5] == "big"


def test_a_table_in_place_of_rules_is_called_a_table(saved, capsys):
    rules, table = saved(RULES, "r.rules"), saved(DATA, "rows.csv")
    for words in (["predict", table, rules], ["check", rules, table]):
        assert main(list(map(str, words))) == 2
        assert "rows.csv is named like a table" in capsys.readouterr().err
    assert rulegen.load(saved(RULES, "rules.csv")) == rulegen.load(rules)

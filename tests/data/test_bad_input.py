"""Bad input gets one message that names the cause."""

import argparse
import gzip
import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rulegen import DataError, RulegenError
from rulegen.cli.options import add_reading_arguments, reading_keywords
from rulegen.data.files import read_text
from rulegen.data.options import read_options
from rulegen.data.yaml_files import load_yaml
from tests.data.helpers import learned

GOOD = "income,risk\n" + "1,a\n2,b\n" * 50


def written(method):
    buffer = io.BytesIO()
    getattr(pl.read_csv(GOOD.encode()), method)(buffer)
    return buffer.getvalue()


CASES = [
    ("t.csv", b"", "the file is empty"),
    ("t.csv", b"\xef\xbb\xbf", "the file is empty"),
    ("t.csv", " \n,,\n", "the file is empty"),
    ("t.csv", "a,b\n", "no rows below the header"),
    ("t.csv", "a:b\n1:x\n", "only one column.*--separator"),
    ("t.csv", "a,b\n1,x\n2,x\n", "only one class, 'x'"),
    ("t.csv", "a,b\n1,\n2,\n", "'b' has no values"),
    ("t.csv", GOOD.encode("utf-16")[:-1], "truncated"),
    ("t.csv", GOOD.encode("utf-16-le"), "--encoding utf-16-le"),
    ("t.csv", np.random.default_rng(0).bytes(5000), "not a table"),
    ("t.csv", b"%PDF-1.7\n", "not a table but a PDF"),
    ("t.xls", "<html><table></table></html>", "not a table but HTML"),
    ("t.csv.gz", gzip.compress(GOOD.encode())[:-9], "gzip file is truncated"),
    ("t.parquet", written("write_parquet")[:-20], "truncated"),
    ("t.parquet", GOOD, "not Parquet"),
    ("t.xlsx", written("write_excel")[:-200], "truncated"),
    ("t.xlsx", GOOD, "not a workbook"),
    ("t.jsonl", '{"a": 1}\n\n{"a": ', "row 3: bad or truncated JSON"),
    ("t.jsonl", '{"a": 1}\n[1]\n', "row 2: .*expected a record"),
    ("t.json", "[1, 2]", "expected a record"),
    ("t.json", "[" * 100_000 + "]" * 100_000, "nested too deeply"),
    ("t.arff", "@relation t\n@attribute a real\n@attribute b {x}\n@data\n1,y\n", "line 5"),
    ("t.arff", "@relation t\n@attribute a real\n@attribute b {x}\n@data\n5%\n", "line 5"),
    ("t.rules", "IF a = 1 THEN b = 2", "a rule file, where a table was expected"),
    ("t.csv", ",".join(f"c{n}" for n in range(50_001)), "50,001 columns are over the limit"),
    ("t.csv", "a,b\n" + "".join(f"1,k{n}\n" for n in range(1001)), "over the limit of 1,000"),
]


@pytest.mark.parametrize(("name", "content", "message"), CASES, ids=[case[2] for case in CASES])
def test_a_bad_file(name, content, message, saved):
    path = saved(content, name)
    with pytest.raises(DataError, match=message) as raised:
        learned(path)
    assert str(raised.value).startswith(path)


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(DataError, match=r"absent\.csv: No such file"):
        learned(tmp_path / "absent.csv")
    with pytest.raises(DataError, match="directory"):
        learned(tmp_path)


@pytest.mark.parametrize(
    "how",
    [{"target": "incme"}, {"ignore": ["incme"]}, {"aside": ["incme"]}, {"missing": {"incme": 0}}],
)
def test_a_misspelt_column_gets_the_nearest_name(how, saved):
    with pytest.raises(DataError, match=r"no column named 'incme'; did you mean 'income'\?"):
        learned(saved(GOOD), **how)


def test_things_that_are_no_table():
    with pytest.raises(DataError, match="not a NoneType"):
        learned(None)
    with pytest.raises(DataError, match="both named 'a'"):
        learned(pd.DataFrame([[1, 2]], columns=["a", "a"]))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"decimals": ","}, "no option 'decimals'; did you mean 'decimal'"),
        ({"dates": "dmy"}, "'day-first' or 'month-first'"),
        ({"types": {"a": "int"}}, "'number' or 'date' or 'time' or 'category'"),
        ({"separator": "::"}, "one ASCII character"),
        ({"encoding": "klingon"}, "no text encoding"),
        ({"header_row": -1}, "row number from 1"),
        ({"missing": [None]}, "texts or numbers"),
    ],
)
def test_a_bad_option(keywords, message):
    with pytest.raises(RulegenError, match=message):
        read_options(**keywords)


def test_flags_become_keywords():
    parser = argparse.ArgumentParser()
    add_reading_arguments(parser)
    words = "--missing -999 --missing a=? --missing a=x --type a=b=number --decimal , --sheet 2"
    assert reading_keywords(parser.parse_args(words.split())) == {
        "missing": {None: ["-999"], "a": ["?", "x"]},
        "types": {"a=b": "number"},
        "decimal": {None: ","},
        "sheet": "2",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files and resource limits")
@pytest.mark.parametrize(("function", "name"), [("read_table", "a.csv"), ("load", "a.rules")])
def test_a_huge_line_is_refused_under_a_cap_on_memory_and_time(function, name, saved):
    path = saved("a", name)
    os.truncate(path, 5 << 30)
    code = (
        "import resource, rulegen; resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))\n"
        f"try: rulegen.{function}({path!r})\n"
        "except rulegen.RulegenError as error: print(error)"
    )
    threads = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, timeout=60, env=os.environ | threads
    )
    assert b"over the limit" in done.stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_text_file_in_any_encoding(encoding, saved, piped):
    data = "größe € 1\r\nb\r".encode(encoding)
    assert read_text(saved(data)) == read_text(piped(data)) == "größe € 1\nb\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_empty_text_file_is_not_said_to_have_lost_characters(encoding, saved, caplog):
    assert read_text(saved("".encode(encoding))) == ""
    assert not caplog.records


def test_yaml_scalars_keep_their_spelling(saved):
    text = "a: [yes, No, 007, 1.10, 2024-01-01, 'null', ~]\nb: &b {c: on}\nd: {<<: *b, e: }\n"
    assert load_yaml(saved(text)) == {
        "a": ["yes", "No", "007", "1.10", "2024-01-01", "null", None],
        "b": {"c": "on"},
        "d": {"c": "on", "e": None},
    }
    assert load_yaml(saved("# nothing\n")) is None


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
YAML_CASES = [
    ("a: 1\nb: [2\n", r"t\.yaml:3:1: bad YAML"),
    ("a: 1\na: 2\n", r"t\.yaml:2:1: .*'a' is given twice"),
    ("a: !!python/name:builtins.len ''\n", "tags such as"),
    ("a: &a [*a]\n", "nested deeper than the limit"),
    ("a: 1\n---\nb: 2\n", "a single document"),
    ("[" * 200, "nested deeper than the limit"),
    (ALIASES, "more values than the limit"),
    ("a: \x07", "bad YAML"),
    (b"\0\1\2", "not a text file"),
]


@pytest.mark.parametrize(("text", "message"), YAML_CASES, ids=[case[1] for case in YAML_CASES])
def test_bad_yaml(text, message, saved):
    with pytest.raises(RulegenError, match=message):
        load_yaml(saved(text, "t.yaml"))

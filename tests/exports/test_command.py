import json
import subprocess
import sys
from datetime import timedelta
from hashlib import sha256
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

import rulegen
from rulegen.cli.main import main
from rulegen.exports.sql import inputs, translation
from tests.exports.support import LOANS

ROWS = """\
income,housing,months employed,opened,employer
3000,rent,2,2023-05-01,Shop
n.d.,own,20,2024-03-01,
-999,castle,,2024-03-01,Acme Ltd
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("loans.rules").write_text(LOANS)
    Path("rows.csv").write_text(ROWS)


def export(*words):
    return main(["export", "loans.rules", "--to", *words])


@pytest.mark.parametrize("to", ["sql", "python", "json", "yaml"])
def test_verified_export_goes_to_standard_output(capsys, to):
    assert export(to, "--verify", "--data", "rows.csv") == 0
    out, err = capsys.readouterr()
    assert out == rulegen.export("loans.rules", to)
    note, verdict = err.splitlines()
    assert "1 row outside its declared categories: 'castle'" in note
    assert verdict.startswith("verified:") and "3 rows" in verdict


@pytest.mark.parametrize(("dialect", "engine"), [("postgres", "PostgreSQL"), ("mysql", "MySQL")])
def test_a_server_is_used_where_one_is_named(capsys, address_of, dialect, engine):
    assert export("sql", "--dialect", dialect, "--verify", "--database", address_of(dialect)) == 0
    assert f"run in {engine}" in capsys.readouterr().err


def test_a_warehouse_gets_a_query_that_checks_itself(capsys):
    for _ in range(2):  # its own earlier files are replaced
        assert export("sql", "--dialect", "snowflake", "--verify", "-o", "loans.sql") == 3
        assert "not verified yet" in capsys.readouterr().err
    assert Path("loans.sql").read_text() == rulegen.export(
        "loans.rules", "sql", dialect="snowflake"
    )
    assert export("sql", "--dialect", "snowflake", "--self-check") == 0
    assert Path("loans.check.sql").read_text() == capsys.readouterr().out
    Path("loans.check.sql").write_text("SELECT 'mine'")
    assert export("sql", "--dialect", "snowflake", "--verify", "-o", "loans.sql") == 2


@pytest.mark.parametrize("to", ["sql", "python", "pmml"])
def test_an_export_names_the_hash_of_its_rule_file(capsys, to):
    assert export(to) == 0
    digest = sha256(Path("loans.rules").read_bytes()).hexdigest()
    assert digest in capsys.readouterr().out[:1000]
    assert rulegen.load("loans.rules").sha256 == digest


@pytest.mark.parametrize("words", ["sql", "sql --self-check", "python", "pmml", "yaml", "svg"])
def test_an_export_that_was_edited_is_not_overwritten(capsys, words):
    out, command = Path("out"), [*words.split(), "-o", "out"]
    assert export(*command) == 0
    out.write_bytes(out.read_bytes().replace(b"\n", b"\r\n"))  # as Git may check it out
    Path("loans.rules").write_text(LOANS.replace("4200", "4300"))
    assert export(*command) == 0
    edited = out.read_bytes().replace(b"4300", b"4400")
    out.write_bytes(edited)
    assert export(*command) == 2
    assert "was edited" in capsys.readouterr().err and out.read_bytes() == edited
    assert export(*command, "--force") == 0 and out.read_bytes() != edited


def test_pmml_is_verified_in_jpmml(with_java):
    result = with_java(rulegen.verify, rulegen.parse(LOANS), "pmml", Path("rows.csv").resolve())
    assert result.agrees and result.rows == 3


def test_python_module_stands_alone():
    assert export("python", "-o", "loans.py") == 0
    script = (
        "import sys; sys.path.insert(0, '.'); from loans import *;"
        "print(*decide(dict.fromkeys(INPUTS) | {'opened': '2024-05-01'})[:2])"
    )
    done = subprocess.run([sys.executable, "-I", "-S", "-c", script], capture_output=True)
    assert done.stdout.split() == [b"bad", b"policy_1"]


def test_pmml_is_a_first_hit_rule_set():
    rules = rulegen.parse("IF x > 1 THEN y = a DEFAULT y = b")
    root = ElementTree.fromstring(rulegen.export(rules, "pmml"))
    method = root.find("{*}RuleSetModel/{*}RuleSet/{*}RuleSelectionMethod")
    assert method.get("criterion") == "firstHit"


@pytest.mark.parametrize(("to", "code"), [("pmml", "0001"), ("yaml", "d800"), ("sql", "d800")])
def test_text_that_a_format_cannot_hold(to, code):
    with pytest.raises(rulegen.RulegenError, match="cannot"):
        rulegen.export(rulegen.parse(rf'IF x = "\u{code}" THEN y = a'), to)


def test_a_renamed_result_is_announced(capsys):
    Path("loans.rules").write_text("IF rule > 1 THEN y = a")
    assert export("sql") == 0
    assert "calls its own 'rulegen_rule'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("owner", "name", "fault"),
    [
        (translation, "among", lambda real: lambda value, items, no: real(value, items, not no)),
        (translation, "membership", lambda real: lambda test, _: (test.values, test.negated)),
        (inputs, "missing_values", lambda real: lambda column: []),
        (inputs, "spellings_of", lambda real: lambda c: real(c)._replace(any_case={"": None})),
        (inputs.Cell, "_failure", lambda real: lambda *_: "0"),
    ],
    ids=["negated", "unseen category", "marker", "letter case", "unreadable as 0"],
)
def test_a_wrong_export_is_found_and_not_written(capsys, monkeypatch, owner, name, fault):
    monkeypatch.setattr(owner, name, fault(getattr(owner, name)))
    assert export("sql", "--verify", "-o", "out.sql") == 1
    assert "not verified" in capsys.readouterr().err
    assert not Path("out.sql").exists()


def test_other_spellings_are_forgiven_as_by_the_engine(capsys):
    Path("rows.csv").write_text(ROWS.replace("rent", "RENT"))
    assert export("sql", "--verify", "--data", "rows.csv", "--json") == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["agrees"], report["rows"]) == (True, 3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sql --dialect snowflake --verify --json", "cannot run snowflake"),
        ("sql --dialect postgres --verify --data rows.csv", "--database"),
        ("sql --dialect mysql --verify --database ann", "mysql://USER@HOST/NAME"),
        ("python --plain", "plain applies to sql"),
        ("json --self-check", "applies to sql"),
        ("sql --verify --database x", "only for the postgres"),
        ("sql --data rows.csv", "--data goes with --verify"),
        ("python --dialect duckdb", "dialect applies to sql"),
        ("sql -o loans.rules", "--force"),
        ("sql --verify --data absent.csv", "absent.csv"),
    ],
)
def test_bad_usage(capsys, words, message):
    assert export(*words.split()) == 2
    out, err = capsys.readouterr()
    assert message in err and not out


def test_a_notation_that_sql_refuses_is_pointed_out(capsys):
    Path("rows.csv").write_text(ROWS.replace("3000", '"3,000.50"'))
    assert export("sql", "--verify", "--data", "rows.csv") == 0
    assert "cannot read the notation of 'income'" in capsys.readouterr().err


@pytest.mark.parametrize("to", ["sql", "python", "json"])
def test_a_sheets_percentages_are_verified_as_the_rules_read_them(to):
    rules = rulegen.parse(
        'INPUT rate: number READ unit "%"\nIF rate > 12 THEN risk = bad\nDEFAULT risk = good'
    )
    rates = pl.DataFrame({"id": ["a", "b", "c"], "rate": [0.11, 0.13, None]})
    rates.write_excel("rates.xlsx", column_formats={"rate": "0%"})
    found = rulegen.verify(rules, to, "rates.xlsx")
    assert found.agrees and found.rows == 3
    assert ("11 for 11%" in " ".join(found.notices)) == (to != "json")
    assert rulegen.verify(rules, "sql", "rates.xlsx", plain=True).unclean == ("rate",)


def test_a_marker_that_plain_sql_takes_for_a_value_is_pointed_out(capsys):
    Path("rows.csv").write_text("income\nNA\n5\n")
    Path("loans.rules").write_text("IF income > 9 THEN risk = good\nDEFAULT risk = bad")
    assert export("sql", "--plain", "--verify", "--data", "rows.csv") == 1
    assert "only if you convert 'income'" in capsys.readouterr().err


@pytest.mark.parametrize("is_text", [True, False])
@pytest.mark.parametrize("test", ["> 2024-06-23", "> 09:30"])
def test_timestamps_are_not_clean_enough_for_plain_sql(test, is_text):
    rules = rulegen.parse(f"IF filed {test} THEN risk = bad\nDEFAULT risk = good")
    rows = pl.DataFrame({"filed": ["2024-06-23 13:00:00", "2024-06-25 08:00:00"]})
    rows = rows if is_text else rows.select(pl.col("filed").str.to_datetime())
    assert rulegen.verify(rules, "sql", rows).agrees
    assert rulegen.verify(rules, "sql", rows, plain=True).unclean == ("filed",)


@pytest.mark.parametrize("cell", ["18:00", "9:30:00", "18:00:00.000000", "18:00:00"])
def test_plain_sqlite_needs_its_times_spelt_in_full(cell):
    rules = rulegen.parse("IF filed > 18:00 THEN risk = bad\nDEFAULT risk = good")
    found = rulegen.verify(rules, "sql", pl.DataFrame({"filed": [cell]}), plain=True)
    assert found.unclean == (() if cell == "18:00:00" else ("filed",))


@pytest.mark.parametrize(("dialect", "unclean"), [("sqlite", ("filed",)), ("duckdb", ())])
def test_midnight_is_its_day_only_where_plain_sql_has_timestamps(dialect, unclean):
    pytest.importorskip(dialect.replace("sqlite", "sqlite3"))
    rules = rulegen.parse("IF filed > 2024-06-23 THEN risk = bad\nDEFAULT risk = good")
    rows = pl.DataFrame({"filed": pl.Series(["2024-06-25 00:00:00"]).str.to_datetime()})
    assert rulegen.verify(rules, "sql", rows, plain=True, dialect=dialect).unclean == unclean


@pytest.mark.parametrize(
    ("cell", "is_clean"), [("1061.04", True), ("0.125", True), ("1.061", False), ("2,5", False)]
)
def test_a_plain_number_is_clean_though_the_rules_read_decimal_commas(cell, is_clean):
    rules = rulegen.parse(
        'INPUT fee: number READ decimal ","\nIF fee > 9 THEN risk = bad\nDEFAULT risk = good'
    )
    assert (
        rulegen.verify(rules, "sql", pl.DataFrame({"fee": [cell]}), plain=True).agrees == is_clean
    )


def test_codes_that_lost_their_zeros_are_pointed_out():
    rules = rulegen.parse(
        'INPUT branch: {"007", 100}\nIF branch = "007" THEN risk = bad\nDEFAULT risk = good'
    )
    (notice,) = rulegen.verify(rules, "sql", pl.DataFrame({"branch": [7, 100]})).notices
    assert "if '7' is '007' without its zeros" in notice


def test_dates_that_pandas_wrote_as_milliseconds_are_named():
    rules = rulegen.parse("IF filed > 2024-06-23 THEN risk = bad\nDEFAULT risk = good")
    Path("rows.jsonl").write_text('{"filed": 1696032000000}\n')
    with pytest.raises(rulegen.DataError, match='date_format="iso"'):
        rulegen.verify(rules, "sql", "rows.jsonl")


def test_absent_engine_is_named(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert export("sql", "--dialect", "duckdb", "--verify") == 2
    assert "cannot run DuckDB here: pip install duckdb" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("dialect", "driver", "address"),
    [("postgres", "psycopg", "ann:secret"), ("mysql", "pymysql", "mysql://ann:secret/loans")],
)
def test_bad_address_is_not_repeated(capsys, dialect, driver, address):
    pytest.importorskip(driver)
    assert export("sql", "--dialect", dialect, "--verify", "--database", address) == 2
    message = capsys.readouterr().err
    assert "USER@HOST" in message and "secret" not in message


def test_sql_says_in_which_unit_it_takes_a_duration():
    rules = rulegen.parse('INPUT wait: number READ unit "days"\nIF wait > 2 THEN y = late')
    assert "must hold 'wait' as a number of days" in rulegen.export(rules, "sql")
    found = rulegen.verify(rules, "sql", pl.DataFrame({"wait": [timedelta(hours=36)]}))
    assert "'wait' as a number of days" in " ".join(found.notices)

"""`verify` and the self-checking query, on whole rule files."""

from pathlib import Path

import polars as pl
import pytest

import rulegen
from rulegen.exports.sql import inputs
from rulegen.exports.verify import databases
from tests.exports.support import EVERY_FEATURE, LOANS, POLICY, SQL

EXAMPLES = Path(__file__).parents[2] / "examples"
POLICIES = [EXAMPLES / "loan.rules", EXAMPLES / "curb-65.rules", EVERY_FEATURE, POLICY]
each_policy = pytest.mark.parametrize("path", POLICIES, ids=lambda path: path.stem)


@each_policy
@pytest.mark.parametrize("plain", [False, True], ids=["cleaning", "plain"])
@pytest.mark.parametrize("dialect", SQL)
def test_policies_agree_in_sql(address_of, path, dialect, plain):
    found = rulegen.verify(path, "sql", dialect=dialect, plain=plain, database=address_of(dialect))
    assert found.agrees and found.generated > 20, str(found)


@each_policy
@pytest.mark.parametrize("to", ["python", "json", "yaml"])
def test_policies_agree_elsewhere(path, to):
    found = rulegen.verify(path, to)
    assert found.agrees and found.generated > 100, str(found)


def test_a_scorecard_agrees_in_pmml(with_java):
    text = """TARGET risk: {bad, good} OUTPUT score: number OUTPUT probability: number
              INPUT checking: {none, low, high} INPUT owner: boolean
              IF duration > 24 THEN score += 6  IF checking = none OR owner THEN score -= 15
              LET probability = 1 / (1 + exp(-(score - 2.4) / 10))
              IF score >= 3 THEN risk = bad  DEFAULT risk = good"""
    found = with_java(rulegen.verify, rulegen.parse(text), "pmml")
    assert found.agrees and found.generated > 50, str(found)


def test_a_users_other_spellings_reach_the_export_raw():
    rules = rulegen.parse("INPUT home: {own, rent} IF home = rent THEN y = bad DEFAULT y = good")
    rows = pl.DataFrame({"home": ["rent", "RENT", "own"]})
    assert rulegen.verify(rules, "sql", rows).agrees
    (wrong,) = rulegen.verify(rules, "sql", rows, plain=True).examples
    assert (wrong.row, wrong.record, wrong.export["prediction"]) == (2, {"home": "RENT"}, "good")


@pytest.mark.parametrize(
    ("declared", "test", "cells"),
    [
        ('number READ missing ("-999")', "x < 500", ["-999", "700"]),
        ('number READ values {"9": 900}', "x < 500", ["9", "700"]),
        ('date READ missing ("1900-01-01")', "x < 2000-01-01", ["1900-01-01", "2024-01-01"]),
        ('boolean READ values {"y": False}', "x", ["y", "no"]),
    ],
)
def test_the_plain_form_is_verified_on_the_rows_as_they_are(tmp_path, declared, test, cells):
    rules = rulegen.parse(f"INPUT x: {declared} IF {test} THEN y = bad DEFAULT y = good")
    (rows := tmp_path / "rows.csv").write_text("\n".join(["x", *cells]))
    assert rulegen.verify(rules, "sql", rows).agrees
    (wrong,) = rulegen.verify(rules, "sql", rows, plain=True).examples
    assert (wrong.row, wrong.engine["prediction"], wrong.export["prediction"]) == (1, "good", "bad")


def test_text_that_the_plain_form_cannot_be_given_is_pointed_out():
    rules = rulegen.parse('INPUT x: number READ values {"<5": 4.9} IF x < 5 THEN y = low')
    rows = pl.DataFrame({"x": ["<5", "7"]})
    assert not rulegen.verify(rules, "sql", rows).notices
    assert "'x', so it was given typed" in rulegen.verify(rules, "sql", rows, plain=True).notices[0]


@pytest.mark.parametrize("to", ["sql", "python"])
def test_a_target_without_32_bit_floats_is_given_what_they_print(to):
    rows = pl.DataFrame({"x": [0.1]}, {"x": pl.Float32})
    assert rulegen.verify(rulegen.parse("IF x > 0.1 THEN y = over"), to, rows).agrees


def checked(rules, dialect, address):
    query = rulegen.export(rules, "sql", dialect=dialect, self_check=True)
    run = getattr(databases, f"in_{dialect}")
    ((records, disagreements, first),) = run(
        query, pl.DataFrame({"x": [1]}), *filter(None, [address])
    )
    return records, disagreements, first


@pytest.mark.parametrize("dialect", SQL)
def test_the_self_checking_query_passes_a_right_export(address_of, dialect):
    for rules in (rulegen.parse(LOANS), rulegen.load(EVERY_FEATURE)):
        records, *wrong = checked(rules, dialect, address_of(dialect))
        assert records > 100 and wrong == [0, None]


def test_the_self_checking_query_fails_a_wrong_export(monkeypatch):
    monkeypatch.setattr(inputs, "missing_values", lambda column: [])
    records, disagreements, first = checked(rulegen.parse(LOANS), "sqlite", None)
    assert disagreements > 0 and 1 <= first <= records

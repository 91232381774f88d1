"""What an engineer relies on: types, and errors that name their field."""

import subprocess
import sys
from typing import get_args

import pytest

import rulegen
from rulegen.exports.sql.dialects import DIALECTS, DialectName, dialect_named
from rulegen.exports.targets import TARGETS, FormatName
from tests.exports.support import EVERY_FEATURE, LOANS, POLICY

ADULT = rulegen.parse("INPUT home: {own} IF age >= 18 AND home = own THEN y = a DEFAULT y = b")


def test_the_python_export_passes_mypy_strict(tmp_path):
    pytest.importorskip("mypy")
    files = [POLICY, EVERY_FEATURE, rulegen.parse(LOANS), ADULT, rulegen.parse("DEFAULT y = a")]
    for number, rules in enumerate(files):
        (tmp_path / f"rules_{number}.py").write_text(rulegen.export(rules, "python"), "utf-8")
    command = [sys.executable, "-m", "mypy", "--strict", "."]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.startswith("Success: no issues found in 5"), done.stdout


def test_the_literals_list_every_choice():
    assert get_args(FormatName) == TARGETS
    assert {dialect_named(name).name for name in get_args(DialectName)} == set(DIALECTS)


@pytest.mark.parametrize(
    ("call", "record", "field"),
    [
        (ADULT.decide, {"age": "old", "home": "own"}, "age"),
        (ADULT.decide, {"age": 20}, "home"),
        (ADULT.decide, {}, None),
        (ADULT.explain, {"age": "old"}, "age"),
        (ADULT.explain, {"aeg": 20}, "aeg"),
        (ADULT.explain, {"y": "a"}, "y"),
        (lambda facts: rulegen.consult(ADULT, facts), {"home": "onw"}, "home"),
    ],
)
def test_an_error_about_a_record_names_its_field(call, record, field):
    with pytest.raises(rulegen.DataError) as raised:
        call(record)
    assert raised.value.field == field

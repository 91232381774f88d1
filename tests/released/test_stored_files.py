"""Files stored with a release open and decide alike. Nothing in a version's folder is edited.

`v1` holds files and decisions written by commit 8b64628, and `v1-0.2.0` those of commit d3693f6.
"""

import json
from pathlib import Path

import polars as pl
import pytest

import rulegen

FILES = sorted(
    path
    for path in Path(__file__).parent.glob("v*/*")
    if path.suffix in (".rules", ".json", ".yaml")
)
each_file = pytest.mark.parametrize("path", FILES, ids=lambda p: f"{p.parent.name}/{p.name}")


def stored_decisions(path):
    lines = path.with_suffix(".decisions.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


@each_file
def test_records_are_decided_as_they_were(path):
    rules = rulegen.load(path)
    for stored in stored_decisions(path):
        decision = rules.decide(stored["record"])
        assert (decision.outcome, decision.rule) == (stored["outcome"], stored["rule"])
        for name, value in stored.get("values", {}).items():
            expected = pytest.approx(value) if isinstance(value, float) else value
            assert decision.values[name] == expected
        # This file's brackets were typed by hand, so they do not belong to its rules.
        if path.stem != "everything":
            assert decision.confidence == stored["confidence"]


@each_file
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_tables_are_decided_as_they_were(path):
    rules = rulegen.load(path)
    for stored in stored_decisions(path):
        predicted = rules.predict(pl.DataFrame([stored["record"]])).row(0, named=True)
        assert (predicted["prediction"], predicted["rule"]) == (stored["outcome"], stored["rule"])


@each_file
def test_files_open_whole(path):
    rules = rulegen.load(path)
    assert rules == rulegen.load(path.with_suffix(".rules")) == rulegen.parse(str(rules))

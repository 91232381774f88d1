"""`-o` replaces only what the same command wrote earlier."""

import os
import signal
from pathlib import Path

import openpyxl
import pytest

from rulegen.cli.main import main

RULES = "INPUT x: number\nIF x > 1 THEN y = a\nDEFAULT y = b\n"
COMMANDS = {
    "out.csv": "predict r.rules t.csv",
    "out.csv.gz": "predict r.rules t.csv",
    "out.xlsx": "predict r.rules t.csv",
    "out.parquet": "predict r.rules t.csv",
    "out.jsonl": "predict r.rules t.csv",
    "out.sql": "export r.rules --to sql",
    "out.py": "export r.rules --to python",
    "out.pmml": "export r.rules --to pmml",
    "out.yaml": "export r.rules --to yaml",
    "out.json": "export r.rules --to json",
    "out.html": "report r.rules t.csv",
    "out.svg": "tree t.csv",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.rules").write_text(RULES)
    Path("t.csv").write_text("x,y\n2,a\n0,b\n")


def run(command, output, *words):
    return main([*command.split(), "-o", output, *words])


@pytest.mark.parametrize(("output", "command"), COMMANDS.items())
def test_only_a_commands_own_output_is_replaced(output, command, capsys):
    Path(output).write_text("name,prediction\nkeep,me\n")
    assert run(command, output) == 2
    assert "--force" in capsys.readouterr().err
    assert Path(output).read_text() == "name,prediction\nkeep,me\n"
    assert run(command, output, "--force") == 0
    assert run(command, output) == 0


def test_another_commands_output_is_kept():
    assert run(COMMANDS["out.html"], "out") == 0
    assert run(COMMANDS["out.sql"], "out") == run(COMMANDS["out.csv"], "out") == 2


def test_an_export_of_other_rules_may_be_their_only_copy():
    Path("other.rules").write_text(RULES)
    assert run("export other.rules --to yaml", "out.yaml") == 0
    assert run(COMMANDS["out.yaml"], "out.yaml") == 2


@pytest.mark.parametrize(
    "change",
    [
        lambda book: book.create_sheet("Mine").append([1]),
        lambda book: book.active.cell(1, 7, "note"),
    ],
)
def test_predictions_that_someone_has_added_to_are_kept(change):
    run(COMMANDS["out.xlsx"], "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    change(book)
    book.save("out.xlsx")
    assert run(COMMANDS["out.xlsx"], "out.xlsx") == 2


@pytest.mark.parametrize(
    ("command", "output"), [("learn t.csv", "new.rules"), ("predict r.rules t.csv", "out.csv")]
)
def test_a_file_that_appears_meanwhile_is_kept(command, output, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: Path(output).write_text("a colleague's"))
    assert run(command, output) == 2
    assert Path(output).read_text() == "a colleague's"


def test_sigterm_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    before = signal.getsignal(signal.SIGTERM)
    assert run(COMMANDS["out.csv"], "out.csv") == 143
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r.rules", "t.csv"]
    assert signal.getsignal(signal.SIGTERM) == before

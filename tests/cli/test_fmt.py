import io
import sys
from pathlib import Path

import pytest

from rulegen.cli.main import main
from tests.language.promises import GOLDEN

UNTIDY, TIDY = ((GOLDEN / name).read_bytes() for name in ("untidy.rules", "untidy.out"))
BROKEN = b"IF x = THEN y = a  # keep me\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, data in {"untidy": UNTIDY, "tidy": TIDY, "broken": BROKEN}.items():
        Path(f"{name}.rules").write_bytes(data)


def test_it_prints_and_leaves_the_file_alone(capsys):
    assert main(["fmt", "untidy.rules"]) == 0
    assert capsys.readouterr().out == TIDY.decode()
    assert Path("untidy.rules").read_bytes() == UNTIDY


def test_it_reads_standard_input(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(UNTIDY)))
    assert main(["fmt", "-"]) == 0
    assert capsys.readouterr().out == TIDY.decode()


def test_check_names_the_files_that_would_change(capsys):
    Path("windows.rules").write_bytes(TIDY.replace(b"\n", b"\r\n"))
    assert main(["fmt", "--check", "tidy.rules", "windows.rules"]) == 0
    assert main(["fmt", "--check", "untidy.rules", "tidy.rules"]) == 1
    assert capsys.readouterr().out == "would reformat untidy.rules\n"
    assert Path("untidy.rules").read_bytes() == UNTIDY


def test_write_goes_on_past_bad_files_and_touches_only_what_changes(capsys):
    before = Path("tidy.rules").stat().st_ino
    names = ["broken.rules", "absent.rules", "untidy.rules", "tidy.rules"]
    assert main(["fmt", "--write", *names]) == 2
    errors = capsys.readouterr().err
    assert "broken.rules:1:8" in errors
    assert "absent.rules" in errors
    assert Path("broken.rules").read_bytes() == BROKEN
    assert Path("untidy.rules").read_bytes() == TIDY
    assert Path("tidy.rules").stat().st_ino == before


def test_write_refuses_a_layout_that_would_change_the_rules(monkeypatch):
    monkeypatch.setattr(
        "rulegen.language.printing.printer.format_rules", lambda _: "DEFAULT y = a\n"
    )
    assert main(["fmt", "--write", "untidy.rules"]) == 2
    assert Path("untidy.rules").read_bytes() == UNTIDY


def test_an_export_is_printed_as_rules_but_never_overwritten(capsys):
    import rulegen

    rulegen.parse("DEFAULT y = a").save("rules.json")
    saved = Path("rules.json").read_bytes()
    assert main(["fmt", "--write", "rules.json"]) == 2
    assert Path("rules.json").read_bytes() == saved
    assert main(["fmt", "rules.json"]) == 0
    assert capsys.readouterr().out == "DEFAULT y = a\n"


@pytest.mark.parametrize("words", [["tidy.rules", "untidy.rules"], ["--write", "-"]])
def test_bad_usage(words, capsys):
    assert main(["fmt", *words]) == 2
    assert capsys.readouterr().out == ""


def test_several_goals_need_no_choice(capsys):
    Path("two.rules").write_text("default a=1 default b=2")
    assert main(["fmt", "two.rules"]) == 0
    assert capsys.readouterr().out == "DEFAULT a = 1\n\nDEFAULT b = 2\n"

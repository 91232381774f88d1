import io
import json
from pathlib import Path

import pytest

from tests.learner.textbook.conftest import FEDERERA, TENNIS


def test_the_ending_chooses_the_format_and_rules_are_not_overwritten(command, tennis):
    for name, expected in [
        ("t.svg", "<!-- Written by rulegen tree -->\n" + tennis.to_svg()),
        ("t.dot", "// Written by rulegen tree\n" + tennis.to_dot()),
        ("t.rules", str(tennis.rules())),
    ]:
        assert command("tree", TENNIS, "-o", name)[:2] == (0, "")
        assert Path(name).read_text("utf-8") == expected
    for name in ("t.svg", "t.dot", "t.txt", "t.txt"):
        assert command("tree", FEDERERA, "-o", name)[0] == 0
    status, _, err = command("tree", FEDERERA, "-o", "t.rules")
    assert status == 2 and "--force" in err
    assert command("tree", TENNIS, "--criterion", "gini", "--compare", "t.rules")[0] == 0
    status, out, _ = command("tree", TENNIS, "--max-depth", 1, "--compare", "t.rules", "--json")
    assert (status, json.loads(out)["record"]["Outlook"]) in [(1, "Rainy"), (1, "Sunny")]


def test_json_and_standard_input(command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FEDERERA.read_bytes())))
    report = json.loads(command("tree", "-", "--json")[1])
    assert (report["leaves"], report["mean_questions"]) == (5, 1.5)
    assert report["nodes"][4] == {
        "parent": 3,
        "test": "Time = Afternoon",
        "splits_on": None,
        "class": "F",
        "counts": {"F": 2, "N": 1},
        "error": pytest.approx(1 / 3),
    }


def test_notices_are_notes(command):
    Path("t.csv").write_text("x,z,y\np,s,a\nq,s,b\nq,t,a\np,t,\n")
    assert "note: left out 1 row with no value" in command("tree", "t.csv")[2]


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ([], "name a table"),
        (["absent.csv"], "absent.csv"),
        ([TENNIS, "--target", "Play"], "Play"),
        ([TENNIS, "--seed", "x"], "seed must be"),
        ([TENNIS, "--max-depth", "-1"], "max_depth must be"),
        ([TENNIS, "--levels", "2"], "for pictures"),
        ([TENNIS, "--format", "svg", "--levels", "x"], "levels must be"),
        ([TENNIS, "--format", "svg", "--trace"], "needs -o"),
        ([TENNIS, "--noisy", "Wind = "], "<noisy>"),
        ([TENNIS, "--validation", FEDERERA], "Outlook"),
        ([TENNIS, "--classify", "Outlook"], "NAME=VALUE"),
        ([TENNIS, "--given", TENNIS, "--trace"], "needs --validation"),
        ([TENNIS, "--given", TENNIS, "--max-depth", "1"], "not for --given"),
        (["--given", TENNIS], "play-tennis.csv"),
        (["-", "--validation", "-"], "standard input"),
    ],
)
def test_bad_usage(command, words, problem):
    status, out, err = command("tree", *words)
    assert (status, out) == (2, "") and problem in err

"""`rulegen learn`: files, options, messages and progress."""

import io
import json
import sys
import time
from pathlib import Path

import numba
import polars as pl
import pytest

import rulegen
from rulegen.cli import output
from tests.learner.tables import from_counts, loans

TABLE = loans(200).with_columns(w=pl.col("age") / 10, one=1).select(pl.exclude("risk"), "risk")


@pytest.fixture
def learn(command):
    TABLE.write_csv("a.csv")
    return lambda *words: command("learn", "a.csv", *words)


def test_rules_go_to_the_output_and_the_summary_to_the_messages(learn):
    status, out, err = learn()
    rules = rulegen.parse(out)
    assert (status, out) == (0, str(rulegen.learn("a.csv")))
    good, bad = ((TABLE["risk"] == label).sum() for label in ("good", "bad"))
    for line in (
        "Rows 200",
        f"Target risk: good ({good}) and bad ({bad})",
        "Numbers age, debt, income, one and w",
        "Dates opened",
        "Categories housing (3)",
        f"Rules {len(rules.base.rules)} and a default",
        "5-fold cross-validation",
    ):
        assert line in " ".join(err.split())
    assert "Accuracy" not in learn("--no-estimate")[2]


def test_json_reports_the_estimate_that_was_asked_for(learn):
    loans(77, seed=1).with_columns(w=1, one=1).write_csv("new.csv")
    report = json.loads(learn("-o", "a.rules", "--json", "--test", "new.csv")[1])
    rules = rulegen.load("a.rules")
    assert (report["rows"], report["rules"]) == (200, len(rules.base.rules))
    assert report["estimate"]["accuracy"] == rules.evaluate("new.csv").accuracy
    report = json.loads(learn("-o", "b.rules", "--json", "--cv", "3")[1])
    assert report["estimate"]["basis"] == "3-fold cross-validation"
    assert json.loads(learn("-o", "c.rules", "--json", "--no-estimate")[1])["estimate"] is None


@pytest.mark.parametrize("name", ["old.rules", "old.txt", "a.csv"])
def test_nothing_is_overwritten_without_force(learn, name):
    if not Path(name).exists():
        Path(name).write_text("DEFAULT y = a\n")
    before = Path(name).read_bytes()
    status, _, err = learn("-o", name)
    assert (status, "--force" in err, Path(name).read_bytes()) == (2, True, before)
    assert learn("-o", name, "--force", "--max-rules", "x")[0] == 2
    assert Path(name).read_bytes() == before
    assert learn("-o", name, "--force", "--no-estimate")[0] == 0
    assert rulegen.parse(Path(name).read_text()).goal == "risk"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--target rsk", "'risk'"),
        ("--target risk --ignore risk", "cannot also be ignored"),
        ("--ignore incom", "'income'"),
        ("--seed -1", "seed must be a whole number, 0 or more"),
        ("--threads 0", "threads must be a whole number, 1 or more"),
        ("--size 0", "size must be a number from"),
        ("--size nan", "size must be a number from"),
        ("--size 2 --method textbook", "textbook"),
        ("--max-rules 1.5", "must be a whole number"),
        ("--max-conditions 0", "1 or more"),
        ("--min-matched many", "not 'many'"),
        ("--cv 1", "2 or more"),
        ("--cv 201", "only 200 rows"),
        ("--weight housing", "must be numbers"),
        ("--weight opened", "must be numbers"),
        ("--weight debt", "0 or more, but row"),
        ("--weight nothing", "nothing"),
        ("--group one", "too few different values"),
        ("--time one", "too few different values"),
        ("--time housing", "dates or numbers"),
        ("--time debt", "has no value in"),
        ("--cost bda good 2", "it has bad, good"),
        ("--cost bad good -1", "costs of 0 or more"),
        ("--cost bad good inf", "costs of 0 or more"),
        ("--cost bad good 0 --cost good bad 0", "no decision is better"),
        ("--min-recall 0.9", "a class and a share"),
        ("--min-recall bad=90", "from 0 to 1"),
        ("--min-recall ugly=0.9", "no class 'ugly'"),
        ("--min-recall bad=0.9 --max-rate bad=0.5", "one operating point"),
        ("--min-recall bad=0.9 --min-recall good=0.5", "one operating point"),
        ("--trace", "--method textbook"),
        ("--json", "needs -o"),
        ("--test none.csv", "none.csv"),
        ("--validation none.csv", "none.csv"),
        ("--config none.yaml", "none.yaml"),
    ],
)
def test_a_bad_option_is_refused_with_its_reason(learn, words, message):
    status, out, err = learn(*words.split())
    assert (status, out) == (2, "")
    assert err.startswith("error: ")
    assert message in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rule": 3}, "'max_rules'"),
        ({"max_rules": False}, "whole number"),
        ({"size": True}, "a number from"),
        ({"balance": "perhaps"}, "true or false"),
        ({"cost": [[0, 1], [5, 0]]}, "by actual and predicted class"),
        ({"method": "c50"}, "pooled, textbook or points"),
        ({"weight": [1, 2]}, "the name of a column"),
        ({"cv": 3, "test": TABLE}, "not both"),
    ],
)
def test_a_bad_keyword_is_refused_with_its_reason(options, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        rulegen.learn_with_summary(TABLE, **options)


@pytest.mark.parametrize("option", ["estimate", "test", "cv"])
def test_learn_points_to_the_function_that_estimates(option):
    with pytest.raises(rulegen.RulegenError, match="learn_with_summary"):
        rulegen.learn(TABLE, **{option: 3})


def test_a_config_is_the_same_as_flags_and_flags_override_it(learn):
    Path("c.yaml").write_text(
        "target: risk\nmax-rules: 1\nbalance: yes\nignore: [w, one]\ncv: 2\nseed:\n"
        "cost: {bad: {good: 2.5}}\n"
    )
    flags = "--balance --ignore w --ignore one --cv 2 --cost bad good 2.5"
    assert learn("--config", "c.yaml") == learn(*flags.split(), "--max-rules", 1)
    assert learn("--config", "c.yaml", "--max-rules", 2) == learn(*flags.split(), "--max-rules", 2)
    assert "200 test rows" in learn("--config", "c.yaml", "--test", "a.csv")[2]


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), ("No", "Yes"), ("0", "1"), ("off", "on")])
def test_classes_in_a_config_keep_their_spelling(command, no, yes):
    from_counts({"p": {no: 80, yes: 20}, "q": {no: 100}}).write_csv("a.csv")
    for text in (f"cost: {{{yes}: {{{no}: 10}}}}", f"min_recall: {{{yes}: 0.9}}"):
        Path("c.yaml").write_text(text.lower())
        rules = rulegen.parse(command("learn", "a.csv", "--config", "c.yaml", "--no-estimate")[1])
        assert [rules.decide({"x": x}).outcome for x in "pq"] == [yes, no]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_rules: [1", "bad YAML"),
        ("- 1", "expected lines such as"),
        ("max_rule: 1", "'max_rules'"),
        ("max_rules: lots", "whole number"),
        ("max_rules: 1\nmax-rules: 2", "twice"),
        ("cv: 1", "2 or more"),
        ("target: [a, b]", "single value"),
        ("cost: 5", "by actual and predicted class"),
        ("cost: {bad: {good: }}", "by actual and predicted class"),
        ("ignore: {a: b}", "names of columns"),
        ("validation: a.csv", "--validation"),
        ("seed: !!python/object:os.system x", "tags"),
    ],
)
def test_a_bad_config_is_named(learn, text, message):
    Path("c.yaml").write_text(text)
    status, out, err = learn("--config", "c.yaml")
    assert (status, out) == (2, "")
    assert err.startswith("error: c.yaml")
    assert message in err


def test_names_cannot_act_on_the_terminal(command):
    from_counts({"p": {"a\x1b[2J": 50, "b": 1}}).rename({"x": "\x1b]0;x"}).write_csv("a.csv")
    status, out, err = command("learn", "a.csv")
    assert (status, "\x1b" in out + err) == (0, False)


def test_every_stage_is_reported():
    steps = []
    rulegen.learn_with_summary(TABLE, cv=2, progress=steps.append)
    for stage in ("reading", "tree 1 of", "selecting", "estimating accuracy (2 of 2)"):
        assert any(stage in step for step in steps)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_long_work_and_compiling_are_shown(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    with output.showing_progress() as step:
        step("short work")
    assert not stream.getvalue()

    def wait_for(text):
        deadline = time.monotonic() + 30
        while text not in stream.getvalue():
            assert time.monotonic() < deadline
            time.sleep(0.001)

    for name in ("_PATIENCE", "_TICK", "_LOG_INTERVAL"):
        monkeypatch.setattr(output, name, 0.001)
    with output.showing_progress() as step:
        numba.njit(lambda: 1)()
        wait_for("compiling")
        step("growing")
        wait_for("growing")
    assert stream.getvalue().endswith(" \r" if is_terminal else "growing\n")

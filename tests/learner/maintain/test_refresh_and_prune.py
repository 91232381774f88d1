"""`refresh` and `prune`."""

import json
from pathlib import Path

import polars as pl
import pytest

import rulegen
from rulegen.language.printing.printer import format_condition
from tests import reference
from tests.learner.textbook import naive

RULES = """\
# The header stays.
TARGET y: {a, b, c}

RULE weak:  # so does this
  IF u = k
  THEN y = b
  BECAUSE "A hunch"

RULE long:
  IF kind = plain
  # and this, though its line goes
  AND 0 <= m < 40
  AND v = t
  THEN y = a

PINNED RULE policy:
  IF w = p
  AND m >= 0
  AND n <= 3
  THEN y = b

IF u = l THEN y = c
IF w = p AND v = s AND 3 < n <= 100 THEN y = c
DEFAULT y = b

IF w != p AND m >= 0 THEN kind = plain
DEFAULT kind = special
"""
ROWS = naive.random_rows(0, 900)
TABLE = naive.frame(ROWS)


def conditions(rules):
    return [format_condition(rule.condition) for rule in rules.base.rules]


@pytest.fixture
def files(command):
    Path("my.rules").write_text(RULES)
    TABLE.write_csv("rows.csv")
    return "my.rules", "rows.csv"


def test_refresh_counts_as_the_reference_does_and_changes_nothing_else():
    old = rulegen.parse(RULES)
    new = rulegen.refresh(old, TABLE)
    assert conditions(new) == conditions(old)
    goal, deciders = new.base.lists["y"], [reference.decide(old.base, row).rule for row in ROWS]
    assert [d.measures.decided for d in goal.deciders] == list(map(deciders.count, goal.labels))
    matched = [row["y"] for row in ROWS if row["u"] == "k"]
    assert goal.rules[0].measures.smoothed == round(
        (matched.count("b") + 1) / (len(matched) + 2), 4
    )
    assert str(rulegen.refresh(new, TABLE)) == str(new)
    assert "stale" not in str(rulegen.check(new))


def test_order_sorts_only_between_pinned_rules():
    new, summary = rulegen.refresh_with_summary(rulegen.parse(RULES), TABLE, order=True)
    rules = new.base.rules
    assert [rule.name for rule in rules[:3]] == ["long", "weak", "policy"]
    assert conditions(new)[3:5] == ["w = p AND v = s AND 3 < n <= 100", "u = l"]
    assert rules[0].measures.decided == rules[0].measures.matched
    assert summary.moved == 4 and summary.accuracy_after == new.evaluate(TABLE).accuracy
    assert summary.accuracy_before == rulegen.parse(RULES).evaluate(TABLE).accuracy


def test_prune_drops_bounds_one_by_one_and_leaves_pinned_rules_and_other_lists():
    new = rulegen.prune(rulegen.parse(RULES), TABLE)
    assert conditions(new) == [
        "u = k",
        "kind = plain AND v = t",
        "w = p AND m >= 0 AND n <= 3",
        "u = l",
        "w = p AND v = s AND n > 3",
        "w != p AND m >= 0",
    ]
    for kept in ("The header stays", "so does this", "though its line goes", "A hunch"):
        assert kept in str(new)
    assert str(rulegen.prune(new, TABLE)) == str(new)
    with pytest.warns(UserWarning, match="less accurate"):
        assert conditions(rulegen.prune(new, TABLE, max_conditions=1))[1] == "kind = plain"


def test_a_tie_drops_the_first_name_and_a_rule_without_rows_stays():
    table = pl.DataFrame({"b": [1, 0], "a": [1, 0], "y": ["yes", "no"]})
    rules = rulegen.parse("IF b = 1 AND a = 1 THEN y = yes\nIF a = 7 AND b = 0 THEN y = no")
    assert conditions(rulegen.prune(rules, table)) == ["b = 1", "a = 7 AND b = 0"]


def test_pruning_takes_no_rows_from_a_pinned_rule():
    table = pl.DataFrame({"a": [1, 1, 0], "b": [1, 0, 1], "y": ["yes", "yes", "no"]})
    rules = rulegen.parse(
        "RULE r: IF a = 1 AND b = 1 THEN y = yes PINNED RULE p: IF b = 0 THEN y = no"
    )
    new, summary = rulegen.prune_with_summary(rules, table)
    assert conditions(new) == conditions(rules)
    assert summary.notices == ("r is left whole: pruned, it would overrule PINNED p",)


def test_harm_to_the_whole_file_and_repeated_rules_are_reported():
    table = pl.DataFrame({"a": [1] * 5, "b": [1, 1, 0, 0, 0], "y": list("ynyyn")})
    table = table.with_columns(c=pl.Series([0, 0, 0, 0, 1]))
    rules = rulegen.parse(
        "IF a = 1 AND b = 1 THEN y = y\nIF c = 1 THEN y = n\n"
        "IF c = 1 AND a = 1 THEN y = n\nDEFAULT y = y"
    )
    new, summary = rulegen.prune_with_summary(rules, table)
    assert (len(new), summary.accuracy_before, summary.accuracy_after) == (3, 0.8, 0.6)
    assert "#3 (as #2)" in summary.notices[0] and "less accurate" in summary.notices[1]


def test_weights_steer_accuracy_and_pruning_but_not_counts():
    table = pl.DataFrame(
        {"a": [1, 1, 1, 0], "b": [1, 1, 0, 1], "y": list("pnpn"), "k": [9, 1, 2, 4]}
    )
    table = pl.concat([table, pl.DataFrame({"a": [1], "b": [0], "y": ["n"], "k": [1]})])
    rules = rulegen.parse("IF a = 1 AND b = 1 THEN y = p")
    assert conditions(rulegen.prune(rules, table)) == ["a = 1"]
    weighted = rulegen.prune(rules, table, weight="k")
    measures = weighted.base.rules[0].measures
    assert conditions(weighted) == conditions(rules)
    assert (measures.matched, measures.correct, measures.smoothed) == (2, 1, None)
    assert measures.weighted > 0.7


def test_labels_under_another_name_missing_or_foreign():
    labels = [None, "zebra", *TABLE["y"][2:]]
    table = TABLE.drop("y").with_columns(label=pl.Series(labels))
    _, summary = rulegen.refresh_with_summary(
        rulegen.parse(RULES), table, target="label", balance=True
    )
    assert summary.rows == len(ROWS) - 1
    assert "1 row with no value" in str(summary) and "1 label outside" in str(summary)
    with pytest.raises(rulegen.DataError, match="is a class of the rules"):
        rulegen.refresh(rulegen.parse(RULES), table.with_columns(y=pl.lit("zebra")))
    with pytest.raises(rulegen.RulegenError, match="refresh has no option 'max_rules'"):
        rulegen.refresh(rulegen.parse(RULES), TABLE, max_rules=3)


def test_a_column_named_as_a_step_of_the_chain_gives_its_labels():
    old = rulegen.parse(RULES)
    assert rulegen.refresh(old, TABLE).base.rules[-1].measures.correct is None
    measures = (
        rulegen.refresh(old, TABLE.with_columns(kind=pl.lit("plain"))).base.rules[-1].measures
    )
    assert measures.correct == measures.matched > 0


@pytest.mark.parametrize("name", ["refresh", "prune"])
def test_the_file_is_printed_unless_told_otherwise(command, files, name):
    status, printed, err = command(name, *files)
    assert (status, Path("my.rules").read_text()) == (0, RULES) and "900 rows" in err
    assert command(name, *files, "-o", "new.json")[:2] == (0, "")
    assert rulegen.load("new.json") == rulegen.parse(printed)
    assert json.loads(command(name, *files, "--write", "--json")[1])["rows"] == 900
    assert Path("my.rules").read_text() == printed


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["-o", "my.rules"], "--force"),
        (["-o", "rows.csv"], "--force"),
        (["--write", "-o", "new.rules"], "not both"),
        (["--json"], "needs --write or -o"),
        (["--write", "--target", "absent"], "absent"),
        (["--write", "--weight", "u"], "must be numbers"),
        (["--write", "--cost", "a", "z", "2"], "no class 'z'"),
    ],
)
def test_a_refusal_leaves_the_file_alone(command, files, words, problem):
    status, out, err = command("prune", *files, *words)
    assert (status, out, Path("my.rules").read_text()) == (2, "", RULES) and problem in err


def test_an_edit_saved_meanwhile_is_not_overwritten(command, files, monkeypatch):
    refresh = rulegen.refresh_with_summary

    def edited_meanwhile(*args, **options):
        Path("my.rules").write_text(RULES + "# an afterthought\n")
        return refresh(*args, **options)

    monkeypatch.setattr("rulegen.api.maintaining.refresh_with_summary", edited_meanwhile)
    assert command("refresh", *files, "--write")[0] == 2
    assert Path("my.rules").read_text() == RULES + "# an afterthought\n"


@pytest.mark.parametrize(
    ("method", "order"),
    [
        ([], "  a  2/2 = 1.0000\n  b  8/9 = 0.8889"),
        (["--method", "textbook"], "  a  2/2 = 1.0000\n  b  8/9 = 0.8889"),
        (["--method", "pooled"], "  b  (8 + 1)/(9 + 2) = 0.8182\n  a  (2 + 1)/(2 + 2) = 0.7500"),
    ],
)
def test_prune_orders_by_the_figures_that_it_shows(command, method, order):
    Path("t.csv").write_text("p,q,y\n1,0,yes\n1,1,yes\n" + "0,1,no\n" * 8)
    Path("t.rules").write_text("RULE b: IF q = 1 THEN y = no\nRULE a: IF p = 1 THEN y = yes")
    _, out, _ = command("prune", "t.rules", "t.csv", "--order", "--trace", "--write", *method)
    assert f"Order by accuracy\n{order}\n" in out
    names = [line.split()[0] for line in order.splitlines()]
    assert [rule.name for rule in rulegen.load("t.rules").base.rules] == names


def test_what_pruning_stops_using_is_still_known():
    text = (
        "IF a = 1 THEN kind = odd\nIF b = 1 AND c = 1 AND kind = odd THEN y = yes\nDEFAULT y = no"
    )
    table = pl.DataFrame({"a": [1, 1], "b": [1, 1], "c": [1, 0], "y": ["yes", "no"]})
    new = rulegen.parse(str(rulegen.prune(rulegen.parse(text), table)))
    assert (new.goal, new.inputs) == ("y", ("c",))
    assert not rulegen.run_cases(
        new, [{"facts": {"a": 1, "b": 1, "c": 1}, "expect": "yes"}]
    ).failures


def test_referred_rows_cost_nothing_and_are_not_among_those_that_cost_is_a_mean_of():
    rows = pl.DataFrame({"x": [0, 0, 1, 1, 2, 2], "y": [*"ababab"], "w": [1, 2, 3, 4, 5, 6]})
    rules = rulegen.parse(
        "LEARNED weight w, cost {b: {a: 4}}\n"
        "PINNED IF x = 2 THEN y = refer\nIF x = 1 THEN y = b\nDEFAULT y = a"
    )
    new, summary = rulegen.refresh_with_summary(rules, rows)
    assert summary.figures[0].name == "Cost a row"
    assert summary.figures[0].after == pytest.approx((2 * 4 + 3) / 10)
    assert summary.figures[0].after == pytest.approx(new.evaluate(rows).mean_cost)


def test_a_refusal_says_that_nothing_was_written(command, files):
    Path("my.rules").write_text(text := f"{RULES}LEARNED max_rules 1\n")
    status, _, err = command("refresh", *files, "--write")
    assert (status, Path("my.rules").read_text()) == (2, text)
    assert "nothing was written to my.rules" in err


def test_a_bad_share_is_shown_as_it_was_typed(command, files):
    assert command("refresh", *files, "--max-rate", "a=10%")[2].endswith("not 'a=10%'\n")


def test_one_bound_replaces_the_other_with_a_note():
    rules = rulegen.parse(f"{RULES}LEARNED min_recall {{a: 0.1}}\n")
    new, summary = rulegen.revise_with_summary(rules, TABLE, estimate=False, max_rate={"a": 0.9})
    assert "min_recall" not in new.base.learned
    assert any("replaces the file's min_recall" in notice for notice in summary.notices)


def test_revise_has_no_estimate_to_skip():
    with pytest.raises(rulegen.RulegenError, match="revise has no option 'estimate'"):
        rulegen.revise(rulegen.parse(RULES), TABLE, estimate=False)


@pytest.mark.parametrize(("given", "cost"), [("aabbcc", 0), ("aabbcb", 1), ("abbbca", 6)])
def test_cost_weighted_accuracy_is_the_share_of_the_greatest_cost_that_is_avoided(given, cost):
    rules = rulegen.parse("IF x = a THEN y = a\nIF x = b THEN y = b\nDEFAULT y = c")
    table = pl.DataFrame({"x": list(given), "y": list("aabbcc")})
    _, summary = rulegen.refresh_with_summary(rules, table, cost={"c": {"a": 5}})
    assert summary.accuracy_after == pytest.approx(1 - cost / (4 * 1 + 2 * 5))


@pytest.mark.parametrize("command", [rulegen.refresh_with_summary, rulegen.prune_with_summary])
def test_a_table_without_the_class_gives_no_recall(command):
    rules = rulegen.parse("LEARNED min_recall {bad: 0.9}\nIF x > 1 THEN y = bad\nDEFAULT y = good")
    _, summary = command(rules, pl.DataFrame({"x": [0, 1, 2], "y": ["good"] * 3}))
    assert summary.figures[0] == ("Recall of bad", None, None)


@pytest.mark.parametrize(
    ("condition", "longest", "left"),
    [
        ("x < 5 AND x != -9 AND z > 0", 2, "x < 5 AND x != -9"),
        ("x < 5 AND x != -9 AND z > 0", 1, "x < 5 AND x != -9"),
        ("x < 5 AND x NOT IN (-9, -8) AND x < 8", 2, "x < 5 AND x NOT IN (-9, -8)"),
        ("x < 8 AND x != -9 AND u = k", 2, "u = k"),
    ],
)
def test_prune_takes_a_bound_and_its_special_codes_for_one_precondition(condition, longest, left):
    rows = [(x, z, "k" if 0 <= x < 5 else "l") for x in (-9, *range(10)) for z in (0, 1)]
    table = pl.DataFrame(rows, schema=["x", "z", "u"], orient="row")
    table = table.with_columns(y=pl.col("u").replace({"k": "a", "l": "b"}))
    codes = "-9, -8" if "-8" in condition else "-9"
    rules = rulegen.parse(
        f"LEARNED special {{x: ({codes})}}\nIF {condition} THEN y = a\nDEFAULT y = b"
    )
    pruned, summary = rulegen.prune_with_summary(rules, table, max_conditions=longest)
    assert f"IF {left} THEN" in " ".join(str(pruned).split())
    assert not summary.notices

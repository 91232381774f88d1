import json
from random import Random

import polars as pl
import pytest

import rulegen
from rulegen.cli.main import main
from tests.analysis.brute_force import edited, every_record, outcome, random_base
from tests.analysis.test_check import pigeonholes
from tests.strategies import frame_of

A = "RULE a: IF age < 25 AND city = Rome THEN y = no\n"
B = "RULE b: IF income > 100 THEN y = yes\n"
C = "RULE c: IF city IN (Oslo, Bern) THEN y = no\n"
END = "DEFAULT y = maybe\n"


def compared(old, new, data=None, **options):
    return rulegen.diff(rulegen.parse(old), rulegen.parse(new), data, **options)


@pytest.mark.parametrize(
    ("new", "changes"),
    [
        (A + B + C + END, []),
        ("# note\nif not age >= 25 and city in (Rome) then y = no\n" + B + C + END, []),
        (A + C + END, [("removed", "b", None)]),
        (A + B + C + "IF age > 90 THEN y = no\n" + END, [("added", None, "#4")]),
        (C + A + B + END, [("moved", "c", "c")]),
        (A.replace("25", "30") + B + C + END, [("recut", "a", "a")]),
        (A + B + C.replace(", Bern", "").replace("c:", "d:") + END, [("recut", "c", "d")]),
        (A + B.replace("yes", "no") + C + END, [("changed", "b", "b")]),
        (A + B.replace("100", "100 AND age > 30") + C + END, [("changed", "b", "b")]),
        (A + B.replace("income", "debt") + C + END, [("changed", "b", "b")]),
        (A + B + C, [("removed", "DEFAULT", None)]),
    ],
)
def test_changes_are_named_and_the_witness_is_real(new, changes):
    difference = compared(A + B + C + END, new)
    assert [(c.kind, c.old_rule, c.new_rule) for c in difference.changes] == changes
    assert difference.equivalent == (not changes)
    if witness := difference.witness:
        was, now = (rulegen.parse(text).decide(witness.record) for text in (A + B + C + END, new))
        assert (was.outcome, was.rule) == (witness.old_outcome, witness.old_rule)
        assert (now.outcome, now.rule) == (witness.new_outcome, witness.new_rule)
        assert was.outcome != now.outcome


@pytest.mark.parametrize(
    ("new", "move"),
    [
        (C + A + B, "moved rule c above rule a"),
        (B + C + A, "moved rule a below rule c"),
        ("IF w > 1 THEN y = no\n" + B + A, "moved rule b above rule a"),  # still in place 2
    ],
)
def test_a_move_names_the_rule_that_it_passed(new, move):
    changes = compared(A + B + C + END, new + END).changes
    assert [str(c).splitlines()[0] for c in changes if c.kind == "moved"] == [move]


def test_different_rules_can_be_equivalent():
    old = "IF x > 1 THEN s = big IF s = big OR w > 1 THEN y = a DEFAULT y = b"
    difference = compared(old, "IF w > 1 THEN y = a IF x > 1 THEN y = a DEFAULT y = b")
    assert difference.equivalent is True
    assert difference.changes


def test_a_difference_on_missing_values_alone_is_called_so():
    difference = compared("IF x > 5 THEN y = a DEFAULT y = b", "IF x <= 5 THEN y = b DEFAULT y = a")
    assert difference.witness.record == {"x": None}
    assert "missing or unseen" in difference.verdict


@pytest.mark.parametrize(
    ("old", "new", "test", "is_same"),
    [
        ("{p, q}", "{p, q, r}", "x != p", False),
        ("{p, q}", "{p, q, r}", "x = p", True),
        ("{p, q}", "{Q, p}", "x != p", True),
        ("{p, q}", "text", "x != p", False),
        ("{p, q}", "{p, q} READ case exact", "x = p", False),
        ("{p, q}", '{p, q} READ missing ("none")', "x IS MISSING", False),
        ("number", 'number READ missing ("-999")', "x < 5", False),
        ("number", 'number READ missing ("-999")', "x > 5", True),
    ],
)
def test_declarations_count(old, new, test, is_same):
    texts = [f"INPUT x: {kind}\nIF {test} THEN y = a DEFAULT y = b" for kind in (old, new)]
    difference = compared(*texts)
    assert difference.equivalent is is_same
    assert [change.kind for change in difference.changes] == ["changed"]
    if not is_same:
        outcomes = {rulegen.parse(t).decide(difference.witness.record).outcome for t in texts}
        assert outcomes == {"a", "b"}


def test_a_long_set_of_categories_shows_only_its_changes():
    shared = ", ".join(f"value_{number}" for number in range(40))
    rules = "IF x = value_1 THEN y = a"
    [change] = compared(
        f"INPUT x: {{{shared}}} {rules}", f"INPUT x: {{{shared}, n}} {rules}"
    ).changes
    assert change.old == "INPUT x: {}  # and 40 categories that both files have"
    assert change.new == "INPUT x: {n}  # and 40 categories that both files have"


def test_an_input_of_another_type_is_a_difference():
    difference = compared("IF x > 1 THEN y = a", "IF x = red THEN y = a")
    assert difference.equivalent is False
    assert "'x'" in difference.verdict


def test_the_budget_can_leave_it_open():
    old = pigeonholes(5)
    new = old.replace("y = fits", "y = open")
    assert compared(old, new, budget=20).equivalent is None
    assert compared(old, new).equivalent is True


def test_changed_rows_and_accuracy_agree_with_the_interpreter():
    for seed in range(60):
        random = Random(seed)
        old = random_base(random)
        new = edited(random, old)
        if not new.inputs.keys() <= old.inputs.keys() or not old.inputs:
            continue
        records = random.choices(every_record(old), k=50)
        labels = random.choices(["p", "q", "r", None], k=50)
        frame = frame_of(old, records).with_columns(goal=pl.Series(labels))
        impact = rulegen.diff(rulegen.RuleSet(old), rulegen.RuleSet(new), frame).impact
        was, now = ([outcome(base, record) for record in records] for base in (old, new))
        expected = {row + 1: (was[row], now[row]) for row in range(50) if was[row] != now[row]}
        assert {r: (f.old_outcome, f.new_outcome) for f in impact.flows for r in f.rows} == expected
        old_right, new_right = (
            sum(label is not None and o == label for o, label in zip(found, labels, strict=True))
            for found in (was, now)
        )
        assert impact.new_accuracy == pytest.approx(new_right / (50 - labels.count(None)))
        assert sum(flow.fixed - flow.broken for flow in impact.flows) == new_right - old_right


def test_the_command_traces_a_change_through_a_chain(tmp_path, capsys):
    text = "RULE step: IF x > 5 THEN s = big\nRULE top: IF s = big THEN y = a\nDEFAULT y = b"
    old, new, data = (tmp_path / name for name in ("old.rules", "new.rules", "data.csv"))
    old.write_text(text)
    new.write_text(text.replace("5", "7"))
    data.write_text("x,y\n1,b\n6,b\n7,b\n9,a\n")
    assert main(["diff", str(old), str(old)]) == 0
    assert main(["diff", str(old), str(new), "--data", str(data)]) == 1
    assert "50.00% to 100.00%" in capsys.readouterr().out
    main(["diff", str(old), str(new), "--data", str(data), "--json"])
    [flow] = json.loads(capsys.readouterr().out)["data"]["flows"]
    assert (flow["old_rule"], flow["new_rule"], flow["through"]) == ("top", "DEFAULT", ["s"])
    assert (flow["rows"], flow["fixed"], flow["broken"]) == ([3, 4], 2, 0)  # as in a sheet


def test_classes_and_categories_are_spelt_as_in_the_file():
    old = "INPUT x: {1, 2}\nIF x = 1 THEN y = 1\nDEFAULT y = 0"
    text = str(compared(old, old.replace("x = 1", "x = 2"), pl.DataFrame({"x": [1, 2]})))
    assert "- IF x = 1 THEN y = 1" in text and "example: x = 1\n  old: 1 (#1)" in text
    assert '"' not in text


def test_rules_of_many_brackets_get_a_verdict_on_a_small_budget():
    random = Random(0)

    def bracket():
        tests = (f"x{n} {random.choice('<>')} {random.randrange(100)}" for n in range(20))
        return f"({' OR '.join(random.sample(list(tests), 2))})"

    def text(rules):
        lines = (f"IF {' AND '.join(parts)} THEN y = {outcome}\n" for parts, outcome in rules)
        return "".join(lines) + END

    rules = [([bracket() for _ in range(7)], "ab"[place % 2]) for place in range(50)]
    reworded = [(parts[::-1], outcome) for parts, outcome in rules]
    alike = [(parts, "a") for parts, _ in rules]
    assert compared(text(rules), text(reworded), budget=1).equivalent is True
    assert compared(text(alike), text(alike[::-1]), budget=1).equivalent is True
    witness = compared(text(rules), text(rules[:-1]), budget=20_000).witness
    assert rulegen.parse(text(rules)).decide(witness.record).rule == "#50"


SCORECARD = """
TARGET class: {good, bad}
OUTPUT score: number
OUTPUT probability: number
RULE p1: IF duration > 24 THEN score += 6
RULE p2: IF checking = none THEN score -= 15
RULE p3: IF age < 25 THEN score += 2
LET probability = 1 / (1 + exp(-(score - 8) / 10))
RULE high: IF score >= 8 THEN class = bad
DEFAULT class = good
"""


def test_a_change_of_points_is_shown_with_a_record_that_it_turns():
    data = pl.DataFrame({"duration": [30, 30, 6], "checking": ["low"] * 3, "age": [20, 40, 20]})
    difference = compared(SCORECARD, SCORECARD.replace("+= 6", "+= 5"), data)
    assert [(c.kind, c.new) for c in difference.changes] == [
        ("changed", "IF duration > 24 THEN score += 5")
    ]
    assert (difference.witness.old_outcome, difference.witness.new_outcome) == ("bad", "good")
    assert difference.witness.outputs["score"] == (8, 7)
    assert "old: bad (high), score = 8" in str(difference)
    assert "score changes on 2 rows, by -1; for example row 1, 2." in str(difference)
    assert [(flow.rows, flow.through) for flow in difference.impact.flows] == [((1,), ("score",))]


def test_rows_that_a_score_turns_are_told_from_those_that_only_a_threshold_turns():
    text = "IF a > 0 THEN s += 2\nIF b > 0 THEN s += 2\nIF s >= 2 THEN y = bad\nDEFAULT y = good"
    edited = text.replace("a > 0 THEN s += 2", "a > 0 THEN s += 1").replace(">= 2", ">= 3")
    flows = compared(text, edited, pl.DataFrame({"a": [1, 0, 1], "b": [0, 1, 0]})).impact.flows
    assert [(flow.rows, flow.through) for flow in flows] == [((1, 3), ("s",)), ((2,), ())]


def test_a_score_can_change_where_the_outcome_cannot():
    difference = compared(SCORECARD, SCORECARD.replace("-= 15", "-= 12"))
    assert difference.verdict == "Not equivalent: the outcome never changes, but 'score' does."


def test_the_order_of_points_is_no_change_and_neither_is_splitting_a_rule():
    lines = SCORECARD.split("\n")
    lines[4], lines[6] = lines[6], lines[4]
    difference = compared(SCORECARD, "\n".join(lines))
    assert (difference.changes, difference.equivalent) == ((), True)
    halves = "IF 1 < x <= 5 THEN s += 2 IF x > 5 THEN s += 2"
    assert compared("IF x > 1 THEN s += 2", halves).equivalent is True


RATIO = "IF debt / income > 0.4 THEN y = no DEFAULT y = yes"


def test_naming_a_formula_changes_nothing_and_moving_its_threshold_does():
    named = "LET dti = debt / income IF dti > 0.4 THEN y = no DEFAULT y = yes"
    assert compared(RATIO, named).equivalent is True
    record = compared(RATIO, named.replace("0.4", "0.41")).witness.record
    assert 0.4 < record["debt"] / record["income"] <= 0.41


def test_formulas_that_only_algebra_could_equate_are_undecided():
    difference = compared("LET y = max(a, b)", "LET y = -min(-a, -b)")
    assert (difference.equivalent, difference.witness) == (None, None)
    assert difference.verdict.startswith("Undecided whether 'y' can differ")


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("round(b * 0.2, 2)", "round(b * 0.2, 3)"),
        ("round(b * 0.2, 2)", "round(b * 0.2, 1)"),
        ("round(b * 0.2, 2) + round(b * 0.1, 2)", "round(b * 0.3, 2)"),
        ("round(a * 0.2, 2) + round(b * 0.2, 2)", "round((a + b) * 0.2, 2)"),
    ],
)
def test_a_change_in_how_pennies_are_rounded_gets_an_example(was, now):
    old, new = (rulegen.parse(f"LET y = {formula}") for formula in (was, now))
    record = rulegen.diff(old, new).witness.record
    assert abs(old.decide(record).outcome - new.decide(record).outcome) > 0.0005


def test_lists_differ_by_their_items_and_their_order():
    one, two = 'IF a > 1 THEN why += "A"\n', 'IF b > 1 THEN why += "B"\n'
    assert compared(one + two, two + one).witness.outputs == {"why": (("A", "B"), ("B", "A"))}
    was, now = compared(one + two, one).witness.outputs["why"]
    assert was == (*now, "B")
    exclusive = two.replace("b > 1", "a < 1")
    assert compared(one + exclusive, exclusive + one).equivalent is True


def test_a_rule_with_several_conclusions_is_one_change():
    text = "TARGET y: {a, b} OUTPUT fee: number IF x > 1 THEN y = a, fee = 0 DEFAULT y = b, fee = 9"
    [change] = compared(text, text.replace("> 1", "> 2")).changes
    assert (change.kind, change.new) == ("recut", "IF x > 2 THEN y = a, fee = 0")


def test_a_quantity_is_compared_by_its_error():
    text = "TARGET price: number IF area > 50 THEN price += 10 DEFAULT price = 100"
    data = pl.DataFrame({"area": [40, 60], "price": [100, 120]})
    impact = compared(text, text.replace("= 10 ", "= 20 "), data).impact
    assert (impact.changed, impact.old_mae, impact.new_mae) == (1, 5, 0)
    assert "goes from 5 to 0, and RMSE from 7.071 to 0." in str(impact)
    assert "by +49,990;" in str(compared(text, text.replace("= 10 ", "= 50000 "), data).impact)
    assert "by -1,244.67;" in str(compared(text, text.replace("= 10 ", "= -1234.67 "), data).impact)


@pytest.mark.parametrize(
    ("text", "was", "now"),
    [
        ("IF a IS KNOWN AND b IS KNOWN THEN u = `a` DEFAULT y = `u`", "`a`", "`b`"),
        ("IF x > 1 THEN y = `a` DEFAULT y = `b`", "1", "2"),
        ("IF x > 1 THEN y = `a` DEFAULT y = MISSING", "MISSING", "`a`"),
        ("INPUT a: text DEFAULT y = `a`", "text", 'text READ missing ("n.d.")'),
        ("INPUT a: {p, q} TARGET y: text DEFAULT y = `a`", "q}", "q, r}"),
        ("IF a = Foo THEN y = Foo DEFAULT y = `a`", "y = Foo", "y = `a`"),
        ("INPUT a: text IF a = Foo THEN y = z DEFAULT y = `a`", "text",
         "text READ case any"),
        ("INPUT a: number LET y = a * 2", "number", 'number READ missing ("-999")'),
    ],
)  # fmt: skip
def test_an_edit_to_what_is_copied_has_an_example(text, was, now):
    old, new = rulegen.parse(text), rulegen.parse(text.replace(was, now))
    record = rulegen.diff(old, new).witness.record
    assert old.decide(record).outcome != new.decide(record).outcome


def test_an_edit_among_more_text_tests_than_are_tried_is_left_open():
    tests = " AND ".join(f'x CONTAINS "{letter}"' for letter in "abcdefghijklmn")
    old = f"IF {tests} THEN y = hit DEFAULT y = miss"
    assert compared(old, old.replace('"n"', '"z"')).equivalent is None
    assert compared(old, old).equivalent
    assert compared(old, old.replace("miss", "other")).equivalent is False


@pytest.mark.parametrize(
    ("text", "was", "now"),
    [
        ('IF a STARTS WITH "x" THEN y = p', 'STARTS WITH "x"', '= "x-"'),
        ('IF a STARTS WITH "x" AND b STARTS WITH "x" THEN y = `a`', "`a`", "`b`"),
        ('IF a STARTS WITH "x" AND b STARTS WITH "x" THEN y = p', "IF", "IF a = `b` AND"),
        ('IF a CONTAINS "x" AND b CONTAINS "y" AND a = `b` THEN y = p DEFAULT y = q', "p", "q"),
    ],
)
def test_one_text_that_passes_a_test_does_not_speak_for_all(text, was, now):
    assert not compared(text, text.replace(was, now)).equivalent


def test_the_example_of_any_other_text_stays_apart_from_those_that_stand_for_tests():
    old = 'IF a ENDS WITH "9" THEN y = z IF a IS KNOWN THEN y = `a`'
    assert compared(old, old.replace("`a`", '"-"')).equivalent is False


@pytest.mark.parametrize(
    ("kind", "setting"),
    [
        ("number", 'unit "%"'),
        ("number", 'decimal ","'),
        ("number", 'missing ("tbc")'),
        ("date", 'dates "day-first"'),
        ("date", 'missing ("never")'),
    ],
)
def test_adding_or_removing_a_notation_is_a_difference(kind, setting):
    texts = [f"INPUT x: {kind} {read} LET y = x + 1" for read in ("", f"READ {setting}")]
    for old, new in (texts, texts[::-1]):
        assert "'x' is read differently" in compared(old, new).verdict


@pytest.mark.parametrize(
    ("kind", "was", "now", "is_alike"),
    [
        ("number", '"nil": 2', '"NIL": 2.0', True),
        ("number", '"9": 0', '"9.0": 0', True),
        ("number", '"nil": 2', '"nil": 3', False),
        ("boolean", '"UC": True', '"uc": true', True),
        ("{home, shop}", '"D": home', '"d": home', True),
        ("{home, shop}", '"D": home', '"D": shop', False),
        ("text", '"D": home', '"d": home', False),
    ],
)
def test_read_values_are_compared_by_what_they_do(kind, was, now, is_alike):
    text = "INPUT x: {} READ values {{{}}} IF x IS KNOWN THEN y = a"
    assert compared(text.format(kind, was), text.format(kind, now)).equivalent is is_alike


@pytest.mark.parametrize(
    "kind", ['boolean READ missing ("pending")', "{True, False, pending}", "text"]
)
@pytest.mark.parametrize("declared", ["INPUT x: boolean", ""])
def test_a_spelling_that_a_boolean_refuses_is_a_difference(kind, declared):
    rules = "IF x = True THEN y = a IF x IS MISSING THEN y = b DEFAULT y = c"
    more = "IF x = pending THEN y = c" * (kind == "text")
    texts = f"{declared} {rules}", f"INPUT x: {kind} {rules} {more}"
    for old, new in (texts, texts[::-1]):
        assert compared(old, new).equivalent is False
        assert compared(old, new.replace("y = a", "y = d")).witness


@pytest.mark.parametrize(
    ("old", "new", "row"),
    [
        (("date", "2024-01-01"), ("number", "19723"), 2),
        (("text", "a"), ("number", "1"), 2),
        (("{a, b}", "a"), ("date", "2024-01-01"), 2),
        (("{a, b}", "a"), ("text", "`t`"), 3),
    ],
)
def test_a_result_with_a_new_type_changes_only_where_its_value_does(old, new, row):
    text = "OUTPUT y: {} IF x > 1 THEN y = {} IF t IS KNOWN THEN z = c"
    data = pl.DataFrame({"x": [0, 2, 2], "t": ["a", "a", "b"]}).head(row)
    shifts = compared(text.format(*old), text.format(*new), data).impact.shifts
    assert [(shift.rows, shift.mean) for shift in shifts] == [((row,), None)]


def test_rows_settle_an_outcome_that_the_search_left_open():
    old = "TARGET y: {p, q} OUTPUT z: number LET z = 1 DEFAULT y = q"
    new = old.replace("1", "2") + " IF a * b = 102947 AND a * a + b * b = 62710730 THEN y = p"
    assert "could not tell" in compared(old, new, budget=100).verdict
    verdict = compared(old, new, pl.DataFrame({"a": [7919], "b": [13]}), budget=100).verdict
    assert verdict == "Not equivalent: the outcome changes on rows of the table, and 'z' does."


@pytest.mark.parametrize(("declared", "named"), [("text", "text"), ("boolean", "a boolean")])
@pytest.mark.parametrize(
    "rules", ["OUTPUT x: {} DEFAULT x = MISSING", "INPUT x: {} OUTPUT y: {} DEFAULT y = `x`"]
)
def test_a_changed_type_is_named_as_it_was_declared(rules, declared, named):
    verdict = compared(rules.replace("{}", declared), rules.replace("{}", "date")).verdict
    assert f"is {named} in one file and a date in the other" in verdict


def test_a_result_that_becomes_a_boolean_is_a_difference():
    old = 'OUTPUT y: text DEFAULT y = "True"'
    assert "is a boolean in one file" in compared(old, old.replace("text", "boolean")).verdict


@pytest.mark.parametrize(("name", "kinds"), [("r1", ["removed", "added"]), ("audit", ["changed"])])
def test_in_a_learned_file_only_a_given_name_marks_the_same_rule(name, kinds):
    old = f"LEARNED method pooled RULE {name}: IF income > 100 THEN y = yes {END}"
    assert [change.kind for change in compared(old, old.replace("income", "debt")).changes] == kinds


def test_a_row_that_either_file_refers_is_neither_fixed_nor_broken():
    plain = "IF x = 1 THEN y = b\nDEFAULT y = a"
    files = [rulegen.parse(text) for text in (plain, "PINNED IF x = 2 THEN y = refer\n" + plain)]
    rows = pl.DataFrame({"x": [0, 1, 2, 2], "y": [*"abab"]})
    for old, new in (files, files[::-1]):
        [flow] = rulegen.diff(old, new, rows).impact.flows
        assert (len(flow.rows), flow.fixed, flow.broken) == (2, 0, 0)


@pytest.mark.parametrize(
    ("rules", "old", "new"),
    [
        ('IF c STARTS WITH "E" THEN y = a', "INPUT c: text READ case any", "INPUT c: text"),
        ("IF c > m THEN y = a", "INPUT c: {l < m < h}", "INPUT c: {h < m < l}"),
        (
            "IF x > 1 THEN c = h DEFAULT c = l IF c > m THEN y = a",
            "OUTPUT c: {l < m < h}",
            "OUTPUT c: {h < m < l}",
        ),
    ],
)
def test_an_edited_declaration_is_not_blamed_on_the_rules_that_use_it(rules, old, new):
    difference = compared(f"{old} {rules}", f"{new} {rules}")
    assert [(change.old, change.new) for change in difference.changes] == [(old, new)]
    assert difference.equivalent is False


def test_a_test_for_empty_text_is_never_true():
    blank = 'INPUT c: text IF c = "" THEN y = a IF c = p THEN y = b DEFAULT y = z'
    assert compared(blank, blank.replace('IF c = "" THEN y = a', "")).equivalent
    assert compared(blank, blank.replace('c = ""', "c IS MISSING")).equivalent is False


def test_a_shift_counts_apart_the_rows_with_no_amount():
    text = "TARGET pay: number IF x < 0 THEN pay = {} DEFAULT pay = x + {}"
    difference = compared(
        text.format("MISSING", 1), text.format(0, 2), pl.DataFrame({"x": [-1, 1]})
    )
    assert "pay changes on 2 rows, by +1, or on 1 of them to or from missing;" in str(difference)

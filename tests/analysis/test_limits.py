"""`broken-limit`: what a hand-edited file does against the limits that it records."""

from itertools import product
from random import Random

import numpy as np
import polars as pl
import pytest

import rulegen
from tests import reference

UP = "positive bad, monotone {x: up}"
RATIO = "INPUT x: number [low 0, high 9]\nINPUT z: number [low 1, high 9]\nLET ratio = x / z\n"
CARD = """
LET probability = 1 / (1 + exp(-(score - 5) / 10))
IF score >= 5 THEN y = bad
"""
BANDS = "IF x < 3 THEN score += 0\nIF 3 <= x < 6 THEN score += {}\nIF x >= 6 THEN score += {}"
SLOPES = """
IF x > 10 THEN y += 8 * (min(x, 40) - 10)
IF x > 20 THEN y -= {} * (min(x, 40) - 20)
DEFAULT y = 5
"""


def broken(record, rules, table=None):
    default = "" if "DEFAULT y" in rules else "DEFAULT y = good"
    report = rulegen.check(rulegen.parse(f"LEARNED {record}\n{rules}\n{default}"), table)
    return [finding.message for finding in report.findings if finding.code == "broken-limit"]


@pytest.mark.parametrize(
    ("record", "rules"),
    [
        ("ignore (z)", "IF x > 1 THEN y = bad\nOUTPUT fee: number\nLET fee = 2 * z"),
        ("ignore (x, z)", f"{RATIO}IF ratio > 1 THEN y = bad"),
        ("only (ratio)", f"{RATIO}IF ratio > 1 THEN y = bad"),
        (f"{UP}, special {{x: (-7)}}", "IF x = -7 OR x >= 3 THEN y = bad"),
        (f"{UP}, step {{x: 3}}, special {{X: (-7)}}", "IF x = -7 OR x >= 3 THEN y = bad"),
        ("max_conditions 1, special {X: (-7)}", "IF x < 3 AND x != -7 THEN y = bad"),
        ("only (x, z)", f"{RATIO}IF ratio > 1 THEN y = bad"),
        ("max_rules 2, max_conditions 1", BANDS.format(4, 9) + CARD),
        ("step {ratio: 0.05}", f"{RATIO}IF x / z >= 0.45 THEN y = bad"),
        ("step {x: 0.1}", "IF x >= 0.3 THEN y = bad"),
        ("cuts {x: (1, 2)}", "IF NOT x < 2 THEN y = bad"),
        ("cuts {x: (1, 2)}", "INPUT x: integer\nIF x > 1 THEN y = bad"),
        ("cuts {x: (1, 2)}", "IF x > 1 THEN y += 3 * (x - 1)\nDEFAULT y = 0"),
        ("cuts {x: (1, 2)}", "INPUT x: integer\nIF x = 1 THEN y = bad"),
        ("cuts {x: (0, 2)}, special {x: (0)}", "IF x = 0 OR x >= 2 THEN y = bad"),
        ("step {x: 5, ratio: 1}", f"{RATIO}IF ratio >= 2 THEN y = bad"),
        (UP, "IF 1 <= x < 5 THEN y = bad\nIF x >= 5 THEN y = bad"),
        (UP, "IF x < 5 THEN y = good\nIF z > 1 OR x IS MISSING THEN y = bad"),
        (UP, "IF x > 5 THEN stage = late\nIF stage = late THEN y = bad"),
        (UP, "INPUT x: {A < B < C}\nIF x > A THEN y = bad"),
        (UP, BANDS.format(4, 9) + CARD),
        (UP, "IF x > 3 THEN score += 9\nIF x > 3 AND z > 1 THEN score -= 4" + CARD),
        ("positive bad, monotone {x: up, z: down}", f"{RATIO}IF ratio > 1 THEN y = bad"),
        ("positive bad, monotone {ratio: up}", f"{RATIO}IF ratio > 1 OR x > 8 THEN y = bad"),
        ("monotone {x: up}", SLOPES.format(8)),
        ("monotone {z: up}", "IF z > 1 AND x > 10 THEN y += 8 * (min(x, 40) - 10)\nDEFAULT y = 5"),
    ],
)
def test_a_limit_that_holds_is_not_reported(record, rules):
    assert broken(record, rules) == []


@pytest.mark.parametrize(
    ("record", "rules", "problem"),
    [
        ("ignore (Z)", "IF x / z > 1 THEN y = bad", "rule #1 uses 'z'"),
        ("only (x)", f"{RATIO}IF ratio > 1 THEN y = bad", "rule #1 depends on 'z'"),
        ("method points, max_points 5", BANDS.format(4, 9) + CARD, "rule #3 gives over 5 points"),
        ("special {x: (-7)}", "IF x < 3 THEN y = bad", "a special code of 'x' for an amount"),
        ("only (ratio)", f"{RATIO}IF ratio > 1 AND x > 1 THEN y = bad", "depends on 'x'"),
        ("max_inputs 1", f"{RATIO}IF ratio > 1 THEN y = bad", "use 'x' and 'z'"),
        ("max_rules 1", BANDS.format(4, 9) + CARD, "rules #2 and #3 make 2"),
        ("max_conditions 1", "IF 1 < x < 3 THEN y = bad", "more than 1 condition"),
        ("cuts {x: (1, 2)}", "IF x >= 3 THEN y = bad", "cuts 'x' at another value"),
        ("cuts {x: (1, 2)}", f"{RATIO}IF ratio >= 1 THEN y = bad", "cuts 'x'"),
        ("cuts {x: (1, 2)}", "IF x > 1 THEN y = bad", "cuts 'x' just above a cut"),
        ("cuts {x: (1, 2)}", "IF NOT x > 2 THEN y = bad", "cuts 'x' just above a cut"),
        ("cuts {x: (1, 2)}", "INPUT x: integer\nIF x <= 2 THEN y = bad", "just above a cut"),
        ("cuts {x: (1, 2)}", "IF x = 1 THEN y = bad", "just above a cut"),
        ("cuts {x: (1, 2)}", "IF x NOT IN (1, 2) THEN y = bad", "just above a cut"),
        ("cuts {x: (1, 2)}", "INPUT x: integer\nIF x = 2 THEN y = bad", "just above a cut"),
        ("step {ratio: 0.05}", f"{RATIO}IF x / z >= 0.43 THEN y = bad", "cuts 'ratio'"),
        ("cuts {ratio: (1, 2)}", f"{RATIO}IF 1 < x / z THEN y = bad", "just above a cut"),
        ("step {x: 5}", "IF x > z THEN y = bad", "cuts 'x'"),
        ("missing_tests never", "IF x > 1 OR x IS MISSING THEN y = bad", "tests for a blank"),
        (UP, "IF x < 5 AND z = a THEN y = bad", "from bad as 'x' rises, near 5, given z = a"),
        (UP, "IF x = 5 THEN y = bad", "near 5"),
        (UP, "IF x < 5 AND z = a THEN y = bad\nIF x >= 5 AND z = b THEN y = bad", "rule #1 can"),
        (UP, "LET gap = abs(x - 5)\nIF gap > 1 THEN y = bad", "can turn 'y' from bad"),
        (UP, BANDS.format(9, 8) + CARD, "rules #2 and #3 can lower 'score' as 'x' rises, near 6"),
        (UP, "IF x > 5 THEN y = refer\nIF x > 1 THEN y = bad", "rule #1 can turn"),
        ("positive bad, monotone {z: up}", f"{RATIO}IF ratio > 1 THEN y = bad", "as 'z' rises"),
        (
            "positive bad, monotone {ratio: up}",
            f"{RATIO}IF ratio > 1 AND x < 8 THEN y = bad",
            "uses 'x' directly",
        ),
        ("monotone {x: up}", SLOPES.format(9), "can lower 'y'"),
        ("monotone {x: up}", "IF x > 0 THEN y -= min(x, 0.5) DEFAULT y = 1", "rises, near 0"),
        ("monotone {x: up}", "IF x > 2 THEN y -= min(x, 7) - 2 DEFAULT y = 1", "rises, near 2"),
        ("monotone {x: up}", "IF x > 1 THEN y = bad", "must name the class"),
        ("max_rules many", "IF x > 1 THEN y = bad", "must be a whole number"),
    ],
)
def test_a_broken_limit_is_reported_with_its_rule(record, rules, problem):
    [message] = broken(record, rules)
    assert problem in message


def test_limits_about_rows_are_checked_with_data():
    table = pl.DataFrame({"x": [1, 2, 3, 4], "y": ["bad", "good", "bad", "bad"], "w": [1, 1, 1, 9]})
    rule = "IF x > 3 THEN y = bad"
    assert (
        broken("min_recall {bad: 0.5}", rule) == broken("max_rate {bad: 0.25}", rule, table) == []
    )
    assert "these rows give 33.3%" in broken("min_recall {bad: 0.5}", rule, table)[0]
    assert broken("min_recall {bad: 0.5}, weight w", rule, table) == []
    assert "give 75.0%" in broken("max_rate {bad: 0.25}, weight w", rule, table)[0]
    assert "fewer than 2 rows" in broken("min_matched 2, rows 4", rule, table)[0]
    assert broken("min_matched 2, rows 400", rule, table) == []


def test_the_command_fails_on_a_broken_limit(command, tmp_path):
    text = f"LEARNED {UP}\nIF x < 5 THEN y = bad\nDEFAULT y = good"
    (tmp_path / "a.rules").write_text(text)
    status, out, _ = command("check", str(tmp_path / "a.rules"))
    assert status == 1 and "a.rules:2:1: warning[broken-limit]" in out


@pytest.mark.parametrize("seed", range(60))
def test_a_direction_is_reported_just_when_some_records_break_it(seed):
    random = Random(seed)

    def draw_test():
        name, op = random.choice("xxz"), random.choice([">", ">", ">=", ">=", "<", "="])
        return random.choice([f"{name} {op} {random.randint(1, 4)}"] * 6 + [f"{name} IS MISSING"])

    outcomes = [["y = bad"] * 3 + ["y = good"], ["y += 1", "y += 3", "y -= 2"]][seed % 2]
    joints = random.choices([" AND ", " OR "], k=random.randint(1, 3))
    conditions = (joint.join(draw_test() for _ in range(random.randint(1, 2))) for joint in joints)
    rules = "\n".join(f"IF {condition} THEN {random.choice(outcomes)}" for condition in conditions)
    rules += "\nTARGET y: {bad, good}\nDEFAULT y = good" if seed % 2 == 0 else "\nDEFAULT y = 0"
    base, values = rulegen.parse(rules).base, np.arange(0, 5.5, 0.5).tolist()
    found = (reference.decide(base, {"x": x, "z": z}) for z, x in product([None, *values], values))
    worths = [float(d.outcome == "bad") if seed % 2 == 0 else d.outcome for d in found]
    is_monotone = (np.diff(np.reshape(worths, (-1, len(values)))) >= 0).all()
    assert bool(broken(UP, rules)) != is_monotone


def test_a_missed_recall_points_first_to_the_rule_that_was_edited():
    rows = pl.DataFrame({"x": range(10), "y": ["good"] * 5 + ["bad"] * 5})
    text = (
        "LEARNED min_recall {bad: 0.9}\nPINNED RULE top: IF x > 8 THEN y = bad\n"
        "RULE r1: IF x > 4 THEN y = bad\nDEFAULT y = good"
    )
    edited = str(rulegen.refresh(rulegen.parse(text), rows)).replace("x > 4", "x > 6")
    findings = rulegen.check(rulegen.parse(edited), rows).findings
    [found] = (finding for finding in findings if finding.code == "broken-limit")
    assert found.rule == "r1" and found.message.endswith("60.0%, perhaps because of your rule r1")
    with pytest.warns(match="because of your rule r1"):
        recounted = rulegen.refresh(rulegen.parse(edited), rows)
    findings = rulegen.check(recounted, rows).findings
    [found] = (finding for finding in findings if finding.code == "broken-limit")
    assert found.rule == "r1" and found.message.endswith("60.0%, perhaps because of your rule r1")


def test_a_missed_rate_is_not_blamed_on_a_rule_with_too_few_rows():
    rows = pl.DataFrame({"x": range(10), "y": ["good"] * 5 + ["bad"] * 5})
    rules = "PINNED RULE top: IF x > 8 THEN y = bad\nRULE r1: IF x > 4 THEN y = bad"
    counted = str(rulegen.refresh(rulegen.parse(f"{rules}\nDEFAULT y = good"), rows))
    assert broken("max_rate {bad: 0.3}", counted, rows)[0].endswith("these rows give 50.0%")
    assert broken("max_rate {bad: 0.4}", counted, rows)[0].endswith("because of your rule top")


def test_a_missed_recall_is_not_blamed_on_a_referral():
    rows = pl.DataFrame({"x": [None, *range(9)], "y": ["bad", "good"] * 5})
    rules = "PINNED RULE blank: IF x IS MISSING THEN y = refer\nRULE r1: IF x > 6 THEN y = bad"
    with pytest.warns(match="no label is refer"):
        counted = rulegen.refresh(rulegen.parse(f"{rules}\nDEFAULT y = good"), rows)
    [message] = broken("min_recall {bad: 0.9}", str(counted), rows)
    assert message.endswith("these rows give 25.0%")


@pytest.mark.parametrize(("flag", "clear"), [("bad", "good"), ("True", "False"), ("1", "0")])
def test_a_missed_bound_blames_only_the_rules_that_work_against_it(flag, clear):
    rows = pl.DataFrame({"x": range(10), "y": [flag, clear] * 5})
    rules = (
        f"PINNED RULE low: IF x < 3 THEN y = {clear}\n"
        f"PINNED RULE top: IF x > 6 THEN y = {flag}\nDEFAULT y = {clear}"
    )
    for bound, blamed in {"min_recall": "low", "max_rate": "top"}.items():
        text = f'LEARNED {bound} {{"{flag}": 0.25}}\n{rules}'
        findings = rulegen.check(rulegen.parse(text), rows).findings
        [found] = (finding for finding in findings if finding.code == "broken-limit")
        assert found.rule == blamed and found.message.endswith(f"because of your rule {blamed}")

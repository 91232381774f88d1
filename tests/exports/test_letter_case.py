"""A copy of text, or a comparison of two, does not depend on which spellings the rules name."""

import polars as pl
import pytest

import rulegen
from tests.exports.support import RUNNING, SQL, targets

IDLE = 'IF a = E11 AND a = "Élan" THEN y = never '
PAIRS = [
    ("e11", "E11"),
    ("e11", " e11"),
    ("ÉLAN", "élan"),
    ("2.0", "2"),
    ("e11", "e12"),
    (None, "x"),
]


def results(run, text):
    """Those of the export, once the engines are seen to give the same."""
    rules = rulegen.parse(text)
    frame = pl.DataFrame(PAIRS, ["a", "b"], orient="row").select(rules.inputs)
    found = [row[0] for row in run(rules.base, frame)]
    assert rules.predict(frame)["prediction"].to_list() == found
    assert [rules.decide(row).outcome for row in frame.to_dicts()] == found
    assert [rules.explain(row).decision.outcome for row in frame.to_dicts()] == found
    return found


@targets(*RUNNING)
@pytest.mark.parametrize("idle", ["", IDLE])
@pytest.mark.parametrize(("declaration", "same"), [("", [0, 1, 2, 3]), ("INPUT b: text ", [1])])
def test_case_is_forgiven_between_texts_that_both_forgive_it(run, idle, declaration, same):
    found = results(run, f"{declaration}{idle}IF a = `b` THEN y = same")
    assert [place for place, outcome in enumerate(found) if outcome] == same


@targets(*SQL, "python")
def test_a_copy_is_as_typed_and_is_tested_as_its_input_is(run):
    assert results(run, f"{IDLE}DEFAULT y = `a`") == [a for a, _ in PAIRS]
    chain = "DEFAULT copy = `a` IF copy = E11 THEN y = `copy` DEFAULT y = no"
    assert results(run, chain) == ["e11", "e11", "no", "no", "e11", "no"]


def test_a_copy_is_as_typed_in_cases_and_in_a_resumed_consultation():
    rules = rulegen.parse(f"{IDLE}DEFAULT y = `a`")
    assert rulegen.run_cases(rules, [{"facts": {"a": "e11"}, "expect": "e11"}])
    dialogue = rulegen.consult(rules)
    dialogue.answer("e11")
    assert rulegen.consult(rules, {}, dialogue.answers).conclusion.decision.outcome == "e11"
    assert rulegen.diff(rules, rulegen.parse("DEFAULT y = `a`")).equivalent


def test_values_that_only_case_tells_apart_stay_apart():
    rules = rulegen.parse("IF a = `b` THEN y = same IF a IN (AA, aa) THEN y = other")
    assert rules.decide({"a": "AA", "b": "aa"}).outcome == "other"
    rules = rulegen.parse("IF a = AA THEN y = one IF b = aa AND a = `b` THEN y = two")
    assert rules.decide({"a": "aa", "b": None}).outcome == "one"


@pytest.mark.parametrize(("kept", "idle"), [("AA", "aa"), ("True", "maybe")])
def test_check_does_not_offer_to_remove_a_value_that_steers_reading(kept, idle):
    rule = f"IF a = {kept} AND a != {idle} THEN y = p"
    rules = rulegen.parse(f"{rule} IF a = {idle} AND a IS MISSING THEN y = q DEFAULT y = q")
    [finding] = (found for found in rulegen.check(rules).findings if found.code == "never-true")
    assert "cannot just be removed" in finding.help


@targets(*RUNNING)
def test_an_accent_is_found_in_either_unicode_form(run):
    rules = rulegen.parse('IF x CONTAINS "é" THEN y = hit IF NOT x CONTAINS "é" THEN y = miss')
    frame = pl.DataFrame({"x": ["caf\u00e9", "CAFE\u0301", "cafe"]})
    assert [row[0] for row in run(rules.base, frame)] == ["hit", "hit", "miss"]
    assert rules.predict(frame)["prediction"].to_list() == ["hit", "hit", "miss"]


@targets(*SQL)
@pytest.mark.parametrize(
    ("test", "passing", "failing"),
    [
        ("x = strasse", ["Straße", "STRASSE", "STRAẞE"], ["strase"]),
        ("x = Größe", ["GRÖSSE", "größe"], ["grosse"]),
        ('x CONTAINS "strasse"', ["Hauptstraße 1"], ["Hauptstr. 1"]),
        ('x CONTAINS "straße"', ["HAUPTSTRASSE", "Hauptstraße"], ["Weg"]),
        ('x STARTS WITH "gros"', ["Groß"], ["Grob"]),
        ('x ENDS WITH "οδός"', ["ΟΔΌΣ", "η οδός"], ["οδό"]),
    ],
)
def test_a_letter_is_found_in_each_of_its_cases(run, test, passing, failing):
    rules = rulegen.parse(f"IF {test} THEN y = hit DEFAULT y = miss")
    frame = pl.DataFrame({"x": passing + failing})
    expected = ["hit"] * len(passing) + ["miss"] * len(failing)
    assert rules.predict(frame)["prediction"].to_list() == expected
    assert [row[0] for row in run(rules.base, frame)] == expected


@targets(*SQL)
@pytest.mark.parametrize("op", ["=", "CONTAINS"])
def test_capitals_beyond_ascii_may_stand_anywhere(run, op):
    rules = rulegen.parse(f'IF x {op} "ростов-на-дону" THEN y = hit')
    assert run(rules.base, pl.DataFrame({"x": ["Ростов-на-Дону"]}))[0][0] == "hit"

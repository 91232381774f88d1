"""STARTS WITH, ENDS WITH and CONTAINS, wherever a rule runs."""

import pytest

import rulegen
from tests.exports.support import RUNNING, SQL, outcomes, targets

CELLS = ["E11.9", " e11 ", "XE11", "5%_!", "5xy!", "a[*]\\", "Éa", None]


@targets(*RUNNING, "json")
@pytest.mark.parametrize(
    ("declaration", "test", "passing"),
    [
        ("INPUT x: text", 'x STARTS WITH "E11"', ["E11.9"]),
        ("", 'x starts with "E11"', ["E11.9", " e11 "]),
        ("", 'x ENDS WITH "e11"', [" e11 ", "XE11"]),
        ("", 'x STARTS WITH "é"', ["Éa"]),
        ("INPUT x: text", 'x CONTAINS "%_!" OR x CONTAINS "[*]\\\\"', ["5%_!", "a[*]\\"]),
        ("", 'NOT x CONTAINS "1"', ["5%_!", "5xy!", "a[*]\\", "Éa"]),
        ('INPUT x: {"E11.9", XE11}', 'NOT x STARTS WITH "x"', ["E11.9"]),
    ],
)
def test_text_is_searched_as_it_is_written(run, declaration, test, passing):
    found = outcomes(run, f"{declaration} IF {test} THEN y = hit", CELLS)
    assert [cell for cell, outcome in zip(CELLS, found, strict=True) if outcome] == passing


@pytest.mark.parametrize("dialect", SQL)
def test_verify_tries_texts_that_pass(dialect, address_of):
    rules = rulegen.parse('IF x STARTS WITH "E1" AND x ENDS WITH "_9" THEN y = a DEFAULT y = `x`')
    assert rulegen.verify(rules, "sql", dialect=dialect, database=address_of(dialect))


def codes(text):
    return [finding.code for finding in rulegen.check(rulegen.parse(text)).findings]


def test_check_knows_which_texts_pass_together():
    rules = 'IF x STARTS WITH "{}" THEN y = a IF x STARTS WITH "{}" THEN y = b DEFAULT y = c'
    assert codes(rules.format("E1", "E11")) == ["never-fires"]
    assert codes(rules.format("E11", "E1")) == []
    assert codes('IF x CONTAINS "the" AND x ENDS WITH "r" THEN y = a DEFAULT y = b') == []


def test_check_claims_nothing_of_more_combinations_than_it_tries():
    tests = " AND ".join(f'x CONTAINS "{letter}"' for letter in "abcdefghijklmn")
    assert set(codes(f"IF {tests} THEN y = a DEFAULT y = b")) <= {"undecided"}


@pytest.mark.parametrize(("code", "asked"), [("E1", "age"), ("J1", None)])
def test_a_consultation_goes_on_from_the_text_that_was_given(code, asked):
    rules = rulegen.parse('IF code STARTS WITH "E" AND age > 1 THEN y = a DEFAULT y = b')
    dialogue = rulegen.consult(rules)
    dialogue.answer(code, confirmed=True)
    assert (dialogue.question and dialogue.question.name) == asked
    assert rules.explain({"code": code}).decision.needs == ((asked,) if asked else ())


def test_the_words_are_still_names_and_values():
    rules = rulegen.parse("IF contains = with AND starts > ends THEN y = contains")
    assert rules.decide({"contains": "with", "starts": 2, "ends": 1}).outcome == "contains"


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("x CONTAINS abc", 'x CONTAINS "abc"'),
        ('x NOT CONTAINS "a"', "NOT before the name"),
        ('x CONTAINS ""', "x IS KNOWN"),
        ('n CONTAINS "1"', "is for text"),
        ('x = True AND x CONTAINS "r"', "is read as a boolean"),
    ],
)
def test_a_near_miss_is_refused(test, message):
    with pytest.raises(rulegen.RuleFileError, match=message):
        rulegen.parse(f"INPUT n: number IF {test} THEN y = a")


@pytest.mark.parametrize(
    ("to", "text", "message"),
    [
        ("pmml", "DEFAULT y = `x`", "copy 'x'"),
        ("pmml", "INPUT x: date LET y = x + 1", "the date 'y'"),
    ],
)
def test_an_export_names_what_it_cannot_say(to, text, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        rulegen.export(rulegen.parse(text), to)


def test_learning_starts_from_a_pinned_text_test():
    start = rulegen.parse('INPUT x: text PINNED IF x STARTS WITH "E" THEN y = a')
    table = {"x": ["E1", "E2", "J1", "J2"] * 30, "y": ["a", "a", "b", "a"] * 20 + ["b"] * 40}
    learned = rulegen.learn(table, "y", start=start)
    assert learned.base.rules[0].measures.matched == 60

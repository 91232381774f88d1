"""Parsing only around an edit gives what parsing the whole text gives."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulegen.language import reparsing
from rulegen.language.parser import parse_rules
from rulegen.language.printing.printer import format_rules
from rulegen.model.conditions import each_test
from rulegen.support.diagnostics import RuleFileError
from tests.conftest import scale_examples
from tests.strategies import policies, rule_bases

DECLARED = (
    """\
# A policy

TARGET y: {p, q}
INPUT a: number
INPUT b: text
INPUT c: text
LET d = a * 2
"""
    + "".join(
        f"""
# About r{n}
RULE r{n}:
  IF a > {n}  # beside
  AND NOT (b = x OR 1 < d < 9)
  THEN y = p
  # below
IF a + d < {n} THEN y = q
"""
        for n in range(5)
    )
    + "INPUT e: number\nDEFAULT y = q\n\n# The end\n"
)
INSERTED = ["", "# note", "  # note", "PINNED", "RULE new:", "INPUT x: text", "IF x > 1 THEN y = p"]
INSERTED += ["IF b = c THEN y = p", "IF a > x THEN y = q  IF e = 1 THEN y = p", "[matched 3]"]


def edit(text, random):
    lines = text.split("\n")
    start = random.randrange(len(lines))
    new = random.choices(INSERTED + lines[:20], k=random.choice([0, 1, 1, 2]))
    lines[start : start + random.choice([0, 0, 1, 2, 8])] = new
    return "\n".join(lines)


def describe(parse, *arguments):
    """With what equality leaves out: places and comments."""
    try:
        base = parse(*arguments)
    except RuleFileError as error:
        return None, str(error)
    tests = [test.span for rule in base.rules for test in each_test(rule.condition)]
    return base, (tests, [(s.span, s.comments) for s in base.statements], format_rules(base))


def check_edits(text, random, rounds):
    old = parse_rules(text)
    for _ in range(rounds):
        new_text = edit(text, random)
        base, details = describe(reparsing.reparse_rules, new_text, "<rules>", text, old)
        assert (base, details) == describe(parse_rules, new_text), new_text
        if base is not None and random.random() < 0.2:
            text, old = new_text, base


@pytest.mark.parametrize("seed", range(10))
def test_edits_to_a_commented_file(seed):
    check_edits(DECLARED, Random(seed), 15)


@settings(max_examples=scale_examples(20))
@given(rule_bases() | policies(), st.integers(0, 1000))
def test_edits_to_any_file(base, seed):
    check_edits(format_rules(base), Random(seed), 5)


def test_rules_away_from_the_edit_are_not_parsed_again():
    old = parse_rules(DECLARED)
    new = reparsing.reparse_rules(DECLARED.replace("a > 2", "a > 2.5"), "", DECLARED, old)
    is_reused = [a is b for a, b in zip(old.rules, new.rules, strict=True)]
    assert is_reused == [True] * 4 + [False] * 2 + [True] * 4

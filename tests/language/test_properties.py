import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lark import Lark

from rulegen.language.parser import grammar_text, parse_condition, parse_rules
from rulegen.language.printing.printer import format_condition, format_rules
from rulegen.language.spelling import KEYWORDS, RESERVED
from rulegen.language.validate import validate
from rulegen.model.columns import Column, Reading
from rulegen.model.conditions import Compare, Member, all_of
from rulegen.model.measures import Measures
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Default, Rule
from tests.language.promises import GOLDEN, check_text, comments_of
from tests.strategies import policies, rule_bases

LARK = Lark(grammar_text(), parser="lalr", lexer="basic", start="file")
PIECE = re.compile(r'#.*\n|(?:"(?:\\.|[^"])*"|`(?:\\.|[^`])*`|\S)+')
SAMPLES = [PIECE.findall(path.read_text("utf-8")) for path in sorted(GOLDEN.glob("*.rules"))]

tricky = st.sampled_from(
    [
        *sorted(RESERVED | KEYWORDS),
        "a.b",
        "İs",
        "1",
        "-0",
        "007",
        "1e5",
        "2024-01-01",
        "",
        "\u212anown",
    ]
)
strings = tricky | tricky.map(str.lower) | st.text() | st.text('"`\\\n#, aıſİ\u0301\u202e\ud800')
gaps = st.sampled_from([" "] * 6 + ["\n", "\n\n", "\t", "\xa0", "\r\n", " #\n", "\n#\n", "\n#\n\n"])


@given(rule_bases() | policies())
def test_printed_rules_read_back_equal(base):
    assert validate(base) == []
    assert check_text(format_rules(base)) == base
    for rule in base.rules:
        assert parse_condition(format_condition(rule.condition), base.columns) == rule.condition


@given(st.lists(strings, min_size=5, max_size=5, unique=True), strings, strings)
def test_any_name_and_any_text_can_be_written(names, value, other):
    goal, closed, loose, declared, label = names
    condition = all_of(
        [Compare(closed, "=", value), Member(loose, (value, other)), Compare(declared, "!=", other)]
    )
    base = RuleBase(
        (
            Declaration(Column(closed, "category", (value,))),
            Declaration(Column(declared, "text", reading=Reading(missing=(other,)))),
            Rule(condition, goal, value, name=f"r{label}", reason=other),
            Default(goal, other, measures=Measures(classes=((value, 1),))),
        )
    )
    text = format_rules(base)
    assert parse_rules(text.encode().decode()) == base


@given(st.floats(allow_nan=False, allow_infinity=False) | st.dates() | st.times())
def test_any_number_and_any_date_can_be_written(value):
    base = RuleBase((Rule(Member("x", (value, value)), "y", "a"),))
    assert parse_rules(format_rules(base)) == base


@given(rule_bases() | policies(), st.data())
def test_layout_and_comments_change_nothing_and_are_kept_in_order(base, data):
    text, comments = "", []
    for piece in PIECE.findall(format_rules(base)):
        gap = data.draw(gaps)
        if "#" in gap:
            comments.append(f" note {len(comments)}")
            gap = gap.replace("#", "#" + comments[-1])
        text += gap + piece
    found = check_text(text)
    assert found == base
    assert comments_of(found) == comments


@pytest.mark.parametrize("test", ["STARTS WITH", "ENDS WITH", "CONTAINS"])
def test_comments_may_stand_between_the_words_of_a_text_test(test):
    plain = f'IF code {test} "E1" THEN kind = with\nDEFAULT kind = contains\n'
    spread = "".join(f"{word} # why\n" for word in test.split())
    found = check_text(plain.replace(test, spread))
    assert found == parse_rules(plain)
    assert comments_of(found) == [" why"] * len(test.split())


@given(st.sampled_from(SAMPLES), st.data())
def test_a_damaged_file_is_refused_with_a_place_or_read_whole(sample, data):
    edit = st.tuples(st.integers(0, len(sample)), st.sampled_from(sample) | st.text())
    pieces, edits = list(sample), data.draw(st.lists(edit, max_size=3))
    for place, piece in edits:
        pieces[place : place + 1] = [piece]
    check_text(" ".join(pieces))


def test_a_file_cut_anywhere_is_refused_with_a_place_or_read_whole():
    text = (GOLDEN / "untidy.rules").read_text("utf-8")
    outcomes = {check_text(text[:end]) is None for end in range(len(text))}
    assert outcomes == {True, False}


def test_the_grammar_alone_parses_the_golden_file_and_has_no_conflicts(caplog):
    lark = Lark(grammar_text(), parser="lalr", lexer="basic", start="file", debug=True)
    assert len(lark.parse((GOLDEN / "everything.rules").read_text("utf-8")).children) == 17
    assert "conflict" not in caplog.text.lower()


def test_the_keywords_are_the_grammars():
    words = {t.pattern.value.upper() for t in LARK.terminals if t.pattern.value.isalpha()}
    assert words == KEYWORDS


@given(rule_bases() | policies())
def test_a_comment_outlives_the_precondition_that_it_was_about(base):
    commented = parse_rules(re.sub(r"(?m)(?<=.)$", "  # kept", format_rules(base)))
    edited = commented.with_statements(
        replace(s, condition=Compare("other", ">", 1.0), reason=None) if isinstance(s, Rule) else s
        for s in commented.statements
    )
    assert comments_of(parse_rules(format_rules(edited))) == comments_of(commented)

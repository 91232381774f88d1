"""Near misses are errors with a place and a hint, never another meaning."""

from datetime import date

import pytest

from rulegen.language.limits import MAX_CHARACTERS, MAX_DEPTH, MAX_ERRORS, MAX_LINES
from rulegen.language.parser import parse_condition, parse_rules
from rulegen.language.printing.printer import format_rules
from rulegen.language.validate import validate
from rulegen.model.columns import Column
from rulegen.model.conditions import Compare, Member, Not
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Rule
from rulegen.support.diagnostics import RuleFileError

DECLARED = "INPUT n: number\nINPUT d: date\nINPUT t: text\nINPUT c: {own, rent}\n"

# A condition, the text under the caret, and a part of the hint.
CONDITIONS = [
    ("x = missing", "missing", "IS MISSING"),
    ("x != MISSING", "MISSING", "IS KNOWN"),
    ("x = null", "null", "IS MISSING"),
    ("x IN (a, missing)", "missing", '"missing"'),
    ("x IS NULL", "NULL", "IS MISSING"),
    ("x IS NOT MISSING", "NOT", "IS KNOWN"),
    ("x IS own", "own", "compare with ="),
    ("n > d", "n > d", "one type"),
    ("t = `n`", "t = `n`", "one type"),
    ("t < `c`", "t < `c`", "IN"),
    ("t = c", "c", '`c` for the input, or "c" for the text'),
    ("t IN (a, n)", "n", '"n" for the text'),
    ("n = null", "null", "IS MISSING"),
    ("n = missing", "missing", "IS MISSING"),
    ("d * 2 > d", "d * 2 > d", "date minus a date"),
    ("c * 2 > 1", "c * 2 > 1", "takes numbers"),
    ("n -1 > 0", "-1", "space after the sign"),
    ("n-1 > 0", "n-1", "a space on each side"),
    ("n ** 2 > 0", "*", "^"),
    ("-2 ^ n > 0", "-2", "(-2) ^ 2"),
    ("sqr(n) > 0", "sqr", "the functions are"),
    ("rond(n) > 0", "rond", "'round'"),
    ("min(n) > 0", "min(n) > 0", "min(a, b)"),
    ("round(n, n) > 0", "round(n, n) > 0", "whole number"),
    ("round(n, 0.5) > 0", "round(n, 0.5) > 0", "whole number"),
    ("n + 1", "n + 1", "debt / income > 0.4"),
    ("n + 1 IS MISSING", "n + 1", "LET"),
    ("(n > 1) + 1 > 1", "n > 1", "+= 1"),
    ("x = N/A", "N/A", '"N/A"'),
    ("x = A+", "THEN", '"A+"'),
    ("x > 12/11/2024", "12/11/2024", "year-month-day"),
    ("x > 24:00", "24:00", "23:59"),
    ("n", "n", "boolean"),
    ("x > 1or x < 0", "1or", "put a space"),
    ("x > 1 order > 2", "order", "AND or OR"),
    ("x = A#1", "A#1", '"A#1"'),
    ('x = "A"#1', "#1", "after a space"),
    ("x IN (1,000)", "1,000", "no separators"),
    ("x IN (1,500)", "1,500", "space after the comma"),
    ("x > 1,000,000.5", "1,000,000.5", "no separators"),
    ("x > 1,5", ",", "decimal point"),
    ("x > 1\xa0500", "500", "no spaces"),
    ("x > 1 000", "000", "no spaces"),
    ("x > 1_000", "1_000", "plain number"),
    ("x > 5%", "5%", "plain number"),
    ("x > $5", "$5", "plain number"),
    ("x = 007", "007", '"007"'),
    ("x = 10-19", "10-19", '"10-19"'),
    ("x = Self-emp", "Self-emp", '"Self-emp"'),
    ("x = New York", "York", '"New York"'),
    ("x = OR", "OR", '"OR"'),
    ("x > 2024-13-45", "2024-13-45", "year-month-day"),
    ("x = 2023-02-29", "2023-02-29", "year-month-day"),
    ("x > 2024-1-5", "2024-1-5", "year-month-day"),
    ("x > 01/02/2024", "01/02/2024", "year-month-day"),
    ("x > 1e999", "1e999", "1e308"),
    ("x > 1e-999", "1e-999", "1e-308"),
    ("x = 12345678901234567891", "12345678901234567891", "double quotes"),
    ("x > 1 AND < 5", "<", "names its column"),
    ("x NOT = 1", "=", "!="),
    ("x > 2024-01-01 10:00", "10:00", "time of day"),
    ('x LIKE "a%"', "LIKE", "STARTS WITH"),
    ("age (years) > 3", "age", "`age (years)`"),
    ("(x = 1))", ")", "closes nothing"),
    ("x == 1", "=", "write = "),
    ("x <> 1", ">", "!="),
    ("x =< 1", "<", "<="),
    ("x ≤ 1", "≤", "<="),
    ("x > −1", "−1", "hyphen"),
    ("x > 1 && z > 1", "&&", "AND"),
    ("x > 1, z > 1", ",", "AND"),
    ("x BETWEEN 1 AND 2", "BETWEEN", "range"),
    ("5 > x > 1", ">", "upward"),
    ("x > 1 < 5", ">", "range"),
    ("x = a OR b", "b", "IN (a, b)"),
    ("x IN [a, b]", "[", "round brackets"),
    ("x IN (a, b,)", ")", "comma"),
    ("(x = 1", "THEN", "still open"),
    ("x = 'a'", "'a'", "double quotes"),
    ("x = “with parents”", "“with", "typographic"),
    ('x = "with parents”', '"with', "typographic"),
    ('x = "a', '"a', "not closed"),
    (r'x = "C:\data"', r'"C:\data"', r"\\"),
    ('"my name" = 1', '"my name"', "`my name`"),
    ("my name = 1", "name", "`my name`"),
    ("Sepal. > 1", "Sepal.", "`Sepal.`"),
    ("in = 1", "in", "`in`"),
    ("x\u200b = 1", "\u200b", r"\u200b"),
    ('x = "a\u202eb"', "\u202e", r"\u202e"),
    ("x = 1 ADN z = 2", "ADN", "AND"),
    ('n > "5"', '"5"', "without quotes"),
    ('x > "5"', 'x > "5"', "without quotes"),
    ("x > 5 OR x = high", "x > 5", "'high'"),
    ("x > 5 OR x = 2024-01-01", "x > 5", "dates only"),
    ("n = 2024-01-01", "2024-01-01", "4200"),
    ("d > 20240103", "20240103", "2024-12-31"),
    ("t < 5", "t < 5", "IN"),
    ("1 < c < 5", "1 < c < 5", "IN"),
    ("c IN (own, rnt)", "rnt", "'rent'"),
    ("c = Own", "Own", "'own'"),
    ("c = boat", "boat", "own, rent"),
    ("c = t", "t", "two names, write `t`"),
    ("n % 2 = 0", "%", "floor"),
]

# A file, the code of its one fault, the text under the caret, and a part of the message or hint.
FILES = [
    ("LET old = age > 65", "syntax", ">", "THEN name = True"),
    ("INPUT b: boolean\nLET s = b * 2", "wrong-type", "LET s", "IF b THEN"),
    ("INPUT t: time DEFAULT y = `t`", "wrong-type", "DEFAULT y", "given as a result"),
    ("DEFAULT y = a\nDEFAULT y = b", "repeated-default", "DEFAULT y", "line 1"),
    (
        "RULE r: IF x = 1 THEN y = a\nRULE r: IF x = 2 THEN y = a",
        "repeated-rule-name",
        "RULE r",
        "",
    ),
    ("INPUT x: text INPUT x: date DEFAULT y = a", "repeated-declaration", "INPUT x", ""),
    ("TARGET y: {a} TARGET z: {a} DEFAULT y=a DEFAULT z=a", "repeated-target", "TARGET z", ""),
    ("INPUT x: {a, b, a} DEFAULT y = a", "repeated-category", "a", "twice"),
    ("RULE DEFAULT: IF x = 1 THEN y = a", "rule-name", "RULE DEFAULT", ""),
    ("RULE `#3`: IF x = 1 THEN y = a", "rule-name", "RULE `#3`", ""),
    ("TARGET y: time DEFAULT y = 09:00", "wrong-type", "TARGET y", "{yes, no}"),
    ("INPUT x: list DEFAULT y = a", "wrong-type", "INPUT x", "list"),
    ("OUTPUT fe: number DEFAULT fee = 1", "no-rules", "OUTPUT fe", "'fee'"),
    ("IF x THEN y = n * 2 DEFAULT y = a", "wrong-type", "n * 2", "numbers too"),
    ('OUTPUT y: number DEFAULT y = "a"', "wrong-type", '"a"', "4200"),
    ("OUTPUT y: integer DEFAULT y = n / 2", "wrong-type", "DEFAULT y", "round it"),
    ("IF x THEN y += 1 IF z THEN y = 2", "bad-conclusion", "y", "both = rules and += rules"),
    ("IF x THEN y = a, y = b", "bad-conclusion", "y", "twice"),
    ("TARGET y: {a} IF x THEN y += a", "bad-conclusion", "y", "category"),
    ("OUTPUT y: list DEFAULT y = a", "bad-conclusion", "y", "only +="),
    ("DEFAULT y += 1", "bad-conclusion", "y", "starts from"),
    ("LET y = 1 IF x THEN y = 2", "bad-conclusion", "y", "has a LET"),
    ("LET y = 1 LET y = 2", "repeated-let", "LET y", ""),
    ("LET a = b + 1 LET b = a", "cycle", "LET a", "a -> b -> a"),
    ('IF x THEN r += "a" IF r = a THEN y = a', "wrong-type", "r = a", "no rule can test"),
    ('OUTPUT y: number ASK "?" DEFAULT y = 1', "bad-setting", "OUTPUT y", "only an INPUT"),
    ("LEARNED rows 1, rows 2 DEFAULT y = a", "bad-setting", "rows", "twice"),
    ("LET y = " + " + ".join("1" * 60), "too-deep", "1", "LET"),
    ("INPUT x: numbr IF x > 1 THEN y = a", "unknown-type", "numbr", "'number'"),
    ("TARGET y: {good, bad} DEFAULT y = god", "unknown-category", "god", "'good'"),
    ("INPUT b: boolean TARGET y: boolean DEFAULT y = b", "unknown-category", "b", "`b`"),
    ("TARGET y: date DEFAULT y = opened + n", "wrong-type", "DEFAULT y", "declare it"),
    ("TARGET risk: {a} DEFAULT rsk = a", "no-rules", "TARGET risk", "'rsk'"),
    ("INPUT y: {a} DEFAULT y = a", "concluded-input", "y", "INPUT"),
    ("DEFAULT s = high IF s = hgih THEN y = a", "unknown-category", "hgih", "'high'"),
    ("DEFAULT s = b IF s > 0 THEN y = a", "no-order", "s > 0", "if all its values"),
    ("IF y = a THEN y = a", "cycle", "y = a", "y -> y"),
    ("IF b=1 THEN a=1 IF c=1 THEN b=1 IF a=1 THEN c=1", "cycle", "b=1", "a -> b -> c -> a"),
    ("DEFAULT y = a [acuracy 1]", "bad-measure", "acuracy", "'accuracy'"),
    ("DEFAULT y = a [accuracy 93]", "bad-measure", "DEFAULT y", "between 0 and 1"),
    ("DEFAULT y = a [matched 1.5]", "bad-measure", "1.5", "whole"),
    ("DEFAULT y = a [matched -1]", "bad-measure", "DEFAULT y", "negative"),
    ("DEFAULT y = a [matched 1, correct 2]", "bad-measure", "DEFAULT y", "more than matched"),
    ("DEFAULT y = a [matched 1, matched 1]", "bad-measure", "matched", "twice"),
    ('DEFAULT y = a [matched "many"]', "bad-measure", '"many"', "single number"),
    ("DEFAULT y = a [classes 3]", "bad-measure", "3", "each class"),
    ("INPUT x: number [missing 2] DEFAULT y = a", "bad-measure", "INPUT x", "0.02"),
    ('INPUT x: number READ decimal ";" DEFAULT y = a', "bad-setting", '";"', 'decimal ","'),
    ('INPUT x: text READ decimal "," DEFAULT y = a', "bad-setting", "INPUT x", "numbers"),
    ("INPUT x: date READ dates day-first", "syntax", "day-first", '"day-first"'),
    ("IF x = 1 THEN y = a ELSE y = b", "syntax", "ELSE", "DEFAULT"),
    ("IF x = 1 THEN y = a AND z = b", "syntax", "AND", "joined by commas"),
    ("IF x = 1 THEN y = a BECAUSE it is", "syntax", "it", "double quotes"),
    ("IF x = 1 THEN y = a;", "syntax", "a;", "semicolon"),
    ("IF x = 1 => y = a", "syntax", ">", "THEN"),
    ("IF x = 1 THEN y =\nPINNED IF x = 2 THEN y = b", "bad-value", "PINNED", "a value"),
    ("IF x = 1 THEN y =", "syntax", "", "the end of the text"),
    ("RULE r IF x = 1 THEN y = a", "syntax", "IF", "RULE name:"),
    ("DEFALT y = a", "syntax", "DEFALT", "did you mean DEFAULT?"),
    ("DEFAULT colour = #ff0000", "syntax", " ", "starts a comment"),
    ("DEFAULT income = <=50K", "syntax", "<=", '"<=50K"'),
    ("DEFAULT good", "syntax", "", "risk = good"),
    ("INPUT x number", "syntax", "number", "name: type"),
    ("// note", "syntax", "//", "#"),
    ("# note\u2028DEFAULT y = a", "syntax", "\u2028", "invisible"),
    ("age,income,risk\n31,4200,good", "syntax", "age", "a statement"),
]


def refusal(text):
    with pytest.raises(RuleFileError) as caught:
        parse_rules(text, "loans.rules")
    return caught.value


def only_fault(text):
    (fault,) = refusal(text).diagnostics
    line, column, length = fault.span
    return fault, text.split("\n")[line - 1][column - 1 : column - 1 + length]


@pytest.mark.parametrize(("condition", "marked", "hint"), CONDITIONS)
def test_near_miss_in_a_condition(condition, marked, hint):
    fault, under_caret = only_fault(f"{DECLARED}IF {condition} THEN y = yes")
    assert (fault.span.line, under_caret) == (5, marked)
    assert hint in fault.help


@pytest.mark.parametrize(("text", "code", "marked", "words"), FILES)
def test_fault_in_a_file(text, code, marked, words):
    fault, under_caret = only_fault(text)
    assert (fault.code, under_caret) == (code, marked)
    assert words in f"{fault.message} {fault.help}"


def test_a_syntax_error_shows_the_place_the_line_and_what_was_expected():
    assert str(refusal("# Loans\nIF income <= 4200 THAN risk = bad\n")) == (
        "loans.rules:2:19: error[syntax]: expected AND, OR or THEN, but found 'THAN'\n"
        "  2 | IF income <= 4200 THAN risk = bad\n"
        "    |                   ^^^^\n"
        "  help: did you mean THEN?"
    )


def test_several_faults_show_at_once_in_file_order():
    text = "IF c = rnt THEN y = a\nIF d > 2024-13-01 THEN y = a\nDEFAULT y = a\nDEFAULT y = b\n"
    assert [(f.code, f.span.line) for f in refusal(text + DECLARED).diagnostics] == [
        ("unknown-category", 1),
        ("bad-date", 2),
        ("repeated-default", 4),
    ]


@pytest.mark.parametrize("test", ["c = boat", "n > 1e999"])
def test_a_flood_of_faults_is_cut_short(test):
    found = refusal(DECLARED + f"IF {test} THEN y = a\n" * 500).diagnostics
    assert [fault.span.line for fault in found[:-1]] == list(range(5, 5 + MAX_ERRORS))
    assert found[-1].code == "too-many-errors"


def test_a_message_stays_short_whatever_the_file_holds():
    cycle = "".join(f"IF n{i} = a THEN n{(i + 1) % 1000} = a\n" for i in range(1000))
    long_category = f"INPUT x: {{{'a' * 10**5}}} IF x = b THEN y = a"
    assert max(len(str(refusal(text))) for text in (cycle, long_category)) < 2000


def test_a_message_cannot_act_on_the_terminal():
    assert "\x1b" not in str(refusal(DECLARED + 'IF c = "\\u001b[2J" THEN y = a'))
    assert "\x1b" not in str(refusal("IF c = \x1b[2J THEN y = a"))


def nested(levels):
    opening = "".join(f"x = 1 {'AND' if level % 2 else 'OR'} (" for level in range(levels))
    return f"IF {opening}x = 2{')' * levels} THEN y = a"


def test_the_deepest_condition_allowed_loads_and_prints():
    for text in (nested(MAX_DEPTH), f"IF {'NOT ' * MAX_DEPTH}x = 1 THEN y = a"):
        base = parse_rules(text)
        assert parse_rules(format_rules(base)) == base


@pytest.mark.parametrize(
    "text",
    [
        nested(MAX_DEPTH + 1),
        nested(5000),
        "IF " + "(" * 10**6,
        "IF " + "NOT " * 10**6,
        f"IF {'NOT ' * (3 * MAX_DEPTH)}x = 1 THEN y = a  # note",
    ],
    ids=range(5),
)
def test_deeper_nesting_is_refused(text):
    assert [fault.code for fault in refusal(text).diagnostics] == ["too-deep"]


@pytest.mark.parametrize("text", ["", "# Loans\n", "TARGET y: {a}\nINPUT x: number\n"])
def test_a_file_that_can_decide_nothing_is_refused(text):
    assert "there is no rule and no default" in str(refusal(text))


def test_a_larger_file_is_refused():
    assert f"{MAX_CHARACTERS:,} characters" in str(refusal(" " * (MAX_CHARACTERS + 1)))


def test_a_lone_condition_may_use_only_the_given_columns():
    with pytest.raises(RuleFileError, match=r"(?s)<condition>:1:1: .*did you mean 'income'"):
        parse_condition("incme > 5", {"income": Column("income", "number")})


def too_deep():
    condition = Compare("x", "=", 1.0)
    for _ in range(5000):
        condition = Not(condition)
    return condition


@pytest.mark.parametrize(
    ("condition", "code"),
    [
        (Compare("n", ">", float("nan")), "wrong-type"),
        (Compare("n", "=", "5"), "wrong-type"),
        (Member("x", (1.0, date(2024, 1, 1))), "wrong-type"),
        (Member("x", ("a", 1.0)), "wrong-type"),
        (Member("x", ()), "bad-value"),
        (too_deep(), "too-deep"),
    ],
)
def test_rules_built_in_code_are_validated_too(condition, code):
    base = RuleBase((Declaration(Column("n", "number")), Rule(condition, "y", "a")))
    assert [fault.code for fault in validate(base)] == [code]


def test_a_dense_file_is_refused_before_it_is_parsed(monkeypatch):
    rule = "IF x=1 THEN y=a\n"
    monkeypatch.setattr("rulegen.language.limits.MAX_TOKENS", 16)
    assert len(parse_rules(2 * rule).rules) == 2
    assert "at most 16 words and signs" in str(refusal("?" + "\n" + 2 * rule))
    assert f"{MAX_LINES:,} lines" in str(refusal(rule + "\n" * MAX_LINES))


def test_a_long_code_is_refused_even_if_a_number_holds_it():
    assert "too many digits" in str(refusal("IF card = 12345678901234568 THEN y = a"))
    assert parse_rules("IF x > 10000000000000000 THEN y = a").rules[0].condition.value == 1e16


@pytest.mark.parametrize("text", ["IF x > 1,5 THEN y = a", "LET z = min(5 THEN", "IF 1 < x, "])
def test_an_error_names_no_sign_as_the_grammar_does(text):
    with pytest.raises(RuleFileError) as error:
        parse_rules(text, "f.rules")
    assert not any(name in str(error.value) for name in ("PLUS", "MINUS", "DIFFERS", "AT_LEAST"))


@pytest.mark.parametrize(("kind", "called"), [("text", "text"), ("boolean", "a boolean")])
@pytest.mark.parametrize("statement", ["DEFAULT e = `n`", "LET e = n * 2"])
def test_an_error_gives_a_conclusion_its_declared_type(kind, called, statement):
    fault, _ = only_fault(f"INPUT n: number\nOUTPUT e: {kind}\n{statement}")
    assert fault.message.startswith(f"'e' is {called}, but")

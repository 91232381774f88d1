"""A syntax error in words: what was expected, what was found, and what was probably meant."""

import re
import unicodedata
from collections.abc import Set

from rulegen.language.parsing.tokens import END, STRAY, Source, Token, token_at
from rulegen.language.spelling import KEYWORDS, RESERVED, format_name, format_string
from rulegen.support.diagnostics import Diagnostic, nearest

_SHOWN = 40
_SIGNS = {
    "EQUALS": "'='", "LESS": "'<'", "AT_MOST": "'<='", "COLON": "':'", "COMMA": "','",
    "OPEN": "'('", "CLOSE": "')'", "LBRACE": "'{'", "RBRACE": "'}'", "RSQB": "']'",
    "ADDS": "'+='", "SUBTRACTS": "'-='",
}  # fmt: skip
_COMPARISONS = {"EQUALS", "DIFFERS", "LESS", "AT_MOST", "MORE", "AT_LEAST"}
_OPERATORS = ("PLUS", "MINUS", "TIMES", "DIVIDE")
_CONCLUSION = "a conclusion is a name and its value, as in risk = good"
_SEVERAL = "conclusions are joined by commas, as in THEN risk = bad, fee = 0"
_ONLY_SUMS = "a rule can add to a name with += or -=; other arithmetic goes in a LET"
_PLAIN_QUOTES = 'use plain double quotes, not typographic ones, as in "with parents"'
_TEXT_TESTS = (
    'write x STARTS WITH "E1", x ENDS WITH "9" or x CONTAINS "abc", with any NOT before the name'
)
NO_VALUE = "to test for no value write `x IS MISSING`, and for any value `x IS KNOWN`"

# Habits from other languages and programs: what stands before the fault, the text from the
# fault on, and the hint. The first entry that fits is used.
_HABITS = (
    ("", "[“”„‘’«»]", _PLAIN_QUOTES),
    ("", "['´]", 'values go in double quotes, as in "with parents", and names in backticks'),
    ("", "≤|≥|≠", "write <=, >= or != in plain characters"),
    ("", "[−–—][0-9.]", "write a minus sign as a plain hyphen: -5"),
    ("", r"//|/\*|--", "a comment starts with #"),
    ("", r"&|\|", "join tests with AND or OR"),
    ("", "[^ \n]*;", "statements need no semicolon, and lists take commas"),
    ("=", "=", "write = for equality"),
    ("<", ">", "write != for 'is not'"),
    ("=", "<|>=", 'write <= or >= with the = last; a value such as "<=50K" goes in quotes'),
    ("not", "=", "write != for 'is not'"),
    ("and|or", "[<>=]", "each test names its column; a range is 1200 < income <= 4200"),
    ("[0-9]{4}-.*", "[0-9]+:", "a date has no time of day"),
    ("", r"((starts|ends) +with|contains) +[0-9]", 'a code goes in quotes, as in "0201"'),
    ("", r"(like|contains|matches|starts|ends|begins|startswith|endswith)\b", _TEXT_TESTS),
    ("[<>]", "=", "write <= or >= with no space inside"),
    ("=", ">", "a conclusion follows THEN; and >= has the = last"),
    ("", "[-=]>|→", "a conclusion follows THEN"),
    (r"\*", r"\*", "write ^ for a power"),
    ("", r"(%|mod\b) ", "there is no remainder; write a - b * floor(a / b)"),
    ("", "[×÷·]", "write * to multiply and / to divide"),
    ("[-+*/]", "=", _ONLY_SUMS),
    ("", "[*/]=", _ONLY_SUMS),
    ("", "!", "write != for 'is not', and NOT to negate a test"),
    ("is", r"(not|null|none|empty|unknown|nan?)\b", NO_VALUE),
    ("is", ".", "IS goes with MISSING or KNOWN; compare with = or !="),
    ("in", ".", "the values go in round brackets, as in IN (own, rent)"),
    ("", r"between\b", "write a range as 1200 <= income <= 4200"),
    ("", r"(else|otherwise)\b", "what holds when no rule fires is written DEFAULT name = value"),
    ("", r"(elif|elseif)\b", "write IF: the first rule that is true decides"),
    ("because", ".", "the reason goes in double quotes"),
    (",", r"[)}\]]", "remove the comma before this bracket"),
)

_NUMBERS = (
    (
        r"[+-]?[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?",
        "write one number with no separators (1000), or two with a space after the comma",
    ),
    (r"[+-]?0[0-9]+(\.[0-9]+)?", "a number has no leading zeros; a code goes in quotes: {quoted}"),
    (
        r"[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{1,4}(T.*)?",
        "a date is year-month-day with no time, as in 2024-12-31; text goes in quotes: {quoted}",
    ),
    (r"[+-]?[0-9.]+(and|or|then)", "put a space between the number and the keyword"),
    (
        r"[-+$€£]*[0-9][0-9._'’]*[%$€£]?",
        "write a plain number, such as 4200 or 0.05; text goes in quotes: {quoted}",
    ),
)


def syntax_error(source: Source, previous: Token, token: Token, accepted: Set[str]) -> Diagnostic:
    """The fault at `token`, where the parser would have taken one of the `accepted` terminals."""
    if token.type == STRAY and (hidden := _hidden_character(source.text, token)):
        code, name = (
            f"{ord(hidden.value):04x}",
            unicodedata.name(hidden.value, "a control character"),
        )
        message = f"an invisible character, U+{code.upper()} ({name.lower()})"
        hint = f"delete it; inside quotes it can be written \\u{code}"
        return Diagnostic("syntax", message, source.span(hidden), hint)
    shown = token.value if len(token.value) <= _SHOWN else token.value[:_SHOWN] + "..."
    found = "the end of the text" if token.type == END else repr(shown)
    help_ = _hint(source, previous, token_at(token.start_pos, token.type, shown), accepted)
    message = f"expected {_in_words(accepted)}, but found {found}"
    return Diagnostic("syntax", message, source.span(token), help_)


def _hidden_character(text: str, token: Token) -> Token | None:
    is_open = token.value[0] in '#"`'
    stretch = text[token.start_pos :].partition("\n")[0] if is_open else token.value
    if stretch.isprintable():
        return None
    for offset, char in enumerate(stretch):
        if not char.isprintable() and char != "\t" and unicodedata.category(char) != "Zs":
            return token_at(token.start_pos + offset, STRAY, char)
    return None


def _in_words(accepted: Set[str]) -> str:
    if {"NOT", "OPEN", "WORD"} <= accepted:
        return "a test, such as income <= 4200"
    if {"OPEN", "MINUS", "WORD"} <= accepted:
        return "a value"
    if "QUOTED_NAME" in accepted:
        return "a name"
    if {"WORD", "LBRACE"} <= accepted and "NUMBER" not in accepted:
        return "a type (number, integer, boolean, date, time, text or a set such as {yes, no})"
    if "WORD" in accepted:
        return "a value"
    if "INPUT" in accepted:
        return "a statement (IF, RULE, PINNED, DEFAULT, LET, INPUT, OUTPUT or TARGET)"
    if "IS" in accepted:
        return "a comparison (=, !=, <, <=, >, >=), IN, NOT IN or IS"
    if accepted & {*_OPERATORS, "POWER"}:  # a formula may go on, but seldom does
        accepted = accepted - {*_OPERATORS, "POWER", "OPEN", *_COMPARISONS}
    names = {**_SIGNS, "NUMBER": "a number", "DATE": "a date", "STRING": "text in double quotes"}
    *others, last = sorted(names.get(t, t.lstrip("_")) for t in accepted - {END, "COUNTED"})
    return f"{', '.join(others)} or {last}" if others else last


def _hint(source: Source, previous: Token, token: Token, accepted: Set[str]) -> str | None:
    after_previous = source.text[previous.end_pos : previous.end_pos + 3]
    if "STRING" in accepted and re.match(r" #\S", after_previous):
        return 'a # after a space starts a comment; a value such as "#1" goes in double quotes'
    if token.type == END and accepted in ({"EQUALS"}, {"EQUALS", "ADDS", "SUBTRACTS"}):
        return _CONCLUSION
    if token.type == END:
        return "a bracket is still open" if accepted & {"CLOSE", "RBRACE", "RSQB"} else None
    rest = source.text[token.start_pos : token.start_pos + 200]
    if token.type == STRAY and token.value[0] in '"`':
        if re.search("[“”]", rest.partition("\n")[0]):
            return _PLAIN_QUOTES
        return f"this {token.value[0]} is not closed on its line; write a line break as \\n"
    if previous.type == "NUMBER" and re.match(r"[^\S\n][0-9]", after_previous):
        return "write a number with no spaces in it; the values of a list take commas"
    if previous.type == "NUMBER" and re.match(",[0-9]", after_previous):
        return "write a number with a decimal point and no separators, as in 1234.5"
    if token.type == "NUMBER" and token.value[0] in "+-" and "MINUS" in accepted:
        return f"for arithmetic, put a space after the sign: {token.value[0]} {token.value[1:]}"
    if previous.type in _OPERATORS and (word := _word_ending_at(source.text, previous.end_pos)):
        return f"a value like this goes in double quotes: {format_string(word)}"
    for before, at, hint in _HABITS:
        if re.match(at, rest, re.I) and (not before or re.fullmatch(before, previous.value, re.I)):
            return hint
    if token.type == STRAY:
        return _stray_hint(token.value, accepted)
    return _quoting_hint(token, accepted) or _shape_hint(source, previous, token, accepted)


def _word_ending_at(text: str, place: int) -> str | None:
    """`A+` or `O-`, if such a word ends there."""
    found = re.search(r"\w+[-+*/]+\Z", text[max(0, place - _SHOWN) : place])
    return found and found[0]


def _stray_hint(text: str, accepted: Set[str]) -> str | None:
    quoted = format_string(text)
    if "#" in text:
        return f"a comment starts after a space; a value with # in it goes in quotes: {quoted}"
    for pattern, hint in _NUMBERS:
        if re.fullmatch(pattern, text, re.I):
            return hint.replace("{quoted}", quoted)
    minus = "; a minus takes a space on each side" * bool(
        "MINUS" in accepted and re.search(r"\w-\w", text)
    )
    if _wants_a_name(accepted):
        return f"a name like this goes in backticks: {format_name(text)}{minus}"
    if "STRING" in accepted:
        return f"a value like this goes in double quotes: {quoted}{minus}"
    return None


def _wants_a_name(accepted: Set[str]) -> bool:
    return "QUOTED_NAME" in accepted and ("STRING" not in accepted or "NOT" in accepted)


def _quoting_hint(token: Token, accepted: Set[str]) -> str | None:
    is_keyword = token.value.upper() in RESERVED
    if _wants_a_name(accepted):
        if token.type == "STRING":
            return f"a name goes in backticks, not double quotes: `{token.value.strip(chr(34))}`"
        if is_keyword:
            return f"if {token.value} is meant as a name, put it in backticks: `{token.value}`"
    elif {"WORD", "STRING"} <= accepted:
        if token.type == "QUOTED_NAME":
            return "this takes fixed values, which go in double quotes, and no names"
        if is_keyword:
            return f'if {token.value} is meant as a value, put it in double quotes: "{token.value}"'
    elif token.type == "WORD":
        keywords = [name.lstrip("_") for name in sorted(accepted) if name.lstrip("_") in KEYWORDS]
        shuffled = (word for word in keywords if sorted(word) == sorted(token.value.upper()))
        if close := next(shuffled, None) or nearest(token.value, keywords):
            return f"did you mean {close}?"
    return None


def _shape_hint(source: Source, previous: Token, token: Token, accepted: Set[str]) -> str | None:
    on_same_line = source.line(previous.start_pos) == source.line(token.start_pos)
    ends_statement, ends_test = "INPUT" in accepted and "BECAUSE" in accepted, "_AND" in accepted
    if ends_statement and token.type in ("_AND", "_OR"):
        return _SEVERAL
    if ends_test and token.type == "COMMA":
        return "join tests with AND or OR; for several values write IN (own, rent)"
    if ends_test and token.type in _COMPARISONS:
        return "a test has two sides, or three as in the range 1200 < income <= 4200"
    if "INPUT" in accepted and "BECAUSE" not in accepted and token.type in _COMPARISONS:
        return "a formula gives a number; to name a test, write IF x > 2 THEN name = True"
    if accepted == {"COLON"}:
        return "write RULE name: or INPUT name: type; a name with spaces goes in backticks"
    if token.type in ("WORD", "NUMBER") and previous.type == "WORD" and on_same_line:
        words = f"{previous.value[:_SHOWN]} {token.value}"
        if "IS" in accepted or "ADDS" in accepted or accepted == {"EQUALS"}:
            return f"a name with spaces goes in backticks: `{words}`"
        return f'a value with spaces goes in double quotes: "{words}"'
    if accepted in ({"EQUALS"}, {"EQUALS", "ADDS", "SUBTRACTS"}):
        return _CONCLUSION
    if token.type == "CLOSE" and "THEN" in accepted:
        return "this bracket closes nothing"
    if "CLOSE" in accepted and token.type == "THEN":
        return "a bracket is still open"
    if ends_test:
        return "join tests with AND or OR, and end the condition with THEN"
    if token.type == "BECAUSE" and "INPUT" in accepted:
        return "one BECAUSE follows the conclusion, before the measures"
    return None

"""Drafts to literals, conditions and formulas. Here a bare word becomes a name or a value."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time
from json import JSONDecodeError
from typing import Any, cast

from rulegen.language.limits import MAX_DEPTH, MAX_ERRORS
from rulegen.language.parsing.drafts import (
    CallDraft,
    ConditionDraft,
    GroupDraft,
    TestDraft,
    each_test_draft,
    first_of,
    last_of,
)
from rulegen.language.parsing.hints import NO_VALUE
from rulegen.language.parsing.tokens import Source, Token
from rulegen.language.spelling import RESERVED, format_name, format_string, unquote
from rulegen.language.typecheck import suggestion
from rulegen.model.columns import FALSE, TRUE, Column
from rulegen.model.conditions import (
    Between,
    Compare,
    Condition,
    FormulaTest,
    Member,
    Missing,
    Not,
    Test,
    TextOperator,
    TextTest,
    Value,
    all_of,
    any_of,
)
from rulegen.model.formulas import NAMED_FUNCTIONS, Call, Formula, Name
from rulegen.model.values import EXACT_INTEGERS
from rulegen.support.diagnostics import Diagnostic, Span

CONSTANTS = ("NUMBER", "DATE", "TIME")

_MATCHING = ("EQUALS", "DIFFERS", "IN", "NOT")
_UPWARD = ("LESS", "AT_MOST")
_RANGE = "a range runs upward, as in 1200 < income <= 4200"
_TEXT_OPERATORS = {"s": "STARTS WITH", "e": "ENDS WITH", "c": "CONTAINS"}  # by first letter
_BOOLEANS = {"true": TRUE, "false": FALSE}


def is_name(draft: object) -> bool:
    """Whether it is a single token that could be a name."""
    return isinstance(draft, Token) and draft.type not in (*CONSTANTS, "STRING")


class Literals:
    """Gives what it can and notes each fault in `errors`, so that several show at once."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.errors: list[Diagnostic] = []

    def span(self, draft: Any) -> Span:
        return self.source.span(first_of(draft), last_of(draft))

    def source_text(self, draft: Any) -> str:
        return self.source.text[first_of(draft).start_pos : last_of(draft).end_pos]

    def is_run_together(self, draft: Any) -> bool:
        """Whether it is a formula with no spaces, as `N/A` is."""
        if not isinstance(draft, CallDraft) or draft.function.type in ("OPEN", "WORD"):
            return False
        text = self.source_text(draft)
        return len(text.split()) == 1 and "(" not in text

    def fault(self, code: str, message: str, draft: Any, hint: str) -> None:
        if len(self.errors) <= MAX_ERRORS:
            error = Diagnostic(code, message, self.span(draft), hint)
            if all(error.span != earlier.span for earlier in self.errors):
                self.errors.append(error)

    def text(self, token: Token) -> str:
        if token.type not in ("STRING", "QUOTED_NAME"):
            return token.value
        try:
            return unquote(token.value)
        except JSONDecodeError:
            hint = r"write a backslash as \\; the other escapes are JSON's, such as \n and \u00e9"
            self.fault("bad-escape", "a backslash here starts no known escape", token, hint)
            return token.value[1:-1]

    def label(self, token: Token) -> str:
        """A literal as it was spelt."""
        if token.type in CONSTANTS:
            self.read_value(token, is_label=True)
        elif token.value.upper() in RESERVED:
            hint = f'if {token.value} is meant as a value, put it in double quotes: "{token.value}"'
            if token.value.upper() in ("NULL", "MISSING", "KNOWN"):
                hint = f'{NO_VALUE}; for the text, write "{token.value}"'
            self.fault("bad-value", f"{token.value} is not a value", token, hint)
        return self.text(token)

    def read_value(self, token: Token, is_match: bool = False, is_label: bool = False) -> Value:
        """`is_match` is for `=` and `IN`, where a long code would match its neighbours too."""
        if token.type != "NUMBER":
            return self._moment(token) if token.type in CONSTANTS else self.label(token)
        number = self.number(token)
        if abs(number) < EXACT_INTEGERS or is_label:
            return number
        digits = token.value.lstrip("+-")
        if digits.isdigit() and (is_match or f"{abs(number):.0f}" != digits):
            hint = "if it is a code, put it in double quotes and declare the input as text"
            self.fault("bad-number", "this number has too many digits to be exact", token, hint)
        return number

    def number(self, token: Token) -> float:
        number = float(token.value)
        if math.isinf(number) or (not number and token.value.lower().split("e")[0].strip("+-0.")):
            hint = "a number lies between about 1e-308 and 1e308 in size; text goes in quotes"
            self.fault("bad-number", "this number is out of range", token, hint)
            return 0.0
        return number

    def _moment(self, token: Token) -> date | time:
        kind, form = ("date", "year-month-day, as in 2024-12-31")
        try:
            if token.type == "DATE":
                return date.fromisoformat(token.value)
            kind, form = ("time", "hours and minutes from 00:00 to 23:59")
            return time.fromisoformat(token.value.zfill(len(token.value) + (token.value[1] == ":")))
        except ValueError:
            hint = f"a {kind} is {form}; text goes in double quotes"
            self.fault(f"bad-{kind}", f"there is no {kind} {token.value}", token, hint)
            return date.min if kind == "date" else time.min


class Expressions:
    def __init__(
        self, literals: Literals, known: Mapping[str, Column], drafts: Iterable[ConditionDraft]
    ) -> None:
        """`known` has the names that are declared or concluded; `drafts` tell the others' types."""
        self._literals, self._known = literals, known
        self.tokens: dict[Span | None, Sequence[Token]] = {}  # of each test, to point at its faults
        types: dict[str, set[str]] = defaultdict(set)
        for test in (test for draft in drafts for test in each_test_draft(draft)):
            if subject := self._subject(test):
                types[literals.text(subject[0])].update(token.type for token in subject[1])
        self.numeric = {name for name, t in types.items() if len(t) == 1 and t <= {*CONSTANTS}}
        self.numeric -= known.keys()
        self.numeric |= {name for name, column in known.items() if column.is_numeric}

    def condition(self, draft: ConditionDraft) -> Condition:
        if isinstance(draft, TestDraft):
            return self._test(draft)
        parts = list(map(self.condition, draft.parts))
        if draft.joiner == "NOT":
            return Not(parts[0])
        if draft.joiner == "OR":
            self._refuse_short_lists(draft, parts)
        return all_of(parts) if draft.joiner == "AND" else any_of(parts)

    def label(self, token: Token, name: str) -> str:
        """A literal as a category of this name."""
        text, column = self._literals.label(token), self._known.get(name)
        return _BOOLEANS.get(text.lower(), text) if column and column.boolean else text

    def formula(self, draft: Any) -> Formula:
        fault = self._literals.fault
        if isinstance(draft, Token):
            if is_name(draft):
                if draft.value.upper() == "NULL":
                    self._literals.label(draft)
                return Name(self._literals.text(draft))
            value = self._literals.read_value(draft)
            if not isinstance(value, str):
                return value
            hint = f"a name goes in backticks, not double quotes: {format_name(value)}"
            fault("wrong-type", "text cannot stand here", draft, hint)
        elif not isinstance(draft, CallDraft):
            hint = "to count a test, write IF test THEN score += 1"
            fault("wrong-type", "a test has no number for its value", draft, hint)
        elif draft.depth > MAX_DEPTH:
            message = f"a formula may have at most {MAX_DEPTH} operations one after another"
            fault("too-deep", message, draft.first, "give a part of it a name with LET")
        else:
            return self._call(draft)
        return 0.0

    def refuse_run_together(self, draft: Any) -> bool:
        """Whether it is a value such as `N/A`, which is then refused, and not a formula."""
        if not self._literals.is_run_together(draft):
            return False
        source_text = self._literals.source_text(draft)
        hint = f"a value like this goes in double quotes: {format_string(source_text)}"
        message = f"{source_text} could be a value or a formula"
        self._literals.fault("bad-value", message, draft, f"{hint}; a formula takes spaces")
        return True

    def _call(self, draft: CallDraft) -> Formula:
        function, arguments = draft.function, tuple(map(self.formula, draft.arguments))
        word, first = function.value.lower(), draft.arguments[0]
        if function.type == "OPEN":
            return arguments[0]
        if function.type == "WORD" and word not in (*NAMED_FUNCTIONS, "top"):
            hint = suggestion(word, NAMED_FUNCTIONS) or (
                f"the functions are {', '.join(NAMED_FUNCTIONS)}; a name with brackets in it goes "
                f"in backticks: {format_name(self._literals.source_text(draft))}"
            )
            message = f"there is no function {function.value!r}"
            self._literals.fault("unknown-function", message, function, hint)
            return 0.0
        if word == "^" and isinstance(first, Token) and first.value.startswith("-"):
            hint = "write (-2) ^ 2 or -(2 ^ 2): programs disagree on which is meant"
            self._literals.fault("bad-formula", "this minus needs brackets", first, hint)
        return Call("neg" if word == "-" and len(arguments) == 1 else cast(Any, word), arguments)

    def _subject(self, test: TestDraft) -> tuple[Token, Sequence[Token]] | None:
        """The name and the literals, if it tests one name against constants."""
        sides = test.sides
        if len(sides) == 1:
            return (sides[0], test.listed if test.signs else sides) if is_name(sides[0]) else None
        name, *literals = sides if len(sides) == 2 else (sides[1], sides[0], sides[2])
        if not is_name(name):
            return None
        for literal in literals:
            if not isinstance(literal, Token) or literal.type == "QUOTED_NAME":
                return None
            if is_name(literal) and literal.type not in ("MISSING", "KNOWN"):
                column = self._known.get(self._literals.text(name))
                if column.is_numeric if column else test.signs[0].type not in _MATCHING:
                    return None
        return name, literals

    def _test(self, draft: TestDraft) -> Test:
        span, signs = self._literals.span(draft), draft.signs
        if len(draft.sides) == 3 and (wrong := [s for s in signs if s.type not in _UPWARD]):
            self._literals.fault("syntax", "a test cannot go on like this", wrong[0], _RANGE)
            return FormulaTest((0.0, 0.0), ("=",), span)
        subject = self._subject(draft)
        if subject is None:
            return self._formula_test(draft, span)
        name, literals = self._literals.text(subject[0]), subject[1]
        self.tokens[span] = (subject[0], *literals)
        if not signs:
            return Compare(name, "=", self._true(name), span, alone=True)
        sign = signs[0]
        if sign.type == "TEXT_TEST":
            op = cast(TextOperator, _TEXT_OPERATORS[sign.value.casefold()[0]])
            return TextTest(name, op, self._literals.text(literals[0]), span)
        values: list[Value]
        if name in self.numeric:
            values = [
                self._literals.read_value(token, sign.type in _MATCHING) for token in literals
            ]
        else:
            values = [self.label(token, name) for token in literals]
        ops: list[Any] = [sign.value for sign in signs]
        if len(draft.sides) == 3:
            return Between(name, values[0], ops[0], ops[1], values[1], span)
        if sign.type == "IS":
            return Missing(name, draft.last.type == "KNOWN", span)
        if sign.type in ("IN", "NOT"):
            return Member(name, tuple(values), sign.type == "NOT", span)
        return Compare(name, ops[0], values[0], span)

    def _true(self, name: str) -> str:
        categories = self._known[name].categories if name in self._known else ()
        return next((category for category in categories if category.lower() == "true"), TRUE)

    def _formula_test(self, draft: TestDraft, span: Span) -> Test:
        sides, signs = draft.sides, draft.signs
        if len(sides) == 1:
            message, hint = "a test compares this with something", "as in debt / income > 0.4"
            if signs:
                message, hint = f"only a name can stand before {signs[0].value}", "name it with LET"
            self.formula(sides[0])
            self._literals.fault("bad-test", message, sides[0], hint)
            return FormulaTest((0.0, 0.0), ("=",), span)
        is_matched = signs[0].type in _MATCHING and is_name(sides[0])
        may_be_text = is_matched and self._literals.text(sides[0]) not in self.numeric
        if may_be_text and self.refuse_run_together(sides[1]):
            return FormulaTest((0.0, 0.0), ("=",), span)
        self.tokens[span] = [side for side in sides if isinstance(side, Token)]
        ops: list[Any] = [sign.value for sign in signs]
        return FormulaTest(tuple(map(self.formula, sides)), tuple(ops), span)

    def _refuse_short_lists(self, draft: GroupDraft, parts: Sequence[Condition]) -> None:
        """In `x = a OR b`, an undeclared `b` is far more often a value than a boolean."""
        for before, part, own in zip(parts, parts[1:], draft.parts[1:], strict=False):
            if not (isinstance(part, Compare) and part.alone) or part.name in self._known:
                continue
            if isinstance(before, Compare) and isinstance(before.value, str) and not before.alone:
                hint = f"write x IN (a, b) for x = a OR b, or else {format_name(part.name)} = True"
                self._literals.fault("bad-test", "every test names its column", own, hint)

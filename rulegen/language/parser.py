"""Rule text to a validated `RuleBase`: text to tokens, tokens to drafts, drafts to statements."""

import pkgutil
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from graphlib import CycleError
from itertools import islice
from typing import Any, Literal

from lark import Lark, UnexpectedToken

from rulegen.language.limits import MAX_DEPTH, MAX_ERRORS, too_deep
from rulegen.language.parsing.building import Builder
from rulegen.language.parsing.comments import assign_comments
from rulegen.language.parsing.drafts import Drafter, as_condition, each_test_draft, each_token
from rulegen.language.parsing.expressions import Literals
from rulegen.language.parsing.hints import syntax_error
from rulegen.language.parsing.tokens import END, STRAY, Source, Token, token_at
from rulegen.language.spelling import KEYWORDS
from rulegen.language.validate import condition_faults, faults, first_faults
from rulegen.model.columns import Column
from rulegen.model.conditions import Condition, each_name_test, values_in
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration
from rulegen.support.diagnostics import Diagnostic

_MISLEADING = ("unknown-type", "unknown-function", "wrong-type", "bad-test", "bad-value")

# A level of nesting, in a condition and then in a formula, takes a few places on the parser's
# stack: `part AND (`.
_MAX_STACK = 8 * MAX_DEPTH


def parse_rules(text: str, origin: str = "<rules>", *, unfinished: bool = False) -> RuleBase:
    """Raises `RuleFileError` with the first syntax error, or else with the other faults.

    An `unfinished` file, which learning starts from, may name what nothing concludes yet.
    """
    source = Source(text, origin)
    base, builder = build_rules(source)
    checked = base
    with suppress(CycleError):  # which `faults` reports, with its place
        checked = _admit_tested_classes(base) if unfinished else base
    found = faults(checked, builder.locate)
    _refuse(builder, (f for f in found if not (unfinished and f.code == "no-rules")), source)
    return base


def _admit_tested_classes(base: RuleBase) -> RuleBase:
    """Pinned rules give only some of the target's classes. The table will bring the others."""
    tests = [test for rule in base.rules for test in each_name_test(rule.condition)]
    declared = []
    for name, found in base.lists.items():
        column, is_begun = base.columns[name], any(rule.pinned for rule in found.rules)
        if is_begun and column.kind == "category" and name not in base.declarations:
            tested = (str(v) for test in tests if test.name == name for v in values_in(test))
            categories = tuple(dict.fromkeys([*column.categories, *tested]))
            if categories != column.categories:
                declared.append(Declaration(replace(column, categories=categories), "OUTPUT"))
    return base.with_statements([*declared, *base.statements])


def build_rules(source: Source) -> tuple[RuleBase, Builder]:
    """The statements, not yet validated, and the builder with the faults that it met."""
    drafts, comments = parse_drafts(source, "file")
    builder = Builder(source)
    return assign_comments(builder.statements(drafts), drafts, comments, source), builder


def parse_condition(
    text: str, columns: Mapping[str, Column], origin: str = "<condition>"
) -> Condition:
    """The IF part of a rule, over these columns and no others."""
    source = Source(text, origin)
    builder = Builder(source)
    condition = builder.lone_condition(as_condition(parse_drafts(source, "condition")[0]), columns)
    _refuse(builder, condition_faults(condition, columns, builder.locate), source)
    return condition


def operands_in(text: str, origin: str = "<condition>") -> set[str]:
    """All that may be a name in the IF part of a rule, before its columns are known."""
    source = Source(text, origin)
    tests = each_test_draft(as_condition(parse_drafts(source, "condition")[0]))
    tokens = (token for test in tests for side in test.sides for token in each_token(side))
    return set(map(Literals(source).text, tokens))


def _refuse(builder: Builder, found: Iterable[Diagnostic], source: Source) -> None:
    errors = list(builder.errors)
    # What stands in for a bad type or literal would bring false faults of its own.
    if not any(error.code in _MISLEADING for error in errors):
        reported = {error.span for error in errors}
        errors += islice((fault for fault in found if fault.span not in reported), MAX_ERRORS + 1)
    if errors:
        raise source.error(*first_faults(errors))


def grammar_text() -> str:
    return (pkgutil.get_data("rulegen.grammars", "rules.lark") or b"").decode()


@cache
def _lark() -> Lark:
    return Lark(
        f"{grammar_text()}%ignore {STRAY}",  # or Lark would drop it, as no rule takes it
        parser="lalr",
        lexer="basic",
        start=["file", "condition"],
        transformer=Drafter(),
    )


@cache
def _lexicon() -> tuple[re.Pattern[str], dict[str, str]]:
    """One pattern for any space and the token after it, and the terminal of each keyword.

    The terminals are the grammar's, in the order in which Lark's own lexer tries them. That lexer
    takes three times as long, since it stops at each space and counts lines.
    """
    patterns, words = {}, {}
    for terminal in sorted(
        _lark().terminals, key=lambda t: (-t.priority, -t.pattern.max_width, -len(t.pattern.value))
    ):
        if terminal.name.lstrip("_") in KEYWORDS:
            words[terminal.name.lstrip("_")] = terminal.name
        else:
            patterns[terminal.name] = terminal.pattern.to_regexp()
    space = patterns.pop("SPACE")
    choices = "|".join(f"(?P<{name}>{pattern})" for name, pattern in patterns.items())
    return re.compile(rf"(?:{space})?+(?:{choices}|\Z)"), words


def tokens(text: str) -> Iterator[Token]:
    """With comments, and whether or not the text parses."""
    pattern, words = _lexicon()
    for found in pattern.finditer(text):
        if kind := found.lastgroup:
            value = found[kind]
            is_word = (
                kind == "WORD" and value.isascii()
            )  # in capitals, a Turkish word can look like a keyword
            end = found.end()
            yield Token(
                words.get(value.upper(), kind) if is_word else kind,
                value,
                end - len(value),
                end_pos=end,
            )


def keywords() -> tuple[str, ...]:
    """For an editor. Those of the text tests are keywords only before a quote."""
    return tuple(sorted({*KEYWORDS, "STARTS", "ENDS", "WITH", "CONTAINS"}))


def parse_drafts(source: Source, start: Literal["file", "condition"]) -> tuple[Any, list[Token]]:
    """The drafts of the statements, or of a condition; and the comments."""
    parser: Any = _lark().parse_interactive(start=start)
    comments, state = [], parser.parser_state
    token = previous = token_at(0, END, "")
    try:
        for token in tokens(source.text):
            if token.type == "COMMENT":
                comments.append(token)
                continue
            parser.feed_token(token)
            if len(state.state_stack) > _MAX_STACK:
                raise source.error(too_deep(source.span(token)))
            previous = token
        token = token_at(previous.end_pos, END, "")
        return parser.feed_token(token), comments
    except UnexpectedToken:
        raise source.error(syntax_error(source, previous, token, parser.accepts())) from None

"""Parsing an edited text by parsing only the rules around the edit."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from rulegen.language.parser import build_rules, parse_rules
from rulegen.language.parsing.tokens import Source
from rulegen.language.validate import faults
from rulegen.model.conditions import And, Condition, Not, Or
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Default, Rule, Statement
from rulegen.support.diagnostics import RuleFileError, Span


def reparse_rules(text: str, origin: str, old_text: str, old: RuleBase) -> RuleBase:
    """What `parse_rules` gives for `text`, given what it gave for `old_text`."""
    lines, old_lines = (Source(own, origin).text.split("\n") for own in (text, old_text))
    base = _splice(lines, old_lines, old) if _declares_every_name(old) else None
    if base is None or any(faults(base, lambda node, _: node.span)):
        return parse_rules(text, origin)  # which also gives any fault its place
    return base if _declares_every_name(base) else parse_rules(text, origin)


def _declares_every_name(base: RuleBase) -> bool:
    """If not, a name's type follows from its uses, so one rule can change how another is read."""
    return all(name in base.declarations or name in base.lets for name in base.columns)


def _splice(lines: list[str], old_lines: list[str], old: RuleBase) -> RuleBase | None:
    """None unless each statement starts a line, and the edit is to rules and parses."""
    spans = [statement.span for statement in old.statements]
    if not all(span and span.column == 1 for span in spans):
        return None
    starts = [span.line - 1 for span in spans if span]
    shift = len(lines) - len(old_lines)
    same_above = _count_equal(lines, old_lines)
    same_below = _count_equal(lines[same_above:][::-1], old_lines[same_above:][::-1])
    # The edit may be to the comments above the next statement, so that one is parsed again too.
    first = bisect_left(starts, same_above) - 1
    stop = min(bisect_left(starts, len(old_lines) - same_below) + 1, len(starts))
    if first < 1 or not _are_deciders(old.statements[first:stop]):
        return None

    # The other rules are blanked, but for one on each side, which may own a comment in between.
    bounds = [start + shift * (place > first) for place, start in enumerate(starts)]
    bounds += [len(lines)]
    kept = list(lines)
    for place, statement in enumerate(old.statements):
        if isinstance(statement, Rule | Default) and not first - 1 <= place <= stop:
            kept[bounds[place] : bounds[place + 1]] = [""] * (bounds[place + 1] - bounds[place])
    try:
        partial, builder = build_rules(Source("\n".join(kept), ""))
    except RuleFileError:
        return None
    new = [s for s in partial.statements if s.span and bounds[first] < s.span.line <= bounds[stop]]
    if builder.errors or not _are_deciders(new):
        return None
    below = (_move_statement(s, shift) if shift else s for s in old.statements[stop:])
    footer = partial.footer if stop == len(starts) else old.footer
    return RuleBase((*old.statements[:first], *new, *below), old.header, footer)


def _count_equal(lines: Sequence[str], others: Sequence[str]) -> int:
    """How many lines the two have in common at their start."""
    differing = (n for n, pair in enumerate(zip(lines, others, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(lines), len(others)))


def _are_deciders(statements: Sequence[Statement]) -> bool:
    return all(isinstance(statement, Rule | Default) for statement in statements)


def _move_statement(statement: Statement, shift: int) -> Statement:
    span = _move_span(statement.span, shift)
    if isinstance(statement, Rule):
        return replace(statement, span=span, condition=_move_condition(statement.condition, shift))
    return replace(statement, span=span)


def _move_condition(condition: Condition, shift: int) -> Condition:
    if isinstance(condition, And | Or):
        return type(condition)(tuple(_move_condition(part, shift) for part in condition.parts))
    if isinstance(condition, Not):
        return Not(_move_condition(condition.part, shift))
    return replace(condition, span=_move_span(condition.span, shift))


def _move_span(span: Span | None, shift: int) -> Span | None:
    return span and Span(span.line + shift, span.column, span.length)

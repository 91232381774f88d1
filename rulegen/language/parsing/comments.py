"""Give each comment to the statement, and the line of it, that it was written by."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

from rulegen.language.parsing.drafts import (
    ConditionDraft,
    DeciderDraft,
    DeclarationDraft,
    StatementDraft,
    each_test_draft,
)
from rulegen.language.parsing.tokens import Source, Token
from rulegen.language.printing.layout import items
from rulegen.model.conditions import And, Condition, Member, Or, each_test
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Comment, Declaration, Rule, Statement

_SPACE = re.compile(r"[\s\ufeff]*")


class _Mark(NamedTuple):
    """Where a part of a statement starts, and the anchors for comments above and beside it."""

    line: int
    above: Any
    inline: Any


def assign_comments(
    statements: Sequence[Statement],
    drafts: Sequence[StatementDraft],
    tokens: Sequence[Token],
    source: Source,
) -> RuleBase:
    starts = [draft[0].start_pos for draft in drafts]
    owned: dict[int, list[tuple[Comment, int]]] = defaultdict(list)
    loose = []
    for comment, place in _each_comment(tokens, source, set(starts)):
        owner = bisect_right(starts, place) - 1
        if place == len(source.text):
            loose.append(comment)
        elif comment.inline or place != starts[owner]:
            owned[owner].append((replace(comment, gap_after=False), source.line(place)))
        else:
            owned[owner].append((comment, 0))
    header = _take_header(owned[0], statements[0]) if statements else ()
    commented = list(statements)
    for owner, comments in owned.items():
        if comments:
            marks = list(_marks(statements[owner], drafts[owner], source))
            anchored = tuple(_anchor(comments, marks))
            commented[owner] = replace(statements[owner], comments=anchored)
    return RuleBase(tuple(commented), header, tuple(loose))


def _each_comment(
    tokens: Sequence[Token], source: Source, starts: Container[int]
) -> Iterator[tuple[Comment, int]]:
    """Each comment with a place in the code that it is about: on its line, above it or next after.

    `starts` are the places at which statements start.
    """
    text = source.text
    waiting: list[tuple[Comment, Token]] = []
    for token in tokens:
        words = token.value[1:].rstrip()
        after = space.end() if (space := _SPACE.match(text, token.end_pos)) else token.end_pos
        code = _before(text, token.start_pos).strip()
        # By an opening bracket, a comment is about what follows.
        if code and not code.endswith(("(", "{")):
            yield Comment(words, inline=True), token.start_pos
            continue
        waiting.append(
            (Comment(words, gap_after=text.count("\n", token.end_pos, after) > 1), token)
        )
        if not text.startswith("#", after):
            is_between = after in starts or after == len(text)
            trailing = _trailing(waiting, after, text) if is_between else 0
            for comment, own in waiting[:trailing]:
                yield Comment(comment.text, "below"), own.start_pos
            yield from ((comment, after) for comment, _ in waiting[trailing:])
            waiting = []


def _before(text: str, place: int) -> str:
    """The line up to this place."""
    return text[text.rfind("\n", 0, place) + 1 : place].replace("\ufeff", "")


def _trailing(comments: list[tuple[Comment, Token]], after: int, text: str) -> int:
    """How many of the comments between two statements are about the first.

    They stand directly below it, and are set off from the next by a blank line or by indenting.
    """
    line_start = text.rfind("\n", 0, comments[0][1].start_pos)
    if line_start < 0 or not _before(text, line_start).strip():
        return 0
    gaps = (count for count, (comment, _) in enumerate(comments, 1) if comment.gap_after)
    if count := next(gaps, len(comments) if after == len(text) else 0):
        return count
    indent = len(_before(text, after))
    return len(list(takewhile(lambda c: len(_before(text, c[1].start_pos)) > indent, comments)))


def _take_header(comments: list[tuple[Comment, int]], first: Statement) -> tuple[Comment, ...]:
    """Remove from the first statement's comments those that are about the whole file."""
    above = [comment for comment, line in comments if not line]
    gaps = [count for count, comment in enumerate(above, 1) if comment.gap_after]
    count = gaps[-1] if gaps else len(above) if isinstance(first, Declaration) else 0
    del comments[:count]
    return tuple(above[:count])


def _anchor(comments: list[tuple[Comment, int]], marks: list[_Mark]) -> Iterator[Comment]:
    """A comment goes with the last part that starts before it, or the first that starts below."""
    lines = [mark.line for mark in marks]
    for comment, line in comments:
        if comment.anchor == "below":
            yield comment
        elif comment.inline:
            yield replace(comment, anchor=marks[bisect_right(lines, line) - 1].inline)
        elif (place := bisect_left(lines, line)) < len(marks):
            yield replace(comment, anchor=marks[place].above)
        else:
            yield replace(comment, anchor=marks[-1].inline, inline=True)


def _marks(statement: Statement, draft: StatementDraft, source: Source) -> Iterator[_Mark]:
    start = source.line(draft[0].start_pos)
    if isinstance(draft, DeclarationDraft):
        assert isinstance(statement, Declaration)
        listed = draft.type if isinstance(draft.type, list) else []
        lines = [source.line(token.start_pos) for token in listed]
        yield from _item_marks("head", start, items(statement.column), lines)
        return
    if not isinstance(statement, Rule) or statement.name is not None:
        yield _Mark(start, "head", "head")
    if not isinstance(draft, DeciderDraft):
        return
    if isinstance(statement, Rule) and draft.condition and draft.then:
        marks = _condition_marks(statement.condition, draft.condition, source)
        if statement.name is None:
            first = next(marks)
            yield from (_Mark(start, "head", first.inline), first)
        yield from marks
        yield _Mark(source.line(draft.then.start_pos), "then", "then")
    for clause, anchor in ((draft.reason, "because"), (draft.measures, "measures")):
        if clause:
            yield _Mark(source.line(clause.opening.start_pos), anchor, anchor)


def _condition_marks(whole: Condition, draft: ConditionDraft, source: Source) -> Iterator[_Mark]:
    drafts = each_test_draft(draft)
    for part in whole.parts if isinstance(whole, And | Or) else (whole,):
        starts: list[int] = []
        lines: list[int] = []
        for test, own in zip(each_test(part), drafts, strict=False):
            starts.append(source.line(own.first.start_pos))
            listed = (source.line(token.start_pos) for token in own.listed)
            lines += listed if isinstance(test, Member) else starts[-1:]
        yield from _item_marks(part, starts[0], items(part), lines)


def _item_marks(
    whole: Any, start: int, anchors: Sequence[Condition], lines: Sequence[int]
) -> Iterator[_Mark]:
    """A comment before the first item, or after the last, is about the whole."""
    if len(lines) < 2 or start == lines[-1]:
        yield _Mark(start, whole, whole)
        return
    above, inline = [whole, *anchors[1:]], [*anchors[:-1], whole]
    yield _Mark(start, whole, inline[0])
    yield from map(_Mark, lines, above, inline)

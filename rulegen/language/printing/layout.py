"""Lines of a rule file: where comments go on them, and how they are joined and wrapped."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from rulegen.model.columns import Column
from rulegen.model.conditions import Condition, Member, each_test
from rulegen.model.statements import Comment
from rulegen.support.display import printable

WIDTH = 100

# A space at which a long line may break. Names and values are escaped, so none holds it.
BREAK = "\0"
_CONTINUED = "    "
_TO_ESCAPE = re.compile("[^\t\u061c\u200e\u200f]+")  # tabs and direction marks are harmless


@dataclass(slots=True)
class Line:
    """A line before wrapping."""

    text: str
    anchor: object = None  # what comments about the whole line are anchored to
    subject: Condition | Column | None = None  # what has its `items` on this line
    width: int = WIDTH
    above: list[Comment] = field(default_factory=list)
    inline: Comment | None = None


def items(subject: Condition | Column) -> list[Condition]:
    """The anchors for comments within a line: one for each test, listed value or category.

    In the line's text, there is one `BREAK` between each and the next.
    """
    if isinstance(subject, Column):
        listed = () if subject.boolean else subject.categories
        return [Member(subject.name, (category,)) for category in listed]
    found: list[Condition] = []
    for test in each_test(subject):
        if isinstance(test, Member):
            found += [Member(test.name, (value,), test.negated) for value in test.values]
        else:
            found.append(test)
    return found


def attach_comments(lines: list[Line], comments: Sequence[Comment]) -> list[list[Line]]:
    """Each line with its comments, split into an item a line if some are about its items."""
    if not comments:
        return [[line] for line in lines]
    groups = [_split(line) for line in lines]
    targets = [
        *((line.anchor, group) for line, group in zip(lines, groups, strict=True)),
        *((piece.anchor, [piece]) for group in groups for piece in group),
    ]
    # The very condition that a comment was written by, else the first that equals it.
    same = {id(anchor): group for anchor, group in reversed(targets)}
    equal = dict(reversed(targets))
    for comment in comments:
        group = same.get(id(comment.anchor)) or equal.get(comment.anchor)
        if group is None:
            groups[0][0].above.append(comment)
        else:
            _attach(comment, group[-1] if comment.inline else group[0])
    return [join_lines(group, BREAK) for group in groups]


def _split(line: Line) -> list[Line]:
    anchors = items(line.subject) if line.subject else []
    if len(anchors) < 2:
        return [line]
    first, *rest = line.text.split(BREAK, len(anchors) - 1)
    texts = [first, *(_CONTINUED + text for text in rest)]
    return [Line(text, anchor) for text, anchor in zip(texts, anchors, strict=True)]


def _attach(comment: Comment, line: Line) -> None:
    if line.inline:  # there is room for one at the end, and their order is kept
        line.above.append(line.inline)
        line.inline = None
    if comment.inline:
        line.inline = comment
    else:
        line.above.append(comment)


def join_lines(lines: list[Line], gap: str = " ") -> list[Line]:
    """One line, unless a comment stands between them or it would be too long and cannot wrap."""
    first, *rest = lines
    if not rest or any(line.above for line in rest) or any(line.inline for line in lines[:-1]):
        return lines
    text = gap.join([first.text, *(line.text.lstrip() for line in rest)])
    if gap != BREAK and len(text) > lines[-1].width:
        return lines
    return [Line(text, width=lines[-1].width, above=first.above, inline=lines[-1].inline)]


def write_lines(lines: Iterable[Line]) -> list[str]:
    texts: list[str] = []
    for line in lines:
        if line.above:
            texts += comment_lines(line.above, line.text.removesuffix(line.text.lstrip()))
        texts += _wrap(line.text, line.width)
        if line.inline:
            texts[-1] += f"  {_comment(line.inline.text)}"
    return texts


def comment_lines(comments: Iterable[Comment], indent: str = "") -> Iterator[str]:
    for comment in comments:
        for text in comment.text.split("\n"):
            yield indent + _comment(text)
        if comment.gap_after and not indent:
            yield ""


def _comment(text: str) -> str:
    return "#" + _TO_ESCAPE.sub(lambda found: printable(found[0]), text).rstrip()


def _wrap(text: str, width: int) -> list[str]:
    if len(text) <= width:
        return [text.replace(BREAK, " ")]
    first, *pieces = text.split(BREAK)
    texts = [first]
    for piece in pieces:
        if len(texts[-1]) + 1 + len(piece) <= width:
            texts[-1] += " " + piece
        else:
            texts.append(_CONTINUED + piece)
    return texts

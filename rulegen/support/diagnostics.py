"""What went wrong, where, and how to mend it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rulegen.support.display import printable, width

_EXCERPT_REACH = 100


class Span(NamedTuple):
    """A stretch of one line in a rule file. Lines and columns count from 1."""

    line: int
    column: int
    length: int = 1


@dataclass(frozen=True, slots=True)
class Diagnostic:
    code: str
    message: str
    span: Span | None = None
    help: str | None = None
    severity: Literal["error", "warning", "note"] = "error"
    fix: str | None = field(default=None, kw_only=True)  # the text to put in place of the span

    def render(self, origin: str, lines: Sequence[str] = ()) -> str:
        """The message with its place and, given the file's lines, an excerpt with a caret."""
        place = f"{origin}:{self.span.line}:{self.span.column}" if self.span else origin
        parts = [printable(f"{place}: {self.severity}[{self.code}]: {self.message}")]
        if self.span and self.span.line <= len(lines):
            parts += _excerpt(lines[self.span.line - 1], self.span)
        if self.help:
            parts.append(f"  help: {printable(self.help)}")
        return "\n".join(parts)


def _excerpt(line: str, span: Span) -> list[str]:
    line = line.rstrip("\r").replace("\t", " ")
    start = span.column - 1
    end = start + min(span.length, _EXCERPT_REACH)
    before = printable(line[max(0, start - _EXCERPT_REACH) : start])
    marked, after = printable(line[start:end]), printable(line[end : end + _EXCERPT_REACH])
    margin = " " * len(str(span.line))
    return [
        f"  {span.line} | {before}{marked}{after}",
        f"  {margin} | {' ' * width(before)}{'^' * max(1, width(marked))}",
    ]


class RulegenError(ValueError):
    """A fault in what the user gave: a file, a table, a record or an option."""


class DataError(RulegenError):
    """A table or record that cannot be read as asked."""

    def __init__(self, message: str, field: str | None = None, row: int | None = None) -> None:
        super().__init__(message)
        self.field = field  # the input or column at fault, if one is
        self.row = row  # in a table, as a spreadsheet numbers it


class RuleFileError(RulegenError):
    """Rule text that cannot be loaded."""

    def __init__(self, diagnostics: Sequence[Diagnostic], origin: str, text: str) -> None:
        super().__init__(diagnostics, origin, text)
        self.diagnostics, self.origin, self.text = tuple(diagnostics), origin, text

    def __str__(self) -> str:
        lines = self.text.split("\n")
        return "\n".join(found.render(self.origin, lines) for found in self.diagnostics)


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is probably a misspelling of."""
    import difflib

    by_lower_case = {option.casefold(): option for option in known}
    close = difflib.get_close_matches(word.casefold(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[close[0]] if close else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """`; did you mean 'x'?` to end a message with, or nothing if no known word is close."""
    close = nearest(word, known)
    return "" if close is None else f"; did you mean {close!r}?"

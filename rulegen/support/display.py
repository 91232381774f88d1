"""Plain text for people, in which users' values cannot act on a terminal."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_LINE_WIDTH, _HEADING_WIDTH = 100, 10


class Figure(NamedTuple):
    """One line of a summary, such as `Recall      93.0% (95% interval 88.1% to 96.0%)`."""

    heading: str
    text: str
    remarks: Sequence[str | None] = ()  # shown in parentheses, without the empty ones

    def __str__(self) -> str:
        remarks = "; ".join(filter(None, self.remarks))
        return f"{self.text} ({remarks})" if remarks else self.text


def format_figures(figures: Sequence[Figure], notices: Iterable[str] = ()) -> str:
    """The figures with their texts lined up and wrapped, and then the notices."""
    headings = [printable(figure.heading) for figure in figures]
    indent = max([_HEADING_WIDTH, *map(width, headings)]) + 2
    lines = [
        textwrap.fill(
            heading + " " * (indent - width(heading)) + printable(str(figure)),
            _LINE_WIDTH,
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
        )
        for heading, figure in zip(headings, figures, strict=True)
    ]
    return "\n".join([*lines, *(f"note: {printable(notice)}" for notice in notices)])


def printable(text: str) -> str:
    """One line of text with everything that could act on a terminal written as an escape."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def printable_lines(text: str) -> str:
    """As `printable`, keeping the line breaks."""
    return "\n".join(map(printable, text.split("\n")))


def width(text: str) -> int:
    """How many terminal cells the text fills."""
    if text.isascii():
        return len(text)
    marks = ("Mn", "Me", "Cf")
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
        if unicodedata.category(char) not in marks
    )


def text_table(rows: Iterable[Sequence[object]], *, left: int = 1) -> str:
    """Rows in aligned columns: the first `left` of them flush left, the others flush right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]

    def padded(place: int, cell: str) -> str:
        gap = " " * (widths[place] - width(cell))
        return cell + gap if place < left else gap + cell

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in cells)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 rule`, `1,200 rules`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float | None, absent: str = "-") -> str:
    """To a tenth of a point, but never rounded to all or nothing."""
    if share is None:
        return absent
    share = round(share, 12)  # weights that add up to the whole may miss it by float error
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def percent_short_of(share: float, bound: float) -> str:
    """A share that misses a bound, with the digits that it takes to show that."""
    texts = [percent(share), *(f"{share:.{places}%}" for places in range(2, 7))]
    shown = ((text, round(float(text.strip("<>%")) - 100 * bound, 9)) for text in texts)
    return next((text for text, gap in shown if gap * (share - bound) > 0), texts[-1])


def decimals(number: float | None, places: int = 3, absent: str = "-") -> str:
    return absent if number is None else f"{number:z.{places}f}"


def share_of(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def and_text(words: Sequence[str], at_most: int | None = None) -> str:
    """`a, b and c` or, with many more than `at_most`, `a, b and 7 more`."""
    if at_most is not None and len(words) > at_most + 1:
        words = [*words[:at_most], f"{len(words) - at_most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))

"""The boxes and arrows of a flow diagram, in strips that stack from the top."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

from rulegen.support.svg import INK, LINE, SOFT_INK, as_xml, text_width

TEST_WIDTH, OUTCOME_WIDTH = 326, 176
_WIDTH, _EDGE, _MARGIN = 560, 1, 16
_STEM = _EDGE + TEST_WIDTH // 2
_LINE_HEIGHT, _PADDING, _ARROW = 18, 10, 30
_MOST_LINES = 10  # of one condition, which may list thousands of values
_FAMILY = "font-family=\"Helvetica, Arial, 'Liberation Sans', sans-serif\""

Style = Literal["plain", "bold", "small"]
_SIZES = {"plain": 14, "bold": 14, "small": 12}
_LOOKS = {
    "plain": f'fill="{INK}"',
    "bold": f'fill="{INK}" font-weight="bold"',
    "small": f'fill="{SOFT_INK}" class="soft"',
}


class Strip(NamedTuple):
    """A heading or a rule, across the whole width. A page can break between two of them."""

    height: int
    shapes: str

    def svg(self) -> str:
        size = f'width="{_WIDTH}" height="{self.height}" viewBox="0 0 {_WIDTH} {self.height}"'
        return f"<svg {size} {_FAMILY}>{self.shapes}</svg>"


class Box:
    """Lines of text in a frame, which is rounded and tinted if it has a colour."""

    def __init__(self, width: int, colour: str | None = None) -> None:
        self.width, self._colour = width, colour
        self._lines: list[tuple[str, Style]] = []

    def add(self, text: str, style: Style = "plain") -> Self:
        self._lines += [(line, style) for line in _wrap(text, style, self.width - 2 * _PADDING)]
        return self

    @property
    def height(self) -> int:
        return len(self._lines) * _LINE_HEIGHT + 14

    def draw(self, left: int, top: int) -> str:
        frame = f'x="{left}" y="{top}" width="{self.width}" height="{self.height}"'
        paint = f'class="test" rx="3" fill="#ffffff" stroke="{LINE}"'
        if self._colour:
            paint = f'rx="12" fill="{self._colour}" fill-opacity="0.16" stroke="{self._colour}"'
        return f"<rect {frame} {paint}/>{_centre(self._lines, left + self.width // 2, top + 21)}"


def heading(title: str, subtitle: str, *, is_first: bool) -> Strip:
    lines: list[tuple[str, Style]] = [(t, "bold") for t in _wrap(title, "bold", TEST_WIDTH)]
    top = 14 if is_first else 48
    shapes = _centre([*lines, (subtitle, "small")], _STEM, top)
    return Strip(top + len(lines) * _LINE_HEIGHT + 7, shapes)


def stage(arrival: str, box: Box, outcome: Box | None = None) -> Strip:
    """A labelled arrow from above into a box, and one from there to what follows if it holds."""
    height = max(box.height, outcome.height if outcome else 0)
    top, middle = _ARROW + (height - box.height) // 2, _ARROW + height // 2
    bottom = _ARROW + height + 1
    shapes = [
        _arrow(f"M{_STEM} 0V{top - 6}", f"M{_STEM} {top}l-4 -8h8z"),
        _text(arrival, "small", _STEM + 9, 18, "start") if arrival else "",
        box.draw(_STEM - box.width // 2, top),
    ]
    if outcome:
        start, end = _EDGE + box.width, _WIDTH - _EDGE - outcome.width
        onward = f"M{_STEM} {top + box.height}V{bottom}"
        shapes += [
            _arrow(f"M{start} {middle}H{end - 6}{onward}", f"M{end} {middle}l-8 -4v8z"),
            _text("yes", "small", (start + end) // 2 - 2, middle - 6),
            outcome.draw(end, middle - outcome.height // 2),
        ]
    return Strip(bottom, "".join(shapes))


def picture(title: str, strips: Iterable[Strip]) -> str:
    top, groups = _MARGIN, []
    for strip in strips:
        groups.append(f'<g transform="translate({_MARGIN} {top})">{strip.shapes}</g>')
        top += strip.height
    across, down = _WIDTH + 2 * _MARGIN, top + _MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{across}" height="{down}" '
        f'viewBox="0 0 {across} {down}" role="img" {_FAMILY}>',
        f"<title>{as_xml(title)}</title>",
        f'<rect width="{across}" height="{down}" fill="#ffffff"/>',
        *groups,
        "</svg>\n",
    ]
    return "\n".join(lines)


def _wrap(text: str, style: Style, room: int) -> list[str]:
    """Broken at spaces where it can be, then after an underscore, and else anywhere."""

    def fits(line: str) -> bool:
        return text_width(line.rstrip(), _SIZES[style]) <= room

    words = re.findall(r"\S+\s*", text)
    parts = (p for w in words for p in ([w] if fits(w) else re.split("(?<=_)", w)))
    lines = [""]
    for piece in (piece for part in parts for piece in ([part] if fits(part) else part)):
        if not fits(lines[-1] + piece):
            if len(lines) == _MOST_LINES:
                return [*lines, "…"]
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def _arrow(shaft: str, head: str) -> str:
    return f'<path d="{shaft}" stroke="{LINE}" stroke-width="1.5"/><path d="{head}" fill="{LINE}"/>'


def _centre(lines: Iterable[tuple[str, Style]], x: int, baseline: int) -> str:
    return "".join(_text(*line, x, baseline + n * _LINE_HEIGHT) for n, line in enumerate(lines))


def _text(text: str, style: Style, x: int, y: int, anchor: str = "middle") -> str:
    look = f'font-size="{_SIZES[style]}" {_LOOKS[style]}'
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" {look}>{as_xml(text)}</text>'

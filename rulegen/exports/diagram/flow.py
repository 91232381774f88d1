"""A flow diagram: a box for each rule, in the order that they run, in strips that stack."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple, Self, assert_never

from rulegen.language.parser import tokens
from rulegen.language.printing.printer import format_formula, format_preconditions
from rulegen.language.spelling import unquote
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Default, Rule
from rulegen.plan.lowering import lower_rules
from rulegen.plan.steps import Collection, Computed, FirstMatch, Step, Sum
from rulegen.support.display import and_text, percent, share_of
from rulegen.support.svg import COLOURS, INK, LINE, SOFT_INK, as_xml, text_width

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

_COLOURS = [COLOURS[n] for n in (0, 4, 3, 5, 2, 1, 6, 7)]  # in the order of the report's bars
_SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠"}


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


class Traffic(NamedTuple):
    """The rows that a rule decides or adds to, and the share of them that it gets right."""

    rows: int
    accuracy: float | None = None


def to_svg(base: RuleBase) -> str:
    """With the counts in a list's brackets, if they are all up to date."""
    drawn = picture(f"Rules for {and_text(lower_rules(base).results)}", strips(base))
    return f"<!-- Written by rulegen export -->\n{drawn}"


def strips(
    base: RuleBase, traffic: Mapping[str, Sequence[Traffic]] | None = None
) -> Iterator[Strip]:
    """`traffic` is for each step's branches, and then for the rows that none of them decides."""
    for place, (name, step) in enumerate(lower_rules(base).steps.items()):
        own = _read_traffic(step) if traffic is None else traffic[name]
        match step:
            case FirstMatch():
                yield heading(name, "The first rule that holds decides", is_first=not place)
                yield from _chain(base, step, own)
            case Collection(limit=int()):
                yield heading(name, "The rules that moved a sum most", is_first=not place)
                formula = format_formula(base.lets[name].formula)
                yield stage("", Box(TEST_WIDTH, LINE).add(formula))
            case Sum() | Collection():
                yield heading(name, "Every rule that holds adds to it", is_first=not place)
                yield from _additions(base, step, own)
            case Computed():
                yield heading(name, "A formula", is_first=not place)
                yield stage("", Box(TEST_WIDTH, LINE).add(format_formula(base.lets[name].formula)))
            case _:
                assert_never(step)


def outcome_text(decider: Rule | Default) -> str:
    """A class or a reason with no quotes, a number or formula, or points with their sign."""
    outcome, adds = decider.outcome, decider.sign == "+="
    if isinstance(outcome, str):
        return outcome
    if decider.sign == "=":
        return format_formula(outcome)
    if outcome == 0:
        return "0"
    if isinstance(outcome, float):
        return f"{'+' if adds == (outcome >= 0) else '−'}{format_formula(abs(outcome))}"
    return f"{'+' if adds else '−'} ({format_formula(outcome)})"


def _read_traffic(step: Step) -> Sequence[Traffic]:
    found = []
    for branch in step.branches if isinstance(step, FirstMatch) else ():
        measures = branch.source.measures
        if branch.confidence is None or measures is None or measures.decided is None:
            return ()
        correct = measures.correct if measures.decided == measures.matched else None
        if measures.classes:
            correct = dict(measures.classes).get(str(branch.value), 0)
        accuracy = share_of(correct, measures.decided)
        if weights := dict(measures.weights):
            accuracy = share_of(weights.get(str(branch.value), 0), sum(weights.values()))
        found.append(Traffic(measures.decided, accuracy))
    return found


def _chain(base: RuleBase, step: FirstMatch, traffic: Sequence[Traffic]) -> Iterator[Strip]:
    classes = base.columns[step.name].categories
    colours = dict(zip(classes, _COLOURS, strict=False)) if len(classes) <= len(COLOURS) else {}
    remaining = sum(own.rows for own in traffic)
    for place, (branch, own) in enumerate(zip_longest([*step.branches, None], traffic)):
        arrival = ", ".join(["no"] * bool(place) + [f"n = {remaining:,}"] * bool(traffic))
        value = "No decision" if branch is None else outcome_text(branch.source)
        outcome = _outcome(value, own, colours.get(value, LINE))
        if branch is None or not isinstance(branch.source, Rule):
            yield stage(arrival, outcome)
            return
        yield stage(arrival, _test(base, branch.label, branch.source), outcome)
        remaining -= own.rows if own else 0


def _additions(
    base: RuleBase, step: Sum | Collection, traffic: Sequence[Traffic]
) -> Iterator[Strip]:
    if start := base.lists[step.name].default:
        yield stage("", _outcome(f"Start with {outcome_text(start)}"))
    for branch, own in zip_longest(step.branches, traffic):
        if isinstance(rule := branch.source, Rule):
            yield stage("", _test(base, branch.label, rule), _outcome(outcome_text(rule), own))
    yield stage("", _outcome("The total" if isinstance(step, Sum) else "The list"))


def _test(base: RuleBase, label: str, rule: Rule) -> Box:
    box = Box(TEST_WIDTH).add(label, "small")
    for place, test in enumerate(format_preconditions(rule.condition, base.vocabulary)):
        box.add(f"{'AND ' if place else ''}{typeset(test)}")
    return box


def _outcome(text: str, traffic: Traffic | None = None, colour: str = LINE) -> Box:
    box = Box(OUTCOME_WIDTH, colour).add(text, "bold")
    if traffic:
        right = "" if traffic.accuracy is None else f", {percent(traffic.accuracy)} right"
        box.add(f"n = {traffic.rows:,}{right}", "small")
    return box


def typeset(text: str) -> str:
    """With a mathematician's signs, and names without their backticks."""
    for token in reversed(list(tokens(text))):
        shown = unquote(token.value) if token.type == "QUOTED_NAME" else _SIGNS.get(token.value)
        if shown is not None:
            text = text[: token.start_pos] + shown + text[token.end_pos :]
    return text

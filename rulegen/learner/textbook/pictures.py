"""Pictures of a tree: a card for each node, drawn in Graphviz's DOT language or as SVG.

The SVG is laid out after Reingold and Tilford, "Tidier Drawings of Trees" (1981).
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from rulegen.language.spelling import format_value
from rulegen.learner.prune.working import amount_text
from rulegen.learner.textbook.model import TreeModel
from rulegen.learner.textbook.outline import (
    NO_NODE,
    Entry,
    chance_text,
    entries,
    error_text,
    named_counts,
)
from rulegen.learner.tree.nodes import LEAF
from rulegen.support.arrays import Array
from rulegen.support.display import counted, printable
from rulegen.support.svg import COLOURS, INK, LINE, SOFT_INK, as_xml, text_width, tinted

_LONGEST = 32
_CLASSES_SHOWN = 4
_ONE_LINE = 22
_FONT = 'fontname="Helvetica"'
_TITLE, _NOTE, _BRANCH = 16, 12, 13  # font sizes
_NOTE_HEIGHT, _BAR_HEIGHT = 16, 11
_PADDING, _GAP, _MARGIN = 12, 18, 20
_STEM, _DROP, _CORNER = 18, 46, 8  # from a level down to the fork, and from there to the next


class Card(NamedTuple):
    above: int  # the parent's place among the cards
    kind: Literal["question", "leaf", "unknown", "folded"]
    branch: str  # the label of the line that leads here
    title: str
    notes: list[str]
    colour: str
    fill: str
    bar: list[tuple[str, float]]  # each class's colour and share


def cards(tree: TreeModel, levels: int | None = None) -> list[Card]:
    """In reading order. What lies deeper than `levels` is folded into its top node."""
    leaves = tree.sum_subtrees(tree.is_leaf.astype(np.int64))
    return [
        _card(tree, entry, int(leaves[entry.node]) if entry.depth == levels else None)
        for entry in entries(tree, levels)
    ]


def levels_within(tree: TreeModel, most: int) -> int:
    """How many levels can be drawn in about this many nodes; at least one."""
    return max(int(np.searchsorted(np.cumsum(np.bincount(tree.depths)), most, "right")) - 1, 1)


def _card(tree: TreeModel, entry: Entry, leaves: int | None) -> Card:
    node, above, branch = entry.node, entry.above, _branch(entry)
    if node == NO_NODE:
        return Card(above, "unknown", branch, "unknown", [chance_text(tree)], LINE, "#ffffff", [])
    classes, counts = tree.target.categories, tree.counts[node]
    notes = _counts(classes, counts.tolist()) if counts.any() else []
    if tree.column[node] == LEAF:
        colour, title = _colour(tree.labels[node]), classes[tree.labels[node]]
        if counts.any():
            notes.append(error_text(tree, node))
        elif tree.inherits:
            notes.append("no rows")
        return Card(above, "leaf", branch, title, notes, colour, tinted(colour), [])
    title = tree.inputs[tree.column[node]].name
    bar = [(_colour(c), counts[c] / counts.sum()) for c in np.flatnonzero(counts).tolist()]
    if leaves is None:
        return Card(above, "question", branch, title, notes, INK, "#ffffff", bar)
    notes.append(f"{counted(leaves, 'leaf', 'leaves')} below")
    return Card(above, "folded", branch, title, notes, LINE, "#f0f2f4", bar)


def _branch(entry: Entry) -> str:
    test = entry.test
    if test is None:
        return counted(entry.n_branches, "other value") if entry.depth else ""
    if isinstance(test.value, str):
        return test.value
    return f"{test.op.replace('<=', '≤')} {format_value(test.value)}"


def _counts(classes: tuple[str, ...], counts: list[float]) -> list[str]:
    named = named_counts(classes, counts)
    rest = []
    if len(named) > _CLASSES_SHOWN:
        named.sort(key=lambda pair: -pair[1])
        named, others = named[: _CLASSES_SHOWN - 1], named[_CLASSES_SHOWN - 1 :]
        rest = [f"{len(others)} others: {amount_text(sum(count for _, count in others))}"]
    parts = [*(f"{_shorten(name, 20)}: {amount_text(count)}" for name, count in named), *rest]
    line = ", ".join(parts)
    return [line] if len(line) <= _ONE_LINE else [p for p in parts if not p.endswith(": 0")]


def _colour(label: int) -> str:
    return COLOURS[label % len(COLOURS)]


def _shorten(text: str, longest: int = _LONGEST) -> str:
    text = printable(text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def tree_dot(tree: TreeModel, levels: int | None = None) -> str:
    lines = [
        "digraph tree {",
        f"  graph [label=<<B>{_dot_text(tree.target.name)}</B>>, labelloc=t, labeljust=l, {_FONT},",
        f'         fontcolor="{SOFT_INK}", ordering=out, nodesep=0.3, ranksep=0.45, pad=0.2];',
        f'  node [shape=box, style="rounded,filled", {_FONT}, fontsize=15, fontcolor="{INK}",',
        '        margin="0.16,0.09", penwidth=1.4];',
        f'  edge [{_FONT}, fontsize=13, fontcolor="{INK}", color="{LINE}", arrowsize=0.7];',
    ]
    for place, card in enumerate(cards(tree, levels)):
        lines.append(f"  n{place} [{_looks(card)}];")
        if place:
            dashes = ", style=dashed" if card.kind == "unknown" else ""
            lines.append(
                f"  n{card.above} -> n{place} [label=<  {_dot_text(card.branch)}  >{dashes}];"
            )
    return "\n".join([*lines, "}\n"])


def _looks(card: Card) -> str:
    tag, dashes = ("I", ', style="rounded,dashed"') if card.kind == "unknown" else ("B", "")
    corners = ', style="filled"' if card.kind in ("question", "folded") else ""
    rows = [
        f"<{tag}>{_dot_text(card.title)}</{tag}>",
        *(
            f'<FONT POINT-SIZE="12" COLOR="{SOFT_INK}">{_dot_text(note, 64)}</FONT>'
            for note in card.notes
        ),
    ]
    cells = "".join(f"<TR><TD>{row}</TD></TR>" for row in rows)
    table = f'<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="1">{cells}</TABLE>'
    return f'label=<{table}>, color="{card.colour}", fillcolor="{card.fill}"{dashes}{corners}'


def _dot_text(text: str, longest: int = 32) -> str:
    # Graphviz would put a node's name for \N, and it refuses an empty element.
    return as_xml(_shorten(text, longest)).replace("\\", "\\\\") or " "


class _Box(NamedTuple):
    middle: float
    top: float
    width: float
    height: float


def tree_svg(tree: TreeModel, levels: int | None = None) -> str:
    found, (legend, legend_end) = cards(tree, levels), _legend(tree)
    boxes, right = _layout(found)
    across = round(max(right, legend_end) + _MARGIN)
    down = round(max(box.top + box.height for box in boxes) + _MARGIN)
    placed = list(zip(found, boxes, strict=True))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{across}" height="{down}" '
        f'viewBox="0 0 {across} {down}" role="img" text-anchor="middle" '
        "font-family=\"Helvetica, Arial, 'Liberation Sans', sans-serif\">",
        f"<title>Decision tree for {as_xml(tree.target.name)}</title>",
        f'<rect width="{across}" height="{down}" fill="#ffffff"/>',
        *legend,
        *(_line(card, boxes[card.above], box) for card, box in placed[1:]),
        *(part for card, box in placed for part in _draw(card, box)),
        "</svg>\n",
    ]
    return "\n".join(parts)


def _legend(tree: TreeModel) -> tuple[list[str], float]:
    """The target and the colours of its classes, and where they end."""
    heading, start = _shorten(tree.target.name), ' text-anchor="start"'
    parts = [_text(heading, _MARGIN, _MARGIN + 10, 14, INK, f'{start} font-weight="bold"')]
    x, classes = _MARGIN + text_width(heading, 14), tree.target.categories
    if len(classes) <= len(COLOURS):
        for name, colour in zip(map(_shorten, classes), COLOURS, strict=False):
            parts.append(f'<circle cx="{x + 18:.1f}" cy="{_MARGIN + 5}" r="5" fill="{colour}"/>')
            parts.append(_text(name, x + 27, _MARGIN + 10, _BRANCH, SOFT_INK, start))
            x += 27 + text_width(name, _BRANCH)
    return parts, x


def _layout(found: Sequence[Card]) -> tuple[list[_Box], float]:
    """Each card's box, and the right edge of the whole."""
    widths, heights, rooms = [], [], []
    for card in found:
        lines = [text_width(_shorten(card.title), _TITLE)]
        lines += [text_width(note, _NOTE) for note in card.notes]
        widths.append(max(*lines, 40) + 2 * _PADDING)
        heights.append(36 + _NOTE_HEIGHT * len(card.notes) + _BAR_HEIGHT * bool(card.bar))
        rooms.append(max(widths[-1], text_width(_shorten(card.branch), _BRANCH) + 8))
    offsets, outline = _offsets(found, rooms)
    middles, depths = [_MARGIN - outline[0].min()], [0]
    tallest = [0] * outline.shape[1]
    for place, card in enumerate(found):
        if place:
            middles.append(middles[card.above] + offsets[place])
            depths.append(depths[card.above] + 1)
        tallest[depths[place]] = max(tallest[depths[place]], heights[place])
    tops = (_MARGIN + 32 + np.cumsum([0, *(h + _STEM + _DROP for h in tallest)])).tolist()
    boxes = list(map(_Box, middles, (tops[depth] for depth in depths), widths, heights))
    return boxes, middles[0] + outline[1].max()


def _offsets(found: Sequence[Card], rooms: Sequence[float]) -> tuple[list[float], Array]:
    """How far each card is from its parent's middle, and the outline of the whole tree.

    An outline has a subtree's left and right edge at each level. Subtrees are pushed together
    until their outlines nearly touch, and their parent is put over the middle.
    """
    offsets = [0.0] * len(found)
    below: dict[int, list[tuple[int, Array]]] = {}
    for place in reversed(range(len(found))):
        outline, children = np.array([[-0.5], [0.5]]) * rooms[place], below.pop(place, [])[::-1]
        if children:
            shifts, joint = _side_by_side([own for _, own in children])
            for (child, _), shift in zip(children, shifts, strict=True):
                offsets[child] = shift
            outline = np.concatenate([outline, joint], axis=1)
        below.setdefault(found[place].above, []).append((place, outline))
    return offsets, outline


def _side_by_side(outlines: Sequence[Array]) -> tuple[list[float], Array]:
    """Packed from the left and from the right, and averaged, so that small ones are spread out."""
    from_left = _pack(outlines)
    from_right = -_pack([-outline[::-1] for outline in reversed(outlines)])[::-1]
    shifts = (from_left + from_right) / 2
    shifts -= (shifts[0] + shifts[-1]) / 2
    nearest = shifts[np.abs(shifts).argmin()]
    shifts -= nearest if abs(nearest) < 3 * _CORNER else 0  # a straight line, not a small jog
    joint = np.array([[np.inf], [-np.inf]]).repeat(max(o.shape[1] for o in outlines), axis=1)
    for shift, (left, right) in zip(shifts, outlines, strict=True):
        joint[0, : len(left)] = np.minimum(joint[0, : len(left)], left + shift)
        joint[1, : len(right)] = right + shift
    return shifts.tolist(), joint


def _pack(outlines: Sequence[Array]) -> Array:
    shifts = np.zeros(len(outlines))
    edge = np.full(max(outline.shape[1] for outline in outlines), -np.inf)
    for place, (left, right) in enumerate(outlines):
        shifts[place] = (edge[: len(left)] - left).max() + _GAP if place else 0.0
        edge[: len(right)] = right + shifts[place]
    return shifts


def _line(card: Card, above: _Box, box: _Box) -> str:
    """Down from the parent, across, and down again, so that no label can meet another line."""
    fork, reach = box.top - _DROP, box.middle - above.middle
    corner = min(_CORNER, abs(reach))
    turn = box.middle - (corner if reach > 0 else -corner)
    path = (
        f"M{above.middle:.1f} {above.top + above.height:.1f}V{fork:.1f}H{turn:.1f}"
        f"Q{box.middle:.1f} {fork:.1f} {box.middle:.1f} {fork + corner:.1f}V{fork + 12:.1f}"
        f"M{box.middle:.1f} {fork + 34:.1f}V{box.top:.1f}"
    )
    label = _text(_shorten(card.branch), box.middle, fork + 27.5, _BRANCH, INK, whole=card.branch)
    return f'<path d="{path}" fill="none" stroke="{LINE}" stroke-width="1.4"/>{label}'


def _draw(card: Card, box: _Box) -> Iterator[str]:
    left, is_unknown = box.middle - box.width / 2, card.kind == "unknown"
    dashes = ' stroke-dasharray="5 4"' if is_unknown else ""
    yield (
        f'<rect x="{left:.1f}" y="{box.top:.1f}" width="{box.width:.1f}" height="{box.height:.1f}" '
        f'rx="{14 if card.kind in ("leaf", "unknown") else 4}" fill="{card.fill}" '
        f'stroke="{card.colour}" stroke-width="1.5"{dashes}/>'
    )
    ink, style = (SOFT_INK, ' font-style="italic"') if is_unknown else (INK, ' font-weight="bold"')
    yield _text(_shorten(card.title), box.middle, box.top + 23.5, _TITLE, ink, style, card.title)
    for line, note in enumerate(card.notes, 1):
        yield _text(note, box.middle, box.top + 24.5 + _NOTE_HEIGHT * line, _NOTE, SOFT_INK)
    start, span = left + _PADDING, box.width - 2 * _PADDING
    for colour, share in card.bar:
        yield (
            f'<rect x="{start:.1f}" y="{box.top + box.height - 15:.1f}" '
            f'width="{share * span:.1f}" height="6" fill="{colour}"/>'
        )
        start += share * span


def _text(
    text: str, x: float, y: float, size: int, ink: str, style: str = "", whole: str | None = None
) -> str:
    hover = f"<title>{as_xml(whole)}</title>" if whole and whole != text else ""
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}" fill="{ink}"{style}>'
        f"{as_xml(text)}{hover}</text>"
    )

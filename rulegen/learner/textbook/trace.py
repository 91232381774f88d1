"""The worked solution: at each node, the figures of every candidate split and the choice.

The rows are sent down the finished tree as they were in growing it, and counted and cut by the
grower's own splitter. The choice that is shown is always the tree's own.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from textwrap import indent
from typing import NamedTuple

import numpy as np

from rulegen.data.encoded import as_number
from rulegen.language.spelling import format_category, format_name, format_value
from rulegen.learner.prune.working import amount_text, fewest_places, shown_as
from rulegen.learner.textbook.id3 import TrainingSet
from rulegen.learner.textbook.model import TreeModel
from rulegen.learner.textbook.outline import branch_text, counts_text, leaf_text
from rulegen.learner.textbook.paths import path_text, paths
from rulegen.learner.textbook.routing import all_arrivals
from rulegen.learner.tree.bin_conditions import threshold
from rulegen.learner.tree.entropy import entropy, gini, ratio
from rulegen.learner.tree.nodes import LEAF, Growth
from rulegen.learner.tree.splitter import (
    GAIN_RATIO,
    GINI,
    TIE,
    Tally,
    best_cut,
    count_bins,
    new_tally,
    weigh_in_units,
)
from rulegen.support.arrays import Array
from rulegen.support.display import printable_lines, text_table
from rulegen.support.jit import kernel


@dataclass(frozen=True)
class Candidate:
    """One column's best split of a node. Impurities are entropies, or Gini's."""

    column: str
    branches: dict[str, list[float]]  # the class counts of each branch that has rows
    missing: list[float]  # and of the rows without a value
    can_split: bool  # not without a known value, nor a number or date with only one
    cut: float | None
    known_share: float
    impurity: float  # of the rows with a value
    expected: float
    gain: float  # scaled by the known share
    split_information: float
    score: float  # what is compared: the gain, or the gain ratio


@dataclass(frozen=True)
class Step:
    """The work at one node."""

    node: int
    place: str
    counts: list[float]
    impurity: float
    candidates: dict[str, Candidate]  # none where the node stops before any is tried
    choice: str | None


def steps(tree: TreeModel, training: TrainingSet) -> Iterator[Step]:
    """For each node that has rows, in reading order. The tree is as grown, not pruned."""
    rows, nodes, parts = all_arrivals(tree, training.table)
    ends, weights = tree.places[nodes], parts * training.weights[rows]
    tally = new_tally(len(rows), int(training.binned[0].sizes.max(initial=2)), tree.counts.shape[1])
    for node, path in paths(tree):
        found = []
        if not _why_stop(tree, training, node):
            own = slice(
                *ends.searchsorted([tree.places[node], tree.places[node] + tree.sizes[node]])
            )
            size = own.stop - own.start
            tally.rows[:size], tally.weights[:size] = rows[own], weights[own]
            tally.labels[:size] = training.labels[rows[own]]
            unused = (p for p, c in enumerate(tree.inputs) if c.is_numeric or c.name not in path)
            found = [_candidate(training, place, size, tally) for place in unused]
        counts = tree.counts[node].tolist()
        yield Step(
            node,
            path_text(tree, path),
            counts,
            _impurity(training)(counts),
            {candidate.column: candidate for candidate in found},
            None if tree.column[node] == LEAF else tree.inputs[tree.column[node]].name,
        )


def _impurity(training: TrainingSet) -> Callable[[list[float]], float]:
    return gini if training.growth.criterion == GINI else entropy


def _why_stop(tree: TreeModel, training: TrainingSet, node: int) -> str | None:
    counts = tree.counts[node]
    if tree.column[node] != LEAF:
        return None
    if not counts.any():
        return "no row comes here"
    if np.count_nonzero(counts) == 1:
        return "pure"
    if counts.sum() - counts.max() < training.growth.min_errors:
        return f"less than {amount_text(training.growth.min_errors)} of a row is of another class"
    return "at the greatest depth" if tree.depths[node] >= training.growth.max_depth else None


@kernel
def _count_and_cut(
    cells: Array, n_bins: int, n_rows: int, n_classes: int, growth: Growth, tally: Tally
) -> tuple[int, int]:
    """Return the number of bins with rows, and of known ones left of the best cut, if any."""
    weigh_in_units(n_rows, tally)
    n_present = count_bins(cells, n_bins, n_rows, n_classes, tally)
    n_known = n_present - (tally.present[0] == 0)
    for index in range(n_known):
        tally.order[index] = index + n_present - n_known
    return n_present, best_cut(n_known, n_classes, growth.criterion, growth.min_leaf, tally)[1]


def _candidate(training: TrainingSet, place: int, n_rows: int, tally: Tally) -> Candidate:
    (bins, scales), n_classes = training.binned, len(training.target.categories)
    column, stands_for, growth = training.inputs[place], scales[place].lowest, training.growth
    size, left = _count_and_cut(
        bins.cells[place], len(stands_for), n_rows, n_classes, growth, tally
    )
    counts, first = tally.counts[: size * n_classes].reshape(size, -1), int(tally.present[0] == 0)
    present, cut = tally.present[first:size], None
    if not column.is_numeric:
        names = [format_category(column.categories[code]) for code in stands_for[present]]
        split = counts[first:].tolist()
    elif left:
        value = threshold(column, *stands_for[present[left - 1 : left + 1]].tolist())
        names, cut = [f"{op} {format_value(value)}" for op in ("<=", ">")], as_number(value)
        split = np.add.reduceat(counts, [first, first + left]).tolist()
    else:
        names, split = (
            (["any value"], [counts[first:].sum(0).tolist()]) if size > first else ([], [])
        )
    impurity, sizes = _impurity(training), list(map(sum, split))
    missing, known = (counts[0] * first).tolist(), sum(sizes)
    before = impurity(list(map(sum, zip(*split, strict=True))))
    expected = sum(n / known * impurity(branch) for n, branch in zip(sizes, split, strict=True))
    known_share, information = known / (known + sum(missing)), entropy(sizes)
    gain = known_share * max(before - expected, 0.0)
    return Candidate(
        column.name,
        dict(zip(names, split, strict=True)),
        missing,
        cut is not None if column.is_numeric else bool(names),
        cut,
        known_share,
        before,
        expected,
        gain,
        information,
        ratio(gain, information) if growth.criterion == GAIN_RATIO else gain,
    )


def passages(tree: TreeModel, training: TrainingSet) -> Iterator[str]:
    """The working as text, a node at a time."""
    for step in steps(tree, training):
        head = f"At {step.place}: "
        if why := _why_stop(tree, training, step.node):
            yield printable_lines(f"{head}{why}\n  A leaf of class {leaf_text(tree, step.node)}")
            continue
        symbol = "Gini" if training.growth.criterion == GINI else "I"
        counts = ", ".join(text.replace(",", "") for text in _count_texts(step.counts, training))
        lines = [f"{symbol}({counts}) = {shown_as(step.impurity, 4)}"]
        for candidate in step.candidates.values():
            lines += ["", *_candidate_lines(candidate, step, training, symbol)]
        lines += ["", *_choice_lines(tree, training, step)]
        body = indent("\n".join(lines), "  ")
        yield printable_lines(f"{head}{counts_text(tree.target.categories, step.counts)}\n{body}")


def _candidate_lines(found: Candidate, step: Step, training: TrainingSet, symbol: str) -> list[str]:
    name, present = format_name(found.column), np.flatnonzero(step.counts).tolist()
    rows = [[name, *(format_category(training.target.categories[c]) for c in present), symbol]]
    for value, counts in found.branches.items():
        texts, impurity = _count_texts(counts, training), _impurity(training)(counts)
        rows.append([f"  {value}", *(texts[c] for c in present), str(shown_as(impurity, 4))])
    if any(found.missing):
        rows.append(["  (missing)", *(amount_text(found.missing[c]) for c in present), ""])
    return [text_table(rows), _gain_text(found, training)]


def _count_texts(counts: list[float], training: TrainingSet) -> list[str]:
    """Parts of rows get the places that their impurity needs: I(2, 6.62) is not I(2, 6.615)."""
    impurity = _impurity(training)
    exact = shown_as(impurity(counts), 4)

    def texts(places: int) -> list[str]:
        # A tiny part keeps its two digits.
        return [max(amount_text(n, places), amount_text(n), key=len) for n in counts]

    def adds_up(places: int) -> bool:
        return shown_as(impurity([float(n.replace(",", "")) for n in texts(places)]), 4) == exact

    return texts(fewest_places(adds_up, 2))


def _gain_text(found: Candidate, training: TrainingSet) -> str:
    if not found.branches:
        return "no value is known"
    shown = _round_figures(found, _places(found, training))
    expected = f"E({format_name(found.column)}) = {shown.expected:f}"
    if not found.can_split:
        return f"{expected}, but one value leaves nowhere to cut"
    fall = f"{shown.impurity:f} - {shown.expected:f}"
    if any(found.missing):
        fall = f"{shown.known_share:f} known × ({fall})"
    text = f"{expected}, gain = {fall} = {shown.gain:f}"
    if training.growth.criterion == GAIN_RATIO:
        text += f", split information = {shown.split_information:f}, ratio = {shown.score:f}"
    return text


class _Shown(NamedTuple):
    """The figures of a `Candidate`, as they are printed."""

    known_share: Decimal
    impurity: Decimal
    expected: Decimal
    gain: Decimal
    split_information: Decimal
    score: Decimal


def _round_figures(found: Candidate, places: int) -> _Shown:
    return _Shown(*(shown_as(getattr(found, name), places) for name in _Shown._fields))


def _places(found: Candidate, training: TrainingSet) -> int:
    """Four, or more where a line would not add up, as 0.9403 - 0.6935 = 0.2467 does not."""

    def adds_up(places: int) -> bool:
        shown = _round_figures(found, places)
        if shown_as(shown.known_share * (shown.impurity - shown.expected), places) != shown.gain:
            return False
        if training.growth.criterion != GAIN_RATIO or not shown.split_information:
            return True
        return shown_as(shown.gain / shown.split_information, places) == shown.score

    return fewest_places(adds_up, 4)


def _choice_lines(tree: TreeModel, training: TrainingSet, step: Step) -> list[str]:
    if step.choice is None:
        return ["No column is left to split on", f"A leaf of class {leaf_text(tree, step.node)}"]
    chosen, total = step.candidates[step.choice], sum(step.counts)
    tied = [
        format_name(name)
        for name, other in step.candidates.items()
        if other.can_split and other is not chosen and (chosen.score - other.score) * total <= TIE
    ]
    measure = "gain ratio" if training.growth.criterion == GAIN_RATIO else "gain"
    tie = f"; tied with {', '.join(tied)}, and the earlier column wins" if tied else ""
    score = shown_as(chosen.score, _places(chosen, training))
    lines = [f"Split on {format_name(step.choice)}: the highest {measure}, {score:f}{tie}"]
    if any(chosen.missing):
        shares = ", ".join(
            f"{branch_text(tree.test(step.node, tree.branch[child]))}: {tree.share[child]:.4f}"
            for child in tree.children(step.node)
            if tree.share[child] or tree.counts[child].any()
        )
        how = "are divided" if tree.coin_seed is None else "go by a biased coin"
        is_own = not step.node or total - sum(chosen.missing) >= training.growth.min_known
        source = "the known values here" if is_own else "an ancestor's known values"
        lines.append(f"Rows without a value {how}, in proportion to {source}: {shares}")
    return lines

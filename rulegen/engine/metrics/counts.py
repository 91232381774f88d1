"""What the branches of a step do on labelled rows. Every figure and bracket follows from this."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.encoded import MISSING, EncodedTable, is_blank
from rulegen.engine.table.bitsets import Bits, count, pack_mask, unpack_mask
from rulegen.engine.table.running import Run, outcome_codes
from rulegen.model.columns import Column
from rulegen.plan.steps import ALWAYS, FirstMatch

OTHER_LABELS = "(other)"  # for labels that a table holds only as OTHER


@dataclass(frozen=True)
class Counts:
    """Rows, or their weight, for each branch of one step. They add up with `+`."""

    matched: Sequence[Any]  # a default matches the rows that reach it
    correct: Sequence[Any]  # those of the matched rows whose label is the branch's value
    # By label, with None for no label. After the branches come "no decision" and "withheld".
    # In a sum or a list, each branch decides all that it matches, the labels are the goal's, and
    # after the branches come all the rows.
    decided: Sequence[Counter[str | None]] = ()

    def __add__(self, other: "Counts") -> "Counts":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Counts(*([a + b for a, b in zip(*pair, strict=True)] for pair in pairs))


def keep_labelled(
    table: EncodedTable, goal: str, weights: NDArray[Any] | None
) -> tuple[EncodedTable, NDArray[Any] | None]:
    """The rows that have a label, and their weights."""
    has_label = ~is_blank(table.values[goal])
    if has_label.all():
        return table, weights
    rows = np.flatnonzero(has_label)
    return table.take(rows), None if weights is None else weights[rows]


def totals(parts: Iterable[dict[str, Counts]]) -> dict[str, Counts]:
    total: dict[str, Counts] = {}
    for part in parts:
        total = {name: total[name] + found if total else found for name, found in part.items()}
    return total


def step_counts(run: Run, weights: NDArray[Any] | None = None) -> dict[str, Counts]:
    return {name: branch_counts(run, name, weights) for name in run.matched}


def branch_counts(
    run: Run, name: str, weights: NDArray[Any] | None = None, abstain: bool = False
) -> Counts:
    """The labels are the table's column of the step's name. `weights` are the whole table's."""
    step, matched = run.plan.steps[name], run.matched[name]
    decided = decided_counts(run, name, weights, abstain).decided
    if not isinstance(step, FirstMatch):
        return Counts([by_label.total() for by_label in decided[:-1]], [0] * len(matched), decided)
    weights = None if weights is None else weights[run.rows]
    column, labels = _labels(run, name)
    if len(matched) and step.branches[-1].when is ALWAYS:
        matched = np.vstack([matched[:-1], pack_mask(run.taken[name] == len(matched) - 1)])
    codes = outcome_codes(step, column)[:-1].tolist()
    of_class = {code: pack_mask((labels == code) & (code >= 0)) for code in set(codes)}
    correct = np.array([of_class[code] for code in codes], np.uint64).reshape(matched.shape)
    correct &= matched
    return Counts(_sizes(matched, weights), _sizes(correct, weights), decided)


def decided_counts(
    run: Run, name: str, weights: NDArray[Any] | None = None, abstain: bool = False
) -> Counts:
    """As `branch_counts`, but with `decided` alone, which is quicker."""
    step, weights = run.plan.steps[name], None if weights is None else weights[run.rows]
    column, labels = _labels(run, name if isinstance(step, FirstMatch) else run.plan.goal)
    names = [OTHER_LABELS, None, *column.categories]  # codes start at -2
    matched = run.matched[name]
    decided: list[Counter[str | None]] = [Counter() for _ in range(len(matched) + 2)]
    if not isinstance(step, FirstMatch):
        for code in np.unique(labels).tolist():
            own = pack_mask(labels == code)
            for place, total in enumerate(_sizes(np.vstack([matched & own, own]), weights)):
                decided[place] += {names[code + 2]: total}
        return Counts((), (), decided[:-1])
    taken = run.taken[name].astype(np.intp)
    if abstain:
        taken[run.rows_with_needs()] = len(matched) + 1
    sums = np.bincount(taken * len(names) + labels + 2, weights)
    (filled,) = sums.nonzero()
    for cell, total in zip(filled.tolist(), sums[filled].tolist(), strict=True):
        decided[cell // len(names)][names[cell % len(names)]] = total
    return Counts((), (), decided)


def _labels(run: Run, name: str | None) -> tuple[Column, NDArray[Any]]:
    """The table's classes under this name. A number is no class."""
    if name and name in run.given.values and not run.given.columns[name].is_numeric:
        return run.given.columns[name], run.given.values[name]
    return Column("", "category"), np.full(run.height, MISSING)


def _sizes(bitsets: Bits, weights: NDArray[Any] | None) -> Any:
    if weights is None:
        return count(bitsets).tolist()
    return [weights.compress(unpack_mask(bits, len(weights))).sum().item() for bits in bitsets]

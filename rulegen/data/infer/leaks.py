"""Inputs that give the target away, as one does that is filled in after the outcome is known."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.cells import some
from rulegen.data.encoded import EncodedTable
from rulegen.model.columns import Column
from rulegen.model.values import shown
from rulegen.support.display import percent

_NEARLY = 0.1  # of the errors that always guessing the commonest class, or the mean, makes
_SAMPLE = 24  # rows on each side, for a first look that rules out nearly every column
_MOST_OF_A_CLASS = 0.6  # the share of the rarer class that must stand apart from every other row
_FEW_ROWS = 20
_ADVICE = "if that is not known when deciding, leave it out with --ignore"


def leak_notices(table: EncodedTable, inputs: Sequence[Column], target: Column) -> list[str]:
    labels, classes = table.values[target.name], len(target.categories)
    if table.height < max(20, 5 * classes) or not inputs:
        return []
    if target.is_numeric:
        copies = [c.name for c in inputs if c.is_numeric and _tracks(table.values[c.name], labels)]
        return [f"{name!r} is nearly a copy of the target; {_ADVICE}" for name in copies]
    counts = np.bincount(labels, minlength=classes)
    most = _NEARLY * (table.height - counts.max())
    step = max(1, table.height // 2000)
    is_commonest = labels == counts.argmax()
    own, others = _sample_sides(table, inputs, is_commonest)
    errors = {
        column.name: _errors(values, column, labels, classes)
        for column in _find_suspects(inputs, own, others)
        if 5 * len(column.categories) <= len(values := table.values[column.name])
        and (
            step == 1
            or _errors(values[::step], column, labels[::step], classes) <= 2 * most / step + 5
        )
    }
    notices = [
        f"{name!r} alone nearly gives away the target, in {percent(1 - wrong / table.height)} "
        f"of the rows; {_ADVICE}"
        for name, wrong in errors.items()
        if 0 < wrong <= most
    ]
    if whole := [name for name, wrong in errors.items() if not wrong]:
        subject = f"each of {some(whole)}" if whole[1:] else some(whole)
        notices.insert(0, f"{subject} alone gives away the target in every row; {_ADVICE}")
    if classes == 2:
        rarer = target.categories[1 - int(counts.argmax())]
        for column in _find_one_sided_suspects(inputs, own, others):
            rows = _count_betrayed(table.values[column.name], column, is_commonest)
            is_named = errors.get(column.name, np.inf) <= most
            if rows >= max(_FEW_ROWS, _MOST_OF_A_CLASS * counts.min()) and not is_named:
                notices.append(
                    f"{column.name!r} alone gives away {rows:,} of the {counts.min():,} rows of "
                    f"{shown(rarer)}, by values that no other row has; {_ADVICE}"
                )
    return notices[:5]


def _tracks(values: NDArray[Any], target: NDArray[Any]) -> bool:
    """Whether one rises or falls with the other, as a copy, a multiple or a logarithm does."""
    step = max(1, len(values) // 500)
    is_known = ~np.isnan(values[::step])
    x, y = values[::step][is_known], target[::step][is_known]
    if len(x) < _FEW_ROWS:
        return False
    x, y = (np.searchsorted(np.sort(side), side) for side in (x, y))  # ranks
    x, y = x - x.mean(), y - y.mean()
    return bool((x @ y) ** 2 > (1 - _NEARLY**2) * (x @ x) * (y @ y))


def _sample_sides(
    table: EncodedTable, inputs: Sequence[Column], is_commonest: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each input: some values of the commonest class, in order, and some of the others."""
    sides = [np.flatnonzero(side) for side in (is_commonest, ~is_commonest)]
    rows = np.concatenate([side[np.arange(_SAMPLE) * len(side) // _SAMPLE] for side in sides])
    sample = np.array([table.values[c.name][rows] for c in inputs], float)
    sample[np.isnan(sample)] = np.inf
    return np.sort(sample[:, :_SAMPLE]), sample[:, _SAMPLE:]


def _find_suspects(
    inputs: Sequence[Column], own: NDArray[Any], others: NDArray[Any]
) -> list[Column]:
    """The inputs in which most of the commonest class stand apart from most others."""
    among = ((own[:, 3:4] <= others) & (others <= own[:, -4:-3])).mean(axis=1)
    alike = (own[:, :, None] == others[:, None, :]).mean(axis=(1, 2))
    return [c for n, c in enumerate(inputs) if (among if c.is_numeric else alike)[n] <= 0.2]


def _find_one_sided_suspects(
    inputs: Sequence[Column], own: NDArray[Any], others: NDArray[Any]
) -> list[Column]:
    """The inputs in which many of the others have values that the commonest class lacks."""
    highest = np.where(np.isinf(own), -np.inf, own).max(axis=1, keepdims=True)
    is_alike = (own[:, :, None] == others[:, None, :]).any(axis=1)
    among = (is_alike | ((own[:, :1] <= others) & (others <= highest))).mean(axis=1)
    alike = is_alike.mean(axis=1)
    return [c for n, c in enumerate(inputs) if (among if c.is_numeric else alike)[n] <= 0.65]


def _count_betrayed(values: NDArray[Any], column: Column, is_commonest: NDArray[Any]) -> int:
    """The other rows whose value lies outside all that the commonest class has."""
    own, others = values[is_commonest], values[~is_commonest]
    if not column.is_numeric:
        _, rows = np.unique(others[~np.isin(others, own)], return_counts=True)
        return int(rows[rows >= _FEW_ROWS // 2].sum())  # a rare category stands apart by chance
    is_within = (np.fmin.reduce(own) <= others) & (others <= np.fmax.reduce(own))
    return int(np.count_nonzero(~is_within & ~(np.isnan(others) & np.isnan(own).any())))


def _errors(values: NDArray[Any], column: Column, labels: NDArray[Any], classes: int) -> int:
    """How many rows the best rules on this input alone get wrong."""
    if not column.is_numeric:
        pairs, counts = np.unique(
            (values.astype(np.int64) + 2) * classes + labels, return_counts=True
        )
        starts = np.flatnonzero(np.diff(pairs // classes, prepend=-1))
        return len(values) - int(np.maximum.reduceat(counts, starts).sum())
    is_missing = np.isnan(values)
    distinct, places = np.unique(values[~is_missing], return_inverse=True)
    known = labels[~is_missing]
    # Each class gets one range, in the order of their mean places; `right` is by where they end.
    means = np.bincount(known, places, classes) / np.maximum(1, np.bincount(known, None, classes))
    right = np.zeros(len(distinct) + 1, np.int64)
    for label in np.argsort(means):
        below = np.bincount(places[known == label] + 1, minlength=len(right)).cumsum()
        right = below + np.maximum.accumulate(right - below)
    return len(values) - int(right[-1]) - int(np.bincount(labels[is_missing], minlength=1).max())

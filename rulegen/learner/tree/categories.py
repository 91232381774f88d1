"""Bins for a column with many categories, whose lists could fit any labels.

The column must first predict the class of rows that did not count towards the prediction: by
itself, or together with one other column. Its rarer categories are then merged by cross-validated
target encoding, so that noise cannot look like a pattern: those that point to the same class, as
strongly, share a bin, and each row's bin is chosen by the other folds (as in Micci-Barreca, "A
Preprocessing Scheme for High-Cardinality Categorical Attributes", 2001).
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rulegen.learner import tuning
from rulegen.support.arrays import Array

MOST_BINS = 255  # besides that of "missing"
_NO_GROUP = -1
_PAIR_ROWS = 20_000  # enough to see whether two columns matter together
_LEAST_CELL = 4  # rows, on average, for each pair of values


class Grouping(NamedTuple):
    """The last bin has the categories that say nothing, which no rule names."""

    cells: Array  # each row's bin
    bin_of: Array  # each category's, by all the rows
    last: int


class _Counts(NamedTuple):
    """An entry for each pair of category and class, in order of category."""

    category: Array
    label: Array
    prior: Array  # [pairs, 1]: the share of that class
    by_fold: Array  # [pairs, folds]


def group_categories(
    codes: Array, n_categories: int, labels: Array, folds: Array, observations: Array | None
) -> Grouping:
    """If the categories say nothing about the class, they all share one bin."""
    known = slice(None) if codes.min() >= 0 else np.flatnonzero(codes >= 0)
    weights = None if observations is None else observations[known]
    counts = _count_by_fold(codes[known], labels[known], folds[known], weights)
    total = counts.by_fold.sum(axis=1, keepdims=True)
    # What each fold sees of the others, and then all the rows, scaled to match.
    seen = np.hstack([total - counts.by_fold, total * (1 - 1 / counts.by_fold.shape[1])])
    sizes = np.column_stack([np.bincount(counts.category, c, n_categories) for c in seen.T])

    def shares(prior_rows: float) -> Array:
        found: Array = (seen + prior_rows * counts.prior) / (sizes[counts.category] + prior_rows)
        return found

    def gain(prior_rows: float) -> float:
        return float((counts.by_fold * np.log(shares(prior_rows)[:, :-1] / counts.prior)).sum())

    prior_rows = max(tuning.PRIOR_ROWS, key=gain)
    if gain(prior_rows) < tuning.LIST_EVIDENCE:
        return Grouping((codes >= 0).view(np.uint8), np.ones(n_categories, np.uint8), 1)
    bins, last = _bins(_groups(counts, shares(prior_rows), n_categories), sizes[:, -1])
    cells = np.zeros(len(codes), np.uint8)
    cells[known] = bins[codes[known], folds[known]]
    return Grouping(cells, bins[:, -1], last)


def _count_by_fold(codes: Array, labels: Array, folds: Array, weights: Array | None) -> _Counts:
    n_classes, n_folds = int(labels.max(initial=0)) + 1, int(folds.max(initial=0)) + 1
    places = codes.astype(np.int64) * n_classes + labels
    if (n_pairs := places.max(initial=0) + 1) < len(places):
        pairs = np.arange(n_pairs)
    else:
        pairs, places = np.unique(places, return_inverse=True)
    by_fold = np.bincount(places * n_folds + folds, weights, len(pairs) * n_folds)
    by_fold = by_fold.reshape(-1, n_folds)
    occurs = by_fold.any(axis=1)
    (category, label), by_fold = np.divmod(pairs[occurs], n_classes), by_fold[occurs]
    totals = np.bincount(label, by_fold.sum(axis=1))
    return _Counts(category, label, (totals / totals.sum())[label, None], by_fold)


def _groups(counts: _Counts, shares: Array, n_categories: int) -> Array:
    """For each category and column of `shares`, a number for its best class and that class's lift.

    A lift is the part of the way from the class's prior to certainty, and counts in halvings.
    """
    lifts = (shares - counts.prior) / (1 - counts.prior)
    best = np.full((n_categories, shares.shape[1]), 0.5**tuning.LIFT_LEVELS)
    np.maximum.at(best, counts.category, lifts)
    pair, fold = np.nonzero(lifts == best[counts.category])
    levels = np.minimum(-np.log2(lifts[pair, fold]), tuning.LIFT_LEVELS - 1).astype(int)
    groups = np.full(best.shape, _NO_GROUP)
    groups[counts.category[pair], fold] = counts.label[pair] * tuning.LIFT_LEVELS + levels
    return groups


def _bins(groups: Array, sizes: Array) -> tuple[Array, int]:
    """Bins in place of groups: one for each common category, then one for each larger group."""
    is_common = sizes >= max(tuning.COMMON_ROWS, tuning.COMMON_SHARE * sizes.sum())
    groups[is_common] = _NO_GROUP - 1 - np.arange(np.count_nonzero(is_common))[::-1, None]
    named, places = np.unique(groups[:, -1], return_inverse=True)
    rows = np.where(named == _NO_GROUP, 0, np.bincount(places, sizes))
    largest = np.argsort(-rows, kind="stable")[: MOST_BINS - 1]
    named = named[np.sort(largest[rows[largest] > 0])]
    found = np.where(np.isin(groups, named), np.searchsorted(named, groups), len(named))
    return (found + 1).astype(np.uint8), len(named) + 1


def matters_with_another(
    codes: Array, others: Iterable[Array], labels: Array, independent: Array
) -> bool:
    """Whether the categories predict the class within the values of one of the other columns.

    All columns are small whole numbers from 0. `independent` lists rows that are no copies of
    each other.
    """
    rows = independent[:: len(independent) // _PAIR_ROWS + 1]
    codes, labels = codes[rows].astype(np.intp), labels[rows]
    n_codes, n_classes = int(codes.max()) + 1, int(labels.max()) + 1
    pairs, size, gains = codes * n_classes + labels, n_codes * n_classes, []
    for other in others:
        strata = other[rows].astype(np.intp)
        n_strata = int(strata.max()) + 1
        if n_strata > 1 and _LEAST_CELL * n_strata * n_codes <= len(rows):
            counts = np.bincount(strata * size + pairs, minlength=n_strata * size)
            gains.append(_leave_one_out_gain(counts.reshape(n_strata, n_codes, n_classes)))
    return bool(gains) and max(gains) > tuning.LIST_EVIDENCE + math.log(len(gains))


def _leave_one_out_gain(counts: Array) -> float:
    """In nats: how much better the other rows of its cell predict a row than its stratum does.

    counts : [strata, categories, classes]
    """
    stratum, category, label = np.nonzero(counts)
    by_class = counts.sum(axis=1)
    prior = by_class[stratum, label] / by_class.sum(axis=1)[stratum]
    alike, in_cell = counts[stratum, category, label], counts.sum(axis=2)[stratum, category]
    pull = np.array(tuning.PRIOR_ROWS)[:, None]
    shares = (alike - 1 + pull * prior) / (in_cell - 1 + pull)
    return float((np.log(shares / prior) @ alike).max())

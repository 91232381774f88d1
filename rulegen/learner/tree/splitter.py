"""Scoring the splits of one node on one column.

Gains here are totals: the usual gain per row, times the weight of the rows with a known value.
Scaling by the known share is Quinlan's treatment of missing values (C4.5, 1993).
"""

from typing import NamedTuple

import numpy as np

from rulegen.learner.bits import at, integer, lowest_bit
from rulegen.support.arrays import Array
from rulegen.support.jit import inner

GAIN, GAIN_RATIO, GINI = range(3)
NO_SPLIT = -1e300
TIE = 1e-9  # gains closer than this are equal, and the earlier one wins

_counts = np.arange(1, 1 << 15)
_X_LOG_X = np.concatenate([[0.0], _counts * np.log2(_counts)])


class Tally(NamedTuple):
    """Room to count one node's rows. Classes are renumbered to those that the node has."""

    rows: Array  # int32[n]: the rows to count
    labels: Array  # int32[n]
    weights: Array  # float64[n]
    units: Array  # int64[n]: the weights as whole numbers, which add up faster in memory
    unit: Array  # float64[1]: the weight of one of those
    cells: Array  # int64[bins * classes], all zero between uses
    seen: Array  # a bitset of bins, all zero between uses
    present: Array  # int64[bins]: the bins that have rows, rising
    counts: Array  # float64[bins * classes]: their class counts, in the same order
    order: Array  # int64[bins]: places in `present`, in the order to cut
    keys: Array  # float64[bins]
    sums: Array  # float64[3, classes]
    x_log_x: Array


def new_tally(n_rows: int, n_bins: int, n_classes: int) -> Tally:
    return Tally(
        np.empty(n_rows, np.int32),
        np.empty(n_rows, np.int32),
        np.empty(n_rows),
        np.empty(n_rows, np.int64),
        np.empty(1),
        np.zeros(n_bins * n_classes, np.int64),
        np.zeros(n_bins // 64 + 1, np.int64),
        np.empty(n_bins + 1, np.int64),
        np.empty((n_bins + 1) * n_classes),
        np.empty(n_bins, np.int64),
        np.empty(n_bins),
        np.empty((3, n_classes)),
        _X_LOG_X,
    )


@inner
def x_log_x(count: float, table: Array) -> float:
    whole = int(count)
    if whole == count and at(whole) < at(len(table)):
        return float(table[at(whole)])
    return float(count * np.log2(count)) if count > 0 else 0.0


@inner
def _term(count: float, criterion: int, table: Array) -> float:
    return count * count if criterion == GINI else x_log_x(count, table)


@inner
def _whole_term(weight: float, terms: float, criterion: int, table: Array) -> float:
    """The impurity of a group times its weight, from the sum of its classes' `_term`s."""
    return weight - terms / weight if criterion == GINI else x_log_x(weight, table) - terms


@inner
def weigh_in_units(n_rows: int, tally: Tally) -> None:
    """Fill `tally.units`. The unit is a power of two, and too small to lose a float's digits."""
    total = 0.0
    for index in range(n_rows):
        total += tally.weights[index]
    per_weight = np.exp2(np.floor(61 - np.log2(total)))
    for index in range(n_rows):
        tally.units[index] = max(int(tally.weights[index] * per_weight), 1)
    tally.unit[0] = 1 / per_weight


@inner
def count_bins(column: Array, n_bins: int, n_rows: int, n_classes: int, tally: Tally) -> int:
    """Fill `tally.present` and `tally.counts` for one column; return how many bins have rows."""
    rows, cells, seen, present = tally.rows, tally.cells, tally.seen, tally.present
    for index in range(n_rows):
        found = integer(column[at(rows[index])])
        cells[at(found * n_classes + tally.labels[index])] += tally.units[index]
    n_listed = 0
    if n_rows < n_bins:  # quicker to revisit the rows than to look in every bin
        for index in range(n_rows):
            found = integer(column[at(rows[index])])
            seen[at(found >> 6)] |= 1 << (found & 63)
        for word in range((n_bins >> 6) + 1):
            while seen[word]:
                present[at(n_listed)] = 64 * word + lowest_bit(seen[word])
                seen[word] &= seen[word] - 1
                n_listed += 1
    n_present, unit = 0, tally.unit[0]
    for index in range(n_listed or n_bins):
        found = present[index] if n_listed else index
        weight = 0
        for label in range(n_classes):
            count = cells[at(found * n_classes + label)]
            cells[at(found * n_classes + label)] = 0
            tally.counts[at(n_present * n_classes + label)] = count * unit
            weight += count
        present[at(n_present)] = found
        n_present += weight > 0
    return n_present


@inner
def _add_up(n_groups: int, n_classes: int, criterion: int, tally: Tally) -> tuple[float, float]:
    """Put the class totals of the groups in `sums[0]`; return their weight and sum of terms."""
    weight, terms = 0.0, 0.0
    for label in range(n_classes):
        total = 0.0
        for index in range(n_groups):
            total += tally.counts[at(tally.order[index] * n_classes + label)]
        term = _term(total, criterion, tally.x_log_x)
        tally.sums[0, label], tally.sums[1, label], tally.sums[2, label] = total, 0.0, term
        weight, terms = weight + total, terms + term
    return weight, terms


@inner
def best_cut(
    n_groups: int, n_classes: int, criterion: int, min_leaf: float, tally: Tally
) -> tuple[float, int]:
    """The best way to cut `tally.order[:n_groups]` in two: its score, and the size of the left."""
    table, sums = tally.x_log_x, tally.sums
    weight, right_terms = _add_up(n_groups, n_classes, criterion, tally)
    before = _whole_term(weight, right_terms, criterion, table)
    best, best_size, best_left, left = NO_SPLIT, 0, 0.0, 0.0
    for index in range(n_groups - 1):
        start = tally.order[index] * n_classes
        left_terms, right_terms = 0.0, 0.0
        for label in range(n_classes):
            count = tally.counts[at(start + label)]
            left += count
            moved = sums[1, label] + count
            sums[1, label] = moved
            left_terms += _term(moved, criterion, table)
            right_terms += _term(sums[0, label] - moved, criterion, table)
        if left < min_leaf or weight - left < min_leaf:
            continue
        gain = before - _whole_term(left, left_terms, criterion, table)
        gain -= _whole_term(weight - left, right_terms, criterion, table)
        if gain > best + TIE:
            best, best_size, best_left = gain, index + 1, left
    if criterion == GAIN_RATIO and best_size:
        sides = x_log_x(best_left, table) + x_log_x(weight - best_left, table)
        best = _ratio(best, weight, sides, table)
    return best, best_size


@inner
def branch_each(n_groups: int, n_classes: int, criterion: int, tally: Tally) -> float:
    """The score of giving each of `tally.order[:n_groups]` a branch of its own."""
    table = tally.x_log_x
    weight, terms = _add_up(n_groups, n_classes, criterion, tally)
    gain, sides = _whole_term(weight, terms, criterion, table), 0.0
    for index in range(n_groups):
        size, terms = 0.0, 0.0
        for label in range(n_classes):
            count = tally.counts[at(tally.order[index] * n_classes + label)]
            size, terms = size + count, terms + _term(count, criterion, table)
        gain -= _whole_term(size, terms, criterion, table)
        sides += x_log_x(size, table)
    return _ratio(gain, weight, sides, table) if criterion == GAIN_RATIO else gain


@inner
def _ratio(gain: float, weight: float, sides: float, table: Array) -> float:
    split_information = (x_log_x(weight, table) - sides) / weight
    return gain / split_information if split_information > TIE else 0.0


@inner
def order_by_share(n_groups: int, n_classes: int, label: int, tally: Tally) -> None:
    """Sort the groups by their share of one class.

    With two classes the best subset is then a cut of that order (Breiman et al., 1984).
    """
    for group in range(n_groups):
        weight = 0.0
        for other in range(n_classes):
            weight += tally.counts[at(group * n_classes + other)]
        key, place = tally.counts[at(group * n_classes + label)] / weight, group
        while place and tally.keys[at(place - 1)] > key:
            tally.keys[at(place)] = tally.keys[at(place - 1)]
            tally.order[at(place)] = tally.order[at(place - 1)]
            place -= 1
        tally.keys[at(place)], tally.order[at(place)] = key, group

"""Choosing the best split in two of one node, among its columns."""

from rulegen.learner import tuning
from rulegen.learner.bits import at, integer, random_share, set_range
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.nodes import Growth, Nodes, Room
from rulegen.learner.tree.splitter import NO_SPLIT, TIE, Tally, best_cut, count_bins, order_by_share
from rulegen.support.arrays import Array
from rulegen.support.jit import inner


@inner
def choose_binary(
    bins: Bins,
    growth: Growth,
    nodes: Nodes,
    node: int,
    n_rows: int,
    n_classes: int,
    tally: Tally,
    room: Room,
) -> None:
    """Write the best split of the rows in `tally` to the node; a tie goes to the earlier column."""
    best, columns, n_columns = NO_SPLIT, room.columns, len(room.columns)
    charge = growth.choice_charge * _row_weight(tally.labels, tally.weights, n_rows, n_classes)
    for tried in range(n_columns):
        if growth.column_share < 1:
            if tried >= growth.column_share * n_columns and best > TIE:
                break
            drawn = tried + int(random_share(room.random) * (n_columns - tried))
            columns[tried], columns[drawn] = columns[drawn], columns[tried]
        column = columns[tried]
        n_bins, is_ordered = bins.sizes[column], bins.ordered[column]
        n_groups = count_bins(bins.cells[column], n_bins, n_rows, n_classes, tally)
        if n_groups < 2:
            continue
        has_missing = tally.present[0] == 0
        if is_ordered:
            n_orders, bits = 1 + has_missing, tally.x_log_x[n_groups - 1] / (n_groups - 1)
        else:
            is_plain = n_classes == 2 or n_groups == 2
            n_orders = 1 if is_plain else min(n_classes, tuning.SORTING_CLASSES)
            bits = n_groups - 2.0
        for attempt in range(n_orders):
            if is_ordered:  # "missing" is tried first, and then last
                for index in range(n_groups):
                    tally.order[index] = index + attempt
                if attempt:
                    tally.order[n_groups - 1] = 0
            else:
                order_by_share(n_groups, n_classes, attempt, tally)
            score, size = best_cut(n_groups, n_classes, growth.criterion, growth.min_leaf, tally)
            if charge and score > TIE:
                # The charge ranks the splits but forbids none: pruning decides what stays.
                score = max(score - charge * bits, 1e-3 * score / (1 + bits))
            if score > best + TIE:
                best, nodes.column[node], nodes.saw_missing[node] = score, column, has_missing
                _write_left(nodes.left[node], n_bins, is_ordered, size, n_groups, n_classes, tally)


@inner
def _row_weight(labels: Array, weights: Array, n_rows: int, n_classes: int) -> float:
    """The factor by which weights enlarge the gain that luck alone gives; 1 without them."""
    total, squares, by_class, index = 0.0, 0.0, 0.0, 0
    while index < n_rows:
        label, own, own_squares = labels[at(index)], 0.0, 0.0
        while index < n_rows and labels[at(index)] == label:
            weight, index = weights[at(index)], index + 1
            own, own_squares = own + weight, own_squares + weight * weight
        total, squares, by_class = total + own, squares + own_squares, by_class + own_squares / own
    return (by_class - squares / total) / (n_classes - 1)


@inner
def _write_left(
    left: Array,
    n_bins: int,
    is_ordered: bool,
    size: int,
    n_groups: int,
    n_classes: int,
    tally: Tally,
) -> None:
    """The bins that go left: the first `size` of `tally.order`, and some that have no rows here.

    Those are shared out, numbers at the middle of the gap and others to the heavier side.
    """
    present, order, lead = tally.present, tally.order, 0.0
    for index in range(n_groups):
        for label in range(n_classes):
            lead += tally.counts[at(order[index] * n_classes + label)] * (1 if index < size else -1)
    first, stop = integer(0), n_bins if lead > 0 else 0
    if is_ordered:
        low, high = present[order[size - 1]], present[order[size]]
        first = integer(present[order[0]] != 0 if present[0] == 0 else lead <= 0)
        stop = n_bins if high == 0 else 1 if low == 0 else (low + high + 1) // 2
    set_range(left, first, stop)
    for index in range(0 if is_ordered else n_groups):
        found = present[order[index]]
        left[at(found >> 6)] ^= integer((index < size) != (lead > 0)) << (found & 63)

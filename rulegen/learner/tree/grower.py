"""Growing a decision tree from the top down (Quinlan, "Induction of Decision Trees", 1986)."""

import numpy as np

from rulegen.learner import tuning
from rulegen.learner.bits import at, has_bit, integer, random_share, set_range
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.multiway import Division, choose_multiway, divide
from rulegen.learner.tree.nodes import BEST_SIDE, LEAF, Growth, Nodes, Room, move_row, new_nodes
from rulegen.learner.tree.splitter import (
    NO_SPLIT,
    TIE,
    Tally,
    best_cut,
    count_bins,
    new_tally,
    order_by_share,
    weigh_in_units,
)
from rulegen.support.arrays import Array
from rulegen.support.jit import inner, kernel

_PENDING, _NODES = range(2)
_CELLS_A_CALL = 1 << 23  # Python sees Ctrl-C only between calls of a kernel


class TooManyParts(Exception):
    """Dividing the rows with missing values made more parts of rows than were allowed."""


def grow(
    bins: Bins,
    rows: Array,
    labels: Array,
    weights: Array,
    n_classes: int,
    growth: Growth,
    seed: int = 0,
    most_parts: float = np.inf,
) -> Nodes:
    """A tree on the given rows. `labels` and `weights` (above 0) have an entry for each of them."""
    if (labels[1:] < labels[:-1]).any():
        by_class = np.argsort(labels, kind="stable")
        rows, labels, weights = rows[by_class], labels[by_class], weights[by_class]
    size, n_bins, is_binary = len(rows), int(bins.sizes.max(initial=2)), growth.missing == BEST_SIDE
    capacity, tally, way = 2 * size + 2, new_tally(size, n_bins, n_classes), None
    while True:
        nodes = new_nodes(capacity, 0 if is_binary else n_classes)
        room = Room(
            np.empty(capacity, np.int32),
            np.empty(capacity, np.int32),
            np.empty(capacity),
            np.empty((capacity, 4), np.int64),
            np.empty(capacity, np.int32),
            np.empty((n_classes, 2), np.int64),
            np.arange(len(bins.sizes)),
            np.array([seed], np.int64),
            np.ones(2, np.int64),
        )
        if not is_binary:
            routes, slots = np.empty(size, np.int32), np.empty(n_bins, np.int64)
            way = Division(routes, np.empty(n_bins), slots, np.zeros(1, np.int64))
        room.rows[:size], room.labels[:size], room.weights[:size] = rows, labels, weights
        nodes.parent[0], nodes.branch[0], nodes.share[0] = -1, 0, 1.0
        room.places[0], room.pending[0] = (0, size, 0, size), 0
        while _grow(bins, growth, nodes, room, tally, way):
            n_pending, count = room.totals.tolist()
            if not n_pending:
                return Nodes(*[field[:count].copy() for field in nodes])
            if way and way.added_parts[0] > most_parts:
                raise TooManyParts
        capacity *= 8


@kernel
def _grow(
    bins: Bins, growth: Growth, nodes: Nodes, room: Room, tally: Tally, way: Division | None
) -> bool:
    """Go on filling `nodes` for a while, depth first; false if there is no room.

    Numba compiles only the branch that the type of `way` calls for.
    """
    n_pending, count, cells = room.totals[_PENDING], room.totals[_NODES], 0
    while n_pending and cells < _CELLS_A_CALL:
        n_pending -= 1
        node = integer(room.pending[n_pending])
        nodes.column[node], nodes.first_child[node], nodes.n_children[node] = LEAF, 0, 0
        n_classes = _count_classes(nodes, node, room)
        if nodes.errors[node] < growth.min_errors or room.places[node, 2] >= growth.max_depth:
            continue
        n_sampled = _sample(growth.class_sample, n_classes, room, tally)
        cells += (n_sampled + 64 * n_classes) * len(room.columns)
        if way is None:
            choose_binary(bins, growth, nodes, node, n_sampled, n_classes, tally, room)
            if nodes.column[node] != LEAF:
                _halve(bins.cells[nodes.column[node]], nodes, node, count, room)
        if way is not None:
            choose_multiway(bins, growth, nodes, node, n_sampled, n_classes, tally)
            if nodes.column[node] != LEAF and not divide(
                bins, growth, nodes, node, count, room, way
            ):
                return False
        for _ in range(nodes.n_children[node]):
            room.pending[n_pending] = count
            n_pending, count = n_pending + 1, count + 1
    room.totals[_PENDING], room.totals[_NODES] = n_pending, count
    return True


@inner
def _count_classes(nodes: Nodes, node: int, room: Room) -> int:
    """Weigh the node's classes, put them in `room.runs` with the longest first, and count them."""
    nodes.label[node] = 0
    index, end = room.places[node, 0], room.places[node, 1]
    n_classes, total, largest = 0, 0.0, 0.0
    while index < end:
        start, label, weight = index, room.labels[at(index)], 0.0
        while index < end and room.labels[at(index)] == label:
            weight += room.weights[at(index)]
            index += 1
        total += weight
        if weight > largest:
            nodes.label[node], largest = label, weight
        if nodes.counts.shape[1]:
            nodes.counts[node, label] = weight
        place, runs = n_classes, room.runs
        while place and runs[place - 1, 1] - runs[place - 1, 0] < index - start:
            runs[place, 0], runs[place, 1] = runs[place - 1, 0], runs[place - 1, 1]
            place -= 1
        runs[place, 0], runs[place, 1] = start, index
        n_classes += 1
    nodes.support[node], nodes.errors[node] = largest, total - largest
    return n_classes


@inner
def _sample(class_sample: int, n_classes: int, room: Room, tally: Tally) -> int:
    """Put the node's rows in the tally; of a large class, every n-th row stands for n."""
    size = 0
    for label in range(n_classes):
        start, end = room.runs[label, 0], room.runs[label, 1]
        stride = (end - start - 1) // class_sample + 1
        index = start + (int(random_share(room.random) * stride) if stride > 1 else 0)
        while index < end:
            tally.rows[at(size)], tally.labels[at(size)] = room.rows[at(index)], label
            tally.weights[at(size)] = room.weights[at(index)] * stride
            size, index = size + 1, index + stride
    weigh_in_units(size, tally)
    return size


@inner
def _halve(cells: Array, nodes: Nodes, node: int, count: int, room: Room) -> None:
    """Add the two children of a BEST_SIDE split, sorting its rows in place without a branch."""
    left, start, end = nodes.left[node], room.places[node, 0], room.places[node, 1]
    middle, aside = start, end  # what lay beyond this node has been finished
    for index in range(start, end):
        row, label, weight = room.rows[at(index)], room.labels[at(index)], room.weights[at(index)]
        goes_left = has_bit(left, integer(cells[at(row)]))
        to = at(aside + ((middle - aside) & -goes_left))
        room.rows[to], room.labels[to], room.weights[to] = row, label, weight
        middle, aside = middle + goes_left, aside + 1 - goes_left
    for index in range(end - middle):
        move_row(room, end + index, middle + index, 1.0)
    nodes.first_child[node], nodes.n_children[node] = count, 2
    for side in range(2):
        child = count + side
        nodes.parent[child], nodes.branch[child], nodes.share[child] = node, side, 0.0
        room.places[child, 0], room.places[child, 1] = (middle, end) if side else (start, middle)
        room.places[child, 2] = room.places[node, 2] + 1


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

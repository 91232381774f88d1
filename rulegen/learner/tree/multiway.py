"""ID3's splits: a branch for each category, and rows with a missing value shared among them."""

from typing import NamedTuple

from rulegen.learner.bits import at, integer, scramble
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.nodes import RANDOM, Growth, Nodes, Room, move_row
from rulegen.learner.tree.splitter import NO_SPLIT, TIE, Tally, best_cut, branch_each, count_bins
from rulegen.support.arrays import Array
from rulegen.support.jit import inner

_EVERY_BRANCH = -1


class Division(NamedTuple):
    """Working memory for the node being split."""

    routes: Array  # the branch of each row
    shares: Array  # [branches]
    slots: Array  # [branches]: the number of rows of each branch, then where its next row goes
    added_parts: Array  # [1]: how many parts the dividing of rows has added so far


@inner
def choose_multiway(
    bins: Bins, growth: Growth, nodes: Nodes, node: int, n_rows: int, n_classes: int, tally: Tally
) -> None:
    """Write the best split of the rows in `tally` to the node; a tie goes to the earlier column."""
    best, present = NO_SPLIT, tally.present
    for column in range(len(bins.sizes)):
        n_groups = count_bins(bins.cells[column], bins.sizes[column], n_rows, n_classes, tally)
        first = integer(present[0] == 0)  # "missing" takes no part
        n_groups -= first
        if not n_groups or _used_up(bins, nodes, node, column):
            continue
        for index in range(n_groups):
            tally.order[index] = first + index
        if bins.ordered[column]:
            score, size = best_cut(n_groups, n_classes, growth.criterion, growth.min_leaf, tally)
        else:
            score, size = branch_each(n_groups, n_classes, growth.criterion, tally), 0
        if score > best + TIE:
            best, nodes.column[node], nodes.saw_missing[node] = score, column, first
            if size:
                nodes.gap[node, 0] = present[first + size - 1]
                nodes.gap[node, 1] = present[first + size]


@inner
def _used_up(bins: Bins, nodes: Nodes, node: int, column: int) -> bool:
    """Whether an ancestor already has a branch for each category of this column."""
    while node and not bins.ordered[column]:
        node = nodes.parent[node]
        if nodes.column[node] == column:
            return True
    return False


@inner
def _route(bins: Bins, nodes: Nodes, node: int, found: int) -> int:
    """The branch for a known value's bin, where categories have a branch each."""
    return int(found > nodes.gap[node, 0]) if bins.ordered[nodes.column[node]] else found


@inner
def coin(seed: int, row: int, depth: int) -> float:
    """A number in [0, 1) for one row at one level, so that its way down can be followed again."""
    return (scramble(scramble(scramble(seed + 1) + row) + depth) & 0xFFFFFFFFFFFF) / 2.0**48


@inner
def _find_shares(
    bins: Bins, growth: Growth, nodes: Nodes, node: int, n_branches: int, room: Room, way: Division
) -> None:
    """Each branch's share of the known values here, or at the nearest ancestor with enough."""
    cells, source, known = bins.cells[nodes.column[node]], node, 0.0
    while source >= 0 and (source == node or known < growth.min_known):
        known = 0.0
        for branch in range(n_branches):
            way.shares[branch] = 0.0
        for index in range(room.places[source, 0], room.places[source, 1]):
            found = integer(cells[room.rows[index]])
            if not found:
                continue
            route, weight = _route(bins, nodes, node, found), room.weights[index]
            known += weight
            if route and bins.ordered[nodes.column[node]] and found < nodes.gap[node, 1]:
                weight /= 2  # an ancestor's value inside the gap may lie on either side of the cut
                way.shares[0] += weight
            way.shares[route] += weight
        source = nodes.parent[source]
    for branch in range(n_branches):
        way.shares[branch] /= known


@inner
def _route_rows(
    bins: Bins, growth: Growth, nodes: Nodes, node: int, n_branches: int, room: Room, way: Division
) -> None:
    """Fill `way.routes` and `way.shares`, and count each branch's rows in `way.slots`."""
    cells, start, end = bins.cells[nodes.column[node]], room.places[node, 0], room.places[node, 1]
    _find_shares(bins, growth, nodes, node, n_branches, room, way)
    for branch in range(n_branches):
        way.slots[branch] = 0
    for index in range(end - start):
        found = integer(cells[room.rows[start + index]])
        route = _route(bins, nodes, node, found) if found else _EVERY_BRANCH
        if not found:
            draw = coin(room.random[0], room.rows[start + index], room.places[node, 2])
            for branch in range(n_branches):
                if way.shares[branch] and growth.missing != RANDOM:
                    way.slots[branch] += 1
                elif way.shares[branch] and draw >= 0:
                    route, draw = branch, draw - way.shares[branch]
        if route != _EVERY_BRANCH:
            way.slots[route] += 1
        way.routes[index] = route


@inner
def divide(
    bins: Bins, growth: Growth, nodes: Nodes, node: int, count: int, room: Room, way: Division
) -> bool:
    """Add the node's children from `count` on, with their rows; false if there is no room."""
    column, start, end = nodes.column[node], room.places[node, 0], room.places[node, 1]
    n_branches = 2 if bins.ordered[column] else bins.sizes[column]
    _route_rows(bins, growth, nodes, node, n_branches, room, way)
    # Children's rows are written to free room, and replace the parent's unless some were divided.
    free, total = room.places[node, 3], 0
    for branch in range(n_branches):
        total += way.slots[branch]
    top, shift = free, free - start if total == end - start else 0
    nodes.first_child[node] = count
    way.added_parts[0] += total - (end - start)
    for branch in range(n_branches):
        size, way.slots[branch] = way.slots[branch], top
        if size or way.shares[branch]:
            if count == len(nodes.parent) or top + size > len(room.rows):
                return False
            nodes.parent[count], nodes.branch[count] = node, branch
            nodes.share[count] = way.shares[branch]
            room.places[count, 0], room.places[count, 1] = top - shift, top + size - shift
            room.places[count, 2] = room.places[node, 2] + 1
            room.places[count, 3] = free if shift else top + size
            top, count = top + size, count + 1
    nodes.n_children[node] = count - nodes.first_child[node]
    for index in range(end - start):
        route = way.routes[index]
        if route != _EVERY_BRANCH:
            move_row(room, start + index, way.slots[at(route)], 1.0)
            way.slots[at(route)] += 1
            continue
        for branch in range(n_branches):
            if way.shares[branch]:
                move_row(room, start + index, way.slots[branch], way.shares[branch])
                way.slots[branch] += 1
    for index in range(total if shift else 0):
        move_row(room, free + index, start + index, 1.0)
    return True

"""Stepwise regression on rules: add, drop or swap one while that pays, refitting all the others.

The loss is taken as quadratic about the current points. Every step is then one sweep of a table
(Efroymson, 1960; Goodnight, "A Tutorial on the SWEEP Operator", 1979), of which only the rows of
the chosen rules are ever computed.
"""

from typing import NamedTuple

import numpy as np

from rulegen.learner.bits import integer
from rulegen.learner.points.search.sums import Sliced, sum_over
from rulegen.support.arrays import Array
from rulegen.support.jit import inner, kernel

_TIE = 1e-7


class Pool(NamedTuple):
    """Rules to choose among. The first covers every row, and always stays."""

    covers: Array  # int64[rules, words]
    gradients: Array  # how fast the loss falls with each rule's points
    curvatures: Array  # the second derivative of that
    ridges: Array
    prices: Array  # the fall in the loss that each must bring
    signs: Array  # 1 or -1 where the points must have that sign, else 0


class _Table(NamedTuple):
    chosen: Array  # int64[most]: the rule of each row of `rows`
    rows: Array  # [most, rules]
    diagonal: Array  # [rules]: the curvature that the chosen leave; negative for those themselves
    sides: Array  # [rules]: the gradient that the chosen leave; their points for those themselves
    pivot: Array  # [rules], working memory


def stepwise(pool: Pool, curvature: Sliced, points: Array, most: int) -> tuple[Array, Array]:
    """At most so many rules and their points, starting from the first ones, which have `points`."""
    size = len(pool.covers)
    table = _Table(
        np.empty(most + 1, np.int64),
        np.empty((most + 1, size)),
        pool.curvatures + pool.ridges,
        pool.gradients.copy(),
        np.empty(size),
    )
    table.sides[: len(points)] -= pool.ridges[: len(points)] * points
    chosen = table.chosen[
        : _search(pool._replace(prices=pool.prices.copy()), curvature, points, most, table)
    ]
    return chosen, table.sides[chosen]


@kernel
def _search(pool: Pool, curvature: Sliced, points: Array, most: int, table: _Table) -> int:
    size = integer(0)
    for rule in range(len(points)):
        size = _add(pool, curvature, table, size, rule)
    for rule in range(len(points)):
        table.sides[rule] += points[rule]
    place, unswapped = integer(0), 0
    for _ in range(20 * most):
        leaving, entering = _needless(pool, table, size), integer(0)
        if not leaving and size < most:
            entering = _best_addition(pool, table)
        while not leaving and not entering and unswapped < size - 1:
            place, unswapped = place % (size - 1) + 1, unswapped + 1
            entering = _best_swap(pool, table, place)
            leaving = place if entering else 0
        if not leaving and not entering:
            break
        if leaving:
            size = _drop(table, size, leaving)
        if entering:
            size, unswapped = _add(pool, curvature, table, size, entering), 0
    return size


@inner
def _needless(pool: Pool, table: _Table, size: int) -> int:
    """The place of the rule that falls furthest short of its price, or 0."""
    best, found = _TIE, 0
    for place in range(1, size):
        rule = table.chosen[place]
        if table.sides[rule] * pool.signs[rule] < 0:
            pool.prices[rule] = np.inf
        saved = pool.prices[rule] + table.sides[rule] ** 2 / (2 * table.diagonal[rule])
        if saved > best:
            best, found = saved, place
    return found


@inner
def _best_addition(pool: Pool, table: _Table) -> int:
    """The rule that gains most for its price, if that is more than the price; else 0."""
    best, found = 1 + _TIE, 0
    for rule in range(1, len(pool.prices)):
        side, cost = table.sides[rule], 2 * table.diagonal[rule] * pool.prices[rule]
        if side * side > best * cost and cost > 0 and side * pool.signs[rule] >= 0:
            best, found = side * side / cost, rule
    return found


@inner
def _best_swap(pool: Pool, table: _Table, place: int) -> int:
    """The rule that would do better than the one at this place, or 0."""
    own, row = table.chosen[place], table.rows[place]
    weight, points = -1 / table.diagonal[own], table.sides[own]
    best, found = (points * points * weight / 2) * (1 + _TIE) - pool.prices[own], 0
    for rule in range(1, len(row)):
        side = table.sides[rule] + row[rule] * points * weight
        left = 2 * (table.diagonal[rule] + row[rule] * row[rule] * weight)
        if (
            side * side > (best + pool.prices[rule]) * left
            and table.diagonal[rule] > 0
            and side * pool.signs[rule] >= 0
        ):
            best, found = side * side / left - pool.prices[rule], rule
    return found


@inner
def _add(pool: Pool, curvature: Sliced, table: _Table, size: int, rule: int) -> int:
    pivot, new = table.pivot, table.rows[size]
    for other in range(len(pivot)):
        pivot[other] = new[other] = sum_over(pool.covers[rule], pool.covers[other], curvature)
    for place in range(size):
        _subtract(pivot, new[table.chosen[place]], table.rows[place])
    for place in range(size):
        pivot[table.chosen[place]] = table.rows[place, rule]
    for other in range(len(pivot)):
        new[other] = pivot[other] / table.diagonal[rule]
    _sweep(table, size, rule)
    table.chosen[size] = rule
    return size + 1


@inner
def _drop(table: _Table, size: int, place: int) -> int:
    rule, size = table.chosen[place], size - 1
    for other in range(len(table.pivot)):
        table.pivot[other] = table.rows[place, other]
        table.rows[place, other] = table.rows[size, other]
    table.chosen[place] = table.chosen[size]
    _sweep(table, size, rule)
    return size


@inner
def _sweep(table: _Table, size: int, rule: int) -> None:
    """Sweep a rule in or out, given its row in `table.pivot`."""
    pivot, own, side = table.pivot, table.diagonal[rule], table.sides[rule]
    for place in range(size):
        shared = pivot[table.chosen[place]]
        _subtract(table.rows[place], shared / own, pivot)
        table.rows[place, rule] = shared / abs(own)
    for other in range(len(pivot)):
        table.diagonal[other] -= pivot[other] * pivot[other] / own
    _subtract(table.sides, side / own, pivot)
    table.diagonal[rule], table.sides[rule] = -1 / own, side / abs(own)


@inner
def _subtract(row: Array, factor: float, other: Array) -> None:
    if factor:
        for index in range(len(row)):
            row[index] -= factor * other[index]

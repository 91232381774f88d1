"""Stepwise least squares: add, drop or swap one term while that pays, refitting all the others.

Every step is one sweep of the normal equations (Efroymson, 1960; Goodnight, "A Tutorial on the
SWEEP Operator", 1979).
"""

from typing import NamedTuple

import numpy as np

from rulegen.support.arrays import Array
from rulegen.support.jit import inner, kernel

_TIE = 1e-4  # of a gain: rounding differs between processors, and must not choose a term


class Pool(NamedTuple):
    """Terms to choose among, as the columns of X. The first is the constant."""

    products: Array  # X'X, with any ridge
    targets: Array  # X'y
    prices: Array  # the fall in the squared error that each must bring; -inf if it always stays
    signs: Array  # 1 or -1 where the coefficient must have that sign, else 0
    least_own: Array  # a term enters only if the chosen leave this much of its sum of squares


def select_terms(pool: Pool, start: Array, most: int) -> tuple[Array, Array]:
    """The places of at most so many terms, and their coefficients."""
    pool = Pool(*(np.array(field, np.float64) for field in pool))
    is_chosen = np.zeros(len(pool.targets), np.bool_)
    _search(pool, is_chosen, start, most, np.empty((2, len(is_chosen))))
    return np.flatnonzero(is_chosen), pool.targets[is_chosen]


@kernel
def _search(pool: Pool, is_chosen: Array, start: Array, most: int, scratch: Array) -> None:
    """Afterwards `targets` has the coefficients of the chosen terms."""
    pivot, diagonal, size = scratch[0], scratch[1], len(start)
    for term in start:
        _sweep(pool, is_chosen, term, pivot)
    for move in range(5 * len(is_chosen)):
        for term in range(len(is_chosen)):
            diagonal[term] = pool.products[term, term]
        leaving, entering = _find_needless(pool, is_chosen, size > most), 0
        may_enter = not leaving and move < 4 * len(is_chosen)  # the last moves only drop
        if may_enter and size < most:
            entering = _find_addition(pool, is_chosen)
        if may_enter and not entering:
            leaving, entering = _find_swap(pool, is_chosen, diagonal)
        if not leaving and not entering:
            break
        for term in (leaving, entering):
            if term:
                _sweep(pool, is_chosen, term, pivot)
                size += 1 if is_chosen[term] else -1


@inner
def _find_needless(pool: Pool, is_chosen: Array, must_drop: bool) -> int:
    """The term that falls furthest short of its price, or 0."""
    best, found = -np.inf if must_drop else 0.0, 0
    for term in range(1, len(is_chosen)):
        if is_chosen[term]:
            if pool.targets[term] * pool.signs[term] < 0:
                pool.prices[term] = np.inf
            saved = pool.prices[term] + pool.targets[term] ** 2 / pool.products[term, term]
            if saved > best:
                best, found = saved, term
    return found


@inner
def _find_addition(pool: Pool, is_chosen: Array) -> int:
    """The term that gains most for its price, if that is more than the price; else 0."""
    best, found = 1.0, 0
    for term in range(1, len(is_chosen)):
        side, own = pool.targets[term], pool.products[term, term]
        if not is_chosen[term] and own > pool.least_own[term] and side * pool.signs[term] >= 0:
            worth = side * side / (own * pool.prices[term])
            if worth > best * (1 + _TIE):
                best, found = worth, term
    return found


@inner
def _find_swap(pool: Pool, is_chosen: Array, diagonal: Array) -> tuple[int, int]:
    """A chosen term and one that would do better in its place, or two zeros."""
    best, leaving, entering = 0.0, 0, 0
    for old in range(1, len(is_chosen)):
        if not is_chosen[old]:
            continue
        row, weight, coefficient = pool.products[old], -1 / diagonal[old], pool.targets[old]
        profit = coefficient * coefficient * weight * (1 + _TIE) - pool.prices[old]
        for new in range(1, len(is_chosen)):
            side = pool.targets[new] + row[new] * coefficient * weight
            own = diagonal[new] + row[new] * row[new] * weight
            if (
                side * side > (best * (1 + _TIE) + profit + pool.prices[new]) * own
                and not is_chosen[new]
                and own > pool.least_own[new]
                and side * pool.signs[new] >= 0
            ):
                best, leaving, entering = side * side / own - pool.prices[new] - profit, old, new
    return leaving, entering


@inner
def _sweep(pool: Pool, is_chosen: Array, term: int, pivot: Array) -> None:
    """Sweep a term in, or out again. While it is in, its diagonal entry is negative."""
    products, own, side = pool.products, pool.products[term, term], pool.targets[term]
    for other in range(len(pivot)):
        pivot[other] = products[term, other]
    for other in range(len(pivot)):
        row, factor = products[other], pivot[other] / own
        for place in range(len(pivot)):
            row[place] -= factor * pivot[place]
        pool.targets[other] -= factor * side
    for other in range(len(pivot)):
        products[term, other] = products[other, term] = pivot[other] / abs(own)
    products[term, term], pool.targets[term] = -1 / own, side / abs(own)
    is_chosen[term] = not is_chosen[term]

"""Stepwise least squares: add, drop or swap one term while that pays, refitting all the others.

It needs only the normal equations (Efroymson, 1960), and of those only the rows of the terms that
it tries.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from rulegen.support.arrays import Array

_TIE = 1e-7
_MOVES_PER_TERM = 4


class Pool(NamedTuple):
    """Terms to choose among, with no constant: X is centred, and W holds the rows' weights."""

    targets: Array  # X'Wy
    diagonal: Array  # of X'WX, with any ridge
    row_of: Callable[[int], Array]  # of X'WX
    # [2, terms]: the fall in half the squared error that a term must bring, if its coefficient is
    # negative and if it is positive. An infinite price forbids that sign.
    prices: Array
    clashes_with: Callable[[int], Array] | None = None  # the terms that cannot stand beside one


def select_terms(pool: Pool, start: Sequence[int], most: int) -> tuple[list[int], Array]:
    """At most so many terms, and their coefficients."""
    fit = _Fit(pool._replace(prices=pool.prices.copy(), row_of=cache(pool.row_of)), list(start))
    for _ in range(_MOVES_PER_TERM * len(pool.targets)):
        if (place := fit.find_needless(most)) is not None:
            fit = fit.without(place)
        elif len(fit.chosen) < most and (term := fit.find_addition()) is not None:
            fit = _Fit(fit.pool, [*fit.chosen, term])
        elif swap := fit.find_swap():
            fit = fit.without(swap[0], swap[1])
        else:
            break
    while (place := fit.find_needless(most)) is not None:
        fit = fit.without(place)
    return fit.chosen, fit.coefficients


class _Fit:
    """The best coefficients for some terms, and what those leave for each other term to explain."""

    def __init__(self, pool: Pool, chosen: list[int]) -> None:
        self.pool, self.chosen = pool, chosen
        shape = len(chosen), len(pool.targets)
        rows = np.array([pool.row_of(term) for term in chosen]).reshape(shape)
        rows[np.arange(len(chosen)), chosen] = pool.diagonal[chosen]
        inverse = np.linalg.inv(rows[:, chosen])
        self.coefficients: Array = inverse @ pool.targets[chosen]
        self._variances = inverse.diagonal()
        self._stand_ins = inverse @ rows  # each term as a sum of the chosen ones
        self._gradients = pool.targets - self.coefficients @ rows
        self._curvatures = pool.diagonal - np.einsum("ct,ct->t", rows, self._stand_ins)
        self._clashes = np.zeros(shape, np.bool_)
        if pool.clashes_with and chosen:
            self._clashes[:] = [pool.clashes_with(term) for term in chosen]
        prices = pool.prices[(self.coefficients > 0).astype(int), chosen]
        self._profits = self.coefficients**2 / (2 * self._variances) - prices

    def without(self, place: int, *added: int) -> "_Fit":
        if self._profits[place] == -np.inf:  # its sign is forbidden, and would be so again
            self.pool.prices[:, self.chosen[place]] = np.inf
        return _Fit(self.pool, [*self.chosen[:place], *self.chosen[place + 1 :], *added])

    def find_needless(self, most: int) -> int | None:
        """The place of the term that falls furthest short of its price, or is one too many."""
        is_found = len(self.chosen) > most or self._profits.min(initial=0) < -_TIE
        return int(self._profits.argmin()) if is_found else None

    def find_addition(self) -> int | None:
        profits = self._profits_of(self._gradients, self._curvatures)
        profits[self._clashes.any(axis=0)] = -np.inf
        return int(profits.argmax()) if profits.max() > _TIE else None

    def find_swap(self) -> tuple[int, int] | None:
        """The place of a chosen term, and the term that would do better there."""
        freed = self._stand_ins / self._variances[:, None]
        profits = self._profits_of(
            self._gradients + freed * self.coefficients[:, None],
            self._curvatures + freed * self._stand_ins,
        )
        profits -= self._profits[:, None]
        profits[self._clashes.sum(axis=0) > self._clashes] = -np.inf
        if profits.max(initial=0) <= _TIE:
            return None
        place, term = np.unravel_index(profits.argmax(), profits.shape)
        return int(place), int(term)

    def _profits_of(self, gradients: Array, curvatures: Array) -> Array:
        profits: Array = gradients**2 / (2 * np.maximum(curvatures, _TIE))
        profits -= np.where(gradients > 0, self.pool.prices[1], self.pool.prices[0])
        profits[..., self.chosen] = -np.inf
        return profits

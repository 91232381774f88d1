"""Terms that may explain what the chosen ones leave.

They grow as in MARS (Friedman, "Multivariate Adaptive Regression Splines", 1991). A proposal is a
chosen term, or part of one, with one more test or a slope; or a chosen term with a part moved or
dropped.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rulegen.learner.quantities.prices import (
    BEND_SIZE,
    LIST_PRICE,
    MISSING_PRICE,
    MOST_TESTS,
    Prices,
)
from rulegen.learner.quantities.scanning import Columns, Request, empty_finds, scan
from rulegen.learner.quantities.terms import CONSTANT, Rows, Term, Test
from rulegen.support.arrays import Array

OFFERS = 50  # in a round; each costs a pass over the values of every chosen term
VARIANTS = 30
PARENTS = 24  # scanned in a round: the new ones, then those that gave the best offers before
PER_PARENT = 4  # offers; more would mostly explain the same rows
AGEING = 1.3  # of a parent's promise in each round that it waits, so that its turn comes
LEAST_PROMISE = 0.6  # of its price: refitting the others may make an offer gain more than it seems


class Fit(NamedTuple):
    """The chosen terms. The first is the constant."""

    terms: list[Term]
    coefficients: Array
    values: Array  # [terms, rows]
    products: Array  # of those
    residuals: Array
    nat: float  # the fall in the squared error that is worth a nat


class Proposer:
    def __init__(
        self,
        rows: Rows,
        prices: Prices,
        price: Callable[[Term], float],
        least_rows: float,
        allows_missing: bool,
    ) -> None:
        self._rows, self._prices, self._price = rows, prices, price
        self._least_rows, self._allows_missing = least_rows, allows_missing
        self._columns = _columns_of(rows, prices)
        self._finds = empty_finds(*self._columns.cells.shape)
        self._parent_values = np.empty(len(rows.roots), np.float32)
        self._promise: dict[Term, float] = {}

    def extensions(self, fit: Fit, further_parents: list[Term]) -> list[Term]:
        """The most promising terms that add a part to a chosen one, or to the rest of one."""
        chosen, prices, finds = set(fit.terms), self._prices, self._finds
        parents = [
            CONSTANT,
            *self._choose_parents([*filter(self._may_grow, fit.terms), *further_parents]),
        ]
        worths = np.empty((len(parents), finds.gains.size))
        masks, ends = [], []
        for parent, worth in zip(parents, worths, strict=True):
            self._scan(parent, fit, fit.residuals, parent in chosen, range(len(prices.n_bins)))
            worth[:] = finds.gains.ravel() / (fit.nat * (self._price(parent) + prices.unit))
            masks.append(np.packbits(finds.passing, axis=1, bitorder="little"))
            ends.append(finds.ends.copy())
        self._promise.update(zip(parents, worths.max(axis=1).tolist(), strict=True))
        ranks = np.argsort(np.argsort(-worths, axis=1, kind="stable"), axis=1)
        worths[0] *= 2  # a term on one input overlaps more with the chosen, which hides its gain
        worths[0, ranks[0] >= OFFERS // 2] = worths[1:][ranks[1:] >= PER_PARENT] = 0
        offers: list[Term] = []
        for place in np.argsort(-worths, axis=None, kind="stable")[:OFFERS].tolist():
            if len(offers) >= OFFERS or worths.flat[place] < LEAST_PROMISE:
                break
            number, find = divmod(place, worths.shape[1])
            parent, (column, is_slope) = parents[number], divmod(find, 2)
            if is_slope:
                offers.append(self._with_slope(parent, column, ends[number][column]))
                continue
            test = _test_of(column, masks[number][column])
            offers.append(parent.with_test(test))
            if number and parent in chosen:  # the parent may do better without those rows
                others = (1 << prices.n_bins[column]) - 2 & ~test.passing
                offers.append(parent.with_test(Test(column, others)))
        return offers

    def variants(self, fit: Fit) -> list[Term]:
        """The most promising of the chosen terms with one part dropped, or moved to fit best."""
        found: list[tuple[float, Term]] = []
        for place, term in enumerate(fit.terms):
            if not self._may_grow(term):
                continue
            values, squares = fit.values[place], fit.products[place, place]
            without = fit.residuals + float(fit.coefficients[place]) * values
            if term.n_parts == 1:  # as the scan will, allow for the constant
                squares -= fit.products[0, place] ** 2 / fit.products[0, 0]
            profit = float(without @ values) ** 2 / (squares + 1e-9) / fit.nat - self._price(term)
            for rest, column in _without_each_part(term):
                for gain, new in self._replacements(rest, column, fit, without):
                    if new != term:
                        found.append((gain / fit.nat - self._price(new) - profit, new))
        found.sort(key=lambda pair: -pair[0])
        return [term for _, term in found[:VARIANTS]]

    def _replacements(
        self, rest: Term, column: int, fit: Fit, residuals: Array
    ) -> Iterator[tuple[float, Term]]:
        """The rest of a term with its best step on the column, its best slope, and nothing."""
        self._scan(rest, fit, residuals, rest == CONSTANT, range(column, column + 1))
        of_step, of_slope = self._finds.gains[column].tolist()
        if of_step > 0:
            mask = np.packbits(self._finds.passing[column], bitorder="little")
            yield of_step, rest.with_test(_test_of(column, mask))
        if of_slope > 0:
            yield of_slope, self._with_slope(rest, column, self._finds.ends[column])
        if rest != CONSTANT:
            values = self._parent_values
            yield float(residuals @ values) ** 2 / float(values @ values + 1e-9), self._centre(rest)

    def _may_grow(self, term: Term) -> bool:
        return term.n_parts > 0 and self._price(term) > 0

    def _choose_parents(self, terms: list[Term]) -> list[Term]:
        related: list[Term] = []
        for term in terms:
            slope = term.slope
            if slope and slope.low < slope.origin < slope.high:  # under a test it keeps one sign
                related.append(Term(term.tests, slope._replace(origin=slope.low)))
            else:
                related.append(term)
            related += [rest for rest, _ in _without_each_part(term) if rest != CONSTANT]
        room = self._prices.most_conditions
        parents = [
            p for p in dict.fromkeys(related) if len(p.tests) < MOST_TESTS and p.n_parts < room
        ]
        parents.sort(key=lambda parent: -self._promise.get(parent, math.inf))
        for waiting in self._promise.keys() & parents[PARENTS:]:
            self._promise[waiting] *= AGEING
        return parents[:PARENTS]

    def _scan(
        self, parent: Term, fit: Fit, residuals: Array, is_fitted: bool, among: range
    ) -> None:
        request = Request(
            first=among.start,
            stop=among.stop,
            sign=parent.value_sign,
            is_fitted=is_fitted,
            is_everywhere=parent == CONSTANT,
            wants_slopes=parent.slope is None,
            allows_missing=self._allows_missing,
            least_rows=self._least_rows,
            knot_price=fit.nat * self._prices.unit * BEND_SIZE,
            missing_price=fit.nat * MISSING_PRICE,
            category_price=fit.nat * LIST_PRICE,
        )
        self._rows.fill(parent, self._parent_values)
        scan(self._parent_values, residuals, self._columns, request, self._finds)

    def _with_slope(self, parent: Term, column: int, ends: Array) -> Term:
        return self._centre(
            Term(parent.tests, self._prices.spans[column].slope(column, *ends.tolist()))
        )

    def _centre(self, term: Term) -> Term:
        if term.slope and not term.tests:
            return Term((), self._prices.spans[term.slope.column].centre(term.slope))
        return term


def _test_of(column: int, octets: Array) -> Test:
    return Test(column, int.from_bytes(octets.tobytes(), "little"))


def _without_each_part(term: Term) -> Iterator[tuple[Term, int]]:
    """With the column of that part."""
    for place, test in enumerate(term.tests):
        yield Term(term.tests[:place] + term.tests[place + 1 :], term.slope), test.column
    if term.slope:
        yield Term(term.tests), term.slope.column


def _columns_of(rows: Rows, prices: Prices) -> Columns:
    bins, n_columns = rows.bins, len(prices.n_bins)
    means, knots = np.zeros((2, n_columns, 256))
    medians, may_slope = np.zeros(n_columns), np.zeros(n_columns, np.bool_)
    for column, span in prices.spans.items():
        low, width, size = span.knots[0], span.knots[-1] - span.knots[0], len(span.knots)
        knots[column, :size] = (span.knots - low) / width
        medians[column], may_slope[column] = (span.median - low) / width, True
        cells, values = bins.cells[column], (rows.numbers[column] - low) / width
        totals = np.bincount(cells, values.clip(0, 1), size)[1:]  # the blanks stay in bin 0
        means[column, 1:size] = totals / np.bincount(cells, minlength=size)[1:].clip(1)
    cells, directions = np.ascontiguousarray(bins.cells.T), np.array(prices.directions, np.int64)
    return Columns(cells, bins.sizes, bins.ordered, may_slope, directions, means, knots, medians)

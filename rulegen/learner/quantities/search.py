"""Choosing terms in rounds: propose some for what is still unexplained, then select.

The targets have a variance of 1.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from rulegen.learner.quantities.prices import Prices
from rulegen.learner.quantities.proposals import Fit, Proposer
from rulegen.learner.quantities.stepwise import Pool, select_terms
from rulegen.learner.quantities.terms import CONSTANT, Rows, Term, Test
from rulegen.support.arrays import Array

ROUNDS = 16
VARIANTS_EVERY = 4  # rounds, and whenever one has changed nothing
MOST_GROWTH = 1.5  # of the sum in a round, so that later terms are proposed in view of earlier ones
LOOK_AHEAD = 4  # offers that did not pay are extended too, as two inputs may matter only together
# Coefficients are pulled towards 0 as by so many rows with no effect, times the share unexplained.
STEP_RIDGE, SLOPE_RIDGE = 15.0, 0.6
FULL_RIDGE_ROWS = 50  # fewer get less, or a tiny table could show no effect at all
# The share of a term's variance that the others must leave. Terms that nearly repeat each other
# get large amounts that cancel.
LEAST_OWN = 0.03
# Prices rise as the unexplained share falls, by this power: a line that is no luck is still not
# worth reading if it hardly moves a result.
CLEAN_POWER = 0.25
MOST_UNDONE = 0.65  # the negative correlation at which two lines on one input cancel
SAME_ROWS = 0.9999  # the correlation from which one repeats the other; neighbouring cuts have less
LEAST_SUPPORT = 3.5  # rows, so that no line rests on two or three
LEAST_NOISE = 1e-4  # a share unexplained that counts as none
EVIDENCE = 2.0  # nats beyond luck, without which no rule is written


class Limits(NamedTuple):
    most_rules: float
    least_rows: float  # that a term must reach
    allows_missing: bool
    coded: Sequence[int]  # columns whose special codes pass for blanks; another has the true ones
    staying: Sequence[int]  # the old rules that need not pay, since a person wrote them


class Search:
    def __init__(self, rows: Rows, prices: Prices, limits: Limits) -> None:
        self._rows, self._prices, self._limits = rows, prices, limits
        self._sign, self._price = cache(prices.sign), cache(self._find_price)
        # Where blanks may not be tested, a term for them keeps their effect out of the others.
        with_blanks = np.setdiff1d(np.flatnonzero(~rows.bins.cells.all(axis=1)), limits.coded)
        self._hidden = [Term((Test(int(c), 1),)) for c in with_blanks if not limits.allows_missing]
        self._barred: set[Term] = set()
        self._weight = float(np.square(rows.roots, dtype=float).sum())
        self._targets = rows.targets.astype(np.float32)
        self._values = np.empty((0, len(self._targets)), np.float32)
        self._fit = Fit([], np.empty(0), self._values, np.empty((0, 0)), self._targets, 0.0)

    def run(self) -> tuple[list[Term], Array]:
        """The constant and the terms that pay, with their coefficients."""
        old = [Term(old_rule=place) for place in range(len(self._rows.old_rules))]
        self._select([CONSTANT, *self._hidden], as_start=True)
        self._select(old, as_start=True)
        if not self._prices.n_bins or not self._limits.most_rules:
            return self._result()
        proposer = Proposer(self._rows, self._prices, self._price, *self._limits[1:3])
        start, rejected, idle = self._fit, list[Term](), 0
        has_evidence = bool(old)
        for number in range(1, ROUNDS + 1):
            before = self._fit
            offers = proposer.extensions(before, rejected[:LOOK_AHEAD])
            if idle or number % VARIANTS_EVERY == 0:
                offers += proposer.variants(before)
            if not has_evidence:
                has_evidence = any(self._beats_luck(start, [term]) for term in offers[:LOOK_AHEAD])
            self._select(offers)
            idle = idle + 1 if self._fit.terms == before.terms else 0
            rejected = [term for term in offers if term.n_parts == 1] if idle else []
            if idle == 2:
                break
        if not (has_evidence or self._beats_luck(start, self._result()[0][1:])):
            self._fit = start
        return self._result()

    def refit(self, terms: Sequence[Term]) -> tuple[list[Term], Array]:
        """The best coefficients, less any term that would break a limit."""
        terms = [*terms, *self._hidden]
        products, targets = _normal_equations(self._rows, terms)
        self._fit = self._fit._replace(terms=terms)
        prices = np.full(len(terms), -np.inf)
        squares = float(self._rows.targets @ self._rows.targets)
        noise = 1.0
        for _ in range(4):  # the ridge depends on the noise that is left
            pool = self._pool(terms, products, targets, prices, noise)
            kept, coefficients = select_terms(pool, np.arange(len(terms)), len(terms))
            fitted = coefficients @ products[np.ix_(kept, kept)] @ coefficients
            error = max(squares - 2 * coefficients @ targets[kept] + fitted, 0.0)
            noise = error / self._freedom
        self._fit = self._fit._replace(terms=[terms[n] for n in kept], coefficients=coefficients)
        return self._result()

    def _result(self) -> tuple[list[Term], Array]:
        shown = [n for n, term in enumerate(self._fit.terms) if term not in self._hidden]
        return [self._fit.terms[n] for n in shown], self._fit.coefficients[shown]

    def _find_price(self, term: Term) -> float:
        stays = term in self._hidden or term.old_rule in self._limits.staying
        return -math.inf if stays else self._prices.price(term)

    @property
    def _freedom(self) -> float:
        return max(self._weight - len(self._fit.terms), 1)

    def _beats_luck(self, start: Fit, terms: list[Term]) -> bool:
        """Whether the terms explain more than the best such terms would of shuffled targets."""
        values = self._rows.values([*start.terms, *terms]).astype(float)
        fitted = values @ start.residuals
        explained = fitted @ np.linalg.lstsq(values @ values.T, fitted)[0]
        left = max(1 - explained / (float(start.residuals @ start.residuals) or 1), LEAST_NOISE)
        gain = -math.log(left) * (self._weight - len(values)) / 2
        return gain > sum(map(self._prices.luck, terms)) + EVIDENCE

    def _select(self, offers: list[Term], as_start: bool = False) -> None:
        """`as_start` takes them all in, before any that do not pay are dropped."""
        fit, size = self._fit, len(self._fit.terms)
        terms = self._fill_values(offers, 0 if as_start else self._limits.least_rows)
        values = self._values[: len(terms)]
        products = np.empty((len(terms), len(terms)))
        offered = values[size:]  # times itself, it takes half the work of any other product
        products[:size, :size], products[size:, size:] = fit.products, offered @ offered.T
        products[size:, :size] = offered @ values[:size].T
        products[:size, size:] = products[size:, :size].T
        # By way of the residuals, which single precision holds better than the targets.
        targets = values @ fit.residuals + products[:, :size] @ fit.coefficients
        error = float(fit.residuals @ fit.residuals)
        noise = error / self._freedom
        nats = np.array(list(map(self._price, terms))) * max(noise, LEAST_NOISE) ** -CLEAN_POWER
        # The fall in the squared error that raises the log-likelihood by so much.
        prices = -max(error, LEAST_NOISE * self._weight) * np.expm1(-2 * nats / self._freedom)
        most = len(terms) if as_start else int(MOST_GROWTH * size) + 4
        most = int(min(most, self._limits.most_rules + 1 + len(self._hidden)))
        pool = self._pool(terms, products, targets, prices, noise)
        kept = np.arange(len(terms) if as_start else size)
        while True:
            kept, coefficients = select_terms(pool, kept, most)
            of_each = np.zeros(len(terms), np.float32)
            of_each[kept] = coefficients
            residuals = self._targets - of_each @ values
            barred = self._find_cancelling(terms, kept, coefficients, products)
            for new in [] if as_start else kept[kept >= size].tolist():
                if self._count_support(values[new], of_each[new], residuals) < LEAST_SUPPORT:
                    barred.append(new)
            if not barred:
                break
            prices[barred] = np.inf
            self._barred.update(terms[place] for place in barred)
        # The last terms move into the gaps, so that few values are copied.
        order, moved = np.arange(len(kept)), kept[kept >= len(kept)]
        gaps = np.delete(order, kept[kept < len(kept)])
        order[gaps], values[gaps] = moved, values[moved]
        values, coefficients = values[: len(kept)], coefficients[np.searchsorted(kept, order)]
        nat = 2 * (float(residuals @ residuals) / self._freedom + LEAST_NOISE)
        chosen = [terms[place] for place in order.tolist()]
        products = products[np.ix_(order, order)]
        self._fit = Fit(chosen, coefficients, values, products, residuals, nat)

    def _find_cancelling(
        self, terms: list[Term], kept: Array, coefficients: Array, products: Array
    ) -> list[int]:
        """Of each two terms on one input that largely undo or repeat each other, the one to go.

        That is the smaller, unless a person wrote it.
        """
        shared = products[np.ix_(kept, kept)]
        shared -= np.outer(shared[0], shared[0]) / shared[0, 0]
        shared *= np.outer(coefficients, coefficients)  # the covariances of what they add
        spreads = np.sqrt(shared.diagonal().clip(0))
        is_clash = shared < -MOST_UNDONE * np.outer(spreads, spreads) - 1e-9
        # A line that is said twice is pulled less towards 0, and so would seem to pay.
        is_clash |= shared > SAME_ROWS * np.outer(spreads, spreads)
        # Two slopes through the usual values of one input would read as one line written twice.
        through = np.array([self._rows.central_column(terms[n]) for n in kept.tolist()], float)
        is_clash |= through[:, None] == through
        # Two lines of a file that is being revised may stay as people have read them.
        is_new = np.array([terms[n].old_rule is None for n in kept.tolist()])
        is_clash &= is_new[:, None] | is_new
        ranks = np.argsort(np.argsort(spreads, kind="stable"))
        found, columns = list[int](), self._rows.columns
        for one, other in kept[np.argwhere(is_clash & (ranks[:, None] < ranks))].tolist():
            shares_input = not set(columns(terms[one])).isdisjoint(columns(terms[other]))
            if terms[one].old_rule in self._limits.staying:
                one, other = other, one
            if shares_input and other not in found and self._price(terms[one]) > 0:
                found.append(one)
        return found

    def _count_support(self, values: Array, coefficient: float, residuals: Array) -> float:
        """How many rows, agreeing equally, would support a term as well as its own rows do.

        It is the square of White's robust t statistic (1980), so one wild row counts as 1.
        """
        roots = self._rows.roots
        centred = values - float(values @ roots) / self._weight * roots
        support = centred * (residuals + coefficient * centred)
        return float(support.sum() ** 2 / (support @ support + 1e-30))

    def _fill_values(self, offers: list[Term], least_rows: float) -> list[Term]:
        """The chosen terms and the allowed offers, whose values are then in that order."""
        terms, chosen = self._fit.terms.copy(), set(self._fit.terms)
        if len(terms) + len(offers) > len(self._values):
            room = 2 * (len(terms) + len(offers)) + 200
            self._values = np.empty((room, len(self._targets)), np.float32)
            self._values[: len(terms)] = self._fit.values
        for term in dict.fromkeys(offers):
            if term in chosen or term in self._barred or self._price(term) == math.inf:
                continue
            if self._rows.fill(term, self._values[len(terms)]) >= least_rows:
                terms.append(term)
        return terms

    def _pool(
        self, terms: Sequence[Term], products: Array, targets: Array, prices: Array, noise: float
    ) -> Pool:
        ridges = np.where([t.tests != () and not t.slope for t in terms], STEP_RIDGE, SLOPE_RIDGE)
        ridges *= ridge_scale(noise, self._weight)
        ridges[0] = 0
        squares = products.diagonal()
        least_own = LEAST_OWN * (squares - products[0] ** 2 / self._weight) + ridges
        least_own += 1e-4 * squares  # well above the error of single precision
        signs = np.array(list(map(self._sign, terms)))
        return Pool(products + np.diag(ridges), targets, prices, signs, least_own)


def ridge_scale(noise: float, weight: float) -> float:
    return (noise + LEAST_NOISE / 10) * min(weight / FULL_RIDGE_ROWS, 1)


def _normal_equations(rows: Rows, terms: Sequence[Term]) -> tuple[Array, Array]:
    """X'X and X'y, from so many rows at a time that their values take little memory."""
    products, targets = np.zeros((len(terms), len(terms))), np.zeros(len(terms))
    for first in range(0, len(rows.roots), 1 << 16):
        some = rows.take(slice(first, first + (1 << 16)))
        values = some.values(terms)
        products += values @ values.T
        targets += values @ some.targets.astype(np.float32)
    return products, targets

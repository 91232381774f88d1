"""Choosing a card's bands.

Each cut is a term of a logistic regression, and so is each blank or code. A term stays if it gains
more than the price of a line. The terms of cuts are centred, so a bin that has no term of its own
gets the effect of an average row.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from rulegen.learner.points import constants
from rulegen.learner.points.bands import BLANK, Binned, Joint
from rulegen.learner.points.smoothing import Rows, Smooth, chances, fit_curves
from rulegen.learner.points.stepwise import Pool, select_terms
from rulegen.model.conditions import Condition, all_of, names_in, preconditions
from rulegen.model.options import LearnOptions
from rulegen.support.arrays import Array
from rulegen.support.jit import kernel


@dataclass(frozen=True)
class Problem:
    inputs: Sequence[Binned]
    rows: Rows
    offsets: Array  # the log-odds that pinned rules add to each row
    groups: Array | None  # rows with one number are not independent
    repetitions: Array  # for each input, how many of its rows are worth one independent row
    options: LearnOptions


class Effect(NamedTuple):
    """What a card makes of one input."""

    binned: Binned
    bands: list[list[int]]  # the bins of each, in order; then each blank or code that earned one
    log_odds: Array  # of each bin


class Selection(NamedTuple):
    effects: list[Effect]  # of the inputs that it uses
    rows: Rows  # with the labels that it was fitted to
    log_odds: Array  # of each row


def select_bands(problem: Problem) -> Selection:
    inputs, rows, offsets = problem.inputs, problem.rows, problem.offsets
    blank = offsets + rows.best_shift(offsets)
    if not inputs or problem.options.max_rules == 0:
        return Selection([], rows, blank)
    smooth = fit_curves(inputs, rows, offsets, problem.repetitions)
    terms = _Terms(problem, smooth)
    prices = terms.prices(rows.derivatives(blank)[1].sum())
    if all(b.old is None for b in inputs) and not _has_evidence(problem, terms, prices, blank):
        return Selection([], rows, blank)
    is_new_cut = terms.is_cut & (terms.old_steps == 0)
    prices[:, is_new_cut & (smooth.are_flat[terms.owners] | terms.are_barred())] = np.inf

    # Labels that the curves predict well have little noise to lose, and keep more of their say.
    explained = max(1 - rows.loss(smooth.log_odds) / rows.loss(blank), 0.0)
    trust = min(explained / constants.CLEAN_FIT, 1.0) ** constants.TRUST_POWER
    trust = max(trust, constants.LEAST_TRUST)
    ridge = constants.RIDGE * (1 - trust) + constants.LEAST_RIDGE
    final_ridge = max(ridge, constants.FINAL_RIDGE)
    rows = Rows(trust * rows.targets + (1 - trust) * chances(smooth.log_odds), rows.weights)
    unwritten = [
        _unwritten(b, e, problem.options) for b, e in zip(inputs, smooth.effects, strict=True)
    ]
    offsets = offsets + terms.by_row(unwritten)
    chosen, log_odds = terms.find_old(), blank if trust == 1 else smooth.log_odds
    for number in range(constants.NEWTON_STEPS):
        most = problem.options.max_rules or len(prices[0])
        ridge = ridge if number < constants.ROUNDS else final_ridge
        pool = terms.pool(rows, offsets, log_odds, prices, ridge)
        chosen, coefficients = select_terms(pool, chosen, most)
        if number + 1 >= constants.ROUNDS:
            prices = _prices_to_keep(prices, chosen, coefficients)
        by_bin = terms.by_bin(chosen, coefficients)
        before, log_odds = log_odds, offsets + terms.by_row(by_bin)
        log_odds += rows.best_shift(log_odds)
        change = np.abs(log_odds - before).max()
        if change < constants.SETTLED and ridge == final_ridge:
            break
        log_odds = before + (log_odds - before) / max(1.0, change / constants.LONGEST_STEP)
    effects = [
        Effect(inputs[place], terms.bands(place, chosen), by_bin[place] + unwritten[place])
        for place in sorted(set(terms.owners[chosen].tolist()))
    ]
    return Selection(effects, rows, log_odds)


def _unwritten(binned: Binned, effects: Array, options: LearnOptions) -> Array:
    """The effects of the bins that get no new line, which must not be put down to other bins."""
    bins = [*binned.pinned, BLANK] if options.missing_tests == "never" else [*binned.pinned]
    found = np.zeros(binned.size)
    found[bins] = effects[bins]
    return found


def _prices_to_keep(prices: Array, chosen: list[int], coefficients: Array) -> Array:
    """Prices under which no term can come, and only a weak one can go.

    Near certainty the loss is flat, so a strong term is much underrated (Hauck and Donner, 1977).
    """
    kept, places = np.full_like(prices, np.inf), ((coefficients > 0).astype(int), chosen)
    kept[places] = np.where(abs(coefficients) < constants.STRONG_EFFECT, prices[places], 0)
    return kept


class _Terms:
    """The bins of all inputs stand in one row, and a term covers a stretch of it.

    An input's ordinary bins come first, with categories in the order of their effects.
    """

    def __init__(self, problem: Problem, smooth: Smooth) -> None:
        self._problem, self._smooth, inputs = problem, smooth, problem.inputs
        self._olds = [_regroup_old(problem, smooth, place) for place in range(len(inputs))]
        self._orders = list(map(_order, inputs, smooth.effects, self._olds))
        self._firsts = np.cumsum([0, *(binned.size for binned in inputs)])
        self._places = []  # of each input's bins in the row
        found = []
        for owner, (binned, order) in enumerate(zip(inputs, self._orders, strict=True)):
            first, end = self._firsts[owner], self._firsts[owner] + len(order)
            others = [*binned.apart, *sorted(set(range(binned.size)) - {*order, *binned.apart})]
            self._places.append(first + np.argsort([*order, *others]))
            found += [(owner, start, end, first, end) for start in range(first + 1, end)]
            found += [(owner, at, at + 1, at, at) for at in range(end, end + len(binned.apart))]
        # A term is centred on the stretch from `_lows` to `_highs`, which is empty if it is no cut.
        self.owners, self._starts, self._stops, self._lows, self._highs = np.array(found).T
        self.is_cut = self._lows < self._highs
        self._bins = np.concatenate([np.argsort(places) for places in self._places])[self._starts]
        self._cells = np.array(
            [places[b.cells] for places, b in zip(self._places, inputs, strict=True)], np.uint32
        ).T.copy()
        weights, around = self._totals(problem.rows.weights)
        self._shares = np.where(self.is_cut, weights / np.maximum(around, 1e-12), 0)
        counts = np.zeros(self._firsts[-1])
        counts[np.concatenate(self._places)] = np.concatenate([b.counts for b in inputs])
        self._counts, self._counts_around = self._over_stretches(counts)

    def sums(self, values: Array) -> Array:
        """For each term, the sum over the rows of its value times theirs."""
        inside, around = self._totals(values)
        return np.asarray(inside - self._shares * around)

    def squares(self, weights: Array) -> Array:
        """For each term, its weighted sum of squares about its mean."""
        inside, around = self._totals(weights)
        squares = inside * (1 - 2 * self._shares) + self._shares**2 * around
        return np.asarray(squares - (inside - self._shares * around) ** 2 / weights.sum())

    def pool(
        self, rows: Rows, offsets: Array, log_odds: Array, prices: Array, ridge: float
    ) -> Pool:
        """The least squares problem that is closest to the logistic one, near these log-odds."""
        residuals, curvatures = rows.derivatives(log_odds)
        curvatures += 1e-12

        means = self.sums(curvatures) / curvatures.sum()

        def centred_sums(weighted: Array) -> Array:
            return np.asarray(self.sums(weighted) - means * weighted.sum())

        return Pool(
            centred_sums(residuals + curvatures * (log_odds - offsets)),
            self.squares(curvatures) + ridge,
            lambda term: centred_sums(curvatures * self._values(term)),
            prices,
            cache(self._clashes_with),
        )

    def prices(self, information: float) -> Array:
        """[2, terms], as `Pool` takes them. `information` is the curvature with no line."""
        problem, inputs = self._problem, self._problem.inputs
        # It rises with the rows, or a large table would never stop.
        price = constants.PRICE * max(4 * information / 1000, 1) ** constants.PRICE_GROWTH
        price /= problem.options.size
        is_old = self.old_steps != 0
        if any(binned.old is not None for binned in inputs):
            price *= constants.REVISING_MARKUP
        oddness = np.zeros(len(self.owners))
        oddness[self.is_cut] = np.concatenate(
            [b.oddness_of_cuts(order) for b, order in zip(inputs, self._orders, strict=True)]
        )
        factors = problem.repetitions * [
            constants.JOINT_PRICE if isinstance(binned, Joint) else 1 for binned in inputs
        ]
        usual = price * factors[self.owners]
        usual *= np.where(is_old, constants.KEPT_PRICE, 1 + constants.ODDNESS_PRICE * oddness)
        trends = np.array(list(map(_trend, inputs, self._orders, self._smooth.effects)))
        is_bound = np.array([bool(b.direction) or not b.is_ordered for b in inputs])
        turns = np.where(is_bound, np.inf, constants.TURN_PRICE * factors)[self.owners]
        signs = np.array([[-1], [1]])
        is_turn = self.is_cut & (signs != trends[self.owners])
        is_turn &= is_bound[self.owners] | (signs != np.sign(self.old_steps))
        return np.where(self._are_allowed(), usual + np.where(is_turn, turns, 0), np.inf)

    def find_old(self) -> list[int]:
        """The terms of the card that is being revised, as far as the limits allow them."""
        found: list[int] = []
        for term in np.flatnonzero((self.old_steps != 0) & self._are_allowed()).tolist():
            if not self._clashes_with(term)[found].any():
                found.append(term)
        return found

    def by_bin(self, chosen: list[int], coefficients: Array) -> list[Array]:
        """For each input, the log-odds that these terms give its bins."""
        found = np.zeros(self._firsts[-1])
        for term, coefficient in zip(chosen, coefficients, strict=True):
            found += coefficient * self._along_bins(term)
        return [found[places] for places in self._places]

    def by_row(self, by_bin: Sequence[Array]) -> Array:
        pairs = zip(by_bin, self._problem.inputs, strict=True)
        found = (effects[binned.cells] for effects, binned in pairs if effects.any())
        return sum(found, np.zeros(len(self._cells)))

    def bands(self, owner: int, chosen: list[int]) -> list[list[int]]:
        own = sorted(term for term in chosen if self.owners[term] == owner)
        starts = [self._starts[term] - self._firsts[owner] for term in own if self.is_cut[term]]
        ranges = [band.tolist() for band in np.split(self._orders[owner], starts)]
        return [*ranges, *([int(self._bins[term])] for term in own if not self.is_cut[term])]

    def are_barred(self) -> Array:
        pairs = zip(self.owners.tolist(), self._bins.tolist(), strict=True)
        return np.array([first in self._problem.inputs[owner].uncut for owner, first in pairs])

    def _are_allowed(self) -> Array:
        options = self._problem.options
        least = max(options.min_matched, 1)
        has_room = np.where(self.is_cut, self._counts_around - self._counts >= least, True)
        is_tested = (self._bins != BLANK) | (options.missing_tests != "never")
        return np.asarray((self._counts >= least) & has_room & is_tested)

    def _clashes_with(self, term: int) -> Array:
        """The cuts that would leave too few rows between themselves and this one."""
        is_near = abs(self._counts - self._counts[term]) < max(self._problem.options.min_matched, 1)
        is_alike = (self.owners == self.owners[term]) & self.is_cut & self.is_cut[term]
        return np.asarray(is_near & is_alike)

    @cached_property
    def old_steps(self) -> Array:
        """For a cut, the old card's step at it. For a blank or a code, its old log-odds."""
        old = np.zeros(self._firsts[-1])
        for own, places in zip(self._olds, self._places, strict=True):
            old[places] = 0 if own is None else own
        steps = old[self._starts] - np.where(self.is_cut, old[self._starts - 1], 0)
        return np.asarray(steps.round(9))

    def _along_bins(self, term: int) -> Array:
        found = np.zeros(self._firsts[-1])
        found[self._starts[term] : self._stops[term]] = 1
        found[self._lows[term] : self._highs[term]] -= self._shares[term]
        return found

    def _values(self, term: int) -> Array:
        """In each row, less a constant that makes most of them 0, which are quick to add up."""
        owner, by_bin = self.owners[term], self._along_bins(term)
        if self.is_cut[term]:
            by_bin -= by_bin[self._starts[term] - (self._shares[term] < 0.5)]
        return np.asarray(by_bin[self._places[owner]].take(self._problem.inputs[owner].cells))

    def _totals(self, values: Array) -> tuple[Array, Array]:
        by_bin = np.zeros(self._firsts[-1])
        add_by_bin(self._cells, values, by_bin)
        return self._over_stretches(by_bin)

    def _over_stretches(self, by_bin: Array) -> tuple[Array, Array]:
        """The totals over each term's bins, and over those that it is centred on."""
        totals = np.concatenate([[0], by_bin.cumsum()])
        return totals[self._stops] - totals[self._starts], totals[self._highs] - totals[self._lows]


@kernel
def add_by_bin(cells: Array, values: Array, totals: Array) -> None:
    """Add each row's value to the total of its bin in each input.

    cells  : uint32[rows, inputs]
    values : float64[rows]
    totals : float64[bins], added to in place
    """
    for row in range(len(values)):
        value = values[row]
        if value:
            for column in range(cells.shape[1]):
                totals[cells[row, column]] += value


def _regroup_old(problem: Problem, smooth: Smooth, place: int) -> Array | None:
    """The old log-odds, with each category that has clearly left its band in the nearest one."""
    binned, effects = problem.inputs[place], smooth.effects[place]
    if binned.old is None or binned.is_ordered or isinstance(binned, Joint):
        return binned.old
    curvatures = problem.rows.derivatives(smooth.log_odds)[1] / problem.repetitions[place]
    bins, old = binned.ordinary, binned.old.copy()
    information = np.bincount(binned.cells, curvatures, binned.size)[bins] + 1e-9
    changes = effects[bins] - old[bins]
    changes -= np.average(changes, weights=information)
    levels = np.unique(old[bins])
    nearest = levels[np.abs((old[bins] + changes)[:, None] - levels).argmin(axis=1)]
    has_left = np.abs(changes) * np.sqrt(information) > constants.CLEAR
    old[bins] = np.where(has_left, nearest, old[bins])
    return old


def _order(binned: Binned, effects: Array, old: Array | None) -> Array:
    """The ordinary bins. Categories go by their effects, and an old band's stay together."""
    bins = binned.ordinary
    if binned.is_ordered:
        return bins
    keys = [effects[bins]]
    if old is not None:
        bands = np.unique(old[bins].round(9), return_inverse=True)[1]
        counts = binned.counts[bins] + 1e-9
        keys.append((np.bincount(bands, keys[0] * counts) / np.bincount(bands, counts))[bands])
    return np.asarray(bins[np.lexsort(keys)])


def _trend(binned: Binned, order: Array, effects: Array) -> int:
    """1 if the risk rises along the bins on the whole, or must; else -1."""
    counts = binned.counts[order]
    ranks = counts.cumsum() - counts / 2 - counts.sum() / 2
    return binned.direction or (1 if (counts * ranks * effects[order]).sum() >= 0 else -1)


def _has_evidence(problem: Problem, terms: _Terms, prices: Array, blank: Array) -> bool:
    """Whether one cut, or the best cuts of all inputs together, gain more than luck would give."""
    residuals, curvatures = problem.rows.derivatives(blank)
    variances = 2 * (terms.squares(curvatures + 1e-12) + 1) * problem.repetitions[terms.owners]
    is_allowed = np.isfinite(prices).any(axis=0)

    def best_gains(values: Array) -> Array:
        found = np.zeros(len(problem.inputs))
        np.maximum.at(found, terms.owners, is_allowed * terms.sums(values) ** 2 / variances)
        return found

    gains = best_gains(residuals)
    if gains.max() > math.log(len(variances)) + constants.EVIDENCE:  # Bonferroni's bound
        return True
    random = np.random.default_rng(problem.options.seed)
    groups = np.arange(len(residuals)) if problem.groups is None else problem.groups
    flips = (random.choice([-1, 1], groups.max() + 1)[groups] for _ in range(constants.FLIPS))
    return all(best_gains(residuals * signs).sum() < gains.sum() for signs in flips)


class _Side(NamedTuple):
    binned: Binned
    bins: Sequence[int]


def propose_joint_lines(
    problem: Problem, selection: Selection, most_inputs: int
) -> list[Condition]:
    """The pairs of tests whose common rows are most clearly riskier than the card says."""
    sides = list(_sides(problem, selection))
    if not sides:
        return []
    conditions = [side.binned.condition(side.bins) for side in sides]
    holds = np.array([np.isin(side.binned.cells, side.bins) for side in sides], np.float32)
    residuals, curvatures, counts = (
        (holds * values.astype(np.float32)) @ holds.T
        for values in (*problem.rows.derivatives(selection.log_odds), np.ones(1))
    )
    is_new = counts < np.minimum.outer(counts.diagonal(), counts.diagonal())
    gains = np.triu(is_new * np.maximum(residuals, 0) ** 2 / (2 * curvatures + 2))
    found: list[Condition] = []
    for place in np.argsort(-gains, axis=None, kind="stable").tolist():
        pair = [conditions[side] for side in divmod(place, len(sides))]
        if gains.flat[place] < 1 or len(found) == constants.JOINTS_PER_ROUND:
            break
        names = [name for condition in pair for name in names_in(condition)]
        if len(set(names)) == len(names) <= most_inputs:
            found.append(all_of(sorted(preconditions(all_of(pair)), key=names_in)))
    return found


def _sides(problem: Problem, selection: Selection) -> Iterator[_Side]:
    """Both sides of each cut on the card, and of the middle of each input that is not on it."""
    banded = {effect.binned: effect.bands for effect in selection.effects}
    for binned in problem.inputs:
        if isinstance(binned, Joint):
            if binned in banded and binned.direction > 0:
                yield _Side(binned, [2])
            continue
        if binned in banded:
            bands = [band for band in banded[binned] if band[0] not in binned.apart]
        else:
            totals = binned.counts[binned.ordinary].cumsum()
            middle = np.abs(totals - totals[-1] / 2).argmin() + 1
            bands = [part.tolist() for part in np.split(binned.ordinary, [middle]) if len(part)]
        for cut in range(1, len(bands)):
            # A line only adds to the risk, so it may hold only at the risky end of a direction.
            if binned.direction <= 0:
                yield _Side(binned, [place for band in bands[:cut] for place in band])
            if binned.direction >= 0:
                yield _Side(binned, [place for band in bands[cut:] for place in band])

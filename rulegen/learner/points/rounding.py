"""From log-odds to whole points, with a line for every value that an input can have."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from rulegen.learner.points import constants
from rulegen.learner.points.bands import BLANK, Binned, Joint
from rulegen.learner.points.selection import Effect, Selection
from rulegen.model.options import LearnOptions
from rulegen.support.arrays import Array


class Band(NamedTuple):
    bins: list[int]
    points: int  # above those of its input's safest band


class Section(NamedTuple):
    """The lines of one input."""

    binned: Binned
    bands: list[Band]

    @property
    def by_bin(self) -> Array:
        points = np.zeros(self.binned.size)
        for band in self.bands:
            points[band.bins] = band.points
        return points


def give_points(
    selection: Selection, per_logit: float | None, options: LearnOptions
) -> list[Section]:
    """`per_logit` is the points for 1 in the log-odds. Without it, the best that fit are found."""
    effects = _with_every_value(selection, options)
    targets = [_above_safest(effect) for effect in effects]
    if options.max_points and effects:
        points = _search_points(selection, effects, targets, per_logit, options.max_points)
    else:
        points = [np.round(found * (per_logit or 0)) for found in targets]
    for chosen, effect, own in zip(selection.effects, effects, points, strict=True):
        if unearned := list(range(len(chosen.bands), len(effect.bands))):
            own[unearned] = _average_points(effect, own, selection.rows.weights)
    sections = map(_join_equal_bands, effects, points)
    return [section for section in sections if section.by_bin.any()]


def _with_every_value(selection: Selection, options: LearnOptions) -> list[Effect]:
    """A blank or a code gets a line of its own if the limits allow, or else joins the nearest."""
    n_lines = sum(len(effect.bands) - 1 for effect in selection.effects)
    found = []
    for binned, chosen, log_odds in selection.effects:
        bands = [[*band] for band in chosen]
        for place in binned.apart:
            if [place] in chosen or (place == BLANK and options.missing_tests == "never"):
                continue
            is_too_small = options.min_matched > max(binned.counts[place], 1)
            if is_too_small or n_lines == options.max_rules:
                own = log_odds[place] + _clear_excess(selection, binned.cells == place)
                distances = [abs(log_odds[band[0]] - own) for band in bands]
                bands[int(np.argmin(distances))].append(place)
            else:
                bands.append([place])
                n_lines += 1
        found.append(Effect(binned, bands, log_odds))
    return found


def _clear_excess(selection: Selection, is_in: Array) -> float:
    """What the log-odds of these rows lack, if they show it clearly; else 0."""
    residuals, curvatures = selection.rows.derivatives(selection.log_odds)
    excess, information = residuals[is_in].sum(), curvatures[is_in].sum() + constants.RIDGE
    return float(excess / information) if abs(excess) > constants.CLEAR * information**0.5 else 0.0


def _average_points(effect: Effect, points: Array, weights: Array) -> int:
    """Of the ordinary values, as written. Rounded by itself, their log-odds can be a point off."""
    binned = effect.binned
    by_bin = Section(binned, list(map(Band, effect.bands, points.tolist()))).by_bin
    shares = np.bincount(binned.cells, weights, binned.size)[binned.ordinary] + 1e-12
    return round(float(np.average(by_bin[binned.ordinary], weights=shares)))


def _above_safest(effect: Effect) -> Array:
    """Each band's log-odds. Those of a line that is no band are set against its not holding."""
    found = effect.log_odds[[band[0] for band in effect.bands]]
    binned = effect.binned
    found -= found[0] if isinstance(binned, Joint) else found.min()
    for number, (first, *_) in enumerate(effect.bands if binned.direction else ()):
        for place, pinned in binned.pinned.items():  # a direction holds across pinned bands too
            if first in binned.ordinary and BLANK < place < binned.size - binned.n_codes:
                is_riskier = (first - place) * binned.direction > 0
                found[number] = (max if is_riskier else min)(found[number], pinned)
    return np.asarray(found)


def _search_points(
    selection: Selection,
    effects: list[Effect],
    targets: list[Array],
    per_logit: float | None,
    most: int,
) -> list[Array]:
    """The whole numbers whose scores are closest to the log-odds, row by row.

    The targets are rounded at many scales. From each of those starts, one band at a time gains or
    loses a point while that helps. No band passes one that is riskier.
    """
    target, covariances = np.concatenate(targets), _covariances(selection, effects)
    if per_logit:  # or the middle bands would be lowered to make the top one stand out
        target = target.clip(-most / per_logit, most / per_logit)
    firsts = np.cumsum([0, *map(len, targets)])
    ranked = (first + found.argsort() for first, found in zip(firsts, targets, strict=False))
    safer, riskier = np.array([pair for order in ranked for pair in pairwise(order)]).T
    moves = np.vstack([np.zeros(len(target)), np.eye(len(target)), -np.eye(len(target))])

    def errors(points: Array) -> Array:
        pulls = points @ covariances
        squares, products = (pulls * points).sum(axis=1), pulls @ target
        unit = 1 / per_logit if per_logit else products / np.maximum(squares, 1e-12)
        is_allowed = (points[:, safer] <= points[:, riskier]).all(axis=1)
        is_allowed &= ((abs(points) <= most) & (points * target >= 0)).all(axis=1)
        is_allowed &= ~points[:, target == 0].any(axis=1)
        return np.where(is_allowed, unit**2 * squares - 2 * unit * products, np.inf)

    def improve(points: Array) -> Array:
        while best := errors(points + moves).round(9).argmin():
            points = points + moves[best]
        return points

    widest = most / max(np.abs(target).max(), 1e-9)
    scales = [per_logit] if per_logit else widest * np.geomspace(*constants.STRETCHES)
    starts = np.round(np.outer(scales, target)).clip(-most, most)
    ends = np.array(list(map(improve, starts)))
    best = ends[errors(ends).round(9).argmin()]
    if not per_logit:
        best[covariances.diagonal() == 0] = 0  # a band with no rows gets its points later
        best /= max(np.gcd.reduce(best.astype(int)), 1)
    return np.split(best, firsts[1:-1])


def _covariances(selection: Selection, effects: list[Effect]) -> Array:
    """Of being in each band and being in each other, with rows weighted by their curvature."""
    weights = selection.rows.derivatives(selection.log_odds)[1] + 1e-12
    is_in = np.array([np.isin(e.binned.cells, band) for e in effects for band in e.bands], float)
    is_in -= np.average(is_in, axis=1, weights=weights)[:, None]
    return np.asarray((is_in * weights) @ is_in.T / weights.sum())


def _join_equal_bands(effect: Effect, points: Array) -> Section:
    """Neighbours with the same points become one band. A code keeps its own line."""
    binned = effect.binned
    bands = list(map(Band, effect.bands, points.astype(int).tolist()))
    ranges = list(_join_neighbours([b for b in bands if b.bins[0] not in binned.apart]))
    for place in binned.apart:
        for band in (band for band in bands if band.bins[0] == place):
            twins = [other for other in ranges if other.points == band.points]
            # Joined to the blanks, a band of categories would have to list all the others.
            if twins and band.bins == [BLANK] and (binned.is_ordered or not band.points):
                twins[0].bins.append(BLANK)
            else:
                ranges.append(band)
    return Section(binned, ranges)


def _join_neighbours(bands: list[Band]) -> Iterator[Band]:
    for points, equal in groupby(bands, lambda band: band.points):
        yield Band([place for band in equal for place in band.bins], points)

"""Where a number, a date or a time may be cut: at values that a person would choose."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from rulegen.learner.points import constants
from rulegen.model.columns import Column
from rulegen.support.arrays import Array

_ROUND_SECONDS = (3600, 1800, 900, 300, 60, 1)
_DIGITS = 16  # that a float holds


class Cut(NamedTuple):
    """The band above it has `x >= value`, or `x > value` if it is strict."""

    value: float
    is_strict: bool = False

    @property
    def least_above(self) -> float:
        return math.nextafter(self.value, math.inf) if self.is_strict else self.value


class Tally(NamedTuple):
    """A column's distinct values in order, each with its rows' weight and its positive rows'."""

    values: Array
    weights: Array
    positives: Array


def tally_values(values: Array, weights: Array, is_positive: Array) -> Tally:
    distinct, places = np.unique(values, return_inverse=True)
    return Tally(distinct, np.bincount(places, weights), np.bincount(places, weights * is_positive))


def choose_cuts(column: Column, tally: Tally, n_bins: int) -> set[Cut]:
    """The roundest cut in each of so many stretches, and any at which the class changes sharply."""
    values, edges = tally.values, tally.values[_stretch_edges(tally, n_bins)]
    cuts = set(_roundest(column, edges[:-1], edges[1:]))
    taken = np.searchsorted(values, [cut.least_above for cut in cuts])
    sharp = np.array(list(_sharp_steps(tally, taken, 0, len(values))), int)
    below = values[sharp - 1]
    for cut, value in zip(_roundest(column, below, values[sharp]), below.tolist(), strict=True):
        strict = Cut(value + 0.0, is_strict=True)  # a policy may well say "over 60"
        cuts.add(min(cut, strict, key=lambda found: oddness(column, found)))
    return cuts


def oddness(column: Column, cut: Cut) -> float:
    """0 for 300, 0.5 for 350, 1 for 340, 2 for 341. For a date, 0 on the first of a year."""
    if column.kind == "date":
        day = np.datetime64(int(cut.value), "D")
        return float(sum(day != day.astype(f"datetime64[{unit}]") for unit in "YM"))
    if column.kind == "time":
        return sum(cut.value % unit > 0 for unit in _ROUND_SECONDS) / 2
    digits = Decimal(repr(cut.value)).normalize().as_tuple().digits
    return max(len(digits) - 1 - (digits[-1] == 5) / 2, 0.0)


def _stretch_edges(tally: Tally, n_bins: int) -> Array:
    """Places among the values. Both classes have the same say, so a rare one gets its cuts."""
    n_values = len(tally.values)
    if n_values <= n_bins:
        return np.arange(n_values)
    classes = (tally.positives, tally.weights - tally.positives)
    shares = np.mean([weights / weights.sum() for weights in classes if weights.sum() > 0], axis=0)
    common = np.flatnonzero(shares > 2 / n_bins)  # such as 0, which can then be a band by itself
    totals = np.minimum(shares, 2 / n_bins).cumsum()
    even = np.searchsorted(totals, np.linspace(0, totals[-1], n_bins))
    return np.unique(np.concatenate([even, common - 1, common, common + 1]).clip(0, n_values - 1))


def _roundest(column: Column, low: Array, high: Array) -> Iterator[Cut]:
    """For each pair of values, the roundest cut that parts them."""
    if not len(low):
        return
    if column.kind == "date":
        days = high.astype("datetime64[D]")
        starts = (days.astype(f"datetime64[{unit}]").astype(days.dtype) for unit in "YMD")
        offers = np.array([start.astype(float) for start in starts])
    elif column.kind == "time":
        offers = np.array([high // unit * unit for unit in _ROUND_SECONDS])
    else:
        offers = _round_down(high, max(np.abs(low).max(), np.abs(high).max()))
    offers = np.vstack([offers, high])
    best = offers[((low < offers) & (offers <= high)).argmax(axis=0), np.arange(len(low))] + 0.0
    for below, value in zip(low.tolist(), best.tolist(), strict=True):
        is_none_or_some = column.kind == "number" and below == 0 and value != 1
        yield Cut(0.0, is_strict=True) if is_none_or_some else Cut(value)


def _round_down(values: Array, largest: float) -> Array:
    """[units, values]: to multiples of ... 50, 10, 5, 1, 0.5 ..., from the largest unit down."""
    exponents = np.repeat(math.ceil(math.log10(largest)) - np.arange(_DIGITS), 2)[:, None]
    with np.errstate(all="ignore"):  # what overflows lies between no two values
        # As a fraction, since 3 * 0.1 is not the 0.3 that a file would give.
        above = 10.0 ** np.maximum(exponents, 0) * np.tile([5, 1], _DIGITS)[:, None]
        below = 10.0 ** np.maximum(-exponents, 0)
        rounded: Array = np.floor(values * below / above + 1e-9) * above / below
    return rounded


def _sharp_steps(
    tally: Tally, taken: Array, start: int, stop: int, depth: int = 2
) -> Iterator[int]:
    """Places that part the classes far better than the cuts taken do, as a tariff or policy may."""
    if stop - start < 2 or not depth:
        return
    weights, positives = tally.weights[start:stop].cumsum(), tally.positives[start:stop].cumsum()
    fits = _log_likelihood(weights, positives)
    fits += _log_likelihood(weights[-1] - weights, positives[-1] - positives)
    gains = fits[:-1] - fits[-1]
    if gains.max() > constants.SHARP_GAIN:
        best = start + 1 + int(gains.argmax())
        rivals = gains[taken[(start < taken) & (taken < stop)] - start - 1]
        if gains.max() - rivals.max(initial=0) > constants.SHARP_LEAD:
            yield best
        yield from _sharp_steps(tally, taken, start, best, depth - 1)
        yield from _sharp_steps(tally, taken, best, stop, depth - 1)


def _log_likelihood(weights: Array, positives: Array) -> Array:
    shares = np.clip(positives / np.maximum(weights, 1e-12), 1e-12, 1 - 1e-12)
    return np.asarray(positives * np.log(shares) + (weights - positives) * np.log1p(-shares))

"""Keeping cuts to round numbers, or to those that the user allows."""

from collections.abc import Sequence
from decimal import Decimal
from typing import TypeAlias

import numpy as np

from rulegen.support.arrays import Array

Grid: TypeAlias = float | Sequence[float]  # the multiples of a step, or these cuts
_DIGITS = 8  # of the largest value, beyond which no cut is any rounder than another


def floored(values: Array, grid: Grid) -> Array:
    """Each value as the highest allowed cut that it reaches, or one lower than all of those."""
    if isinstance(grid, Sequence):
        cuts = np.array([np.nextafter(min(grid), -np.inf), *sorted(grid)])
        return np.where(np.isnan(values), np.nan, cuts[np.searchsorted(cuts[1:], values, "right")])
    # As a fraction, since 3 * 0.1 is not the 0.3 that a file would give.
    above, below = map(float, Decimal(repr(grid)).as_integer_ratio())
    steps = np.floor(values / grid)
    steps += (steps + 1) * above / below <= values
    steps -= steps * above / below > values
    found: Array = steps * above / below
    return found


def round_tops(values: Array, most: int) -> Array:
    """Tops for so many bins, spaced as the rising values are, each the roundest near by."""
    edges = values[np.linspace(0, len(values) - 1, most).round().astype(int)]
    low, high = edges[:-1], edges[1:]
    exponents = np.ceil(np.log10(np.abs(edges).max())) - np.arange(_DIGITS)
    with np.errstate(all="ignore"):  # what overflows is not in a stretch
        up, down = (np.repeat(10 ** np.maximum(e, 0), 2)[:, None] for e in (exponents, -exponents))
        up = up * np.tile([5, 1], _DIGITS)[:, None]
        offers = np.vstack([np.ceil(low * down / up - 1e-9) * up / down, low])
    roundest = ((low <= offers) & (offers < high)).argmax(axis=0)
    tops: Array = offers[roundest, np.arange(len(low))] + 0.0
    return tops

"""Columns as small integers, which is all that growing and pruning look at.

Bin 0 is "missing". Numbers and dates fill the bins from 1 in order; a category has a bin of its
own unless there are many, and then `categories` groups them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple, TypeAlias

import numpy as np

from rulegen.data.encoded import EncodedTable
from rulegen.learner import tuning
from rulegen.learner.bits import at
from rulegen.learner.holdout import fold_numbers, groups_of
from rulegen.learner.task import Task
from rulegen.learner.tree.categories import MOST_BINS, group_categories, matters_with_another
from rulegen.learner.workers import Each
from rulegen.model.columns import Column
from rulegen.support.arrays import Array
from rulegen.support.jit import kernel

_UNNAMED = 1 << 20  # more than could be listed
_STRATA = 4  # ranges of a number, within which categories are tried
Grid: TypeAlias = float | Sequence[float]  # the multiples of a step, or these cuts
_DIGITS = 8  # of the largest value, beyond which no cut is any rounder than another


@dataclass(frozen=True)
class Scale:
    """What the bins of one column stand for.

    `lowest` and `highest` give, for each bin, the range of the values in it; for categories,
    both give the category's code. Grouped categories have `bin_of` instead, and those in their
    last bin cannot be named.
    """

    column: Column
    lowest: Array
    highest: Array
    bin_of: Array | None = None
    is_on_grid: bool = False  # values were lowered to the cuts that the user allows


class Bins(NamedTuple):
    """A binned table, as kernels take it."""

    cells: Array  # [columns, rows]; uint8, or uint32 where there are more bins
    sizes: Array  # int64[columns], the number of bins, that of "missing" included
    ordered: Array  # bool[columns]
    listed: Array  # int32[columns, 256]: for grouped categories, how many each bin names; else 0


class Rounding(NamedTuple):
    """Fewer bins for numbers, which end at round values."""

    n_bins: int
    further_tops: Mapping[str, Sequence[float]]  # by column


def exact_bins(table: EncodedTable, inputs: Sequence[Column]) -> tuple[Bins, list[Scale]]:
    """One bin for each distinct value, so that no threshold is out of reach."""
    cells = np.zeros((len(inputs), table.height), np.uint32)
    scales = []
    for column, out in zip(inputs, cells, strict=True):
        values = table.values[column.name]
        known = ~np.isnan(values) if column.is_numeric else values >= 0
        distinct = (
            np.unique(values[known]) if column.is_numeric else np.arange(len(column.categories))
        )
        out[known] = np.searchsorted(distinct, values[known]) + 1
        stands_for = np.concatenate([[-1], distinct])
        scales.append(Scale(column, stands_for, stands_for))
    if all(len(scale.lowest) <= 256 for scale in scales):
        cells = cells.astype(np.uint8)  # the grower is then compiled just once
    return _bins(cells, scales, [column.is_numeric for column in inputs]), scales


def byte_bins(
    task: Task, each: Each = map, rounding: Rounding | None = None
) -> tuple[Bins, list[Scale]]:
    """At most 256 bins for each input."""
    table, inputs, labels = task.table, task.inputs, task.labels
    cells = np.empty((len(inputs), table.height), np.uint8)
    counts = np.bincount(labels)
    is_rare = (counts > 0) & (counts * len(counts) < tuning.HIDDEN_SHARE * len(labels))
    rare = np.flatnonzero(is_rare[labels] if is_rare.any() else [])
    most = max(tuning.FEW_CATEGORIES, 0 if table.height >= tuning.FEWEST_TESTED else 255)
    if any(len(column.categories) > most for column in inputs):
        folds = fold_numbers(task, tuning.FOLDS, np.random.default_rng([task.options.seed, 0, 1]))

    def bin_column(column: Column, out: Array) -> Scale:
        values = table.values[column.name]
        if grid := task.options.grid(column.name):
            values = floor_to_grid(values, grid)
            return replace(_bin_numbers(column, values, values[rare], out), is_on_grid=True)
        if column.ranked:
            return _bin_numbers(column, np.where(values < 0, np.nan, values), np.empty(0), out)
        if column.is_numeric:
            return _bin_numbers(column, values, values[rare], out, rounding)
        if (size := len(column.categories)) <= most:
            return _bin_each_category(column, values, out)
        observations = task.repeats.observations
        out[:], bin_of, last = group_categories(values, size, labels, folds, observations)
        return Scale(column, np.full(last + 1, -1), np.full(last + 1, -1), bin_of)

    scales = list(each(bin_column, inputs, cells))
    for place in _telling_in_pairs(task, cells, scales):
        column = inputs[place]
        scales[place] = _bin_each_category(column, table.values[column.name], cells[place])
    return _bins(cells, scales, [column.is_ordered for column in inputs]), scales


def bins_as_written(bins: Bins, scales: Sequence[Scale], table: EncodedTable) -> Bins:
    """Grouped categories are binned out of fold, but a written rule goes by `bin_of`."""
    if all(scale.bin_of is None for scale in scales):
        return bins
    cells = bins.cells.copy()
    for scale, binned in zip(scales, cells, strict=True):
        if scale.bin_of is not None:
            codes = table.values[scale.column.name]
            binned[:] = np.where(codes < 0, 0, scale.bin_of[codes])
    return bins._replace(cells=cells)


def _bin_each_category(column: Column, codes: Array, out: Array) -> Scale:
    np.add(np.maximum(codes, -1), 1, out=out, dtype=np.int16, casting="unsafe")
    stands_for = np.arange(-1, len(column.categories))
    return Scale(column, stands_for, stands_for)


def _telling_in_pairs(task: Task, cells: Array, scales: Sequence[Scale]) -> list[int]:
    """The columns whose categories say nothing alone, but do together with another column."""
    silent = [
        place
        for place, scale in enumerate(scales)
        if scale.bin_of is not None and len(scale.lowest) == 2 and len(scale.bin_of) <= MOST_BINS
    ]
    if not silent:
        return []
    strata = []
    for scale, binned in zip(scales, cells, strict=True):
        n_known = len(scale.lowest) - 1
        if not scale.column.is_ordered:
            strata.append(np.maximum(task.table.values[scale.column.name], -1).astype(np.int32) + 1)
        elif n_known <= _STRATA:
            strata.append(binned)
        else:  # "missing" stays 0
            strata.append((binned * np.int16(_STRATA) + (n_known - 1)) // n_known)
    groups, independent = groups_of(task), np.arange(task.table.height)
    if groups is not None:
        independent = np.unique(groups, return_index=True)[1]
    return [
        place
        for place in silent
        if matters_with_another(
            strata[place], strata[:place] + strata[place + 1 :], task.labels, independent
        )
    ]


def _bins(cells: Array, scales: Sequence[Scale], ordered: Sequence[bool]) -> Bins:
    sizes = np.array([len(scale.lowest) for scale in scales], np.int64)
    listed = np.zeros((len(scales), 256), np.int32)
    for scale, counts in zip(scales, listed, strict=True):
        if scale.bin_of is not None:
            counts[:] = np.bincount(scale.bin_of, minlength=256)
            counts[len(scale.lowest) - 1] = _UNNAMED
    return Bins(cells, sizes, np.array(ordered, np.bool_), listed)


def _bin_numbers(
    column: Column, values: Array, rare: Array, out: Array, rounding: Rounding | None = None
) -> Scale:
    """`rare` are those of the values that belong to rows of rare classes."""
    values = np.ascontiguousarray(values).view()
    values.flags.writeable = False  # Polars' arrays are read-only; one type, one compilation
    tops, lowest, highest = np.full((3, 256), np.inf)
    stride = len(values) // tuning.CUT_SAMPLE | 1  # odd, in case the rows alternate
    sample = np.sort(np.concatenate([values[::stride], rare]) if stride > 1 else values)
    size = choose_tops(sample, tops)
    known, chosen = sample[: np.searchsorted(sample, np.nan)], tops[: size - 1]
    is_coarse = size == 255
    if rounding and size > rounding.n_bins:
        chosen, is_coarse = round_tops(np.append(chosen, known[-1]), rounding.n_bins), True
        chosen = np.union1d(chosen, rounding.further_tops.get(column.name, ()))
    if is_coarse and len(rare := rare[rare == rare]):
        chosen = _with_cuts_around(rare, known, chosen)
    size = len(chosen) + 1
    tops[: size - 1], tops[size - 1 :] = chosen, np.inf
    highest *= -1
    fill_bins(values, tops, size, out, lowest, highest)
    return Scale(column, lowest[: size + 1], highest[: size + 1])


def _with_cuts_around(rare: Array, ordered: Array, tops: Array) -> Array:
    """With cuts on each side of some rare values, in place of others if there is no room."""
    some = np.quantile(rare, np.linspace(0, 1, tuning.RARE_CUTS // 2), method="nearest")
    before = ordered[np.maximum(np.searchsorted(ordered, some) - 1, 0)]
    added = np.setdiff1d([before, some], [*tops, ordered[-1]]) + 0.0
    if len(tops) == 254:
        return np.sort([*np.delete(tops, np.linspace(4, 250, len(added)).astype(int)), *added])
    merged = np.union1d(tops, added)  # a round top may part the rows just as an added one does
    return merged[np.unique(np.searchsorted(ordered, merged, "right"), return_index=True)[1]]


@kernel
def choose_tops(ordered: Array, tops: Array) -> int:
    """Write the highest value of each bin but the last, and return the number of value bins.

    ordered : float64[n], sorted, NaN last
    A value counts by the root of its frequency, so that a mass of zeros does not use up the
    bins that a thin tail needs.
    """
    total, distinct, run = 0.0, 0, 0
    for index in range(len(ordered)):
        run += 1
        if ordered[index] != ordered[index]:
            break
        if index + 1 == len(ordered) or ordered[index + 1] != ordered[index]:
            total, distinct, run = total + np.sqrt(run), distinct + 1, 0
    size, filled, run, left = 1, 0.0, 0, distinct
    for index in range(len(ordered) - 1):
        run += 1
        if ordered[index + 1] > ordered[index]:
            filled, run, left = filled + np.sqrt(run), 0, left - 1
            if size < 255 and (left <= 255 - size or filled >= total / (256 - size)):
                tops[size - 1] = ordered[index] + 0.0  # never -0.0
                size, total, filled = size + 1, total - filled, 0.0
    return size


@kernel
def fill_bins(
    values: Array, tops: Array, size: int, out: Array, lowest: Array, highest: Array
) -> None:
    """Write each value's bin to `out`, and widen that bin's range in `lowest` and `highest`."""
    first_step = 1
    while 2 * first_step < size:
        first_step *= 2
    # One step of the binary search for many rows at a time, so that none waits for another.
    for start in range(0, len(values), 1024):
        stop, step = min(start + 1024, len(values)), first_step
        for row in range(start, stop):
            out[at(row)] = 0
        while step:
            for row in range(start, stop):
                # The sign of a difference, where a comparison would become an unpredictable branch.
                gap = np.float64(tops[at(out[at(row)] + step - 1)] - values[at(row)])
                out[at(row)] += step & (gap.view(np.int64) >> 63)
            step >>= 1
        for row in range(start, stop):
            value = values[at(row)]
            found = out[at(row)] = at((out[at(row)] + 1) * (value == value))
            if value < lowest[found]:
                lowest[found] = value
            if value > highest[found]:
                highest[found] = value


def floor_to_grid(values: Array, grid: Grid) -> Array:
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

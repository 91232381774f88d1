"""Each input in fine bins, cut at round values, which a card joins into bands.

Bin 0 holds the blanks. A number's special codes have the last bins.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulegen.data.encoded import MISSING, EncodedTable, as_number, as_value
from rulegen.engine.table.bitsets import unpack_mask
from rulegen.engine.table.coverage import Coverage
from rulegen.learner.assembly import can_be_open
from rulegen.learner.points import constants
from rulegen.learner.task import Task
from rulegen.learner.tree.binning import byte_bins, floor_to_grid
from rulegen.learner.tuning import FEW_CATEGORIES
from rulegen.model.columns import Column
from rulegen.model.conditions import (
    Compare,
    Condition,
    Missing,
    Value,
    all_of,
    any_of,
    each_name_test,
    each_test,
    names_in,
)
from rulegen.plan.lowering import predicate
from rulegen.plan.regions import interval, membership
from rulegen.plan.steps import Among, Bound, atoms
from rulegen.support.arrays import Array

BLANK = 0
Line = tuple[Condition, float]  # of a card that is being revised, with its log-odds
_ROUND_SECONDS = (3600, 1800, 900, 300, 60, 1)
_DIGITS = 16  # that a float holds


class Cut(NamedTuple):
    """The band above it has `x >= value`, or `x > value` if it is strict."""

    value: float
    is_strict: bool = False

    @property
    def least_above(self) -> float:
        return math.nextafter(self.value, math.inf) if self.is_strict else self.value


@dataclass(frozen=True, eq=False, kw_only=True)
class Binned(ABC):
    """Something that a card can give points for."""

    cells: Array  # each row's bin
    counts: Array  # the rows in each bin
    n_codes: int = 0
    is_ordered: bool = True
    direction: int = 0  # 1 or -1 if the risk must rise or fall along the bins
    old: Array | None = None  # each bin's log-odds on the card that is being revised
    uncut: frozenset[int] = frozenset()  # the bins at which no new band may begin
    # The bins that pinned rules give their points, with the log-odds of those.
    pinned: Mapping[int, float] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(self.counts)

    @cached_property
    def ordinary(self) -> Array:
        """The bins that are joined into bands, in order."""
        return np.setdiff1d(np.arange(1, self.size - self.n_codes), [*self.pinned]).astype(int)

    @cached_property
    def apart(self) -> list[int]:
        """The bins that stand outside any range or direction: the codes, then the blanks."""
        found = (*range(self.size - self.n_codes, self.size), BLANK)
        return [place for place in found if place not in self.pinned]

    def oddness_of_cuts(self, order: Array) -> Array:
        """For each of these bins but the first, how hard a band is to read if it starts there."""
        return np.zeros(len(order) - 1)

    @abstractmethod
    def condition(self, bins: Sequence[int]) -> Condition:
        """One that holds in just these bins."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Input(Binned):
    column: Column

    def condition(self, bins: Sequence[int]) -> Condition:
        name, known = self.column.name, sorted(place for place in bins if place != BLANK)
        if len(known) == self.size - 1:
            return Missing(name, negated=True)
        tests = self._tests(known) if known else ()
        return any_of([*tests, Missing(name)] if BLANK in bins else tests)

    def bins_where(self, condition: Condition) -> Array:
        """Whether a condition on this input alone holds in each bin."""
        name = self.column.name
        table = EncodedTable(self.size, {name: self.column}, {name: self._examples()})
        return rows_where(condition, table)

    @abstractmethod
    def _tests(self, known: list[int]) -> Iterable[Condition]: ...

    @abstractmethod
    def _examples(self) -> Array:
        """A cell of the table for each bin."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranges(Input):
    """Numbers, dates or times."""

    cuts: Sequence[Cut]
    codes: Sequence[float]
    has_grid: bool = False  # `cuts` or `step` say which numbers may be written

    def oddness_of_cuts(self, order: Array) -> Array:
        return np.array([_oddness(self.column, self.cuts[place - 2]) for place in order[1:]])

    def _tests(self, known: list[int]) -> Iterator[Condition]:
        first_code = self.size - self.n_codes
        ranges = np.array([place for place in known if place < first_code], int)
        codes = [self.codes[place - first_code] for place in known if place >= first_code]
        for run in np.split(ranges, np.flatnonzero(np.diff(ranges) > 1) + 1):
            if len(run):
                yield self._range(run[0], run[-1], codes)
        if codes:
            yield membership(self.column.name, codes, None)

    def _range(self, first: int, last: int, own_codes: list[float]) -> Condition:
        name, edges = self.column.name, [-math.inf, *(c.least_above for c in self.cuts), math.inf]
        low, high = edges[first - 1], edges[last]
        above = below = None
        if first > 1:
            cut = self.cuts[first - 2]
            above = Compare(name, ">" if cut.is_strict else ">=", self._typed(cut.value))
        if last <= len(self.cuts):
            cut = self.cuts[last - 1]
            below = Compare(name, "<=" if cut.is_strict else "<", self._typed(cut.value))
        tests: list[Condition] = [interval(above, below)] if above or below else []
        may_round = self.column.whole and (low % 1 == 0 or not self.has_grid)
        if above and below and may_round and math.ceil(high) - math.ceil(low) == 1:
            tests = [Compare(name, "=", float(math.ceil(low)))]
        elif above and below and above.value == below.value:
            tests = [Compare(name, "=", above.value)]
        if inside := [code for code in self.codes if low <= code < high and code not in own_codes]:
            tests.append(membership(name, None, inside))
        return all_of(tests or [Missing(name, negated=True)])

    def _typed(self, number: float) -> Value:
        return as_value(number, self.column.kind)

    def _examples(self) -> Array:
        is_whole = self.column.whole
        limits = [math.ceil(cut.least_above) if is_whole else cut.value for cut in self.cuts]
        values = np.array(limits or [0], float)
        margin = np.abs(values).max() + 1
        edges = np.array([values[0] - margin, *values[: len(self.cuts)], values[-1] + margin])
        # Off centre, where a code is unlikely to be, unless the bin holds just one whole number.
        offsets = np.where(is_whole & (np.diff(edges) == 1), 0, np.diff(edges) / math.pi)
        return np.array([np.nan, *(edges[:-1] + offsets), *self.codes])


@dataclass(frozen=True, eq=False, kw_only=True)
class Categories(Input):
    bin_of: Array  # each category's
    # The bin whose line lists what it is not for, and so takes any category that no row had: that
    # of the categories that say nothing, or else that of the blanks.
    rest: int | None = None

    def condition(self, bins: Sequence[int]) -> Condition:
        if self.rest != BLANK:
            return super().condition(bins)
        if BLANK not in bins:
            return any_of(self._tests(list(bins)))
        return any_of([*self._tests(list(bins)), Missing(self.column.name)])

    def oddness_of_cuts(self, order: Array) -> Array:
        if self.rest not in order:
            return super().oddness_of_cuts(order)
        below = np.bincount(self.bin_of, minlength=self.size)[order].cumsum()
        has_rest_below = (order == self.rest).cumsum() > 0
        listed = np.where(has_rest_below, below[-1] - below, below)[:-1]
        return np.asarray(np.sqrt(np.maximum(listed, 1)) - 1)

    def _tests(self, known: list[int]) -> Iterator[Condition]:
        is_inside = np.isin(self.bin_of, known)
        is_by_exclusion = self.rest in known
        names = [self.column.categories[c] for c in np.flatnonzero(is_inside != is_by_exclusion)]
        name, ranks = self.column.name, self.column.categories
        if self.column.ranked and len(names) > 1 and tuple(names) == ranks[: len(names)]:
            yield Compare(name, "<=", names[-1])
        elif self.column.ranked and len(names) > 1 and tuple(names) == ranks[-len(names) :]:
            yield Compare(name, ">=", names[0])
        elif is_by_exclusion:
            yield membership(name, None, names)
        else:
            yield membership(name, names, None)

    def _examples(self) -> Array:
        codes = np.full(self.size, MISSING)
        codes[self.bin_of] = np.arange(len(self.bin_of))
        return codes


@dataclass(frozen=True, eq=False, kw_only=True)
class Joint(Binned):
    """A line that is no band of one input. Its bins are 1 where it fails and 2 where it holds."""

    holds: Condition

    @cached_property
    def apart(self) -> list[int]:
        return []

    def condition(self, bins: Sequence[int]) -> Condition:
        return self.holds


def rows_where(condition: Condition, table: EncodedTable) -> Array:
    return unpack_mask(Coverage(table).rows(condition), table.height)


def bin_joint(condition: Condition, table: EncodedTable, old_log_odds: float = 0.0) -> Joint:
    """A new line adds to the risk, as bands do. An old one keeps its sign."""
    cells = rows_where(condition, table).astype(np.uint8) + 1
    return Joint(
        cells=cells,
        counts=np.bincount(cells, minlength=3),
        direction=-1 if old_log_odds < 0 else 1,
        old=np.array([0, 0, old_log_odds]) if old_log_odds else None,
        holds=condition,
    )


def bin_inputs(
    task: Task, weights: Array, sample: Array, old: Sequence[Line], pinned: Sequence[Line]
) -> list[Binned]:
    """The task's inputs, then any old lines that are not their bands. Cuts suit the sample."""
    found: list[Binned] = []
    for column in task.inputs:
        own_old = [line for line in old if _sole_input(line[0]) == column.name]
        own_pinned = [line for line in pinned if _sole_input(line[0]) == column.name]
        written = [condition for condition, _ in (*own_old, *own_pinned)]
        binned: Input = (
            _bin_ranges(task, column, weights, sample, written)
            if column.is_numeric
            else _bin_categories(task, column, written)
        )
        fixed: dict[int, float] = {}
        for condition, effect in own_pinned:
            for place in np.flatnonzero(binned.bins_where(condition)).tolist():
                fixed[place] = fixed.get(place, 0) + effect
        old_effects = [binned.bins_where(condition) * effect for condition, effect in own_old]
        binned = replace(
            binned,
            direction={"up": 1, "down": -1}.get(task.options.monotone.get(column.name, ""), 0),
            old=np.sum(old_effects, axis=0) if own_old else None,
            pinned=fixed,
        )
        if binned.counts[binned.ordinary].any() and np.count_nonzero(binned.counts) > 1:
            found.append(binned)
    names = {column.name for column in task.inputs}
    others = (line for line in old if line[1] and _sole_input(line[0]) not in names)
    return [*found, *(bin_joint(condition, task.table, effect) for condition, effect in others)]


def _sole_input(condition: Condition) -> str | None:
    """The name that the condition tests, if it tests just one, and only against constants."""
    names = names_in(condition)
    is_plain = len([*each_name_test(condition)]) == len([*each_test(condition)])
    return names[0] if is_plain and len(names) == 1 else None


def _bin_ranges(
    task: Task, column: Column, weights: Array, sample: Array, written: list[Condition]
) -> Ranges:
    values, codes = task.table.values[column.name], task.options.special.get(column.name, ())
    rows = sample[~(np.isnan(values[sample]) | np.isin(values[sample], codes))]
    n_bins = int(np.clip(constants.BINS_PER_ROOT * math.sqrt(weights.sum()), *constants.BINS))
    grid = task.options.grid(column.name)
    amounts = floor_to_grid(values[rows], grid) if grid else values[rows]
    tally = _tally_values(amounts, weights[rows], task.labels[rows] == task.positive)
    if grid and len(tally.values) <= constants.BINS[1]:
        new = {Cut(value + 0.0) for value in tally.values[1:].tolist()}
    else:
        new = _choose_cuts(column, tally, n_bins)
        if grid:  # each moves up to the next value that is allowed
            places = np.searchsorted(tally.values, [cut.least_above for cut in new])
            new = {Cut(value + 0.0) for value in tally.values[places].tolist()}
    # Of cuts that part the rows alike, the one that people have already read is kept.
    kept = {cut for condition in written for cut in _cuts_in(condition, column, codes)}
    taken = set(np.searchsorted(tally.values, [cut.least_above for cut in kept]).tolist())
    cuts = sorted(
        kept.union(
            c for c in new if not kept or tally.values.searchsorted(c.least_above) not in taken
        )
    )
    size = len(cuts) + 2 + len(codes)
    cells = np.searchsorted([cut.least_above for cut in cuts], values, "right") + 1
    cells[np.isnan(values)] = BLANK
    for place, code in enumerate(codes, len(cuts) + 2):
        cells[values == code] = place
    return Ranges(
        cells=cells.astype(np.min_scalar_type(size)),
        counts=np.bincount(cells, minlength=size),
        n_codes=len(codes),
        column=column,
        cuts=cuts,
        codes=codes,
        has_grid=bool(grid),
    )


def _cuts_in(condition: Condition, column: Column, codes: Sequence[float]) -> Iterator[Cut]:
    for atom in atoms(predicate(condition, {column.name: column})):
        if isinstance(atom, Bound) and not isinstance(atom.limit, str):
            yield Cut(as_number(atom.limit), is_strict=atom.op in (">", "<="))
        elif isinstance(atom, Among):
            numbers = (as_number(value) for value in atom.values if not isinstance(value, str))
            for number in (number for number in numbers if number not in codes):
                yield Cut(number)
                yield Cut(number + 1) if column.whole else Cut(number, is_strict=True)


def _bin_categories(task: Task, column: Column, written: list[Condition]) -> Categories:
    """Where there are many, they are grouped as for trees, but for those that are written."""
    values, n_categories = task.table.values[column.name], len(column.categories)
    cells, bin_of, rest = np.maximum(values, -1).astype(int) + 1, np.arange(n_categories) + 1, None
    if not column.ranked and n_categories > FEW_CATEGORIES:
        bins, (scale,) = byte_bins(replace(task, inputs=(column,)))
        if scale.bin_of is not None:
            cells, bin_of = bins.cells[0].astype(int), scale.bin_of.astype(int)
            rest = len(scale.lowest) - 1
    size = (rest or n_categories) + 1
    if rest and written:
        kinds, unnamed = _kinds_of_category(column, written)
        is_named = kinds != unnamed
        bin_of[is_named] = size + kinds[is_named]
        cells = np.where((values >= 0) & is_named[values], bin_of[values], cells)
        size += int(kinds.max()) + 1
        if rest not in bin_of:  # an empty bin could join any band, and take its NOT IN along
            rest = int(np.bincount(bin_of[~is_named]).argmax())
    return Categories(
        cells=cells.astype(np.min_scalar_type(size)),
        counts=np.bincount(np.where(values < 0, BLANK, bin_of[values]), minlength=size),
        is_ordered=column.ranked,
        column=column,
        bin_of=bin_of,
        rest=rest or (BLANK if _is_open(task, column) else None),
    )


def _kinds_of_category(column: Column, written: Sequence[Condition]) -> tuple[Array, int]:
    """A number for each category, shared by those that the written lines treat alike.

    Also that of the categories which they treat as a new one or, failing those, the commonest.
    """
    name, size = column.name, len(column.categories) + 1
    with_new = replace(column, categories=(*column.categories, "\0"))
    every = EncodedTable(size, {name: with_new}, {name: np.arange(size)})
    holding = [rows_where(condition, every) for condition in written]
    kinds = np.unique(holding, axis=1, return_inverse=True)[1]
    known, new = kinds[:-1], int(kinds[-1])
    return known, new if new in known else int(np.bincount(known).argmax())


def _is_open(task: Task, column: Column) -> bool:
    """Whether a category that no row had is to get points, and not be a need."""
    is_closed = task.start and column.name in task.start.closed_sets
    is_open = column.kind == "text" or (can_be_open(column) and not is_closed)
    return is_open and task.options.missing_tests != "never"


class Tally(NamedTuple):
    """A column's distinct values in order, each with its rows' weight and its positive rows'."""

    values: Array
    weights: Array
    positives: Array


def _tally_values(values: Array, weights: Array, is_positive: Array) -> Tally:
    distinct, places = np.unique(values, return_inverse=True)
    return Tally(distinct, np.bincount(places, weights), np.bincount(places, weights * is_positive))


def _choose_cuts(column: Column, tally: Tally, n_bins: int) -> set[Cut]:
    """The roundest cut in each of so many stretches, and any at which the class changes sharply."""
    values, edges = tally.values, tally.values[_stretch_edges(tally, n_bins)]
    cuts = set(_roundest(column, edges[:-1], edges[1:]))
    taken = np.searchsorted(values, [cut.least_above for cut in cuts])
    sharp = np.array(list(_sharp_steps(tally, taken, 0, len(values))), int)
    below = values[sharp - 1]
    for cut, value in zip(_roundest(column, below, values[sharp]), below.tolist(), strict=True):
        strict = Cut(value + 0.0, is_strict=True)  # a policy may well say "over 60"
        cuts.add(min(cut, strict, key=lambda found: _oddness(column, found)))
    return cuts


def _oddness(column: Column, cut: Cut) -> float:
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

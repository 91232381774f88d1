"""Choosing rules that flag one class of two, under a least recall or a greatest rate.

Selection runs with the class weighted more and more, until the bound is crossed. Weights move in
jumps, so the lists on both sides of it, and the best single test, are then adjusted to meet it.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulegen.learner import tuning
from rulegen.learner.aims.operating_point import OperatingPoint
from rulegen.learner.evidence.significance import has_evidence
from rulegen.learner.objective import examples_of, in_runs
from rulegen.learner.select.candidates import Candidates, joined, single_tests, traits
from rulegen.learner.select.covers import covers_of
from rulegen.learner.select.recuts import ANY_MOVE, every_cut, variants
from rulegen.learner.select.rounds import Selector, Solution
from rulegen.learner.select.selection_rows import selection_rows
from rulegen.learner.task import Task
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.forest import Noise, grow_forest
from rulegen.learner.workers import Each
from rulegen.support.arrays import Array

OTHER, FLAGGED = range(2)
_TIE = 1e-6


class _Flags(NamedTuple):
    rules: Candidates
    rows: Array  # a bitset
    caught: float  # the weight of those that have the class
    alarms: float  # and of the others
    size: float


class FlagSearch:
    """`miss_cost` is what the user's own weights make a miss cost, where a false alarm costs 1."""

    def __init__(
        self, task: Task, bins: Bins, point: OperatingPoint, miss_cost: float, each: Each
    ) -> None:
        self._task, self._point, self._miss_cost = task, point, miss_cost
        examples = in_runs(examples_of(task, {}))
        totals = np.bincount(examples.labels, examples.weights)
        even = examples.weights * (totals.mean() / totals)[examples.labels]
        random = np.random.default_rng(task.options.seed)
        forest = grow_forest(task, bins, examples._replace(weights=even), random, each)
        task.progress("selecting rules")
        about = int(tuning.FLAGGING_ROWS * forest.rows_each)
        self._rows = selection_rows(bins, examples, about, forest.trees[0])
        self._selector = Selector(task, self._rows, forest.noise, each)
        self._others, self._positives = self._weigh(self._rows.words.used)
        # A high recall needs broader rules than any leaf gives.
        leaves = forest.rules.take(forest.rules.labels == FLAGGED)
        self._pool = joined([leaves, single_tests(forest.rules.tests, FLAGGED)])
        self._none = self._flags(leaves.take(np.empty(0, int)).compact())
        path = list(self._path(min(miss_cost, 1.0) if point.is_recall else None))
        self._weight, self._starts = self._either_side(path)
        seen = joined([flags.rules for _, flags in path[::-1]])
        self.has_evidence = has_evidence(task, bins, forest, seen)

    def best(self, point: OperatingPoint) -> Candidates | None:
        """One rule or more that meet a point near the first, if any are found that beat none."""
        _, price = self._weighted(self._weight, self._starts[-1])
        found = [self._adjusted(start, point, price) for start in [*self._starts, self._none]]
        best = max(found, key=lambda flags: self._worth(flags, point, price))
        return best.rules if self._worth(best, point, price) > -np.inf else None

    def _path(self, first: float | None) -> Iterator[tuple[float, _Flags]]:
        """Lists under doubling weights, each selected from the last, until the bound is crossed."""
        weight = first or tuning.FIRST_WEIGHT * min(self._others / self._positives, 1.0)
        flags = self._none
        yield weight / 2, flags
        for _ in range(tuning.MOST_DOUBLINGS):
            yield weight, (flags := self._selected(weight, flags))
            is_early = self._point.is_recall and weight < self._miss_cost
            if not is_early and (self._is_past(flags) or flags.caught == self._positives):
                break
            weight = min(2 * weight, self._miss_cost) if is_early else 2 * weight

    def _either_side(self, path: list[tuple[float, _Flags]]) -> tuple[float, list[_Flags]]:
        (low, short), (high, past) = path[-2:]
        for _ in range(tuning.BISECTIONS if self._is_past(past) > self._is_past(short) else 0):
            middle = (low * high) ** 0.5
            if self._is_past(flags := self._selected(middle, short)):
                high, past = middle, flags
            else:
                low, short = middle, flags
        return high, [short, past]

    def _is_past(self, flags: _Flags) -> bool:
        return bool(self._meets(flags.caught, flags.alarms, self._point) == self._point.is_recall)

    def _meets(self, caught: Any, alarms: Any, point: OperatingPoint) -> Any:
        if point.is_recall:
            return caught >= point.bound * self._positives - _TIE
        return caught + alarms <= point.bound * (self._positives + self._others) + _TIE

    def _worth(self, flags: _Flags, point: OperatingPoint, price: float) -> float:
        return float(self._value(flags.caught, flags.alarms, flags.size, point, price))

    def _value(
        self, caught: Any, alarms: Any, size: Any, point: OperatingPoint, price: float
    ) -> Any:
        """In false alarms. Flagging no row or every row is for a default to do."""
        if point.is_recall:
            value = self._miss_cost * caught - alarms
        else:  # at the bound, one more row caught is also one alarm fewer
            value = (self._weight + 1) * caught - _TIE * alarms
        is_useful = (caught > 0) & (alarms < self._others - _TIE)
        return np.where(
            is_useful & self._meets(caught, alarms, point), value - price * size, -np.inf
        )

    def _weighted(self, weight: float, flags: _Flags) -> tuple[Selector, float]:
        """A selector under which a miss costs so many alarms, and its price in alarms."""
        words, observations = self._rows.words, self._task.repeats.observations
        scale = (self._others + self._positives) / (self._others + weight * self._positives)
        weights = words.weights * np.where(words.labels == FLAGGED, weight * scale, scale)
        wrong = _count(flags.rows ^ words.used * (words.labels == FLAGGED))
        errors = wrong @ weights / self._rows.share
        variance = wrong @ weights**2 / self._rows.share + (weight * scale) ** 2
        copies = 1.0 if observations is None else len(observations) / observations.sum()
        rows = replace(self._rows, words=words._replace(weights=weights))
        noise = Noise(errors + weight * scale, variance * copies)
        selector = replace(self._selector, rows=rows, noise=noise)
        price, markup = selector.price(len(flags.rules.labels)) / scale, tuning.FLAGGING_MARKUP
        if self._point.is_recall:
            most = tuning.WORTH_A_CONDITION * self._others / self._task.options.size
            markup = min(markup, most / price)
        return replace(selector, markup=markup), markup * price

    def _selected(self, weight: float, start: _Flags) -> _Flags:
        selector, _ = self._weighted(weight, start)
        solution = selector.refined(selector.extended(Solution(start.rules, OTHER), self._pool))
        return self._flags(solution.chosen)

    def _adjusted(self, flags: _Flags, point: OperatingPoint, price: float) -> _Flags:
        """Take the best single change that meets the bound, for as long as one helps."""
        for _ in range(tuning.ADJUSTMENTS):
            options = [flags]
            for rest, offers in self._changes(flags):
                options += [rest, *self._best_additions(rest, offers, point, price)]
            best = max(options, key=lambda found: self._worth(found, point, price))
            if best is flags:
                break
            flags = best
        return flags

    def _changes(self, flags: _Flags) -> Iterator[tuple[_Flags, Candidates]]:
        """The rules to keep, and those of which one may join them."""
        rows, places = self._rows, np.arange(len(flags.rules.labels))
        if not len(places):
            yield flags, every_cut(rows.bins, rows.has_missing, FLAGGED)
        if len(places) != self._task.options.max_rules:
            yield flags, self._pool
        for place in places[-tuning.ADJUSTED_RULES :]:  # the least accurate are at the margin
            recut = variants(
                flags.rules.take(places == place), rows.bins, rows.has_missing, ANY_MOVE
            )
            yield self._flags(flags.rules.take(places != place)), recut

    def _best_additions(
        self, rest: _Flags, offers: Candidates, point: OperatingPoint, price: float
    ) -> Iterator[_Flags]:
        words = self._rows.words._replace(used=self._rows.words.used & ~rest.rows)
        selector = replace(self._selector, rows=replace(self._rows, words=words))
        for batch in selector.batches(offers):
            ranked = selector.ranked(batch)
            caught, alarms = rest.caught + ranked.correct, rest.alarms + ranked.wrong
            if len(values := self._value(caught, alarms, ranked.sizes, point, price)):
                added = ranked.rules.take(values.argmax(keepdims=True))
                yield self._flags(joined([rest.rules, added.compact()]))

    def _flags(self, rules: Candidates) -> _Flags:
        used = self._rows.words.used
        covers, rows = covers_of(rules, self._rows.cells, used), np.zeros_like(used)
        filled = covers.spans.max(initial=0)
        np.bitwise_or.at(rows, covers.places[:filled], covers.bits[:filled])
        alarms, caught = self._weigh(rows)
        return _Flags(
            rules, rows, caught, alarms, float(traits(rules, self._rows.bins).sizes.sum())
        )

    def _weigh(self, rows: Array) -> list[float]:
        words = self._rows.words
        found: list[float] = np.bincount(words.labels, words.weights * _count(rows), 2).tolist()
        return found


def _count(bits: Array) -> Array:
    counts: Array = np.bitwise_count(bits.view(np.uint64))
    return counts

"""Choosing rules that flag one class of two, under a least recall or a greatest rate.

Selection runs with the class weighted more and more, until the bound is crossed. Weights move in
jumps, so the lists on both sides of it, and the best single test, are then adjusted to meet it.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulegen.learner import tuning
from rulegen.learner.aims.operating_point import Tradeoff, search_weights
from rulegen.learner.objective import examples_of, in_runs
from rulegen.learner.prune.leaf_rules import prune_forest
from rulegen.learner.select.recuts import ANY_MOVE, every_cut, variants
from rulegen.learner.select.rounds import Selector, Solution
from rulegen.learner.select.selection_rows import sample_selection_rows
from rulegen.learner.select.significance import find_telling_ends, has_evidence, has_trend
from rulegen.learner.task import Task
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.candidates import Candidates, join_candidates, single_tests, traits
from rulegen.learner.tree.covers import covers_of
from rulegen.learner.tree.forest import Noise, grow_trees
from rulegen.learner.tree.leaf_rules import convert_leaves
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
        self, task: Task, bins: Bins, tradeoff: Tradeoff, miss_cost: float, each: Each
    ) -> None:
        self._task, self._tradeoff, self._miss_cost = task, tradeoff, miss_cost
        self._is_recall = tradeoff.point.is_recall
        examples = in_runs(examples_of(task, {}))
        totals = np.bincount(examples.labels, examples.weights)
        even = examples.weights * (totals.mean() / totals)[examples.labels]
        random = np.random.default_rng(task.options.seed)
        forest = grow_trees(task, bins, examples._replace(weights=even), random, each)
        leaves = [convert_leaves(bins, tree, forest.min_leaf) for tree in forest.trees]
        pruned = prune_forest(task, bins, forest, leaves, each)
        task.progress("selecting rules")
        about = int(tuning.FLAGGING_ROWS * forest.rows_each)
        self._rows = sample_selection_rows(bins, examples, about, forest.trees[0])
        tests = np.concatenate(
            [every_cut(bins, self._rows.has_missing, FLAGGED).tests, pruned.tests]
        )
        ends = find_telling_ends(task, bins, tests, FLAGGED) if self._is_recall else None
        self._selector = Selector(task, self._rows, forest.noise, each, telling_ends=ends)
        self._others, self._positives = self._weigh(self._rows.words.used)
        # A high recall needs broader rules than any leaf gives.
        flagging, singles = (
            pruned.take(pruned.labels == FLAGGED),
            single_tests(pruned.tests, FLAGGED),
        )
        self._pool = join_candidates([flagging, singles])
        self._none = self._flags(pruned.take(np.empty(0, int)).compact())
        self._tried = [self._none]
        balanced = self._others / self._positives
        first = miss_cost if self._is_recall else tuning.FIRST_WEIGHT * min(balanced, 1.0)
        self._weight = search_weights(self._try_weight, first, tuning.BISECTIONS)
        seen = join_candidates([*(flags.rules for flags in self._tried[::-1]), singles.compact()])
        # Without a rule a recall is met by flagging everyone, so weaker evidence is heard too.
        self.has_evidence = has_evidence(task, bins, forest, seen) or (
            self._is_recall and has_trend(task, bins)
        )

    def best(self, tradeoff: Tradeoff) -> Candidates | None:
        """One rule or more that meet the bound, which may have been tightened since the search."""
        _, price = self._weighted(self._weight, self._tried[-1])

        def cost(flags: _Flags) -> float:
            return float(self._cost(flags.caught, flags.alarms, flags.size, tradeoff, price))

        starts = [*self._tried[-tuning.BISECTIONS - 1 :], min(self._tried, key=cost), self._none]
        distinct = {(flags.caught, flags.alarms): flags for flags in starts}.values()
        best = min((self._adjust(start, tradeoff, price) for start in distinct), key=cost)
        return best.rules if cost(best) < np.inf else None

    def _try_weight(self, weight: float) -> bool:
        """Select under it, starting from the last list. Tell whether that flags enough rows."""
        selector, _ = self._weighted(weight, start := self._tried[-1])
        solution = selector.refine(selector.extend(Solution(start.rules, OTHER), self._pool))
        self._tried.append(flags := self._flags(solution.chosen))
        recall, alarm_rate = flags.caught / self._positives, flags.alarms / self._others
        return recall > 1 - _TIE or self._tradeoff.flags_enough(recall, alarm_rate, flags.size)

    def _cost(self, caught: Any, alarms: Any, size: Any, tradeoff: Tradeoff, price: float) -> Any:
        """With the price of the conditions, which is given in false alarms."""
        if self._is_recall:
            extra = (price * size + self._miss_cost * (self._positives - caught)) / self._others
        else:  # at the bound, one more row caught is also one alarm fewer
            extra = price * size / (self._weight + 1) / self._positives
        return tradeoff.cost(caught / self._positives, alarms / self._others, size, extra)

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
        if self._is_recall:
            most = tuning.WORTH_A_CONDITION * self._others / self._task.options.size
            markup = min(markup, most / price)
        return replace(selector, markup=markup), markup * price

    def _adjust(self, flags: _Flags, tradeoff: Tradeoff, price: float) -> _Flags:
        """Take the best single change that meets the bound, for as long as one helps."""
        for _ in range(tuning.ADJUSTMENTS):
            options = [flags]
            for rest, offers in self._changes(flags):
                options += [rest, *self._best_additions(rest, offers, tradeoff, price)]
            best = min(
                options, key=lambda f: self._cost(f.caught, f.alarms, f.size, tradeoff, price)
            )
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
        self, rest: _Flags, offers: Candidates, tradeoff: Tradeoff, price: float
    ) -> Iterator[_Flags]:
        words = self._rows.words._replace(used=self._rows.words.used & ~rest.rows)
        selector = replace(self._selector, rows=replace(self._rows, words=words))
        for batch in selector.split_into_batches(offers):
            ranked = selector.rank(batch)
            caught, alarms = rest.caught + ranked.correct, rest.alarms + ranked.wrong
            if len(costs := self._cost(caught, alarms, rest.size + ranked.sizes, tradeoff, price)):
                added = ranked.rules.take(costs.argmin(keepdims=True))
                yield self._flags(join_candidates([rest.rules, added.compact()]))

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

"""Setting the price of a condition, and running the rounds of selection at that price."""

import math
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from rulegen.learner import tuning
from rulegen.learner.objective import Examples
from rulegen.learner.select.recuts import variants
from rulegen.learner.select.search import NO_LIMIT, Pool, Selection, select
from rulegen.learner.select.selection_rows import (
    Ranked,
    SelectionRows,
    make_synthetic_rows,
    sample_selection_rows,
)
from rulegen.learner.select.significance import drop_lucky_rules, has_evidence
from rulegen.learner.steering.constraints import constraints_of, drop_stand_ins
from rulegen.learner.task import Task
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.candidates import Candidates, join_candidates
from rulegen.learner.tree.forest import Forest, Noise
from rulegen.learner.workers import Each
from rulegen.support.arrays import Array

Start = tuple[int, Array]  # a default, and the rules to begin with


class Solution(NamedTuple):
    chosen: Candidates  # the most accurate first
    default: int
    all_matter: bool = False  # whether it is known that none is redundant, in this order


def select_rules(
    task: Task,
    bins: Bins,
    examples: Examples,
    forest: Forest,
    candidates: Candidates,
    random: np.random.Generator,
    each: Each,
) -> tuple["Selector", Solution]:
    """Select among the candidates, and then refine their cuts. `examples` must be `in_runs`."""
    task.progress("selecting rules")
    n_rows, first_tree = len(examples.rows), forest.trees[0]
    about = int(tuning.FIRST_ROWS * forest.rows_each)
    sample = sample_selection_rows(bins, examples, about, first_tree)
    selector = Selector(task, sample, forest.noise, each)
    if tuning.FEW_ROWS <= n_rows < tuning.SYNTHETIC_BELOW:
        # Synthetic rows stand for the rows that trees grew on, so not for a validation table.
        weight = 1.0 if task.for_validation is None else 1 - float(task.for_validation.mean())
        weight *= _evenness(examples)
        rows = make_synthetic_rows(bins, forest, examples, weight * n_rows, random, each)
        selector = Selector(task, sample.with_rows(*rows), forest.noise.scale(1 + weight), each)
    solution = selector.select_afresh(candidates, _defaults_to_try(task, examples))

    task.progress("refining the cuts")
    if sample.share < 1:
        about = min(int(tuning.REFINING_ROWS * forest.rows_each), tuning.MOST_REFINING_ROWS)
        selector = replace(selector, rows=sample_selection_rows(bins, examples, about, first_tree))
    solution = selector.refine(solution)
    if not has_evidence(task, bins, forest, solution.chosen):
        solution = solution._replace(chosen=solution.chosen.take(np.empty(0, int)))
    return selector, solution


def _evenness(examples: Examples) -> float:
    """The mean weight of a row in the class where it is least, against where it is most.

    Trees grown until their leaves are pure vote for the class with more rows, whatever those weigh.
    So the further this is below 1, the more their synthetic rows would undo a balance or a cost.
    """
    counts, totals = np.bincount(examples.labels), np.bincount(examples.labels, examples.weights)
    means = totals[counts > 0] / counts[counts > 0]
    return float(means.min() / means.max())


def _defaults_to_try(task: Task, examples: Examples) -> list[int]:
    if any(column.name in task.options.monotone for column in task.inputs):
        return [1 - task.positive]
    totals = np.bincount(examples.labels, examples.weights)
    first, second = np.argsort(-totals, kind="stable")[:2].tolist()
    return [first, second] if totals[second] >= tuning.RIVAL_DEFAULT * totals.sum() else [first]


@dataclass(frozen=True)
class Selector:
    task: Task
    rows: SelectionRows
    noise: Noise
    each: Each
    markup: float = 1.0  # on the price
    telling_ends: Array | None = None  # of the columns: if given, a rule of one test needs one

    def price(self, n_rules: int) -> float:
        """The errors that a condition must put right, in a list of so many rules."""
        task = self.task
        deviation = math.sqrt(self.noise.variance * self.rows.share / (n_rules + 1))
        price = tuning.DEVIATIONS * deviation / math.log2(task.n_classes) ** tuning.CLASS_DISCOUNT
        one_error = self.noise.variance / (self.noise.weight or 1.0)
        price = min(price, math.sqrt(price * tuning.HIGH_PRICE * one_error))
        odds = self.noise.rate / max(1 - self.noise.rate, self.noise.rate / tuning.LONGEST_ODDS)
        least = max(tuning.LEAST_PRICE, tuning.ODDS_PRICE * odds)
        most = tuning.MOST_PRICE_PER_ROW * task.table.height
        return min(max(price, least), most) * self.markup / task.options.size

    def rank(self, rules: Candidates) -> Ranked:
        rules = constraints_of(self.task, self.rows.bins).for_list(rules, self.task)
        if self.task.options.missing_tests == "never":
            rules = drop_stand_ins(rules, self.rows.bins, self.rows.cells, self.rows.real_words)
        if self.telling_ends is not None:
            rules = drop_lucky_rules(rules, self.rows.bins, self.telling_ends)
        return self.rows.rank(rules, self.task.options.min_matched, self.each)

    def select_afresh(self, rules: Candidates, defaults: list[int]) -> Solution:
        """Select under each default, and keep the best.

        The price depends on the number of rules, so a first pass at a guessed price finds that.
        """
        first, *others = self.split_into_batches(rules)
        ranked, guess = self.rank(first), self.price(3 * self.task.n_classes)
        starts = [(default, np.empty(0, np.int64)) for default in defaults]
        found = self._select(ranked, guess, starts, passes=1)
        reach = found[0].cost + tuning.RIVAL_REACH * guess
        starts = [(one.default, one.chosen) for one in found if one.cost <= reach]
        price = self.price(len(found[0].chosen))
        chosen = starts[0][1]
        if self.task.n_classes > 2 and len(chosen) <= tuning.MANY_RULES:
            # The classes with the most conditions would spare them all as the default.
            sizes = np.bincount(ranked.rules.labels[chosen], ranked.sizes[chosen])
            starts += [(label, chosen) for label in np.argsort(-sizes, kind="stable")[:2].tolist()]
        best = self._select(ranked, price, starts)[0]
        solution = Solution(ranked.rules.take(best.chosen).compact(), best.default)
        return reduce(self.extend, others, solution)

    def refine(self, solution: Solution) -> Solution:
        """Select again, among the chosen rules and their variants with one cut moved."""
        recut = variants(
            solution.chosen, self.rows.bins, self.rows.has_missing, reach=tuning.CUT_REACH
        )
        return self.extend(solution, recut)

    def split_into_batches(self, rules: Candidates) -> list[Candidates]:
        size = max(tuning.BATCH_WORDS // len(self.rows.words.used), tuning.LEAST_BATCH)
        parts = np.array_split(np.arange(len(rules.labels)), len(rules.labels) // size + 1)
        return [rules.take(part) for part in parts]

    def extend(self, solution: Solution, further: Candidates) -> Solution:
        """Select again, among the chosen rules and further ones."""
        chosen, default, all_matter = solution
        for batch in self.split_into_batches(further):
            ranked = self.rank(join_candidates([chosen, batch]))
            start = np.flatnonzero(ranked.places < len(chosen.labels))
            [found] = self._select(ranked, self.price(len(start)), [(default, start)])
            chosen, all_matter = ranked.rules.take(found.chosen).compact(), found.all_matter
        return Solution(chosen, default, all_matter)

    def _select(
        self, ranked: Ranked, price: float, starts: list[Start], passes: int = tuning.PASSES
    ) -> list[Selection]:
        """A search from each start, the best first."""
        most = self.task.options.max_rules
        most = NO_LIMIT if most is None else most
        pool = Pool(ranked.covers, ranked.rules.labels, ranked.sizes * price)

        def search(default: int, start: Array) -> Selection:
            return select(pool, self.rows.words, default, start, most, passes)

        found = self.each(search, *zip(*starts, strict=True))
        handicap, commonest = tuning.RIVAL_HANDICAP * price, self.rows.commonest
        return sorted(found, key=lambda one: one.cost + handicap * (one.default != commonest))

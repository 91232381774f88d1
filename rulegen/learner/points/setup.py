"""From a task to what the search takes: binned rows, a loss, and limits."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rulegen.engine.table.bitsets import unpacked
from rulegen.engine.table.coverage import Coverage
from rulegen.learner.holdout import validation_rows
from rulegen.learner.points import tuning
from rulegen.learner.points.search.loss import Loss
from rulegen.learner.points.search.prices import Prices, design_effects
from rulegen.learner.points.search.problem import Card, Problem
from rulegen.learner.points.search.rounds import Limits
from rulegen.learner.points.writing import pinned_totals
from rulegen.learner.select.search import NO_LIMIT
from rulegen.learner.steering.constraints import Constraints, breach, constraints_of, effect_of
from rulegen.learner.task import Task
from rulegen.learner.tree.binning import Bins, Rounding, Scale, byte_bins
from rulegen.learner.tree.candidates import COLUMN, TEST_WORDS, join_candidates, single_tests
from rulegen.learner.tuning import FOLDS
from rulegen.learner.workers import Each
from rulegen.model.statements import Rule
from rulegen.support.arrays import Array


class Units(NamedTuple):
    """What a score of 0 is in the file, and what a step of 1 is."""

    origin: float
    size: float

    def to_scores(self, totals: Array) -> Array:
        return (totals - self.origin) / self.size


class Setup(NamedTuple):
    problem: Problem
    limits: Limits
    start: Card
    scales: list[Scale]
    units: Units


def loss_of(task: Task) -> tuple[Loss, Units]:
    """The weights add up to the number of plain rows that would tell as much (Kish, 1965)."""
    weights, repeats = np.ones(task.table.height), task.repeats
    if repeats.are_counts and repeats.observations is not None:
        weights = repeats.observations
    elif task.row_weights is not None:
        weights = task.row_weights / task.row_weights.max()
        weights = weights * (weights.sum() / np.square(weights).sum())
    if not task.is_quantity:
        is_positive = (task.labels == task.positive).astype(float)
        return Loss(False, is_positive, weights), Units(0.0, tuning.POINTS_PER_LOGIT)
    values = task.table.values[task.target.name]
    largest = float(np.abs(values).max()) or 1.0  # squares of the values themselves may overflow
    mean = float(np.average(values / largest, weights=weights))
    deviation = math.sqrt(np.average(np.square(values / largest - mean), weights=weights))
    units = Units(mean * largest, (deviation if deviation > 1e-14 else 1.0) * largest)
    return Loss(True, units.to_scores(values), weights), units


def set_up(task: Task, further_cuts: Mapping[str, Sequence[float]], each: Each) -> Setup:
    """A rule that may stay from an earlier file becomes a column of its own, after the inputs.

    Its points keep their sign.
    """
    options, (loss, units), n_inputs = task.options, loss_of(task), len(task.inputs)
    old = task.start.revisable if task.start else ()
    n_bins = np.clip(
        tuning.BINS_PER_ROOT * math.sqrt(loss.weights.sum()), tuning.FEWEST_BINS, tuning.MOST_BINS
    )
    bins, scales = byte_bins(task, each, Rounding(int(n_bins), further_cuts))
    free = constraints_of(task, bins)
    bins = _with_rules(bins, task, old)
    random = np.random.default_rng([options.seed, 1])
    held_out = np.array(validation_rows(task, FOLDS, FOLDS, random))
    problem = Problem(bins, loss, pinned_totals(task) / units.size, held_out)

    factors = design_effects(problem, groups_of(task))
    factors *= math.log(max(n_inputs, tuning.MANY_COLUMNS), tuning.MANY_COLUMNS)
    factors[n_inputs:] *= tuning.KEPT_PRICE
    worth = problem.information * (1 if task.is_quantity else 4)
    signs = np.append(free.directions, [effect_of(rule, task) for rule in old])
    limits = Limits(
        Prices(
            bins.sizes,
            bins.ordered,
            factors,
            float(np.clip(worth, 1000, tuning.MOST_ROWS)) / 1000,
            options.size,
        ),
        Constraints(bins.sizes, signs, free.allows_missing),
        n_inputs,
        NO_LIMIT if options.max_rules is None else options.max_rules,
        options.max_conditions or NO_LIMIT,
        options.min_matched / problem.height,
    )
    allowed = [n_inputs + place for place, rule in enumerate(old) if not breach(rule, task)]
    return Setup(
        problem, limits, _card_of(problem.blank_card, allowed[: limits.most_rules]), scales, units
    )


def _with_rules(bins: Bins, task: Task, rules: tuple[Rule, ...]) -> Bins:
    if not rules:
        return bins
    coverage, n_rules = Coverage(task.table), len(rules)
    holding = [unpacked(coverage.rows(rule.condition), task.table.height) for rule in rules]
    added = Bins(
        np.array(holding, np.uint8) + 1,
        np.full(n_rules, 3),
        np.ones(n_rules, np.bool_),
        np.zeros((n_rules, bins.listed.shape[1]), bins.listed.dtype),
    )
    return Bins(*map(np.concatenate, zip(bins, added, strict=True)))


def _card_of(blank: Card, columns: list[int]) -> Card:
    """A rule with no points yet for each of the columns that `_with_rules` added."""
    tests = np.zeros((len(columns), TEST_WORDS), np.int64)
    tests[:, 0], tests[:, COLUMN] = 0b100, columns
    return Card(join_candidates([blank.rules, single_tests(tests, 0)]), np.zeros(len(columns) + 1))


def groups_of(task: Task) -> Array | None:
    if (name := task.options.group) is None:
        return task.repeats.original
    return np.unique(task.table.values[name], return_inverse=True)[1]

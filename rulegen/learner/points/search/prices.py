"""What a rule must gain to earn its place, and what it could have gained by luck."""

import math
from dataclasses import dataclass

import numpy as np

from rulegen.learner.points import tuning
from rulegen.learner.points.search.problem import Problem
from rulegen.learner.tree.candidates import COLUMN, Candidates
from rulegen.learner.tree.nodes import MASK_WORDS
from rulegen.support.arrays import Array

_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(257)])


@dataclass(frozen=True)
class Prices:
    n_bins: Array  # [columns]
    ordered: Array
    factors: Array  # [columns]: how much more than usual a rule on that column must gain
    thousands: float  # of rows of two even classes that would tell as much; at least 1
    size: float  # the option

    def of(self, rules: Candidates, effort: tuning.Effort) -> Array:
        tests = rules.tests
        extras = tuning.LIST_PRICE * self._subset_nats(tests) + tuning.MISSING_PRICE * (
            tests[:, 0] & 1
        )
        lengths = np.array([0, *effort.lengths])[rules.lengths]
        price = effort.price * self.thousands**effort.growth / self.size
        prices = price * lengths + rules.by_rule(extras).sum(axis=1)
        return np.asarray(prices * self._factors(rules))

    def luck(self, rules: Candidates) -> Array:
        """Bonferroni's bound: the logarithm of the number of rules of each one's kind."""
        choices = np.log(len(self.n_bins) * np.maximum(self.n_bins[rules.tests[:, COLUMN]] - 2, 1))
        nats = rules.by_rule(choices + tuning.LIST_PRICE * self._subset_nats(rules.tests))
        return np.asarray((nats.sum(axis=1) + tuning.EVIDENCE) * self._factors(rules))

    def _factors(self, rules: Candidates) -> Array:
        factors: Array = rules.by_rule(self.factors[rules.tests[:, COLUMN]]).max(axis=1)
        return factors

    def _subset_nats(self, tests: Array) -> Array:
        """What it takes to name a list of categories, beyond naming one."""
        columns = tests[:, COLUMN]
        n_values = np.maximum(self.n_bins[columns] - 1, 1)
        passing = np.bitwise_count(tests[:, :MASK_WORDS].view(np.uint64)).sum(axis=1, dtype=int)
        listed = passing - (tests[:, 0] & 1)
        nats = _LOG_FACTORIALS[n_values - 1] - _LOG_FACTORIALS[listed]
        nats -= _LOG_FACTORIALS[n_values - listed]
        return np.where(self.ordered[columns], 0, np.maximum(nats, 0))


def design_effects(problem: Problem, groups: Array | None) -> Array:
    """For each column, how much of its apparent evidence is rows of one group repeating it.

    This is Moulton's factor (1986): it is large where both the column and the outcome are alike
    within groups, and 1 where either is not.
    """
    cells = problem.bins.cells
    if groups is None:
        return np.ones(len(cells))
    residuals = problem.loss.derivatives(problem.scores(problem.blank_card))[0]
    of_outcome = np.square(np.bincount(groups, residuals)).sum() / (np.square(residuals).sum() or 1)
    sizes = np.maximum(np.bincount(groups), 1)
    by_luck = (np.count_nonzero(np.bincount(groups)) - 1) / problem.height

    def alike(column: Array) -> float:
        centred = column - column.mean()
        between = (np.square(np.bincount(groups, centred)) / sizes).sum()
        share = between / (np.square(centred).sum() or 1)
        return max(float(share - by_luck) / (1 - by_luck), 0.0)

    return np.array([1 + max(of_outcome - 1, 0) * alike(column) for column in cells])

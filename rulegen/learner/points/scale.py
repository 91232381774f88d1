"""What a score means: the probability that it stands for, and the threshold that decides."""

import math
from typing import NamedTuple

import numpy as np

from rulegen.learner.aims.operating_point import best_threshold, operating_point
from rulegen.learner.objective import cost_matrix
from rulegen.learner.task import Task
from rulegen.model.conditions import Compare
from rulegen.model.formulas import Call, Formula, Name
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import RulegenError


class Scale(NamedTuple):
    even: float  # the score at which both classes are as likely
    per_logit: float  # the points that add 1 to the log-odds; negative if a low score is risky

    def log_odds(self, scores: Array) -> Array:
        return (scores - self.even) / self.per_logit

    def formula(self, score: str) -> Formula:
        """The probability of the positive class."""
        distance: Formula = Name(score)
        if self.even:
            distance = Call("-" if self.even > 0 else "+", (distance, abs(self.even)))
        against = Call("neg", (distance,)) if self.per_logit > 0 else distance
        exponent = Call("/", (against, abs(self.per_logit)))
        return Call("/", (1.0, Call("+", (1.0, Call("exp", (exponent,))))))


def round_scale(even: float, per_logit: float, digits: int = 3) -> Scale:
    """Both to the decimals that give `per_logit` so many digits."""
    places = digits - 1 - math.floor(math.log10(abs(per_logit)))
    return Scale(round(even, places) + 0.0, round(per_logit, places))


def credit_scale(score: float, odds: float, doubling: float) -> Scale:
    per_logit = -doubling / math.log(2)
    return round_scale(score + math.log(odds) * per_logit, per_logit, digits=5)


def choose_threshold(task: Task, name: str, scale: Scale, scores: Array, n_lines: int) -> Compare:
    """The test that gives the positive class. An aim moves this and nothing else."""
    if point := operating_point(task):
        sign = 1 if task.class_code(point.label) == task.positive else -1
        least = sign * best_threshold(task, point, sign * scale.log_odds(scores), n_lines)
    else:
        least = _break_even(task)
    limit = scale.even + least * scale.per_logit
    is_whole, rises = not (scores % 1).any(), scale.per_logit > 0
    if math.isinf(limit):
        limit = math.copysign(10 ** math.ceil(math.log10(10 * np.abs(scores).max() + 10)), limit)
    elif is_whole:
        limit = math.ceil(limit) if rises else math.floor(limit)
    return Compare(name, ">=" if rises else "<=", round(limit + 0.0, 6))


def _break_even(task: Task) -> float:
    """The log-odds at which either decision has the same expected cost."""
    costs, positive, negative = cost_matrix(task), task.positive, 1 - task.positive
    of_a_miss = costs[positive, negative] - costs[positive, positive]
    of_an_alarm = costs[negative, positive] - costs[negative, negative]
    if of_a_miss <= 0 and of_an_alarm <= 0:
        raise RulegenError("under these costs no right decision is better than a wrong one")
    if task.options.balance:
        totals = np.bincount(task.labels, task.row_weights, 2)
        of_a_miss, of_an_alarm = of_a_miss * totals[negative], of_an_alarm * totals[positive]
    if min(of_a_miss, of_an_alarm) <= 0:
        return math.inf if of_a_miss <= 0 else -math.inf
    return math.log(of_an_alarm / of_a_miss)

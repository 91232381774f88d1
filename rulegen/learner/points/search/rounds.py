"""Choosing rules and points in rounds: propose rules for what is unexplained, then select."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rulegen.learner.points import tuning
from rulegen.learner.points.search.prices import Prices
from rulegen.learner.points.search.problem import Card, Problem, Slopes
from rulegen.learner.points.search.proposals import leaf_rules, with_shorter
from rulegen.learner.points.search.stepwise import Pool, stepwise
from rulegen.learner.points.search.sums import row_counts, sums_over
from rulegen.learner.select.recuts import variants
from rulegen.learner.steering.constraints import Constraints
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.candidates import (
    COLUMN,
    Candidates,
    join_candidates,
    single_tests,
    traits,
)
from rulegen.support.arrays import Array


class Limits(NamedTuple):
    prices: Prices
    constraints: Constraints
    n_inputs: int  # the columns after these stand for rules that a file already has
    most_rules: int
    most_conditions: int
    least_share: float  # of the rows, that a rule must match


class _Scored(NamedTuple):
    rules: Candidates
    covers: Array
    gradients: Array
    curvatures: Array
    prices: Array

    def take(self, chosen: Array) -> "_Scored":
        return _Scored(self.rules.take(chosen), *(field[chosen] for field in self[1:]))


class _Step(NamedTuple):
    card: Card
    covers: Array
    before: Array  # the points that its rules had, which is 0 for a new one
    took_an_offer: bool


@dataclass(frozen=True)
class Search:
    problem: Problem
    limits: Limits
    effort: tuning.Effort
    random: np.random.Generator

    def run(self, card: Card) -> Card:
        effort, covers, idle = self.effort, self.problem.covers(card.rules), 0
        for number in range(1, effort.rounds + 1):
            slopes = self.problem.slopes(self.problem.scores(card, covers))
            chosen = self._scored(card.rules, slopes, covers)
            offers = [self._shortlist(card.rules, slopes)]
            if effort.recuts_every and number % effort.recuts_every == 0:
                offers.append(self._recuts(card, chosen, slopes))
            step = self._selected(card, chosen, offers, slopes)
            card, covers = step.card, step.covers
            if not np.allclose((damped := self._damped(step)).points, card.points):
                card = self.refitted(damped)  # so far out, the loss is no longer quadratic
                covers = self.problem.covers(card.rules)
            idle = 0 if step.took_an_offer else idle + 1
            if idle == tuning.IDLE_ROUNDS:
                break
        return card

    def split(self, card: Card) -> Card:
        """The card with its preconditions as rules of their own, where that does better.

        Stepwise search can join two effects that merely add up, and no single step parts them.
        """
        is_joint = card.rules.lengths > 1
        if not is_joint.any():
            return card
        joint, rest = card.rules.take(is_joint), card.rules.take(~is_joint)
        parts = self.limits.constraints.for_points(single_tests(joint.compact().tests, 0))
        other = self.refitted(Card(rest, card.points[~is_joint]))
        roomy = replace(self, effort=self.effort._replace(least_added=len(parts.members)))
        for offered in (parts, with_shorter(joint)):
            slopes = self.problem.slopes(self.problem.scores(other))
            chosen, offers = (self._scored(rules, slopes) for rules in (other.rules, offered))
            other = self.refitted(self._damped(roomy._selected(other, chosen, [offers], slopes)))
        return min(card, other, key=self._cost)

    def _cost(self, card: Card) -> float:
        loss = self.problem.loss.mean(self.problem.scores(card)) * self.problem.weight
        if self.problem.loss.is_quantity:
            loss = (
                math.log(loss + tuning.LEAST_NOISE * self.problem.weight) * self.problem.weight / 2
            )
        return loss + float(self.limits.prices.of(card.rules, self.effort).sum())

    def has_evidence(self) -> bool:
        """Whether any rule does better on its own than the best would on shuffled labels."""
        card = self.problem.blank_card
        slopes = self.problem.slopes(self.problem.scores(card))
        for _ in range(tuning.EVIDENCE_ROUNDS):
            found = self._shortlist(card.rules, slopes)
            is_allowed = found.gradients * self.limits.constraints.signs(found.rules) >= 0
            luck = self.limits.prices.luck(found.rules) * slopes.noise
            if (self._gains(found, slopes) > luck)[is_allowed].any():
                return True
        return False

    def refitted(self, card: Card) -> Card:
        """The same rules with their best points, less any that would break a limit."""
        covers = self.problem.covers(card.rules)
        for _ in range(tuning.NEWTON_STEPS):
            slopes = self.problem.slopes(self.problem.scores(card, covers))
            prices = np.where(self._matches_enough(covers), 0, np.inf)
            free = self._scored(card.rules, slopes, covers)._replace(prices=prices)
            step = self._selected(card, free, [], slopes)
            card, covers = self._damped(step), step.covers
            if np.abs(step.card.points - step.before).max() < tuning.SETTLED * slopes.noise**0.5:
                break
        return card

    def _damped(self, step: _Step) -> Card:
        change = self.problem.loss.damped(step.card.points - step.before)
        return step.card._replace(points=step.before + change)

    def _scored(self, rules: Candidates, slopes: Slopes, covers: Array | None = None) -> _Scored:
        covers = self.problem.covers(rules) if covers is None else covers
        return _Scored(
            rules,
            covers,
            sums_over(covers, slopes.gradient),
            sums_over(covers, slopes.curvature),
            self.limits.prices.of(rules, self.effort) * slopes.noise,
        )

    def _gains(self, found: _Scored, slopes: Slopes) -> Array:
        """What each rule would gain if only the starting points were fitted again with it."""
        shares = np.minimum(found.curvatures / slopes.total_curvature, 1)
        gradients = found.gradients - shares * slopes.residuals.sum()
        gains: Array = gradients**2 / (2 * (found.curvatures * (1 - shares) + self._ridge(slopes)))
        return gains

    def _ridge(self, slopes: Slopes) -> float:
        problem = self.problem
        unexplained = slopes.noise * slopes.total_curvature / (problem.information or 1.0)
        fading = min(max(unexplained / tuning.CLEAN_FIT, tuning.LEAST_RIDGE), 1.0)
        return min(self.effort.ridge, tuning.MOST_RIDGE * problem.weight) * slopes.noise * fading

    def _shortlist(self, chosen: Candidates, slopes: Slopes) -> _Scored:
        """The most promising new rules, and the chosen ones with fewer preconditions."""
        limits, effort = self.limits, self.effort
        inputs = Bins(*(field[: limits.n_inputs] for field in self.problem.bins))
        depth = len(effort.lengths)
        leaves = leaf_rules(
            inputs, self.problem, slopes.residuals, effort.trees, depth, self.random
        )
        rules = join_candidates([chosen, *leaves])
        if self.problem.has_missing.any():  # a few blanks are not worth `OR x IS MISSING`
            rules = join_candidates([rules, limits.constraints.without_missing(rules)])
        rules = limits.constraints.for_points(with_shorter(rules))
        rules = rules.take(rules.lengths <= limits.most_conditions)
        _, distinct = np.unique(traits(rules, self.problem.bins).fingerprints, return_index=True)
        found = self._scored(rules.take(np.sort(distinct)), slopes)
        promise = self._gains(found, slopes) / found.prices
        return found.take(np.argsort(-promise, kind="stable")[: tuning.SHORTLIST])

    def _recuts(self, card: Card, chosen: _Scored, slopes: Slopes) -> _Scored:
        """Chosen rules with a cut moved, where that looks better at the points that they have."""
        numbered = card.rules._replace(labels=np.arange(len(card.points), dtype=np.int32))
        rules = variants(numbered, self.problem.bins, self.problem.has_missing)
        found = self._scored(self.limits.constraints.for_points(rules), slopes)
        origins = found.rules.labels
        points = card.points[origins]
        moved = np.abs(found.curvatures - chosen.curvatures[origins])
        gains = points * (found.gradients - chosen.gradients[origins])
        gains -= tuning.RECUT_LOSS * points**2 * moved / 2 + found.prices - chosen.prices[origins]
        best = np.argsort(-gains, kind="stable")[: tuning.SHORTLIST]
        return found.take(best[gains[best] > 0])

    def _selected(
        self, card: Card, chosen: _Scored, offers: list[_Scored], slopes: Slopes
    ) -> _Step:
        limits, size = self.limits, len(card.points)
        rules, *others = zip(chosen, *offers, strict=True)
        found = _Scored(join_candidates(rules), *map(np.concatenate, others))
        found = found.take(self._worth_offering(found, size))
        ridges = np.full(len(found.prices), self._ridge(slopes))
        ridges[:size] /= 1 + np.square(card.points / tuning.STRONG_EFFECT)
        ridges[0] *= 1e-9
        if not self.problem.loss.is_quantity:
            # Near certainty the loss is flat, so the loss of a strong rule is much underrated
            # (Hauck and Donner, 1977). Its price falls as its curvature does.
            found.prices[:size] *= np.exp(np.minimum(tuning.STRONG_EFFECT - abs(card.points), 0))
        pool = Pool(*found[1:4], ridges, found.prices, limits.constraints.signs(found.rules))
        room = max(self.effort.least_added, int(tuning.MOST_ADDED * size))
        most = max(min(size + room, limits.most_rules + 1), size)
        kept, points = stepwise(pool, slopes.curvature, card.points, most)
        before = np.append(card.points, 0)[np.minimum(kept, size)]
        new = Card(found.rules.take(kept).compact(), points)
        return _Step(new, found.covers[kept], before, kept.max() >= size)

    def _worth_offering(self, found: _Scored, n_chosen: int) -> Array:
        """The chosen, and the cheapest of any other rules that part the rows in the same way."""
        covers = found.covers
        sides = covers ^ (covers[0] & -(covers[:, :1] & 1))  # the side without the first row
        order = np.lexsort((found.prices, np.arange(len(covers)) >= n_chosen))
        is_kept = np.zeros(len(covers), np.bool_)
        is_kept[order[np.unique(_fingerprints(sides)[order], return_index=True)[1]]] = True
        is_kept &= self._matches_enough(covers)
        if not self.limits.constraints.allows_missing:
            is_kept &= ~self._sets_blanks_apart(found)
        is_kept[:n_chosen] = True
        return np.flatnonzero(is_kept)

    def _sets_blanks_apart(self, found: _Scored) -> Array:
        """A lone test that most values pass gives points for not being blank, in effect."""
        rules, known = found.rules, np.count_nonzero(self.problem.bins.cells, axis=1)
        halves = np.where(self.problem.has_missing, known / 2, np.inf)[rules.tests[:, COLUMN]]
        is_lone = rules.lengths == 1
        return np.asarray(is_lone & (row_counts(found.covers) > rules.by_rule(halves)[:, 0]))

    def _matches_enough(self, covers: Array) -> Array:
        return row_counts(covers) >= self.limits.least_share * self.problem.height - 1e-6


def _fingerprints(words: Array) -> Array:
    """A number for each row of words, which differs if they do."""
    mixed = (words ^ (words >> 32) & 0xFFFFFFFF) * (np.arange(words.shape[1]) * 2 + 1)
    mixed *= -0x61C8864680B583EB
    fingerprints: Array = (mixed ^ (mixed >> 29)).sum(axis=1)
    return fingerprints

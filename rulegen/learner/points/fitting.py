"""Fitting a card: is there evidence for one, which labels is it to match, and the search."""

from dataclasses import replace

import numpy as np

from rulegen.learner.holdout import random_half
from rulegen.learner.points import tuning
from rulegen.learner.points.search.problem import Card, Problem
from rulegen.learner.points.search.rounds import Limits, Search
from rulegen.learner.points.setup import groups_of
from rulegen.learner.select.search import NO_LIMIT
from rulegen.learner.task import Task
from rulegen.learner.workers import Each
from rulegen.support.arrays import Array


def fitted_card(task: Task, problem: Problem, limits: Limits, start: Card, each: Each) -> Card:
    """`start` has the rules of a file that is being revised, if there is one."""
    if not limits.most_rules or not limits.n_inputs:
        return problem.blank_card
    random = np.random.default_rng(task.options.seed)
    effort = tuning.QUANTITY if task.is_quantity else tuning.SCORE
    search = Search(_sample(problem, random), limits, effort, random)
    if len(start.points) > 1:
        price = effort.price * tuning.REVISING_MARKUP
        search = replace(search, effort=effort._replace(price=price))
        start = search.refitted(search.problem.centred(start))
    else:
        task.progress("looking for a first rule")
        has_evidence = search.has_evidence()
        is_small = problem.height < tuning.AVERAGE_BELOW and not task.repeats.are_counts
        if is_small and not task.is_quantity:
            task.progress("averaging scores fitted to halves of the table")
            average, unseen = _from_halves(task, search, each)
            has_evidence = has_evidence or _predicts(problem, unseen, groups_of(task))
            problem, trust = _smoothed(problem, average, unseen)
            search = Search(problem, limits, _between(tuning.MATCHING, effort, trust), random)
        if not has_evidence:
            return problem.blank_card
        start = search.problem.blank_card
    task.progress("selecting rules")
    card = _tidied(search.run(start), search)
    return replace(search, problem=problem).refitted(problem.centred(card))


def _tidied(card: Card, search: Search) -> Card:
    if len(card.points) <= tuning.MOST_SPLIT:
        card = search.split(card)
    if search.problem.loss.is_quantity:
        return card
    matters = np.abs(card.points) * tuning.POINTS_PER_LOGIT >= tuning.FEWEST_POINTS
    matters[0] = True
    return Card(card.rules.take(matters), card.points[matters])


def _sample(problem: Problem, random: np.random.Generator) -> Problem:
    """Rows to choose rules on. A rare class keeps all its own, which only shifts the log-odds."""
    if problem.height <= tuning.MOST_ROWS:
        return problem
    shares = np.array(tuning.MOST_ROWS / problem.height)
    if not problem.loss.is_quantity:
        labels = problem.loss.targets.astype(int)
        counts = np.bincount(labels, minlength=2)
        wanted = np.maximum(tuning.MOST_ROWS - counts[::-1], tuning.MOST_ROWS / 2)
        shares = (wanted / np.maximum(counts, 1))[labels]
    return problem.take(np.flatnonzero(random.random(problem.height) < shares))


def _from_halves(task: Task, search: Search, each: Each) -> tuple[Array, Array]:
    """Each row's mean score by cards fitted to the halves, and by those that did not see it."""
    problem, random = search.problem, search.random
    free = search.limits._replace(most_rules=NO_LIMIT)
    some = [random_half(task, random) for _ in range(tuning.HALVES // 2)]
    halves = [*some, *(~is_in for is_in in some)]

    def scores_from(is_own: Array, own_random: np.random.Generator) -> Array:
        half = problem.take(np.flatnonzero(is_own))
        card = Search(half, free, tuning.IN_HALF, own_random).run(half.blank_card)
        scores: Array = problem.scores(card) - problem.offsets
        return np.asarray(scores - scores.mean())

    is_left_out = ~np.array(halves)
    scores = np.array(list(each(scores_from, halves, random.spawn(len(halves)))))
    return scores.mean(axis=0), (scores * is_left_out).sum(axis=0) / is_left_out.sum(axis=0)


def _predicts(problem: Problem, scores: Array, groups: Array | None) -> bool:
    """A score test, which sees many weak effects where no one rule stands out."""
    residuals, curvatures = problem.loss.derivatives(problem.scores(problem.blank_card))
    terms = residuals * (scores - np.average(scores, weights=curvatures + 1e-12))
    terms = terms if groups is None else np.bincount(groups, terms)
    return bool(terms.sum() > tuning.HELD_OUT_EVIDENCE * np.sqrt(np.square(terms).sum()))


def _smoothed(problem: Problem, average: Array, unseen: Array) -> tuple[Problem, float]:
    """With the labels moved towards the halves' probabilities; and the share that they keep.

    Labels that the halves predict well have little noise to lose, and move less.
    """
    loss = problem.loss
    stretch = loss.best_stretch(unseen, problem.offsets)

    def centred(found: Array) -> Array:
        stretched = problem.offsets + stretch * found
        return np.asarray(stretched + loss.best_shift(stretched))

    explained = 1 - loss.mean(centred(unseen)) / loss.mean(problem.scores(problem.blank_card))
    trust = max(explained, 0.0) ** tuning.TRUST_POWER
    targets = trust * loss.targets + (1 - trust) * loss.expected(centred(average))
    return replace(problem, loss=replace(loss, targets=targets)), trust


def _between(low: tuning.Effort, high: tuning.Effort, share: float) -> tuning.Effort:
    return low._replace(
        price=low.price + share * (high.price - low.price),
        growth=low.growth + share * (high.growth - low.growth),
    )

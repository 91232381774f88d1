"""Revising under a least recall or a greatest rate: the smallest good change that keeps it."""

from collections.abc import Sequence

import numpy as np

from rulegen.engine.metrics.aim import OperatingPoint
from rulegen.learner import tuning
from rulegen.learner.aims.operating_point import search_weights, tradeoff_of
from rulegen.learner.maintain.comparison import accuracy_of, confusion_of
from rulegen.learner.maintain.reselection import Proposal, Reselection
from rulegen.learner.task import Task
from rulegen.model.conditions import size


def within_bounds(
    search: Reselection, points: Sequence[OperatingPoint], task: Task, *rivals: Proposal
) -> Proposal:
    """The classes are weighted up or down until the bounds are just met; the old rules compete."""
    labels, is_recall = [task.class_code(point.label) for point in points], points[0].is_recall
    tradeoffs, is_named = (
        [tradeoff_of(task, point) for point in points],
        np.isin(task.labels, labels),
    )
    tried: list[tuple[tuple[bool, float, float], Proposal]] = []

    def try_proposal(proposal: Proposal) -> bool:
        given = search.classes_by(proposal)
        confusion = confusion_of(task, given)
        # The old rules were not fitted to these rows, so they need no margin.
        n_fitted = sum(size(r.condition) for r in proposal.rules if r not in search.old.rules)
        shortfall = max(t.shortfall(*t.shares_in(confusion), n_fitted) for t in tradeoffs)
        missed = np.average(is_named & (given != task.labels), weights=task.row_weights)
        errors = 1 - accuracy_of(task, given) if is_recall else missed
        cost = errors + search.price_of(proposal) + tuning.MARGIN_WORTH * shortfall
        beyond_bound = max(0.0, *(-point.slack(confusion) for point in points))
        # A list that gives every row one class may meet a bound, and is of no use.
        tried.append(((not proposal.rules, beyond_bound, cost), proposal))
        finds_all = not missed
        return finds_all or (shortfall == 0) == is_recall

    most = np.inf if task.options.max_rules is None else task.options.max_rules
    for proposal in (search.old if len(search.old.rules) <= most else search.proposal(), *rivals):
        try_proposal(proposal)
    search_weights(
        lambda weight: try_proposal(search.proposal(labels, weight)),
        1.0,
        tuning.REVISING_BISECTIONS,
        may_fall=not is_recall,
    )
    return min(tried, key=lambda pair: pair[0])[1]

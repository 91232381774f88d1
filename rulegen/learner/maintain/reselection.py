"""Revising a list: selection once more, over the old rules in their order and new ones between.

An old rule costs nothing and stays unless it does harm; a new one must pay for its size.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from rulegen.data.encoded import EncodedTable
from rulegen.engine.metrics.aim import OperatingPoint
from rulegen.engine.table.bitsets import first_holding
from rulegen.engine.table.coverage import Coverage
from rulegen.learner import tuning
from rulegen.learner.aims.operating_point import (
    Tradeoff,
    operating_point,
    search_weights,
    tradeoff_of,
)
from rulegen.learner.assembly import is_fixed
from rulegen.learner.maintain.candidates import (
    Candidate,
    NewRules,
    guard_candidates,
    learn_candidates,
    size_of,
)
from rulegen.learner.maintain.goal import Line, class_code
from rulegen.learner.maintain.summary import accuracy_of, confusion_of, lost_classes
from rulegen.learner.pipeline import learn_rules
from rulegen.learner.select.search import NO_LIMIT, Pool, Selection, select
from rulegen.learner.steering.narrowing import narrow_task
from rulegen.learner.task import Task
from rulegen.learner.tree.covers import Covers, Words, join_covers, weigh_covers
from rulegen.model.conditions import size
from rulegen.model.measures import smoothed
from rulegen.model.statements import Default, Rule
from rulegen.plan.lowering import predicate
from rulegen.plan.steps import Predicate
from rulegen.support.arrays import Array
from rulegen.support.display import and_text, percent

_NEVER = 1e12  # the harm at which a user's own rule would go


class Proposal(NamedTuple):
    """A list for the goal."""

    lines: list[Line]
    default: Default | None


class OldList(NamedTuple):
    """The list that is revised. Its lines go by their places in the file."""

    lines: list[Line]  # less the learned rules that break a limit
    default: Default | None
    staying: set[int | None]  # the lines that may not go
    keeps_default: bool
    tests: Mapping[int | None, Predicate]  # as the file reads them


def reselect_rules(
    old: OldList,
    task: Task,
    is_free: Array,
    is_allowed: Callable[[Rule], bool],
    classes_to_hold: Array | None,
) -> tuple[Proposal, list[str]]:
    """`is_free` marks the rows that no fixed rule decides.

    If the file's aim is unknown, `classes_to_hold` are what it gave the rows, and none of those
    classes is given up.
    """
    rows = np.flatnonzero(is_free)
    if len(np.unique(task.labels[rows])) < 2:  # no tree could grow on these alone
        rows = np.arange(task.table.height)
    new, point, rivals = learn_candidates(task, rows), operating_point(task), []
    if point:
        rivals = [_learn_afresh(old, task)]
        # Besides those rules, and with no exceptions to the rules that flag the class.
        fresh = (Candidate(rule, size_of(rule)) for rule, place in rivals[0].lines if place is None)
        barred = old.default.outcome if old.default and old.default.outcome != point.label else None
        offered = [found for found in (*new.candidates, *fresh) if found.rule.outcome != barred]
        new = new._replace(candidates=offered)
    task.progress("weighing old rules against new ones")
    search = Reselection(old, new, task, is_allowed)
    best = search.propose_within([point], *rivals) if point else search.propose()
    if classes_to_hold is not None and (
        lost := lost_classes(task, classes_to_hold, search.classes_by(best))
    ):
        recalls = and_text([f"{held.label} at {percent(held.bound)}" for held in lost])
        return search.propose_within(lost), [
            "the file does not record its aim, and plain accuracy would lose most of a class, so "
            f"the recall was held for {recalls}; state the aim with --balance, --cost, "
            "--min-recall, --max-rate, or --no-balance for plain accuracy"
        ]
    return best, []


def _learn_afresh(old: OldList, task: Task) -> Proposal:
    """The lines that must stay, and below them what `learn` gives for the rows that they leave."""
    lines, default = [line for line in old.lines if line.place in old.staying], old.default
    taken = [(old.tests[place], class_code(rule, task)) for rule, place in lines]
    found = learn_rules(narrow_task(task, taken)).lists[task.target.name]
    lines += [Line(Rule(rule.condition, rule.concludes, rule.outcome)) for rule in found.rules]
    if default and found.default and not old.keeps_default:
        default = replace(default, outcome=found.default.outcome)
    return Proposal(lines, default)


class Reselection:
    def __init__(
        self, old: OldList, new: NewRules, task: Task, is_allowed: Callable[[Rule], bool]
    ) -> None:
        self._old, self._new, self._task = old, new, task
        self._coverage = Coverage(task.table)
        fixed = [n for n, line in enumerate(old.lines) if is_fixed(line.rule)]
        self._below_fixed = fixed[-1] + 1 if fixed else 0
        self._first_free = next((n for n, at in enumerate(fixed) if n != at), len(fixed))
        passed = [old.lines[n].rule for n in fixed[self._first_free :]]
        candidates = [*new.candidates, *guard_candidates(new.candidates, passed, task, is_allowed)]
        self._lines = [*old.lines, *(Line(candidate.rule) for candidate in candidates)]
        harms = [_NEVER if place in old.staying else tuning.REMOVAL_HARM for _, place in old.lines]
        self._sizes = np.array([*(-harm for harm in harms), *(c.size for c in candidates)])
        self._labels = np.array([class_code(rule, task) for rule, _ in self._lines], np.int32)
        self._totals = new.words.weights * np.bitwise_count(new.words.used.view(np.uint64))
        self._covers = self._find_covers([None] * len(old.lines) + [c.cover for c in candidates])

    def _find_covers(self, known: Sequence[int | None]) -> Covers:
        """`known` has each line's place among the covers that came with the new rules, if any."""
        others = [line for line, place in zip(self._lines, known, strict=True) if place is None]
        covers = _covers(self._predicates(others), self._task.table, self._new.words)
        if self._new.covers:
            covers = join_covers(covers, self._new.covers)
        in_turn = count()
        places = [next(in_turn) if place is None else len(others) + place for place in known]
        return covers._replace(spans=covers.spans[places])

    def classes_by(self, proposal: Proposal) -> Array:
        """For each row of the task; negative if it gets none."""
        task, holding = self._task, self._coverage.where_each(self._predicates(proposal.lines))
        last = class_code(proposal.default, task) if proposal.default else -1
        codes = np.array([*(class_code(rule, task) for rule, _ in proposal.lines), last])
        return codes.take(first_holding(holding, task.table.height))

    def _predicates(self, lines: Sequence[Line]) -> list[Predicate]:
        columns, old = self._task.table.columns, self._old.tests
        return [old.get(place) or predicate(rule.condition, columns) for rule, place in lines]

    def propose(self, emphasised: Sequence[int] = (), factor: float = 1.0) -> Proposal:
        """With the rows of some classes weighing so many times as much, the default stays."""
        words, task, old = self._new.words, self._task, self._old
        factors = np.where(np.isin(words.labels, emphasised), factor, 1.0)
        # The price follows the noise, which grows with the spread of the weights.
        price = self._new.price * np.average(factors**2, weights=self._totals) ** 0.5
        words = words._replace(weights=words.weights * factors)
        offered, sizes = self._offers(words, bool(emphasised))
        covers = self._covers._replace(spans=self._covers.spans[offered])
        pool = Pool(covers, self._labels[offered], sizes * price)

        start, most = np.flatnonzero(offered < len(old.lines)), task.options.max_rules
        defaults = [class_code(old.default, task) if old.default else -1]
        if old.default and not old.keeps_default and not emphasised:
            commonest = np.argsort(-np.bincount(words.labels, self._totals), kind="stable")
            defaults += commonest[:2].tolist()
        found = [
            select(pool, words, label, start, NO_LIMIT if most is None else most, tuning.PASSES)
            for label in dict.fromkeys(defaults)
        ]

        def cost(selection: Selection) -> float:
            own = sizes[selection.chosen]
            # By itself a new default costs less than a rule, or a rule would be added to mimic it.
            switch = tuning.NEW_DEFAULT_PRICE if (own > 0).any() else 1.0
            switch *= selection.default != defaults[0]
            return float(selection.errors / price + own[own > -_NEVER].sum() + switch)

        best = min(found, key=cost)
        lines = [self._lines[index] for index in dict.fromkeys(offered[best.chosen].tolist())]
        if old.default is None or best.default == defaults[0]:
            return Proposal(lines, old.default)
        return Proposal(lines, replace(old.default, outcome=task.target.categories[best.default]))

    def propose_within(self, points: Sequence[OperatingPoint], *rivals: Proposal) -> Proposal:
        """Weight the classes up or down until the bounds are just met. The old rules compete."""
        task, is_recall = self._task, points[0].is_recall
        labels = [task.class_code(point.label) for point in points]
        tradeoffs = [tradeoff_of(task, point) for point in points]
        is_named = np.isin(task.labels, labels)
        old, most = Proposal(self._old.lines, self._old.default), task.options.max_rules
        was_right = self.classes_by(old) == task.labels
        weights = np.ones(task.table.height) if task.row_weights is None else task.row_weights
        weights = weights if is_recall else weights * is_named  # the rows that the cost is about
        tried: list[tuple[tuple[float, bool, float], Proposal]] = []

        def try_proposal(proposal: Proposal) -> bool:
            given = self.classes_by(proposal)
            confusion = confusion_of(task, given)
            # The old rules were not fitted to these rows, so they need no margin.
            n_fitted = sum(size(rule.condition) for rule, place in proposal.lines if place is None)
            shortfall = max(t.shortfall(*t.shares_in(confusion), n_fitted) for t in tradeoffs)
            missed = np.average(is_named & (given != task.labels), weights=task.row_weights)
            if is_recall:
                cost = 1 - accuracy_of(task, given) + self._price_of(proposal)
            else:
                # As in learning, it is a share of the class, or a rare one is not worth a rule. At
                # the bound, one more row caught is also one alarm fewer, so it pays twice.
                cost = (missed + self._price_of(proposal) / 2) / (tradeoffs[0].prevalence or 1)
            cost += tuning.MARGIN_WORTH * shortfall
            # New rules were chosen on these rows, so they must win by a standard error.
            changed = weights[(given == task.labels) != was_right]
            cost += np.linalg.norm(changed) / (weights.sum() or 1)
            beyond_bound = max(0.0, *(-point.slack(confusion) for point in points))
            # A list that gives every row one class is the last resort for meeting a bound.
            tried.append(((beyond_bound, not proposal.lines, cost), proposal))
            finds_all = not missed
            return finds_all or (shortfall == 0) == is_recall

        try_proposal(old if most is None or len(old.lines) <= most else self.propose())
        for rival in rivals:
            try_proposal(rival)
        if is_recall and (most is None or len(old.lines) < most):
            try_proposal(self._add_best_rule(old, labels[0], tradeoffs[0]))
        search_weights(
            lambda weight: try_proposal(self.propose(labels, weight)),
            1.0,
            tuning.REVISING_BISECTIONS,
            may_fall=not is_recall,
        )
        return min(tried, key=lambda pair: pair[0])[1]

    def _add_best_rule(self, old: Proposal, label: int, tradeoff: Tradeoff) -> Proposal:
        """With the one new rule that meets a recall at the least cost, if any does.

        Under a class weight, selection jumps from too few rows to nearly all of them.
        """
        words, given = self._new.words, self.classes_by(old)
        recall, alarm_rate = tradeoff.shares_in(confusion_of(self._task, given))
        is_left = np.packbits(given[words.rows] != label, bitorder="little").view(np.int64)
        words = words._replace(used=words.used & is_left)
        left = words.weights * np.bitwise_count(words.used.view(np.uint64))
        cleared, missed = np.bincount(words.labels == label, left, 2)
        new = len(old.lines) + np.arange(len(self._new.candidates))
        new = new[self._labels[new] == label]
        if not (cleared and missed and len(new)):
            return old
        covers = self._covers._replace(bits=self._covers.bits & is_left[self._covers.places])
        weighed = np.empty((len(self._lines), 3))
        weigh_covers(covers, self._labels, words, len(words.used), weighed)
        caught, matched, _ = weighed[new].T
        costs = tradeoff.cost(
            recall + (1 - recall) * caught / missed,
            alarm_rate + (1 - alarm_rate) * (matched - caught) / cleared,
            self._sizes[new],
            self._sizes[new] * self._new.price / self._totals.sum(),
        )
        if costs.min() == np.inf:
            return old
        top, best = self._below_fixed, self._lines[new[costs.argmin()]]
        return old._replace(lines=[*old.lines[:top], best, *old.lines[top:]])

    def _price_of(self, proposal: Proposal) -> float:
        """Of its changes, as a share of the rows."""
        added = [rule for rule, place in proposal.lines if place is None]
        n_removed = len(self._old.lines) - (len(proposal.lines) - len(added))
        prices = sum(map(size_of, added)) + tuning.REMOVAL_HARM * n_removed
        prices += tuning.NEW_DEFAULT_PRICE * (proposal.default != self._old.default)
        return float(prices * self._new.price / self._totals.sum())

    def _offers(self, words: Words, is_bounded: bool) -> tuple[Array, Array]:
        """Places in `_lines`, in the order in which they would stand, and their sizes.

        A new rule is offered below the last fixed one: where its accuracy puts it and, to overrule
        the user's own rules or to meet a bound, on top. With its guard it is offered above the
        first old rule that is not fixed.
        """
        weighed = np.empty((len(self._lines), 3))
        weigh_covers(self._covers, self._labels, words, len(words.used), weighed)
        accuracies = np.asarray(smoothed(*weighed[:, :2].T))
        n_old, top = len(self._old.lines), self._below_fixed
        old, new, above = np.split(
            np.arange(len(weighed)), [n_old, n_old + len(self._new.candidates)]
        )
        lowest_yet = np.minimum.accumulate(accuracies[top:n_old])
        slots = top + np.searchsorted(-lowest_yet, -accuracies[new], side="right")
        has_own = any(place in self._old.staying for _, place in self._old.lines[top:])
        promoted = new[(slots > top) & (has_own or is_bounded)]
        offered = np.concatenate([old, new, promoted, above])
        places = [
            old + 0.5,
            slots,
            np.full(len(promoted), top),
            np.full(len(above), self._first_free),
        ]
        sizes = self._sizes[offered]
        sizes[n_old + len(new) :] += tuning.PROMOTION_PRICE
        order = np.lexsort((offered, -accuracies[offered], np.concatenate(places)))
        return offered[order], sizes[order]


def _covers(predicates: Sequence[Predicate], table: EncodedTable, words: Words) -> Covers:
    coverage = Coverage(table.take(words.rows))
    places, bits = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
    for held in predicates:
        rows = coverage.where(held).view(np.int64) & words.used
        places.append(np.flatnonzero(rows).astype(np.int32))
        bits.append(rows[places[-1]])
    ends = np.cumsum([len(found) for found in places])
    return Covers(
        np.column_stack([ends[:-1], ends[1:]]), np.concatenate(places), np.concatenate(bits)
    )

"""Selection once more, over the old rules in their order and freshly learned ones between them.

An old rule costs nothing and stays unless it does harm; a new one must pay for its size.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.data.encoded import EncodedTable
from rulegen.engine.table.bitsets import first_holding
from rulegen.engine.table.coverage import Coverage
from rulegen.learner import tuning
from rulegen.learner.maintain.candidates import NewRules, guarded, size_of
from rulegen.learner.maintain.goal import class_code, is_fixed
from rulegen.learner.select.search import NO_LIMIT, Pool, Selection, select
from rulegen.learner.task import Task
from rulegen.learner.tree.covers import Covers, Words, weigh_covers
from rulegen.model.measures import smoothed
from rulegen.model.statements import Default, Rule
from rulegen.plan.lowering import predicate
from rulegen.plan.steps import Predicate
from rulegen.support.arrays import Array

_NEVER = 1e12  # the harm at which a user's own rule would go


class Proposal(NamedTuple):
    """A list for the goal. Rules that stay are the very objects of the old file."""

    rules: list[Rule]
    default: Default | None


class Reselection:
    """`staying` has the ids of what may not go, and `lowered` the old rules' predicates by id."""

    def __init__(
        self,
        old: Proposal,
        staying: set[int],
        lowered: Mapping[int, Predicate],
        new: NewRules,
        task: Task,
    ) -> None:
        self.old, self._staying, self._lowered, self._new, self._task = (
            old,
            staying,
            lowered,
            new,
            task,
        )
        self._coverage = Coverage(task.table)
        fixed = [place for place, rule in enumerate(old.rules) if is_fixed(rule)]
        self._below_fixed = fixed[-1] + 1 if fixed else 0
        self._first_free = next((n for n, place in enumerate(fixed) if n != place), len(fixed))
        passed = [old.rules[place] for place in fixed[self._first_free :]]
        candidates = [*new.candidates, *guarded(new.candidates, passed, task)]
        self._rules = [*old.rules, *(candidate.rule for candidate in candidates)]
        gains = [-_NEVER if id(rule) in staying else -tuning.REMOVAL_HARM for rule in old.rules]
        self._sizes = np.array([*gains, *(candidate.size for candidate in candidates)])
        self._labels = np.array([class_code(rule, task) for rule in self._rules], np.int32)
        self._totals = new.words.weights * np.bitwise_count(new.words.used.view(np.uint64))
        self._covers = _covers(self._predicates(self._rules), task.table, new.words)

    def classes_by(self, proposal: Proposal) -> Array:
        """For each row of the task; negative if it gets none."""
        task, holding = self._task, self._coverage.where_each(self._predicates(proposal.rules))
        last = class_code(proposal.default, task) if proposal.default else -1
        codes = np.array([*(class_code(rule, task) for rule in proposal.rules), last])
        return codes.take(first_holding(holding, task.table.height))

    def _predicates(self, rules: Sequence[Rule]) -> list[Predicate]:
        columns = self._task.table.columns
        return [self._lowered.get(id(rule)) or predicate(rule.condition, columns) for rule in rules]

    def proposal(self, emphasised: Sequence[int] = (), factor: float = 1.0) -> Proposal:
        """With the rows of some classes weighing so many times as much, the default stays."""
        words, task, old = self._new.words, self._task, self.old
        factors = np.where(np.isin(words.labels, emphasised), factor, 1.0)
        # The price follows the noise, which grows with the spread of the weights.
        price = self._new.price * np.average(factors**2, weights=self._totals) ** 0.5
        words = words._replace(weights=words.weights * factors)
        offered, sizes = self._offers(words)
        covers = self._covers._replace(spans=self._covers.spans[offered])
        pool = Pool(covers, self._labels[offered], sizes * price)

        start, most = np.flatnonzero(offered < len(old.rules)), task.options.max_rules
        defaults = [class_code(old.default, task) if old.default else -1]
        if old.default and id(old.default) not in self._staying and not emphasised:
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
        rules = [self._rules[index] for index in dict.fromkeys(offered[best.chosen].tolist())]
        if old.default is None or best.default == defaults[0]:
            return Proposal(rules, old.default)
        return Proposal(rules, replace(old.default, outcome=task.target.categories[best.default]))

    def replaced_by(self, other: Proposal) -> Proposal:
        """The old list with another in place of all that may go."""
        rules, default = self.old
        kept = [rule for rule in rules if id(rule) in self._staying]
        if (
            default
            and id(default) not in self._staying
            and other.default
            and other.default.outcome != default.outcome
        ):
            default = replace(default, outcome=other.default.outcome)
        return Proposal([*kept, *other.rules][: self._task.options.max_rules], default)

    def price_of(self, proposal: Proposal) -> float:
        """Of its changes, as a share of the rows."""
        old, new = ({id(rule): rule for rule in found.rules} for found in (self.old, proposal))
        prices = sum(size_of(new[key]) for key in new.keys() - old.keys())
        prices += tuning.REMOVAL_HARM * len(old.keys() - new.keys())
        prices += tuning.NEW_DEFAULT_PRICE * (proposal.default is not self.old.default)
        return float(prices * self._new.price / self._totals.sum())

    def _offers(self, words: Words) -> tuple[Array, Array]:
        """Places in `_rules`, in the order in which they would stand, and their sizes.

        A new rule is offered below the last fixed one: where its accuracy puts it, and on top.
        With its guard it is offered above the first old rule that is not fixed.
        """
        weighed = np.empty((len(self._rules), 3))
        weigh_covers(self._covers, self._labels, words, len(words.used), weighed)
        accuracies = np.asarray(smoothed(*weighed[:, :2].T))
        n_old, top = len(self.old.rules), self._below_fixed
        old, new, above = np.split(
            np.arange(len(weighed)), [n_old, n_old + len(self._new.candidates)]
        )
        lowest_yet = np.minimum.accumulate(accuracies[top:n_old])
        slots = top + np.searchsorted(-lowest_yet, -accuracies[new], side="right")
        promoted = new[slots > top]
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

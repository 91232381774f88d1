"""`monotone` and `missing_tests`, as limits on the tests that a candidate rule may have."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rulegen.learner.task import Task
from rulegen.learner.tree.binning import Bins, floor_to_grid
from rulegen.learner.tree.candidates import COLUMN, Candidates, without_tests
from rulegen.learner.tree.nodes import MASK_WORDS
from rulegen.model.conditions import Condition
from rulegen.model.options import Direction, LearnOptions
from rulegen.model.statements import Rule
from rulegen.plan.lowering import predicate
from rulegen.plan.steps import Among, Bound, IsMissing, atoms, names_of
from rulegen.support.arrays import Array

_DIRECTIONS = {"up": 1, "down": -1, None: 0}
_REVERSE: dict[Direction, Direction] = {"up": "down", "down": "up"}


@dataclass(frozen=True)
class Constraints:
    n_bins: Array  # [columns]
    directions: Array  # [columns]: 1 for up, -1 for down, 0 for free
    allows_missing: bool

    def for_list(self, rules: Candidates, task: Task) -> Candidates:
        """Under `monotone`, only rules for the positive class, less their wrong-way tests."""
        rules = rules if self.allows_missing else self.without_missing(rules)
        if not self.directions.any():
            return rules
        return without_tests(
            rules.take(rules.labels == task.positive), self._slopes(rules.tests) < 0
        )

    def for_points(self, rules: Candidates) -> Candidates:
        """The rules that are monotone if their points have the sign that `signs` gives."""
        rules = rules if self.allows_missing else self.without_missing(rules)
        if not self.directions.any():
            return rules
        slopes = rules.by_rule(self._slopes(rules.tests))
        return rules.take(slopes.min(axis=1) * slopes.max(axis=1) == 0)

    def signs(self, rules: Candidates) -> Array:
        if not self.directions.any():
            return np.zeros(len(rules.members))
        signs: Array = np.sign(rules.by_rule(self._slopes(rules.tests) * 1.0).sum(axis=1))
        return signs

    def _slopes(self, tests: Array) -> Array:
        """1 for a bound that passes at the end with more of the outcome, -1 at the other end."""
        columns = tests[:, COLUMN]
        last = self.n_bins[columns] - 1
        passes_last = tests[np.arange(len(tests)), last >> 6] >> (last & 63) & 1
        slopes: Array = (passes_last - (tests[:, 0] >> 1 & 1)) * self.directions[columns]
        return slopes

    def without_missing(self, rules: Candidates) -> Candidates:
        tests = rules.tests.copy()
        tests[:, 0] &= ~1
        passing = np.bitwise_count(tests[:, :MASK_WORDS].view(np.uint64)).sum(axis=1)
        only_asks_if_known = (passing == 0) | (passing == self.n_bins[tests[:, COLUMN]] - 1)
        return without_tests(rules._replace(tests=tests), only_asks_if_known)


def constraints_of(task: Task, bins: Bins) -> Constraints:
    directions = [_DIRECTIONS.get(task.options.monotone.get(c.name), 0) for c in task.inputs]
    return Constraints(bins.sizes, np.array(directions), task.options.missing_tests != "never")


def _directions_in(condition: Condition, task: Task) -> set[float]:
    """For each test of a monotone column, whether it holds at the end with more of the outcome.

    That is 1, or -1 for the other end, or NaN if it is not a bound.
    """
    found: set[float] = set()
    for atom in atoms(predicate(condition, task.table.columns)):
        for name in task.options.monotone.keys() & set(names_of(atom)):
            wanted = _DIRECTIONS[task.options.monotone[name]]
            if isinstance(atom, Bound):
                found.add(wanted if ">" in atom.op else -wanted)
            elif isinstance(atom, Among) and (ranks := task.table.columns[name].categories):
                steps = np.diff([int((rank in atom.values) != atom.negated) for rank in ranks])
                found.update((wanted * steps[steps != 0]).tolist())
            elif not isinstance(atom, IsMissing):
                found.add(math.nan)
    return found


def towards(task: Task, label: int) -> LearnOptions:
    """The same constraints, said of this class as the positive one."""
    options = replace(task.options, positive=task.target.categories[label])
    if not options.monotone or label == task.positive:
        return options
    return replace(options, monotone={n: _REVERSE[way] for n, way in options.monotone.items()})


def breach(rule: Rule, task: Task) -> str | None:
    """How a written rule goes against the steering, if it does."""
    options = task.options
    if options.monotone and _directions_in(rule.condition, task) - {effect_of(rule, task)}:
        return "goes against monotone"
    for atom in atoms(predicate(rule.condition, task.table.columns)):
        if others := [name for name in names_of(atom) if name not in (options.only or [name])]:
            return f"tests {others[0]!r}, which only leaves out"
        if isinstance(atom, IsMissing) and options.missing_tests == "never":
            return "tests for a blank, against missing_tests"
        if (
            isinstance(atom, Bound)
            and (grid := options.grid(atom.name))
            and floor_to_grid(np.array([atom.limit]), grid)[0] != atom.limit
        ):
            return f"cuts {atom.name!r} where cuts or step does not allow"
    return None


def effect_of(rule: Rule, task: Task) -> int:
    """1 if the rule favours the positive class or a higher quantity, -1 if the reverse, else 0."""
    if isinstance(rule.outcome, str):
        return 1 if task.class_code(rule.outcome) == task.positive else -1
    if not isinstance(rule.outcome, float):
        return 0
    return 1 if (rule.outcome >= 0) == (rule.sign == "+=") else -1

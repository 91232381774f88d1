"""`monotone` and `missing_tests`, as limits on the tests that a candidate rule may have."""

from dataclasses import dataclass, replace

import numpy as np

from rulegen.learner.task import Task
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.candidates import COLUMN, Candidates, tests_passing, without_tests
from rulegen.learner.tree.covers import Words, covers_of, weigh_covers
from rulegen.learner.tree.nodes import MASK_WORDS
from rulegen.model.options import Direction, LearnOptions
from rulegen.support.arrays import Array

_CLEAR_DEVIATIONS = 3.3  # the best of a column's cuts seldom reaches this by luck
_NEARLY = 0.9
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


def drop_stand_ins(rules: Candidates, bins: Bins, cells: Array, words: Words) -> Candidates:
    """The rules less their tests that only stand in for "is known", as `lab > 1` may.

    Where a blank tells of the class, a test must prove itself on the known values alone: the rows
    that it turns away must be clearly less often right for the rule than the others. They must also
    be mostly wrong, just as clearly, unless it is about the best cut that the column has.
    """
    cells = np.ascontiguousarray(cells[:, : len(words.rows)])  # without synthetic rows
    is_used = np.unpackbits(words.used.view(np.uint8), bitorder="little").view(np.bool_)
    is_telling = blanks_tell(cells[:, is_used] == 0, np.repeat(words.labels, 64)[is_used])
    if not is_telling.any():
        return rules
    while True:
        rules = rules.compact()  # now each test belongs to one rule
        owners, slots = np.nonzero(rules.by_rule(is_telling[rules.tests[:, COLUMN]]))
        suspects = rules.members[owners, slots]
        own, widened = rules.take(owners), rules.tests[suspects]
        n_bins = bins.sizes[widened[:, COLUMN], None]
        is_known = (np.arange(256) > 0) & (np.arange(256) < n_bins)
        widened[:, :COLUMN] = tests_passing(is_known, 0)[:, :COLUMN]
        members = own.members.copy()
        members[np.arange(len(owners)), slots] = len(own.tests) + np.arange(len(owners))
        wider = Candidates(np.concatenate([own.tests, widened]), members, own.labels)
        inside = _tally(own, cells, words)
        right_weight, weight, correct, rows = _tally(wider, cells, words) - inside
        clarity, columns = _deviations(inside[2], inside[3], correct, rows), widened[:, COLUMN]
        best = np.zeros(len(cells))
        np.maximum.at(best, columns, clarity)
        standard_error = 0.5 / np.sqrt(np.maximum(rows, 1))
        is_mostly_wrong = right_weight < weight * (0.5 - _CLEAR_DEVIATIONS * standard_error)
        is_needed = is_mostly_wrong | (clarity >= _NEARLY * best[columns])
        is_dropped = np.zeros(len(rules.tests), np.bool_)
        is_dropped[suspects] = ~(is_needed & (clarity > _CLEAR_DEVIATIONS))
        if not is_dropped.any():
            return rules
        rules = without_tests(rules, is_dropped)


def blanks_tell(is_blank: Array, labels: Array) -> Array:
    """For each column of bool[columns, rows], whether some class is commoner where it is blank."""
    n_blank, is_telling = is_blank.sum(axis=1), np.zeros(len(is_blank), np.bool_)
    for label in np.unique(labels):
        own, total = is_blank[:, labels == label].sum(axis=1), np.count_nonzero(labels == label)
        is_telling |= np.abs(_deviations(own, n_blank, total - own, len(labels) - n_blank)) > 2
    return is_telling


def _tally(rules: Candidates, cells: Array, words: Words) -> Array:
    """By rule: the weight that it is right about and that it matches; then the same in rows."""
    covers, n_words = covers_of(rules, cells, words.used), len(words.used)
    weighed, counted = np.empty((2, len(rules.labels), 3))
    weigh_covers(covers, rules.labels, words, n_words, weighed)
    weigh_covers(covers, rules.labels, words._replace(weights=np.ones(n_words)), n_words, counted)
    return np.array([weighed[:, 0], weighed[:, 1], counted[:, 0], counted[:, 1]])


def _deviations(hits: Array, rows: Array, other_hits: Array, other_rows: Array) -> Array:
    """By how many standard errors the first share exceeds the second; 0 if one has no rows."""
    total, all_hits = rows + other_rows * 1.0, hits + other_hits
    variance = all_hits * (total - all_hits) * rows * other_rows / np.maximum(total, 1)
    found: Array = (hits * other_rows - other_hits * rows) / np.sqrt(np.maximum(variance, 1e-9))
    return found


def constraints_of(task: Task, bins: Bins) -> Constraints:
    directions = [_DIRECTIONS.get(task.options.monotone.get(c.name), 0) for c in task.inputs]
    return Constraints(bins.sizes, np.array(directions), task.options.missing_tests != "never")


def towards(task: Task, label: int) -> LearnOptions:
    """The same constraints, said of this class as the positive one."""
    options = replace(task.options, positive=task.target.categories[label])
    if not options.monotone or label == task.positive:
        return options
    return replace(options, monotone={n: _REVERSE[way] for n, way in options.monotone.items()})

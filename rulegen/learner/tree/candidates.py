"""Rules in terms of bins, many at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulegen.learner import tuning
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.nodes import MASK_WORDS
from rulegen.support.arrays import Array

TEST_WORDS = MASK_WORDS + 1  # a test is the set of bins that pass, then its column
COLUMN = MASK_WORDS
_ODD = 2 * np.random.default_rng(0).integers(1 << 62, size=2 * TEST_WORDS) + 1


def passing_bins(tests: Array) -> Array:
    """bool[tests, 256]"""
    octets = tests[:, :COLUMN].astype("<i8").view(np.uint8)
    return np.unpackbits(octets, axis=1, bitorder="little").view(np.bool_)


def tests_passing(passing: Array, column: int) -> Array:
    words = np.packbits(passing, axis=1, bitorder="little").view("<i8")
    return np.column_stack([words, np.full(len(words), column)])


class Candidates(NamedTuple):
    tests: Array  # int64[any, TEST_WORDS]; rules may share them
    members: Array  # int32[rules, longest + 1]: each rule's tests, then -1
    labels: Array  # int32[rules]

    @property
    def lengths(self) -> Array:
        counts: Array = (self.members >= 0).sum(axis=1)
        return counts

    def take(self, chosen: Array) -> "Candidates":
        return Candidates(self.tests, self.members[chosen], self.labels[chosen])

    def by_rule(self, of_tests: Array) -> Array:
        """Like `members`, with each test's figure in its place, and 0 after a rule's last."""
        figures: Array = np.append(of_tests, 0)[self.members]
        return figures

    def compact(self) -> "Candidates":
        """Without the tests that no rule has."""
        is_used = self.members >= 0
        members = np.where(is_used, np.cumsum(is_used).reshape(is_used.shape) - 1, -1)
        return Candidates(self.tests[self.members[is_used]], members.astype(np.int32), self.labels)


def single_tests(tests: Array, label: int) -> Candidates:
    """A rule for each test."""
    members = np.column_stack([np.arange(len(tests)), np.full(len(tests), -1)]).astype(np.int32)
    return Candidates(tests, members, np.full(len(tests), label, np.int32))


def join_candidates(groups: Sequence[Candidates]) -> Candidates:
    members = np.full(
        (sum(len(group.labels) for group in groups), max(g.members.shape[1] for g in groups)),
        -1,
        np.int32,
    )
    n_rules = n_tests = 0
    for group in groups:
        size, width = group.members.shape
        place = members[n_rules : n_rules + size, :width]
        np.add(group.members, n_tests, out=place, where=group.members >= 0)
        n_rules, n_tests = n_rules + size, n_tests + len(group.tests)
    tests = np.concatenate([group.tests for group in groups])
    return Candidates(tests, members, np.concatenate([group.labels for group in groups]))


class Traits(NamedTuple):
    fingerprints: Array  # int64, equal for rules with the same tests and class
    sizes: Array  # float64, in conditions


def traits(rules: Candidates, bins: Bins) -> Traits:
    tests, columns = rules.tests, rules.tests[:, COLUMN]
    hashes = tests.view(np.uint32) @ _ODD
    hashes = (hashes ^ hashes >> 32) * _ODD[0]  # or sums of different tests could agree
    n_values, passes_missing = bins.sizes[columns] - 1, tests[:, 0] & 1
    inside = np.bitwise_count(tests[:, :COLUMN].view(np.uint64)).sum(axis=1, dtype=int)
    inside -= passes_missing
    listed = np.minimum(inside, n_values - inside)
    if len(grouped := np.flatnonzero(bins.listed[columns, 1])):
        named = bins.listed[columns[grouped]]
        within = named.sum(axis=1, where=passing_bins(tests[grouped]))
        listed[grouped] = np.minimum(within, named.sum(axis=1) - within)
    further = np.maximum(listed - 1, 0)
    sizes = 1 + tuning.OR_MISSING_SIZE * passes_missing * (inside > 0)
    sizes += tuning.LISTED_BIT_SIZE * np.log2(n_values.clip(1)) * further * ~bins.ordered[columns]
    return Traits(
        rules.by_rule(hashes).sum(axis=1) + rules.labels,
        rules.by_rule(sizes).sum(axis=1) + tuning.RULE_SIZE,
    )


def without_tests(rules: Candidates, is_dropped: Array) -> Candidates:
    """The rules less some tests, and less those rules that then have none."""
    is_gone = np.append(is_dropped, True)[rules.members]
    order = np.argsort(is_gone, axis=1, kind="stable")
    members = np.take_along_axis(np.where(is_gone, np.int32(-1), rules.members), order, axis=1)
    return rules._replace(members=members).take(members[:, 0] >= 0)

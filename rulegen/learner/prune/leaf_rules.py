"""Pruning the rules of a tree's leaves, on the rows that were held out of its growing."""

from typing import NamedTuple

import numpy as np

from rulegen.learner import tuning
from rulegen.learner.bits import integer
from rulegen.learner.prune.preconditions import PruningPath, new_path, prune_rule
from rulegen.learner.task import Task
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.candidates import Candidates, join_candidates
from rulegen.learner.tree.covers import Words, narrow, pack_rows
from rulegen.learner.tree.forest import Forest
from rulegen.learner.tree.nodes import MAX_DEPTH
from rulegen.learner.workers import Each
from rulegen.support.arrays import Array
from rulegen.support.jit import inner, kernel


class _Tested(NamedTuple):
    """The validation rows that pass some tests, kept in slots from one rule to the next."""

    holds: Array  # int64[slots, words]
    test_in: Array  # int64[slots]: the test that each slot holds, or -1
    slot_of: Array  # int64[longest]: the slot of each test of the rule in hand
    all_words: Array


def prune_forest(
    task: Task, bins: Bins, forest: Forest, leaves: list[Candidates], each: Each
) -> Candidates:
    """The pruned rules of all the trees. `leaves` has each tree's own."""
    longest = min(task.options.max_conditions or MAX_DEPTH, MAX_DEPTH)
    earlier = MAX_DEPTH if forest.rows_each < tuning.FEW_ROWS else tuning.EARLIER_STEPS

    def prune_tree(number: int) -> Candidates:
        validation = pack_rows(*forest.validation[number])
        return prune_leaves(bins, leaves[number], validation, longest, earlier)

    return join_candidates(list(each(prune_tree, range(len(leaves)))))


def prune_leaves(
    bins: Bins, rules: Candidates, validation: Words, longest: int, earlier: int = 0
) -> Candidates:
    """Each rule pruned to `longest` tests or fewer, and as it was up to `earlier` drops before."""
    (n_rules, width), n_words = rules.members.shape, len(validation.used)
    most = n_rules * min(earlier + 1, width)
    found = Candidates(rules.tests, np.full((most, width), -1, np.int32), np.empty(most, np.int32))
    tested = _Tested(
        np.empty((width, n_words), np.int64),
        np.full(width, -1),
        np.empty(width, np.int64),
        np.arange(n_words, dtype=np.int32),
    )
    cells, path = bins.cells.take(validation.rows, axis=1), new_path(width, n_words)
    size, length = _prune_each(rules, cells, validation, longest, earlier, tested, path, found)
    return Candidates(rules.tests, found.members[:size, : length + 1], found.labels[:size])


@kernel
def _prune_each(
    rules: Candidates,
    cells: Array,
    validation: Words,
    longest: int,
    earlier: int,
    tested: _Tested,
    path: PruningPath,
    found: Candidates,
) -> tuple[int, int]:
    """Fill `found`; return the number of its rules and the length of the longest."""
    size, longest_found = 0, 0
    for rule in range(len(rules.labels)):
        members, label = rules.members[rule], integer(rules.labels[rule])
        n_tests = _run_tests(rules.tests, members, cells, validation.used, tested)
        slots = tested.slot_of[:n_tests]
        n_kept = n_tests - prune_rule(tested.holds, slots, label, validation, 1.0, longest, path)
        # Each longer version begins as the one before it, which spares work in covering rows.
        for length in range(n_kept, min(n_kept + earlier, n_tests, longest) + 1):
            for place in range(length):
                last_dropped_first = path.dropped[n_tests - 1 - place]
                found.members[size, place] = members[last_dropped_first]
            found.labels[size] = label
            size, longest_found = size + 1, max(longest_found, length)
    return size, longest_found


@inner
def _run_tests(tests: Array, members: Array, cells: Array, used: Array, tested: _Tested) -> int:
    """Put the rows that pass each of a rule's tests in a slot; return the number of tests.

    Slots count from the root, so those that the rule shares with the one before are filled already.
    """
    n_tests = 0
    while members[n_tests] >= 0:
        n_tests += 1
    for place in range(n_tests):
        slot, test = n_tests - 1 - place, members[place]
        tested.slot_of[place] = slot
        if tested.test_in[slot] != test:
            narrow(tests[test], cells, tested.all_words, used, len(used), tested.holds[slot])
            tested.test_in[slot] = test
    return n_tests

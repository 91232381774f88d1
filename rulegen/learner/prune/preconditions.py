"""Dropping a rule's preconditions by its accuracy on validation rows (Mitchell, 1997, 3.7.1.2).

Preconditions are bitsets here, so this serves learned and hand-written rules alike.
"""

from typing import NamedTuple

import numpy as np

from rulegen.learner.bits import at, popcount
from rulegen.learner.tree.covers import Words
from rulegen.support.arrays import Array
from rulegen.support.jit import inner, kernel

_TIE = 1e-12


class PruningPath(NamedTuple):
    """A rule shortened one precondition at a time, each time by the best single drop."""

    dropped: Array  # int64[n]: preconditions in the order of dropping; the last is never dropped
    # float64[n, n + 1, 2], for each step: the correct and the matched weight without each
    # remaining precondition, and, at index n, with all of them.
    scores: Array
    failures: Array  # int64[3, words], working memory


def new_path(longest: int, n_words: int) -> PruningPath:
    return PruningPath(
        np.empty(longest, np.int64),
        np.empty((longest, longest + 1, 2)),
        np.empty((3, n_words), np.int64),
    )


@inner
def accuracy(correct: float, matched: float, smoothing: float) -> float:
    return (correct + smoothing) / (matched + 2 * smoothing) if matched + smoothing else 0.0


@kernel
def prune_rule(
    holds: Array,
    tests: Array,
    label: int,
    words: Words,
    smoothing: float,
    longest: int,
    path: PruningPath,
) -> int:
    """Drop preconditions while accuracy gets no worse; a tie drops the earlier one.

    holds     : int64[any, words], the validation rows on which each test holds
    tests     : int64[n], the rule's preconditions, as rows of `holds`
    smoothing : 0 for raw accuracy, under which a rule that matches nothing stays whole;
                1 for Laplace's
    longest   : drops go on, whatever they cost, until no more preconditions than this remain

    Fills `path` with places in `tests`. Returns the number of drops.
    """
    n, dropped, step = len(tests), path.dropped, 0
    for place in range(n):
        dropped[place] = place
    while True:
        scores = path.scores[step]
        _score_drops(holds, tests, dropped[step:n], label, words, path.failures, scores)
        best, best_place = -1.0, step
        for place in range(step, n):
            found = accuracy(scores[dropped[place], 0], scores[dropped[place], 1], smoothing)
            if found > best + _TIE:
                best, best_place = found, place
        is_worse = best < accuracy(scores[n, 0], scores[n, 1], smoothing) - _TIE
        stops = step == n - 1 or is_worse or scores[n, 1] + smoothing == 0
        if stops and n - step <= longest:
            return step
        for place in range(best_place, step, -1):
            dropped[place], dropped[place - 1] = dropped[place - 1], dropped[place]
        step += 1


@inner
def _score_drops(
    holds: Array,
    tests: Array,
    remaining: Array,
    label: int,
    words: Words,
    failures: Array,
    scores: Array,
) -> None:
    """Score all single drops at once: each gains just the rows that fail it and nothing else."""
    once, twice, near, n = failures[0], failures[1], failures[2], len(tests)
    for word in range(len(once)):
        once[word] = twice[word] = ~words.used[word]
    for place in remaining:
        passed = holds[tests[place]]
        for word in range(len(once)):
            twice[word] |= once[word] & ~passed[word]
            once[word] |= ~passed[word]
    n_near = 0  # the words in which some row fails at most one test
    for word in range(len(once)):
        near[at(n_near)] = word
        n_near += twice[word] != -1
    correct, matched = _weigh_outside(once, twice, near[:n_near], label, words)
    scores[n, 0], scores[n, 1] = correct, matched
    for place in remaining:
        gained = _weigh_outside(holds[tests[place]], twice, near[:n_near], label, words)
        scores[place, 0], scores[place, 1] = correct + gained[0], matched + gained[1]


@inner
def _weigh_outside(
    rows: Array, others: Array, near: Array, label: int, words: Words
) -> tuple[float, float]:
    """The correct and the whole weight of the rows in neither set, within the words `near`."""
    correct, matched = 0.0, 0.0
    for entry in range(len(near)):
        word = at(near[entry])
        weight = words.weights[word] * popcount(~(rows[word] | others[word]))
        correct, matched = correct + weight * (words.labels[word] == label), matched + weight
    return correct, matched

"""Chosen rules with one test changed a little, for a further round of selection."""

import numpy as np

from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.candidates import (
    COLUMN,
    Candidates,
    passing_bins,
    single_tests,
    tests_passing,
)
from rulegen.support.arrays import Array

_BINS = np.arange(256)
_NEAR = np.outer(2 ** np.arange(6), [1, -1]).ravel()
ANY_MOVE = np.delete(np.arange(-255, 256), 255)
_BELOW = tests_passing(np.arange(257)[:, None] > _BINS, 0)  # [n]: the bins under n pass


def every_cut(bins: Bins, has_missing: Array, label: int) -> Candidates:
    """A rule for each side of each cut, with and without any missing values."""
    column, cut = np.nonzero(bins.ordered[:, None] & (_BINS > 1) & (bins.sizes[:, None] > _BINS))
    sides = [_BELOW[cut] ^ _BELOW[1], _BELOW[cut] ^ _BELOW[bins.sizes[column]]]
    tests = np.concatenate(sides)
    tests[:, COLUMN] = np.tile(column, 2)
    with_missing = tests[has_missing[tests[:, COLUMN]]] | _BELOW[1]
    return single_tests(np.concatenate([tests, with_missing]), label)


def variants(
    rules: Candidates, bins: Bins, has_missing: Array, moves: Array = _NEAR, reach: float = 1.0
) -> Candidates:
    """Each rule with one bin let in or out, or one cut moved, or one test dropped.

    A cut moves by two bins at most, or by the share `reach` of its column's bins if that is more.
    """
    rule, place = np.nonzero(rules.members >= 0)
    own = rules.tests[rules.members[rule, place]]
    passing, columns = passing_bins(own), own[:, COLUMN]
    sizes, is_ordered = bins.sizes[columns, None], bins.ordered[columns, None]

    may_flip = (sizes > _BINS) & ~is_ordered
    may_flip[:, 0] = has_missing[columns]
    leaves_no_test = ~passing & (passing.sum(axis=1, keepdims=True) == sizes - 1)
    flipped, found = np.nonzero(may_flip & ~leaves_no_test)
    flips = own[flipped] ^ _BELOW[found] ^ _BELOW[found + 1]

    n_known = passing[:, 1:].sum(axis=1, keepdims=True)
    cuts = np.where(passing[:, 1:2], 1 + n_known, sizes - n_known)
    is_cut = is_ordered & (n_known > 0)
    is_near = np.abs(moves) <= np.maximum(reach * sizes, 2)
    moved, move = np.nonzero(is_cut & is_near & (cuts + moves > 1) & (cuts + moves < sizes))
    shifts = own[moved] ^ _BELOW[cuts[moved, 0]] ^ _BELOW[cuts[moved, 0] + moves[move]]

    # The changed test goes last, so that its variants share the covering of the rest.
    dropped = np.flatnonzero(rules.members[rule, min(1, rules.members.shape[1] - 1)] >= 0)
    tests = np.concatenate([rules.tests, flips, shifts])
    last = np.concatenate([np.arange(len(rules.tests), len(tests)), np.full(len(dropped), -1)])
    order = np.argsort(source := np.concatenate([flipped, moved, dropped]), kind="stable")
    places = np.arange(rules.members.shape[1])
    others = np.minimum(places + (places >= place[:, None]), places[-1])
    members = rules.members[rule[:, None], others][source[order]]
    members[np.arange(len(order)), members.argmin(axis=1)] = last[order]
    return Candidates(tests, members, rules.labels[rule[source[order]]])

"""The rows on which candidate rules are ranked and compete for a place.

They are real rows and, on a small table, synthetic ones near them that the trees label by vote.
There, many rule lists fit equally well, and the trees' joint opinion of the space between the rows
breaks those ties (Domingos, "Knowledge Acquisition from Examples via Multiple Models", 1997).
Synthetic rows only help to select: they drop no precondition and enter no count.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulegen.learner import tuning
from rulegen.learner.bits import at, integer, random_share
from rulegen.learner.objective import Examples, thin_examples
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.candidates import Candidates, traits
from rulegen.learner.tree.covers import (
    Covers,
    Words,
    covers_of,
    join_covers,
    pack_rows,
    weigh_covers,
)
from rulegen.learner.tree.forest import Forest, find_leaves, sort_by_leaf
from rulegen.learner.tree.nodes import Nodes
from rulegen.learner.workers import Each
from rulegen.support.arrays import Array
from rulegen.support.jit import kernel


class Ranked(NamedTuple):
    """Distinct rules, the most accurate first."""

    rules: Candidates
    covers: Covers
    sizes: Array
    correct: Array  # the weight of the real rows that each matches and is right about
    wrong: Array
    places: Array  # where each stood among the rules that were given


@dataclass(frozen=True)
class SelectionRows:
    bins: Bins
    words: Words
    cells: Array  # the bins of the rows of `words`
    n_real: int  # the words of real rows, which come before any synthetic ones
    share: float  # of all the examples' weight, how much is here

    @cached_property
    def has_missing(self) -> Array:
        """For each column, whether any row here lacks a value."""
        return np.asarray(self.cells.min(axis=1) == 0)

    @cached_property
    def commonest(self) -> int:
        """The heaviest class."""
        words = self.real_words
        rows = np.bitwise_count(words.used.view(np.uint64))
        return int(np.bincount(words.labels, words.weights * rows).argmax())

    def rank(self, rules: Candidates, min_matched: int, each: Each = map) -> Ranked:
        found = traits(rules, self.bins)
        places = _first_of_each(found.fingerprints)
        distinct = rules.take(places)
        weighed = np.empty((len(places), 3))

        def cover_and_weigh(part: slice) -> Covers:
            own = distinct.take(np.arange(len(places))[part])
            covers = covers_of(own, self.cells, self.words.used)
            weigh_covers(covers, own.labels, self.words, self.n_real, weighed[part])
            return covers

        is_long = len(places) * len(self.words.used) >= tuning.LONG_WORK and each is not map
        halves = [slice(len(places) // 2), slice(len(places) // 2, None)]
        covers = (
            join_covers(*each(cover_and_weigh, halves)) if is_long else cover_and_weigh(slice(None))
        )
        correct, matched, n_rows = weighed.T
        accuracies = (correct + self.share) / (matched + 2 * self.share)
        order = np.argsort(-accuracies, kind="stable")
        order = order[(correct[order] > 0) & (n_rows[order] >= min_matched * self.share)]
        return Ranked(
            distinct.take(order),
            covers._replace(spans=covers.spans[order]),
            found.sizes[places[order]],
            correct[order],
            (matched - correct)[order],
            places[order],
        )

    @property
    def real_words(self) -> Words:
        rows, *others = self.words
        return Words(rows[: 64 * self.n_real], *(field[: self.n_real] for field in others))

    def with_rows(self, words: Words, cells: Array) -> "SelectionRows":
        both = Words(*map(np.concatenate, zip(self.words, words, strict=True)))
        return replace(self, words=both, cells=np.concatenate([self.cells, cells], axis=1))


def _first_of_each(keys: Array) -> Array:
    """The place where each key first occurs, rising. `np.unique` needs a slower, stable sort."""
    order = np.argsort(keys)
    is_new = np.ones(len(keys), np.bool_)
    is_new[1:] = np.diff(keys[order]) != 0
    return np.sort(np.minimum.reduceat(order, np.flatnonzero(is_new)))


def sample_selection_rows(bins: Bins, examples: Examples, about: int, tree: Nodes) -> SelectionRows:
    """About so many of the examples, in the order of the tree's leaves."""
    sample = thin_examples(examples, about)
    _, order = find_leaves(tree, bins.cells, sample.rows)
    words = pack_rows(*sort_by_leaf(sample, order))
    share = float(sample.weights.sum() / examples.weights.sum())
    return SelectionRows(bins, words, bins.cells.take(words.rows, axis=1), len(words.used), share)


def make_synthetic_rows(
    bins: Bins,
    forest: Forest,
    examples: Examples,
    total_weight: float,
    random: np.random.Generator,
    each: Each = map,
) -> tuple[Words, Array]:
    """Packed rows and their bins. They would weigh `total_weight` if every vote were unanimous."""
    reach, size = np.cumsum(examples.weights), tuning.SYNTHETIC_ROWS
    rows = examples.rows[np.searchsorted(reach, (np.arange(size) + 0.5) * reach[-1] / size)]
    cells = np.empty((len(bins.sizes), size), np.uint8)
    _mix_rows(bins.cells, rows, random.permutation(rows), random.integers(1 << 62, size=1), cells)
    says = np.where([held[rows] for held in forest.held_out], 1.0, tuning.OWN_ROW_VOTE)
    says /= says.sum(axis=0)
    votes, every = np.zeros((size, int(examples.labels[-1]) + 1)), np.arange(size, dtype=np.int32)
    reached = list(each(lambda nodes: find_leaves(nodes, cells, every)[0], forest.trees))
    for nodes, leaves, say in zip(forest.trees, reached, says, strict=True):
        _add_votes(nodes, leaves, say, votes)
    labels = votes.argmax(axis=1)
    winning = votes[every, labels]
    votes[every, labels] = 0
    levels = np.rint((winning - votes.max(axis=1)) * tuning.VOTE_LEVELS)
    order = np.lexsort((reached[0], levels, labels))
    order = order[levels[order] > 0]
    words = pack_rows(
        order, labels[order], levels[order] * (total_weight / tuning.VOTE_LEVELS / size)
    )
    return words, cells.take(words.rows, axis=1)


@kernel
def _mix_rows(real: Array, rows: Array, donors: Array, random: Array, cells: Array) -> None:
    """Fill `cells` with copies of `rows`, each cell being, by chance, its donor's instead."""
    for column in range(len(cells)):
        for index in range(len(rows)):
            own, other = integer(real[column, rows[index]]), integer(real[column, donors[index]])
            # Gaps stay where they are, or rules would allow for some that never occur.
            swaps = (random_share(random) < tuning.SWAP_CHANCE) & (own != 0) & (other != 0)
            cells[column, index] = own + (other - own) * swaps


@kernel
def _add_votes(nodes: Nodes, leaves: Array, says: Array, votes: Array) -> None:
    """Each row's leaf gives its class the tree's say, times that class's lead there."""
    n_others = votes.shape[1] - 1
    for row in range(len(leaves)):
        leaf = at(leaves[row])
        support, errors = nodes.support[leaf], nodes.errors[leaf]
        lead = (support - errors / n_others) / (support + errors)
        votes[row, at(nodes.label[leaf])] += lead * says[row]

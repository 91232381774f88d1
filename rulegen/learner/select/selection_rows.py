"""The rows on which candidate rules are ranked and compete for a place."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from rulegen.learner import tuning
from rulegen.learner.objective import Examples, thinned
from rulegen.learner.select.candidates import Candidates, traits
from rulegen.learner.select.covers import Covers, covers_of, weigh_covers
from rulegen.learner.select.packing import Words, packed
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.forest import find_leaves
from rulegen.learner.tree.nodes import Nodes
from rulegen.learner.workers import Each
from rulegen.support.arrays import Array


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

    def ranked(self, rules: Candidates, min_matched: int, each: Each = map) -> Ranked:
        found = traits(rules, self.bins)
        places = pl.Series(found.fingerprints).arg_unique().to_numpy().astype(np.intp)
        distinct = rules.take(places)
        weighed = np.empty((len(places), 3))

        def weighed_covers(part: slice) -> Covers:
            own = distinct.take(np.arange(len(places))[part])
            covers = covers_of(own, self.cells, self.words.used)
            weigh_covers(covers, own.labels, self.words, self.n_real, weighed[part])
            return covers

        is_long = len(places) * len(self.words.used) >= tuning.LONG_WORK and each is not map
        halves = [slice(len(places) // 2), slice(len(places) // 2, None)]
        covers = _joined(*each(weighed_covers, halves)) if is_long else weighed_covers(slice(None))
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


def _joined(first: Covers, second: Covers) -> Covers:
    ends = [int(covers.spans.max(initial=0)) for covers in (first, second)]
    pairs = zip(first[1:], second[1:], strict=True)
    return Covers(
        np.concatenate([first.spans, second.spans + ends[0]]),
        *(np.concatenate([one[: ends[0]], other[: ends[1]]]) for one, other in pairs),
    )


def selection_rows(bins: Bins, examples: Examples, about: int, tree: Nodes) -> SelectionRows:
    """About so many of the examples.

    Those of one leaf stand together, so that a rule's rows fall into few words.
    """
    sample = thinned(examples, about)
    leaves = find_leaves(tree, bins.cells.take(sample.rows, axis=1))
    order = np.argsort(leaves.astype(np.uint16), kind="stable")  # NumPy sorts 16 bits by radix
    _, labels, weights = sample
    starts = (labels[1:] != labels[:-1]) | (weights[1:] != weights[:-1])
    runs = np.concatenate([[0], np.cumsum(starts)])
    order = order[np.argsort(runs.astype(np.min_scalar_type(runs[-1]))[order], kind="stable")]
    words = packed(sample.rows[order], labels, weights)
    share = float(weights.sum() / examples.weights.sum())
    return SelectionRows(bins, words, bins.cells.take(words.rows, axis=1), len(words.used), share)

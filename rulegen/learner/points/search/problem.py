"""Binned rows with a loss, and the rules with points that are fitted to them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulegen.learner.points import tuning
from rulegen.learner.points.search.loss import Loss
from rulegen.learner.points.search.sums import Sliced, add_points, dense_covers, sliced
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.candidates import TEST_WORDS, Candidates
from rulegen.support.arrays import Array


class Card(NamedTuple):
    """Rules and their points. The first rule has no test: its points are where every row starts."""

    rules: Candidates
    points: Array


class Slopes(NamedTuple):
    """The derivatives of the loss at some scores, ready to be summed over rules' rows."""

    residuals: Array
    gradient: Sliced
    curvature: Sliced
    total_curvature: float
    noise: float


@dataclass(frozen=True)
class Problem:
    bins: Bins
    loss: Loss
    offsets: Array  # what pinned rules add to each score
    held_out: Array  # bool[folds, rows]: the rows that prune a tree's rules, and do not grow it

    @property
    def height(self) -> int:
        return len(self.offsets)

    @cached_property
    def weight(self) -> float:
        """The number of plain rows that these are worth."""
        return float(self.loss.weights.sum())

    @cached_property
    def information(self) -> float:
        """The total curvature with no rule."""
        return float(self.loss.derivatives(self.scores(self.blank_card))[1].sum())

    def take(self, rows: Array) -> "Problem":
        bins = self.bins._replace(cells=self.bins.cells.take(rows, axis=1))
        held_out = self.held_out.take(rows, axis=1)
        return Problem(bins, self.loss.take(rows), self.offsets[rows], held_out)

    def covers(self, rules: Candidates) -> Array:
        return dense_covers(rules, *self._in_words)

    def scores(self, card: Card, covers: Array | None = None) -> Array:
        scores: Array = self.offsets + card.points[0]
        covers = self.covers(card.rules) if covers is None else covers
        add_points(covers[1:], card.points[1:], scores)
        return scores

    def slopes(self, scores: Array) -> Slopes:
        residuals, curvatures = self.loss.derivatives(scores)
        return Slopes(
            residuals,
            sliced(residuals, tuning.GRADIENT_BITS, self._dither),
            sliced(curvatures, tuning.CURVATURE_BITS, self._dither),
            max(float(curvatures.sum()), 1e-9),
            self.loss.noise(scores),
        )

    def centred(self, card: Card) -> Card:
        """With the starting points that make the scores right on average."""
        points = card.points.copy()
        points[0] += self.loss.best_shift(self.scores(card))
        return card._replace(points=points)

    @cached_property
    def blank_card(self) -> Card:
        tests = np.empty((0, TEST_WORDS), np.int64)
        start = Candidates(tests, np.full((1, 1), -1, np.int32), np.zeros(1, np.int32))
        return self.centred(Card(start, np.zeros(1)))

    @cached_property
    def has_missing(self) -> Array:
        return np.asarray(self.bins.cells.min(axis=1) == 0)

    @cached_property
    def _in_words(self) -> tuple[Array, Array]:
        """The cells filled up to whole words of 64 rows, and the bits of the real rows."""
        width = -(-self.height // 64) * 64
        cells = np.zeros((len(self.bins.cells), width), np.uint8)
        cells[:, : self.height] = self.bins.cells
        return cells, np.packbits(np.arange(width) < self.height, bitorder="little").view(np.int64)

    @cached_property
    def _dither(self) -> Array:
        return np.random.default_rng(0).random(self.height) * 0.999

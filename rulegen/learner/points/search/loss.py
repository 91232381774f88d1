"""Logistic loss for two classes, and squared loss for a quantity."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rulegen.learner.points import tuning
from rulegen.support.arrays import Array


@dataclass(frozen=True)
class Loss:
    """Scores are log-odds, or else in the units of the targets."""

    is_quantity: bool
    targets: Array  # a quantity in standard deviations, or else from 0 to 1
    weights: Array

    def take(self, rows: Array) -> "Loss":
        return replace(self, targets=self.targets[rows], weights=self.weights[rows])

    def expected(self, scores: Array) -> Array:
        return scores if self.is_quantity else 0.5 + 0.5 * np.tanh(scores / 2)

    def mean(self, scores: Array) -> float:
        if self.is_quantity:
            return float(np.average(np.square(self.targets - scores), weights=self.weights))
        losses = np.logaddexp(0, scores) - self.targets * scores
        return float(np.average(losses, weights=self.weights))

    def noise(self, scores: Array) -> float:
        """The variance that turns a fall in the loss into a log-likelihood."""
        return max(self.mean(scores), tuning.LEAST_NOISE) if self.is_quantity else 1.0

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        """For each row, how fast its loss falls as its score rises, and the curvature of that."""
        expected = self.expected(scores)
        curvatures = self.weights if self.is_quantity else self.weights * expected * (1 - expected)
        return self.weights * (self.targets - expected), curvatures

    def damped(self, steps: Array) -> Array:
        longest = math.inf if self.is_quantity else tuning.LONGEST_STEP
        return steps / max(1.0, float(np.abs(steps).max()) / longest)

    def best_shift(self, scores: Array) -> float:
        """What to add to all the scores so that they are right on average."""
        shift = -float(np.average(scores, weights=self.weights))
        for number in range(30):
            residuals, curvatures = self.derivatives(scores + shift)
            # Ever shorter limits, or steps could go to and fro where the classes lie far apart.
            step = float(self.damped(residuals.sum() / max(curvatures.sum(), 1e-9) / 0.9**number))
            shift += step * 0.9**number
            if abs(step) < 1e-3:
                break
        return shift

    def best_stretch(self, scores: Array, offsets: Array) -> float:
        """What to multiply the scores by, so that with the offsets and a shift they fit best."""
        stretch = 1.0
        for _ in range(tuning.NEWTON_STEPS):
            stretched = offsets + stretch * scores
            residuals, curvatures = self.derivatives(stretched + self.best_shift(stretched))
            spread = scores - np.average(scores, weights=curvatures + 1e-12)
            step = (residuals * spread).sum() / ((curvatures * spread**2).sum() + 1)
            stretch = float(np.clip(stretch + np.clip(step, -0.5, 0.5), *tuning.STRETCH))
            if abs(step) < tuning.SETTLED or stretch in tuning.STRETCH:
                break
        return stretch

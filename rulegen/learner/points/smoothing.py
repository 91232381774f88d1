"""Labelled rows, and the smooth additive model of them that a card is fitted to.

Bands that are fitted straight to a small table follow its noise. So each input first gets a curve
over its fine bins, by penalised logistic regression: a straight trend, plus a small step between
each bin and the next. How far each part is shrunk is learned from the rows, by the updates of
MacKay ("Bayesian Interpolation", 1992). An input that says nothing is left flat, and a clear
jump is not shrunk at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulegen.learner.points import constants
from rulegen.learner.points.bands import Binned
from rulegen.support.arrays import Array

_MOST_LOG_ODDS = 30.0  # beyond these, a float cannot tell the chance from certainty
_KINDS = 6  # of a curve's parts
_LEVEL, _TREND, _STEP, _CATEGORY, _OLD, _APART = range(_KINDS)
_JUMP = 400.0  # the variance of a step that is left free


def chances(log_odds: Array) -> Array:
    found: Array = 1 / (1 + np.exp(-log_odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)))
    return found


@dataclass(frozen=True)
class Rows:
    targets: Array  # 1 for the positive class and 0 for the other, or a chance between
    weights: Array

    def loss(self, log_odds: Array) -> float:
        """The negative log-likelihood."""
        return float((self.weights * (np.logaddexp(0, log_odds) - self.targets * log_odds)).sum())

    def derivatives(self, log_odds: Array) -> tuple[Array, Array]:
        """For each row, how fast its loss falls as its log-odds rise, and the curvature of that."""
        expected = chances(log_odds)
        return self.weights * (self.targets - expected), self.weights * expected * (1 - expected)

    def best_shift(self, log_odds: Array) -> float:
        """What to add to all the log-odds so that they are right on average."""
        shift = -float(np.average(log_odds, weights=self.weights))
        for number in range(constants.NEWTON_STEPS):
            residuals, curvatures = self.derivatives(log_odds + shift)
            # Ever shorter steps, or they could go to and fro where the classes lie far apart.
            longest = constants.LONGEST_STEP * 0.9**number
            step = float(np.clip(residuals.sum() / max(curvatures.sum(), 1e-9), -longest, longest))
            shift += step
            if abs(step) < 1e-3:
                break
        return shift

    def best_line(self, scores: Array) -> tuple[float, float]:
        """The intercept and slope that best turn the scores into log-odds."""
        mean = float(np.average(scores, weights=self.weights))
        spread = float(np.sqrt(np.average((scores - mean) ** 2, weights=self.weights))) or 1.0
        design = np.array([np.ones(len(scores)), (scores - mean) / spread])
        line = np.zeros(2)
        ridge = np.diag([1e-9, constants.LINE_RIDGE])
        for _ in range(constants.NEWTON_STEPS):
            residuals, curvatures = self.derivatives(line[0] + line[1] * design[1])
            hessian = np.einsum("ar,br->ab", design * curvatures, design) + ridge
            step = np.linalg.solve(hessian, (design * residuals).sum(axis=1) - ridge @ line)
            line += step / max(1.0, np.abs(step).max())
            if np.abs(step).max() < 1e-4:
                break
        slope = float(line[1] / spread)
        return float(line[0] - slope * mean), slope


class Smooth(NamedTuple):
    effects: list[Array]  # for each input, the log-odds of each bin; 0 on average
    log_odds: Array  # of each row
    are_flat: Array  # for each input, whether its ordinary values say nothing


def fit_curves(inputs: Sequence[Binned], rows: Rows, offsets: Array, repetitions: Array) -> Smooth:
    """Backfitting: each input in turn takes a Newton step on what the others leave.

    `repetitions` tell for each input how many of its rows are worth one independent row.
    """
    curves = [_Curve(binned, rows.weights) for binned in inputs]
    log_odds = offsets + sum(
        curve.effects[b.cells] for curve, b in zip(curves, inputs, strict=True)
    )
    log_odds += rows.best_shift(log_odds)
    usual = first = np.array([1.0, *constants.FIRST_VARIANCES])
    for sweep in range(constants.SWEEPS):
        doubt = _doubt(np.array([curve.log_bayes_factor for curve in curves]))
        for curve, binned, repetition in zip(curves, inputs, repetitions, strict=True):
            cells = binned.cells.astype(np.intp)
            gradients, curvatures = (
                np.bincount(cells, found, binned.size) / repetition
                for found in rows.derivatives(log_odds)
            )
            if sweep < constants.SWEEPS - 2:
                curve.free_a_jump(gradients, curvatures, first, constants.JUMP_EVIDENCE + doubt)
                curve.flatten_if_noise(
                    gradients, curvatures, usual, constants.LEAST_EVIDENCE + doubt
                )
            log_odds += curve.step(gradients, curvatures, usual)[cells]
        squares, freedoms = np.sum([curve.evidence for curve in curves], axis=0)
        usual = (squares + constants.TABLE_POOLING * first) / (freedoms + constants.TABLE_POOLING)
    return Smooth(
        [curve.effects for curve in curves], log_odds, np.array([c.is_flat for c in curves])
    )


def _doubt(log_bayes_factors: Array) -> float:
    """The log-odds that an input is noise, by the share of them that seem to be; at least 0."""
    n_inputs = len(log_bayes_factors)
    n_telling = min(constants.TELLING_INPUTS, n_inputs / 2)
    for _ in range(constants.NEWTON_STEPS if log_bayes_factors.any() else 0):
        beliefs = chances(log_bayes_factors + np.log(n_telling / (n_inputs - n_telling)))
        n_telling = n_inputs * (beliefs.sum() + 1) / (n_inputs + 2)
    return max(float(np.log((n_inputs - n_telling) / n_telling)), 0.0)


class _Curve:
    """One input's effect, as a sum of parts whose coefficients are drawn towards 0."""

    def __init__(self, binned: Binned, row_weights: Array) -> None:
        weights = np.bincount(binned.cells, row_weights, binned.size)
        self._shares = np.zeros(binned.size)
        self._shares[binned.ordinary] = weights[binned.ordinary] + 1e-9
        self._shares /= self._shares.sum()
        self._basis, self._kinds = _basis(binned, self._shares)
        self.effects = np.zeros(binned.size) if binned.old is None else self._centred(binned.old)
        self._coefficients = np.zeros(len(self._kinds))
        self._variances: Array | None = None
        self.evidence = np.zeros((2, _KINDS))
        self._is_ordinary = np.isin(self._kinds, (_TREND, _STEP, _CATEGORY))
        self._is_jump = np.zeros(len(self._kinds), np.bool_)
        self.is_flat, self.log_bayes_factor = False, 0.0

    def flatten_if_noise(
        self, gradients: Array, curvatures: Array, usual: Array, least: float
    ) -> None:
        """Compare how likely the rows are with a new curve of the usual size, and without."""
        variances = np.where(self._is_jump, _JUMP, usual[self._kinds])
        targets, precision = self._normal_equations(gradients, curvatures, variances)

        def log_likelihood(parts: Array) -> float:
            own = precision[np.ix_(parts, parts)]
            fit = targets[parts] @ np.linalg.solve(own, targets[parts])
            return float(fit - np.linalg.slogdet(own)[1] - np.log(variances[parts]).sum()) / 2

        gain = log_likelihood(np.ones(len(targets), np.bool_)) - log_likelihood(~self._is_ordinary)
        self.is_flat, self.log_bayes_factor = gain < least, gain

    def free_a_jump(self, gradients: Array, curvatures: Array, usual: Array, least: float) -> None:
        """Stop shrinking one step, if the rows are far likelier with a jump there than without."""
        variances = np.where(self._is_jump, _JUMP, usual[self._kinds])
        targets, precision = self._normal_equations(gradients, curvatures, variances)
        covariance = np.linalg.inv(precision)
        # What the rows alone say of each coefficient, as in Tipping and Faul (2003).
        pulls = covariance @ targets / covariance.diagonal()
        firmness = np.maximum(1 / covariance.diagonal() - 1 / variances, 0)
        likelihoods = [
            pulls**2 / (firmness + 1 / found) - np.log1p(found * firmness)
            for found in (_JUMP, variances)
        ]
        gains = (self._kinds == _STEP) * (likelihoods[0] - likelihoods[1]) / 2
        self._is_jump[gains.argmax()] |= gains.max() > least

    def _normal_equations(
        self, gradients: Array, curvatures: Array, variances: Array
    ) -> tuple[Array, Array]:
        """For the coefficients that fit best, near the present ones. The level is theirs to add."""
        basis, prior = self._basis, 1 / variances
        prior[_LEVEL] = 1e-6
        present = self._coefficients[1:] @ basis[1:]
        targets = basis @ (gradients + curvatures * present)
        return targets, (basis * curvatures) @ basis.T + np.diag(prior)

    def step(self, gradients: Array, curvatures: Array, usual: Array) -> Array:
        """Fit the curve again, and give the change in each bin's log-odds."""
        basis, kinds = self._basis, self._kinds
        variances = usual[kinds] if self._variances is None else self._variances
        variances[self._is_jump] = _JUMP
        variances[self._is_ordinary & self.is_flat] = 1e-9
        self._coefficients[_LEVEL] = 0
        targets, precision = self._normal_equations(gradients, curvatures, variances)
        covariance = np.linalg.inv(precision)
        step = covariance @ targets - self._coefficients
        step /= max(1.0, np.abs(step @ basis).max() / constants.LONGEST_STEP)
        self._coefficients += step
        change: Array = step @ basis
        self.effects = self._centred(self.effects + change)

        # A variance is the mean square of its coefficients, each counted as it is known.
        squares = self._coefficients**2
        freedoms = np.maximum(1 - covariance.diagonal() / variances, 0)
        is_pooled = ~self._is_jump & (kinds != _LEVEL)
        totals = np.array([np.bincount(kinds, x * is_pooled, _KINDS) for x in (squares, freedoms)])
        own = (totals[0] + constants.INPUT_POOLING * usual) / (totals[1] + constants.INPUT_POOLING)
        self._variances = own[kinds]
        self.evidence = totals / (totals[1] + constants.INPUT_POOLING)
        return change

    def _centred(self, effects: Array) -> Array:
        return np.asarray(effects - effects @ self._shares)


def _basis(binned: Binned, shares: Array) -> tuple[Array, Array]:
    """[parts, bins], and each part's kind. The parts of ordinary values are 0 on average."""
    ordinary, each = binned.ordinary, np.eye(binned.size)
    if binned.is_ordered and len(ordinary) > 2:
        steps = np.cumsum(each[ordinary[::-1]], axis=0)[:-1][::-1]
        parts = {_TREND: steps.mean(axis=0)[None], _STEP: steps / np.sqrt(len(steps))}
    else:
        parts = {_CATEGORY: each[ordinary]}
    is_ordinary = each[ordinary].sum(axis=0)
    if binned.old is not None:  # its old points may all be too large, or too small
        parts[_OLD] = (binned.old * is_ordinary)[None]
    parts = {kind: part - np.outer(part @ shares, is_ordinary) for kind, part in parts.items()}
    parts = {_LEVEL: np.ones((1, binned.size)), **parts}
    parts[_APART] = each[[*binned.apart, *binned.pinned]]
    kinds = np.repeat(list(parts), [len(part) for part in parts.values()])
    return np.vstack(list(parts.values())), kinds

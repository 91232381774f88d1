"""Finding a sharp step that lies between two round cuts, as a tariff or a policy makes one."""

import math
from collections.abc import Sequence

import numpy as np

from rulegen.learner.points import tuning
from rulegen.learner.points.search.problem import Card, Problem
from rulegen.learner.task import Task
from rulegen.learner.tree.binning import Scale
from rulegen.support.arrays import Array


def sharp_cuts(
    task: Task, problem: Problem, card: Card, scales: Sequence[Scale]
) -> dict[str, float]:
    """For each column with such a step in what the card leaves unexplained, the value below it."""
    scores, loss = problem.scores(card), problem.loss
    rows = slice(None, None, problem.height // tuning.MOST_ROWS + 1)
    residuals, curvatures = (found[rows] for found in loss.derivatives(scores))
    noise, weight = loss.noise(scores), loss.weights[rows].sum()
    luck = (
        math.log(len(residuals) * max(len(scales), 1)) - 1
    )  # neighbouring cuts are not separate tries
    least = max(luck * noise, tuning.SHARP_SHARE * loss.mean(scores) * weight)
    found = {}
    for scale, cells in zip(scales, problem.bins.cells, strict=False):
        name = scale.column.name
        if scale.is_on_grid or not (scale.lowest < scale.highest).any():
            continue
        values = task.table.values[name][rows]
        order = np.argsort(values)[: np.count_nonzero(cells[rows])]  # blanks sort last
        gains = _gains(cells[rows][order], residuals[order], curvatures[order])
        gains = gains[:-1] * (np.diff(values[order]) > 0)
        if gains.max(initial=0) > least:
            found[name] = float(values[order[gains.argmax()]])
    return found


def _gains(bins: Array, residuals: Array, curvatures: Array) -> Array:
    """The fall in the loss from cutting its bin in two after each row. The rows are in order."""
    edges = np.searchsorted(bins, np.arange(257))
    gradients, weights = (np.append(0, np.cumsum(found)) for found in (residuals, curvatures))
    first, stop = edges[bins], edges[1:][bins]
    left, whole = weights[1:] - weights[first], weights[stop] - weights[first] + 1e-12
    lead = gradients[1:] - gradients[first] - left / whole * (gradients[stop] - gradients[first])
    gains: Array = lead**2 / (2 * (left * (1 - left / whole) + 0.25))
    return gains

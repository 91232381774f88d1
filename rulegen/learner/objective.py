"""Weights, balance and costs, all turned into weighted examples.

Every later step then has one aim: the least weight of misclassified examples. A row whose
mistakes cost differently becomes one example for each class that is better than the worst,
weighted by what choosing that class saves. Least weight and least cost then agree exactly.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rulegen.learner import tuning
from rulegen.learner.task import Task
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import RulegenError


class Examples(NamedTuple):
    rows: Array  # int32, into the task's table
    labels: Array  # int16
    weights: Array  # float64, with a mean of 1

    def take(self, chosen: Array) -> "Examples":
        return Examples(self.rows[chosen], self.labels[chosen], self.weights[chosen])


def is_weighted(task: Task, emphasis: Mapping[int, float]) -> bool:
    options = task.options
    return bool(options.weight is not None or options.balance or options.cost or emphasis)


def examples_of(task: Task, emphasis: Mapping[int, float]) -> Examples:
    """`emphasis` multiplies the cost of mistakes on the rows of some classes."""
    labels, n_rows = task.labels, task.table.height
    rows = np.arange(n_rows, dtype=np.int32)
    if not is_weighted(task, emphasis):
        return Examples(rows, labels, np.ones(n_rows))
    weights = np.ones(n_rows) if task.row_weights is None else task.row_weights
    weights = weights / weights.max()
    costs = cost_matrix(task)
    savings = costs.max(axis=1, keepdims=True) - costs
    if not savings.any():
        raise RulegenError("under these costs no decision is better than another")
    if task.options.balance:
        totals = np.bincount(labels, weights, task.n_classes)
        savings /= np.where(totals, totals, 1)[:, None]
    for label, factor in emphasis.items():
        savings[label] *= factor
    parts = []
    for label in np.flatnonzero(savings.any(axis=0)).tolist():
        saved = savings[labels, label] * weights
        kept = np.flatnonzero(saved)
        parts.append((rows[kept], np.full(len(kept), label, np.int16), saved[kept]))
    if not sum(len(part[0]) for part in parts):  # as in a fold without the one class that matters
        return Examples(rows, labels, np.ones(n_rows))
    rows, labels, weights = map(np.concatenate, zip(*parts, strict=True))
    return Examples(rows, labels, weights / weights.mean())


def cost_matrix(task: Task) -> Array:
    costs = 1 - np.eye(task.n_classes)
    for actual, row in task.options.cost.items():
        for predicted, cost in row.items():
            costs[task.class_code(actual), task.class_code(predicted)] = cost
    return costs


def in_runs(examples: Examples, *, exact: bool = False) -> Examples:
    """The examples sorted by class and weight, as `packing` wants them.

    Unless `exact` or few, weights within a fifth of each other share their mean, to fill words.
    """
    rows, labels, weights = examples
    if weights.min() == weights.max():
        return examples.take(np.argsort(labels, kind="stable"))
    if not exact and len(np.unique(weights)) > tuning.FEW_WEIGHTS:
        steps = np.floor(np.log2(weights) * tuning.WEIGHT_STEPS).astype(np.int64)
        _, run = np.unique((steps << 16) + labels, return_inverse=True)
        weights = (np.bincount(run, weights) / np.bincount(run))[run]
    return Examples(rows, labels, weights).take(np.lexsort((weights, labels)))


def thin_examples(examples: Examples, about: int, start: int = 0) -> Examples:
    """About so many of examples `in_runs`, evenly spaced. A rare class loses fewer, or none.

    The commonest classes keep their weights, and rarer ones are scaled down to match.
    """
    n_rows = len(examples.rows)
    if n_rows <= 1.25 * about:
        return examples
    bounds = np.searchsorted(examples.labels, np.arange(examples.labels[-1] + 2, dtype=np.int16))
    counts = np.diff(bounds)
    spacings = np.clip(counts * len(counts) / tuning.RARE_SHARE / about, 1, n_rows / about)
    kept = (counts / spacings).astype(np.int64)
    offset = start * 0.618 % 1  # the golden ratio spreads successive starts evenly
    chosen = [
        first + ((np.arange(size) + offset) * spacing).astype(np.int64)
        for first, size, spacing in zip(bounds, kept, spacings, strict=False)
    ]
    sample = examples.take(np.concatenate(chosen))
    return sample._replace(weights=sample.weights * np.repeat(spacings / spacings.max(), kept))

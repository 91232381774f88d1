"""Several binary trees, each grown on most of the rows and validated on the others."""

import math
from typing import NamedTuple

import numpy as np

from rulegen.learner import tuning
from rulegen.learner.bits import at, has_bit, integer
from rulegen.learner.holdout import validation_rows
from rulegen.learner.objective import Examples, thin_examples
from rulegen.learner.task import Task
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.covers import run_edges
from rulegen.learner.tree.grower import grow
from rulegen.learner.tree.nodes import BEST_SIDE, LEAF, MAX_DEPTH, Growth, Nodes
from rulegen.learner.workers import Each
from rulegen.support.arrays import Array
from rulegen.support.jit import kernel

_WORTH_SORTING = 256  # rows; fewer fill only a few words anyway


class Noise(NamedTuple):
    """The errors that one tree would make on all the rows, as its held-out rows show them."""

    weight: float
    variance: float  # of that weight; the same again where each row is one observation of weight 1
    rate: float = 0.0  # their share of all the weight

    def scale(self, factor: float) -> "Noise":
        return Noise(self.weight * factor, self.variance * factor, self.rate)


class Forest(NamedTuple):
    trees: list[Nodes]
    held_out: list[Array]  # for each tree, whether each row was kept out of its growing
    validation: list[Examples]  # for each tree, the held-out examples of its sample
    noise: Noise
    beats_a_default: bool  # by more than luck would
    rows_each: int  # how many examples one tree got, those held out included
    min_leaf: float  # the weight under which a leaf could not stand out of the noise


class _Tree(NamedTuple):
    nodes: Nodes
    validation: Examples
    noise: Noise  # for each unit of weight


def grow_trees(
    task: Task, bins: Bins, examples: Examples, random: np.random.Generator, each: Each
) -> Forest:
    """`examples` must be `in_runs`."""
    n_rows, is_few = len(examples.rows), len(examples.rows) < tuning.FEW_ROWS
    rounds = tuning.ROWS_IN_ALL_TREES // n_rows // tuning.FEWEST_TREES
    n_trees = min(max(rounds, 1) * tuning.FEWEST_TREES, tuning.MOST_TREES)
    are_many = n_trees > tuning.FEWEST_TREES
    share = tuning.COLUMNS_AMONG_MANY if are_many else tuning.COLUMNS_AMONG_FEW
    n_folds = tuning.FOLDS_AMONG_MANY if are_many and not is_few else tuning.FOLDS
    rows_each = max(int(tuning.PART_EACH * n_rows), tuning.LEAST_ROWS_EACH)
    rows_each = min(rows_each, tuning.MOST_ROWS_EACH, n_rows)
    held = validation_rows(task, n_trees, n_folds, random)
    seeds = random.integers(1 << 62, size=n_trees).tolist()
    observations = task.repeats.observations

    def grow_tree(number: int, about: int, min_errors: float) -> _Tree:
        own = sample = thin_examples(examples, about, number)
        is_held = held[number][sample.rows]
        # A table of a few rows cannot spare any.
        if n_rows >= 2 * tuning.FOLDS and not is_held.all():
            own = sample.take(np.flatnonzero(~is_held))
        growth = Growth(
            missing=BEST_SIDE,
            min_errors=max(min_errors, float(own.weights.min()) / 2),
            max_depth=MAX_DEPTH,
            column_share=1.0 if number < (tuning.FOLDS if is_few else 1) else share,
            class_sample=max(tuning.SPLIT_SAMPLE // task.n_classes, tuning.CLASS_SAMPLE),
            choice_charge=tuning.CHOICE_CHARGE,
        )
        nodes = grow(bins, *own, task.n_classes, growth, seeds[number])
        validation = sample.take(np.flatnonzero(is_held))
        leaves, order = find_leaves(nodes, bins.cells, validation.rows)
        noise = _measure_noise(nodes.label[leaves], validation, observations)
        return _Tree(nodes, sort_by_leaf(validation, order), noise)

    min_errors = 0.0
    if n_rows > 2 * tuning.PILOT_ROWS:
        deviation = math.sqrt(grow_tree(0, tuning.PILOT_ROWS, 0.0).noise.rate * rows_each)
        min_errors = tuning.NOISE_FLOOR * deviation / (task.n_classes - 1) / task.options.size

    def grow_full_tree(number: int) -> _Tree:
        task.progress(f"growing tree {number + 1} of {n_trees}")
        return grow_tree(number, rows_each, min_errors)

    trees, validation, noises = map(list, zip(*each(grow_full_tree, range(n_trees)), strict=True))
    noise = Noise(*np.mean(noises, axis=0).tolist()).scale(n_rows)
    default_errors = n_rows - np.bincount(examples.labels, examples.weights).max()
    is_better = default_errors - noise.weight > tuning.TREE_EVIDENCE * math.sqrt(noise.variance)
    return Forest(trees, held, validation, noise, bool(is_better), rows_each, min_errors)


def _measure_noise(predicted: Array, validation: Examples, observations: Array | None) -> Noise:
    is_wrong = predicted != validation.labels
    wrong, total = validation.weights[is_wrong], validation.weights.sum() or 1.0
    each = wrong if observations is None else wrong / observations[validation.rows[is_wrong]]
    rate = wrong.sum() / total
    return Noise(rate, (wrong * each).sum() / total, rate)


def sort_by_leaf(examples: Examples, order: Array) -> Examples:
    """Examples `in_runs`, with those of one leaf together within each run.

    A rule's rows then fall into few words. `order` is as `find_leaves` gives it.
    """
    if len(order) < _WORTH_SORTING:
        return examples
    rows, labels, weights = examples
    lengths = np.diff(run_edges(labels, weights))
    small = np.min_scalar_type(len(lengths))  # NumPy sorts small types by radix
    runs = np.repeat(np.arange(len(lengths), dtype=small), lengths)
    return Examples(rows[order[np.argsort(runs[order], kind="stable")]], labels, weights)


def find_leaves(nodes: Nodes, cells: Array, rows: Array) -> tuple[Array, Array]:
    """The leaf of a binary tree that each of the rows reaches, and their places in leaf order."""
    leaves, order = np.empty(len(rows), np.int32), np.arange(len(rows), dtype=np.int32)
    aside, pending = np.empty(len(rows), np.int32), np.empty((len(nodes.parent), 3), np.int64)
    _descend(nodes, cells, rows, order, aside, pending, leaves)
    return leaves, order


@kernel
def _descend(
    nodes: Nodes,
    cells: Array,
    rows: Array,
    order: Array,
    aside: Array,
    pending: Array,
    leaves: Array,
) -> None:
    """Divide `order` at each node, as in quicksort. `pending` is a stack of node, start and end."""
    pending[0, 0], pending[0, 1], pending[0, 2], n_pending = 0, 0, len(order), 1
    while n_pending:
        n_pending -= 1
        node, start, end = pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2]
        while nodes.column[node] != LEAF and start < end:
            column, left = cells[nodes.column[node]], nodes.left[node]
            middle, n_aside = start, 0
            for index in range(start, end):  # written to both sides, to spare a branch
                place = order[at(index)]
                goes_left = has_bit(left, integer(column[at(rows[at(place)])]))
                order[at(middle)] = aside[at(n_aside)] = place
                middle, n_aside = middle + goes_left, n_aside + 1 - goes_left
            for index in range(n_aside):
                order[at(middle + index)] = aside[index]
            node = integer(nodes.first_child[node])
            pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2] = (
                node + 1,
                middle,
                end,
            )
            n_pending, end = n_pending + 1, middle
        for index in range(start, end):
            leaves[at(order[at(index)])] = node

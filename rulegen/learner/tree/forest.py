"""Several binary trees, each grown on most of the rows and validated on the others."""

import math
from typing import Any, NamedTuple

import numpy as np

from rulegen.learner import tuning
from rulegen.learner.bits import at, integer
from rulegen.learner.holdout import validation_rows
from rulegen.learner.objective import Examples, thin_examples
from rulegen.learner.task import Task
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.grower import grow
from rulegen.learner.tree.nodes import BEST_SIDE, LEAF, MAX_DEPTH, Growth, Nodes
from rulegen.learner.workers import Each
from rulegen.support.arrays import Array
from rulegen.support.jit import kernel


class Noise(NamedTuple):
    """The errors that one tree would make on all the rows, as its held-out rows show them."""

    weight: float
    variance: float  # of that weight; the same again where each row is one observation of weight 1
    rate: float = 0.0  # their share of all the weight

    def scaled(self, factor: float) -> "Noise":
        return Noise(self.weight * factor, self.variance * factor, self.rate)


class Forest(NamedTuple):
    trees: list[Nodes]
    held_out: list[Array]  # for each tree, whether each row was kept out of its growing
    validation: list[Examples]  # for each tree, the held-out examples of its sample
    noise: Noise
    beats_a_default: bool  # by more than luck would
    rows_each: int  # how many examples one tree got, those held out included
    min_leaf: float  # the weight under which a leaf could not stand out of the noise
    rules: Any = None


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
        return _Tree(nodes, validation, _measure_noise(bins, nodes, validation, observations))

    min_errors = 0.0
    if n_rows > 2 * tuning.PILOT_ROWS:
        deviation = math.sqrt(grow_tree(0, tuning.PILOT_ROWS, 0.0).noise.rate * rows_each)
        min_errors = tuning.NOISE_FLOOR * deviation / (task.n_classes - 1) / task.options.size

    def grow_full_tree(number: int) -> _Tree:
        task.progress(f"growing tree {number + 1} of {n_trees}")
        return grow_tree(number, rows_each, min_errors)

    trees, validation, noises = map(list, zip(*each(grow_full_tree, range(n_trees)), strict=True))
    noise = Noise(*np.mean(noises, axis=0).tolist()).scaled(n_rows)
    default_errors = n_rows - np.bincount(examples.labels, examples.weights).max()
    is_better = default_errors - noise.weight > tuning.TREE_EVIDENCE * math.sqrt(noise.variance)
    return Forest(trees, held, validation, noise, bool(is_better), rows_each, min_errors)


def grow_forest(
    task: Task, bins: Bins, examples: Examples, random: np.random.Generator, each: Each
) -> Forest:
    """The former entry to the first three steps, until its last callers have moved."""
    from rulegen.learner.prune.leaf_rules import prune_forest
    from rulegen.learner.tree.leaf_rules import convert_leaves

    forest = grow_trees(task, bins, examples, random, each)
    leaves = [convert_leaves(bins, tree, forest.min_leaf) for tree in forest.trees]
    return forest._replace(rules=prune_forest(task, bins, forest, leaves, each))


def _measure_noise(
    bins: Bins, nodes: Nodes, validation: Examples, observations: Array | None
) -> Noise:
    leaves = find_leaves(nodes, bins.cells.take(validation.rows, axis=1))
    is_wrong = nodes.label[leaves] != validation.labels
    wrong, total = validation.weights[is_wrong], validation.weights.sum() or 1.0
    each = wrong if observations is None else wrong / observations[validation.rows[is_wrong]]
    rate = wrong.sum() / total
    return Noise(rate, (wrong * each).sum() / total, rate)


def find_leaves(nodes: Nodes, cells: Array) -> Array:
    """The leaf of a binary tree that each row of `cells` reaches."""
    leaves = np.zeros(cells.shape[1], np.int32)
    _descend(nodes.column, nodes.left, nodes.first_child, cells, leaves)
    return leaves


@kernel
def _descend(columns: Array, left: Array, first_child: Array, cells: Array, leaves: Array) -> None:
    # Eight rows at a time and no branches, so that the processor waits for their nodes together.
    for first in range(0, len(leaves), 8):
        stop, moving = min(first + 8, len(leaves)), True
        while moving:
            moving = False
            for row in range(first, stop):
                node = at(leaves[at(row)])
                is_inner = columns[node] != LEAF
                found = integer(cells[at(columns[node] * is_inner), at(row)])
                goes_right = ~(left[node, at(found >> 6)] >> (found & 63)) & 1
                leaves[at(row)] += (first_child[node] + goes_right - integer(node)) * is_inner
                moving |= is_inner

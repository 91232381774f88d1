"""Which rows to hold out: at random within each class, by whole groups, or the latest."""

from collections.abc import Iterator

import numpy as np

from rulegen.data.encoded import is_blank
from rulegen.learner.task import Task
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import DataError

_PARTS_TO_HALVE = 8


def fold_numbers(task: Task, n_folds: int, random: np.random.Generator) -> Array:
    """Each row's fold, from 0. By time, the folds run from the latest rows to the earliest.

    Copies of a row share its fold.
    """
    options = task.options
    if options.time is not None:
        return _in_stretches(_recency(task, options.time, random), n_folds, options.time)
    if (groups := groups_of(task)) is None:
        return _stratify(task.labels, n_folds, random)
    if options.group is not None:
        return _in_stretches(random.permutation(groups.max() + 1)[groups], n_folds, options.group)
    labels = np.empty(groups.max() + 1, np.int16)
    labels[groups] = task.labels
    return _stratify(labels, n_folds, random)[groups]


def _recency(task: Task, time: str, random: np.random.Generator) -> Array:
    """A key that is lowest for the latest rows. A group stays whole, at its last time."""
    ages: Array = -task.table.values[time]
    if task.options.group is None or (groups := groups_of(task)) is None:
        return ages
    group_ages = np.full(groups.max() + 1, np.inf)
    np.minimum.at(group_ages, groups, ages)
    order = np.lexsort((random.permutation(len(group_ages)), group_ages))
    ranks: Array = np.argsort(order)[groups]
    return ranks


def groups_of(task: Task) -> Array | None:
    """Each row's group, or the row that it is a copy of, from 0. A blank is a group of its own."""
    if (name := task.options.group) is None:
        return task.repeats.original
    values = task.table.values[name]
    has_none = is_blank(values)
    groups = np.empty(len(values), np.intp)
    distinct, groups[~has_none] = np.unique(values[~has_none], return_inverse=True)
    groups[has_none] = len(distinct) + np.arange(np.count_nonzero(has_none))
    return groups


def _stratify(labels: Array, n_folds: int, random: np.random.Generator) -> Array:
    shuffled, folds = random.permutation(len(labels)), np.empty(len(labels), np.int32)
    in_turn = np.tile(np.arange(n_folds, dtype=np.int32), len(labels) // n_folds + 1)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = in_turn[: len(labels)]
    return folds


def _in_stretches(keys: Array, n_folds: int, name: str) -> Array:
    """Folds of about equal size along the keys, which never part rows with one key."""
    _, place, counts = np.unique(keys, return_inverse=True, return_counts=True)
    if len(counts) < 2:
        raise DataError(f"{name!r} has too few different values to hold out rows by it")
    folds = (np.cumsum(counts) - counts / 2) * n_folds // len(keys)
    folds[0], folds[-1] = 0, n_folds - 1
    return np.unique(folds, return_inverse=True)[1][place]


def validation_rows(
    task: Task, n_trees: int, n_folds: int, random: np.random.Generator
) -> list[Array]:
    """For each tree, whether each row is held out of its growing, to prune its rules."""
    if task.for_validation is not None:
        return [task.for_validation] * n_trees
    if task.options.time is not None:
        return [fold_numbers(task, n_folds, random) == 0] * n_trees
    held: list[Array] = []
    while len(held) < n_trees:
        folds = fold_numbers(task, n_folds, random)
        held += [folds == fold for fold in range(folds.max() + 1)]
    return held[:n_trees]


def random_half(task: Task, random: np.random.Generator) -> Array:
    """Whether each row is in it. Groups, copies and stretches of time are not parted."""
    folds = fold_numbers(task, _PARTS_TO_HALVE, random)
    is_in: Array = random.permutation(folds.max() + 1)[folds] % 2 == 0
    return is_in


def held_out_parts(task: Task, n_folds: int) -> Iterator[tuple[Task, Task]]:
    """For each fold, a task on the other rows and one on the fold's own.

    By time, only earlier rows are learned from, so there is one more stretch than there are folds.
    """
    options = task.options
    by_time = options.time is not None
    eligible = np.arange(task.table.height)
    if task.for_validation is not None:
        eligible = eligible[~task.for_validation]
    folds = np.full(task.table.height, n_folds + 1)
    random = np.random.default_rng([options.seed, n_folds])
    own = task if task.for_validation is None else task.take(eligible)
    folds[eligible] = fold_numbers(own, n_folds + by_time, random)
    for fold in range(folds[eligible].max() + 1 - by_time):
        learned_from = folds > fold if by_time else folds != fold
        rest = task.take(np.flatnonzero(learned_from))
        if can_be_divided(rest):
            yield rest, task.take(np.flatnonzero(folds == fold))


def can_be_divided(task: Task) -> bool:
    if task.for_validation is not None:
        return not task.for_validation.all()
    key = task.options.group or task.options.time
    return task.table.height > 0 if key is None else len(np.unique(task.table.values[key])) > 1

"""Whether the inputs say anything about the class. A search finds rules in pure noise too."""

import math

import numpy as np

from rulegen.learner import tuning
from rulegen.learner.task import Task
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.candidates import COLUMN, Candidates, passing_bins
from rulegen.learner.tree.forest import Forest
from rulegen.support.arrays import Array


def has_evidence(task: Task, bins: Bins, forest: Forest, rules: Candidates) -> bool:
    """Either the trees beat a default on held-out rows, or one rule is too good to be luck.

    The trees see a pattern of many small rules, and the test of a rule sees a weak or narrow one.
    A table as small as a textbook's is taken at its word.
    """
    observations = task.repeats.observations
    n_observed = task.table.height if observations is None else observations.sum()
    if n_observed < tuning.FEWEST_TESTED or forest.beats_a_default:
        return True
    for members, label in zip(rules.members, rules.labels, strict=True):
        tests = rules.tests[members[members >= 0]]
        matches, search = np.ones(task.table.height, np.bool_), tuning.RULE_EVIDENCE
        for column, passing in zip(tests[:, COLUMN], passing_bins(tests), strict=True):
            matches &= passing[bins.cells[column]]
            search += _log_choices(bins, column, int(passing[1:].sum()))
        counts = np.bincount(2 * matches + (task.labels == label), observations, 4)
        if _log_likelihood_ratio(counts.reshape(2, 2)) > search:
            return True
    return False


def has_trend(task: Task, bins: Bins) -> bool:
    """Whether one class of two grows steadily more or less common along the ordered columns.

    This sees weak slopes that no single cut shows. It regresses the class on the ranks of each
    column alone, and of all together. By luck, R² times the number of rows is a chi-square
    with a degree for each column.
    """
    rows = slice(None, None, 1 + task.table.height // tuning.CUT_SAMPLE)
    labels, observations = task.labels[rows], task.repeats.observations
    weights = np.ones(len(labels)) if observations is None else observations[rows]
    ranks = np.zeros((len(labels), np.count_nonzero(bins.ordered)))
    for column, cells in enumerate(bins.cells[bins.ordered, rows]):
        counts = np.bincount(cells, weights)[1:]
        centred = counts.cumsum() - counts / 2 - counts.sum() / 2
        ranks[:, column] = np.sqrt(weights) * np.append(0, centred)[cells]  # a blank says nothing
    deviations = np.sqrt(weights) * (labels - np.average(labels, weights=weights))
    deviations *= np.sqrt(weights.sum() / (np.square(deviations).sum() or 1))
    slopes, _, degrees, _ = np.linalg.lstsq(ranks, deviations)
    together = np.square(ranks @ slopes).sum()
    alone = np.square(deviations @ ranks) / np.maximum(np.square(ranks).sum(axis=0), 1e-300)
    return bool(
        together > degrees + tuning.TREND_EVIDENCE * np.sqrt(2 * degrees)
        or alone.max(initial=0) / 2 > tuning.RULE_EVIDENCE + math.log(len(bins.sizes))
    )


def find_telling_ends(task: Task, bins: Bins, tests: Array, label: int) -> Array:
    """bool[columns, 2]: whether one of the tests finds the class at that end of the column.

    Where all the evidence is weak, the ends with the most of it count.
    """
    is_own, observations = task.labels == label, task.repeats.observations
    by_bin = np.array(
        [np.bincount(2 * cells.astype(int) + is_own, observations, 512) for cells in bins.cells]
    ).reshape(-1, 256, 2)
    passing, counts = passing_bins(tests), np.empty((len(tests), 2, 2))
    for column in np.unique(tests[:, COLUMN]):
        own = tests[:, COLUMN] == column
        counts[own, 1] = passing[own] @ by_bin[column]
    counts[:, 0] = by_bin[0].sum(axis=0) - counts[:, 1]
    is_commoner = counts[:, 1, 1] * counts[:, 0, 0] > counts[:, 1, 0] * counts[:, 0, 1]
    best = np.zeros((len(bins.sizes), 2))
    np.maximum.at(best, ends_of(tests, bins), _log_likelihood_ratio(counts) * is_commoner)
    return best >= min(tuning.END_EVIDENCE, tuning.END_SHARE * best.max())


def drop_lucky_rules(rules: Candidates, bins: Bins, telling_ends: Array) -> Candidates:
    """Less the rules of one broad test, from an end of a column that says nothing of the class.

    A high recall is met by flagging nearly everyone, and any column has a few rows at one end that
    happen to lack the class.
    """
    tests = rules.tests
    n_passing = np.bitwise_count(tests[:, :COLUMN].view(np.uint64)).sum(axis=1, dtype=int)
    is_lucky = (2 * n_passing > bins.sizes[tests[:, COLUMN]]) & ~telling_ends[ends_of(tests, bins)]
    return rules.take((rules.by_rule(is_lucky)[:, 0] == 0) | (rules.lengths > 1))


def ends_of(tests: Array, bins: Bins) -> tuple[Array, Array]:
    """Each test's column, and 1 if it passes the lowest of ordered values."""
    columns = tests[:, COLUMN]
    return columns, (tests[:, 0] >> 1 & 1) * bins.ordered[columns]


def _log_choices(bins: Bins, column: int, n_passing: int) -> float:
    """Of how many tests such a one was the best, which is Bonferroni's correction."""
    n_values = int(bins.sizes[column]) - 1
    if bins.ordered[column]:
        return math.log(len(bins.sizes) * min(n_values, tuning.DISTINCT_CUTS))
    return math.log(len(bins.sizes) * math.comb(n_values, n_passing))


def _log_likelihood_ratio(counts: Array) -> Array:
    """Half the G statistic of each contingency table, which the last two axes hold."""
    rows, columns = counts.sum(axis=-1, keepdims=True), counts.sum(axis=-2, keepdims=True)
    expected = rows * columns / rows.sum(axis=-2, keepdims=True)
    ratios = np.divide(counts, expected, out=np.ones(counts.shape), where=counts > 0)
    found: Array = (counts * np.log(ratios)).sum(axis=(-2, -1))
    return found

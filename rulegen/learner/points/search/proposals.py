"""Candidate rules: the pruned leaves of shallow trees, grown on what is still unexplained."""

from functools import cache
from itertools import combinations

import numpy as np

from rulegen.learner.objective import Examples
from rulegen.learner.points import tuning
from rulegen.learner.points.search.problem import Problem
from rulegen.learner.prune.leaf_rules import prune_leaves
from rulegen.learner.tree.binning import Bins
from rulegen.learner.tree.candidates import Candidates
from rulegen.learner.tree.covers import pack_rows
from rulegen.learner.tree.grower import grow
from rulegen.learner.tree.leaf_rules import convert_leaves
from rulegen.learner.tree.nodes import BEST_SIDE, Growth
from rulegen.learner.tree.splitter import GINI
from rulegen.support.arrays import Array


def leaf_rules(
    bins: Bins,
    problem: Problem,
    residuals: Array,
    n_trees: int,
    depth: int,
    random: np.random.Generator,
) -> list[Candidates]:
    """The trees tell rows that score too low from those that score too high.

    Rows are drawn in proportion to their residuals. The Gini gain of a split is then close to its
    gain in either loss, so the grower and the pruner need know nothing of losses.
    """
    totals = np.cumsum(np.abs(residuals))
    if not totals[-1]:
        return []
    wanted = min(tuning.TREE_ROWS, 2 * max(problem.height, problem.weight))
    draws = np.diff((totals * (wanted / totals[-1]) + random.random()).astype(np.int64), prepend=0)
    rows = np.repeat(np.arange(problem.height, dtype=np.int32), draws)
    is_low = residuals[rows] > 0
    rows = np.concatenate([rows[~is_low], rows[is_low]])
    examples = Examples(rows, np.sort(is_low).astype(np.int16), np.ones(len(rows)))
    growth = Growth(
        criterion=GINI,
        missing=BEST_SIDE,
        min_leaf=min(tuning.LEAST_LEAF, len(rows) / 25),
        max_depth=depth,
        column_share=tuning.COLUMN_SHARE,
        choice_charge=tuning.CHOICE_CHARGE,
    )
    found = []
    for seed in random.integers(1 << 62, size=n_trees).tolist():
        is_held = problem.held_out[seed % len(problem.held_out)][rows]
        is_own = is_held if is_held.all() else ~is_held
        own = examples.take(is_own)
        nodes = grow(bins, *own, 2, growth, seed)
        validation = pack_rows(*examples.take(is_held))
        found.append(prune_leaves(bins, convert_leaves(bins, nodes), validation, depth))
    return found


def with_shorter(rules: Candidates) -> Candidates:
    """Every rule that some of one rule's tests make up: it may gain more for its size."""
    longest = rules.members.shape[1] - 1
    subsets, needed = _subsets(longest)
    lengths = rules.lengths
    members = rules.members[:, subsets][needed <= lengths[:, None]]
    return Candidates(rules.tests, np.ascontiguousarray(members), np.zeros(len(members), np.int32))


@cache
def _subsets(longest: int) -> tuple[Array, Array]:
    """Places in a rule, filled up with that of its final -1; and the length that each needs."""
    found = [c for size in range(longest) for c in combinations(range(longest), size + 1)]
    places = [[*subset, *[longest] * (longest + 1 - len(subset))] for subset in found]
    return np.array(places, int).reshape(-1, longest + 1), np.array([c[-1] + 1 for c in found])

"""Arranging a card as a person would write it. All scores move by the same amount, if at all."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from rulegen.learner.points.search.problem import Card, Problem
from rulegen.learner.points.search.rounds import Limits
from rulegen.learner.points.search.sums import add_points
from rulegen.learner.tree.candidates import (
    COLUMN,
    TEST_WORDS,
    Candidates,
    passing_bins,
    tests_passing,
)
from rulegen.support.arrays import Array


class _Line(NamedTuple):
    tests: Array  # [tests, TEST_WORDS]
    points: float


def laid_out(card: Card, problem: Problem, limits: Limits) -> Card:
    """Rules on the same columns stand together, those that move the score most first."""
    lines: list[_Line] = []
    by_column: dict[int, list[_Line]] = defaultdict(list)
    is_free = ~problem.has_missing | limits.constraints.allows_missing
    is_free[limits.n_inputs :] = False
    for members, points in zip(card.rules.members[1:], card.points[1:].tolist(), strict=True):
        line = _Line(card.rules.tests[members[members >= 0]], points)
        column = int(line.tests[0, COLUMN])
        if points:
            (by_column[column] if len(line.tests) == 1 and is_free[column] else lines).append(line)
    room = limits.most_rules - int(np.count_nonzero(card.points[1:]))
    for column, alone in by_column.items():
        counts = np.bincount(problem.bins.cells[column], minlength=problem.bins.sizes[column])
        for part in [[line] for line in alone] if problem.bins.ordered[column] else [alone]:
            found, fewest = _as_exceptions(part, counts)
            if (
                len(found) > len(part) + min(room, 1)
                or fewest < limits.least_share * problem.height
            ):
                found = part
            lines, room = lines + found, room + len(part) - len(found)
    return _card(_by_importance(lines, problem))


def _as_exceptions(lines: list[_Line], counts: Array) -> tuple[list[_Line], float]:
    """A rule for each group of one column's values but the usual one; and the smallest's rows.

    A blank or an unseen category then scores as the usual value does, and each category is in
    one rule at most.
    """
    column, tests = lines[0].tests[0, COLUMN], np.concatenate([line.tests for line in lines])
    by_bin = np.array([line.points for line in lines]) @ passing_bins(tests)[:, : len(counts)]
    levels, groups = np.unique(by_bin, return_inverse=True)
    if not counts[0]:
        groups[0] = -1
    sizes = np.bincount(groups + 1, counts)[1:]
    usual = int(sizes.argmax())
    if counts[0] and (groups[1:] == groups[0]).any():  # which spares `OR x IS MISSING`
        usual = groups[0]
    others = [group for group in np.flatnonzero(sizes).tolist() if group != usual]
    padded = np.pad(groups, (0, 64 * COLUMN - len(groups)), constant_values=-1)
    found = [
        _Line(tests_passing(padded[None] == g, column), levels[g] - levels[usual]) for g in others
    ]
    return found, sizes[others].min(initial=np.inf)


def _by_importance(lines: list[_Line], problem: Problem) -> list[_Line]:
    groups: dict[frozenset[int], list[int]] = defaultdict(list)
    for place, line in enumerate(lines, 1):
        groups[frozenset(line.tests[:, COLUMN].tolist())].append(place)
    card = _card(lines)
    covers = problem.covers(card.rules)

    def spread(places: list[int]) -> float:
        added = np.zeros(problem.height)
        add_points(covers[places], card.points[places], added)
        return float(added.var())

    def position(line: _Line) -> tuple[float, float]:
        """Steps along a number go upwards; other rules from the most points to the fewest."""
        if len(line.tests) > 1 or not problem.bins.ordered[line.tests[0, COLUMN]]:
            return np.inf, -line.points
        passing = np.flatnonzero(passing_bins(line.tests)[0, 1:])
        return (passing[0], passing[-1]) if len(passing) else (np.inf, 0)

    ranked = sorted(groups.values(), key=spread, reverse=True)
    return [
        line for places in ranked for line in sorted((lines[p - 1] for p in places), key=position)
    ]


def _card(lines: list[_Line]) -> Card:
    lengths = np.array([0, *(len(line.tests) for line in lines)])
    is_used = np.arange(lengths.max() + 1) < lengths[:, None]
    members = np.where(is_used, np.cumsum(is_used).reshape(is_used.shape) - 1, -1).astype(np.int32)
    tests = np.concatenate([np.empty((0, TEST_WORDS), np.int64), *(line.tests for line in lines)])
    rules = Candidates(tests, members, np.zeros(len(members), np.int32))
    return Card(rules, np.array([0.0, *(line.points for line in lines)]))

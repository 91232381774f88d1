"""Proposing lines that test several inputs, where `max_conditions` allows them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rulegen.learner.points import constants
from rulegen.learner.points.bands import Binned, Joint
from rulegen.learner.points.selection import Problem, Selection
from rulegen.model.conditions import Condition, all_of, names_in, preconditions


class _Side(NamedTuple):
    binned: Binned
    bins: Sequence[int]


def propose_joint_lines(
    problem: Problem, selection: Selection, most_inputs: int
) -> list[Condition]:
    """The pairs of tests whose common rows are most clearly riskier than the card says."""
    sides = list(_sides(problem, selection))
    if not sides:
        return []
    conditions = [side.binned.condition(side.bins) for side in sides]
    holds = np.array([np.isin(side.binned.cells, side.bins) for side in sides], np.float32)
    residuals, curvatures, counts = (
        (holds * values.astype(np.float32)) @ holds.T
        for values in (*problem.rows.derivatives(selection.log_odds), np.ones(1))
    )
    is_new = counts < np.minimum.outer(counts.diagonal(), counts.diagonal())
    gains = np.triu(is_new * np.maximum(residuals, 0) ** 2 / (2 * curvatures + 2))
    found: list[Condition] = []
    for place in np.argsort(-gains, axis=None, kind="stable").tolist():
        pair = [conditions[side] for side in divmod(place, len(sides))]
        if gains.flat[place] < 1 or len(found) == constants.JOINTS_PER_ROUND:
            break
        names = [name for condition in pair for name in names_in(condition)]
        if len(set(names)) == len(names) <= most_inputs:
            found.append(all_of(sorted(preconditions(all_of(pair)), key=names_in)))
    return found


def _sides(problem: Problem, selection: Selection) -> Iterator[_Side]:
    """Both sides of each cut on the card, and of the middle of each input that is not on it."""
    banded = {effect.binned: effect.bands for effect in selection.effects}
    for binned in problem.inputs:
        if isinstance(binned, Joint):
            if binned in banded and binned.direction > 0:
                yield _Side(binned, [2])
            continue
        if binned in banded:
            bands = [band for band in banded[binned] if band[0] not in binned.apart]
        else:
            totals = binned.counts[binned.ordinary].cumsum()
            middle = np.abs(totals - totals[-1] / 2).argmin() + 1
            bands = [part.tolist() for part in np.split(binned.ordinary, [middle]) if len(part)]
        for cut in range(1, len(bands)):
            # A line only adds to the risk, so it may hold only at the risky end of a direction.
            if binned.direction <= 0:
                yield _Side(binned, [place for band in bands[:cut] for place in band])
            if binned.direction >= 0:
                yield _Side(binned, [place for band in bands[cut:] for place in band])

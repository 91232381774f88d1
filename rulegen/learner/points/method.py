"""The points method: rules that add up to a score for two classes, or to a quantity.

It is the usual pipeline with another selection. Shallow trees are grown on what is still
unexplained, their leaves are pruned on validation rows, and a stepwise regression picks the rules
that pay for their size and gives them points.
"""

import math
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from rulegen.data.encoded import EncodedTable
from rulegen.learner.holdout import held_out_parts
from rulegen.learner.points import tuning
from rulegen.learner.points.card import learn_card
from rulegen.learner.points.fitting import fitted_card
from rulegen.learner.points.layout import laid_out
from rulegen.learner.points.setup import Units, loss_of, set_up
from rulegen.learner.points.sharp_cuts import sharp_cuts
from rulegen.learner.points.threshold import Scored, least_log_odds
from rulegen.learner.points.writing import as_file, as_sum, totals
from rulegen.learner.steering.wrapping import within_max_inputs
from rulegen.learner.task import Task, no_progress
from rulegen.learner.tuning import FOLDS
from rulegen.learner.workers import workers
from rulegen.model.rulebase import RuleBase
from rulegen.support.diagnostics import RulegenError


def learn_points(task: Task) -> RuleBase:
    """The rules are not measured yet."""
    if not task.is_quantity:
        return learn_card(task)
    found = _best_sum(task)
    if task.is_quantity:
        return as_file(task, found)
    cut = least_log_odds(
        task, _scored(found, task), len(found.rules), partial(_held_out, task, found)
    )
    return as_file(task, found, cut * tuning.POINTS_PER_LOGIT)


def _check(task: Task) -> None:
    name = task.target.name
    if not task.is_quantity and task.n_classes > 2:
        raise RulegenError(
            f"points rank one class against another, but {name!r} has {task.n_classes} classes; "
            "merge them into two, or leave out --method points to learn rules for each"
        )


def _best_sum(task: Task) -> RuleBase:
    loss, units = loss_of(task)

    def loss_on(base: RuleBase, table: EncodedTable) -> float:
        return loss.mean(units.to_scores(totals(base, table)))

    return within_max_inputs(task, _sum, loss_on)


def _sum(task: Task) -> RuleBase:
    """Rules that add to one number: the quantity, or the log-odds in points."""
    with workers(task.options.threads, task.table.height * len(task.inputs)) as each:
        task.progress("binning the columns")
        further: dict[str, list[float]] = {}
        for left in reversed(range(tuning.MOST_FITS)):
            problem, limits, start, scales, units = set_up(task, further, each)
            card = fitted_card(task, problem, limits, start, each)
            if not left or not (cuts := sharp_cuts(task, problem, card, scales)):
                break
            for name, cut in cuts.items():
                further.setdefault(name, []).append(cut)
    step = _step(units, problem.loss.noise(problem.scores(card)), task.is_quantity)
    card = laid_out(
        card._replace(points=np.round(card.points * units.size / step)), problem, limits
    )
    whole = card.points[1:]
    begins = problem.centred(card._replace(points=card.points * step / units.size)).points[0]
    places = -round(math.log10(step))
    points = [
        round(float(begins * units.size + units.origin), places + (not task.is_quantity)) + 0.0,
        *(round(steps * step, places) for steps in whole.tolist()),
    ]
    return as_sum(task, card.rules, points, scales)


def _step(units: Units, noise: float, is_quantity: bool) -> float:
    """The power of ten that points are multiples of."""
    error = math.sqrt(noise) * units.size
    return 10.0 ** math.floor(math.log10(error / tuning.NOISE_PER_UNIT)) if is_quantity else 1.0


def _scored(base: RuleBase, task: Task) -> Scored:
    weights = np.ones(task.table.height) if task.row_weights is None else task.row_weights
    log_odds = totals(base, task.table) / tuning.POINTS_PER_LOGIT
    return Scored(log_odds, task.labels == task.positive, weights)


def _held_out(task: Task, whole: RuleBase) -> Scored | None:
    """Each row as scored by rules that were learned without it."""
    if task.repeats.are_counts:
        return None
    if task.options.max_inputs:  # choosing them again in each fold would take most of the time
        task = replace(task, inputs=tuple(c for c in task.inputs if c.name in whole.inputs))
    is_ample = np.bincount(task.labels, minlength=2).min() >= tuning.ROWS_FOR_ONE_FOLD
    parts = held_out_parts(task, FOLDS - (task.options.time is not None))
    found = []
    for number, (own, held) in enumerate(islice(parts, 1 if is_ample else None), 1):
        task.progress(f"setting the threshold on held-out rows (fold {number})")
        found.append(_scored(_sum(replace(own, progress=no_progress)), held))
    return Scored(*map(np.concatenate, zip(*found, strict=True))) if found else None

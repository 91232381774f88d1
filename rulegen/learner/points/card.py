"""The points method for two classes: a card with bands of each input, and points for each band.

Inputs are cut into fine bins at round values (`bands`). A smooth model is fitted to those
(`smoothing`), and the few bands that match it are chosen (`selection`). Their log-odds become
whole points (`rounding`), which `scale` turns into a probability and `threshold` into a decision.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count, pairwise
from typing import cast

import numpy as np

from rulegen.data.encoded import EncodedTable
from rulegen.engine.table.running import step_values
from rulegen.learner.aims.operating_point import operating_point
from rulegen.learner.holdout import groups_of
from rulegen.learner.points import constants
from rulegen.learner.points.bands import (
    BLANK,
    Binned,
    Joint,
    Line,
    Ranges,
    bin_inputs,
    bin_joint,
    rows_where,
)
from rulegen.learner.points.rounding import Section, give_points
from rulegen.learner.points.scale import Scale, credit_scale, free_name, round_scale
from rulegen.learner.points.selection import Problem, Selection, propose_joint_lines, select_bands
from rulegen.learner.points.smoothing import Rows
from rulegen.learner.points.threshold import choose_below_rules, choose_threshold
from rulegen.learner.steering.narrowing import within_max_inputs
from rulegen.learner.sums import (
    build_sum,
    design_effects,
    effective_weights,
    pinned_totals,
)
from rulegen.learner.task import Task
from rulegen.model.columns import Column
from rulegen.model.conditions import Compare, Condition, Operator, names_in
from rulegen.model.formulas import Call, Name
from rulegen.model.options import recorded_options
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Default, Let, Rule, Statement
from rulegen.plan.lowering import lower_rules
from rulegen.plan.scorecard import scorecard
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import RulegenError


def learn_card(task: Task, whole: Task) -> RuleBase:
    """The rules are not measured yet, and the pinned ones are left out.

    `whole` also has the rows that pinned rules decide.
    """
    if task.n_classes > 2:
        raise RulegenError(
            f"points rank one class against another, but {task.target.name!r} has "
            f"{task.n_classes} classes; merge them into two, or leave out --method points to "
            "learn rules for each"
        )
    rows, probability = labelled_rows(task), _probability_name(task)

    def loss_on(base: RuleBase, table: EncodedTable) -> float:
        found = step_values(lower_rules(base), table)[probability]
        chances = np.nan_to_num(found, nan=0.5).clip(1e-9, 1 - 1e-9)
        return rows.loss(np.log(chances / (1 - chances)))

    learn = partial(_learn_with_pinned, whole_task=whole)
    base = within_max_inputs(task, learn, loss_on)
    for factor in constants.FINER_SIZES:
        if not _is_too_coarse(task, base):
            break
        finer = replace(task, options=replace(task.options, size=task.options.size * factor))
        base = within_max_inputs(finer, learn, loss_on)
    pinned = task.start.pinned_points if task.start else ()
    return base.with_statements(s for s in base.statements if s not in pinned)


def _is_too_coarse(task: Task, base: RuleBase) -> bool:
    """Whether a recall is met only by flagging every row: the safest score has too many cases."""
    point = operating_point(task)
    if not (point and point.is_recall and base.lists[base.goal].rules):
        return False
    return bool(np.ptp(step_values(lower_rules(base), task.table)[base.goal]) == 0)


def labelled_rows(task: Task) -> Rows:
    return Rows((task.labels == task.positive).astype(float), effective_weights(task))


def _learn_with_pinned(task: Task, whole_task: Task) -> RuleBase:
    options, rows, pinned = task.options, labelled_rows(task), pinned_totals(task)
    fixed = _fixed_scale(task)
    per_logit = fixed.per_logit if fixed else _free_per_logit(task, rows, pinned)
    sample, weights = _draw_sample(rows, options.seed)
    task.progress("binning the columns")
    inputs = bin_inputs(task, rows.weights, sample, *_lines_to_start_from(task, per_logit or 1))
    task.progress("choosing bands")
    while True:
        whole, selection = _select(task, inputs, sample, weights, pinned / (per_logit or 1))
        idle = {whole[b]: bins for b, bins in _find_idle_cuts(task, selection, per_logit)}
        if not idle:
            break
        inputs = [replace(b, uncut=b.uncut | idle[b]) if b in idle else b for b in inputs]
    sections = _give_fitting_points(task, selection, per_logit and abs(per_logit))
    sections.sort(key=_spread, reverse=True)

    sign = -1 if per_logit and per_logit < 0 else 1
    totals = pinned + sign * sum(s.by_bin[whole[s.binned].cells] for s in sections)
    untested = (whole[s.binned] for s in sections if options.missing_tests == "never")
    blanks = [binned.cells == BLANK for binned in untested if binned.counts[BLANK]]
    if not per_logit:
        complete = _keep_complete(selection.rows, [is_blank[sample] for is_blank in blanks])
        per_logit = _best_per_logit(complete, totals[sample])
    intercept = _fit_intercept(rows, totals / per_logit, blanks)
    start = float(round(fixed.even + intercept * per_logit)) if fixed else 0.0
    scale = round_scale(start - intercept * per_logit, per_logit)
    # Where one point means much, a whole DEFAULT cannot follow the overall risk closely enough.
    if fixed and (options.scale or abs(fixed.log_odds(scale.even)) < constants.MOST_ROUNDED_OFF):
        scale = fixed
    sections = [_mark_count(task, section) for section in sections]
    ranges = {s.binned.column.name: s.binned.column for s in sections if type(s.binned) is Ranges}
    task = replace(task, inputs=tuple(ranges.get(column.name, column) for column in task.inputs))
    lines = list(_write_lines(task, sections, sign)) or _lines_without_points(task)
    write = partial(_write_card, task, lines, start, scale)
    if kept := _kept_threshold(task):
        return write(kept)
    choose = partial(
        choose_threshold,
        name=_score_name(task),
        scale=scale,
        n_lines=sum(bool(line.outcome) for line in lines),
        reach=_find_reach(task, lines, start),
    )
    card = write(choose(task, totals + start))
    if whole_task.start and whole_task.start.pinned_on_score:
        joined = whole_task.start.join(card, whole_task.table.columns, kept=())
        if threshold := choose_below_rules(whole_task, joined, choose):
            return write(threshold)
    return card


def _find_idle_cuts(
    task: Task, selection: Selection, per_logit: float | None
) -> Iterator[tuple[Binned, set[int]]]:
    """Where a revised card has a new cut between bands that both get `max_points`, their bins.

    The scale is fixed, so such a cut comes to nothing, but takes the room and the say of others.
    """
    most = task.options.max_points
    if not (most and per_logit and task.start and task.start.is_revision):
        return
    for binned, bands, log_odds in selection.effects:
        safest = min(log_odds[band[0]] for band in bands)
        is_capped = (log_odds - safest) * abs(per_logit) > most - 0.5
        for below, above in pairwise(band for band in bands if band[0] not in binned.apart):
            ends = [below[-1], above[0]]
            is_new = binned.old is None or not np.ptp(binned.old[ends])
            if is_new and is_capped[ends].all() and above[0] not in binned.uncut:
                yield binned, {*below[1:], *above}


def _give_fitting_points(
    task: Task, selection: Selection, per_logit: float | None
) -> list[Section]:
    """Blanks and codes that join a band for want of room can weaken it, so the points shrink."""
    options = task.options
    sections = give_points(selection, per_logit, options)
    is_cramped = options.max_rules or options.min_matched > 1
    has_other_effects = options.missing_tests == "never" or pinned_totals(task).any()
    if per_logit and sections and is_cramped and not has_other_effects:
        totals = np.sum([s.by_bin[s.binned.cells] for s in sections], axis=0)
        slope = selection.rows.best_line(totals / per_logit)[1]
        if 0 < slope < constants.LEAST_SLOPE:
            return give_points(selection, per_logit * slope, options)
    return sections


def _keep_complete(rows: Rows, blanks: list[Array]) -> Rows:
    """With no weight on those that have a blank, if enough of each class are left."""
    weights = rows.weights * ~np.any(blanks, axis=0)
    least = min(weights @ rows.targets, weights @ (1 - rows.targets))
    return Rows(rows.targets, weights) if least >= constants.ROWS_FOR_A_SLOPE else rows


def _mark_count(task: Task, section: Section) -> Section:
    """With its input as an `integer`, if a band then reads `x = 1` and not `1 <= x < 2`."""
    (binned, bands), start = section, task.start
    if not isinstance(binned, Ranges) or binned.column.kind != "number":
        return section
    name = binned.column.name
    if start and (start.is_revision or name in start.base.declarations or name in start.base.lists):
        return section
    values = task.table.values[name]
    known = values[~np.isnan(values)]
    if name in task.typed or len(known) < constants.ROWS_FOR_A_COUNT or (known % 1).any():
        return section
    whole = replace(binned, column=replace(binned.column, whole=True))
    is_plainer = any(whole.condition(band.bins) != binned.condition(band.bins) for band in bands)
    return Section(whole, bands) if is_plainer else section


def _fixed_scale(task: Task) -> Scale | None:
    """That of the file to start from, whose thresholds must stay right; or the one asked for."""
    options, start = task.options, task.start
    before = recorded_options(start.base) if start else None
    if options.scale and options.max_points:
        advice = "give one"
        if start and start.is_revision and before and (before.scale or before.max_points):
            advice = (
                f"the file's LEARNED has {'scale' if before.scale else 'max_points'}, "
                "and revise keeps what the score means, so learn a new card"
            )
        raise RulegenError(f"scale and max_points each say how large the points are; {advice}")
    asked = credit_scale(*options.scale) if options.scale else None
    card = scorecard(start.base) if start and start.probability else None
    if not (start and before and card and card.even is not None and card.per_logit):
        return asked
    if options.scale in (None, before.scale) and (before.max_points or not options.max_points):
        return Scale(card.even, card.per_logit)
    if start.is_revision:
        raise RulegenError(
            f"revise keeps what {card.score!r} means, so that its thresholds stay right; "
            "for another scale or smaller points, learn a new card"
        )
    return asked


def _free_per_logit(task: Task, rows: Rows, pinned: Array) -> float | None:
    """None if it is to be searched for. Pinned points show what a point is meant to be worth."""
    if not (most := task.options.max_points):
        return constants.POINTS_PER_LOGIT
    return min(_best_per_logit(rows, pinned), most) if np.ptp(pinned) else None


def _best_per_logit(rows: Rows, scores: Array) -> float:
    slope = rows.best_line(scores)[1]
    return 1 / slope if slope > 1e-9 else constants.POINTS_PER_LOGIT


def _lines_to_start_from(task: Task, per_logit: float) -> tuple[list[Line], list[Line]]:
    """Those that may change, and those that are pinned."""

    def as_lines(rules: Iterable[Rule]) -> list[Line]:
        return [
            (rule.condition, (rule.outcome if rule.sign == "+=" else -rule.outcome) / per_logit)
            for rule in rules
            if isinstance(rule.outcome, float)
        ]

    start = task.start
    return (as_lines(start.revisable), as_lines(start.pinned_points)) if start else ([], [])


def _draw_sample(rows: Rows, seed: int) -> tuple[Array, Array]:
    """Rows to choose bands on, and their weights. A rare class keeps all its own."""
    labels = rows.targets.astype(int)
    counts = np.bincount(labels, minlength=2)
    wanted = np.maximum(constants.MOST_ROWS - counts[::-1], constants.MOST_ROWS / 2)
    shares = np.minimum(wanted / np.maximum(counts, 1), 1)
    sample = np.flatnonzero(np.random.default_rng(seed).random(len(labels)) < shares[labels])
    return sample, (rows.weights * (shares.max() / shares)[labels])[sample]


def _select(
    task: Task, inputs: list[Binned], sample: Array, weights: Array, offsets: Array
) -> tuple[dict[Binned, Binned], Selection]:
    """The selection on the sample; and for each of its inputs, the same on all the rows."""
    rows, groups = Rows(labelled_rows(task).targets[sample], weights), groups_of(task)
    groups = None if groups is None else groups[sample]
    residuals = rows.weights * (rows.targets - np.average(rows.targets, weights=rows.weights))
    most_inputs = task.options.max_conditions or 1
    for rounds_left in reversed(range(constants.JOINT_ROUNDS if most_inputs > 1 else 1)):
        whole = {replace(binned, cells=binned.cells[sample]): binned for binned in inputs}
        repetitions = design_effects([binned.cells for binned in whole], residuals, groups)
        problem = Problem([*whole], rows, offsets[sample], groups, repetitions, task.options)
        selection = select_bands(problem)
        if not rounds_left or not (new := propose_joint_lines(problem, selection, most_inputs)):
            break
        used = {whole[effect.binned] for effect in selection.effects}
        inputs = [binned for binned in inputs if binned in used or not isinstance(binned, Joint)]
        inputs += [bin_joint(condition, task.table) for condition in new]
    return whole, selection


def _spread(section: Section) -> tuple[bool, float]:
    """Inputs that move the score most come first, and lines on several inputs last."""
    points, counts = section.by_bin, section.binned.counts
    variance = np.average((points - np.average(points, weights=counts)) ** 2, weights=counts)
    return not isinstance(section.binned, Joint), float(variance)


def _fit_intercept(rows: Rows, log_odds: Array, blanks: list[Array]) -> float:
    """That of the rows with none of these blanks, which each have an effect that no line gives."""
    shifted = log_odds + (intercept := rows.best_shift(log_odds))
    for _ in range(constants.SWEEPS if blanks else 0):
        for is_blank in blanks:
            own = Rows(rows.targets[is_blank], rows.weights[is_blank])
            shifted[is_blank] += own.best_shift(shifted[is_blank])
        shifted += (shift := rows.best_shift(shifted))
        intercept += shift
    return intercept


def _write_lines(task: Task, sections: list[Section], sign: int) -> Iterator[Rule]:
    numbers, score = count(1), _score_name(task)
    for binned, bands in sections:
        for band in bands[1:] if isinstance(binned, Joint) else bands:
            condition = binned.condition(band.bins)
            yield Rule(
                condition,
                score,
                float(abs(band.points)),
                name=f"p{next(numbers)}",
                reason=_inherit_reason(task, condition, band.points > 0),
                sign="+=" if (sign > 0) == (band.points >= 0) else "-=",
            )


def _lines_without_points(task: Task) -> list[Rule]:
    """A revised card keeps its first input's bands, since its reasons need a sum to rank."""
    old = task.start.revisable if task.start else ()
    first = (rule for rule in old if names_in(rule.condition) == names_in(old[0].condition))
    least = task.options.min_matched if task.options.min_matched > 1 else 0
    common = (rule for rule in first if rows_where(rule.condition, task.table).sum() >= least)
    return [replace(rule, outcome=0.0, measures=None) for rule in common]


def _inherit_reason(task: Task, condition: Condition, adds_risk: bool) -> str | None:
    """The BECAUSE of an earlier line on the same inputs that pointed the same way.

    Of several, it is that of the strongest that shares rows with this line.
    """
    if not (task.start and task.start.score in task.start.base.lists):
        return None
    card, names = scorecard(task.start.base), set(names_in(condition))
    earlier = {
        rule: abs(rule.outcome)
        for rule in task.start.base.lists[_score_name(task)].rules
        if rule.reason
        and not rule.pinned  # it stays, and learned bands cover only the other values
        and isinstance(rule.outcome, float)
        and set(names_in(rule.condition)) == names
        if adds_risk == (rule.outcome > 0 and (not card or card.rises == (rule.sign == "+=")))
    }
    if not earlier:
        return None
    own = rows_where(condition, task.table)
    sharing = [rule for rule in earlier if rows_where(rule.condition, task.table)[own].any()]
    if sharing:
        return max(sharing, key=earlier.__getitem__).reason
    # A band that gave points with no reason stays so: its neighbours' words may be untrue of it.
    is_old = any(rule.condition == condition and rule.outcome for rule in task.start.revisable)
    return min(earlier, key=earlier.__getitem__).reason if adds_risk and not is_old else None


def _write_card(
    task: Task, lines: list[Rule], start: float, scale: Scale, threshold: Compare
) -> RuleBase:
    score, probability, goal = _score_name(task), _probability_name(task), task.target.name
    positive, negative = (task.target.categories[c] for c in (task.positive, 1 - task.positive))
    total = build_sum(task, score, lines, start)
    outputs = [Column(score, "number"), Column(probability, "number")]
    body: list[Statement] = [Default(score, start)] if start or not total.rules else []
    body += [*total.rules, Let(probability, scale.formula(score))]
    has_reasons = task.start and any(found.top for found in task.start.base.lists.values())
    if task.options.reasons and total.rules and not has_reasons:
        outputs.append(Column(_free_name(task, "reasons"), "list"))
        body.append(Let(outputs[-1].name, Call("top", (Name(score), float(task.options.reasons)))))
    if total.rules or (task.start and task.start.score):
        body += [Rule(threshold, goal, positive, "high"), Default(goal, negative)]
    else:
        assert isinstance(threshold.value, float)
        is_met = (start - threshold.value) * scale.per_logit >= 0
        body.append(Default(goal, positive if is_met else negative))
    inputs = [found for found in total.declarations.values() if found.role == "INPUT"]
    declared = (Declaration(column, "OUTPUT") for column in outputs)
    return RuleBase((Declaration(task.target, "TARGET"), *declared, *inputs, *body))


def _find_reach(task: Task, lines: list[Rule], start: float) -> tuple[float, float]:
    """Bounds on any record's score. Only one band of an input holds, but any pinned line may."""
    amounts: dict[object, list[float]] = {}
    for rule in (*lines, *(task.start.pinned_points if task.start else ())):
        if isinstance(rule.outcome, float):
            names = names_in(rule.condition)
            key = names if len(names) == 1 and rule in lines else rule
            amounts.setdefault(key, [0]).append(rule.outcome * (1 if rule.sign == "+=" else -1))
    return start + sum(map(min, amounts.values())), start + sum(map(max, amounts.values()))


def _kept_threshold(task: Task) -> Compare | None:
    """With no aim to set it by, a revised card keeps its own, which a person may have chosen."""
    options, start = task.options, task.start
    has_aim = options.balance or options.cost or operating_point(task)
    positive = task.target.categories[task.positive]
    if has_aim or not (start and start.is_revision and (card := scorecard(start.base, positive))):
        return None
    return Compare(card.score, cast(Operator, card.op), card.threshold)


def _score_name(task: Task) -> str:
    return (task.start and task.start.score) or _free_name(task, "score", "points")


def _probability_name(task: Task) -> str:
    return (task.start and task.start.probability) or _free_name(task, "probability", "risk")


def _free_name(task: Task, *wanted: str) -> str:
    own = task.start.base.columns if task.start else ()
    return free_name([*task.table.columns, *task.options.ignore, *own], *wanted)

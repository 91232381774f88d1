"""Learning a quantity: a default, and rules that each add a fixed amount or a slope to it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.analysis.limits import find_broken_limits
from rulegen.data.encoded import EncodedTable, is_blank
from rulegen.data.wild import find_wild
from rulegen.learner.codes import split_codes
from rulegen.learner.holdout import groups_of
from rulegen.learner.quantities.prices import Prices
from rulegen.learner.quantities.search import LEAST_NOISE, STEP_RIDGE, Limits, Search, ridge_scale
from rulegen.learner.quantities.terms import Rows, Span, Term, Test, span_of
from rulegen.learner.quantities.writing import Line, round_knots, sum_name, unit_rule, write_rules
from rulegen.learner.start import names_of
from rulegen.learner.steering.constraints import constraints_of
from rulegen.learner.steering.narrowing import within_max_inputs
from rulegen.learner.sums import (
    build_sum,
    design_effects,
    effective_weights,
    pinned_totals,
    sum_totals,
)
from rulegen.learner.task import Task
from rulegen.learner.tree.binning import Rounding, Scale, bins_as_written, byte_bins
from rulegen.learner.workers import workers
from rulegen.model.conditions import Condition
from rulegen.model.formulas import names_used, split_factor
from rulegen.model.options import LearnOptions
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Default, Rule
from rulegen.support.arrays import Array

MOST_ROWS = 15_000  # to choose terms on; their amounts are fitted on all the rows
LEAST_ROWS, LEAST_SHARE = 4, 0.002  # that a line must reach
BINS_PER_ROOT = 0.9  # times the root of the rows: finer cuts fit noise, and are less round
FEWEST_BINS, MOST_BINS = 20, 127
ROWS_PER_LINE = 3  # without which the numbers of a file that is being revised stay
REVISING_MARKUP = 2.0  # on the price of a new rule in a file that people have read
# A cut inside a bin is added, and the terms are chosen again, if it would take away this share of
# the error that is left.
SHARP_SHARE = 0.05
MOST_FITS = 4
NEWTON_STEPS = 4
LEAST_KEPT = 0.5  # of the rows, for the terms to be fitted again without those that have blanks
BLANKS_NOISE = 2.0  # times the other rows' variance of errors, from which blanks fit badly
LEAST_COMPLETE = 10  # rows without a blank, for the default to be fitted on them alone
NOISE_PER_UNIT = 10  # amounts are rounded to a power of ten under this part of the typical error
# Of the target's mean size, since rounding the default, or keeping an old one, moves every row.
DEFAULT_UNIT, MOST_BIAS = 0.005, 0.01


class _Problem(NamedTuple):
    rows: Rows  # as the written lines will see them
    out_of_fold: Rows  # to choose terms on, lest a list of rare categories fit noise
    scales: list[Scale]
    spans: dict[int, Span]
    deviation: float  # of what the pinned rules leave
    split: Task  # whose columns are those searched: special codes stand apart from the amounts
    rejoin: Callable[[Condition], Condition]


def learn_quantity(task: Task) -> RuleBase:
    """Less the pinned rules, and not yet measured."""

    def error_on(found: RuleBase, table: EncodedTable) -> float:
        errors = sum_totals(found, table) - table.values[task.target.name]
        return _mean_and_deviation(errors, effective_weights(task))[1]

    if task.start:
        old = tuple(rule for rule in task.start.revisable if _may_stay(task, rule))
        task = replace(task, start=replace(task.start, revisable=old))
    found = within_max_inputs(task, _learn_sum, error_on)
    n_pinned = len(task.start.pinned_points) if task.start else 0
    inputs = [*found.declarations.values()][1:]
    target = Declaration(task.target, "TARGET")
    return RuleBase((target, *inputs, *found.rules[n_pinned:], found.statements[-1]))


def _alone(task: Task, rule: Rule) -> RuleBase:
    return build_sum(replace(task, start=None), rule.concludes, [rule], 0.0)


def _may_stay(task: Task, rule: Rule) -> bool:
    """It must be monotone by itself, so that the sum is, however its number is fitted again."""
    options = task.options
    if {*options.cuts, *options.step}.intersection(names_used(rule.outcome)):
        return False
    directions = LearnOptions(monotone=options.monotone, special=options.special)
    return not (options.monotone and find_broken_limits(_alone(task, rule), options=directions))


def can_judge(task: Task, rule: Rule) -> bool:
    """Whether the rule sets enough rows apart from the others for its number to be fitted."""
    if task.table.height < ROWS_PER_LINE * len(_old_rules(task)):
        return False
    return _sets_rows_apart(sum_totals(_alone(task, unit_rule(rule)), task.table))


def _sets_rows_apart(amounts: Array) -> bool:
    return bool(np.count_nonzero(amounts != np.median(amounts)) >= LEAST_ROWS)


def _learn_sum(task: Task) -> RuleBase:
    further_cuts: dict[str, list[float]] = {}
    for _ in range(MOST_FITS):
        task.progress("binning the columns")
        problem = _set_up(task, further_cuts)
        task.progress("selecting rules")
        terms, coefficients = _fit_terms(task, problem, slice(None))
        residuals = problem.rows.residuals(terms, coefficients)
        if (is_kept := _find_rows_to_refit(task, problem, terms, residuals)) is not None:
            terms, coefficients = _fit_terms(task, problem, is_kept)
            residuals = problem.rows.residuals(terms, coefficients)
        if not (cuts := list(_find_sharp_cuts(problem, residuals))):
            break
        for name, cut in cuts:
            further_cuts.setdefault(name, []).append(cut)
    return _write_sum(task, problem, terms, coefficients, residuals)


def _old_rules(task: Task) -> Sequence[Rule]:
    return task.start.revisable if task.start else ()


def _set_up(task: Task, further_cuts: Mapping[str, Sequence[float]]) -> _Problem:
    weights, table = effective_weights(task), task.table
    n_bins = int(np.clip(BINS_PER_ROOT * math.sqrt(table.height), FEWEST_BINS, MOST_BINS))
    split, rejoin = split_codes(task)
    given, split = split.table.values, _with_wild_inputs_drawn_in(split)
    with workers(task.options.threads, table.height * len(task.inputs)) as each:
        bins, scales = byte_bins(split, each, Rounding(n_bins, further_cuts))
    numbers = [given[scale.column.name] for scale in scales]
    spans = {n: span for n, scale in enumerate(scales) if (span := span_of(numbers[n], scale))}
    old = [sum_totals(_alone(task, unit_rule(rule)), table) for rule in _old_rules(task)]
    targets = table.values[task.target.name] - pinned_totals(task)
    mean, deviation = _mean_and_deviation(targets, weights)
    roots = np.sqrt(weights).astype(np.float32)
    scaled = roots * (targets / deviation - mean / deviation)
    widths = [float(np.abs(values).max()) or 1.0 for values in old]
    columns = [
        [n for n, scale in enumerate(scales) if scale.column.name in names]
        for names in map(names_of, _old_rules(task))
    ]
    sloping = {column: numbers[column].copy() for column in spans}
    rows = Rows(bins, sloping, old, roots, scaled, widths, columns)
    written = replace(rows, bins=bins_as_written(bins, scales, split.table))
    return _Problem(written, rows, scales, spans, deviation, split, rejoin)


def _with_wild_inputs_drawn_in(task: Task) -> Task:
    """For binning. A cut in the gap before a wild value would only be `IS KNOWN` in disguise."""
    values = dict(task.table.values)
    for name in (column.name for column in task.inputs if column.kind == "number"):
        if 0 < len(wild := find_wild(values[name])) < LEAST_ROWS:
            usual = np.delete(values[name], wild)
            values[name] = values[name].clip(np.nanmin(usual), np.nanmax(usual))
    return replace(task, table=replace(task.table, values=values))


def _mean_and_deviation(values: Array, weights: Array) -> tuple[float, float]:
    largest = float(np.abs(values).max()) or 1.0  # squares of the values themselves may overflow
    mean = float(np.average(values / largest, weights=weights))
    deviation = math.sqrt(np.average(np.square(values / largest - mean), weights=weights))
    return mean * largest, (deviation if deviation > 1e-14 else 1.0) * largest


def _find_untested_blanks(task: Task, rules: Sequence[Rule]) -> list[Array]:
    """For each input of the rules, its blank rows, if no rule may test for them."""
    if task.options.missing_tests != "never":
        return []
    names = build_sum(task, sum_name(task), rules, 0.0).inputs
    return [blanks for name in names if (blanks := is_blank(task.table.values[name])).any()]


def _find_rows_to_refit(
    task: Task, problem: _Problem, terms: Sequence[Term], residuals: Array
) -> Array | None:
    """All but those whose blanks may have shaped the terms, if there are any and enough others.

    Blanks that fit badly pull the amounts their way, and `mileage > 1000 AND year > 2011` can
    serve as `IS KNOWN`. Other rows with blanks stay, since a small table needs them.
    """
    if task.options.missing_tests != "never":
        return None
    rules = _write_lines(task, problem, [Line(term, 1.0, 0.0) for term in terms[1:]])
    joint = [rule for rule in rules if len(_alone(task, rule).inputs) > 1]
    suspects = _find_untested_blanks(task, joint) + [
        blanks
        for blanks in _find_untested_blanks(task, rules)
        if not blanks.all() and residuals[blanks].var() > BLANKS_NOISE * residuals[~blanks].var()
    ]
    is_kept: Array = ~np.any(suspects, axis=0)
    if not suspects or is_kept.mean() < LEAST_KEPT:
        return None
    return (
        is_kept if all(_sets_rows_apart(old[is_kept]) for old in problem.rows.old_rules) else None
    )


def _fit_terms(task: Task, problem: _Problem, chosen: Array | slice) -> tuple[list[Term], Array]:
    rows, written = problem.out_of_fold.take(chosen), problem.rows.take(chosen)
    options, height = task.options, len(rows.roots)
    sample = rows
    if height > MOST_ROWS:
        random = np.random.default_rng(options.seed)
        sample = rows.take(np.sort(random.choice(height, MOST_ROWS, replace=False)))
    constraints = constraints_of(problem.split, rows.bins)
    whole, groups = problem.out_of_fold, groups_of(task)
    prices = Prices(
        rows.bins.sizes.tolist(),
        rows.bins.ordered.tolist(),
        problem.spans,
        design_effects(list(whole.bins.cells), whole.roots * whole.targets, groups).tolist(),
        constraints.directions.tolist(),
        float(np.square(sample.roots).sum()),
        (REVISING_MARKUP if _old_rules(task) else 1) / options.size,
        options.max_conditions or math.inf,
    )
    searched = len(sample.roots)
    limits = Limits(
        math.inf if options.max_rules is None else options.max_rules,
        max(LEAST_ROWS, max(LEAST_SHARE, options.min_matched / height) * searched),
        constraints.allows_missing,
        [n for n, scale in enumerate(problem.scales) if scale.column.name in options.special],
        [
            n
            for n, rule in enumerate(_old_rules(task))
            if task.start and rule in task.start.own_lines
        ],
    )
    terms, _ = Search(sample, prices, limits).run()
    terms = [round_knots(term, problem.scales, problem.spans) for term in terms]
    if constraints.allows_missing:
        terms = list(dict.fromkeys(_without_token_cuts(term, written) for term in terms))
    terms = [term for term in terms if _holds_as_written(term, rows, written)]
    if options.min_matched > 1:
        terms[1:] = [
            t for t in terms[1:] if _count_matched(task, problem, t) >= options.min_matched
        ]
    return Search(written, prices, limits).refit(terms)


def _without_token_cuts(term: Term, rows: Rows) -> Term:
    """A cut that parts only a few known values from the others is there to set the blanks apart."""

    def plain(test: Test) -> Test:
        size = int(rows.bins.sizes[test.column])
        counts = np.bincount(rows.bins.cells[test.column], minlength=size)
        if not (rows.bins.ordered[test.column] and counts[0]):
            return test
        inside = sum(counts[n] for n in range(1, size) if test.passing >> n & 1)
        outside, takes_blanks = counts[1:].sum() - inside, test.passing & 1
        if (inside if takes_blanks else outside) >= LEAST_ROWS:
            return test
        return Test(test.column, 1 if takes_blanks else (1 << size) - 2)

    return term._replace(tests=tuple(map(plain, term.tests)))


def _holds_as_written(term: Term, out_of_fold: Rows, written: Rows) -> bool:
    """Whether its line will reach enough rows, and at least half of those that spoke for it."""
    [searched], [reached] = out_of_fold.values([term]) != 0, written.values([term]) != 0
    if np.array_equal(searched, reached):
        return True
    return bool(reached.sum() >= LEAST_ROWS and 2 * (reached & searched).sum() >= searched.sum())


def _count_matched(task: Task, problem: _Problem, term: Term) -> int:
    """On all the rows, of which the search may have seen a sample."""
    [rule] = _write_lines(task, problem, [Line(term, 1.0, 0.0)])
    return int(sum_totals(_alone(task, replace(rule, outcome=1.0, sign="+=")), task.table).sum())


def _write_lines(task: Task, problem: _Problem, lines: Sequence[Line]) -> list[Rule]:
    return write_rules(task, lines, problem.scales, problem.rejoin)


def _find_sharp_cuts(problem: _Problem, residuals: Array) -> Iterator[tuple[str, float]]:
    """Steps that lie between two round cuts, as a tariff makes them: the values just below them."""
    rows, squares = problem.rows, np.square(residuals)
    noise = max(squares.mean(), LEAST_NOISE)
    luck = 2 * math.log(len(residuals) * max(len(problem.scales), 1)) * noise
    least = max(SHARP_SHARE * squares.sum(), luck)
    for scale, cells in zip(problem.scales, rows.bins.cells, strict=True):
        if scale.is_on_grid or not (is_wide := scale.lowest < scale.highest).any():
            continue
        errors = np.bincount(cells, squares, len(is_wide)) * is_wide
        if errors.max() < least:
            continue
        inside = np.flatnonzero(cells == errors.argmax())
        values = problem.split.table.values[scale.column.name]
        inside = inside[np.argsort(values[inside])]
        roots = rows.roots[inside].astype(float)
        fits, masses = np.cumsum(roots * residuals[inside]), np.cumsum(roots * roots)
        shares = masses[:-1] / masses[-1]
        gains = (fits[:-1] - shares * fits[-1]) ** 2 / (masses[:-1] * (1 - shares) + 1e-9)
        gains *= np.diff(values[inside]) > 0
        if gains.max() > least:
            yield scale.column.name, float(values[inside[gains.argmax()]])


def _write_sum(
    task: Task, problem: _Problem, terms: list[Term], coefficients: Array, residuals: Array
) -> RuleBase:
    """With round amounts, and the default that makes the sum right on average."""
    rows, deviation = problem.rows, problem.deviation
    weight = float(np.square(rows.roots, dtype=float).sum())
    error = deviation * math.sqrt(max(residuals @ residuals / weight, LEAST_NOISE))
    targets, weights = task.table.values[task.target.name], effective_weights(task)
    size = _mean_and_deviation(np.abs(targets), weights)[0] or error
    unit, old_rules = min(error, size) / NOISE_PER_UNIT, _old_rules(task)
    lines, totals = [], pinned_totals(task).copy()
    for term, coefficient in zip(terms[1:], coefficients[1:].tolist(), strict=True):
        width, [values] = rows.width(term), rows.values([term])
        total, square = float(values @ rows.roots), float(values @ values)
        spread = width * math.sqrt(max(square - total * total / weight, 0))
        amount = _round_to(coefficient * deviation / width, unit / width)
        if term.old_rule is not None:  # its number stays if it is within a standard error
            factor, slope = split_factor(old_rules[term.old_rule].outcome)
            old = abs(factor)
            # Learning pulls a step towards 0, and that is no reason to change it now.
            pull = 0.0 if slope else STEP_RIDGE * ridge_scale((error / deviation) ** 2, weight)
            least = amount * spread**2 / (spread**2 + pull * width**2 or 1)
            off = max(least - old, old - amount)
            amount = old if off * spread < error + unit * spread / width else amount
        if amount:
            lines.append(Line(term, amount, abs(amount) * spread))
            totals += amount * width * (values / rows.roots.clip(1e-30)).astype(float)
    name, rules = sum_name(task), _write_lines(task, problem, lines)
    # Blanks that no line may allow for must not shift all the other rows.
    complete = weights * ~np.any(_find_untested_blanks(task, rules), axis=0)
    is_enough = np.count_nonzero(complete) >= LEAST_COMPLETE
    best = _fit_default(targets, totals, complete if is_enough else weights, _floor_of(task))
    start = _round_to(best, min(unit, DEFAULT_UNIT * size))
    leeway = min(error / math.sqrt(weight) + unit, MOST_BIAS * size)
    match task.start and old_rules and task.start.base.lists[name].default:
        case Default(outcome=float(old)) if abs(best - old) < leeway:
            start = old
    return build_sum(task, name, rules, start)


def _floor_of(task: Task) -> float:
    """The least that the finished file will predict."""
    if task.start and task.start.base.floor:
        return task.start.base.floor[1]
    return 0.0 if task.table.values[task.target.name].min() >= 0 else -math.inf


def _fit_default(targets: Array, totals: Array, weights: Array, floor: float) -> float:
    """That with which the mean is right, also once the floor has raised the sums below it."""
    mean = _mean_and_deviation(targets, weights)[0]
    start = mean - _mean_and_deviation(totals, weights)[0]
    for _ in range(NEWTON_STEPS if mean > floor > totals.min() + start else 0):
        if share := np.average(totals + start > floor, weights=weights):
            raised = np.maximum(totals + start, floor)
            start -= (np.average(raised, weights=weights) - mean) / share
    return start


def _round_to(amount: float, unit: float) -> float:
    """To the power of ten that is next under the unit."""
    return round(float(amount), -math.floor(math.log10(unit))) + 0.0

"""Learning from a sample that Spark draws, then measuring and ordering on all the rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, types

from rulegen.api import learning
from rulegen.api.ruleset import RuleSet
from rulegen.data.encoded import EncodedTable
from rulegen.engine.metrics.aim import operating_points
from rulegen.engine.metrics.brackets import (
    with_accuracies,
    with_brackets,
    with_missing_rates,
    with_score_ranges,
)
from rulegen.engine.metrics.counts import OTHER_LABELS, Counts
from rulegen.engine.metrics.figures import Evaluation
from rulegen.exports.common import unused_name
from rulegen.learner.assembly import number_rules, order_by_accuracy
from rulegen.learner.objective import examples_of
from rulegen.learner.task import Task
from rulegen.model.columns import Column
from rulegen.model.options import LearnOptions, whole_number
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Learned, Statement
from rulegen.plan.lowering import lower_rules
from rulegen.plan.steps import Branch, Computed, FirstMatch, Plan, Sum
from rulegen.spark.counting import ByLabel, by_label, data_errors, tally, total_by, weight_of
from rulegen.spark.evaluating import evaluate
from rulegen.spark.frames import Cells, literal
from rulegen.support.diagnostics import RulegenError

# However rare a class is, it gets this part of an equal share of the sample, or all its rows.
_RARE_SHARE = 0.1
_RARE_ROWS = 30
_ATTEMPTS = 4
_MOST_NUMBERED_CLASSES = 50  # a column with more different numbers is sampled evenly


def learn(
    frame: DataFrame, target: str | None = None, *, sample_size: int = 200_000, **options: Any
) -> RuleSet:
    """As `rulegen.learn`. Only about `sample_size` rows leave the cluster."""
    size = whole_number(1)("sample_size", sample_size)
    config = options.pop("config", None)
    given = learning.with_config({"target": target, **options}, config, "target")
    target = given.pop("target", None)
    chosen, _ = learning.divide_options(given)
    cells, ignored = Cells(frame), set(chosen.ignore).difference(chosen.aside)
    for name in chosen.ignore:
        cells.cell(name)
    if target is None:
        usable = [name for name in cells.names if name not in (*ignored, *chosen.aside)]
        target = (usable or cells.names)[-1]

    stratum = _stratum(cells, target)
    found = by_label(total_by(cells.frame, [stratum], ["COUNT(*)"]), target)
    rows = {name: count for name, count in found if name is not None}
    shares = _shares(rows, size)
    pairs = ", ".join(f"{literal(name)}, {value!r}D" for name, value in shares.items())
    share = f"TRY_ELEMENT_AT(MAP({pairs}), {stratum})"
    columns = {name: _sample_sql(cells, name) for name in cells.names if name not in ignored}
    sql = cells.translation(Plan({}, {}, {}, None))  # with no steps: it only cleans the weights
    if len(set(shares.values())) > 1:  # weights give the classes their true proportions back
        given["weight"] = chosen.weight or unused_name("weight", cells.names)
        columns[given["weight"]] = f"{weight_of(cells, chosen.weight, sql)} / {share}"
    drawn = cells.project(sql).where(f"RAND({chosen.seed}) < {share}")
    with data_errors():
        sample = drawn.selectExpr(*columns.values()).toDF(*columns).toArrow()

    given["ignore"] = [name for name in chosen.ignore if name in columns]
    is_sampled, points = min(shares.values()) < 1, operating_points(vars(chosen))
    for attempt in range(_ATTEMPTS):
        base = learning.learn(sample, target, **given).base
        if is_sampled:
            base = _measure_and_order(base, cells, chosen)
        rules = RuleSet(
            base.with_statements(_as_asked(s, chosen, rows, shares) for s in base.statements)
        )
        if not (is_sampled and points):
            return rules
        evaluation, point = evaluate(rules, frame), points[0]
        assert isinstance(evaluation, Evaluation)
        if (slack := point.slack(evaluation.amounts)) >= 0:
            return rules
        # The sample met the aim and the frame does not, so the sample is asked for more.
        shift = -slack * 2 ** (attempt + 1) * (1 if point.is_recall else -1)
        given |= replace(point, bound=min(1.0, max(1e-9, point.bound + shift))).as_options()
    raise RulegenError(f"no rules from a sample meet the aim ({point}); give a larger sample_size")


def _stratum(cells: Cells, target: str) -> str:
    """The class, or one name for all the rows that have a quantity."""
    cell = cells.cell(target)
    if isinstance(cells.types[cell], types.NumericType):
        (found,) = cells.frame.selectExpr(f"APPROX_COUNT_DISTINCT({cell})").collect()
        if found[0] > _MOST_NUMBERED_CLASSES:
            return f"IF({cell} IS NULL, NULL, 'all')"
    return f"CAST({cell} AS STRING)"


def _as_asked(
    statement: Statement, chosen: LearnOptions, rows: Mapping[str, int], shares: Mapping[str, float]
) -> Statement:
    """The record of learning tells of the frame and the user's options, not of the sample."""
    if not isinstance(statement, Learned):
        return statement
    own: dict[str, Any] = {"ignore": tuple(chosen.ignore), "weight": chosen.weight}
    for point in operating_points(vars(chosen)):
        own |= {option: {point.label: str(point.bound)} for option in point.as_options()}
    if min(shares.values()) < 1:
        own |= {"rows": str(sum(rows.values())), "hash": None}
    settings = {**statement.settings, **own}
    return replace(statement, settings={name: value for name, value in settings.items() if value})


def _shares(rows: Mapping[str, int], size: int) -> dict[str, float]:
    """The share of each class to draw: the same for all, but more of the rare ones."""
    least = max(_RARE_ROWS, _RARE_SHARE * size / len(rows))
    even = size / sum(rows.values())
    rare = {label: min(least, n) for label, n in rows.items() if n * even < least}
    others = sum(n for label, n in rows.items() if label not in rare)
    rest = max(size - sum(rare.values()), least) / max(others, 1)
    return {
        label: min(1.0, rare[label] / n if label in rare else rest) for label, n in rows.items()
    }


def _sample_sql(cells: Cells, name: str) -> str:
    """A timestamp is read in the session's time zone, which Arrow would not keep."""
    cell = cells.cell(name)
    is_zoned = isinstance(cells.types[cell], types.TimestampType)
    return f"CAST({cell} AS TIMESTAMP_NTZ)" if is_zoned else cell


def _measure_and_order(base: RuleBase, cells: Cells, options: LearnOptions) -> RuleBase:
    """The rules measured and, if they are one list with no aim to meet, ordered by accuracy."""
    measured = _measure(base, cells, options)
    if len(base.chain) > 1 or base.chain[0].adds or any(rule.pinned for rule in base.rules):
        return measured
    if options.min_recall or options.max_rate:  # the sample's order is part of what meets the aim
        brackets = (decider.measures for decider in base.lists[base.goal].deciders)
        return with_accuracies(measured, (m.weighted if m else None for m in brackets), "weighted")
    ordered = order_by_accuracy(measured)
    return measured if ordered == measured else _measure(number_rules(ordered), cells, options)


def _measure(base: RuleBase, cells: Cells, options: LearnOptions) -> RuleBase:
    """In a pass for each step that has rules."""
    plan, target = lower_rules(base), base.columns[base.goal]
    is_weighted = bool(options.weight or options.balance or options.cost)
    for name, step in plan.steps.items():
        if isinstance(step, Computed):
            continue
        sql = cells.translation(plan)
        weight, label = weight_of(cells, options.weight, sql), cells.read(target, sql)
        has_classes = (name == base.goal or isinstance(step, Sum)) and not target.is_numeric
        # As in learning, a row with no label or no weight takes no part.
        counts = sql.stages.add("counts", f"{weight} > 0 AND {label} IS NOT NULL")
        label = f"IF({counts}, {label if has_classes else literal(OTHER_LABELS)}, NULL)"
        blanks = {used: f"{counts} AND {sql.values[used]} IS NULL" for used in plan.inputs}
        rows, weights, _, missing = tally(cells, sql, step, target, label, weight, blanks)
        # In a sum, every row is counted last, under "no decision".
        every = rows.decided if isinstance(step, FirstMatch) else rows.decided[-1:]
        total = sum(found.total() - found[None] for found in every)
        for found in (*rows.decided, *weights.decided):
            del found[None]
        scaled = {}
        if has_classes and is_weighted and name == base.goal:
            scaled[name] = _scale_weights(target, step.branches, rows, weights, options)
            if options.weight:
                scaled[name] = replace(scaled[name], decided=weights.decided)
        base = with_brackets(base, {name: rows.counts(step)}, scaled)
    # The sample's scores, in which rare classes are too many, would pass for the frame's.
    return with_missing_rates(with_score_ranges(base, {}), missing, total)


def _scale_weights(
    target: Column,
    branches: Sequence[Branch],
    rows: ByLabel,
    weights: ByLabel,
    options: LearnOptions,
) -> Counts:
    """The weights under balance and costs: the learner's objective, on one row for each class."""
    class_rows, class_weight = (sum(found.decided, Counter()) for found in (rows, weights))
    classes = [name for name in target.categories if class_weight[name]]
    totals = np.array([class_weight[name] for name in classes])
    codes = np.array([target.categories.index(name) for name in classes])
    table = EncodedTable(len(codes), {target.name: target}, {target.name: codes, "": totals})
    examples = examples_of(Task(table, (), target, replace(options, weight="")), {})
    worth = np.zeros((len(codes), len(target.categories)))  # of a class's weight to each outcome
    worth[examples.rows, examples.labels] = examples.weights / totals[examples.rows]
    worth *= sum(class_rows[classes[row]] for row in examples.rows) / examples.weights.sum()
    matched = np.array([[found[name] for name in classes] for found in weights.matched]) @ worth
    outcomes = [target.categories.index(str(branch.value)) for branch in branches]
    return Counts(matched.sum(axis=1).tolist(), matched[range(len(branches)), outcomes].tolist())

"""Counting the brackets of learned rules on all of a DataFrame's rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulegen.data.encoded import EncodedTable
from rulegen.engine.metrics.brackets import with_accuracies, with_brackets, with_missing_rates
from rulegen.engine.metrics.counts import OTHER_LABELS, Counts
from rulegen.learner.assembly import number_rules, order_by_accuracy
from rulegen.learner.objective import examples_of
from rulegen.learner.options import LearnOptions
from rulegen.learner.task import Task
from rulegen.model.columns import Column
from rulegen.model.rulebase import RuleBase
from rulegen.plan.lowering import lowered
from rulegen.plan.steps import Branch, Computed, FirstMatch
from rulegen.spark.counting import ByLabel, tally, weight_of
from rulegen.spark.frames import Cells, literal


def ordered_on(base: RuleBase, cells: Cells, options: LearnOptions) -> RuleBase:
    """The rules measured and, if they are one list with no aim to meet, ordered by accuracy."""
    measured = _measured(base, cells, options)
    if len(base.chain) > 1 or base.chain[0].adds or any(rule.pinned for rule in base.rules):
        return measured
    if options.min_recall or options.max_rate:  # the sample's order is part of what meets the aim
        brackets = (decider.measures for decider in base.lists[base.goal].deciders)
        return with_accuracies(measured, (m.weighted if m else None for m in brackets), "weighted")
    ordered = order_by_accuracy(measured)
    return measured if ordered == measured else _measured(number_rules(ordered), cells, options)


def _measured(base: RuleBase, cells: Cells, options: LearnOptions) -> RuleBase:
    """In a pass for each step that has rules."""
    plan, target = lowered(base), base.columns[base.goal]
    is_weighted = bool(options.weight or options.balance or options.cost)
    for name, step in plan.steps.items():
        if isinstance(step, Computed):
            continue
        sql = cells.translation(plan)
        weight, label = weight_of(cells, options.weight, sql), cells.read(target, sql)
        has_classes = name == base.goal and not target.is_numeric
        # As in learning, a row with no label or no weight takes no part.
        counts = sql.stages.add("counts", f"{weight} > 0 AND {label} IS NOT NULL")
        label = f"IF({counts}, {label if has_classes else literal(OTHER_LABELS)}, NULL)"
        blanks = {used: f"{counts} AND {sql.values[used]} IS NULL" for used in plan.inputs}
        rows, weights, missing = tally(cells, sql, step, target, label, weight, blanks)
        # In a sum, every row is counted last, under "no decision".
        every = rows.decided if isinstance(step, FirstMatch) else rows.decided[-1:]
        total = sum(found.total() - found[None] for found in every)
        for found in (*rows.decided, *weights.decided):
            del found[None]
        scaled = {}
        if has_classes and is_weighted:
            scaled[name] = _scaled(target, step.branches, rows, weights, options)
        base = with_brackets(base, {name: rows.counts(step)}, scaled)
    return with_missing_rates(base, missing, total)


def _scaled(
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

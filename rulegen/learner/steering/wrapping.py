"""Steering that any method can be put through: pinned rules, and a limit on the inputs."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulegen.data.encoded import EncodedTable
from rulegen.engine.table.bitsets import first_holding
from rulegen.engine.table.coverage import Coverage
from rulegen.learner import tuning
from rulegen.learner.start import Start
from rulegen.learner.task import NO_START, Task
from rulegen.model.conditions import names_in
from rulegen.model.rulebase import RuleBase
from rulegen.plan.lowering import predicate
from rulegen.support.arrays import Array

Learn = Callable[[Task], RuleBase]


def left_by_pinned(task: Task, start: Start) -> Task:
    """The rows that the pinned rules do not decide, and what is left of the limits for those."""
    options, n_pinned = task.options, len(start.pinned) + len(start.pinned_points)
    if options.max_rules is not None:
        options = replace(options, max_rules=options.max_rules - n_pinned)
    holding = Coverage(task.table).where_each(
        [predicate(rule.condition, task.table.columns) for rule in start.pinned]
    )
    outcomes = np.array([*(task.class_code(str(rule.outcome)) for rule in start.pinned), -1])
    given = outcomes[first_holding(holding, task.table.height)]
    is_left = given < 0
    if is_left.all() or not is_left.any():
        return replace(task, options=options)
    weights = np.ones(len(given)) if task.row_weights is None else task.row_weights

    def share_left(label: str, share: float, among: Array) -> float:
        wanted = (
            share * weights[among].sum() - weights[among & (given == task.class_code(label))].sum()
        )
        return float(np.clip(wanted / (weights[among & is_left].sum() or 1), 0, 1))

    everywhere = np.ones(len(given), np.bool_)
    recalls = options.min_recall.items()
    options = replace(
        options,
        min_recall={c: share_left(c, x, task.labels == task.class_code(c)) for c, x in recalls},
        max_rate={c: share_left(c, x, everywhere) for c, x in options.max_rate.items()},
    )
    return replace(task.take(np.flatnonzero(is_left)), options=options)


def within_max_inputs(
    task: Task, learn: Learn, loss: Callable[[RuleBase, EncodedTable], float]
) -> RuleBase:
    """Learn again without the least important columns, until few enough are used.

    A column's importance is what shuffling it adds to the loss (Breiman, 2001).
    """
    if (most := task.options.max_inputs) is None:
        return learn(task)
    start = task.start or Start(NO_START, task.target, adds_points=False)
    pinned = (*start.pinned, *start.pinned_points)
    fixed = start.sources(name for rule in pinned for name in names_in(rule.condition))
    while True:
        base = learn(task)
        used = start.sources(base.inputs) - fixed
        if len(used) + len(fixed) <= most:
            return base
        order = np.random.default_rng(task.options.seed).permutation(task.table.height)
        importance = {}
        for source in sorted(used):
            names = (name for name in base.inputs if source in start.sources([name]))
            shuffled = {name: task.table.values[name][order] for name in names}
            table = replace(task.table, values={**task.table.values, **shuffled})
            importance[source] = loss(base, table)
        size = max(most - len(fixed), int(tuning.INPUTS_KEPT * len(used)))
        kept = fixed.union(sorted(importance, key=lambda name: -importance[name])[:size])
        inputs = tuple(column for column in task.inputs if start.sources([column.name]) <= kept)
        task = replace(task, inputs=inputs)

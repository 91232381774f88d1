"""Steering that any method can be put through: pinned rules, and a limit on the inputs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rulegen.data.encoded import OTHER, EncodedTable
from rulegen.engine.metrics.aim import operating_points
from rulegen.engine.table.bitsets import first_holding
from rulegen.engine.table.coverage import Coverage
from rulegen.learner import tuning
from rulegen.learner.start import Start, names_of
from rulegen.learner.task import NO_START, Task
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Rule
from rulegen.plan.lowering import predicate
from rulegen.plan.steps import Predicate
from rulegen.support.diagnostics import did_you_mean

Learn = Callable[[Task], RuleBase]


def left_by_pinned(task: Task, start: Start) -> Task:
    """What is left to learn, once the pinned rules have had their rows and their room."""
    columns = task.table.columns
    deciding = [
        (predicate(rule.condition, columns), pinned_code(rule, task)) for rule in start.pinned
    ]
    return narrow_task(task, deciding, sum(rule.outcome != 0 for rule in start.pinned_points))


def pinned_code(rule: Rule, task: Task) -> int:
    """The code of its class, or OTHER if it refers its rows elsewhere and gives them none."""
    outcome, classes = str(rule.outcome), task.target.categories
    if task.target.reader()(outcome) in classes or did_you_mean(outcome, classes):
        return task.class_code(outcome)  # which refuses a misspelt one
    return OTHER


def narrow_task(task: Task, deciding: Sequence[tuple[Predicate, int]], n_adding: int = 0) -> Task:
    """The rows that some rules, each a test and a class, do not decide, and the limits for those.

    `n_adding` further rules decide no rows, but count towards `max_rules`.
    """
    options = task.options
    if options.max_rules is not None:
        options = replace(options, max_rules=max(options.max_rules - len(deciding) - n_adding, 0))
    holding = Coverage(task.table).where_each([test for test, _ in deciding])
    outcomes = np.array([*(label for _, label in deciding), -1])
    given = outcomes[first_holding(holding, task.table.height)]
    is_left = given == -1
    if is_left.all() or not is_left.any():
        return replace(task, options=options)
    weights = np.ones(len(given)) if task.row_weights is None else task.row_weights
    for point in operating_points(vars(options)):
        label = task.class_code(point.label)
        counted = (task.labels == label) & (given != OTHER) | (not point.is_recall)
        wanted = point.bound * weights[counted].sum() - weights[counted & (given == label)].sum()
        share = float(np.clip(wanted / (weights[counted & is_left].sum() or 1), 0, 1))
        options = replace(options, **replace(point, bound=share).as_options())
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
    fixed = start.sources(name for rule in pinned for name in names_of(rule))
    room = max(most - len(fixed), 0)
    while True:
        base = learn(task)
        used = start.sources(base.inputs) - fixed
        if len(used) <= room:
            return base
        order = np.random.default_rng(task.options.seed).permutation(task.table.height)
        importance = {}
        for source in sorted(used):
            names = (name for name in base.inputs if source in start.sources([name]))
            shuffled = {name: task.table.values[name][order] for name in names}
            table = replace(task.table, values={**task.table.values, **shuffled})
            importance[source] = loss(base, table)
        size = max(room, int(tuning.INPUTS_KEPT * len(used)))
        kept = fixed.union(sorted(importance, key=lambda name: -importance[name])[:size])
        inputs = tuple(column for column in task.inputs if start.sources([column.name]) <= kept)
        old = tuple(rule for rule in start.revisable if start.sources(names_of(rule)) <= kept)
        task = replace(task, inputs=inputs, start=task.start and replace(start, revisable=old))

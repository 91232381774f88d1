"""Learning a rule base, and estimating how well such rules do on new rows."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, reduce
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from rulegen.data.encoded import EncodedTable, is_blank, table_hash
from rulegen.engine.metrics.aim import Aim
from rulegen.engine.metrics.brackets import measure_brackets, measure_inputs
from rulegen.engine.metrics.evaluation import Evaluator, evaluate
from rulegen.engine.metrics.figures import Evaluation
from rulegen.engine.metrics.quantities import QuantityEvaluation
from rulegen.learner import tuning
from rulegen.learner.aims.one_class import learn_by_weighting, learn_one_class
from rulegen.learner.aims.operating_point import operating_point
from rulegen.learner.assembly import measure_rules, open_categories, order_by_accuracy, table_of
from rulegen.learner.codes import learn_with_codes_apart
from rulegen.learner.holdout import held_out_parts
from rulegen.learner.objective import examples_of, is_weighted
from rulegen.learner.pooled import learn_pooled
from rulegen.learner.quantities.writing import keep_above_zero
from rulegen.learner.record import with_record, with_settings
from rulegen.learner.steering.constraints import blanks_tell
from rulegen.learner.steering.narrowing import narrow_by_pinned, within_max_inputs
from rulegen.learner.task import Task
from rulegen.learner.workers import limit_matrix_threads
from rulegen.model.options import LearnOptions, options_naming
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Rule, Statement
from rulegen.support.arrays import Array
from rulegen.support.display import and_text, counted

Listener = Callable[[str], None] | None
Figures = TypeVar("Figures", bound=Evaluation | QuantityEvaluation)


def learn_rules(task: Task, trace: Listener = None, note: Listener = None) -> RuleBase:
    """`trace` gets the textbook method's working, a passage at a time, and `note` its notes."""
    is_points, start = task.options.method == "points", task.start
    if is_points:
        base = learn_sum(task)
    else:
        left = task if start is None else narrow_by_pinned(task, start)
        base = _learn_list_within_limits(left, trace, note)
        if start is None:
            return _sort_alike(base, task)
    task.progress("measuring the rules")
    if start is not None:  # without its formula, a direction would not bind later revisions
        base = start.join(base, task.table.columns, kept=task.options.monotone)
    if task.is_quantity:
        base = keep_above_zero(base, task)
    if is_points:
        return measure_brackets(base, task.table, task.row_weights)
    if task.options.method == "textbook" and not operating_point(task):
        # Its rules stand in order of their validation accuracy, which counting does not give.
        statements = measure_rules(base, task).statements
        return base.with_statements(map(_keep_validation, statements, base.statements))
    return _sort_alike(measure_rules(base, task), task)


def _learn_list_within_limits(task: Task, trace: Listener, note: Listener) -> RuleBase:
    notes: list[str] = []

    def learn(narrowed: Task) -> RuleBase:
        notes.clear()  # they were about a list with too many inputs
        if trace and narrowed is not task:
            names = and_text([column.name for column in narrowed.inputs]) or "no column"
            trace(
                f"These rules use more inputs than max_inputs allows. Start again with {names}.\n"
            )
        return learn_with_codes_apart(narrowed, lambda t: _learn_list(t, trace, notes.append))

    base = within_max_inputs(task, learn, partial(_loss, task))
    if note:
        for text in notes:
            note(text)
    return base


def _keep_validation(new: Statement, old: Statement) -> Statement:
    if not (isinstance(new, Rule) and isinstance(old, Rule) and new.measures and old.measures):
        return new
    if old.pinned or old.measures.validation is None:
        return new
    return replace(new, measures=new.measures.with_merit("validation", old.measures.validation))


def _sort_alike(base: RuleBase, task: Task) -> RuleBase:
    """Sort neighbours that conclude the same by their brackets. Names stay in their places.

    Under a bound, or below pinned rules, they were ordered on other rows or weights than these.
    """
    ordered = order_by_accuracy(base, same_outcome=True)
    if ordered.rules == base.rules:
        return base
    names = (rule.name for rule in base.rules)
    renamed = (
        replace(s, name=next(names)) if isinstance(s, Rule) else s for s in ordered.statements
    )
    return measure_rules(base.with_statements(renamed), task)


def learn_sum(task: Task) -> RuleBase:
    """Rules that add up to a score or a quantity, not yet measured or joined to the task's start.

    They continue from the start's `revisable` rules, if it has any.
    """
    left = task if task.start is None else narrow_by_pinned(task, task.start)
    with limit_matrix_threads():
        if task.is_quantity:
            from rulegen.learner.quantities.method import learn_quantity

            return learn_quantity(left)
        from rulegen.learner.points.card import learn_card

        return learn_card(left, whole=task)


def _learn_list(task: Task, trace: Listener, note: Listener) -> RuleBase:
    base = _learn_for_aim(task, trace, note)
    if task.options.missing_tests != "never" or not base.rules:
        return base
    # Trees still split on blanks, which would pass for evidence that the rules are more than luck.
    blanks = np.array([is_blank(task.table.values[column.name]) for column in task.inputs])
    inputs = tuple(
        column
        for column, blank, tells in zip(
            task.inputs, blanks, blanks_tell(blanks, task.labels), strict=True
        )
        if not tells or (column.name in base.inputs and _values_tell(task, column.name, ~blank))
    )
    return base if inputs == task.inputs else _learn_list(replace(task, inputs=inputs), trace, note)


def _values_tell(task: Task, name: str, is_known: Array) -> bool:
    """Whether the column still earns a rule among the rows where it is known."""
    options = LearnOptions(seed=task.options.seed, weight=task.options.weight, balance=True)
    known = replace(task.take(np.flatnonzero(is_known)), options=options, for_validation=None)
    return name in _fit(known, {}).inputs


def _learn_for_aim(task: Task, trace: Listener, note: Listener) -> RuleBase:
    if (point := operating_point(task)) is None:
        return _fit(task, {}, trace, note)
    if task.options.method == "textbook":
        # Its validation figures are under weights that the search chose and no reader knows.
        return measure_rules(learn_by_weighting(task, point, _fit), task)
    return learn_one_class(task, point)


def _loss(task: Task, base: RuleBase, table: EncodedTable) -> float:
    """The weight of a list's mistakes. Under a bound on one class, every class has the same say."""
    if operating_point(task):
        task = replace(task, options=replace(task.options, balance=True))
    examples = examples_of(task, {})
    found = evaluate(base, table_of(replace(task, table=table), examples), examples.weights)
    return 1 - (found.weighted_accuracy or 0.0)


def record_options(base: RuleBase, task: Task) -> RuleBase:
    """With the LEARNED statement. Rows that were given for validation are another table."""
    own = task if task.for_validation is None else task.take(np.flatnonzero(~task.for_validation))

    def spell(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {task.class_name(label): spell(item) for label, item in value.items()}
        return task.class_name(value) if isinstance(value, str) else value

    spelt = {name: spell(getattr(task.options, name)) for name in options_naming("classes")}
    options = replace(task.options, **spelt)
    base = open_categories(base, task, task.start.closed_sets if task.start else ())
    base = with_record(base, options, own.table.height, table_hash(base, own.table))
    if n_further := task.table.height - own.table.height:
        further = {"validation_rows": str(n_further), "counted": table_hash(base, task.table)}
        base = with_settings(base, {**base.learned, **further})
    # Only now does the file say which numbers are codes, and so lie outside the ranges.
    return measure_inputs(base, task.table) if options.special else base


def _fit(
    task: Task, emphasis: Mapping[int, float], trace: Listener = None, note: Listener = None
) -> RuleBase:
    examples = examples_of(task, emphasis)
    if task.options.method == "textbook":
        from rulegen.learner.textbook.method import learn_textbook

        return learn_textbook(task, examples, is_weighted(task, emphasis), trace, note)
    return learn_pooled(task, examples)


class Estimate(NamedTuple, Generic[Figures]):
    """An evaluation on rows that took no part in growing, pruning or selecting."""

    evaluation: Figures
    basis: str  # which rows, in words
    folds: tuple[Figures, ...] = ()


def estimate_accuracy(task: Task, n_folds: int | None = None) -> Estimate[Any] | None:
    """Learn again without some rows and evaluate on those; None if the rows cannot be divided.

    Unless told, that is five-fold cross-validation, or just one fold of a large table.
    """
    options = task.options
    is_large = task.table.height >= tuning.ROWS_FOR_ONE_FOLD
    wanted = n_folds or (1 if is_large or options.time is not None else tuning.FOLDS)
    parts = held_out_parts(task, n_folds or tuning.FOLDS - (options.time is not None))
    aim, found = Aim(options.positive), list[Any]()
    for number, (own, held) in enumerate(islice(parts, wanted), 1):
        step = f"estimating accuracy ({number} of {wanted})"
        base = learn_rules(replace(own, progress=partial(_within, task, step)))
        found.append(
            Evaluator(base, "default", aim)(held.table, held.row_weights, _group_keys(held))
        )
    if not found:
        return None
    total = reduce(operator.add, found)
    rows = counted(total.rows, "row")
    if options.time is not None and options.group is not None:
        how = f"the {rows} of the groups that are latest by {options.time}"
    elif options.time is not None:
        how = f"the latest {rows} by {options.time}, learning from earlier ones"
    else:
        how = f"{len(found)}-fold cross-validation" if len(found) > 1 else f"{rows} held out"
    if options.group is not None:
        how += f", by {options.group}"
    elif options.time is None and task.repeats.original is not None:
        how += ", with the copies of a row kept together"
    return Estimate(total, how, tuple(found))


def _group_keys(task: Task) -> Array | None:
    """As `GroupedRows` takes them. Unlike `groups_of`, they are the same in every fold."""
    if task.options.group is None:
        return None
    values = task.table.values[task.options.group]
    return np.where(is_blank(values), np.nan, values)


def _within(task: Task, step: str, inner_step: str) -> None:
    task.progress(f"{step}: {inner_step}")

"""Learning a list under a least recall or a greatest rate of one class."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from rulegen.analysis.simplify.rules import simplify
from rulegen.engine.metrics.aim import OperatingPoint
from rulegen.engine.metrics.evaluation import evaluate
from rulegen.engine.metrics.figures import Confusion
from rulegen.learner import tuning
from rulegen.learner.aims.flagging import FLAGGED, OTHER, FlagSearch
from rulegen.learner.aims.operating_point import search_weights, tradeoff_of
from rulegen.learner.assembly import assemble_rules, measure_rules, number_rules
from rulegen.learner.objective import examples_of
from rulegen.learner.pooled import finish_rules, learn_pooled
from rulegen.learner.steering.constraints import towards
from rulegen.learner.task import Task
from rulegen.learner.tree.bin_conditions import conditions_of
from rulegen.learner.tree.binning import byte_bins
from rulegen.learner.workers import workers
from rulegen.model.conditions import size
from rulegen.model.rulebase import RuleBase

_ATTEMPTS = 5
_LEAST_COST = 1e-4  # of a miss against an alarm, or the reverse


def learn_one_class(task: Task, point: OperatingPoint) -> RuleBase:
    """Rules for the class stand first, so a row that is flagged always has a rule to cite.

    Where there are several other classes, ordinary rules follow to tell those apart.
    """
    label, code = task.class_code(point.label), task.target.categories.index
    flags = _flagging_rules(_against_the_rest(task, label), point, _miss_cost(task, label)).rules
    if not flags:
        return _only_a_default(task, point)
    most, others = task.options.max_rules, task.take(np.flatnonzero(task.labels != label))
    options = replace(task.options, max_rules=None if most is None else most - len(flags))
    others = replace(others, options=options)
    examples = examples_of(others, {})
    if not len((examples := examples.take(examples.labels != label)).rows):
        examples = examples_of(replace(others, options=replace(options, cost={})), {})
    rest = learn_pooled(others, examples).chain[-1]
    rules = [(rule.condition, label) for rule in flags]
    rules += [(rule.condition, code(rule.outcome)) for rule in rest.rules]
    base = assemble_rules(task, rules, code(rest.deciders[-1].outcome))
    return measure_rules(number_rules(simplify(base)), task)


def _against_the_rest(task: Task, label: int) -> Task:
    name, spelt = task.target.name, task.target.categories[label]
    target = replace(task.target, categories=(f"not {spelt}", spelt))
    table = replace(
        task.table,
        columns={**task.table.columns, name: target},
        values={**task.table.values, name: (task.labels == label).astype(np.int16)},
    )
    options = replace(towards(task, label), balance=False, cost={})
    return replace(task, table=table, target=target, options=options)


def _miss_cost(task: Task, label: int) -> float:
    """What balance and costs make a row of the class worth, against a row of the others."""
    is_own, examples = task.labels == label, examples_of(task, {})
    is_right = examples.labels == task.labels[examples.rows]
    worth = np.bincount(is_own[examples.rows], examples.weights * is_right, 2)
    others, own = worth / np.maximum(np.bincount(is_own, task.row_weights, 2), 1e-300)
    return float(np.clip(own / others, _LEAST_COST, 1 / _LEAST_COST)) if others else 1 / _LEAST_COST


def _flagging_rules(task: Task, point: OperatingPoint, miss_cost: float) -> RuleBase:
    if not task.inputs or task.labels.min() == task.labels.max() or task.options.max_rules == 0:
        return _only_a_default(task, point)
    with workers(task.options.threads, task.table.height * len(task.inputs)) as each:
        task.progress("binning the columns")
        bins, scales = byte_bins(task, each)
        tradeoff = tradeoff_of(task, point)
        search = FlagSearch(task, bins, tradeoff, miss_cost, each)
        # The search may see a sample or rounded weights, so all the rows have the last word.
        for attempt in range(_ATTEMPTS if search.has_evidence else 0):
            if (chosen := search.best(tradeoff)) is None:
                break
            rules = [(condition, FLAGGED) for condition in conditions_of(chosen, scales)]
            base = finish_rules(task, rules, OTHER)
            if (slack := point.slack(_confusion_on(base, task))) >= 0:
                return base
            shift = slack * 2**attempt * (-1 if point.is_recall else 1)
            tighter = replace(point, bound=min(tradeoff.point.bound + shift, 1.0))
            tradeoff = replace(tradeoff, point=tighter)
    return _only_a_default(task, point)


def learn_by_weighting(
    task: Task, point: OperatingPoint, fit: Callable[[Task, Mapping[int, float]], RuleBase]
) -> RuleBase:
    """For any method that takes class weights: the best list that some weight gives."""
    label, tradeoff = task.class_code(point.label), tradeoff_of(task, point)
    tried: list[tuple[float, RuleBase]] = []

    def try_list(base: RuleBase) -> bool:
        shares = tradeoff.shares_in(_confusion_on(base, task))
        n_conditions = sum(size(rule.condition) for rule in base.rules)
        tried.append((tradeoff.cost(*shares, n_conditions), base))
        return shares[0] == 1 or tradeoff.flags_enough(*shares, n_conditions)

    def try_weight(weight: float) -> bool:
        return try_list(fit(task, {} if weight == 1 else {label: weight}))

    search_weights(try_weight, 1.0, tuning.WEIGHT_BISECTIONS, may_fall=not point.is_recall)
    # Rules of equal accuracy come at one weight, which may overshoot: drop them one at a time.
    for base in [base for cost, base in tried if cost == np.inf][-1:]:
        for rule in [r for r in base.rules[::-1] if (r.outcome == point.label) != point.is_recall]:
            base = base.with_statements(s for s in base.statements if s is not rule)
            if try_list(measure_rules(number_rules(simplify(base)), task)) == point.is_recall:
                break
    cost, best = min(tried, key=lambda pair: pair[0])
    return best if cost < np.inf else _only_a_default(task, point)


def _only_a_default(task: Task, point: OperatingPoint) -> RuleBase:
    examples = examples_of(task, {})
    totals = np.bincount(examples.labels, examples.weights, task.n_classes)
    if point.bound != (0 if point.is_recall else 1):
        totals[task.class_code(point.label)] = np.inf if point.is_recall else -np.inf
    return measure_rules(assemble_rules(task, [], int(totals.argmax())), task)


def _confusion_on(base: RuleBase, task: Task) -> Confusion:
    evaluation = evaluate(base, task.table, task.row_weights)
    return evaluation.weights or evaluation.confusion

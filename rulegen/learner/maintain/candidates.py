"""The new rules that revising may add: learned afresh, and guarded to stand above fixed ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count, repeat
from typing import NamedTuple

import numpy as np

from rulegen.data.encoded import OTHER, is_blank
from rulegen.learner import tuning
from rulegen.learner.aims.operating_point import operating_point
from rulegen.learner.codes import split_codes
from rulegen.learner.objective import examples_of, in_runs
from rulegen.learner.prune.leaf_rules import prune_forest
from rulegen.learner.select.recuts import every_cut
from rulegen.learner.select.rounds import select_rules
from rulegen.learner.select.significance import ends_of, find_telling_ends
from rulegen.learner.task import Task
from rulegen.learner.tree.bin_conditions import conditions_of
from rulegen.learner.tree.binning import bins_as_written, byte_bins
from rulegen.learner.tree.candidates import join_candidates
from rulegen.learner.tree.covers import Covers, Words, covers_of, pack_rows
from rulegen.learner.tree.forest import grow_trees
from rulegen.learner.tree.leaf_rules import convert_leaves
from rulegen.learner.workers import workers
from rulegen.model.conditions import (
    OPPOSITE,
    And,
    Between,
    Compare,
    Condition,
    Member,
    Missing,
    Not,
    Or,
    all_of,
    any_of,
    names_in,
    size,
)
from rulegen.model.statements import Rule
from rulegen.support.arrays import Array


class Candidate(NamedTuple):
    rule: Rule
    size: float
    cover: int | None = None  # its place in `NewRules.covers`, if it has one


class NewRules(NamedTuple):
    """Rules learned afresh, and the rows and price to judge them by."""

    candidates: list[Candidate]
    words: Words
    price: float
    covers: Covers | None = None  # found from the bins, far more quickly than from conditions


def size_of(rule: Rule) -> float:
    return size(rule.condition) + tuning.RULE_SIZE


def learn_candidates(whole: Task, rows: Array) -> NewRules:
    """Learned from these rows of the task."""
    task, rejoin = split_codes(whole.take(rows))
    examples = in_runs(examples_of(task, {}))
    if not task.inputs or examples.labels[0] == examples.labels[-1]:
        return NewRules([], pack_rows(rows[examples.rows], *examples[1:]), price=1.0)
    with workers(task.options.threads, task.table.height * len(task.inputs)) as each:
        bins, scales = byte_bins(task, each)
        random = np.random.default_rng(task.options.seed)
        forest = grow_trees(task, bins, examples, random, each)
        leaves = [convert_leaves(bins, tree, forest.min_leaf) for tree in forest.trees]
        pruned = prune_forest(task, bins, forest, leaves, each)
        selector, solution = select_rules(task, bins, examples, forest, pruned, random, each)
        n_chosen = len(solution.chosen.labels)
        # Without evidence for any rule, one for the commonest class may still correct an old one.
        offered = pruned.take((pruned.labels == solution.default) | bool(n_chosen))
        if (point := operating_point(task)) and point.is_recall:  # broader than any leaf
            label = task.class_code(point.label)
            cuts = every_cut(bins, selector.rows.has_missing, label)
            ends = find_telling_ends(task, bins, cuts.tests, label)
            offered = join_candidates([offered, cuts.take(ends[ends_of(cuts.tests, bins)])])
        ranked = selector.rank(join_candidates([solution.chosen, offered]))
    outcomes = (task.target.categories[label] for label in ranked.rules.labels)
    rules = (
        Rule(rejoin(c), task.target.name, next(outcomes))
        for c in conditions_of(ranked.rules, scales)
    )
    words, price = selector.rows.real_words, replace(selector, noise=forest.noise).price(n_chosen)
    # Bins take an unseen category for a blank, which the written rules do not.
    has_unseen = any(OTHER in task.table.values[c.name] for c in task.inputs if not c.is_numeric)
    places = repeat(None) if has_unseen else count()
    candidates = list(map(Candidate, rules, ranked.sizes.tolist(), places))
    cells = bins_as_written(bins, scales, task.table).cells.take(words.rows, axis=1)
    covers = covers_of(ranked.rules, cells, words.used)
    return NewRules(candidates, words._replace(rows=rows[words.rows]), price, covers)


def guard_candidates(
    candidates: Sequence[Candidate],
    fixed: Sequence[Rule],
    task: Task,
    is_allowed: Callable[[Rule], bool],
) -> list[Candidate]:
    """With preconditions that keep them off every record of these fixed rules."""
    if not (candidates and fixed):
        return []
    blanks = {name for name, cells in task.table.values.items() if _has_blanks(cells)}
    blanks = set() if task.options.missing_tests == "never" else blanks
    guard = all_of(_exclude(rule.condition, blanks) for rule in fixed)
    if size(guard) > tuning.LONGEST_GUARD:
        return []
    outcomes = {rule.outcome: rule for rule, *_ in candidates}
    allowed = {key for key, rule in outcomes.items() if is_allowed(replace(rule, condition=guard))}
    room = (task.options.max_conditions or np.inf) - size(guard)
    return [
        Candidate(replace(rule, condition=all_of([rule.condition, guard])), own + size(guard))
        for rule, own, _ in candidates
        if size(rule.condition) <= room and rule.outcome in allowed
    ]


def _has_blanks(cells: Array) -> bool:
    return bool(is_blank(cells).any())


def _exclude(condition: Condition, blanks: set[str]) -> Condition:
    """What is true only where the condition is not. A blank passes where the table has some."""
    opposite: Condition
    match condition:
        case And(parts) | Or(parts):
            join = any_of if isinstance(condition, And) else all_of
            return join(_exclude(part, blanks) for part in parts)
        case Between():
            return _exclude(And(condition.bounds()), blanks)
        case Missing(name, negated):
            return Missing(name, not negated)
        case Not(part):
            return part
        case Compare(name, op, value):
            opposite = Compare(name, OPPOSITE[op], value)
        case Member(name, values, negated):
            opposite = Member(name, values, not negated)
        case _:
            opposite = Not(condition)
    return any_of([opposite, *(Missing(name) for name in names_in(condition) if name in blanks)])

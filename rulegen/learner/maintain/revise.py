"""Learning from new rows, with the current rules as the starting point."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulegen.analysis.simplify.rules import simplified
from rulegen.engine.table.bitsets import count
from rulegen.engine.table.coverage import Coverage
from rulegen.learner.aims.operating_point import OperatingPoint, operating_point
from rulegen.learner.maintain.bounds import within_bounds
from rulegen.learner.maintain.candidates import Candidate, NewRules, new_rules, size_of
from rulegen.learner.maintain.comparison import compared, lost_classes
from rulegen.learner.maintain.goal import (
    class_code,
    decisions,
    goal_statements,
    is_fixed,
    is_users_own,
)
from rulegen.learner.maintain.refresh import recounted
from rulegen.learner.maintain.reselection import Proposal, Reselection
from rulegen.learner.maintain.splicing import declared, free_names, spliced
from rulegen.learner.maintain.summary import Revision
from rulegen.learner.objective import is_weighted
from rulegen.learner.pipeline import learn_rules
from rulegen.learner.steering.constraints import breach
from rulegen.learner.steering.inputs import steered
from rulegen.learner.task import Task, by_name
from rulegen.model.columns import Column
from rulegen.model.conditions import each_name_test, size, values_in
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Default, Rule, conclusions
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import and_text, percent


def revised(base: RuleBase, task: Task, is_aim_known: bool) -> tuple[RuleBase, Revision]:
    """The task's inputs are those that new rules may use; its table also has the old rules'."""
    new, summary = _revised(base, task, is_aim_known)
    most = task.options.max_inputs
    if most is None or len(new.inputs) <= most:
        return new, summary
    if len(base.inputs) > most:
        raise RulegenError(f"max_inputs is {most}, but the rules use {len(base.inputs)}; use learn")
    # Of the new columns, those of the earliest rules get the room that is left.
    added = [name for name in new.lists[new.goal].uses if name in summary.new_inputs]
    allowed = [*base.inputs, *added][:most]
    only = tuple(name for name in task.options.only if name in allowed)
    inputs = tuple(column for column in task.inputs if column.name in allowed)
    narrower = replace(task, inputs=inputs, options=replace(task.options, only=only))
    return _revised(base, narrower, is_aim_known)


def _revised(base: RuleBase, task: Task, is_aim_known: bool) -> tuple[RuleBase, Revision]:
    # The result's declarations may name further categories, which changes what `!=` holds of.
    was, wider = decisions(base, task), declared(base, base, task)
    seen = was if wider.declarations == base.declarations else decisions(wider, task)
    inputs = by_name([*task.inputs, *_formulas(base, task)])
    task = steered(replace(task, table=seen.table, inputs=inputs))
    rules, staying = goal_statements(base, Rule), _staying(base, task)
    default = next(iter(goal_statements(base, Default)), None)
    old = Proposal(_within_limits(rules, staying, task), default)

    left = np.flatnonzero(~np.isin(seen.taken, [n for n, r in enumerate(rules) if is_fixed(r)]))
    if len(np.unique(task.labels[left])) < 2:  # no tree could grow on these alone
        left = np.arange(task.table.height)
    new, point, notices = new_rules(task, left), operating_point(task), []
    if point:
        afresh = _afresh(task.take(left))
        new = _for_a_bound(new, afresh, default, point.label)
    task.progress("weighing old rules against new ones")
    lowered = {id(rule): branch.when for rule, branch in zip(rules, seen.branches, strict=False)}
    search = Reselection(old, staying, lowered, new, task)
    best = (
        within_bounds(search, [point], task, search.replaced_by(afresh))
        if point
        else search.proposal()
    )
    now = search.classes_by(best)
    if not is_aim_known and (lost := lost_classes(task, was.classes, now)):
        best = within_bounds(search, lost, task)
        notices.append(_on_holding(lost))
    # Selection may have seen only a sample.
    final = best._replace(rules=_within_limits(best.rules, staying, task))
    if notices or len(final.rules) < len(best.rules):
        now = search.classes_by(final)
    return _result(base, _simplified(base, final, staying, task), task, was.classes, now, notices)


def _result(
    base: RuleBase, proposal: Proposal, task: Task, was: Array, now: Array, notices: list[str]
) -> tuple[RuleBase, Revision]:
    new = recounted(spliced(base, *proposal, task), task)
    figures, on_classes = compared(task, base, new, was, now)
    rules, defaults = goal_statements(base, Rule), goal_statements(base, Default)
    old, kept = set(map(id, rules)), set(map(id, proposal.rules))
    added = tuple(str(rule.name) for rule in proposal.rules if id(rule) not in old)
    deciders: list[Rule | Default] = [*rules, *defaults]
    others = {c.concludes for s in deciders for c in conclusions(s)} - {base.goal}
    if added and others:
        names = and_text(sorted(map(repr, others)))
        notices.append(f"new rules conclude only {base.goal!r}, and not {names}")
    labels, default = base.lists[base.goal].rule_labels, proposal.default
    return new, Revision(
        *(task.table.height, figures, is_weighted(task, {}), (*notices, *on_classes)),
        kept=len(kept & old),
        added=added,
        removed=tuple(n for n, rule in zip(labels, rules, strict=True) if id(rule) not in kept),
        new_default=str(default.outcome) if default and default is not defaults[0] else None,
        new_inputs=tuple(name for name in new.inputs if name not in base.inputs),
        dropped_inputs=tuple(name for name in base.inputs if name not in new.inputs),
    )


def _on_holding(lost: Sequence[OperatingPoint]) -> str:
    recalls = and_text([f"{held.label} at {percent(held.bound)}" for held in lost])
    return (
        "the file does not record its aim, and plain accuracy would lose most of a class, so the "
        f"recall was held for {recalls}; state the aim with --balance, --cost, --min-recall, "
        "--max-rate, or --no-balance for plain accuracy"
    )


def _staying(base: RuleBase, task: Task) -> set[int]:
    """The ids of the user's own rules and default, and of those that other lists rely on."""
    rules, defaults = goal_statements(base, Rule), goal_statements(base, Default)
    staying = {id(rule) for rule in rules if is_users_own(rule)}
    if (most := task.options.max_rules) is not None and most < len(staying):
        raise RulegenError(
            f"max_rules is {most}, but {len(staying)} rules are pinned or the user's own"
        )
    for default in defaults:
        # A list is monotone only while all its rules give the one class.
        if (
            default.reason
            or default.comments
            or default.also
            or not default.measures
            or task.options.monotone
        ):
            staying.add(id(default))
    # A file loads only if something concludes each value that a rule tests.
    if any(base.goal in found.uses for found in base.lists.values()):
        tests = (test for rule in base.rules for test in each_name_test(rule.condition))
        tested = {value for test in tests if test.name == base.goal for value in values_in(test)}
        deciders: list[Rule | Default] = [*rules, *defaults]
        givers = {task.target.categories[class_code(d, task)]: id(d) for d in reversed(deciders)}
        staying.update(giver for value, giver in givers.items() if value in tested)
    return staying


def _formulas(base: RuleBase, task: Task) -> list[Column]:
    """The LETs on the way to the goal, which new rules may test if they may test their inputs."""
    allowed = {column.name for column in task.inputs}.difference(task.options.monotone)
    for found in base.lists_behind([base.goal]):
        if found.let and allowed.issuperset(found.uses) and found.name not in task.options.ignore:
            allowed.add(found.name)
    return [base.columns[name] for name in allowed if name in base.lists]


def _afresh(task: Task) -> Proposal:
    """What `learn` gives under the task's aim, as yet without names or brackets."""
    found = learn_rules(task).lists[task.target.name]
    return Proposal([Rule(r.condition, r.concludes, r.outcome) for r in found.rules], found.default)


def _for_a_bound(new: NewRules, afresh: Proposal, default: Default | None, label: str) -> NewRules:
    """With those rules too, and with no exceptions to the rules that flag the class."""
    barred = default.outcome if default and default.outcome != label else None
    offered = [*new.candidates, *(Candidate(rule, size_of(rule)) for rule in afresh.rules)]
    return new._replace(candidates=[found for found in offered if found.rule.outcome != barred])


def _within_limits(rules: Sequence[Rule], staying: set[int], task: Task) -> list[Rule]:
    longest, least = task.options.max_conditions, task.options.min_matched
    coverage = Coverage(task.table)

    def is_within(rule: Rule) -> bool:
        if (longest is not None and size(rule.condition) > longest) or breach(rule, task):
            return False
        # Unless more is asked, an old rule that these rows do not reach has not been refuted.
        return least <= 1 or bool(count(coverage.rows(rule.condition)) >= least)

    return [rule for rule in rules if id(rule) in staying or is_within(rule)]


def _simplified(base: RuleBase, proposal: Proposal, staying: set[int], task: Task) -> Proposal:
    """Less the learned rules on which no outcome depends, and with new ones shortened and named."""
    if all(id(rule) in staying for rule in proposal.rules):
        return proposal
    marks = {id(rule): f"#{place}" for place, rule in enumerate(proposal.rules)}
    whole = spliced(base, *proposal, task)
    marked = (
        replace(s, name=marks.get(id(s)), pinned=id(s) in staying or id(s) not in marks)
        if isinstance(s, Rule)
        else s
        for s in whole.statements
    )
    left = {rule.name: rule.condition for rule in simplified(whole.with_statements(marked)).rules}
    old, names = set(map(id, base.rules)), free_names(base)
    rules = [
        rule if id(rule) in old else replace(rule, condition=left[mark], name=next(names))
        for rule in proposal.rules
        if (mark := marks[id(rule)]) in left
    ]
    return proposal._replace(rules=rules)

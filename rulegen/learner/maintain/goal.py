"""The goal's rules as the file has them, and what they do with the rows of a table."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.data.encoded import EncodedTable
from rulegen.engine.table.running import branches_taken, outcome_codes, runs
from rulegen.learner.task import Task
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Decider, Default, Rule, conclusions
from rulegen.plan.lowering import lowered
from rulegen.plan.steps import Branch, FirstMatch
from rulegen.support.arrays import Array

LEARNED_NAME = re.compile(r"r([0-9]{1,9})")


def goal_statements(base: RuleBase, kind: type[Decider]) -> list[Decider]:
    """Whole statements, where the goal's `RuleList` has only their conclusion about it."""
    found = (statement for statement in base.statements if isinstance(statement, kind))
    return [s for s in found if any(c.concludes == base.goal for c in conclusions(s))]


def class_code(decider: Rule | Default, task: Task) -> int:
    outcome = next(c.outcome for c in conclusions(decider) if c.concludes == task.target.name)
    return task.target.categories.index(outcome)


def is_fixed(rule: Rule) -> bool:
    """Whether it must keep its text, its place and its rows.

    The labels judge only the goal, and say nothing of a further conclusion that goes with it.
    """
    return rule.pinned or bool(rule.also)


def is_users_own(rule: Rule) -> bool:
    """Whether a person has had a hand in the rule, which is then never removed.

    A bracket alone does not mark a rule as learned: revising gives one to every rule.
    """
    is_learned = rule.measures is not None and LEARNED_NAME.fullmatch(rule.name or "")
    return bool(is_fixed(rule) or rule.reason or rule.comments or not is_learned)


class Decisions(NamedTuple):
    table: EncodedTable  # as the goal's rules see it, with the conclusions on the way
    taken: Array  # for each row, the place of the rule that decides it
    codes: Array  # for each such place, the class; negative for none
    branches: tuple[Branch, ...]

    @property
    def classes(self) -> Array:
        return self.codes.take(self.taken)


def decisions(base: RuleBase, task: Task) -> Decisions:
    plan = lowered(base)
    parts = [(run.coverage.table, run.taken[base.goal]) for run in runs(plan, task.table)]
    seen, step = parts[0][0], plan.steps[base.goal]
    assert isinstance(step, FirstMatch)
    values = {
        name: np.concatenate([part.values[name] for part, _ in parts]) for name in seen.values
    }
    table = replace(task.table, columns=seen.columns, values=values)
    taken = np.concatenate([taken for _, taken in parts])
    return Decisions(table, taken, outcome_codes(step, task.target), step.branches)


def classes_given(base: RuleBase, task: Task) -> Array:
    """`Decisions.classes` alone, which takes no copy of the table."""
    plan = lowered(base)
    step = plan.steps[base.goal]
    assert isinstance(step, FirstMatch)
    return outcome_codes(step, task.target).take(branches_taken(plan, task.table)[base.goal])

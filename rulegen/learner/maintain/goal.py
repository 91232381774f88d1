"""The goal's rules as a file has them: whose they are, what they decide, and replacing them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np

from rulegen.data.encoded import OTHER, EncodedTable
from rulegen.engine.metrics.brackets import measure_brackets
from rulegen.engine.table.running import branches_taken, outcome_codes, runs
from rulegen.learner.assembly import SPARE_INPUT, add_declarations, is_fixed, measure_rules
from rulegen.learner.start import LINE_NAME, defined_by, names_of
from rulegen.learner.task import Task
from rulegen.model.columns import Column
from rulegen.model.rulebase import RuleBase
from rulegen.model.stamps import EDITED, trusted_measures
from rulegen.model.statements import (
    LEARNED_NAME,
    Comment,
    Decider,
    Declaration,
    Default,
    Learned,
    Let,
    Rule,
    Statement,
    conclusions,
)
from rulegen.plan.lowering import lower_rules
from rulegen.plan.steps import Branch, FirstMatch
from rulegen.support.arrays import Array

_UNUSED_INPUT = " check: ignore unused-input (no longer needed, but may still be given)"
_UNUSED_FORMULA = " check: ignore unused-conclusion (no longer needed)"


def goal_statements(base: RuleBase, kind: type[Decider]) -> list[Decider]:
    """Whole statements, where the goal's `RuleList` has only their conclusion about it."""
    found = (statement for statement in base.statements if isinstance(statement, kind))
    return [s for s in found if any(c.concludes == base.goal for c in conclusions(s))]


def class_code(decider: Rule | Default, task: Task) -> int:
    """OTHER for a referral."""
    outcome = next(c.outcome for c in conclusions(decider) if c.concludes == task.target.name)
    return task.target.categories.index(outcome) if outcome in task.target.categories else OTHER


def is_users_own(rule: Rule, base: RuleBase) -> bool:
    """Whether a person wrote or edited the rule, which is then never removed."""
    return not (_looks_learned(rule) and trusted_measures(rule, base.lets))


def _looks_learned(rule: Rule, naming: re.Pattern[str] = LEARNED_NAME) -> bool:
    """A bracket alone does not tell, since revising gives one to every rule."""
    is_annotated = is_fixed(rule) or rule.reason or rule.comments
    return bool(rule.measures and naming.fullmatch(rule.name or "") and not is_annotated)


def recount(base: RuleBase, task: Task, keep_validation: bool = True) -> RuleBase:
    """With new brackets."""
    if task.is_quantity or base.learned.get("method") == "points":  # the aim only sets a threshold
        new = measure_brackets(base, task.table, task.row_weights)
    else:
        new = measure_rules(base, task)
    if not keep_validation:
        return new
    pairs = zip(new.statements, base.statements, strict=True)
    return new.with_statements(_keep_validation(counted, old, base) for counted, old in pairs)


def _keep_validation(new: Statement, old: Statement, base: RuleBase) -> Statement:
    """A rule that is as it was keeps the accuracy that it had on the rows that pruned it."""
    if isinstance(new, Rule | Default) and isinstance(old, Rule | Default):
        was = trusted_measures(old, base.lets)
        if was and was.validation is not None and new.measures:
            return replace(new, measures=new.measures.with_merit("validation", was.validation))
    return new


def mark_edits(base: RuleBase) -> RuleBase:
    """Comment on each learned rule that was edited, which a new bracket would no longer show."""
    names = {base.goal, base.floored_sum}
    naming = LINE_NAME if base.columns[base.goal].is_numeric else LEARNED_NAME

    def mark(statement: Statement) -> Statement:
        if not isinstance(statement, Rule) or names.isdisjoint(defined_by(statement)):
            return statement
        if not _looks_learned(statement, naming) or trusted_measures(statement, base.lets):
            return statement
        return replace(statement, comments=(Comment(EDITED),))

    return base.with_statements(map(mark, base.statements))


class Decisions(NamedTuple):
    table: EncodedTable  # as the goal's rules see it, with the steps on the way and the labels
    taken: Array  # for each row, the place of the rule that decides it
    codes: Array  # for each such place, the class; negative for none
    branches: tuple[Branch, ...]

    @property
    def classes(self) -> Array:
        return self.codes.take(self.taken)


def decide_rows(base: RuleBase, task: Task) -> Decisions:
    plan = lower_rules(base)
    parts = [(run.table_with_steps(), run.taken[base.goal]) for run in runs(plan, task.table)]
    seen, step = parts[0][0], plan.steps[base.goal]
    assert isinstance(step, FirstMatch)
    values = {
        name: np.concatenate([part.values[name] for part, _ in parts]) for name in seen.values
    }
    # If other rules test the goal, its decisions are among those values. They are not its labels.
    goal = task.target.name
    values[goal] = task.table.values[goal]
    columns = {**seen.columns, goal: task.table.columns[goal]}
    table = replace(task.table, columns=columns, values=values)
    taken = np.concatenate([taken for _, taken in parts])
    return Decisions(table, taken, outcome_codes(step, task.target), step.branches)


def classes_given(base: RuleBase, task: Task) -> Array:
    """`Decisions.classes` alone, which takes no copy of the table."""
    plan = lower_rules(base)
    step = plan.steps[base.goal]
    assert isinstance(step, FirstMatch)
    return outcome_codes(step, task.target).take(branches_taken(plan, task.table)[base.goal])


class Line(NamedTuple):
    """A rule of a revised file."""

    rule: Rule
    place: int | None = None  # among the old file's statements; None for a new rule


def goal_lines(base: RuleBase) -> list[Line]:
    return [
        Line(statement, place)
        for place, statement in enumerate(base.statements)
        if isinstance(statement, Rule) and base.goal in defined_by(statement)
    ]


def splice_rules(
    base: RuleBase,
    old: Sequence[Line],
    new: Sequence[Line],
    replacements: Mapping[int, Statement] | None = None,
) -> RuleBase:
    """The file with new lines in place of old ones, and other statements replaced by place.

    The lines that stay take the places that they had between them. A new one follows the line
    before it, or in a sum stands by the lines on its own inputs, which may be pinned.
    """
    replacements = replacements or {}
    old_places = [line.place for line in old if line.place is not None]
    kept = sorted(line.place for line in new if line.place is not None)
    body = (n for n, s in enumerate(base.statements) if not isinstance(s, Declaration | Learned))
    defaults = (
        n
        for n, s in enumerate(base.statements)
        if isinstance(s, Default) and new and new[0].rule.concludes in defined_by(s)
    )
    at = next(chain(kept, old_places, defaults, body), len(base.statements) - 1)
    free, inserted = iter(kept), defaultdict[int, list[Rule]](list)
    for (before, _), (rule, place) in pairwise([*new[:1], *new]):
        if place is not None:
            at = next(free)
        elif rule.sign != "=" and names_of(rule) != names_of(before):
            at = _place_among_lines(base, rule, before, at)
        inserted[at].append(rule)
    statements: list[Statement] = []
    for place, statement in enumerate(base.statements):
        statements += inserted[place]
        if place not in old_places:
            statements.append(replacements.get(place, statement))
    return base.with_statements([*statements, *inserted[len(base.statements)]])


def _place_among_lines(base: RuleBase, rule: Rule, before: Rule, at: int) -> int:
    """That of the next line on the rule's inputs; or else past those on the inputs before it."""
    lines = {
        place: names_of(s)
        for place, s in enumerate(base.statements)
        if place >= at and isinstance(s, Rule) and s.concludes == rule.concludes
    }
    own = (place for place, names in lines.items() if names == names_of(rule))
    past = (place for place in count(at) if lines.get(place) != names_of(before))
    return next(chain(own, past))


def free_names(base: RuleBase, letter: str) -> Iterator[str]:
    """r7, r8 and so on after the highest such name, so that a removed rule's is not used again."""
    taken = (re.fullmatch(f"{letter}([0-9]{{1,9}})", rule.name or "") for rule in base.rules)
    highest = max((int(found[1]) for found in taken if found), default=0)
    return (f"{letter}{number}" for number in count(highest + 1))


def declare_inputs(new: RuleBase, old: RuleBase, task: Task) -> RuleBase:
    """With declarations for the inputs, categories and classes that the task has brought."""
    columns = {column.name: column for column in task.inputs}
    if not task.target.is_numeric:
        classes = (*old.columns[old.goal].categories, *new.lists[old.goal].outcomes)
        columns[old.goal] = replace(old.columns[old.goal], categories=tuple(dict.fromkeys(classes)))

    def widen(own: Column) -> Column:
        found = columns.get(own.name, own)
        if own.reading.usual and found.categories:
            return replace(own, reading=replace(own.reading, usual=found.categories))
        return found if own.kind == "category" else own

    widened = (
        replace(s, column=widen(s.column)) if isinstance(s, Declaration) else s
        for s in new.statements
    )
    fresh = {name for found in new.lists.values() for name in found.uses}.difference(old.columns)
    added = [
        Declaration(c) for c in task.inputs if c.name in fresh and c.name not in new.declarations
    ]
    return keep_names_known(add_declarations(new.with_statements(widened), added), old)


def keep_names_known(new: RuleBase, old: RuleBase) -> RuleBase:
    """Declare what only the old rules' use had made known: an input's type, or the goal.

    An input that is no longer needed may then still be given, as test cases do.
    """
    added = [
        Declaration(Column(name, column.kind))
        for name, column in old.inputs.items()
        if name not in old.declarations
        and (name not in new.columns or (column.is_numeric and not new.columns[name].is_numeric))
    ]
    if len(old.goals) == 1 and new.goals != old.goals:  # a conclusion has lost its last use
        added.insert(0, Declaration(new.columns[old.goals[0]], "TARGET"))
    return _mark_unused(add_declarations(new, added), old)


def _mark_unused(new: RuleBase, old: RuleBase) -> RuleBase:
    """So that `check` accepts an input or formula that lost its last use, while it has none."""
    was, now = ({name for found in b.lists.values() for name in found.uses} for b in (old, new))

    def mark(statement: Statement) -> Statement:
        if isinstance(statement, Declaration) and statement.role == "INPUT":
            name, text = statement.column.name, _UNUSED_INPUT
        elif isinstance(statement, Let) and statement.name not in new.declarations:
            name, text = statement.name, _UNUSED_FORMULA
        else:
            return statement
        if name not in was | now:
            return statement
        marks = (text, SPARE_INPUT)
        comments = tuple(comment for comment in statement.comments if comment.text not in marks)
        return replace(statement, comments=comments if name in now else (*comments, Comment(text)))

    return new.with_statements(map(mark, new.statements))

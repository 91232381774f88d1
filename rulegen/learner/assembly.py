"""From conditions and outcomes to a finished rule base: declared, named, measured and ordered."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from rulegen.data.cells import name_key
from rulegen.data.encoded import EncodedTable, is_blank
from rulegen.data.options import EVERY_COLUMN, ReadOptions
from rulegen.engine.metrics.brackets import measure_brackets
from rulegen.learner.objective import Examples, examples_of, is_weighted
from rulegen.learner.start import defined_by
from rulegen.learner.task import Task
from rulegen.model.columns import Column
from rulegen.model.conditions import Compare, Condition, Member, each_test, names_in
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Comment, Declaration, Default, Rule, Statement
from rulegen.plan.scorecard import scorecard

SPARE_INPUT = " check: ignore unused-input (kept so that revise reads it as you said)"
_MOST_DECLARED = 100  # categories


def assemble_rules(task: Task, rules: Iterable[tuple[Condition, int]], default: int) -> RuleBase:
    """Rules with class codes, in order, under the declarations of what they use."""
    goal, classes = task.target.name, task.target.categories
    written = [Rule(condition, goal, classes[label]) for condition, label in rules]
    used = {name for rule in written for name in names_in(rule.condition)}
    declared = [Declaration(column) for column in task.inputs if column.name in used]
    target = Declaration(task.target, "TARGET")
    return RuleBase((target, *declared, *written, Default(goal, classes[default])))


def add_declarations(base: RuleBase, added: list[Declaration]) -> RuleBase:
    """After the declarations that the file begins with."""
    if not added:
        return base
    place = next(n for n, found in enumerate(base.statements) if not isinstance(found, Declaration))
    return base.with_statements([*base.statements[:place], *added, *base.statements[place:]])


def declare_spare_inputs(base: RuleBase, task: Task, reading: ReadOptions) -> RuleBase:
    """Declare the unused inputs to which the user gave an order, codes or spellings of a blank.

    A revision may use one, and would otherwise take a code such as 999 for an amount.
    """
    own = task.start.base.declarations if task.start else {}
    described = reading.named_columns()
    if EVERY_COLUMN in reading.missing:  # only a column with blanks can have had such a code
        described.update(c.name for c in task.inputs if is_blank(task.table.values[c.name]).any())
    names = set(map(name_key, [*described, *own])) - set(map(name_key, base.columns))
    names -= set(map(name_key, task.start.derived if task.start else ()))
    spare = [
        replace(own.get(c.name, Declaration(c)), column=c, comments=(Comment(SPARE_INPUT),))
        for c in task.inputs
        if name_key(c.name) in names and (c.ranked or c.reading.recodes or c.reading.missing)
    ]
    return add_declarations(base, spare)


def open_categories(base: RuleBase, task: Task, kept: Container[str]) -> RuleBase:
    """Inputs as text, where a closed set is too long to read or a card has a line for any other.

    The declarations of `kept` are the user's own, and stay.
    """
    adding = (rule for rule in base.rules if rule.sign != "=")
    # Where a blank gets no points, a new category gets none either, and must remain a need.
    scores_any_other = scorecard(base) and task.options.missing_tests != "never"
    by_exclusion = {
        test.name
        for rule in (adding if scores_any_other else ())
        for test in each_test(rule.condition)
        if (isinstance(test, Member) and test.negated)
        or (isinstance(test, Compare) and test.op == "!=")
    }

    def reopen(declared: Declaration) -> Declaration:
        column, reading = declared.column, declared.column.reading
        is_many = len(column.categories) > _MOST_DECLARED
        if declared.role != "INPUT" or column.name in kept or not can_be_open(column):
            return declared
        if not (is_many or column.name in by_exclusion):
            return declared
        if is_many:
            reading = replace(reading, any_case=not reading.exact_case)
        else:
            reading = replace(reading, usual=column.categories)
        return replace(declared, column=Column(column.name, "text", reading=reading))

    return base.with_statements(
        reopen(s) if isinstance(s, Declaration) else s for s in base.statements
    )


def can_be_open(column: Column) -> bool:
    return column.kind == "category" and not (column.ranked or column.is_boolean)


def number_rules(base: RuleBase) -> RuleBase:
    """The rules named r1, r2 and so on, so that they can be told apart after edits."""
    names = (f"r{number}" for number in range(1, len(base.rules) + 1))
    return base.with_statements(
        replace(s, name=name) if isinstance(s, Rule) and (name := next(names)) != s.name else s
        for s in base.statements
    )


def measure_rules(base: RuleBase, task: Task) -> RuleBase:
    """Brackets with real row counts, and weighted accuracies too if the task's aim has weights."""
    counted = measure_brackets(base, task.table, task.row_weights)
    if not is_weighted(task, {}):
        return counted
    weighted = examples_of(task, {})
    by_weight = measure_brackets(base, table_of(task, weighted), weighted.weights)
    return counted.with_statements(map(_with_accuracy_of, counted.statements, by_weight.statements))


def table_of(task: Task, examples: Examples) -> EncodedTable:
    table = task.table.take(examples.rows)
    return replace(table, values={**table.values, task.target.name: examples.labels})


def _with_accuracy_of(statement: Statement, other: Statement) -> Statement:
    if not isinstance(statement, Rule | Default) or not isinstance(other, Rule | Default):
        return statement
    if statement.measures is None or other.measures is None:
        return statement
    return replace(
        statement, measures=statement.measures.with_merit("weighted", other.measures.weighted)
    )


def order_by_accuracy(
    base: RuleBase, same_outcome: bool = False, ranks: Sequence[Any] | None = None
) -> RuleBase:
    """The goal's rules put in their `accuracy_order`, between those that are fixed."""
    statements = list(base.statements)
    lines = [
        (place, statement)
        for place, statement in enumerate(statements)
        if isinstance(statement, Rule) and base.goal in defined_by(statement)
    ]
    rules = [rule for _, rule in lines]
    stays = list(map(is_fixed, rules))
    if card := scorecard(base):  # a card is known by where its threshold stands
        stays[card.place] = True
    order = accuracy_order(rules, stays, same_outcome, ranks)
    for (place, _), taken in zip(lines, order, strict=True):
        statements[place] = rules[taken]
    return base.with_statements(statements)


def accuracy_order(
    rules: Sequence[Rule],
    stays: Sequence[bool],
    same_outcome: bool = False,
    ranks: Sequence[Any] | None = None,
) -> list[int]:
    """The rules' places, sorted by the figure in their brackets, or else by rising `ranks`.

    No rule passes one that `stays`. With `same_outcome` it passes only those that conclude the
    same, which changes no decision. Equal rules keep their order, and unmeasured ones go last.
    """
    if ranks is None:
        merits = (rule.measures.merit if rule.measures else None for rule in rules)
        ranks = [1.0 if merit is None else -merit for merit in merits]

    def stretch(place: int) -> tuple[bool, object]:
        return stays[place], rules[place].outcome if same_outcome else None

    order: list[int] = []
    for (are_staying, _), places in groupby(range(len(rules)), stretch):
        order += sorted(places, key=None if are_staying else ranks.__getitem__)
    return order


def is_fixed(rule: Rule) -> bool:
    """Whether it must keep its text, its place and its rows.

    The labels judge only the goal, and say nothing of a further conclusion that goes with it.
    """
    return rule.pinned or bool(rule.also)

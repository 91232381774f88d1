"""A labelled table as rules that exist already see it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import numpy as np

from rulegen.data.binding import bind
from rulegen.data.cells import find_columns, name_key
from rulegen.data.encoded import is_blank
from rulegen.data.infer.targets import on_unlabelled
from rulegen.data.infer.training import training_table
from rulegen.data.options import ReadOptions, Source
from rulegen.data.tables import open_table
from rulegen.data.wild import find_wild
from rulegen.engine.metrics.aim import referrals_of
from rulegen.engine.metrics.counts import keep_labelled
from rulegen.engine.metrics.evaluation import bind_labelled, read_groups, require_measurable
from rulegen.engine.metrics.quantities import notices_on_wild
from rulegen.engine.table.unfamiliar import Outliers, Unseen, format_commonest
from rulegen.learner.assembly import is_fixed
from rulegen.learner.maintain.goal import goal_statements, is_users_own
from rulegen.learner.start import LINE_NAME, find_sources
from rulegen.learner.task import Task, by_name, check_times, widen_column, without_weightless
from rulegen.model.columns import Column
from rulegen.model.options import LearnOptions
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Rule
from rulegen.plan.lowering import predicate
from rulegen.plan.scorecard import scorecard
from rulegen.plan.steps import Among, atoms
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import DataError
from rulegen.support.display import and_text, counted

_GROUPS = ""  # no column has this name, so the groups stay with their rows and hide no input


def task_for_rules(
    base: RuleBase,
    source: Source,
    target: str | None,
    options: LearnOptions,
    reading: ReadOptions,
    for_new_rules: Iterable[Column] | None = None,
) -> tuple[Task, list[str]]:
    """The labelled rows of a table, typed as the rules type them, and notices about them.

    Labels that the rules do not know are further classes. A column that is named as one of the
    conclusions on the way to the goal gives that list its labels.
    """
    frame = open_table(source, reading)
    whole = bind_labelled(base, frame, reading, target)
    headers = set(map(name_key, frame.columns)).difference(
        map(name_key, [*whole.columns, target or base.goal])
    )
    steps = (base.columns[found.name] for found in base.chain if name_key(found.name) in headers)
    further = [column for column in steps if column.kind == "category"]
    further += for_new_rules or ()
    if options.weight is not None and options.weight not in whole.columns:
        further.append(Column(options.weight, "number"))
    if further:
        more = bind(frame, further, reading)
        columns, values = {**whole.columns, **more.columns}, {**whole.values, **more.values}
        unseen = {name: found for name, found in whole.unseen.items() if name not in more.columns}
        whole = replace(whole, columns=columns, values=values, unseen={**unseen, **more.unseen})
    if for_new_rules is None and (groups := read_groups(base, frame, reading)) is not None:
        whole = replace(whole, values={**whole.values, _GROUPS: groups})
    table, _ = keep_labelled(whole, base.goal, None)
    if not table.height:
        raise DataError(f"no row has a label in {target or base.goal!r}")
    (outliers := Outliers(base)).add(whole)
    notices = [*frame.origin.notices, *Unseen().add(whole, base.inputs).notices()]
    notices += outliers.notices()
    rows, is_unlabelled = np.asarray(frame.row_numbers), is_blank(whole.values[base.goal])
    if is_unlabelled.any():  # in the words of learning, so that revising says it once
        [header] = find_columns([target or base.goal], frame.columns, frame.origin).values()
        notices.append(on_unlabelled(header, rows[is_unlabelled]))
        rows = rows[~is_unlabelled]
    goal = replace(table.columns[base.goal], name=base.goal)
    if goal.is_numeric and for_new_rules is not None:  # `task_to_revise` has the notice
        kept = np.delete(np.arange(table.height), find_wild(table.values[base.goal]))
        table, rows = table.take(kept), rows[kept]
    elif goal.is_numeric:
        notices += notices_on_wild(base.goal, table.values[base.goal])
    task = Task(table, tuple(base.inputs.values()), goal, options)
    classes = base.columns[base.goal].categories
    foreign = 0 if goal.is_numeric else int(np.count_nonzero(task.labels >= len(classes)))
    if foreign == table.height:
        raise DataError(f"no label in {target or base.goal!r} is a class of the rules")
    if foreign and base.goal in base.declarations and for_new_rules is None:
        verb = "counts" if foreign == 1 else "count"
        notices.append(f"{counted(foreign, 'label')} outside the declared classes {verb} as wrong")
    # Revising may remove a learned rule for a class that has died out, and so must know the class.
    own = {rule.outcome for rule in goal_statements(base, Rule) if is_users_own(rule, base)}
    if referrals := set(referrals_of(base, table) & own):
        task = _without_classes(task, referrals)
        names = and_text(sorted(referrals))
        notices.append(
            f"no label is {names}, so the rows that are referred there are counted apart"
        )
    if options.weight is not None:
        task = without_weightless(task, options.weight, rows, notices)
    return task, notices


def recorded_groups(task: Task) -> Array | None:
    """For a task from `task_for_rules`, whose table has the file's `group`."""
    return task.table.values.get(_GROUPS)


def _without_classes(task: Task, unused: set[str]) -> Task:
    name, table = task.target.name, task.table
    is_kept = np.array([label not in unused for label in task.target.categories])
    target = replace(task.target, categories=tuple(compress(task.target.categories, is_kept)))
    values = {**table.values, name: (np.cumsum(is_kept) - 1)[task.labels]}
    columns = {**table.columns, name: target}
    return replace(task, target=target, table=replace(table, columns=columns, values=values))


def task_to_revise(
    base: RuleBase, source: Source, target: str | None, options: LearnOptions, reading: ReadOptions
) -> tuple[Task, list[str]]:
    """As `task_for_rules`, with every column that new rules may use as an input.

    A column that the file knows keeps the type that the file gives it.
    """
    frame = open_table(source, reading)
    known = {name_key(name): column for name, column in base.columns.items()}
    # Their cells are read by the file's types, so they must not be guessed at, or refused, here.
    typed = {
        header: known[name_key(header)]
        for header in frame.columns
        if name_key(header) in known and name_key(header) != name_key(target or base.goal)
    }
    derived = set(map(name_key, base.lists)).difference(map(name_key, frame.columns))
    to_ignore = [name for name in options.ignore if name_key(name) not in derived]
    ignored = set(find_columns(to_ignore, frame.columns, frame.origin).values())
    settled = [header for header, column in typed.items() if column.kind != "text"]
    ignore = [*ignored, *settled]
    require_measurable(base)
    is_quantity = base.columns[base.goal].is_numeric
    texts = [
        replace(column, name=header)
        for header, column in typed.items()
        if column.kind == "text" and (column.categories or not column.undeclared)
    ]
    read = training_table(
        frame,
        target or base.goal,
        reading,
        ignore=ignore,
        aside=options.aside,
        declared=[replace(base.columns[base.goal], name=target or base.goal), *texts],
        prefer_quantity=is_quantity,
        screen_target=False,  # the rules name it, and a small table may have each class once
    )
    barred = {*ignored, *find_columns(options.aside, frame.columns, frame.origin).values()}
    inputs = [typed[h] for h in settled if h not in barred and typed[h].name not in base.lists]
    fixed = _with_fixed_categories(base)
    first_look = bind(frame, [c for c in inputs if c.categories and c.name not in fixed], reading)
    inputs = [widen_column(column, first_look) for column in inputs]
    declaring = [
        f"declared the new categories of {name!r}: {format_commonest(Counter(found))}"
        for name, found in first_look.unseen.items()
        if found
    ]
    for column in read.inputs:
        if column.name not in typed:
            inputs.append(column)
        elif column.is_numeric and typed[column.name].undeclared:
            if not typed[column.name].categories:  # only tested for presence, so not typed at all
                inputs.append(replace(column, name=typed[column.name].name))
        elif column.kind == "category":
            text = typed[column.name]
            read_cell = text.reader()
            values = (str(read_cell(value)) for value in column.categories)
            categories = tuple(dict.fromkeys([*text.reading.usual, *values, *text.categories]))
            inputs.append(replace(text, categories=categories))
    aside = [replace(read.table.columns[name], name=name) for name in options.aside]
    # A rule's own reading of a column comes before that of a group or time.
    aside = [column for column in aside if column.name not in base.inputs]
    # A formula that a limit names is worked out even from ignored columns, and if no rule uses it.
    behind = find_sources(base, options.named_inputs & base.lists.keys())
    behind -= base.inputs.keys()
    aside += [typed[h] for h in settled if h in ignored and typed[h].name in behind]
    task, notices = task_for_rules(base, frame, target, options, reading, [*aside, *inputs])
    check_times(task)
    task = replace(task, inputs=by_name(inputs))
    return task, list(dict.fromkeys([*read.notices, *notices, *declaring]))


def _with_fixed_categories(base: RuleBase) -> set[str]:
    """The names of which a new category would make a rule true that revising cannot change.

    Nor can one be added to a boolean, or be given a place in an order.
    """
    goal = goal_statements(base, Rule)
    last_fixed = max((place for place, rule in enumerate(goal) if is_fixed(rule)), default=0)
    card = scorecard(base)

    def is_revised(rule: Rule) -> bool:
        if card and rule.concludes == card.score:
            return bool(LINE_NAME.fullmatch(rule.name or "")) and not rule.pinned
        return rule.concludes == base.goal and not is_users_own(rule, base)

    rules = [rule for rule in base.rules if not is_revised(rule)]
    closed = {name for name, c in base.columns.items() if c.ranked or c.is_boolean}
    return closed | {
        test.name
        for rule in [*rules, *goal[:last_fixed]]
        for test in atoms(predicate(rule.condition, base.columns))
        if isinstance(test, Among) and test.negated
    }

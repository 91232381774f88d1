"""Narrowing a task to the columns, rows and room that its limits and pinned rules leave."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rulegen.analysis.monotone import directions
from rulegen.data.cells import name_key
from rulegen.data.encoded import OTHER, EncodedTable
from rulegen.data.options import flag
from rulegen.engine.metrics.aim import operating_points
from rulegen.engine.table.bitsets import first_holding
from rulegen.engine.table.coverage import Coverage
from rulegen.engine.table.running import step_values
from rulegen.learner import tuning
from rulegen.learner.start import Start, class_given, find_sources, names_of
from rulegen.learner.task import NO_START, Task, by_name
from rulegen.model.conditions import Missing, each_name_test, names_in
from rulegen.model.options import OPTIONS, LearnOptions, check_method, options_naming
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Rule
from rulegen.model.values import spelling
from rulegen.plan.lowering import lower_rules, predicate
from rulegen.plan.steps import Predicate
from rulegen.support.diagnostics import RulegenError, did_you_mean
from rulegen.support.display import counted

_UNDOING = "which could undo the direction of {!r}; to use it, give it a direction too"


def steer_task(task: Task, formulas: RuleBase = NO_START) -> tuple[Task, list[str]]:
    """The task with only the inputs that its limits allow, and notices of what they rule out.

    The formulas of its start become columns. Without a start, `formulas` is the file that defines
    any of its inputs.
    """
    _check_method(task)
    if task.start is not None:
        if formulas is NO_START:
            used = task.start.base.columns.keys() - task.start.base.lists.keys()
            _refuse_undeclared_categories(task, used - {task.target.name})
        formulas, task = task.start.base, _add_derived(task, task.start)
    options = task.options
    names = [name for name in task.table.columns if name not in (task.target.name, *options.aside)]
    names += options.ignore  # a limit on such a column holds as it is
    spelt: dict[str, Any] = {"only": tuple(_spell(name, names, "only") for name in options.only)}
    for option in options_naming("inputs"):
        if isinstance(given := getattr(options, option), Mapping):
            spelt[option] = {_spell(name, names, option): value for name, value in given.items()}
    options = replace(options, **spelt)
    if not task.is_quantity and (
        options.positive or options.monotone or options.method == "points"
    ):
        # Settled on all the rows, or a part of them could have the other class as its rarer one.
        options = replace(options, positive=task.target.categories[task.positive])
    ignored = set(map(name_key, options.ignore))
    wanted = [
        column
        for column in task.inputs
        if name_key(column.name) not in ignored and column.name in (options.only or [column.name])
    ]
    evasions = find_evasions(formulas, options)
    notices = [f"left out {c.name!r}, {evasions[c.name]}" for c in wanted if c.name in evasions]
    inputs = tuple(column for column in wanted if column.name not in evasions)
    for name in (column.name for column in inputs if column.name in formulas.lists):
        parts = (used for found in formulas.lists_behind([name]) for used in found.uses)
        if part := next((used for used in parts if name_key(used) in ignored), None):
            notices.append(f"{name!r} still uses the ignored {part!r}, unless it is ignored too")
    task = replace(task, options=options, inputs=inputs)
    _check_kinds(task)
    _check_directions(task, formulas)
    if task.start is not None:
        if not task.is_quantity:  # such rows would be fitted as blanks, yet fall in no band
            banded = {name for line in task.start.revisable for name in names_in(line.condition)}
            _refuse_undeclared_categories(task, banded.intersection(c.name for c in inputs))
        _check_start(task, task.start)
    return task, [*notices, *_note_idle_cuts(task)]


def find_evasions(base: RuleBase, options: LearnOptions) -> dict[str, str]:
    """The names through which a rule could get round a limit on another name, each with how."""
    grids = {*options.cuts, *options.step}
    behind = {
        name: {used for found in base.lists_behind([name]) for used in found.uses}
        for name in base.lists
    }
    evasions = {}
    for name, sources in behind.items():
        rules = (rule for found in base.lists_behind([name]) for rule in found.rules)
        tests = (test for rule in rules for test in each_name_test(rule.condition))
        if options.missing_tests == "never" and any(isinstance(test, Missing) for test in tests):
            evasions[name] = "which tests for a blank"
        for source in sorted(sources):
            if source in options.special:
                evasions[name] = f"which would take the special codes of {source!r} for amounts"
            elif source in grids and name not in grids:
                evasions[name] = f"which would cut {source!r} elsewhere; give it cuts to use it"
            elif source in options.monotone and name not in options.monotone:
                evasions[name] = _UNDOING.format(source)
    for formula in options.monotone.keys() & behind.keys():
        for name in base.columns.keys() - options.monotone.keys() - evasions.keys():
            if behind[formula] & {name, *behind.get(name, ())}:
                evasions[name] = _UNDOING.format(formula)
    return evasions


def _check_method(task: Task) -> None:
    """Refuse the options that do not suit the target, or the method that it led to."""
    method, target = task.options.method, task.target.name
    for name in task.options.given:
        if task.is_quantity and OPTIONS[name].needs_classes:
            raise RulegenError(
                f"{name} is about classes, but the target {target!r} is a quantity; "
                f"{flag('type', target, 'category')} makes each of its values a class"
            )
        check_method(name, method)


def _spell(name: str, names: list[str], option: str) -> str:
    alike = [found for found in dict.fromkeys(names) if name_key(found) == name_key(name)]
    if name not in names and len(alike) != 1:
        hint = did_you_mean(name, names)
        raise RulegenError(f"{option} names {name!r}, which is not a column to learn from{hint}")
    return name if name in names else alike[0]


def _add_derived(task: Task, start: Start) -> Task:
    if start.base.target not in (None, task.target.name):
        problem = f"the starting rules have the target {start.base.target!r}"
        raise RulegenError(f"{problem}, not {task.target.name!r}")
    for name, column in start.base.columns.items():
        if name in start.base.lists or name == task.target.name:
            continue
        if (found := task.table.columns.get(name)) is None:
            hint = did_you_mean(name, task.table.columns)
            raise RulegenError(f"the starting rules use {name!r}, which is not an input{hint}")
        is_typed = column.categories or column.is_numeric  # and not merely tested for a blank
        if is_typed and column.kind != found.kind and (column.is_numeric or found.is_numeric):
            raise RulegenError(
                f"the starting rules take {name!r} for {column.kind}, but it is read as "
                f"{found.kind}; declare it in an INPUT line"
            )
    return add_steps(task, start.base, list(start.derived), as_inputs=start.derived)


def _refuse_undeclared_categories(task: Task, used: Container[str]) -> None:
    for name in (n for n, column in task.table.columns.items() if not column.is_numeric):
        if name in used and (strays := int((task.table.values[name] == OTHER).sum())):
            raise RulegenError(
                f"in {counted(strays, 'row')}, {name!r} has a category that the rules do not "
                "declare; add it to their INPUT, as a category or under READ missing (...)"
            )


def add_steps(task: Task, base: RuleBase, names: list[str], as_inputs: Container[str]) -> Task:
    """With a column for each of these names that the file works out, and some of them as inputs."""
    if not names:
        return task
    values = step_values(lower_rules(base, names), task.table)
    table = replace(
        task.table,
        columns={**task.table.columns, **{name: base.columns[name] for name in names}},
        values={**task.table.values, **{name: values[name] for name in names}},
    )
    inputs = [column for column in task.inputs if column.name not in names]
    inputs += [base.columns[name] for name in names if name in as_inputs]
    return replace(task, table=table, inputs=by_name(inputs))


def _check_kinds(task: Task) -> None:
    options, columns = task.options, task.table.columns
    for name in (name for name in (*options.cuts, *options.step) if name in columns):
        if columns[name].kind != "number":
            raise RulegenError(f"cuts and step are for numbers, which {name!r} does not hold")
        if name in options.cuts and name in options.step:
            raise RulegenError(f"give {name!r} cuts or a step, not both")
    for name in (column.name for column in task.inputs if not column.is_numeric):
        if name in options.special:
            raise RulegenError(f"special codes are for numbers, which {name!r} does not hold")
    for name in options.monotone:
        if name in columns and not columns[name].is_ordered:
            raise RulegenError(
                f"{name!r} cannot be monotone, since its categories have no order; "
                "declare one in a --start file, as in INPUT grade: {A < B < C}"
            )
    if options.monotone and task.n_classes > 2:
        are_numbers = all(map(str.isdecimal, task.target.categories))
        advice = "; if these are amounts or counts, give --method points" if are_numbers else ""
        raise RulegenError(
            f"monotone needs two classes or a quantity, but {task.target.name!r} has "
            f"{task.n_classes} classes{advice}"
        )


def _check_directions(task: Task, formulas: RuleBase) -> None:
    """Refuse a direction for an input that is the opposite of what its formula's implies."""
    ways, table = task.options.monotone, task.table
    for name in ways:
        if name not in formulas.lists or not formulas.columns[name].is_numeric:
            continue
        formula = lower_rules(formulas, [name])
        known = [source for source in formula.inputs if source in table.values]
        never_negative = {source for source in known if not (table.values[source] < 0).any()}
        for source in filter(ways.__contains__, known):
            against = -1 if ways[source] == ways[name] else 1
            if directions(formula, source, None, never_negative) == {against}:
                raise RulegenError(
                    f"monotone {name}={ways[name]} and {source}={ways[source]} contradict each "
                    f"other, since {name!r} {'rises' if against > 0 else 'falls'} as {source!r} "
                    "rises; change or drop one of them"
                )


def _note_idle_cuts(task: Task) -> Iterator[str]:
    """Such as those of `income=25,500`, where 25500 was meant."""
    for name, cuts in task.options.cuts.items():
        values = task.table.values.get(name, np.empty(0))
        idle = [cut for cut in cuts if not ((values < cut).any() and (values >= cut).any())]
        if idle and len(values):
            yield (
                f"all the values of {name!r} lie on one side of the cut at {spelling(idle[0])}; "
                "a comma separates cuts, and never thousands"
            )


def _check_start(task: Task, start: Start) -> None:
    if any(rule.sign == "=" for rule in start.pinned_points):
        raise RulegenError(
            f"learned rules add to {start.score!r}, so pinned ones must too: write +="
        )


def narrow_by_pinned(task: Task, start: Start) -> Task:
    """What is left to learn, once the pinned rules have had their rows and their room."""
    return narrow_by_rules(task, start.pinned, sum(r.outcome != 0 for r in start.pinned_points))


def narrow_by_rules(task: Task, rules: Sequence[Rule], n_adding: int = 0) -> Task:
    """As `narrow_task`, by rules that give a class or refer their rows."""
    columns = task.table.columns
    deciding = [(predicate(rule.condition, columns), _pinned_code(rule, task)) for rule in rules]
    return narrow_task(task, deciding, n_adding)


def _pinned_code(rule: Rule, task: Task) -> int:
    """The code of its class, or OTHER if it refers its rows elsewhere and gives them none."""
    outcome, classes = str(rule.outcome), task.target.categories
    if class_given(rule, task.target) is not None or did_you_mean(outcome, classes):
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
    task: Task, learn: Callable[[Task], RuleBase], loss: Callable[[RuleBase, EncodedTable], float]
) -> RuleBase:
    """Learn again without the least important columns, until few enough are used.

    A column's importance is what shuffling it adds to the loss (Breiman, 2001).
    """
    if (most := task.options.max_inputs) is None:
        return learn(task)
    start = task.start or Start(NO_START, task.target, adds_points=False)
    sources = partial(find_sources, start.base)
    staying = (*start.pinned, *start.pinned_points, *start.own_lines)
    fixed = sources([name for rule in staying for name in names_of(rule)])
    room = max(most - len(fixed), 0)

    def narrow_to(names: Sequence[str]) -> Task:
        kept = fixed.union(names)
        inputs = tuple(column for column in task.inputs if sources([column.name]) <= kept)
        old = tuple(rule for rule in start.revisable if sources(names_of(rule)) <= kept)
        return replace(task, inputs=inputs, start=task.start and replace(start, revisable=old))

    while True:
        base = learn(task)
        used = sources(base.inputs) - fixed
        if len(used) <= room:
            return base
        order = np.random.default_rng(task.options.seed).permutation(task.table.height)
        importance = {}
        for source in sorted(used):
            names = (name for name in base.inputs if source in sources([name]))
            shuffled = {name: task.table.values[name][order] for name in names}
            table = replace(task.table, values={**task.table.values, **shuffled})
            importance[source] = loss(base, table)
        size = max(room, int(tuning.INPUTS_KEPT * len(used)))
        ranked = sorted(importance, key=lambda name: -importance[name])
        tied = [name for name in ranked if importance[name] == importance[ranked[size]]]
        if tied[0] in ranked[:size] and ranked[size] not in base.inputs:
            # A formula's columns are shuffled as one. It does not fit, so try each of them alone.
            alone = {name: loss(learn(narrow_to([name])), task.table) for name in tied}
            ranked.sort(key=lambda name: (-importance[name], alone.get(name, 0)))
        task = narrow_to(ranked[:size])

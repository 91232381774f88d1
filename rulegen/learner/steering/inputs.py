"""The columns that rules may use, and a check of the options that name columns."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rulegen.data.cells import name_key
from rulegen.data.encoded import OTHER
from rulegen.engine.table.running import step_values
from rulegen.learner.start import Start
from rulegen.learner.task import NO_START, Task, by_name
from rulegen.model.conditions import Missing, each_name_test
from rulegen.model.options import OPTIONS, LearnOptions, check_method, options_naming
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import spelling
from rulegen.plan.lowering import lowered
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
    if task.start is not None:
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
                f"--type {target}=category makes each of its values a class"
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
        strays = 0 if found.is_numeric else int((task.table.values[name] == OTHER).sum())
        if strays and not start.revisable:
            raise RulegenError(
                f"in {counted(strays, 'row')}, {name!r} has a category that the starting rules "
                "do not declare; add it there, or give it as --missing"
            )
    return add_steps(task, start.base, list(start.derived), as_inputs=start.derived)


def add_steps(task: Task, base: RuleBase, names: list[str], as_inputs: Container[str]) -> Task:
    """With a column for each of these names that the file works out, and some of them as inputs."""
    if not names:
        return task
    values = step_values(lowered(base, names), task.table)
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
    for name in options.monotone:
        if name in columns and not columns[name].is_ordered:
            raise RulegenError(
                f"{name!r} cannot be monotone, since its categories have no order; "
                "declare one in a --start file, as in INPUT grade: {A < B < C}"
            )
    if options.monotone and task.n_classes > 2:
        raise RulegenError(
            f"monotone needs two classes or a quantity, but {task.target.name!r} has "
            f"{task.n_classes} classes"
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

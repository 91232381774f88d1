"""The columns that rules may use, and a check of the options that name columns."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from rulegen.data.cells import name_key
from rulegen.data.encoded import OTHER
from rulegen.engine.table.running import step_values
from rulegen.learner.start import Start
from rulegen.learner.steering.constraints import breach
from rulegen.learner.task import Task, by_name
from rulegen.model.conditions import names_in
from rulegen.model.options import OPTIONS, check_method, options_naming
from rulegen.plan.lowering import lowered
from rulegen.support.diagnostics import RulegenError, did_you_mean
from rulegen.support.display import and_text, counted


def steered(task: Task) -> Task:
    """With the formulas of its start as columns, and only the inputs that are allowed."""
    _check_method(task)
    if task.start is not None:
        task = _with_derived(task, task.start)
    options, names = task.options, [column.name for column in task.inputs]
    others = [name for name in task.table.columns if name not in (task.target.name, *options.aside)]

    def spelt(option: str, given: Iterable[str]) -> list[str]:
        return [_spelt(name, names if option == "only" else others, option) for name in given]

    by_column: dict[str, Any] = {
        option: dict(zip(spelt(option, given), given.values(), strict=True))
        for option in options_naming("inputs")
        if isinstance(given := getattr(options, option), Mapping) and given
    }
    options = replace(options, only=tuple(spelt("only", options.only)), **by_column)
    if not task.is_quantity and (
        options.positive or options.monotone or options.method == "points"
    ):
        # Settled on all the rows, or a part of them could have the other class as its rarer one.
        options = replace(options, positive=task.target.categories[task.positive])
    ignored = set(map(name_key, options.ignore))
    allowed = {name for name in options.only or names if name_key(name) not in ignored}
    task = replace(task, options=options, inputs=tuple(c for c in task.inputs if c.name in allowed))
    _check_kinds(task)
    if task.start is not None:
        _check_start(task, task.start)
    return task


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


def _spelt(name: str, names: list[str], option: str) -> str:
    alike = [found for found in names if name_key(found) == name_key(name)]
    if name not in names and len(alike) != 1:
        hint = did_you_mean(name, names)
        raise RulegenError(f"{option} names {name!r}, which is not a column to learn from{hint}")
    return name if name in names else alike[0]


def _with_derived(task: Task, start: Start) -> Task:
    if start.base.target not in (None, task.target.name):
        problem = f"the starting rules have the target {start.base.target!r}"
        raise RulegenError(f"{problem}, not {task.target.name!r}")
    for name, column in start.base.columns.items():
        if name in start.base.lists:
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
    if not start.derived:
        return task
    values = step_values(lowered(start.base, list(start.derived)), task.table)
    table = replace(
        task.table,
        columns={**task.table.columns, **start.derived},
        values={**task.table.values, **{name: values[name] for name in start.derived}},
    )
    given = (column for column in task.inputs if column.name not in start.derived)
    return replace(task, table=table, inputs=by_name([*given, *start.derived.values()]))


def _check_kinds(task: Task) -> None:
    options, columns = task.options, task.table.columns
    for name in (*options.cuts, *options.step):
        if columns[name].kind != "number":
            raise RulegenError(f"cuts and step are for numbers, which {name!r} does not hold")
        if name in options.cuts and name in options.step:
            raise RulegenError(f"give {name!r} cuts or a step, not both")
    for name in options.monotone:
        if not columns[name].is_ordered:
            raise RulegenError(
                f"{name!r} cannot be monotone, since its categories have no order; "
                "declare one in a --start file, as in INPUT grade: {A < B < C}"
            )
    if options.monotone and task.n_classes > 2:
        raise RulegenError(
            f"monotone needs two classes or a quantity, but {task.target.name!r} has "
            f"{task.n_classes} classes"
        )


def _check_start(task: Task, start: Start) -> None:
    """Refuse what would break a limit whatever is learned."""
    options = task.options
    if any(rule.sign == "=" for rule in start.pinned_points):
        raise RulegenError(
            f"learned rules add to {start.score!r}, so pinned ones must too: write +="
        )
    for rule in start.pinned:
        task.class_code(str(rule.outcome))
    pinned = (*start.pinned, *start.pinned_points)
    tested = {name for rule in pinned for name in names_in(rule.condition)}
    for name in sorted(tested.union(c.name for c in task.inputs).intersection(start.derived)):
        if held := sorted(start.sources([name]).intersection(options.monotone)):
            raise RulegenError(
                f"{name!r} is worked out from {and_text(list(map(repr, held)))}, and could undo "
                f"monotone; make {name!r} monotone instead, or leave it out with --ignore"
            )
    for rule in pinned:
        if problem := breach(rule, task):
            called = f"the pinned rule {rule.name}" if rule.name else "a pinned rule"
            raise RulegenError(f"{called} {problem}; change the one or the other")
    if options.max_inputs is not None and len(used := start.sources(tested)) > options.max_inputs:
        raise RulegenError(
            f"max_inputs is {options.max_inputs}, but the pinned rules use {len(used)}"
        )
    if options.max_rules is not None and len(pinned) > options.max_rules:
        raise RulegenError(f"max_rules is {options.max_rules}, but {len(pinned)} rules are pinned")

"""Read a table to learn from: type its columns, and leave out what rules should not use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.cells import Cells, RowNumbers, find_columns, name_key, some
from rulegen.data.columns.distinct import Texts
from rulegen.data.encoded import EncodedTable
from rulegen.data.formats.frames import holds_single_values
from rulegen.data.infer.declared import read_as_declared
from rulegen.data.infer.gathering import gather, peek
from rulegen.data.infer.kinds import Typed, typed_column
from rulegen.data.infer.leaks import leak_notices
from rulegen.data.infer.screening import (
    repeats_share_target,
    why_counts_rows,
    why_names_cases,
)
from rulegen.data.infer.targets import Quantities, typed_target
from rulegen.data.options import NO_OPTIONS, ReadOptions, Source, flag
from rulegen.data.tables import open_batches
from rulegen.model.columns import Column


@dataclass(frozen=True)
class TrainingTable:
    table: EncodedTable  # the inputs, the target and the columns set aside, in file order
    inputs: tuple[Column, ...]
    target: Column
    notices: tuple[str, ...]
    row_numbers: RowNumbers
    weight: str | None = None  # the column of row weights that the file itself declares
    group: str | None = None  # an id that was left out, whose rows have much the same target


def training_table(
    source: Source,
    target: str | None,
    options: ReadOptions = NO_OPTIONS,
    *,
    ignore: Iterable[str] = (),
    aside: Iterable[str] = (),
    declared: Sequence[Column] = (),
    needed: Iterable[str] = (),
    prefer_quantity: bool = False,
    classes_only: bool = True,
    screen_target: bool = True,
) -> TrainingTable:
    """The rows that have a target, which is the last column unless it or the file names another.

    Columns `aside` (weights, groups, times) are encoded under the names given, but are not inputs.
    `declared` inputs are read as declared, and never left out. Of text and of the target, only the
    `READ` clause is taken. `needed` inputs, which given rules use, are encoded even if they are
    left out. A target of many different numbers is a quantity, which `classes_only` refuses; with
    `prefer_quantity`, so is one of a few.
    `screen_target` refuses an id or free text as the target.
    """
    options, notices = options.expecting([target] if target else ()), list[str]()
    head, batches, options = peek(open_batches(source, options), options)
    target, ignored, set_aside = _roles(head, target, ignore, aside)
    not_inputs = {target, *set_aside.values()}
    names = _usable(head, ignored - not_inputs, not_inputs, notices)
    if head.is_empty():
        raise head.origin.error("there are no rows below the header")
    headers, fixed, spelt = {name_key(name): name for name in names}, [], {}
    for column in declared:
        header = headers.get(name_key(column.name))
        if header is None and column.kind == "text":
            continue
        if header and (column.kind == "text" or (header == target and not column.reading.unit)):
            options = options.laid_over(header, column)  # the table settles its values
            spelt[header] = column.name
        else:
            fixed.append(column)
    settled, batches = read_as_declared(fixed, head, batches, options)
    cells = gather(
        batches, [n for n in names if n not in settled or n == target], options, [target]
    )
    quantities: Quantities = (
        "preferred" if prefer_quantity else "refused" if classes_only else "evident"
    )
    labels = cells.pop(target)
    assert isinstance(labels, Texts)
    settled[target], kept = typed_target(
        labels, head, options, notices, quantities, settled.get(target)
    )
    rows = labels.row_numbers if kept is None else np.asarray(labels.row_numbers)[kept]
    del labels
    if screen_target and (objection := settled[target].left_out):
        override = flag("type", target, settled[target].column.kind)
        raise head.origin.error(
            f"the target {target!r} {objection}, so no rule could predict it; name another with "
            f"--target, or give {override} if it is the right one"
        )

    needed_keys = set(map(name_key, needed))

    def typed(name: str) -> Typed:
        if name in settled:
            return settled[name]._replace(values=_rows(settled[name].values, kept))
        keep = name in not_inputs or options.setting("types", name) is not None
        # It is popped so that only one column is ever held twice.
        own = _rows(cells.pop(name), kept)
        found = typed_column(name, own, head, options, notices, keep)
        is_number = found.column.kind == "number" and not found.column.reading.unit
        if kept is not None and is_number and not (keep or found.left_out) and head.width > 2:
            # The rows that were left out made gaps in 1, 2, 3.
            found = found._replace(left_out=why_counts_rows(name, found.values, kept))
        if found.left_out and name_key(name) in needed_keys:
            in_full = typed_column(name, own, head, options, [], keep=True)
            return in_full._replace(left_out=found.left_out)
        return found

    found = {name: typed(name) for name in names}
    for header, name in spelt.items():
        found[header] = found[header]._replace(column=replace(found[header].column, name=name))
    offered = {name: found[name] for name in names if name not in not_inputs}
    unsettled = [n for n in offered if n not in settled and options.setting("types", n) is None]
    offered |= _ids_of_cases(offered, unsettled)
    inputs, group = _screen(offered, notices), _find_group(offered, found[target])
    not_inputs |= {group} if group else set()
    not_inputs |= {name for name in names if name_key(name) in needed_keys}
    used = {found[n].column.name: found[n] for n in names if n in inputs or n in not_inputs}
    used |= {alias: found[name] for alias, name in set_aside.items()}
    columns, values = {n: t.column for n, t in used.items()}, {n: t.values for n, t in used.items()}
    table, goal = EncodedTable(len(found[target].values), columns, values), found[target].column
    group = group and found[group].column.name
    usable = tuple(typed.column for typed in inputs.values())
    notices += leak_notices(table, usable, goal)
    weight = head.origin.weight if head.origin.weight in set_aside else None
    notices = [*head.origin.notices, *notices]
    return TrainingTable(table, usable, goal, tuple(notices), rows, weight, group)


def _rows(cells: Any, kept: NDArray[Any] | None) -> Any:
    return cells if kept is None else cells.take(kept)


def _usable(head: Cells, ignored: set[str], needed: set[str], notices: list[str]) -> list[str]:
    """The columns that hold single values, with each field of a record as a column."""
    records = {path[0] for path in head.origin.fields.values()}
    fields = [name for name, path in head.origin.fields.items() if path[0] not in ignored]
    names = [
        n
        for n in (*head.columns, *fields)
        if n not in ignored and (n not in records or n in needed)
    ]
    if nested := [name for name in names if not holds_single_values(head.column(name).dtype)]:
        if wanted := needed.intersection(nested):
            raise head.origin.error("it does not hold single values", column=min(wanted))
        notices.append(f"left out for not holding single values: {some(nested)}")
    return [name for name in names if name not in nested] if nested else names


def _ids_of_cases(inputs: dict[str, Typed], names: Iterable[str]) -> dict[str, Typed]:
    """Those of the named inputs that the other inputs show to be ids, marked as left out."""
    numbers = {n: t.values for n, t in inputs.items() if t.column.is_numeric and not t.left_out}
    ids = {}
    for name in names:
        typed = inputs[name]
        if reason := why_names_cases(typed.column, typed.values, numbers):
            ids[name] = typed._replace(left_out=reason)
    return ids


def _find_group(inputs: dict[str, Typed], target: Typed) -> str | None:
    """Of the ids whose rows have much the same target, that with the fewest values."""
    ids = [
        name
        for name, typed in inputs.items()
        if typed.left_out and repeats_share_target(typed.values, target.values)
    ]
    return min(ids, key=lambda name: (len(np.unique(inputs[name].values)), name), default=None)


def _screen(inputs: dict[str, Typed], notices: list[str]) -> dict[str, Typed]:
    """Without ids, free text and empty columns."""
    for name, (column, _, reason) in inputs.items():
        if reason:
            override = flag("type", name, column.kind)
            notices.append(f"left out {name!r}, which {reason} ({override} keeps it)")
    empty = [name for name, typed in inputs.items() if not typed.left_out and typed.is_empty]
    if empty:
        notices.append(f"left out for having no values: {some(empty, 10)}")
    return {
        name: typed for name, typed in inputs.items() if not typed.left_out and name not in empty
    }


def _roles(
    head: Cells, target: str | None, ignore: Iterable[str], aside: Iterable[str]
) -> tuple[str, set[str], dict[str, str]]:
    """The target, the ignored columns and those set aside, as the table names them."""
    names, origin = head.columns, head.origin
    if not names:
        raise origin.error("there are no columns")
    if len(names) == 1:
        hint = "; if its cells are separated by something unusual, give --separator"
        raise origin.error(
            f"there is only one column, {some(names)}, and learning needs inputs and a target"
            + (hint if origin.separator else "")
        )
    ignored = set(
        find_columns([ignore] if isinstance(ignore, str) else ignore, names, origin).values()
    )
    set_aside = find_columns(aside, names, origin)
    target = origin.target if target is None and origin.target not in ignored else target
    if origin.weight and origin.weight not in (target, *ignored):
        set_aside[origin.weight] = origin.weight
    taken = {*ignored, *set_aside.values()}
    if target is None:
        spare = (name for name in reversed(names) if name not in taken | origin.ignored)
        target = next(spare, names[-1])
    target = find_columns([target], names, origin)[target]
    if target in taken:
        raise origin.error(f"the target {target!r} cannot also be ignored, a weight or a group")
    return target, ignored | (origin.ignored - {target}), set_aside

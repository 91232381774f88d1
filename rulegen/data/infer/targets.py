"""The column to be predicted: its classes, or the quantity that it holds."""

from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulegen.data.cells import Cells, some
from rulegen.data.columns.distinct import Texts
from rulegen.data.columns.notation import readings_of
from rulegen.data.encoded import MISSING
from rulegen.data.infer.categories import categories_of
from rulegen.data.infer.kinds import Typed, are_durations, typed_column
from rulegen.data.infer.screening import (
    MAX_CATEGORIES,
    has_id_name,
    why_not_categories,
    why_not_numbers,
)
from rulegen.data.options import ReadOptions, flag
from rulegen.data.wild import find_wild
from rulegen.model.columns import Column
from rulegen.model.values import spelling
from rulegen.support.display import counted

MAX_CLASSES = 1000
_MAX_NUMERIC_CLASSES = 100
_FEW_ROWS = 5

# Whether a target of numbers is a quantity: only if it is `evident`, or wherever it can be.
Quantities: TypeAlias = Literal["refused", "evident", "preferred"]


def typed_target(
    labels: NDArray[Any] | Texts,
    head: Cells,
    options: ReadOptions,
    notices: list[str],
    quantities: Quantities,
    as_declared: Typed | None = None,
) -> tuple[Typed, NDArray[Any] | None]:
    """The target of every row; and the rows that have one, unless all do.

    The target's `left_out` says why it looks like an id or free text, if it does.
    `as_declared` is the column as read in the unit that a rule file gives it.
    """
    assert isinstance(labels, Texts)
    name, told, error = labels.name, options.types.get(labels.name), labels.origin.error
    if told not in (None, "category", "number"):
        raise error(f"the target {name!r} must be categories or a number, not a {told}")
    markers = options.reading(name).missing
    kind = "duration" if are_durations(labels) else "number"  # no rule concludes a time of day
    is_number = told == "number" or as_declared is not None
    if is_number or (not told and _is_quantity(labels, kind, markers, quantities == "preferred")):
        if quantities == "refused":
            raise error(
                f"the target {name!r} has {len(labels.texts):,} different numbers, but this "
                "method predicts classes; learn a quantity with --method points, name another "
                f"--target, or give {flag('type', name, 'category')}"
            )
        column, values, _ = as_declared or _amounts(labels, kind, head, options, notices)
        is_blank = np.isnan(values)
        if is_blank.all() or np.nanmin(values) == np.nanmax(values):
            raise error(f"the target {name!r} does not vary, so there is nothing to learn")
        # Toy tables count 1, 2, 3 too, so that alone is no fault where a quantity was asked for.
        objection = why_not_numbers(name, values, quantities == "preferred")
        if not has_id_name(name) and np.nanmax(values) - np.nanmin(values) > 2 * len(values):
            objection = None  # large amounts can look like account numbers
    else:
        column, values = _classes(labels, options, notices)
        is_blank = values == MISSING
        objection = why_not_categories(labels)
    if is_blank.any():
        notices.append(on_unlabelled(name, np.asarray(labels.row_numbers)[is_blank]))
    if column.kind == "number" and len(wild := find_wild(values)):
        notices.append(_on_wild(labels, values, wild))
        is_blank[wild] = True
    typed = Typed(column, values, None if told else objection)
    return typed, np.flatnonzero(~is_blank) if is_blank.any() else None


def on_unlabelled(target: str, row_numbers: NDArray[Any]) -> str:
    return (
        f"left out {counted(len(row_numbers), 'row')} with no value for the target {target!r} "
        f"({'the first is ' * (len(row_numbers) > 1)}row {row_numbers[0]})"
    )


def _amounts(
    labels: Texts, kind: str, head: Cells, options: ReadOptions, notices: list[str]
) -> Typed:
    name = labels.name
    as_number = replace(options, types={name: "number"})  # which names any cell that is no number
    if kind == "duration":
        found = typed_column(name, labels, head, as_number, notices, keep=True)
        notices.append(f"the rules give {name!r} as a number of {found.column.reading.unit}")
        return found
    found = typed_column(name, labels, head, options, [], keep=True)
    if found.column.kind == "number":
        return found
    return typed_column(name, labels, head, as_number, [], keep=True)


def _classes(
    labels: Texts, options: ReadOptions, notices: list[str]
) -> tuple[Column, NDArray[Any]]:
    name, error = labels.name, labels.origin.error
    column, codes = categories_of(labels, options, notices, is_target=True)
    classes = column.categories
    if len(classes) > MAX_CLASSES:
        raise error(
            f"the target {name!r} has {len(classes):,} classes, over the limit of "
            f"{MAX_CLASSES:,}; is it the right column? (--target names another)"
        )
    if len(classes) < 2:
        found = f"only one class, {some(classes)}" if classes else "no values"
        raise error(f"the target {name!r} has {found}; learning needs at least two classes")
    notices += [
        f"{text!r} is a class of the target ({flag('missing', name, text)} leaves those rows out)"
        for text in classes
        if text.upper() in ("?", "NA", "N/A", "#N/A", "NAN", "NULL")
    ]
    return column, codes


def _is_quantity(labels: Texts, kind: str, markers: tuple[str, ...], is_preferred: bool) -> bool:
    """Many numbers are one, as are amounts and counts. If it `is_preferred`, any three are."""
    if len(labels.texts) <= (2 if is_preferred else _FEW_ROWS):
        return False
    readings = readings_of(labels.texts.head(MAX_CATEGORIES), kind, markers)
    read = readings.values[0] if kind == "duration" else readings.under(".")
    read = read[readings.is_readable]
    numbers, places = np.unique(read, return_inverse=True)
    if is_preferred and len(numbers) > 2 and not readings.is_stray.any():
        return True
    if len(numbers) > max(_MAX_NUMERIC_CLASSES, len(labels.texts) // 2):
        return True
    if len(numbers) <= len(labels.texts) // 2 or len(labels.texts) > MAX_CATEGORIES:
        return False
    if not readings.is_stray.any() and why_not_categories(labels):
        return True  # they repeat too seldom to be classes
    rows = np.bincount(places, labels.counts[readings.is_readable])
    are_rare_amounts = numbers[rows.argmax()] == 0 and np.median(rows) == 1 and numbers[-1] > 100
    return bool(are_rare_amounts) or (len(numbers) > 20 and _are_amounts(numbers, rows))


def _are_amounts(numbers: NDArray[Any], rows: NDArray[Any]) -> bool:
    """Whether some dozens of rising numbers, with so many rows each, are not codes of classes.

    Measurements have fractions or hardly repeat. Counts thin out away from the commonest.
    """
    is_scattered = np.median(rows) <= 2 and np.ptp(numbers) > 3 * len(numbers)
    if is_scattered or np.mean(numbers % 1 > 0) > 0.25:
        return True
    distances = np.abs(np.arange(len(rows)) - rows.argmax())
    has_thin_tail = min(rows[0], rows[-1]) < _FEW_ROWS < rows.max()
    return bool(has_thin_tail and np.corrcoef(distances, np.log(rows))[0, 1] < -0.7)


def _on_wild(labels: Texts, values: NDArray[Any], wild: NDArray[Any]) -> str:
    others, first = np.delete(values, wild), spelling(float(values[wild[0]]))
    low, high = (spelling(float(end(others))) for end in (np.nanmin, np.nanmax))
    return (
        f"left out {counted(len(wild), 'row')} where the target {labels.name!r} lies far from all "
        f"its other values, which run from {low} to {high} ({'the first is ' * (len(wild) > 1)}"
        f"{first} in row {labels.row_numbers[int(wild[0])]}); correct it if it is a mistake"
    )

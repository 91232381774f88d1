"""Collecting a table's columns, a batch at a time, before their types are known.

A column is kept as numbers for as long as its cells plainly are. Any other is kept as its distinct
texts, so that all of it is seen before it is given a type.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.data.binding import options_for
from rulegen.data.cells import Cells, cells_of, join_row_numbers
from rulegen.data.columns.distinct import Texts, each_column, factorize
from rulegen.data.columns.quantities import kind_of, plain_values
from rulegen.data.columns.recoding import gives_numbers, recode_column
from rulegen.data.encoded import MISSING
from rulegen.data.infer.lookalikes import has_code_name, has_leading_zero
from rulegen.data.options import ReadOptions
from rulegen.model.values import EXACT_INTEGERS

_HEAD_ROWS = 100
_DECIMAL_COMMA = re.compile(r"(?m)^[^\d\n]{0,4}[0-9. ]+,[0-9]{1,2}[^\d\n]{0,4}$")


def peek(
    batches: Iterator[Cells], options: ReadOptions
) -> tuple[Cells, Iterator[Cells], ReadOptions]:
    """The first rows; the batches, still whole; and the options, with what those rows settle."""
    first = next(batches)
    head = cells_of(first.head(_HEAD_ROWS), first.origin, first.row_numbers[:_HEAD_ROWS])
    options, decimal = options_for(head, options), dict[str | None, str]()
    for cells in head if first.origin.separator != "," or first.origin.is_localised else ():
        texts = (
            "\n".join(filter(None, cells.to_list())) if isinstance(cells.dtype, pl.String) else ""
        )
        if "," in texts and _DECIMAL_COMMA.search(texts):
            first.origin.is_localised = True  # `1.234` in any column needs a closer look
            if "." not in texts and not options.setting("decimal", cells.name):
                decimal[cells.name] = ","
    return head, chain([first], batches), replace(options, decimal={**options.decimal, **decimal})


def gather(
    batches: Iterator[Cells],
    names: Sequence[str],
    options: ReadOptions,
    as_text: Collection[str] = (),
) -> dict[str, NDArray[Any] | Texts]:
    parts: dict[str, list[Any]] = {name: [] for name in names}
    texts, late = {*as_text, *options.texts}, set[str]()

    def add(batch: Cells, name: str) -> None:
        reading = options.reading(name)
        if "%" in batch.origin.units.get(name, ()):
            reading = replace(reading, unit="%")
        batch = recode_column(batch, name, reading, gives_numbers(reading))
        numbers = None if name in texts else _numbers(batch, name, options, not parts[name])
        if numbers is None and name not in texts:
            (late if parts[name] else texts).add(name)
        parts[name].append(factorize(batch.column(name)) if name in texts else numbers)

    rows = []
    for batch in batches:
        rows.append(batch.row_numbers)
        each_column(partial(add, batch), [name for name in names if name not in late], batch.height)
    # The spellings of a column's earlier batches are gone by the time a later one needs them.
    again = gather(batch.origin.batches(), sorted(late), options, late) if late else {}
    row_numbers = join_row_numbers(rows)

    def whole(name: str) -> NDArray[Any] | Texts:
        found = parts.pop(name)
        if name in texts:
            return Texts(name, *_join_parts(found), batch.origin, row_numbers)
        return again[name] if name in late else np.concatenate(found) if found[1:] else found[0]

    return {name: whole(name) for name in names}


def _numbers(batch: Cells, name: str, options: ReadOptions, is_first: bool) -> NDArray[Any] | None:
    """A column's values, if it can be nothing but numbers, dates or times."""
    cells, told = batch.column(name), options.setting("types", name)
    dtype, reading = cells.dtype, options.reading(name)
    if isinstance(dtype, pl.Duration):
        reading = replace(reading, unit="seconds")
    values = plain_values(batch, name, told or kind_of(dtype) or "number", reading)
    if values is None or told or dtype.is_float():
        return values
    if isinstance(dtype, pl.Datetime) and len(values) and is_first:
        # On a single day, it is the times that matter.
        return None if np.fmin.reduce(values) == np.fmax.reduce(values) else values
    if cells.dtype == pl.String:
        are_whole = not np.fmax.reduce(values[:_HEAD_ROWS] % 1, initial=0)
        if has_code_name(name) or (are_whole and has_leading_zero(cells).any()):
            return None
    largest = max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
    return values if largest < EXACT_INTEGERS else None


def _join_parts(parts: list[tuple[pl.Series, NDArray[Any]]]) -> tuple[pl.Series, NDArray[Any]]:
    if len(parts) == 1:
        return parts[0]
    texts, places = factorize(pl.concat([texts for texts, _ in parts]))
    ends = np.cumsum([len(texts) for texts, _ in parts])
    return texts, np.concatenate(
        [
            np.append(part_places, places.dtype.type(MISSING)).take(index)
            for part_places, (_, index) in zip(np.split(places, ends[:-1]), parts, strict=True)
        ]
    )

"""Reading the columns that a rule file declares, and adding what scoring will need to know."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from rulegen.data.binding import bind
from rulegen.data.cells import Cells, find_columns, join_batches
from rulegen.data.columns.distinct import texts_of
from rulegen.data.columns.doubts import units_shown
from rulegen.data.columns.notation import OPTIONS, readings_of
from rulegen.data.columns.quantities import plain_values
from rulegen.data.columns.recoding import recode_column
from rulegen.data.infer.kinds import Typed, needed_notation
from rulegen.data.options import ReadOptions
from rulegen.model.columns import Column


def read_as_declared(
    declared: Sequence[Column], head: Cells, batches: Iterator[Cells], options: ReadOptions
) -> tuple[dict[str, Typed], Iterator[Cells]]:
    """These columns, by the table's names for them; and the batches, still whole."""
    if not declared:
        return {}, batches
    whole = join_batches(list(batches))
    headers = find_columns([column.name for column in declared], whole.columns, whole.origin)
    columns = [_with_notation(c, headers[c.name], whole, head, options) for c in declared]
    values = bind(whole, columns, options).values
    return {headers[c.name]: Typed(c, values[c.name]) for c in columns}, iter([whole])


def _with_notation(
    column: Column, header: str, whole: Cells, head: Cells, options: ReadOptions
) -> Column:
    """With the notation and the unit that the options or the cells show, as if undeclared."""
    if column.kind not in OPTIONS:
        return column
    option, reading = OPTIONS[column.kind], options.reading(header, column.reading)
    settings: dict[str, Any] = {option: getattr(reading, option)}
    is_text = whole.column(header).dtype == pl.String
    if is_text and plain_values(whole, header, column.kind, reading) is None:
        cells = texts_of(recode_column(whole, header, reading, is_number=True), header)
        readings = readings_of(cells.texts, column.kind, reading.missing)
        settings[option] = settings[option] or needed_notation(cells, readings, head)
        if column.kind == "number" and not reading.unit and len(units := units_shown(cells)) == 1:
            settings["unit"] = next(iter(units))
    return replace(column, reading=replace(column.reading, **settings))

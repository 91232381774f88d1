"""A table as learning would see it: as a typed Polars frame, or a line for each column."""

from typing import NamedTuple

import polars as pl

from rulegen.data.cells import join_batches
from rulegen.data.columns.distinct import Texts
from rulegen.data.encoded import MISSING
from rulegen.data.formats.frames import as_temporal, holds_single_values
from rulegen.data.infer.gathering import gather, peek
from rulegen.data.infer.kinds import Typed, typed_column
from rulegen.data.options import ReadOptions, Source
from rulegen.data.tables import open_batches, open_table
from rulegen.model.values import EXACT_INTEGERS, SECONDS_IN, SPACES
from rulegen.support.diagnostics import DataError


def typed_frame(source: Source, options: ReadOptions) -> tuple[pl.DataFrame, list[str]]:
    """The frame, and notices."""
    head, batches, options = peek(open_batches(source, options), options)
    names = [name for name, dtype in head.schema.items() if holds_single_values(dtype)]
    columns: dict[str, pl.Series] = {}
    if len(names) < head.width:
        whole = join_batches(list(batches))
        batches, columns = iter([whole]), {name: whole.column(name) for name in head.columns}
    notices: list[str] = []
    for name, cells in gather(batches, names, options).items():
        typed = typed_column(name, cells, head, options, notices, keep=False)
        if typed.left_out and isinstance(cells, Texts) and not typed.column.is_numeric:
            # Ids that differ in case are different ids.
            texts = cells.texts.str.strip_chars(SPACES).replace(
                ["", *options.reading(name).missing], None
            )
            columns[name] = texts.gather(pl.Series(cells.index).replace(MISSING, None))
        else:
            columns[name] = _series(typed)
    frame = pl.DataFrame({name: columns[name] for name in head.columns})
    return frame, [*head.origin.notices, *notices]


class ColumnReport(NamedTuple):
    name: str
    kind: str  # number, date, time or category; else empty
    left_out: str | None  # why learning would not use it, as in "looks like a row id"


def column_reports(source: Source, options: ReadOptions) -> list[ColumnReport]:
    """A column that cannot be read is reported too, where learning would stop at it."""
    whole = open_table(source, options)
    head, _, options = peek(iter([whole]), options)

    def report(name: str) -> ColumnReport:
        if not holds_single_values(whole.column(name).dtype):
            return ColumnReport(name, "", "does not hold single values")
        try:
            cells = gather(iter([whole]), [name], options)[name]
            keep = options.setting("types", name) is not None
            typed = typed_column(name, cells, head, options, [], keep)
        except DataError as error:
            return ColumnReport(name, "", f"cannot be read: {error}")
        return ColumnReport(
            name, typed.column.kind, typed.left_out or ("has no values" if typed.is_empty else None)
        )

    return list(map(report, whole.columns))


def _series(typed: Typed) -> pl.Series:
    column, values = typed.column, pl.Series(typed.values, nan_to_null=True)
    if not column.is_numeric:
        texts = pl.Series(column.categories, dtype=pl.String).gather(values.replace(MISSING, None))
        is_boolean = column.categories and set(column.categories) <= {"True", "False"}
        if column.ranked:
            return texts.cast(pl.Enum(column.categories))
        return texts == "True" if is_boolean else texts
    if column.kind != "number":
        return as_temporal(values, column.kind)
    if column.reading.unit in SECONDS_IN:
        microseconds = values * SECONDS_IN[column.reading.unit] * 1e6
        return microseconds.round().cast(pl.Int64).cast(pl.Duration("us"))
    is_whole = values.count() and ((values % 1 == 0) & (values.abs() < EXACT_INTEGERS)).all()
    return values.cast(pl.Int64) if is_whole else values

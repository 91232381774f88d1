"""One column read as the numbers, dates or times that it is declared to hold."""

import re
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.data.cells import Cells, Origin
from rulegen.data.columns import doubts
from rulegen.data.columns.distinct import Texts, texts_of
from rulegen.data.columns.notation import NOTATIONS, OPTIONS, Readings, readings_of
from rulegen.data.encoded import as_number
from rulegen.data.formats.frames import widen_floats
from rulegen.data.options import ReadOptions, flag
from rulegen.model.columns import Column, Reading
from rulegen.model.values import (
    SECONDS_IN,
    SPACES,
    date_readings,
    is_marker,
    marker_numbers,
    time_of,
    unit_of,
)

_THOUSANDS = r"^\s*[-+]?[1-9][0-9]{0,2}\.[0-9]{3}\s*$"
_KINDS: dict[type, str] = {
    pl.Date: "date",
    pl.Datetime: "date",
    pl.Time: "time",
    pl.Duration: "number",
}
_PLAIN = re.compile(r"\s*[-+]?[0-9]*(\.?)[0-9]*(?:[eE][-+]?[0-9]+)?\s*")


def kind_of(dtype: pl.DataType) -> str | None:
    """`number`, `date` or `time`, for the types that hold one."""
    return "number" if dtype.is_numeric() else _KINDS.get(type(dtype))


def plain_values(batch: Cells, name: str, kind: str, reading: Reading) -> NDArray[Any] | None:
    """A column as values of this kind, or None if it needs a closer look."""
    cells = batch.column(name)
    dtype = cells.dtype
    if kind == "number" and isinstance(dtype, pl.String):
        if reading.decimal and batch.origin.decimal not in (None, reading.decimal):
            return _cast(cells, reading, trust_points=False)
        if reading.decimal == "," and not cells.str.contains(".", literal=True).any():
            return _cast(cells.str.replace(",", ".", literal=True), reading, trust_points=True)
        is_sure = reading.decimal == "." or not (reading.decimal or batch.origin.is_localised)
        return _cast(cells, reading, is_sure)
    if kind == "time" and isinstance(dtype, pl.Time | pl.Datetime):
        nanoseconds = cells.cast(pl.Time) if dtype == pl.Time else cells.dt.time()
        seconds = nanoseconds.to_physical().to_numpy() / 1e3
        np.divide(np.floor(seconds, seconds), 1e6, seconds)
        return without_markers(seconds, kind, reading)
    if kind == "number" and isinstance(dtype, pl.Duration):
        if reading.unit not in SECONDS_IN:
            problem = 'it holds durations; declare the unit of the rules, such as READ unit "hours"'
            raise batch.origin.error(problem, column=name)
        seconds = cells.dt.total_microseconds().cast(pl.Float64).to_numpy() / 1e6
        return without_markers(seconds / SECONDS_IN[reading.unit], kind, reading)
    return _read_typed(batch, name, reading) if kind_of(dtype) == kind else None


def integers(cells: pl.Series, kind: str) -> NDArray[Any] | None:
    """Integers or dates with no blank, as they lie in memory. None for any other column."""
    if cells.has_nulls() or cells.is_empty() or kind_of(cells.dtype) != kind:
        return None
    if cells.dtype == pl.Date:
        days = cells.to_physical().to_numpy()
        is_valid = as_number(date.min) <= days.min() and days.max() <= as_number(date.max)
        return days if is_valid else None
    return cells.to_numpy() if cells.dtype in (pl.Int8, pl.Int16, pl.Int32, pl.Int64) else None


def _read_typed(batch: Cells, name: str, reading: Reading) -> NDArray[Any]:
    """A column of numbers, dates or timestamps as float64, without a copy if it is that now."""
    cells = batch.column(name)
    if kind_of(cells.dtype) == "date":
        days = (cells if cells.dtype == pl.Date else cells.dt.date()).to_physical()
        values = days.cast(pl.Float64).to_numpy()
        if (is_outside := (values < as_number(date.min)) | (values > as_number(date.max))).any():
            number = batch.row_numbers[int(is_outside.argmax())]
            raise batch.origin.error("the date is outside the years 1 to 9999", number, name)
        return without_markers(values, "date", reading)
    if cells.dtype.is_decimal():  # through text, which rounds as a rule file's numbers do
        cells = cells.cast(pl.String)
    values = without_markers(widen_floats(cells).cast(pl.Float64).to_numpy(), "number", reading)
    if not cells.dtype.is_integer() and np.isinf(values).any():
        row = int(np.isinf(values).argmax())
        problem = f"{values[row]} is not a finite number; correct it, or give "
        problem += f"{flag('missing', name, str(values[row]))} if it means no value"
        raise batch.origin.error(problem, batch.row_numbers[row], name)
    return values


def _cast(cells: pl.Series, reading: Reading, trust_points: bool) -> NDArray[Any] | None:
    """Unless `trust_points`, `1.234` may be in thousands."""
    first = str(cells[0] or cells.max() or "") if len(cells) else ""
    start = _PLAIN.fullmatch(first)
    if not start and not is_marker(first, reading.missing):
        return None
    numbers = None if start and start[1] else cells.cast(pl.Int64, strict=False)
    if numbers is None or numbers.null_count() > cells.null_count():
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() > cells.null_count():
            cells = cells.str.strip_chars(SPACES)
            numbers = cells.cast(pl.Float64, strict=False)
            unread = cells.filter(numbers.is_null()).drop_nulls().unique()
            if not all(is_marker(text, reading.missing) for text in unread):
                return None
            if unread.is_in(doubts.DASHES).any():  # which may be an accountant's zero
                return None
        if not trust_points and cells.str.contains(_THOUSANDS).any():
            return None
    values = without_markers(numbers.to_numpy().astype(np.float64, copy=False), "number", reading)
    return None if numbers.dtype == pl.Float64 and np.isinf(values).any() else values


def without_markers(values: NDArray[Any], kind: str, reading: Reading) -> NDArray[Any]:
    """NaN in place of each value that the user has declared to mean "no value"."""
    if not reading.missing:
        return values
    if kind == "number":
        marked = marker_numbers(reading.missing, reading.decimal)
    elif kind == "time":
        marked = {as_number(t) for t in map(time_of, reading.missing) if t is not None}
    else:
        days = (date_readings(text).get(reading.dates or "day-first") for text in reading.missing)
        marked = {as_number(day) for day in days if day}
    return np.where(np.isin(values, list(marked)), np.nan, values) if marked else values


def as_percent(fractions: NDArray[Any]) -> NDArray[Any]:
    """As a sheet shows them: 0.07 is 7, where multiplying alone gives 7.000000000000001."""
    distinct, places = np.unique(fractions, return_inverse=True)
    return np.array([float(f"{100 * number:.15g}") for number in distinct.tolist()])[places]


def quantities(batch: Cells, column: Column, options: ReadOptions) -> NDArray[Any]:
    name, kind, reading = column.name, column.kind, column.reading
    values = plain_values(batch, name, kind, reading)
    is_bare = values is not None
    if values is None:
        texts = texts_of(batch, name)
        readings = readings_of(texts.texts, kind, reading.missing)
        doubts.refuse_dashes(texts, readings, reading.missing)
        if readings.is_stray.any():
            _read_strays(texts, readings, column)
        if kind in OPTIONS and not options.setting(OPTIONS[kind], name):
            doubts.refuse_ambiguous(texts, readings, getattr(reading, OPTIONS[kind]))
        values = ordered_values(texts, readings, column, options)
    is_accepted = bool(options.setting("types", name))
    if kind == "number" and name in batch.origin.units:
        is_stored = is_bare or texts.spread(~texts.having("%"), True)
        return in_sheet_units(values, is_stored, column, batch.origin, is_accepted)
    if is_bare and reading.unit == "%" and not is_accepted:
        doubts.refuse_fractions(values, name, batch.origin)
    return values


def _read_strays(texts: Texts, readings: Readings, column: Column) -> None:
    """A declared number may also be written as a duration, or as true or false."""
    if column.kind != "number":
        raise doubts.stray_error(texts, readings)
    read = column.reader()
    if column.reading.unit in ("minutes", "seconds") and doubts.short_durations(texts).any():
        texts.origin.notice(
            f"in {column.name!r}, a cell with one colon is read as minutes and seconds "
            '(READ unit "hours" reads hours and minutes)'
        )
    try:
        readings.values[:, readings.is_stray] = [
            read(t) for t in texts.texts.filter(readings.is_stray)
        ]
    except ValueError:
        raise doubts.stray_error(texts, readings) from None


def ordered_values(
    texts: Texts, readings: Readings, column: Column, options: ReadOptions
) -> NDArray[Any]:
    """Each row's number, date or time, once the column's notation is settled."""
    kind, reading, values = readings.kind, column.reading, readings.values[0]
    if kind in OPTIONS:
        if notation := getattr(reading, OPTIONS[kind]):
            doubts.refuse_contrary(texts, readings, notation)
        values = readings.under(notation or NOTATIONS[kind][0])
    if not options.setting("types", column.name):
        if kind == "number":
            doubts.refuse_other_units(texts, readings, reading.unit)
        elif kind == "date":
            doubts.refuse_short_years(texts, readings, bool(options.setting("dates", column.name)))
    return texts.spread(without_markers(values, column.kind, reading), np.nan)


def in_sheet_units(
    values: NDArray[Any], is_stored: Any, column: Column, origin: Origin, is_accepted: bool
) -> NDArray[Any]:
    """A sheet stores 0.11 for the `11%` that it shows, and keeps a currency's sign apart.

    `is_stored` is false for the rows that hold a text such as `11%`. Another unit than the
    declared one is an error, unless it `is_accepted`.
    """
    name, unit = column.name, column.reading.unit
    if unit is None and "%" in origin.units[name] and not is_accepted:
        problem = (
            "its cells are formatted as percent, and the rules do not say whether 11% is 11 or "
            f'0.11; declare it with READ unit "%" for 11, or give {flag("type", name, "number")} '
            "for 0.11"
        )
        raise origin.error(problem, column=name)
    if unit and not is_accepted and (others := origin.units[name] - {unit_of(unit)}):
        problem = f"its cells are formatted in {min(others)}, not in {unit}; convert them, or give "
        raise origin.error(problem + flag("type", name, "number"), column=name)
    is_scaled = unit == "%" and "%" in origin.units[name]
    if is_scaled and (row := origin.bare_among_percents.get(name)):
        problem = "this number is not formatted as percent, as others are; format them all alike"
        raise origin.error(problem, row, name)
    if not is_scaled:
        return values
    shown = np.where(is_stored, as_percent(values), values)
    return without_markers(shown, "number", column.reading)

"""Tables that are already in memory: Polars, pandas and Arrow."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

import polars as pl

from rulegen.data.cells import Cells, Origin, check_names, name_key, typed_cells
from rulegen.model.values import is_absent, shown, spelling
from rulegen.support.diagnostics import DataError

_COULD_BE_THOUSANDS = r"^(-?[1-9][0-9]{0,2}\.[0-9]{3})(%?)$"


def frame_cells(source: Any, wanted: Collection[str] | None = None) -> Cells:
    """Given `wanted`, columns that could be none of them may be left out, to save copying."""
    origin = Origin()
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        frame = source
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        try:
            frame = _from_pandas(source, wanted, origin)
        except UnicodeEncodeError as error:
            raise origin.error(f"{shown(error.object)} is not valid Unicode text") from None
    elif hasattr(source, "__arrow_c_stream__") or isinstance(source, Mapping | list):
        check_names(getattr(source, "column_names", ()), origin)
        try:
            frame = (
                from_arrow(source)
                if hasattr(source, "set_column")
                else pl.DataFrame(source, strict=False, infer_schema_length=None)
            )
        except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
            raise origin.error(f"it cannot be read: {str(error).splitlines()[0]}") from None
        _note_numbers_in_lists(source, frame, origin)
    else:
        raise DataError(
            f"a table is a path, or a Polars, pandas or Arrow table, not a {type(source).__name__}"
        )
    if pl.Object in frame.dtypes:
        objects = [cells for cells in frame if cells.dtype == pl.Object]
        frame = frame.with_columns(_mixed_cells(c.name, c.to_list(), origin) for c in objects)
    return typed_cells(frame, origin)


def from_arrow(table: Any) -> pl.DataFrame:
    """A pyarrow table, with the types that Polars lacks made into those that it has."""
    import pyarrow.compute  # type: ignore[import-untyped]

    in_order = {}
    for place, field in enumerate(table.schema):
        cells = table.column(place)
        if re.match("[-+]", zone := getattr(field.type, "tz", None) or ""):
            in_utc = cells.cast(pyarrow.timestamp(field.type.unit))
            offset = pyarrow.scalar(
                datetime.strptime(zone, "%z").utcoffset(), pyarrow.duration(field.type.unit)
            )
            table = table.set_column(place, field.name, pyarrow.compute.add(in_utc, offset))
        elif str(field.type).startswith("decimal256"):
            table = table.set_column(place, field.name, cells.cast("string"))
        elif getattr(field.type, "ordered", False):
            whole = cells.combine_chunks() if hasattr(cells, "chunks") else cells
            in_order[field.name] = pl.Enum(as_texts(pl.Series(whole.dictionary)))
    frame = pl.DataFrame(table)
    return frame.with_columns(as_texts(frame[name]).cast(kind) for name, kind in in_order.items())


def _from_pandas(source: Any, wanted: Collection[str] | None, origin: Origin) -> pl.DataFrame:
    origin.header = [str(name) for name in source.columns]
    check_names(origin.header, origin)
    starts = (part for name in wanted or () for part in (name, name.partition(".")[0]))
    keys = None if wanted is None else set(map(name_key, starts))
    columns = {
        name: _from_series(name, series, origin)
        for place, (name, (_, series)) in enumerate(zip(origin.header, source.items(), strict=True))
        if keys is None or name_key(name) in keys or place == 0  # one keeps the height
    }
    return pl.DataFrame(columns)


def _from_series(name: str, series: Any, origin: Origin) -> pl.Series:
    is_category = series.dtype.name == "category"
    if is_category:
        labels = _from_series(name, series.cat.categories.to_series(), origin)
        if labels.dtype != pl.String:
            labels = _mixed_cells(name, labels.to_list(), origin)
        codes = pl.Series(series.cat.codes.to_numpy()).replace(-1, None)
        if name in origin.numbers_among_texts:  # so far, of the labels
            origin.numbers_among_texts[name] = origin.numbers_among_texts[name].gather(codes)
        is_ranked = series.cat.ordered and labels.is_unique().all()
        return labels.cast(pl.Enum(labels) if is_ranked else pl.Categorical).gather(codes)
    if getattr(series.dtype, "tz", None):  # Polars knows only named time zones
        series = series.dt.tz_localize(None)
    if not series.dtype.name.startswith(("object", "interval", "period")):
        try:
            return pl.Series(name, series, nan_to_null=True)
        except (ImportError, TypeError, ValueError, NotImplementedError, pl.exceptions.PolarsError):
            pass  # a type that Arrow lacks, or no pyarrow
    values = series.astype(object).where(series.notna(), None).tolist()
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str} or kinds == {bool} or kinds == {float}:
        return pl.Series(name, values)
    if kinds == {dict}:
        with suppress(TypeError, pl.exceptions.PolarsError):
            return pl.DataFrame([{name: value} for value in values], infer_schema_length=None)[name]
    return _mixed_cells(name, values, origin)


def _mixed_cells(name: str, values: list[Any], origin: Origin) -> pl.Series:
    note_numbers(name, values, origin)
    return _spell_values(name, values)


def note_numbers(name: str, values: Sequence[Any], origin: Origin) -> None:
    """Of a column that has become text, the origin keeps which cells were floats or decimals."""
    if not any(issubclass(kind, float | Decimal) for kind in set(map(type, values))):
        return  # most columns of text have none, and need no look at each cell
    numbers = [
        float(value) if isinstance(value, float | Decimal) and not is_absent(value) else None
        for value in values
    ]
    if numbers.count(None) < len(numbers):
        origin.numbers_among_texts[name] = pl.Series(numbers, dtype=pl.Float64)


def _note_numbers_in_lists(source: Any, frame: pl.DataFrame, origin: Origin) -> None:
    """Polars makes text of a whole column of Python values if one of them is text."""
    row_types = set(map(type, source)) if isinstance(source, list) else None
    are_records = row_types and all(issubclass(kind, Mapping) for kind in row_types)
    for name in (cells.name for cells in frame if cells.dtype == pl.String):
        if are_records:
            note_numbers(name, [record.get(name) for record in source], origin)
        elif isinstance(source, Mapping) and isinstance(source.get(name), list | tuple):
            note_numbers(name, source[name], origin)


def _spell_values(name: str, values: list[Any]) -> pl.Series:
    """Values of mixed types as text, which is then read as the cells of a file are."""

    def text(value: Any) -> str | None:
        if isinstance(value, Collection) and not isinstance(value, str | bytes):
            return str(value)
        return None if is_absent(value) else spelling(value)

    return pl.Series(name, list(map(text, values)), pl.String)


def beside_texts(number: float) -> str:
    """A number in a column that also has text, spelt so that 1.234 cannot be taken for 1234."""
    return re.sub(_COULD_BE_THOUSANDS, r"\g<0>0", spelling(number))


def mark_decimal_points(texts: pl.Series, batch: Cells, name: str) -> pl.Series:
    """The texts of a column, with those that were stored as numbers spelt as `beside_texts`."""
    cells = batch.column(name)
    stored = cells if cells.dtype.is_numeric() else batch.stored_numbers(name)
    if stored is None:
        return texts
    return texts.str.replace(_COULD_BE_THOUSANDS, "${1}0${2}").zip_with(stored.is_not_null(), texts)


def as_texts(values: pl.Series) -> pl.Series:
    """Values of any type, spelt as a category's are. What is absent, such as NaN, is empty."""
    if values.dtype == pl.String:
        return values
    if values.dtype in (pl.Categorical, pl.Enum, pl.Null) or values.dtype.is_integer():
        return values.cast(pl.String)
    values = widen_floats(values)
    distinct = values.drop_nulls().unique().sort()
    texts = _spell_values(values.name, [*distinct, None]).fill_null("")
    return texts.gather(distinct.search_sorted(values)).set(values.is_null(), None)


def widen_floats(cells: pl.Series) -> pl.Series:
    """Short floats as the numbers that they print: a plain cast makes 0.1 into 0.10000000149."""
    is_short = cells.dtype.is_float() and cells.dtype != pl.Float64
    return cells.cast(pl.String).cast(pl.Float64) if is_short else cells


def holds_single_values(dtype: pl.DataType) -> bool:
    return not dtype.is_nested() and dtype != pl.Binary


def as_temporal(numbers: pl.Series, kind: str) -> pl.Series:
    """Days since 1970 as dates, or seconds as times. Numbers stay as they are."""
    if kind == "time":
        return ((numbers * 1e6).round().cast(pl.Int64) * 1000).cast(pl.Time)
    return numbers.cast(pl.Int32).cast(pl.Date) if kind == "date" else numbers

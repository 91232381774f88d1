"""The tables that an export is tried on, with values as raw as a database might hold them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal
from itertools import cycle
from typing import Any

import polars as pl

from rulegen.analysis.solver.probes import boundary_records
from rulegen.data.cells import Cells, find_columns
from rulegen.data.encoded import EncodedTable
from rulegen.data.formats.frames import as_temporal
from rulegen.exports.common import blank_texts, missing_values, spellings_of
from rulegen.exports.sql.dialects import PLAIN_NUMBER
from rulegen.exports.targets import Target
from rulegen.model.columns import Column
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import number_readings

_MOST_VARIED = 2_000  # records, for each other way to store them
_MOST_REPEATS = 7
_UNSEEN_CODE = Decimal(987_654)
_TYPES = {"number": pl.Float64, "date": pl.Date, "time": pl.Time}
_CLOCK = r"[0-9]?[0-9]:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_STANDARD_TEXT = {
    "number": PLAIN_NUMBER,
    "date": f"^{_DAY}([T ][0-9]{{2}}:.*)?$",
    "time": f"^({_DAY}[T ])?{_CLOCK}$",
}
# Where values must be typed, nothing takes the date or the time out of a timestamp.
_TYPED_TEXT = {"number": PLAIN_NUMBER, "date": f"^{_DAY}$", "time": f"^{_CLOCK}$"}
_is_short_decimal = re.compile(r"-?(0|[1-9][0-9]{0,8})(\.[0-9]{1,4})?").fullmatch

Sample = list[pl.Series]  # a column for each input, after one that numbers the rows


def generated(base: RuleBase, number: str, target: Target, limit: int = 20_000) -> Iterator[Sample]:
    """Records on the rules' edges: typed, then as untidy text, then in other types."""
    records, inputs = boundary_records(base, limit=limit), base.inputs.values()
    if target.to == "dmn":
        records = [record for record in records if all(map(_suits_dmn, record.values()))]

    def sample(rows: Sequence[Any], stored: Callable[[Column, list[Any]], pl.Series]) -> Sample:
        columns = [pl.int_range(len(rows), eager=True).alias(number)]
        for column in inputs:
            store = stored if target.reads_text(column) else _as_typed
            columns.append(store(column, [row[column.name] for row in rows]).alias(column.name))
        return columns

    yield sample(records, _as_typed)
    if any(map(target.reads_text, inputs)):
        some = records[:: math.ceil(len(records) / _MOST_VARIED)]
        # With few records, each comes several times, so that it meets several spellings.
        times = max(1, min(_MOST_REPEATS, min(limit, _MOST_VARIED) // len(some)))
        yield sample([record for record in some for _ in range(times)], _untidy)
        yield sample(some, _as_other_types)


def _suits_dmn(value: Any) -> bool:
    """pyDMNrules takes no exponent. And to FEEL, whose numbers are decimal, 40.00000000000001 is
    just what it says, while the engine's formulas take it for 40 with float error.
    """
    return type(value) is not float or ("e" not in repr(value) and value == float(f"{value:.13g}"))


def unreadable(base: RuleBase, number: str, target: Target) -> Iterator[Sample]:
    """For one input of each type that can refuse text, a record with such text."""
    refusing = {c.kind: c for c in base.inputs.values() if c.is_numeric or c.is_boolean}
    for chosen in filter(target.reads_text, refusing.values()):
        columns = (
            pl.Series(name, ["12 or so"])
            if column is chosen
            else _as_typed(column, [None]).alias(name)
            for name, column in base.inputs.items()
        )
        yield [pl.Series(number, [0]), *columns]


def _as_typed(column: Column, values: Sequence[Any]) -> pl.Series:
    if column.is_boolean:
        return pl.Series([v and v.lower() == "true" for v in values], dtype=pl.Boolean)
    return pl.Series(values, dtype=_TYPES.get(column.kind, pl.String))


def _untidy(column: Column, values: Sequence[Any]) -> pl.Series:
    if column.reading.decimal == ",":  # SQL refuses some text in that notation
        return _as_typed(column, values)
    blanks = ["", None, " ", *column.reading.missing]
    blanks += [spelt for spelt, _ in column.reading.recodes]  # some rows must have these too
    blanks += ["NA", "?", "null"] * (column.is_numeric or column.is_boolean)
    ways: dict[Any, Iterator[str | None]]
    ways = {value: cycle(_texts(column, value)) for value in set(values) - {None}}
    ways[None] = cycle(blanks)
    return pl.Series([next(ways[value]) for value in values], dtype=pl.String)


def _texts(column: Column, value: Any) -> list[str]:
    if isinstance(value, float):
        short = repr(round(value, 4))  # SQLite misreads some longer decimals by one bit
        return [short, f" {short} ", short.removesuffix(".0")]
    if isinstance(value, date):
        return [str(value), f"{value} 23:59:59", f" {value}T00:00"]
    if isinstance(value, time):
        return [str(value), str(value).removeprefix("0"), f"2024-02-29 {value}"]
    if column.is_boolean:
        is_true = value.lower() == "true"
        return ["1", "yes", "TRUE", " Y", "1.0"] if is_true else ["0", "no", "FALSE", "N ", "0.0"]
    others = [f"{value}.00"] if re.fullmatch("0|-?[1-9][0-9]{0,8}", value) else []
    others += [unicodedata.normalize("NFD", value)] * (not value.isascii())
    return [value.upper(), f" {value}\t", value.lower(), *others, value]


def _as_other_types(column: Column, values: Sequence[Any]) -> pl.Series:
    """Codes as DECIMAL, booleans as integers, dates as timestamps, and blanks as markers."""
    if column.is_boolean:
        return _as_typed(column, values).cast(pl.Int64)
    if column.is_numeric:
        blanks = cycle([*missing_values(column), math.nan if column.kind == "number" else None])
        filled: list[Any] = [next(blanks) if value is None else value for value in values]
        if column.kind != "date":
            return _as_typed(column, filled)
        stamps = [day and datetime.combine(day, time(23, 59)) for day in filled]
        return pl.Series(stamps, dtype=pl.Datetime)
    known = set(spellings_of(column).known)
    if not known or not all(map(_is_short_decimal, known)):
        return _as_typed(column, values)
    codes = [v if v is None else Decimal(v) if v in known else _UNSEEN_CODE for v in values]
    return pl.Series(codes, dtype=pl.Decimal(18, 4))


def as_stored(
    base: RuleBase, cells: Cells, table: EncodedTable, number: str, target: Target
) -> tuple[Sample, list[str]]:
    """A user's rows as they are, and the inputs that had to be converted.

    Those are the numbers, dates and times in a notation such as `1,5`, which only the Python
    export reads, and the percentages of a sheet, which stores 0.11 for the rules' 11.
    """
    columns, converted = [pl.int_range(table.height, eager=True).alias(number)], []
    headers = find_columns(base.inputs, cells.columns, cells.origin)
    has_float32 = target.to == "sql" and target.sql_dialect.is_float32
    for name, column in base.inputs.items():
        stored = cells.get_column(headers[name]).alias("")
        if stored.dtype in (pl.Categorical, pl.Enum, pl.Null):
            stored = stored.cast(pl.String)
        if stored.dtype == pl.Float32 and not has_float32:
            stored = stored.cast(pl.String).cast(pl.Float64)
        is_typed = not target.reads_text(column)
        if is_typed and column.is_boolean:
            stored = _load(column, stored, [*map(column.reader(), stored)])
        elif column.reading.unit == "%" and "%" in cells.origin.units.get(headers[name], ()):
            stored = pl.Series(table.values[name], nan_to_null=True)
            converted.append(name)
        elif column.is_numeric and target.to != "python":
            read = as_temporal(pl.Series(table.values[name], nan_to_null=True), column.kind)
            is_standard = _is_standard(column, stored, target)
            converted += [name] * (not is_standard)
            if is_typed and stored.dtype == pl.String:
                stored = _load(column, stored, read.to_list())
            elif not is_standard:
                stored = read
        columns.append(stored.alias(name))
    return columns, converted


def _load(column: Column, cells: pl.Series, engine_values: Sequence[Any]) -> pl.Series:
    """The cells as a typed table holds them, in which a marker such as -999 is still that number.

    A cell that is no value of the type gets the engine's value for it.
    """
    read = replace(column, reading=replace(column.reading, missing=(), recodes=())).reader()

    def load(cell: Any, engine_value: Any) -> Any:
        try:
            value = read(cell)
        except ValueError:
            value = None
        return engine_value if value is None else value

    return _as_typed(column, [*map(load, cells, engine_values)])


def _is_standard(column: Column, cells: pl.Series, target: Target) -> bool:
    """Whether the export reads the cells or, if it takes typed values, a table's loader would."""
    is_typed = not target.reads_text(column)
    is_sqlite = target.to == "sql" and target.sql_dialect.name == "sqlite"
    if cells.dtype != pl.String:
        if column.kind == "number":
            return cells.dtype.is_numeric()
        if not isinstance(cells.dtype, pl.Datetime):
            return cells.dtype in (pl.Date, pl.Time)
        # SQLite keeps a timestamp as text, in which even midnight is later than its day.
        are_days = column.kind == "date" and not is_sqlite and (cells.dt.time() == time.min).all()
        return cells.dtype.time_zone is None and (are_days or not is_typed)
    texts = cells.str.strip_chars(" ").drop_nulls()
    is_read = texts.str.contains((_TYPED_TEXT if is_typed else _STANDARD_TEXT)[column.kind])
    if is_typed and is_sqlite and column.kind == "time":  # it compares them as text
        is_read &= texts.str.contains(r"^[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]*[1-9])?$")
    if column.reading.decimal == ",":
        # SQL refuses any text with three decimals. A loader misreads only a mark of thousands.
        refused = texts.filter(is_read & texts.str.contains(r"\....([eE]|$)")).unique().to_list()
        if is_typed:
            refused = [text for text in refused if "," in number_readings(text)]
        is_read &= ~texts.is_in(refused)
    if is_typed:  # SQLite loads a marker such as NA as text, which it ranks above every number
        return (is_read | (texts == "")).all()
    recoded = [spelt.strip().lower() for spelt, _ in column.reading.recodes]
    return (is_read | texts.str.to_lowercase().is_in([*blank_texts(column), *recoded])).all()

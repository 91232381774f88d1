"""Writing batches as one file, in which users' text stays text."""

import io
import json
import math
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime, time
from pathlib import Path
from typing import IO, Any

import polars as pl

from rulegen.data.cells import Cells
from rulegen.data.columns.quantities import as_percent
from rulegen.data.files import file_ending
from rulegen.data.formats.frames import mark_decimal_points
from rulegen.support.diagnostics import DataError, RulegenError

_FORMATS = ("csv", "tsv", "parquet", "jsonl", "xlsx")
_ENDINGS = {".tab": "tsv", ".pq": "parquet", ".ndjson": "jsonl"} | {f".{f}": f for f in _FORMATS}
_NOT_WRITTEN = (".xls", ".xlsm", ".xlsb", ".ods", ".json", ".arff", ".zip", ".feather", ".arrow")

_FORMULA = r"^(?:[\t\r]|\s*[-+=@－＋＝＠])"
# Numbers, amounts, phone numbers, and signs on their own.
_HARMLESS = r"^ *[-+](?:[-0-9 .,'()/%\p{Sc}\xa0\u202f]*|\++|[0-9.,]+[eE][-+]?[0-9]+) *$"

_TIME = "%H:%M:%S%.f"
_SHEET_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767


def percent_columns(batch: Cells) -> list[int]:
    """The places of those that show 0.11 as 11%."""
    origin = batch.origin
    return [
        place
        for place, name in enumerate(batch.columns)
        if origin.units.get(name) == {"%"} and name not in origin.bare_among_percents
    ]


def as_shown(batch: Cells, form: str) -> pl.DataFrame:
    """For a file of this format. A column of numbers and texts was read as all text.

    Only a workbook can mark 0.11 as 11%, so any other file gets the text `11%`.
    """
    frame, percents = pl.DataFrame(batch), percent_columns(batch)
    for place, cells in enumerate(batch):
        is_spelt = form in ("csv", "tsv") or (place in percents and form != "xlsx")
        if (stored := batch.stored_numbers(cells.name)) is not None:
            numbers = stored
        elif is_spelt and cells.dtype.is_numeric():
            numbers = cells
        else:
            continue
        if form == "xlsx":
            values = [text if n is None else n for text, n in zip(cells, numbers, strict=True)]
            shown = pl.Series(values, dtype=pl.Object)
        else:
            texts = _spell_numbers(numbers, place in percents)
            shown = texts.zip_with(numbers.is_not_null(), cells.cast(pl.String))
        frame = frame.with_columns(shown.alias(cells.name))
    return frame


def keep_decimal_points(
    frame: pl.DataFrame, batch: Cells, names: Collection[str], form: str
) -> pl.DataFrame:
    """For the columns that are read with decimal commas, where a number is written as text."""
    for cells in frame:
        is_fraction = cells.dtype.is_float() or cells.dtype.is_decimal()
        is_text = cells.dtype == pl.String or (is_fraction and form in ("csv", "tsv"))
        if cells.name in names and is_text:
            marked = mark_decimal_points(cells.cast(pl.String), batch, cells.name)
            frame = frame.with_columns(marked.alias(cells.name))
    return frame


def _spell_numbers(numbers: pl.Series, is_percent: bool) -> pl.Series:
    if is_percent:
        return (
            _spell_numbers(pl.Series(as_percent(numbers.to_numpy()), dtype=pl.Float64), False) + "%"
        )
    return numbers.cast(pl.String).str.strip_suffix(".0")


def format_of(path: str | None) -> str:
    """The format that a file's name asks for; CSV if it asks for none."""
    ending = file_ending(path or "")
    if ending in _NOT_WRITTEN:
        raise RulegenError(
            f"cannot write {ending} files; use .csv, .tsv, .parquet, .jsonl or .xlsx"
        )
    return _ENDINGS.get(ending, "csv")


def write_table(
    batches: Iterable[pl.DataFrame],
    file: IO[bytes],
    form: str,
    *,
    raw: bool,
    percents: Collection[int] = (),
    separator: str = ",",
) -> None:
    """Unless `raw`, CSV text that a spreadsheet would run gets an apostrophe before it.

    `percents` are the places of the columns whose 0.11 a workbook is to show as 11%.
    """
    if form == "parquet":
        _write_parquet(batches, file)
    elif form == "xlsx":
        _write_excel(batches, file, percents)
    elif form == "jsonl":
        for batch in batches:
            file.write(_render(pl.DataFrame(list(map(_without_bytes, batch))).write_ndjson))
    else:
        _write_delimited(batches, file, "\t" if form == "tsv" else separator, raw)


def _without_bytes(cells: pl.Series) -> pl.Series:
    """JSON has none, so a column that holds any is written as it is in CSV."""
    return _flat_column(cells) if "Binary" in str(cells.dtype) else cells


def _render(write: Callable[..., Any], **how: Any) -> bytes:
    """Through memory, so that a full disk or a closed pipe raises Python's own error."""
    buffer = io.BytesIO()
    write(buffer, **how)
    return buffer.getvalue()


def _write_delimited(
    batches: Iterable[pl.DataFrame], file: IO[bytes], separator: str, raw: bool
) -> None:
    for place, batch in enumerate(batches):
        parts = [pl.DataFrame(list(map(_as_typed_by_hand, _flat(batch))))]
        if place == 0:
            parts.insert(0, _flat(pl.DataFrame([batch.columns], orient="row")))
        for part in parts:
            safe = part if raw else _neutralise(part)
            file.write(
                _render(
                    safe.write_csv, separator=separator, include_header=False, time_format=_TIME
                )
            )


def _flat(batch: pl.DataFrame) -> pl.DataFrame:
    """With what a cell cannot hold as text, and the columns named by their places."""
    return pl.DataFrame({str(n): _flat_column(cells.alias("")) for n, cells in enumerate(batch)})


def _flat_column(cells: pl.Series) -> pl.Series:
    if cells.dtype in (pl.Categorical, pl.Enum, pl.Null):
        return cells.cast(pl.String)
    if cells.dtype == pl.Duration:
        return cells.dt.to_string()
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    if cells.dtype.is_nested():
        texts = [
            None if value is None else json.dumps(value, ensure_ascii=False, default=str)
            for value in cells.to_list()
        ]
        return pl.Series(texts, dtype=pl.String)
    return cells


def _as_typed_by_hand(cells: pl.Series) -> pl.Series:
    """`2024-01-31 09:30:00`, where Polars would put a `T` and a fraction of zeros."""
    if not isinstance(cells.dtype, pl.Datetime):
        return cells
    return cells.dt.to_string(f"%Y-%m-%d {_TIME}{'%:z' if cells.dtype.time_zone else ''}")


def _neutralise(frame: pl.DataFrame) -> pl.DataFrame:
    text = pl.col(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    # Few columns have a cell that starts with anything but a letter or a digit.
    suspect = frame.select(((text < "0") | ((text > "<") & (text < "A")) | (text > "~")).any())
    marked = frame.select(cells.name for cells in suspect if cells.item())
    if marked.width:
        quoted = marked.select(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
        return frame.with_columns(quoted)
    return frame


def _write_parquet(batches: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Polars streams only from its own sources, so the batches pass through files."""
    with tempfile.TemporaryDirectory(prefix="rulegen-") as folder:
        parts, whole = [], Path(folder, "table.parquet")
        for place, batch in enumerate(batches):
            parts.append(Path(folder, f"{place}.arrow"))
            parts[-1].write_bytes(_render(batch.write_ipc, compression="lz4"))
        try:
            pl.scan_ipc(parts, glob=False, hive_partitioning=False).sink_parquet(whole)
        except pl.exceptions.PolarsError as error:
            raise RulegenError(f"cannot write Parquet: {str(error).splitlines()[0]}") from None
        with whole.open("rb") as written:
            shutil.copyfileobj(written, file)


def _write_excel(
    batches: Iterable[pl.DataFrame], file: IO[bytes], percents: Collection[int]
) -> None:
    import xlsxwriter  # type: ignore[import-untyped]

    with tempfile.TemporaryDirectory(prefix="rulegen-") as folder:
        draft = Path(folder, "table.xlsx")
        options = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True}
        try:
            with xlsxwriter.Workbook(draft, options) as book:
                sheet = _Sheet(book, percents)
                for place, batch in enumerate(batches):
                    if place == 0:
                        sheet.add([batch.columns])
                    sheet.add(_flat(batch).iter_rows())
        except xlsxwriter.exceptions.XlsxFileError as error:
            raise RulegenError(f"cannot write the workbook: {error}") from None
        file.write(draft.read_bytes())


class _Sheet:
    """Writes each value by its own type: `write` would make a formula or a link of some text."""

    def __init__(self, book: Any, percents: Collection[int]) -> None:
        self._sheet, self._row = book.add_worksheet("predictions"), 0
        self._sheet.freeze_panes(1, 0)
        self._formats = {
            kind: book.add_format({"num_format": form}) for kind, form in _SHEET_FORMATS.items()
        }
        self._percents, self._percent = percents, book.add_format({"num_format": "0.00%"})

    def add(self, rows: Iterable[Any]) -> None:
        for row in rows:
            if self._row == _SHEET_ROWS or len(row) > _SHEET_COLUMNS:
                raise DataError(
                    f"an Excel sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns; "
                    "write .csv or .parquet instead"
                )
            for column, value in enumerate(row):
                if value is not None and value == value:
                    self._write(column, value)
            self._row += 1

    def _write(self, column: int, value: Any) -> None:
        if isinstance(value, bool):
            self._sheet.write_boolean(self._row, column, value)
        elif isinstance(value, time) or (isinstance(value, date) and value.year > 1900):
            self._sheet.set_column(column, column, 18)
            self._sheet.write_datetime(self._row, column, value, self._formats[type(value)])
        elif not isinstance(value, str | date | time) and _is_exact_in_excel(value):
            form = self._percent if column in self._percents else None
            self._sheet.write_number(self._row, column, value, form)
        elif len(text := str(value)) > _CELL_CHARACTERS:
            raise DataError(
                f"row {self._row + 1} has a text over Excel's limit of {_CELL_CHARACTERS:,} "
                "characters; write .csv or .parquet instead"
            )
        elif text.startswith("<r>") and text.endswith("</r>"):
            # xlsxwriter would copy this into the file as markup; in pieces it is escaped.
            self._sheet.write_rich_string(self._row, column, text[:1], text[1:2], text[2:])
        else:
            self._sheet.write_string(self._row, column, text)


def _is_exact_in_excel(number: Any) -> bool:
    return math.isfinite(number) if isinstance(number, float) else len(str(abs(number))) <= 15

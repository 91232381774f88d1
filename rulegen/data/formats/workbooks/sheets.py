"""One sheet of a workbook."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from rulegen.data.cells import Cells, Origin, name_key, some
from rulegen.data.formats.frames import beside_texts
from rulegen.data.formats.header import HEAD_ROWS, Header, find_header
from rulegen.data.formats.streams import InputFile
from rulegen.data.formats.tidying import Part, tidy
from rulegen.data.formats.workbooks.markup import (
    Markup,
    Merged,
    error_cells,
    is_open_document,
    markup_of,
    with_errors_as_texts,
)
from rulegen.data.options import ReadOptions
from rulegen.model.values import EXACT_INTEGERS, number_readings
from rulegen.support.diagnostics import DataError, did_you_mean

_DAY_OF_TIMES = date(1899, 12, 31)  # fastexcel puts a time of day on this date
_TIMESTAMP = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} "
_LONGEST_DAYS = 50 * 365  # a sheet counts days from 1900, so more is a date among durations


def excel_batches(file: InputFile, options: ReadOptions) -> Iterator[Cells]:
    origin = file.origin
    origin.is_localised = origin.is_workbook = True
    with file.open() as stream:
        data = stream.read()
    try:
        book = fastexcel.read_excel(with_errors_as_texts(data))
        name = _sheet_name(book, options, origin)
        if len(book.sheet_names) > 1:
            origin.sheets = [name, *(other for other in book.sheet_names if other != name)]
            origin.name += f", sheet {name!r}"
        markup = Markup() if is_open_document(data) else markup_of(data, name)
        sheet = _Sheet(book, name, markup, origin)
        header = sheet.header(options.header_row)
        frame = sheet.below(header)
    except (fastexcel.FastExcelError, pl.exceptions.PanicException):
        raise origin.error(
            "this is not a workbook, or it is truncated, damaged or protected by a password"
        ) from None
    rows = range(header.row + 1, header.row + 1 + frame.height)
    return tidy([Part(frame, rows)], header, origin)


def _sheet_name(book: fastexcel.ExcelReader, options: ReadOptions, origin: Origin) -> str:
    names, wanted = book.sheet_names, options.sheet
    if wanted is None:
        sheet = _first_table(book, options)
        if sheet is None:
            raise origin.error("the workbook is empty")
        if others := [name for name in names if name != sheet]:
            origin.notice(f"read the sheet {sheet!r}; --sheet chooses from {some(others)}")
        return sheet
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    known = by_number | {name.casefold(): name for name in names}
    if wanted.casefold() not in known:
        hint = did_you_mean(wanted, names) or f"; it has {some(names, 20)}"
        raise origin.error(f"no sheet named {wanted!r}{hint}")
    return known[wanted.casefold()]


def _first_table(book: fastexcel.ExcelReader, options: ReadOptions) -> str | None:
    """The first visible sheet with the expected columns, else with more than a cover note."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    ranks: dict[str, tuple[bool, bool]] = {}
    for name in book.sheet_names:
        sheet = book.load_sheet(
            name, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string"
        )
        if sheet.width and sheet.visible == "visible":
            head = sheet.to_polars().fill_null("").rows()
            try:
                keys = set(map(name_key, find_header(head, options.header_row, Origin()).names))
            except DataError:
                keys = set()
            is_table = sheet.width > 1 and sum(map(any, head)) > 1
            ranks[name] = (keys.issuperset(map(name_key, options.expected)), is_table)
            if all(ranks[name]):
                break
    return max(ranks, key=ranks.__getitem__, default=None)


class _Sheet:
    def __init__(
        self, book: fastexcel.ExcelReader, name: str, markup: Markup | None, origin: Origin
    ):
        self._book, self._name, self._origin = book, name, origin
        loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        texts = self._texts = loaded.to_polars()
        first = loaded.selected_columns[0].absolute_index if loaded.width else 0
        markup = markup or Markup(texts=error_cells(loaded, texts, first, origin))
        self._units = {column - first: units for column, units in markup.units.items()}
        self._merged = [
            Merged(
                top,
                left - first,
                min(bottom, texts.height - 1),
                min(right - first, texts.width - 1),
            )
            for top, left, bottom, right in markup.merged
            if top < texts.height and 0 <= left - first < texts.width
        ]
        self._as_shown: dict[int, dict[int, str]] = {}
        for (row, column), text in markup.texts.items():
            if row < texts.height and 0 <= column - first < texts.width:
                self._as_shown.setdefault(column - first, {})[row] = text
        for column, found in self._as_shown.items():
            texts.replace_column(
                column, texts.to_series(column).scatter([*found], [*found.values()])
            )
        if any(text.startswith("=") for text in markup.texts.values()):
            origin.notice(
                "formulas with no saved result are read as their text; "
                "open the workbook in a spreadsheet and save it to calculate them"
            )

    def header(self, told: int | None) -> Header:
        head = [list(row) for row in self._texts.head(HEAD_ROWS + (told or 0)).fill_null("").rows()]
        _join_group_names(head, [merged for merged in self._merged if merged.top + 1 != told])
        found = find_header(head, told, self._origin)
        return Header(found.row, [text.removesuffix(" 00:00:00") for text in found.written])

    def below(self, header: Header) -> pl.DataFrame:
        """Each column in its own type if all its cells share one, else as text."""
        texts = self._texts.slice(header.row)
        if texts.is_empty():
            texts.columns = header.names
            return texts
        # fastexcel would log a warning for each empty column whose type it has to guess.
        as_text = {
            cells.name: "string"
            for column, cells in enumerate(texts)
            if column in self._as_shown or not cells.count()
        }
        typed = self._load_typed(header.row, as_text)
        numbers = self._load(skip_rows=header.row, dtypes="float")
        if any(a.dtype == pl.String and b.count() for a, b in zip(typed, numbers, strict=True)):
            # As floats, it also reads texts that spell numbers; as booleans it does not.
            stored = self._load(skip_rows=header.row, dtypes="boolean")
            numbers = pl.DataFrame(
                [a.set(b.is_null(), None) for a, b in zip(numbers, stored, strict=True)]
            )
        for column, shown in self._as_shown.items():
            places = [row - header.row for row in shown if row >= header.row]
            numbers.replace_column(column, numbers.to_series(column).scatter(places, None))
            if rows := [row for row in shown if row >= header.row and shown[row].startswith("=")]:
                self._origin.uncalculated[header.names[column]] = min(rows) + 1
        columns = list(map(_column, texts, typed, numbers))
        self._note_units(header, numbers)
        for name, cells, found in zip(header.names, columns, numbers, strict=True):
            if cells.dtype == pl.String and found.count():
                own = found.set(cells.is_in(["true", "false"], nulls_equal=True), None)
                self._origin.numbers_among_texts[name] = own.clear(header.row).append(own)
        sources: dict[int, Any] = {}  # for each row, the row that holds its value
        for top, left, bottom, _ in self._merged:
            if header.row <= top < bottom:
                rows = sources.setdefault(left, np.arange(texts.height))
                rows[top - header.row : bottom - header.row + 1] = top - header.row
        for column, rows in sources.items():
            columns[column] = columns[column].gather(rows)
        return pl.DataFrame(dict(zip(header.names, columns, strict=True)))

    def _note_units(self, header: Header, numbers: pl.DataFrame) -> None:
        places = np.arange(numbers.height) + header.row
        for column, name in enumerate(header.names):
            for unit, rows in self._units.get(column, {}).items():
                has_unit = np.isin(places, rows)
                if has_unit.any():
                    self._origin.units.setdefault(name, set()).add(unit)
                is_bare = ~has_unit & (np.abs(numbers.to_series(column).to_numpy()) > 0)
                if unit == "%" and has_unit.any() and is_bare.any():
                    self._origin.bare_among_percents[name] = int(places[is_bare][0]) + 1

    def _load_typed(self, skip_rows: int, as_text: dict[str, str]) -> pl.DataFrame:
        """A column of durations and other cells, which has no one type, gives just the former."""
        load = partial(self._load, skip_rows=skip_rows, schema_sample_rows=None)
        with suppress(fastexcel.UnsupportedColumnTypeCombinationError):
            return load(dtypes=as_text)
        dtypes = dict(as_text)
        for cells in self._texts:
            if cells.name not in as_text and cells.str.contains(_TIMESTAMP).any():
                try:
                    load(use_columns=[cells.name])
                except fastexcel.UnsupportedColumnTypeCombinationError:
                    dtypes[cells.name] = "duration"
        return load(dtypes=dtypes)

    def _load(self, **how: Any) -> pl.DataFrame:
        frame: pl.DataFrame = self._book.load_sheet(self._name, header_row=None, **how).to_polars()
        return frame


def _join_group_names(head: list[list[str]], merged: Sequence[Merged]) -> None:
    """Make one row of a header of two, in which a merged cell names a group of columns."""
    for row in sorted({m.top for m in merged if m.left < m.right and m.top + 1 < len(head)}):
        groups, names = list(head[row]), list(head[row + 1])
        for top, left, bottom, right in merged:
            if top == row:
                groups[left : right + 1] = [groups[left]] * (right - left + 1)
                names[left] = names[left] or (groups[left] if bottom > top else "")
        if all(names) and not any(map(number_readings, names)):
            counts = Counter(names)
            head[row + 1] = [
                f"{group} {name}".strip() if counts[name] > 1 else name
                for group, name in zip(groups, names, strict=True)
            ]
            head[row] = [""] * len(names)


def _column(text: pl.Series, typed: pl.Series, numbers: pl.Series) -> pl.Series:
    if typed.dtype == pl.Duration:  # as text, fastexcel gives a duration as a timestamp
        typed = typed.set(typed.dt.total_days().abs() > _LONGEST_DAYS, None)
        text = typed.dt.to_string().zip_with(typed.is_not_null(), text)
    if typed.dtype not in (pl.String, pl.Null) and typed.null_count() == text.null_count():
        if typed.dtype == pl.Float64 and (typed == typed.round()).all():
            return typed.cast(pl.Int64) if (typed.abs() < 1000 * EXACT_INTEGERS).all() else typed
        if typed.dtype == pl.Datetime and (typed.dt.date() == _DAY_OF_TIMES).all():
            return typed.dt.time()
        if typed.dtype == pl.Datetime and (typed == typed.dt.truncate("1d")).all():
            return typed.dt.date()
        return typed
    text = text.str.replace(f"^{_DAY_OF_TIMES} |^([0-9]{{4}}-[0-9-]{{5}}) 00:00:00$", "$1")
    # fastexcel rounds a number that it gives as text: 1e-12 becomes `0`.
    rows = (numbers % 1 != 0).arg_true()
    return text.scatter(rows, list(map(beside_texts, numbers.gather(rows)))) if len(rows) else text

"""Leaving out what stands below a header and is not data: units, totals, blank rows."""

import re
from bisect import bisect
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from rulegen.data.cells import Cells, Origin, RowNumbers, cells_of
from rulegen.data.columns.notation import readings_of
from rulegen.data.formats.frames import as_texts
from rulegen.data.formats.header import HEAD_ROWS, Header
from rulegen.model.values import SPACES, is_marker, number_readings, shown, trimmed

_TOTAL = re.compile(
    r"(?:grand )?(?:totals?|sum|summe|gesamt(?:summe)?|totale|totaal|итого|合计|合計)\b.{0,20}",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"\(\D.*\)|\[\D.*\]")
_UNIT = re.compile(
    r"(?:in )?(?:[kcdmµμnh]?(?:m|g|l|s|hz|pa|w|wh|v|mol)[23²³]?|°?[cfk]|[%‰°$€£¥]|usd|eur|gbp"
    r"|(?:year|yr|month|week|day|hour|hr|min|minute|sec|second|lb|mile|unit|count|degree)s?"
    r"|h|ft|oz|ppm|bpm|rpm|mph|mmhg|kcal|percent)(?:/\w+)*",
    re.IGNORECASE,
)
_FEW_ROWS = 5  # among fewer, a row may be the sum of the others by chance
_NEAR_ROWS = 20  # a sum is larger than the cells of so many rows above it


class Part(NamedTuple):
    """Consecutive rows below the header."""

    frame: pl.DataFrame
    rows: range
    is_last: bool = True
    empty_lines: Collection[int] = ()  # those rows that lack even their separators


def tidy(parts: Iterable[Part], header: Header, origin: Origin) -> Iterator[Cells]:
    """The batches without empty unnamed columns, or rows that are not records."""
    names = header.names
    unnamed = [name for name, text in zip(names, header.written, strict=True) if not trimmed(text)]
    spare: list[str] | None = None
    rows: RowNumbers
    blanks = _BlankRows(origin)
    for place, (frame, rows, is_last, empty_lines) in enumerate(parts):
        if spare is None:
            spare = [name for name in unnamed if _blank(frame[name]).all()]
            origin.header = [header.written[n] for n, name in enumerate(names) if name not in spare]
        for name in spare:
            if len(filled := (~_blank(frame[name])).arg_true()):
                problem = f"{shown(str(frame[name][filled[0]]))} is in a column with no name"
                raise origin.error(problem, rows[filled[0]], name)
        frame = frame.drop(spare) if spare else frame
        blank = list(_blank_rows(frame))
        blanks.set_aside([rows[n] for n in blank], empty_lines)
        if others := [*blank, *_header_rows(frame, origin)]:
            kept = np.delete(np.arange(frame.height), others)
            frame, rows = frame[kept], np.asarray(rows)[kept]
        if place == 0 and frame.height > 1 and _starts_with_units(frame):
            origin.notice(f"row {rows[0]} gives units and was left out")
            frame, rows = frame.slice(1), rows[1:]
        if is_last and frame.height > (0 if place else 2) and _ends_in_totals(frame, place, origin):
            origin.notice(f"row {rows[-1]} is a totals row and was left out")
            frame, rows = frame.head(-1), rows[:-1]
        frame, rows = blanks.among(frame, rows, is_last)
        if origin.categories:
            frame = frame.with_columns(_as_categories(frame[name]) for name in origin.categories)
        yield cells_of(frame, origin, rows)


class _BlankRows:
    """Rows with no value at all. To decide every record, those above a filled row must stay.

    Below the last one they are what a spreadsheet leaves of cells that were cleared.
    """

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._waiting: list[int] = []
        self._told: set[str] = set()

    def set_aside(self, rows: list[int], empty_lines: Collection[int]) -> None:
        if self._origin.keeps_every_record:
            self._waiting += [row for row in rows if row not in empty_lines]
        else:
            self._tell("were left out", rows)

    def among(
        self, frame: pl.DataFrame, rows: RowNumbers, is_last: bool
    ) -> tuple[pl.DataFrame, RowNumbers]:
        """These rows, with the blank ones that come before the last of them."""
        count = bisect(self._waiting, rows[-1]) if len(rows) else 0
        kept, self._waiting = self._waiting[:count], self._waiting[count:]
        self._tell("were decided with every input missing", kept)
        self._tell("at the end were left out", self._waiting if is_last else [])
        if not kept:
            return frame, rows
        numbers = np.concatenate([rows, kept])
        return pl.concat([frame, frame.clear(count)])[np.argsort(numbers)], np.sort(numbers)

    def _tell(self, fate: str, rows: list[int]) -> None:
        if rows and fate not in self._told:
            self._told.add(fate)
            self._origin.notice(f"rows with no value at all {fate}, such as row {rows[0]}")


def _as_categories(cells: pl.Series) -> pl.Series:
    """As C4.5 and Orange declare them, for both of which `?` is no value."""
    texts = cells.alias("").str.strip_chars(SPACES).replace("?", None)
    return texts.cast(pl.Categorical).alias(cells.name)


def _blank(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return (cells.str.strip_chars(SPACES) == "").fill_null(True)


def _blank_rows(frame: pl.DataFrame) -> Iterable[int]:
    fullest = min(frame.get_columns(), key=pl.Series.null_count).alias("")
    if not fullest.has_nulls() and not (fullest.dtype == pl.String and (fullest < "!").any()):
        return []
    if frame.width == 1 and fullest.dtype == pl.String:  # a lone `""` is how CSV writes a null row
        return (_blank(fullest) & fullest.ne_missing("")).arg_true()
    rows = _blank(fullest).arg_true()
    for cells in frame:
        if len(rows):
            rows = rows.filter(_blank(cells.alias("").gather(rows)))
    return rows


def _header_rows(frame: pl.DataFrame, origin: Origin) -> Iterable[int]:
    """Files that were joined end to end have the header again between them."""
    names, last = list(map(trimmed, origin.header)), frame.to_series(-1).alias("")
    if frame.width < 2 or last.dtype != pl.String or not (last == origin.header[-1]).any():
        return []
    texts = (as_texts(cells.alias("")).fill_null("").str.strip_chars(SPACES) for cells in frame)
    is_name = np.array([cells == name for cells, name in zip(texts, names, strict=True)])
    rows = np.flatnonzero(is_name.all(axis=0))
    are_values = (is_name.sum(axis=1) > len(rows)).all() or all(map(number_readings, names))
    if are_values or not len(rows):
        return []
    origin.notice("rows that repeat the header were left out")
    return rows


def _starts_with_units(frame: pl.DataFrame) -> bool:
    """Whether the first row has units above numbers, and nothing that a record would have."""
    has_unit = False
    if any(str(cell)[:1].isdigit() for cell in frame.row(0)):
        return False
    for cells in frame:
        if cells[0] is None or is_marker(first := trimmed(str(cells[0]))):
            continue
        if cells[1] == cells[0]:
            return False
        below = [text for text in map(str, cells[1:HEAD_ROWS].to_list()) if not is_marker(text)]
        is_above_numbers = bool(below) and all(map(number_readings, below))
        if _BRACKETED.fullmatch(first) and first not in below:
            has_unit |= is_above_numbers
        elif is_above_numbers and not re.match(r"\W*\d", first):
            has_unit |= bool(_UNIT.fullmatch(first))
        else:
            return False
    return has_unit


def _ends_in_totals(frame: pl.DataFrame, earlier_batches: int, origin: Origin) -> bool:
    """Whether the last row is nothing but the sums of its columns, or "total" and some sums."""
    cells = zip(frame.columns, map(str, frame.row(-1)), strict=True)
    last = {name: text for name, text in cells if not is_marker(text)}
    if len(last) < 2:
        return False
    above = _rows_above_last(frame, earlier_batches, origin)
    label, *others = last
    if _TOTAL.fullmatch(trimmed(last[label])):
        are_numbers = all(number_readings(last[name]) for name in others)
        return are_numbers and any(_find_sums({n: last[n] for n in others}, above, 1e-3))
    if origin.keeps_every_record and len(last) == frame.width:
        return False  # only chance may have made it the sum
    has_enough_rows = earlier_batches > 0 or frame.height > _FEW_ROWS
    may_be_sums = has_enough_rows and all(_is_largest(frame[name]) for name in last)
    return may_be_sums and all(_find_sums(last, above, 1e-9))


def _rows_above_last(
    frame: pl.DataFrame, earlier_batches: int, origin: Origin
) -> Iterator[pl.DataFrame]:
    """A large file is read again, but only once its last row looks like totals."""
    if earlier_batches:
        yield from islice(origin.batches(), earlier_batches)
    yield frame.head(-1)


def _is_largest(cells: pl.Series) -> bool:
    *near, last = (number_readings(str(cell)).values() for cell in cells.tail(_NEAR_ROWS))
    return bool(last) and all(min(number, default=0) <= max(last) for number in near)


def _find_sums(row: dict[str, str], above: Iterable[pl.DataFrame], tolerance: float) -> list[bool]:
    """For each cell of the row, whether it is the sum of its column, and not simply a copy."""
    sums, terms = np.zeros((2, len(row), 2))  # by column and decimal mark
    for batch in above:
        for place, name in enumerate(row):
            texts = as_texts(batch.get_column(name).alias("")).drop_nulls()
            values = np.nan_to_num(readings_of(texts, "number").values)
            sums[place] += values.sum(axis=1)
            terms[place] += np.count_nonzero(values, axis=1)
    written = readings_of(pl.Series(list(row.values())), "number").values.T
    is_sum = np.isclose(sums, written, tolerance, 0) & (terms + (written != 0) > 2)
    return list(is_sum.any(axis=1))

"""Rows as the user had them, which remember where they came from."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.model.values import folded, shown
from rulegen.support.diagnostics import DataError, did_you_mean
from rulegen.support.display import and_text

MAX_COLUMNS = 50_000

RowNumbers: TypeAlias = range | NDArray[Any]


@dataclass
class Origin:
    """What the batches of one table share."""

    name: str = "the table"
    header: Sequence[str] = ()  # every column's name, as the user wrote it
    separator: str | None = None
    batches: Callable[[], Iterator["Cells"]] = field(default=lambda: iter(()))  # from the start
    decimal: str | None = None  # the mark that both its separator and its first numbers speak for
    is_localised: bool = False  # saved as spreadsheets save, perhaps with 1.234 for 1234
    is_workbook: bool = False
    sheets: Sequence[str] = ()  # of a workbook, the one that was read first
    keeps_every_record: bool = False
    # What the file itself says about its columns.
    fields: dict[str, tuple[str, ...]] = field(default_factory=dict)  # in records, by dotted name
    units: dict[str, set[str]] = field(default_factory=dict)  # that a sheet's cell formats show
    bare_among_percents: dict[str, int] = field(default_factory=dict)  # a row with 15 among 11%
    numbers_among_texts: dict[str, pl.Series] = field(default_factory=dict)  # by row, or else null
    uncalculated: dict[str, int] = field(default_factory=dict)  # a row with a formula's text
    categories: set[str] = field(default_factory=set)
    ignored: set[str] = field(default_factory=set)  # not to be learned from
    target: str | None = None
    weight: str | None = None
    notices: list[str] = field(default_factory=list)

    def notice(self, text: str) -> None:
        if text not in self.notices:  # a table may be read twice
            self.notices.append(text)

    def error(self, problem: str, row: int | None = None, column: str | None = None) -> DataError:
        place = self.name + (f", row {row}" if row else "")
        place += "" if column is None else f", column {column!r}"
        return DataError(f"{place}: {problem}", column, row and int(row))


class Cells(pl.DataFrame):
    """A batch of a table. A frame derived from it has no origin, since its rows may differ."""

    origin: Origin
    row_numbers: RowNumbers  # as a spreadsheet would show them

    def column(self, name: str) -> pl.Series:
        """A column, or a field of one. Polars would take a name like `^a.*$` for a pattern."""
        if name not in self.origin.fields:
            cells = self.get_column(name)
            return cells.alias("") if name.startswith(("^", "*")) else cells
        first, *path = self.origin.fields[name]
        cells = self.get_column(first).alias("")
        for key in path:
            cells = cells.struct.unnest().get_column(key).alias("")
        return cells

    def stored_numbers(self, name: str) -> pl.Series | None:
        """If a column of text had cells that were numbers: those, and null for the others."""
        stored = self.origin.numbers_among_texts.get(name)
        return None if stored is None else stored.gather(np.asarray(self.row_numbers) - 1)


def cells_of(frame: pl.DataFrame, origin: Origin, rows: RowNumbers) -> Cells:
    cells = Cells(frame)
    cells.origin = origin
    cells.row_numbers = rows
    return cells


def typed_cells(frame: pl.DataFrame, origin: Origin, first_row: int = 1) -> Cells:
    """A batch whose columns bring their own names and types."""
    origin.header = origin.header or frame.columns
    check_names(origin.header, origin)
    for name, dtype in zip(frame.columns, frame.dtypes, strict=True):
        if isinstance(dtype, pl.Struct):
            paths = _paths((name,), dtype)
            origin.fields |= {".".join(p): p for p in paths if ".".join(p) not in origin.header}
    return cells_of(frame, origin, range(first_row, first_row + frame.height))


def _paths(start: tuple[str, ...], dtype: Any) -> Iterator[tuple[str, ...]]:
    if not isinstance(dtype, pl.Struct):
        yield start
        return
    for inner in dtype.fields:
        yield from _paths((*start, inner.name), inner.dtype)


def join_batches(batches: Sequence[Cells]) -> Cells:
    """Consecutive batches of a table as one."""
    if len(batches) == 1:
        return batches[0]
    rows = join_row_numbers([batch.row_numbers for batch in batches])
    return cells_of(pl.concat(batches), batches[0].origin, rows)


def join_row_numbers(parts: Sequence[RowNumbers]) -> RowNumbers:
    if len(parts) == 1:
        return parts[0]
    height = sum(map(len, parts))
    if len(parts[0]) and len(parts[-1]) and parts[-1][-1] - parts[0][0] + 1 == height:
        return range(parts[0][0], parts[0][0] + height)
    return np.concatenate([np.asarray(part, np.int64) for part in parts])


def check_names(names: Sequence[str], origin: Origin, row: int | None = None) -> None:
    if len(names) > MAX_COLUMNS:
        raise origin.error(f"{len(names):,} columns are over the limit of {MAX_COLUMNS:,}")
    if len(set(names)) < len(names):
        name = next(name for name, count in Counter(names).items() if count > 1)
        first, second, *_ = (place for place, other in enumerate(names, 1) if other == name)
        raise origin.error(
            f"duplicate header: columns {first} and {second} are both named {name!r}; rename one",
            row,
        )


def find_columns(wanted: Iterable[str], names: Sequence[str], origin: Origin) -> dict[str, str]:
    """For each wanted name, that column, else the only one that differs in case or spaces."""
    names = [*names, *origin.fields]
    present = set(names)
    found = {name: name for name in wanted}
    absent = [name for name in found if name not in present]
    if not absent:
        return found
    alike: dict[str, list[str]] = {}
    for name in names:
        if name not in found:
            alike.setdefault(name_key(name), []).append(name)
    rivals = Counter(map(name_key, absent))
    unmatched = []
    for name in absent:
        options = alike.get(name_key(name), [])
        if len(options) > 1:
            listed = " or ".join(map(repr, options))
            raise origin.error(f"no column is named {name!r} exactly; it could be {listed}")
        if options and rivals[name_key(name)] == 1:
            found[name] = options[0]
        else:
            unmatched.append(name)
    if unmatched:
        spare = [
            name
            for name in [*(origin.header or names), *origin.fields]
            if name not in found.values()
        ]
        problem = f"no column named {unmatched[0]!r}{did_you_mean(unmatched[0], spare)}"
        if unmatched[1:]:
            problem += f" (also absent: {some(unmatched[1:])})"
        raise DataError(f"{origin.name}: {problem}", unmatched[0])
    return found


def name_key(name: str) -> str:
    return " ".join(folded(name).split())


def some(texts: Sequence[str], at_most: int = 5) -> str:
    return and_text([shown(text) for text in texts], at_most)

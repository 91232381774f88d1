"""Telling from all of a column's cells whether it holds numbers, dates, times or categories."""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.data.cells import Cells, Origin
from rulegen.data.columns import doubts
from rulegen.data.columns.distinct import Texts, texts_of
from rulegen.data.columns.doubts import AS_DATES, stray_error, units_shown
from rulegen.data.columns.notation import OPTIONS, READERS, Readings, readings_of
from rulegen.data.columns.quantities import in_sheet_units, kind_of, ordered_values
from rulegen.data.infer.categories import SHEET_ERRORS, categories_of
from rulegen.data.infer.lookalikes import MANY_VALUES, recode_shorthands, why_codes
from rulegen.data.infer.screening import (
    MAX_CATEGORIES,
    has_id_name,
    why_not_categories,
    why_not_numbers,
)
from rulegen.data.options import ReadOptions, flag
from rulegen.model.columns import Column, Reading, find_recoding_fault
from rulegen.model.values import (
    INFINITIES,
    SECONDS_IN,
    duration_of,
    folded,
    is_marker,
    shown,
    time_of,
)

_WAYS = {".": "with a decimal point", ",": "with a decimal comma"}


_SAMPLE, _FIRST_LOOK = 64, 20
_DAWN = 6 * SECONDS_IN["hours"]
_FAILURES = INFINITIES | SHEET_ERRORS  # what a calculation leaves, never a label
_DIGIT = re.compile("[0-9０-９]")
_WITH_UNIT = re.compile(r"[-+]?[0-9][0-9.,]*\s?([^\W\d_]{1,8}\.?|°[CF]?|[a-z]+/[a-zA-Z]+)")


def needed_notation(cells: Texts, readings: Readings, head: Cells) -> str | None:
    """The notation to declare, unless the cells are read rightly without one."""
    shown = readings.only
    if len(shown) > 1:
        odd, usual = sorted(shown, key=lambda way: cells.counts[shown[way]].sum())
        problem = f"is written {_WAYS.get(odd, odd)}, but other rows {_WAYS.get(usual, usual)}"
        raise cells.error(shown[odd], f"{problem}; correct it")
    if shown and cells.having("[,，]" if readings.kind == "number" else "^[^.]*[-/]").any():
        return next(iter(shown))  # the next table may well have a cell that needs it
    if not readings.is_ambiguous.any():
        return None
    default = doubts.default_notation(cells, readings)
    custom = doubts.customary_notation(cells, readings)
    notation = next(iter(shown), None) or _shown_by_neighbours(head, readings.kind)
    if notation is None and custom != ",":  # many who separate by semicolons write `1.234` too
        notation = custom or default
    if notation is None:
        raise doubts.ambiguity_error(cells, readings)
    return None if notation == default and (shown or custom != ",") else notation


def _shown_by_neighbours(head: Cells, kind: str) -> str | None:
    """The one notation that the table's columns of this kind show in their first rows."""
    shown: set[str] = set()
    for name in head.columns[:100]:
        first = head.column(name).drop_nulls().head(3).to_list()
        if any(isinstance(text, str) and READERS[kind](text) for text in first):
            readings = readings_of(texts_of(head, name).texts, kind)
            shown.update(() if readings.is_stray.any() else readings.only)
    return shown.pop() if len(shown) == 1 else None


class Typed(NamedTuple):
    column: Column
    values: NDArray[Any]  # as an `EncodedTable` holds them
    left_out: str | None = None  # why rules should not use it, if they should not

    @property
    def is_empty(self) -> bool:
        if self.column.is_numeric:
            return not len(self.values) or bool(
                np.isnan(self.values[0]) and np.isnan(self.values).all()
            )
        return not self.column.categories


def typed_column(
    name: str,
    cells: NDArray[Any] | Texts,
    head: Cells,
    options: ReadOptions,
    notices: list[str],
    keep: bool,
) -> Typed:
    """With `keep`, it is typed in full even if it is an id."""
    typed = _type_cells(name, cells, head, options, notices, keep)
    if fault := find_recoding_fault(typed.column):
        raise head.origin.error(f"it cannot be recoded so: {fault}", column=name)
    return typed


def _type_cells(
    name: str,
    cells: NDArray[Any] | Texts,
    head: Cells,
    options: ReadOptions,
    notices: list[str],
    keep: bool,
) -> Typed:
    dtype = head.column(name).dtype
    if not isinstance(cells, Texts):
        kind = options.setting("types", name) or kind_of(dtype) or "number"
        found = _plain(name, "duration" if dtype == pl.Duration else kind, cells, options)
    elif read := _read_quantities(cells, head, options, notices):
        readings, options = read
        found = _type_spelt(cells, readings, head, options, notices)
    elif not keep and (reason := why_not_categories(cells)):
        return Typed(Column(name, "category"), cells.index, reason)
    elif len(cells.texts) > MAX_CATEGORIES and options.setting("types", name):
        raise head.origin.error(f"it {why_not_categories(cells)}", column=name)
    else:
        ranks = dtype.categories.to_list() if isinstance(dtype, pl.Enum) else ()
        return Typed(*categories_of(cells, options, notices, ranks=ranks))
    is_told = bool(options.setting("types", name))
    if found.column.kind == "number" and name in head.origin.units:
        return _as_the_sheet_shows(found, cells, head.origin, is_told)
    if found.column.kind == "time" and not is_told and np.fmax.reduce(found.values) < _DAWN:
        instead = flag("type", name, "number")
        notices.append(f"{name!r} is read as times of day ({instead} reads them as durations)")
    if found.column.kind == "date" and not is_told:
        return _with_time_of_day(found, cells, head, options, notices)
    if keep or found.column.kind != "number" or found.column.reading.unit or found.is_empty:
        return found
    if "date" in name.lower() and np.nanmax(abs(found.values - 40_000)) < 20_000:  # 1954 to 2064
        notices.append(f"{name!r} is read as numbers; {AS_DATES}")
    return found._replace(left_out=why_not_numbers(name, found.values, head.width == 2))


def _plain(name: str, kind: Any, values: NDArray[Any], options: ReadOptions) -> Typed:
    """A duration is a number, in the largest unit of which most values have several."""
    if kind != "duration":
        return Typed(_declare(name, kind, options), values)
    usual = np.median(np.abs(np.nan_to_num(values[values != 0]))) if values.any() else 0
    unit = next((unit for unit, seconds in SECONDS_IN.items() if usual >= 2 * seconds), "seconds")
    if unit == "minutes" and not np.nansum(values % 60):
        unit = "hours"  # saved as text they look like `2:11`, which in minutes would have seconds
    return Typed(_declare(name, "number", options, unit=unit), values / SECONDS_IN[unit])


def _type_spelt(
    cells: Texts, readings: Readings, head: Cells, options: ReadOptions, notices: list[str]
) -> Typed:
    name, kind = cells.name, readings.kind
    if kind == "duration" and (is_short := doubts.short_durations(cells)).any():
        example = shown(cells.first(is_short)[1])
        notices.append(
            f"{name!r} is read as durations, with {example} as minutes and seconds "
            '(for hours and minutes, save them with seconds, or declare READ unit "hours")'
        )
        minutes = cells.spread(readings.values[0], np.nan) / SECONDS_IN["minutes"]
        return Typed(_declare(name, "number", options, unit="minutes"), minutes)
    if kind not in OPTIONS:
        return _plain(name, kind, cells.spread(readings.values[0], np.nan), options)
    notation = options.setting(OPTIONS[kind], name) or needed_notation(cells, readings, head)
    column = _declare(name, kind, options, notation)
    values = ordered_values(cells, readings, column, options)
    units = list(units_shown(cells)) if kind == "number" else []
    return Typed(_with_unit(column, units[0]) if len(units) == 1 else column, values)


def _with_unit(column: Column, unit: str) -> Column:
    return replace(column, reading=replace(column.reading, unit=unit))


def _as_the_sheet_shows(
    found: Typed, cells: NDArray[Any] | Texts, origin: Origin, is_told: bool
) -> Typed:
    unit = found.column.reading.unit or min(origin.units[found.column.name])
    column = _with_unit(found.column, unit)
    is_stored = cells.spread(~cells.having("%"), True) if isinstance(cells, Texts) else True
    return Typed(column, in_sheet_units(found.values, is_stored, column, origin, is_told))


def _with_time_of_day(
    found: Typed, cells: NDArray[Any] | Texts, head: Cells, options: ReadOptions, notices: list[str]
) -> Typed:
    """Timestamps are dates, or times if they are all on one day."""
    name = found.column.name
    first = head.column(name).drop_nulls().head(_SAMPLE).to_list()
    if len({t.time() if isinstance(t, datetime) else time_of(str(t)) for t in first} - {None}) < 2:
        return found
    if isinstance(cells, Texts) and np.nanmin(found.values) == np.nanmax(found.values):
        # Midnight may be written as the date alone.
        seconds = np.nan_to_num(readings_of(cells.texts, "time").values[0])
        values = np.where(np.isnan(found.values), np.nan, cells.spread(seconds, np.nan))
        return _plain(name, "time", values, options)
    instead = flag("type", name, "time")
    notices.append(f"{name!r} is read as dates, without the time of day ({instead} reads that)")
    return found


def _read_quantities(
    cells: Texts, head: Cells, options: ReadOptions, notices: list[str]
) -> tuple[Readings, ReadOptions] | None:
    """The texts as numbers or dates, with the options that read them so; None for categories."""
    name, dtype = cells.name, head.column(cells.name).dtype
    told, markers = options.setting("types", name), options.reading(name).missing
    is_open = dtype in (pl.String, pl.Datetime) or dtype.is_numeric()
    is_open &= name not in options.texts
    if (kind := told or (is_open and _likely_kind(cells, markers))) not in READERS:
        return None
    if told == "number" and are_durations(cells):
        kind = "duration"
    readings = readings_of(cells.texts, kind, markers)
    is_settled = told or (kind == "date" and options.setting("dates", name))
    if not is_settled and (reason := why_codes(cells, readings)):
        override = flag("type", name, kind)
        notices.append(f"{name!r} is read as categories, since {reason} ({override} overrides it)")
    elif told or not readings.is_stray.any() or _are_quantities(cells, readings):
        if kind == "number":
            options = recode_shorthands(cells, readings, options, notices)
        if readings.is_stray.any():
            raise stray_error(cells, readings, may_retype=not told)
        return readings, options
    elif 4 * cells.counts[readings.is_stray].sum() < cells.counts.sum():
        row, text = cells.first(readings.is_stray)
        notices.append(
            f"{name!r} is read as categories, since {shown(text)} in row {row} is not a {kind}"
        )
    return None


def are_durations(cells: Texts) -> bool:
    """Whether most can be, as a time of day such as `2:29:00` can."""
    sample = cells.texts.head(_FIRST_LOOK).to_list()
    return 2 * sum(duration_of(text) is not None for text in sample) > len(sample)


def _likely_kind(cells: Texts, markers: tuple[str, ...]) -> str | None:
    """What a sample of the texts can be read as."""
    sample = _sample(cells.texts)
    if all(is_marker(text, markers) for text in sample) and len(sample) > 1:
        return "number"
    if not (with_digits := list(filter(_DIGIT.search, sample))):
        return None
    read = {
        kind: sum(reader(text) not in (None, {}) for text in with_digits)
        for kind, reader in READERS.items()
    }
    kind = max(read, key=read.__getitem__)
    if read[kind] and (len(cells.texts) <= _SAMPLE or 4 * read[kind] >= len(sample)):
        return kind
    if len(with_digits) > MANY_VALUES:
        _refuse_units(cells, sample)
    return None


def _sample(texts: pl.Series) -> list[str]:
    """The same texts in whatever order they are given."""
    if len(texts) > _SAMPLE:
        texts = texts.gather(np.argpartition(texts.hash().to_numpy(), _SAMPLE)[:_SAMPLE])
    return texts.to_list()


def _declare(
    name: str, kind: Any, options: ReadOptions, notation: Any = None, unit: str | None = None
) -> Column:
    """With what the user said about reading it, and the notation that scoring will need."""
    option = OPTIONS.get(kind)
    settings = {option: options.setting(option, name) or notation} if option else {}
    told = options.reading(name)
    reading = Reading(told.missing, unit=unit, recodes=told.recodes, **settings)
    return Column(name, kind, reading=reading)


def _refuse_units(cells: Texts, sample: list[str]) -> None:
    """Measurements such as `12.5 kg` would otherwise become one category each."""
    found = [_WITH_UNIT.fullmatch(text.strip()) for text in sample if not is_marker(text)]
    unit, *others = {match[1] if match else "" for match in found}
    if unit and not others and not has_id_name(cells.name):
        problem = f"is a number with a unit; remove {unit!r} from the cells, or give "
        raise cells.error(cells.having("[0-9]"), problem + flag("type", cells.name, "category"))


def _are_quantities(cells: Texts, readings: Readings) -> bool:
    """Whether the unreadable texts are slips among quantities, as `5more` beside 2, 3, 4 is not."""
    if has_id_name(cells.name):
        return False
    is_stray, is_readable = readings.is_stray, readings.is_readable
    strays, values = int(is_stray.sum()), int(is_readable.sum())
    stray_rows, value_rows = cells.counts[is_stray].sum(), cells.counts[is_readable].sum()
    if strays <= len(_FAILURES) and set(map(folded, cells.texts.filter(is_stray))) <= _FAILURES:
        return True
    if 100 * stray_rows <= value_rows or (stray_rows == 1 and values >= 5):
        return True
    has_fractions = bool((np.fmin(*readings.values) % 1 > 0).any())
    is_quantity = values > MANY_VALUES or (
        (has_fractions or readings.kind != "number") and values > 2 * strays
    )
    if not is_quantity:
        return False
    if strays <= min(5, values // 2) or 10 * stray_rows <= value_rows:
        return True
    # Many numbers with the same sign or unit on them, such as `<5` or `12-`.
    signs = cells.texts.filter(is_stray).str.replace(r"[0-9][0-9.,]*", "0").unique()
    return len(signs) <= 2 and bool(signs.str.contains(r"^\W*0\D*$").all())

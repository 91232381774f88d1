"""Cells that can be read, but that the rest of their column shows to be doubtful.

Learning and scoring refuse the same cells. A doubt is always an error, never another reading.
"""

import re
from collections.abc import Collection
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.data.cells import Origin
from rulegen.data.columns.distinct import Texts
from rulegen.data.columns.notation import NOTATIONS, OPTIONS, Readings
from rulegen.data.encoded import as_date, as_number
from rulegen.data.options import flag
from rulegen.model.values import (
    FIRST_DOUBTFUL_YEAR,
    INFINITIES,
    SHORT_DURATION,
    duration_of,
    folded,
    has_doubtful_year,
    spelling,
    unit_of,
)
from rulegen.support.diagnostics import DataError

AS_DATES = "if they are a spreadsheet's day numbers, format them as dates"
DASHES = ["-", "–", "—"]
_FEW_VALUES = 5
# A spreadsheet's accounting format writes zero as a dash, with spaces or a currency sign.
_DASH = r"^\s*\p{Sc}?\s*[-–—]\s*\p{Sc}?\s*$"
_AS_IN_ACCOUNTS = r"\p{Sc}|^\s*\([0-9.,]+\)\s*$|[0-9][.,][0-9]{3}[.,][0-9]{2}\s*$|[-–—]\s\s+$"
_SIGN = r"(?:US|[ACR])?[%％\p{Sc}]|[A-Z]{3}"
_SHORT_YEAR = r"^\s*([0-9]{1,2})[-/.](\w+)[-/.]([0-9]{2})(?:\s|$)"


def stray_error(cells: Texts, readings: Readings, may_retype: bool = False) -> DataError:
    """For the first text that is not of the column's kind."""
    _, text = cells.first(readings.is_stray)
    kind = "finite number" if folded(text) in INFINITIES else readings.kind
    rows = int(cells.counts[readings.is_stray].sum())
    problem = f"is not a {kind}" + (f" ({rows:,} cells are not)" if rows > 1 else "")
    if text.startswith("=") and cells.origin.is_workbook:
        problem += " but a formula with no saved result; open the workbook and save it again"
        return cells.error(readings.is_stray, problem)
    if readings.kind == "date" and re.fullmatch(r"[0-9]{5}(?:\.[0-9]+)?", text):
        return cells.error(readings.is_stray, f"{problem}; {AS_DATES}")
    if readings.kind == "date" and re.fullmatch(r"-?[0-9]{6,8}00000", text):
        advice = 'if they are milliseconds from pandas\' to_json, give it date_format="iso"'
        return cells.error(readings.is_stray, f"{problem}; {advice}")
    if readings.kind == "number" and duration_of(text) is not None:
        advice = 'if it is a duration, declare the unit of the rules, such as READ unit "hours"'
        return cells.error(readings.is_stray, f"{problem}; {advice}")
    problem += f"; correct it, or give {flag('missing', cells.name, text.strip()[:60])}"
    problem += " if it means no value"
    if readings.kind == "number":
        problem += f", {flag('recode', cells.name, f'{text.strip()[:60]}:NUMBER')} if it has one"
    if may_retype:
        problem += f", or {flag('type', cells.name, 'category')}"
    return cells.error(readings.is_stray, problem)


def ambiguity_error(cells: Texts, readings: Readings) -> DataError:
    """For the first text that has two readings."""
    values = readings.values[:, cells.texts.index_of(cells.first(readings.is_ambiguous)[1])]
    ways = " or ".join(
        f"{spelling(as_date(value) if readings.kind == 'date' else value)} "
        f"({flag(OPTIONS[readings.kind], cells.name, notation)})"
        for value, notation in zip(values.tolist(), NOTATIONS[readings.kind], strict=True)
    )
    return cells.error(readings.is_ambiguous, f"is ambiguous: it could be {ways}")


def default_notation(cells: Texts, readings: Readings) -> str | None:
    """How ambiguous texts are read if nothing is declared: `1.234` and `01.02.2024` have a way."""
    is_slashed = readings.kind == "date"
    has_none = cells.having(r"^[^.]*[-/]" if is_slashed else "[,，]") & readings.is_ambiguous
    return None if has_none.any() else NOTATIONS[readings.kind][0]


def customary_notation(cells: Texts, readings: Readings) -> str | None:
    """The notation that the way in which the file was saved speaks for, if any."""
    if readings.kind == "date":
        return default_notation(cells, readings)
    # Fractions would not all have three digits while other cells have none.
    has_bare_cells = (readings.values[0] == readings.values[1]).any()
    if cells.origin.is_localised and has_bare_cells and readings.is_ambiguous.sum() >= 10:
        return ","
    if cells.origin.separator == "," and not cells.origin.is_localised:
        return "."
    return "," if cells.origin.separator == ";" else None


def refuse_ambiguous(cells: Texts, readings: Readings, declared: str | None) -> None:
    """Refuse a text with two readings if its column, or else its file, speaks for the other."""
    if declared:
        refuse_contrary(cells, readings, declared)
    if not readings.is_ambiguous.any():
        return
    default = default_notation(cells, readings)
    custom = customary_notation(cells, readings) if default and declared != default else None
    if declared and readings.kind == "number":
        custom = custom or cells.origin.decimal
    notation = declared or default
    if notation is None or {*(readings.only or [custom])} - {notation, None}:
        raise ambiguity_error(cells, readings)


def refuse_contrary(cells: Texts, readings: Readings, notation: str) -> None:
    """Refuse a text that cannot be read in the notation that is declared."""
    for other, is_contrary in readings.only.items():
        if other == ".":  # the notation of rule files is always understood
            is_contrary = is_contrary & cells.having("[,，]")
        if other != notation and is_contrary.any():
            option = OPTIONS[readings.kind]
            problem = f"cannot be read with {option} {notation!r}; correct it, or give "
            raise cells.error(is_contrary, f"{problem}{flag(option, cells.name, other)}")


def short_durations(cells: Texts) -> NDArray[Any]:
    """The texts such as `2:11`, which may be hours and minutes, or minutes and seconds."""
    return cells.having(rf"^\s*{SHORT_DURATION}\s*$")


def units_shown(cells: Texts) -> dict[str, NDArray[Any]]:
    """Each sign of percent or currency, in the order of the rows, with the texts that show it."""
    if not (is_signed := cells.having(_SIGN)).any():
        return {}
    signs = cells.texts.str.extract(_SIGN, 0)
    shown: dict[str, NDArray[Any]] = {}
    for sign in signs.filter(is_signed).unique():
        if unit := unit_of(sign):
            shown[unit] = shown.get(unit, False) | signs.eq_missing(sign).to_numpy()
    return dict(sorted(shown.items(), key=lambda item: cells.first(item[1])))


def refuse_other_units(cells: Texts, readings: Readings, declared: str | None) -> None:
    """Signs are dropped, which is wrong for `$5` beside `€5`, and for `5%` beside `0.05`."""
    if not (shown := units_shown(cells)):
        return
    unit = (unit_of(declared) or declared) if declared else next(iter(shown))
    others = [texts for other, texts in shown.items() if other != unit]
    # A sheet stores the percentages that it shows as fractions.
    if "%" in shown and "%" not in cells.origin.units.get(cells.name, ()):
        size = np.abs(readings.under("."))
        others.append(~shown["%"] & (size > 0) & (size < 1))
    if (is_other := np.any(others, axis=0)).any():
        whose = "the rules' numbers" if declared else "other cells"
        override = flag("type", cells.name, "number")
        raise cells.error(
            is_other, f"is not in {unit} as {whose} are; convert it, or give {override}"
        )


def refuse_fractions(values: NDArray[Any], name: str, origin: Origin) -> None:
    """For percentages with no sign on them, which a program may have turned into fractions."""
    if np.fmax.reduce(np.abs(values), initial=0) <= 1 and len(np.unique(values)) >= _FEW_VALUES:
        problem = "the rules' numbers are in %, but these are all fractions of 1; multiply them by "
        problem += f"100, or give {flag('type', name, 'number')} if they are in % already"
        raise origin.error(problem, column=name)


def find_dashes(cells: Texts, readings: Readings, missing: Collection[str]) -> NDArray[Any]:
    """The dashes among amounts written as in accounts, unless they are declared to be missing."""
    is_dash = cells.having(_DASH) & (readings.kind == "number")
    if is_dash.any() and cells.having(_AS_IN_ACCOUNTS).any():
        declared = set(map(folded, missing))
        is_dash[is_dash] = [folded(text) not in declared for text in cells.texts.filter(is_dash)]
        return np.asarray(is_dash)
    return np.zeros(len(is_dash), bool)


def refuse_dashes(cells: Texts, readings: Readings, missing: Collection[str]) -> None:
    if (is_dash := find_dashes(cells, readings, missing)).any():
        dash = cells.first(is_dash)[1].strip()
        as_zero, as_blank = (
            flag("recode", cells.name, f"{dash}:0"),
            flag("missing", cells.name, dash),
        )
        raise cells.error(is_dash, f"may be zero ({as_zero}) or no value ({as_blank})")


def refuse_short_years(cells: Texts, readings: Readings, has_order: bool) -> None:
    """Two digits may stand for a year in the other century, or the year may come first."""
    fix = f"write years with four digits, or give {flag('type', cells.name, 'date')} to accept"
    is_late = readings.under("day-first") >= as_number(date(FIRST_DOUBTFUL_YEAR, 1, 1))
    is_late[is_late] = list(map(has_doubtful_year, cells.texts.filter(is_late)))
    if is_late.any():
        raise cells.error(is_late, f"would be read as a date after 2000, not before; {fix} that")
    if has_order or not (is_short := cells.having(_SHORT_YEAR) & readings.is_readable).any():
        return
    parts = cells.texts.filter(is_short).str.extract_groups(_SHORT_YEAR).struct.unnest()
    first, middle, last = parts.cast(pl.Int32, strict=False)
    could_be_days = (last.is_between(1, 31) & (middle <= 12) & (first > 12)).fill_null(False)
    if could_be_days.all() and (last >= 28).any() and last.n_unique() > first.n_unique():
        raise cells.error(is_short, f"may have its year first; {fix} it as day-first")

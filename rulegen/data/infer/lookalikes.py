"""Cells that are not what they look like: codes such as `01234`, and numbers such as `<5`."""

import re
from dataclasses import replace
from decimal import Decimal

import numpy as np
import polars as pl

from rulegen.data.columns.distinct import Texts
from rulegen.data.columns.doubts import find_dashes
from rulegen.data.columns.notation import Readings
from rulegen.data.infer.screening import name_words
from rulegen.data.options import ReadOptions, flag
from rulegen.model.values import EXACT_INTEGERS, number_readings, shown, spelling, trimmed
from rulegen.support.display import and_text

_CENSORED = re.compile(r"(<=|>=|[<>≤≥])\s*(.+)")
_DIRECTIONS = {"<": -1, ">": 1}
_MOST_DECIMALS = 8


MANY_VALUES = 10  # more numbers than this are a quantity, not a set of labels

_OLDEST = 130  # ages need not fill their range
_CODE_WORDS = frozenset(("code", "icd", "icd9", "release", "ver", "version"))
_WHOLE = r"^\s*[-+]?[0-9]+\s*$"
# Numbers joined by dots that could be a date or a large number: `1.2.10` and `192.168.100.200`.
_DOTTED = r"^\s*(?:(?:[1-9]?[0-9]\.){2}[1-9]?[0-9]|(?:[12]?[0-9]{1,2}\.){3}[12]?[0-9]{1,2})\s*$"
_DOUBLE_ZERO, _PAST_ZERO_NINE = pl.Series(["00"]), pl.Series(["0:"])


def recode_shorthands(
    cells: Texts, readings: Readings, options: ReadOptions, notices: list[str]
) -> ReadOptions:
    """Fill in their values in `readings`, and give the options that would read them so again."""
    name, missing = cells.name, options.reading(cells.name).missing
    values = _read_censored(cells, readings, options.setting("decimal", name))
    dashes = np.flatnonzero(find_dashes(cells, readings, missing)).tolist()
    if (readings.values == 0).any():  # zero has its own spelling, so a dash is no value
        markers = tuple(dict.fromkeys(trimmed(cells.texts[place]) for place in dashes))
        readings.is_missing[dashes] = True
        own = (*options.missing.get(name, ()), *markers)
        options = replace(options, missing={**options.missing, name: own})
    else:
        values |= dict.fromkeys(dashes, "0")
    if not values:
        return options
    for place, value in values.items():
        readings.values[:, place], readings.is_missing[place] = float(value), False
    recodes = dict(sorted((trimmed(cells.texts[place]), value) for place, value in values.items()))
    spelt, told = next(iter(recodes)), [f"{shown(k)} as {value}" for k, value in recodes.items()]
    notices.append(
        f"{name!r}: read {and_text(told, 3)} ({flag('recode', name, f'{spelt}:NUMBER')} gives "
        f"another value, and {flag('missing', name, spelt)} none)"
    )
    recodes |= options.recode.get(name, {})
    return replace(options, recode={**options.recode, name: recodes})


def _read_censored(cells: Texts, readings: Readings, decimal: str | None) -> dict[int, str]:
    """By the place of each text such as `<5`: a number just beyond its limit, such as 4.9."""
    values = {}
    for place in np.flatnonzero(readings.is_stray).tolist():
        found = _CENSORED.fullmatch(trimmed(cells.texts[place]))
        limits = number_readings(found[2]) if found else {}
        if not decimal and readings.only.keys() == {","}:
            decimal = ","
        limit = limits.get(decimal or ".", next(iter(limits.values()), None))
        if found and limit is not None:
            step = Decimal(1).scaleb(-_count_decimals(readings, limit) - 1)
            values[place] = spelling(Decimal(repr(limit)) + _DIRECTIONS.get(found[1], 0) * step)
    return values


def _count_decimals(readings: Readings, limit: float) -> int:
    """How many the column and the limit are given to, so that no measured value lies between."""
    numbers = np.append(np.fmin(*readings.values)[readings.is_readable], limit)
    fitting = (n for n in range(_MOST_DECIMALS) if np.array_equal(numbers.round(n), numbers))
    return next(fitting, _MOST_DECIMALS)


def has_code_name(name: str) -> bool:
    return name_words(name)[-1] in _CODE_WORDS


def has_leading_zero(cells: pl.Series) -> pl.Series:
    return (cells >= _DOUBLE_ZERO) & (cells < _PAST_ZERO_NINE)  # faster than a pattern


def why_codes(cells: Texts, readings: Readings) -> str | None:
    """Why these texts would lose something by being read as numbers or dates."""
    is_readable = readings.is_readable

    def are_all(pattern: str) -> bool:
        first = cells.texts[int(is_readable.argmax())]  # spares most columns the search
        return bool(re.search(pattern, first) and cells.having(pattern)[is_readable].all())

    is_whole = is_readable & (readings.kind == "number" and are_all(_WHOLE))
    is_padded = is_whole & (is_whole.any() and cells.having(r"^\s*0[0-9]"))
    losses = {
        "may be a version or an address": is_readable & are_all(_DOTTED),
        "would lose its last zero": has_code_name(cells.name)
        and cells.having(r"^[0-9]+\.[0-9]+0$"),
        "has a leading zero": is_padded.any() and is_padded & (not _are_amounts(cells, readings)),
        "has more digits than a number keeps": is_whole
        & (abs(readings.values[0]) >= EXACT_INTEGERS),
    }
    loss = next((loss for loss, texts in losses.items() if np.any(texts)), None)
    return loss and f"{shown(cells.first(np.asarray(losses[loss]))[1])} {loss}"


def _are_amounts(cells: Texts, readings: Readings) -> bool:
    """Amounts are padded too. Unlike codes, they fill a short range, or pile up at 0."""
    numbers = readings.values[0][readings.is_readable]
    distinct = np.unique(numbers)
    if len(distinct) < len(numbers) or len(distinct) <= MANY_VALUES or has_code_name(cells.name):
        return False
    if distinct[-1] < max(_OLDEST, 2 * len(distinct)) and not cells.having("[0-9]{4}").any():
        return True
    counts = cells.counts[readings.is_readable]
    return bool(distinct[1] < 100 and counts[numbers == 0].sum() > 2 * counts[numbers != 0].max())

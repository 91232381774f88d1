"""Spellings that stand for a number: a laboratory's `<5`, and an accountant's dash for zero."""

import re
from dataclasses import replace
from decimal import Decimal

import numpy as np

from rulegen.data.columns.distinct import Texts
from rulegen.data.columns.doubts import find_dashes
from rulegen.data.columns.notation import Readings
from rulegen.data.options import ReadOptions, flag
from rulegen.model.values import number_readings, shown, spelling, trimmed
from rulegen.support.display import and_text

_CENSORED = re.compile(r"(<=|>=|[<>≤≥])\s*(.+)")
_DIRECTIONS = {"<": -1, ">": 1}
_MOST_DECIMALS = 8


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

"""Formulas on whole columns. They give just what `model.arithmetic` gives, to the last digit."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import reduce
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.data.encoded import as_number
from rulegen.model.arithmetic import (
    MILLIONTHS,
    MOST_TIE_SLACK,
    SNAPS_BELOW,
    TIE_SLACK,
    WHOLE_FROM,
    precision,
)
from rulegen.model.formulas import Call, Formula, Function, Name, names_used

_FIRST_DAY, _LAST_DAY = as_number(date.min), as_number(date.max)
_MAY_OVERFLOW = ("+", "-", "*", "/", "^", "sum", "round", "exp", "log")
_FEW_PLACES = 4  # with more, most rows are near a tie
_FEW_CUTS = 6  # beyond these, to look near each costs more than to snap every row


def compute_column(
    formula: Formula, values: Mapping[str, NDArray[Any]], height: int
) -> NDArray[Any]:
    """A float for each row, with NaN for missing. Never write to it."""
    with np.errstate(all="ignore"):
        return np.broadcast_to(_value(formula, values), height)


def compute_for_cuts(
    formula: Formula, values: Mapping[str, NDArray[Any]], height: int, cuts: Sequence[float]
) -> NDArray[Any]:
    """Numbers that compare with each of the cuts as those of `compute_column` do.

    Snapping moves a sum by under a millionth, so only the rows so near a cut are snapped.
    """
    if not (isinstance(formula, Call) and formula.function == "sum") or len(cuts) > _FEW_CUTS:
        return compute_column(formula, values, height)
    numbers, is_near = (
        compute_column(_unsnapped(formula), values, height),
        np.zeros(height, np.bool_),
    )
    for cut in cuts:
        is_near |= (numbers >= cut - 1 / MILLIONTHS) & (numbers <= cut + 1 / MILLIONTHS)
    if is_near.any():
        numbers = numbers.copy()
        compute_rows(formula, values, np.flatnonzero(is_near), numbers)
    return numbers


def compute_rows(
    formula: Formula, values: Mapping[str, NDArray[Any]], rows: NDArray[Any], into: NDArray[Any]
) -> None:
    operands = {name: values[name].take(rows) for name in names_used(formula)}
    into[rows] = compute_column(formula, operands, len(rows))


def finite(numbers: NDArray[Any]) -> NDArray[Any]:
    is_infinite = np.isinf(numbers)
    return np.where(is_infinite, np.nan, numbers) if is_infinite.any() else numbers


def snap_all(numbers: NDArray[Any], largest: Any, terms: int) -> NDArray[Any]:
    """`arithmetic.snap` on each. It works in place on two arrays, as memory sets its speed."""
    near = numbers * MILLIONTHS
    near += 0.5
    np.floor(near, near)
    near /= MILLIONTHS
    gaps = numbers - near
    np.abs(gaps, gaps)
    gaps *= precision(terms)
    snaps = gaps <= largest
    snaps &= np.abs(numbers, gaps) < SNAPS_BELOW
    return near if snaps.all() else np.where(snaps, near, numbers)


def _unsnapped(total: Call) -> Formula:
    return reduce(lambda left, right: Call("+", (left, right)), total.arguments)


def _round_sum(total: Call, places: float, values: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    """Only near a tie does it matter how the sum is snapped, or how ties are broken."""
    scale = 10.0**places
    scaled = _value(_unsnapped(total), values) * scale
    result: NDArray[Any] = np.rint(scaled)
    is_doubtful = np.abs(result) >= SNAPS_BELOW
    scaled -= result
    is_doubtful |= np.abs(scaled, scaled) >= 0.5 - scale / MILLIONTHS - MOST_TIE_SLACK
    result /= scale
    result += 0.0  # which turns -0 into 0
    if len(rows := np.flatnonzero(is_doubtful)):
        operands = {name: values[name].take(rows) for name in names_used(total)}
        result[rows] = _rounded(_value(total, operands), [places])
    return result


def _add_up(*terms: NDArray[Any]) -> NDArray[Any]:
    return snap_all(reduce(np.add, terms), reduce(np.maximum, map(np.abs, terms)), len(terms))


def _value(formula: Formula, values: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    """What is the same for every row is an array of one."""
    if isinstance(formula, Name):
        return values[formula.name].astype(np.float64, copy=False)
    match formula:
        case Call("round", (Call("sum") as total, float(places))) if 0 <= places <= _FEW_PLACES:
            return _round_sum(total, places, values)
    if isinstance(formula, Call):
        result: NDArray[Any] = _FUNCTIONS[formula.function](
            *(_value(argument, values) for argument in formula.arguments)
        )
        return finite(result) if formula.function in _MAY_OVERFLOW else result
    return np.array([as_number(formula)], np.float64)


def _power(base: Any, exponent: Any) -> Any:
    return np.where(np.isnan(base) | np.isnan(exponent), np.nan, np.float_power(base, exponent))


def _rounded(numbers: Any, places: Any = (0.0,)) -> Any:
    scale = 10.0 ** abs(float(places[0]))
    widen, narrow = (np.multiply, np.divide) if places[0] >= 0 else (np.divide, np.multiply)
    scaled = widen(np.abs(numbers), scale)
    whole = np.floor(scaled)
    fractions = scaled - whole
    is_up = fractions >= 0.5
    if places[0] > 0:
        near = np.flatnonzero((fractions >= 0.5 - MOST_TIE_SLACK) & ~is_up)
        is_up[near] = fractions[near] >= 0.5 - np.minimum(scaled[near] * TIE_SLACK, MOST_TIE_SLACK)
    whole += is_up
    result = np.copysign(narrow(whole, scale, whole), numbers, whole)
    result += 0.0
    np.copyto(result, numbers, where=scaled >= WHOLE_FROM)
    return result


def _shift(days: Any, more: Any) -> Any:
    shifted = days + more
    return np.where((shifted >= _FIRST_DAY) & (shifted <= _LAST_DAY), shifted, np.nan)


def _months_and_days(days: Any) -> tuple[Any, Any]:
    """For each date, the whole months since 1970, and the days since the start of its month."""
    is_known = ~np.isnan(days)
    months = np.where(is_known, days, 0).astype(np.int64).astype("M8[D]").astype("M8[M]")
    starts = months.astype("M8[D]").astype(np.int64)
    return np.where(is_known, months.astype(np.int64), np.nan), days - starts


def _whole_months(first: Any, last: Any) -> Any:
    (start, start_day), (end, end_day) = _months_and_days(first), _months_and_days(last)
    return np.trunc(end - start + (end_day - start_day) / 32) + 0.0


# NumPy's own exp, log and power can differ from Python's in the last digit; these do not.
_FUNCTIONS: dict[Function, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": _power,
    "sum": _add_up,
    "neg": lambda numbers: 0.0 - numbers,
    "min": lambda *columns: reduce(np.minimum, columns),
    "max": lambda *columns: reduce(np.maximum, columns),
    "abs": np.abs,
    "round": _rounded,
    "floor": lambda numbers: np.floor(numbers) + 0.0,
    "ceil": lambda numbers: np.ceil(numbers) + 0.0,
    "exp": lambda numbers: pl.Series(numbers).exp().to_numpy(),
    "log": lambda numbers: pl.Series(numbers).log().to_numpy(),
    "missing": lambda: np.array([np.nan]),
    "days": np.subtract,
    "shift": _shift,
    "year": lambda days: _months_and_days(days)[0] // 12 + 1970,
    "month": lambda days: _months_and_days(days)[0] % 12 + 1,
    "weekday": lambda days: (days - _FIRST_DAY) % 7 + 1,
    "years": lambda first, last: np.trunc(_whole_months(first, last) / 12) + 0.0,
    "months": _whole_months,
}

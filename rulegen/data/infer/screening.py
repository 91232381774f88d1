"""Columns that rules should not lean on: ids, near-ids and free text."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.columns.distinct import Texts
from rulegen.model.columns import Column

MAX_CATEGORIES = 200_000

_FEW_ROWS = 10  # in fewer, any column may well have no value twice
_ID_WORDS = frozenset(("id", "uuid", "guid", "identifier", "ssn", "iban"))
# These name an id on their own, and as a last word if the numbers leave few gaps.
_SERIAL_WORDS = frozenset(
    (
        "",
        "index",
        "idx",
        "key",
        "no",
        "nr",
        "num",
        "number",
        "obs",
        "record",
        "row",
        "rowid",
        "rownames",
        "ticket",
        "invoice",
    )
)
# A column that runs 1, 2, 3 counts the rows, unless its name says that it measures something.
_QUANTITIES = frozenset(
    ("age", "amount", "count", "day", "depth", "distance", "dose", "hour", "income", "length",
     "level", "minute", "month", "price", "score", "size", "t", "time", "value", "week", "x",
     "year")
)  # fmt: skip
_MANY_VALUES = 30
# An id has fewer rows than this for each value, on average. The limit rises with the signs that
# the column is one: its name, or a measurement that is fixed for each value.
_ROWS_OF_AN_ID, _ROWS_OF_A_NAMED_ID, _ROWS_OF_A_CASE = 4, 6, 30
_LONG_NUMBER = 10**8
_ROW_ID = "looks like a row id"


@lru_cache(maxsize=16)  # several checks in a row ask about one column
def name_words(name: str) -> tuple[str, ...]:
    if re.fullmatch(r"\(column [0-9]+\)|Unnamed: [0-9]+|__index_level_0__", name):
        return ("",)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple(re.findall(r"[^\W_]+", spaced.casefold())) or ("",)


def has_id_name(name: str) -> bool:
    words = name_words(name)
    return words[0] in _ID_WORDS or words[-1] in _ID_WORDS


def why_not_categories(column: Texts) -> str | None:
    """Why a column of text tells rows apart rather than sorting them into kinds."""
    distinct = len(column.texts)
    if distinct > MAX_CATEGORIES:
        return f"has {distinct:,} different values, over the limit of {MAX_CATEGORIES:,}"
    is_named = has_id_name(column.name)
    reason = (
        _why_id(column.counts, is_named) if distinct >= (4 if is_named else _FEW_ROWS) else None
    )
    if reason is None:
        return None
    is_prose = float(column.texts.str.count_matches(" ").to_numpy().mean()) >= 3
    return "looks like free text" if is_prose else reason


def why_not_numbers(name: str, values: NDArray[Any], is_only_input: bool) -> str | None:
    """Incomes are distinct too, so the name or the digits must also be those of an id."""
    rows, words = len(values), name_words(name)
    if rows < 4:
        return None
    is_named = has_id_name(name) or (len(words) == 1 and words[0] in _SERIAL_WORDS)
    is_serial = words[-1] in _SERIAL_WORDS
    if is_named or is_serial or np.fmax.reduce(values[:_MANY_VALUES]) >= _LONG_NUMBER:
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if 2 * counts.sum() < rows or _has_fractions(distinct):
            return None
        has_few_gaps = np.ptp(distinct) < 2 * rows and len(distinct) >= 0.9 * counts.sum()
        is_like_one = (is_serial and has_few_gaps) or _are_account_numbers(distinct)
        if is_named or (rows >= _FEW_ROWS and is_like_one):
            return _why_id(counts, has_id_name(name))
    return None if is_only_input else why_counts_rows(name, values, range(rows))


def why_counts_rows(name: str, values: NDArray[Any], places: range | NDArray[Any]) -> str | None:
    """Whether each value is its row's place in the table, counted from 0 or 1."""
    if len(values) < _FEW_ROWS or (first := values[0] - places[0]) not in (0, 1):
        return None
    if values[-1] != places[-1] + first:
        return None
    return None if _has_quantity_name(name) or (values - places != first).any() else _ROW_ID


def _has_fractions(values: NDArray[Any]) -> bool:
    return bool((np.floor(values) < values).any())


def _has_quantity_name(name: str) -> bool:
    return any(word.rstrip("s0123456789") in _QUANTITIES for word in name_words(name))


def _are_account_numbers(distinct: NDArray[Any]) -> bool:
    """Long and all of one length, as amounts are not; but so are Unix times, which start with 1."""
    least, most = (str(int(number)) for number in distinct[[0, -1]])
    is_unix_time = len(most) in (10, 13) and most[0] == "1"
    are_round = np.mean(distinct % 10 == 0) > 0.5
    return (
        distinct[0] >= _LONG_NUMBER and len(least) == len(most) and not (is_unix_time or are_round)
    )


def _why_id(counts: NDArray[Any], is_named: bool) -> str | None:
    """Why values with these numbers of rows would say little about a new row."""
    rows, distinct = int(counts.sum()), len(counts)
    if distinct == rows:
        return _ROW_ID
    if is_named and distinct >= 0.9 * rows:
        return "has a new value in nearly every row"
    if distinct < _MANY_VALUES or counts[counts >= _FEW_ROWS].sum() > rows / 5:
        return None
    # The share of rows that are alone with their value is the chance that a new row's is unseen.
    is_often_new = np.count_nonzero(counts == 1) >= rows / 5
    is_sparse = is_often_new or rows < distinct * (
        _ROWS_OF_A_NAMED_ID if is_named else _ROWS_OF_AN_ID
    )
    return f"is nearly an id, with {distinct:,} values in {rows:,} rows" if is_sparse else None


def may_name_cases(column: Column, codes: NDArray[Any]) -> bool:
    """Whether a column has so many categories, with so few rows each, that they could be people."""
    return len(column.categories) >= _MANY_VALUES and _are_mostly_few(
        np.bincount(codes[codes >= 0])
    )


def _are_mostly_few(counts: NDArray[Any]) -> bool:
    return bool(counts[counts < _ROWS_OF_A_CASE].sum() > 0.8 * counts.sum())


def _may_number_cases(column: Column, values: NDArray[Any]) -> bool:
    """Whether whole numbers could be those of people: named so, or given out one after another.

    An income is as fixed for a person as an id is, but leaves wide gaps.
    """
    if column.kind != "number" or column.reading.unit or _has_fractions(values[:_MANY_VALUES]):
        return False
    if not (is_named := has_id_name(column.name)):
        span = np.fmax.reduce(values) - np.fmin.reduce(values)
        if _has_quantity_name(column.name) or not 1 <= len(values) / (span + 1) < _ROWS_OF_A_CASE:
            return False
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not _MANY_VALUES <= len(distinct) <= counts.sum() / 2 or _has_fractions(distinct):
        return False
    has_few_gaps = np.mean(np.diff(distinct) == 1) > 2 / 3
    return bool(is_named or has_few_gaps) and _are_mostly_few(counts)


def why_names_cases(
    column: Column, codes: NDArray[Any], numbers: Mapping[str, NDArray[Any]]
) -> str | None:
    """A column names cases if some measurement is fixed for each of its values, as an age is."""
    if not (may_name_cases(column, codes) or _may_number_cases(column, codes)):
        return None
    rows = np.flatnonzero(codes >= 0)
    _, first, case = np.unique(codes[rows], return_index=True, return_inverse=True)
    is_repeat = first[case] != np.arange(len(rows))
    repeats, firsts = rows[is_repeat], rows[first[case[is_repeat]]]
    for name, values in numbers.items():
        now, before = values[repeats], values[firsts]
        if np.count_nonzero(now == before) > 0.9 * len(repeats):
            if column.is_numeric and _moves_smoothly(values[rows[first]]):
                continue  # it follows from the number, as inches do from centimetres
            _, alike = np.unique(now, return_counts=True)
            if alike.max() < len(now) / 5:  # or they would often agree by chance
                return (
                    f"looks like an id: each of its {len(first):,} values has few rows, "
                    f"and one {name!r}"
                )
    return None


def _moves_smoothly(values: NDArray[Any]) -> bool:
    """Whether neighbours are much nearer in rank than the third that chance would give."""
    ranks = np.searchsorted(np.sort(values), values)
    return bool(np.abs(np.diff(ranks)).mean() < len(values) / 5)


def repeats_share_target(values: NDArray[Any], labels: NDArray[Any]) -> bool:
    """Whether two rows with the same value have the same class far more often than by chance.

    The quarters of a quantity stand in for classes.
    """
    if labels.dtype.kind == "f":
        labels = np.searchsorted(np.quantile(labels, [0.25, 0.5, 0.75]), labels)
    is_known = values >= 0
    groups = np.unique(values[is_known], return_inverse=True)[1]
    labels = labels[is_known].astype(np.int64)
    sizes = np.bincount(groups)
    alike = np.unique(groups * (labels.max(initial=0) + 1) + labels, return_counts=True)[1]
    pairs, agreeing = (sizes * (sizes - 1)).sum() / 2, (alike * (alike - 1)).sum() / 2
    chance = float(((np.bincount(labels) / len(labels)) ** 2).sum())
    return bool(
        pairs >= _FEW_ROWS
        and agreeing > pairs * chance + 3 * np.sqrt(pairs * chance * (1 - chance))
    )

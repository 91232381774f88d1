"""A table as arrays: the form in which the engine and the learner take data."""

import hashlib
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from itertools import combinations, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.wild import find_wild
from rulegen.model.columns import Column
from rulegen.model.conditions import names_in
from rulegen.model.rulebase import RuleBase
from rulegen.model.stamps import trusted_measures
from rulegen.model.statements import LEARNED_NAME
from rulegen.support.arrays import Array

MISSING = -1
OTHER = -2  # present, but none of the column's categories

_EPOCH = date(1970, 1, 1)
_HASH_DIGITS = 12
_MOST_HASHES = 64  # that are tried on one table


def as_number(value: float | date | time) -> float:
    """A number as it is; a date as its days since 1970; a time as its seconds since midnight."""
    if isinstance(value, time):
        return (datetime.combine(date.min, value) - datetime.min).total_seconds()
    return float((value - _EPOCH).days) if isinstance(value, date) else value


def as_value(number: float, kind: str) -> float | date | time:
    """The reverse of `as_number`."""
    return as_date(number) if kind == "date" else as_time(number) if kind == "time" else number


def as_date(days: float) -> date:
    return _EPOCH + timedelta(days=days)


def as_time(seconds: float) -> time:
    return (datetime.min + timedelta(seconds=seconds)).time()


def is_blank(cells: NDArray[Any]) -> NDArray[np.bool_]:
    nothing: Any = None if cells.dtype.kind == "O" else MISSING
    blank: NDArray[np.bool_] = np.isnan(cells) if cells.dtype.kind == "f" else cells == nothing
    return blank


@dataclass(frozen=True)
class EncodedTable:
    """One array for each column.

    Numbers, dates and times are float64 (see `as_number`), with NaN for missing. Categories and
    text are signed integers: an index into that column's `categories`, `MISSING` or `OTHER`.
    """

    height: int
    columns: Mapping[str, Column]
    values: Mapping[str, NDArray[Any]]
    # For closed sets: column, then each value that was read as OTHER, then its number of rows.
    unseen: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    # For texts of which every spelling counts: codes that are equal where the texts are.
    identities: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    spellings: Sequence[str | None] = ()  # the text of each of those codes; MISSING is the last

    def spelt_out(self, name: str) -> tuple[NDArray[Any], Sequence[str | None]]:
        """For a text that was bound as `compared`: each row's code, and each code's spelling."""
        if self.columns[name].kind == "category":  # as a table for learning has every text
            return self.values[name], (*self.columns[name].categories, None, None)
        return self.identities[name], self.spellings

    def take(self, rows: NDArray[Any]) -> "EncodedTable":
        """The rows with these indices."""
        taken = {name: values[rows] for name, values in self.values.items()}
        identities = {name: codes[rows] for name, codes in self.identities.items()}
        return replace(self, height=len(rows), values=taken, identities=identities)


def is_training_table(base: RuleBase, table: EncodedTable, weights: Array | None = None) -> bool:
    """Whether the rules were learned from these rows, less those that learning leaves out."""
    labels = table.values[base.goal]
    if base.learned.get("rows") != str(np.count_nonzero(~is_blank(labels))):
        is_kept = np.ones(table.height, bool) if weights is None else weights > 0
        if table.columns[base.goal].is_numeric:
            is_kept[find_wild(labels)] = False
        table = table if is_kept.all() else table.take(np.flatnonzero(is_kept))
    is_same_size = base.learned.get("rows") == str(
        np.count_nonzero(~is_blank(table.values[base.goal]))
    )
    added = islice(_inputs_perhaps_added(base), _MOST_HASHES if is_same_size else 1)
    return any(base.learned.get("hash") == table_hash(base, table, names) for names in added)


def _inputs_perhaps_added(base: RuleBase) -> Iterator[tuple[str, ...]]:
    """Sets of inputs that a person may have put to use since the hash was taken, none first."""
    learned = {
        name
        for rule in base.rules
        if LEARNED_NAME.fullmatch(rule.name or "") and trusted_measures(rule, base.lets)
        for name in names_in(rule.condition)
    }
    learned.update(*(found.uses for found in base.lists_behind(learned & base.lists.keys())))
    others = tuple(name for name in base.inputs if name not in learned)
    undeclared = tuple(name for name in others if name not in base.declarations)
    yield from dict.fromkeys([(), others, undeclared])
    for number in range(1, len(others)):
        yield from combinations(others, number)


def table_hash(base: RuleBase, table: EncodedTable, without: Collection[str] = ()) -> str:
    """A hash of the labelled rows, in the columns that the rules use.

    It is of the values as read, so neither the file's format nor its other columns bear on it.
    """
    digest, labels = hashlib.sha256(), table.values[base.goal]
    is_labelled = ~is_blank(labels)
    for name in [
        base.goal,
        *sorted((n for n in base.inputs if n not in without), key=str.casefold),
    ]:
        values, column = table.values[name], table.columns[name]
        if not is_labelled.all():
            values = values[is_labelled]
        if column.is_numeric:  # with one spelling each for zero and for a blank
            digest.update(np.fmin(values + 0.0, np.inf).astype("<f8", copy=False).data)
        else:
            # Text that no rule names is read as OTHER, whatever the table knows of it.
            own = base.columns[name]
            is_free = own.kind == "text" and name != base.goal
            named = set(own.categories if is_free else column.categories)
            codes = [zlib.crc32(c.encode()) if c in named else 1 for c in column.categories]
            digest.update(np.array([*codes, 1, 0], "<u4")[values].data)
    return digest.hexdigest()[:_HASH_DIGITS]

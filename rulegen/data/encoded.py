"""A table as arrays: the form in which the engine and the learner take data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.model.columns import Column

MISSING = -1
OTHER = -2  # present, but none of the column's categories

_EPOCH = date(1970, 1, 1)


def as_number(value: float | date | time) -> float:
    """A number as it is; a date as its days since 1970; a time as its seconds since midnight."""
    if isinstance(value, time):
        return (datetime.combine(date.min, value) - datetime.min).total_seconds()
    return float((value - _EPOCH).days) if isinstance(value, date) else value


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

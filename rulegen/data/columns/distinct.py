"""Doing the work on a column once for each distinct value."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from rulegen.data.cells import Cells, Origin, RowNumbers
from rulegen.data.encoded import MISSING
from rulegen.data.formats.frames import as_texts
from rulegen.model.columns import FALSE, TRUE
from rulegen.model.values import shown
from rulegen.support.diagnostics import DataError

_FEW_ROWS = 1000  # for these a Python dictionary is fastest
_ROWS_FOR_THREADS = 20_000
_SAMPLE, _SLOTS, _CACHED_ROWS = 1 << 12, 1 << 13, 1 << 15
_SEED = int.from_bytes(os.urandom(7))  # so that no file can be made to collide

Item = TypeVar("Item")
Result = TypeVar("Result")


def each_column(work: Callable[[Item], Result], items: Sequence[Item], rows: int) -> list[Result]:
    """In order, on as many threads as Polars has if there are enough rows."""
    threads = min(pl.thread_pool_size(), len(items)) if rows >= _ROWS_FOR_THREADS else 1
    if threads < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def code_type(count: int) -> DTypeLike:
    return np.int8 if count < 1 << 7 else np.int16 if count < 1 << 15 else np.int32


def factorize(cells: pl.Series) -> tuple[pl.Series, NDArray[Any]]:
    """The distinct values as texts, in no set order, and each cell's place in them or `MISSING`."""
    if len(cells) <= _FEW_ROWS:
        keys = as_texts(cells).to_list()
        texts = [text for text in dict.fromkeys(keys) if text is not None]
        place_of = dict(zip(texts, range(len(texts)), strict=True)) | {None: MISSING}
        index = np.fromiter(map(place_of.__getitem__, keys), code_type(len(texts)), len(keys))
        return pl.Series(texts, dtype=pl.String), index
    if cells.dtype == pl.Boolean and not cells.has_nulls() and cells.any() and not cells.all():
        return pl.Series([FALSE, TRUE]), cells.to_numpy().view(np.int8)
    if len(cells) > 4 * _SAMPLE and len(common := cells.head(_SAMPLE).unique()) <= _SAMPLE // 8:
        return _by_common_values(cells, common)
    return _by_cast(cells)


def _by_cast(cells: pl.Series) -> tuple[pl.Series, NDArray[Any]]:
    texts = as_texts(cells)
    places = texts.cast(pl.Categorical(pl.Categories.random())).to_physical()
    index = (places.cast(pl.Int32).fill_null(MISSING) if places.has_nulls() else places).to_numpy()
    count = int(index.max()) + 1 if len(index) else 0
    row_of = np.empty(count + 1, np.uint32)  # MISSING goes to the last place
    row_of[index] = np.arange(len(index), dtype=np.uint32)
    return texts[row_of[:-1]], index.astype(code_type(count))


def _by_common_values(cells: pl.Series, common: pl.Series) -> tuple[pl.Series, NDArray[Any]]:
    """Knowing the usual values by their hashes is three times as fast as the cast."""
    texts, codes = _by_cast(common)
    known, hashes = _hashes(common), _hashes(cells)
    # An entry is a hash with its code mixed in, so mixing in the same hash leaves that code.
    entries = np.zeros(_SLOTS, np.int64)
    entries[known % _SLOTS] = known ^ (codes.astype(np.int64) - MISSING)
    index, strange = np.empty(len(cells), codes.dtype), []
    slots, found = np.empty((2, _CACHED_ROWS), np.int64)
    for start in range(0, len(cells), _CACHED_ROWS):
        size = len(part := hashes[start : start + _CACHED_ROWS])
        own = entries.take(
            np.bitwise_and(part, _SLOTS - 1, slots[:size]), out=found[:size], mode="wrap"
        )
        own ^= part
        index[start : start + size] = own
        if own.view(np.uint64).max() > len(texts):
            strange.append(start + np.flatnonzero(own.view(np.uint64) > len(texts)))
    index += MISSING
    if not strange:
        return texts, index
    others = np.concatenate(strange)
    texts, every = _by_cast(pl.concat([texts.extend_constant(None, 1), as_texts(cells[others])]))
    index[others] = MISSING
    index = _looked_up(every[: -len(others)], index)
    index[others] = every[-len(others) :]
    return texts, index


def _looked_up(table: NDArray[Any], index: NDArray[Any]) -> NDArray[Any]:
    """`table.take(index)`. From bytes to bytes, `translate` takes a third of the time."""
    if table.itemsize > 1 or index.itemsize > 1 or len(index) <= _FEW_ROWS:
        return table.take(index)
    by_byte = table.take(np.arange(256).astype(np.int8), mode="wrap").tobytes()
    return np.frombuffer(bytearray(index.data).translate(by_byte), table.dtype)


def _hashes(cells: pl.Series) -> NDArray[Any]:
    return cells.to_physical().hash(_SEED).to_numpy().view(np.int64)


@dataclass(frozen=True)
class Texts:
    """A column as its distinct texts, and for each row the place of its text or `MISSING`."""

    name: str
    texts: pl.Series
    index: NDArray[Any]
    origin: Origin
    row_numbers: RowNumbers

    @cached_property
    def counts(self) -> NDArray[Any]:
        """The number of rows with each text."""
        return np.bincount(self.index + 1, minlength=len(self.texts) + 1)[1:]

    def spread(self, values: NDArray[Any], missing: float) -> NDArray[Any]:
        """For each row, the one of `values` that belongs to its text."""
        return _looked_up(np.concatenate((values, np.array([missing], values.dtype))), self.index)

    def take(self, rows: NDArray[Any]) -> "Texts":
        numbers = np.asarray(self.row_numbers)[rows]
        taken = replace(self, index=self.index[rows], row_numbers=numbers)
        is_used = taken.counts > 0
        places = (np.cumsum(is_used) - 1).astype(self.index.dtype)
        return replace(taken, texts=self.texts.filter(is_used), index=taken.spread(places, MISSING))

    def having(self, pattern: str) -> NDArray[Any]:
        return self.texts.str.contains(pattern).to_numpy()

    def first(self, among: NDArray[Any]) -> tuple[int, str]:
        """The number of the first row that has one of these texts, and its text."""
        row = int(self.spread(among, False).argmax())
        return int(self.row_numbers[row]), self.texts[int(self.index[row])]

    def error(self, among: NDArray[Any], problem: str) -> DataError:
        row, text = self.first(among)
        return self.origin.error(f"{shown(text)} {problem}", row, self.name)


def texts_of(batch: Cells, name: str) -> Texts:
    return Texts(name, *factorize(batch.column(name)), batch.origin, batch.row_numbers)

"""`READ values` on a whole column: putting a value in place of each spelling that stands for it."""

from dataclasses import replace

import numpy as np
import polars as pl

from rulegen.data.cells import Cells, cells_of
from rulegen.data.columns.distinct import factorize
from rulegen.data.formats.frames import beside_texts, mark_decimal_points, widen_floats
from rulegen.model.columns import Reading
from rulegen.model.values import Recoding, is_plain_number


def recode_column(batch: Cells, name: str, reading: Reading, is_number: bool) -> Cells:
    """A batch with that column alone, which can then be read as any other."""
    if is_number and name in batch.origin.numbers_among_texts:
        cells = batch.column(name)
        if cells.dtype == pl.String or reading.decimal == ",":
            batch = _alone(batch, name, mark_decimal_points(cells.cast(pl.String), batch, name))
    if not reading.recodes:
        return batch
    cells = widen_floats(batch.column(name))
    recoding, scale = Recoding(reading.recodes, reading.decimal, reading.exact_case), 1
    if is_number and reading.unit == "%" and "%" in batch.origin.units.get(name, ()):
        # A sheet stores 9.99 for the code 999% that it shows.
        stored = {code / 100: value for code, value in recoding.by_number.items()}
        recoding.by_number, scale = stored | recoding.by_number, 100
    if is_number and cells.dtype.is_numeric():
        numbers = {code: float(value) / scale for code, value in recoding.by_number.items()}
        recoded = cells.cast(pl.Float64).replace(numbers)
    else:
        recoded = _recode_texts(cells, recoding, reading if is_number else None)
    return _alone(batch, name, recoded)


def _alone(batch: Cells, name: str, cells: pl.Series) -> Cells:
    origin = batch.origin
    if name in origin.fields:  # a field of a record is now a column of its own
        origin = replace(origin, fields={})
    return cells_of(pl.DataFrame({name: cells}), origin, batch.row_numbers)


def gives_numbers(reading: Reading) -> bool:
    return all(is_plain_number(value) for _, value in reading.recodes)


def _recode_texts(cells: pl.Series, recoding: Recoding, numbers: Reading | None) -> pl.Series:
    """With the reading of a column of `numbers`, values are spelt as its other cells are."""
    texts, index = factorize(cells)
    as_stored = float if cells.dtype.is_numeric() else str
    recoded = []
    for text in texts:
        value = recoding.find(as_stored(text)) if text else None
        if value is not None and numbers:
            value = beside_texts(float(value)).replace(".", numbers.decimal or ".")
            value += "%" if numbers.unit == "%" else ""
        recoded.append(text if value is None else value)
    # The code of a missing cell is -1, which takes the last of these.
    return pl.Series([*recoded, None], dtype=pl.String).gather(index.astype(np.int64))

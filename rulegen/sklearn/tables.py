"""scikit-learn's X, y and sample_weight as a table, under the names that rules use."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_array

from rulegen.data.cells import cells_of
from rulegen.data.tables import open_batches, open_table
from rulegen.exports.common import unused_name
from rulegen.learner.repeats import find_repeats
from rulegen.model.values import spelling
from rulegen.support.diagnostics import DataError

# Weights that would repeat the rows to more than this go to the learner as weights.
_MOST_REPEATED_ROWS = 100_000


def default_feature_names(count: int) -> list[str]:
    return [f"x{place}" for place in range(count)]


def class_names(classes: Iterable[object]) -> tuple[str, ...]:
    names = tuple(map(spelling, classes))
    if len(set(names)) < len(names):
        raise DataError(f"two of the classes are spelt alike: {', '.join(map(repr, names))}")
    return names


def as_frame(X: Any, names: list[str], wanted: Sequence[str] | None) -> pl.DataFrame:
    """The columns under these names, by position. Those that are not wanted may be left out."""
    places = [p for p, name in enumerate(names) if wanted is None or name in wanted or not p]
    if not hasattr(X, "columns"):
        return pl.DataFrame([_series(X[:, place]).alias(names[place]) for place in places])
    if hasattr(X, "iloc"):
        return next(open_batches(X.set_axis(names, axis="columns"), wanted=wanted))
    columns = next(open_batches(X)).get_columns()
    return pl.DataFrame([columns[place].alias(names[place]) for place in places])


def _series(cells: Any) -> pl.Series:
    """A column of objects, as a ColumnTransformer passes on, may hold numbers, text or dates."""
    if cells.dtype.kind != "O":
        return pl.Series(cells)
    values = [None if str(cell) in ("nan", "NaT", "<NA>") else cell for cell in cells.tolist()]
    if all(isinstance(value, str | date | None) for value in values):
        return pl.Series(values, strict=False)
    if any(isinstance(value, str) for value in values):
        return pl.Series([value if value is None else spelling(value) for value in values])
    return pl.Series(np.array(values, np.float64))


def training_rows(
    features: pl.DataFrame, labels: pl.Series, sample_weight: Any
) -> tuple[pl.DataFrame, str | None]:
    """The table to learn from, and the name of its weights if it has any.

    scikit-learn asks that neither the order of the rows nor writing repeats as weights can change
    a model. The learner holds rows out by position, so they are repeated and sorted here. The
    lightest row counts once, so that the scale of the weights cannot matter.
    """
    columns, name = [*features, labels], None
    rows = np.arange(len(labels))
    if sample_weight is not None:
        weights = _check_weights(sample_weight, len(labels))
        weights = weights / weights[weights > 0].min()
        if not (weights % 1).any() and weights.sum() <= max(_MOST_REPEATED_ROWS, len(labels)):
            rows = rows.repeat(weights.astype(np.intp))
        else:
            name = unused_name("weight", [column.name for column in columns])
            columns.append(pl.Series(name, weights))
            rows = rows[weights > 0]
    keys = pl.DataFrame([column.alias(str(place)) for place, column in enumerate(columns)])[rows]
    in_order = keys.with_columns(row=rows + 1).sort(*keys.columns, "row")
    numbers = in_order.drop_in_place("row")  # so that a message names the row as the user has it
    names = [column.name for column in columns]
    if name is None and labels.dtype.is_numeric() and _has_copies(in_order):
        # Copies would make a wild value look like a pattern, and let a line rest on one row.
        in_order = in_order.group_by(in_order.columns, maintain_order=True).len()
        numbers = numbers.gather(in_order["len"].cum_sum() - in_order["len"])
        names.append(name := unused_name("weight", names))
    table = open_table(pl.DataFrame([s.alias(n) for s, n in zip(in_order, names, strict=True)]))
    return cells_of(table, table.origin, numbers.to_numpy()), name


def _has_copies(table: pl.DataFrame) -> bool:
    """Whether rows repeat, and not merely because there are few ways to fill one."""
    if not table.is_duplicated().any():
        return False
    ranks = [column.rank("dense").fill_null(0).cast(pl.Int64).to_numpy() for column in table]
    return find_repeats(ranks, np.zeros(table.height, np.int16), None).original is not None


def _check_weights(sample_weight: Any, rows: int) -> Any:
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise DataError(f"sample_weight has the shape {weights.shape}, and there are {rows} rows")
    if (weights < 0).any():
        raise DataError("sample_weight cannot be negative")
    if not weights.any():
        raise DataError("sample_weight is zero for every row")
    return weights

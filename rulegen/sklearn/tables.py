"""scikit-learn's X, y and sample_weight as a table, under the names that rules use."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_array

from rulegen.data.tables import open_batches
from rulegen.exports.common import unused_name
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
    in_order = keys.sort(keys.columns)
    return pl.DataFrame([s.alias(c.name) for s, c in zip(in_order, columns, strict=True)]), name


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

"""A table written again, with each row's decision beside it."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile
from pathlib import Path
from typing import IO, Any

import polars as pl

from rulegen.api.ruleset import RuleSet
from rulegen.data.cells import find_columns
from rulegen.data.formats.writing import as_shown, keep_decimal_points, percent_columns, write_table
from rulegen.data.options import Source, read_options
from rulegen.data.tables import open_batches
from rulegen.engine.table.prediction import Predictions, Predictor
from rulegen.exports.common import result_names
from rulegen.support.diagnostics import DataError

_AS_A_SHEET_SHOWS = pl.col(pl.Float64).cast(pl.String).str.strip_suffix(".0")  # 7, not 7.0


def write_predictions(
    rules: RuleSet,
    source: Source,
    file: IO[bytes],
    form: str = "csv",
    *,
    on_missing: str = "default",
    columns: Sequence[str] | None = None,
    reason: bool = False,
    probability: object = None,
    raw: bool = False,
    keep_semicolons: bool = False,
    **reading: Any,
) -> list[str]:
    """The table's own columns, then those of `predict`, a batch at a time. Returns notices.

    With `keep_semicolons`, a CSV that had them opens again in the spreadsheet that saved it.
    """
    predictor = Predictor(rules.base, on_missing, columns, reason, probability)
    predictions = Predictions(predictor, source, read_options(**reading), every_column=True)
    added: dict[str, str] = {}
    batches = iter(predictions)
    first = next(batches)
    separator = ";" if keep_semicolons and first[0].origin.separator == ";" else ","
    numbers = _AS_A_SHEET_SHOWS
    if separator == ";" and not _has_decimal_points(first[0]):
        numbers = numbers.str.replace(".", ",", literal=True)

    with_commas = [name for name, c in predictor.plan.inputs.items() if c.reading.decimal == ","]
    comma_headers = find_columns(with_commas, first[0].columns, first[0].origin).values()

    def scored() -> Iterator[pl.DataFrame]:
        for batch, decisions in chain([first], batches):
            written = batch.origin.header
            own = written if len(set(written)) == batch.width else batch.columns
            added.update(zip(decisions.columns, result_names(decisions.columns, own), strict=True))
            cells = as_shown(batch, form) if batch.origin.is_workbook else pl.DataFrame(batch)
            cells = keep_decimal_points(cells, batch, comma_headers, form)
            if form not in ("parquet", "jsonl"):
                lists = pl.col(pl.List(pl.String))
                decisions = decisions.with_columns(lists.list.join("; ").replace("", None))
            if form in ("csv", "tsv"):
                decisions = decisions.with_columns(numbers)
            frame = cells.hstack(decisions.rename(lambda name: f"\0{name}"))
            frame.columns = [*own, *added.values()]
            yield frame

    percents = percent_columns(first[0])
    write_table(scored(), file, form, raw=raw, percents=percents, separator=separator)
    return predictions.notices() + [
        f"the table has a column {name!r} already, so ours is named {free!r}"
        for name, free in added.items()
        if free != name
    ]


def _has_decimal_points(batch: pl.DataFrame) -> bool:
    """As in `1.6`, and not in `1.600`, which may be a whole number."""
    found = pl.col(pl.String).str.contains(r"^-?\d+\.(\d\d?|\d{4,})$").any()
    return any(cells.item() for cells in pl.DataFrame(batch).select(found))


def holds_predictions(
    path: Path, rules: RuleSet, asked: Sequence[str] | None, data: str, **reading: Any
) -> bool:
    """Whether a file is a table that ends in the columns of `write_predictions`, and no more.

    Few columns that were `asked` for prove little, so the rules' inputs must come before them.
    If it has all the columns of `data` and others besides, someone may have added those.
    """
    try:
        first = next(open_batches(path, read_options(header_row=1)))
        if asked:
            find_columns(rules.inputs, first.columns, first.origin)
    except DataError:
        return False
    ours = {"prediction", "confidence", "rule", "needs", "reason", *rules.base.derivable}
    ours |= {f"{name}_rule" for name in rules.base.derivable}
    names = (re.sub("^(rulegen_)+", "", name) for name in reversed(first.columns))
    tail = list(takewhile(lambda name: name in ours or name.startswith("probability_"), names))
    usual = {"prediction", "rule", "needs"} if rules.base.sole_goal else {"needs"}
    # A column that is named as the goal may well be someone's labels.
    is_ours = set(tail) >= usual or bool(
        asked and set(tail) >= set(asked) != {rules.base.sole_goal}
    )
    if is_ours and Path(data).is_file():  # a pipe cannot be read twice
        given = set(next(open_batches(data, read_options(**reading))).columns)
        is_ours = not (given <= set(first.columns) and set(first.columns[: -len(tail)]) - given)
    return is_ours and not first.origin.notices  # such as one about other sheets

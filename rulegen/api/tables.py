"""Reading a table as rulegen does."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from rulegen.data.options import Source, read_options

if TYPE_CHECKING:
    import polars as pl

    # The types of the results, which callers take from here too.
    from rulegen.data.infer.training import TrainingTable as TrainingTable
    from rulegen.data.infer.typed_frame import ColumnReport as ColumnReport


class ReadingNotice(UserWarning):
    """Something that reading a table left out or merged, or that reading DMN took for an input."""


def read_table(source: Source, **reading: Any) -> "pl.DataFrame":
    """A file, or a table in memory, with its columns typed as learning types them.

    No column is left out. What the command line would note comes as a `ReadingNotice`.
    """
    from rulegen.data.infer.typed_frame import typed_frame

    frame, notices = typed_frame(source, read_options(**reading))
    for notice in notices:
        warnings.warn(notice, ReadingNotice, stacklevel=2)
    return frame


def describe_columns(source: Source, **reading: Any) -> "list[ColumnReport]":
    """Each column's name, its kind, and why learning would leave it out, if it would."""
    from rulegen.data.infer.typed_frame import column_reports

    return column_reports(source, read_options(**reading))


def read_for_learning(
    source: Source, target: str | None, ignore: Iterable[str], **reading: Any
) -> "TrainingTable":
    """The inputs and the target, as classes or as a quantity, that `learn` would find."""
    from rulegen.data.infer.training import training_table

    options = read_options(**reading)
    return training_table(source, target, options, ignore=ignore, classes_only=False)

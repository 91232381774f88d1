"""A table that is read once, and then typed for any number of rule files."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from rulegen.data.binding import bind
from rulegen.data.cells import find_columns, name_key
from rulegen.data.encoded import EncodedTable, is_blank
from rulegen.data.formats.frames import as_texts, holds_single_values
from rulegen.data.options import Source, read_options
from rulegen.data.tables import open_table
from rulegen.engine.metrics.evaluation import bind_labels, read_groups, read_weights
from rulegen.model.columns import Column
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import trimmed
from rulegen.plan.lowering import lower_rules
from rulegen.support.diagnostics import DataError

_ROWS_SAMPLED = 20_000
_SPARE_COLUMNS = 16  # typed columns kept beyond one for each that the table has


class Dataset:
    """`target` names the column of labels, if it is not named as the goal."""

    def __init__(self, source: Source, target: str | None, reading: dict[str, Any]) -> None:
        self.reading, self._options = reading, read_options(**reading)
        self._source, self._file_state = source, _state_of(source)
        self.cells = open_table(source, self._options.expecting([target] if target else ()))
        if not self.cells.height:
            raise self.cells.origin.error("the table has no rows")
        self.name = Path(self.cells.origin.name).name
        self._target = None if target is None else self.headers([target])[target]
        self._typed = lru_cache(self.cells.width + _SPARE_COLUMNS)(self._bind)
        self._together = lru_cache(2)(self._bind_together)
        self._labels = lru_cache(2)(self._bind_labels)

    @property
    def unchanged_file(self) -> Any:
        """The file that the table was read from, unless it has changed since."""
        is_unchanged = self._file_state and self._file_state == _state_of(self._source)
        return self._source if is_unchanged else None

    def headers(self, names: Sequence[str]) -> dict[str, str]:
        """The table's own spelling of each name. One that it lacks is an error."""
        return find_columns(names, self.cells.columns, self.cells.origin)

    def label_header(self, base: RuleBase) -> str | None:
        """The column that holds the true outcomes, if there is one."""
        if self._target is not None or base.sole_goal is None:
            return self._target
        taken = self.headers([*base.inputs]).values()
        key = name_key(base.goal)
        if not any(name_key(name) == key and name not in taken for name in self.cells.columns):
            return None
        return self.headers([*base.inputs, base.goal])[base.goal]

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(self.cells.origin.notices)

    def table_for(self, base: RuleBase, classes: Column | None = None) -> EncodedTable:
        """The inputs and, under the goal's name, the labels if any row has one.

        The labels' codes are those of `classes`, or of the goal, and go on for any others.
        """
        self.headers([*base.inputs])
        parts = [self._typed(column) for column in base.inputs.values()]
        compared = lower_rules(base).compared_texts
        texts = tuple(column for name, column in base.inputs.items() if name in compared)
        if (header := self.label_header(base)) is not None and lower_rules(base).is_measurable:
            parts += self._labels(
                replace(classes or base.columns[base.goal], name=base.goal), header
            )
        together = self._together(texts)
        return EncodedTable(
            self.cells.height,
            {name: column for part in parts for name, column in part.columns.items()},
            {name: values for part in parts for name, values in part.values.items()},
            {name: unseen for part in parts for name, unseen in part.unseen.items()},
            together.identities,
            together.spellings,
        )

    def weights_for(self, base: RuleBase, name: str | None = None) -> Any:
        """From the column named, or else from the one that the rules were learned with, if any."""
        return read_weights(base, self.cells, self._options, name)

    def groups_for(self, base: RuleBase) -> Any:
        """From the column that the rules were learned with, if the table has it."""
        return read_groups(base, self.cells, self._options)

    def reads(self, column: Column) -> bool:
        """Whether the table has this column, with cells of its type."""
        try:
            self._typed(column)
        except DataError:
            return False
        return True

    def commonest(self, name: str, at_most: int) -> list[str]:
        """The commonest values in a column's first rows. It has none if it holds numbers."""
        if name not in self.cells.columns or not holds_single_values(self.cells.schema[name]):
            return []
        texts = as_texts(self.cells.column(name).head(_ROWS_SAMPLED).drop_nulls())
        values = Counter(filter(None, map(trimmed, texts))).most_common(at_most)
        is_numeric = self.reads(Column(name, "number"))
        return [] if is_numeric else [value for value, _ in values]

    def _bind(self, column: Column) -> EncodedTable:
        return bind(self.cells, [column], self._options)

    def _bind_together(self, columns: tuple[Column, ...]) -> EncodedTable:
        names = [column.name for column in columns]
        return bind(self.cells, columns, self._options, compared=names)

    def _bind_labels(self, goal: Column, header: str) -> list[EncodedTable]:
        column = replace(goal, name=header)
        unseen = self._bind(column).unseen.get(header, {})
        labels = bind_labels(self.cells, column, self._options)
        values = labels.values[header]
        if is_blank(values).all():
            return []
        return [
            EncodedTable(
                labels.height,
                {goal.name: replace(labels.columns[header], name=goal.name)},
                {goal.name: values},
                {goal.name: unseen},
            )
        ]


def _state_of(source: Source) -> tuple[int, int] | None:
    if not isinstance(source, str | os.PathLike) or source == "-" or not Path(source).is_file():
        return None
    found = Path(source).stat()
    return found.st_size, found.st_mtime_ns

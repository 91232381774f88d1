"""Comparing a running export with the engine, on generated records and on the user's rows."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from rulegen.data.encoded import EncodedTable
from rulegen.data.options import NO_OPTIONS, ReadOptions, Source
from rulegen.data.tables import open_table
from rulegen.engine.table.unfamiliar import Unseen
from rulegen.exports.common import ExportError, units_text
from rulegen.exports.targets import Target
from rulegen.exports.verify import samples
from rulegen.exports.verify.running import (
    RUNNERS,
    TOLERANCE,
    Run,
    bind_inputs,
    decisions,
    row_column,
    runner,
)
from rulegen.model.rulebase import RuleBase
from rulegen.support.diagnostics import DataError
from rulegen.support.display import and_text, counted, printable

_EXAMPLES = 5


@dataclass(frozen=True)
class Disagreement:
    row: int | None  # counted from 1 in the user's table; None for a generated record
    record: dict[str, Any]
    engine: dict[str, Any]
    export: dict[str, Any]

    def __str__(self) -> str:
        facts = ", ".join(f"{name}={value!r}" for name, value in self.record.items())
        lines = [
            f"{'generated' if self.row is None else f'row {self.row:,}'}: {facts}",
            f"  engine: {self.engine}",
            f"  export: {self.export}",
        ]
        return "\n".join(map(printable, lines))


@dataclass(frozen=True)
class Verification:
    """It is true if the export agreed with the engine everywhere."""

    target: str
    engine: str
    generated: int
    rows: int
    disagreements: int
    examples: tuple[Disagreement, ...]
    notices: tuple[str, ...]  # about reading the user's table, or a flaw of the other engine
    # Inputs whose cells plain SQL would misread without stopping, as it does `NA` among numbers.
    unclean: tuple[str, ...] = ()

    @property
    def agrees(self) -> bool:
        return not (self.disagreements or self.unclean)

    def __bool__(self) -> bool:
        return self.agrees

    def __str__(self) -> str:
        tried = counted(self.generated, "generated record")
        tried += f" and {counted(self.rows, 'row')} of data" if self.rows else ""
        subject = f"the {self.target} export, run in {self.engine},"
        if self.agrees:
            return f"verified: {subject} agrees with the engine on {tried}"
        if not self.disagreements:
            names = and_text([*map(repr, self.unclean)])
            return f"not verified: {subject} agrees with the engine only if you convert {names}"
        times = counted(self.disagreements, "time")
        head = f"not verified: {subject} differs from the engine {times} in {tried}"
        return "\n".join([head, *map(str, self.examples)])

    def to_dict(self) -> dict[str, Any]:
        return {"agrees": self.agrees, **asdict(self), "examples": [*map(asdict, self.examples)]}


def verify(
    base: RuleBase,
    target: Target,
    source: Source | None = None,
    options: ReadOptions = NO_OPTIONS,
    database: str | None = None,
) -> Verification:
    trial = _Trial(base, target, runner(base, target, database))
    number, notices, rows = row_column(base, target), list[str](), 0
    unclean: tuple[str, ...] = ()
    frames = [*map(pl.DataFrame, samples.generated(base, number, target))]
    unreadable = [*map(pl.DataFrame, samples.unreadable(base, number, target))]
    if source is not None:
        cells = open_table(source, options)
        table = bind_inputs(base, cells, options)
        columns, converted = samples.as_stored(base, cells, table, number, target)
        trial.compare(pl.DataFrame(columns), table, is_numbered=True)
        notices, rows = [*cells.origin.notices, *Unseen().add(table).notices()], table.height
        unclean = tuple(converted) if target.plain else ()
        if converted and target.to not in ("json", "yaml"):
            units = units_text(base.inputs[name] for name in converted)
            values = f"typed values, with {units}" if units else "typed values"
            notices.append(
                f"the export cannot read the notation of {and_text([*map(repr, converted)])}, so "
                f"it was given {values}: convert them likewise when you load the table"
            )
    for frame in frames:
        trial.compare(frame, bind_inputs(base, frame))
    for frame in unreadable:
        trial.expect_error(frame)
    if trial.disagreements and target.to == "dmn":
        notices.append(
            "pyDMNrules can fail a sound model: it computes in floating point, so it rounds 1.005 "
            "to 1.00, where a decimal engine and the rules give 1.01"
        )
    generated, engine = sum(map(len, frames + unreadable)), RUNNERS[target.name].engine
    found = trial.disagreements, tuple(trial.examples)
    return Verification(target.name, engine, generated, rows, *found, tuple(notices), unclean)


class _Trial:
    def __init__(self, base: RuleBase, target: Target, run: Run) -> None:
        self._base, self._run, self._results = base, run, target.results(base)
        self.disagreements = 0
        self.examples: list[Disagreement] = []

    def compare(self, frame: pl.DataFrame, table: EncodedTable, is_numbered: bool = False) -> None:
        pairs = zip(decisions(self._base, table, self._results), self._run(frame), strict=True)
        for row, (expected, found) in enumerate(pairs):
            if not _agree(expected, found):
                self._add(frame, row, is_numbered, self._named(expected), found)

    def expect_error(self, frame: pl.DataFrame) -> None:
        with suppress(ExportError, DataError):
            self._add(frame, 0, False, {"error": "unreadable"}, self._run(frame)[0])

    def _named(self, values: Sequence[Any]) -> dict[str, Any]:
        keys = (r.name if r.role.startswith("output") else r.role for r in self._results)
        return dict(zip(keys, values, strict=True))

    def _add(
        self, frame: pl.DataFrame, row: int, is_numbered: bool, engine: Any, export: Sequence[Any]
    ) -> None:
        self.disagreements += 1
        if len(self.examples) < _EXAMPLES:
            _, *cells = frame.row(row, named=True).items()
            record = {name: "NaN" if value != value else value for name, value in cells}
            place = row + 1 if is_numbered else None
            self.examples.append(Disagreement(place, record, engine, self._named(export)))


def _agree(expected: Sequence[Any], found: Sequence[Any]) -> bool:
    return expected == found or all(
        one == other
        or (type(one) is type(other) is float and math.isclose(one, other, rel_tol=TOLERANCE))
        for one, other in zip(expected, found, strict=True)
    )

"""Counting in the cluster. Only the totals come back, and `engine.metrics` makes the figures."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, Row, functions

from rulegen.engine.metrics.counts import Counts
from rulegen.engine.metrics.evaluation import MAX_FOREIGN_LABELS
from rulegen.exports.sql.translation import Translation
from rulegen.model.columns import Column
from rulegen.plan.steps import ALWAYS, Collection, FirstMatch, Sum
from rulegen.spark.frames import Cells, array, literal
from rulegen.support.diagnostics import DataError


class ByLabel(NamedTuple):
    """For each branch of a step, rows or their weight by label."""

    matched: list[Counter[str | None]]
    decided: list[Counter[str | None]]  # as in `Counts`

    def counts(self, step: FirstMatch | Sum | Collection) -> Counts:
        matched = [found.total() - found[None] for found in self.matched]
        correct = [
            found[str(b.value)] for found, b in zip(self.matched, step.branches, strict=True)
        ]
        return Counts(matched, correct, self.decided)


@contextmanager
def data_errors() -> Iterator[None]:
    """Turn the errors that our SQL raises about a cell into DataError."""
    try:
        yield
    except PySparkException as error:
        if error.getCondition() != "USER_RAISED_EXCEPTION":
            raise
        raise DataError((error.getMessageParameters() or {})["errorMessage"]) from None


def total_by(frame: DataFrame, keys: Sequence[str], totals: Sequence[str]) -> DataFrame:
    """A row of keys and totals, all given in SQL, for each group."""
    named = [functions.expr(sql).alias(f"k{place}") for place, sql in enumerate(keys)]
    sums = [functions.expr(sql).alias(f"t{place}") for place, sql in enumerate(totals)]
    return frame.groupBy(*named).agg(*sums)


def by_label(groups: DataFrame, target: str, classes: int = 0, each: int = 1) -> list[Row]:
    """Groups whose first key is a label. A column of ids would make as many as there are rows."""
    most = classes + MAX_FOREIGN_LABELS
    with data_errors():
        rows = groups.limit((most + 1) * each + 1).collect()
    if len({row[0] for row in rows} - {None}) > most:
        raise DataError(
            f"{target!r} has over {MAX_FOREIGN_LABELS:,} different values: "
            "name the column of labels with target="
        )
    if all(row[0] is None for row in rows):
        raise DataError(f"no row has a label in {target!r}")
    return rows


def weight_of(cells: Cells, name: str | None, sql: Translation) -> str:
    if name is None:
        return "1D"
    weight = cells.read(Column(name, "number"), sql)
    message = literal(f"every weight in {name!r} must be a number, 0 or more")
    return f"IF({weight} >= 0, {weight}, RAISE_ERROR({message}))"


def tally(
    cells: Cells,
    sql: Translation,
    step: FirstMatch | Sum | Collection,
    target: Column,
    label: str,
    weight: str,
    tests: Mapping[str, str],
    abstaining: str = "FALSE",
) -> tuple[ByLabel, ByLabel, ByLabel, Counter[str]]:
    """In one pass: the rows, their weight, its squares, and the rows that pass each of `tests`."""
    branches, size, add = step.branches, len(step.branches), sql.stages.add
    taken = sql.taken(step) if isinstance(step, FirstMatch) else None
    matches = []
    for n, branch in enumerate(branches, 1):
        is_default = taken and branch.when is ALWAYS  # it matches the rows that reach it
        test = f"{taken} = {n}" if is_default else sql.condition(branch.when)
        matches.append(f"IF({test}, {n}, NULL)")
    # A row for each branch that holds, and one for that which decides, with its number negated:
    # far less for Spark to plan than a total for each rule.
    decided = f"-IF({abstaining}, {size + 2}, COALESCE(NULLIF({taken or 0}, 0), {size + 1}))"
    numbers = add("numbers", f"ARRAY_COMPACT({array([*matches, decided])})")
    kept = [add("kept", value) for value in (label, weight, *tests.values())]
    # A plain EXPLODE makes Spark infer a filter, which would test every rule a second time.
    pairs = cells.project(sql).selectExpr(*kept, f"EXPLODE_OUTER({numbers}) AS number")
    totals = [*weight_totals(kept[1]), *(f"COUNT_IF({test})" for test in kept[2:])]
    groups = total_by(pairs, [kept[0], "number"], totals)

    passed, slots = Counter[str](), size + (2 if taken else 1)
    rows, weights, squares = counts = [
        ByLabel([Counter() for _ in range(size)], [Counter() for _ in range(slots)])
        for _ in range(3)
    ]
    for name, n, *sums in by_label(groups, target.name, len(target.categories), size + slots):
        for found, total in zip(counts, sums, strict=False):
            (found.matched if n > 0 else found.decided)[abs(n) - 1][name] = total
        if n < 0:
            passed.update(dict(zip(tests, sums[len(counts) :], strict=True)))
    if taken is None:  # each branch of a sum or a list decides all that it matches
        for found in counts:
            found.decided[:-1] = found.matched
    return rows, weights, squares, passed


def weight_totals(weight: str) -> list[str]:
    return ["COUNT(*)", f"SUM({weight})", f"SUM(POWER({weight}, 2))"]

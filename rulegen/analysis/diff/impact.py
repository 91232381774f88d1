"""Which rows of a table two rule bases decide differently, and through which rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.analysis.check.findings import outcome_text
from rulegen.analysis.results import plain
from rulegen.data.encoded import MISSING, OTHER, EncodedTable
from rulegen.engine.metrics.aim import referrals_of
from rulegen.engine.metrics.quantities import QuantityEvaluation, figure
from rulegen.engine.table.running import runs
from rulegen.language.spelling import format_name
from rulegen.model.columns import Column
from rulegen.model.rulebase import RuleBase
from rulegen.plan.lowering import lower_rules
from rulegen.support.display import counted, printable, text_table

_FLOWS_SHOWN = 30
_ROWS_SHOWN = 4


@dataclass(frozen=True)
class Flow:
    """The rows that went from one decider to another with a different outcome, in the same way."""

    old_rule: str | None
    old_outcome: str | None
    new_rule: str | None
    new_outcome: str | None
    through: tuple[str, ...]  # the conclusions along the chain that changed, on each of these rows
    rows: tuple[int, ...] = field(repr=False)  # as a spreadsheet numbers them
    fixed: int | None  # with labels: now right, and wrong before
    broken: int | None


@dataclass(frozen=True)
class Shift:
    """The rows on which an output, or a goal that is a number, has another value."""

    name: str
    rows: tuple[int, ...] = field(repr=False)
    least: float | None = None  # of new minus old, where both are numbers
    mean: float | None = None
    most: float | None = None
    missing: int = 0  # beside those three: the rows that they leave out, where one value is missing

    def __str__(self) -> str:
        line = f"{format_name(self.name)} changes on {counted(len(self.rows), 'row')}"
        if self.least is not None and self.mean is not None and self.most is not None:
            least, mean, most = map(_change_text, (self.least, self.mean, self.most))
            line += f", by {least}" if least == most else f", by {least} to {most} (mean {mean})"
            line += f", or on {self.missing:,} of them to or from missing" if self.missing else ""
        return printable(f"{line}; for example {_examples(self.rows)}.")


@dataclass(frozen=True)
class Impact:
    rows: int
    changed: int  # the rows whose outcome changes; with no goal, any result
    flows: tuple[Flow, ...]  # the largest first; only where the goal is a category
    shifts: tuple[Shift, ...]
    old_accuracy: float | None = None  # with labels
    new_accuracy: float | None = None
    old_mae: float | None = None  # in their place, for a number
    new_mae: float | None = None
    old_rmse: float | None = None
    new_rmse: float | None = None
    is_weighted: bool = False  # whether those six are

    def __str__(self) -> str:
        share = f" ({self.changed / self.rows:.2%})" if self.changed else ""
        lines = [f"The outcome changes on {self.changed:,} of {counted(self.rows, 'row')}{share}."]
        weighted = ", by the rows' weights" if self.is_weighted else ""
        if self.old_accuracy is not None and self.new_accuracy is not None:
            gain = 100 * (self.new_accuracy - self.old_accuracy)
            figures = f"{self.old_accuracy:.2%} to {self.new_accuracy:.2%} ({gain:+.2f} points)"
            lines.append(f"Accuracy goes from {figures}{weighted}.")
        if self.old_mae is not None and self.new_mae is not None:
            mae = f"{figure(self.old_mae)} to {figure(self.new_mae)}"
            rmse = f"{figure(self.old_rmse)} to {figure(self.new_rmse)}"
            lines.append(
                f"The mean absolute error goes from {mae}, and RMSE from {rmse}{weighted}."
            )
        lines += map(str, self.shifts)
        if self.flows:
            lines += ["", text_table(self._table(), left=3)]
        if rest := self.flows[_FLOWS_SHOWN:]:
            lines.append(f"and {counted(len(rest), 'smaller group')}; --json lists every row")
        return "\n".join(lines)

    def _table(self) -> Iterator[tuple[str, ...]]:
        width = 4 if self.old_accuracy is None else 6
        yield ("old", "new", "for example", "rows", "fixed", "broken")[:width]
        for flow in self.flows[:_FLOWS_SHOWN]:
            old = outcome_text(flow.old_outcome, flow.old_rule)
            new = outcome_text(flow.new_outcome, flow.new_rule)
            new += f" through {', '.join(flow.through)}" if flow.through else ""
            counts = (f"{count or 0:,}" for count in (len(flow.rows), flow.fixed, flow.broken))
            yield (old, new, _examples(flow.rows), *counts)[:width]

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))


def _change_text(change: float) -> str:
    """To four digits, or to the penny where that takes more."""
    return f"{change:+.4g}" if abs(change) < 100 else f"{change:+,.2f}".removesuffix(".00")


def _examples(rows: Sequence[int]) -> str:
    return f"row {', '.join(map(str, rows[:_ROWS_SHOWN]))}"


def joint_column(old: RuleBase, new: RuleBase, old_name: str, new_name: str) -> Column:
    """A conclusion's column with the categories that it has in either base."""
    column = old.columns[old_name]
    categories = dict.fromkeys([*column.categories, *new.columns[new_name].categories])
    return Column(old_name, "category", tuple(categories), column.reading)


def differing(
    old: Column, before: NDArray[Any], new: Column, after: NDArray[Any]
) -> NDArray[np.bool_]:
    """The rows on which two steps differ, given their values as `Run.values` has them."""
    if old.kind != new.kind:
        if old.is_numeric and new.is_numeric:  # a date is held as a number, but equals none
            return np.asarray(np.isfinite(before) | np.isfinite(after))
        return np.asarray(_as_objects(old, before) != _as_objects(new, after))
    if old.kind == "category":
        before = _recode(before, old, new)
    both_missing = old.is_numeric and np.isnan(before) & np.isnan(after)
    return np.asarray((before != after) & np.logical_not(both_missing))


def _as_objects(column: Column, values: NDArray[Any]) -> NDArray[Any]:
    """In the form that text has: spelt out, with None for missing."""
    if column.kind == "category":
        return np.array([*column.categories, None], object).take(values)
    if column.is_numeric:
        return np.where(np.isnan(values), np.array(None), values)
    return values


def _recode(codes: NDArray[Any], own: Column, other: Column) -> NDArray[Any]:
    places = {category: code for code, category in enumerate(other.categories)}
    return np.array([*(places.get(c, OTHER) for c in own.categories), MISSING]).take(codes)


class _Results:
    """What one file makes of each row."""

    def __init__(self, base: RuleBase, table: EncodedTable) -> None:
        self.base, self.plan = base, lower_rules(base)
        goal, values, taken = self.plan.goal or "", [], []
        for run in runs(self.plan, table):
            values.append({name: run.whole_values(name) for name in self.plan.steps})
            taken.append(run.taken.get(goal, np.zeros(run.height, np.int32)))
        self.values = {name: np.concatenate([part[name] for part in values]) for name in values[0]}
        self.taken = np.concatenate(taken, dtype=np.int32)  # the goal's branch

    def codes(self, name: str, column: Column) -> NDArray[Any]:
        """A category's values as codes of the `joint_column`."""
        return _recode(self.values[name], self.plan.columns[name], column)

    def decision(self, row: int) -> tuple[str | None, str | None]:
        """The rule and its category."""
        goal, place = self.base.lists[self.base.goal], self.taken[row]
        if place == len(goal.deciders):
            return None, None
        code, categories = self.values[goal.name][row], self.plan.columns[goal.name].categories
        return goal.labels[place], None if code == MISSING else categories[code]


def impact(
    old: RuleBase,
    new: RuleBase,
    tables: tuple[EncodedTable, EncodedTable],
    labels: NDArray[Any] | None,
    row_numbers: Sequence[int] | NDArray[Any],
    weights: NDArray[Any] | None = None,
) -> Impact:
    """`tables` are the rows as each base reads them. Labels are numbers, or joint codes."""
    was, now, numbers = _Results(old, tables[0]), _Results(new, tables[1]), np.asarray(row_numbers)
    differs = {
        name: _rows_that_differ(was, now, name, name) for name in now.values if name in was.values
    }
    results = [name for name in now.plan.results if name in was.plan.results]
    kinds = {base.columns[base.goal].kind if base.sole_goal else None for base in (old, new)}
    shown = (name for name in results if kinds != {"category"} or name != new.goal)
    shifts = tuple(_shift(was, now, n, differs[n], numbers) for n in shown if differs[n].any())
    changed = np.zeros(len(numbers), np.bool_)
    if None in kinds:
        for name in results:
            changed |= differs[name]
    elif old.goal == new.goal:
        changed = differs[new.goal]
    else:
        changed = _rows_that_differ(was, now, old.goal, new.goal)
    found = Impact(len(numbers), int(changed.sum()), (), shifts, is_weighted=weights is not None)
    weights = np.ones(len(numbers)) if weights is None else weights
    if kinds == {"number"} and labels is not None:
        (old_mae, old_rmse), (new_mae, new_rmse) = (_errors(r, labels, weights) for r in (was, now))
        return replace(
            found, old_mae=old_mae, new_mae=new_mae, old_rmse=old_rmse, new_rmse=new_rmse
        )
    if kinds != {"category"}:
        return found
    rights = None
    if labels is not None and (labels != MISSING).any():
        column = joint_column(old, new, old.goal, new.goal)
        verdicts = [_verdicts(r, column, labels) for r in (was, now)]
        before, after = (_mean(is_right, weights, is_judged) for is_right, is_judged in verdicts)
        is_judged_twice = verdicts[0][1] & verdicts[1][1]
        rights = [is_right & is_judged_twice for is_right, _ in verdicts]
        found = replace(found, old_accuracy=before, new_accuracy=after)
    steps = [step.name for step in new.lists_behind([new.goal])[:-1] if step.name in differs]
    flows = []
    for rows in _groups(
        np.flatnonzero(changed), was.taken, now.taken, *(differs[n] for n in steps)
    ):
        broken, fixed = (int(right[rows].sum()) for right in rights) if rights else (None, None)
        sides = was.decision(rows[0]) + now.decision(rows[0])
        through = tuple(name for name in steps if differs[name][rows[0]])
        flows.append(Flow(*sides, through, tuple(numbers[rows].tolist()), fixed, broken))
    return replace(found, flows=tuple(sorted(flows, key=lambda flow: -len(flow.rows))))


def _rows_that_differ(
    was: _Results, now: _Results, old_name: str, new_name: str
) -> NDArray[np.bool_]:
    old, new = was.plan.columns[old_name], now.plan.columns[new_name]
    return differing(old, was.values[old_name], new, now.values[new_name])


def _shift(
    was: _Results, now: _Results, name: str, differs: NDArray[np.bool_], numbers: NDArray[Any]
) -> Shift:
    rows = tuple(numbers[differs].tolist())
    old, new = was.plan.columns[name], now.plan.columns[name]
    if old.is_numeric and old.kind == new.kind:
        with np.errstate(over="ignore"):
            change = now.values[name][differs] - was.values[name][differs]
        missing = int(np.isnan(change).sum())
        if len(change := change[np.isfinite(change)]):
            least, mean, most = map(float, (change.min(), change.mean(), change.max()))
            return Shift(name, rows, least, mean, most, missing)
    return Shift(name, rows)


def _verdicts(
    results: _Results, column: Column, labels: NDArray[Any]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The rows that are right, and those that are judged. A referred row is not."""
    given = results.codes(results.base.goal, column)
    referrals = np.flatnonzero(np.isin(column.categories, [*referrals_of(results.base)]))
    is_judged = (labels != MISSING) & ~np.isin(given, np.setdiff1d(referrals, labels))
    return given == labels, is_judged


def _errors(
    results: _Results, labels: NDArray[Any], weights: NDArray[Any]
) -> tuple[float | None, float | None]:
    """The mean absolute error, and the root mean squared error."""
    goal, known = results.base.goal, np.isfinite(labels)
    found = QuantityEvaluation.of(goal, labels[known], results.values[goal][known], weights[known])
    return found.mae, found.rmse


def _mean(values: NDArray[Any], weights: NDArray[Any], among: NDArray[np.bool_]) -> float | None:
    if not weights[among].any():
        return None
    return float(np.average(values[among], weights=weights[among]))


def _groups(rows: NDArray[Any], *keys: NDArray[Any]) -> list[NDArray[Any]]:
    """The rows, split into those that agree on every key."""
    rows = rows[np.lexsort([key[rows] for key in reversed(keys)])]
    starts = np.flatnonzero(np.any([np.diff(key[rows]) for key in keys], axis=0)) + 1
    return np.split(rows, starts) if len(rows) else []

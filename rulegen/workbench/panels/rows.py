"""Choosing rows of the table, and a page of them as the user wrote them."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.analysis.diff.impact import differing
from rulegen.api.dataset import Dataset
from rulegen.data.formats.frames import as_texts, holds_single_values
from rulegen.model.conditions import each_test, names_in
from rulegen.model.rulebase import RuleBase, RuleList
from rulegen.reporting.tally import Tally
from rulegen.workbench.panels import Page, View, render

_ROWS_A_PAGE = 20
_MOST_COLUMNS = 40
_MOST_STEPS = 8


class Change(NamedTuple):
    """The rows on which a result differs from that of the saved file."""

    rows: NDArray[Any]
    in_goal: NDArray[np.bool_]  # for each of them: whether the goal is among the results that do
    fixed: int
    broken: int
    gone: list[str]  # the results that only the saved file gives; any changes every row
    new: list[str]  # likewise


class Row(NamedTuple):
    place: int
    number: int  # as a spreadsheet shows it
    error: float  # see `Tally.errors`
    label: str | None
    cells: tuple[str | None, ...]


class RowTable(NamedTuple):
    page: Page
    errors: int
    label_header: str | None
    steps: list[str]  # the goal, the outputs, and other names that the rules give a value
    headers: list[str]
    tested: int  # so many of the first columns are those that the rule or the edit is about
    further_columns: int
    rows: list[Row]


def find_change(saved: Tally, now: Tally) -> Change:
    def differs(old: str, new: str) -> NDArray[np.bool_]:
        was, column = saved.plan.columns[old], now.plan.columns[new]
        return differing(was, saved.values[old], column, now.values[new])

    in_goal = np.zeros(now.table.height, np.bool_)
    if saved.goal and now.goal:
        in_goal = differs(saved.goal, now.goal)
    outputs = (differs(name, name) for name in now.plan.outputs if name in saved.values)
    gone = [name for name in saved.plan.results if name not in now.plan.results]
    new = [name for name in now.plan.results if name not in saved.plan.results]
    rows = np.flatnonzero(np.logical_or.reduce([in_goal, *outputs]) | bool(gone or new))
    before, after = (tally.errors(np.flatnonzero(in_goal)) for tally in (saved, now))
    fixed = int(np.count_nonzero((before > 0) & (after == 0)))
    broken = int(np.count_nonzero((before == 0) & (after > 0)))
    return Change(rows, in_goal[rows], fixed, broken, gone, new)


def changed_rows_panel(
    dataset: Dataset, now: Tally, saved: Tally | None, changed: Change | None, view: View
) -> str:
    table = None
    if saved and changed:
        tested = _edited_names(saved.base, now.base) if len(changed.rows) else ()
        table = _row_table(dataset, now, changed.rows, view, tested, changed.in_goal)
    return render("rows.html", table=table, view=view, tally=now, saved=saved, own=None, rule=None)


def rule_rows_panel(dataset: Dataset, tally: Tally, found: RuleList, view: View) -> str:
    """The rows that a rule decides or adds to, or those that it loses to earlier rules."""
    place = len(found.labels) if view.rule is None else found.labels.index(view.rule)
    rule = own = None
    if view.rule is not None:
        rule, own = found.deciders[place], tally.figures[found.name][place]
    if found.name not in tally.taken:
        mask = tally.matches(found.name, place) if own else np.zeros(0, np.bool_)
    else:
        mask = tally.taken[found.name] == place
        if view.taken and place < len(found.rules):
            mask = tally.matches(found.name, place) & ~mask
    tested = [name for one in found.rules[place : place + 1] for name in names_in(one.condition)]
    table = _row_table(dataset, tally, np.flatnonzero(mask), view, tested)
    return render("rows.html", table=table, view=view, tally=tally, saved=None, own=own, rule=rule)


def _edited_names(saved: RuleBase, now: RuleBase) -> list[str]:
    """The names whose tests differ, which are the ones to look at in a row that changed."""
    old, new = (
        Counter(test for rule in base.rules for test in each_test(rule.condition))
        for base in (saved, now)
    )
    return list(
        dict.fromkeys(name for test in (new - old) + (old - new) for name in names_in(test))
    )


def _row_table(
    dataset: Dataset,
    tally: Tally,
    rows: NDArray[Any],
    view: View,
    tested: Iterable[str],
    come_first: NDArray[np.bool_] | None = None,
) -> RowTable:
    """One page of these rows: the errors, the largest first; those not judged; the rest."""
    page, errors = Page.near(view.rows_from, _ROWS_A_PAGE, len(rows)), tally.errors(rows)
    keys = [-np.nan_to_num(errors, nan=np.finfo(float).tiny)]
    order = np.lexsort(keys if come_first is None else [*keys, ~come_first])
    order = order[page.start : page.stop]
    shown, cells = rows[order], dataset.cells

    label_header = None if tally.labels is None else dataset.label_header(tally.base)
    inputs = dataset.headers([*tally.base.inputs])
    first = [inputs[name] for name in tested if name in inputs]
    plain = (name for name, dtype in cells.schema.items() if holds_single_values(dtype))
    names = [n for n in dict.fromkeys([*first, *inputs.values(), *plain]) if n != label_header]
    headers = names[:_MOST_COLUMNS]

    def texts(name: str | None) -> list[str | None]:
        if name is None or not len(shown):
            return [None] * len(shown)
        return as_texts(cells.column(name).gather(shown)).to_list()

    labels, columns = texts(label_header), [*map(texts, headers)]
    listed = [
        Row(row, int(cells.row_numbers[row]), error, labels[n], tuple(c[n] for c in columns))
        for n, (row, error) in enumerate(zip(shown.tolist(), errors[order].tolist(), strict=True))
    ]
    steps = list(dict.fromkeys([*tally.plan.results, *tally.plan.steps]))[:_MOST_STEPS]
    wrong, further = int(np.count_nonzero(errors > 0)), len(names) - len(headers)
    return RowTable(page, wrong, label_header, steps, headers, len(first), further, listed)

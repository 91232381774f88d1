"""Finding mistakes in a rule file, and comparing two."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rulegen.analysis.check.checker import CheckReport
from rulegen.analysis.check.checker import check as check_base
from rulegen.analysis.solver.search import BUDGET
from rulegen.api.arguments import Rules, open_dataset, rule_set
from rulegen.support.diagnostics import RuleFileError

if TYPE_CHECKING:
    from rulegen.analysis.diff.comparison import Difference
    from rulegen.data.options import Source


def check(
    rules: Rules,
    data: "Source | None" = None,
    *,
    goal: str | None = None,
    target: str | None = None,
    overlaps: bool = False,
    errors: Collection[str] = (),
    budget: int = BUDGET,
    **reading: Any,
) -> CheckReport:
    """The findings on rules, or on a rule file: if that does not load, they are its errors.

    `data` adds row counts and comparisons with the stored figures. It needs no labels; `target`
    names their column if it is not named as the goal. `overlaps` also lists the rules that
    overlap with different outcomes. `errors` are the codes of findings to report as errors.
    `budget` bounds the search, in steps.
    """
    try:
        rules = rule_set(rules, goal)
    except RuleFileError as error:
        return CheckReport.of_error(error)
    dataset = open_dataset(data, target, reading)
    table = dataset.table_for(rules.base) if dataset else None
    report = check_base(
        rules.base,
        table,
        dataset=dataset,
        text=rules.text or "",
        overlaps=overlaps,
        errors=[errors] if isinstance(errors, str) else errors,
        budget=budget,
    )
    notices = (*(dataset.notices if dataset else ()), *report.notices)
    return replace(report, origin=rules.origin, notices=notices)


def diff(
    old: Rules,
    new: Rules,
    data: "Source | None" = None,
    *,
    goal: str | None = None,
    target: str | None = None,
    budget: int = BUDGET,
    **reading: Any,
) -> "Difference":
    """What changed between two sets of rules, and whether any record's outcome does.

    `data` adds the rows whose outcome changes and, if it has labels, the effect on accuracy.
    """
    from rulegen.analysis.diff.comparison import diff as diff_bases

    was, now = rule_set(old, goal).base, rule_set(new, goal).base
    dataset = open_dataset(data, target, reading)
    difference = diff_bases(was, now, budget)
    if dataset is None:
        return difference
    from rulegen.analysis.diff.impact import impact, joint_column
    from rulegen.engine.metrics.quantities import notices_on_wild
    from rulegen.engine.table.unfamiliar import Unseen

    has_classes = all(b.sole_goal and b.columns[b.goal].kind == "category" for b in (was, now))
    classes = joint_column(was, now, was.goal, now.goal) if has_classes else None
    tables = before, after = dataset.table_for(was, classes), dataset.table_for(now, classes)
    labels = after.values.get(now.sole_goal or "")
    if was.sole_goal not in now.inputs:
        labels = before.values.get(was.sole_goal or "", labels)
    unseen = (notice for table in tables for notice in Unseen().add(table).notices())
    notices = tuple(dict.fromkeys([*dataset.notices, *unseen]))
    weighed = now if "weight" in now.learned else was
    weights = None if labels is None else dataset.weights_for(weighed)
    found = impact(was, now, tables, labels, dataset.cells.row_numbers, weights)
    if labels is not None and found.new_mae is not None:
        notices += tuple(notices_on_wild(now.goal, labels))
    return difference.with_impact(found, notices)

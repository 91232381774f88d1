"""Bringing rules up to date with a labelled table: `refresh`, `prune` and `revise`."""

import warnings
from collections.abc import Callable, Container
from dataclasses import replace
from typing import Any

from rulegen.analysis.limits import find_broken_limits, refuse_broken_limits
from rulegen.api.arguments import Rules, rule_set
from rulegen.api.learning import check_trace, divide_options, with_config
from rulegen.api.ruleset import RuleSet
from rulegen.data.encoded import is_training_table
from rulegen.data.options import READING_KEYWORDS, Source, read_options
from rulegen.data.tables import open_table
from rulegen.learner.maintain.goal import mark_edits
from rulegen.learner.maintain.labelled import task_for_rules, task_to_revise
from rulegen.learner.maintain.prune import prune_rules, refresh_rules
from rulegen.learner.maintain.summary import Maintenance, Revision, Summary
from rulegen.learner.record import options_for, with_history
from rulegen.learner.task import Task, no_progress, record_spellings
from rulegen.model.options import OPTIONS, PruningMethod, one_of, options_in
from rulegen.model.rulebase import RuleBase
from rulegen.model.stamps import freshness
from rulegen.support.diagnostics import RulegenError

_AIM = options_in("aim")


class MaintenanceNotice(UserWarning):
    """Something that the summary of `refresh`, `prune` or `revise` would note."""


def refresh(rules: Rules, table: Source, **options: Any) -> RuleSet:
    """The rules with their brackets counted on a labelled table.

    `order=True` also sorts them by accuracy, between PINNED ones. `calibrate=True` fits a card's
    `probability` again. `target` names the column of labels, if it is not named as the goal. The
    aim is the file's own, unless the options of `learn` that set one say otherwise.
    """
    return _warn_of_notices(*refresh_with_summary(rules, table, **options))


def prune(rules: Rules, table: Source, **options: Any) -> RuleSet:
    """The rules without the preconditions that the table, as validation rows, does not support.

    PINNED rules stay whole. The options are those of `refresh`, with `max_conditions`; `trace`, a
    function that gets the working a passage at a time; and `method="pooled"`, to go by smoothed
    accuracy and not raw.
    """
    return _warn_of_notices(*prune_with_summary(rules, table, **options))


def revise(rules: Rules, table: Source, **options: Any) -> RuleSet:
    """The rules, changed only where the table justifies it.

    The options are those of `learn`, and by default those that the file records.
    Rules that are PINNED, hand-written, edited, commented or given a reason stay.
    """
    if "estimate" in options:
        raise RulegenError(
            "revise has no option 'estimate', since it makes none; revise_with_summary does"
        )
    return _warn_of_notices(*revise_with_summary(rules, table, estimate=False, **options))


def refresh_with_summary(
    rules: Rules, table: Source, *, order: bool = False, calibrate: bool = False, **options: Any
) -> tuple[RuleSet, Maintenance]:
    """As `refresh`, with the command's summary."""
    base = mark_edits(rule_set(rules).base)
    task, notices = _read_task(task_for_rules, base, table, options, "refresh", _AIM)
    return _finish(base, task, notices, *refresh_rules(base, task, order, calibrate))


def refresh_draft(rules: Rules, table: Source, *, calibrate: bool, **options: Any) -> RuleSet:
    """As `refresh`, for text in an editor. That may break a limit, which its findings then say."""
    base = mark_edits(rule_set(rules).base)
    task, _ = _read_task(task_for_rules, base, table, options, "refresh", _AIM)
    new, summary = refresh_rules(base, task, False, calibrate)
    return RuleSet(with_history(new, base, task.table, summary.is_changed, {}))


def prune_with_summary(
    rules: Rules,
    table: Source,
    *,
    order: bool = False,
    method: PruningMethod | None = None,
    trace: Callable[[str], None] | None = None,
    **options: Any,
) -> tuple[RuleSet, Maintenance]:
    """As `prune`, with the command's summary."""
    if method is not None:
        one_of(PruningMethod)("method", method)
    check_trace(trace)
    base = mark_edits(rule_set(rules).base)
    task, notices = _read_task(
        task_for_rules, base, table, options, "prune", (*_AIM, "max_conditions")
    )
    return _finish(base, task, notices, *prune_rules(base, task, order, method == "pooled", trace))


def revise_with_summary(
    rules: Rules, table: Source, *, estimate: bool = True, **options: Any
) -> tuple[RuleSet, Revision]:
    """As `revise`, with the command's summary.

    That compares the old and new rules on held-out rows; `estimate=False` saves the time.
    """
    from rulegen.learner.maintain.revise import Reviser

    base, config = mark_edits(rule_set(rules).base), options.pop("config", None)
    options = with_config(options, config, "target", "cv")
    options.pop("cv", None)  # so that the file of options for `learn` serves here too
    if options.get("method") == "textbook":
        raise RulegenError("revise does not take the textbook method; use learn")
    given = {name: value for name, value in options.items() if name in OPTIONS}
    base = record_spellings(base, read_options(**{n: options.get(n) for n in READING_KEYWORDS}))
    task, notices = _read_task(task_to_revise, base, table, options, "revise", OPTIONS)
    # A file that `learn` wrote records its method, and any aim but plain accuracy.
    is_aim_known = "method" in base.learned or any(
        name in given or name in base.learned for name in _AIM if name != "weight"
    )
    reviser = Reviser(base, task, is_aim_known)
    new, settled = reviser.revise(), reviser.task.options
    to_remember = {name: getattr(settled, name) for name in given}
    if settled.monotone and settled.positive:  # the class that the directions are about
        to_remember["positive"] = settled.positive
    summary = reviser.summarise(new, estimate)
    new = with_history(new, base, task.table, summary.is_changed, to_remember)
    broken = find_broken_limits(new, reviser.task.table)
    refuse_broken_limits(
        broken,
        "that is after revising, and no revision was found that keeps it; "
        "change the limit or your own rules, or use learn",
    )
    return RuleSet(new), replace(summary, notices=(*notices, *summary.notices))


def _read_task(
    read: Callable[..., tuple[Task, list[str]]],
    base: RuleBase,
    table: Source,
    keywords: dict[str, Any],
    command: str,
    taken: Container[str],
) -> tuple[Task, list[str]]:
    """Under the learning options that the command takes: those given, over the file's own."""
    target, progress = keywords.pop("target", None), keywords.pop("progress", None) or no_progress
    given = {name: keywords.pop(name) for name in OPTIONS if name in keywords}
    if refused := [name for name in given if name not in taken]:
        raise RulegenError(f"{command} has no option {refused[0]!r}")
    _, reading = divide_options(keywords, "target", "order")
    progress("reading the table")
    frame = open_table(table, reading)
    options, on_options = options_for(base, given, taken, frame.columns)
    task, notices = read(base, frame, target, options, reading)
    return replace(task, progress=progress), [*on_options, *notices]


def _finish(
    old: RuleBase, task: Task, on_reading: list[str], new: RuleBase, summary: Maintenance
) -> tuple[RuleSet, Maintenance]:
    """Refuse a result that breaks a limit. On new rows, a limit about rows may merely be missed."""
    new = with_history(new, old, task.table, summary.is_changed, {})
    broken = find_broken_limits(new, task.table)
    is_edited = any(set(freshness(found)) != {"fresh"} for found in old.chain if found.deciders)
    is_own_table = is_training_table(old, task.table)
    refuse_broken_limits(
        [found for found in broken if not found.is_about_rows or (is_edited and is_own_table)],
        "change the rules, or the limit in LEARNED",
    )
    missed = (f"{found.option} is missed here: {found.problem}" for found in broken)
    return RuleSet(new), replace(summary, notices=(*on_reading, *summary.notices, *missed))


def _warn_of_notices(rules: RuleSet, summary: Summary) -> RuleSet:
    for notice in summary.notices:
        warnings.warn(notice, MaintenanceNotice, stacklevel=3)
    return rules

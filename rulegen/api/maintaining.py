"""Bringing rules up to date with a labelled table: `refresh`, `prune` and `revise`."""

import warnings
from collections.abc import Callable, Container, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from rulegen.api.arguments import Rules, rule_set
from rulegen.api.learning import divided_options, with_config
from rulegen.api.ruleset import RuleSet
from rulegen.data.options import Source
from rulegen.data.tables import open_table
from rulegen.learner.maintain.history import options_for, with_history
from rulegen.learner.maintain.labelled import task_for_rules, task_to_revise
from rulegen.learner.maintain.prune import pruned
from rulegen.learner.maintain.refresh import refreshed
from rulegen.learner.maintain.summary import Maintenance, Revision, Summary
from rulegen.learner.task import Task, no_progress
from rulegen.model.options import OPTIONS, PruningMethod, one_of, options_in
from rulegen.model.rulebase import RuleBase
from rulegen.plan.scorecard import scorecard
from rulegen.support.diagnostics import RulegenError

AnySummary = TypeVar("AnySummary", bound=Summary)
_AIM = options_in("aim")


class MaintenanceNotice(UserWarning):
    """Something that the summary of `refresh`, `prune` or `revise` would note."""


def refresh(rules: Rules, table: Source, **options: Any) -> RuleSet:
    """The rules with their brackets counted on a labelled table.

    `order=True` also sorts them by accuracy, between PINNED ones. `target` names the column of
    labels, if it is not named as the goal. The aim is the file's own, unless the options of
    `learn` that set one say otherwise.
    """
    return _warned(*refresh_with_summary(rules, table, **options))


def prune(rules: Rules, table: Source, **options: Any) -> RuleSet:
    """The rules without the preconditions that the table, as validation rows, does not support.

    PINNED rules stay whole. The options are those of `refresh`, with `max_conditions`; `trace`, a
    function that gets the working a passage at a time; and `method="pooled"`, to go by smoothed
    accuracy and not raw.
    """
    return _warned(*prune_with_summary(rules, table, **options))


def revise(rules: Rules, table: Source, **options: Any) -> RuleSet:
    """The rules, changed only where the table justifies it.

    The options are those of `learn`, and by default those that the file records.
    Rules that are PINNED, hand-written, commented or given a reason always stay.
    """
    return _warned(*revise_with_summary(rules, table, **options))


def refresh_with_summary(
    rules: Rules, table: Source, *, order: bool = False, **options: Any
) -> tuple[RuleSet, Maintenance]:
    """As `refresh`, with the command's summary."""
    base = rule_set(rules).base
    task, notices = _task(task_for_rules, base, table, options, "refresh", _AIM)
    return _finished(base, task, notices, *refreshed(base, task, order))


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
    base = rule_set(rules).base
    task, notices = _task(task_for_rules, base, table, options, "prune", (*_AIM, "max_conditions"))
    return _finished(base, task, notices, *pruned(base, task, order, method == "pooled", trace))


def revise_with_summary(rules: Rules, table: Source, **options: Any) -> tuple[RuleSet, Revision]:
    """As `revise`, with the command's summary."""
    base, config = rule_set(rules).base, options.pop("config", None)
    options = with_config(options, config, "target", "cv")
    options.pop("cv", None)  # so that the file of options for `learn` serves here too
    if options.get("method") == "textbook":
        raise RulegenError("revise does not take the textbook method; use learn")
    given = {name: value for name, value in options.items() if name in OPTIONS}
    task, notices = _task(task_to_revise, base, table, options, "revise", OPTIONS)
    card = None if "method" in given else scorecard(base)
    if task.is_quantity or task.options.method == "points" or (card and card.probability):
        from rulegen.learner.maintain.rescoring import rescored

        return _finished(base, task, notices, *rescored(base, task), given)
    from rulegen.learner.maintain.revise import revised

    # A file that `learn` wrote records its method, and any aim but plain accuracy.
    is_aim_known = "method" in base.learned or any(
        name in given or name in base.learned for name in _AIM if name != "weight"
    )
    return _finished(base, task, notices, *revised(base, task, is_aim_known), given)


def _task(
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
    _, reading = divided_options(keywords, "target", "order")
    progress("reading the table")
    frame = open_table(table, reading)
    options, on_options = options_for(base, given, taken, frame.columns)
    task, notices = read(base, frame, target, options, reading)
    return replace(task, progress=progress), [*on_options, *notices]


def _finished(
    old: RuleBase,
    task: Task,
    on_reading: list[str],
    new: RuleBase,
    summary: AnySummary,
    to_remember: Mapping[str, Any] | None = None,
) -> tuple[RuleSet, AnySummary]:
    new = with_history(new, old, task, summary.is_changed, to_remember or {})
    return RuleSet(new), replace(summary, notices=(*on_reading, *summary.notices))


def _warned(rules: RuleSet, summary: Summary) -> RuleSet:
    for notice in summary.notices:
        warnings.warn(notice, MaintenanceNotice, stacklevel=3)
    return rules

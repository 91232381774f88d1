"""Learning rules from a table."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rulegen.api.ruleset import RuleSet, load
from rulegen.api.tables import ReadingNotice
from rulegen.data.options import READING_KEYWORDS, ReadOptions, Source, read_options
from rulegen.model.options import (
    OPTIONS,
    LearnOptions,
    learn_options,
    whole_number,
)
from rulegen.model.rulebase import RuleBase
from rulegen.support.diagnostics import RulegenError, did_you_mean

if TYPE_CHECKING:
    from rulegen.learner.summary import Summary


class LearningWarning(UserWarning):
    """A reason to doubt learned rules, such as that they never predict a class."""


def learn(table: Source, target: str | None = None, **options: Any) -> RuleSet:
    """Rules that predict `target`, the last column unless it is named.

    The table is a path, or a Polars, pandas or Arrow table. Options are those of the command,
    with `_` for `-`; `config` names a YAML file of them, and `start` may be a `RuleSet`.
    What reading left out or merged comes as
    a `ReadingNotice`, and a doubt about the rules as a `LearningWarning`.
    """
    if asked := [
        name for name in ("estimate", "test", "cv", "stability") if options.get(name) is not None
    ]:
        raise RulegenError(f"learn makes no estimate; learn_with_summary takes {asked[0]!r}")
    rules, summary = learn_quietly(table, target, estimate=False, **options)
    for notice in summary.reading_notices:
        warnings.warn(notice, ReadingNotice, stacklevel=2)
    for doubt in summary.warnings:
        warnings.warn(doubt, LearningWarning, stacklevel=2)
    return rules


def learn_with_summary(
    table: Source, target: str | None = None, **options: Any
) -> tuple[RuleSet, "Summary"]:
    """As `learn`, with the command's summary and its estimate of accuracy on new rows.

    That is measured on the table `test`, or by `cv`-fold cross-validation, or else as suits the
    table's size; `estimate=False` skips it. `trace` gets the working of the textbook method, and
    `progress` the current step. `stability` is a number of samples to learn from again.
    """
    rules, summary = learn_quietly(table, target, **options)
    for doubt in summary.warnings:
        warnings.warn(doubt, LearningWarning, stacklevel=2)
    return rules, summary


def learn_quietly(
    table: Source,
    target: str | None = None,
    *,
    validation: Source | None = None,
    test: Source | None = None,
    cv: int | None = None,
    estimate: bool = True,
    stability: int | None = None,
    start: RuleSet | str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    trace: Callable[[str], None] | None = None,
    progress: Callable[[str], None] | None = None,
    **keywords: Any,
) -> tuple[RuleSet, "Summary"]:
    """As `learn_with_summary`, for a caller that shows the summary and its notices itself."""
    from rulegen.analysis.limits import find_broken_limits, refuse_broken_limits
    from rulegen.learner.assembly import declare_spare_inputs
    from rulegen.learner.doubts import note_range_past_threshold
    from rulegen.learner.pipeline import Estimate, estimate_accuracy, learn_rules, record_options
    from rulegen.learner.steering.narrowing import steer_task
    from rulegen.learner.steering.stability import measure_stability
    from rulegen.learner.summary import Summary
    from rulegen.learner.task import no_progress, read_task

    if test is not None and cv is not None:
        raise RulegenError("give test or cv, not both")
    settings = with_config({"target": target, "cv": cv, **keywords}, config, "target", "cv")
    target, cv = settings.pop("target", None), settings.pop("cv", None)
    options, reading = divide_options(settings)
    cv = None if cv is None else whole_number(2)("cv", cv)
    if stability is not None:
        stability = whole_number(2)("stability", stability)
    check_trace(trace)
    if trace is not None and (
        options.method != "textbook" or options.min_recall or options.max_rate
    ):
        raise RulegenError("a trace needs --method textbook, without --min-recall or --max-rate")
    progress = progress or no_progress
    progress("reading the table")
    is_open = settings.get("method") in (None, "points")
    task, notices = read_task(table, target, options, reading, validation, _start(start), is_open)
    if cv is not None and cv > task.table.height:
        raise RulegenError(f"cv is {cv}, but there are only {task.table.height} rows")
    task, left_out = steer_task(replace(task, progress=progress))
    notices += left_out
    notes: list[str] = []
    base = learn_rules(task, trace, notes.append)
    base = declare_spare_inputs(base, task, reading)
    rules, found = RuleSet(record_options(base, task)), None
    advice = "change the starting rules or the limits" if task.start else "ease the limits"
    if task.options.monotone:
        advice = next(note_range_past_threshold(rules.base), advice)
    refuse_broken_limits(find_broken_limits(rules.base, task.table), advice)
    if test is not None:
        progress("evaluating on the test rows")
        given = {name: settings[name] for name in settings.keys() & READING_KEYWORDS}
        evaluation = rules.evaluate(test, weight=options.weight, **given)
        found = Estimate(evaluation, f"{evaluation.rows:,} test rows")
    elif estimate and (found := estimate_accuracy(task, cv)) is None:
        notices.append("there are too few rows, groups or times to hold some out for an estimate")
    stable = stability and measure_stability(task, rules.base, stability, learn_rules)
    if stability and not stable:
        notices.append("there are too few rows, groups or times to check stability")
    return rules, Summary(task, rules.base, found, tuple(notices), stable or None, tuple(notes))


def check_trace(trace: object) -> None:
    if trace is not None and not callable(trace):
        raise RulegenError("trace takes a function that gets the working, as in trace=print")


def _start(start: RuleSet | str | os.PathLike[str] | None) -> RuleBase:
    if start is None or isinstance(start, RuleSet):
        return RuleBase(()) if start is None else replace(start.base, chosen_goal=None)
    if not isinstance(start, str | os.PathLike) or Path(start).suffix.lower() not in ("", ".rules"):
        return load(start).base
    from rulegen.data.files import origin_of, read_text
    from rulegen.language.parser import parse_rules

    base = parse_rules(read_text(start), origin_of(start), unfinished=True)
    if not base.statements:
        raise RulegenError(f"{origin_of(start)} has no declaration, formula or rule to start from")
    return base


def with_config(
    keywords: Mapping[str, Any], config: str | os.PathLike[str] | None, *further: str
) -> dict[str, Any]:
    """The keywords that are set, laid over those of a YAML file."""
    given = {name: value for name, value in keywords.items() if value is not None}
    if config is None:
        return given
    from rulegen.data.yaml_files import load_yaml

    stored = load_yaml(config) or {}
    if not isinstance(stored, dict):
        raise RulegenError(f"{config}: expected lines such as `max_rules: 10`")
    names = [name.replace("-", "_") for name in stored]
    stored = dict(zip(names, stored.values(), strict=True))
    try:
        for name in names:
            if names.count(name) > 1:
                raise RulegenError(f"{name} is given twice")
            if name in ("validation", "test"):
                raise RulegenError(f"tables are not named here; give --{name}")
            if name in ("start", "stability", "trace", "no_estimate"):
                raise RulegenError(f"{name} is not set here; give --{name.replace('_', '-')}")
        if stored.get("cv") is not None:
            whole_number(2)("cv", stored["cv"])
        for name in further:
            if not isinstance(stored.get(name), str | None):
                raise RulegenError(f"{name} must be a single value, not {stored[name]!r}")
        divide_options({name: stored[name] for name in stored if name not in further}, *further)
    except RulegenError as error:
        raise RulegenError(f"{config}: {error}") from None
    return stored | given


def divide_options(keywords: Mapping[str, Any], *further: str) -> tuple[LearnOptions, ReadOptions]:
    known = (*OPTIONS, *READING_KEYWORDS)
    for name in keywords:
        if name not in known:
            raise RulegenError(
                f"there is no option {name!r}{did_you_mean(name, [*known, *further])}"
            )
    learning = {name: keywords[name] for name in keywords if name in OPTIONS}
    reading = {name: keywords[name] for name in keywords if name in READING_KEYWORDS}
    return learn_options(**learning), read_options(**reading)

"""The figures on a draft: its summary, its threshold and its list of rules."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from rulegen.engine.metrics.aim import aim_of
from rulegen.engine.metrics.figures import Evaluation
from rulegen.language.parser import tokens
from rulegen.language.printing.printer import format_statement
from rulegen.model.conditions import each_test
from rulegen.model.rulebase import RuleBase, RuleList
from rulegen.model.statements import Default, Let, Rule
from rulegen.plan.scorecard import scorecard
from rulegen.reporting.plots import Axis, trade_off
from rulegen.reporting.sections import lists_in_order
from rulegen.reporting.tally import RuleFigures, Tally
from rulegen.support.diagnostics import RulegenError
from rulegen.workbench.panels import Page, View, render
from rulegen.workbench.panels.rows import Change, changed_rows_panel, find_change, rule_rows_panel
from rulegen.workbench.session import Draft, Session

_RULES_A_PAGE = 50
_ORDERS: dict[str, Callable[[RuleFigures], float]] = {
    "rows": lambda own: -own.rows,
    "errors": lambda own: -own.score.errors,
    "accuracy": lambda own: 2 if own.score.accuracy is None else own.score.accuracy,
}
_FINE_STEPS = 100


def figure_panels(session: Session, draft: Draft, view: View) -> dict[str, str]:
    """By the id of the element that shows each, for a draft without errors."""
    assert draft.rules is not None
    base, tally, dataset = draft.rules.base, draft.tally, draft.dataset
    view = view.within(base)
    panels = {"rules": rule_list_panel(base, tally, view)}
    if tally is None or dataset is None:
        return {**panels, "summary": render("tiles.html", tally=None)}
    on_disk = session.saved_draft(dataset)
    saved = on_disk.tally
    changed = find_change(saved, tally) if saved else None
    is_training = on_disk.is_on_training_rows or draft.is_on_training_rows
    is_saved = bool(on_disk.text.strip())
    if view.list is None:
        rows = changed_rows_panel(dataset, tally, saved, changed, view)
    else:
        rows = rule_rows_panel(dataset, tally, base.lists[view.list], view)
    return {
        **panels,
        "learned": session.learning.estimate_panel(base, dataset) if view.shows_estimate else "",
        "summary": summary_panel(tally, saved, changed, view, is_training, is_saved),
        "threshold": threshold_panel(draft.text, tally),
        "rows": rows,
    }


def summary_panel(
    tally: Tally,
    saved: Tally | None,
    changed: Change | None,
    view: View,
    is_training: bool,
    is_saved: bool = True,
) -> str:
    score = tally.score
    before = saved.score if saved and saved.goal == tally.goal else None
    if isinstance(score, Evaluation):
        with suppress(RulegenError):  # the findings report a LEARNED statement that is amiss
            score = replace(score, aim=aim_of(tally.base))
        # The same costs judge both, so that a shift comes from the rules alone.
        before = replace(before, aim=score.aim) if isinstance(before, Evaluation) else None
    elif isinstance(before, Evaluation):
        before = None
    scores = {"score": score, "before": before, "changed": changed}
    context = {"view": view, "is_training": is_training, "is_saved": is_saved}
    return render("tiles.html", base=tally.base, tally=tally, **scores, **context)


class Entry(NamedTuple):
    """A line of the list. With no statement, it is for the rows that no rule decides."""

    list: RuleList
    statement: Rule | Default | Let | None
    label: str | None = None
    figures: RuleFigures | None = None

    @property
    def line(self) -> int:
        return self.statement.span.line if self.statement and self.statement.span else 0

    def mentions(self, words: str) -> bool:
        text = format_statement(self.statement) if self.statement else "no decision"
        return words in " ".join(f"{self.label} {text}".casefold().split())


def rule_list_panel(base: RuleBase, tally: Tally | None, view: View) -> str:
    needed = {found.name for found in base.chain}
    lists = [found for found in lists_in_order(base) if found.name in needed]
    entries = [entry for found in lists for entry in _entries(found, tally, view.order)]
    edited = max((e.line for e in entries if e.line <= (view.edited_line or 0)), default=0)
    if words := " ".join(view.search.casefold().split()):
        entries = [entry for entry in entries if entry.mentions(words)]
    start = view.rules_from
    if start is None:
        start = next((n for n, entry in enumerate(entries) if edited and entry.line == edited), 0)
    page = Page.near(start, _RULES_A_PAGE, len(entries))
    shown = entries[page.start : page.stop]
    return render(
        "rule_list.html", base=base, tally=tally, view=view, entries=shown, page=page, edited=edited
    )


def _entries(found: RuleList, tally: Tally | None, order: str) -> Iterator[Entry]:
    if found.let:
        yield Entry(found, found.let)
        return
    figures = tally.figures[found.name] if tally else [None] * len(found.deciders)
    entries = [
        Entry(found, *own) for own in zip(found.deciders, found.labels, figures, strict=True)
    ]
    if tally and order in _ORDERS and (order == "rows" or found.name == tally.goal):
        entries.sort(key=lambda entry: _ORDERS[order](entry.figures) if entry.figures else 0)
    yield from entries
    if tally and not (found.default or found.adds):
        yield Entry(found, None)


def threshold_panel(text: str, tally: Tally) -> str:
    """Empty unless the rules cut a sum of points, and the table has labels to judge the cut by."""
    card = scorecard(tally.base) if tally.classes else None
    place = card and _number_in(tally.base.lists[str(tally.goal)].rules[card.place], text)
    evaluation = card and place and tally.evaluation(card.positive)
    if not (card and isinstance(evaluation, Evaluation) and evaluation.positive):
        return ""
    thresholds = evaluation.positive.thresholds()
    if card.op in ("<", ">"):  # which flags the rows that the next stricter score would
        thresholds = [
            one._replace(threshold=later.threshold) for one, later in pairwise(thresholds)
        ]
    scores = [card.threshold, *(one.threshold for one in thresholds)]
    if min(scores) == max(scores):
        return ""
    step = 1.0
    if not all(score.is_integer() for score in scores[1:]):
        step = 10.0 ** math.floor(math.log10((max(scores) - min(scores)) / _FINE_STEPS))
    axis = Axis(math.floor(min(scores)), math.ceil(max(scores)))
    plot = trade_off(thresholds, axis, card.threshold)
    slider = {"min": axis.low, "max": axis.high, "step": step, "place": place}
    context = {"plot": plot, "slider": slider, "is_weighted": tally.weights is not None}
    rows = tally.table.height
    return render("threshold.html", card=card, evaluation=evaluation, rows=rows, **context)


def _number_in(rule: Rule, text: str) -> list[int] | None:
    """The line and column of the one number in the rule's test."""
    span = next(each_test(rule.condition)).span
    if span is None:
        return None
    written = text.split("\n")[span.line - 1][span.column - 1 :][: span.length]
    starts = [token.start_pos for token in tokens(written) if token.type == "NUMBER"]
    return [span.line, span.column + starts[0]] if len(starts) == 1 else None

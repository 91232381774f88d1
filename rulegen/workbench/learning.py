"""Learning from the table: the form, the learning itself, and what to expect of its rules."""

from collections import deque
from dataclasses import replace
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.api.dataset import Dataset
from rulegen.api.learning import learn_quietly
from rulegen.data.encoded import MISSING, as_value
from rulegen.engine.metrics.aim import aim_of
from rulegen.engine.metrics.figures import Evaluation
from rulegen.language.spelling import format_value
from rulegen.model.columns import Column
from rulegen.model.options import OPTIONS
from rulegen.model.rulebase import RuleBase
from rulegen.workbench.choices import Control, Form, field_name, label_of, name_controls
from rulegen.workbench.panels import render

_RESULTS_KEPT = 8


class Profile(NamedTuple):
    """How one column was read."""

    column: Column
    blanks: int
    counts: dict[str, int]  # of categories, the commonest first
    extremes: list[str]  # of numbers, dates and times


class Result(NamedTuple):
    request: tuple[Dataset, str, dict[str, Any]]  # the table, the target and the options
    base: RuleBase
    text: str
    estimate: str  # as HTML


class Learning:
    """It keeps its latest results, so that a page reloaded meanwhile can ask again."""

    def __init__(self) -> None:
        self._running = Lock()
        self._results: deque[Result] = deque(maxlen=_RESULTS_KEPT)
        self.step = "starting"

    def learn(self, form: Form) -> str:
        keywords = form.keywords()
        request = (form.dataset, form.target, keywords)
        with self._running:
            for result in self._results:
                if result.request == request:
                    return result.text
            rules, summary = learn_quietly(
                form.dataset.cells, form.target, progress=self._note_step, **keywords
            )
            found = summary.estimate.evaluation if summary.estimate else None
            if isinstance(found, Evaluation):
                found = replace(found, aim=aim_of(rules.base))
            notices = [
                name_controls(n) for n in summary.notices if n not in summary.reading_notices
            ]
            estimate = render(
                "learned.html",
                evaluation=found,
                folds=summary.estimate.folds if summary.estimate else (),
                notices=notices,
                unreadable=form.unreadable,
            )
            self._results.appendleft(Result(request, rules.base, str(rules), estimate))
            return str(rules)

    def estimate_panel(self, base: RuleBase, dataset: Dataset | None) -> str:
        """Empty unless these very rules were learned here, since it holds for no others."""
        own = (r for r in tuple(self._results) if r.request[0] is dataset and r.base == base)
        return next((result.estimate for result in own), "")

    def _note_step(self, step: str) -> None:
        self.step = step


def form_panel(form: Form) -> str:
    read = form.read
    profiles = (
        {
            column.name: _profile(column, read.table.values[column.name])
            for column in (*read.inputs, read.target)
        }
        if read
        else {}
    )
    settings = {name: list(own) for name, own in form.readings.items()}
    groups: dict[str, list[Control]] = {"score": [], "size": [], "other": []}
    for control in form.controls:
        option = OPTIONS[control.path[0]]
        if option.names == "inputs":
            settings[control.path[1]].append(control)
        elif option.methods == ("points",) or control.path == ("positive",):
            groups["score"].append(control)
        else:
            groups["size" if option.group == "size" else "other"].append(control)
    return render(
        "choices.html",
        form=form,
        profiles=profiles,
        settings=settings,
        groups=groups,
        field=field_name,
        label_of=label_of,
        name_controls=name_controls,
    )


def _profile(column: Column, values: NDArray[Any]) -> Profile:
    if column.is_numeric:
        known = values[~np.isnan(values)]
        ends = [
            format_value(as_value(float(end), column.kind)) for end in (known.min(), known.max())
        ]
        return Profile(column, len(values) - len(known), {}, ends)
    rows = np.bincount(values[values >= 0], minlength=len(column.categories)).tolist()
    counts = sorted(zip(column.categories, rows, strict=True), key=lambda pair: -pair[1])
    return Profile(column, int(np.count_nonzero(values == MISSING)), dict(counts), [])

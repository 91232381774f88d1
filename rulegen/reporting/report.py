"""One self-contained page on a set of rules, with the hashes of what it was made from."""

import base64
import hashlib
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, NamedTuple

import polars as pl
from markupsafe import Markup

from rulegen.analysis.check.checker import CheckReport, check
from rulegen.analysis.check.usage import Familiarity
from rulegen.api.arguments import Rules, open_dataset, rule_set
from rulegen.api.dataset import Dataset
from rulegen.api.ruleset import RuleSet
from rulegen.data.cells import Cells
from rulegen.data.files import write_text
from rulegen.data.formats.frames import holds_single_values
from rulegen.data.options import Source
from rulegen.engine.metrics.evaluation import notices_on_weights
from rulegen.engine.metrics.figures import Evaluation
from rulegen.engine.metrics.quantities import QuantityEvaluation
from rulegen.engine.table.unfamiliar import Unseen
from rulegen.reporting import plots, sections
from rulegen.reporting.rendering import templates
from rulegen.reporting.scorecards import sheets
from rulegen.reporting.tally import Tally
from rulegen.reporting.verdict import weakest_rules
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import and_text

_STYLES = ("theme", "base", "charts", "report", "narrow", "print")


class Fingerprint(NamedTuple):
    name: str  # without its folder, which is nobody else's business
    sha256: str
    of: Literal["file", "text", "cells"]


def fingerprint(source: object, loaded: RuleSet | Cells) -> Fingerprint:
    """Of the file, if the source is one, and else of what was read from it."""
    if isinstance(source, str | os.PathLike) and source != "-" and Path(source).is_file():
        with Path(source).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        return Fingerprint(Path(source).name, digest.hexdigest(), "file")
    if isinstance(loaded, RuleSet):
        digest = hashlib.sha256((loaded.text or str(loaded)).encode(errors="surrogatepass"))
        return Fingerprint(Path(loaded.origin).name, digest.hexdigest(), "text")
    plain = pl.DataFrame([column for column in loaded if holds_single_values(column.dtype)])
    digest = hashlib.sha256(plain.write_ndjson().encode())
    return Fingerprint(Path(loaded.origin.name).name, digest.hexdigest(), "cells")


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """`str` gives the page. The fields after `findings` need a table, and `evaluation` labels."""

    rules: RuleSet
    title: str
    made: datetime
    rules_source: Fingerprint
    settings: dict[str, Any]  # the options that bear on the figures
    findings: CheckReport
    data_source: Fingerprint | None = None
    tally: Tally | None = None
    evaluation: Evaluation | QuantityEvaluation | None = None
    unused_columns: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()

    @property
    def familiarity(self) -> Familiarity | None:
        """Whether the table is the one that the rules were learned from."""
        return self.findings.usage.familiarity if self.findings.usage else None

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(path, str(self))

    def __str__(self) -> str:
        return self._html

    def __repr__(self) -> str:
        return f"<Report: {self.title!r}>"

    def to_dict(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "made": self.made.isoformat(),
            "rules": self.rules_source._asdict(),
            "data": self.data_source and self.data_source._asdict(),
            "training_rows": self.familiarity,
            "evaluation": self.evaluation and self.evaluation.to_dict(),
            "check": self.findings.to_dict(),
            "notices": list(self.notices),
        }

    @cached_property
    def _html(self) -> str:
        folder = files("rulegen.reporting") / "static"
        style = "".join((folder / f"{name}.css").read_text("utf-8") for name in _STYLES)
        page = templates().get_template("report.html")
        return page.render(
            vars(self),
            base=self.rules.base,
            sheets=list(sheets(self.rules.base)),
            sections=sections,
            plots=plots,
            weakest_rules=weakest_rules,
            version=version("rulegen"),
            style=Markup(style),
            style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        )


def report(
    rules: Rules,
    data: Source | None = None,
    *,
    goal: str | None = None,
    target: str | None = None,
    title: str | None = None,
    positive: str | None = None,
    weight: str | None = None,
    **reading: Any,
) -> Report:
    """A page on rules or a rule file, with their figures on a table if one is given.

    The table needs no labels; `target` names their column if it is not named as the goal.
    `positive` is the class to draw the ROC curve for. `weight` names a column of row weights;
    without it, the one that the rules were learned with serves.
    """
    loaded = rule_set(rules, goal)
    settings = {"goal": goal, "target": target, "positive": positive, "weight": weight, **reading}
    return report_on(loaded, open_dataset(data, target, reading), rules, title, settings)


def report_on(
    rules: RuleSet,
    dataset: Dataset | None,
    rules_source: object,
    title: str | None,
    settings: dict[str, Any],
) -> Report:
    """For rules and a table that have been read. A file that still holds them gives its hash."""
    base = rules.base
    settings = {name: value for name, value in settings.items() if value is not None}
    if title is None:
        title = f"Rules for {base.sole_goal or and_text(base.outputs or [base.goal])}"
    made = datetime.now(UTC).replace(microsecond=0)
    head = rules, title, made, fingerprint(rules_source, rules), settings
    weights = dataset.weights_for(base, settings.get("weight")) if dataset else None
    groups = dataset.groups_for(base) if dataset else None
    tally = Tally(base, dataset.table_for(base), weights, groups) if dataset else None
    evaluation = tally.evaluation(settings.get("positive")) if tally else None
    if "positive" in settings and evaluation is None:
        raise RulegenError("the option 'positive' is of no use without a table that has labels")
    if "weight" in settings and dataset is None:
        raise RulegenError("the option 'weight' is of no use without a table")
    if dataset is None or tally is None:
        return Report(*head, check(base, text=rules.text or ""))
    notices = (evaluation or Unseen().add(tally.table)).notices()
    notices += notices_on_weights(base, weights)
    origin = dataset.cells.origin
    used = {*dataset.headers(rules.inputs).values(), dataset.label_header(base)}
    if weights is not None:
        used.update(
            dataset.headers([str(settings.get("weight", base.learned.get("weight")))]).values()
        )
    return Report(
        *head,
        check(base, tally.table, dataset=dataset, text=rules.text or ""),
        fingerprint(dataset.unchanged_file, dataset.cells),
        tally,
        evaluation,
        tuple(name for name in dataset.cells.columns if name not in used),
        (*(text.replace(origin.name, dataset.name) for text in origin.notices), *notices),
    )

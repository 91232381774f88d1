"""What each rule does on a table, in the form that the pages show."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.data.encoded import EncodedTable, as_date, is_blank
from rulegen.engine.metrics.aim import aim_of, referrals_of
from rulegen.engine.metrics.counts import step_counts, totals
from rulegen.engine.metrics.evaluation import (
    Evaluator,
    evaluation_of,
    group_rows,
    outcomes_of,
    rule_scores,
)
from rulegen.engine.metrics.figures import Evaluation, RuleScore
from rulegen.engine.metrics.quantities import QuantityEvaluation
from rulegen.engine.metrics.results import GroupedRows, Share
from rulegen.engine.table.bitsets import union, unpack_mask
from rulegen.engine.table.running import Run, runs
from rulegen.model.formulas import names_used
from rulegen.model.rulebase import RuleBase
from rulegen.plan.lowering import lower_rules
from rulegen.plan.steps import Computed, FirstMatch, Step, names_of
from rulegen.support.diagnostics import DataError


class RuleFigures(NamedTuple):
    score: RuleScore  # a referral has no row to be right or wrong on
    rows: int  # that it decides or adds to, with a label or not
    classes: dict[str, int]  # those rows by label
    # The same in weight, on a scale where the mean row weighs 1, and that of the matched rows.
    weight: float
    class_weights: dict[str, float]
    matched_weight: float


class Spread(NamedTuple):
    """A computed number, over the rows that have one."""

    least: float
    mean: float
    most: float
    blanks: int


class Tally:
    """One run of the rules. Coverage counts every row, and accuracy those with a label."""

    def __init__(
        self,
        base: RuleBase,
        table: EncodedTable,
        weights: NDArray[Any] | None = None,
        groups: NDArray[Any] | None = None,
    ) -> None:
        self.base, self.table, self.plan = base, table, lower_rules(base)
        self.goal, self._groups = self.plan.goal, groups
        self.labels = table.values.get(self.goal or "") if self.plan.is_measurable else None
        if weights is not None and not weights.any():
            raise DataError("every row has a weight of 0: there is nothing to measure")
        self.weights = None if weights is None else weights / weights.mean()
        # What each row counts for: as a row and then, if there are weights, by those.
        scales = [None] if self.weights is None else [None, self.weights, self.weights**2]
        parts = (
            (
                run.taken,
                {name: run.whole_values(name) for name in self.plan.steps},
                *(step_counts(run, scale) for scale in scales),
            )
            for run in runs(self.plan, table)
        )
        taken, values, *counts = zip(*parts, strict=True)
        self.taken, self.values = (
            {name: np.concatenate([part[name] for part in arrays]) for name in arrays[0]}
            for arrays in (taken, values)
        )
        self._counts = [totals(of_scale) for of_scale in counts]

    @property
    def classes(self) -> tuple[str, ...]:
        """The goal's categories, then any other labels. There are none without labels."""
        has_labels = self.goal is not None and self.labels is not None
        return self.table.columns[str(self.goal)].categories if has_labels else ()

    @cached_property
    def figures(self) -> dict[str, list[RuleFigures]]:
        """For each step that has branches, those of each branch."""
        return {name: list(self._figures(step)) for name, step in self.plan.steps.items()}

    def _figures(self, step: Step) -> Iterator[RuleFigures]:
        if not isinstance(step, Computed):
            counts = [of_scale[step.name] for of_scale in self._counts]
            rows, weights = counts[0], counts[0 if self.weights is None else 1]
            grouped = self._grouped(range(len(rows.decided))) if step.name == self.goal else None
            for place, score in enumerate(rule_scores(step, *counts)):
                if grouped:
                    is_right = {(name, place): name == score.outcome for name in self.classes}
                    share = score.share._replace(design_effect=grouped.design_effect(is_right))
                    score = score._replace(share=share)
                if step.name == self.goal and place in self.referring_rules:
                    score = score._replace(decided=0, share=Share(0, 0))
                own, weighed = rows.decided[place], weights.decided[place]
                yield RuleFigures(
                    score,
                    own.total(),
                    {label: n for label, n in own.items() if label is not None},
                    weighed.total(),
                    {label: n for label, n in weighed.items() if label is not None},
                    weights.matched[place],
                )

    def _grouped(self, given: Sequence[Any]) -> GroupedRows | None:
        if self._groups is None or self.goal is None or not self.classes:
            return None
        taken = self.taken[self.goal]
        return group_rows(self.table, self.goal, self._groups, self.weights, taken, given)

    @cached_property
    def score(self) -> Evaluation | QuantityEvaluation | None:
        """The figures that this run gives at no further cost."""
        if self.goal is None or self.labels is None:
            return None
        if self.classes:
            found = evaluation_of(self.plan, *(of_scale[self.goal] for of_scale in self._counts))
            grouped = self._grouped(outcomes_of(self.plan))
            return replace(found, referrals=referrals_of(self.base), grouped=grouped)
        known = ~is_blank(self.labels)
        actual, predicted = self.labels[known], self.values[self.goal][known]
        weights = None if self.weights is None else self.weights[known]
        return QuantityEvaluation.of(self.goal, actual, predicted, weights)

    @cached_property
    def referring_rules(self) -> list[int]:
        """The places of the goal's rules whose rows are neither right nor wrong."""
        return self.score.referring_rules if isinstance(self.score, Evaluation) else []

    def evaluation(self, positive: str | None = None) -> Evaluation | QuantityEvaluation | None:
        """As `evaluate` gives it. Of two classes, the rarer is positive unless the file says."""
        if self.score is None:
            return None
        aim = aim_of(self.base, positive)
        if isinstance(self.score, Evaluation) and not aim.positive:
            classes = [name for name in self.score.classes if name not in self.score.set_aside]
            if len(classes) == 2:
                rarer = min(reversed(classes), key=self.score.label_amounts.__getitem__)
                aim = replace(aim, positive=rarer)
        return Evaluator(self.base, "default", aim)(self.table, self.weights, self._groups)

    def undecided(self, name: str) -> int:
        return int(np.count_nonzero(is_blank(self.values[name])))

    def spread(self, name: str) -> Spread | None:
        values = self.values[name]
        if self.plan.columns[name].kind != "number" or not len(known := values[~np.isnan(values)]):
            return None
        weights = np.ones(len(values)) if self.weights is None else self.weights
        shares = weights[~np.isnan(values)]
        mean = float(known @ (shares / (shares.sum() or 1)))  # the plain sum could overflow
        return Spread(float(known.min()), mean, float(known.max()), len(values) - len(known))

    def value(self, name: str, row: int) -> Any:
        """A step's category, number, date or list on one row, or None."""
        cells = self.values[name][row : row + 1]
        if cells.dtype.kind == "O":
            return cells[0]
        if is_blank(cells)[0]:
            return None
        column = self.plan.columns[name]
        if column.is_numeric:
            return as_date(cells.item()) if column.kind == "date" else cells.item()
        return column.as_result(column.categories[cells[0]])

    def errors(self, rows: NDArray[Any]) -> NDArray[Any]:
        """How far off the goal is on these rows: 1 for a wrong class, and NaN if not judged."""
        if self.goal is None or self.labels is None:
            return np.full(len(rows), np.nan)
        labels, given = self.labels[rows], self.values[self.goal][rows]
        wrong = labels != given if self.classes else np.abs(labels - given)
        is_unjudged = is_blank(labels)
        if self.referring_rules:
            is_unjudged |= np.isin(self.taken[self.goal][rows], self.referring_rules)
        return np.where(is_unjudged, np.nan, wrong)

    def matches(self, name: str, place: int) -> NDArray[np.bool_]:
        """The rows on which a rule's conditions hold, whichever rule decides them."""
        return np.concatenate(
            [
                unpack_mask(run.matched[name][place], run.height)
                for run in runs(self.plan, self.table)
            ]
        )

    def missing_rate(self, name: str) -> float:
        """The share of all rows, or of their weight, on which an input is blank."""
        return float(np.average(is_blank(self.table.values[name]), weights=self.weights))

    def reliance(self) -> dict[str, float]:
        """For each input, the rows, or their weight, on which a rule that counted reads it."""
        rows = dict.fromkeys(self.plan.inputs, 0.0)
        for run in runs(self.plan, self.table):
            relies = dict.fromkeys(self.plan.results, np.ones(run.height, np.bool_))
            for step in reversed(list(self.plan.steps.values())):
                for name, reads in _readers(step, run):
                    relies[name] = relies.get(name, False) | (relies[step.name] & reads)
            weights = np.ones(run.height) if self.weights is None else self.weights[run.rows]
            for name in rows:
                rows[name] += float(weights.sum(where=relies[name]))
        return rows


def _readers(step: Step, run: Run) -> Iterator[tuple[str, Any]]:
    """Each name that a step uses, and the rows on which a branch that counted reads it."""
    if isinstance(step, Computed):
        yield from ((name, True) for name in step.uses)
        return
    places: dict[str, list[int]] = {name: [] for name in step.uses}
    for place, branch in enumerate(step.branches):
        for name in {*names_of(branch.when), *names_used(branch.value)}:
            places[name].append(place)
    for name, own in places.items():
        if isinstance(step, FirstMatch):
            yield name, np.isin(run.taken[step.name], own)
        else:
            yield name, unpack_mask(union(run.matched[step.name][own], run.height), run.height)

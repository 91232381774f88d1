"""Comparing what rules decide with a DataFrame's labels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyspark.sql import DataFrame

from rulegen.api.ruleset import RuleSet
from rulegen.engine.metrics.aim import aim_of, referrals_of
from rulegen.engine.metrics.bands import Bands, lines_by_input, tabulate_bands
from rulegen.engine.metrics.evaluation import evaluation_of
from rulegen.engine.metrics.figures import Evaluation
from rulegen.engine.metrics.quantities import Errors, QuantityEvaluation
from rulegen.engine.metrics.ranking import Ranking, rank_rows
from rulegen.engine.record.runtime import OnMissing, abstains
from rulegen.engine.table.probabilities import Likelihood
from rulegen.engine.table.unfamiliar import Unseen
from rulegen.exports.sql.syntax import joined
from rulegen.exports.sql.translation import Translation
from rulegen.model.columns import Column
from rulegen.model.rulebase import RuleBase
from rulegen.plan.lowering import lower_rules
from rulegen.plan.steps import FirstMatch, Sum
from rulegen.spark.counting import data_errors, tally, total_by, weight_of, weight_totals
from rulegen.spark.frames import Cells, array, literal
from rulegen.spark.predicting import add_needs, unseen_tests
from rulegen.support.diagnostics import DataError

_UNSEEN_VALUES_KEPT = 1000
_MEDIAN_CANDIDATES = 100
_MOST_GROUPS = 200_000


def evaluate(
    rules: RuleSet,
    frame: DataFrame,
    *,
    target: str | None = None,
    weight: str | None = None,
    positive: object = None,
    cost: Mapping[Any, Mapping[Any, float]] | None = None,
    on_missing: OnMissing = "default",
) -> Evaluation | QuantityEvaluation:
    """As `RuleSet.evaluate`, but with no groups. Only totals come back from the cluster."""
    base, cells, aim = rules.base, Cells(frame), aim_of(rules.base, positive, cost)
    likelihood = None if aim.positive is None else Likelihood(base, aim.positive)
    steps = [*base.outputs, *(likelihood.steps if likelihood else [base.goal])]
    plan = replace(lower_rules(base, steps), outputs=base.outputs)
    column = replace(plan.columns[base.goal], name=base.goal if target is None else target)
    if weight is None and base.learned.get("weight") in cells.names:
        weight = str(base.learned["weight"])
    sql, step = cells.translation(plan), plan.steps[base.goal]
    has_needs = f"SIZE({add_needs(sql)}) > 0"
    abstaining = has_needs if abstains(on_missing) else "FALSE"
    label, row_weight = cells.read(column, sql), weight_of(cells, weight, sql)
    tests = {
        "needs": f"{label} IS NOT NULL AND {has_needs}",
        "unseen": joined(["FALSE", *unseen_tests(sql).values()], " OR "),
    }
    found: Evaluation | QuantityEvaluation
    if column.is_numeric:
        predicted = f"IF({abstaining}, NULL, {sql.values[base.goal]})"
        kept = {"actual": label, "predicted": predicted, "weight": row_weight, **tests}
        rows = cells.project(sql).selectExpr(*(f"{v} AS {name}" for name, v in kept.items()))
        errors, passed = _errors(rows, column.name, is_weighted=weight is not None)
        found = QuantityEvaluation(base.goal, errors, unlabelled=passed["unlabelled"])
    else:
        assert isinstance(step, FirstMatch)
        counts, weights, squares, passed = tally(
            cells, sql, step, column, label, row_weight, tests, abstaining
        )
        totals = [counts] if weight is None else [counts, weights, squares]
        found = evaluation_of(plan, *(total.counts(step) for total in totals))
        found = replace(found, aim=aim, referrals=referrals_of(base))
        if likelihood:
            is_judged = f"{label} IS NOT NULL AND NOT ({abstaining})"
            ranking = _rank_rows(cells, sql, likelihood, found, label, row_weight, is_judged)
            inputs = _bands(base, cells, sql, likelihood, column, label, row_weight)
            found = replace(found, ranking=ranking, inputs=inputs)
    unseen = _unseen(cells, sql) if passed["unseen"] else Unseen()
    return replace(found, with_needs=passed["needs"], unseen=unseen)


def _errors(rows: DataFrame, target: str, is_weighted: bool) -> tuple[Errors, Counter[str]]:
    """In two passes, since some means are of distances from the labels' mean and median.

    Spark has no weighted median, so the best of many quantiles stands in for it.
    """
    counted = "FILTER (WHERE predicted - actual IS NOT NULL)"

    def means(*values: str) -> list[str]:
        return [f"TRY_DIVIDE(SUM(weight * ({v})) {counted}, SUM(weight) {counted})" for v in values]

    tests = {
        "rows": "actual IS NOT NULL",
        "undecided": "actual IS NOT NULL AND predicted IS NULL",
        "unlabelled": "actual IS NULL",
        "needs": "needs",
        "unseen": "unseen",
    }
    error = "predicted - actual"
    totals = means("actual", f"ABS({error})", f"POWER({error}, 2)", error)
    levels = np.linspace(0, 1, _MEDIAN_CANDIDATES + 1).tolist() if is_weighted else [0.5]
    totals.append(f"PERCENTILE_APPROX(actual, {array(map(literal, levels))}) {counted}")
    with data_errors():
        (first,) = rows.selectExpr(*totals, *(f"COUNT_IF({t})" for t in tests.values())).collect()
    mean, mae, mse, bias, quantiles, *counts = first
    passed = Counter(dict(zip(tests, counts, strict=True)))
    if not passed["rows"]:
        raise DataError(f"no row has a label in {target!r}")
    distances = [f"ABS(actual - {literal(value)})" for value in set(quantiles or ())]
    (second,) = rows.selectExpr(*means(f"POWER(actual - {literal(mean)}, 2)", *distances)).collect()
    baseline = min((distance for distance in second[1:] if distance is not None), default=None)
    figures = mae, mse, bias, second[0], baseline
    return Errors(passed["rows"], passed["undecided"], *figures, is_weighted), passed


def _unseen(cells: Cells, sql: Translation) -> Unseen:
    unseen, frame = Unseen(), cells.project(sql)
    values = array(
        f"({literal(name)}, IF({test}, {sql.values[name]}, NULL))"
        for name, test in unseen_tests(sql).items()
    )
    pairs = frame.selectExpr(f"INLINE({values}) AS (name, value)").where("value IS NOT NULL")
    commonest = total_by(pairs, ["name", "value"], ["COUNT(*)"]).selectExpr(
        "*",
        "SUM(t0) OVER (PARTITION BY k0)",
        "ROW_NUMBER() OVER (PARTITION BY k0 ORDER BY t0 DESC, k1) AS rank",
    )
    for name, value, rows, total, _ in commonest.where(f"rank <= {_UNSEEN_VALUES_KEPT}").collect():
        unseen.rows[name] = total
        unseen.values.setdefault(name, Counter())[value] = rows
    return unseen


class _LikeRows(NamedTuple):
    taken: NDArray[Any]
    taken_below_cut: NDArray[Any]
    numbers: dict[str, NDArray[Any]]

    def decided_by(self, name: str, abstain: bool) -> NDArray[Any]:
        return self.taken

    def decided_below(self, name: str, place: int) -> NDArray[Any]:
        return self.taken_below_cut

    def values(self, name: str) -> NDArray[Any]:
        return self.numbers[name]


def _rank_rows(
    cells: Cells,
    sql: Translation,
    likelihood: Likelihood,
    found: Evaluation,
    label: str,
    weight: str,
    is_judged: str,
) -> Ranking | None:
    """None if the score has too many different values to bring to the driver."""
    *names, goal = likelihood.steps
    step = sql.plan.steps[goal]
    assert isinstance(step, FirstMatch)

    def first_holding(start: int) -> str:
        rest = replace(step, name=f"{goal} from {start}", branches=step.branches[start:])
        taken = sql.taken(rest if start else step) if rest.branches else "0"
        return f"IF({taken} = 0, {len(step.branches)}, {taken} - 1 + {start})"

    keys = [
        f"{label} = {literal(likelihood.positive)}",
        first_holding(0),
        first_holding(likelihood.card.place + 1 if likelihood.card else 0),
        *(sql.values[name] for name in names),
    ]
    judged = cells.project(sql).where(is_judged)
    groups = total_by(judged, keys, weight_totals(weight)).limit(_MOST_GROUPS + 1).collect()
    if len(groups) > _MOST_GROUPS:
        return None
    columns = np.array(groups, float).reshape(-1, len(keys) + 3).T
    is_positive, taken, below, *numbers = columns[: len(keys)]
    values = dict(zip(names, numbers, strict=True))
    like_rows = _LikeRows(taken.astype(int), below.astype(int), values)
    is_counted, totals = np.ones(len(taken), np.bool_), [*columns[len(keys) :]]
    return rank_rows(
        likelihood, like_rows, is_counted, found.referring_rules, is_positive > 0, totals
    )


def _bands(
    base: RuleBase,
    cells: Cells,
    sql: Translation,
    likelihood: Likelihood,
    column: Column,
    label: str,
    weight: str,
) -> tuple[Bands, ...]:
    if likelihood.card is None:
        return ()
    step, overlaps = sql.plan.steps[likelihood.card.score], {}
    assert isinstance(step, Sum)
    for name, places in lines_by_input(base.lists[step.name]).items():
        holds = array(f"IF({sql.condition(step.branches[p].when)}, 1, NULL)" for p in places)
        overlaps[name] = f"{label} IS NOT NULL AND SIZE(ARRAY_COMPACT({holds})) > 1"
    rows, weights, _, overlapping = tally(cells, sql, step, column, label, weight, overlaps)
    counts = rows.counts(step), weights.counts(step)
    return tabulate_bands(base, step.name, likelihood.positive, *counts, [*+overlapping])

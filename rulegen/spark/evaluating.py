"""Comparing what rules decide with a DataFrame's labels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyspark.sql import DataFrame

from rulegen.api.ruleset import RuleSet
from rulegen.engine.metrics.aim import aim_of
from rulegen.engine.metrics.evaluation import evaluation_of
from rulegen.engine.metrics.figures import Evaluation
from rulegen.engine.metrics.quantities import Errors, QuantityEvaluation
from rulegen.engine.metrics.ranking import Ranking
from rulegen.engine.record.runtime import abstains
from rulegen.engine.table.probabilities import Likelihood
from rulegen.engine.table.unseen import Unseen
from rulegen.exports.sql.syntax import joined
from rulegen.exports.sql.translation import Translation
from rulegen.plan.lowering import lowered
from rulegen.plan.steps import FirstMatch
from rulegen.spark.counting import data_errors, grouped, tally, weight_of
from rulegen.spark.frames import Cells, array, literal
from rulegen.spark.needs import add_needs, unseen_tests
from rulegen.support.diagnostics import DataError

_UNSEEN_VALUES_KEPT = 1000
_MOST_GROUPS = 200_000


def evaluate(
    rules: RuleSet,
    frame: DataFrame,
    *,
    target: str | None = None,
    weight: str | None = None,
    positive: object = None,
    cost: Mapping[Any, Mapping[Any, float]] | None = None,
    on_missing: str = "default",
) -> Evaluation | QuantityEvaluation:
    """As `RuleSet.evaluate`, but with no groups. Only totals come back from the cluster."""
    base, cells, aim = rules.base, Cells(frame), aim_of(rules.base, positive, cost)
    likelihood = None if aim.positive is None else Likelihood(base, aim.positive)
    steps = [*base.outputs, *(likelihood.steps if likelihood else [base.goal])]
    plan = replace(lowered(base, steps), outputs=base.outputs)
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
        rows = cells.projected(sql).selectExpr(*(f"{v} AS {name}" for name, v in kept.items()))
        errors, passed = _errors(rows, column.name)
        errors = errors._replace(is_weighted=weight is not None)
        found = QuantityEvaluation(base.goal, errors, unlabelled=passed["unlabelled"])
    else:
        assert isinstance(step, FirstMatch)
        counts, weights, passed = tally(
            cells, sql, step, column, label, row_weight, tests, abstaining
        )
        weighted = None if weight is None else weights.counts(step)
        found = replace(evaluation_of(plan, counts.counts(step), weighted), aim=aim)
        if likelihood:
            ranking = _rank_rows(cells, sql, likelihood, label, has_needs, abstains(on_missing))
            found = replace(found, ranking=ranking)
    unseen = _unseen(cells, sql) if passed["unseen"] else Unseen()
    return replace(found, with_needs=passed["needs"], unseen=unseen)


def _errors(rows: DataFrame, target: str) -> tuple[Errors, Counter[str]]:
    """In two passes, since two of the means are of distances from the labels' own."""

    def means(*values: str) -> list[str]:
        counted = "FILTER (WHERE predicted - actual IS NOT NULL)"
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
    with data_errors():
        (first,) = rows.selectExpr(*totals, *(f"COUNT_IF({t})" for t in tests.values())).collect()
    mean, mae, mse, bias, *counts = first
    passed = Counter(dict(zip(tests, counts, strict=True)))
    if not passed["rows"]:
        raise DataError(f"no row has a label in {target!r}")
    deviation = f"actual - {literal(mean)}"
    (spread,) = rows.selectExpr(*means(f"POWER({deviation}, 2)", f"ABS({deviation})")).collect()
    return Errors(passed["rows"], passed["undecided"], mae, mse, bias, *spread), passed


def _unseen(cells: Cells, sql: Translation) -> Unseen:
    unseen, frame = Unseen(), cells.projected(sql)
    values = array(
        f"({literal(name)}, IF({test}, {sql.values[name]}, NULL))"
        for name, test in unseen_tests(sql).items()
    )
    pairs = frame.selectExpr(f"INLINE({values}) AS (name, value)").where("value IS NOT NULL")
    commonest = grouped(pairs, ["name", "value"], ["COUNT(*)"]).selectExpr(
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
    has_needs: NDArray[Any]
    numbers: dict[str, NDArray[Any]]

    def decided_by(self, name: str, abstain: bool) -> NDArray[Any]:
        return self.taken

    def values(self, name: str) -> NDArray[Any]:
        return self.numbers[name]

    def rows_with_needs(self) -> NDArray[Any]:
        return self.has_needs


def _rank_rows(
    cells: Cells,
    sql: Translation,
    likelihood: Likelihood,
    label: str,
    has_needs: str,
    abstain: bool,
) -> Ranking | None:
    """None if the score has too many different values to bring to the driver."""
    *names, goal = likelihood.steps
    step = sql.plan.steps[goal]
    assert isinstance(step, FirstMatch)
    is_undecided = f"{sql.taken(step)} = 0 OR {has_needs if abstain else 'FALSE'}"
    keys = [
        f"{label} = {literal(likelihood.positive)}",
        f"IF({is_undecided}, {len(step.branches)}, {sql.taken(step)} - 1)",
        has_needs,
        *(sql.values[name] for name in names),
    ]
    labelled = cells.projected(sql).where(f"{label} IS NOT NULL")
    found = grouped(labelled, keys, ["COUNT(*)"]).limit(_MOST_GROUPS + 1).collect()
    if len(found) > _MOST_GROUPS:
        return None
    is_positive, taken, needs, *numbers, rows = np.array(found, float).T
    groups = _LikeRows(taken.astype(int), needs > 0, dict(zip(names, numbers, strict=True)))
    scores, shares = likelihood.scores(groups, abstain), likelihood.probabilities(groups, abstain)
    return Ranking.of(scores, is_positive > 0, shares, likelihood.measure, likelihood.rises, rows)

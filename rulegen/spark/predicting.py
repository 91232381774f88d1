"""Deciding every row of a DataFrame."""

from pyspark.sql import DataFrame

from rulegen.api.ruleset import RuleSet
from rulegen.engine.record.runtime import OnMissing, abstains
from rulegen.exports.common import results_of
from rulegen.plan.lowering import lower_rules
from rulegen.spark.frames import Cells
from rulegen.spark.needs import add_needs


def predict(
    rules: RuleSet, frame: DataFrame, *, on_missing: OnMissing = "default", prefix: str = ""
) -> DataFrame:
    """The frame with the columns of `RuleSet.predict` added, each after `prefix`.

    A name that is taken gets `rulegen_` before it. Nothing runs until the result is used.
    """
    plan, cells, abstain = lower_rules(rules.base), Cells(frame), abstains(on_missing)
    sql = cells.translation(plan)
    roles = ("prediction", "confidence", "rule", "needs", "output rule")
    needs, added = add_needs(sql), list[str]()
    results = results_of(plan, roles, cells.names, prefix)
    for result in results:
        value = needs if result.role == "needs" else sql.result(result)
        if result.kind == "list":
            value = f"FROM_JSON({value}, 'ARRAY<STRING>')"
        if abstain and result.role != "needs":
            value = f"IF(SIZE({needs}) > 0, NULL, {value})"
        added.append(f"{value} AS r{len(added)}")
    names = [*cells.names, *(result.name for result in results)]
    return cells.project(sql).selectExpr(*cells.types, *added).toDF(*names)

"""Learning from a sample that Spark draws, then measuring and ordering on all the rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame, types

from rulegen.api import learning
from rulegen.api.ruleset import RuleSet
from rulegen.exports.common import unused_name
from rulegen.learner.options import LearnOptions, whole_number
from rulegen.model.statements import Learned, Statement
from rulegen.plan.steps import Plan
from rulegen.spark.counting import by_label, data_errors, grouped, weight_of
from rulegen.spark.frames import Cells, literal
from rulegen.spark.measuring import ordered_on

# However rare a class is, it gets this part of an equal share of the sample, or all its rows.
_RARE_SHARE = 0.1
_RARE_ROWS = 30
_MOST_NUMBERED_CLASSES = 50  # a column with more different numbers is sampled evenly


def learn(
    frame: DataFrame, target: str | None = None, *, sample_size: int = 200_000, **options: Any
) -> RuleSet:
    """As `rulegen.learn`. Only about `sample_size` rows leave the cluster."""
    size = whole_number(1)("sample_size", sample_size)
    config = options.pop("config", None)
    given = learning.with_config({"target": target, **options}, config, "target")
    target = given.pop("target", None)
    chosen, _ = learning.divided_options(given)
    cells, ignored = Cells(frame), set(chosen.ignore).difference(chosen.aside)
    for name in chosen.ignore:
        cells.cell(name)
    if target is None:
        usable = [name for name in cells.names if name not in (*ignored, *chosen.aside)]
        target = (usable or cells.names)[-1]

    stratum = _stratum(cells, target)
    found = by_label(grouped(cells.frame, [stratum], ["COUNT(*)"]), target)
    rows = {name: count for name, count in found if name is not None}
    shares = _shares(rows, size)
    pairs = ", ".join(f"{literal(name)}, {value!r}D" for name, value in shares.items())
    share = f"TRY_ELEMENT_AT(MAP({pairs}), {stratum})"
    columns = {name: _sampled(cells, name) for name in cells.names if name not in ignored}
    sql = cells.translation(Plan({}, {}, {}, None))  # with no steps: it only cleans the weights
    if len(set(shares.values())) > 1:  # weights give the classes their true proportions back
        given["weight"] = chosen.weight or unused_name("weight", cells.names)
        columns[given["weight"]] = f"{weight_of(cells, chosen.weight, sql)} / {share}"
    drawn = cells.projected(sql).where(f"RAND({chosen.seed}) < {share}")
    with data_errors():
        sample = drawn.selectExpr(*columns.values()).toDF(*columns).toArrow()

    given["ignore"] = [name for name in chosen.ignore if name in columns]
    base = learning.learn(sample, target, **given).base
    if min(shares.values()) < 1:
        base = ordered_on(base, cells, chosen)
    return RuleSet(
        base.with_statements(_as_asked(s, chosen, rows, shares) for s in base.statements)
    )


def _stratum(cells: Cells, target: str) -> str:
    """The class, or one name for all the rows that have a quantity."""
    cell = cells.cell(target)
    if isinstance(cells.types[cell], types.NumericType):
        (found,) = cells.frame.selectExpr(f"APPROX_COUNT_DISTINCT({cell})").collect()
        if found[0] > _MOST_NUMBERED_CLASSES:
            return f"IF({cell} IS NULL, NULL, 'all')"
    return f"CAST({cell} AS STRING)"


def _as_asked(
    statement: Statement, chosen: LearnOptions, rows: Mapping[str, int], shares: Mapping[str, float]
) -> Statement:
    """The record of learning tells of the frame and the user's options, not of the sample."""
    if not isinstance(statement, Learned):
        return statement
    own: dict[str, Any] = {"ignore": tuple(chosen.ignore), "weight": chosen.weight}
    if min(shares.values()) < 1:
        own |= {"rows": str(sum(rows.values())), "hash": None}
    settings = {**statement.settings, **own}
    return replace(statement, settings={name: value for name, value in settings.items() if value})


def _shares(rows: Mapping[str, int], size: int) -> dict[str, float]:
    """The share of each class to draw: the same for all, but more of the rare ones."""
    least = max(_RARE_ROWS, _RARE_SHARE * size / len(rows))
    even = size / sum(rows.values())
    rare = {label: min(least, n) for label, n in rows.items() if n * even < least}
    others = sum(n for label, n in rows.items() if label not in rare)
    rest = max(size - sum(rare.values()), least) / max(others, 1)
    return {
        label: min(1.0, rare[label] / n if label in rare else rest) for label, n in rows.items()
    }


def _sampled(cells: Cells, name: str) -> str:
    """A timestamp is read in the session's time zone, which Arrow would not keep."""
    cell = cells.cell(name)
    is_zoned = isinstance(cells.types[cell], types.TimestampType)
    return f"CAST({cell} AS TIMESTAMP_NTZ)" if is_zoned else cell

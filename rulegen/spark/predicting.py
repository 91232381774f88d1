"""Deciding every row of a DataFrame, with `needs` as `plan.needs` states them."""

from collections.abc import Iterable, Sequence
from typing import assert_never

from pyspark.sql import DataFrame

from rulegen.api.ruleset import RuleSet
from rulegen.engine.record.runtime import OnMissing, abstains
from rulegen.exports.common import results_of, spellings_of
from rulegen.exports.sql.syntax import among, joined
from rulegen.exports.sql.translation import Translation
from rulegen.model.formulas import names_used
from rulegen.plan.lowering import lower_rules
from rulegen.plan.needs import Doubt, Doubts
from rulegen.plan.steps import Collection, Computed, FirstMatch, Step, Sum
from rulegen.spark.frames import Cells, array, literal

_NO_NAMES = "CAST(ARRAY() AS ARRAY<STRING>)"


def unseen_tests(sql: Translation) -> dict[str, str]:
    """For each input with a closed set of categories: true if its value is outside it."""
    return {
        name: among(sql.values[name], [*map(literal, spellings_of(column).known)], negated=True)
        for name, column in sql.plan.inputs.items()
        if column.kind == "category"
    }


def add_needs(sql: Translation) -> str:
    """The column that lists the inputs which the outcome needs."""
    needs, unseen, add = {}, unseen_tests(sql), sql.stages.add
    for name in sql.plan.inputs:
        is_unknown = f"{sql.values[name]} IS NULL OR {unseen.get(name, 'FALSE')}"
        sql.has_needs[name] = add(f"{name} unknown", is_unknown)
        needs[name] = f"IF({sql.has_needs[name]}, ARRAY({literal(name)}), {_NO_NAMES})"
    doubts = Doubts(sql.plan)
    sql.plan = doubts.plan  # with the types of the ends of its sums
    for name, step in doubts.steps.items():
        listed = _NO_NAMES
        if step.uses:
            asked = add("asked", _Passing(sql, step, doubts.of(name)).places())
            lists = [
                f"IF(ARRAY_CONTAINS({asked}, {place}), {needs[used]}, {_NO_NAMES})"
                for place, used in enumerate(step.uses)
            ]
            listed = f"IF({asked} IS NULL, {listed}, {_merge(lists)})"
        needs[name] = add(f"{name} needs", listed)
        sql.has_needs[name] = f"SIZE({needs[name]}) > 0"
        for end in doubts.ends(name):
            sql.add_step(end)
    lists = [needs[name] for name in sql.plan.outcomes]
    return lists[0] if len(lists) == 1 else add("needs", _merge(lists))


def _merge(lists: Sequence[str]) -> str:
    return f"SORT_ARRAY(ARRAY_DISTINCT(CONCAT({', '.join(lists)})))"


class _Passing:
    """Which names a step passes on needs from. Each array has an item for each branch."""

    def __init__(self, sql: Translation, step: Step, doubts: Sequence[Doubt]) -> None:
        self._sql, self._step, self._doubts = sql, step, doubts
        self._any_unknown = joined([sql.has_needs[name] for name in step.uses], " OR ")
        self._places = {name: str(place) for place, name in enumerate(step.uses)}

    def places(self) -> str:
        """Their places in `uses`, or NULL on a row where none has needs."""
        step = self._step
        match step:
            case Computed():
                found = array(self._places.values())
            case FirstMatch() | Sum() | Collection():
                found = self._of_branches(step)
            case _:
                assert_never(step)
        return f"IF({self._any_unknown}, {found}, NULL)"

    def _of_branches(self, step: FirstMatch | Sum | Collection) -> str:
        sql, size, doubts = self._sql, len(step.branches), self._doubts
        # These have one more item, for no branch at all.
        holds = self._truths([*(sql.condition(d.could_hold) for d in doubts), "TRUE"])
        fails = self._truths([*(sql.condition(d.could_fail) for d in doubts), "FALSE"])
        if isinstance(step, FirstMatch):
            taken = f"COALESCE(NULLIF({sql.taken(step)}, 0) - 1, {size})"
            codes = {branch.value: str(code) for code, branch in enumerate(step.branches)}
            values = array([*(codes[branch.value] for branch in step.branches), "-1"])
            differ = f"ZIP_WITH({holds}, {values}, (h, v) -> h AND v <> {values}[{taken}])"
            rivals = sql.stages.add("rivals", differ)
            reach = f"SEQUENCE(0, CAST(ARRAY_POSITION({fails}, FALSE) AS INT) - 1)"
            last = sql.stages.add("last rival", f"ARRAY_MAX(FILTER({reach}, j -> {rivals}[j]))")
            is_taken = f"i = {taken}"
            in_doubt = f"i <= {last} AND {holds}[i] AND {fails}[i]"
            of_rivals = self._where(f"{in_doubt} AND {rivals}[i]", (d.names for d in doubts))
            tested = f"CONCAT({of_rivals}, {self._where(in_doubt, (d.guessed for d in doubts))})"
        else:
            is_taken = self._truths([sql.condition(b.when) for b in step.branches]) + "[i]"
            tested = self._where(f"{holds}[i] AND {fails}[i]", (d.names for d in doubts))
        computed = [names_used(branch.value) for branch in step.branches]
        return f"CONCAT({tested}, {self._where(is_taken, computed)})" if any(computed) else tested

    def _truths(self, tests: Iterable[str]) -> str:
        listed = array(f"({test}) IS TRUE" for test in tests)
        return self._sql.stages.add("truths", f"IF({self._any_unknown}, {listed}, NULL)")

    def _where(self, test: str, names: Iterable[Iterable[str]]) -> str:
        """The names of each branch `i` that passes the test."""
        listed = array(array(self._places[name] for name in found) for found in names)
        return f"FLATTEN(FILTER(CAST({listed} AS ARRAY<ARRAY<INT>>), (names, i) -> {test}))"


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

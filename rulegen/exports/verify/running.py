"""Running an export in the system that it is for, and the engine beside it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias
from xml.etree.ElementTree import fromstring

import polars as pl

from rulegen.data.binding import bind
from rulegen.data.encoded import EncodedTable
from rulegen.data.options import NO_OPTIONS, ReadOptions
from rulegen.engine.table.prediction import predict
from rulegen.exports.common import ExportError, Result, UnreachableError, import_engine, unused_name
from rulegen.exports.dmn import plain_names
from rulegen.exports.document_reader import from_text
from rulegen.exports.sql.syntax import quoted
from rulegen.exports.targets import Target
from rulegen.exports.verify import databases
from rulegen.exports.verify.databases import Rows
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import read_date
from rulegen.plan.lowering import lower_rules
from rulegen.support.diagnostics import RulegenError

TOLERANCE = 1e-9  # relative: exp, log and powers differ in the last digit from system to system

# Rows of inputs in, their results out. The first column numbers the rows, since a frame without
# columns has no height and a database keeps no order.
Run: TypeAlias = Callable[[pl.DataFrame], Rows]

# By the kind of a result, from what a database gives.
_READERS: dict[str, Callable[[Any], Any]] = {
    "list": json.loads, "number": float, "text": str, "boolean": bool, "date": read_date,
}  # fmt: skip


class Export(NamedTuple):
    text: str
    base: RuleBase
    target: Target
    results: Sequence[Result]
    database: str | None


class Runner(NamedTuple):
    engine: str
    run: Callable[[Export, pl.DataFrame], Rows]
    scheme: str | None = None  # of the server's address, if it needs one


def row_column(base: RuleBase, target: Target) -> str:
    return unused_name("row_id", [*base.columns, *(r.name for r in target.results(base))])


def bind_inputs(
    base: RuleBase, cells: pl.DataFrame, options: ReadOptions = NO_OPTIONS
) -> EncodedTable:
    return bind(cells, base.inputs.values(), options, compared=lower_rules(base).compared_texts)


def decisions(base: RuleBase, table: EncodedTable, results: Sequence[Result]) -> Rows:
    """What the engine gives, in the form that a runner does."""
    frame = predict(base, table)
    roles = dict(zip(("prediction", "confidence", "rule"), frame, strict=False))
    ruled = lower_rules(base).outputs_with_rules
    rules = dict(zip(reversed(ruled), reversed(frame.get_columns()), strict=False))
    if base.sole_goal is not None:
        goal = base.lists[base.sole_goal]
        reasons = {label: d.reason for label, d in zip(goal.labels, goal.deciders, strict=True)}
        roles["reason"] = pl.Series(
            [reasons.get(label) for label in roles["rule"]], dtype=pl.String
        )

    def column(result: Result) -> pl.Series:
        if result.role == "output":
            return frame.get_column(result.step)
        return rules[result.step] if result.role == "output rule" else roles[result.role]

    return list(zip(*(column(result).to_list() for result in results), strict=True))


def runner(base: RuleBase, target: Target, database: str | None = None) -> Run:
    """Raises ExportError, now or at the first run, if the target cannot be run here."""
    known = RUNNERS.get(target.name)
    if database is not None and not (known and known.scheme):
        raise ExportError("a database is named only for the postgres and mysql dialects")
    if known is None and target.to != "sql":
        raise ExportError(f"{target.to} is not run, so it cannot be verified")
    if known is None or (known.scheme and database is None):
        server = f" without --database {known.scheme}://USER@HOST/NAME" if known else ""
        raise UnreachableError(f"cannot run {target.name} SQL here{server}")
    on_rows = replace(target, table=databases.TABLE) if target.to == "sql" else target
    export = Export(on_rows.write(base), base, target, target.results(base), database)

    def run(frame: pl.DataFrame) -> Rows:
        try:
            return known.run(export, frame)
        except RulegenError:
            raise
        except Exception as error:  # each system has errors of its own
            problem = str(error).strip().split("\n")[0][:300]
            raise ExportError(f"{known.engine} could not run the export: {problem}") from error

    return run


def _in_database(connect: Callable[..., Rows], export: Export, frame: pl.DataFrame) -> Rows:
    wanted = [*(result.name for result in export.results), frame.columns[0]]
    *names, key = (quoted(name, export.target.sql_dialect) for name in wanted)
    query = f"SELECT {', '.join(names)} FROM (\n{export.text}) AS q ORDER BY {key}"
    rows = connect(query, frame, *filter(None, [export.database]))
    read = [_READERS[result.kind] for result in export.results]
    return [tuple(v if v is None else f(v) for f, v in zip(read, row, strict=True)) for row in rows]


def _in_python(export: Export, frame: pl.DataFrame) -> Rows:
    module: dict[str, Any] = {"__name__": "exported_rules"}
    exec(compile(export.text, "<export>", "exec"), module)

    def given(decision: Any, result: Result) -> Any:
        if result.role == "output":
            return decision.values[result.step]
        if result.role == "output rule":
            return decision.rules[result.step]
        return getattr(decision, "outcome" if result.role == "prediction" else result.role)

    found = map(module["decide"], frame.iter_rows(named=True))
    return [tuple(given(decision, result) for result in export.results) for decision in found]


def _in_jpmml(export: Export, frame: pl.DataFrame) -> Rows:
    jpmml = import_engine("jpmml_evaluator", "PMML, which also needs Java,", "jpmml-evaluator")
    evaluator = jpmml.make_evaluator(export.text.encode()).verify()
    stored = databases.in_simple_types(frame)
    found = (
        evaluator.evaluate({n: record[n] for n in export.base.inputs}, nan_as_missing=False)
        for record in stored.iter_rows(named=True)
    )
    return [tuple(fields.get(result.name) for result in export.results) for fields in found]


def _in_pydmnrules(export: Export, frame: pl.DataFrame) -> Rows:
    model, columns = import_engine("pyDMNrules", "DMN", "pyDMNrules").DMN(), export.base.columns
    if errors := model.useXML(export.text).get("errors"):
        raise ValueError(errors[0])
    names = plain_names(lower_rules(export.base))
    lists = [names[result.step] for result in export.results if result.kind == "list"]
    tables = (found.attrib["name"] for found in fromstring(export.text).iterfind("{*}decision"))
    others = [name for name in tables if name not in lists]

    def decided(record: dict[str, Any], *last: str) -> dict[str, Any]:
        """It stops at a table with no match, so each list needs a run of its own."""
        status, steps = model.decideTables(record, [*others, *last])
        for error in status.get("errors", ()):
            if last and error.startswith("No rules matched") and error.endswith(f"'{last[0]}'"):
                return {last[0]: []}
            raise ValueError(error)
        return dict((steps[-1] if isinstance(steps, list) else steps)["Result"])

    rows = []
    for row in frame.iter_rows(named=True):
        record = {names[name]: row[name] for name in export.base.inputs}
        values = decided(record) if others else {}
        values |= {name: decided(record, name)[name] for name in lists}
        found = ((columns[result.step], values[names[result.step]]) for result in export.results)
        rows.append(tuple(c.as_result(c.reader()(v)) if type(v) is bool else v for c, v in found))
    return rows


def _read_back(export: Export, frame: pl.DataFrame) -> Rows:
    read = from_text(export.text, export.target.to, "<export>")
    if read != export.base:
        raise ExportError(f"the {export.target.to} export does not read back as the same rules")
    return decisions(read, bind_inputs(read, frame), export.results)


RUNNERS = {
    "sqlite": Runner("SQLite", partial(_in_database, databases.in_sqlite)),
    "duckdb": Runner("DuckDB", partial(_in_database, databases.in_duckdb)),
    "postgres": Runner("PostgreSQL", partial(_in_database, databases.in_postgres), "postgresql"),
    "mysql": Runner("MySQL", partial(_in_database, databases.in_mysql), "mysql"),
    "spark": Runner("Spark", partial(_in_database, databases.in_spark)),
    "python": Runner("Python", _in_python),
    "pmml": Runner("JPMML", _in_jpmml),
    "dmn": Runner("pyDMNrules", _in_pydmnrules),
    "json": Runner("rulegen", _read_back),
    "yaml": Runner("rulegen", _read_back),
}

"""Whether the SQL for Trino and BigQuery agrees with the engine, in those systems' own engines.

    micromamba create -y -p PREFIX -c conda-forge trino-server
    python -m benchmarks.warehouses [--trino PREFIX] [--bigquery]

Trino gets a server of its own on 127.0.0.1. BigQuery's stand-in is ZetaSQL, its reference engine.
Both start too slowly for the tests.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import rulegen
from benchmarks.exports import loans
from benchmarks.timing import duration
from tests.exports import servers
from tests.exports.support import EVERY_FEATURE, LOANS, POLICY, long_list

EXAMPLES = Path(__file__).parents[1] / "examples"
Run = Callable[[str], list[list[Any]]]


class Check(NamedTuple):
    name: str
    statements: list[str]  # the last gives `right`
    right: list[list[Any]]


def policies() -> dict[str, rulegen.RuleSet]:
    paths = [POLICY, EVERY_FEATURE, *sorted(EXAMPLES.glob("*.rules"))]
    table = loans(2000)
    noise = np.random.default_rng(0).normal(size=table.height)
    prices = table.drop("class").with_columns(
        price=40 * pl.col("n0").abs() + 9 * pl.col("n2") + noise
    )
    return {path.stem: rulegen.load(path) for path in paths} | {
        "markers": rulegen.parse(LOANS),
        "a learned card": rulegen.learn(table, method="points", reasons=3),
        "learned slopes": rulegen.learn(prices),
    }


def self_checks(dialect: Any) -> Iterator[Check]:
    for name, rules in policies().items():
        for form, plain in (("", False), (", plain", True)):
            query = rulegen.export(rules, "sql", dialect=dialect, plain=plain, self_check=True)
            yield Check(name + form, [f"SELECT disagreements FROM (\n{query})"], [[0]])


def on_table(name: str, rules: rulegen.RuleSet, row: str, right: Any) -> Check:
    """A stored row, for which Trino compiles the query. It only interprets one on constants."""
    query = rulegen.export(rules, "sql", dialect="trino")
    kept = "why <> '[]'" if "why" in rules.outputs else "TRUE"  # or it would not be computed
    table = ["DROP TABLE IF EXISTS data", f"CREATE TABLE data AS SELECT {row}"]
    return Check(name, [*table, f"SELECT prediction FROM (\n{query}) WHERE {kept}"], [[right]])


def stored_types_and_long_files() -> Iterator[Check]:
    flag = rulegen.parse("INPUT x: boolean IF x THEN y = a IF NOT x THEN y = b")
    yield on_table("true as a DOUBLE", flag, "DOUBLE '1' AS x", "a")
    yield on_table("false as a REAL", flag, "REAL '0' AS x", "b")
    exact = rulegen.parse("IF x = 0.1 AND z = 123456.79 THEN y = a DEFAULT y = b")
    yield on_table("32-bit floats", exact, "REAL '0.1' AS x, REAL '123456.79' AS z", "a")
    row = "DOUBLE '999.5' AS x, DOUBLE '1' AS y, 'blue' AS colour"
    yield on_table("1,000 rules", long_list(1000), row, "c5")
    tests = (f"{k} < x < {k + 1000} AND y > {-k} AND colour != red" for k in range(400))
    lines = "\n".join(f"IF {test} THEN s += 1" for test in tests)
    card = rulegen.parse(f"{lines} OUTPUT why: list LET why = top(s, 2) IF s = 400 THEN z = all")
    yield on_table("400 lines of points", card, row, "all")


def run_checks(system: str, run: Run, checks: list[Check]) -> bool:
    agrees = True
    for name, statements, right in checks:
        start = time.perf_counter()
        try:
            found: object = [*map(run, statements)][-1]
        except Exception as error:  # each system has errors of its own
            found = str(error)[:300]
        verdict = "agrees" if found == right else f"DIFFERS: {found}"
        print(f"{system}, {name}: {verdict} ({duration(time.perf_counter() - start)})", flush=True)
        agrees &= found == right
    return agrees


def in_trino(port: int, query: str) -> list[list[Any]]:
    import trino

    with trino.dbapi.connect(
        "127.0.0.1", port, "rulegen", catalog="memory", schema="default"
    ) as server:
        return list(server.cursor().execute(query).fetchall())


def in_zetasql(query: str) -> list[list[Any]]:
    """For results that are whole numbers."""
    from zetasql import api, types

    language = types.LanguageOptions.maximum_features()
    language.product_mode = types.ProductMode.PRODUCT_EXTERNAL  # as BigQuery is
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    catalog = api.CatalogBuilder("empty").with_builtin_functions(functions).build()
    builder = api.PreparedQuery.builder().set_sql(query).set_catalog(catalog)
    options = types.AnalyzerOptions(language_options=language)
    with builder.set_analyzer_options(options).prepare() as prepared:
        rows = prepared.execute().content.table_data.row
    return [[cell.int64_value for cell in row.cell] for row in rows]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trino", type=Path, metavar="PREFIX", help="where it is installed")
    parser.add_argument("--bigquery", action="store_true")
    args = parser.parse_args()
    if not (args.trino or args.bigquery):
        parser.error("give --trino, --bigquery or both")
    warnings.simplefilter("ignore")
    agrees = not args.bigquery or run_checks("ZetaSQL", in_zetasql, [*self_checks("bigquery")])
    if args.trino:
        checks = [*stored_types_and_long_files(), *self_checks("trino")]
        with servers.trino(args.trino.resolve()) as port:
            agrees &= run_checks("Trino", partial(in_trino, port), checks)
    return 0 if agrees else 1


if __name__ == "__main__":
    raise SystemExit(main())

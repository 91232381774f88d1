"""Whether each export agrees with the engine on learned rules, and how fast each path runs.

python -m benchmarks.exports [CORPUS_FOLDER] [--part agreement|speed|spark ...]
python -m benchmarks.exports --against PYTHON

PYTHON is an interpreter that has another release, beside whose SQL this one's is timed.
"""

import argparse
import sqlite3
import subprocess
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

import rulegen
from benchmarks.timing import best_times, duration, machine, markdown_table, ratio
from rulegen.api.exporting import export, verify
from rulegen.api.learning import learn
from rulegen.api.ruleset import RuleSet
from rulegen.exports.verify.databases import local_spark
from tests.exports import servers

PARTS = ("agreement", "speed", "spark")
EVERYWHERE = ("sqlite", "duckdb", "python")
# These are slower to start or to run, and take the sets with missing values.
WHERE_MISSING = ("postgres", "pmml", "spark")
SLOW_ROWS = 5_000  # for the paths that take one record at a time


def loans(rows: int) -> pl.DataFrame:
    """Numbers, categories and missing values, with a class that takes some dozen rules."""
    chance = np.random.default_rng(0)
    numbers = {f"n{k}": chance.normal(size=rows).round(3) for k in range(5)}
    codes = {f"c{k}": chance.integers(0, 6, rows) for k in range(3)}
    score = (
        numbers["n0"] + numbers["n1"] * (codes["c0"] < 3) + (codes["c1"] % 2) - numbers["n2"] / 2
    )
    is_bad = score + chance.normal(size=rows) / 2 > 1
    numbers["n1"][chance.random(rows) < 0.05] = np.nan
    names = pl.Series(["north", "south", "east", "west", "coast", "inland"])
    categories = {name: names.gather(values) for name, values in codes.items()}
    labels = pl.Series(["good", "bad"]).gather(is_bad.astype(int))
    return pl.DataFrame({**numbers, **categories, "class": labels}, nan_to_null=True)


def agreement(corpus: Path | None, paths: list[str]) -> bool:
    tables: dict[str, Any] = {"generated": loans(5000)}
    if corpus:
        tables = {file.name.split(".")[0]: file for file in sorted(corpus.glob("*.csv.gz"))}
    lines, all_agree = [], True
    with ExitStack() as stack:
        address = stack.enter_context(servers.postgres()) if "postgres" in paths else None
        if "spark" in paths:
            stack.enter_context(local_spark())
        for name, table in tables.items():
            rules, frame = learn(table, "class"), rulegen.read_table(table)
            has_gaps = any(frame[column].has_nulls() for column in rules.inputs)
            cells = []
            for path in paths:
                if path in WHERE_MISSING and not has_gaps:
                    cells.append("")
                    continue
                to, dialect = (path, None) if path in ("python", "pmml") else ("sql", path)
                database = address if path == "postgres" else None
                result = verify(rules, to, table, dialect=dialect, database=database)
                cells.append(str(result.disagreements))
                all_agree &= result.agrees
            lines.append([name, f"{frame.height:,}", len(rules), *cells])
    print("Rows and generated records on which the export differs from the engine:\n")
    print(markdown_table(["set", "rows", "rules", *paths], lines), end="\n\n")
    return all_agree


@contextmanager
def loaded(frame: pl.DataFrame) -> Iterator[dict[str, Any]]:
    """For each dialect, a connection in which the frame is the table `data`."""
    import duckdb
    import psycopg

    columns = ", ".join(f"{s.name} {'FLOAT8' if s.dtype.is_float() else 'TEXT'}" for s in frame)
    with (
        closing(sqlite3.connect(":memory:")) as lite,
        duckdb.connect() as duck,
        servers.postgres() as address,
        psycopg.connect(address) as server,
    ):
        for database in (lite, server):
            database.execute(f"CREATE TABLE data ({columns})")
        places = ", ".join("?" * frame.width)
        lite.executemany(f"INSERT INTO data VALUES ({places})", frame.iter_rows())
        duck.from_arrow(frame.to_arrow()).create("data")
        with server.cursor().copy("COPY data FROM STDIN (FORMAT csv)") as copy:
            copy.write(frame.write_csv(include_header=False))
        yield {"duckdb": duck, "postgres": server, "sqlite": lite}


def count_decisions(database: Any, query: str) -> list[Any]:
    totals = f"SELECT prediction, COUNT(*) FROM (\n{query}) AS q GROUP BY prediction"
    return sorted(database.execute(totals).fetchall())


def against_release(python: str, rows: int) -> None:
    """The default SQL of this release and of another, for rules that the other one learned."""

    def other(*words: str) -> str:
        command = [python, "-m", "rulegen", *words]
        return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout.decode()

    lines = []
    with TemporaryDirectory() as folder, loaded(loans(rows).drop("class")) as databases:
        loans(20_000).write_csv(f"{folder}/loans.csv")
        other("learn", "loans.csv", "-o", "loans.rules")
        rules = rulegen.load(f"{folder}/loans.rules")
        for dialect, database in databases.items():
            queries = {
                "other": other("export", "loans.rules", "--to", "sql", "--dialect", dialect),
                "this": export(rules, "sql", dialect=dialect),
            }
            calls = {name: partial(count_decisions, database, sql) for name, sql in queries.items()}
            assert calls["other"]() == calls["this"]()
            times = best_times(calls)
            taken = map(duration, times.values())
            lines.append([dialect, *taken, ratio(times["this"], times["other"])])
    print(f"Running the default SQL of {len(rules)} rules on {rows:,} rows:\n")
    print(markdown_table(["dialect", "other release", "this", "times as long"], lines), end="\n\n")


def speed(rules: RuleSet, rows: int) -> None:
    import jpmml_evaluator

    frame = loans(rows).drop("class")
    few = frame.head(SLOW_ROWS)
    records, small_pandas = few.to_dicts(), few.to_pandas()
    module: dict[str, Any] = {"__name__": "exported"}
    exec(export(rules, "python"), module)
    evaluator = jpmml_evaluator.make_evaluator(export(rules, "pmml").encode())
    paths: dict[str, tuple[int, Callable[[], object]]] = {
        "engine (`predict`)": (rows, partial(rules.predict, frame)),
        "Python module": (few.height, lambda: list(map(module["decide"], records))),
        "PMML in JPMML": (few.height, partial(evaluator.evaluateAll, small_pandas)),
    }
    with loaded(frame) as databases:
        for dialect, database in databases.items():
            for name, plain in ((dialect, False), (f"{dialect}, `--plain`", True)):
                query = export(rules, "sql", dialect=dialect, plain=plain)
                paths[name] = rows, partial(count_decisions, database, query)
        times = best_times({name: call for name, (_, call) in paths.items()}, rounds=3)
    lines = [
        [name, f"{count:,}", duration(times[name]), f"{count / times[name]:,.0f}"]
        for name, (count, _) in paths.items()
    ]
    print(f"Running {len(rules)} rules:\n")
    print(markdown_table(["path", "rows", "time", "rows a second"], lines), end="\n\n")


def writing() -> None:
    """How long a large file takes to export."""
    tests = (
        f"IF {k} <= x < {k + 1} AND c IN (c{k % 50}, red) THEN y = k{k % 7}" for k in range(10_000)
    )
    rules = rulegen.parse("\n".join(tests))
    forms = ("sql", "python", "pmml", "json", "yaml")

    def export_afresh(to: Any) -> str:
        return export(RuleSet(replace(rules.base), text=rules.text), to)  # with no plan cached

    times = best_times({to: partial(export_afresh, to) for to in forms}, rounds=2)
    lines = [[to, duration(seconds)] for to, seconds in times.items()]
    print(markdown_table(["exporting 10,000 rules", "time"], lines), end="\n\n")


def scikit_learn(rows: int) -> None:
    from rulegen.sklearn import RuleClassifier

    table = loans(rows).to_pandas()
    X, y = table.drop(columns="class"), table["class"]
    model = RuleClassifier().fit(X, y)
    times = best_times(
        {
            "`rulegen.learn`": partial(learn, table),
            "`RuleClassifier.fit`": partial(RuleClassifier().fit, X, y),
            "`RuleSet.predict`": partial(model.rules_.predict, X),
            "`RuleClassifier.predict`": partial(model.predict, X),
        },
        rounds=3,
    )
    lines = [[name, duration(seconds)] for name, seconds in times.items()]
    print(markdown_table([f"pandas, {rows:,} rows", "time"], lines), end="\n\n")


def spark(rules: RuleSet, sizes: list[int]) -> None:
    from rulegen import spark as on_spark

    def run(frame: Any) -> None:
        frame.write.format("noop").mode("overwrite").save()

    query = export(rules, "sql", dialect="spark")
    times: dict[str, list[str]] = {}
    with TemporaryDirectory() as folder, local_spark() as session:
        for rows in [10_000, *sizes]:  # the first warms the JVM up
            path = f"{folder}/{rows}.parquet"
            loans(rows).write_parquet(path, row_group_size=250_000)
            frame = session.read.parquet(path)
            frame.createOrReplaceTempView("data")
            steps: dict[str, Callable[[Any], object]] = {
                "reading alone": run,
                "exported SQL": lambda _: run(session.sql(query)),
                "`predict`, without `needs`": lambda f: run(
                    on_spark.predict(rules, f).drop("needs")
                ),
                "`predict`": lambda f: run(on_spark.predict(rules, f)),
                "`evaluate`": partial(on_spark.evaluate, rules),
                "`learn`": on_spark.learn,
            }
            for name, step in steps.items():
                start = time.perf_counter()
                step(frame)
                times.setdefault(name, []).append(duration(time.perf_counter() - start))
    print(f"Spark in local mode, from Parquet, with {len(rules)} rules:\n")
    head = ["step", *(f"{rows:,} rows" for rows in sizes)]
    print(markdown_table(head, [[name, *taken[1:]] for name, taken in times.items()]), end="\n\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, metavar="CORPUS_FOLDER")
    parser.add_argument("--part", nargs="+", choices=PARTS, default=PARTS)
    every_path = [*EVERYWHERE, *WHERE_MISSING]
    parser.add_argument("--path", nargs="+", choices=every_path, default=every_path)
    parser.add_argument("--rows", type=int, default=200_000, help="for the speed part")
    parser.add_argument("--spark-rows", nargs="+", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--against", metavar="PYTHON", help="time only the SQL, beside its own")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print(machine(), end="\n\n")
    if args.against:
        against_release(args.against, args.rows)
        return 0
    agrees = "agreement" not in args.part or agreement(args.corpus, args.path)
    rules = learn(loans(20_000))
    if "speed" in args.part:
        speed(rules, args.rows)
        writing()
        scikit_learn(args.rows // 10)
    if "spark" in args.part:
        spark(rules, args.spark_rows)
    return 0 if agrees else 1


if __name__ == "__main__":
    raise SystemExit(main())

"""Every command, as a process and as its API call, on a small input and on awkward large ones.

Run with `python -m benchmarks.commands [--shape NAME ...]`. Each is timed once, with its result
written out. Most shapes take under a minute, and 10,000 rules several.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import rulegen
from benchmarks.timing import duration, machine, markdown_table
from rulegen import RuleSet
from rulegen.model.statements import Rule

RULES, EDITED, DATA, CASES = "a.rules", "b.rules", "data.csv", "cases.yaml"
N_CASES = 20
BASELINE = [sys.executable, "-c", "import numba, polars"]
NOTE = (
    "A process loads the rule file; an API call gets loaded rules. Kernels are compiled beforehand."
)


class Shape(NamedTuple):
    rows: int
    numbers: int = 8
    categories: int = 5  # in each of two further columns
    classes: int = 2
    missing: float = 0.0
    rules: int | None = None  # made up; otherwise they are learned


SHAPES = {
    "small": Shape(300),
    "wide": Shape(2_000, numbers=1_000),
    "many classes": Shape(10_000, classes=100),
    "many categories": Shape(50_000, categories=2_000),
    "mostly missing": Shape(50_000, numbers=20, missing=0.9),
    "10,000 rules": Shape(10_000, rules=10_000),
}


def made_up_table(shape: Shape) -> pl.DataFrame:
    """The class follows from two numbers and a category, but for a twentieth of the rows."""
    random = np.random.default_rng(0)
    numbers = random.integers(0, 1000, (shape.rows, shape.numbers))
    codes = random.integers(0, shape.categories, (2, shape.rows))
    side = max(round(shape.classes**0.5), 2)
    cell = numbers[:, 0] * side // 1000 * side + numbers[:, 1] * side // 1000
    noise = random.integers(0, shape.classes, shape.rows) * (random.random(shape.rows) < 0.05)
    labels = (cell * shape.classes // side**2 + (codes[0] % 5 == 0) + noise) % shape.classes
    columns = [pl.Series(f"x{place}", column) for place, column in enumerate(numbers.T)]
    columns += [("v" + pl.Series(codes[n]).cast(str)).alias(name) for n, name in enumerate("ab")]
    for column in columns:
        column.scatter(np.flatnonzero(random.random(shape.rows) < shape.missing), None)
    table = pl.DataFrame(columns)
    return table.with_columns(y="k" + pl.Series(labels).cast(str))


def made_up_rules(shape: Shape, number: int) -> RuleSet:
    random, lines = np.random.default_rng(1), []
    for _ in range(number):
        columns, lows = random.choice(shape.numbers, 3, replace=False), random.integers(0, 950, 3)
        tests = (f"{low} < x{c} <= {low + 50}" for c, low in zip(columns, lows, strict=True))
        lines.append(f"IF {' AND '.join(tests)} THEN y = k{random.integers(shape.classes)}")
    return rulegen.refresh(rulegen.parse("\n".join([*lines, "DEFAULT y = k0"])), DATA)


def write_files(shape: Shape) -> dict[str, Any]:
    """The table, its rules, those without one rule, and test cases. Returns one record."""
    table = made_up_table(shape)
    table.write_csv(DATA)
    rules = made_up_rules(shape, shape.rules) if shape.rules else rulegen.learn(DATA)
    rules.save(RULES)
    base = rules.base
    gone = next(s for s in reversed(base.statements) if isinstance(s, Rule))
    RuleSet(base.with_statements(s for s in base.statements if s is not gone)).save(EDITED)
    records = table.select(rules.inputs).head(N_CASES).to_dicts()
    cases = [{"facts": record, "expect": rules.decide(record).outcome} for record in records]
    Path(CASES).write_text(json.dumps(cases))
    return records[0]


def consulted(rules: RuleSet, record: dict[str, Any]) -> str:
    """The answers as they would be typed."""
    dialogue = rulegen.consult(rules)
    while dialogue.question:
        dialogue.answer(record[dialogue.question.name])
    str(dialogue)
    return "".join(f"{'unknown' if value is None else value}\n" for _, value in dialogue.answers)


def tasks(shape: Shape, record: dict[str, Any]) -> dict[str, Callable[[RuleSet], object] | None]:
    """Each command line, and any call that does the same with rules that are loaded already."""
    facts = " ".join(f"{name}={value}" for name, value in record.items() if value is not None)
    edited, is_binary = rulegen.load(EDITED), shape.classes == 2

    def with_points(_: RuleSet) -> str:
        return str(rulegen.learn(DATA, method="points"))

    return {
        f"learn {DATA} --no-estimate": lambda _: str(rulegen.learn(DATA)),
        f"learn {DATA} --no-estimate --method textbook": lambda _: str(
            rulegen.learn(DATA, method="textbook")
        ),
        **({f"learn {DATA} --no-estimate --method points": with_points} if is_binary else {}),
        f"tree {DATA}": lambda _: str(rulegen.Tree.grow(DATA)),
        f"tree {DATA} --max-depth 6 --trace": lambda _: rulegen.Tree.grow(
            DATA, max_depth=6
        ).trace(),
        f"predict {RULES} {DATA}": lambda rules: rules.predict(DATA),
        f"evaluate {RULES} {DATA}": lambda rules: str(rules.evaluate(DATA)),
        f"explain {RULES} {facts}": lambda rules: str(rules.explain(record)),
        f"consult {RULES}": lambda rules: consulted(rules, record),
        f"check {RULES} --data {DATA}": lambda rules: str(rulegen.check(rules, DATA)),
        f"fmt {RULES}": str,
        f"test {RULES} {CASES}": lambda rules: str(rulegen.run_cases(rules, CASES)),
        f"diff {RULES} {EDITED} --data {DATA}": lambda rules: str(
            rulegen.diff(rules, edited, DATA)
        ),
        f"refresh {RULES} {DATA}": lambda rules: str(rulegen.refresh(rules, DATA)),
        f"prune {RULES} {DATA}": lambda rules: str(rulegen.prune(rules, DATA)),
        f"revise {RULES} {DATA}": lambda rules: str(rulegen.revise(rules, DATA)),
        f"export {RULES} --to sql": lambda rules: rulegen.export(rules, "sql"),
        f"report {RULES} {DATA}": lambda rules: str(rulegen.report(rules, DATA)),
        f"edit {RULES} {DATA} --no-browser": None,
    }


def run_process(line: str, typed: str) -> None:
    """To its end or, for the workbench, until it prints its address."""
    words = [sys.executable, "-m", "rulegen", *line.split()]
    if line.startswith("edit"):
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            address = server.stdout and server.stdout.readline()
            server.terminate()
        if not address:
            raise SystemExit(f"rulegen {line} did not start")
        return
    done = subprocess.run(words, input=typed.encode(), capture_output=True)
    if done.returncode not in (0, 1) or b"Traceback" in done.stderr:
        raise SystemExit(f"rulegen {line} failed:\n{done.stderr.decode()}")


def timed(call: Callable[..., object], *arguments: Any) -> str:
    start = time.perf_counter()
    call(*arguments)
    return duration(time.perf_counter() - start)


def column_of(shape: Shape) -> dict[str, str]:
    record = write_files(shape)
    loaded = rulegen.load(RULES)
    cells = {
        "rows × columns": f"{shape.rows:,} × {shape.numbers + 2:,}",
        "rules": f"{len(loaded):,}",
        '`python -c "import numba, polars"`': f"{timed(subprocess.check_call, BASELINE)} / –",
        "load": f"– / {timed(rulegen.load, RULES)}",
    }
    typed = consulted(loaded, record)
    for line, call in tasks(shape, record).items():
        if call:  # imports, and kernels that only this shape needs
            call(loaded)
        afresh = RuleSet(replace(loaded.base))  # with nothing cached
        in_python = timed(call, afresh) if call else "–"
        name = " ".join([line.split()[0], *re.findall(r"--method \w+|--trace", line)])
        cells[f"`{name}`"] = f"{timed(run_process, line, typed)} / {in_python}"
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", help="unused: all the inputs are made up")
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=list(SHAPES))
    names = parser.parse_args().shape
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        columns = [column_of(SHAPES[name]) for name in names]
    jobs = dict.fromkeys(task for column in columns for task in column)
    rows = [(task, *(column.get(task, "") for column in columns)) for task in jobs]
    print(machine(), markdown_table(["process / API call", *names], rows), NOTE, sep="\n\n")


if __name__ == "__main__":
    main()

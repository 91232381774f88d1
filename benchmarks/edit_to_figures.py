"""The workbench's work from an edit to its figures, on 450 rules, against another release.

    python -m benchmarks.edit_to_figures [PYTHON]

PYTHON is an interpreter that has the other release. Each one runs this file, which therefore
imports nothing else from `benchmarks`. It counts the brackets in its own way, and then times the
edits in CPU time. There is no browser: `workbench` includes that.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

import rulegen
from rulegen.workbench.server import Workbench

RULES, ROWS, COLUMNS, CLASSES, ROUNDS = 450, 20_000, 16, 26, 15
EDITED = "RULE r200:"


def write_files(folder: Path) -> tuple[Path, Path]:
    """Rules of seven tests each, as the textbook method gives for `letter`, and a table."""
    random = np.random.default_rng(0)
    names = [f"x{n}" for n in range(COLUMNS)]
    lines = [f"TARGET letter: {{{', '.join(f'c{n}' for n in range(CLASSES))}}}"]
    lines += [f"INPUT {name}: number" for name in names]
    for number in range(RULES):
        tested = random.choice(names, 7, replace=False)
        tests = (f"{n} {random.choice(['<=', '>'])} {random.integers(3, 13)}" for n in tested)
        lines.append(f"RULE r{number}: IF {' AND '.join(tests)} THEN letter = c{number % CLASSES}")
    rules = rulegen.parse("\n".join([*lines, "DEFAULT letter = c0"]))
    table = pl.DataFrame(random.integers(16, size=(ROWS, COLUMNS)), schema=names)
    labels = rules.predict(table)["prediction"]
    table = table.with_columns(letter=labels.zip_with(table["x0"] < 13, labels.shuffle(0)))
    table.write_csv(folder / "rows.csv")
    rulegen.refresh(rules, table).save(folder / "edited.rules")
    return folder / "edited.rules", folder / "rows.csv"


def time_edits(folder: Path) -> dict[str, float]:
    path, table = write_files(folder)
    workbench, text = Workbench(path, table), path.read_text()
    client, origin = workbench.app.test_client(), {"Origin": workbench.url.rsplit("/", 2)[0]}
    head, _, rest = text.partition(EDITED)
    edits: dict[str, Callable[[int], str]] = {
        "a threshold": lambda n: head + EDITED + re.sub(r"(?=\s+THEN)", f".{n}1", rest, count=1),
        "a new rule": lambda n: head + n * "IF x1 > 14 THEN letter = c1\n" + EDITED + rest,
    }

    def time_answer(edited: str) -> float:
        start = time.process_time()
        answer = client.post(f"{workbench.url}figures", json={"text": edited}, headers=origin)
        assert "panels" in answer.get_json()
        return time.process_time() - start

    return {
        name: median(time_answer(edit(n)) for n in range(1, ROUNDS + 1))
        for name, edit in edits.items()
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[1:] == ["--json"]:
            warnings.simplefilter("ignore")
            print(json.dumps(time_edits(Path(folder))))
            return
        ours, *others = (
            json.loads(subprocess.check_output([python, __file__, "--json"], cwd=folder))
            for python in (sys.executable, *sys.argv[1:])
        )
    for name, seconds in ours.items():
        against = (f", {seconds / own[name]:.2f} of {1000 * own[name]:.0f} ms" for own in others)
        print(f"After {name}: {1000 * seconds:.0f} ms{''.join(against)}")


if __name__ == "__main__":
    main()

from itertools import compress
from pathlib import Path

import polars as pl
import pytest

import rulegen
from rulegen.exports.targets import TARGETS, Target
from rulegen.exports.verify.running import row_column, runner
from tests import reference

SQL = ("sqlite", "duckdb", "postgres", "mysql")
RUNNING = (*SQL, "python", "pmml")
EVERY_FEATURE = Path(__file__).parents[1] / "language/golden/formulas.rules"
POLICY = Path(__file__).with_name("policy.rules")
LOANS = """\
# Loan policy
TARGET risk: {good, bad}
INPUT income: number READ missing ("-999", "n.d.") [missing 0.02]
INPUT housing: {own, rent, "with parents"}
INPUT `months employed`: number
INPUT opened: date
INPUT employer: text

RULE short_job:
  IF `months employed` < 6 OR employer IN ("Acme Ltd", "Temp Co")
  THEN stability = low
DEFAULT stability = high

PINNED RULE policy_1:
  IF income IS MISSING AND opened >= 2024-01-01
  THEN risk = bad
  BECAUSE "Income was not stated"

RULE r2:  # a comment stays with its rule
  IF 1200 < income <= 4200
  AND housing != own  # and this one with its test
  AND stability = low
  THEN risk = bad
  [accuracy 0.93, matched 212, correct 198, decided 205, classes {good: 7, bad: 198},
   stamp "012345"]

DEFAULT risk = good
# The end
"""


def targets(*names):
    return pytest.mark.parametrize("run", names, indirect=True)


def run_export(name, base, frame, database=None, **settings):
    target = Target(name) if name in TARGETS else Target("sql", name, **settings)
    numbered = pl.DataFrame([pl.Series(row_column(base, target), range(frame.height)), *frame])
    kept = [result.role not in ("confidence", "output rule") for result in target.results(base)]
    return [tuple(compress(row, kept)) for row in runner(base, target, database)(numbered)]


def expected(base, records):
    """By the reference interpreter."""
    rows = []
    for record in records:
        verdicts, row = reference.run(base, record), []
        values = reference.values(base, record)
        if base.sole_goal is not None:
            goal, (_, label, _) = base.lists[base.goal], verdicts[base.goal]
            reasons = {n: d.reason for n, d in zip(goal.labels, goal.deciders, strict=True)}
            row = [values[base.goal], label, reasons.get(label)]
        rows.append((*row, *(values[name] for name in base.outputs)))
    return rows


def outcomes(run, text, cells):
    """What the rules in the text make of each cell of the column `x`."""
    frame = pl.DataFrame([pl.Series("x", cells)])
    return [row[0] for row in run(rulegen.parse(text).base, frame)]


def long_list(rules):
    """Rule k holds for x from k to k + 1, unless the colour is red."""
    lines = (
        f"IF {k} <= x < {k + 1} AND colour != red AND y > {-k} THEN z = c{k % 7}"
        for k in range(rules)
    )
    return rulegen.parse("\n".join([*lines, "DEFAULT z = none"]))


def long_list_records(rules):
    colours = ["blue", "blue", "blue", "red", None]
    return [{"colour": colours[k % 5], "x": k + 0.5, "y": 1.0} for k in range(-1, rules + 1, 7)]

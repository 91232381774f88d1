"""The three commands on files with formulas, sums, outputs and several conclusions."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rulegen
from rulegen.language.printing.printer import format_condition
from rulegen.model.statements import Declaration, Default, Rule
from tests import strategies
from tests.conftest import scale_examples

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

POLICY = """\
TARGET decision: {approve, decline}
OUTPUT fee: number
OUTPUT reasons: list
INPUT debt: number ASK "How much is owed?"
INPUT income: number
INPUT grade: {A < B < C}
INPUT homeowner: boolean

LET dti = debt / income  # the ratio

IF dti > 0.9 THEN risk += 3, reasons += "High debt"
IF NOT homeowner THEN risk += 1

RULE loose: IF grade > B AND debt > income * 0.5 AND income > 0 THEN decision = decline
RULE both: IF risk >= 4 AND income > 0 THEN decision = decline, fee = 0
DEFAULT decision = approve, fee = 10
"""


def applications(seed, rows=2000):
    random = np.random.default_rng(seed)
    table = pl.DataFrame(
        {
            "debt": random.integers(0, 100, rows),
            "income": random.integers(20, 120, rows),
            "grade": random.choice(["A", "B", "C"], rows),
            "homeowner": random.random(rows) < 0.5,
        }
    )
    ratio = pl.col("debt") / pl.col("income")
    is_bad = ((pl.col("grade") == "C") & (ratio > 0.5)) | (ratio > 0.7)
    return table.with_columns(
        decision=pl.when(is_bad).then(pl.lit("decline")).otherwise(pl.lit("approve"))
    )


def unmeasured(rules):
    def plain(s):
        if isinstance(s, Declaration):
            return replace(s, missing_rate=None, low=None, high=None)
        return replace(s, measures=None) if isinstance(s, Rule | Default) else s

    return [plain(statement) for statement in rulegen.parse(str(rules)).base.statements]


def test_refresh_changes_only_brackets():
    old, table = rulegen.parse(POLICY), applications(0)
    new = rulegen.refresh(old, table, order=True)
    assert unmeasured(new) == unmeasured(old) and "# the ratio" in str(new)
    assert new.base.rules[1].measures.matched == (~table["homeowner"]).sum()


def test_prune_leaves_sums_and_rules_with_further_conclusions():
    new, summary = rulegen.prune_with_summary(rulegen.parse(POLICY), applications(0))
    assert [format_condition(rule.condition) for rule in new.base.rules] == [
        "dti > 0.9",
        "NOT homeowner",
        "grade > B AND debt > income * 0.5",
        "risk >= 4 AND income > 0",
    ]
    assert "stay as they are: both" in summary.notices[0] and "'risk'" in summary.notices[1]


def test_revise_may_test_a_formula_and_keeps_every_statement():
    old, later = rulegen.parse(POLICY), applications(1)
    new, summary = rulegen.revise_with_summary(old, applications(0))
    assert [s for s in unmeasured(new) if s in unmeasured(old)] == unmeasured(old)
    assert len(summary.added) == 1 and "IF dti > 0.7" in str(new)
    assert new.evaluate(later).accuracy > 0.995
    assert new.predict(later)["fee"].equals(old.predict(later)["fee"])
    assert "and not 'fee'" in summary.notices[0]


def test_a_numeric_goal_is_counted_and_otherwise_refused_by_name():
    rules = rulegen.parse("TARGET debt: number\nIF income > 70 THEN debt = 60\nDEFAULT debt = 40")
    table = pl.DataFrame({"income": [80, 90, 10], "debt": [61, 58, 40]})
    assert "MAE         1\n" in str(rulegen.refresh_with_summary(rules, table)[1])
    for command in (rulegen.prune, rulegen.revise):
        with pytest.raises(rulegen.RulegenError, match="'debt'"):
            command(rules, table)
    with pytest.raises(rulegen.RulegenError, match="'debt' is a number"):
        rulegen.refresh(rules, table, order=True)


@settings(max_examples=scale_examples(25))
@given(st.data(), st.sampled_from([rulegen.refresh, rulegen.prune, rulegen.revise]))
def test_any_policy_loads_afterwards_and_loses_nothing(data, command):
    base = data.draw(strategies.policies())
    assume(base.inputs and base.sole_goal and len(base.columns[base.goal].categories) > 1)
    records = [data.draw(strategies.records(base)) for _ in range(5)] * 8
    classes = base.columns[base.goal].categories
    labels = [classes[n % 5 % len(classes)] for n in range(40)]
    table = strategies.frame_of(base, records).with_columns(label=pl.Series(labels))
    old = rulegen.RuleSet(base)
    new = rulegen.parse(str(command(old, table, target="label")), base.chosen_goal)
    assert new.goal == old.goal and new.base.columns.keys() >= base.inputs.keys()
    for name, found in base.lists.items():
        outcomes = [decider.outcome for decider in new.base.lists[name].deciders]
        assert name == base.goal or outcomes == [decider.outcome for decider in found.deciders]

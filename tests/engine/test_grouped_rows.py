"""Intervals where rows come in groups, such as the visits of a patient."""

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.engine.metrics.baseline import against_a_constant
from rulegen.engine.table import running

TEXT = """TARGET y: {bad, good}
%s
DEFAULT score = 0
RULE a: IF x > 0 THEN score += 2
RULE b: IF x > 1 THEN score += 1
RULE high: IF score >= 2 THEN y = bad
DEFAULT y = good
"""
PLAIN, GROUPED = (rulegen.parse(TEXT % line) for line in ("", "LEARNED group patient"))


def visits(random, patients=100, each=6, drift=0.0):
    x = random.normal(size=patients)
    y = np.where(x + random.normal(size=patients) > 0.5, "bad", "good")
    table = pl.concat([pl.DataFrame({"x": x, "y": y}).with_row_index("patient")] * each)
    return table.with_columns(pl.col("x") + random.normal(0, drift, table.height))


def intervals(found):
    shares = found.share_right, found.rate("bad"), found.recall("bad"), found.positive.ppv
    return np.array([*(share.interval for share in shares), found.positive.ranking.auc_interval])


def judge(rules, table, **options):
    return rules.evaluate(table, positive="bad", **options)


@pytest.mark.parametrize("weight", [None, "w"])
def test_copies_of_a_visit_count_as_one(weight):
    table = visits(np.random.default_rng(0)).with_columns(w=pl.col("patient") % 3 + 1)
    once, copied = (judge(GROUPED, rows, weight=weight) for rows in (table[:100], table))
    assert intervals(copied) == pytest.approx(intervals(once), abs=0.005)
    assert against_a_constant(copied).luck == pytest.approx(against_a_constant(once).luck)
    assert "effective rows" in str(copied)


def test_rows_on_their_own_are_judged_as_without_groups():
    table = visits(np.random.default_rng(0))
    blank, distinct = (table.with_columns(patient=p) for p in (None, pl.int_range(600)))
    for rows in (table.drop("patient"), blank, distinct):
        assert judge(GROUPED, rows).to_dict() == judge(PLAIN, rows).to_dict()


def test_a_recall_of_all_is_of_patients_too():
    table = visits(np.random.default_rng(0)).filter((pl.col("x") > 0) | (pl.col("y") == "good"))
    recall = judge(GROUPED, table).recall("bad")
    assert recall.value == 1 and recall.effective_rows == pytest.approx(recall.whole / 6)


def test_large_groups_of_unrelated_rows_change_little():
    table = visits(np.random.default_rng(0), 3000, 1).with_columns(pl.col("patient") % 30)
    grouped, plain = (np.diff(intervals(judge(rules, table))) for rules in (GROUPED, PLAIN))
    assert (plain <= grouped).all() and (grouped < 1.25 * plain).all()


def test_the_intervals_hold_the_truth_about_95_times_in_100():
    random = np.random.default_rng(0)
    truth = intervals(judge(PLAIN, visits(random, 200_000, 1, 0.5))).mean(axis=1)
    found = np.array([intervals(judge(GROUPED, visits(random, drift=0.5))) for _ in range(600)])
    held = ((found[..., 0] <= truth) & (truth <= found[..., 1])).mean(axis=0)
    assert held == pytest.approx([0.95] * 5, abs=0.04)


def test_a_group_may_lie_in_several_batches(monkeypatch):
    table = visits(np.random.default_rng(0), drift=0.5)
    whole = intervals(judge(GROUPED, table))
    parts = judge(GROUPED, table[:250]) + judge(GROUPED, table[250:])
    assert intervals(parts) == pytest.approx(whole)
    monkeypatch.setattr(running, "_ROWS_IN_CACHE", 64)
    monkeypatch.setattr(running, "_FEWEST_ROWS_AT_ONCE", 64)
    assert intervals(judge(GROUPED, table)) == pytest.approx(whole)


def test_a_report_has_the_intervals_of_evaluate():
    table = visits(np.random.default_rng(0))
    once, copied = (rulegen.report(GROUPED, rows).tally for rows in (table[:100], table))
    assert copied.score.interval == pytest.approx(once.score.interval)
    assert copied.evaluation().interval == pytest.approx(once.score.interval)
    for one, other in zip(once.figures["y"], copied.figures["y"], strict=True):
        assert other.score.share.interval == pytest.approx(one.score.share.interval)


@pytest.mark.filterwarnings("ignore:on held-out rows")
@pytest.mark.parametrize("method", ["pooled", "points"])
def test_held_out_figures_count_patients(method):
    table = visits(np.random.default_rng(0), 200)
    _, summary = rulegen.learn_with_summary(table, target="y", group="patient", method=method)
    assert summary.estimate.evaluation.share_right.effective_rows == pytest.approx(200)
    assert "200 effective rows" in str(summary)

import polars as pl
import pytest

import rulegen


@pytest.mark.parametrize("method", ["pooled", "points"])
def test_a_pinned_boolean_is_counted_however_the_table_spells_it(tmp_path, method):
    rows = range(400)
    table = pl.DataFrame(
        {
            "arrears": [3 * (row < 8) for row in rows],
            "housing": ["own" if row % 2 else "rent" for row in rows],
            "risk": [row % 6 in (0, 2) or row % 20 == 1 for row in rows],
        }
    )
    (path := tmp_path / "start.rules").write_text("PINNED IF arrears >= 3 THEN risk = true")
    rules = rulegen.learn(table, start=path, method=method)
    assert "matched 8, correct 4" in str(rules)
    assert rulegen.parse(str(rules)) == rules


@pytest.mark.parametrize(("step", "outcome"), [(1, "refer"), (-1, "bad")])
def test_pinned_rules_keep_their_order_though_one_tests_the_score(step, outcome):
    rows = range(400)
    arrears = [3 * (row < 8) for row in rows]
    housing = ["own" if row % 2 else "rent" for row in rows]
    risk = ["bad" if row % 6 in (0, 2) or row % 20 == 1 else "good" for row in rows]
    table = pl.DataFrame({"arrears": arrears, "housing": housing, "risk": risk})
    pinned = ["PINNED IF score < 1 THEN risk = refer", "PINNED IF arrears >= 3 THEN risk = bad"]
    start = rulegen.parse("\n".join(["OUTPUT score: number DEFAULT score = 0", *pinned[::step]]))
    rules = rulegen.learn(table, start=start, method="points")
    assert rules.decide({"arrears": 3, "housing": "own"}).outcome == outcome


@pytest.mark.parametrize("text", ["PINNED IF kg > 5 THEN late = late", "LET a = b\nLET b = a"])
def test_a_cycle_in_a_start_file_is_reported(text, tmp_path):
    (start := tmp_path / "start.rules").write_text(text)
    table = pl.DataFrame({"kg": [1, 9], "late": ["ok", "late"]})
    with pytest.raises(rulegen.RulegenError, match="depends on itself"):
        rulegen.learn(table, start=start)

import polars as pl
import pytest

import rulegen

PINNED = "PINNED RULE late: IF arrears >= 3 THEN risk = bad"


@pytest.mark.parametrize(
    ("start", "note"),
    [
        ("", "so none is given 'bad'; .* allows$"),
        (PINNED.replace("bad", "good"), "so none is given 'bad'; .* allows$"),
        (PINNED, "so only pinned rules give 'bad'; .* allows beside theirs$"),
    ],
)
def test_a_threshold_out_of_reach_leaves_the_class_to_pinned_rules(tmp_path, start, note):
    rows = range(400)
    table = pl.DataFrame(
        {
            "arrears": [3 * (row < 8) for row in rows],
            "housing": ["own" if row % 2 else "rent" for row in rows],
            "risk": ["bad" if row % 6 in (0, 2) or row % 20 == 1 else "good" for row in rows],
        }
    )
    (path := tmp_path / "start.rules").write_text(f"INPUT arrears: number\n{start}")
    with pytest.warns(rulegen.LearningWarning, match=note):
        rules = rulegen.learn(table, start=path, method="points", max_rate={"bad": 0.05})
    assert ("bad" in rules.predict(table)["prediction"]) == (start == PINNED)

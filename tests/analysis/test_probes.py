import math
from random import Random

from rulegen.analysis.solver.probes import boundary_records
from rulegen.language.parser import parse_rules
from tests import reference
from tests.analysis.brute_force import every_record, random_base
from tests.conftest import scale_examples

RULES = """
INPUT colour: {red, green, blue}
IF size > 10 AND weight IS KNOWN THEN kind = big
IF colour = red AND size <= 20 AND made < 2024-03-01 THEN kind = old
DEFAULT kind = other
"""


def test_every_decider_that_can_decide_gets_a_record():
    for seed in range(scale_examples(100)):
        base = random_base(Random(seed))
        reached = {reference.decide(base, record).rule for record in boundary_records(base)}
        assert reached == {reference.decide(base, record).rule for record in every_record(base)}


def test_thresholds_are_probed_where_they_settle_the_outcome():
    base = parse_rules(RULES)
    records = boundary_records(base)
    reds = [r for r in records if r["colour"] == "red" and r["made"] is not None]
    seen = {(record["size"], reference.decide(base, record).outcome) for record in reds}
    under, over = math.nextafter(20, 0), math.nextafter(20, 21)
    assert {(under, "old"), (20, "old"), (over, "other"), (None, "other")} <= seen
    assert {record["colour"] for record in records} == {"red", "green", "blue", "unseen", None}
    assert {"2024-02-29", "2024-03-01", "2024-03-02"} <= {str(r["made"]) for r in records}


def test_records_follow_the_seed_and_the_limit():
    base = parse_rules(RULES)
    assert boundary_records(base, seed=1) == boundary_records(base, seed=1)
    assert boundary_records(base, seed=1) != boundary_records(base, seed=2)
    assert 3 <= len(boundary_records(base, limit=10)) <= 10


def test_formulas_sums_and_times_are_probed_at_their_thresholds():
    base = parse_rules("""
        INPUT hour: time
        INPUT n: integer
        IF debt / income > 0.4 THEN risk += 3
        IF hour < 06:00 THEN risk += 1
        IF n > 1.5 THEN risk += 1
        IF risk >= 4 THEN y = no
        DEFAULT y = yes
    """)
    records = boundary_records(base)
    ratios = {r["debt"] / r["income"] for r in records if r["income"] and r["debt"] is not None}
    assert 0.4 in ratios and any(0.4 < ratio < 0.4 + 1e-15 for ratio in ratios)
    assert any(r["income"] == 0 and r["debt"] for r in records)
    assert {"05:59:59", "06:00:00", "06:00:01"} <= {str(record["hour"]) for record in records}
    assert {1, 2} <= {r["n"] for r in records} and all((r["n"] or 0) % 1 == 0 for r in records)
    assert {3, 4, 5} <= {reference.values(base, record)["risk"] for record in records}

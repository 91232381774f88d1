"""`rulegen.spark` and the Spark dialect of the SQL export, on a local session."""

import math
import warnings
from datetime import datetime
from decimal import Decimal
from functools import partial
from random import Random

import polars as pl
import pytest
from hypothesis import Phase, assume, given, settings

import rulegen
from rulegen.analysis.solver.probes import boundary_records
from tests import reference
from tests.conftest import scale_examples
from tests.engine.test_needs import RECORDS, card
from tests.exports.support import (
    EVERY_FEATURE,
    LOANS,
    POLICY,
    expected,
    long_list,
    long_list_records,
    run_export,
)
from tests.exports.test_formulas_and_sums import FORMULAS, ROUNDINGS, assert_formulas_agree
from tests.strategies import bases_with_records, frame_of, policies

on_spark = pytest.importorskip("rulegen.spark", exc_type=ImportError)

# Each example is a query of about a second, so there are few, and failures are not shrunk.
few = settings(max_examples=scale_examples(10), phases=[Phase.generate])

MESSY = pl.DataFrame(
    {
        "income": ["3000", "n.d.", "-999", " 1200.5 ", "", "4000", None],
        "housing": ["rent", "OWN", "castle", " With Parents\xa0", None, " ", "castle"],
        "months employed": [2.0, math.nan, None, 3.0, 9.0, 1.0, 1.0],
        "opened": ["2023-05-01", "2024-03-01", "?", "2024-01-01 10:00", None, "", "2024-01-01"],
        "employer": ["Shop", "", "Acme Ltd", "acme ltd", " Temp Co", None, "x"],
        "risk": ["bad", "Good", "bad", None, "ugly", "good", "bad"],
        "w": [1.0, 2.0, 0.5, 1.0, 0.0, 3.0, 1.0],
    }
)


def by_engine(rules, frame, **options):
    with warnings.catch_warnings(action="ignore"):
        return rules.predict(frame, **options).rows()


def by_spark(rules, frame, **options):
    scored = on_spark.predict(rules, frame, **options)
    return [row[len(frame.columns) :] for row in scored.collect()]


@few
@given(bases_with_records())
def test_random_rules(to_spark, case):
    base, records = case
    found = by_spark(rulegen.RuleSet(base), to_spark(frame_of(base, records)))
    verdicts = [reference.decide(base, record) for record in records]
    assert [(row[0], row[2], row[3]) for row in found] == [
        (verdict.outcome, verdict.rule, sorted(verdict.needs)) for verdict in verdicts
    ]


@few
@given(bases_with_records())
def test_random_rules_as_exported_sql(spark, case):
    base, records = case
    assert run_export("spark", base, frame_of(base, records)) == expected(base, records)


@few
@given(bases_with_records(bases=policies))
def test_random_policies(to_spark, case):
    base, records = case
    assume(base.inputs)
    rules, frame = rulegen.RuleSet(base), frame_of(base, records)
    assert by_spark(rules, to_spark(frame)) == by_engine(rules, frame)


def test_every_feature_with_its_needs(to_spark):
    rules = rulegen.load(EVERY_FEATURE)
    frame = frame_of(rules.base, boundary_records(rules.base))
    options = {"on_missing": "abstain"}
    assert by_spark(rules, to_spark(frame), **options) == by_engine(rules, frame, **options)


def test_arithmetic(spark):
    assert_formulas_agree(partial(run_export, "spark"), FORMULAS + ROUNDINGS, 1e-12)


def test_a_blank_that_a_rule_guesses_at_is_needed(to_spark):
    rules = rulegen.parse("IF tsh <= 6 OR tsh IS MISSING THEN y = negative DEFAULT y = positive")
    frame = to_spark(pl.DataFrame({"tsh": [None, 1.0]}))
    assert [row[3] for row in by_spark(rules, frame)] == [["tsh"], []]


def test_a_decimal_is_the_category_of_its_number(to_spark):
    rules = rulegen.parse("INPUT g: {1, 2, 3} IF g = 2 THEN y = two DEFAULT y = other")
    codes = pl.Series([Decimal(n) for n in (1, 2, 2)], dtype=pl.Decimal(10, 2))
    frame = pl.DataFrame({"g": codes, "y": ["other", "two", "two"]})
    assert on_spark.evaluate(rules, to_spark(frame)).accuracy == 1


SCORED = pl.DataFrame(
    {
        "x": [1.0, 2.0, 3.0, None, 5.0, 6.0, 7.0],
        "w": [1.0, 2.0, 0.5, 1.0, 0.0, 3.0, 1.0],
        "price": [9.0, 12.0, None, 11.0, 20.0, 31.0, 25.0],
        "risk": ["good", "bad", "good", "good", None, "bad", "bad"],
    }
)


@pytest.mark.parametrize("options", [{}, {"weight": "w", "on_missing": "abstain"}], ids=str)
def test_a_quantity_is_evaluated(to_spark, options):
    rules = rulegen.parse("TARGET price: number IF x > 4 THEN price += 3 * x DEFAULT price = 10")
    found = on_spark.evaluate(rules, to_spark(SCORED), **options).to_dict()
    right = rules.evaluate(SCORED, **options).to_dict()
    assert found.pop("unseen") == right.pop("unseen")
    assert {name: v for name, v in found.items() if v != pytest.approx(right[name])} == {}


@pytest.mark.parametrize("options", [{}, {"weight": "w", "on_missing": "abstain"}], ids=str)
@pytest.mark.parametrize("referral", ["", "PINNED IF score >= 2 THEN risk = refer"])
def test_a_scorecard_is_ranked(to_spark, options, referral):
    classes = "bad, good, refer" if referral else "bad, good"
    rules = rulegen.parse(f"""
        TARGET risk: {{{classes}}} IF x > 1 THEN score += 2 IF x > 4 THEN score += 3
        LET chance = 1 / (1 + exp(-(score - 3) / 2)) IF score >= 3 THEN risk = bad
        {referral} DEFAULT risk = good""")
    found = on_spark.evaluate(rules, to_spark(SCORED), **options)
    right = rules.evaluate(SCORED, **options)
    assert found.ranking.auc == right.ranking.auc > 0.9
    assert bool(found.ranking.margin) == bool(referral)
    assert found.tables(full=True) == right.tables(full=True)


@pytest.mark.parametrize("rules", [rulegen.parse(LOANS), POLICY], ids=["loans", "policy"])
def test_verify_runs_the_spark_dialect(spark, rules):
    found = rulegen.verify(rules, "sql", dialect="spark")
    assert found.agrees, str(found)


def test_a_32_bit_float_is_the_number_that_it_prints(to_spark):
    rules = rulegen.parse("IF x > 0.1 THEN y = over DEFAULT y = under")
    rows = pl.DataFrame({"x": [0.1, 0.10000001]}, {"x": pl.Float32})
    found = on_spark.predict(rules, to_spark(rows)).orderBy("x").collect()
    assert [row.prediction for row in found] == ["under", "over"]


@pytest.mark.parametrize("on_missing", ["default", "abstain"])
def test_messy_cells_are_read_as_the_engine_reads_them(to_spark, on_missing):
    rules, frame = rulegen.parse(LOANS), to_spark(MESSY)
    options = {"on_missing": on_missing}
    assert by_spark(rules, frame, **options) == by_engine(rules, MESSY, **options)
    found = on_spark.evaluate(rules, frame, weight="w", **options)
    assert found.to_dict() == rules.evaluate(MESSY, weight="w", **options).to_dict()


def test_typed_cells_are_read_as_the_engine_reads_them(to_spark):
    frame = pl.DataFrame(
        {
            "flag": [True, False, None, False, False],
            "code": [2.0, 1.0, math.nan, 2.5, 3.0],
            "exact": ["aa", "AA", "aa ", "Aa", "aa"],
            "small": pl.Series([0.1, 0.1, 0.1, 0.1, 0.05], dtype=pl.Float32),
            "when": [datetime(2024, 1, 1, 23)] * 5,
        }
    )
    rules = rulegen.parse("""
        INPUT code: {1, 2, "2.50"} INPUT exact: {aa, bb} READ case exact
        IF flag = True THEN y = a  IF code = 1 AND exact != bb THEN y = b
        IF code = "2.50" THEN y = c  IF code IS MISSING AND exact = aa THEN y = d
        IF small <= 0.1 AND when <= 2024-01-01 THEN y = e""")
    assert by_spark(rules, to_spark(frame)) == by_engine(rules, frame)


def test_names_and_values_are_never_variables(to_spark):
    rules = rulegen.parse('IF `${env:HOME}.a` = "${env:HOME}" THEN y = "${system:user.dir}"')
    frame = pl.DataFrame({"${env:HOME}.a": ["${env:HOME}", "b"]})
    assert [row[0] for row in by_spark(rules, to_spark(frame))] == ["${system:user.dir}", None]
    plain = rulegen.parse('IF x = "${env:HOME}" THEN y = "${system:user.dir}"').base
    found = run_export("spark", plain, pl.DataFrame({"x": ["${env:HOME}"]}))
    assert found == [("${system:user.dir}", "#1", None)]


def test_predict_is_lazy_and_native(spark, to_spark, capsys):
    frame, tracker = to_spark(MESSY.with_columns(Rule=1)), spark.sparkContext.statusTracker()
    jobs = set(tracker.getJobIdsForGroup())
    result = on_spark.predict(rulegen.parse(LOANS), frame)
    result.explain()
    plan = capsys.readouterr().out
    assert set(tracker.getJobIdsForGroup()) == jobs
    assert "Project" in plan and "Python" not in plan and "Exchange" not in plan
    assert result.columns == [*frame.columns, "prediction", "confidence", "rulegen_rule", "needs"]


def test_a_thousand_rules(to_spark):
    rules, records = long_list(1000), long_list_records(1000)
    frame = frame_of(rules.base, records).with_columns(z=pl.lit("c0"))
    assert by_spark(rules, to_spark(frame)) == by_engine(rules, frame)
    assert on_spark.evaluate(rules, to_spark(frame)).to_dict() == rules.evaluate(frame).to_dict()
    assert run_export("spark", rules.base, frame) == expected(rules.base, records)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.rename({"income": "incme"}), "did you mean 'incme'"),
        (lambda frame: frame.with_columns(income=pl.date(2024, 1, 1)), "holds date"),
    ],
)
def test_bad_frames(to_spark, change, message):
    with pytest.raises(rulegen.DataError, match=message):
        on_spark.predict(rulegen.parse(LOANS), to_spark(change(MESSY)))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"income": pl.lit("lots")}, r"income.*lots"), ({"w": -1.0}, "every weight")],
)
def test_bad_cells(to_spark, change, message):
    with pytest.raises(rulegen.DataError, match=message):
        on_spark.evaluate(rulegen.parse(LOANS), to_spark(MESSY.with_columns(**change)), weight="w")


@pytest.mark.parametrize(("seed", "extras"), [(0, 0), (1, 2)])
def test_a_sum_that_stays_on_one_side_needs_nothing(to_spark, seed, extras):
    rules = card(Random(seed), extras)
    frame = frame_of(rules.base, RECORDS)
    assert by_spark(rules, to_spark(frame)) == by_engine(rules, frame)

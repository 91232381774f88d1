"""`refresh`, `prune` and `revise` keep the aim that the file records, and keep the record true."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.model.statements import Learned
from tests.learner.tables import from_counts, loans

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def payments(seed, above=0.8, rows=3000):
    """Fraud is rare, and nowhere the majority."""
    random = np.random.default_rng(seed)
    x = random.random(rows).round(3)
    is_fraud = random.random(rows) < np.where(x > above, 0.2, 0.003)
    return pl.DataFrame({"x": x, "y": np.where(is_fraud, "fraud", "ok")})


def fraud(rules, table):
    return rules.evaluate(table).per_class["fraud"]


def without_record(rules):
    kept = (s for s in rules.base.statements if not isinstance(s, Learned))
    return rulegen.RuleSet(rules.base.with_statements(kept))


@pytest.mark.parametrize(
    ("aim", "figure"),
    [
        ({"balance": True}, "Balanced accuracy"),
        ({"cost": {"fraud": {"ok": 20}}}, "Cost a row"),
        ({"min_recall": "fraud=0.85"}, "Recall of fraud"),
        ({"max_rate": "fraud=0.25"}, "Rate of fraud"),
    ],
)
def test_revise_keeps_the_aim_and_compares_by_it(aim, figure):
    old = rulegen.learn(payments(0), **aim)
    new, summary = rulegen.revise_with_summary(old, payments(1))
    later = fraud(new, payments(2, rows=100_000))
    assert later.recall > 0.85 and later.precision > 0.12
    assert f"\n{figure}  " in str(summary)
    assert new.base.learned.items() >= {name: old.base.learned[name] for name in aim}.items()


def test_a_bound_that_the_new_rows_break_is_met_again():
    old, later = rulegen.learn(payments(0), min_recall="fraud=0.85"), payments(1, above=0.6)
    assert "min_recall is missed here" in str(rulegen.refresh_with_summary(old, later)[1])
    new = rulegen.revise(old, later)
    assert fraud(new, later).recall >= 0.85 and fraud(new, later).precision > 0.15
    assert {rule.outcome for rule in new.base.rules} == {"fraud"}


def test_flags_override_the_record_and_are_remembered(command):
    rulegen.learn(payments(0), min_recall="fraud=0.85").save("a.rules")
    payments(1).write_csv("a.csv")
    assert command("revise", "a.rules", "a.csv", "--max-rate", "fraud=0.1", "--write")[0] == 0
    new = rulegen.load("a.rules")
    assert 0.07 < fraud(new, payments(1)).predicted / 3000 <= 0.1
    assert "max_rate {fraud: 0.1}" in Path("a.rules").read_text()
    assert "min_recall" not in new.base.learned


def test_a_file_with_no_record_keeps_predicting_a_class_unless_told_otherwise():
    old = without_record(rulegen.learn(payments(0), balance=True))
    new, summary = rulegen.revise_with_summary(old, payments(1))
    assert fraud(new, payments(1)).recall >= fraud(old, payments(1)).recall > 0.85
    assert "does not record its aim" in summary.notices[0] and not new.base.learned
    plain, summary = rulegen.revise_with_summary(old, payments(1), balance=False)
    assert not plain.base.rules and "the recall of fraud has fallen" in summary.notices[0]
    assert "method" not in plain.base.learned


def test_ignored_columns_and_limits_are_kept():
    table = (
        loans(2000).with_columns(refund=pl.col("risk") == "bad").select(pl.exclude("risk"), "risk")
    )
    old = rulegen.learn(table, ignore="refund", max_rules=2, max_conditions=1)
    new = rulegen.revise(old, table, ignore="opened")
    assert "refund" not in new.inputs and len(new) <= 2 and " AND " not in str(new)
    assert new.base.learned["ignore"] == ("refund", "opened")
    assert len(rulegen.revise(new, table.drop("refund"), max_rules=5, max_conditions=2)) == 3


def test_a_recorded_weight_is_used_if_the_table_has_it():
    table = from_counts({"p": {"a": 60, "b": 40}, "q": {"a": 100}})
    table = table.with_columns(w=pl.when(pl.col("y") == "b").then(5).otherwise(1))
    old = rulegen.learn(table, "y", weight="w")
    assert rulegen.refresh_with_summary(old, table)[1].accuracy_after == pytest.approx(300 / 360)
    new, summary = rulegen.refresh_with_summary(old, table.drop("w"))
    assert summary.accuracy_after == 0.7 and "records weight 'w'" in summary.notices[0]
    assert new.base.learned["weight"] == "w"


def test_prune_does_not_break_a_bound():
    cells = [(1, 1, "y")] * 2 + [(1, 1, "n")] * 2 + [(1, 0, "y")] * 6 + [(0, 1, "n")] * 10
    table = pl.DataFrame(cells, schema=["a", "b", "c"], orient="row")
    text = "LEARNED max_rate {y: %s}\nRULE r: IF a = 1 AND b = 1 THEN c = y\nDEFAULT c = n"
    assert rulegen.prune(rulegen.parse(text % 0.5), table).inputs == ("a",)
    new, summary = rulegen.prune_with_summary(rulegen.parse(text % 0.3), table)
    assert new.inputs == ("a", "b") and "miss their aim for y" in summary.notices[0]


def test_the_record_tells_the_table_that_shaped_the_rules_from_the_one_counted():
    first, second, third = payments(0), payments(1), payments(2, above=0.5)
    old = rulegen.learn(first, balance=True)
    assert str(rulegen.refresh(old, first)) == str(old)
    counted = rulegen.refresh(old, second)
    record = counted.base.learned
    assert record["hash"] == old.base.learned["hash"] != record["counted"]
    assert str(rulegen.refresh(counted, first)) == str(old)
    record = rulegen.revise(counted, third).base.learned
    assert record["hash"] == rulegen.learn(third, balance=True).base.learned["hash"]
    assert (record["revised"], "counted" in record) == ("1", False)


def test_a_bound_is_met_from_rules_that_left_the_class_to_the_default():
    text = "RULE r1: IF x <= 0.8 THEN y = ok [accuracy 0.99]\nDEFAULT y = fraud [accuracy 0.2]"
    found = fraud(
        rulegen.revise(rulegen.parse(text), payments(1), max_rate="fraud=0.1"), payments(1)
    )
    assert 0.07 < found.predicted / 3000 <= 0.1 and found.precision > 0.15


def test_the_record_of_the_target_is_not_applied_to_another_goal():
    text = f"{rulegen.learn(payments(0), min_recall='fraud=0.85')}\nIF x > 0.5 THEN size = big"
    old, table = rulegen.parse(text, goal="size"), pl.DataFrame({"x": [0.6], "size": ["big"]})
    new, summary = rulegen.refresh_with_summary(old, table)
    assert (new.base.learned, summary.accuracy_after) == (old.base.learned, 1)


@pytest.mark.parametrize("method", ["pooled", "points"])
def test_revising_reads_an_unused_column_as_learning_was_told_to(method):
    random = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "x": random.random(600).round(2),
            "sex": random.choice([1, 2], 600),
            "pulse": random.choice([60, 80, 100, 999], 600),
            "grade": random.choice(["low", "mid", "high"], 600),
        }
    )
    old = rulegen.learn(
        table.with_columns(y=pl.col("x") > 0.7),
        method=method,
        start=rulegen.parse("INPUT grade: {low < mid < high} IF x > 0 THEN unused = 1"),
        recode={"sex": {1: "male", 2: "female"}},
        missing={"pulse": 999},
        monotone={"grade": "up"},
    )
    assert list(old.inputs) == ["x"] and not rulegen.check(old).findings
    new = rulegen.revise(old, table.with_columns(y=(pl.col("x") > 0.7) & (pl.col("sex") == 2)))
    assert new.base.columns["sex"].categories == ("female", "male") and "sex" in new.inputs
    assert new.base.columns["pulse"].reading.missing == ("999",)
    assert str(new).count("unused-input") == 2


def with_policy(rules, policy):
    return rulegen.parse(str(rules).replace("RULE r1:", f"{policy}\nRULE r1:"))


def test_the_training_table_is_known_though_formulas_and_policies_use_many_columns():
    values = np.random.default_rng(0).random((600, 10)).round(2)
    table = pl.DataFrame(values, list("abcdefghij"), orient="row")
    table = table.with_columns(y=np.where(values[:, :4].sum(axis=1) > 2, "bad", "good"))
    start = "LET total = a + b + c + d PINNED IF e + f + g + h > 3.9 THEN y = bad"
    text = str(rulegen.learn(table, start=rulegen.parse(start), ignore=["i", "j"]))
    edited = rulegen.parse(text.replace("DEFAULT", "IF i + j > 1.9 THEN y = bad\nDEFAULT"))
    assert rulegen.check(edited, table).usage.familiarity == "same"


def test_the_training_table_is_known_after_policies_on_further_columns():
    table = payments(0).with_columns(a=pl.int_range(3000) % 7, b=pl.int_range(3000) % 11)
    old = rulegen.learn(table, "y", only="x", min_recall="fraud=0.85")
    old = rulegen.parse(str(old).replace("only (x), ", ""))
    mild = with_policy(old, "PINNED IF a > 9 THEN y = ok\nIF b > 99 THEN y = ok")
    assert rulegen.refresh(mild, table).base.learned == old.base.learned
    assert "counted" in rulegen.refresh(mild, table.reverse()).base.learned
    assert "flatter them" in str(rulegen.revise_with_summary(mild, table, estimate=False)[1])
    with pytest.raises(rulegen.RulegenError, match="min_recall"):
        rulegen.refresh(with_policy(old, "PINNED IF a > 3 THEN y = ok"), table)


def test_a_rule_that_is_learned_again_keeps_its_name():
    random = np.random.default_rng(11)
    is_p, (x, z) = random.random(600) < 0.3, random.integers(0, 50, (2, 600))
    is_y = random.random(600) < np.where(is_p, 0.45, np.where(x > 35, 0.25, 0.04))
    table = pl.DataFrame(
        {"a": np.where(is_p, "p", "q"), "x": x, "z": z, "c": np.where(is_y, "y", "n")}
    )
    old = rulegen.parse(
        "RULE r1: IF a = p THEN c = y [accuracy 0.4]\n"
        "RULE r2: IF z > 40 THEN c = y [accuracy 0.3]\nDEFAULT c = n [accuracy 0.9]"
    )
    summary = rulegen.revise_with_summary(old, table, min_recall="y=0.8", estimate=False)[1]
    assert (summary.added, summary.removed) == (("r3",), ("r2",))


def test_a_trace_that_is_no_function_is_refused():
    with pytest.raises(rulegen.RulegenError, match="trace=print"):
        rulegen.learn(payments(0), method="textbook", trace=True)
    with pytest.raises(rulegen.RulegenError, match="trace=print"):
        rulegen.prune(rulegen.parse("IF x > 0.8 THEN y = fraud"), payments(0), trace=True)


def test_a_config_file_says_where_a_starting_file_is_named(tmp_path):
    (config := tmp_path / "options.yaml").write_text("start: start.rules")
    with pytest.raises(rulegen.RulegenError, match="give --start"):
        rulegen.learn(payments(0), config=config)


@pytest.mark.parametrize("seed", range(4))
def test_a_rate_is_met_by_narrower_rules_and_not_by_giving_up_a_rare_class(seed):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, 1500)).round(2)
    is_fraud = random.random(1500) < 1 / (1 + np.exp(2 - x - z))
    labels, weights = np.where(is_fraud, "fraud", "ok"), np.where(is_fraud, 1, 5)
    table = pl.DataFrame({"x": x, "z": z, "w": weights, "y": labels})
    old = rulegen.parse(
        "LEARNED weight w, max_rate {fraud: 0.02}\nPINNED RULE top: IF z > 2.7 THEN y = fraud\n"
        "RULE r1: IF x > 0.7 AND z > 0.7 THEN y = fraud [accuracy 0.3]\nDEFAULT y = ok"
    )
    is_flagged = rulegen.revise(old, table).predict(table)["prediction"] == "fraud"
    assert 0.012 < np.average(is_flagged, weights=weights) <= 0.02


def test_luck_is_allowed_for_before_a_list_that_keeps_its_rate_is_replaced():
    def cohort(seed):
        random = np.random.default_rng(seed)
        signs = random.normal(size=(2000, 6))
        is_fraud = random.random(2000) < 1 / (1 + np.exp(2.5 - 0.5 * signs.sum(axis=1)))
        return pl.DataFrame(signs.round(2)).with_columns(y=np.where(is_fraud, "fraud", "ok"))

    are_kept = []
    for seed in range(16):
        old, table = rulegen.learn(cohort(seed), max_rate={"fraud": 0.1}), cohort(100 + seed)
        if old.evaluate(table).rate("fraud").value <= 0.1:
            names = {rule.name for rule in rulegen.revise(old, table).base.rules}
            are_kept += [rule.name in names for rule in old.base.rules]
    assert np.mean(are_kept) > 0.25  # with no allowance for luck, about one in ten

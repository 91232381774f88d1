"""A least recall or a greatest rate, and what the summary says of an aim."""

import warnings

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.engine.metrics.results import Share
from rulegen.learner.doubts import _wide_spread
from tests.learner.tables import assert_counted, fraud, loans, outcomes, summary_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def recall_and_rate(rules, table, label):
    given = outcomes(rules, table) == label
    return given.filter(table[:, -1] == label).mean(), given.mean()


def patients(n_rows, seed=0):
    """Each of four signs raises the odds of illness, and none settles it."""
    random = np.random.default_rng(seed)
    is_ill = random.random(n_rows) < 0.45
    signs = (random.normal(size=(n_rows, 4)) + 1.2 * is_ill[:, None]).round(1)
    return pl.DataFrame(signs).with_columns(y=np.where(is_ill, "ill", "well"))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("bound", [0.95, 0.98, 1])
def test_a_high_recall_is_met_by_rules_for_the_class(bound, seed):
    table = patients(300)
    rules = rulegen.learn(table, min_recall={"ill": bound}, seed=seed)
    recall, rate = recall_and_rate(rules, table, "ill")
    assert recall >= bound and rate < 0.85
    assert {rule.outcome for rule in rules.base.rules} == {"ill"}
    assert rules.base.lists["y"].default.outcome == "well"


@pytest.mark.parametrize("bound", [0.01, 0.1, 0.3])
def test_a_rate_catches_as_much_as_the_best_single_cut(bound):
    table = fraud(4000, seed=3)
    rules, is_fraud = rulegen.learn(table, max_rate={"fraud": bound}), table["y"] == "fraud"
    cuts = [table[name] > cut for name in "ab" for cut in range(100)]
    best = max(flags.filter(is_fraud).mean() for flags in cuts if flags.mean() <= bound)
    recall, rate = recall_and_rate(rules, table, "fraud")
    assert rate <= bound and recall >= best and recall > 0
    assert_counted(rules, table)


@pytest.mark.parametrize("aim", [{"min_recall": "bad=0.9"}, {"max_rate": "bad=0.2"}])
def test_other_classes_are_told_apart_below_the_rules_for_the_aim(aim):
    rich = (pl.col("risk") == "good") & (pl.col("income") > 70)
    table = loans(1500).with_columns(risk=pl.when(rich).then(pl.lit("best")).otherwise("risk"))
    rules = rulegen.learn(table, **aim)
    recall, rate = recall_and_rate(rules, table, "bad")
    assert recall >= 0.9 if "min_recall" in aim else 0.17 < rate <= 0.2
    is_aim = [rule.outcome == "bad" for rule in rules.base.rules]
    assert is_aim == sorted(is_aim, reverse=True)
    assert min(recall_and_rate(rules, table, name)[0] for name in ("good", "best")) > 0.75


@pytest.mark.parametrize("limits", [{"max_rules": 1}, {"max_conditions": 1}, {"min_matched": 120}])
def test_limits_hold_beside_an_aim(limits):
    table = patients(400)
    rules, summary = rulegen.learn_with_summary(table, min_recall="ill=0.9", cv=2, **limits)
    assert recall_and_rate(rules, table, "ill")[0] >= 0.9
    assert 0 < len(rules) <= limits.get("max_rules", 99)
    assert summary.to_dict()["conditions"] <= len(rules) * limits.get("max_conditions", 99)
    assert min(r.measures.matched for r in rules.base.rules) >= limits.get("min_matched", 1)


@pytest.mark.parametrize("n_rows", [3000, 300_000])
def test_an_aim_holds_by_weight_where_the_search_rounds_and_samples(n_rows):
    table, weights = fraud(n_rows), np.random.default_rng(0).lognormal(size=n_rows)
    rules = rulegen.learn(table.with_columns(w=weights), "y", weight="w", max_rate="fraud=0.1")
    assert 0.08 < np.average(outcomes(rules, table) == "fraud", weights=weights) <= 0.1


def test_a_baseline_says_so_if_another_class_is_commonest_in_the_held_out_rows():
    table = patients(300)
    rarer = table["y"].value_counts(sort=True)["y"][-1]
    new = pl.concat([table, table.filter(y=rarer)])
    text = " ".join(str(rulegen.learn_with_summary(table, test=new)[1]).split())
    assert f"(always {rarer}, the commonest class in the held-out rows)" in text


def test_the_summary_gives_the_baseline_and_the_figures_of_the_class():
    new = patients(1000, seed=1)
    rules, summary = rulegen.learn_with_summary(patients(300), min_recall="ill=0.9", test=new)
    text, score = " ".join(str(summary).split()), rules.evaluate(new).per_class["ill"]
    assert f"Baseline {(new['y'] == 'well').mean():.1%} (always well" in text
    assert f"Recall {score.recall:.1%} for ill (95% interval" in text
    assert f"Precision {score.precision:.1%} for ill (95% interval" in text
    assert "for fraud (95% interval" in str(summary_of(fraud(2000), balance=True))


def doubts_of(learn, *arguments, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        learn(*arguments, **options)
    return " ".join(str(w.message) for w in caught if w.category is rulegen.LearningWarning)


def test_python_is_warned_of_rules_that_never_predict_a_class():
    assert "never predict 'fraud'; --balance" in doubts_of(rulegen.learn, fraud(2000))
    assert not doubts_of(rulegen.learn, loans(500))


def test_a_missed_aim_and_rules_no_better_than_a_default_are_warned_of():
    def on(test, **options):
        return doubts_of(rulegen.learn_with_summary, loans(600, noise=0), test=test, **options)

    shuffled = loans(600, seed=1).with_columns(pl.col("risk").shuffle(0))
    for aim in ({}, {"balance": True}, {"cost": {"bad": {"good": 4}}}, {"min_recall": "bad=0.8"}):
        assert "not clearly better than a default" in on(shuffled, **aim)
        assert not on(loans(600, seed=1), **aim)
    assert "short of the 90.0% asked" in on(shuffled, min_recall="bad=0.9")
    assert "over the 20.0% asked" in on(loans(900, seed=1).filter(risk="bad"), max_rate="bad=0.2")


def test_folds_that_disagree_are_warned_of():
    site, flipped = np.arange(1000) % 5, pl.col("risk").replace({"bad": "good", "good": "bad"})
    table = loans(1000).with_columns(site=site)
    assert not doubts_of(rulegen.learn_with_summary, table, "risk", group="site")
    table = table.with_columns(risk=pl.when(pl.col("site") == 0).then(flipped).otherwise("risk"))
    assert "the folds disagree" in doubts_of(
        rulegen.learn_with_summary, table, "risk", group="site"
    )
    assert (
        _wide_spread([Share(1, 1), Share(0, 1)] * 20) is None
    )  # leaving one out always gives all or nothing


def test_a_list_with_no_room_for_the_class_of_a_greatest_rate_is_warned_of():
    start = rulegen.parse("PINNED IF income < 0 THEN risk = good")
    options = {"start": start, "max_rules": 1, "max_rate": "bad=0.3"}
    assert "never predict 'bad'; --max-rules" in doubts_of(rulegen.learn, loans(500), **options)


@pytest.mark.parametrize("formula", ["debt / income", "debt / (income + 1)", "debt - income"])
@pytest.mark.parametrize("part", [{"debt": "down"}, {"income": "up"}])
def test_contradicting_directions_are_refused_whichever_rules_would_be_learned(formula, part):
    start, ways = rulegen.parse(f"LET load = {formula}"), {"load": "up", **part}
    with pytest.raises(rulegen.RulegenError, match="contradict each other"):
        rulegen.learn(loans(500), start=start, monotone=ways)

"""`refresh` and `revise` on files whose rules add points, and under steering."""

import re

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.learner.maintain.summary import compare_rules
from rulegen.model.conditions import each_test, values_in

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def patients(seed, smoking=0.0, rows=4000):
    random = np.random.default_rng(seed)
    age, weight = random.integers(20, 90, rows), random.integers(50, 120, rows)
    smokes = random.choice(["never", "daily"], rows)
    risk = -2.5 + 2 * (age > 60) + 1.5 * (weight > 95) + smoking * (smokes == "daily")
    return pl.DataFrame(
        {
            "age": age,
            "weight": weight,
            "smokes": smokes,
            "cost": (1000 + 100 * risk + random.normal(0, 20, rows)).round(1),
            "ill": np.where(random.logistic(size=rows) < risk, "yes", "no"),
        }
    )


def figures(summary):
    return {figure.name: figure for figure in summary.figures}


@pytest.mark.parametrize(("target", "other"), [("ill", "cost"), ("cost", "ill")])
def test_refresh_counts_and_changes_no_points(target, other):
    first = patients(0).drop(other)
    old = rulegen.learn(first, target, method="points", balance=target == "ill")
    assert str(rulegen.refresh(old, first)) == str(old)
    later = patients(1, rows=1000)
    new = rulegen.refresh(old, later)
    assert new.predict(later)["prediction"].equals(old.predict(later)["prediction"])
    assert new.base.rules[0].measures.matched < old.base.rules[0].measures.matched / 2


def test_revise_gives_a_score_its_new_risk_factor_and_keeps_the_aim():
    old = rulegen.learn(patients(0), "ill", method="points", ignore="cost", min_recall="yes=0.9")
    new, summary = rulegen.revise_with_summary(old, patients(1, smoking=2))
    new = rulegen.parse(str(new))
    names, old_names = ({rule.name for rule in found.base.rules} for found in (new, old))
    assert (set(summary.added), set(summary.removed)) == (names - old_names, old_names - names)
    assert summary.new_inputs == ("smokes",) and summary.kept == len(names & old_names) > 2
    assert figures(summary)["AUC"].after > figures(summary)["AUC"].before + 0.04
    assert new.evaluate(patients(2, smoking=2)).per_class["yes"].recall > 0.88
    assert "probability" not in summary.changed and new.base.learned["method"] == "points"


def test_revise_brings_a_quantity_up_to_date():
    old = rulegen.learn(patients(0).drop("ill"), "cost")
    new, summary = rulegen.revise_with_summary(old, patients(1, smoking=2).drop("ill"))
    assert figures(summary)["MAE"].before > 100 and summary.new_inputs == ("smokes",)
    assert rulegen.parse(str(new)).evaluate(patients(2, smoking=2)).mae < 18


def test_a_list_is_not_turned_into_points():
    with pytest.raises(rulegen.RulegenError, match="--start"):
        rulegen.revise(rulegen.parse("IF age > 60 THEN ill = yes"), patients(0), method="points")


def test_a_list_is_revised_under_its_steering():
    options = {"ignore": "cost", "balance": True, "step": {"age": 7}, "monotone": {"age": "up"}}
    old = rulegen.learn(patients(0), "ill", max_inputs=2, **options)
    later = patients(1, smoking=3).with_columns(pl.col("age") - 12)
    new, summary = rulegen.revise_with_summary(old, later)
    assert summary.added and len(new.inputs) <= 2
    assert {rule.outcome for rule in new.base.rules} == {"yes"}
    ages = [t for rule in new.base.rules for t in each_test(rule.condition) if t.name == "age"]
    assert ages and all(t.op == ">=" and values_in(t)[0] % 7 == 0 for t in ages)


def test_the_held_out_auc_does_not_rank_the_scores_of_different_cards_together(monkeypatch):
    old = rulegen.learn(patients(0), "ill", method="points", ignore="cost", balance=True)

    def with_other_base_points(base, trials):
        cards = (rulegen.parse(f"{old}\nDEFAULT score = {100 * n}").base for n in range(5))
        shifted = [trial._replace(base=card) for trial, card in zip(trials, cards, strict=True)]
        return compare_rules(base, shifted)

    monkeypatch.setattr("rulegen.learner.maintain.revise.compare_rules", with_other_base_points)
    auc = figures(rulegen.revise_with_summary(old, patients(1, smoking=2))[1])["AUC"]
    assert auc.after == pytest.approx(auc.before)


def test_a_card_that_loses_every_old_line_is_still_revised_and_not_learned_anew():
    random = np.random.default_rng(0)
    table = patients(0).select("age", "ill").with_columns(falls=random.integers(0, 3, 4000))
    learned = rulegen.learn(table, "ill", method="points", only="age")
    text, edits = re.subn(r"IF score >= [0-9]+", "IF score >= 3", str(learned))
    old = rulegen.parse(text)
    is_ill = random.logistic(size=4000) < 1.5 * table["falls"].to_numpy() - 2
    later = table.with_columns(ill=np.where(is_ill, "yes", "no"))
    new = rulegen.revise(old, later, only="falls", monotone="falls=up")
    assert edits == 1
    assert "IF score >= 3\n" in str(new)
    assert "1 <= falls < 2" in str(new)
    assert rulegen.check(new).ok

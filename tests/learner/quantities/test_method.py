"""Learning a quantity as steps and slopes."""

import re
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen import RulegenError
from rulegen.cli.main import main
from rulegen.model.conditions import Missing, names_in
from rulegen.model.formulas import names_used, split_factor
from tests.learner.points.tables import points

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def prices(noise, n=1500, seed=0):
    random = np.random.default_rng(seed)
    area, garden = random.integers(30, 200, n), random.choice(["no", "yes"], n, p=[0.7, 0.3])
    price = 200_000 + 80_000 * (area > 120) + 30_000 * ((garden == "yes") & (area > 80))
    price = price + random.normal(0, noise, n).round()
    return pl.DataFrame({"area": area, "garden": garden, "price": price})


def straight(n=300, seed=0, noise=1.0):
    """`y` rises by 3 with each `x`; the other inputs are noise."""
    random = np.random.default_rng(seed)
    x, *others = random.uniform(10, 20, (6, n)).round(2)
    y = (100 + 3 * x + random.normal(0, noise, n)).round(2)
    return pl.DataFrame({"x": x, **{f"z{k}": z for k, z in enumerate(others)}, "y": y})


def curved(n=3000, seed=0):
    """A price that grows ever faster with the size, and more so for a better grade."""
    random = np.random.default_rng(seed)
    size, grade = random.lognormal(0, 0.5, n).round(2), random.integers(0, 4, n)
    price = 1000 * size**2 * (1 + grade / 2) * random.lognormal(0, 0.1, n)
    width = (size ** (1 / 3) + random.normal(0, 0.02, n)).round(2)
    columns = {"size": size, "width": width, "grade": np.array(list("ABCD"))[grade]}
    return pl.DataFrame({**columns, "price": price.round()})


def predictions(rules, table):
    return rules.predict(table)["prediction"].to_numpy()


def slopes(rules):
    """The amount for each unit, by input."""
    sloping = (rule for rule in rules.base.rules if names_used(rule.outcome))
    return {
        names_used(rule.outcome)[0]: split_factor(rule.outcome)[0] * (-1) ** (rule.sign == "-=")
        for rule in sloping
    }


def test_exact_steps_are_found_exactly():
    table = prices(0)
    rules = points(table)
    assert predictions(rules, table).tolist() == table["price"].to_list()
    assert sorted(rule.outcome for rule in rules.base.rules) == [30_000, 80_000]


def test_a_plain_quantity_selects_the_method_and_is_rounded():
    rules = rulegen.learn(prices(20_000))
    assert rules.base.learned["method"] == "points"
    assert all(split_factor(rule.outcome)[0] % 10 == 0 for rule in rules.base.rules)
    truth = prices(0, seed=1)
    assert np.abs(predictions(rules, truth) - truth["price"].to_numpy()).mean() < 3000


@pytest.mark.parametrize("n_rows", [40, 300, 20_000])
def test_a_straight_line_is_one_slope(n_rows):
    learned = [rulegen.learn(straight(n_rows, seed)) for seed in range(3)]
    assert np.median([len(rules.base.rules) for rules in learned]) == 1
    assert all(slopes(rules)["x"] == pytest.approx(3, abs=0.3) for rules in learned)


def test_a_slope_levels_off_and_takes_a_blank_for_a_usual_value():
    rules = rulegen.learn(straight(), only=["x"])
    far, further, blank = (rules.decide({"x": x}).outcome for x in (25, 1e9, None))
    assert far == further == pytest.approx(161, abs=2)
    assert blank == pytest.approx(145, abs=3)


def test_a_bend_is_found():
    units = np.random.default_rng(0).integers(0, 100, 600)
    table = pl.DataFrame({"units": units, "bill": 20 + 2.5 * np.maximum(units - 40, 0)})
    assert "IF units > 40 THEN bill += 2.5 * (min(units, " in " ".join(str(points(table)).split())


def test_two_inputs_that_matter_only_together_are_found():
    random = np.random.default_rng(0)
    a, b = random.choice(["no", "yes"], (2, 400))
    table = pl.DataFrame({"a": a, "b": b, "y": 10.0 * (a == b) + random.normal(size=400)})
    assert rulegen.learn(table).evaluate(table).r2 > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_no_two_lines_on_an_input_cancel_and_none_is_for_a_few_rows(seed):
    table = curved(seed=seed)
    rules = rulegen.learn(table)
    assert rules.evaluate(curved(seed=9)).r2 > 0.9
    assert min(rule.measures.matched for rule in rules.base.rules) >= 5
    declared = [s for s in rules.base.declarations.values() if s.role == "INPUT"]
    added = {
        rule: predictions(rulegen.RuleSet(rules.base.with_statements([*declared, rule])), table)
        for rule in rules.base.rules
    }
    for one, other in combinations(added, 2):
        if set(names_in(one.condition)) & set(names_in(other.condition)):
            assert np.corrcoef(added[one], added[other])[0, 1] > -0.75


def test_two_odd_rows_get_no_line():
    table = straight(200).sort("z0")
    table[0, "y"], table[1, "y"] = table[0, "y"] + 25, table[1, "y"] + 25
    assert "z0" not in rulegen.learn(table).base.inputs


@pytest.mark.parametrize("factor, shift", [(1e-12, 0), (1e150, 0), (1, 1e12), (-1, 0)])
def test_units_do_not_matter(factor, shift):
    table = prices(100).with_columns(pl.col("price") * factor + shift)
    errors = (
        predictions(points(table, types={"price": "number"}), table) - table["price"].to_numpy()
    )
    assert np.abs(errors).mean() < 200 * abs(factor)


def test_shuffled_values_give_only_the_mean():
    table = straight()
    found = [points(table.with_columns(table["y"].shuffle(seed))) for seed in range(20)]
    bare = [rules for rules in found if not rules.base.rules]
    assert len(bare) >= 18
    assert bare[0].decide({}).outcome == pytest.approx(table["y"].mean(), abs=0.1)


def test_weights_move_the_mean():
    table = pl.DataFrame({"x": np.arange(400) // 2, "w": [1, 3] * 200, "y": [0.5, 10.5] * 200})
    rules = points(table, weight="w", types={"y": "number"})
    assert rules.decide({}).outcome == 8


def test_a_few_grouped_rows_with_weights_show_their_trend():
    cost = [9.0, 8.1, 7.4, 6.8, 6.4, 6.1, 5.9, 5.7, 5.6, 5.5, 5.45, 5.4]
    people = [1000 * n for n in (80, 140, 110, 90, 70, 60, 50, 40, 30, 20, 10, 8)]
    table = pl.DataFrame({"band": range(12), "people": people, "cost": cost})
    found = predictions(points(table, weight="people", types={"band": "number"}), table)
    assert np.abs(found - cost).max() < 0.6


def test_options_about_classes_are_refused():
    with pytest.raises(RulegenError, match=r"balance is about classes.*--type price=category"):
        rulegen.learn(prices(100), balance=True)


@pytest.mark.parametrize("seed", range(3))
def test_a_sharp_step_between_round_cuts_is_found(seed):
    income, other = np.random.default_rng(seed).integers(500, 9000, (2, 400))
    rent = 500 + 300 * (income > 4237) - 200 * (other > 7777)
    table = pl.DataFrame({"income": income, "other": other, "rent": rent})
    assert np.abs(predictions(points(table), table) - rent).max() < 1


def test_a_wild_value_is_left_out_and_pointed_out():
    table = straight()
    table[7, "y"] = 99_999
    rules, summary = rulegen.learn_with_summary(table)
    assert slopes(rules)["x"] == pytest.approx(3, abs=0.1)
    assert "99999 in row 8" in str(summary)
    assert summary.estimate.evaluation.r2 > 0.95


@pytest.mark.parametrize("kind", ["claims", "counts", "codes"])
def test_amounts_and_counts_are_quantities_and_codes_are_not(kind):
    random = np.random.default_rng(0)
    values = {
        "claims": (random.random(1000) < 0.06) * random.integers(100, 4000, 1000),
        "counts": random.negative_binomial(1, 0.12, 1000),
        "codes": random.choice(40, 1000, p=random.dirichlet(np.ones(40))),
    }[kind]
    assert 20 < len(set(values)) < 100
    rules = rulegen.learn(pl.DataFrame({"x": random.integers(0, 9, 1000), "y": values}))
    assert rules.base.columns["y"].kind == ("category" if kind == "codes" else "number")


def test_a_code_for_unknown_is_left_out_but_a_rare_dear_kind_is_learned():
    table = straight(1000)
    is_rare = pl.col("z0") > 19.88
    coded = table.with_columns(y=pl.when(is_rare).then(9999).otherwise("y"))
    with pytest.warns(Warning, match="left out 11 rows"):
        assert rulegen.learn(coded).evaluate(table).r2 > 0.95
    dear = table.with_columns(y=pl.col("y") + 5000 * is_rare, kind=is_rare)
    assert rulegen.learn(dear, "y").evaluate(dear).r2 > 0.99


def test_a_knot_is_not_rounded_across_the_gap_to_a_wild_input():
    x = np.array([*range(10, 24)] * 20, float)
    y = 100 + 3 * x + np.random.default_rng(0).normal(0, 1, len(x))
    table = pl.DataFrame({"x": x, "y": y})
    table[7, "x"] = 7200
    rules, summary = rulegen.learn_with_summary(table)
    assert rules.evaluate(pl.DataFrame({"x": x, "y": y})).r2 > 0.98
    assert "in 'x', 7200 lies far" in str(summary.notices)
    assert "lies far" not in str(rulegen.learn_with_summary(table, special={"x": [7200]})[1])


@pytest.mark.parametrize(
    ("heavy", "note"),
    [([3000], "90.9% of the weight in 'w' is on 1 row"), ([99, 900], "2 rows"), ([12], None)],
)
def test_wild_weights_are_pointed_out(heavy, note):
    table = straight().with_columns(w=pl.Series([*heavy, *[1] * (300 - len(heavy))]))
    old, learned = rulegen.learn_with_summary(table, "y", weight="w")
    for summary in (learned, rulegen.revise_with_summary(old, table, estimate=False)[1]):
        found = [notice for notice in summary.notices if "of the weight" in notice]
        assert [note in notice for notice in found] == ([True] if note else [])


def test_a_wild_input_does_not_stretch_a_slope():
    table = straight()
    table[7, "x"] = 99_999
    assert rulegen.learn(table).evaluate(straight(seed=1)).r2 > 0.95


def claims(n=2000, seed=0):
    a, b = np.random.default_rng(seed).random((2, n)).round(2)
    return pl.DataFrame({"a": a, "b": b, "claim": (4000 * np.maximum(a + b - 1.1, 0)).round(2)})


def test_a_target_that_is_never_negative_is_never_predicted_to_be():
    rules = rulegen.parse(str(rulegen.learn(claims())))
    a, b = np.random.default_rng(1).uniform(-1, 2, (2, 5000))
    found = predictions(rules, pl.DataFrame({"a": a, "b": b}))
    assert found.min() == 0
    assert "LET claim = max(total, 0)" in str(rules)
    assert "max(total" not in str(rulegen.learn(claims().with_columns(pl.col("claim") - 1)))


def test_ids_with_a_few_rows_each_are_no_pattern():
    random = np.random.default_rng(0)
    age, own = random.integers(20, 80, 100), random.normal(0, 20, 100)
    cost = np.repeat(50 + age + own, 6) + random.normal(0, 3, 600)
    patient = np.repeat([f"P{n}" for n in range(100)], 6)
    table = pl.DataFrame({"patient": patient, "age": np.repeat(age, 6), "cost": cost.round(2)})
    rules, summary = rulegen.learn_with_summary(table)
    assert set(rules.base.inputs) == {"age"} and len(rules.base.rules) <= 2
    assert summary.estimate.evaluation.r2 < 0.6
    assert "--group" in str(summary)


def test_limits_of_size_hold():
    rules = rulegen.learn(curved(), max_rules=4, max_conditions=1, min_matched=400)
    assert 2 <= len(rules.base.rules) <= 4
    assert all(len(names_in(rule.condition)) == 1 for rule in rules.base.rules)
    assert all(rule.measures.matched >= 400 for rule in rules.base.rules)


def test_being_measured_is_not_learned_under_another_name():
    random = np.random.default_rng(0)
    is_tested = random.random(2000) < 0.4
    lab = np.where(is_tested, random.normal(5, 1, 2000).round(2), np.nan)
    table = pl.DataFrame({"lab": lab, "y": 20 + 10 * is_tested + random.normal(size=2000)})
    rules = rulegen.learn(table.fill_nan(None), missing_tests="never")
    assert not rules.base.rules
    assert rules.decide({}).outcome == pytest.approx(24, abs=0.5)


@pytest.mark.parametrize("factor", [0.5, 1, 2])
def test_blanks_that_may_not_be_tested_do_not_move_the_complete_rows(factor):
    random = np.random.default_rng(0)
    age, miles = random.integers(0, 20, 1500), random.integers(0, 200, 1500)
    is_blank = random.random(1500) < 0.25
    worth = 2000 - 60 * age + 6 * np.maximum(100 - miles, 0)
    price = worth * np.where(is_blank, factor, 1) + random.normal(0, 30, 1500)
    table = pl.DataFrame({"age": age, "miles": np.where(is_blank, np.nan, miles), "price": price})
    learned = rulegen.learn(table, missing_tests="never")
    for rules in (learned, rulegen.revise(learned, table[1:])):
        errors = (predictions(rules, table) - worth)[~is_blank]
        assert abs(errors.mean()) < 10 and np.abs(errors).mean() < 30
        assert all(len(names_in(rule.condition)) == 1 for rule in rules.base.rules)


def test_the_training_table_is_recognised_with_the_rows_that_were_left_out():
    table = straight().with_columns(w=1)
    table[5, "y"], table[7, "w"] = 999_999, 0
    rules = rulegen.learn(table, target="y", weight="w")
    report = rulegen.report(rules, table).to_dict()
    assert report["training_rows"] == "same"
    assert "include 1 row where 'y' lies far from all its other values (999,999)" in str(report)
    table[6, "y"] += 1
    assert rulegen.report(rules, table).to_dict()["training_rows"] == "different"


def test_revising_fits_a_slope_again_and_keeps_its_remarks():
    old = str(rulegen.learn(straight(), only=["x"])).replace("RULE p1:", "# by area\nRULE p1:")
    steeper = straight(seed=1).with_columns(pl.col("y") + pl.col("x"))
    new = rulegen.revise(rulegen.parse(old), steeper)
    assert [rule.name for rule in new.base.rules] == ["p1"] and "# by area" in str(new)
    assert slopes(new)["x"] == pytest.approx(4, abs=0.1)


def test_revising_drops_a_slope_that_goes_against_a_new_direction():
    new = rulegen.revise(rulegen.learn(straight()), straight(seed=1), monotone={"x": "down"})
    assert "x" not in new.base.inputs


def test_revising_on_like_rows_leaves_the_numbers_alone():
    old = rulegen.learn(prices(20_000))
    with pytest.warns(Warning, match="learned from these rows"):
        new = rulegen.revise(old, prices(20_000))
    assert [rule.outcome for rule in new.base.rules] == [rule.outcome for rule in old.base.rules]
    assert new.base.statements[-1].outcome == old.base.statements[-1].outcome


@pytest.mark.parametrize("target", ["python", "sql"])
def test_slopes_and_the_floor_are_exported(target, tmp_path, capsys):
    rulegen.learn(claims(), max_rules=6).save(tmp_path / "claim.rules")
    assert main(["export", str(tmp_path / "claim.rules"), "--to", target, "--verify"]) == 0
    assert "verified" in capsys.readouterr().err


def test_the_floor_outlasts_revising_and_starting(tmp_path):
    old = rulegen.learn(claims())
    dearer = claims(seed=1).with_columns(pl.col("claim") * 2)
    (tmp_path / "old.rules").write_text(str(old).replace("RULE p1:", "PINNED RULE p1:"))
    for new in (rulegen.revise(old, dearer), rulegen.learn(dearer, start=tmp_path / "old.rules")):
        assert str(new).count("LET claim = max(total, 0)") == 1
        assert rulegen.parse(str(new)).evaluate(dearer).r2 > 0.95


def rare_claims(seed, n=1500):
    """Mostly 0, with a heavy tail, and rarer with age."""
    random = np.random.default_rng(seed)
    age = random.integers(18, 85, n)
    paid = (random.random(n) < 0.6 * np.exp((18 - age) / 15)) * random.lognormal(7, 1, n)
    return pl.DataFrame({"age": age, "km": random.integers(1, 40, n), "paid": paid.round(2)})


@pytest.mark.parametrize("seed", range(4))
def test_the_mean_of_noisy_amounts_is_right_after_learning_and_revising(seed):
    first, second = rare_claims(seed), rare_claims(seed + 10)
    old = rulegen.learn(first)
    for rules, table in ((old, first), (rulegen.revise(old, second), second)):
        assert predictions(rules, table).mean() == pytest.approx(table["paid"].mean(), rel=0.011)


def test_one_far_row_does_not_split_a_slope_in_two():
    for seed in range(8):
        random = np.random.default_rng(seed)
        x = np.append(random.lognormal(7.3, 0.3, 49).round(), 5200)
        y = 120 * x * random.lognormal(0, 0.12, 50)
        rules = points(pl.DataFrame({"x": x, "y": y})).base.rules
        assert sum(isinstance(rule.condition, Missing) for rule in rules) <= 1


@pytest.mark.parametrize("missing_tests", ["auto", "never"])
def test_a_special_code_gets_its_own_amount_and_no_slope(missing_tests):
    is_code = pl.col("z0") < 12
    table = straight().with_columns(
        x=pl.when(is_code).then(9999).otherwise("x"), y=pl.when(is_code).then(120).otherwise("y")
    )
    options = {"special": {"x": [9999]}, "monotone": {"x": "up"}, "missing_tests": missing_tests}
    learned = rulegen.learn(table, only=["x"], **options)
    revised = rulegen.revise(rulegen.learn(straight(), only=["x"]), table, **options)
    for rules in (learned, revised):
        found = predictions(rules, pl.DataFrame({"x": [11.0, 19.0, 9999.0]}))
        assert found == pytest.approx([133, 157, 120], abs=1)


def test_revising_leaves_out_a_wild_value():
    old, table = rulegen.learn(straight()), straight(seed=1)
    table[5, "y"] = 999_999
    assert slopes(rulegen.revise(old, table))["x"] == pytest.approx(3, abs=0.1)


def test_revising_keeps_the_order_and_a_line_that_no_row_reaches():
    old = rulegen.learn(curved())
    new = rulegen.revise(old, curved(seed=1).filter(pl.col("size") < 2))
    names = [rule.name for rule in old.base.rules]
    kept = [rule for rule in new.base.rules if rule.name in names]
    assert [rule.name for rule in kept] == sorted((rule.name for rule in kept), key=names.index)
    unreached = {rule.name: rule.outcome for rule in kept if not rule.measures.matched}
    assert unreached
    assert unreached.items() <= {rule.name: rule.outcome for rule in old.base.rules}.items()


def test_revising_takes_the_slope_from_an_input_with_steps_but_keeps_a_reasoned_formula():
    old = str(rulegen.learn(straight(), only=["x"])).replace("RULE p1:", "# by area\nRULE p1:")
    assert slopes(rulegen.revise(rulegen.parse(old), straight(seed=1), step={"x": 2})) == {"x": 0}


def test_counts_that_were_taken_for_classes_are_pointed_out():
    table = straight().with_columns(y=np.random.default_rng(0).poisson(1, 300))
    with pytest.warns(rulegen.LearningWarning, match="--method points predicts their mean"):
        rulegen.learn(table)


def test_a_few_claims_among_zeros_are_a_quantity():
    paid = [0.0] * 92 + [261.5, 736.32, 958.22, 1052.83, 1134.55, 1618.13, 4144.08, 5075.0]
    table = straight(100).with_columns(y=pl.Series(paid))
    assert predictions(rulegen.learn(table), table).mean() == pytest.approx(np.mean(paid), rel=0.01)


def test_revising_on_too_few_rows_for_the_file_keeps_its_lines():
    old = rulegen.learn(curved())
    new = rulegen.revise(old, curved(12, seed=1))
    assert [rule.outcome for rule in new.base.rules] == [rule.outcome for rule in old.base.rules]


@pytest.mark.parametrize(("largest", "is_real"), [(612_340, True), (999_999, False), (7e8, False)])
def test_a_large_claim_in_a_heavy_tail_stays(largest, is_real):
    paid = np.r_[np.zeros(249), 50_000 / np.arange(1, 51), largest]
    rules = rulegen.learn(straight().with_columns(y=paid))
    assert rules.base.learned["rows"] == str(299 + is_real)


def test_a_claim_that_outweighs_a_small_table_is_pointed_out():
    paid = np.r_[np.zeros(9), 50_000 / np.arange(1, 51), 612_340]
    with pytest.warns(rulegen.LearningWarning, match="612340, outweigh.*cap them"):
        rulegen.learn(straight(60).with_columns(y=paid))


def test_revising_adds_no_line_that_undoes_an_old_one():
    head = "TARGET y: number DEFAULT y = 145"
    old = rulegen.parse(f"{head} IF x IS KNOWN THEN y += 3 * (min(max(x, 13), 17) - 15)")
    random = np.random.default_rng(0)
    x = random.uniform(10, 20, 1000).round(2)
    y = 100 + 4 * x.clip(13, 17) - x + random.normal(0, 1, 1000)
    table = pl.DataFrame({"x": x, "y": y.round(2)})
    lines = rulegen.revise(old, table).base.rules
    alone = (old.base.with_statements([*rulegen.parse(head).base.statements, r]) for r in lines)
    added = [predictions(rulegen.RuleSet(base), table) for base in alone]
    assert len(lines) > 1
    assert np.corrcoef(added).min() > -0.66


def test_revising_says_when_a_small_table_costs_lines_and_does_harm():
    old, few = rulegen.learn(curved(), min_matched=12), curved(15, seed=1)
    said = str(rulegen.revise_with_summary(old, few)[1].notices)
    assert "under 12 of these 15 rows are removed, though the file was learned from 3,000" in said
    assert "do worse than the old ones by every figure" in said
    assert len(rulegen.revise(old, few, min_matched=1).base.rules) == len(old.base.rules)


def untidy(tmp_path, weight):
    """Rules, and a table whose row 3 has no label, row 5 a wild one, and row 9 this weight."""
    table = straight(seed=1).with_columns(w=1.0)
    table[1, "y"], table[3, "y"], table[7, "w"] = None, 999_999, weight
    table.write_csv(tmp_path / "new.csv")
    rulegen.learn(straight()).save(tmp_path / "old.rules")
    return tmp_path / "old.rules", tmp_path / "new.csv"


@pytest.mark.parametrize(("weight", "found"), [(None, "none"), (-2, "-2")])
@pytest.mark.parametrize("name", ["learn", "evaluate", "refresh", "revise"])
def test_a_bad_weight_is_named_by_its_row(command, tmp_path, name, weight, found):
    files = untidy(tmp_path, weight)[name == "learn" :]
    status, _, err = command(name, *files, "--target", "y", "--weight", "w")
    assert status == 2 and f"but row 9 has {found}" in err


@pytest.mark.parametrize("name", ["evaluate", "refresh", "revise"])
def test_a_blank_and_a_wild_label_are_each_noted_once(command, tmp_path, name):
    err = command(name, *untidy(tmp_path, 1))[2]
    assert err.count("1 row with no") == err.count("lies far") == 1


def test_evaluate_says_that_full_adds_nothing(command, tmp_path):
    assert "--full adds nothing" in command("evaluate", *untidy(tmp_path, 1), "--full")[2]


def test_revising_on_the_same_rows_does_not_inflate_a_step():
    table = straight(100, noise=8).with_columns(rare=np.arange(100) < 8)
    table = table.with_columns(y=pl.col("y") + 30 * pl.col("rare"))
    old = rulegen.learn(table, "y", only=["rare"])
    assert len(old.base.rules) == 1 and rulegen.revise(old, table) == old


@pytest.mark.parametrize(
    "line", ["RULE mine: IF z0 > 15 THEN y += 4", "IF z0 > 15 THEN y += 2 * (z0 - 15)"]
)
@pytest.mark.parametrize("limits", [{}, {"max_rules": 2}, {"monotone": {"z0": "down"}}])
def test_revising_keeps_a_needless_line_that_a_person_wrote(line, limits):
    rules = rulegen.parse(f"{rulegen.learn(straight())}\n{line}")
    for seed in (1, 2):
        rules, summary = rulegen.revise_with_summary(rules, straight(seed=seed), **limits)
        assert not summary.removed and split_factor(rules.base.rules[1].outcome)[0] < 0.3
    assert rulegen.check(rules).ok
    with pytest.raises(RulegenError, match=r"rule (mine|#2) uses 'z0'"):
        rulegen.revise(rules, straight(), ignore=["z0"])


@pytest.mark.parametrize("limit", ["max_rules", "max_inputs"])
def test_the_room_under_a_limit_goes_first_to_a_line_that_a_person_wrote(limit):
    old = rulegen.parse("TARGET y: number DEFAULT y = 100 RULE mine: IF z0 > 15 THEN y += 3")
    table = straight().with_columns(y=pl.col("y") + 5 * (pl.col("z0") > 15))
    assert [rule.name for rule in rulegen.revise(old, table, **{limit: 1}).base.rules] == ["mine"]


def test_a_slope_of_zero_does_not_count_as_a_rule():
    lines = "IF x > 1 THEN y += 2 IF x > 3 THEN y += 0 * (x - 3) DEFAULT y = 1"
    found = rulegen.check(rulegen.parse(f"TARGET y: number LEARNED max_rules 1 {lines}")).findings
    assert "broken-limit" not in [finding.code for finding in found]


def test_a_new_floor_is_no_change_to_the_lines():
    old = rulegen.parse("TARGET y: number DEFAULT y = 100 IF x IS KNOWN THEN y += 3 * x")
    new, summary = rulegen.revise_with_summary(old, straight())
    assert new.base.floored_sum and "now add to 'total'" in str(summary)
    assert (summary.kept, summary.added, summary.removed, summary.changed) == (1, (), (), ())


@pytest.mark.parametrize("order", [1, -1])
def test_diff_shows_a_floor_and_only_the_lines_that_changed(order):
    lines = "TARGET y: number DEFAULT {0} = 9 IF x > 1 THEN {0} -= 3 IF z > 1 THEN {0} -= {1} "
    texts = lines.format("y", 4), lines.format("total", 8) + "LET y = max(total, 0)"
    found = rulegen.diff(*map(rulegen.parse, texts[::order])).changes
    floor = "added" if order > 0 else "removed"
    assert {(change.kind, change.new_rule) for change in found} == {
        (floor, None),
        ("changed", "#2"),
    }


@pytest.mark.parametrize("floor", ["", "LET y = max(total, 0)"])
def test_an_edited_line_outlasts_counting_and_revising(floor):
    lines = "TARGET y: number DEFAULT {0} = 145 RULE p1: IF z0 > 15 THEN {0} += 4 "
    counted = rulegen.refresh(
        rulegen.parse(lines.format("total" if floor else "y") + floor), straight()
    )
    assert "z0 > 15" not in str(rulegen.revise(counted, straight()))
    rules = rulegen.refresh(rulegen.parse(str(counted).replace("z0 > 15", "z0 > 16")), straight())
    for seed in (1, 2):
        rules = rulegen.revise(rules, straight(seed=seed))
        assert "z0 > 16" in str(rules) and str(rules).count("# Edited since it was learned") == 1


def test_no_cut_lies_in_the_gap_before_a_wild_input():
    table = straight().with_columns(y=pl.col("y") + 30 * (pl.int_range(300) < 30))
    table[[*range(1, 30)], "x"] = None
    table[0, "x"] = 9_999_999
    rules = rulegen.learn(table)
    found = predictions(rules, table[[0, 0]].with_columns(x=pl.Series([50.0, 9_999_999.0])))
    assert found[0] == found[1]


def test_a_wild_input_is_not_in_the_range_of_a_small_table():
    table = straight(60)
    table[7, "x"] = 9_999_999
    assert rulegen.learn(table).base.declarations["x"].high <= 20


def floored(formula):
    lines = "TARGET y: number DEFAULT total = 90 IF x IS KNOWN THEN total += 2 * x"
    return rulegen.parse(f"{lines} LET y = {formula}")


@pytest.mark.parametrize("formula", ["max(total, 140)", "max(140, total)"])
def test_revising_keeps_a_floor_that_a_person_chose(formula):
    table = straight()
    new = rulegen.revise(floored(formula), table)
    found = predictions(new, table)
    assert f"LET y = {formula}" in str(new) and found.min() == 140
    assert found.mean() == pytest.approx(table["y"].mean(), abs=0.5)


def test_revising_names_a_formula_that_it_cannot_fit_through():
    with pytest.raises(RulegenError, match="through the formula for 'y'"):
        rulegen.revise(floored("1.2 * total"), straight())


@pytest.mark.parametrize(("start", "least", "most"), [(-400, 100, 300), (9, -9, 1)])
def test_a_broken_direction_is_shown_where_the_floor_does_not_hide_it(start, least, most):
    lines = f"DEFAULT total = {start} IF x IS KNOWN THEN total += 2 * min(x, 250)"
    text = f"TARGET y: number LEARNED monotone {{x: down}} {lines} LET y = max(total, 0)"
    [near] = re.findall(r"rises, near (\S+)", str(rulegen.check(rulegen.parse(text))))
    assert least <= float(near) <= most


def test_diff_says_that_its_errors_include_a_wild_target():
    table = straight()
    table[7, "y"] = 50_000
    found = rulegen.diff(floored("max(total, 0)"), floored("max(total, 120)"), table)
    assert "lies far" in str(found.notices)


def test_a_direction_for_whole_numbers_read_as_classes_points_to_the_method():
    table = straight().with_columns(y=pl.col("x").cast(int))
    with pytest.raises(RulegenError, match="give --method points"):
        rulegen.learn(table, monotone={"x": "up"})


@pytest.mark.parametrize("seed", range(12))
def test_lines_on_rare_categories_are_fitted_on_the_rows_that_they_reach(seed):
    random = np.random.default_rng(seed)
    make = random.zipf(1.3, 200) % 60
    price = 100 + 40 * (make % 2) + 80 * (make > 20) + random.normal(0, 15, 200)
    table = pl.DataFrame({"make": [f"m{n}" for n in make], "price": price.round(1)})
    rules = rulegen.learn(table, types={"make": "category"})
    assert predictions(rules, table).mean() == pytest.approx(price.mean(), rel=0.01)
    assert all(int(n) >= 4 for n in re.findall(r"matched (\d+)", str(rules)))


def test_a_line_is_not_written_again_as_its_opposite():
    for seed in range(20):
        random = np.random.default_rng(seed)
        opening = random.choice(4, 600, p=[0.04, 0.2, 0.52, 0.24])
        branch = random.choice(["east", "main", "west"], 600)
        usual = np.array([0, 300, 380, 500])[opening] * np.where(branch == "main", 1.4, 1)
        names = np.array(["closed", "half", "full", "late"])[opening]
        visits = (usual * random.normal(1, 0.14, 600)).round()
        learned = points(pl.DataFrame({"opening": names, "branch": branch, "visits": visits}))
        rules = [rule for rule in learned.base.rules if names_in(rule.condition) == ("opening",)]
        matched = [rule.measures.matched for rule in rules]
        assert matched and not any(600 - rows in matched for rows in matched), seed


def test_no_cut_beside_the_last_few_values_stands_in_for_a_test_of_blanks():
    for seed in range(25):
        random = np.random.default_rng(seed)
        rate, is_blank = np.exp(random.normal(4.8, 0.4, 2000)).round(), random.random(2000) < 0.06
        spend = 100 + (0.6 * rate + 40 * is_blank + random.normal(0, 25, 2000)).round(1)
        table = pl.DataFrame({"rate": np.where(is_blank, np.nan, rate), "spend": spend})
        steps = [rule for rule in points(table).base.rules if isinstance(rule.outcome, float)]
        for rows in (rule.measures.matched for rule in steps):
            assert not 0 < (~is_blank).sum() - rows < 4 and not 0 < rows - is_blank.sum() < 4, seed

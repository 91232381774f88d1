"""`revise`, on learned and on hand-written files."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rulegen
from rulegen.learner.maintain.summary import Change
from rulegen.model.conditions import size
from rulegen.model.measures import Measures
from rulegen.model.statements import Rule
from tests import strategies
from tests.conftest import scale_examples
from tests.learner.tables import accuracy, assert_counted, from_counts, loans, outcomes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FIRST, SECOND, NEW = loans(3000), loans(3000, seed=1), loans(5000, seed=2, noise=0)
POLICY = 'PINNED RULE policy:\n  IF age > 74\n  THEN risk = bad\n  BECAUSE "Too old"\n\n'
LEARNED = [
    f"RULE r{number}:\n  IF {condition}\n  THEN risk = bad\n  [accuracy 0.95]\n\n"
    for number, condition in enumerate(
        ["income <= 19", "age <= 39 AND housing = rent", "debt > 8"], 1
    )
]
HEAD = "TARGET risk: {bad, good}\nINPUT housing: {own, parents, rent}\n\n"
DEFAULT = "DEFAULT risk = good\n  [accuracy 0.95]\n"
HAND_WRITTEN = {
    "no rules": "DEFAULT risk = good",
    "no default": "IF income < 10 THEN risk = bad",
    "comments": """# Head

        # About age
        INPUT age: number  # in years
        INPUT unused: date
        RULE hunch:  # inline
          IF age > 70
          # between
          AND housing = own
          THEN risk = bad BECAUSE "A hunch"
        # About the default
        DEFAULT risk = good
        # Foot""",
    "text": """INPUT housing: text
        IF housing IN (rent, boat) AND age < 25 THEN risk = bad
        DEFAULT risk = good""",
    "undeclared, in another case": """IF HOUSING = Rent AND Age < 25 THEN Risk = Bad
        DEFAULT Risk = Good""",
    "only tested for presence": """IF debt IS MISSING AND opened IS MISSING THEN risk = bad
        DEFAULT risk = good""",
    "a chain": """IF age < 30 THEN stage = young
        DEFAULT stage = old
        IF stage = young AND housing = rent THEN risk = bad
        DEFAULT risk = good""",
    "the default first": """DEFAULT risk = good
        IF NOT (income >= 10 OR opened < 2000-01-01) THEN risk = bad
        INPUT income: number""",
}


def flipped(table, region):
    swapped = pl.col("risk").replace({"bad": "good", "good": "bad"})
    return table.with_columns(risk=pl.when(region).then(swapped).otherwise("risk"))


def meanings(rules):
    return [(r.name, r.condition, r.outcome, r.reason, r.pinned) for r in rules.base.rules]


def revised(old, table, **options):
    """The result as its file loads, after checking what must hold of any revision."""
    new, summary = rulegen.revise_with_summary(old, table, estimate=False, **options)
    loaded = rulegen.parse(str(new))
    assert (loaded, loaded.goal) == (new, old.goal)
    kept = [rule for rule in meanings(old) if rule in meanings(loaded)]
    now = [rule for rule in meanings(loaded) if rule in kept]
    moved = [rule for rule, other in zip(kept, now, strict=True) if rule != other]
    assert len(moved) == summary.moved
    assert all(re.fullmatch(r"r\d+", name) and not pinned for name, *_, pinned in moved)
    assert len(meanings(old)) - len(kept) == len(summary.removed)
    assert [rule[0] for rule in meanings(loaded) if rule not in kept] == list(summary.added)
    if not options:
        assert summary.accuracy_before == accuracy(old, table)
        assert summary.accuracy_after == accuracy(loaded, table) >= summary.accuracy_before
    return loaded, summary


def test_the_same_population_changes_no_rule():
    old = rulegen.learn(FIRST)
    new, summary = revised(old, SECOND)
    assert (set(meanings(new)), summary.kept) == (set(meanings(old)), len(old.base.rules))
    assert_counted(new, SECOND)
    assert str(rulegen.revise(new, SECOND, threads=1)) == str(new)


@pytest.mark.parametrize("place", [None, 0, 1, 3])
@pytest.mark.parametrize(
    "region", [pl.col("income") >= 90, pl.col("income") < 7, pl.col("debt") > 8]
)
def test_a_flip_is_recovered_and_pinned_decisions_stand(place, region):
    rules = LEARNED if place is None else [*LEARNED[:place], POLICY, *LEARNED[place:]]
    old = rulegen.parse("".join([HEAD, *rules, DEFAULT]))
    new, _ = revised(old, flipped(SECOND, region))
    was_pinned = old.predict(NEW)["rule"] == "policy"
    assert (new.predict(NEW)["rule"] == "policy").filter(was_pinned).all()
    assert accuracy(new, flipped(NEW, region).filter(pl.col("age") <= 74)) > 0.985
    assert not rulegen.check(new).findings


@pytest.mark.parametrize("case", HAND_WRITTEN)
def test_a_hand_written_file_keeps_its_rules_and_learns_the_rest(case):
    old = rulegen.parse(HAND_WRITTEN[case])
    new, summary = revised(old, SECOND)
    assert not summary.removed
    assert accuracy(new, NEW) > 0.985
    for line in HAND_WRITTEN[case].splitlines():
        assert line.partition("#")[2] in str(new)
    assert (new.base.lists[new.goal].default is None) == (case == "no default")
    assert all(rule in meanings(revised(new, flipped(FIRST, True))[0]) for rule in meanings(old))


def test_hundreds_of_the_users_rules_all_stay():
    text = "".join(
        f"PINNED IF income > {n / 10} AND age < 20 THEN risk = bad\n" for n in range(300)
    )
    text += "".join(f"IF income > {n / 10} THEN risk = good\n" for n in range(300))
    assert revised(rulegen.parse(text), SECOND)[1].kept == 600


def test_a_rule_that_can_no_longer_fire_goes():
    dead = "RULE r9: IF income <= 10 THEN risk = good [accuracy 0.5]\n"
    mine = "RULE mine: IF income <= 9 THEN risk = good\n"
    _, summary = revised(rulegen.parse("".join([HEAD, *LEARNED, dead, mine, DEFAULT])), SECOND)
    assert (summary.removed, summary.added) == (("r9",), ())


def test_the_goal_survives_the_last_use_of_a_conclusion():
    old = rulegen.parse("""IF age > 60 THEN stage = old
        RULE r1: IF stage = old THEN risk = bad [accuracy 0.9]
        DEFAULT risk = good""")
    assert revised(old, SECOND.filter(pl.col("age") > 50))[0].goal == "risk"


def test_a_conclusion_that_other_rules_test_stays_possible():
    text = """RULE r1: IF age > 60 THEN risk = odd [accuracy 0.9]
        DEFAULT risk = good
        IF risk = odd THEN action = refer"""
    new = rulegen.revise(rulegen.parse(text, goal="risk"), SECOND)
    assert accuracy(rulegen.parse(str(new), goal="risk"), NEW) > 0.98


@pytest.mark.parametrize("maintain", [rulegen.revise, rulegen.prune])
@pytest.mark.parametrize("pinned", ["", "PINNED IF age > 74 THEN risk = refer"])
def test_rules_that_test_the_goal_have_no_say_in_its_rules(maintain, pinned):
    plain = f"""TARGET risk: {{bad, good, refer}}
        LEARNED balance true
        {pinned}
        RULE r1: IF income <= 12 AND age > 20 THEN risk = bad [accuracy 0.9]
        DEFAULT risk = good
    """
    acting = plain + "OUTPUT action: {call}\nIF risk = bad THEN action = call"
    expected, found = (maintain(rulegen.parse(text), SECOND) for text in (plain, acting))
    assert found.predict(NEW)["prediction"].equals(expected.predict(NEW)["prediction"])


def test_a_harmful_rule_goes_though_another_tests_its_class():
    harmful = "RULE r9: IF age > 30 THEN risk = bad [accuracy 0.99]\n"
    acting = "OUTPUT action: {call}\nIF risk = bad THEN action = call"
    _, summary = revised(rulegen.parse("".join([HEAD, harmful, *LEARNED, DEFAULT, acting])), SECOND)
    assert summary.removed == ("r9",)


def test_a_new_column_is_used_and_one_out_of_use_is_no_longer_required():
    old = rulegen.learn(from_counts({"p": {"a": 100}, "q": {"b": 50}}))
    table = from_counts({1.5: {"a": 200}, 2.5: {"b": 100}}).rename({"x": "z"})
    new, summary = revised(old, table.with_columns(x=np.tile(["p", "q"], 150)))
    assert "Now needs        z\nNo longer needs  x\n" in str(summary)
    assert (new.inputs, accuracy(new, table)) == (("z",), 1)
    assert not rulegen.run_cases(new, [{"facts": {"x": "p", "z": 2.5}, "expect": "b"}]).failures


@pytest.mark.parametrize("rule", ["x = q THEN y = b", "x != p THEN y = b"])
def test_a_new_class_and_a_new_category_are_learned(rule):
    head = "TARGET y: {a, b}\nINPUT x: {p, q}\n"
    old = rulegen.parse(f"{head}RULE r1: IF {rule} [accuracy 1]\nDEFAULT y = a")
    table = from_counts({"p": {"a": 100}, "q": {"b": 50}, "r": {"c": 50}, None: {"a": 50}})
    new, summary = revised(old, table)
    assert accuracy(new, table) == 1
    assert not any("count as wrong" in text or "unknown to" in text for text in summary.notices)
    assert any("'r'" in text for text in summary.notices)


def test_a_new_category_does_not_widen_a_pinned_rule():
    old = rulegen.parse("INPUT x: {p, q}\nPINNED IF x != p THEN y = b\nDEFAULT y = a")
    table = from_counts({"p": {"a": 100}, "q": {"b": 50}, "r": {"a": 50}})
    new, summary = revised(old, table)
    assert outcomes(new, table).equals(outcomes(old, table))
    assert any("outside its declared categories" in text for text in summary.notices)


@pytest.mark.parametrize("rows_left", [{}, {"a": 30}, {"b": 1}, {"c": 30}])
def test_pinned_rules_may_leave_one_class_or_nothing(rows_left):
    old = rulegen.parse("PINNED IF x = p THEN y = a\nDEFAULT y = b")
    table = from_counts({"p": {"a": 50, "b": 5}, "q": rows_left})
    assert accuracy(revised(old, table)[0], table) == pytest.approx(1 - 5 / table.height)


def test_a_measured_default_follows_the_data_unless_it_is_explained():
    table = from_counts({"p": {"a": 10, "b": 200}})
    for remark, outcome in [("", "b"), ('BECAUSE "Safe"', "a"), ("# Safe", "a")]:
        old = rulegen.parse(f"TARGET y: {{a, b}}\nDEFAULT y = a {remark}\n[accuracy 0.9]")
        assert revised(old, table)[0].base.lists["y"].default.outcome == outcome


@pytest.mark.parametrize(
    "limits",
    [
        {"max_rules": 2},
        {"max_conditions": 1},
        {"min_matched": 150},
        {"max_rules": 1, "ignore": ["income", "housing", "debt", "opened"]},
    ],
)
def test_learned_rules_give_way_to_a_limit(limits):
    old = rulegen.parse("".join([HEAD, POLICY, *LEARNED, DEFAULT]))
    policy, *rules = revised(old, SECOND, **limits)[0].base.rules
    assert policy.pinned
    assert len(rules) < limits.get("max_rules", 99)
    for rule in rules:
        assert size(rule.condition) <= limits.get("max_conditions", 99)
        assert rule.measures.matched >= limits.get("min_matched", 1)


def test_costs_steer_a_revision():
    table = from_counts({"p": {"a": 160, "b": 40}, "q": {"a": 200}})
    new, summary = revised(rulegen.parse("DEFAULT y = a"), table, cost={"b": {"a": 10}})
    assert [new.decide({"x": x}).outcome for x in "pq"] == ["b", "a"]
    assert "Cost-weighted accuracy" in str(summary)


def test_a_lower_cost_is_not_called_worse():
    assert not Change("Cost a row", 2.0, 1.0).is_worse
    assert Change("Cost a row", 1.0, 2.0).is_worse and Change("Accuracy", 0.9, 0.8).is_worse


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rules": 0}, "rule policy makes 1"),
        ({"min_matched": 450}, "rule policy matches fewer than 450 rows"),
        ({"ignore": "age"}, "rule policy uses 'age'"),
        ({"method": "textbook"}, "use learn"),
        ({"min_recall": "bda=0.9"}, "no class"),
        ({"time": "housing"}, "dates or numbers"),
        ({"time": "debt"}, "has no value"),
        ({"weight": "housing"}, "not a number"),
        ({"target": "rsk"}, "'risk'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        rulegen.revise(rulegen.parse(POLICY), SECOND, **options)


def test_the_command_prints_unless_told_to_write(command):
    Path("a.rules").write_text(text := "".join([HEAD, *LEARNED[:2], DEFAULT]))
    SECOND.rename({"risk": "label", "age": "AGE"}).write_csv("a.csv")
    words = "revise", "a.rules", "a.csv", "--target", "label"
    status, out, err = command(*words)
    assert (status, Path("a.rules").read_text()) == (0, text)
    assert "Kept         2 rules\nAdded        r3\n" in err
    assert command(*words, "-o", "a.rules")[0] == 2
    report = json.loads(command(*words, "--write", "--json")[1])
    assert (report["added"], Path("a.rules").read_text()) == (["r3"], out)


@settings(max_examples=scale_examples(50))
@given(st.data())
def test_any_file_loads_afterwards_and_keeps_its_pinned_decisions(data):
    base = data.draw(strategies.rule_bases())
    records = [data.draw(strategies.records(base)) for _ in range(5)] * 8
    assume(base.inputs)
    # Named and measured as learned rules are, so that revising may remove them.
    statements = (
        replace(s, name=f"r{n}", measures=Measures(0.5), reason=None, comments=())
        if isinstance(s, Rule)
        else s
        for n, s in enumerate(base.statements)
    )
    old = rulegen.RuleSet(base.with_statements(statements))
    labels = [[old.classes[0], "other", old.classes[-1]][n % 5 % 3] for n in range(40)]
    table = strategies.frame_of(base, records).with_columns(label=pl.Series(labels))
    table = table.with_columns(hint=pl.Series([n % 5 for n in range(40)]))
    new = rulegen.parse(str(rulegen.revise(old, table, target="label")), base.chosen_goal)
    pinned = {rule.name for rule in old.base.chain[-1].rules if rule.pinned}
    for was, now in zip(old.predict(table)["rule"], new.predict(table)["rule"], strict=True):
        assert was not in pinned or now == was


@pytest.mark.parametrize("policy", ["age > 74", "debt > 3 AND housing = parents"])
def test_a_rule_above_a_pinned_one_is_corrected_as_well_as_one_below(policy):
    """The flip cuts across rules that are mostly right, so removing them is no answer."""
    region = pl.col("opened") < FIRST["opened"].quantile(0.15)
    pinned, table, test = (
        POLICY.replace("age > 74", policy),
        flipped(SECOND, region),
        flipped(NEW, region),
    )
    old = rulegen.parse("".join([HEAD, *LEARNED, pinned, DEFAULT]))
    new, summary = revised(old, table)
    is_free = rulegen.parse(pinned).predict(NEW)["rule"].is_null()
    assert accuracy(new, test.filter(is_free)) > 0.98 and not summary.removed
    was_pinned = old.predict(NEW)["rule"] == "policy"
    assert (new.predict(NEW)["rule"] == "policy").filter(was_pinned).all()


def three_classes(seed):
    a, b, c, luck = np.random.default_rng(seed).random((4, 900))
    y = np.where(luck < 0.2, luck * 15, (a > 0.3 + seed / 10) * 1 + (b * c > 0.3)).astype(int)
    return pl.DataFrame({"a": a, "b": b, "c": c, "y": np.array(["p", "q", "r"])[y]})


def shown_figures(rules):
    """The word and the figure that begin each rule's bracket."""
    found = re.findall(r"THEN y = \w+\n  \[(\w+) ([\d.]+), matched", str(rules))
    assert len(found) == len(rules) > 1
    return {word for word, _ in found}, [float(figure) for _, figure in found]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("aim, word", [({}, "smoothed"), ({"balance": True}, "weighted")])
def test_the_figure_in_the_brackets_falls_down_the_file(aim, word, seed):
    old, new = rulegen.learn(three_classes(seed), size=2, **aim), three_classes(seed + 2)
    refreshed, pruned = rulegen.refresh(old, new, order=True), rulegen.prune(old, new, order=True)
    again = rulegen.refresh(pruned, three_classes(seed), order=True)
    for rules in (old, rulegen.revise(old, new), refreshed, pruned, again):
        words, figures = shown_figures(rules)
        assert words == {"validation" if rules is pruned else word}
        assert figures == sorted(figures, reverse=True)


@pytest.mark.parametrize("seed", range(3))
def test_new_rules_are_not_sorted_away_among_validation_figures(seed):
    old, table = rulegen.learn(three_classes(seed), method="textbook"), three_classes(6)
    new, summary = rulegen.revise_with_summary(old, table, estimate=False)
    assert summary.added and not summary.moved
    assert set(summary.added) <= set(new.predict(table)["rule"])
    assert new.evaluate(table).accuracy > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_under_a_bound_it_falls_among_the_rules_that_flag(seed):
    table = loans(1500, seed, noise=0.15).rename({"risk": "y"})
    old = rulegen.learn(table, min_recall={"bad": 0.7}, cost={"bad": {"good": 2}})
    new = rulegen.revise(old, loans(1500, seed + 5, noise=0.15).rename({"risk": "y"}))
    for rules in (old, new):
        figures = shown_figures(rules)[1]
        assert figures == sorted(figures, reverse=True)


@pytest.mark.parametrize(("condition", "is_rare"), [("income > 19", False), ("income < 0", True)])
def test_min_matched_is_blamed_only_for_a_rule_that_matches_too_few_rows(condition, is_rare):
    rule = f"RULE r1: IF {condition} THEN risk = bad [accuracy 0.95]\n"
    old = rulegen.parse(f"{HEAD}LEARNED min_matched 30, rows 3000\n{rule}{DEFAULT}")
    summary = rulegen.revise_with_summary(old, loans(600), estimate=False)[1]
    assert summary.removed == ("r1",)
    assert ("give a lower --min-matched" in str(summary.notices)) == is_rare


def test_a_new_ban_on_missing_tests_removes_a_test_that_stands_in_for_one():
    random = np.random.default_rng(0)
    age = random.integers(20, 90, 2000)
    is_sick = (age > 80) | (random.random(2000) < 0.2)
    is_tested = random.random(2000) < np.where(is_sick, 0.9, 0.05)
    lab = pl.Series(np.where(is_tested, random.integers(1, 20, 2000), np.nan)).fill_nan(None)
    table = pl.DataFrame({"age": age, "lab": lab, "y": np.where(is_sick, "sick", "well")})
    rules = rulegen.parse(
        "RULE r1: IF age > 80 THEN y = sick [accuracy 0.95]\n"
        "RULE r2: IF lab <= 20 THEN y = sick [accuracy 0.9]\n"
        "DEFAULT y = well [accuracy 0.9]"
    )
    assert "lab" in rulegen.revise(rules, table, balance=False).inputs
    revised = rulegen.revise(rules, table, balance=False, missing_tests="never")
    assert list(revised.inputs) == ["age"]
    assert "RULE r1" in str(revised)

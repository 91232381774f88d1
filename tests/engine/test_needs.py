"""`needs` against brute force: every way to fill in a record's blanks is tried."""

from itertools import product
from random import Random

import polars as pl
import pytest

import rulegen
from rulegen.engine.record import codegen
from tests import reference
from tests.pages import ROOT

VALUES = {"a": [0.0, 1.0, 2.0, 3.0], "b": [0.0, 1.0, 2.0, 3.0], "c": ["p", "q", "r"]}
RECORDS = [
    dict(zip(VALUES, row, strict=True))
    for row in product(*([*v, None, *["new"] * (n == "c")] for n, v in VALUES.items()))
]
HEAD = "TARGET y: {no, mid, yes} INPUT a: integer INPUT b: integer INPUT c: {p, q, r}"
BANDS = [
    ["a < 1", "1 <= a < 3", "a >= 3", "a IS MISSING"],
    ["b <= 1 OR b IS MISSING", "b > 1"],
    ["c = p", "c IN (q, r)", "c IS MISSING"],
]
CUTS = [
    "IF s >= {0} THEN y = yes",
    "IF s < {0} THEN y = yes",
    "IF s >= {0} + 2 THEN y = yes IF s >= {0} THEN y = mid",
    "LET p = 1 / (1 + exp((s - {0}) / 3)) IF p > 0.5 THEN y = yes",
    "LET limit = {0} IF -2 * s > limit THEN y = yes",
]
EXTRAS = [
    "IF a > 1 AND c = p THEN s += {0}",
    "IF a > 1 OR b = 0 THEN s -= {0}",
    "IF b > 0 THEN s += {0} * min(b, 2)",
    "IF c != q THEN s += t IF a >= 2 THEN t += {0} IF b < 1 THEN t -= 1",
    "LET d = a - b IF d > 0 THEN s += {0} IF d < 0 THEN s -= 1",
    "IF a >= 2 THEN k = on DEFAULT k = off IF k = on THEN s += {0}",
    "IF s = {0} AND b > 1 THEN y = mid",
    "IF s * s > 4 THEN y = mid",
]


def card(random, extras=0):
    amounts = random.choice([range(-3, 4), [-0.7, -0.1, 0, 0.1, 0.2, 0.3, 0.8]])
    lines = [f"IF {t} THEN s += {random.choice(amounts)}" for tests in BANDS for t in tests]
    forms = [*random.sample(EXTRAS, extras), random.choice(CUTS)]
    lines += [form.format(random.choice(amounts)) for form in forms]
    return rulegen.parse("\n".join([HEAD, *lines, "DEFAULT y = no"]))


def fillings(record):
    """Each unknown input takes every value, or stays as it is."""
    pools = ([v] if v in VALUES[name] else [v, *VALUES[name]] for name, v in record.items())
    return list(product(*pools))


def inputs_that_matter(record, outcomes):
    blank, rows = tuple(record.values()), fillings(record)
    return {
        name
        for at, name in enumerate(record)
        if any(outcomes[row] != outcomes[(*row[:at], blank[at], *row[at + 1 :])] for row in rows)
    }


@pytest.mark.filterwarnings("ignore:.*outside its declared categories")
@pytest.mark.parametrize("extras", [0, 2])
def test_needs_are_exact_for_a_card_and_never_too_few(extras, seeds=range(12)):
    settled = 0
    for seed in seeds:
        rules = card(random := Random(seed), extras)
        values = {tuple(r.values()): reference.values(rules.base, r) for r in RECORDS}
        outcomes = {row: found["y"] for row, found in values.items()}
        table = rules.predict(pl.DataFrame(RECORDS), columns=["needs"])["needs"].to_list()
        for record, listed in zip(RECORDS, table, strict=True):
            matter = inputs_that_matter(record, outcomes)
            assert list(rules.decide(record).needs) == listed, seed
            assert matter <= set(listed), (seed, record)
            assert extras or bool(matter) == bool(listed), (seed, record)
            settled += not listed and len(fillings(record)) > 1
            if random.random() < 0.1:
                explanation = rules.explain(record)
                if not extras:
                    assert set(explanation.decision.needs) == matter, (seed, record)
                assert set(explanation.decision.needs) >= matter, (seed, record)
                sums = [values[row]["s"] for row in fillings(record)]
                for step in (step for step in explanation.steps if step.name == "s" and step.range):
                    assert step.range[0] <= min(sums) and max(sums) <= step.range[1], seed
                    assert extras or step.range == (min(sums), max(sums)), seed
    assert settled > 3 * len(seeds)


TESTS = [
    *(f"{name} {test}" for name in "ab" for test in ("> 1", "<= 1", "= 0")),
    *(f"({name} {test} OR {name} IS MISSING)" for name in "ab" for test in ("> 1", "<= 1", "> 2")),
    *("c = p", "c != p", "(c = q OR c IS MISSING)"),
]


def inputs_that_must_be_filled(record, outcomes):
    """Those without which some filling that changes the outcome would no longer change it."""
    blank = tuple(record.values())
    changes = [row for row in fillings(record) if outcomes[row] != outcomes[blank]]
    filled = [
        {n: v for n, v, was in zip(record, row, blank, strict=True) if v != was}.items()
        for row in changes
    ]
    return {name for one in filled if not any(other < one for other in filled) for name, _ in one}


@pytest.mark.filterwarnings("ignore:.*outside its declared categories")
def test_a_list_names_the_inputs_that_change_the_outcome_only_together(seeds=range(60)):
    for seed in seeds:
        random = Random(seed)
        conditions = [" AND ".join(random.sample(TESTS, random.randint(1, 2))) for _ in range(4)]
        lines = [f"IF {c} THEN y = {random.choice(['yes', 'yes', 'no'])}" for c in conditions]
        rules = rulegen.parse(
            "\n".join([HEAD, *lines, f"DEFAULT y = {random.choice(['yes', 'no'])}"])
        )
        outcomes = {tuple(r.values()): reference.values(rules.base, r)["y"] for r in RECORDS}
        table = rules.predict(pl.DataFrame(RECORDS), columns=["needs"])["needs"].to_list()
        for record, listed in zip(RECORDS, table, strict=True):
            assert list(rules.decide(record).needs) == listed, (seed, record)
            assert inputs_that_must_be_filled(record, outcomes) <= set(listed), (seed, record)


@pytest.mark.parametrize(
    ("second", "needs"), [("b > 1 OR b IS MISSING", ("a", "b")), ("b > 1", ("a",))]
)
def test_a_later_rule_with_the_same_outcome_is_needed_only_if_it_guesses(second, needs):
    text = f"IF a > 1 OR a IS MISSING THEN y = yes IF {second} THEN y = yes DEFAULT y = no"
    rules, record = rulegen.parse(text), {"a": None, "b": None}
    assert rules.decide(record).needs == rules.explain(record).decision.needs == needs


def test_a_score_that_is_past_its_threshold_is_not_withheld():
    rules = rulegen.parse(
        "TARGET event: {no, yes} OUTPUT score: number\n"
        "IF trop >= 14 THEN score += 10  IF smoker = yes THEN score += 1\n"
        "IF score >= 5 THEN event = yes  DEFAULT event = no"
    )
    table = pl.DataFrame({"trop": [200, 3, None], "smoker": [None, None, "no"]})
    decided = rules.predict(table, on_missing="abstain", columns=["prediction", "needs", "score"])
    assert decided.rows() == [("yes", [], 10), ("no", [], 0), (None, ["trop"], None)]
    labelled = table.with_columns(event=pl.Series(["yes", "no", "no"]))
    assert rules.evaluate(labelled).with_needs == 1
    assert "On 1 row, a missing" in str(rulegen.report(rules, labelled))


def test_three_signs_settle_curb_65_and_explain_shows_the_range():
    rules = rulegen.load(ROOT / "examples/curb-65.rules")
    signs = {"confusion": True, "urea": 9, "age": 80, "systolic": 120, "diastolic": 80}
    text = str(rules.explain(signs))
    assert "could change" not in text and "it lies between 3 and 4" in text
    assert rules.explain({**signs, "age": 40}).decision.needs == ("respiratory_rate",)


def test_explain_clears_an_input_whose_points_are_too_few_to_matter():
    rules = rulegen.parse("IF a > 0 THEN s += 10 IF b > 0 THEN s += 1 IF s >= 5 THEN y = yes")
    explanation = rules.explain({})
    assert (explanation.decision.needs, explanation.cleared) == (("a",), ("b",))
    assert "Needs a: " in str(explanation) and "Does not need b: " in str(explanation)


def test_an_output_beside_the_goal_needs_nothing_but_a_final_conclusion_does():
    text = "IF a > 0 THEN y = yes IF b > 0 THEN z = yes"
    blanks = {"a": 1, "b": None}
    assert rulegen.parse(text).decide(blanks).needs == ("b",)
    assert rulegen.parse(f"TARGET y: {{yes}} OUTPUT z: {{yes}} {text}").decide(blanks).needs == ()


def test_the_code_for_needs_waits_for_a_blank(monkeypatch):
    plans, write = [], codegen._needs_functions
    monkeypatch.setattr(codegen, "_needs_functions", lambda plan: plans.append(plan) or write(plan))
    rules = rulegen.parse("IF day > 2024-01-01 THEN y = yes")
    assert rules.decide({"day": "2024-05-01"}).needs == () and not plans
    assert [rules.decide({"day": None}).needs for _ in range(2)] == [("day",)] * 2
    assert len(plans) == 1


@pytest.mark.parametrize(
    "text",
    [
        "IF grade >= `least` THEN y = yes",
        "IF NOT grade < `least` THEN y = yes",
        "IF grade >= `least` THEN s += 1 IF s > 0 THEN y = yes",
    ],
)
def test_a_blank_is_needed_though_every_category_would_pass(text):
    rules = rulegen.parse(f"INPUT grade: {{A < B}} INPUT least: {{A < B}} {text} DEFAULT y = no")
    record = {"grade": None, "least": "A"}
    assert (rules.decide(record).outcome, rules.decide(record).needs) == ("no", ("grade",))
    assert rules.predict([record])["needs"].to_list() == [["grade"]]


def test_points_for_a_blank_are_in_doubt_if_a_formula_needs_that_input():
    rules = rulegen.parse(
        "LET ltv = loan / value\nIF ltv >= 0.5 OR ltv IS MISSING THEN score += 2\n"
        "IF value IS MISSING THEN score += 1\nIF score >= 1 THEN y = bad\nDEFAULT y = good"
    )
    record = {"loan": 100.0, "value": None}
    assert rules.decide(record | {"value": 400}).outcome == "good"
    assert rules.decide(record).needs == rules.explain(record).decision.needs == ("value",)
    table = pl.DataFrame([record], schema=dict.fromkeys(record, pl.Float64))
    assert rules.predict(table, on_missing="abstain")["prediction"].to_list() == [None]

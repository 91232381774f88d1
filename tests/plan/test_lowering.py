"""The plan and its needs, run as their docstrings say, give what the reference does."""

import math
from datetime import date
from decimal import ROUND_HALF_UP, Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulegen
from rulegen.language.parser import parse_rules
from rulegen.model.arithmetic import FUNCTIONS, rounded
from rulegen.model.formulas import Call, Name, names_used
from rulegen.plan.lowering import lower_rules, predicate
from rulegen.plan.needs import Doubts
from rulegen.plan.steps import (
    AllOf,
    Among,
    AnyOf,
    Bound,
    Collection,
    Computed,
    FirstMatch,
    HasNeeds,
    IsMissing,
    Matches,
)
from tests import reference
from tests.pages import ROOT
from tests.reference import OPERATORS, applied, is_known
from tests.strategies import FUNCTIONS as ON_NUMBERS
from tests.strategies import bases_with_records, policies


def value_of(formula, facts):
    """A plan's formula says in full what is to be done."""
    if isinstance(formula, Call):
        return applied(formula.function, *(value_of(a, facts) for a in formula.arguments))
    return reference.value_of(formula, facts)


def holds(test, facts, columns, needs):
    if isinstance(test, AllOf | AnyOf):
        parts = (holds(part, facts, columns, needs) for part in test.parts)
        return all(parts) if isinstance(test, AllOf) else any(parts)
    if isinstance(test, HasNeeds):
        return bool(needs[test.name])
    if isinstance(test, IsMissing):
        return (facts[test.name] is None) != test.negated
    if isinstance(test, Matches):
        return facts[test.name] is not None and test.passes(facts[test.name])
    if isinstance(test, Among):
        value = facts[test.name]
        return is_known(value, columns[test.name]) and (value in test.values) != test.negated
    if isinstance(test, Bound):
        left, right = facts[test.name], test.limit
    else:
        left, right = value_of(test.left, facts), value_of(test.right, facts)
    if None in (left, right):
        return not isinstance(test, Bound) and test.or_unknown
    return OPERATORS[test.op](left, right)


def run_step(step, doubts, plan, facts, needs):
    """Its value, and the names whose needs it passes on."""
    if isinstance(step, Computed):
        return value_of(step.formula, facts), step.uses

    def true(test):
        return holds(test, facts, plan.columns, needs)

    taken = [i for i, branch in enumerate(step.branches) if true(branch.when)]
    assert all(true(d.could_fail) for i, d in enumerate(doubts) if i not in taken)
    values = [step.branches[i].value for i in taken]
    if not isinstance(step, FirstMatch):
        names = [n for d in doubts if true(d.could_hold) and true(d.could_fail) for n in d.names]
        terms = [] if isinstance(step, Collection) else [value_of(v, facts) for v in values]
        total = reference.total_of(terms, len(step.branches))
        value = values[: step.limit] if isinstance(step, Collection) else total
        return value, [*names, *names_used(*values)]
    value = values[0] if taken else None
    rivals = [
        b.value != value and true(d.could_hold) for b, d in zip(step.branches, doubts, strict=True)
    ]
    sure = next((i for i, d in enumerate(doubts) if not true(d.could_fail)), len(doubts))
    rivals.append(value is not None)
    names = [
        name
        for i, doubt in enumerate(doubts[:sure])
        if true(doubt.could_hold) and any(rivals[i : sure + 1])
        for name in (doubt.names if rivals[i] else doubt.guessed)
    ]
    is_unseen = isinstance(value, Name) and not is_known(
        facts[value.name], plan.columns[value.name]
    )
    return None if is_unseen else value_of(value, facts), [*names, *names_used(*values[:1])]


@given(bases_with_records(rows=10) | bases_with_records(rows=10, bases=policies))
def test_the_plan_means_what_the_file_does(case):
    base, records = case
    plan = lower_rules(base)
    doubts = Doubts(plan, every_step=True)
    for record in records:
        facts, expected = dict(record), reference.run(base, record)
        needs = {n: set() if is_known(record[n], c) else {n} for n, c in plan.inputs.items()}
        for name, step in plan.steps.items():
            facts[name], names = run_step(step, doubts.of(name), plan, facts, needs)
            needs[name] = set().union(*(needs[behind] for behind in names))
            for end in doubts.ends(name):  # with no ends, a sum could have any value
                facts[end.name] = None
            assert (facts[name], needs[name]) == (expected[name].outcome, expected[name].needs)


@pytest.mark.parametrize(
    "test", ["a < `b`", "a >= `b`", "a = `c`", "c != `a`", "t != `a`", "a = `t`"]
)
def test_two_categories_compare_by_their_spellings_or_ranks(test):
    declared = "INPUT a: {x < y < z} INPUT b: {x < y < z} INPUT c: {z, w} INPUT t: text"
    base = parse_rules(f"{declared} IF {test} THEN out = yes")
    condition, values = base.rules[0].condition, ["x", "y", "z", "w", None]
    for facts in (
        {"a": one, "b": other, "c": other, "t": other} for one in values for other in values
    ):
        for wanted in (True, False):
            lowered_test = predicate(condition, base.columns, wanted)
            expected = reference.truth(condition, facts, base.columns) is wanted
            assert holds(lowered_test, facts, base.columns, {}) == expected


NUMBERS = st.sampled_from([None, 0.0, -1.0, 0.5, 1.0, 2.0, -8.0, 1e308, -1e308, 1e-308, 710.0])


@given(st.sampled_from(sorted(ON_NUMBERS)), NUMBERS, NUMBERS)
def test_arithmetic_gives_a_finite_number_or_missing(function, left, right):
    arguments = [left, right] if function in (*"+-*/^", "min", "max") else [left]
    result = FUNCTIONS[function](*(math.nan if a is None else a for a in arguments))
    assert (None if math.isnan(result) else result) == applied(function, *arguments)


@given(st.integers(-(10**9), 10**9), st.integers(0, 5), st.integers(-2, 4))
def test_round_goes_half_away_from_zero_on_the_decimal_that_is_read(digits, shift, places):
    for decimal in (Decimal(digits).scaleb(-shift), Decimal(digits * 10 + 5).scaleb(-places - 1)):
        expected = decimal.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
        assert rounded(float(decimal), places) == float(expected)


def test_the_loan_example_decides_as_it_reads():
    base = parse_rules((ROOT / "examples/loan.rules").read_text("utf-8"))
    record = {
        "debt": 2050.5, "income": 4000.0, "dependants": 0.0, "homeowner": "True", "grade": "A",
        "applied": date(2024, 6, 1), "opened": date(2020, 1, 1), "hour": None,
    }  # fmt: skip
    assert reference.values(base, record) == {
        "dti": 0.512625, "risk": 3, "reasons": ["High debt"], "decision": "refer", "fee": 20.51,
    }  # fmt: skip
    assert reference.decide(base, record) == ("refer", "second_look", {"hour"})


@pytest.mark.parametrize(
    ("test", "is_true"),
    [
        ('code ENDS WITH "1"', True),
        ('NOT code STARTS WITH "A"', False),
        ('code CONTAINS " "', False),
        ('NOT code CONTAINS " "', True),
    ],
)
def test_spaces_around_another_rules_text_do_not_change_a_search(test, is_true):
    rules = rulegen.parse(f'IF {test} THEN y = hit IF code = " A1 " THEN y = named')
    assert rules.decide({"code": "A1"}).outcome == ("hit" if is_true else "named")
    assert rulegen.verify(rules, "sql").agrees

"""Every engine against the reference interpreter, on random rules and records."""

import json
import warnings
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulegen
from rulegen.api.ruleset import RuleSet
from rulegen.data.binding import bind
from rulegen.engine.record.codegen import rules_source, runtime_source
from rulegen.engine.record.interpreter import trace
from rulegen.engine.table.bitsets import count, unpack_mask
from rulegen.engine.table.coverage import Coverage
from rulegen.engine.table.unfamiliar import UnseenCategoryWarning
from rulegen.model.conditions import names_in
from rulegen.plan.lowering import lower_rules
from tests import reference
from tests.conftest import scale_examples
from tests.strategies import FUNCTIONS, bases_with_records, frame_of, policies

CASES = st.one_of(bases_with_records(rows=70), bases_with_records(rows=70, max_rules=3, depth=1))
POLICIES = bases_with_records(rows=70, bases=policies, functions=FUNCTIONS).filter(
    lambda case: case[0].inputs
)
OUR_COLUMNS = ("prediction", "confidence", "rule", "reason", "needs")
ON_MISSING = st.sampled_from(["default", "abstain"])


def expected(base, record, on_missing="default"):
    outcome, rule, needs = reference.decide(base, record)
    if needs and on_missing == "abstain":
        outcome = rule = None
    goal = base.chain[-1]
    decider = dict(zip(goal.labels, goal.deciders, strict=True)).get(rule)
    confidence = decider.measures.confidence(outcome) if decider and decider.measures else None
    return outcome, confidence, rule, sorted(needs)


def as_decided(explanation):
    needs = sorted([*explanation.decision.needs, *explanation.cleared])
    return explanation.decision._replace(needs=tuple(needs))


def as_row(decision):
    return decision.outcome, decision.confidence, decision.rule, list(decision.needs)


@settings(max_examples=scale_examples(200))
@given(CASES, ON_MISSING)
def test_predict_and_decide_agree_with_the_reference(case, on_missing):
    base, records = case
    rules, wanted = RuleSet(base), [expected(base, record, on_missing) for record in records]
    assert [as_row(rules.decide(record, on_missing)) for record in records] == wanted
    with warnings.catch_warnings(action="ignore", category=UnseenCategoryWarning):
        assert rules.predict(frame_of(base, records), on_missing=on_missing).rows() == wanted


@pytest.mark.parametrize("default", ["", "DEFAULT c = low", "DEFAULT c = high"])
@pytest.mark.parametrize("test", ["c = low", "c != low", "c IS MISSING", "c IS KNOWN"])
def test_every_way_that_needs_pass_through_a_conclusion(test, default):
    """Random rule bases seldom make a conclusion both doubted and decisive."""
    records = [dict(zip("abx", row, strict=True)) for row in product([None, 0.0, 2.0], repeat=3)]
    for form in ("{} AND x > 1", "{} OR x > 1", "NOT ({} AND x > 1)"):
        rules = rulegen.parse(
            f"IF a > 1 THEN c = low  IF b > 1 THEN c = high  {default}\n"
            f"IF {form.format(test)} THEN d = on  IF b = 0 THEN d = off\n"
            "IF d = on THEN y = yes  IF x = 0 THEN y = no"
        )
        for base in (rules.base, replace(rules.base, chosen_goal="d")):
            wanted = [expected(base, record) for record in records]
            assert RuleSet(base).predict(frame_of(base, records)).rows() == wanted
            assert [as_row(d) for d in map(RuleSet(base).decide, records)] == wanted
            assert [as_row(as_decided(RuleSet(base).explain(r))) for r in records] == wanted


@given(CASES)
def test_trace_agrees_with_the_reference(case):
    base, records = case
    for record in records:
        _, outcome, rule, needs = trace(lower_rules(base), record)[base.goal]
        assert (outcome, rule, set(needs)) == reference.decide(base, record)


@given(bases_with_records(rows=8), ON_MISSING)
def test_explain_gives_the_decision_of_decide(case, on_missing):
    rules = RuleSet(case[0])
    for record in case[1]:
        explanation = rules.explain(record, on_missing)
        assert as_decided(explanation) == rules.decide(record, on_missing)
        for step in explanation.steps:
            assert all(attempt.obstacles for attempt in step.earlier)
            for check in (check for attempt in step.earlier for check in attempt.checks):
                wanted = reference.truth(check.condition, check.values, rules.base.columns)
                assert check.truth == wanted
            assert step.fired is None or all(check.truth for check in step.fired.checks)
        assert all(line.isprintable() for line in str(explanation).split("\n"))


@given(bases_with_records(rows=67, max_lists=1, depth=3))
def test_coverage_agrees_with_the_reference(case):
    base, records = case
    coverage = Coverage(bind(frame_of(base, records), base.inputs.values()))
    for rule in base.rules:
        assert set(names_in(rule.condition)) <= set(base.inputs)
        wanted = [reference.truth(rule.condition, record, base.columns) for record in records]
        bits = coverage.rows(rule.condition)
        assert unpack_mask(bits, len(records)).tolist() == [found is True for found in wanted]
        assert count(bits) == wanted.count(True)  # so the spare bits are zero


@pytest.fixture(scope="module")
def standalone_runtime():
    source, namespace = runtime_source(), {"__name__": __name__}
    assert "import rulegen" not in source and "from rulegen." not in source
    exec(source, namespace)
    return namespace


@settings(max_examples=scale_examples(30))
@given(CASES)
def test_generated_source_runs_without_rulegen(standalone_runtime, case):
    base, records = case
    namespace = dict(standalone_runtime)
    exec("\n".join(rules_source(base)), namespace)
    for record in records:
        assert as_row(namespace["decide"](record)) == expected(base, record)


@settings(max_examples=scale_examples(200))
@given(POLICIES, ON_MISSING, st.booleans())
def test_every_engine_agrees_with_the_reference_on_policies(
    standalone_runtime, case, on_missing, has_few_blanks
):
    base, records = case
    if has_few_blanks:  # the table engine then works out needs on those rows alone
        whole = [record for record in records if None not in record.values()]
        records = records[:10] + (whole * 30)[:60]
    rules, module = RuleSet(base), dict(standalone_runtime)
    exec("\n".join(rules_source(base)), module)
    own = ["needs"] if base.sole_goal is None else ["needs", "prediction", "rule"]
    steps = [name for name in base.derivable if name not in OUR_COLUMNS or name in base.outputs]
    taken = [name.casefold() for name in base.outputs]
    columns = [*(f"rulegen_{name}" if name in taken else name for name in own), *steps]
    with warnings.catch_warnings(action="ignore", category=UnseenCategoryWarning):
        table = rules.predict(frame_of(base, records), columns=columns, on_missing=on_missing)
    for place, (record, row) in enumerate(zip(records, table.rows(), strict=True)):
        outcome, rule, needs = reference.decide(base, record)
        values, decision = reference.values(base, record), rules.decide(record, on_missing)
        if reference.uses_a_sum(base):
            assert needs.issuperset(decision.needs)
            needs = set(decision.needs)
        if needs and on_missing == "abstain":
            outcome, rule, values = None, None, dict.fromkeys(values)
        assert (decision.outcome, decision.rule, set(decision.needs)) == (outcome, rule, needs)
        assert decision.values == values
        assert module["decide"](record, on_missing) == decision
        assert row == (*[sorted(needs), outcome, rule][: len(own)], *map(values.get, steps))
        if place < 5:
            explanation = rules.explain(record, on_missing)
            assert as_decided(explanation) == decision
            assert all(line.isprintable() for line in str(explanation).split("\n"))
            json.dumps(explanation.to_dict(), allow_nan=False)

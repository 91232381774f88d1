"""The analyses against the reference interpreter, on formulas, sums, lists and every type."""

from dataclasses import replace
from itertools import product
from random import Random

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import rulegen
from rulegen.analysis.check.checker import check
from rulegen.analysis.results import plain
from rulegen.analysis.simplify.rules import simplify
from rulegen.analysis.solver.probes import boundary_records
from rulegen.model.conditions import Not
from rulegen.model.statements import Rule, conclusions
from tests import reference
from tests.conftest import scale_examples
from tests.strategies import FUNCTIONS, policies, telling_values

any_policy = policies(awkward=False, functions=FUNCTIONS)
seeds = st.integers(0, 1000).map(Random)
few = settings(max_examples=scale_examples(60), phases=[Phase.generate])


def samples(base, random, count=60):
    inputs = {name: column for name, column in base.columns.items() if name not in base.lists}
    pools = {name: telling_values(base, column) for name, column in inputs.items()}
    return [{name: random.choice(pool) for name, pool in pools.items()} for _ in range(count)]


def verdicts(base, record):
    """On every name, whether or not a result depends on it. A left-out input is missing."""
    facts, found = dict.fromkeys(base.columns) | record, {}
    for name, rule_list in base.lists.items():
        found[name] = reference.Situation(facts, base, found).verdict(rule_list)
        facts[name] = found[name].outcome
    return facts, found


def results(base, record):
    facts = verdicts(base, record)[0]
    return {name: facts[name] for name in filter(None, [base.sole_goal, *base.outputs])}


def holds(base, finding, label, facts):
    rule_list = base.lists[finding.name]
    rule = rule_list.rules[rule_list.labels.index(label)]
    return reference.truth(rule.condition, facts, base.columns) is True


@given(any_policy, seeds)
@few
def test_no_record_contradicts_a_finding_and_every_example_is_real(base, random):
    tried = [verdicts(base, record) for record in samples(base, random)]
    findings = check(base, overlaps=True).findings
    for finding in findings:
        facts, found = verdicts(base, finding.example or {})
        if finding.code == "never-true":
            assert not any(holds(base, finding, finding.rule, facts) for facts, _ in tried)
        elif finding.code == "never-fires":
            assert all(found[finding.name].rule != finding.rule for _, found in tried)
        elif finding.code == "overlap":
            labels = (finding.rule, finding.related[0])
            assert all(holds(base, finding, label, facts) for label in labels)
        elif finding.code == "gap":
            assert found[finding.name].rule is None
    goal = base.lists.get(base.target)
    if goal and not (goal.adds or goal.let) and any(f[goal.name].rule is None for _, f in tried):
        assert {f.code for f in findings if f.name == goal.name} & {"gap", "undecided"}


@given(any_policy, seeds)
@few
def test_simplifying_keeps_every_result(base, random):
    simple = rulegen.parse(str(rulegen.RuleSet(simplify(base)))).base
    for record in samples(base, random):
        before, after = results(base, record), verdicts(simple, record)[0]
        assert before == {name: after[name] for name in before}


def edited(base, random):
    statements = list(base.statements)
    places = [place for place, s in enumerate(statements) if isinstance(s, Rule)]
    for one, other in [random.choices(places, k=2)] if places else ():
        rule, form = statements[one], random.random()
        if form < 0.3:
            statements[one] = replace(rule, condition=Not(rule.condition))
        elif form < 0.6 and isinstance(conclusions(rule)[0].outcome, float):
            statements[one] = replace(rule, outcome=rule.outcome + 1)
        else:
            statements[one], statements[other] = statements[other], rule
    return base.with_statements(statements)


@given(any_policy, seeds)
@few
def test_equivalent_files_agree_and_a_witness_is_real(old, random):
    new = edited(old, random)
    assert rulegen.diff(rulegen.RuleSet(old), rulegen.RuleSet(old)).equivalent is True
    difference = rulegen.diff(rulegen.RuleSet(old), rulegen.RuleSet(new))
    if difference.equivalent:
        assert all(results(old, r) == results(new, r) for r in samples(old, random))
    elif difference.equivalent is False:
        assert results(old, difference.witness.record) != results(new, difference.witness.record)


@given(any_policy, seeds)
@few
def test_a_consultation_ends_with_what_all_the_answers_would_give(base, random):
    for person in samples(base, random, 3):
        for name, column in base.inputs.items():
            person[name] = person[name] if reference.is_known(person[name], column) else None
        dialogue = rulegen.consult(rulegen.RuleSet(base))
        while question := dialogue.question:
            assert question.why
            dialogue.answer(person[question.name], confirmed=True)
        expected, conclusion = results(base, person), dialogue.conclusion
        assert conclusion.decision.outcome == expected.get(base.sole_goal)
        assert conclusion.to_dict()["outputs"] == plain(
            {n: expected[n] for n in conclusion.outputs}
        )
        for name, limits in conclusion.unsettled.items():
            assert limits is None or limits[0] <= expected[name] <= limits[1]
        assert {*conclusion.outputs, *conclusion.unsettled} == {*base.outputs}


@given(any_policy, seeds)
@settings(few, max_examples=scale_examples(30))
def test_probes_are_typed_records_that_reach_what_random_ones_reach(base, random):
    probes = boundary_records(base)
    for name, column in base.inputs.items():
        read = column.reader()
        assert all(read(probe[name]) == probe[name] for probe in probes), name
    reached = {reference.decide(base, record).rule for record in probes}
    assert reached >= {reference.decide(base, record).rule for record in samples(base, random, 5)}


# Scorecards have finitely many cases, so here the answers must be exact.
VALUES = {"a": [None, 0.0, 1.0, 2.0, 3.0], "b": [None, 0.0, 1.0, 2.0, 3.0], "c": [None, "x", "y"]}
VALUES["flag"] = [None, "True", "False"]
EVERY_RECORD = [dict(zip(VALUES, row, strict=True)) for row in product(*VALUES.values())]
TESTS = ["a > 1", "a = 1", "a < 1", "a > 2", "b >= 2", "b < 1", "c = x", "c != x", "flag"]
TESTS += ["NOT flag", "b IS MISSING"]
HEAD = "TARGET y: {p, q, r} INPUT a: integer INPUT b: number INPUT c: {x, y} INPUT flag: boolean\n"


def scorecard(random):
    conditions = (
        random.choice([" AND ", " OR "]).join(random.sample(TESTS, random.choice([1, 1, 2])))
        for _ in range(random.randint(2, 6))
    )
    lines = [f"IF {c} THEN s += {random.choice([-2, 1, 1, 2, 3, 0.5])}" for c in conditions]
    for outcome in "pq":
        test = f"{random.choice(['s', 's', '2 * s - 1'])} {random.choice(['>=', '<', '='])}"
        lines.append(f"IF {test} {random.randint(-1, 5)} THEN y = {outcome}")
    return lines + ["DEFAULT y = r"] * random.randint(0, 1)


def outcomes(rules):
    return [reference.decide(rules.base, record) for record in EVERY_RECORD]


def test_findings_and_differences_of_scorecards_are_exact():
    seen = set()
    for seed in range(scale_examples(50)):
        random = Random(seed)
        lines = scorecard(random)
        old = rulegen.parse(HEAD + "\n".join(lines))
        lines[0] = f"{lines[0].partition('+=')[0]} += 2"
        new = rulegen.parse(HEAD + "\n".join(lines))
        findings = [f for f in rulegen.check(old).findings if f.name == "y"]
        was, now = outcomes(old), outcomes(new)
        silent = {f.rule for f in findings if f.code in ("never-true", "never-fires")}
        assert silent == {*old.base.lists["y"].rule_labels} - {v.rule for v in was}, seed
        assert any(f.code == "gap" for f in findings) == any(v.rule is None for v in was), seed
        is_same = [v.outcome for v in was] == [v.outcome for v in now]
        assert rulegen.diff(old, new).equivalent is is_same, seed
        seen |= {is_same, *(finding.code for finding in findings)}
    assert seen >= {True, False, "gap", "never-true"} and "undecided" not in seen


def test_a_scorecard_is_asked_just_while_the_outcome_is_open():
    for seed in range(scale_examples(50)):
        random = Random(seed)
        rules = rulegen.parse(HEAD + "\n".join(scorecard(random)))
        fitting = list(zip(EVERY_RECORD, outcomes(rules), strict=True))
        person, dialogue = random.choice(EVERY_RECORD), rulegen.consult(rules)
        while question := dialogue.question:
            has_unknown = None in dict(dialogue.answers).values()
            assert has_unknown or len({verdict.outcome for _, verdict in fitting}) > 1, seed
            dialogue.answer(person[question.name])
            fitting = [pair for pair in fitting if pair[0][question.name] == person[question.name]]
        assert len({verdict.outcome for _, verdict in fitting}) == 1, seed

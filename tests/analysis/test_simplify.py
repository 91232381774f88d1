from random import Random

import pytest

from rulegen.analysis.simplify.redundancy import unreachable_rules
from rulegen.analysis.simplify.rules import simplify
from rulegen.analysis.solver import space
from rulegen.language.parser import parse_rules
from rulegen.model.conditions import And, Between, Not, Or, all_of, any_of
from tests import reference
from tests.analysis.brute_force import concluded, every_record, holds, random_base
from tests.conftest import scale_examples


def shorter(condition):
    """Every condition that is this one with one part left out."""
    if isinstance(condition, Between):
        yield from condition.bounds()
    elif isinstance(condition, Not):
        yield from map(Not, shorter(condition.part))
    elif isinstance(condition, And | Or):
        join, parts = all_of if isinstance(condition, And) else any_of, condition.parts
        for i, part in enumerate(parts):
            yield join(parts[:i] + parts[i + 1 :])
            yield from (join((*parts[:i], less, *parts[i + 1 :])) for less in shorter(part))


@pytest.mark.parametrize("most_boxes", [32, 1])
def test_outcomes_are_kept_and_nothing_more_can_go(most_boxes, monkeypatch):
    monkeypatch.setattr(space, "MOST_BOXES", most_boxes)
    for seed in range(scale_examples(150)):
        base = random_base(Random(seed))
        simple, records = simplify(base), every_record(base)
        facts = [concluded(base, record) for record in records]
        for before in facts:
            after = concluded(simple, {name: before[name] for name in records[0]})
            assert all(after.get(name) == before[name] for name in base.lists), seed
        assert [r for r in simple.rules if r.pinned] == [r for r in base.rules if r.pinned]
        assert simplify(simple) is simple, seed
        for rule in simple.lists["goal"].rules:
            if rule.pinned or simple.lists["goal"].deciders == (rule,):
                continue
            without = simple.with_statements(s for s in simple.statements if s is not rule)
            assert any(concluded(without, f)["goal"] != f["goal"] for f in facts), seed
            for less in shorter(rule.condition):
                differs = (holds(base, less, f) != holds(base, rule.condition, f) for f in facts)
                assert any(differs), seed


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "INPUT w: number INPUT x: number IF w > 1 THEN y = b IF x > 1 AND x > 2 THEN y = b "
            "IF x > 2 THEN y = b IF x > 5 THEN y = a DEFAULT y = b",
            "DEFAULT y = b",
        ),
        ("IF x > 1 AND x > 2 THEN y = a", "IF x > 2 THEN y = a"),
        (
            "IF 2 < x AND x < 1 THEN s += 1 DEFAULT s = 5",
            "IF 2 < x AND x < 1 THEN s += 1 DEFAULT s = 5",
        ),
        ("IF 1 < x < 9 AND x < 5 THEN y = a", "IF x > 1 AND x < 5 THEN y = a"),
        (
            "IF x > 1 THEN s = big IF s = big AND x < 0 THEN y = a DEFAULT y = b",
            "TARGET y: {a, b} IF x > 1 THEN s = big DEFAULT y = b",
        ),
    ],
)
def test_the_result_is_a_valid_file_with_the_same_goal(before, after):
    assert simplify(parse_rules(before)) == parse_rules(after)


def test_unreachable_rules_are_those_that_decide_no_record():
    for seed in range(scale_examples(60)):
        base = random_base(Random(seed))
        goal, found = base.lists["goal"], unreachable_rules(base)
        deciding = {reference.decide(base, record).rule for record in every_record(base)}
        assert {goal.labels[place] for place in found} == {*goal.rule_labels} - deciding, seed
        assert all(earlier < place for place, cover in found.items() for earlier in cover)

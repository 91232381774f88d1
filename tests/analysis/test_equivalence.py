from random import Random

import pytest

import rulegen
from rulegen.analysis.simplify.redundancy import simplified_disjunction
from rulegen.analysis.simplify.rules import simplify
from rulegen.analysis.solver.equivalence import differing_record
from rulegen.model.columns import Column
from rulegen.model.conditions import Compare, Or, all_of, any_of, preconditions
from tests import reference
from tests.analysis.brute_force import (
    COLUMNS,
    edited,
    every_record,
    input_columns,
    outcome,
    random_base,
    random_test,
)
from tests.conftest import scale_examples


@pytest.mark.parametrize("complete", [False, True])
def test_a_differing_record_is_found_exactly_when_there_is_one(complete):
    verdicts = set()
    for seed in range(scale_examples(300)):
        random = Random(seed)
        old = random_base(random)
        names = [column.name for column in input_columns(old)]
        new = random.choice([edited(random, old), simplify(old), random_base(random, names)])
        record = differing_record(old, new, complete=complete)
        if record is None:
            assert all(outcome(old, r) == outcome(new, r) for r in every_record(old, complete)), (
                seed
            )
        else:
            assert outcome(old, record) != outcome(new, record), seed
            assert not (complete and {None, "unseen"} & set(record.values())), seed
        verdicts.add(record is None)
    assert verdicts == {True, False}


def test_the_paths_of_a_tree_become_the_textbook_expression():
    values = dict.fromkeys(["Raining", "Is10601", "Before10"], ("False", "True"))
    values["Material"] = ("New", "Old")
    columns = {name: Column(name, "category", known) for name, known in values.items()}

    def path(**tests):
        return all_of(Compare(name, "=", value) for name, value in tests.items())

    paths = [
        path(Raining="False"),
        path(Raining="True", Is10601="True"),
        path(Raining="True", Is10601="False", Material="New", Before10="False"),
    ]
    assert simplified_disjunction(paths, columns) == any_of(
        [path(Raining="False"), path(Is10601="True"), path(Material="New", Before10="False")]
    )
    assert simplified_disjunction([path(Raining="False"), path(Raining="True")], columns) is True
    assert simplified_disjunction([], columns) is False


def test_a_simplified_disjunction_means_the_same_and_has_no_spare_part():
    for seed in range(scale_examples(300)):
        random = Random(seed)
        base = random_base(random)
        columns, records = input_columns(base), every_record(base, complete=True)

        def rows(condition, records=records):
            if isinstance(condition, bool):
                return [condition] * len(records)
            return [reference.truth(condition, record, COLUMNS) is True for record in records]

        terms = [
            all_of(random_test(random, random.choice(columns)) for _ in range(random.randint(1, 3)))
            for _ in range(random.randint(1, 7))
        ]
        short = simplified_disjunction(terms, COLUMNS)
        assert rows(short) == rows(any_of(terms)), seed
        if isinstance(short, bool):
            continue
        assert len(set(rows(short))) == 2, seed
        parts = short.parts if isinstance(short, Or) else (short,)
        for part in parts:
            tests = preconditions(part)
            for spare in tests if len(tests) > 1 else ():
                wider = all_of(test for test in tests if test is not spare)
                assert rows(any_of([short, wider])) != rows(short), seed


def test_a_row_that_differs_settles_what_the_search_left_open():
    text = "IF a * b = 9991 AND a + b = 200 AND d > {} THEN y = p DEFAULT y = q"
    old, new = (rulegen.parse(text.format(cut)) for cut in (1, 2))
    assert rulegen.diff(old, new).equivalent is None
    for d, equivalent in [(2, False), (3, None)]:
        table = {"a": [97], "b": [103], "d": [d]}
        assert rulegen.diff(old, new, table).equivalent is equivalent


def test_a_file_with_no_single_goal_is_not_said_to_give_no_decision():
    text = "OUTPUT fee: number IF x > 1 THEN y = a, fee = {} DEFAULT y = b, fee = 0"
    old, new = (
        rulegen.parse(f"TARGET y: {{a, b}} {text.format(1)}"),
        rulegen.parse(f"OUTPUT y: {{a, b}} {text.format(2)}"),
    )
    assert str(rulegen.diff(old, new).witness).endswith("old: fee = 1\n  new: fee = 2")


@pytest.mark.parametrize("value", ["b", "True", "n + 1", "2026-07-01", "`code`"])
@pytest.mark.parametrize("blank", ["DEFAULT y = MISSING", "IF x = z THEN y = MISSING"])
def test_missing_on_purpose_is_the_same_as_no_decision(value, blank):
    text = f"INPUT code: text IF x = a THEN y = {value} "
    bare, explicit = rulegen.parse(text).base, rulegen.parse(text + blank).base
    assert differing_record(bare, explicit) is None
    assert differing_record(explicit, bare) is None
    assert differing_record(bare, rulegen.parse(f"IF n > 1 THEN y = MISSING {text}").base)

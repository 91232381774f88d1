"""Trees written by hand, and comparing trees."""

import json
from pathlib import Path

import polars as pl
import pytest
from pytest import approx

import rulegen
from rulegen import Tree
from tests.learner.textbook import naive

# Both say "a or b".
SMALL = {"a": {1: "yes", 0: {"b": {1: "yes", 0: "no"}}}}
LARGE = {"c": {1: {"b": {0: {"a": {0: "no", 1: "yes"}}, 1: "yes"}}, 0: SMALL}}


def test_equivalence_and_a_record_that_tells_trees_apart():
    small = Tree.from_branches(SMALL)
    assert small.equivalent(Tree.from_branches(LARGE))
    assert small.equivalent(rulegen.parse('IF a = "1" OR b = "1" THEN x = yes DEFAULT x = no'))
    assert small.equivalent(rulegen.parse('IF a != "1" AND b != "1" THEN x = no DEFAULT x = yes'))
    other = Tree.from_branches({"a": {1: "yes", 0: {"b": {1: None, 0: "no"}}}})
    assert small.difference(other) == {"a": "0", "b": "1"}


def test_undeclared_rules_may_spell_a_category_loosely(tennis):
    rules = rulegen.parse(
        "IF (Outlook = sunny AND Humidity = high) OR (Outlook = rainy AND Wind = strong) "
        "THEN play = No DEFAULT play = Yes"
    )
    assert tennis.equivalent(rules)


def test_a_larger_tree_can_ask_fewer_questions():
    chain = {"a": {1: "yes", 0: {"b": {1: "yes", 0: {"c": {1: "yes", 0: "no"}}}}}}
    c_first = {"c": {1: "yes", 0: {"a": {1: {"b": {1: "yes", 0: "yes"}}, 0: SMALL["a"][0]}}}}
    small, large = Tree.from_branches(chain), Tree.from_branches(c_first)
    table = pl.DataFrame({"a": [0, 0, 0, 1], "b": [0] * 4, "c": [1, 1, 1, 0]})
    assert small.equivalent(large) and small.leaves < large.leaves
    assert (small.mean_questions(table), large.mean_questions(table)) == (2.5, 1.5)


def test_cuts_and_missing_values():
    tree = Tree.from_branches(
        {"x": {"> 5": {"x": {"<= 7.5": "mid", "> 7.5": "high"}}, "<= 5": "low"}}
    )
    assert tree.logic() == {"low": "x <= 5", "mid": "5 < x <= 7.5", "high": "x > 7.5"}
    assert tree.classify({"x": 7.5}).outcome == "mid"
    assert tree.classify({}) == ("low", {"low": 0.5, "mid": 0.25, "high": 0.25}, 1.5)
    with pytest.raises(rulegen.RulegenError, match="written by hand"):
        tree.trace()


@pytest.mark.parametrize(
    ("branches", "problem"),
    [
        ({}, "one column"),
        ({"a": {"p": "x"}, "b": {"p": "x"}}, "one column"),
        ({"a": "x"}, "one column"),
        ({"a": {"p": ["x"]}}, "must end in a class"),
        ({"a": {"p": None}}, "no leaf"),
        ({"a": {"p": {"a": {"q": "x"}}}}, "twice"),
        ({"a": {"<= 1": "x", "> 2": "y"}}, "one value on both sides"),
        ({"a": {"<= 1": {"a": {"<= 3": "x", "> 3": "y"}}, "> 1": "y"}}, "within any cuts"),
        ({"a": {"<= b": "x", "> b": "y"}}, "not a number"),
        ({"a": {"< 1": "x", ">= 1": "y"}}, "`<= x` and `> x`"),
        ({"b": {"p": {"a": {"<= 1": "x", "> 1": "y"}}, "q": {"a": {"p": "x"}}}}, "both as"),
        ({"class": {"p": "x"}}, "own target"),
    ],
)
def test_what_is_no_tree_is_refused(branches, problem):
    with pytest.raises(rulegen.RulegenError, match=problem):
        Tree.from_branches(branches)


LECTURE = {"rain": {"no": "go", "yes": {"topic": {"old": "stay", "new": "go"}}}}


def days(**counts):
    rows = [name.split("_") for name, count in counts.items() for _ in range(count)]
    return pl.DataFrame(rows, schema=["rain", "topic", "plan"], orient="row")


def test_a_table_gives_the_proportions_for_a_missing_value(command):
    table = days(no_new_go=30, yes_old_stay=18, yes_new_go=2)
    table.write_csv("days.csv")
    Path("plan.yaml").write_text(json.dumps(LECTURE))
    words = "tree", "days.csv", "--given", "plan.yaml", "--classify", "rain=yes"
    assert command(*words)[1] == "stay (go 0.1, stay 0.9)\n"
    unlabelled = Tree.from_branches(LECTURE, "plan", table.drop("plan"))
    assert unlabelled.classify({"rain": "yes"}).probabilities == {"go": 0.1, "stay": 0.9}


def as_branches(nodes, place=0):
    if nodes[place]["splits_on"] is None:
        return nodes[place]["class"]
    below = (n for n, node in enumerate(nodes) if node["parent"] == place)
    keys = {nodes[n]["test"].split(" ", 1)[1].removeprefix("= "): n for n in below}
    return {nodes[place]["splits_on"]: {key: as_branches(nodes, n) for key, n in keys.items()}}


@pytest.mark.parametrize("seed", range(3))
def test_given_with_its_table_a_tree_answers_and_is_pruned_as_when_grown(seed):
    table, held = (naive.frame(naive.random_rows(n, 200, 0.2)) for n in (seed, seed + 9))
    grown = Tree.grow(table, max_depth=3)
    given = Tree.from_branches(as_branches(grown.to_dict()["nodes"]), "y", table)
    for one, other in [(grown, given), (grown.pruned(held), given.pruned(held))]:
        assert one.leaves == other.leaves
        assert other.predict(held)["p(a)"].to_list() == approx(one.predict(held)["p(a)"].to_list())


def test_a_written_class_stands_against_the_table():
    tree = Tree.from_branches(LECTURE, "plan", days(no_new_stay=3, no_old_go=1, no_old_nap=1))
    assert "rain = no: go  {go: 1, stay: 3, nap: 1}  error 4/5" in str(tree)
    assert tree.classify({"rain": "no"}).probabilities == {"go": 1, "stay": 0, "nap": 0}
    assert tree.classify({"rain": "yes", "topic": "old"}).outcome == "stay"
    assert tree.to_dict()["nodes"][-1]["counts"] is None and "error 0/0" not in tree.to_svg()


def test_without_a_table_the_validation_rows_give_a_pruned_node_its_class(command):
    days(no_new_go=5, yes_old_stay=2, yes_new_stay=3).write_csv("later.csv")
    Path("plan.yaml").write_text(json.dumps(LECTURE))
    _, out, _ = command("tree", "--given", "plan.yaml", "--validation", "later.csv", "--trace")
    assert "Prune rain = yes: stay\n  validation accuracy 10/10 = 1.0000" in out
    assert out.endswith("plan\n├── rain = no: go\n└── rain = yes: stay\n")

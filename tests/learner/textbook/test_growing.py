"""The grower, the trace and classifying, against the plain statement in naive.py."""

import pickle
from datetime import date, time

import numpy as np
import polars as pl
import pytest
from pytest import approx

import rulegen
from rulegen import Tree
from rulegen.engine.table.unfamiliar import UnseenCategoryWarning
from tests.learner.textbook import naive
from tests.learner.textbook.conftest import TENNIS


@pytest.mark.parametrize("criterion", ["gain", "gain-ratio", "gini"])
@pytest.mark.parametrize("missing", [0.0, 0.25])
@pytest.mark.parametrize("seed", range(4))
def test_tree_trace_and_probabilities_match_the_naive_twin(seed, missing, criterion):
    rows = naive.random_rows(seed, 60, missing)
    tree = Tree.grow(naive.frame(rows), criterion=criterion)
    twin = naive.grow([(row, 1.0) for row in rows], criterion)
    for step, node in zip(tree.steps(), naive.walk(twin), strict=True):
        assert (step.choice, step.counts) == (node["column"], approx(node["counts"]))
        scores = {name: found.score for name, found in step.candidates.items() if found.can_split}
        assert scores == approx(node["scores"], abs=1e-9)
        if step.choice:
            assert step.candidates[step.choice].cut == node["cut"]
    new = naive.random_rows(seed + 100, 60, 0.3)
    found = tree.predict(naive.frame(new)).select("p(a)", "p(b)", "p(c)").to_numpy()
    assert found == approx(np.array([naive.probabilities(twin, row) for row in new]))
    assert list(tree.classify(new[0]).probabilities.values()) == approx(found[0])


@pytest.mark.parametrize("seed", range(4))
def test_the_trace_follows_the_coins_that_the_grower_flipped(seed):
    table = naive.frame(naive.random_rows(0, 150, 0.3))
    tree = Tree.grow(table, missing_values="random", seed=seed)
    for step in tree.steps():
        assert all(count == int(count) for count in step.counts)
        for found in step.candidates.values():
            assert np.sum([*found.branches.values(), found.missing], axis=0).tolist() == step.counts
            if found.can_split:
                assert found.score <= step.candidates[step.choice].score + 1e-9
    assert str(tree) == str(Tree.grow(table, missing_values="random", seed=seed))
    assert str(tree) != str(Tree.grow(table, missing_values="random", seed=seed + 1))


@pytest.mark.filterwarnings("ignore:.*gives away the target")
def test_the_coin_is_biased_as_the_known_values_are():
    table = pl.DataFrame({"x": ["p"] * 30 + ["q"] * 10, "y": ["a"] * 30 + ["b"] * 10})
    gaps = pl.DataFrame({"x": pl.Series([None] * 40_000, dtype=pl.String)})
    tree = Tree.grow(table, missing_values="random")
    found = tree.predict(gaps)
    assert set(found["p(a)"]) == {0, 1}
    assert found["p(a)"].mean() == approx(0.75, abs=0.01)
    assert [tree.classify({}).outcome for _ in range(40)] == found["prediction"][:40].to_list()
    assert Tree.grow(table).predict(gaps)["p(a)"].unique().to_list() == [0.75]


def test_a_node_with_too_few_known_values_borrows_from_an_ancestor():
    rows = [("far", "p", "a")] * 8 + [("far", "q", "a")] * 2
    rows += [("near", "p", "b"), ("near", "q", "c")]
    tree = Tree.grow(pl.DataFrame(rows, schema=["where", "x", "y"], orient="row"))
    assert tree.classify({"where": "near"}).probabilities == {"a": 0, "b": 0.75, "c": 0.25}


def test_it_splits_at_zero_gain_and_a_tie_goes_to_the_earlier_column():
    table = pl.DataFrame({"z": list("ppqq"), "a": list("stst"), "y": list("0110")})
    assert [step.choice for step in Tree.grow(table).steps() if step.choice] == ["z", "a", "a"]
    assert "tied with a, and the earlier column wins" in Tree.grow(table).trace()


def test_cuts_are_the_shortest_numbers_and_dates_and_are_merged_in_rules():
    sizes = pl.DataFrame({"t": [40.0, 48, 60, 72, 80.5, 90], "y": list("nnyyyn")})
    assert Tree.grow(sizes).logic() == {"n": "t <= 50 OR t > 85", "y": "50 < t <= 85"}
    assert "IF 50 < t <= 85" in str(Tree.grow(sizes).rules())
    days = pl.DataFrame({"day": [date(2024, 1, d) for d in (1, 2, 10, 11)], "y": list("aabb")})
    assert Tree.grow(days).logic()["a"] == "day <= 2024-01-05"
    assert Tree.grow(days).classify({"day": "2024-01-06"}).outcome == "b"


def test_a_time_is_cut_at_times_and_keeps_both_bounds():
    shifts = pl.DataFrame({"at": [time(h) for h in (5, 7, 9, 15, 19, 21)], "y": list("nnyynn")})
    tree = Tree.grow(shifts)
    assert tree.logic()["y"] == "08:00 < at <= 17:00"
    rules = rulegen.parse(str(tree.rules()))
    assert rules.predict(shifts)["prediction"].to_list() == list("nnyynn")
    by_hand = {"at": {"<= 08:00": "n", "> 08:00": {"at": {"<= 17:00": "y", "> 17:00": "n"}}}}
    assert Tree.from_branches(by_hand, target="y").equivalent(tree)


def test_a_bare_root_is_a_default():
    tree = Tree.grow(TENNIS, max_depth=0)
    assert str(tree) == "PlayTennis: Yes  {No: 5, Yes: 9}  error 5/14"
    assert tree.logic() == {"No": "FALSE", "Yes": "TRUE"}
    assert (tree.rules().decide({}).outcome, tree.mean_questions()) == ("Yes", 0)
    assert tree.accuracy(TENNIS) == 9 / 14
    assert "at the greatest depth" in tree.trace()


def test_an_unseen_category_is_missing_and_a_strange_name_is_an_error(tennis):
    with pytest.warns(UnseenCategoryWarning, match="Foggy"):
        foggy = tennis.classify({"Outlook": "Foggy", "Humidity": "High", "Wind": "Weak"})
    assert foggy == tennis.classify({"Humidity": "high", "Wind": "Weak"})
    assert foggy.probabilities["Yes"] == approx(9 / 14)
    with pytest.raises(rulegen.DataError, match="did you mean 'Outlook'"):
        tennis.classify({"Outlok": "Sunny"})


def test_rules_and_logic_decide_complete_records_as_the_tree_does():
    tree = Tree.grow(naive.frame(naive.random_rows(7, 120)))
    new = naive.frame(naive.random_rows(6, 2000))
    outcomes = tree.predict(new)["prediction"].to_list()
    assert None in outcomes
    assert rulegen.parse(str(tree.rules())).predict(new)["prediction"].to_list() == outcomes
    for label, condition in tree.logic().items():
        fired = rulegen.parse(f"IF {condition} THEN y = it").predict(new)["prediction"]
        assert fired.is_not_null().to_list() == [outcome == label for outcome in outcomes]


def test_a_tree_deeper_than_the_recursion_limit():
    size = 1200
    table = pl.DataFrame({"x": np.arange(size) + 0.5, "y": ["a", "b"] * (size // 2)})
    tree = pickle.loads(pickle.dumps(Tree.grow(table, types={"x": "number"})))
    assert (tree.depth, tree.leaves, tree.accuracy(table)) == (size - 1, size, 1)
    assert len(tree.rules()) == tree.pruned(table).leaves == size
    assert len(str(tree).splitlines()) == len(tree.to_dict()["nodes"]) == 2 * size - 1
    assert max(map(len, str(tree).splitlines())) < 200
    assert tree.to_svg().count("error 0/1") == tree.to_dot().count("error 0/1") == size
    assert tree.trace().count("Split on x") == size - 1
    assert tree.logic()["a"].count(" OR ") == size // 2 - 1
    assert tree.classify({}).probabilities == approx({"a": 0.5, "b": 0.5}, abs=0.01)


def test_by_default_a_coin_takes_over_where_most_values_are_missing():
    random = np.random.default_rng(0)
    cells = np.where(random.random((3000, 20)) < 0.9, np.nan, random.integers(0, 200, (3000, 20)))
    table = pl.DataFrame(cells).with_columns(y=random.choice(["a", "b"], 3000))
    with pytest.warns(UserWarning, match="picked by a coin"):
        tree = Tree.grow(table)
    assert str(tree) == str(Tree.grow(table, missing_values="random"))
    assert Tree.grow(table, missing_values="weighted").classify({}).probabilities["a"] % 1
    assert str(Tree.grow(table[:100])) == str(Tree.grow(table[:100], missing_values="weighted"))

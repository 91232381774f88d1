"""Reduced-error pruning and noisy rows."""

import polars as pl
import pytest
from pytest import approx

import rulegen
from rulegen import Tree
from tests.learner.textbook import naive
from tests.learner.textbook.conftest import FEDERERA, TENNIS


@pytest.mark.parametrize("missing", [0.0, 0.2])
@pytest.mark.parametrize("seed", range(8))
def test_pruning_ends_where_trying_every_node_in_turn_does(seed, missing):
    rows, held = naive.random_rows(seed, 70, missing), naive.random_rows(~seed + 999, 40, missing)
    full = Tree.grow(naive.frame(rows))
    tree = full.pruned(naive.frame(held))
    twin = naive.prune(naive.grow([(row, 1.0) for row in rows], "gain"), held)
    nodes = [node for node in tree.to_dict()["nodes"] if node["counts"]]
    for node, expected in zip(nodes, naive.walk(twin), strict=True):
        assert node["splits_on"] == expected["column"]
        assert list(node["counts"].values()) == approx(expected["counts"])
    assert tree.leaves < full.leaves
    last = tree.trace().rpartition("validation accuracy ")[2].split()[2]
    assert float(last) == approx(naive.right(twin, held) / len(held), abs=1e-4)


def test_validation_rows_need_labels(tennis):
    table = rulegen.read_table(TENNIS)
    with pytest.raises(rulegen.DataError, match="PlayTennis"):
        tennis.pruned(table.drop("PlayTennis"))
    with pytest.raises(rulegen.DataError, match="no row has one of the tree's classes"):
        tennis.pruned(table.head(0))


def test_friendly_matches_change_nothing_in_federera(federera):
    tree = Tree.grow(FEDERERA, noisy="MatchType = Friendly")
    assert str(tree) == str(federera)
    assert tree.trace().endswith("No subtree arose from those rows alone.")


def test_a_subtree_of_noisy_rows_becomes_a_leaf():
    rows = [("Friendly", "Night", "N")] * 2 + [("Friendly", "Day", "F")]
    rows += [("Master", "Day", "F"), ("Master", "Night", "F")] * 3
    rows += [("Slam", "Day", "N")] * 3 + [("Slam", "Night", "F")]
    table = pl.DataFrame(rows, schema=["MatchType", "Time", "y"], orient="row")
    assert Tree.grow(table).leaves == 5
    tree = Tree.grow(table, noisy="MatchType = Friendly")
    assert tree.leaves == 4
    assert "MatchType = Friendly: N  {F: 1, N: 2}  error 1/3" in str(tree)


def test_the_mark_may_be_an_ignored_column_and_one_sound_row_keeps_a_subtree():
    table = pl.read_csv(TENNIS).with_columns(Day=pl.int_range(1, 15))
    sunny = Tree.grow(table, ignore="Day", noisy="Day IN (1, 2, 8, 9, 11)")
    assert (sunny.inputs, sunny.leaves) == (("Outlook", "Wind"), 4)
    assert Tree.grow(table, ignore="Day", noisy="Day IN (1, 2, 8, 9)").leaves == 5


@pytest.mark.parametrize(("prefix", "name"), [("", "id"), ("D", "Day"), ("D", "Row id")])
def test_the_mark_may_be_an_id_that_is_left_out(prefix, name):
    days = pl.Series(name, [f"{prefix}{day}" for day in range(1, 15)])
    listed = ", ".join(f"{prefix}{day}" for day in (1, 2, 8, 9, 11))
    with pytest.warns(rulegen.ReadingNotice, match="looks like a row id"):
        tree = Tree.grow(
            pl.read_csv(TENNIS).insert_column(0, days), noisy=f"`{name}` IN ({listed})"
        )
    assert (tree.inputs, tree.leaves) == (("Outlook", "Wind"), 4)


def test_a_bad_condition_is_named():
    with pytest.raises(rulegen.RuleFileError, match="did you mean 'Friendly'"):
        Tree.grow(FEDERERA, noisy="MatchType = Frendly")

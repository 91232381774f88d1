"""The figures that the books and the exercise print."""

import re
from collections import Counter
from decimal import ROUND_HALF_UP, Decimal
from itertools import product
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from pytest import approx

import rulegen
from rulegen import Tree

QUINLANS_TREE = {
    "Outlook": {
        "Sunny": {"Humidity": {"High": "No", "Normal": "Yes"}},
        "Overcast": "Yes",
        "Rainy": {"Wind": {"Strong": "No", "Weak": "Yes"}},
    }
}


def as_printed(figure):
    """The exercise cuts some figures off, so they hold to one unit of their last digit."""
    return approx(float(figure), abs=10.0 ** -len(figure.partition(".")[2]))


def test_entropy_and_gain():
    assert rulegen.entropy([6, 2]) == approx(0.8113, abs=5e-5)
    assert rulegen.conditional_entropy([[4, 0], [2, 2]]) == 0.5
    assert rulegen.information_gain([[4, 0], [2, 2]]) == approx(0.3113, abs=5e-5)
    assert rulegen.gini([6, 2]) == 0.375
    # Quinlan (1986) gives 0.156 for Outlook.
    assert rulegen.gain_ratio([[2, 3], [4, 0], [3, 2]]) == approx(0.156, abs=5e-4)


def test_counts_may_be_mappings_or_empty():
    split = {"left": Counter("++++"), "right": Counter("+-+-"), "unreached": {}}
    assert rulegen.information_gain(split) == approx(0.3113, abs=5e-5)
    assert [str(rulegen.entropy(counts)) for counts in ([], [0, 0], [5, 0])] == ["0.0"] * 3
    assert rulegen.gain_ratio([[3, 3]]) == 0


@pytest.mark.parametrize("bad", [["a", "b"], ["6", "2"], [1, -1], [float("nan")], 3, [[1], [2]]])
def test_what_is_not_counts_is_refused(bad):
    with pytest.raises(rulegen.RulegenError, match="a count"):
        rulegen.entropy(bad)


def test_federera_root(federera):
    root = next(federera.steps())
    assert (root.counts, root.impurity, root.choice) == ([11, 5], as_printed("0.896"), "Court")
    printed = {"Time": "0.822", "MatchType": "0.806", "Court": "0.30", "BestEffort": "0.895"}
    expected = {name: found.expected for name, found in root.candidates.items()}
    assert expected == {name: as_printed(figure) for name, figure in printed.items()}


def test_federera_under_clay(federera):
    steps = {step.place: step for step in federera.steps()}
    clay, slam = steps["Court = Clay"], steps['Court = Clay AND MatchType = "Grand slam"']
    assert (clay.impurity, clay.choice, slam.choice) == (as_printed("0.97"), "MatchType", "Time")
    printed = {"Time": "0.97", "MatchType": "0.55", "BestEffort": "0.97"}
    expected = {name: found.expected for name, found in clay.candidates.items()}
    assert expected == {name: as_printed(figure) for name, figure in printed.items()}


@pytest.mark.parametrize(
    ("match", "time", "outcome", "chance"),
    [
        ("Grand slam", "Afternoon", "F", 2 / 3),
        ("Grand slam", "Morning", None, 0.5),
        ("Grand slam", "Night", None, 0.5),
        ("Friendly", "Afternoon", None, 0.5),
        ("Master", "Night", "N", 0),
    ],
)
def test_federera_on_clay(federera, match, time, outcome, chance):
    record = {"Court": "Clay", "MatchType": match, "Time": time, "BestEffort": 1}
    assert federera.classify(record)[:2] == (outcome, approx({"F": chance, "N": 1 - chance}))
    assert federera.rules().decide(record).outcome == outcome


def test_play_tennis(tennis):
    root = next(tennis.steps())
    gains = {name: round(found.gain, 4) for name, found in root.candidates.items()}
    assert round(root.impurity, 4) == 0.9403
    assert gains == {"Outlook": 0.2467, "Temperature": 0.0292, "Humidity": 0.1518, "Wind": 0.0481}
    assert (tennis.leaves, tennis.depth) == (5, 2)
    assert tennis.equivalent(Tree.from_branches(QUINLANS_TREE))


def test_a_rule_is_pruned_and_then_ordered():
    # For each setting of A, B and C: the rows with the rule's class, and all the rows.
    cells = {"111": (6, 10), "110": (9, 10), "101": (3, 20), "011": (7, 10)}
    cells |= {"100": (0, 20), "010": (0, 80)}
    rows = [
        (*map(int, cell), 0, "yes" if row < right else "no")
        for cell, (right, total) in cells.items()
        for row in range(total)
    ]
    rows += [(0, 0, 0, 1, "yes" if row < 7 else "no") for row in range(10)]
    rules = rulegen.parse(
        "RULE other: IF D = 1 THEN y = yes\n"
        "RULE abc: IF A = 1 AND B = 1 AND C = 1 THEN y = yes\nDEFAULT y = no"
    )
    working = []
    table = pl.DataFrame(rows, schema=list("ABCDy"), orient="row")
    pruned, _ = rulegen.prune_with_summary(rules, table, order=True, trace=working.append)
    assert [" ".join(line.split()) for line in working[1].splitlines()] == [
        "Rule abc",
        "IF A = 1 AND B = 1 AND C = 1 THEN y = yes: 6/10 = 0.6000",
        "without A = 1 13/20 = 0.6500",
        "without B = 1 9/30 = 0.3000",
        "without C = 1 15/20 = 0.7500",
        "drop C = 1",
        "IF A = 1 AND B = 1 THEN y = yes: 15/20 = 0.7500",
        "without A = 1 22/110 = 0.2000",
        "without B = 1 18/60 = 0.3000",
        "keep it: any drop lowers the accuracy",
    ]
    figures = [(r.name, r.measures.correct / r.measures.matched) for r in pruned.base.rules]
    assert figures == [("abc", 0.75), ("other", 0.7)]


def test_the_lecture_tree_as_logic():
    late = {"Material": {"Old": "No", "New": {"Before10": {True: "No", False: "Yes"}}}}
    tree = Tree.from_branches(
        {"Raining": {False: "Yes", True: {"Is10601": {True: "Yes", False: late}}}}
    )
    assert tree.logic()["Yes"] == (
        "Raining = False OR Is10601 = True OR (Material = New AND Before10 = False)"
    )


def gappy_table(seed):
    random = np.random.default_rng(seed)
    cells = np.where(random.random((3, 40)) < 0.2, None, random.choice(list("pqrs"), (3, 40)))
    columns = dict(zip("abc", cells.tolist(), strict=True))
    return pl.DataFrame({**columns, "y": random.choice(["no", "yes"], 40)})


@pytest.mark.parametrize("criterion", ["gain", "gain-ratio", "gini"])
def test_the_arithmetic_of_a_trace_adds_up_as_shown(criterion):
    trees = (
        Tree.grow(gappy_table(n), criterion=criterion, validation=gappy_table(n + 9))
        for n in range(4)
    )
    text = "\n".join(tree.trace() for tree in trees)
    sums = {
        r"gain = (\S+) - (\S+) = ([\d.]+)": lambda a, b: a - b,
        r"(\S+) known × \((\S+) - (\S+)\) = ([\d.]+)": lambda known, a, b: known * (a - b),
        r"([\d.]+)/([\d.]+) = (\S+)": lambda a, b: a / b,
        r"(?m)^(?:the root|\w = .*?)  +(\S+) +(\S+) +(\S+)$": lambda now, leaf: leaf - now,
    }
    if criterion == "gain-ratio":
        sums[r"(\S+), split information = (\S+), ratio = (\S+)"] = lambda a, b: b and a / b
    for pattern, compute in sums.items():
        lines = re.findall(pattern, text)
        assert lines
        for *operands, result in (map(Decimal, line) for line in lines):
            assert compute(*operands).quantize(result, ROUND_HALF_UP) == result


@pytest.mark.parametrize(
    ("criterion", "impurity"), [("gain", rulegen.entropy), ("gini", rulegen.gini)]
)
def test_an_impurity_is_that_of_the_parts_of_rows_as_shown(criterion, impurity):
    text = Tree.grow(gappy_table(0), criterion=criterion).trace()
    nodes = re.findall(r"\((\S+), (\S+)\) = (\S+)", text)
    branches = re.findall(r"(?m)^    [pqrs] +(\S+) +(\S+) +(\S+)$", text)
    assert nodes and any("." in no for no, _, _ in branches)
    for *counts, shown in nodes + branches:
        assert impurity([*map(float, counts)]) == approx(float(shown), abs=0.0000501)


def test_a_notebook_shows_a_trace_line_by_line(tennis):
    shown = []
    tennis.trace()._repr_pretty_(SimpleNamespace(text=shown.append), False)
    assert "gain = 0.94029 - 0.69354 = 0.24675\n" in shown[0]


@pytest.mark.parametrize("seed", range(3))
def test_in_mitchells_id3_an_empty_branch_has_its_parents_majority(seed):
    table = gappy_table(seed).drop_nulls()
    plain, full = Tree.grow(table), Tree.grow(table, empty_branches="majority")
    nodes = full.to_dict()["nodes"]
    empty = [node for node in nodes if node["counts"] is None]
    assert len(empty) == full.leaves - plain.leaves > 0
    for node in empty:
        counts = nodes[node["parent"]]["counts"]
        assert node["class"] == max(counts, key=counts.get)
    every = pl.DataFrame(list(product("pqrs", repeat=3)), list("abc"), orient="row")
    before, after = (tree.predict(every)["prediction"] for tree in (plain, full))
    assert (before == after).all() and not after.has_nulls()
    assert full.rules().predict(every)["prediction"].to_list() == after.to_list()
    assert "no row comes here" in full.trace()
    assert full.pruned(table).accuracy(table) == plain.accuracy(table)

import numpy as np
import polars as pl
import pytest

import rulegen

pytest.importorskip("sklearn")

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
)

from rulegen.sklearn import from_sklearn

NAMES = ["x0", "x1", "x2"]


def sample(seed, gaps):
    chance = np.random.default_rng(seed)
    X = chance.normal(size=(300, 3)) * [1, 1e-3, 1e8]
    y = (X[:, 0] > 0).astype(int) + (X[:, 1] * X[:, 2] > 0) + (chance.random(300) < 0.1)
    X[chance.random(X.shape) < gaps] = np.nan
    return X, np.where(np.isnan(X[:, 1]), 3, y)


def edges(tree, X):
    """For each split, a row that reaches it, with values all around the threshold."""
    paths = tree.decision_path(X).tocsc()
    for node in np.flatnonzero(tree.tree_.children_left >= 0):
        threshold = min(tree.tree_.threshold[node], 1e30)
        near = np.float32(threshold)
        singles = [float(np.nextafter(near, np.float32(side))) for side in (-np.inf, near, np.inf)]
        points = [threshold, *singles, sum(singles[:2]) / 2, sum(singles[1:]) / 2]
        for value in [np.nan, *(np.nextafter(p, s) for p in points for s in (-np.inf, p, np.inf))]:
            row = X[paths[:, node].indices[0]].copy()
            row[tree.tree_.feature[node]] = value
            yield row


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize(
    "tree",
    [
        DecisionTreeClassifier(random_state=0),
        DecisionTreeClassifier(max_leaf_nodes=20, class_weight="balanced", random_state=0),
        ExtraTreeClassifier(random_state=0),
    ],
    ids=["full", "weighted", "extra"],
)
def test_rules_decide_exactly_as_the_tree(tree, gaps):
    X, y = sample(0, gaps)
    tree.fit(X, y)
    rules = rulegen.parse(str(from_sklearn(tree)))
    rows = np.vstack([X, sample(1, 0.3)[0], *edges(tree, X)])
    decided = rules.predict(pl.DataFrame(rows, NAMES, orient="row"))
    assert decided["prediction"].cast(int).to_list() == tree.predict(rows).tolist()
    # The same leaf, too: a wrong turn can lead to the same class.
    assert len(set(zip(decided["rule"], tree.apply(rows), strict=True))) == len(rules)
    assert len(rules) == tree.get_n_leaves()


def test_brackets_are_those_of_the_training_rows():
    X, y = sample(0, 0.2)
    rules = from_sklearn(DecisionTreeClassifier(max_depth=4).fit(X, y))
    table = pl.DataFrame(X, NAMES, orient="row").with_columns(pl.Series("class", y))
    counted = [score[2:5] for score in rules.evaluate(table).rules[:-1]]
    brackets = [rule.measures for rule in rules.base.rules]
    assert [(m.matched, m.correct, m.decided) for m in brackets] == counted
    assert [m.smoothed for m in brackets] == [
        round((correct + 1) / (matched + 2), 4) for matched, correct, _ in counted
    ]


@pytest.mark.filterwarnings("ignore:the file as a whole")
def test_rules_are_ready_to_prune():
    tree = DecisionTreeClassifier(random_state=0).fit(*sample(0, 0))
    X, y = sample(1, 0)
    table = pl.DataFrame(X, ["a", "b", "c"], orient="row").with_columns(pl.Series("k", y))
    rules = from_sklearn(tree, ["a", "b", "c"], target="k")
    pruned = rulegen.prune(rules, table)
    assert str(pruned).count("AND") < str(rules).count("AND")


def test_names_come_from_the_tree():
    frame = pd.DataFrame({"class": [1.0, 2.0]})
    rules = from_sklearn(DecisionTreeClassifier().fit(frame, [True, False]))
    assert (rules.inputs, rules.goal, rules.classes) == (("class",), "class_2", ("False", "True"))


def test_a_single_leaf_is_a_default():
    rules = from_sklearn(DecisionTreeClassifier().fit([[0], [0], [0]], ["a", "b", "b"]))
    assert (len(rules), rules.decide({}).outcome) == (0, "b")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([DecisionTreeClassifier()], "not fitted"),
        ([DecisionTreeRegressor()], "not a DecisionTreeRegressor"),
        ([DecisionTreeClassifier().fit([[0], [1]], [[0, 1], [1, 0]])], "several outputs"),
        ([DecisionTreeClassifier().fit([[0], [1]], [0, 1]), ["a", "b"]], "1 feature"),
        ([DecisionTreeClassifier().fit([[0], [1]], [0, 1]), ["a"], "a"], "both named"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        from_sklearn(*arguments)


def households(seed, cities=("Oslo", "Rome", "Lima", "Pune")):
    chance = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "city": chance.choice(np.array([*cities, np.nan], object), 400),
            "rooms": chance.integers(1, 4 + seed, 400),
            "age": np.where(chance.random(400) < 0.1, np.nan, chance.integers(18, 80, 400)),
        }
    )
    return X, (X.city.isin(["Oslo", "Lima"]) ^ (X.age > 50) ^ (X.rooms == 2)) | X.city.isna()


def test_a_tree_fitted_to_dummies_runs_on_its_own_frame():
    X, y = households(0)
    X = pd.get_dummies(X)
    tree = DecisionTreeClassifier(random_state=0).fit(X, y)
    rules, expected = from_sklearn(tree), tree.predict(X).astype(str).tolist()
    assert rules.predict(X)["prediction"].to_list() == expected
    assert [rules.decide(row).outcome for row in X.to_dict("records")] == expected


@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(handle_unknown="ignore"),
        OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3, drop="first"),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        make_pipeline(
            SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
        ),
    ],
)
@pytest.mark.parametrize("rest", ["passthrough", SimpleImputer()])
@pytest.mark.filterwarnings("ignore:Found unknown categories")
def test_a_pipeline_gives_rules_on_its_own_columns(encoder, rest):
    columns = make_column_transformer(
        (encoder, ["city", "rooms"]), remainder=rest, sparse_threshold=0
    )
    pipeline = make_pipeline(columns, DecisionTreeClassifier(random_state=0)).fit(*households(0))
    rules = rulegen.parse(str(from_sklearn(pipeline)))
    X, _ = households(1, ("Oslo", "Rome", "Lima", "Pune", "Kyiv"))
    assert rules.inputs == ("age", "city", "rooms")
    assert rules.predict(X)["prediction"].to_list() == pipeline.predict(X).astype(str).tolist()


def test_a_step_that_rules_cannot_express_is_named():
    pipeline = make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit([[0], [1]], [0, 1])
    with pytest.raises(rulegen.RulegenError, match="StandardScaler"):
        from_sklearn(pipeline)

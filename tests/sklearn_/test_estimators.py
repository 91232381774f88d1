import pickle
import warnings

import numpy as np
import polars as pl
import pytest

import rulegen

pytest.importorskip("sklearn")
pd = pytest.importorskip("pandas")

from sklearn.compose import make_column_transformer  # noqa: E402
from sklearn.impute import SimpleImputer  # noqa: E402
from sklearn.model_selection import GridSearchCV  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.utils.estimator_checks import (  # noqa: E402
    check_dataframe_column_names_consistency,
    check_estimator,
)

from rulegen.sklearn import RuleClassifier, RuleRegressor  # noqa: E402


def loans(rows=400):
    chance = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "income": chance.integers(500, 9000, rows).astype(float),
            "housing": chance.choice(["own", "rent", "free"], rows),
            "opened": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(chance.integers(0, 99, rows), "D"),
        }
    )
    X.loc[::17, "income"] = np.nan
    is_bad = (X.income <= 4000) & (X.housing != "own")
    return X, pd.Series(np.where(is_bad, "bad", "good"), name="risk")


@pytest.mark.parametrize(
    "model", [RuleClassifier(), RuleClassifier(method="points"), RuleRegressor()], ids=repr
)
def test_check_estimator(model):
    with warnings.catch_warnings(action="ignore"):
        check_estimator(model)
        check_dataframe_column_names_consistency(type(model).__name__, model)


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas], ids=["pandas", "polars"])
def test_text_dates_and_gaps(convert):
    X, y = loans()
    model = RuleClassifier().fit(convert(X), y)
    assert model.score(convert(X), y) > 0.98
    assert (model.rules_.goal, model.rules_.inputs) == ("risk", ("housing", "income"))
    decided = model.rules_.predict(X)
    assert model.predict(convert(X)).tolist() == decided["prediction"].to_list()
    assert np.allclose(model.predict_proba(convert(X)).max(axis=1), decided["confidence"])


@pytest.mark.parametrize(
    "labels", [[10, 9], [True, False], [1.0, 0.0], ["a", "A"], ["NA", "1"], ["007", "7"]], ids=str
)
def test_labels_come_back_as_they_went_in(labels):
    X = np.arange(60.0).reshape(-1, 1)
    y = np.array(labels).repeat(30)
    with warnings.catch_warnings(action="ignore"):
        predicted = RuleClassifier().fit(X, y).predict(X[[0, -1]])
    assert predicted.dtype == y.dtype and predicted.tolist() == labels


@pytest.mark.parametrize("heavy", [5, 4.5], ids=["whole", "fractional"])
@pytest.mark.filterwarnings("ignore:there is only a default")
def test_weights_decide_between_equal_rows(heavy):
    X, y = np.zeros((60, 1)), np.array(["a"] * 40 + ["b"] * 20)
    assert RuleClassifier().fit(X, y).predict(X)[0] == "a"
    model = RuleClassifier().fit(X, y, np.where(y == "b", heavy, 1))
    assert model.predict(X)[0] == "b"
    assert model.predict_proba(X)[0, 1] == pytest.approx(heavy / (heavy + 2), abs=0.01)


def test_features_may_be_named_like_the_label_or_the_weights():
    X, y = loans()
    X = X.rename(columns={"income": "weight", "housing": "risk"})
    assert RuleClassifier().fit(X, y, np.full(len(y), 0.5)).score(X, y) > 0.98


@pytest.mark.filterwarnings("ignore:there is only a default")
def test_pipeline_grid_search_and_pickle():
    X, y = loans()
    X = pd.get_dummies(X.drop(columns="opened"))
    pipeline = make_pipeline(SimpleImputer(), RuleClassifier())
    grid = {"ruleclassifier__max_rules": [0, 3]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, scoring="roc_auc", error_score="raise")
    assert search.fit(X, y).best_params_ == {"ruleclassifier__max_rules": 3}
    copy = pickle.loads(pickle.dumps(search))
    assert np.array_equal(copy.predict_proba(X), search.predict_proba(X))


def test_edited_rules_are_what_runs():
    X, y = loans()
    model = RuleClassifier().fit(X, y)
    model.rules_ = rulegen.parse("IF housing = own THEN risk = bad DEFAULT risk = good")
    assert (model.predict(X) == "bad").tolist() == (X.housing == "own").tolist()
    model.rules_ = rulegen.parse("IF housing = own THEN risk = bad")
    with pytest.raises(rulegen.DataError, match="DEFAULT"):
        model.predict(X)


def test_every_learning_option_is_a_parameter():
    from rulegen.model.options import OPTIONS

    assert set(OPTIONS) - set(RuleClassifier().get_params()) == {"weight"}


def payments(rows=3000):
    chance = np.random.default_rng(0)
    X = pd.DataFrame({"x": chance.random(rows).round(3), "z": chance.random(rows).round(3)})
    risk = np.where(X.x > 0.8, np.where(X.z > 0.5, 0.35, 0.15), 0.003)
    return X, np.where(chance.random(rows) < risk, "fraud", "ok")


@pytest.mark.parametrize("weight", [10, 10.0001, 0.1])
def test_equal_weights_change_nothing(weight):
    X, y = payments()
    plain, weighted = (
        RuleClassifier(balance=True).fit(X, y, w) for w in (None, np.full(len(y), weight))
    )
    assert str(weighted.rules_) == str(plain.rules_) and len(plain.rules_) > 0


@pytest.mark.parametrize("method", ["pooled", "points"])
@pytest.mark.parametrize(
    "aim",
    [{"balance": True}, {"cost": {"fraud": {"ok": 20}}}, {"min_recall": {"fraud": 0.85}}],
    ids=str,
)
def test_the_probability_is_the_measured_share_under_any_aim(method, aim):
    X, y = payments()
    model = RuleClassifier(method=method, **aim).fit(X, y)
    predicted, shares = model.predict(X), model.predict_proba(X)
    assert 0.15 < np.mean(predicted == "fraud") < 0.3
    flagged = predicted == "fraud"  # most of these are not fraud, and the probability says so
    assert shares[flagged, 0].mean() == pytest.approx(np.mean(y[flagged] == "fraud"), abs=0.02)
    assert np.allclose(shares.sum(axis=1), 1)
    if method == "points":  # the ranking is the score's
        order = np.argsort(model.rules_.predict(X)["score"].to_numpy(), kind="stable")
        assert (np.diff(shares[order, 0]) >= 0).all() and len(np.unique(shares[:, 0])) > 2


def test_a_doubt_about_the_rules_is_a_warning():
    with pytest.warns(rulegen.LearningWarning, match="only a default|never predict"):
        RuleClassifier().fit(*payments())


def test_text_may_pass_through_a_column_transformer():
    X, y = loans()
    columns = make_column_transformer((SimpleImputer(), ["income"]), remainder="passthrough")
    pipeline = make_pipeline(columns, RuleClassifier()).fit(X.drop(columns="opened"), y)
    assert pipeline.score(X.drop(columns="opened"), y) > 0.95
    assert pipeline[-1].rules_.base.columns["x1"].categories == ("free", "own", "rent")
    assert RuleClassifier().fit(X.to_numpy(), y).score(X.to_numpy(), y) > 0.98


def test_a_constant_is_learned_as_a_default():
    assert RuleRegressor().fit([[1], [2]], [7, 7]).predict([[3]]).tolist() == [7]


def test_the_regressor_adds_up_rules_and_can_be_steered():
    X, _ = loans()
    rent = pd.Series(500 + 300.0 * (X.income > 4000) - 200 * (X.housing == "free"), name="rent")
    assert RuleRegressor().fit(X, rent).score(X, rent) > 0.98
    model = RuleRegressor(only=["income"], step={"income": 1000}).fit(X, rent)
    assert (model.rules_.goal, model.rules_.inputs) == ("rent", ("income",))
    assert "income >= 4000" in str(model.rules_) or "income < 4000" in str(model.rules_)


@pytest.mark.parametrize("weights", [None, np.arange(100) % 3, np.linspace(1, 2, 100)])
def test_a_wild_value_is_named_by_its_row_before_sorting(weights):
    X = loans(100)[0]
    y = np.random.default_rng(1).normal(50, 3, 100)
    y[5] = 250_000
    with pytest.warns(UserWarning) as caught:
        RuleRegressor().fit(X, y, weights)
    assert any("250000 in row 6)" in str(warning.message) for warning in caught)


def test_group_sizes_as_weights_leave_a_wild_value_out_of_a_quantity():
    X, chance = loans(100)[0], np.random.default_rng(1)
    y = 50 + X["income"].fillna(4000).to_numpy() / 100 + chance.normal(0, 3, 100)
    y[5], sizes = 250_000, chance.integers(1, 30, 100)
    sizes[:6] = 1, 2, 3, 4, 5, 25
    with pytest.warns(rulegen.ReadingNotice, match="left out 1 row where"):
        model = RuleRegressor(min_matched=30).fit(X, y, sizes)
        copied = RuleRegressor(min_matched=30).fit(X.loc[X.index.repeat(sizes)], y.repeat(sizes))
    assert model.rules_.base.learned["rows"] == "99" and model.predict(X).max() < 200
    assert copied.rules_ == model.rules_

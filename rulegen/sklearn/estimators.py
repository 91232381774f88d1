"""Rules behind scikit-learn's estimator interface."""

from collections.abc import Mapping
from dataclasses import dataclass, make_dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rulegen.api.learning import learn
from rulegen.api.ruleset import RuleSet
from rulegen.exports.common import unused_name
from rulegen.model.columns import Column
from rulegen.model.options import OPTIONS
from rulegen.model.rulebase import RuleBase
from rulegen.model.stamps import trusted_measures
from rulegen.model.statements import Declaration, Default
from rulegen.model.values import trimmed
from rulegen.plan.scorecard import scorecard
from rulegen.sklearn.tables import as_frame, class_names, default_feature_names, training_rows
from rulegen.support.diagnostics import DataError


def learning_parameters(for_classes: bool) -> Any:
    """A base class with a parameter for each option of `learn` that suits such a target."""
    parameters = [
        # scikit-learn wants defaults that cannot be changed, so None stands for an empty one.
        (name, Any, None if isinstance(option.default, tuple | Mapping) else option.default)
        for name, option in OPTIONS.items()
        if name != "weight"  # `fit` takes sample_weight
        and (for_classes or not (option.needs_classes or option.group == "method"))
    ]
    return make_dataclass("LearningParameters", parameters, kw_only=True, eq=False, repr=False)


@dataclass(kw_only=True, eq=False, repr=False)
class RuleEstimator(BaseEstimator):  # type: ignore[misc]
    start: Any = None
    types: Mapping[str, str] | None = None
    missing: Any = None
    random_state: Any = None

    def _check_data(self, X: Any, y: Any, unnamed: str) -> tuple[pl.DataFrame, Any, str]:
        """The features, y as an array, and a name for it that no feature has."""
        if y is None:
            raise DataError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        features, name = self._features(X, reset=True), getattr(y, "name", None)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(features, y)
        return (
            features,
            y,
            unused_name(name if isinstance(name, str) and name else unnamed, features.columns),
        )

    def _learn(
        self, features: pl.DataFrame, target: pl.Series, sample_weight: Any, **more: Any
    ) -> None:
        table, weight = training_rows(features, target, sample_weight)
        options = self.get_params(deep=False)
        if (state := options.pop("random_state")) is not None:
            is_number = isinstance(state, int | np.integer)
            options["seed"] = state if is_number else check_random_state(state).randint(2**31 - 1)
        # The user chose these features, so no number among them is left out as an id.
        numbers = {s.name: "number" for s in features if s.dtype.is_numeric()}
        kind = "number" if target.dtype.is_numeric() else "category"
        options["types"] = {**numbers, **(self.types or {}), target.name: kind}
        self.rules_: RuleSet = learn(table, target.name, weight=weight, **options, **more)

    def _decisions(self, X: Any, column: str, probability: str | None = None) -> pl.DataFrame:
        check_is_fitted(self, "rules_")
        features = self._features(X, reset=False)
        found = self.rules_.predict(features, columns=[column], probability=probability)
        if found[column].has_nulls():
            raise DataError("the rules leave some rows undecided: give them a DEFAULT")
        return found

    def _features(self, X: Any, reset: bool) -> pl.DataFrame:
        if isinstance(X, pl.DataFrame):  # whose names scikit-learn sees only from 1.9 on
            self._check_names(X.columns, reset)
        elif hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            dtype = None if getattr(X, "dtype", None) == np.dtype(object) else np.float64
            finite = "allow-nan" if dtype else False
            X = validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite=finite)
        names = getattr(self, "feature_names_in_", default_feature_names(self.n_features_in_))
        return as_frame(X, list(names), None if reset else self.rules_.inputs)

    def _check_names(self, names: list[str], reset: bool) -> None:
        if reset:
            self.feature_names_in_, self.n_features_in_ = np.array(names, object), len(names)
        fitted = list(getattr(self, "feature_names_in_", names))
        if names != fitted or len(names) != self.n_features_in_:
            raise DataError(
                f"The feature names should match those that were passed during fit: {names} are "
                f"not the {self.n_features_in_} columns that it was fitted on, in their order"
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class RuleClassifier(ClassifierMixin, RuleEstimator, learning_parameters(for_classes=True)):  # type: ignore[misc]
    """A short, ordered list of IF-THEN rules or, with `method="points"`, a scorecard.

    The parameters are the options of `rulegen.learn`, with `random_state` as another name for
    `seed`. X may be an array, or a pandas, Polars or Arrow table with text, dates and missing
    values.

    Attributes
    ----------
    rules_ : rulegen.RuleSet
        The whole model. Replace it with edited rules, and those are what runs.
    classes_, n_features_in_, feature_names_in_
        As usual in scikit-learn.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        features, y, target = self._check_data(X, y, "class")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        names = class_names(self.classes_)
        if any(not name or trimmed(name) != name for name in names):
            raise DataError("a class cannot be blank or have spaces around it")
        if self.method == "points" and len(names) > 2:
            raise DataError(
                f"Only binary classification is supported by points, not {len(names)} classes"
            )
        labels = pl.Series(target, names, pl.Enum(names)).gather(codes)
        self._learn(features, labels, sample_weight, case={target: "exact"})
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        codes = self._outcomes()[self._deciders(X)[0]]
        predicted: NDArray[Any] = self.classes_[codes]
        return predicted

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """The measured shares: from the counts of each row's rule, or from its score.

        An aim such as `cost` or `balance` moves the decision and not the probability, so `predict`
        may give a class that is not the likeliest.
        """
        outcomes, names = self._outcomes(), class_names(self.classes_)
        by_decider = np.eye(len(names))[outcomes]
        for row, decider in zip(
            by_decider, self.rules_.base.lists[self.rules_.goal].deciders, strict=True
        ):
            measures = trusted_measures(decider, self.rules_.base.lets)
            row[:] = (measures and measures.probabilities(str(decider.outcome), names)) or row
        card = scorecard(self.rules_.base) if len(names) == 2 else None
        deciders, scored = self._deciders(X, names[1] if card and card.probability else None)
        shares: NDArray[Any] = by_decider[deciders]
        if scored is not None:
            shares = np.where(
                np.isnan(scored)[:, None], shares, np.column_stack([1 - scored, scored])
            )
        return shares

    def _outcomes(self) -> NDArray[Any]:
        """For each rule and the default, the place of its class in `classes_`."""
        check_is_fitted(self, "rules_")
        names, goal = class_names(self.classes_), self.rules_.base.lists[self.rules_.goal]
        if foreign := set(goal.outcomes).difference(names):
            raise DataError(f"the rules conclude {min(foreign)!r}, which is not in classes_")
        return np.array([names.index(decider.outcome) for decider in goal.deciders], np.intp)

    def _deciders(self, X: Any, of_class: str | None = None) -> tuple[NDArray[Any], Any]:
        """For each row the place of its rule and, if a class is named, the probability of that."""
        found, labels = (
            self._decisions(X, "rule", of_class),
            self.rules_.base.lists[self.rules_.goal].labels,
        )
        places = found["rule"].cast(pl.Enum(labels)).to_physical().to_numpy()
        return places, None if of_class is None else found[:, -1].to_numpy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.method != "points"
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class RuleRegressor(RegressorMixin, RuleEstimator, learning_parameters(for_classes=False)):  # type: ignore[misc]
    """A starting value, and IF-THEN rules that each add to it.

    The parameters, X and the attribute `rules_` are as for `RuleClassifier`.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        features, y, name = self._check_data(X, y, "target")
        target = pl.Series(name, y.astype(np.float64))
        if target.n_unique() > 1:
            self._learn(features, target, sample_weight, method="points")
        else:  # `learn` refuses this as a likely mistake, but a fold of a search may well be so
            declared = Declaration(Column(name, "number"), "TARGET")
            self.rules_ = RuleSet(RuleBase((declared, Default(name, target[0]))))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        return self._decisions(X, "prediction").to_series().to_numpy(writable=True)

"""What the classifier and the regressor share: their options, and X as a table."""

from collections.abc import Mapping
from dataclasses import dataclass, make_dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rulegen.api.learning import learn
from rulegen.api.ruleset import RuleSet
from rulegen.exports.common import unused_name
from rulegen.learner.options import OPTIONS
from rulegen.sklearn.tables import as_frame, default_feature_names, training_rows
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

    def _checked(self, X: Any, y: Any, unnamed: str) -> tuple[pl.DataFrame, Any, str]:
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
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            dtype = None if getattr(X, "dtype", None) == np.dtype(object) else np.float64
            finite = "allow-nan" if dtype else False
            X = validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite=finite)
        names = getattr(self, "feature_names_in_", default_feature_names(self.n_features_in_))
        return as_frame(X, list(names), None if reset else self.rules_.inputs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

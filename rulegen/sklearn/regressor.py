"""Rules that add up to a quantity, behind scikit-learn's estimator interface."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from rulegen.api.ruleset import RuleSet
from rulegen.model.columns import Column
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Default
from rulegen.sklearn.estimator import RuleEstimator, learning_parameters


@dataclass(kw_only=True, eq=False, repr=False)
class RuleRegressor(RegressorMixin, RuleEstimator, learning_parameters(for_classes=False)):  # type: ignore[misc]
    """A starting value, and IF-THEN rules that each add to it.

    The parameters, X and the attribute `rules_` are as for `RuleClassifier`.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        features, y, name = self._checked(X, y, "target")
        target = pl.Series(name, y.astype(np.float64))
        if target.n_unique() > 1:
            self._learn(features, target, sample_weight, method="points")
        else:  # `learn` refuses this as a likely mistake, but a fold of a search may well be so
            declared = Declaration(Column(name, "number"), "TARGET")
            self.rules_ = RuleSet(RuleBase((declared, Default(name, target[0]))))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        return self._decisions(X, "prediction").to_series().to_numpy(writable=True)

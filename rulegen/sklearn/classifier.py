"""Rules that give a class, behind scikit-learn's estimator interface."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from rulegen.model.stamps import trusted_measures
from rulegen.model.values import spelling, trimmed
from rulegen.plan.scorecard import scorecard
from rulegen.sklearn.estimator import RuleEstimator, learning_parameters
from rulegen.sklearn.tables import class_names
from rulegen.support.diagnostics import DataError

_LEAD = 1e-6  # of a predicted class that would not be the likeliest, times its own probability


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
        features, y, target = self._checked(X, y, "class")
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
        self._class_weights = np.ones(len(names))
        if self.balance:
            self._class_weights /= np.maximum(np.bincount(codes), 1)
        for actual, costs in (self.cost or {}).items():
            self._class_weights[names.index(spelling(actual))] *= (
                max(costs.values(), default=1) or 1
            )
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        codes = self._outcomes()[self._deciders(X)[0]]
        predicted: NDArray[Any] = self.classes_[codes]
        return predicted

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """From the counts of each row's rule or from its score, weighted by `balance` and `cost`.

        The predicted class is always the likeliest.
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
        shares = by_decider[deciders]
        if scored is not None:
            shares = np.where(
                np.isnan(scored)[:, None], shares, np.column_stack([1 - scored, scored])
            )
        return _agreeing(shares * self._class_weights, outcomes[deciders])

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


def _agreeing(shares: NDArray[Any], predicted: NDArray[Any]) -> NDArray[Any]:
    """Probabilities in which each row's predicted class leads, if only just, keeping their rank."""
    shares = shares / shares.sum(axis=1, keepdims=True)
    is_own = np.arange(shares.shape[1]) == predicted[:, None]
    own, rival = shares[is_own], np.where(is_own, 0, shares).max(axis=1)
    shares[is_own] = np.maximum(own, rival * (1 + _LEAD * (_LEAD + own)))
    found: NDArray[Any] = shares / shares.sum(axis=1, keepdims=True)
    return found

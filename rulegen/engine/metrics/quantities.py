"""The result of evaluating rules that give a number."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulegen.data.wild import find_wild
from rulegen.engine.metrics.results import Result
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import Figure, counted, decimals, format_figures, share_of

_ARRAYS = ("actual", "predicted", "weights")


class Errors(NamedTuple):
    """Means over the rows that got a number, which are None if there are none."""

    rows: int
    undecided: int
    mae: float | None = None
    mse: float | None = None
    bias: float | None = None  # predicted minus actual
    variance: float | None = None  # of the labels
    baseline_mae: float | None = None  # of always giving the labels' median, the best constant
    is_weighted: bool = False


@dataclass(frozen=True, repr=False, eq=False)
class QuantityEvaluation(Result):
    goal: str
    errors: Errors
    # A value for each row, where the rows were at hand. Adding up needs them.
    actual: NDArray[Any] | None = None
    predicted: NDArray[Any] | None = None  # NaN for no decision
    weights: NDArray[Any] | None = None

    @classmethod
    def of(cls, goal: str, actual: Any, predicted: Any, weights: Any = None) -> Self:
        is_decided = ~np.isnan(predicted)
        labels, misses = actual[is_decided], (predicted - actual)[is_decided]
        shares = np.ones(len(labels)) if weights is None else weights[is_decided]
        errors = Errors(len(actual), len(actual) - len(labels), is_weighted=weights is not None)
        if shares.any():
            spread = labels - np.average(labels, weights=shares)
            median = weighted_median(labels, shares)
            parts = (abs(misses), misses**2, misses, spread**2, abs(labels - median))
            mae, mse, bias, variance, baseline = (
                float(np.average(p, weights=shares)) for p in parts
            )
            errors = Errors(*errors[:2], mae, mse, bias, variance, baseline, errors.is_weighted)
        return cls(goal, errors, actual, predicted, weights)

    def _own_sums(self, other: Self) -> dict[str, Any]:
        if self.actual is None or other.actual is None:
            raise RulegenError("evaluations of a number can be added only if they hold their rows")
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in _ARRAYS}
        both = {n: None if a is None or b is None else np.r_[a, b] for n, (a, b) in pairs.items()}
        return {**both, "errors": self.of(self.goal, **both).errors}

    @property
    def rows(self) -> int:
        return self.errors.rows

    @property
    def undecided(self) -> int:
        return self.errors.undecided

    @property
    def mae(self) -> float | None:
        return self.errors.mae

    @property
    def rmse(self) -> float | None:
        return None if self.errors.mse is None else math.sqrt(self.errors.mse)

    @property
    def r2(self) -> float | None:
        """The share of the labels' variance that is explained: 0 is as good as their mean."""
        unexplained = share_of(self.errors.mse, self.errors.variance)
        return None if unexplained is None else 1 - unexplained

    @property
    def bias(self) -> float | None:
        return self.errors.bias

    @property
    def baseline_mae(self) -> float | None:
        return self.errors.baseline_mae

    def notices(self) -> list[str]:
        wild = () if self.actual is None else notices_on_wild(self.goal, self.actual)
        return [*super().notices(), *wild]

    def _own_dict(self) -> dict[str, Any]:
        names = ("goal", "rows", "mae", "rmse", "r2", "bias", "baseline_mae", "undecided")
        figures = {name: getattr(self, name) for name in names}
        return {**figures, "weighted": self.errors.is_weighted}

    def __repr__(self) -> str:
        return f"<Evaluation: MAE {figure(self.mae)} on {counted(self.rows, 'row')}>"

    def _parts(self, full: bool) -> Iterator[str]:
        rows = counted(self.rows - self.undecided, "row")
        remarks = [
            f"{rows}, weighted" if self.errors.is_weighted else rows,
            f"always giving the median: {figure(self.baseline_mae)}",
        ]
        figures = [
            Figure("MAE", figure(self.mae), remarks),
            Figure("RMSE", figure(self.rmse)),
            Figure("R²", decimals(self.r2)),
            Figure("Bias", figure(self.bias), ["predicted minus actual"]),
        ]
        if self.undecided:
            left_out = f"{counted(self.undecided, 'row')}, left out of these"
            figures.append(Figure("No decision", left_out))
        yield format_figures([*figures, *self._needs_figures()])

    def _group_cells(self, whole: Self) -> dict[str, str]:
        errors = {"MAE": self.mae, "RMSE": self.rmse, "bias": self.bias}
        return {**{name: figure(e) for name, e in errors.items()}, "R²": decimals(self.r2)}


def notices_on_wild(goal: str, actual: NDArray[Any]) -> Iterator[str]:
    if len(wild := find_wild(actual)):
        yield (
            f"these figures include {counted(len(wild), 'row')} where {goal!r} lies far "
            f"from all its other values ({'the first is ' * (len(wild) > 1)}"
            f"{figure(actual[wild[0]])}); correct it if it is a mistake"
        )


def figure(number: float | None) -> str:
    if number is None:
        return "-"
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def weighted_median(values: NDArray[Any], weights: NDArray[Any]) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))

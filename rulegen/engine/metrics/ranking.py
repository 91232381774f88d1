"""How well a score tells one class from the rest, and how true its probabilities are."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.engine.metrics.results import GroupedRows, Share
from rulegen.engine.table.probabilities import Decided, Likelihood
from rulegen.model.values import spelling
from rulegen.support.display import share_of

_SUREST = 1e-15  # keeps the log loss and log odds of a certainty finite
_RANGES = 10
_MOST_SINGLE_SCORES = 16  # a score with no more values than this has a range for each
_NEWTON_STEPS, _SETTLED = 200, 1e-10
_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}


class Threshold(NamedTuple):
    """What flagging the rows at or beyond one score would give."""

    threshold: float
    flagged: float  # a share of all rows
    recall: float | None
    precision: float
    specificity: float | None
    cost: float
    true_positives: float
    false_positives: float
    probability: float | None  # that the rules give at this score
    # For someone who would act at that probability (Vickers and Elkin, 2006).
    net_benefit: float | None
    net_benefit_of_flagging_all: float | None


class CalibrationBin(NamedTuple):
    predicted: float  # the mean probability
    observed: float
    rows: int


class ScoreRange(NamedTuple):
    low: float
    high: float
    rows: int
    predicted: float | None
    observed: float


class Groups(NamedTuple):
    """Totals for groups of rows, with an array for each. Without weights, a row weighs 1."""

    rows: NDArray[Any]
    positives: NDArray[Any]  # their weight
    negatives: NDArray[Any]
    positive_squares: NDArray[Any]  # the sums of their squared weights
    negative_squares: NDArray[Any]

    @property
    def weights(self) -> Any:
        return self.positives + self.negatives

    def take(self, places: Any) -> "Groups":
        return Groups(*(totals[places] for totals in self))

    def merge(self, codes: NDArray[Any]) -> "Groups":
        """One group for each code, from 0."""
        return Groups(*(np.bincount(codes, totals) for totals in self))


class Margin(NamedTuple):
    """The rows of a card with a referral below its cut, where a threshold says who is judged."""

    judged: "Ranking"  # at every threshold
    marginal: "Ranking"  # only where the cut takes them, and otherwise referred
    cut_flags: bool  # if not, the cut gives the other class

    def join(self, other: "Margin") -> "Margin":
        return Margin(self.judged + other.judged, self.marginal + other.marginal, self.cut_flags)

    def totals(self, scores: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """As `Ranking.totals`, of the rows that are judged at each threshold."""
        flagged, every = self.judged.totals(scores)
        above, marginal = self.marginal.totals(scores)
        if self.cut_flags:
            return flagged + above, every + above
        return flagged, every + (marginal - above)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Rows by their score, which is higher for the positive class. Rankings add up with `+`."""

    measure: str  # the name of the sum, `probability`, or `decision` for rules with no counts
    rises: bool  # if not, `scores` are the negatives of the written ones
    cut: str | None  # the test that flags a row of a card, such as `>= 14`
    # A group for each pair of these two, in ascending order.
    scores: NDArray[Any]
    probabilities: NDArray[Any]  # NaN where the rules give none
    groups: Groups
    grouped: GroupedRows | None = None  # by whether a row is positive, and its score
    margin: Margin | None = None

    def __add__(self, other: "Ranking") -> "Ranking":
        groups = Groups(*map(np.concatenate, zip(self.groups, other.groups, strict=True)))
        scores = np.r_[self.scores, other.scores]
        both = self.regroup(scores, np.r_[self.probabilities, other.probabilities], groups)
        grouped = self.grouped and other.grouped and self.grouped + other.grouped
        margin = self.margin and other.margin and self.margin.join(other.margin)
        return replace(both, grouped=grouped, margin=margin)

    def regroup(self, scores: Any, probabilities: Any, groups: Groups) -> "Ranking":
        """With these groups in place of its own, and the like ones merged."""
        distinct, codes = _number(scores)
        chances = np.empty(len(distinct))
        chances[codes] = probabilities
        # As a rule, a score has one probability; not so where a rule above the cut decides.
        if not np.array_equal(chances[codes], probabilities, equal_nan=True):
            chances, chance_codes = _number(probabilities)
            pairs, codes = _number(codes * len(chances) + chance_codes)
            distinct, chances = distinct[pairs // len(chances)], chances[pairs % len(chances)]
        return replace(self, scores=distinct, probabilities=chances, groups=groups.merge(codes))

    @cached_property
    def _by_score(self) -> tuple[NDArray[Any], NDArray[Any], Groups]:
        """Each score from the highest down, with its mean probability and its rows."""
        scores, codes = _number(-self.scores)
        groups = self.groups.merge(codes)
        chances = np.bincount(codes, self.probabilities * self.groups.weights) / groups.weights
        return -scores, chances, groups

    @cached_property
    def _rates(self) -> tuple[NDArray[Any], NDArray[Any]] | None:
        """The ROC curve's false and true positive rates, if both kinds of row occur."""
        groups = self._by_score[2]
        alarms, hits = np.r_[0, groups.negatives.cumsum()], np.r_[0, groups.positives.cumsum()]
        return (alarms / alarms[-1], hits / hits[-1]) if alarms[-1] and hits[-1] else None

    def roc(self) -> list[tuple[float, float]]:
        """Points from (0, 0) to (1, 1)."""
        return [(alarm, hit) for alarm, hit in np.transpose(self._rates or []).tolist()]

    @property
    def auc(self) -> float | None:
        """The chance that a positive row outranks a negative one. A tie counts as half."""
        return float(np.trapezoid(self._rates[1], self._rates[0])) if self._rates else None

    @property
    def auc_interval(self) -> tuple[float, float] | None:
        return area.interval if (area := mean_auc([self])) else None

    @cached_property
    def auc_variance(self) -> float:
        """That of DeLong and others (1988), with each row's part scaled by its weight.

        If the rows come in groups, the parts are added up by group (Obuchowski, 1997).
        """
        if self._rates is None:
            return math.nan
        (scores, _, groups), area = self._by_score, self.auc
        alarms, hits = ((rates[1:] + rates[:-1]) / 2 for rates in self._rates)
        variance, parts = 0.0, dict[tuple[bool, float], float]()
        for is_positive, outranked, weights, squares in (
            (True, 1 - alarms, groups.positives, groups.positive_squares),
            (False, hits, groups.negatives, groups.negative_squares),
        ):
            if (spare := weights.sum() ** 2 - squares.sum()) > 0:
                variance += float(squares @ (outranked - area) ** 2 / spare)
            if self.grouped:
                cells = ((is_positive, score) for score in scores.tolist())
                parts.update(zip(cells, (outranked - area) / weights.sum(), strict=True))
        return variance * self.design_effect(parts)

    def design_effect(self, values: Mapping[tuple[bool, float], float]) -> float:
        return self.grouped.design_effect(values) if self.grouped else 1.0

    def effective_rows(self, is_positive: bool) -> float:
        """Those of one class."""
        groups = self.groups
        weights = groups.positives if is_positive else groups.negatives
        squares = groups.positive_squares if is_positive else groups.negative_squares
        effect = self.design_effect({(is_positive, score): 1 for score in self.scores.tolist()})
        return Share(0, float(weights.sum()), float(squares.sum()), effect).effective_rows

    @property
    def gini(self) -> float | None:
        return None if self.auc is None else 2 * self.auc - 1

    @property
    def ks(self) -> float | None:
        """The widest gap between the two classes' distributions of the score."""
        return float(np.abs(self._rates[1] - self._rates[0]).max()) if self._rates else None

    @property
    def has_unscored_rows(self) -> bool:
        """Whether some are decided whatever the score, as by a rule above a card's cut."""
        return not np.isfinite(self.scores).all()

    @cached_property
    def _scored(self) -> tuple[NDArray[Any], Groups]:
        """The probabilities and groups of the other rows, on which the probabilities are judged."""
        is_scored = np.isfinite(self.scores)
        return self.probabilities[is_scored], self.groups.take(is_scored)

    def _mean_loss(self, loss_at: Callable[[NDArray[Any]], NDArray[Any]]) -> float | None:
        """`loss_at` takes the probability of what happened. None unless every row has one."""
        chances, groups = self._scored
        loss = float(groups.positives @ loss_at(chances) + groups.negatives @ loss_at(1 - chances))
        return None if math.isnan(loss) else share_of(loss, float(groups.weights.sum()))

    @property
    def log_loss(self) -> float | None:
        return self._mean_loss(lambda chances: -np.log(np.maximum(chances, _SUREST)))

    @property
    def brier(self) -> float | None:
        return self._mean_loss(lambda chances: (1 - chances) ** 2)

    @cached_property
    def _log_odds(self) -> NDArray[Any] | None:
        chances, groups = self._scored
        if np.isnan(chances).any() or not (groups.positives.any() and groups.negatives.any()):
            return None
        chances = chances.clip(_SUREST, 1 - _SUREST)
        return np.log(chances / (1 - chances))  # type: ignore[no-any-return]

    @cached_property
    def calibration_intercept(self) -> float | None:
        """What to add to the log odds to make them right on average. It is 0 at best."""
        if (log_odds := self._log_odds) is None:
            return None
        return _fit_logistic(np.ones((len(log_odds), 1)), log_odds, self._scored[1])[0]

    @cached_property
    def calibration_slope(self) -> float | None:
        """Of the true log odds on the given ones: 1 at best, and less if they are too extreme."""
        if (log_odds := self._log_odds) is None:
            return None
        groups = self._scored[1]
        ups, downs = log_odds[groups.positives > 0], log_odds[groups.negatives > 0]
        if ups.min() >= downs.max() or ups.max() <= downs.min():
            return None  # the classes are separated, so no slope is steep enough
        return _fit_logistic(np.c_[np.ones(len(log_odds)), log_odds], 0.0, groups)[1]

    def calibration(self) -> list[CalibrationBin]:
        """The scored rows with a probability, in groups of much the same size from low to high."""
        ranges = self._ranges_of(self.probabilities, most_singly=0)
        return [CalibrationBin(one.predicted or 0.0, one.observed, one.rows) for one in ranges]

    def score_ranges(self) -> list[ScoreRange]:
        """The rows that a card's score decides, from the lowest score to the highest."""
        written = self.scores if self.rises else 0.0 - self.scores
        return self._ranges_of(written, _MOST_SINGLE_SCORES) if self.cut else []

    def _ranges_of(self, keys: NDArray[Any], most_singly: int) -> list[ScoreRange]:
        """In tenths by these keys or, if they have no more values than that, by each value."""
        (places,) = (np.isfinite(keys) & np.isfinite(self.scores)).nonzero()
        distinct, codes = _number(keys[places])
        if len(distinct) > most_singly:
            weights = np.bincount(codes, self.groups.weights[places])
            middles = (weights.cumsum() - weights / 2) / weights.sum()
            codes = np.minimum(middles * _RANGES // 1, _RANGES - 1)[codes]
        ranges = []
        for code in np.unique(codes):
            own = places[codes == code]
            groups = self.groups.take(own)
            predicted = float(np.average(self.probabilities[own], weights=groups.weights))
            ranges.append(
                ScoreRange(
                    float(keys[own].min()),
                    float(keys[own].max()),
                    int(groups.rows.sum()),
                    None if math.isnan(predicted) else predicted,
                    float(groups.positives.sum() / groups.weights.sum()),
                )
            )
        return ranges

    def totals(self, scores: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Positives and negatives, as [score, 2]: those at or above each score, and all of them."""
        own, _, groups = self._by_score
        sums = np.r_[[[0, 0]], np.c_[groups.positives, groups.negatives]].cumsum(axis=0)
        above = sums[np.searchsorted(-own, -scores, side="right")]
        return above, np.broadcast_to(sums[-1], above.shape)

    def thresholds(self, miss: float = 1.0, alarm: float = 1.0) -> list[Threshold]:
        """One for each score, strictest first, given the costs of a miss and of a false alarm."""
        margin = self.margin
        scores, chances, _ = (margin.judged + margin.marginal if margin else self)._by_score
        flagged, judged = (margin or self).totals(scores)

        def net_benefit(right: float, wrong: float, chance: float, rows: float) -> float | None:
            return (right - wrong * chance / (1 - chance)) / rows if chance < 1 else None

        return [
            Threshold(
                (score if self.rises else -score) + 0.0,
                (right + wrong) / (positives + negatives),
                share_of(right, positives),
                right / (right + wrong),
                share_of(negatives - wrong, negatives),
                miss * (positives - right) + alarm * wrong,
                int(right) if right.is_integer() else right,
                int(wrong) if wrong.is_integer() else wrong,
                None if math.isnan(chance) else chance,
                net_benefit(right, wrong, chance, positives + negatives),
                net_benefit(positives, negatives, chance, positives + negatives),
            )
            for score, chance, (right, wrong), (positives, negatives) in zip(
                scores.tolist(), chances.tolist(), flagged.tolist(), judged.tolist(), strict=True
            )
            if math.isfinite(score) and right + wrong
        ]


def rank_rows(
    likelihood: Likelihood,
    run: Decided,
    is_counted: NDArray[Any],
    referring: Sequence[int],
    is_positive: NDArray[Any],
    totals: Sequence[NDArray[Any]],
    row_groups: NDArray[Any] | None = None,
) -> Ranking:
    """`totals` has the rows, weight and squared weight of each of the run's rows or groups.

    Rows that the goal's `referring` branches decide are left out.
    """
    rows, weights, squares = totals
    by_class = (
        amounts * own for amounts in (weights, squares) for own in (is_positive, ~is_positive)
    )
    groups, cut = Groups(rows, *by_class), None
    if card := likelihood.card:
        op = card.op if card.positive == likelihood.positive else _OPPOSITES[card.op]
        cut = f"{op} {spelling(card.threshold)}"
    scores, chances = likelihood.scores(run), likelihood.probabilities(run, abstain=False)
    ungrouped = Ranking(likelihood.measure, likelihood.rises, cut, scores, chances, groups)

    def ranking_of(is_kept: NDArray[Any]) -> Ranking:
        kept = slice(None) if is_kept.all() else is_kept
        return ungrouped.regroup(scores[kept], chances[kept], groups.take(kept))

    is_counted = is_counted & (weights > 0)
    is_judged = is_counted & ~np.isin(run.decided_by(likelihood.goal, abstain=False), referring)
    ranking = ranking_of(is_judged)
    if card and any(place > card.place for place in referring):
        is_marginal = np.isin(run.decided_below(likelihood.goal, card.place), referring)
        is_marginal &= is_counted & np.isfinite(scores)
        parts = ranking_of(is_judged & ~is_marginal), ranking_of(is_marginal)
        ranking = replace(ranking, margin=Margin(*parts, card.positive == likelihood.positive))
    if row_groups is not None:
        distinct, codes = _number(scores[is_judged])
        labels, given = (is_positive[is_judged], [False, True]), (codes, distinct.tolist())
        own_weights = weights[is_judged].astype(float)
        grouped = GroupedRows.of(row_groups[is_judged], own_weights, labels, given)
        ranking = replace(ranking, grouped=grouped)
    return ranking


def mean_auc(rankings: Sequence[Ranking]) -> Share | None:
    """The mean over separate samples, as a share of so many rows that it has DeLong's variance.

    Its interval is then Wilson's, which stays within 0 and 1. Where the variance is zero, as when
    the classes are separated, the rows are those of the smaller class.
    """
    samples = [ranking for ranking in rankings if ranking.auc is not None]
    if not samples:
        return None
    area = min(sum(sample.auc or 0 for sample in samples) / len(samples), 1.0)
    variance = sum(sample.auc_variance for sample in samples) / len(samples) ** 2
    if variance > _SUREST:
        rows = area * (1 - area) / variance
    else:
        whole = reduce(operator.add, samples)
        rows = min(whole.effective_rows(True), whole.effective_rows(False))
    return Share(area * rows, rows)


def _number(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The distinct values in order, and each value's place among them."""
    distinct = np.unique(values)
    return distinct, np.searchsorted(distinct, values)


def _fit_logistic(terms: NDArray[Any], offset: Any, groups: Groups) -> list[float]:
    """The coefficients of a logistic regression, by Newton's method with its steps halved."""
    positives, weights = (w / groups.weights.sum() for w in (groups.positives, groups.weights))

    def loss(coefficients: NDArray[Any]) -> float:
        log_odds = terms @ coefficients + offset
        return float(weights @ np.logaddexp(0, log_odds) - positives @ log_odds)

    found = np.zeros(terms.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = np.exp(-np.logaddexp(0, -(terms @ found + offset)))
        curvature = terms.T * (weights * chances * (1 - chances)) @ terms
        step = np.linalg.lstsq(curvature, terms.T @ (positives - weights * chances))[0]
        while loss(found + step) > loss(found):
            step /= 2
        found += step
        if np.abs(step).max() < _SETTLED:
            break
    return [float(coefficient) for coefficient in found]

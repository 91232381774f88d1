"""One class against the rest: the 2×2 table, and the choice of a threshold."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rulegen.engine.metrics.ranking import Ranking, Threshold
from rulegen.engine.metrics.results import Share
from rulegen.model.values import spelling
from rulegen.support.display import (
    Figure,
    decimals,
    format_figures,
    percent,
    printable,
    share_of,
    text_table,
)

_THRESHOLDS_SHOWN = 12
_SHARES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}
_CELLS = ("true_positives", "false_negatives", "false_positives", "true_negatives")
_OF_A_RANKING = (
    *("auc", "auc_interval", "gini", "ks", "log_loss", "brier"),
    *("calibration_slope", "calibration_intercept"),
)


class ShownThreshold(NamedTuple):
    test: str  # such as `>= 14`
    figures: Threshold
    is_in_use: bool
    is_cheapest: bool


@dataclass(frozen=True)
class Detection:
    """A row is flagged if it is given the class, so one that no rule decides is not."""

    name: str  # of the positive class
    sensitivity: Share
    specificity: Share
    ppv: Share
    npv: Share
    ranking: Ranking | None = None
    costs: tuple[float, float] | None = None  # of a miss and of a false alarm, if any were given

    # The four cells are rows or, if there are weights, their weight.
    @property
    def true_positives(self) -> float:
        return self.sensitivity.part

    @property
    def false_negatives(self) -> float:
        return self.sensitivity.whole - self.sensitivity.part

    @property
    def false_positives(self) -> float:
        return self.specificity.whole - self.specificity.part

    @property
    def true_negatives(self) -> float:
        return self.specificity.part

    @property
    def auc(self) -> float | None:
        return self.ranking.auc if self.ranking else None

    @property
    def likelihood_ratios(self) -> tuple[float | None, float | None]:
        """By how much being flagged, and not being flagged, multiplies the odds of the class."""
        found, cleared = self.sensitivity.value, self.specificity.value
        if found is None or cleared is None:
            return None, None
        return share_of(found, 1 - cleared), share_of(1 - found, cleared)

    def thresholds(self) -> list[Threshold]:
        return self.ranking.thresholds(*self.costs or ()) if self.ranking else []

    def shown_thresholds(self) -> list[ShownThreshold]:
        """Evenly spaced ones, the one in use with its neighbours, and under costs the cheapest."""
        ranking, every = self.ranking, self.thresholds()
        if ranking is None or ranking.measure == "decision" or not every:
            return []
        # A referral costs nothing, so the threshold that refers the most would seem the best.
        can_compare = self.costs and not ranking.margin
        cheapest = min(every, key=lambda found: found.cost) if can_compare else None
        # Spaced along the curve, so that a long tail of rare scores does not fill the table.
        along = np.array([found.flagged + (found.recall or 0.0) for found in every])
        stops = np.linspace(along[0], along[-1], _THRESHOLDS_SHOWN)
        spaced = set(np.abs(along[:, None] - stops).argmin(axis=0).tolist())
        in_use = [
            place
            for place, found in enumerate(every)
            if math.isclose(found.true_positives, self.true_positives)
            and math.isclose(found.true_positives + found.false_positives, self.ppv.whole)
        ]
        wanted, shown = spaced.union(place + step for place in in_use for step in (-1, 0, 1)), []
        for place, found in enumerate(every):
            is_in_use = place in in_use
            if found is cheapest or place in wanted or len(every) <= len(stops):
                form = ".10g" if ranking.cut else ".4f"
                test = f"{'>=' if ranking.rises else '<='} {found.threshold:{form}}"
                if is_in_use and ranking.cut:  # no row need have the very score that is written
                    test = ranking.cut
                shown.append(ShownThreshold(test, found, is_in_use, found is cheapest))
        return shown

    def to_dict(self) -> dict[str, Any]:
        shares: dict[str, Share] = {name: getattr(self, name) for name in _SHARES}
        ranking, (if_flagged, if_not) = self.ranking, self.likelihood_ratios
        interval = ranking and ranking.auc_interval
        return {
            "class": self.name,
            **{name: getattr(self, name) for name in _CELLS},
            **{name: share.value for name, share in shares.items()},
            "intervals": {name: list(share.interval) for name, share in shares.items()},
            "effective_rows": {name: share.effective_rows for name, share in shares.items()},
            "positive_likelihood_ratio": if_flagged,
            "negative_likelihood_ratio": if_not,
            **{name: ranking and getattr(ranking, name) for name in _OF_A_RANKING},
            "auc_interval": interval and list(interval),
            "ranked_by": ranking and ranking.measure,
            "thresholds": [found._asdict() for found in self.thresholds()],
            "calibration": [found._asdict() for found in ranking.calibration()] if ranking else [],
            "score_ranges": [one._asdict() for one in ranking.score_ranges()] if ranking else [],
        }

    def group_cells(self) -> dict[str, str]:
        shares = {name: percent(getattr(self, name).value) for name in _SHARES}
        named = {name.upper() if len(name) == 3 else name: text for name, text in shares.items()}
        return {**named, "AUC": decimals(self.auc)}

    def further_figures(self) -> list[Figure]:
        """Those that a validation asks for, beyond the four shares and the AUC."""
        if_flagged, if_not = self.likelihood_ratios
        figures = [
            ("LR+", if_flagged, 2, "a flag multiplies the odds by this"),
            ("LR-", if_not, 2, "no flag multiplies them by this"),
        ]
        if ranking := self.ranking:
            judged = "the probabilities"
            if ranking.has_unscored_rows:
                judged += f", where {ranking.measure} decides"
            figures += [
                ("Gini", ranking.gini, 3, "twice the AUC, less 1"),
                ("KS", ranking.ks, 3, "the widest gap between the two classes' scores"),
                ("Brier score", ranking.brier, 4, f"the mean squared error of {judged}"),
                ("Calibration slope", ranking.calibration_slope, 2, "under 1 is overconfident"),
                (
                    "Calibration intercept",
                    ranking.calibration_intercept,
                    2,
                    "above 0, the probabilities are too low",
                ),
            ]
        return [
            Figure(heading, decimals(value, places), [meaning])
            for heading, value, places, meaning in figures
            if value is not None
        ]

    def parts(self, full: bool) -> Iterator[str]:
        name, other = self.name, f"not {self.name}"
        cells = [f"{float(f'{getattr(self, cell):.10g}'):,.10g}" for cell in _CELLS]
        corner = "" if self.sensitivity.squares is None else "weight"
        head = (corner, f"predicted {name}", f"predicted {other}")
        yield text_table([head, (f"actual {name}", *cells[:2]), (f"actual {other}", *cells[2:])])
        figures = [getattr(self, share).figure(heading) for share, heading in _SHARES.items()]
        if self.ranking and (interval := self.ranking.auc_interval):
            remarks = [describe_interval(interval), f"ranked by {self.ranking.measure}"]
            figures.append(Figure("AUC", decimals(self.auc), remarks))
        yield format_figures([*figures, *(self.further_figures() if full else ())])
        if self.ranking:
            yield self._threshold_table(self.ranking, full)
        if self.ranking and full:
            yield _range_table(self.ranking)

    def _threshold_table(self, ranking: Ranking, full: bool) -> str:
        shown = self.shown_thresholds()
        if not shown:
            return ""
        every = [one.figures for one in shown]
        columns = {
            name: [percent(getattr(found, name)) for found in every]
            for name in ("flagged", "recall", "precision", "specificity")
        }
        if self.costs:
            columns["cost"] = [f"{found.cost:,.10g}" for found in every]
        if full and any(found.probability is not None for found in every):
            columns["at risk"] = [percent(found.probability) for found in every]
            columns["net benefit"] = [decimals(found.net_benefit) for found in every]
            columns["if all flagged"] = [decimals(t.net_benefit_of_flagging_all) for t in every]
        rows = zip((one.test for one in shown), *columns.values(), strict=True)
        head, *lines = text_table([(ranking.measure, *columns), *rows]).split("\n")
        for place, one in enumerate(shown):
            marks = {"in use": one.is_in_use, "lowest cost": one.is_cheapest}
            lines[place] += "  " + ", ".join(mark for mark, applies in marks.items() if applies)
        if self.costs:
            miss, alarm = self.costs
            missed = f"A missed {printable(self.name)}"
            lines.append(f"{missed} costs {miss:g}, and a false alarm {alarm:g}.")
        return "\n".join([head, *map(str.rstrip, lines)])


def describe_interval(interval: tuple[float, float]) -> str:
    return f"95% interval {decimals(interval[0])} to {decimals(interval[1])}"


def _range_table(ranking: Ranking) -> str:
    rows = [
        (
            spelling(low) if low == high else f"{low:.10g} to {high:.10g}",
            f"{rows:,}",
            percent(predicted),
            percent(observed),
        )
        for low, high, rows, predicted, observed in ranking.score_ranges()
    ]
    return text_table([(ranking.measure, "rows", "predicted", "observed"), *rows]) if rows else ""

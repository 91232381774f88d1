"""A card's evidence input by input: its bands, their weight of evidence, and their stability."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.engine.metrics.counts import Counts
from rulegen.engine.table.bitsets import count, union
from rulegen.engine.table.running import Run
from rulegen.language.printing.printer import format_formula, format_preconditions
from rulegen.model.conditions import names_in
from rulegen.model.rulebase import RuleBase, RuleList
from rulegen.model.statements import Rule
from rulegen.support.display import and_text, decimals, percent, printable, share_of, text_table

_NO_LINE = "(no line holds)"


class Band(NamedTuple):
    rule: str | None  # None for the rows on which none of the input's lines holds
    condition: str
    points: float | str  # or a formula
    rows: int
    event_rate: float | None
    woe: float | None  # the weight of evidence: above 0 where the positive class is scarce


@dataclass(frozen=True, eq=False)
class Bands:
    """The lines that test one input, or one combination of inputs. They add up with `+`."""

    name: str
    lines: tuple[tuple[str, str, float | str], ...]  # the first three fields of a `Band`
    # For each line, and last for all rows: the rows, and the positive and the negative weight.
    totals: NDArray[Any]
    overlap: bool  # whether two of the lines hold on one row

    def __add__(self, other: "Bands") -> "Bands":
        totals, overlap = self.totals + other.totals, self.overlap or other.overlap
        return replace(self, totals=totals, overlap=overlap)

    def _band_totals(self) -> NDArray[Any]:
        of_lines, whole = self.totals[:-1], self.totals[-1]
        rest = np.maximum(whole - of_lines.sum(axis=0), 0)
        rest[np.isclose(whole, of_lines.sum(axis=0), rtol=1e-12, atol=0)] = 0
        return np.vstack([of_lines, rest]) if rest[0] and not self.overlap else of_lines

    def _class_shares(self) -> Iterator[tuple[float, float] | None]:
        """Each band's share of the positive weight and of the negative weight."""
        rows, positives, negatives = self.totals[-1].tolist()
        for _, own_positives, own_negatives in self._band_totals().tolist():
            if not (positives and negatives and own_positives + own_negatives):
                yield None
                continue
            # A band that lacks a class would have an infinite weight of evidence.
            half_row = 0 if own_positives and own_negatives else (positives + negatives) / rows / 2
            yield (own_positives + half_row) / positives, (own_negatives + half_row) / negatives

    @property
    def bands(self) -> list[Band]:
        lines = [*self.lines, (None, _NO_LINE, 0.0)]
        return [
            Band(
                *line,
                int(rows),
                share_of(positives, positives + negatives),
                math.log(shares[1] / shares[0]) if shares else None,
            )
            for line, (rows, positives, negatives), shares in zip(
                lines, self._band_totals().tolist(), self._class_shares(), strict=False
            )
        ]

    @property
    def information_value(self) -> float | None:
        """None if the lines overlap, since they then do not divide the rows."""
        shares = [pair for pair in self._class_shares() if pair]
        return _divergence(shares) if shares and not self.overlap else None

    def to_dict(self) -> dict[str, Any]:
        bands = [band._asdict() for band in self.bands]
        return {"input": self.name, "information_value": self.information_value, "bands": bands}

    def __str__(self) -> str:
        rows = [
            (text, f"{rows:,}", percent(rate), decimals(woe), format_points(points))
            for _, text, points, rows, rate, woe in self.bands
        ]
        value = f"information value {decimals(self.information_value)}"
        heading = f"{printable(self.name)}: {'its lines overlap' if self.overlap else value}"
        return f"{heading}\n" + text_table([("band", "rows", "event rate", "WoE", "points"), *rows])


def format_points(points: float | str) -> str:
    return points if isinstance(points, str) else f"{points:+.10g}" if points else "0"


def lines_by_input(card: RuleList) -> dict[str, list[int]]:
    """The places of a sum's rules, under the names that they test."""
    places: dict[str, list[int]] = {}
    for place, rule in enumerate(card.rules):
        if names := sorted(names_in(rule.condition)):
            places.setdefault(and_text(names), []).append(place)
    return places


def overlapping_inputs(run: Run, card: RuleList) -> list[str]:
    """Those of which two lines hold on one row."""
    held = {name: run.matched[card.name][own] for name, own in lines_by_input(card).items()}
    return [n for n, bits in held.items() if count(bits).sum() > count(union(bits, run.height))]


def tabulate_bands(
    base: RuleBase,
    score: str,
    positive: str,
    rows: Counts,
    weights: Counts,
    overlapping: Sequence[str],
) -> tuple[Bands, ...]:
    """From the counts of the sum's branches, which end with those of all the rows."""
    card, tables = base.lists[score], []
    for name, places in lines_by_input(card).items():
        totals = []
        for place in (*places, -1):
            by_label = weights.decided[place]
            others = sum(n for label, n in by_label.items() if label not in (positive, None))
            labelled = rows.decided[place].total() - rows.decided[place][None]
            totals.append((labelled, by_label[positive], others))
        lines = tuple((card.labels[p], *_describe_line(base, card.rules[p])) for p in places)
        tables.append(Bands(name, lines, np.array(totals, float), name in overlapping))
    return tuple(tables)


def _describe_line(base: RuleBase, rule: Rule) -> tuple[str, float | str]:
    text, amount = " AND ".join(format_preconditions(rule.condition, base.vocabulary)), rule.outcome
    if isinstance(amount, float):
        return text, 0.0 - amount if rule.sign == "-=" else amount
    return text, f"{rule.sign[0]}({format_formula(amount)})"  # type: ignore[arg-type]


def score_tenths(scores: NDArray[Any]) -> tuple[tuple[float, int], ...]:
    """Up to ten ranges of about equal size: the upper end of each, and its rows."""
    known = scores[~np.isnan(scores)]
    if not len(known):
        return ()
    ends = np.unique(np.quantile(known, np.arange(1, 11) / 10, method="inverted_cdf").round(6))
    return tuple(zip(ends.tolist(), rows_up_to(ends.tolist(), known).tolist(), strict=True))


def rows_up_to(ends: Sequence[float], scores: NDArray[Any]) -> NDArray[Any]:
    """The rows in each range. The last one also takes the scores beyond its end."""
    places = np.searchsorted(ends[:-1], scores[~np.isnan(scores)].round(6))
    return np.bincount(places, minlength=len(ends))


class Stability(NamedTuple):
    name: str
    psi: float  # the population stability index
    by_chance: float  # its mean for two samples of these sizes from one population

    @classmethod
    def of(cls, name: str, before: Sequence[int], now: Sequence[int]) -> "Stability":
        """From the rows in each band. One that is empty in only one sample gets half a row."""
        filled = [(old, new) for old, new in zip(before, now, strict=True) if old or new]
        shares = [((old or 0.5) / sum(before), (new or 0.5) / sum(now)) for old, new in filled]
        return cls(name, _divergence(shares), (len(filled) - 1) * (1 / sum(before) + 1 / sum(now)))


def _divergence(shares: Sequence[tuple[float, float]]) -> float:
    return sum((one - other) * math.log(one / other) for one, other in shares)

"""The geometry of the plots and bars, as shares of their width and height."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from rulegen.engine.metrics.detection import Detection
from rulegen.engine.metrics.quantities import QuantityEvaluation
from rulegen.engine.metrics.ranking import Ranking, Threshold
from rulegen.reporting.tally import RuleFigures, Tally
from rulegen.support.display import percent

_MOST_POINTS = 400
_MOST_DOTS, _GRID = 1500, 200
_MOST_MARKS = 36
_MOST_TICKS = 12
_LONGEST_TICK = 10

T = TypeVar("T")
_COLOURS = 8  # as many as theme.css has
_RIVALS_SHOWN = 3
_SCALES = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2)


class Point(NamedTuple):
    x: float
    y: float
    title: str = ""


class Tick(NamedTuple):
    place: float
    label: str


class Series(NamedTuple):
    name: str  # its class in the style sheet
    points: Sequence[Point]
    style: Literal["line", "marked", "cloud"] = "line"


PERCENTS = [Tick(level / 100, f"{level}%") for level in range(0, 101, 25)]


class Plot(NamedTuple):
    series: Sequence[Series]
    x_ticks: Sequence[Tick] = PERCENTS
    y_ticks: Sequence[Tick] = PERCENTS
    guide: tuple[Point, Point] | None = None  # a dashed line to compare with


_DIAGONAL = Point(0, 0), Point(1, 1)


class Axis(NamedTuple):
    low: float
    high: float

    def place(self, number: float) -> float:
        return (number - self.low) / (self.high - self.low) if self.high > self.low else 0.5

    def ticks(self) -> list[Tick]:
        numbers = round_numbers(*self, _MOST_TICKS // 2 + 1)
        return [Tick(self.place(number), _brief(number)) for number in numbers]


def cumulative(figures: Sequence[RuleFigures], rows: int) -> Plot:
    """The list down to each rule: the share of rows that it decides, and how well."""
    decided = list(accumulate(rule.weight for rule in figures))
    correct = list(accumulate(rule.score.share.part for rule in figures))
    labelled = list(accumulate(rule.score.share.whole for rule in figures))
    size = len(figures)

    def point(place: int, share: float) -> Point:
        return Point((place + 0.5) / size, share, f"{figures[place].score.rule}: {percent(share)}")

    # The default's leap must not be smeared over the rules before it.
    places = sorted({*thin_out(range(size), _MOST_POINTS), max(size - 2, 0)})
    style: Literal["line", "marked"] = "marked" if size <= _MOST_MARKS else "line"
    coverage = [point(n, round(decided[n] / rows, 12)) for n in places]  # weights sum inexactly
    accuracy = [point(n, correct[n] / labelled[n]) for n in places if labelled[n]]
    ticks = [Tick((n + 0.5) / size, _shorten(own.score.rule)) for n, own in enumerate(figures)]
    return Plot(
        [Series("coverage", coverage, style), Series("accuracy", accuracy, style)],
        ticks if size <= _MOST_TICKS else thin_out(ticks, _MOST_TICKS // 2),
    )


def roc(found: Detection, ranking: Ranking) -> Plot:
    """The curve, and a mark for the rules as they are written."""
    curve = [Point(*rates) for rates in thin_out(ranking.roc(), _MOST_POINTS)]
    own = Point(1 - (found.specificity.value or 0), found.sensitivity.value or 0, "as written")
    return Plot([Series("recall", curve), Series("precision", [own], "marked")], guide=_DIAGONAL)


def calibration(ranking: Ranking) -> Plot:
    points = [
        Point(predicted, observed, f"{percent(observed)} of {rows:,} rows")
        for predicted, observed, rows in ranking.calibration()
    ]
    return Plot([Series("recall", points, "marked")], guide=_DIAGONAL)


def trade_off(thresholds: Sequence[Threshold], axis: Axis, chosen: float) -> Plot:
    """Recall, precision and the share flagged along a score, with a line at the chosen one."""
    shown, cut = thin_out(thresholds, _MOST_POINTS), axis.place(chosen)
    series = [
        Series(name, [Point(axis.place(t.threshold), getattr(t, name) or 0) for t in shown])
        for name in ("flagged", "precision", "recall")
    ]
    return Plot(series, axis.ticks(), PERCENTS[::2], (Point(cut, 0), Point(cut, 1)))


def predicted_against_actual(found: QuantityEvaluation) -> Plot:
    """The dots are sorted and put on a grid, so that the page holds no row's exact values."""
    assert found.actual is not None and found.predicted is not None
    pairs = np.c_[found.actual, found.predicted][~np.isnan(found.predicted)]
    axis = Axis(float(pairs.min()), float(pairs.max()))
    sample = np.random.default_rng(0).permutation(len(pairs))[:_MOST_DOTS]
    places = (map(axis.place, pair) for pair in pairs[sample].tolist())
    dots = sorted(Point(round(x * _GRID) / _GRID, round(y * _GRID) / _GRID) for x, y in places)
    return Plot([Series("recall", dots, "cloud")], axis.ticks(), axis.ticks(), _DIAGONAL)


def round_numbers(low: float, high: float, at_most: int) -> list[float]:
    """The multiples of 1, 2 or 5 times a power of ten that lie in this range."""
    if not 0 < high - low < math.inf:
        return [low]
    least = (high - low) / (at_most - 1)
    power = math.floor(math.log10(least))
    step = next(size for factor in (1, 2, 5, 10) if (size := factor * 10.0**power) >= least)
    multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
    return [round(multiple * step, -power) for multiple in multiples]


def _brief(number: float) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e4, "k")):
        if abs(number) >= size:
            return f"{number / (1e3 if letter == 'k' else size):g}{letter}"
    return f"{number:g}"


def _shorten(label: str) -> str:
    return label if len(label) <= _LONGEST_TICK else f"{label[: _LONGEST_TICK - 1]}…"


def thin_out(items: Sequence[T], at_most: int) -> list[T]:
    """Evenly spaced ones, with the first and the last."""
    places = {step * (len(items) - 1) // (at_most - 1) for step in range(at_most)}
    return [items[place] for place in sorted(places) if items]


class Segment(NamedTuple):
    """A stretch of a bar of class mix. The label None stands for all further classes."""

    label: str | None
    rows: int
    colour: str
    start: float
    width: float


class Palette:
    """A colour for each class or, where there are too many to tell apart, right and wrong."""

    def __init__(self, classes: Sequence[str]) -> None:
        is_few = len(classes) <= _COLOURS
        self.colours = {label: f"c{n}" for n, label in enumerate(classes)} if is_few else {}

    def segments(
        self, outcome: str, classes: Mapping[str, int], weights: Mapping[str, float] | None = None
    ) -> list[Segment]:
        """The rule's own class first, then the others by size."""
        ranked = sorted(classes, key=lambda label: (label != outcome, -classes[label]))
        shown = ranked if self.colours else ranked[: _RIVALS_SHOWN + 1]
        sizes = weights or classes
        total, start, segments = sum(sizes.values()), 0.0, []
        for place, label in enumerate(shown):
            colour = self.colours.get(label) or ("c0" if label == outcome else f"rival{place % 2}")
            width = sizes.get(label, 0) / total
            segments.append(Segment(label, classes[label], colour, start, width))
            start += width
        if rest := sum(classes[label] for label in ranked[len(shown) :]):
            segments.append(Segment(None, rest, "further", start, 1 - start))
        return segments


def coverage_scale(tally: Tally) -> float:
    """The share of the rows that fills a bar: less than all, where every bar would be a sliver."""
    matched = (rule.matched_weight for figures in tally.figures.values() for rule in figures)
    widest = max([0, *matched, *map(tally.undecided, tally.taken)])
    return next((scale for scale in _SCALES if widest <= scale * tally.table.height), 1)

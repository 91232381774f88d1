"""The result of evaluating rules that give a class."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple, Self, TypeAlias

from rulegen.engine.metrics.aim import Aim
from rulegen.engine.metrics.detection import Detection, Share
from rulegen.engine.metrics.ranking import Ranking
from rulegen.engine.metrics.results import Result
from rulegen.engine.table.unseen import listed
from rulegen.model.measures import wilson_interval
from rulegen.support.display import counted, percent, share_of, text_table

# Rows, or their weight, by label and prediction. The prediction None is "no decision".
Confusion: TypeAlias = Counter[tuple[str, str | None]]

_WIDEST_MATRIX = 30
_CONFUSIONS_SHOWN = 20
_RATES_SHOWN = 4


class RuleScore(NamedTuple):
    """One rule of the goal's list. A default matches the rows that reach it."""

    rule: str
    outcome: Any
    matched: int
    correct: int  # of the matched rows
    decided: int
    decided_correct: int

    @property
    def accuracy(self) -> float | None:
        """On the rows that it decided."""
        return share_of(self.decided_correct, self.decided)

    @property
    def errors(self) -> int:
        return self.decided - self.decided_correct


class ClassScore(NamedTuple):
    rows: int
    predicted: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """A row with no decision is an error, and so is one whose label the rules do not know."""

    goal: str
    classes: tuple[str, ...]  # those of the rules
    confusion: Confusion
    rules: tuple[RuleScore, ...]  # empty in a sum over different rules
    weights: Confusion | None = None
    aim: Aim = field(default_factory=Aim)
    ranking: Ranking | None = field(default=None, compare=False)  # for the aim's positive class

    def _own_sums(self, other: Self) -> dict[str, Any]:
        rules: tuple[RuleScore, ...] = ()
        if [score[:2] for score in self.rules] == [score[:2] for score in other.rules]:
            rules = tuple(
                RuleScore(*one[:2], *(a + b for a, b in zip(one[2:], two[2:], strict=True)))
                for one, two in zip(self.rules, other.rules, strict=True)
            )
        mine, theirs = self.weights, other.weights
        return {
            "classes": tuple(dict.fromkeys(self.classes + other.classes)),
            "confusion": self.confusion + other.confusion,
            "rules": rules,
            "weights": None if mine is None or theirs is None else mine + theirs,
            "ranking": self.ranking + other.ranking if self.ranking and other.ranking else None,
        }

    @property
    def rows(self) -> int:
        return self.confusion.total()

    @property
    def correct(self) -> int:
        return _agreeing(self.confusion)

    @property
    def undecided(self) -> int:
        return sum(rows for (_, outcome), rows in self.confusion.items() if outcome is None)

    @property
    def accuracy(self) -> float:
        return share_of(self.correct, self.rows) or 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """95% limits for the accuracy, if the rows are a random sample that the rules never saw."""
        return wilson_interval(self.correct, self.rows)

    @property
    def decided_accuracy(self) -> float | None:
        return share_of(self.correct, self.rows - self.undecided)

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have rows."""
        recalls = [score.recall for score in self.per_class.values() if score.recall is not None]
        return share_of(sum(recalls), len(recalls)) or 0.0

    @property
    def weighted_accuracy(self) -> float | None:
        return share_of(_agreeing(self.weights), self.weights.total()) if self.weights else None

    @property
    def commonest(self) -> tuple[str, float]:
        """The commonest label, and the accuracy of always giving it."""
        name = max(self.per_class, key=lambda name: self.per_class[name].rows)
        return name, share_of(self.per_class[name].rows, self.rows) or 0.0

    @property
    def cost(self) -> float:
        """Of all the mistakes, under the aim's costs."""
        return sum(self.aim.cost(*cell) * rows for cell, rows in self.confusion.items())

    def rate(self, name: str) -> Share:
        """The rows that are given this class."""
        return Share(self.per_class[name].predicted if name in self.per_class else 0, self.rows)

    @cached_property
    def positive(self) -> Detection | None:
        """The figures for the class to be found, if one is named."""
        name = self.aim.positive
        if name is None:
            return None
        hits, (rows, flagged, *_) = self.confusion[name, name], self.per_class[name]
        cells = hits, rows - hits, flagged - hits, self.rows - rows - flagged + hits
        others = [other for other in self.classes if other != name] or [""]
        miss = fmean(self.aim.cost(name, other) for other in others)
        alarm = fmean(self.aim.cost(other, name) for other in others)
        return Detection(name, *cells, self.ranking, miss, alarm)

    @property
    def foreign_labels(self) -> Counter[str]:
        """The labels that are not classes of the rules, with their rows."""
        known = set(self.classes)
        return Counter({c: score.rows for c, score in self.per_class.items() if c not in known})

    @cached_property
    def per_class(self) -> dict[str, ClassScore]:
        """The rules' classes, then any other labels."""
        actual: Counter[str] = Counter()
        predicted: Counter[str | None] = Counter()
        for (label, outcome), rows in self.confusion.items():
            actual[label] += rows
            predicted[outcome] += rows
        scores = {}
        for name in dict.fromkeys([*self.classes, *sorted(actual)]):
            right, rows, said = self.confusion[name, name], actual[name], predicted[name]
            shares = share_of(right, said), share_of(right, rows), share_of(2 * right, rows + said)
            scores[name] = ClassScore(rows, said, *shares)
        return scores

    def notices(self) -> list[str]:
        notices = super().notices()
        if foreign := self.foreign_labels:
            notices.append(
                f"counted as errors: {counted(foreign.total(), 'row')} with a label that is not "
                f"a class of the rules: {listed(foreign)}"
            )
        return notices

    def _own_dict(self) -> dict[str, Any]:
        return {
            "goal": self.goal,
            "rows": self.rows,
            "correct": self.correct,
            "accuracy": self.accuracy,
            "interval": list(self.interval),
            "balanced_accuracy": self.balanced_accuracy,
            "weighted_accuracy": self.weighted_accuracy,
            "undecided": self.undecided,
            "decided_accuracy": self.decided_accuracy,
            "cost": self.cost,
            "aim": [dict(zip(("aim", "met"), found[::2], strict=True)) for found in self.aims()],
            "positive": self.positive and self.positive.to_dict(),
            "rates": {name: self.rate(name).value for name in self.classes},
            "foreign_labels": dict(self.foreign_labels),
            "classes": {name: score._asdict() for name, score in self.per_class.items()},
            "confusion": {
                "actual": list(self.per_class),
                "predicted": self._outcomes(),
                "rows": self._matrix(),
            },
            "rules": [{**score._asdict(), "accuracy": score.accuracy} for score in self.rules],
        }

    def _outcomes(self) -> list[str | None]:
        return [*self.classes, None] if self.undecided else [*self.classes]

    def _matrix(self) -> list[list[int]]:
        outcomes = self._outcomes()
        return [[self.confusion[name, outcome] for outcome in outcomes] for name in self.per_class]

    def __repr__(self) -> str:
        return f"<Evaluation: accuracy {percent(self.accuracy)} on {counted(self.rows, 'row')}>"

    def _parts(self) -> Iterator[str]:
        yield self._summary()
        if self.positive:
            yield from self.positive.parts()
        if not self.positive or len(self.per_class) > 2:
            yield from (self._class_table(), self._confusions())
        yield self._rule_table()

    def _group_cells(self, whole: Self) -> dict[str, str]:
        favourable, cells = self.aim.favourable, {"accuracy": percent(self.accuracy)}
        if self.positive:
            cells |= self.positive.cells()
        if favourable is None:
            names = self.classes if len(self.classes) <= _RATES_SHOWN else ()
            return cells | {f"given {name}": percent(self.rate(name).value) for name in names}
        rate = self.rate(favourable).value
        ratio = share_of(rate, max(g.rate(favourable).value or 0 for g in whole.groups.values()))
        against = "-" if ratio is None else f"{ratio:.2f}"
        return cells | {f"given {favourable}": percent(rate), "of highest": against}

    def aims(self) -> Iterator[tuple[str, Share, bool | None]]:
        """Each limit that the rules were learned to keep, the figure here, and whether it does."""
        if point := self.aim.point:
            name = point.label
            recall = Share(self.confusion[name, name], self.per_class[name].rows)
            share = recall if point.is_recall else self.rate(name)
            is_met = None if share.value is None else point.slack(self.confusion) >= 0
            yield str(point), share, is_met

    def _summary(self) -> str:
        low, high = map(percent, self.interval)
        basis = f"{self.correct:,} of {counted(self.rows, 'row')}; 95% interval {low} to {high}"
        lines = [
            ("Accuracy", f"{percent(self.accuracy)} ({basis})"),
            ("Balanced accuracy", percent(self.balanced_accuracy)),
        ]
        if self.weights is not None:
            lines.append(("Weighted accuracy", percent(self.weighted_accuracy)))
        if self.undecided:
            rest = f"accuracy on the others {percent(self.decided_accuracy)}"
            lines.append(
                ("No decision", f"{counted(self.undecided, 'row')}, counted as errors ({rest})")
            )
        if self.aim.costs:
            each = f"{self.cost / max(self.rows, 1):.4g} a row"
            lines.append(("Cost", f"{self.cost:,.10g} ({each})"))
        if self.aim.balance:
            lines.append(("Aim", "balanced accuracy"))
        for aim, figure, is_met in self.aims():
            verdict = {True: "met", False: "MISSED", None: "no rows to judge by"}[is_met]
            lines.append(("Aim", f"{aim}: {verdict}" + f", with {figure}" * bool(figure.whole)))
        return text_table([*lines, *self._needs_line()], left=2)

    def _class_table(self) -> str:
        rows = [
            (name, f"{score.rows:,}", f"{score.predicted:,}", *map(percent, score[2:]))
            for name, score in self.per_class.items()
        ]
        return text_table([(self.goal, "rows", "predicted", "precision", "recall", "F1"), *rows])

    def _confusions(self) -> str:
        outcomes = self._outcomes()
        if len(outcomes) <= _WIDEST_MATRIX:
            head = ("actual \\ predicted", *map(_named, outcomes))
            rows = zip(self.per_class, self._matrix(), strict=True)
            return text_table([head, *((name, *(f"{n:,}" for n in row)) for name, row in rows)])
        errors = sorted((-n, a, _named(p)) for (a, p), n in self.confusion.items() if a != p)
        commonest = [
            (label, outcome, f"{-n:,}") for n, label, outcome in errors[:_CONFUSIONS_SHOWN]
        ]
        table = text_table([("actual", "predicted", "rows"), *commonest], left=2)
        return f"The commonest errors (--json has the whole matrix)\n{table}" if errors else ""

    def _rule_table(self) -> str:
        head = ("rule", "outcome", "matched", "correct", "decided", "errors", "accuracy")
        rows = [
            (
                *score[:2],
                *(f"{n:,}" for n in (*score[2:5], score.errors)),
                percent(score.accuracy),
            )
            for score in self.rules
        ]
        return text_table([head, *rows], left=2) if rows else ""


def _agreeing(confusion: Confusion) -> int:
    return sum(rows for (label, outcome), rows in confusion.items() if label == outcome)


def _named(outcome: str | None) -> str:
    return "(no decision)" if outcome is None else outcome

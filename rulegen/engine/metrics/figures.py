"""The result of evaluating rules that give a class."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple, Self, TypeAlias

from rulegen.engine.metrics.aim import Aim
from rulegen.engine.metrics.bands import Bands
from rulegen.engine.metrics.detection import Detection
from rulegen.engine.metrics.ranking import Ranking
from rulegen.engine.metrics.results import GroupedRows, Result, Share
from rulegen.engine.table.unfamiliar import format_commonest
from rulegen.support.display import (
    Figure,
    and_text,
    counted,
    format_figures,
    percent,
    share_of,
    text_table,
)

# Rows, or their weight, by label and prediction. The prediction None is "no decision".
Confusion: TypeAlias = Counter[tuple[str, str | None]]
_CellTest: TypeAlias = Callable[[str, str | None], bool]

WITHHELD = "(withheld)"  # the prediction for a row that has needs, when those abstain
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
    share: Share  # of the decided rows, or of their weight, that it has right

    @property
    def accuracy(self) -> float | None:
        """On the rows that it decided."""
        return self.share.value

    @property
    def errors(self) -> int:
        return self.decided - self.decided_correct

    def plus(self, other: "RuleScore") -> "RuleScore":
        counts = (a + b for a, b in zip(self[2:-1], other[2:-1], strict=True))
        return RuleScore._make((*self[:2], *counts, self.share.plus(other.share)))


class ClassScore(NamedTuple):
    rows: int
    predicted: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """Counts are of rows, and shares are of their weight if they have any.

    A row that no rule decides is an error, and so is one whose label the rules do not know. Rows
    that are withheld or referred are neither right nor wrong: they count only towards `rate`.
    """

    goal: str
    classes: tuple[str, ...]  # those of the rules
    confusion: Confusion
    rules: tuple[RuleScore, ...]  # empty in a sum over different rules
    weights: Confusion | None = None
    squares: Confusion | None = None  # of the weights
    aim: Aim = field(default_factory=Aim)
    referrals: frozenset[str] = frozenset()  # outcomes that the file knows to be no class
    # These two are for the aim's positive class.
    ranking: Ranking | None = field(default=None, compare=False)
    inputs: tuple[Bands, ...] = field(default=(), compare=False)  # those of a card
    grouped: GroupedRows | None = field(default=None, compare=False)  # by the confusion's cells

    def _own_sums(self, other: Self) -> dict[str, Any]:
        same_rules = [score[:2] for score in self.rules] == [score[:2] for score in other.rules]
        same_bands = [one.lines for one in self.inputs] == [one.lines for one in other.inputs]

        def add(name: str) -> Any:
            mine, theirs = getattr(self, name), getattr(other, name)
            return None if mine is None or theirs is None else mine + theirs

        return {
            **{
                name: add(name)
                for name in ("confusion", "weights", "squares", "ranking", "grouped")
            },
            "classes": tuple(dict.fromkeys(self.classes + other.classes)),
            "referrals": self.referrals | other.referrals,
            "rules": tuple(map(RuleScore.plus, self.rules, other.rules)) if same_rules else (),
            "inputs": tuple(map(Bands.__add__, self.inputs, other.inputs)) if same_bands else (),
        }

    @property
    def amounts(self) -> Confusion:
        """What the shares are shares of."""
        return self.confusion if self.weights is None else self.weights

    @cached_property
    def set_aside(self) -> frozenset[str]:
        """The outcomes that are not judged. One that is a label here, or is sought, is a class."""
        classes = {self.aim.positive, *(label for label, _ in self.confusion)}
        return self.referrals.difference(classes) | {WITHHELD}

    @cached_property
    def judged(self) -> list[tuple[str, str | None]]:
        """The cells of the confusion matrix that are right or wrong."""
        return [cell for cell in self.confusion if cell[1] not in self.set_aside]

    @property
    def referring_rules(self) -> list[int]:
        return [place for place, score in enumerate(self.rules) if score.outcome in self.set_aside]

    def _share(self, counts: _CellTest, among: list[tuple[str, str | None]]) -> Share:
        part = sum(self.amounts[cell] for cell in among if counts(*cell))
        squares = None if self.squares is None else sum(self.squares[cell] for cell in among)
        effect = self.design_effect({cell: counts(*cell) for cell in among})
        return Share(part, sum(self.amounts[cell] for cell in among), squares, effect)

    def design_effect(self, values: Mapping[tuple[str, str | None], float]) -> float:
        return self.grouped.design_effect(values) if self.grouped else 1.0

    def _rows_given(self, is_wanted: Callable[[str | None], bool]) -> int:
        return sum(rows for (_, outcome), rows in self.confusion.items() if is_wanted(outcome))

    @property
    def rows(self) -> int:
        return self.confusion.total()

    @property
    def correct(self) -> int:
        return sum(rows for cell, rows in self.confusion.items() if _agree(*cell))

    @property
    def undecided(self) -> int:
        """The rows with no outcome, the withheld among them."""
        return self._rows_given(lambda outcome: outcome in (None, WITHHELD))

    @property
    def withheld(self) -> int:
        return self._rows_given(lambda outcome: outcome == WITHHELD)

    @property
    def referred(self) -> int:
        return self._rows_given(lambda outcome: outcome in self.set_aside) - self.withheld

    @cached_property
    def share_right(self) -> Share:
        return self._share(_agree, self.judged)

    @property
    def accuracy(self) -> float:
        return self.share_right.value or 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """95% limits for the accuracy, if the rows are a random sample that the rules never saw."""
        return self.share_right.interval

    @property
    def decided_accuracy(self) -> float | None:
        return self._share(_agree, [cell for cell in self.judged if cell[1] is not None]).value

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have rows."""
        recalls = [score.recall for score in self.per_class.values() if score.recall is not None]
        return share_of(sum(recalls), len(recalls)) or 0.0

    @property
    def weighted_accuracy(self) -> float | None:
        return self.accuracy if self.weights else None

    @cached_property
    def label_amounts(self) -> Counter[str]:
        """The judged rows, or their weight, by label."""
        totals = Counter[str]()
        for cell in self.judged:
            totals[cell[0]] += self.amounts[cell]
        return totals

    @property
    def commonest(self) -> tuple[str, float]:
        """The commonest label, and the accuracy of always giving it."""
        totals = self.label_amounts
        name = max(self.per_class, key=totals.__getitem__)
        return name, share_of(totals[name], totals.total()) or 0.0

    @property
    def cost(self) -> float:
        """Of all the mistakes, under the aim's costs."""
        return sum(self.aim.cost(*cell) * self.amounts[cell] for cell in self.judged)

    @property
    def mean_cost(self) -> float:
        return share_of(self.cost, self.label_amounts.total()) or 0.0

    @property
    def cost_baseline_text(self) -> str:
        """The least that a row costs with no rules, to set beside `mean_cost`."""
        totals = self.label_amounts
        if not totals.total():
            return ""
        costs = {
            name: sum(self.aim.cost(label, name) * amount for label, amount in totals.items())
            for name in self.per_class
        }
        name = min(costs, key=costs.__getitem__)
        return f"always giving {name}: {costs[name] / totals.total():.4g}"

    def rate(self, name: str) -> Share:
        """The rows that are given this class, among all."""
        return self._share(lambda _, outcome: outcome == name, [*self.confusion])

    def recall(self, name: str) -> Share:
        return self._share(_agree, [cell for cell in self.judged if cell[0] == name])

    def detection(self, name: str) -> Detection:
        """The figures for one class against the rest."""

        def agree(label: str, outcome: str | None) -> bool:
            return (label == name) == (outcome == name)

        shares = (
            [cell for cell in self.judged if cell[0] == name],
            [cell for cell in self.judged if cell[0] != name],
            [cell for cell in self.judged if cell[1] == name],
            [cell for cell in self.judged if cell[1] != name],
        )
        sensitivity, specificity, ppv, npv = (self._share(agree, among) for among in shares)
        others = [c for c in self.classes if c != name and c not in self.set_aside] or [""]
        miss = fmean(self.aim.cost(name, other) for other in others)
        alarm = fmean(self.aim.cost(other, name) for other in others)
        ranking = self.ranking if name == self.aim.positive else None
        costs = (miss, alarm) if self.aim.costs else None
        return Detection(name, sensitivity, specificity, ppv, npv, ranking, costs)

    @cached_property
    def positive(self) -> Detection | None:
        """The figures for the class to be found, if one is named."""
        return None if self.aim.positive is None else self.detection(self.aim.positive)

    @property
    def foreign_labels(self) -> Counter[str]:
        """The labels that are not classes of the rules, with their rows."""
        known = set(self.classes)
        return Counter({c: score.rows for c, score in self.per_class.items() if c not in known})

    @cached_property
    def per_class(self) -> dict[str, ClassScore]:
        """The rules' classes, then any other labels."""
        rows, predicted, given = Counter[str](), Counter[str | None](), Counter[str | None]()
        for (label, outcome), n in self.confusion.items():
            rows[label] += n
            predicted[outcome] += n
            given[outcome] += self.amounts[label, outcome]
        scores = {}
        for name in dict.fromkeys([*self.classes, *sorted(rows)]):
            if name not in self.set_aside:
                right, own, said = self.amounts[name, name], self.label_amounts[name], given[name]
                shares = (
                    share_of(right, said),
                    share_of(right, own),
                    share_of(2 * right, own + said),
                )
                scores[name] = ClassScore(rows[name], predicted[name], *shares)
        return scores

    def aims(self) -> Iterator[tuple[str, Share, bool | None]]:
        """Each limit that the rules were learned to keep, the figure here, and whether it does.

        That is None with no rows to judge by, or without the weights that the limit is about.
        """
        if point := self.aim.point:
            name = point.label
            share = self.recall(name) if point.is_recall else self.rate(name)
            is_met = None if share.value is None else point.is_met(share.value)
            yield str(point), share, None if self._lacks_weights else is_met

    @property
    def _lacks_weights(self) -> bool:
        return self.aim.is_weighted and self.weights is None

    def notices(self) -> list[str]:
        notices = super().notices()
        if foreign := self.foreign_labels:
            notices.append(
                f"counted as errors: {counted(foreign.total(), 'row')} with a label that is not "
                f"a class of the rules: {format_commonest(foreign)}"
            )
        return notices

    def _own_dict(self) -> dict[str, Any]:
        return {
            "goal": self.goal,
            "rows": self.rows,
            "weighted": self.weights is not None,
            "effective_rows": self.share_right.effective_rows,
            "correct": self.correct,
            "accuracy": self.accuracy,
            "interval": list(self.interval),
            "balanced_accuracy": self.balanced_accuracy,
            "weighted_accuracy": self.weighted_accuracy,
            "undecided": self.undecided,
            "withheld": self.withheld,
            "referred": self.referred,
            "decided_accuracy": self.decided_accuracy,
            "cost": self.cost,
            "aim": [{"aim": aim, "met": is_met} for aim, _, is_met in self.aims()],
            "positive": self.positive and self.positive.to_dict(),
            "inputs": [bands.to_dict() for bands in self.inputs],
            "rates": {name: self.rate(name).value for name in self.classes},
            "foreign_labels": dict(self.foreign_labels),
            "classes": {name: score._asdict() for name, score in self.per_class.items()},
            "confusion": {
                "actual": list(self.per_class),
                "predicted": self.outcomes,
                "rows": self._matrix(),
            },
            "rules": [self._rule_dict(score) for score in self.rules],
        }

    def _rule_dict(self, score: RuleScore) -> dict[str, Any]:
        counts = {name: value for name, value in score._asdict().items() if name != "share"}
        return {**counts, "accuracy": None if score.outcome in self.set_aside else score.accuracy}

    @property
    def outcomes(self) -> list[str | None]:
        """The columns of the confusion matrix."""
        given = {outcome for _, outcome in self.confusion}
        return [*self.classes, *(outcome for outcome in (None, WITHHELD) if outcome in given)]

    def _matrix(self) -> list[list[int]]:
        outcomes = self.outcomes
        return [[self.confusion[name, outcome] for outcome in outcomes] for name in self.per_class]

    def __repr__(self) -> str:
        return f"<Evaluation: accuracy {percent(self.accuracy)} on {counted(self.rows, 'row')}>"

    def _parts(self, full: bool) -> Iterator[str]:
        yield format_figures([*self._leading_figures(), *self.unjudged_figures()])
        if self.positive:
            yield from self.positive.parts(full)
        if full:
            yield from map(str, self.inputs)
        if not self.positive or len(self.per_class) > 2:
            yield from (self._class_table(), self._confusions())
        yield self._rule_table()

    def _group_cells(self, whole: Self) -> dict[str, str]:
        favourable, cells = self.aim.favourable, {"accuracy": percent(self.share_right.value)}
        if self.positive:
            cells |= self.positive.group_cells()
        if favourable is None:
            few = self.classes if len(self.classes) <= _RATES_SHOWN else ()
            names = [self.positive.name] if self.positive else few
            return cells | {f"given {name}": percent(self.rate(name).value) for name in names}
        rate = self.rate(favourable).value
        ratio = share_of(rate, max(g.rate(favourable).value or 0 for g in whole.groups.values()))
        against = "-" if ratio is None else f"{ratio:.2f}"
        return cells | {f"given {favourable}": percent(rate), "of highest": against}

    def _leading_figures(self) -> Iterator[Figure]:
        """The aim's own first."""
        for aim, share, is_met in self.aims():
            verdict = "no rows to judge by"
            if is_met is not None:
                assert self.aim.point and share.value is not None
                figure = self.aim.point.text_of(share.value)
                verdict = f"{'met' if is_met else 'MISSED'}, with {figure}"
            elif share.whole:
                verdict = f"cannot be checked without the weights; {percent(share.value)} by rows"
            yield share.figure("Aim")._replace(text=f"{aim}: {verdict}")
        if self.aim.costs:
            total = f"{self.cost:,.10g} in all" if self.weights is None else "weighted"
            yield Figure("Cost", f"{self.mean_cost:.4g} a row", [total, self.cost_baseline_text])
        right = self.share_right
        basis = f"{self.correct:,} of {counted(int(right.whole), 'row')}"
        remarks = [right.basis(basis), right.interval_text]
        accuracy = Figure("Accuracy", percent(right.value), remarks if right.whole else ())
        balanced = Figure("Balanced accuracy", percent(self.balanced_accuracy))
        if self.aim.balance:
            yield from (balanced._replace(remarks=["the aim"]), accuracy)
        else:
            yield from (accuracy, balanced) if right.whole else (accuracy,)

    def unjudged_figures(self) -> Iterator[Figure]:
        """On the rows that got no class, or might have got another."""
        if rows := self.undecided - self.withheld:
            rest = f"accuracy on the others {percent(self.decided_accuracy)}"
            yield Figure("No decision", f"{counted(rows, 'row')}, counted as errors", [rest])
        if self.referred:
            names = and_text(sorted(self.set_aside - {WITHHELD}))
            text = f"{counted(self.referred, 'row')} given {names}, counted apart"
            yield Figure("Referred", text, [self._labels_given(self.set_aside - {WITHHELD})])
        if self.withheld:
            text = f"{counted(self.withheld, 'row')} with needs, counted apart"
            yield Figure("Withheld", text, [self._labels_given(frozenset([WITHHELD]))])
        else:
            yield from self._needs_figures()

    def _labels_given(self, outcomes: frozenset[str]) -> str:
        labels = Counter[str]()
        for (label, outcome), rows in self.confusion.items():
            if outcome in outcomes:
                labels[label] += rows
        counts = [f"{n:,} labelled {label}" for label, n in labels.most_common()]
        return and_text(counts, _RATES_SHOWN)

    def _class_table(self) -> str:
        rows = [
            (name, f"{score.rows:,}", f"{score.predicted:,}", *map(percent, score[2:]))
            for name, score in self.per_class.items()
        ]
        return text_table([(self.goal, "rows", "predicted", "precision", "recall", "F1"), *rows])

    def _confusions(self) -> str:
        if len(self.outcomes) <= _WIDEST_MATRIX:
            head = ("actual \\ predicted", *map(_name_outcome, self.outcomes))
            rows = zip(self.per_class, self._matrix(), strict=True)
            return text_table([head, *((name, *(f"{n:,}" for n in row)) for name, row in rows)])
        errors = [
            (label, _name_outcome(outcome), f"{self.confusion[label, outcome]:,}")
            for label, outcome in self.commonest_errors()[:_CONFUSIONS_SHOWN]
        ]
        table = text_table([("actual", "predicted", "rows"), *errors], left=2)
        return f"The commonest errors (--json has the whole matrix)\n{table}" if errors else ""

    def commonest_errors(self) -> list[tuple[str, str | None]]:
        errors = (cell for cell in self.judged if not _agree(*cell))
        return sorted(errors, key=lambda cell: (-self.confusion[cell], cell[1] is None, cell))

    def _rule_table(self) -> str:
        accuracy = "accuracy" if self.weights is None else "weighted accuracy"
        head = ("rule", "outcome", "matched", "correct", "decided", "errors", accuracy)
        rows = []
        for score in self.rules:
            figures = [f"{score.errors:,}", percent(score.accuracy)]
            if score.outcome in self.set_aside:
                figures = ["-", "-"]
            rows.append((*score[:2], *(f"{n:,}" for n in score[2:5]), *figures))
        return text_table([head, *rows], left=2) if rows else ""


def _agree(label: str, outcome: str | None) -> bool:
    return label == outcome


def _name_outcome(outcome: str | None) -> str:
    return "(no decision)" if outcome is None else outcome

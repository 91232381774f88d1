"""`check --data`: the rules counted on a table, and what has shifted since they were measured."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulegen.analysis.check.findings import Finding, finding_about
from rulegen.analysis.check.names import SourceText, Uses, meant_by, slip_of, uses_in
from rulegen.analysis.results import plain
from rulegen.data.encoded import EncodedTable, is_blank, is_training_table
from rulegen.engine.metrics.aim import referrals_of
from rulegen.engine.metrics.bands import Stability, lines_by_input, overlapping_inputs, rows_up_to
from rulegen.engine.metrics.counts import branch_counts
from rulegen.engine.metrics.results import GroupedRows
from rulegen.engine.table.bitsets import count, pack_mask, union, unpack_mask
from rulegen.engine.table.running import Run, outcome_codes, runs
from rulegen.engine.table.unfamiliar import format_commonest
from rulegen.language.printing.printer import format_formula
from rulegen.model.measures import Measures
from rulegen.model.rulebase import RuleBase, RuleList
from rulegen.model.stamps import Freshness, freshness, stamp_of_sum
from rulegen.plan.lowering import lower_rules
from rulegen.plan.scorecard import scorecard
from rulegen.plan.steps import FirstMatch
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import nearest
from rulegen.support.display import counted, decimals, percent, share_of, text_table

# Whether a table is the one that LEARNED records. A different one may still share rows with it.
Familiarity: TypeAlias = Literal["same", "different", "unknown"]

_RULE_HEADS = ("rule", "concludes", "matched", "decided", "share", "stored", "right", "stored")
_INPUT_HEADS = ("input", "missing", "stored", "unseen")
_UNWEIGHTED = "These figures count rows, not weights, so compare tables that were sampled alike."
_percent = partial(percent, absent="")


@dataclass(frozen=True, slots=True)
class RuleUsage:
    concludes: str
    rule: str
    outcome: str
    matched: int
    decided: int
    firing_rate: float | None  # its share of the rows that its list decided
    stored_firing_rate: float | None
    accuracy: float | None  # on its matched rows, if there are labels
    stored_accuracy: float | None
    sign: str = "="

    def cells(self) -> tuple[str, ...]:
        counts = f"{self.matched:,}", f"{self.decided:,}"
        stored = None if self.accuracy is None else self.stored_accuracy
        shares = map(_percent, (self.firing_rate, self.stored_firing_rate, self.accuracy, stored))
        return self.rule, f"{self.concludes} {self.sign} {self.outcome}", *counts, *shares


@dataclass(frozen=True, slots=True)
class InputUsage:
    name: str
    missing_rate: float
    stored_missing_rate: float | None
    unseen: dict[str, int]

    def cells(self) -> tuple[str, ...]:
        shares = map(_percent, (self.missing_rate, self.stored_missing_rate))
        return self.name, *shares, f"{sum(self.unseen.values()):,}"


@dataclass(frozen=True, slots=True)
class Usage:
    rows: int
    rules: tuple[RuleUsage, ...]
    inputs: tuple[InputUsage, ...]
    familiarity: Familiarity
    is_counted_here: bool  # a recount on these rows gives every stored count again
    stability: tuple[Stability, ...] = ()  # of a card's score, and then of its inputs
    left_out: int = 0  # rows with no label, if the others are those that the file was counted on
    has_weights: bool = False  # whether the file was learned with them

    def __str__(self) -> str:
        rules = _table(_RULE_HEADS, [rule.cells() for rule in self.rules], left=2)
        inputs = _table(_INPUT_HEADS, [found.cells() for found in self.inputs], left=1)
        indices = [(name, decimals(psi), decimals(usual)) for name, psi, usual in self.stability]
        stability = _table(("stability of", "PSI", "by chance"), indices, left=1)
        caveat = _UNWEIGHTED if self.has_weights else ""
        heading = f"On {counted(self.rows, 'row')}"
        if self.left_out:
            heading += (
                f", without the {self.left_out:,} that have no label, as when it was measured"
            )
            if any(found.unseen for found in self.inputs):
                inputs += "\n`unseen` also counts the rows that have no label."
        return "\n\n".join(filter(None, [f"{heading}:", rules, inputs, stability, caveat]))

    def to_dict(self) -> dict[str, Any]:
        own = {"counted_here": self.is_counted_here, "rules": self.rules, "inputs": self.inputs}
        rows = {"rows": self.rows, "left_out": self.left_out, "training_rows": self.familiarity}
        return plain({**rows, **own, "stability": [one._asdict() for one in self.stability]})


def _table(heads: tuple[str, ...], rows: Sequence[tuple[str, ...]], left: int) -> str:
    """A table without its empty columns."""
    columns = [column for column in zip(heads, *rows, strict=True) if any(column[1:])]
    return text_table(zip(*columns, strict=True), left=left)


_ABOUT_MATCHES = ("never-true", "never-fires", "redundant-rule", "overlap", "band-overlap")
_APART = 2  # the mark of a row that a share is not about


class Row(NamedTuple):
    """One rule or default. A rule that adds "decides" every row that it matches."""

    stored: Measures
    state: Freshness
    counted: Measures  # on all the rows
    labelled: Measures  # on those with a label, as brackets are; `correct` only for the goal

    @property
    def is_as_stored(self) -> bool:
        figures = ("matched", "correct", "decided")
        pairs = ((getattr(self.stored, f), getattr(self.labelled, f)) for f in figures)
        return all(None in pair or pair[0] == pair[1] for pair in pairs)


class CountedList(NamedTuple):
    source: RuleList
    rows: list[Row]
    total: int  # the rows that the list decides
    stored_total: int | None


class Recount:
    """One run of the rules. The table has labels if it has the goal's column."""

    def __init__(
        self, base: RuleBase, table: EncodedTable, findings: Sequence[Finding], groups: Array | None
    ) -> None:
        self.base, self.table, self._findings, self._groups = base, table, findings, groups
        self._runs: list[Run] = []  # kept only if there are groups
        self._labels = table.values.get(base.sole_goal or "")
        self._has_label = (
            np.ones(table.height, np.bool_) if self._labels is None else ~is_blank(self._labels)
        )
        lists = [found for found in base.chain if not found.let]
        totalled = (_stored_total(found) for found in reversed(lists))
        self.stored_rows = next(filter(None, totalled), None)  # of the table that was measured
        self._rows_concerned = Counter[int]()  # by the place of a finding
        counts: dict[str, Any] = dict.fromkeys((found.name for found in lists), 0)
        card = scorecard(base)
        self._card = card = card if card and card.score in counts else None
        self._scores: list[NDArray[Any]] = []
        self._overlapping: set[str] = set()
        for run in runs(lower_rules(base), table):
            if groups is not None:
                self._runs.append(run)
            if card:
                self._scores.append(run.values(card.score))
                self._overlapping.update(overlapping_inputs(run, base.lists[card.score]))
            for found in lists:
                counts[found.name] += self._count_rules(run, found)
            for place, finding in enumerate(findings):
                if finding.code in _ABOUT_MATCHES and finding.name in counts:
                    self._rows_concerned[place] += self._count_concerned(run, finding)
        self.lists = {found.name: self._list(found, counts[found.name]) for found in lists}

    def _has_classes(self, name: str) -> bool:
        if self.base.lists[name].formulas:  # of a copy, no rule says what class it gives
            return False
        is_class = name == self.base.sole_goal and self.base.columns[name].kind == "category"
        return is_class and self._labels is not None

    def _count_rules(self, run: Run, found: RuleList) -> NDArray[np.int64]:
        """For each rule: matched and decided on all rows, the same on labelled rows, correct."""
        name, size = found.name, len(found.deciders)
        counts = []
        for rows in (np.ones(run.height, np.bool_), self._has_label[run.rows]):
            matched = decided = count(run.matched[name] & pack_mask(rows))
            if name in run.taken:
                decided = np.bincount(run.taken[name][rows], minlength=size + 1)[:-1]
            if found.default:
                matched[-1] = decided[-1]  # a default matches the rows that reach it
            counts += [matched, decided]
        correct = branch_counts(run, name).correct if self._has_classes(name) else [0] * size
        return np.array([*counts, correct], np.int64).T

    def _count_concerned(self, run: Run, finding: Finding) -> int:
        """The rows that a finding's rule matches; for an overlap, along with a related rule."""
        name = str(finding.name)
        matched = dict(zip(self.base.lists[name].labels, run.matched[name], strict=True))
        rows = matched[str(finding.rule)]
        if finding.code in ("overlap", "band-overlap"):
            rows = rows & union((matched[label] for label in finding.related), run.height)
        return int(count(rows))

    def _list(self, found: RuleList, counts: NDArray[np.int64]) -> CountedList:
        rows = []
        for decider, state, own in zip(found.deciders, freshness(found), counts, strict=True):
            matched, decided, labelled_matched, labelled_decided, correct = own.tolist()
            labelled = Measures(
                matched=labelled_matched,
                correct=correct if self._has_classes(found.name) else None,
                decided=labelled_decided,
            )
            counted = Measures(matched=matched, decided=decided)
            rows.append(Row(decider.measures or Measures(), state, counted, labelled))
        if found.adds:
            return CountedList(found, rows, self.table.height, self.stored_rows)
        return CountedList(found, rows, int(counts[:, 1].sum()), _stored_total(found))

    def _is_as_stored(self) -> bool:
        """Whether there are stored counts, and this table gives every one of them again."""
        rows = [row for found in self.lists.values() for row in found.rows]
        return any(row.stored.matched for row in rows) and all(row.is_as_stored for row in rows)

    def usage(self) -> Usage:
        figures = tuple(self._rule_usages()), tuple(self.input_usages())
        about_rows = self._familiarity(), self._is_as_stored()
        stability, has_weights = tuple(self._stabilities()), bool(self.base.learned.get("weight"))
        return Usage(self.table.height, *figures, *about_rows, stability, has_weights=has_weights)

    def as_measured(self) -> "Recount":
        """Brackets count only labelled rows, so the very table that they are from has no drift."""
        if self._has_label.all() or not self._is_as_stored():
            return self
        rows = np.flatnonzero(self._has_label)
        groups = None if self._groups is None else self._groups[rows]
        return Recount(self.base, self.table.take(rows), self._findings, groups)

    def design_effect(self, marks: Callable[[Run], Array]) -> float:
        """Of the share of the rows that are marked 1, among those that are marked 0 or 1."""
        if self._groups is None or not self._runs:
            return 1.0
        # A share of none or all goes by how far a group's rows end at the same rule.
        names = [*self._runs[0].taken]
        ends = [run.taken[names[-1]] if names else np.zeros(run.height, int) for run in self._runs]
        rules, given = np.concatenate(ends), np.concatenate([*map(marks, self._runs)])
        places = range(int(rules.max(initial=0)) + 1)
        grouped = GroupedRows.of(self._groups, None, (rules, places), (given, range(_APART + 1)))
        return grouped.design_effect({(place, mark): mark for place in places for mark in (0, 1)})

    def marks(self, figure: str, name: str, place: int, run: Run) -> Array:
        """For `design_effect`: the rows that a rule has `matched`, `decided` or got `correct`."""
        rows = unpack_mask(run.matched[name][place], run.height)
        if name in run.taken and (figure == "decided" or place >= len(self.base.lists[name].rules)):
            rows = run.taken[name] == place
        step = run.plan.steps[name]
        if figure != "correct" or self._labels is None or not isinstance(step, FirstMatch):
            return rows
        code = outcome_codes(step, self.table.columns[name])[place]
        return np.where(rows & self._has_label[run.rows], self._labels[run.rows] == code, _APART)

    def _stabilities(self) -> Iterator[Stability]:
        """Where the stored counts are of the lines as they are now."""
        if self._card is None:
            return
        card, rows, total, stored_total = self.lists[self._card.score]
        declared = self.base.declarations.get(card.name)
        if declared and declared.up_to and declared.stamp in (None, stamp_of_sum(card)):
            ends, before = zip(*declared.up_to, strict=True)
            now = rows_up_to(ends, np.concatenate(self._scores)).tolist()
            if any(before) and any(now):
                yield Stability.of(card.name, before, now)
        for name, places in lines_by_input(card).items():
            lines = [rows[place] for place in places]
            is_counted = all(n.stored.matched is not None and n.state != "edited" for n in lines)
            then, now = [n.stored.matched or 0 for n in lines], [n.counted.matched for n in lines]
            divides_rows = name not in self._overlapping and sum(then) <= (stored_total or 0)
            if is_counted and divides_rows and stored_total:
                # The rows on which no line holds are one more band.
                yield Stability.of(
                    name, [*then, stored_total - sum(then)], [*now, total - sum(now)]
                )

    def _familiarity(self) -> Familiarity:
        if self._labels is None or "hash" not in self.base.learned:
            return "unknown"
        weights = self.table.values.get(str(self.base.learned.get("weight")))
        if is_training_table(self.base, self.table, weights):
            return "same"
        # The hash is of the columns that the rules used, and an edit may have changed which.
        rules = (row for found in self.lists.values() for row in found.rows)
        is_unedited = all(row.state == "fresh" for row in rules)
        rows = str(np.count_nonzero(self._has_label))
        return "different" if is_unedited or self.base.learned.get("rows") != rows else "unknown"

    def _rule_usages(self) -> Iterator[RuleUsage]:
        goal = self.base.sole_goal
        referred = referrals_of(self.base, self.table) if goal and self._has_classes(goal) else ()
        for found, rows, total, stored_total in self.lists.values():
            for label, decider, row in zip(found.labels, found.deciders, rows, strict=True):
                outcome = decider.outcome
                correct = None if outcome in referred else row.labelled.correct
                yield RuleUsage(
                    concludes=found.name,
                    rule=label,
                    outcome=outcome if isinstance(outcome, str) else format_formula(outcome),
                    matched=row.counted.matched or 0,
                    decided=row.counted.decided or 0,
                    firing_rate=share_of(row.counted.decided, total),
                    stored_firing_rate=share_of(row.stored.decided, stored_total),
                    accuracy=share_of(correct, row.labelled.matched),
                    stored_accuracy=share_of(row.stored.correct, row.stored.matched),
                    sign=decider.sign,
                )

    def input_usages(self) -> Iterator[InputUsage]:
        for name in self.base.inputs:
            values, declared = self.table.values[name], self.base.declarations.get(name)
            stored = declared.missing_rate if declared else None
            if declared and stored is None and self.stored_rows:
                stored = 0.0  # a measured file leaves out a rate of zero
            unseen = dict(self.table.unseen.get(name, {}))
            yield InputUsage(name, float(is_blank(values).mean()), stored, unseen)

    def findings_with_rows(self) -> Iterator[Finding]:
        """The findings about logic, each with the number of rows that it concerns."""
        for place, finding in enumerate(self._findings):
            rows = self._rows_concerned.get(place)
            if finding.code == "gap" and finding.name in self.lists:
                rows = self.table.height - self.lists[finding.name].total
            yield replace(finding, rows=rows)


def _stored_total(found: RuleList) -> int | None:
    """The rows that the list decided when it was measured, if its brackets can tell."""
    counts = [d.measures.decided if d.measures else None for d in found.deciders]
    if found.adds:
        return counts[-1] if found.default else None
    if counts.count(None) * 2 > len(counts) or (found.default and counts[-1] is None):
        return None  # a few unmeasured rules are later additions, which took no rows then
    return sum(filter(None, counts))


# A share has shifted if chance cannot explain the change and it is large enough to matter.
_STANDARD_ERRORS = 4
_LEAST_CHANGE = 0.2  # of the share or of the rest, whichever is smaller
_LEAST_MISSING_CHANGE = 0.01


def drift_findings(recount: Recount) -> Iterator[Finding]:
    affected: set[str] = set()  # the names whose values an edit may have changed
    for found in recount.base.chain:
        counted, follows_edit = recount.lists.get(found.name), not affected.isdisjoint(found.uses)
        if counted and not follows_edit:
            yield from _rule_findings(recount, counted)
        if follows_edit or (
            counted and any(row.state in ("edited", "moved") for row in counted.rows)
        ):
            affected.add(found.name)
    for usage in recount.input_usages():
        yield from _missing_rate(recount, usage)


def _rule_findings(recount: Recount, counted: CountedList) -> Iterator[Finding]:
    found, rows, total, stored_total = counted
    for place, (then, state, now, score) in enumerate(rows):
        warn = partial(finding_about, found, place)
        matched, decided, correct = (
            partial(_shift, recount, partial(recount.marks, figure, found.name, place))
            for figure in ("matched", "decided", "correct")
        )
        # What an edit changed says nothing about the rows.
        is_rule, is_in_place = place < len(found.rules), state in ("fresh", "unstamped")
        is_unedited = state != "edited" if is_rule else is_in_place
        # A rule that was only moved matches the same rows, so a shift in those is the data's.
        matches_shifted = matched(then.matched, stored_total, now.matched, total)
        is_comparable = is_in_place or (is_unedited and matches_shifted)
        verb = "holds on" if found.adds else "decides"
        if is_comparable and (shift := decided(then.decided, stored_total, now.decided, total)):
            help = "the population has changed, or a column is coded differently"
            yield warn("firing-rate", f"{verb} {shift}", help, rows=now.decided)
        elif not now.decided and is_rule and not (found.adds and then.matched == 0):
            # A card has a line for blanks though no row ever had one.
            yield warn("no-rows", f"{verb} no row of the data", None, severity="note")
        shift = correct(then.correct, then.matched, score.correct, score.matched, only_falls=True)
        if shift and is_unedited:
            help = "`rulegen revise` updates the rules from new data"
            yield warn("accuracy-drop", f"is right on {shift}", help, rows=score.matched)


def _missing_rate(recount: Recount, usage: InputUsage) -> Iterator[Finding]:
    name, stored, height = usage.name, usage.stored_missing_rate, recount.table.height
    if stored is None or abs(stored - usage.missing_rate) < _LEAST_MISSING_CHANGE:
        return
    stored_rows, missing = recount.stored_rows or height, round(usage.missing_rate * height)
    blanks, counts = is_blank(recount.table.values[name]), (stored_rows, missing, height)
    if shift := _shift(recount, lambda run: blanks[run.rows], stored * stored_rows, *counts):
        message, span = f"{name!r} is missing in {shift}", recount.base.declarations[name].span
        help = "a comparison with a missing value is never true"
        yield Finding("missing-rate", message, span, help, "warning", name, rows=missing)


def _shift(
    recount: Recount,
    marks: Callable[[Run], Array],
    old_part: float | None,
    old_rows: int | None,
    part: int | None,
    rows: int | None,
    only_falls: bool = False,
) -> str | None:
    """The two shares in words, if they differ by the two-proportion z-test and by enough."""
    if old_part is None or part is None or not old_rows or not rows:
        return None
    old, new, pooled = old_part / old_rows, part / rows, (old_part + part) / (old_rows + rows)
    if only_falls and new > old:
        return None
    # Yates's correction, for without it a single row of a small table would pass for a shift.
    change = abs(new - old) - (1 / old_rows + 1 / rows) / 2
    error = math.sqrt(pooled * (1 - pooled) * (1 / old_rows + 1 / rows))
    is_few = abs(part - old * rows) < _STANDARD_ERRORS
    if is_few or change <= max(_STANDARD_ERRORS * error, _LEAST_CHANGE * min(old, 1 - old)):
        return None
    # The file does not say how alike the rows of its groups were, so these stand for both tables.
    if change <= _STANDARD_ERRORS * error * math.sqrt(recount.design_effect(marks)):
        return None
    return f"{percent(new)} of {rows:,} rows, against {percent(old)} when measured"


_MOST_ABSENT = 20  # for one input; with more, the table is merely a small one
_COMMONEST = 2000  # of the table's values, among which to look for the one that was meant


class Dataset(Protocol):
    """A table as the user has it."""

    def headers(self, names: Sequence[str]) -> dict[str, str]: ...

    def commonest(self, name: str, at_most: int) -> list[str]: ...

    def weights_for(self, base: RuleBase) -> Any: ...

    def groups_for(self, base: RuleBase) -> Any: ...


def value_findings(
    base: RuleBase, table: EncodedTable, dataset: Dataset | None, source: SourceText
) -> Iterator[Finding]:
    uses = uses_in(base)[1]
    for name, column in base.inputs.items():
        # A declared set vouches for its values, and so does a boolean.
        if column.kind == "text" and not column.is_boolean:
            yield from _absent_values(name, uses[name], table, dataset, source)
    for name, unseen in table.unseen.items():
        if unseen:
            yield _new_category(base, name, Counter(unseen))


def _absent_values(
    name: str, uses: Uses, table: EncodedTable, dataset: Dataset | None, source: SourceText
) -> Iterator[Finding]:
    categories = table.columns[name].categories
    present = {categories[code] for code in np.unique(table.values[name]).tolist() if code >= 0}
    absent = [value for value in uses if value not in present]
    if not 0 < len(absent) <= _MOST_ABSENT:
        return
    found = dataset.commonest(dataset.headers([name])[name], _COMMONEST) if dataset else [*present]
    for value in absent:
        slip = slip_of(value, found)
        meant = slip or nearest(value, (other for other in found if other not in uses))
        message, help = (
            f"no row of the data has {value!r} in {name!r}",
            meant and f"did you mean {meant!r}?",
        )
        for span in uses[value] if slip else uses[value][:1]:
            finding = Finding(
                "absent-value", message, span, help, "warning" if slip else "note", name
            )
            yield source.with_value_fix(finding, value, meant)


def _new_category(base: RuleBase, name: str, unseen: Counter[str]) -> Finding:
    help = "they are unknown to every comparison; declare them if they are real"
    if base.columns[name].kind == "text":
        help = "they differ from every value that a rule names; list them if they are real"
    if name in base.lists:
        help = "no rule can be right on those rows"
    commonest = unseen.most_common(1)[0][0][:100]
    if close := meant_by(commonest, base.columns[name].categories):
        help = f"is {commonest!r} meant to be {close!r}? If not, {help}"
    message, declared = (
        f"{name!r} has values outside its categories: {format_commonest(unseen)}",
        base.declarations.get(name),
    )
    span = declared.span if declared else None
    return Finding("new-category", message, span, help, "warning", name, rows=unseen.total())

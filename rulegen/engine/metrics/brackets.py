"""From counts to the brackets of a rule file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rulegen.data.encoded import EncodedTable, is_blank
from rulegen.engine.metrics.bands import score_tenths
from rulegen.engine.metrics.counts import (
    OTHER_LABELS,
    Counts,
    keep_labelled,
    step_counts,
    totals,
)
from rulegen.engine.table.running import runs
from rulegen.engine.table.unfamiliar import usual_range, without_codes
from rulegen.model.measures import PLACES, Measures, smoothed
from rulegen.model.rulebase import RuleBase
from rulegen.model.stamps import referrals, stamp_of_sum, stamps
from rulegen.model.statements import (
    Declaration,
    Default,
    Rule,
    Statement,
    conclusions,
    counted_name,
)
from rulegen.plan.lowering import lower_rules
from rulegen.plan.scorecard import scorecard

_WEIGHT_PLACES = 3  # of a row


def measure_brackets(
    base: RuleBase, table: EncodedTable, weights: NDArray[Any] | None = None
) -> RuleBase:
    """The rule base with the brackets of its inputs and rules counted on the table.

    Rows without a label take no part. Weights give `weighted` and `weights`, at any scale.
    """
    if base.sole_goal in table.values:
        table, weights = keep_labelled(table, base.goal, weights)
    if weights is not None:
        weights = weights * (len(weights) / weights.sum()) if weights.any() else None
    card, parts, scores = scorecard(base), [], dict[str, NDArray[Any]]()
    for run in runs(lower_rules(base), table):
        parts.append((step_counts(run), {} if weights is None else step_counts(run, weights)))
        if card and card.score in run.plan.steps:
            scores[card.score] = np.r_[scores.get(card.score, []), run.values(card.score)]
    rows, weight = map(totals, zip(*parts, strict=True))
    return measure_inputs(with_brackets(with_score_ranges(base, scores), rows, weight), table)


def measure_inputs(base: RuleBase, table: EncodedTable) -> RuleBase:
    """The rule base with the share of blanks and the range of each declared input."""
    declared = {name: table.values[name] for name in base.declarations if name in table.values}
    missing = {name: np.count_nonzero(is_blank(cells)) for name, cells in declared.items()}
    numbers = (name for name in declared if base.columns[name].kind == "number")
    ranges = {name: usual_range(without_codes(base, name, declared[name])) for name in numbers}
    return with_missing_rates(base, missing, table.height, ranges)


def with_brackets(
    base: RuleBase, rows: Mapping[str, Counts], weights: Mapping[str, Counts] | None = None
) -> RuleBase:
    """The rule base with new brackets for the steps that were counted.

    In `weights`, `matched` and `correct` are on a scale where the mean row weighs 1. `decided` has
    the rows' own weights, at any scale, or is left out: an aim must not move a confidence.
    """
    brackets = {name: _brackets(base, name, rows[name], (weights or {}).get(name)) for name in rows}
    if (card := scorecard(base)) and card.score in rows:
        brackets[card.score] = _with_positives(
            brackets[card.score], rows[card.score], card.positive
        )
    return _without_referral_accuracies(_with_measures(base, brackets))


def _without_referral_accuracies(base: RuleBase) -> RuleBase:
    """The rows that a rule refers are neither right nor wrong."""
    deciders = (s for s in base.statements if isinstance(s, Rule | Default))
    never_right = [s for s in deciders if s.measures and s.measures.correct == 0]
    referred = referrals(base) if never_right and base.sole_goal else ()
    referring = [s for s in never_right if s.outcome in referred and s.concludes == base.goal]
    if not referring:
        return base

    def strip(s: Statement) -> Statement:
        if not (isinstance(s, Rule | Default) and s.measures and s in referring):
            return s
        return replace(s, measures=replace(s.measures.with_merit("smoothed", None), correct=None))

    return base.with_statements(map(strip, base.statements))


def with_accuracies(
    base: RuleBase,
    accuracies: Iterable[float | None],
    word: Literal["validation", "weighted"] = "validation",
) -> RuleBase:
    """The rule base with these figures, which the counts do not give, for the goal's rules."""
    brackets = (
        (decider.measures or Measures()).with_merit(word, accuracy)
        for decider, accuracy in zip(base.lists[base.goal].deciders, accuracies, strict=True)
    )
    return _with_measures(base, {base.goal: brackets})


def with_missing_rates(
    base: RuleBase,
    missing: Mapping[str, Any],
    rows: int,
    ranges: Mapping[str, tuple[float, float] | None] | None = None,
) -> RuleBase:
    """`missing` has the number of blanks in each input that was looked at."""

    def add_rate(statement: Statement) -> Statement:
        if not isinstance(statement, Declaration):
            return statement
        name = statement.column.name
        if statement.role != "INPUT" or name not in missing:
            return statement
        # A rate too small to show still tells a monitor that the value can be missing.
        blanks = int(missing[name])
        rate = max(round(blanks / rows, PLACES), 10.0**-PLACES) if blanks else None
        low, high = (ranges or {}).get(name) or (statement.low, statement.high)
        return replace(statement, missing_rate=rate, low=low, high=high)

    return base.with_statements(map(add_rate, base.statements))


def with_score_ranges(base: RuleBase, scores: Mapping[str, NDArray[Any]]) -> RuleBase:
    """On the OUTPUT of each of these sums, for its stability index. Any others lose theirs."""

    def record(statement: Statement) -> Statement:
        if not isinstance(statement, Declaration):
            return statement
        if (name := statement.column.name) not in scores:
            has_range = statement.up_to or statement.stamp
            return replace(statement, up_to=(), stamp=None) if has_range else statement
        stamp = stamp_of_sum(base.lists[name])
        return replace(statement, up_to=score_tenths(scores[name]), stamp=stamp)

    return base.with_statements(map(record, base.statements))


def _with_measures(base: RuleBase, brackets: Mapping[str, Iterable[Measures]]) -> RuleBase:
    listed = {name: list(found) for name, found in brackets.items()}
    in_order = {name: iter(found) for name, found in listed.items()}

    def remeasure(statement: Statement) -> Statement:
        if not isinstance(statement, Rule | Default):
            return statement
        own = {
            name: listed[name][-1] if isinstance(statement, Default) else next(in_order[name])
            for name, _, _ in conclusions(statement)
            if name in listed
        }
        bracket = own.get(counted_name(statement, base.target))
        return replace(statement, measures=bracket) if bracket else statement

    return base.with_statements(map(remeasure, base.statements))


def _with_positives(brackets: Iterable[Measures], rows: Counts, label: str) -> Iterator[Measures]:
    is_labelled = not any(None in by_label for by_label in rows.decided)
    for bracket, by_label in zip(brackets, rows.decided, strict=False):
        yield replace(bracket, positive=by_label[label]) if is_labelled else bracket


def _brackets(base: RuleBase, name: str, rows: Counts, weight: Counts | None) -> Iterator[Measures]:
    """A sum, a list, or rules whose rows have no labels get only `matched` and `decided`."""
    seen = {label for found in rows.decided for label in found}
    labels = list(base.columns[name].categories)
    is_unlabelled = seen == {None} or base.columns[name].kind != "category"
    if name not in base.declarations:
        labels += sorted(c for c in seen.difference(labels, [OTHER_LABELS]) if c is not None)
    rank: dict[str | None, int] = {label: place for place, label in enumerate(labels)}
    for place, stamp in enumerate(stamps(base.lists[name])):
        matched, correct, by_label = rows.matched[place], rows.correct[place], rows.decided[place]
        if is_unlabelled:
            yield Measures(matched=matched, decided=by_label.total(), stamp=stamp)
            continue
        present = sorted(rank[label] for label in by_label if label in rank and by_label[label])
        classes = tuple((labels[at], by_label[labels[at]]) for at in present)
        if by_label.total() == matched and (correct == matched or len(labels) == 2):
            classes = ()
        counts = Measures(None, matched, correct, by_label.total(), classes, stamp)
        if weight and weight.decided:
            by_weight = _share_rows(by_label.total(), weight.decided[place], labels)
            counts = replace(counts, weights=by_weight)
        if weight:
            share = smoothed(weight.correct[place], weight.matched[place])
            yield counts.with_merit("weighted", share)
        else:
            yield counts.with_merit("smoothed", smoothed(correct, matched))


def _share_rows(
    rows: int, weight: Counter[str | None], labels: list[str]
) -> tuple[tuple[str, float], ...]:
    """So many rows, shared among the classes by weight. A light row is still evidence."""
    found = {label: weight[label] for label in labels}
    found[OTHER_LABELS] = sum(part for label, part in weight.items() if label not in labels)
    shares = ((label, float(part / weight.total())) for label, part in found.items() if part)
    return tuple((label, round(share * rows, _WEIGHT_PLACES)) for label, share in shares)

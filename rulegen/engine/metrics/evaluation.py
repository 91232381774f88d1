"""Comparing what rules decide with a table's labels, a batch at a time."""

import operator
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.data.binding import bind
from rulegen.data.cells import Cells, RowNumbers, find_columns, name_key
from rulegen.data.encoded import MISSING, OTHER, EncodedTable, is_blank
from rulegen.data.options import ReadOptions, Source
from rulegen.data.tables import open_batches
from rulegen.engine.metrics.aim import Aim, referrals_of
from rulegen.engine.metrics.bands import Bands, overlapping_inputs, tabulate_bands
from rulegen.engine.metrics.counts import (
    OTHER_LABELS,
    Counts,
    branch_counts,
    decided_counts,
    keep_labelled,
)
from rulegen.engine.metrics.figures import WITHHELD, Confusion, Evaluation, RuleScore
from rulegen.engine.metrics.quantities import QuantityEvaluation
from rulegen.engine.metrics.ranking import rank_rows
from rulegen.engine.metrics.results import GroupedRows, Share
from rulegen.engine.record.runtime import abstains
from rulegen.engine.table.probabilities import Likelihood
from rulegen.engine.table.running import Run, Runner
from rulegen.engine.table.unfamiliar import Outliers, Unseen
from rulegen.language.printing.printer import format_formula
from rulegen.model.columns import Column
from rulegen.model.formulas import Call, Name
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import folded
from rulegen.plan.lowering import lower_rules
from rulegen.plan.steps import Collection, FirstMatch, Plan, Sum
from rulegen.support.diagnostics import DataError, RulegenError

MAX_FOREIGN_LABELS = 1000
_MOST_WEIGHT = 1e100  # sums of weights are squared, for the effective number of rows
_NAME_THE_LABELS = "name the column of labels with --target (target= in Python)"


def evaluate_source(
    base: RuleBase,
    source: Source,
    options: ReadOptions,
    aim: Aim,
    target: str | None = None,
    weight: str | None = None,
    by: str | None = None,
    on_missing: str = "default",
) -> Evaluation | QuantityEvaluation:
    """Without `weight`, the column that the rules were learned with serves, if it is there."""
    evaluator, outliers = Evaluator(base, on_missing, aim), Outliers(base)
    labels = base.goal if target is None else target
    named = [
        *base.inputs,
        labels,
        weight or base.learned.get("weight"),
        base.learned.get("group"),
        by,
        *options.named_columns(),
    ]
    options = options.expecting([*base.inputs, labels])
    total: Any = None
    for batch in open_batches(source, options, {name for name in named if isinstance(name, str)}):
        table = bind_labelled(base, batch, options, target)
        weights = read_weights(base, batch, options, weight)
        row_groups = read_groups(base, batch, options)
        groups: Any = {}
        for name, rows in () if by is None else _groups(batch, by, options):
            group = evaluator(table.take(rows), _at(weights, rows), _at(row_groups, rows))
            if group.rows:
                groups[name] = group
        found = replace(evaluator(table, weights, row_groups), by=by, groups=groups)
        total = found if total is None else total + found
        outliers.add(table)
        if isinstance(total, Evaluation):
            check_foreign_labels(len(total.foreign_labels), table.columns[base.goal])
    if total is None or not total.rows:
        raise DataError(f"no row has a label in {labels!r}: there is nothing to measure")
    if isinstance(total, Evaluation) and not total.amounts:
        raise DataError("every row has a weight of 0: there is nothing to measure")
    notices = [*batch.origin.notices, *outliers.notices()]
    notices += notices_on_weights(base, weights)
    result: Evaluation | QuantityEvaluation = total
    return replace(result, reading_notices=tuple(notices))


def _groups(batch: Cells, by: str, options: ReadOptions) -> Iterator[tuple[str, NDArray[Any]]]:
    names = merge_spellings(bind(batch, [Column(by, "category")], options).unseen.get(by, {}))
    if len(names) > MAX_FOREIGN_LABELS:
        raise DataError(f"{by!r} has over {MAX_FOREIGN_LABELS:,} values, too many to be groups")
    codes = bind(batch, [Column(by, "category", names)], options).values[by]
    for code, name in [*enumerate(names), (MISSING, "(blank)")]:
        yield name, np.flatnonzero(codes == code)


def _at(values: NDArray[Any] | None, rows: Any) -> NDArray[Any] | None:
    return None if values is None else values[rows]


def _recorded_column(base: RuleBase, option: str, batch: Cells) -> str | None:
    """The column that the rules were learned with in this role, if the table has it."""
    name = base.learned.get(option)
    is_there = isinstance(name, str) and name_key(name) in map(name_key, batch.columns)
    return str(name) if is_there else None


def read_groups(base: RuleBase, batch: Cells, options: ReadOptions) -> NDArray[Any] | None:
    """As `GroupedRows` takes them, from the column that the rules were learned with."""
    if (name := _recorded_column(base, "group", batch)) is None:
        return None
    table = bind(batch, [Column(name, "text")], replace(options, types={}), compared=[name])
    # A hash is the same in every batch, as a code is not.
    keys = [np.nan if text is None else hash(text) for text in table.spellings]
    return np.array(keys, float).take(table.identities[name])


def read_weights(
    base: RuleBase, batch: Cells, options: ReadOptions, name: str | None = None
) -> NDArray[Any] | None:
    """From the column named, or else from the one that the rules were learned with."""
    if name is None and (name := _recorded_column(base, "weight", batch)) is None:
        return None
    weights = bind(batch, [Column(name, "number")], options).values[name]
    check_weights(weights, name, batch.row_numbers)
    if weights.any() and not 1 / _MOST_WEIGHT < weights.max() < _MOST_WEIGHT:
        raise DataError(f"the weights in {name!r} reach {weights.max():g}: scale them nearer to 1")
    return weights


def check_weights(weights: NDArray[Any], name: str, row_numbers: RowNumbers) -> None:
    if len(bad := np.flatnonzero(~(weights >= 0))):
        row, weight = int(row_numbers[int(bad[0])]), float(weights[bad[0]])
        found = f"{weight:g}" if weight < 0 else "none"
        problem = f"every weight in {name!r} must be a number, 0 or more, but row {row} has {found}"
        raise DataError(problem, name, row)


def notices_on_weights(base: RuleBase, weights: NDArray[Any] | None) -> list[str]:
    if weights is None and (recorded := base.learned.get("weight")):
        return [f"the rules were learned with weights, but {recorded!r} is absent"]
    return []


def evaluate(
    base: RuleBase,
    table: EncodedTable,
    weights: NDArray[Any] | None = None,
    on_missing: str = "default",
    positive: str | None = None,
) -> Evaluation:
    """The table holds the inputs and, under the name of the goal, its classes."""
    found = Evaluator(base, on_missing, Aim(positive))(table, weights)
    assert isinstance(found, Evaluation)
    return found


def evaluate_quantity(
    base: RuleBase, table: EncodedTable, weights: NDArray[Any] | None = None
) -> QuantityEvaluation:
    """As `evaluate`, for a goal that is a number."""
    found = Evaluator(base, "default", Aim())(table, weights)
    assert isinstance(found, QuantityEvaluation)
    return found


class Evaluator:
    def __init__(self, base: RuleBase, on_missing: str, aim: Aim) -> None:
        self._goal, self._abstain, self._aim = base.goal, abstains(on_missing), aim
        self._base, self._referrals = base, referrals_of(base)
        self._likelihood = None if aim.positive is None else Likelihood(base, aim.positive)
        steps = [*base.outputs, *(self._likelihood.steps if self._likelihood else [base.goal])]
        self._plan = replace(lower_rules(base, steps), outputs=base.outputs)
        require_measurable(base)
        self._runs = Runner(self._plan)

    def __call__(
        self,
        table: EncodedTable,
        weights: NDArray[Any] | None = None,
        groups: NDArray[Any] | None = None,
    ) -> Evaluation | QuantityEvaluation:
        rows, weights = keep_labelled(table, self._goal, weights)
        groups = None if groups is None else groups[~is_blank(table.values[self._goal])]
        is_numeric = rows.columns[self._goal].is_numeric
        of_run = self._of_numbers if is_numeric else partial(self._of_classes, groups=groups)
        parts = (
            replace(of_run(run, weights), with_needs=int(np.count_nonzero(run.rows_with_needs())))
            for run in self._runs(rows)
        )
        unseen = Unseen().add(table, self._plan.inputs)
        return replace(
            reduce(operator.add, parts), unlabelled=table.height - rows.height, unseen=unseen
        )

    def _of_numbers(self, run: Run, weights: NDArray[Any] | None) -> QuantityEvaluation:
        predicted = run.values(self._goal)
        if self._abstain:
            predicted = np.where(run.rows_with_needs(), np.nan, predicted)
        actual, own = run.given.values[self._goal], None if weights is None else weights[run.rows]
        return QuantityEvaluation.of(self._goal, actual, predicted, own)

    def _of_classes(
        self, run: Run, weights: NDArray[Any] | None, groups: NDArray[Any] | None
    ) -> Evaluation:
        goal, abstain, likelihood = self._goal, self._abstain, self._likelihood
        squares = None if weights is None else np.square(weights)
        weighted = [
            decided_counts(run, goal, w, abstain) for w in (weights, squares) if w is not None
        ]
        found = evaluation_of(run.plan, branch_counts(run, goal, None, abstain), *weighted)
        found = replace(found, aim=self._aim, referrals=self._referrals)
        if (groups := _at(groups, run.rows)) is not None:
            outcomes = outcomes_of(run.plan)
            taken = run.taken[goal].astype(np.intp)
            if abstain:
                taken[run.rows_with_needs()] = outcomes.index(WITHHELD)
            grouped = group_rows(run.given, goal, groups, _at(weights, run.rows), taken, outcomes)
            found = replace(found, grouped=grouped)
        if likelihood is None:
            return found
        is_counted = ~run.rows_with_needs() if abstain else np.ones(run.height, np.bool_)
        code = run.given.columns[goal].categories.index(likelihood.positive)
        ones = np.ones(run.height, np.bool_)
        totals = [ones, *(ones if w is None else w[run.rows] for w in (weights, squares))]
        is_positive = run.given.values[goal] == code
        ranking = rank_rows(
            likelihood, run, is_counted, found.referring_rules, is_positive, totals, groups
        )
        return replace(found, ranking=ranking, inputs=self._bands(run, likelihood, weights))

    def _bands(
        self, run: Run, likelihood: Likelihood, weights: NDArray[Any] | None
    ) -> tuple[Bands, ...]:
        if likelihood.card is None:
            return ()
        score = likelihood.card.score
        rows = decided_counts(run, score)
        amounts = rows if weights is None else decided_counts(run, score, weights)
        overlapping = overlapping_inputs(run, self._base.lists[score])
        return tabulate_bands(self._base, score, likelihood.positive, rows, amounts, overlapping)


def group_rows(
    table: EncodedTable,
    goal: str,
    groups: NDArray[Any],
    weights: NDArray[Any] | None,
    taken: NDArray[Any],
    given: Sequence[Any],
) -> GroupedRows:
    """`given` has an item for each branch that may be taken."""
    labels = table.values[goal].astype(np.intp) - OTHER  # the lowest code
    names = [OTHER_LABELS, None, *table.columns[goal].categories]
    return GroupedRows.of(groups, weights, (labels, names), (taken, given))


def outcomes_of(plan: Plan) -> list[str | None]:
    """Those of the goal's branches, and then of the rows that none decides."""
    step = plan.steps[str(plan.goal)]
    assert isinstance(step, FirstMatch)
    return [*(b.value if isinstance(b.value, str) else None for b in step.branches), None, WITHHELD]


def evaluation_of(
    plan: Plan, rows: Counts, weights: Counts | None = None, squares: Counts | None = None
) -> Evaluation:
    """The figures for the goal, from its counts. `weights` and `squares` need only `decided`."""
    step = plan.steps[str(plan.goal)]
    assert isinstance(step, FirstMatch)
    outcomes = outcomes_of(plan)

    def confusion(counts: Counts) -> Confusion:
        cells: Confusion = Counter()
        for outcome, by_label in zip(outcomes, counts.decided, strict=True):
            for label, total in by_label.items():
                if label is not None and total:
                    cells[label, outcome] += total
        return cells

    return Evaluation(
        step.name,
        plan.columns[step.name].categories,
        confusion(rows),
        rule_scores(step, rows, weights, squares),
        unlabelled=sum(by_label[None] for by_label in rows.decided),
        weights=confusion(weights) if weights else None,
        squares=confusion(squares) if squares else None,
    )


def rule_scores(
    step: FirstMatch | Sum | Collection,
    rows: Counts,
    weights: Counts | None = None,
    squares: Counts | None = None,
) -> tuple[RuleScore, ...]:
    """The figures of each branch. `decided` counts the rows that have a label."""

    def decided(counts: Counts, place: int) -> Any:
        return sum(n for label, n in counts.decided[place].items() if label is not None)

    amounts = weights or rows
    return tuple(
        RuleScore(
            branch.label,
            format_formula(branch.value) if isinstance(branch.value, Name | Call) else branch.value,
            rows.matched[place],
            rows.correct[place],
            decided(rows, place),
            rows.decided[place][str(branch.value)],
            Share(
                amounts.decided[place][str(branch.value)],
                decided(amounts, place),
                decided(squares, place) if squares else None,
            ),
        )
        for place, branch in enumerate(step.branches)
    )


def require_measurable(base: RuleBase) -> None:
    if not lower_rules(base, [base.goal]).is_measurable:
        raise RulegenError(
            f"{base.goal!r} is a date or a copy, and only classes and numbers can be measured; "
            "`rulegen test` compares any result with what is expected"
        )


def bind_labelled(
    base: RuleBase, batch: Cells, options: ReadOptions, target: str | None = None
) -> EncodedTable:
    """The inputs and, under the goal's name, the labels."""
    require_measurable(base)
    label_name = base.goal if target is None else target
    table = bind(batch, base.inputs.values(), options, compared=lower_rules(base).compared_texts)
    # Found together, so that one column cannot stand for two names that differ in case.
    try:
        headers = find_columns([*base.inputs, label_name], batch.columns, batch.origin)
    except DataError as error:
        raise DataError(f"{error}\n  help: {_NAME_THE_LABELS}") from None
    label_column = replace(base.columns[base.goal], name=headers[label_name])
    labels = bind_labels(batch, label_column, options)
    return replace(
        table,
        columns={**table.columns, base.goal: labels.columns[label_column.name]},
        values={**table.values, base.goal: labels.values[label_column.name]},
    )


def bind_labels(batch: pl.DataFrame, column: Column, options: ReadOptions) -> EncodedTable:
    """The labels, with those outside the rules' classes as further categories."""
    labels = bind(batch, [column], options)
    foreign = labels.unseen.get(column.name)
    if not foreign:
        return labels
    check_foreign_labels(len(foreign), column)
    further = merge_spellings(foreign, column.reading.exact_case)
    return bind(batch, [replace(column, categories=(*column.categories, *further))], options)


def merge_spellings(rows: Mapping[str, int], exact_case: bool = False) -> tuple[str, ...]:
    """Spellings that are read alike are one value, which the commonest of them names."""
    commonest = {folded(text, exact_case): text for text in sorted(rows, key=rows.__getitem__)}
    return tuple(sorted(commonest.values()))


def check_foreign_labels(number: int, column: Column) -> None:
    if number > MAX_FOREIGN_LABELS:
        raise DataError(
            f"{column.name!r} has over {MAX_FOREIGN_LABELS:,} values that are not classes of the "
            f"rules: {_NAME_THE_LABELS}"
        )

"""A table to learn from, with what the user asked for."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulegen.data.binding import bind
from rulegen.data.cells import RowNumbers, name_key
from rulegen.data.encoded import EncodedTable
from rulegen.data.infer.screening import may_name_cases, repeats_share_target
from rulegen.data.infer.training import training_table
from rulegen.data.options import ReadOptions, Source
from rulegen.data.tables import open_table
from rulegen.engine.metrics.evaluation import check_weights
from rulegen.learner.repeats import Repeats, find_repeats
from rulegen.learner.start import Start, declare_score
from rulegen.model.columns import Column
from rulegen.model.options import LearnOptions
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Statement
from rulegen.model.values import spelling
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import DataError, RulegenError, did_you_mean
from rulegen.support.display import counted, percent

Progress = Callable[[str], None]
NO_START = RuleBase(())
_BANDS = 4
_SHARE_BEYOND_LIMIT = 0.05  # of the measured values; fewer are strays
_WILD_WEIGHT = 10  # times any other
_ROWS_PER_WILD, _MOST_WILD = 20, 4  # more may be a stratum that was sampled thinly


def no_progress(_: str) -> None:
    pass


def name_order(name: str) -> tuple[str, str]:
    """Ties follow this order, which a header saved in other letter case must not change."""
    return name.casefold(), name


def by_name(columns: Iterable[Column]) -> tuple[Column, ...]:
    return tuple(sorted(columns, key=lambda column: name_order(column.name)))


@dataclass(frozen=True)
class Task:
    table: EncodedTable
    inputs: tuple[Column, ...]  # by sorted name, so that the order of the columns cannot matter
    target: Column
    options: LearnOptions
    for_validation: Array | None = None  # bool[rows], if the user gave validation rows
    progress: Progress = no_progress
    start: Start | None = None
    typed: frozenset[str] = frozenset()  # the inputs whose type the user gave in an option

    @property
    def is_quantity(self) -> bool:
        return self.target.kind == "number"

    @cached_property
    def labels(self) -> Array:
        """Each row's class. Bands of a quantity stand in for classes where rows are divided."""
        values = self.table.values[self.target.name]
        if self.is_quantity:
            edges = np.sort(values)[np.arange(1, _BANDS) * len(values) // _BANDS]
            values = (values >= np.unique(edges)[:, None]).sum(axis=0, dtype=np.int8)
        return values.astype(np.int16)

    @cached_property
    def positive(self) -> int:
        """The class that is named, or aimed at, or else the rarer (of two as rare, the later)."""
        options = self.options
        for label in (options.positive, *options.min_recall, *options.max_rate):
            if label is not None:
                return self.class_code(label)
        totals = np.bincount(self.labels, self.row_weights, self.n_classes)
        rows = np.bincount(self.labels, minlength=self.n_classes)
        return min(range(self.n_classes), key=lambda code: (rows[code], totals[code], -code))

    @property
    def n_classes(self) -> int:
        return len(self.target.categories)

    @property
    def row_weights(self) -> Array | None:
        return None if self.options.weight is None else self.table.values[self.options.weight]

    @cached_property
    def repeats(self) -> Repeats:
        columns = [self.table.values[column.name] for column in self.inputs]
        return find_repeats(columns, self.labels, self.row_weights) if columns else Repeats()

    def class_code(self, label: str) -> int:
        """The class that an option names, matched as a cell of the table would be."""
        classes, found = self.target.categories, self.target.class_named(label)
        if found is None:
            hint = did_you_mean(label, classes) or f"; it has {', '.join(classes[:10])}"
            raise RulegenError(f"{self.target.name!r} has no class {label!r}{hint}")
        return classes.index(found)

    def class_name(self, label: str) -> str:
        """That class as the table spells it."""
        return self.target.categories[self.class_code(label)]

    def take(self, rows: Array) -> "Task":
        given = None if self.for_validation is None else self.for_validation[rows]
        return replace(self, table=self.table.take(rows), for_validation=given)


def read_task(
    source: Source,
    target: str | None,
    options: LearnOptions,
    reading: ReadOptions,
    validation: Source | None = None,
    start: RuleBase = NO_START,
    takes_quantity: bool = False,
) -> tuple[Task, list[str]]:
    """The task, and notices of what was left out or merged on the way.

    With `takes_quantity`, a target that is plainly one selects the points method.
    """
    start = record_spellings(start, reading)
    named = set(map(name_key, start.columns))  # these are read even if they are not learned from
    declared = [found.column for found in start.declarations.values() if found.role != "OUTPUT"]
    kind = start.columns[start.target].kind if start.target else None
    read = training_table(
        source,
        start.target if target is None else target,
        reading,
        ignore=[name for name in options.ignore if name_key(name) not in named],
        aside=options.aside,
        declared=declared,
        needed=named,
        prefer_quantity=options.method == "points" or (takes_quantity and kind == "number"),
        classes_only=not takes_quantity,
    )
    if options.weight is None:  # the file itself may name its weights
        options = replace(options, weight=read.weight)
    if read.target.kind == "number":
        options = replace(options, method="points")
    asked = {name_key(name) for name in reading.types if name}
    typed = frozenset(column.name for column in read.inputs if name_key(column.name) in asked)
    task = Task(read.table, by_name(read.inputs), read.target, options, typed=typed)
    notices = list(read.notices)
    if start.statements:
        is_card = options.method == "points" and not task.is_quantity
        start = declare_score(start, read.table.columns) if is_card else start
        task = replace(task, start=Start(start, read.target, options.method == "points"))
    if options.method != "textbook":
        task = _with_censored_apart(task, named, reading, notices)
    check_times(task)
    if options.group is None and options.time is None:
        task = _with_found_group(task, read.group, notices)
    rows = read.row_numbers
    if validation is not None:
        task, further_rows = _with_validation(task, validation, reading, notices)
        rows = np.concatenate([rows, further_rows])
    if options.weight is not None:
        task = without_weightless(task, options.weight, rows, notices)
    return task, notices


def record_spellings(base: RuleBase, options: ReadOptions) -> RuleBase:
    """With what the options say that cells mean, in the `READ` of each declared column.

    Rules that are learned under those options are right only under them.
    """
    declared = {name_key(name): name for name in base.declarations}
    own = options.renamed({n: declared.get(name_key(n), n) for n in options.named_columns()})

    def record(statement: Statement) -> Statement:
        if not isinstance(statement, Declaration) or statement.role == "OUTPUT":
            return statement
        column = statement.column
        told = own.reading(column.name, column.reading)
        reading = replace(column.reading, missing=told.missing, recodes=told.recodes)
        if (case := own.setting("case", column.name)) and not column.is_numeric:
            any_case = column.kind == "text" and case == "merge" and not reading.usual
            reading = replace(reading, exact_case=told.exact_case, any_case=any_case)
        return replace(statement, column=replace(column, reading=reading))

    return base.with_statements(map(record, base.statements))


def _with_censored_apart(
    task: Task, named: set[str], reading: ReadOptions, notices: list[str]
) -> Task:
    """`<20` is read as 19.9, which is no amount to rank above another laboratory's measured 12.

    Columns that the start names, or whose codes or spellings were given, are left as they are.
    """
    special = dict(task.options.special)
    given = named.union(map(name_key, [*special, *filter(None, reading.recode)]))
    for column in task.inputs:
        name, values = column.name, task.table.values[column.name]
        if column.kind != "number" or name_key(name) in given:
            continue
        limits = {text: float(value) for text, value in column.reading.recodes if _is_limit(text)}
        for text, value in limits.items():
            measured = values[~np.isnan(values) & ~np.isin(values, [*limits.values()])]
            is_beyond = measured < value if text[0] == "<" else measured > value
            if is_beyond.sum() > _SHARE_BEYOND_LIMIT * len(measured):
                special[name] = tuple(sorted({*special.get(name, ()), value}))
                notices.append(
                    f"{name!r} also has measured values that are {text}, so the rules keep "
                    f"{text!r} apart from them, as the special code {spelling(value)}"
                )
    return replace(task, options=replace(task.options, special=special))


def _is_limit(text: str) -> bool:
    """`<=5` is none, as it is read as a measured 5 is."""
    return text.startswith(("<", ">")) and "=" not in text


def _with_found_group(task: Task, group: str | None, notices: list[str]) -> Task:
    """Rows of one patient or customer are held out together, or the estimate would flatter."""
    if group is not None:
        notices.append(
            f"rows with the same {group!r} have much the same {task.target.name!r}, so they are "
            f"held out together, as with --group {shlex.quote(group)}"
        )
        return replace(task, options=replace(task.options, group=group))
    for column in task.inputs:
        values, n_values = task.table.values[column.name], len(column.categories)
        if may_name_cases(column, values) and repeats_share_target(values, task.labels):
            notices.append(
                f"{column.name!r} has {n_values:,} values with few rows each, and the estimate "
                "takes it that new rows have those same values; if they will be new ones, as "
                f"new customers are, give --group {shlex.quote(column.name)}"
            )
    return task


def check_times(task: Task) -> None:
    if (name := task.options.time) is None:
        return
    if not task.table.columns[name].is_numeric:
        raise DataError(f"the time column {name!r} must hold dates or numbers")
    if unknown := int(np.isnan(task.table.values[name]).sum()):
        raise DataError(
            f"the time column {name!r} has no value in {counted(unknown, 'row')}, which cannot be "
            "put in order; fill in or remove those rows, or leave out --time"
        )


def _with_validation(
    task: Task, source: Source, reading: ReadOptions, notices: list[str]
) -> tuple[Task, Array]:
    """The task with these rows at its end, and their numbers in their own table."""
    own, weight, frame = task.table, task.options.weight, open_table(source, reading)
    first_look = bind(frame, task.inputs, reading)
    inputs = tuple(widen_column(column, first_look) for column in task.inputs)
    given = bind(frame, [*inputs, task.target, *([own.columns[weight]] if weight else [])], reading)
    notices += frame.origin.notices
    labels = given.values[task.target.name]
    kept = np.flatnonzero(~np.isnan(labels) if task.is_quantity else labels >= 0)
    if not len(kept):
        raise DataError(f"no validation row has one of the classes of {task.target.name!r}")
    if len(kept) < given.height:
        left_out = counted(given.height - len(kept), "validation row")
        notices.append(f"left out {left_out} with no class, or one that the table lacks")
    values = {}
    for name, column in own.columns.items():
        # Groups and times only divide rows, and these rows are divided already.
        added = given.values.get(column.name, np.zeros(given.height, own.values[name].dtype))
        values[name] = np.concatenate([own.values[name], added[kept]])
    table = EncodedTable(own.height + len(kept), {**own.columns, **given.columns}, values)
    is_given = np.arange(table.height) >= own.height
    task = replace(task, table=table, inputs=inputs, for_validation=is_given)
    return task, np.asarray(frame.row_numbers)[kept]


def widen_column(column: Column, table: EncodedTable) -> Column:
    """With the categories that the table has besides, which binning would take for missing."""
    further = sorted(table.unseen.get(column.name, ()))
    return replace(column, categories=(*column.categories, *further))


def without_weightless(task: Task, name: str, rows: RowNumbers, notices: list[str]) -> Task:
    weights = task.table.values[name]
    if task.table.columns[name].kind != "number":
        raise DataError(f"the weights in {name!r} must be numbers")
    check_weights(weights, name, rows)
    kept = np.flatnonzero(weights)
    if not len(kept):
        raise DataError(f"every weight in {name!r} is zero")
    if len(kept) < len(weights):
        notices.append(f"left out {counted(len(weights) - len(kept), 'row')} of weight 0")
    notices += _note_wild_weights(weights[kept], name)
    return task.take(kept) if len(kept) < len(weights) else task


def _note_wild_weights(weights: Array, name: str) -> Iterator[str]:
    """A few that stand far above the rest, and alone make up most of any figure's variance."""
    falling = np.sort(weights / weights.max())[::-1]
    for count in range(min(len(falling) // _ROWS_PER_WILD, _MOST_WILD), 0, -1):
        few, rest = falling[:count], falling[count:]
        if few[-1] >= _WILD_WEIGHT * rest[0] and few @ few > rest @ rest:
            yield (
                f"{percent(few.sum() / falling.sum())} of the weight in {name!r} is on "
                f"{counted(count, 'row')} of {len(falling):,}, which sways every figure; correct "
                f"the largest {'weights if they are' if count > 1 else 'weight if it is'} a mistake"
            )
            return

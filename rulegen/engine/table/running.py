"""Running a plan on a whole table, 64 rows to a machine word."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any, TypeVar, assert_never

import numpy as np
from numpy.typing import NDArray

from rulegen.data.columns.distinct import each_column
from rulegen.data.encoded import MISSING, OTHER, EncodedTable
from rulegen.engine.table.bitsets import (
    Bits,
    combinations,
    first_holding,
    keep_first,
    union,
    unpack_mask,
)
from rulegen.engine.table.coverage import Coverage, limits_in
from rulegen.engine.table.formulas import (
    compute_column,
    compute_for_cuts,
    compute_rows,
    finite,
    snap_all,
)
from rulegen.engine.table.needs import Needs, needs_of, rows_with_unknowns
from rulegen.model.columns import Column
from rulegen.model.formulas import NO_VALUE, Name, names_used
from rulegen.model.values import as_typed
from rulegen.plan.needs import Doubts
from rulegen.plan.steps import Bound, Collection, Computed, FirstMatch, Plan, Sum, atoms, names_of

# A run holds a bit for each row and branch, and a value for each row and step.
_BITS_AT_ONCE = 2**28
_FEWEST_ROWS_AT_ONCE = 2**14
_ROWS_IN_CACHE = 2**20
_MANY_BRANCHES = 32

Result = TypeVar("Result")


class Run:
    """What each step of a plan did with each row of a part of a table."""

    def __init__(self, runner: "Runner", given: EncodedTable, rows: slice) -> None:
        self.plan = plan = runner.plan
        self.rows, self.height = rows, given.height
        self.given = given  # that part, labels and all
        # A formula's column here is good only for the plan's own tests; `values` has it exactly.
        self.coverage = Coverage(_with_declared_sets(plan, given))
        # By step and branch: the rows on which it holds, and is within any limit of its list.
        self.matched: dict[str, Bits] = {}
        # By first-match step and row: the place of the branch that decides, else their number.
        self.taken: dict[str, NDArray[Any]] = {}
        self._runner, self._values = runner, dict[str, NDArray[Any]]()
        if self.height > _FEWEST_ROWS_AT_ONCE:
            self.coverage.compare_ahead(runner.limits)
        used = {name for step in plan.steps.values() for name in step.uses}
        for name, step in plan.steps.items():
            if not isinstance(step, Computed):
                self.matched[name] = self.coverage.where_each([b.when for b in step.branches])
            if isinstance(step, Collection) and step.limit:
                keep_first(self.matched[name], step.limit)
            if isinstance(step, FirstMatch):
                self.taken[name] = first_holding(self.matched[name], self.height)
            if isinstance(step, Computed) and (cuts := runner.cuts.get(name)):
                known = self.coverage.table.values
                numbers = compute_for_cuts(step.formula, known, self.height, cuts)
                self.coverage.add_column(plan.columns[name], numbers)
            elif name in used:
                self.coverage.add_column(plan.columns[name], self.values(name))

    def values(self, name: str) -> NDArray[Any]:
        """A step's value for each row, as a table would hold it. A list is a tuple for each row."""
        if name not in self._values:
            self._values[name] = self._compute(name)
        return self._values[name]

    def _compute(self, name: str) -> NDArray[Any]:
        step, column = self.plan.steps[name], self.plan.columns[name]
        match step:
            case FirstMatch():
                if column.is_numeric:
                    return self._chosen_numbers(step)
                return self._chosen_codes(step, column)
            case Sum():
                return self._total(step, self.matched[name])
            case Computed():
                return compute_column(step.formula, self.coverage.table.values, self.height)
            case Collection():
                members, ids = combinations(self.matched[name], self.height)
                items = [branch.value for branch in step.branches]
                lists = (tuple(compress(items, row)) for row in members.tolist())
                return np.fromiter(lists, object, len(members)).take(ids)
            case _:
                assert_never(step)

    def _chosen_codes(self, step: FirstMatch, column: Column) -> NDArray[Any]:
        taken, table = self.taken[step.name], self.coverage.table
        codes = outcome_codes(step, column).take(taken)
        for place, (_, source, *_) in enumerate(step.branches):
            if isinstance(source, Name):
                own = {category: code for code, category in enumerate(column.categories)}
                known = [own.get(text, OTHER) for text in table.columns[source.name].categories]
                other = OTHER if self.plan.columns[source.name].kind == "text" else MISSING
                copied = np.array([*known, other, MISSING]).take(table.values[source.name])
                codes = np.where(taken == place, copied, codes)
        return codes

    def table_with_steps(self) -> EncodedTable:
        """The part of the table, with the values of each step that another one uses."""
        table = self.coverage.table
        exact = {name: self.values(name) for name in self._runner.cuts}
        return replace(table, values={**table.values, **exact})

    def whole_values(self, name: str) -> NDArray[Any]:
        """As `values`, but a copy of text is spelt out, since its codes leave most values out."""
        return self.texts(name) if self.plan.columns[name].kind == "text" else self.values(name)

    def texts(self, name: str) -> NDArray[Any]:
        """The value of a category or text for each row, spelt out. Missing is None."""
        step, column = self.plan.steps.get(name), self.plan.columns[name]
        if column.kind == "category":
            table = self.coverage.table
            categories = column.categories if step else table.columns[name].categories
            codes = self.values(name) if step else table.values[name]
            return np.array([*categories, None, None], object).take(codes)
        if not isinstance(step, FirstMatch):
            codes, spellings = self.given.spelt_out(name)
            return np.array([*map(as_typed, spellings)], object).take(codes)
        fixed = [b.value if isinstance(b.value, str) else None for b in step.branches]
        texts = np.array([*fixed, None], object).take(self.taken[name])
        for place, (_, source, *_) in enumerate(step.branches):
            if isinstance(source, Name):
                texts = np.where(self.taken[name] == place, self.texts(source.name), texts)
        return texts

    def _chosen_numbers(self, step: FirstMatch) -> NDArray[Any]:
        taken, values = self.taken[step.name], self.coverage.table.values
        constants = [b.value if isinstance(b.value, float) else np.nan for b in step.branches]
        numbers = np.array([*constants, np.nan]).take(taken)
        for place, (_, formula, *_) in enumerate(step.branches):
            if not isinstance(formula, float | str):
                compute_rows(formula, values, np.flatnonzero(taken == place), numbers)
        return numbers

    def _total(self, step: Sum, matched: Bits) -> NDArray[Any]:
        holding = np.flatnonzero(matched.any(axis=1)).tolist()
        amounts: list[Any] = [step.branches[place].value for place in holding]
        masks = (unpack_mask(matched[place], self.height) for place in holding)
        # Points in quarters add up exactly, so they can be added as small integers.
        if all(isinstance(a, float) and (4 * a).is_integer() for a in amounts) and (
            4 * sum(map(abs, amounts)) < 2**15
        ):
            quarters = np.zeros(self.height, np.int16)
            for amount, mask in zip(amounts, masks, strict=True):
                quarters += mask * np.int16(4 * amount)
            return quarters * 0.25
        total, largest = np.zeros(self.height), np.zeros(self.height)
        with np.errstate(all="ignore"):
            for amount, mask in zip(amounts, masks, strict=True):
                if isinstance(amount, float):
                    added = mask * amount
                else:
                    values = compute_column(amount, self.coverage.table.values, self.height)
                    added = np.where(mask, values, 0.0)
                total += added
                if step.largest_amount is None:
                    np.maximum(largest, np.abs(added), out=largest)
            total = snap_all(total, step.largest_amount or largest, len(step.branches))
        return finite(total)

    @cached_property
    def needs(self) -> Needs:
        """Worked out on the rows that have an unknown input, which as a rule are few."""
        rows = rows_with_unknowns(self.plan, self.coverage)
        if not len(rows):
            return Needs(rows, {})
        run = self
        if 2 * len(rows) < self.height:
            inputs = {name: self.given.values[name] for name in self.plan.inputs}
            run = Run(self._runner, replace(self.given, values=inputs).take(rows), self.rows)
        else:
            rows = np.arange(self.height)
        return Needs(rows, needs_of(self._runner.doubts, run.matched, run.coverage, run._total))

    def rows_with_needs(self) -> NDArray[np.bool_]:
        rows, by_input = self.needs
        mask = np.zeros(self.height, np.bool_)
        mask[rows] = unpack_mask(union(by_input.values(), len(rows)), len(rows))
        return mask

    def decided_below(self, name: str, place: int) -> NDArray[Any]:
        """The branch that would decide each row if none held down to this place."""
        below = first_holding(self.matched[name][place + 1 :], self.height)
        return below.astype(np.intp) + place + 1

    def decided_by(self, name: str, abstain: bool) -> NDArray[Any]:
        """As `taken`. With `abstain`, no branch decides a row that has needs."""
        if not (abstain and self.needs.by_input):
            return self.taken[name]
        return np.where(self.rows_with_needs(), len(self.matched[name]), self.taken[name])


class Runner:
    """Runs one plan on any number of tables."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._branches = {
            n: s.branches for n, s in plan.steps.items() if not isinstance(s, Computed)
        }

    @cached_property
    def limits(self) -> dict[str, list[float]]:
        found = limits_in(b.when for branches in self._branches.values() for b in branches)
        return {name: limits for name, limits in found.items() if name in self.plan.inputs}

    @cached_property
    def cuts(self) -> dict[str, list[float]]:
        """The limits of each formula that the plan only ever compares with fixed limits."""
        formulas = {n: step for n, step in self.plan.steps.items() if isinstance(step, Computed)}
        if not formulas:
            return {}
        branches = [branch for branches in self._branches.values() for branch in branches]
        tests = (atom for b in branches for atom in atoms(b.when) if not isinstance(atom, Bound))
        needed_whole = {name for atom in tests for name in names_of(atom)}
        needed_whole.update(name for b in branches for name in names_used(b.value))
        needed_whole.update(name for step in formulas.values() for name in step.uses)
        limits = limits_in(branch.when for branch in branches)
        return {name: limits[name] for name in (limits.keys() & formulas) - needed_whole}

    @cached_property
    def doubts(self) -> Doubts:
        """A table with no unknown value never asks for them."""
        return Doubts(self.plan)

    def __call__(self, table: EncodedTable) -> Iterator[Run]:
        """One run for each part of the table, and always at least one."""
        return (Run(self, _part(table, rows), rows) for rows in self._parts(table))

    def map(self, use: Callable[[Run], Result], table: EncodedTable) -> list[Result]:
        """What `use` makes of each run, in order, on all cores."""
        return each_column(
            lambda rows: use(Run(self, _part(table, rows), rows)), self._parts(table), table.height
        )

    def _parts(self, table: EncodedTable) -> list[slice]:
        branches = sum(map(len, self._branches.values()))
        bits_per_row = branches + 64 * len(self.plan.steps)
        # Arithmetic passes over whole floats many times, so it needs shorter parts to stay cached.
        # With many branches, what each part costs in Python outweighs that.
        has_floats = any(self.plan.columns[name].is_numeric for name in self.plan.steps)
        most = _ROWS_IN_CACHE // 8 if has_floats and branches < _MANY_BRANCHES else _ROWS_IN_CACHE
        size = min(max(_BITS_AT_ONCE // bits_per_row, _FEWEST_ROWS_AT_ONCE), most)
        parts = max(-(-table.height // size), 1)
        edges = [table.height * part // parts for part in range(parts + 1)]
        return list(map(slice, edges, edges[1:]))


def runs(plan: Plan, table: EncodedTable) -> Iterator[Run]:
    return Runner(plan)(table)


def branches_taken(plan: Plan, table: EncodedTable) -> dict[str, NDArray[Any]]:
    """`Run.taken` for the whole table."""
    parts = [run.taken for run in runs(plan, table)]
    return {name: np.concatenate([p[name] for p in parts], dtype=np.int32) for name in parts[0]}


def step_values(plan: Plan, table: EncodedTable) -> dict[str, NDArray[Any]]:
    """`Run.values` of every step, for the whole table."""
    parts = [{name: run.values(name) for name in plan.steps} for run in runs(plan, table)]
    return {name: np.concatenate([part[name] for part in parts]) for name in plan.steps}


def outcome_codes(step: FirstMatch, column: Column) -> NDArray[np.int32]:
    """Each branch's value as a code of the column, then MISSING: index it with `Run.taken`."""
    codes: dict[object, int] = {category: code for code, category in enumerate(column.categories)}
    codes[NO_VALUE] = MISSING
    return np.array([*(codes.get(b.value, OTHER) for b in step.branches), MISSING], np.int32)


def _part(table: EncodedTable, rows: slice) -> EncodedTable:
    return replace(
        table,
        height=rows.stop - rows.start,
        values={name: cells[rows] for name, cells in table.values.items()},
        identities={name: cells[rows] for name, cells in table.identities.items()},
    )


def _with_declared_sets(plan: Plan, table: EncodedTable) -> EncodedTable:
    """The table with any categories that it has beyond the declared ones read as OTHER."""
    values = dict(table.values)
    for name, column in plan.inputs.items():
        held = table.columns[name]
        if column.kind == "category" and held is not column:
            beyond = set(held.categories).difference(column.categories)
            if beyond:
                codes = [OTHER if c in beyond else code for code, c in enumerate(held.categories)]
                values[name] = np.array([*codes, OTHER, MISSING], np.int32).take(values[name])
    return replace(table, values=values)

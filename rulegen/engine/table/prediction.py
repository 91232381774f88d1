"""The columns that `predict` gives, and the one loop that makes them for a table or a file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.data.binding import bind
from rulegen.data.cells import Cells
from rulegen.data.encoded import EncodedTable
from rulegen.data.formats.frames import as_temporal
from rulegen.data.options import ReadOptions, Source
from rulegen.data.tables import open_batches
from rulegen.engine.record.runtime import abstains
from rulegen.engine.table.bitsets import Bits, combinations
from rulegen.engine.table.probabilities import Likelihood
from rulegen.engine.table.running import Run, Runner
from rulegen.engine.table.unfamiliar import Outliers, Unseen
from rulegen.model.rulebase import RuleBase
from rulegen.plan.lowering import lower_rules
from rulegen.plan.steps import Branch, Collection, FirstMatch
from rulegen.support.diagnostics import RulegenError, did_you_mean

_OF_THE_RULE: dict[str, tuple[Callable[[Branch], Any], type[pl.DataType]]] = {
    "confidence": (lambda branch: branch.confidence, pl.Float64),
    "rule": (lambda branch: branch.label, pl.String),
    "reason": (lambda branch: branch.source.reason, pl.String),
}
_LIST = pl.List(pl.String)


def predict(base: RuleBase, table: EncodedTable, on_missing: str = "default") -> pl.DataFrame:
    return Predictor(base, on_missing).decisions(table)


@dataclass
class Predictions:
    """Each batch of a table with its decisions. The notices are complete after the last."""

    predictor: "Predictor"
    source: Source
    options: ReadOptions
    every_column: bool = False  # of the source; else a batch may have only the inputs
    unseen: Unseen = field(default_factory=Unseen, init=False)
    reading_notices: Sequence[str] = field(default=(), init=False)

    def __post_init__(self) -> None:
        self.outliers = Outliers(self.predictor.base)

    def __iter__(self) -> Iterator[tuple[Cells, pl.DataFrame]]:
        plan = self.predictor.plan
        wanted = None if self.every_column else {*plan.inputs, *self.options.named_columns()}
        options = replace(self.options.expecting(plan.inputs), keeps_every_record=True)
        for batch in open_batches(self.source, options, wanted):
            table = bind(
                batch,
                plan.inputs.values(),
                options,
                compared=plan.compared_texts,
                keep_integers=True,
            )
            self.unseen.add(table)
            self.outliers.add(table)
            self.reading_notices = batch.origin.notices
            yield batch, self.predictor.decisions(table)

    def notices(self) -> list[str]:
        return [*self.reading_notices, *self.unseen.notices(), *self.outliers.notices()]


class Predictor:
    """Holds what is the same for every table, and runs only the steps that its columns need."""

    def __init__(
        self,
        base: RuleBase,
        on_missing: str = "default",
        columns: Sequence[str] | None = None,
        reason: bool = False,
        probability: object = None,
    ) -> None:
        self.base, self._abstain, goal = base, abstains(on_missing), base.sole_goal
        kinds = ["needs"] if goal is None else ["prediction", *_OF_THE_RULE, "needs"]
        own = {_free_name(kind, base.outputs): kind for kind in kinds}
        listed = (n for n in base.derivable if not (base.lists[n].adds or base.lists[n].let))
        rule_columns = {name: _free_name(f"{name}_rule", base.derivable) for name in listed}
        ruled = {column: name for name, column in rule_columns.items()}
        if columns is None:
            columns = [*(name for name in own if own[name] != "reason"), *base.outputs]
            columns += [rule_columns[name] for name in lower_rules(base).outputs_with_rules]
        columns = [*columns, *([_free_name("reason", base.outputs)] if reason else [])]
        known = [*own, *base.derivable, *ruled]
        likelihood = None if probability is None else Likelihood(base, probability)
        if likelihood and (added := f"probability_{likelihood.positive}") not in known:
            columns = [name for name in columns if name != added]  # it comes last in any case
        if strange := [name for name in columns if name not in known]:
            hint = did_you_mean(str(strange[0]), known) or f"; it has {', '.join(map(repr, own))}"
            raise RulegenError(f"predict has no column {strange[0]!r} for these rules{hint}")
        if not columns and not likelihood:
            raise RulegenError("name at least one column for predict to give")

        steps = [goal if name in own else ruled.get(name, name) for name in columns]
        steps += likelihood.steps if likelihood else []
        if self._abstain or "needs" in map(own.get, columns):
            steps += [goal, *base.outputs]
        plan = lower_rules(base, [name for name in steps if name is not None])
        self.plan = replace(plan, goal=goal, outputs=base.outputs)
        self._runs = Runner(self.plan)
        self._makers: dict[str, Callable[[Run], pl.Series]] = {}
        for name in columns:
            if name in own:
                self._makers[name] = self._own(own[name])
            elif name in ruled:
                self._makers[name] = self._of_the_rule(ruled[name], "rule")
            else:
                self._makers[name] = self._value(name)
        if likelihood:
            if not likelihood.is_known:
                raise RulegenError(
                    "these rules have no counts to take a probability from; "
                    "`rulegen refresh RULES DATA --write` adds them"
                )
            name = _free_name(f"probability_{likelihood.positive}", columns)
            self._makers[name] = lambda run: _numbers(likelihood.probabilities(run, self._abstain))

    def decisions(self, table: EncodedTable) -> pl.DataFrame:
        def make_columns(run: Run) -> pl.DataFrame:
            return pl.DataFrame({name: make(run) for name, make in self._makers.items()})

        return pl.concat(self._runs.map(make_columns, table))

    def _own(self, kind: str) -> Callable[[Run], pl.Series]:
        if kind == "needs":
            return _needs
        goal = self.base.goal
        return self._value(goal) if kind == "prediction" else self._of_the_rule(goal, kind)

    def _of_the_rule(self, name: str, kind: str) -> Callable[[Run], pl.Series]:
        if isinstance(step := self.plan.steps[name], FirstMatch):
            return self._by_branch(step, *_OF_THE_RULE[kind])
        return lambda run: pl.Series(dtype=_OF_THE_RULE[kind][1]).clear(run.height)

    def _value(self, name: str) -> Callable[[Run], pl.Series]:
        step, column = self.plan.steps[name], self.plan.columns[name]
        if isinstance(step, FirstMatch) and all(isinstance(b.value, str) for b in step.branches):
            dtype = pl.Boolean if column.boolean else pl.String
            return self._by_branch(step, lambda branch: column.as_result(branch.value), dtype)

        def make(run: Run) -> pl.Series:
            if isinstance(step, Collection):
                items = [branch.value for branch in step.branches]
                values = _pick(*_lists(items, run.matched[name], run.height))
            elif column.is_numeric:
                values = as_temporal(_numbers(run.values(name)), column.kind)
            else:
                values = pl.Series(run.texts(name).tolist(), dtype=pl.String)
                values = values.str.to_lowercase() == "true" if column.boolean else values
            if self._abstain and run.needs.by_input:
                is_kept = pl.Series(~run.rows_with_needs())
                return pl.select(pl.when(is_kept).then(values)).to_series()
            return values

        return make

    def _by_branch(
        self, step: FirstMatch, part: Callable[[Branch], Any], dtype: type[pl.DataType]
    ) -> Callable[[Run], pl.Series]:
        values = list(map(part, step.branches))
        decided, every = pl.Series(values, dtype=dtype), pl.Series([*values, None], dtype=dtype)

        def make(run: Run) -> pl.Series:
            taken = run.decided_by(step.name, self._abstain)
            # Picking from a column without nulls is quicker.
            return _pick(decided if taken.max(initial=0) < len(values) else every, taken)

        return make


def _free_name(name: str, taken: Sequence[str]) -> str:
    while name in map(str.casefold, taken):
        name = f"rulegen_{name}"
    return name


def _pick(choices: pl.Series, places: NDArray[Any]) -> pl.Series:
    return choices.to_frame()[pl.Series(places.astype(np.uint32, copy=False))].to_series()


def _numbers(values: NDArray[Any]) -> pl.Series:
    return pl.Series(values, nan_to_null=bool(np.isnan(values).any()))


def _needs(run: Run) -> pl.Series:
    rows, by_input = run.needs
    if not by_input:
        return pl.Series(dtype=pl.String).reshape((run.height, 0)).cast(_LIST)
    lists, ways = _lists(list(by_input), np.array(list(by_input.values())), len(rows))
    places = np.full(run.height, len(lists), np.uint32)
    places[rows] = ways
    return _pick(lists.append(pl.Series([[]], dtype=_LIST)).rechunk(), places)


def _lists(items: Sequence[Any], bitsets: Bits, height: int) -> tuple[pl.Series, NDArray[Any]]:
    """Each different list of the items whose bitsets hold a row, and each row's place in them."""
    members, ways = combinations(bitsets, height)
    # A first item in every list, dropped below, keeps a list with no other from vanishing.
    way, place = np.nonzero(np.hstack([np.ones((len(members), 1), np.bool_), members]))
    pairs = pl.DataFrame({"way": way, "item": pl.Series(["", *items]).gather(place)})
    grouped = pairs.set_sorted("way").group_by("way", maintain_order=True).agg("item")
    return grouped["item"].list.slice(1), ways

"""The public face of a rule file."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rulegen.data.files import TABLE_ENDINGS, file_ending, origin_of, read_text, write_text
from rulegen.engine.record.runtime import Decision, OnMissing, nested, refusal
from rulegen.model.rulebase import RuleBase
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import counted

if TYPE_CHECKING:
    import polars as pl

    from rulegen.data.options import Source
    from rulegen.engine.metrics.figures import Evaluation
    from rulegen.engine.metrics.quantities import QuantityEvaluation
    from rulegen.engine.record.explanation import Explanation
    from rulegen.engine.table.prediction import Predictor

_DMN_ENDINGS = (".dmn", ".xml")  # Camunda also writes .dmn.xml and .dmn11.xml
_DOCUMENT_FORMATS: dict[str, Literal["json", "yaml"]] = {
    ".json": "json",
    ".yaml": "yaml",
    ".yml": "yaml",
}


class RuleSet:
    """Rules that can be read, saved and run. They never change, so threads may share them."""

    def __init__(self, base: RuleBase, origin: str = "<rules>", text: str | None = None) -> None:
        self.base = base
        self.origin = origin  # the file's name, for messages
        self.text = text  # the source, if the rules were parsed

    @property
    def goal(self) -> str:
        """The conclusion that decisions are about."""
        return self.base.goal

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names that a table or record must have."""
        return tuple(self.base.inputs)

    @property
    def classes(self) -> tuple[str, ...]:
        """The categories of the goal."""
        return self.base.columns[self.goal].categories

    @property
    def outputs(self) -> tuple[str, ...]:
        """The further names that `predict` gives a column."""
        return self.base.outputs

    @cached_property
    def sha256(self) -> str:
        """The hash of the rules' text, which heads their exports: for a log of decisions."""
        from hashlib import sha256

        return sha256((self.text or str(self)).encode(errors="surrogatepass")).hexdigest()

    def predict(
        self,
        table: "Source",
        *,
        columns: Sequence[str] | None = None,
        reason: bool = False,
        probability: object = None,
        on_missing: OnMissing = "default",
        **reading: Any,
    ) -> "pl.DataFrame":
        """`prediction`, `confidence`, `rule`, `needs` and the outputs, for each row of a table.

        `columns` chooses among those and any concluded or LET name; fewer are quicker. `reason`
        adds the deciding rule's BECAUSE, and `probability` that of the class that it names.
        With `on_missing="abstain"`, a row that has needs gets nothing but those.
        """
        import polars as pl

        from rulegen.api.tables import ReadingNotice
        from rulegen.data.options import read_options
        from rulegen.engine.table.prediction import Predictions
        from rulegen.engine.table.unfamiliar import RangeWarning, UnseenCategoryWarning

        chosen = (
            (columns,) if isinstance(columns, str) else None if columns is None else tuple(columns)
        )
        predictor = self._predictor(on_missing, chosen, reason, probability)
        found = Predictions(predictor, table, read_options(**reading))
        frame = pl.concat(decisions for _, decisions in found)
        for kind, notices in {
            ReadingNotice: found.reading_notices,
            UnseenCategoryWarning: found.unseen.notices(),
            RangeWarning: found.outliers.notices(),
        }.items():
            for notice in notices:
                warnings.warn(notice, kind, stacklevel=2)
        return frame

    @cached_property
    def _predictor(self) -> Callable[..., "Predictor"]:
        from rulegen.engine.table.prediction import Predictor

        return lru_cache(maxsize=8, typed=True)(partial(Predictor, self.base))

    def decide(self, record: Mapping[str, Any], on_missing: OnMissing = "default") -> Decision:
        """The decision for one record, which has every input: None stands for a missing value."""
        return self._decide(record, on_missing)

    @cached_property
    def _decide(self) -> Callable[..., Decision]:
        from rulegen.engine.record.codegen import compile_decide

        return compile_decide(self.base)

    def explain(
        self, record: Mapping[str, Any], on_missing: OnMissing = "default"
    ) -> "Explanation":
        """How one record is decided.

        An input that is left out is missing. A name that the rules do not know is an error,
        unless the record has every input, as a whole row of a table does.
        """
        from rulegen.analysis.explaining import explain

        if not hasattr(record, "keys"):
            raise refusal(record, self.inputs)
        facts = dict(record)
        with suppress(KeyError):
            facts = {name: nested(facts, name) for name in self.base.inputs}
        return explain(self.base, facts, on_missing)

    def evaluate(
        self,
        table: "Source",
        *,
        target: str | None = None,
        weight: str | None = None,
        positive: object = None,
        cost: Mapping[Any, Mapping[Any, float]] | None = None,
        by: str | None = None,
        favourable: object = None,
        on_missing: OnMissing = "default",
        **reading: Any,
    ) -> "Evaluation | QuantityEvaluation":
        """How the rules do on labelled rows. A file is read a batch at a time.

        `target` names the column of labels, if it is not named as the goal; `weight` names a
        column of row weights. `positive` names a class to judge against the rest, under the `cost`
        of each mistake. `by` names a column of groups, whose rates of `favourable` are compared.
        What the file records of its learning stands in for options that are not given.
        """
        from rulegen.data.options import read_options
        from rulegen.engine.metrics.aim import aim_of
        from rulegen.engine.metrics.evaluation import evaluate_source

        options, aim = read_options(**reading), aim_of(self.base, positive, cost, favourable)
        return evaluate_source(self.base, table, options, aim, target, weight, by, on_missing)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rules whole or not at all: as JSON or YAML for those endings, else as text."""
        from rulegen.exports.targets import Target

        if Path(path).suffix.lower() in _DMN_ENDINGS:  # a model holds much that its rules do not
            raise RulegenError(f"{path}: save rules as .rules, or export them --to dmn")
        form = _DOCUMENT_FORMATS.get(Path(path).suffix.lower())
        write_text(path, str(self) if form is None else Target(form).write(self.base))

    def __str__(self) -> str:
        from rulegen.language.printing.printer import format_rules

        return format_rules(self.base)

    def __repr__(self) -> str:
        names = self.base.goals if self.base.chosen_goal is None else [self.base.chosen_goal]
        return f"<RuleSet: {counted(len(self), 'rule')} for {', '.join(map(repr, names))}>"

    def _repr_html_(self) -> str:
        from rulegen.api.notebook import rules_html

        return rules_html(self.base)

    def __len__(self) -> int:
        """The number of rules, not counting defaults."""
        return len(self.base.rules)

    def __bool__(self) -> bool:
        return True  # a default alone has length 0, yet decides

    def __eq__(self, other: object) -> bool:
        """Whether the statements are the same, whatever the comments and layout."""
        return self.base == other.base if isinstance(other, RuleSet) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.base)

    def __getstate__(self) -> dict[str, Any]:
        # The engines are built again on first use.
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def parse(text: str, goal: str | None = None) -> RuleSet:
    """Rules from their text. `goal` names the conclusion to decide, if the text leaves a choice."""
    if not isinstance(text, str):
        raise RulegenError(f"parse takes text, not a {type(text).__name__}; load reads a file")
    return _parse_text(text, "<rules>", goal)


def load(path: str | os.PathLike[str], goal: str | None = None) -> RuleSet:
    """Rules from a rule file, a JSON or YAML export, or a DMN model. `-` is standard input."""
    if not isinstance(path, str | os.PathLike):
        raise RulegenError(f"load takes a path, not a {type(path).__name__}; parse takes text")
    if file_ending(path) in TABLE_ENDINGS and Path(path).is_file():
        with suppress(RulegenError):  # rules may be saved under any name
            return _parse_text(read_text(path), origin_of(path), goal)
        raise RulegenError(
            f"{path} is named like a table, and does not load as rules; name the rules before "
            "the table, and give check, diff or export a table with --data"
        )
    origin, text = origin_of(path), read_text(path)
    if Path(path).suffix.lower() in _DMN_ENDINGS:
        from rulegen.api.tables import ReadingNotice
        from rulegen.dmn.reader import from_dmn

        notices: list[str] = []
        base = from_dmn(text, origin, notices.append)
        for notice in notices:
            warnings.warn(notice, ReadingNotice, stacklevel=2)
        return RuleSet(with_goal(base, goal), origin)
    form = _DOCUMENT_FORMATS.get(Path(path).suffix.lower())
    if form is None:
        return _parse_text(text, origin, goal)
    from rulegen.exports.document_reader import from_text

    return RuleSet(with_goal(from_text(text, form, origin), goal), origin)


def _parse_text(text: str, origin: str, goal: str | None) -> RuleSet:
    from rulegen.language.parser import parse_rules

    return RuleSet(with_goal(parse_rules(text, origin), goal), origin, text)


def with_goal(base: RuleBase, goal: str | None) -> RuleBase:
    if goal is None:
        return base
    base = replace(base, chosen_goal=goal)
    _ = base.goal  # a misspelt goal is refused now, not at the first decision
    return base

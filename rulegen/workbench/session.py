"""What one launch of the workbench holds: the file, the table and the latest drafts."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from rulegen.analysis.check.checker import CheckReport, check
from rulegen.analysis.check.findings import Finding
from rulegen.api.dataset import Dataset
from rulegen.api.maintaining import refresh_draft
from rulegen.api.ruleset import RuleSet, with_goal
from rulegen.data.encoded import EncodedTable, is_training_table
from rulegen.language.parser import tokens
from rulegen.language.parsing.tokens import Source
from rulegen.language.reparsing import reparse_rules
from rulegen.language.spelling import format_name
from rulegen.model.rulebase import RuleBase
from rulegen.model.stamps import freshness, is_other_sum
from rulegen.model.statements import Default, Rule
from rulegen.reporting.tally import Tally
from rulegen.support.diagnostics import RuleFileError, RulegenError, nearest
from rulegen.workbench.document import Document, Snapshot, Unsaved, state_folder
from rulegen.workbench.learning import Learning

_DRAFTS_KEPT = 4
_DATASETS_KEPT = 2
_ORIGIN = "<rules>"


class Layout(NamedTuple):
    """The reading options that find the table in its file, where a page has changed them."""

    sheet: str = ""
    header_row: str = ""
    separator: str = ""
    encoding: str = ""


class Draft:
    """`rules` is None if the text does not load, and `tally` if they cannot run on the table."""

    def __init__(self, text: str, dataset: Dataset | None, parse: Callable[[str], RuleSet]) -> None:
        self.text, self.dataset = text, dataset
        self.rules: RuleSet | None = None
        self._table: EncodedTable | None = None
        self.errors: tuple[Finding, ...] = ()
        try:
            rules = parse(text)
            _ = rules.base.chain or rules.goal
        except RuleFileError as error:
            self.errors = CheckReport.of_error(error).findings
            return
        except RulegenError as error:
            self.errors = (Finding("no-goal", str(error)),)
            return
        self.rules = rules
        if dataset is not None:
            try:
                self._weights = dataset.weights_for(rules.base)
                self._groups = dataset.groups_for(rules.base)
                self._table = dataset.table_for(rules.base)
            except RulegenError as error:
                self.errors = (_locate_unreadable(rules, dataset, str(error)),)

    @cached_property
    def tally(self) -> Tally | None:
        if self.rules is None or self._table is None:
            return None
        return Tally(self.rules.base, self._table, self._weights, self._groups)

    @property
    def has_labels(self) -> bool:
        if self.rules is None or self._table is None:
            return False
        return self.rules.base.sole_goal in self._table.values

    @cached_property
    def is_on_training_rows(self) -> bool:
        tally = self.tally
        if not (tally and tally.score) or "hash" not in tally.base.learned:
            return False
        return is_training_table(tally.base, tally.table, tally.weights)

    def findings(self) -> tuple[Finding, ...]:
        """The errors, and what `check` finds. That can take far longer than the figures."""
        if self.rules is None:
            return self.errors
        checked = check(self.rules.base, self._table, dataset=self.dataset, text=self.text)
        return self.errors + checked.findings

    def require_rules(self) -> RuleSet:
        if self.errors or self.rules is None:
            raise RulegenError("the rules have errors, which must be mended first")
        return self.rules

    def recount(self, calibrate: bool = False) -> RuleSet:
        rules, dataset = self.require_rules(), self.dataset
        if dataset is None:
            raise RulegenError("a recount needs a table")
        options = {**dataset.reading, "target": dataset.label_header(rules.base)}
        return refresh_draft(rules, dataset.cells, calibrate=calibrate, **options)

    def refresh_confidences(self) -> RuleSet:
        """Brackets that an edit has outdated are recounted or, with no labels, dropped."""
        rules = self.require_rules()
        base = rules.base
        if not any(
            {"edited", "moved"} & {*freshness(own)} or is_other_sum(own, base.declarations)
            for own in base.chain
        ):
            return rules
        if self.has_labels:
            return self.recount()
        bare = (
            replace(s, measures=None) if isinstance(s, Rule | Default) else s
            for s in base.statements
        )
        return RuleSet(base.with_statements(bare))


def _locate_unreadable(rules: RuleSet, dataset: Dataset, message: str) -> Finding:
    """At the first mention of an input that the table cannot supply."""
    names = {format_name(n): n for n, c in rules.base.inputs.items() if not dataset.reads(c)}
    source = Source(str(rules.text), rules.origin)
    token = next((token for token in tokens(source.text) if token.value in names), None)
    if token is None:
        return Finding("data", message)
    name, span = names[token.value], source.span(token)
    meant = nearest(name, dataset.cells.columns)
    is_slip = meant is not None and meant.casefold() != name.casefold()
    return Finding("data", message, span, fix=format_name(str(meant)) if is_slip else None)


class Session:
    """Each request brings its own text and choices, so several pages can share a session.

    `open_dataset` takes reading options to lay over those of the launch.
    """

    def __init__(
        self, document: Document, open_dataset: Callable[..., Dataset | None], goal: str | None
    ) -> None:
        self.document, self.unsaved, self.learning = document, Unsaved(document.path), Learning()
        self.dataset = open_dataset()
        self._other_dataset = lru_cache(_DATASETS_KEPT)(open_dataset)
        self._draft = lru_cache(_DRAFTS_KEPT)(partial(Draft, parse=self._parse))
        self._goal, self._last_parsed = goal, ("", RuleBase(()))
        self.known: RuleBase | None = None  # the last rules that loaded, for completion
        if self.dataset is None and not document.path.exists():
            raise RulegenError(f"{document.path}: No such file; to learn it, name a table as well")
        saved = self.draft(document.read().text, self.dataset)
        if saved.text.strip() and goal is not None:
            for error in saved.errors:
                if error.code == "no-goal":  # no edit can mend the option
                    raise RulegenError(error.message)

    def dataset_for(self, layout: Layout) -> Dataset | None:
        chosen = {name: value for name, value in layout._asdict().items() if value}
        return self._other_dataset(**chosen) if chosen else self.dataset

    def recall_layout(self) -> Layout:
        """The one last chosen, if the table can still be read by it."""
        try:
            layout = Layout(*json.loads(self._layout_file.read_bytes()))
            self.dataset_for(layout)
        except (OSError, ValueError, TypeError, RulegenError):
            return Layout()
        return layout

    def keep_layout(self, layout: Layout) -> None:
        with suppress(OSError):  # the choice still holds for its own page
            self._layout_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._layout_file.write_text(json.dumps(layout), "ascii")

    @cached_property
    def _layout_file(self) -> Path:
        """One for each rule file, table and options at launch, so that new options prevail."""
        dataset = self.dataset
        table = dataset and (Path(dataset.cells.origin.name).resolve(), dataset.reading)
        key = hashlib.sha256(ascii((self.document.path.resolve(), table)).encode()).hexdigest()
        return state_folder("layouts") / key

    def draft(self, text: str, dataset: Dataset | None) -> Draft:
        draft = self._draft(text, dataset)
        if draft.rules is not None:
            self.known = draft.rules.base
        return draft

    def saved_draft(self, dataset: Dataset | None) -> Draft:
        """Of the file as it is on disk now."""
        return self._draft(self.document.read().text, dataset)

    def open(self) -> tuple[Snapshot, dict[str, Snapshot]]:
        """The file, and by page the texts that are still unsaved."""
        file, unsaved = self.document.read(), self.unsaved.read()
        for page in [page for page, edit in unsaved.items() if edit.text == file.text]:
            self.unsaved.forget(page)
            del unsaved[page]
        return file, unsaved

    def _parse(self, text: str) -> RuleSet:
        base = reparse_rules(text, _ORIGIN, *self._last_parsed)
        self._last_parsed = text, base
        return RuleSet(with_goal(base, self._goal), _ORIGIN, text)

"""What one launch of the workbench holds: the file, the table and the latest drafts."""

from functools import cached_property, lru_cache, partial

from rulegen.analysis.check.checker import CheckReport, check
from rulegen.analysis.check.findings import Finding
from rulegen.api.dataset import Dataset
from rulegen.api.ruleset import RuleSet, parse
from rulegen.data.fingerprint import table_hash
from rulegen.language.parsing.syntax import tokens
from rulegen.language.parsing.tokens import Source
from rulegen.language.spelling import format_name
from rulegen.model.rulebase import RuleBase
from rulegen.reporting.tally import Tally
from rulegen.support.diagnostics import RuleFileError, RulegenError, nearest
from rulegen.workbench.document import Document, Snapshot, Unsaved

_DRAFTS_KEPT = 4


class Draft:
    """`rules` is None if the text does not load, and `tally` if they cannot run on the table."""

    def __init__(self, text: str, goal: str | None, dataset: Dataset | None) -> None:
        self.text, self._dataset = text, dataset
        self.rules: RuleSet | None = None
        self.tally: Tally | None = None
        self.errors: tuple[Finding, ...] = ()
        try:
            rules = parse(text, goal)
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
                self.tally = Tally(rules.base, dataset.table_for(rules.base))
            except RulegenError as error:
                self.errors = (_locate_unreadable(rules, dataset, str(error)),)

    @cached_property
    def is_on_training_rows(self) -> bool:
        tally = self.tally
        if not (tally and tally.score) or tally.base.learned.get("rows") != str(tally.score.rows):
            return False
        return tally.base.learned.get("hash") == table_hash(tally.base, tally.table)

    def findings(self) -> tuple[Finding, ...]:
        """The errors, and what `check` finds. That can take far longer than the figures."""
        if self.rules is None:
            return self.errors
        table = self.tally.table if self.tally else None
        checked = check(self.rules.base, table, dataset=self._dataset, text=self.text)
        return self.errors + checked.findings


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
    """Each request brings its own text, so several tabs can share a session."""

    def __init__(self, document: Document, dataset: Dataset | None, goal: str | None) -> None:
        self.document, self.dataset, self.unsaved = document, dataset, Unsaved(document.path)
        self._draft = lru_cache(_DRAFTS_KEPT)(partial(Draft, goal=goal, dataset=dataset))
        self.known: RuleBase | None = None  # the last rules that loaded, for completion
        self._version: str | None = None
        if dataset is None and not document.path.exists():
            raise RulegenError(f"{document.path}: No such file; to learn it, name a table as well")
        if self.open().text.strip() and goal is not None:
            for error in self.saved.errors:
                if error.code == "no-goal":  # no edit can mend the option
                    raise RulegenError(error.message)

    def draft(self, text: str) -> Draft:
        draft = self._draft(text)
        if draft.rules is not None:
            self.known = draft.rules.base
        return draft

    def open(self) -> Snapshot:
        return self._adopt(self.document.read())

    def save(self, text: str, version: str) -> Snapshot:
        return self._adopt(self.document.save(text, version))

    def _adopt(self, snapshot: Snapshot) -> Snapshot:
        if snapshot.version != self._version:
            self.saved, self._version = self.draft(snapshot.text), snapshot.version
        if (kept := self.unsaved.read()) and kept.text == snapshot.text:
            self.unsaved.forget()
        return snapshot

"""The parts of the page that change, as HTML, and what the user has chosen to see in them."""

from typing import Any, NamedTuple

from rulegen.model.rulebase import RuleBase
from rulegen.reporting.rendering import templates


def render(name: str, **context: Any) -> str:
    return templates("rulegen.workbench").get_template(name).render(context)


class View(NamedTuple):
    """With no `list`, the rows are those that changed."""

    list: str | None = None
    rule: str | None = None  # a label, which outlasts edits above it; None for "no decision"
    taken: bool = False  # the rows that the rule loses to earlier ones
    rows_from: int = 0
    rules_from: int | None = 0  # None for the page that has the edited rule
    edited_line: int | None = None
    search: str = ""
    order: str = "file"
    shows_estimate: bool = True

    def within(self, base: RuleBase) -> "View":
        """Without the chosen rule, if an edit has removed it."""
        lists = (found for found in base.chain if found.name == self.list)
        if self.list is None or any(self.rule in (*found.labels, None) for found in lists):
            return self
        return self._replace(list=None, rule=None, rows_from=0)


class Page(NamedTuple):
    """A stretch of a long list."""

    start: int
    size: int
    total: int

    @classmethod
    def near(cls, start: int, size: int, total: int) -> "Page":
        """The page that holds this place, or the last if an edit has shortened the list."""
        return cls(max(min(start, total - 1), 0) // size * size, size, total)

    @property
    def stop(self) -> int:
        return min(self.start + self.size, self.total)

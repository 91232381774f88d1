"""Rule text to a validated `RuleBase`."""

from collections.abc import Iterable, Mapping
from itertools import islice

from rulegen.language.limits import MAX_ERRORS
from rulegen.language.parsing.building import Builder
from rulegen.language.parsing.comments import assign_comments
from rulegen.language.parsing.drafts import as_condition
from rulegen.language.parsing.syntax import parsed
from rulegen.language.parsing.tokens import Source
from rulegen.language.validate import condition_faults, faults, first_faults
from rulegen.model.columns import Column
from rulegen.model.conditions import Condition
from rulegen.model.rulebase import RuleBase
from rulegen.support.diagnostics import Diagnostic

_MISLEADING = ("unknown-type", "unknown-function", "wrong-type", "bad-test", "bad-value")


def parse_rules(text: str, origin: str = "<rules>", *, unfinished: bool = False) -> RuleBase:
    """Raises `RuleFileError` with the first syntax error, or else with the other faults.

    An `unfinished` file, which learning starts from, may declare what nothing concludes yet.
    """
    source = Source(text, origin)
    base, builder = build_rules(source)
    found = faults(base, builder.locate)
    _refuse(builder, (f for f in found if not (unfinished and f.code == "no-rules")), source)
    return base


def build_rules(source: Source) -> tuple[RuleBase, Builder]:
    """The statements, not yet validated, and the builder with the faults that it met."""
    drafts, comments = parsed(source, "file")
    builder = Builder(source)
    return assign_comments(builder.statements(drafts), drafts, comments, source), builder


def parse_condition(
    text: str, columns: Mapping[str, Column], origin: str = "<condition>"
) -> Condition:
    """The IF part of a rule, over these columns and no others."""
    source = Source(text, origin)
    builder = Builder(source)
    condition = builder.lone_condition(as_condition(parsed(source, "condition")[0]), columns)
    _refuse(builder, condition_faults(condition, columns, builder.locate), source)
    return condition


def _refuse(builder: Builder, found: Iterable[Diagnostic], source: Source) -> None:
    errors = list(builder.errors)
    # What stands in for a bad type or literal would bring false faults of its own.
    if not any(error.code in _MISLEADING for error in errors):
        reported = {error.span for error in errors}
        errors += islice((fault for fault in found if fault.span not in reported), MAX_ERRORS + 1)
    if errors:
        raise source.error(*first_faults(errors))

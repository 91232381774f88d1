"""What `check` finds, and how records and rules are named in its messages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rulegen.analysis.results import fields_of, plain
from rulegen.engine.record.facts import fact_text, value_text
from rulegen.language.spelling import format_name
from rulegen.model.conditions import Value
from rulegen.model.rulebase import DEFAULT_LABEL, RuleList
from rulegen.support.diagnostics import Diagnostic
from rulegen.support.display import and_text, counted, printable

SEVERITIES = ("error", "warning", "note")  # the gravest first
CODES = (
    "never-true", "never-fires", "redundant-rule", "redundant-condition", "gap", "overlap",
    "misspelt-name", "misspelt-category", "unused-input", "unused-conclusion", "stale-measures",
    "undecided", "unknown-code", "firing-rate", "missing-rate", "accuracy-drop", "new-category",
    "absent-value", "no-rows", "band-overlap", "band-gap", "broken-limit", "word-or-name",
    "stale-probability",
)  # fmt: skip
_NAMED = 5


@dataclass(frozen=True, slots=True)
class Finding(Diagnostic):
    """A diagnostic, with what it is about and the evidence."""

    name: str | None = None  # the input or conclusion
    rule: str | None = None  # a rule's name, its position as `#3`, or `DEFAULT`
    related: tuple[str, ...] = ()  # the other rules that bring it about
    example: Mapping[str, Value | None] | None = None  # every input, with None for missing
    rows: int | None = None  # with data: the rows that it concerns

    def render(self, origin: str, lines: Sequence[str] = ()) -> str:
        parts = [Diagnostic.render(self, origin, lines)]
        if self.example is not None:
            parts.append(f"  example: {printable(record_text(self.example))}")
        if self.rows is not None:
            parts.append(f"  in the data: {counted(self.rows, 'row')}")
        return "\n".join(parts)

    def to_dict(self) -> dict[str, Any]:
        return plain(fields_of(self))


def finding_about(
    rule_list: RuleList, position: int, code: str, complaint: str, help: str | None, **more: Any
) -> Finding:
    """A warning about one decider. The complaint goes on from its name: `is never true`."""
    label = rule_list.labels[position]
    more = {"severity": "warning", "span": rule_list.deciders[position].span, **more}
    message = f"{rules_text([label])} {complaint}"
    return Finding(code, message, help=help, name=rule_list.name, rule=label, **more)


def rules_text(labels: Sequence[str]) -> str:
    """`rule r1`, `rules r1, r2 and #7`, `the default`."""
    if list(labels) == [DEFAULT_LABEL]:
        return "the default"
    return f"{'rule' if len(labels) == 1 else 'rules'} {and_text(labels, _NAMED)}"


def outcome_text(outcome: str | float | None, rule: str | None) -> str:
    """`bad (r2)`, `12.5`, or `no decision`."""
    return (
        "no decision" if outcome is None else value_text(outcome) + (f" ({rule})" if rule else "")
    )


def result_text(name: str, value: Any) -> str:
    shown = "missing" if value is None else f"= {value_text(value)}"
    return f"{format_name(name)} {shown}"


def record_text(record: Mapping[str, Value | None]) -> str:
    """`age = 31, city = Paris, other inputs missing`."""
    parts = [fact_text(n, v) for n, v in record.items() if v is not None]
    missing = [format_name(name) for name, value in record.items() if value is None]
    if len(missing) > 2:
        parts.append("other inputs missing" if parts else "every input missing")
    elif missing:
        parts.append(f"{and_text(missing)} missing")
    return ", ".join(parts) or "any record"

"""The panels about the text itself: its findings, and how it differs from the file on disk."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from rulegen.analysis.check.findings import Finding
from rulegen.reporting.sections import gravest_findings
from rulegen.support.display import printable
from rulegen.workbench.choices import name_clauses
from rulegen.workbench.panels import render

_MOST_MARKS = 1000
_LINES_OF_CONTEXT = 1
_MOST_LINES = 300
_CONTROLS = {  # for the commands that a finding's help names
    "`rulegen refresh RULES DATA --write`": "“Recount”",
    "`rulegen refresh RULES DATA --calibrate --write`": "“Fit again”",
    "run `rulegen revise`": "change the rules, replace them with “Learn…”",
    "`rulegen revise` updates": "“Learn…” replaces",
}


def findings_panel(
    found: Sequence[Finding], *, has_table: bool = False, can_recount: bool = False
) -> dict[str, Any]:
    found = [replace(f, message=name_clauses(f.message)) if "--" in f.message else f for f in found]
    if can_recount or (has_table and any(f.severity == "error" for f in found)):
        found = [replace(f, help=_name_controls(f.help)) if f.help else f for f in found]
    shown, rest = gravest_findings(found)
    placed = sorted((f for f in found if f.span), key=lambda f: f.severity == "note")
    marks = [
        {
            **f.span._asdict(),
            "severity": "info" if f.severity == "note" else f.severity,
            "message": "\n".join(map(printable, filter(None, (f.message, f.help)))),
            "fix": f.fix,
        }
        for f in placed[:_MOST_MARKS]
        if f.span
    ]
    html = render("findings.html", findings=found, shown=shown, rest=rest, can_recount=can_recount)
    return {"marks": marks, "html": html}


def _name_controls(advice: str) -> str:
    for command, control in _CONTROLS.items():
        advice = advice.replace(command, control)
    return advice


def differences_panel(theirs: str, mine: str, headings: tuple[str, str]) -> str:
    old, new = theirs.split("\n"), mine.split("\n")
    lines = []  # each with the number of its group, whose it is, and its line number
    groups = SequenceMatcher(None, old, new).get_grouped_opcodes(_LINES_OF_CONTEXT)
    for group, changes in enumerate(groups):
        for change, old_start, old_stop, new_start, new_stop in changes:
            side = "both" if change == "equal" else "mine"
            if side == "mine":
                lines += [(group, "theirs", n + 1, old[n]) for n in range(old_start, old_stop)]
            lines += [(group, side, n + 1, new[n]) for n in range(new_start, new_stop)]
    shown, more = lines[:_MOST_LINES], len(lines[_MOST_LINES:])
    return render("differences.html", lines=shown, more=more, headings=headings)

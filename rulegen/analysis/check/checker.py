"""Everything that `check` has to say about a rule file, less what its comments silence."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from rulegen.analysis.check.calibration import calibration_findings
from rulegen.analysis.check.findings import CODES, SEVERITIES, Finding, finding_about
from rulegen.analysis.check.logic import LogicChecker
from rulegen.analysis.check.names import SourceText, naming_findings
from rulegen.analysis.limits import find_broken_limits
from rulegen.analysis.results import PrintsInNotebook, plain
from rulegen.analysis.solver.search import BUDGET
from rulegen.model.conditions import names_in
from rulegen.model.rulebase import RuleBase, RuleList
from rulegen.model.stamps import Freshness, freshness
from rulegen.model.statements import Comment, Learned, Rule
from rulegen.plan.scorecard import scorecard
from rulegen.support.diagnostics import RuleFileError, RulegenError, Span, did_you_mean
from rulegen.support.display import and_text, counted, printable

if TYPE_CHECKING:
    from rulegen.analysis.check.usage import Dataset, Usage
    from rulegen.data.encoded import EncodedTable


@dataclass(frozen=True)
class CheckReport(PrintsInNotebook):
    """Findings in file order, and with data the figures behind them."""

    findings: tuple[Finding, ...]
    usage: "Usage | None" = None
    origin: str = "<rules>"
    text: str = field(default="", repr=False)  # the source, for excerpts
    notices: tuple[str, ...] = ()  # about how the data was read
    silenced: int = 0  # findings that a comment ignores
    loads: bool = True

    @classmethod
    def of_error(cls, error: RuleFileError) -> "CheckReport":
        """The report on text that does not load."""
        found = (
            Finding(d.code, d.message, d.span, d.help, d.severity, fix=d.fix)
            for d in error.diagnostics
        )
        return cls(tuple(found), None, error.origin, error.text, loads=False)

    @property
    def ok(self) -> bool:
        """Whether there is no error and no warning. Notes do not fail a check."""
        return all(finding.severity == "note" for finding in self.findings)

    @property
    def undecided(self) -> tuple[Finding, ...]:
        """The questions that could not be settled."""
        return tuple(finding for finding in self.findings if finding.code == "undecided")

    def __str__(self) -> str:
        lines = self.text.split("\n") if self.text else []
        blocks = [finding.render(self.origin, lines) for finding in self.findings]
        counts = Counter(finding.severity for finding in self.findings)
        totals = [counted(counts[kind], kind) for kind in sorted(counts, key=SEVERITIES.index)]
        summary = f"{printable(self.origin)}: {and_text(totals or ['no findings'])}"
        if self.undecided:
            summary += f"; {counted(len(self.undecided), 'question')} left undecided"
        if self.silenced:
            summary += f"; {self.silenced:,} ignored by comments"
        return "\n\n".join([*([str(self.usage)] if self.usage else []), *blocks, summary])

    def to_dict(self) -> dict[str, Any]:
        own = {"findings": self.findings, "undecided": len(self.undecided), "data": self.usage}
        own |= {"silenced": self.silenced, "notices": self.notices}
        return plain({"file": self.origin, "ok": self.ok, **own})


def check(
    base: RuleBase,
    table: "EncodedTable | None" = None,
    *,
    dataset: "Dataset | None" = None,
    text: str = "",
    overlaps: bool = False,
    errors: Collection[str] = (),
    budget: int = BUDGET,
) -> CheckReport:
    """The table holds the inputs, and the goal's column too if there are labels.

    `dataset` is what it was read from, and `text` the rules as written. With those, findings can
    point at one word and offer another. The findings with a code in `errors` become errors.
    """
    for code in errors:
        if code not in CODES:
            raise RulegenError(f"there is no finding named {code!r}{did_you_mean(code, CODES)}")
    notices: tuple[str, ...] = ()
    if table and dataset and (weight := base.learned.get("weight")):
        if (weights := dataset.weights_for(base)) is not None:
            table = replace(table, values={**table.values, str(weight): weights})
        else:
            notices = _notices_without_weights(base, table)
    source, silencer, usage = SourceText(text), Silencer(base), None
    findings = [*silencer.mistakes(), *naming_findings(base, source)]
    # A misspelt conclusion has a gap, but a default is not the cure.
    misspelt = {("gap", f.name) for f in findings if f.code == "misspelt-name"}
    logic = _logic_findings(base, overlaps or "overlap" in errors, budget)
    findings += [f for f in logic if (f.code, f.name) not in misspelt]
    groups = dataset.groups_for(base) if dataset else None
    if table is not None:
        from rulegen.analysis.check.usage import Recount, drift_findings, value_findings

        recount = Recount(base, table, findings, groups)
        findings, recount = list(recount.findings_with_rows()), recount.as_measured()
        usage = replace(recount.usage(), left_out=table.height - recount.table.height)
        # What the text has shown needs no second finding from the data.
        shown = {(_IMPLIED[f.code], f.span, f.rule) for f in findings if f.code in _IMPLIED}
        further = [*drift_findings(recount), *value_findings(base, table, dataset, source)]
        findings += [f for f in further if (f.code, f.span, f.rule) not in shown]
    findings += [*_limit_findings(base, table), *calibration_findings(base, table, groups)]
    # A rule with several conclusions may get the same finding from each of their lists.
    findings = list({(f.code, f.span, f.message): f for f in reversed(findings)}.values())[::-1]
    kept = [f for f in findings if not silencer.silences(f)]
    graded = (replace(f, severity="error") if f.code in errors else f for f in kept)
    in_order = tuple(sorted(graded, key=lambda finding: finding.span or Span(0, 0)))
    silenced = len(findings) - len(kept)
    return CheckReport(in_order, usage, text=text, silenced=silenced, notices=notices)


def _notices_without_weights(base: RuleBase, table: "EncodedTable") -> tuple[str, ...]:
    """Name the checks that this table would have had with the recorded weights."""
    has_labels, card = base.goal in table.columns, scorecard(base)
    checks = {
        "max_rate": "max_rate" in base.learned,
        "min_recall": "min_recall" in base.learned and has_labels,
        "the probability's fit": card and card.probability and has_labels,
    }
    if not (skipped := [name for name, is_due in checks.items() if is_due]):
        return ()
    absent = f"the rules were learned with weights, but {base.learned['weight']!r} is absent"
    return (f"{absent}, so these rows cannot check {and_text(skipped)}",)


_IMPLIED = {
    "never-true": "no-rows",
    "never-fires": "no-rows",
    "misspelt-category": "absent-value",
}


def _limit_findings(base: RuleBase, table: "EncodedTable | None") -> Iterator[Finding]:
    record = next((s.span for s in base.statements if isinstance(s, Learned)), None)
    try:
        broken = find_broken_limits(base, table)
    except RulegenError as error:
        yield Finding("broken-limit", str(error), record, None, "warning")
        return
    for found in broken:
        first = found.rules[0] if found.rules else None
        mend = "run `rulegen revise`" if found.is_about_rows else "change the rules"
        yield Finding(
            "broken-limit",
            str(found),
            first.source.span if first else record,
            f"{mend}, or change {found.option} in the LEARNED statement",
            "warning",
            rule=first.label if first else None,
            related=tuple(rule.label for rule in found.rules[1:]),
        )


def _logic_findings(base: RuleBase, overlaps: bool, budget: int) -> Iterator[Finding]:
    checker = LogicChecker(base, budget)
    yield from checker.redundancies()
    wanted = {*checker.plan.used, *base.declarations, *base.goals, *base.outputs, base.chosen_goal}
    for name, boxed in checker.plan.lists.items():
        if name in wanted:
            yield from checker.gaps(boxed)
        yield from checker.bands(boxed)
        yield from stale_findings(base.lists[name])
        if overlaps:
            yield from checker.overlaps(boxed)


_REFRESH = "`rulegen refresh RULES DATA --write` counts the brackets again"


def stale_findings(rule_list: RuleList) -> Iterator[Finding]:
    """A finding for each edited rule, and for the first place where the rules above changed."""
    is_explained = not any(decider.measures for decider in rule_list.deciders)
    for position, state in enumerate(() if is_explained else freshness(rule_list)):
        # One change upsets every count below it.
        if state == "edited" or (state == "moved" and not is_explained):
            is_explained = True
            complaint = _describe_change(rule_list, position, state)
            yield finding_about(rule_list, position, "stale-measures", complaint, _REFRESH)


def _describe_change(rule_list: RuleList, position: int, state: Freshness) -> str:
    if state == "moved":
        return "and what follows were measured with other rules above them"
    decider = rule_list.deciders[position]
    # One stamp covers a rule and the formulas that it tests, so it cannot tell which changed.
    if isinstance(decider, Rule) and rule_list.lets.keys() & names_in(decider.condition):
        return "or a formula that it tests was edited after the rule was measured"
    return "was edited after it was measured"


_DIRECTIVE = re.compile(r"\s*check:\s*ignore\b\s*([\w-]*(?:\s*,\s*[\w-]+)*)", re.IGNORECASE)


class Silencer:
    """A comment covers its statement, on a declaration its name, and in the header the file."""

    def __init__(self, base: RuleBase) -> None:
        self._everywhere = _codes([*base.header, *base.footer])
        placed = [statement for statement in base.statements if statement.span]
        self._starts = [statement.span or Span(0, 0) for statement in placed]
        self._by_statement = [_codes(statement.comments) for statement in placed]
        self._by_name = {name: _codes(d.comments) for name, d in base.declarations.items()}

    def silences(self, finding: Finding) -> bool:
        line, column, _ = finding.span or Span(0, 0)
        after = bisect_right(self._starts, (line, column + 1))
        own = self._by_statement[after - 1] if after else []
        return finding.code in (*self._everywhere, *own, *self._by_name.get(finding.name or "", ()))

    def mistakes(self) -> Iterator[Finding]:
        places = [(None, self._everywhere), *zip(self._starts, self._by_statement, strict=True)]
        for span, code in ((span, code) for span, codes in places for code in codes):
            if code not in CODES:
                message = (
                    f"a comment ignores {code!r}, which is no finding{did_you_mean(code, CODES)}"
                )
                help = "name the findings to ignore, as in `# check: ignore gap, overlap`"
                yield Finding("unknown-code", message, span, help, "warning")


def _codes(comments: Iterable[Comment]) -> list[str]:
    directives = filter(None, (_DIRECTIVE.match(comment.text) for comment in comments))
    return [code.strip().lower() for found in directives for code in found[1].split(",")]

"""Running test cases, and the report on them."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from rulegen.analysis.cases.files import Case, items
from rulegen.analysis.check.findings import result_text
from rulegen.analysis.explaining import explain
from rulegen.analysis.results import plain
from rulegen.engine.record.explanation import Explanation, focus_on
from rulegen.engine.record.interpreter import Working, is_known, record_plan
from rulegen.engine.record.runtime import Decision, abstains
from rulegen.language.printing.printer import format_conclusion, format_formula
from rulegen.language.spelling import format_name
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Rule
from rulegen.model.values import as_typed, spelling
from rulegen.plan.lowering import lower_rules
from rulegen.plan.steps import Collection, Plan, Sum
from rulegen.support.diagnostics import did_you_mean
from rulegen.support.display import and_text, counted, printable, printable_lines

_TOLERANCE = 1e-9  # so that 0.3333333333 passes for a third
_HALF_A_PENNY = 0.005  # which nine digits would miss in an amount of many millions
_FLOAT_ERROR = 1e-14


@dataclass(frozen=True)
class CaseResult:
    case: Case
    decision: Decision
    problems: tuple[str, ...]
    explanation: Explanation | None  # if it failed

    def to_dict(self) -> dict[str, Any]:
        case = {"name": self.case.name, "passed": not self.problems, "expect": self.case.expect}
        decision = {key: getattr(self.decision, key) for key in ("outcome", "rule", "needs")}
        return plain(case | decision | {"problems": self.problems, "explanation": self.explanation})

    def __str__(self) -> str:
        head = f"{'FAILED' if self.problems else 'passed'} {self.case.label}"
        lines = [printable(line) for line in (head, *(f"  {p}" for p in self.problems))]
        if self.explanation:
            lines += ["", textwrap.indent(str(self.explanation), "    ")]
        return "\n".join(lines)


class Unreached(NamedTuple):
    """A rule or default that counted in no case."""

    rule: str
    concludes: str
    outcome: str  # a number or a formula as it is written
    line: int | None
    conclusion: str

    def __str__(self) -> str:
        place = f" (line {self.line})" if self.line else ""
        return printable(f"{self.rule}{place}: {self.conclusion}")


@dataclass(frozen=True, repr=False)
class CaseReport:
    results: tuple[CaseResult, ...]
    unreached: tuple[Unreached, ...]
    notices: tuple[str, ...]

    @property
    def failures(self) -> tuple[CaseResult, ...]:
        return tuple(result for result in self.results if result.problems)

    @property
    def ok(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok  # so that `assert run_cases(...)` can fail

    def to_dict(self) -> dict[str, Any]:
        counts = {"passed": len(self.results) - len(self.failures), "failed": len(self.failures)}
        own = {"cases": self.results, "unreached": self.unreached, "notices": self.notices}
        return plain({"ok": self.ok, **counts, **own})

    def __repr__(self) -> str:
        return f"<CaseReport: {self._summary()}>"

    def __str__(self) -> str:
        parts = [str(failure) for failure in self.failures]
        if self.notices:
            parts.append(printable_lines("\n".join(f"note: {text}" for text in self.notices)))
        if self.unreached:
            parts.append("\n  ".join(["No case reaches:", *map(str, self.unreached)]))
        return "\n\n".join([*parts, self._summary()])

    def _summary(self) -> str:
        failed, unreached = len(self.failures), len(self.unreached)
        tally = f"{len(self.results) - failed:,} passed, {failed:,} failed"
        reach = f"{counted(unreached, 'rule')} not reached" if unreached else "every rule reached"
        return f"{counted(len(self.results), 'case')}: {tally}; {reach}"


def run(base: RuleBase, cases: Iterable[Case], on_missing: str = "default") -> CaseReport:
    plan, abstain = lower_rules(base), abstains(on_missing)
    everything = record_plan(base)  # a case may expect what no result depends on
    results = []
    unseen: dict[tuple[str, object], list[str]] = defaultdict(list)  # the cases that have each
    reached: set[tuple[str, str]] = set()
    for case in cases:
        working = Working(everything, case.typed)
        reached.update(_find_reached(plan, working))
        values = {name: as_typed(value) for name, value in working.values.items()}
        rules = {name: verdict.rule for name, verdict in working.verdicts.items()}
        if abstain and working.needs:
            values |= dict.fromkeys(plan.results)
            rules |= dict.fromkeys(plan.results)
        goal = plan.goal or ""
        outcome = base.columns[goal].as_result(values[goal]) if goal else None
        decision = Decision(outcome, rules.get(goal), needs=working.needs)
        problems = (*_wrong_values(base, case, values, rules), *_wrong_way(base, case, decision))
        explanation = None
        if problems:
            wrong = [name for name, value in case.expect.items() if not _agree(value, values[name])]
            explanation = focus_on(explain(base, case.facts, on_missing), base, wrong)
        results.append(CaseResult(case, decision, problems, explanation))
        for name, value in case.typed.items():
            if value is not None and not is_known(value, base.columns[name]):
                unseen[name, value].append(case.label)
    notices = (
        f"{and_text(labels, at_most=3)}: {value!r} is not a category of {name!r}, so every "
        f"comparison with it is unknown{did_you_mean(str(value), base.columns[name].categories)}"
        for (name, value), labels in unseen.items()
    )
    unreached = sorted(_find_unreached(base, reached), key=lambda rule: rule.line or 0)
    return CaseReport(tuple(results), tuple(unreached), tuple(notices))


def _find_reached(plan: Plan, working: Working) -> Iterator[tuple[str, str]]:
    """Each name, with the label of the branch that decided it, or of each that added to it."""
    for name, step in plan.steps.items():
        if isinstance(step, Sum | Collection):
            yield from ((name, b.label) for b in step.branches if working.holds(b.when))
        elif (rule := working.verdicts[name].rule) is not None:
            yield name, rule


def _find_unreached(base: RuleBase, reached: set[tuple[str, str]]) -> Iterator[Unreached]:
    """A rule with several conclusions is reached if one of them is, and is listed once."""
    # A default is known by its place in the file, since all have the same label.
    statements = {
        (found.name, label): (
            decider,
            label if isinstance(decider, Rule) else decider.span or found.name,
        )
        for found in base.chain
        for label, decider in zip(found.labels, found.deciders, strict=True)
    }
    done = {statements[key][1] for key in reached}
    for (name, label), (decider, statement) in statements.items():
        if statement not in done:
            done.add(statement)
            outcome, line = decider.outcome, decider.span.line if decider.span else None
            text = outcome if isinstance(outcome, str) else format_formula(outcome)
            yield Unreached(label, name, text, line, format_conclusion(name, outcome, decider.sign))


def _wrong_values(
    base: RuleBase, case: Case, values: Mapping[str, Any], rules: Mapping[str, str | None]
) -> Iterator[str]:
    for name, expected in case.expect.items():
        if not _agree(expected, values[name]):
            source = f" by {rules[name]}" if rules[name] else ""
            got = _conclusion(name, values[name])
            yield f"expected {_conclusion(name, expected)}, but got {got}{source}"
            possible, is_closed = base.columns[name].categories, base.columns[name].kind != "text"
            if isinstance(expected, str) and is_closed and expected not in possible:
                yield f"{name!r} is never {expected!r}{did_you_mean(expected, possible)}"


def _agree(expected: Any, found: Any) -> bool:
    if isinstance(expected, float) and found is not None:
        in_digits = math.isclose(expected, found, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE**2)
        in_pennies = math.isclose(expected, found, rel_tol=_FLOAT_ERROR, abs_tol=_HALF_A_PENNY)
        return in_digits and in_pennies
    if isinstance(expected, tuple):  # in a cell, an item with a `;` in it looks like two
        return items(";".join(expected)) == items(";".join(map(spelling, found or ())))
    return bool(expected == found)


def _wrong_way(base: RuleBase, case: Case, decision: Decision) -> Iterator[str]:
    if case.rule is not None and case.rule != decision.rule:
        labels = base.lists[base.goal].labels
        yield f"expected {case.rule} to decide, but {decision.rule or 'no rule'} did"
        if case.rule not in labels:
            yield f"{base.goal!r} has no rule {case.rule!r}{did_you_mean(case.rule, labels)}"
    if case.needs is not None and case.needs != decision.needs:
        wanted, got = (", ".join(map(format_name, n)) for n in (case.needs, decision.needs))
        yield f"expected needs [{wanted}], but got [{got}]"


def _conclusion(name: str, value: Any) -> str:
    return f"no value for {format_name(name)}" if value is None else result_text(name, value)

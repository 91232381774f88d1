"""The contents of the report's tables, cut to what a page can hold."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from markupsafe import Markup

from rulegen.analysis.check.findings import SEVERITIES, Finding
from rulegen.engine.metrics.figures import Evaluation
from rulegen.exports.diagram.flow import Traffic, strips
from rulegen.language.printing.printer import format_statement
from rulegen.model.columns import Column
from rulegen.model.conditions import names_in, size
from rulegen.model.formulas import names_used
from rulegen.model.rulebase import RuleBase, RuleList
from rulegen.model.statements import Learned, Rule, conclusions
from rulegen.reporting.tally import Tally

# In characters of small print, so that the matrix fits across a sheet of paper.
_WIDEST_MATRIX, _NAME_ROOM = 104, 20
_WIDEST_HEADINGS = 28  # and these across a phone
_LONGEST_LABEL, _LONGEST_CLASS, _LONGEST_NAME = 9, 14, 28  # that fit the columns of the rules
_LONGEST_DIAGRAM = 30
_ERRORS_SHOWN = 30
_FINDINGS_OF_A_KIND = 25


class ColumnUse(NamedTuple):
    column: Column
    rules: int
    rows: float | None  # or the weight of those whose decision rests on it
    missing_rate: float | None


def conditions(base: RuleBase) -> int:
    return sum(size(rule.condition) for rule in base.rules)


def preface(text: str) -> str:
    """The comment that opens a rule file, which says what it is for and whose it is."""
    lines = takewhile(lambda line: line.startswith("#"), text.split("\n"))
    return " ".join(line.lstrip("#").strip() for line in lines)


def learned_text(base: RuleBase) -> str:
    """The record of learning, as the file writes it."""
    lines = format_statement(Learned(base.learned)).removeprefix("LEARNED").split("\n")
    return " ".join(line.strip() for line in lines)


def lists_in_order(base: RuleBase) -> list[RuleList]:
    """As the file has them, with those that no result needs at the end."""
    needed = {found.name for found in base.chain}

    def place(found: RuleList) -> tuple[bool, int]:
        first = next(filter(None, (found.let, *found.deciders)), None)
        return found.name not in needed, first.span.line if first and first.span else 0

    return sorted(base.lists.values(), key=place)


def has_long_names(found: RuleList, classes: Sequence[str]) -> bool:
    """Whether words would break in the columns of its table, so that each rule needs the width."""
    limits = (found.labels, _LONGEST_LABEL), (classes, _LONGEST_CLASS), (found.uses, _LONGEST_NAME)
    return any(len(name) > longest for names, longest in limits for name in names)


def column_usage(base: RuleBase, tally: Tally | None) -> list[ColumnUse]:
    """The inputs, those that decide the most first."""
    rules = Counter(name for rule in base.rules for name in _names_read(rule, base))
    rows = tally.reliance() if tally else {}
    missing = {name: tally.missing_rate(name) for name in base.inputs} if tally else {}
    uses = (ColumnUse(c, rules[n], rows.get(n), missing.get(n)) for n, c in base.inputs.items())
    return sorted(uses, key=lambda use: (-(use.rows or 0), -use.rules))


def _names_read(rule: Rule, base: RuleBase) -> set[str]:
    """What it tests or computes with, itself or through a LET."""
    outcomes = (conclusion.outcome for conclusion in conclusions(rule))
    names = {*names_in(rule.condition), *names_used(*outcomes)}
    for found in reversed(base.lists.values()):
        if found.let and found.name in names:
            names.update(found.uses)
    return names


class Matrix(NamedTuple):
    """The layout of a confusion matrix."""

    outcomes: list[str | None]
    keys: dict[str | None, int]  # numbers that head the columns, where the names are too long
    fits_paper: bool
    fits_phone: bool


def matrix(evaluation: Evaluation) -> Matrix:
    outcomes = evaluation.outcomes
    names = [outcome or "no decision" for outcome in outcomes]
    widths = [
        max(len(f"{evaluation.confusion[label, outcome]:,}") for label in evaluation.per_class)
        for outcome in outcomes[:_WIDEST_MATRIX]
    ]
    is_keyed = sum(map(len, names)) > _WIDEST_HEADINGS and max(map(len, names)) > 2
    keys = {outcome: key for key, outcome in enumerate(outcomes, 1)} if is_keyed else {}
    digits = sum(max(width, 2) + 0.8 for width in widths)
    needed = max(min(max(map(len, names)), _NAME_ROOM) + digits, 3 * len(evaluation.per_class))
    return Matrix(outcomes, keys, needed <= _WIDEST_MATRIX, digits <= _WIDEST_HEADINGS)


def diagram(base: RuleBase, tally: Tally | None) -> list[Markup]:
    """The flow diagram in pieces, unless it would run to many pages or repeat the scorecard."""
    boxes = sum(len(found.rules) for found in base.chain)
    lists = [found for found in base.chain if not found.let]
    is_scorecard = len(lists) <= 2 and any(found.adds for found in lists)
    if is_scorecard or not 0 < boxes <= _LONGEST_DIAGRAM:
        return []
    return [Markup(strip.svg()) for strip in strips(base, _traffic(tally) if tally else None)]


def _traffic(tally: Tally) -> dict[str, list[Traffic]]:
    traffic = {
        name: [
            Traffic(own.rows, own.score.accuracy if name == tally.goal else None) for own in figures
        ]
        for name, figures in tally.figures.items()
    }
    for name in tally.taken:
        traffic[name].append(Traffic(tally.undecided(name)))
    return traffic


def commonest_errors(evaluation: Evaluation) -> list[tuple[tuple[str, str | None], int]]:
    cells = evaluation.commonest_errors()[:_ERRORS_SHOWN]
    return [(cell, evaluation.confusion[cell]) for cell in cells]


def gravest_findings(findings: Sequence[Finding]) -> tuple[list[Finding], Counter[str]]:
    """The findings to show, the gravest first, and how many more there are of each kind."""
    shown, seen = [], Counter[str]()
    for finding in sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)):
        seen[finding.code] += 1
        if seen[finding.code] <= _FINDINGS_OF_A_KIND:
            shown.append(finding)
    return shown, seen - Counter(finding.code for finding in shown)

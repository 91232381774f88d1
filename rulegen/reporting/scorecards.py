"""Each sum of points, laid out to be filled in by hand."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulegen.engine.metrics.bands import format_points, lines_by_input
from rulegen.engine.table.formulas import compute_column
from rulegen.exports.diagram.flow import outcome_text, typeset
from rulegen.language.printing.printer import format_preconditions
from rulegen.model.columns import Column
from rulegen.model.conditions import (
    And,
    Between,
    Compare,
    Condition,
    Member,
    Or,
    Value,
    names_in,
    preconditions,
)
from rulegen.model.rulebase import RuleBase, RuleList
from rulegen.model.statements import Rule
from rulegen.model.values import spelling
from rulegen.plan.lowering import lower_rules
from rulegen.plan.regions import MISSING, bits, domain_of
from rulegen.plan.scorecard import scorecard
from rulegen.plan.steps import (
    ALWAYS,
    Among,
    Bound,
    Branch,
    Computed,
    IsMissing,
    Sum,
    atoms,
    names_of,
)
from rulegen.reporting.plots import round_numbers

_MOST_LINES = 80  # nobody would add up more by hand
_TOTALS_SHOWN = 20
_SUREST = 0.99

_SIGNS = {"=": "", "!=": "not ", "<": "< ", "<=": "≤ ", ">": "> ", ">=": "≥ "}


class Box(NamedTuple):
    text: str
    points: str
    amount: float  # the same as a number, or 0 for a formula
    is_provisional: bool = False  # the value is not known, and the card has no points for that


class Question(NamedTuple):
    """An input, or a line that is not about one input. Exactly one of its boxes applies."""

    heading: str
    hint: str  # the questions that ask for its inputs, or else its reason
    boxes: list[Box]
    is_line: bool = False


class Sheet(NamedTuple):
    name: str
    start: str | None  # the default's points
    questions: list[Question]
    before: list[RuleList]  # the LETs and lists to work out first
    after: list[RuleList]  # and those that lead from the total to the results
    positive: str | None
    chances: list[tuple[float, float]]  # totals, and the probability of that class at each


def sheets(base: RuleBase) -> Iterator[Sheet]:
    card = scorecard(base)
    for name, step in lower_rules(base).steps.items():
        if not isinstance(step, Sum) or len(step.branches) > _MOST_LINES:
            continue
        behind = base.lists_behind([name])
        before = [found for found in behind if not found.adds]
        questions, default = list(_questions(base, step)), base.lists[name].default
        positive, chances = None, []
        if card and card.score == name and card.probability:
            chance = lower_rules(base, [card.probability]).steps[card.probability]
            assert isinstance(chance, Computed)
            positive, chances = card.positive, _chances(step, questions, chance)
        start = outcome_text(default) if default else None
        tabled = card.probability if card and chances else None
        after = [found for found in _lists_after(base, name, tabled) if found not in behind]
        yield Sheet(name, start, questions, before, after, positive, chances)


def _lists_after(base: RuleBase, total: str, tabled: str | None) -> list[RuleList]:
    """What follows from the total, and what else that needs, but for sums with their own sheets."""
    following = {total}
    for found in base.chain:
        if not following.isdisjoint(found.uses) and not found.top:
            following.add(found.name)
    needed = base.lists_behind(name for name in following if name != tabled)
    return [found for found in needed if found.name in following or not found.adds]


def _questions(base: RuleBase, total: Sum) -> Iterator[Question]:
    rules = base.lists[total.name].rules
    for places in lines_by_input(base.lists[total.name]).values():
        branches, own = [total.branches[p] for p in places], [rules[p] for p in places]
        name, *others = names_in(own[0].condition)
        if not others and all(map(_is_band, branches)):
            yield Question(name, _hint(base, own), _boxes(base.columns[name], branches, own))
            continue
        for rule, branch in zip(own, branches, strict=True):
            amount = branch.value if isinstance(branch.value, float) else 0.0
            if isinstance(branch.when, IsMissing) and branch.when.negated:
                boxes = [Box("known", outcome_text(rule), amount), Box("not known", "0", 0.0)]
                yield Question(branch.when.name, _hint(base, [rule]), boxes)
                continue
            tests = map(typeset, format_preconditions(rule.condition, base.vocabulary))
            boxes = [Box("true", outcome_text(rule), amount), Box("not true", "0", 0.0)]
            yield Question(" and ".join(tests), _hint(base, [rule]), boxes, is_line=True)


def _is_band(branch: Branch) -> bool:
    """Whether it gives fixed points for a set of one name's values."""
    is_plain = all(isinstance(atom, Bound | Among | IsMissing) for atom in atoms(branch.when))
    return is_plain and len(names_of(branch.when)) == 1 and isinstance(branch.value, float)


def _hint(base: RuleBase, rules: list[Rule]) -> str:
    names = (name for name in names_in(rules[0].condition) if name in base.declarations)
    questions = " ".join(filter(None, (base.declarations[name].question for name in names)))
    return questions or "; ".join(dict.fromkeys(rule.reason for rule in rules if rule.reason))


def _boxes(column: Column, branches: list[Branch], rules: list[Rule]) -> list[Box]:
    """Values on which the same lines hold share a box, so lines that overlap are added up."""
    tests = [atom for branch in branches for atom in atoms(branch.when)]
    limits = [test.limit for test in tests if isinstance(test, Bound)]
    values = [value for test in tests if isinstance(test, Among) for value in test.values]
    domain = domain_of(column, [*limits, *values])
    masks = [domain.mask_where(branch.when) for branch in branches]

    def lines_on(cells: int) -> tuple[int, ...]:
        return tuple(place for place, mask in enumerate(masks) if mask & cells)

    def box(text: str, lines: tuple[int, ...]) -> Box:
        amounts = (branches[place].value for place in lines)
        amount = sum(a for a in amounts if isinstance(a, float))
        return Box(text, format_points(amount).replace("-", "−"), amount)

    groups: dict[tuple[int, ...], int] = {}
    for cell in bits(domain.known):
        groups[lines_on(1 << cell)] = groups.get(lines_on(1 << cell), 0) | 1 << cell
    conditions = {}
    for lines, cells in groups.items():
        is_one_line = len(lines) == 1 and masks[lines[0]] & domain.known == cells
        if is_one_line and column.is_numeric and _is_range(rules[lines[0]].condition):
            conditions[lines] = rules[lines[0]].condition
        elif cells != domain.known:
            conditions[lines] = domain.condition(cells)
    # One box may stand for whatever the others do not name.
    rest = next(
        (lines for lines in sorted(conditions) if _is_scattered(conditions[lines], lines)), None
    )
    boxes = [
        box(_band_text(conditions[lines], column) if conditions else "known", lines)
        for lines in groups
        if lines != rest
    ]
    if rest is not None:
        boxes.append(box("any other", rest))
    if_blank = lines_on(MISSING)
    return [*boxes, box("not known", if_blank)._replace(is_provisional=not if_blank)]


def _is_range(condition: Condition) -> bool:
    return all(isinstance(part, Compare | Between | Member) for part in preconditions(condition))


def _is_scattered(condition: Condition, lines: tuple[int, ...]) -> bool:
    match condition:
        case Compare(op="!=") | Member(negated=True):
            return True
    return isinstance(condition, Or) and not lines


def _band_text(condition: Condition, column: Column) -> str:
    """Without the input's name, which heads the row."""

    def show(value: Value) -> str:
        if column.is_boolean:
            return "yes" if value == column.reader()(True) else "no"
        return spelling(value)

    match condition:
        case Compare(_, op, value):
            return _SIGNS[op] + show(value)
        case Between():  # as `40 to < 60`
            low, high = (_band_text(bound, column) for bound in condition.bounds())
            return f"{low.removeprefix('≥ ')} to {high.removeprefix('≤ ')}"
        case Member(_, values, negated):
            return ("not " if negated else "") + ", ".join(map(show, values))
    assert isinstance(condition, And | Or)
    word = " and " if isinstance(condition, And) else ", or "
    return word.join(_band_text(part, column) for part in condition.parts)


def _chances(total: Sum, questions: list[Question], chance: Computed) -> list[tuple[float, float]]:
    """At round totals that the points can reach, short of near certainty."""
    points = [branch.value for branch in total.branches if isinstance(branch.value, float)]
    if len(points) < len(total.branches):
        return []
    start = points.pop() if total.branches[-1].when is ALWAYS else 0.0
    reach = [[box.amount for box in question.boxes] for question in questions]
    low, high = (start + sum(map(side, reach)) for side in (min, max))

    def at(totals: list[float]) -> list[tuple[float, float]]:
        shares = compute_column(chance.formula, {total.name: np.array(totals)}, len(totals))
        return list(zip(totals, shares.tolist(), strict=True))

    along = at(np.linspace(low, high, 200).tolist())
    in_doubt = [total for total, share in along if max(share, 1 - share) < _SUREST]
    ends = (in_doubt[0], in_doubt[-1]) if in_doubt else (low, high)
    is_whole = all(p.is_integer() for p in [start, *points])
    return at([t for t in round_numbers(*ends, _TOTALS_SHOWN) if t.is_integer() or not is_whole])

"""Terms as rules, and the floor under a quantity that is never negative."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from rulegen.data.cells import name_key
from rulegen.learner.quantities.terms import Slope, Span, Term
from rulegen.learner.task import Task
from rulegen.learner.tree.bin_conditions import precondition, shortest_between
from rulegen.learner.tree.binning import Scale
from rulegen.model.conditions import Compare, Condition, Missing, all_of
from rulegen.model.formulas import Call, Formula, Name, split_factor
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Default, Let, Rule, Sign, Statement

# Of a slope's width. The rows beyond a knot move with it, and the next value may be a wild one.
MOST_KNOT_SHIFT = 0.25


class Line(NamedTuple):
    term: Term
    amount: float  # of a slope, for each unit of its input
    spread: float  # how much it moves the sum over the rows


def sum_name(task: Task) -> str:
    return (task.start and task.start.score) or task.target.name


def round_knots(term: Term, scales: Sequence[Scale], spans: Mapping[int, Span]) -> Term:
    """With each knot of its slope moved to the roundest value near by that parts the same rows."""
    if (slope := term.slope) is None:
        return term
    scale, knots = scales[slope.column], spans[slope.column].knots

    def round_knot(knot: float) -> float:
        if not 0 < (place := int(np.searchsorted(knots, knot))) < len(knots) - 1:
            return knot
        furthest = np.nextafter(knot + MOST_KNOT_SHIFT * (slope.high - slope.low), np.inf)
        return shortest_between(knot, float(min(scale.lowest[place + 1], furthest)))

    low, high = round_knot(slope.low), round_knot(slope.high)
    origin = low if slope.origin <= max(low, slope.low) else min(slope.origin, high)
    origin = high if slope.origin == slope.high else origin
    return Term(term.tests, Slope(slope.column, low, high, origin))


def unit_rule(rule: Rule) -> Rule:
    """An old rule with the number that is to be fitted again set to 1, or -1 if it subtracts."""
    factor, rest = split_factor(rule.outcome)
    sign: Sign = "+=" if (factor >= 0) == (rule.sign == "+=") else "-="
    return Rule(rule.condition, rule.concludes, rest or 1.0, rule.name, sign=sign)


def write_rules(
    task: Task,
    lines: Sequence[Line],
    scales: Sequence[Scale],
    rejoin: Callable[[Condition], Condition],
) -> list[Rule]:
    """Rules on the same inputs stand together, and those that move the sum most come first."""
    groups: dict[object, list[Line]] = defaultdict(list)
    for line in lines:
        groups[line.term.old_rule, frozenset(line.term.columns)].append(line)
    ranked = sorted(
        groups.values(),
        key=lambda group: (group[0].term.n_parts > 1, -sum(x.spread for x in group)),
    )
    ordered = (
        line for group in ranked for line in sorted(group, key=lambda x: _position(x, scales))
    )
    return [_write_rule(task, line, f"p{n}", scales, rejoin) for n, line in enumerate(ordered, 1)]


def _position(line: Line, scales: Sequence[Scale]) -> tuple[float, ...]:
    """Slopes and then steps go up along a number; categories from the highest amount down."""
    if slope := line.term.slope:
        return 0, slope.column, slope.low, slope.high, -line.amount
    lowest_bins = (
        passing & -passing
        for column, passing in line.term.tests
        if scales[column].column.is_ordered
    )
    return 1, *lowest_bins, -line.amount


def _write_rule(
    task: Task,
    line: Line,
    name: str,
    scales: Sequence[Scale],
    rejoin: Callable[[Condition], Condition],
) -> Rule:
    term, amount = line.term, line.amount
    if term.old_rule is not None:
        assert task.start is not None
        old = unit_rule(task.start.revisable[term.old_rule])
        per_unit = split_factor(task.start.revisable[term.old_rule].outcome)[1]
        return replace(old, outcome=_multiply(amount, per_unit))
    tests = [precondition(scales[column], passing) for column, passing in term.tests]
    bracket = None
    if slope := term.slope:
        guard, bracket = _write_slope(slope, scales[slope.column].column.name)
        tests, amount = [*tests, guard], amount * term.value_sign
    outcome = _multiply(abs(amount), bracket)
    sign: Sign = "+=" if amount > 0 else "-="
    return Rule(rejoin(all_of(tests)), sum_name(task), outcome, name, sign=sign)


def _multiply(amount: float, bracket: Formula | None) -> Formula:
    return amount if bracket is None else Call("*", (amount, bracket))


def _write_slope(slope: Slope, name: str) -> tuple[Condition, Formula]:
    """A test, and how far the input is from the origin where that holds."""
    _, low, high, origin = slope
    if origin == high:
        return Compare(name, "<", high), Call("-", (high, Call("max", (Name(name), low))))
    guard: Condition = Compare(name, ">", low)
    held: Formula = Name(name)
    if origin > low:
        guard, held = Missing(name, negated=True), Call("max", (held, low))
    held = Call("min", (held, high))
    return guard, Call("-" if origin > 0 else "+", (held, abs(origin))) if origin else held


def keep_above_zero(base: RuleBase, task: Task) -> RuleBase:
    """If no target is negative but the rules could add up to less than 0, put a floor under them.

    The rules then add to another name, and the target is that or 0.
    """
    target = task.target.name
    if task.table.values[target].min() < 0 or base.floored_sum or _lowest_total(base, target) >= 0:
        return base
    taken = set(map(name_key, [*base.columns, *task.table.columns, *task.options.ignore]))
    names = chain(["total"], (f"total_{number}" for number in count(2)))
    total = next(name for name in names if name not in taken)

    def redirect(statement: Statement) -> Statement:
        if not isinstance(statement, Rule | Default):
            return statement
        also = tuple(
            c._replace(concludes=total) if c.concludes == target else c for c in statement.also
        )
        name = total if statement.concludes == target else statement.concludes
        return replace(statement, concludes=name, also=also)

    floor = Let(target, Call("max", (Name(total), 0.0)))
    return base.with_statements([*map(redirect, base.statements), floor])


def _lowest_total(base: RuleBase, name: str) -> float:
    """As if every rule that can subtract did so at once."""
    found = base.lists[name]
    start = found.default.outcome if found.default else 0.0
    lowest = start if isinstance(start, float) else -math.inf
    for rule in found.rules:
        if rule.pinned and not isinstance(rule.outcome, float):
            return -math.inf
        lowest += min(
            0, *(amount if rule.sign == "+=" else -amount for amount in _extremes(rule.outcome))
        )
    return lowest


def _extremes(amount: Formula | str) -> tuple[float, ...]:
    """The least and the most of a fixed amount, or of a slope under its test."""
    factor, bracket = split_factor(amount)
    match bracket:
        case None:
            return (factor,)
        case Call("-", (float(high), Call("max", (Name(), float(low))))):
            return 0.0, factor * (high - low)
        case Call("-" | "+" as operator, (held, float(shift))):
            origin = shift if operator == "-" else -shift
        case _:
            held, origin = bracket, 0.0
    match held:
        case Call("min", (Name(), float(high))):
            return 0.0, factor * (high - origin)
        case Call("min", (Call("max", (Name(), float(low))), float(high))):
            return factor * (low - origin), factor * (high - origin)
    return -math.inf, math.inf

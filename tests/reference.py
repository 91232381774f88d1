"""The meaning of a rule file, stated plainly. Every engine and export is checked against this.

A record maps names to typed values (float, date, time or str), with None for missing.
"""

import math
import operator
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise, takewhile
from typing import NamedTuple

from rulegen.language.printing.printer import format_condition
from rulegen.model.arithmetic import add_up, rounded
from rulegen.model.conditions import (
    OPPOSITE,
    And,
    Between,
    Compare,
    FormulaTest,
    Member,
    Missing,
    Not,
    Or,
    TextTest,
    all_of,
    any_of,
    each_test,
    names_in,
)
from rulegen.model.formulas import Call, Name, names_used
from rulegen.model.values import folded, trimmed

OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def plus(left, right):
    if isinstance(right, date):
        left, right = right, left
    return left + (timedelta(math.floor(right)) if isinstance(left, date) else right)


def months_between(first, last):
    if last < first:
        return -months_between(last, first)
    return (last.year - first.year) * 12 + last.month - first.month - (last.day < first.day)


FUNCTIONS = {
    "+": plus,
    "-": lambda left, right: (left - right).days if isinstance(right, date) else plus(left, -right),
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
    "sum": lambda *terms: add_up(terms, len(terms)),
    "neg": operator.neg,
    "min": min,
    "max": max,
    "abs": abs,
    "round": rounded,
    "floor": math.floor,
    "ceil": math.ceil,
    "exp": math.exp,
    "log": math.log,
    "missing": lambda: None,
    "year": lambda day: day.year,
    "month": lambda day: day.month,
    "weekday": date.isoweekday,
    "years": lambda first, last: int(months_between(first, last) / 12),
    "months": months_between,
    "days": lambda last, first: (last - first).days,
    "shift": plus,
}

CUTS = ("round", "floor", "ceil")


class Verdict(NamedTuple):
    outcome: str | float | list | None
    rule: str | None  # only a first-match list has one
    needs: frozenset


def decide(base, record):
    """The goal's outcome and rule, with the needs of the goal, or else of each final conclusion.

    These needs take no account of the range of a sum. See `uses_a_sum`.
    """
    verdicts = run(base, record)
    goal = verdicts.get(base.sole_goal, Verdict(None, None, frozenset()))
    if base.sole_goal is not None:
        goal = goal._replace(outcome=as_result(base, base.goal, goal.outcome))
    finals = base.finals if base.sole_goal is None else ()
    return goal._replace(needs=goal.needs.union(*(verdicts[name].needs for name in finals)))


def uses_a_sum(base):
    """If so, the engines may need less than `decide` says. Brute force checks that they may."""
    used = {name for found in base.lists.values() for name in found.uses}
    return any(found.adds and name in used for name, found in base.lists.items())


def values(base, record):
    return {name: as_result(base, name, v.outcome) for name, v in run(base, record).items()}


def as_result(base, name, value):
    """Within the rules, a boolean is a category."""
    is_boolean = base.columns[name].boolean and value is not None
    return value.lower() == "true" if is_boolean else value


def run(base, record):
    """The verdict on every name that follows from the required inputs."""
    facts, verdicts = dict(record), {}
    for name in base.derivable:
        verdicts[name] = Situation(facts, base, verdicts).verdict(base.lists[name])
        facts[name] = verdicts[name].outcome
    return verdicts


def value_of(formula, facts, on_paper=True):
    """On paper, each run of arithmetic is a sum of products, which is freed of its float error.

    tests/exports/test_arithmetic.py checks that against exact decimals.
    """
    if not isinstance(formula, Call):
        return facts[formula.name] if isinstance(formula, Name) else formula
    on_paper = formula.function in CUTS or (on_paper and not is_irrational(formula))
    if on_paper and formula.function in "+-*/^":
        terms = terms_of(formula, facts)
        if not any(isinstance(term, date) for term in terms):
            return total_of(terms, len(terms))
    return applied(formula.function, *(value_of(a, facts, on_paper) for a in formula.arguments))


def is_irrational(formula):
    if not isinstance(formula, Call) or formula.function in CUTS:
        return False
    return formula.function in ("exp", "log") or any(map(is_irrational, formula.arguments))


def terms_of(formula, facts):
    if not isinstance(formula, Call) or formula.function not in "+-":
        return [product_of(formula, facts)]
    terms, last = terms_of(formula.arguments[0], facts), product_of(formula.arguments[1], facts)
    if isinstance(terms[0], date) or isinstance(last, date):
        return [applied(formula.function, *(value_of(a, facts) for a in formula.arguments))]
    return [*terms, last if formula.function == "+" else applied("neg", last)]


def product_of(formula, facts):
    if not isinstance(formula, Call) or formula.function not in "*/^":
        return value_of(formula, facts)
    inner = value_of if formula.function == "^" else product_of
    return applied(formula.function, *(inner(a, facts) for a in formula.arguments))


def total_of(terms, most_terms):
    total = math.nan if None in terms else add_up(terms, most_terms)
    return None if math.isnan(total) else total


def applied(function, *arguments):
    try:
        result = None if None in arguments else FUNCTIONS[function](*arguments)
    except (ArithmeticError, ValueError):
        return None
    if result is None or isinstance(result, date):
        return result
    return float(result) if math.isfinite(result) else None


def truth(condition, facts, columns, doubted=()):
    """True, False, or None for unknown. Every test of a `doubted` name is unknown."""
    if isinstance(condition, Not):
        inner = truth(condition.part, facts, columns, doubted)
        return None if inner is None else not inner
    if isinstance(condition, And | Or):
        parts = [truth(part, facts, columns, doubted) for part in condition.parts]
        decisive = isinstance(condition, Or)
        return decisive if decisive in parts else None if None in parts else not decisive
    if isinstance(condition, FormulaTest) and len(condition.ops) > 1:
        pairs = zip(pairwise(condition.sides), condition.ops, strict=True)
        both = And(tuple(FormulaTest(sides, (op,)) for sides, op in pairs))
        return truth(both, facts, columns, doubted)
    names = names_in(condition)
    if any(name in doubted for name in names):
        return None
    if isinstance(condition, Missing):
        return (facts[condition.name] is None) != condition.negated
    if not all(is_known(facts[name], columns[name]) for name in names):
        return None
    ranks = columns[names[0]].categories if names and columns[names[0]].ranked else None

    def holds(left, op, right):
        if ranks and op not in ("=", "!="):
            left, right = ranks.index(left), ranks.index(right)
        return OPERATORS[op](left, right)

    if isinstance(condition, FormulaTest):
        left, right = (value_of(side, facts) for side in condition.sides)
        both = [columns[name] for name in names]
        if all(c.kind == "text" and c.ignores_case and not c.rival_spellings for c in both):
            left, right = (folded(s) if isinstance(s, str) else s for s in (left, right))
        return None if None in (left, right) else holds(left, condition.ops[0], right)
    value = facts[condition.name]
    if isinstance(condition, TextTest):
        column, text = columns[condition.name], condition.text
        value = trimmed(value) if column.kind == "text" else value
        if not (column.is_verbatim or column.reading.exact_case):
            value, text = value.casefold(), text.casefold()
        found = {"STARTS WITH": value.startswith(text), "ENDS WITH": value.endswith(text)}
        return found.get(condition.op, text in value)
    if isinstance(condition, Member):
        return (value in condition.values) != condition.negated
    if isinstance(condition, Between):
        above = holds(condition.low, condition.low_op, value)
        return above and holds(value, condition.high_op, condition.high)
    return holds(value, condition.op, condition.value)


def is_known(value, column):
    return value is not None and (column.kind != "category" or value in column.categories)


class Situation(NamedTuple):
    facts: dict
    base: object
    verdicts: dict  # on the names before this one

    @property
    def columns(self):
        return self.base.columns

    def verdict(self, found):
        if found.top:
            return self.top(self.base.lists[found.top.sum], found.top.limit)
        if found.let:
            formula = found.let.formula
            return Verdict(value_of(formula, self.facts), None, self.needs(names_used(formula)))
        return self.every_match(found) if found.adds else self.first_match(found)

    def top(self, total, count):
        moving = [rule for rule in total.rules if rule.outcome != 0]
        fired = sorted(filter(self.fires, moving), key=lambda rule: -abs(rule.outcome))
        words = self.base.vocabulary
        reasons = [rule.reason or format_condition(rule.condition, words) for rule in fired]
        unsure = [rule for rule in moving if self.could_fire(rule) and not self.is_sure(rule)]
        return Verdict(reasons[:count], None, self.needs_of(unsure, []))

    def first_match(self, found):
        rules = found.rules
        first = next((i for i, rule in enumerate(rules) if self.fires(rule)), len(rules))
        is_decided = first < len(found.deciders)
        taken = found.deciders[first].outcome if is_decided else None

        def could_go_otherwise(later):
            for rule in later:
                if rule.outcome != taken and self.could_fire(rule):
                    return True
                if self.is_sure(rule):
                    return False
            return (found.default.outcome if found.default else None) != taken

        needs = self.needs_of([], [taken] if is_decided else [])
        for place, rule in enumerate(takewhile(lambda rule: not self.is_sure(rule), rules)):
            if self.could_fire(rule) and rule.outcome != taken:
                needs |= self.needs_of([rule], [])
            elif self.could_fire(rule) and could_go_otherwise(rules[place + 1 :]):
                needs |= self.needs(self.guessed(rule))
        value = value_of(taken, self.facts)
        if isinstance(taken, Name) and not is_known(value, self.columns[taken.name]):
            value = None  # the copy of an unseen category
        return Verdict(value, found.labels[first] if is_decided else None, needs)

    def every_match(self, found):
        fired = [rule for rule in found.rules if self.fires(rule)] + [found.default] * bool(
            found.default
        )
        unsure = [rule for rule in found.rules if self.could_fire(rule) and not self.is_sure(rule)]
        needs = self.needs_of(unsure, [rule.outcome for rule in fired])
        if self.columns[found.name].kind == "list":
            return Verdict([rule.outcome for rule in fired], None, needs)
        amounts = [Call("neg", (r.outcome,)) if r.sign == "-=" else r.outcome for r in fired]
        terms = [value_of(amount, self.facts) for amount in amounts]
        return Verdict(total_of(terms, len(found.deciders)), None, needs)

    def fires(self, rule):
        return truth(rule.condition, self.facts, self.columns) is True

    def could_fire(self, rule):
        return self.in_doubt(rule.condition) is not False

    def is_sure(self, rule):
        return self.in_doubt(without_guesses(rule.condition)) is True

    def in_doubt(self, condition):
        """A conclusion that itself has needs may yet change, and so may every test of it."""
        doubted = {name for name, verdict in self.verdicts.items() if verdict.needs}
        return truth(condition, self.facts, self.columns, doubted)

    def needs_of(self, unsure, taken):
        tests = (test for rule in unsure for test in each_test(rule.condition))
        names = [
            name
            for test in tests
            for name in names_in(test)
            if name in self.verdicts or not isinstance(test, Missing)
        ]
        return self.needs([*names, *names_used(*taken)])

    def guessed(self, rule):
        """The names that could stop a rule from firing: conclusions, and blanks that it allows."""
        tests = list(each_test(without_not(rule.condition)))
        for test in tests:
            for name in names_in(test):
                is_allowed = not isinstance(test, Missing) and Missing(name) in tests
                if name in self.verdicts or is_allowed:
                    yield name

    def needs(self, names):
        needs = set()
        for name in names:
            if name in self.verdicts:
                needs |= self.verdicts[name].needs
            elif not is_known(self.facts[name], self.columns[name]):
                needs.add(name)
        return frozenset(needs)


def without_guesses(condition):
    """`x > 5 OR x IS MISSING` as `x > 5`: such a rule only guesses at a blank."""
    condition = without_not(condition)
    if not isinstance(condition, And | Or):
        return condition
    parts = condition.parts
    if isinstance(condition, Or):
        for part in condition.parts:
            compares = not any(isinstance(test, Missing) for test in each_test(part))
            if compares and len(names_in(part)) == 1:
                parts = [other for other in parts if other != Missing(*names_in(part))]
    return type(condition)(tuple(map(without_guesses, parts)))


def without_not(condition, negate=False):
    """The condition, or its negation, with no `Between` left, and `Not` only on text tests."""
    match condition:
        case Not(part):
            return without_not(part, not negate)
        case Between():
            return without_not(And(condition.bounds()), negate)
        case And(parts) | Or(parts):
            join = all_of if isinstance(condition, And) != negate else any_of
            return join(without_not(part, negate) for part in parts)
        case TextTest():
            return Not(condition) if negate else condition
        case Compare(op=op):
            return replace(condition, op=OPPOSITE[op]) if negate else condition
        case FormulaTest(sides, ops):
            ops = tuple(OPPOSITE[op] for op in ops) if negate else ops
            pairs = (FormulaTest(sides[i : i + 2], (op,)) for i, op in enumerate(ops))
            return any_of(pairs) if negate else all_of(pairs)
        case _:
            return replace(condition, negated=not condition.negated) if negate else condition

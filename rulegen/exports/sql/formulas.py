"""Formulas as SQL that is NULL wherever `model.arithmetic` gives no number.

Databases differ on a division by zero, an overflow or log(0): they raise, or give an infinity.
So an operation is guarded by a test of its operands, unless their known sizes make it safe.
"""

import math
import re
import sys
from collections.abc import Mapping, Sequence
from datetime import date, time
from typing import NamedTuple, assert_never

from rulegen.exports.sql.syntax import Stages, case, literal
from rulegen.model import arithmetic
from rulegen.model.formulas import Call, Formula, Function, Name

ANY_SIZE = sys.float_info.max
_LARGEST = "1.797e308"  # a little short of that, so that no guard itself overflows
_SAFE_SIZE = 9e291  # no number overflows when this is added to it
_MOST_LOG, _LEAST_LOG = 709.78, -745.13  # of the largest and the smallest float
_MOST_DAYS = 4e6
_A_MONDAY = date(2024, 1, 1)
_LONGEST_OPERAND = 200  # characters
_MOST_ARGUMENTS = 100  # of a function, in SQLite
_SNAPPED = "/* without float error: 0.7 + 0.1 is 0.8 */"
_is_column = re.compile(r"\w+|CAST\([^()]*\)").fullmatch


class Term(NamedTuple):
    """SQL for a float."""

    sql: str
    size: float = ANY_SIZE  # a bound on its absolute value
    constant: float | None = None  # NaN if it is always missing

    @property
    def is_simple(self) -> bool:
        return self.constant is not None or _is_column(self.sql) is not None


def can_overflow(left: Term, right: Term) -> bool:
    """Whether their sum needs a guard."""
    return min(left.size, right.size) >= _SAFE_SIZE


class Formulas:
    """`terms` has each name that a formula may use."""

    def __init__(self, stages: Stages, terms: Mapping[str, Term]) -> None:
        self._stages, self._dialect = stages, stages.dialect
        self._terms = terms
        self._parts: dict[str, str] = {}  # columns, by their SQL

    def term(self, formula: Formula) -> Term:
        if isinstance(formula, Name):
            return self._terms[formula.name]
        if isinstance(formula, date | time):
            return Term(literal(formula, self._dialect))
        if not isinstance(formula, Call):
            return self.constant(formula)
        if formula.function == "sum":
            return self._add_up(formula.arguments)
        terms = [self.term(argument) for argument in formula.arguments]
        return self.applied(formula.function, terms)

    def side(self, formula: Formula) -> str:
        """SQL for one side of a comparison. A guard stands in a column, out of the rule's way."""
        term = self.term(formula)
        return self._named(term) if "CASE" in term.sql else term.sql

    def constant(self, number: float) -> Term:
        if math.isnan(number):
            return Term(self._dialect.as_number.format("NULL"), 0, number)
        sql = literal(number, self._dialect)
        if self._dialect.name == "sqlite" and sql.lstrip("-").isdigit():
            sql += ".0"  # or 1 / 2 could be 0
        return Term(sql, abs(number), number)

    def applied(self, function: Function, terms: Sequence[Term]) -> Term:
        constants = [term.constant for term in terms if term.constant is not None]
        # A database may work out 1 / 0 as it plans the query, and raise in spite of any guard.
        if len(constants) == len(terms) or (
            any(map(math.isnan, constants)) and function != "shift"
        ):
            numbers = [math.nan if term.constant is None else term.constant for term in terms]
            return self.constant(arithmetic.FUNCTIONS[function](*numbers))
        first, last = terms[0], terms[-1]
        match function:
            case "+" | "-":
                return self._sum(first, function, last)
            case "missing" | "sum":
                raise AssertionError(f"{function} never comes here with its arguments")
            case "*":
                return self._product(first, last)
            case "/":
                return self._quotient(first, last)
            case "^":
                return self._power(first, last)
            case "neg":
                return Term(f"-{self._operand(first)}", first.size)
            case "abs":
                return Term(f"ABS({first.sql})", first.size)
            case "min" | "max":  # most databases would pass over a NULL
                names = [self._named(term) for term in terms]
                known = (
                    f"{n} IS NOT NULL"
                    for n, t in zip(names, terms, strict=True)
                    if t.constant is None
                )
                chosen = self._dialect.call("LEAST" if function == "min" else "GREATEST", *names)
                return Term(case([(" AND ".join(known), chosen)]), max(t.size for t in terms))
            case "floor" | "ceil":
                whole = self._dialect.call(function.upper(), self._named(first))
                return Term(whole, first.size + 1)
            case "round":
                return self._rounded(first, int(constants[0]) if constants else 0)
            case "exp":
                return self._exponential(first)
            case "log":
                x = self._named(first)
                return Term(self._dialect.call("LN", case([(f"{x} > 0", x)])), -_LEAST_LOG)
            case "top":
                raise AssertionError("a plan has a collection in place of top")
            case "days":
                return self._days(first.sql, last.sql)
            case "shift":
                return self._shift(first, last)
            case "year" | "month":
                return Term(self._date_part(function, first.sql), _MOST_DAYS)
            case "weekday":
                days = self._named(self._days(first.sql, literal(_A_MONDAY, self._dialect)))
                return Term(f"{days} - 7 * FLOOR({days} / 7) + 1", 7)
            case "years" | "months":
                return self._whole_periods(first, last, 12 if function == "years" else 1)
            case _:
                assert_never(function)

    def _days(self, last: str, first: str) -> Term:
        days = self._dialect.days_between.format(last, first)
        return Term(self._dialect.as_number.format(days), _MOST_DAYS)

    def _shift(self, day: Term, days: Term) -> Term:
        """NULL beyond the years 1 to 9999, where databases raise or go on."""
        if days.constant is not None and not abs(days.constant) < _MOST_DAYS:
            return Term(self._dialect.as_date.format("NULL"))
        start, count = self._named(day), self._named(days)
        least, most = (
            self._days(literal(end, self._dialect), start) for end in (date.min, date.max)
        )
        fits = f"{count} BETWEEN {least.sql} AND {most.sql}"
        return Term(case([(fits, self._dialect.add_days.format(start, count))]))

    def _date_part(self, part: str, day: str) -> str:
        return self._dialect.as_number.format(self._dialect.call(part.upper(), day))

    def _whole_periods(self, first: Term, last: Term, months_each: int) -> Term:
        """As `arithmetic.whole_months`: the day of the month adds or takes off less than one."""
        start, end = self._named(first), self._named(last)
        years, months, days = (
            f"({self._date_part(part, end)} - {self._date_part(part, start)})"
            for part in ("year", "month", "day")
        )
        span = self._named(Term(f"12 * {years}\n+ {months}\n+ {days} / 32"))
        size = f"ABS({span})" if months_each == 1 else f"ABS({span}) / {months_each}"
        whole = self._dialect.as_number.format(f"SIGN({span}) * FLOOR({size}) + 0")
        return Term(whole, _MOST_DAYS)

    def _add_up(self, formulas: Sequence[Formula]) -> Term:
        signs: list[Function] = []
        terms: list[Term] = []
        for formula in formulas:
            if terms and isinstance(formula, Call) and formula.function == "neg":
                signs.append("-")
                terms.append(self.as_column(self.term(formula.arguments[0])))
            else:
                signs.append("+")
                terms.append(self.as_column(self.term(formula)))
        total = terms[0]
        for sign, term in zip(signs[1:], terms[1:], strict=True):
            total = self.applied(sign, [total, term])
        return self.snap(total, terms, len(terms))

    def snap(self, total: Term, terms: Sequence[Term], count: int) -> Term:
        """`arithmetic.snap`. `terms` has the largest, and each is a constant or a column."""
        fixed = max((term.size for term in terms if term.constant is not None), default=0)
        if total.constant is not None:
            return self.constant(arithmetic.snap(total.constant, fixed, count))
        sizes = [f"ABS({term.sql})" for term in terms if term.constant is None]
        sizes += [self.constant(fixed).sql] if fixed else []
        while len(sizes) > 1:
            groups = (
                sizes[at : at + _MOST_ARGUMENTS] for at in range(0, len(sizes), _MOST_ARGUMENTS)
            )
            sizes = [self._dialect.call("GREATEST", *g) if g[1:] else g[0] for g in groups]
        x, precision = self._named(total), f"{arithmetic.precision(count):.0e}".replace("+", "")
        near = f"FLOOR({x} * 1e6 + 0.5) / 1e6"
        is_near = f"ABS({x} - {near}) * {precision} <= {sizes[0] if sizes else 0}"
        return Term(case([(f"ABS({x}) >= 1e9", x), (is_near, f"{near} {_SNAPPED}")], x), total.size)

    def as_column(self, term: Term) -> Term:
        """The term as a constant or a column."""
        return term if term.is_simple else term._replace(sql=self._named(term))

    def _sum(self, left: Term, sign: str, right: Term) -> Term:
        size = min(left.size + right.size, ANY_SIZE)
        if not can_overflow(left, right):
            return Term(f"{self._operand(left)} {sign} {self._operand(right)}", size)
        a, b = self._named(left), self._named(right)
        low, high = self._dialect.call("LEAST", a, "0"), self._dialect.call("GREATEST", a, "0")
        fits = (
            f"{b if sign == '+' else f'-{b}'} BETWEEN -{_LARGEST} - {low} AND {_LARGEST} - {high}"
        )
        return Term(case([(fits, f"{a} {sign} {b}")]), size)

    def _product(self, left: Term, right: Term) -> Term:
        size = left.size * right.size
        may_vanish = not any(t.constant == 0 or abs(t.constant or 0) >= 1 for t in (left, right))
        may_vanish &= self._dialect.underflow_raises
        if size <= ANY_SIZE and not may_vanish:
            return Term(f"{self._operand(left)} * {self._operand(right)}", size)
        a, b = self._named(left), self._named(right)
        fits = f"ABS({a}) <= {_LARGEST} / {self._dialect.call('GREATEST', f'ABS({b})', '1')}"
        for factor, other in ((left, b), (right, a)):
            if factor.constant:
                fits = f"ABS({other}) <= {_LARGEST} / {self.constant(factor.size).sql}"
        return self._within_range(f"{a} * {b}", size, fits, may_vanish and f"{_log(a)} + {_log(b)}")

    def _quotient(self, left: Term, right: Term) -> Term:
        if right.constant == 0:
            return self.constant(math.nan)
        size = math.inf if right.constant is None else left.size / right.size
        may_vanish = self._dialect.underflow_raises and right.size > 1
        if size <= ANY_SIZE and not may_vanish:
            return Term(f"{self._operand(left)} / {self._operand(right)}", size)
        a, b = self._named(left), self._named(right)
        fits = f"ABS({a}) < {_LARGEST} * {self._dialect.call('LEAST', f'ABS({b})', '1')}"
        sql = f"{a} / {b if right.constant else f'NULLIF({b}, 0)'}"
        return self._within_range(sql, size, fits, may_vanish and f"{_log(a)} - {_log(b)}")

    def _within_range(self, sql: str, size: float, fits: str, log: str | bool) -> Term:
        """`log` is that of the result's absolute value, where it might be too small for a float."""
        arms = [(f"{log} < {_LEAST_LOG}", "0")] if log else []
        if size <= ANY_SIZE:
            return Term(case(arms, sql), size)
        return Term(case([*arms, (fits, sql)]))

    def _power(self, base: Term, exponent: Term) -> Term:
        a, b = self._named(base), self._named(exponent)
        if base.constant is not None:
            a = self._dialect.as_number.format(a)
        # Kept within these bounds, the exponent leaves the logarithm itself in range.
        bounded = self._dialect.call(
            "LEAST", self._dialect.call("GREATEST", f"ABS({b})", "1e-9"), "1e300"
        )
        is_moderate = exponent.constant is not None and 1e-9 < exponent.size < 1e300
        factor = b if is_moderate else f"SIGN({b}) * {bounded}"
        log = f"{self._dialect.call('LN', f'NULLIF(ABS({a}), 0)')} * {factor}"
        arms = [(f"{a} = 0 AND {b} >= 0", f"1 - SIGN({b})")]
        if exponent.constant is None or exponent.constant % 1:
            arms.append((f"{a} < 0 AND {b} <> {self._dialect.call('FLOOR', b)}", "NULL"))
        arms += [(f"{log} < {_LEAST_LOG}", "0"), (f"{log} < {_MOST_LOG}", f"POWER({a}, {b})")]
        return Term(self._dialect.as_number.format(case(arms)))

    def _exponential(self, power: Term) -> Term:
        if power.size < _MOST_LOG:
            return Term(f"EXP({power.sql})", math.exp(power.size))
        x = self._named(power)
        arms = [(f"{x} < {_LEAST_LOG}", self.constant(0).sql), (f"{x} < {_MOST_LOG}", f"EXP({x})")]
        return Term(case(arms))

    def _rounded(self, number: Term, places: int) -> Term:
        """ROUND goes to the even neighbour in some databases, and refuses floats in others."""
        x, scale = self._named(number), 10 ** abs(places)
        up, down = (f" {sign} {scale}" * bool(places) for sign in ("*/" if places > 0 else "/*"))
        scaled, half = f"ABS({x}){up}", "0.5"
        if places > 0:
            slack = f"{scaled} * {arithmetic.TIE_SLACK!r}", repr(arithmetic.MOST_TIE_SLACK)
            half += f" - {self._dialect.call('LEAST', *slack)}"
        carry = case([(f"{scaled} - FLOOR({scaled}) >= {half}", "1")], "0")
        arms = [
            (f"ABS({x}) < 1e{-places - 1}", self.constant(0).sql),
            (
                f"ABS({x}) < {arithmetic.WHOLE_FROM / 10.0**places:.16e}",
                f"SIGN({x}) * (FLOOR({scaled}) + {carry}){down}",
            ),
        ]
        return Term(case(arms, x), min(number.size + scale, ANY_SIZE))

    def _operand(self, term: Term) -> str:
        """The term for one use beside an operator."""
        if term.is_simple or len(term.sql) > _LONGEST_OPERAND:
            return self._named(term)
        return f"({term.sql})"

    def _named(self, term: Term) -> str:
        """The term for several uses: a constant or a column."""
        if not term.is_simple:
            if term.sql not in self._parts:
                self._parts[term.sql] = self._stages.add("part", term.sql)
            return self._parts[term.sql]
        return f"({term.sql})" if term.sql.startswith("-") else term.sql


def _log(number: str) -> str:
    return f"LN(NULLIF(ABS({number}), 0))"

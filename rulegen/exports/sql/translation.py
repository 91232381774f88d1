"""A plan in SQL: a working column for each input and step."""

import json
import re
from collections.abc import Callable, Mapping, Sequence, Sized
from datetime import time
from functools import partial
from itertools import chain
from typing import assert_never

from rulegen.exports.common import Result, lowered_forms, membership, tells_case_apart
from rulegen.exports.sql.dialects import Dialect
from rulegen.exports.sql.formulas import ANY_SIZE, Formulas, Term, can_overflow
from rulegen.exports.sql.inputs import Cell, add_folded, lowered
from rulegen.exports.sql.syntax import (
    Stages,
    among,
    case,
    concatenated,
    in_groups,
    joined,
    like,
    literal,
    nested,
)
from rulegen.model.columns import TRUE, Column
from rulegen.model.conditions import Value
from rulegen.model.formulas import NO_VALUE, Formula, Name
from rulegen.plan.steps import (
    ALWAYS,
    AllOf,
    Among,
    AnyOf,
    Bound,
    Branch,
    Collection,
    Computed,
    FirstMatch,
    HasNeeds,
    IsMissing,
    Matches,
    Plan,
    Predicate,
    Relation,
    Step,
    Sum,
    atoms,
    copied_by,
    names_of,
)

_MOST_ADDENDS = 50  # or arms, in one expression, since databases limit its size
_is_safe_in_comment = re.compile(r"[\w #.:<>=+-]{1,60}").fullmatch


class Translation:
    """`cells` has the SQL for each input as it is stored. If `plain`, that is typed and clean."""

    def __init__(
        self, plan: Plan, dialect: Dialect, cells: Mapping[str, str], plain: bool = False
    ) -> None:
        self.plan, self.dialect, self._plain = plan, dialect, plain
        self.stages = Stages(dialect, next(iter(cells.values()), None), plan.inputs)
        self._as_typed: dict[str, str] = {}  # for the inputs whose own spelling counts
        self._folded: dict[str, str] = {}
        self._lowered: dict[str, str] = {}  # columns, by their SQL
        self.values = dict(cells) if plain else self._cleaned(cells)  # for inputs, then steps
        self.stages.earliest = len(self.stages.columns)
        self.has_needs: dict[str, str] = {}  # filled by those who write doubts
        self._taken: dict[str, str] = {}
        self._terms = {name: Term(sql) for name, sql in self.values.items()}
        for name, column in plan.inputs.items():
            if plain and column.kind == "number":  # or whole numbers would be divided as such
                self._terms[name] = Term(dialect.as_number.format(cells[name]))
            elif plain and column.kind == "date":  # or days could not be added to a timestamp
                self._terms[name] = Term(dialect.as_date.format(cells[name]))
            elif plain and dialect.ignores_case and tells_case_apart(column):
                self.values[name] = dialect.as_text.format(cells[name])
                self._terms[name] = Term(self.values[name])
        self._formulas = Formulas(self.stages, self._terms)
        used = {name for step in plan.steps.values() for name in step.uses}
        for name, step in plan.steps.items():
            self.add_step(step, as_column=name in used or not isinstance(step, FirstMatch))

    def add_step(self, step: Step, as_column: bool = True) -> None:
        term = self._step(step)
        if as_column:
            term = term._replace(sql=self.stages.add(step.name, term.sql), constant=None)
        self._terms[step.name], self.values[step.name] = term, term.sql

    def _cleaned(self, cells: Mapping[str, str]) -> dict[str, str]:
        stored = [Cell(self.plan.inputs[name], sql, self.stages) for name, sql in cells.items()]
        cleaned = [cell.cleaned() for cell in stored]
        typed = {name: cell.as_typed() for name, cell in zip(cells, stored, strict=True)}
        self.stages.earliest = len(self.stages.columns)
        for name in _used_as_typed(self.plan):
            if sql := typed.get(name):
                self._as_typed[name] = self.stages.add(f"{name} as typed", sql)
        return dict(zip(cells, map(self.stages.add, cells, cleaned), strict=True))

    def result(self, result: Result) -> str:
        step = self.plan.steps[result.step]
        if result.role in ("prediction", "output"):
            return self._as_boolean(step) if result.kind == "boolean" else self._typed(step.name)
        branches = step.branches if isinstance(step, FirstMatch) else ()
        if result.role == "confidence":
            figures = ["NULL" if b.confidence is None else repr(b.confidence) for b in branches]
            return self.dialect.as_number.format(self._by_branch(step, figures))
        texts = [b.source.reason if result.role == "reason" else b.label for b in branches]
        sql = self._by_branch(step, [literal(text, self.dialect) for text in texts])
        return self.dialect.as_text.format(sql) if sql == "NULL" else sql

    def _typed(self, name: str) -> str:
        """Its value, with text as it was typed. `values` has the spelling that the rules test."""
        step = self.plan.steps.get(name)
        if isinstance(step, FirstMatch) and name not in self._as_typed:
            typed = {source: self._typed(source) for source in copied_by(step)}
            sources: dict[object, str] = {Name(n): typed[n] for n in typed if n in self._as_typed}
            if sources:
                items = [sources.get(b.value) or self._value(b).sql for b in step.branches]
                sql = self._by_branch(step, items)
                self._as_typed[name] = self.stages.add(f"{name} as typed", sql)
        return self._as_typed.get(name, self.values[name])

    def _as_boolean(self, step: Step) -> str:
        """Within the query a boolean is a category."""
        spellings = self.plan.columns[step.name].categories
        true = next((text for text in spellings if text.lower() == "true"), TRUE)
        value = self.values[step.name]
        if self.dialect.name == "tsql":  # in which a comparison is no value
            return f"CAST({value} AS BIT)"
        return f"({value} = {literal(true, self.dialect)})"

    def taken(self, step: FirstMatch) -> str:
        """The column with the number of the branch that holds first, from 1, or else 0."""
        if step.name not in self._taken:
            numbers = [f"{n}{_comment(branch)}" for n, branch in enumerate(step.branches, 1)]
            sql = self._first(step.branches, numbers, "0")
            self._taken[step.name] = self.stages.add(f"{step.name} rule", sql)
        return self._taken[step.name]

    def _by_branch(self, step: Step, items: Sequence[str]) -> str:
        arms = [(str(n), item) for n, item in enumerate(items, 1) if item != "NULL"]
        if not (arms and isinstance(step, FirstMatch)):
            return "NULL"
        if self.dialect.pick:
            return self.dialect.pick.format(self.taken(step), ", ".join(items))
        return self._case(arms, subject=self.taken(step))

    def _first(self, branches: Sequence[Branch], items: Sequence[str], otherwise: str) -> str:
        pairs = zip(branches, items, strict=True)
        arms = [(self.condition(b.when, "\n  "), item) for b, item in pairs if b.when is not ALWAYS]
        return self._case(arms, items[-1] if len(arms) < len(items) else otherwise)

    def _case(
        self, arms: Sequence[tuple[str, str]], otherwise: str = "NULL", subject: str = ""
    ) -> str:
        """In parts, if it is too long for the dialect: so no arm of a long one may give NULL."""
        if not self._is_too_long(arms):
            return case(arms, otherwise, subject)
        parts = [self._apart(case(group, subject=subject)) for group in in_groups(arms)]
        return "COALESCE" + nested(",\n".join([*parts, otherwise]))

    def _concatenate(self, texts: Sequence[str]) -> str:
        join = partial(concatenated, dialect=self.dialect.name, gap="\n  ")
        return self._combine(join, [self.dialect.as_text.format("''"), *texts])

    def _combine(self, join: Callable[[Sequence[str]], str], items: Sequence[str]) -> str:
        """For a join that gives the same when it is done in parts."""
        if self._is_too_long(items):
            items = [self._apart(join(group)) for group in in_groups(items)]
        return join(items)

    def _is_too_long(self, arms: Sized) -> bool:
        return self.dialect.apart is not None and len(arms) > _MOST_ADDENDS

    def _apart(self, sql: str) -> str:
        return (self.dialect.apart or "{0}").format(sql)

    def _step(self, step: Step) -> Term:
        match step:
            case FirstMatch():
                return self._first_match(step)
            case Sum():
                return self._sum(step)
            case Collection():
                return self._collection(step)
            case Computed():
                term = self._formulas.term(step.formula)
                return term._replace(sql=self._float(term))
            case _:
                assert_never(step)

    def _first_match(self, step: FirstMatch) -> Term:
        terms = [self._value(branch) for branch in step.branches]
        # Decimals of different lengths would be merged into a type that converts less exactly.
        items = [self._float(term) if (term.constant or 0) % 1 else term.sql for term in terms]
        if step.name in (self.plan.goal, *self.plan.outputs_with_rules) or self._is_too_long(items):
            sql = self._by_branch(step, items)
        else:
            sql = self._first(step.branches, items, "NULL")
        if self.plan.columns[step.name].kind == "date":
            return Term(self.dialect.as_date.format(sql))
        if self.plan.columns[step.name].is_numeric:
            size = max((term.size for term in terms), default=0)
            return Term(self.dialect.as_number.format(sql), size)
        is_cast = sql == "NULL" or self.dialect.ignores_case
        return Term(self.dialect.as_text.format(sql) if is_cast else sql)

    def _sum(self, step: Sum) -> Term:
        """Floats are added in the engine's order, on which the last digit depends."""
        addends = []
        for branch in step.branches:
            value = self._value(branch)
            sql = self._first([branch], [value.sql], "0")
            addends.append(Term(f"({sql})" if branch.when is ALWAYS else sql, value.size))
        if step.largest_amount is not None:
            sizes = [self._formulas.constant(step.largest_amount)]
        elif not step.is_exact:
            sizes = addends = [*map(self._formulas.as_column, addends)]
        zero = self.dialect.as_number.format("0")
        constants = [branch.value for branch in step.branches if isinstance(branch.value, float)]
        size = sum(addend.size for addend in addends)
        if len(constants) == len(addends) and size < 2**31 and not any(c % 1 for c in constants):
            add = partial(joined, connective="\n+ ")
            return Term(self._combine(add, [zero, *(addend.sql for addend in addends)]), size)
        total, count = Term(zero, 0), 0
        for addend in addends:
            if count == _MOST_ADDENDS:
                total, count = (
                    total._replace(sql=self.stages.add("part", self._apart(total.sql))),
                    0,
                )
            if can_overflow(total, addend):
                total, count = self._formulas.applied("+", [total, addend]), 0
            else:
                size = min(total.size + addend.size, ANY_SIZE)
                total, count = Term(f"{total.sql}\n+ {addend.sql}", size), count + 1
        return total if step.is_exact else self._formulas.snap(total, sizes, len(addends))

    def _collection(self, step: Collection) -> Term:
        """As a JSON array, which every database can hold."""
        dialect = self.dialect
        items = ["," + json.dumps(branch.value, ensure_ascii=False) for branch in step.branches]
        if step.limit and step.limit < len(items):
            parts = self._first_items(step, items, step.limit)
        else:
            pairs = zip(step.branches, items, strict=True)
            parts = [self._first([b], [literal(item, dialect)], "''") for b, item in pairs]
        longest = 2 * sum(map(len, items))
        inner = f"SUBSTRING({self._concatenate(parts)}, 2, {longest})"  # without the first comma
        return Term(concatenated(["'['", inner, "']'"], dialect.name))

    def _first_items(self, step: Collection, items: Sequence[str], limit: int) -> list[str]:
        """Each branch that holds writes its item's number. The first few are then spelt out."""
        dialect, distinct = self.dialect, dict.fromkeys(items)
        width = len(str(len(distinct)))
        numbers = {item: f"'{number:0{width}}'" for number, item in enumerate(distinct, 1)}
        pairs = zip(step.branches, items, strict=True)
        held = [self._first([branch], [numbers[item]], "''") for branch, item in pairs]
        order = self.stages.add(f"{step.name} order", self._concatenate(held))
        arms = [(number, literal(item, dialect)) for item, number in numbers.items()]
        starts = range(1, limit * width + 1, width)
        return [self._case(arms, "''", f"SUBSTRING({order}, {start}, {width})") for start in starts]

    def _value(self, branch: Branch) -> Term:
        if isinstance(branch.value, str):
            return Term(literal(branch.value, self.dialect))
        if branch.value == NO_VALUE:
            return Term("NULL", 0)
        if isinstance(branch.value, Name) and not self.plan.columns[branch.value.name].is_numeric:
            return Term(self._copy(self.plan.columns[branch.value.name]))
        return self._formulas.term(branch.value)

    def _copy(self, source: Column) -> str:
        """As text. An unseen category gives NULL."""
        name, value = source.name, self.values[source.name]
        if name in self.plan.steps or source.kind == "text":
            return self.dialect.as_text.format(value) if self._plain else value
        texts = source.categories
        arms = [(self._literal(name, text), literal(text, self.dialect)) for text in texts]
        return case(arms, subject=value)

    def _float(self, term: Term) -> str:
        return term.sql if term.constant is None else self.dialect.as_number.format(term.sql)

    def condition(self, predicate: Predicate, gap: str = " ") -> str:
        """SQL that is true just where the predicate holds. Elsewhere it is false or NULL."""
        match predicate:
            case AllOf(parts) | AnyOf(parts):
                word, empty = ("AND", "1 = 1") if type(predicate) is AllOf else ("OR", "1 = 0")
                forms = ("({})" if isinstance(p, AllOf | AnyOf) else "{}" for p in parts)
                inner = list(map(str.format, forms, map(self.condition, parts)))
                return joined(inner, f"{gap}{word} ") or empty
            case Bound(name, op, limit):
                return f"{self.values[name]} {op} {self._literal(name, limit)}"
            case Among(name):
                values, negated = membership(predicate, self.plan)
                return among(self.values[name], [self._literal(name, v) for v in values], negated)
            case Matches():
                return self._matches(predicate)
            case IsMissing(name, negated):
                return f"{self.values[name]} IS {'NOT ' * negated}NULL"
            case Relation(left, op, right, or_unknown, ignores_case):
                sides = (self._side(side, ignores_case) for side in (left, right))
                sql = f" {op.replace('!=', '<>')} ".join(sides)
                return f"COALESCE({sql}, TRUE)" if or_unknown else sql
            case HasNeeds(name):
                return self.has_needs[name]
            case _:
                assert_never(predicate)

    def _side(self, side: Formula, ignores_case: bool) -> str:
        if not isinstance(side, Name) or self.plan.columns[side.name].is_numeric:
            return self._formulas.side(side)
        if not ignores_case:
            return self._typed(side.name)
        if side.name not in self._folded:
            self._folded[side.name] = add_folded(
                side.name, self._copy(self.plan.columns[side.name]), self.stages
            )
        return self._folded[side.name]

    def _matches(self, test: Matches) -> str:
        value, texts = self.values[test.name], [test.text]
        if test.ignores_case:
            sought = f"s{test.text}s"  # a match may take in just half of an ß
            value, texts = lowered(value, sought, self.dialect), lowered_forms(test.text)
            if "\n" in value:  # too long to repeat in each test
                if value not in self._lowered:
                    self._lowered[value] = self.stages.add(f"{test.name} lowered", value)
                value = self._lowered[value]
        anything = test.op != "STARTS WITH", test.op != "ENDS WITH"
        found = " OR ".join(like(value, text, *anything, self.dialect) for text in texts)
        return f"NOT ({found})" if test.negated else f"({found})" if texts[1:] else found

    def _literal(self, name: str, value: Value) -> str:
        """In the plain form, booleans and times are compared as they are stored."""
        column = self.plan.inputs.get(name) if self._plain else None
        if column and column.is_boolean:
            is_true = str(value).lower() == "true"
            return str(int(is_true)) if self.dialect.name == "tsql" else str(is_true).upper()
        if self._plain and isinstance(value, time):
            return self.dialect.as_time.format(f"'{value}'")
        return literal(value, self.dialect)


def _used_as_typed(plan: Plan) -> list[str]:
    """The names that are copied, or compared letter for letter."""
    steps = [step for step in plan.steps.values() if not isinstance(step, Computed)]
    tests = (atom for step in steps for branch in step.branches for atom in atoms(branch.when))
    exact = (names_of(test) for test in tests if type(test) is Relation and not test.ignores_case)
    return sorted({*chain(*exact, *map(copied_by, steps))})


def _comment(branch: Branch) -> str:
    about = f"{branch.label}: {branch.value}" if isinstance(branch.value, str) else branch.label
    return f" /* {about} */" if _is_safe_in_comment(about) else ""

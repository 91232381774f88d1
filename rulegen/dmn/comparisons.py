"""FEEL's comparisons as guards. There null equals only null, and has no order."""

import operator
from collections.abc import Callable, Sequence
from datetime import datetime, time
from typing import Any

from rulegen.dmn.definitions import Definitions
from rulegen.dmn.parsing import Unsupported
from rulegen.dmn.terms import NULL, Guard, Lowered, Scalar, Term, Truth, both, either, fixed, negate
from rulegen.model.columns import FALSE, TRUE
from rulegen.model.conditions import (
    MIRRORED,
    OPPOSITE,
    Compare,
    Condition,
    FormulaTest,
    Member,
    Missing,
    Not,
    Operator,
    TextOperator,
    TextTest,
)
from rulegen.model.formulas import Call, Name
from rulegen.model.values import trimmed
from rulegen.plan.steps import Matches

_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
# For each comparison, the time of day at which it takes in or leaves out a whole day.
_DAY_EDGES = {">=": time(0), "<": time(0), "<=": time(23, 59, 59), ">": time(23, 59, 59)}


def truth_of(term: Term, definitions: Definitions) -> Truth:
    if isinstance(term, Truth):
        return term
    scalar = definitions.operand(term, "boolean")
    if scalar.sort != "boolean":
        return Truth(False, False)
    value = scalar.value
    if isinstance(value, Name):
        holds = Compare(value.name, "=", TRUE, alone=True)
        return Truth(holds, Not(holds))
    return Truth(value == TRUE, value == FALSE)


def compare(one: Term, op: Operator, other: Term, definitions: Definitions) -> Truth:
    if op == "!=":
        return negate(compare(one, "=", other, definitions))
    if op == "=" and (isinstance(one, Lowered) or isinstance(other, Lowered)):
        return _equal_in_lower_case(one, other, definitions)
    sides = [definitions.scalar(term) for term in (one, other) if term is not NULL]
    if op == "=" and len(sides) == 1 and sides[0].sort == "any" and sides[0].is_fixed:
        definitions.note_input(name := sides[0].value.name)  # null says nothing of its type
        return Truth(Missing(name), Missing(name, negated=True))
    sorts = [side.sort for side in sides if side.sort not in ("any", "null")]
    if "timestamp" in sorts and NULL not in (one, other):
        return _compare_days(one, op, other, definitions)
    wanted = sorts[0] if sorts else "text" if op == "=" else "number"
    left, right = definitions.operand(one, wanted), definitions.operand(other, wanted)
    if NULL not in (left, right) and (left.sort != right.sort or left.sort == "list"):
        raise Unsupported(f"a {left.sort} cannot be compared with a {right.sort}")
    if op == "=":
        _note_exact([left, right], definitions)
        return _equal(left, right, definitions)
    if NULL in (left, right):
        return Truth(False, False)
    if left.sort in ("text", "boolean"):
        raise Unsupported(f"{op} on a {left.sort} is not supported")
    return Truth(_test(left, op, right), _test(left, OPPOSITE[op], right))


def _compare_days(one: Term, op: Operator, other: Term, definitions: Definitions) -> Truth:
    """Rules read a timestamp as its date, so a test must not divide a day."""
    left, right = (definitions.operand(term, "timestamp") for term in (one, other))
    if _is_constant(left):
        left, op, right = right, MIRRORED[op], left
    edge = right.value.time() if isinstance(right.value, datetime) else ""
    if _is_constant(left) or left.sort not in ("date", "timestamp") or edge != _DAY_EDGES.get(op):
        raise Unsupported(
            "rules read a timestamp as its date, so it can be tested only against a fixed "
            "midnight with >= or <, or a fixed 23:59:59 with <= or >"
        )
    return compare(fixed("date", left.value), op, fixed("date", right.value.date()), definitions)


def _equal_in_lower_case(one: Term, other: Term, definitions: Definitions) -> Truth:
    left, right = _lowered(one, definitions), _lowered(other, definitions)
    for word in sorted(w for term in (one, other) if isinstance(term, Lowered) for w in term.words):
        if word != word.lower() and word.lower() in (left.value, right.value):
            raise Unsupported(f"lower case is not supported on a result that may be {word!r}")
    return _equal(left, right, definitions)


def _lowered(term: Term, definitions: Definitions) -> Scalar:
    """One side of a test that ignores letter case."""
    if isinstance(term, Lowered):
        return term.text
    side = definitions.operand(term, "text")
    if side is NULL or (side.sort == "text" and side.value == str(side.value).lower()):
        return side
    raise Unsupported("lower case can be tested only against another, or fixed text in lower case")


def _note_exact(sides: Sequence[Scalar], definitions: Definitions) -> None:
    """A test in which letter case counts would change if its texts were read in any case."""
    names = tuple(side.value.name for side in sides if isinstance(side.value, Name))
    if names and all(side.sort == "text" for side in sides):
        definitions.exact_tests.setdefault(names, definitions.decision)


def search_text(whole: Term, op: TextOperator, part: Term, definitions: Definitions) -> Truth:
    if isinstance(whole, Lowered):
        subject, sought = whole.text, _lowered(part, definitions)
    else:
        subject, sought = (definitions.operand(term, "text") for term in (whole, part))
        _note_exact([subject], definitions)
    if not (subject.sort == sought.sort == "text" and _is_constant(sought) and sought.value):
        raise Unsupported(f"{op.lower()} is supported only in looking for fixed text within text")
    passes = Matches("", op, sought.value, ignores_case=False).passes
    if _is_constant(subject):
        return Truth(passes(subject.value), not passes(subject.value))
    column = definitions.column(subject.value.name)
    test: Condition = TextTest(column.name, op, sought.value)
    if column.kind == "category":  # of which STARTS WITH would ignore letter case
        passing = tuple(filter(passes, column.categories))
        test = Member(column.name, passing or column.categories, negated=not passing)
    return Truth(test, Not(test))


def _equal(left: Scalar, right: Scalar, definitions: Definitions) -> Truth:
    if not _is_constant(right) and _is_constant(left):
        left, right = right, left
    left, right = _name_formula(left, definitions), _name_formula(right, definitions)
    one, other = left.value, right.value
    if not isinstance(one, Name):
        return Truth(one == other, one != other)
    blank, known = Missing(one.name), Missing(one.name, negated=True)
    if other is None:
        return Truth(blank, known)
    if isinstance(other, Name):
        same = either([_test(left, "=", right), both([blank, Missing(other.name)])])
        lone = [both([blank, Missing(other.name, True)]), both([known, Missing(other.name)])]
        return Truth(same, either([_test(left, "!=", right), *lone]))
    column = definitions.column(one.name)
    if isinstance(other, str) and (not other or other != trimmed(other)):
        why = "rules ignore outer spaces, and take blank text for null"
        raise Unsupported(f"{other!r} cannot be tested for: {why}")
    if column.kind == "category" and other not in column.categories:
        return Truth(False, True)
    if column.boolean:
        truth = truth_of(left, definitions)
        holds, fails = truth if other == TRUE else negate(truth)
        return Truth(holds, either([fails, blank]))
    return Truth(_test(left, "=", right), either([_test(left, "!=", right), blank]))


def _is_constant(scalar: Scalar) -> bool:
    return not isinstance(scalar.value, Name | Call)


def _name_formula(scalar: Scalar, definitions: Definitions) -> Scalar:
    """Only a name can be tested for null."""
    if not isinstance(scalar.value, Call):
        return scalar
    return definitions.operand(Scalar(scalar.sort, scalar.cases, f"{definitions.decision}.part"))


def _test(left: Scalar, op: Operator, right: Scalar) -> Guard:
    if _is_constant(left) and not _is_constant(right):
        return _test(right, MIRRORED[op], left)
    one, other = left.value, right.value
    if _is_constant(left):
        return _ORDERS[op](one, other)
    if isinstance(one, Name) and _is_constant(right):
        return Compare(one.name, op, other)
    return FormulaTest((one, other), (op,))

"""Values and tests in FEEL, the expression language of DMN."""

import json
import re
from collections.abc import Iterable
from datetime import date, time
from decimal import Decimal
from typing import assert_never

from rulegen.exports.common import ExportError
from rulegen.model.columns import Column
from rulegen.model.conditions import Value
from rulegen.plan.steps import (
    AllOf,
    Among,
    AnyOf,
    Bound,
    HasNeeds,
    IsMissing,
    Matches,
    Plan,
    Predicate,
    Relation,
    names_of,
)


def literal(value: Value, column: Column | None = None) -> str:
    if isinstance(value, str):
        if column is not None and column.is_boolean:
            return value.lower()
        quoted = json.dumps(value, ensure_ascii=False)
        escapes = {"\\\\": "\\\\", "\\b": "\\u0008", "\\f": "\\u000c"}  # FEEL lacks these two
        quoted = re.sub(r"\\[\\bf]", lambda found: escapes[found[0]], quoted)
        return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in quoted)
    if isinstance(value, date | time):
        return f'{type(value).__name__}("{value.isoformat()}")'
    return f"{Decimal(repr(value + 0.0)).normalize():f}"  # FEEL has no exponents


def listed(values: Iterable[Value], column: Column | None = None) -> str:
    return ", ".join(literal(value, column) for value in values)


def entry(test: Predicate, plan: Plan) -> str | None:
    """The test as a cell of a table, if it is about one name and simple enough."""
    if len(names_of(test)) != 1:
        return None
    match test:
        case Bound(_, op, limit):
            return f"{op} {literal(limit)}"
        case Among(name, values, negated):
            column = plan.columns[name]
            if not negated:
                return listed(values, column)
            if column.kind != "category" and not column.is_boolean:
                return f"not({listed(values)}, null)"  # to FEEL, null differs from any value
            # An unseen category fails `!=`, so the others are listed.
            others = (c for c in column.categories if c not in values)
            if column.is_boolean:
                others = (c for c in ("true", "false") if c not in {str(v).lower() for v in values})
            return listed(others, column) or None
        case Matches(_, op):
            raise ExportError(f"the DMN export cannot express {op}. The SQL and Python exports can")
        case IsMissing(_, negated):
            return "not(null)" if negated else "null"
        case AllOf((Bound(_, ">" | ">=") as low, Bound(_, "<" | "<=") as high)):
            opening, closing = "[" if low.op == ">=" else "(", "]" if high.op == "<=" else ")"
            return f"{opening}{literal(low.limit)}..{literal(high.limit)}{closing}"
        case AnyOf(parts):
            cells = [entry(part, plan) or "not" for part in parts]
            return None if any(cell.startswith("not") for cell in cells) else ", ".join(cells)
        case AllOf() | Relation() | HasNeeds():
            return None
        case _:
            assert_never(test)

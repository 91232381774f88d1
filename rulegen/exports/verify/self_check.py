"""A query that checks the SQL export by itself, in a database that cannot be reached from here."""

import json
import math
from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

import polars as pl

from rulegen.exports.common import Result, unused_name
from rulegen.exports.sql.dialects import Dialect
from rulegen.exports.sql.query import Query, commented, finished
from rulegen.exports.sql.syntax import case, indented, joined, literal, nested
from rulegen.exports.targets import RuleFile, Target, seal
from rulegen.exports.verify.running import TOLERANCE, bind_inputs, decisions, row_column
from rulegen.exports.verify.samples import generated
from rulegen.model.rulebase import RuleBase

_MOST_RECORDS = 300  # in each sample: SQLite joins at most 500 SELECTs, and warehouses slow down


def self_checking_query(base: RuleBase, target: Target, source: RuleFile) -> str:
    query, number, results = target.query(base), row_column(base, target), target.results(base)
    dialect, parts, count = target.sql_dialect, [], 0
    for sample in generated(base, number, target, _MOST_RECORDS):
        frame = pl.DataFrame([sample[0] + count + 1, *sample[1:]])
        count += frame.height
        columns = frame.to_dict()
        answers = zip(*decisions(base, bind_inputs(base, frame), results), strict=True)
        tests = [
            _test(query, result, values, columns, dialect)
            for result, values in zip(results, answers, strict=True)
        ]
        scored = query.select(nested(_table(query, columns, dialect)))
        differs = case([(joined(tests, "\n  AND "), "0")], "1")
        parts.append(
            f"SELECT {query.name(number)} AS record_number,\n{indented(differs)} AS differs\n"
            f"FROM {nested(scored)} AS scored"
        )
    head = [
        *source.head,
        f"This runs the {dialect.name} export on {count:,} generated records, and reads no table.",
        "The export agrees with the engine if the one row of its result has 0 disagreements.",
    ]
    totals = (
        "SELECT\n  COUNT(*) AS records,\n  SUM(differs) AS disagreements,\n"
        "  MIN(CASE WHEN differs = 1 THEN record_number END) AS first_disagreement"
    )
    checked = nested("\nUNION ALL\n".join(parts))
    return seal(commented(head) + finished(f"{totals}\nFROM {checked} AS checked"))


def _test(
    query: Query,
    result: Result,
    values: Sequence[Any],
    columns: dict[str, pl.Series],
    dialect: Dialect,
) -> str:
    """The test of one result. What the engine gives for it is added to `columns`."""

    def added(word: str, expected: list[Any], dtype: Any) -> str:
        name = unused_name(f"{word}_{result.role}", columns)
        columns[name] = pl.Series(expected, dtype=dtype)
        return query.name(name)

    found = query.name(result.name)
    if result.kind == "number":
        first, last = (
            added(word, [v and v + sign * abs(v) * TOLERANCE for v in values], pl.Float64)
            for word, sign in (("least", -1), ("most", 1))
        )
        same = f"{found} BETWEEN {first} AND {last}"
    elif result.kind in ("boolean", "date"):
        first = added("expected", list(values), pl.Date if result.kind == "date" else pl.Boolean)
        same = f"{found} = {first}"
    else:
        if result.kind == "list":
            values = [json.dumps(v, ensure_ascii=False, separators=(",", ":")) for v in values]
        first = added("expected", list(values), pl.String)
        same = f"{dialect.as_text.format(found)} = {dialect.as_text.format(first)}"
    return f"({same} OR {found} IS NULL AND {first} IS NULL)"


def _table(query: Query, columns: dict[str, pl.Series], dialect: Dialect) -> str:
    names = [*map(query.name, columns)]
    if dialect.json_rows is None:
        first, *others = zip(
            *(_literals(cells, dialect) for cells in columns.values()), strict=True
        )
        named = [f"{sql} AS {name}" for sql, name in zip(first, names, strict=True)]
        return "\nUNION ALL ".join(f"SELECT {', '.join(row)}" for row in (named, *others))
    texts = ([None if c is None or c != c else str(c) for c in cells] for cells in columns.values())
    rows = literal(json.dumps([*zip(*texts, strict=True)], ensure_ascii=False), dialect)
    typed = (
        f"{_conversion(cells.dtype, dialect).format(f'cells[{place}]')} AS {name}"
        for place, (name, cells) in enumerate(zip(names, columns.values(), strict=True), 1)
    )
    listed = indented(",\n".join(typed))
    return f"SELECT\n{listed}\nFROM UNNEST({dialect.json_rows.format(rows)}) AS records (cells)"


def _conversion(dtype: pl.DataType, dialect: Dialect) -> str:
    decimal = "NUMERIC" if dialect.name == "bigquery" else "DECIMAL(18, 4)"
    forms: dict[Any, str] = {
        pl.Boolean: "CAST({0} AS BOOLEAN)",
        pl.Int64: "CAST({0} AS BIGINT)",
        pl.Float64: dialect.as_number,
        pl.Date: dialect.as_date,
        pl.Time: dialect.as_time.format(dialect.as_text),
        pl.Decimal: f"CAST({{0}} AS {decimal})",
    }
    return forms.get(dtype.base_type(), dialect.as_text)


def _literals(cells: pl.Series, dialect: Dialect) -> list[str]:
    """Each with its type, which a bare NULL or a short decimal would not have."""
    if cells.dtype == pl.Boolean and dialect.name != "tsql":
        return ["NULLIF(TRUE, TRUE)" if cell is None else str(cell).upper() for cell in cells]
    if cells.dtype.is_integer() or cells.dtype == pl.Boolean:
        return ["NULLIF(0, 0)" if cell is None else str(int(cell)) for cell in cells]
    form = _conversion(cells.dtype, dialect)
    return [form.format(_untyped(cell, dialect)) for cell in cells]


def _untyped(cell: Any, dialect: Dialect) -> str:
    if isinstance(cell, Decimal):
        return str(cell)
    if isinstance(cell, float) and not math.isfinite(cell):
        return "NULL"  # not every database has NaN
    return literal(str(cell) if isinstance(cell, date | time) else cell, dialect)

"""What each database calls the few operations that a query needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from rulegen.exports.common import ExportError
from rulegen.support.diagnostics import did_you_mean

DialectName = Literal[
    "sqlite", "duckdb", "postgres", "mysql", "spark", "databricks", "bigquery", "redshift",
    "snowflake", "trino", "tsql", "postgresql", "sqlite3", "sqlserver",
]  # fmt: skip
PLAIN_NUMBER = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"


@dataclass(frozen=True)
class Dialect:
    """A template takes an expression as `{0}`. The defaults are the commonest spellings."""

    name: str
    # How a query has working columns and yet leaves them out of its result.
    layout: Literal[
        "EXCLUDE", "EXCEPT", "LATERAL", "JSON_EACH", "CROSS APPLY", "CROSS JOIN LATERAL"
    ]
    is_text: str  # whether the value is stored as text
    trim: str  # without outer spaces, tabs, line breaks and no-break spaces
    is_number: str  # whether it is a finite number, however stored; `{1}` is its trimmed text
    is_stored_number: str | None = None  # tried before `is_number`, as it needs no text
    # Whether it is a 32-bit float, whose `float_text` is the 0.1 that `as_number` would miss.
    is_float32: str | None = None
    float_text: str | None = None  # if that is not `as_text`
    as_number: str = "CAST({0} AS DOUBLE)"
    as_text: str = "CAST({0} AS VARCHAR)"
    trim_end: str = "RTRIM({0}, '{1}')"  # without that character at its end
    as_word: str | None = None  # the text of a boolean, where `as_text` refuses one
    bits: Mapping[str, str] = field(default_factory=dict)  # its own texts of a stored 1 and 0
    as_time: str = "{0}"  # of a text, where a comparison with a time does not convert that
    days_between: str = "{0} - {1}"
    add_days: str = "{0} + CAST({1} AS INTEGER)"
    as_date: str = "CAST({0} AS DATE)"
    is_date: str | None = None  # given where `as_date` is quiet about 2024-02-30
    fail: str = "{0}"  # stops the query with a message, at the latest when that is converted
    functions: Mapping[str, str] = field(default_factory=dict)  # those with another spelling
    underflow_raises: bool = False
    upper_names: bool = False  # a name written without quotes is stored in capitals
    ignores_case: bool = False  # text compares exactly only after `as_text`
    fence: str | None = None  # keeps the planner from copying a CTE's expressions to each use
    trims_slowly: bool = False  # so a well-spelt category is let through before it is trimmed
    most_stages: int = 150  # with many more, planning takes minutes and cannot be interrupted
    pick: str | None = None  # the item numbered `{0}` of the list `{1}`, if quicker than a CASE
    splitter: str | None = None  # a test that is never true, and makes a long CASE compile in parts
    apart: str | None = None  # has its expression compiled apart, where a long CASE is too large
    json_rows: str | None = None  # JSON as arrays of texts, where many literals take long to plan

    def call(self, function: str, *arguments: str) -> str:
        return self.functions.get(function, function + "({0})").format(", ".join(arguments))


_TRIM_TRAILING = "TRIM(TRAILING '{1}' FROM {0})"
_EXTRACTS = {part: f"EXTRACT({part} FROM {{0}})" for part in ("YEAR", "MONTH", "DAY")}
_SPARK = Dialect(
    "spark",
    "EXCEPT",
    is_text="TYPEOF({0}) LIKE 'string%'",
    trim=r"BTRIM({0}, ' \t\r\n\u00a0')",
    is_number="ABS(TRY_CAST({0} AS DOUBLE)) < DOUBLE('Infinity')",
    is_float32="TYPEOF({0}) = 'float'",
    trim_end=_TRIM_TRAILING,
    as_text="CAST({0} AS STRING)",
    is_date="TRY_CAST({0} AS DATE) IS NOT NULL",
    fail="RAISE_ERROR({0})",
    days_between="DATEDIFF({0}, {1})",
    add_days="DATE_ADD({0}, CAST({1} AS INT))",
    # They give a BIGINT, which is too small for some numbers.
    functions={name: f"IF(ABS({{0}}) < 1e16, {name}({{0}}), {{0}})" for name in ("FLOOR", "CEIL")},
    trims_slowly=True,
    pick="GET(ARRAY({1}), {0} - 1)",
    # Spark compiles a whole stage into one Java method. Past 8 KB the JVM only interprets that,
    # and a thousand rules exhaust the compiler. ZIP_WITH keeps a projection out of such a stage.
    splitter="{0} IS NULL AND ZIP_WITH(ARRAY({0}), ARRAY(), (a, b) -> FALSE)[0]",
)
_ALL = (
    Dialect(
        "sqlite",
        "JSON_EACH",
        is_text="TYPEOF({0}) = 'text'",
        trim="TRIM({0}, CHAR(32, 9, 13, 10, 160))",
        # Any column can hold text, which casts to 0 but is not equal to that.
        is_number="{0} = CAST({0} AS NUMERIC) AND ABS(CAST({0} AS REAL)) < 9e999",
        as_number="CAST({0} AS REAL)",
        as_text="CAST({0} AS TEXT)",
        as_date="DATE({0})",
        is_date="DATE({0}, '+0 days') = {0}",
        fail="JSON_EXTRACT('[]', {0})",  # there is no RAISE outside triggers; a bad path is shown
        days_between="JULIANDAY({0}) - JULIANDAY({1})",
        add_days="DATE(JULIANDAY({0}) + {1})",
        functions={
            "LEAST": "MIN({0})",
            "GREATEST": "MAX({0})",
            "YEAR": "STRFTIME('%Y', {0})",
            "MONTH": "STRFTIME('%m', {0})",
            "DAY": "STRFTIME('%d', {0})",
        },
        fence="LIMIT -1 OFFSET 0",
    ),
    Dialect(
        "duckdb",
        "EXCLUDE",
        is_text="TYPEOF({0}) = 'VARCHAR'",
        trim=r"REGEXP_REPLACE({0}, '^[\s\xa0]+|[\s\xa0]+$', '', 'g')",
        is_number="ISFINITE(TRY_CAST({0} AS DOUBLE))"  # which would also take the text 1_000
        " AND NOT (TYPEOF({0}) = 'VARCHAR' AND CONTAINS(CAST({0} AS VARCHAR), '_'))",
        is_float32="TYPEOF({0}) = 'FLOAT'",
        fail="ERROR({0})",
        trims_slowly=True,
        json_rows="CAST(JSON({0}) AS VARCHAR[][])",
    ),
    Dialect(
        "postgres",
        "LATERAL",
        is_text="PG_TYPEOF({0}) IN ('text', 'varchar', 'bpchar')",
        trim=r"BTRIM({0}, E' \t\r\n\u00a0')",
        is_number=f"{{1}} ~ '{PLAIN_NUMBER}'",
        is_stored_number="PG_TYPEOF({0}) IN ('float8', 'int4', 'int8', 'numeric')"
        " AND ABS(CAST({0} AS FLOAT8)) < 'Infinity'",
        is_float32="PG_TYPEOF({0}) = 'float4'::REGTYPE",
        as_number="CAST({0} AS DOUBLE PRECISION)",
        as_text="CAST({0} AS TEXT)",
        trims_slowly=True,
        underflow_raises=True,
        functions=_EXTRACTS,
        fence="OFFSET 0",
    ),
    Dialect(
        "mysql",
        "CROSS JOIN LATERAL",  # CTEs within a lateral join would keep the first row's values
        is_text="CHARSET({0}) <> 'binary'",
        trim="REGEXP_REPLACE({0}, '^[[:space:]]+|[[:space:]]+$', '')",
        is_number=f"REGEXP_LIKE({{1}}, '{PLAIN_NUMBER}')",
        # No function gives a type. Any other number whose text gives it back is that text too.
        is_float32="ABS({0}) < 1e38 AND CAST(CONCAT({0}) AS FLOAT) = {0}",
        float_text="CONCAT({0})",
        trim_end=_TRIM_TRAILING,
        bits={"\x01": "1", "\x00": "0"},  # of a BIT(1)
        as_text="CONVERT({0} USING utf8mb4) COLLATE utf8mb4_0900_bin",
        is_date="DATE_ADD({0}, INTERVAL 0 DAY) IS NOT NULL",
        fail="UUID_TO_BIN({0})",  # a SELECT cannot SIGNAL, and casts only warn; this shows its text
        days_between="DATEDIFF({0}, {1})",
        add_days="DATE_ADD({0}, INTERVAL {1} DAY)",
        most_stages=60,  # it joins at most 61 tables
        ignores_case=True,
    ),
    _SPARK,
    replace(_SPARK, name="databricks"),
    Dialect(
        "bigquery",
        "EXCEPT",
        is_text="TYPEOF({0}) = 'STRING'",
        trim="TRIM({0})",
        is_number=f"REGEXP_CONTAINS({{1}}, '{PLAIN_NUMBER}')",
        days_between="DATE_DIFF({0}, {1}, DAY)",
        add_days="DATE_ADD({0}, INTERVAL CAST({1} AS INT64) DAY)",
        functions=_EXTRACTS,
        as_number="CAST({0} AS FLOAT64)",
        as_text="CAST({0} AS STRING)",
    ),
    Dialect(
        "redshift",
        "EXCLUDE",
        is_text="JSON_TYPEOF(CAST({0} AS SUPER)) = 'string'",
        # The no-break space is a literal, since CHR may be NULL beyond ASCII.
        trim="BTRIM({0}, ' \u00a0' || CHR(9) || CHR(13) || CHR(10))",
        is_number=f"{{1}} ~ '{PLAIN_NUMBER}'",
        as_number="CAST({0} AS DOUBLE PRECISION)",
        as_text="CAST({0} AS VARCHAR(MAX))",
        as_word="BTRIM(JSON_SERIALIZE(CAST({0} AS SUPER)), '\"')",  # NULL gives the blank `null`
        functions=_EXTRACTS,
        underflow_raises=True,
    ),
    Dialect(
        "snowflake",
        "EXCLUDE",
        upper_names=True,
        is_text="IS_VARCHAR(TO_VARIANT({0}))",
        trim=r"TRIM({0}, ' \t\r\n\u00a0')",
        is_number=f"REGEXP_LIKE({{1}}, '{PLAIN_NUMBER}')",
    ),
    Dialect(
        "trino",
        "CROSS JOIN LATERAL",
        days_between="DATE_DIFF('day', {1}, {0})",
        add_days="DATE_ADD('day', CAST({1} AS BIGINT), {0})",
        is_text="TYPEOF({0}) LIKE '%char%'",
        is_float32="TYPEOF({0}) = 'real'",
        float_text="FORMAT('%s', {0})",  # a cast keeps only seven digits
        bits={"1.0e0": "1", "0e0": "0"},  # of a DOUBLE
        trim_end=_TRIM_TRAILING,
        as_time="CAST({0} AS TIME(6))",
        fail="FAIL({0})",  # which TRY does not catch
        apart="TRY({0})",  # a Java method holds 64 KB, and each TRY gets its own
        json_rows="CAST(JSON_PARSE({0}) AS ARRAY(ARRAY(VARCHAR)))",
        trim=r"TRIM(BOTH U&' \0009\000D\000A\00A0' FROM {0})",
        is_number=f"REGEXP_LIKE({{1}}, '{PLAIN_NUMBER}')",
    ),
    Dialect(
        "tsql",
        "CROSS APPLY",
        # Only text has the bytes of its text. SQL_VARIANT_PROPERTY would refuse a (MAX) column.
        is_text="CAST({0} AS VARBINARY(MAX)) IN"
        " (CAST(CAST({0} AS VARCHAR(MAX)) AS VARBINARY(MAX)),"
        " CAST(CAST({0} AS NVARCHAR(MAX)) AS VARBINARY(MAX)))",
        days_between="DATEDIFF(day, {1}, {0})",
        add_days="DATEADD(day, {1}, {0})",
        functions={"LN": "LOG({0})", "CEIL": "CEILING({0})"},
        trim="TRIM(CONCAT(' ', NCHAR(9), NCHAR(13), NCHAR(10), NCHAR(160)) FROM {0})",
        # The empty text casts to 0.
        is_number="TRY_CAST({0} AS FLOAT) IS NOT NULL AND {1} LIKE '%[0-9]%'",
        as_number="CAST({0} AS FLOAT)",
        as_text="CONVERT(NVARCHAR(MAX), {0}, 126) COLLATE Latin1_General_100_BIN2",
        ignores_case=True,
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _ALL}
_OTHER_NAMES = {"postgresql": "postgres", "sqlite3": "sqlite", "sqlserver": "tsql"}


def dialect_named(name: str) -> Dialect:
    key = _OTHER_NAMES.get(name.lower(), name.lower())
    if key not in DIALECTS:
        hint = did_you_mean(name, DIALECTS) or f"; choose from {', '.join(sorted(DIALECTS))}"
        raise ExportError(f"there is no SQL dialect {name!r}{hint}")
    return DIALECTS[key]

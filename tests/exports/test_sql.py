import re
import signal
import sqlite3
import threading
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import sqlglot

import rulegen
from rulegen.exports.common import ExportError
from rulegen.exports.sql.dialects import DIALECTS
from rulegen.exports.verify import databases
from rulegen.plan.lowering import lower_rules
from tests.exports.support import EVERY_FEATURE, LOANS, expected, run_export

RESULTS = ["prediction", "rule", "reason", "confidence"]
SMALL = rulegen.parse("IF age > 30 THEN y = old DEFAULT y = young")


def in_sqlite(query, *statements):
    database = sqlite3.connect(":memory:")
    try:
        for statement in statements:
            database.execute(statement)
        cursor = database.execute(query)
        return [column[0] for column in cursor.description], cursor.fetchall()
    finally:
        database.close()


def test_query_adds_four_columns_to_the_tables_own():
    query = rulegen.export(SMALL, "sql")
    found = in_sqlite(query, "CREATE TABLE data (id, age)", "INSERT INTO data VALUES (7, 31)")
    assert found == (["id", "age", *RESULTS], [(7, 31, "old", "#1", None, None)])


def test_added_columns_never_hide_the_tables_own():
    rules = rulegen.parse("INPUT reason: text IF Rule > 1 THEN prediction = a")
    table = "CREATE TABLE data (Rule, reason)"
    names, _ = in_sqlite(rulegen.export(rules, "sql"), table)
    assert names == ["Rule", "reason", "prediction", "rulegen_rule", "rulegen_reason", "confidence"]
    names, _ = in_sqlite(rulegen.export(rules, "sql", prefix="new_"), table)
    assert names[2:] == [f"new_{name}" for name in RESULTS]


def test_text_columns_of_a_csv_import_compare_as_numbers():
    table = "CREATE TABLE data (age TEXT)", "INSERT INTO data VALUES ('4'), ('100'), ('')"
    _, rows = in_sqlite(rulegen.export(SMALL, "sql"), *table)
    assert [row[1] for row in rows] == ["young", "old", "young"]


def test_absent_column_is_an_error_not_a_string():
    with pytest.raises(sqlite3.OperationalError, match=r"no such column: t\.age"):
        in_sqlite(rulegen.export(SMALL, "sql"), "CREATE TABLE data (years)")


@pytest.mark.parametrize(
    ("table", "created"),
    [
        ("order", '"order"'),
        ("main.loans", "loans"),
        ('"v1.2"', '"v1.2"'),
        ("t", "t"),
        ("step_1", "step_1"),
        ("cleaned", "cleaned"),
        ('a"; DROP TABLE b; --', '"a""; DROP TABLE b; --"'),
    ],
)
def test_table_names_are_data(table, created):
    chained = rulegen.parse("IF age > 30 THEN s = a IF s = a THEN y = old")
    setup = f"CREATE TABLE {created} (age)", f"INSERT INTO {created} VALUES (31)"
    names, rows = in_sqlite(rulegen.export(chained, "sql", table=table), *setup)
    assert dict(zip(names, rows[0], strict=True))["prediction"] == "old"


def test_the_default_dialect_fails_elsewhere_rather_than_misleads():
    duckdb = pytest.importorskip("duckdb")
    with duckdb.connect() as database, pytest.raises(duckdb.ParserException):
        database.execute(f"CREATE TABLE data (age DOUBLE); {rulegen.export(SMALL, 'sql')}")


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("plain", [False, True])
def test_every_dialect_is_one_select(dialect, plain):
    awkward = rulegen.parse(r"""IF `it's "a" \\ [b]` = "it's \\" THEN y = "\t" """)
    newer = rulegen.parse("""OUTPUT due: date OUTPUT to: text LET due = opened + 30
        IF code CONTAINS "5%[" AND years(born, opened) > weekday(due) THEN y = True, to = `code`""")
    for rules in (rulegen.load(EVERY_FEATURE), rulegen.parse(LOANS), awkward, newer):
        query = rulegen.export(rules, "sql", dialect=dialect, prefix="new_", plain=plain)
        (select,) = sqlglot.parse(query, dialect)
        names = [alias.alias.lower() for alias in select.find_all(sqlglot.exp.Alias)]
        given = [name.removeprefix("new_") for name in names if name.startswith("new_")]
        ruled = [f"{name}_rule" for name in lower_rules(rules.base).outputs_with_rules]
        assert given == [*RESULTS, *rules.base.outputs, *ruled]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_has_a_self_checking_query(dialect):
    rules = rulegen.parse("INPUT g: {1, 2} IF flag AND g = 2 AND day > 2024-01-01 THEN y = a")
    (select,) = sqlglot.parse(
        rulegen.export(rules, "sql", dialect=dialect, self_check=True), dialect
    )
    assert select.named_selects == ["records", "disagreements", "first_disagreement"]


def test_each_input_is_cleaned_once_and_each_rule_tested_once():
    rules = rulegen.parse("IF kind = a AND age < 6 THEN y = p IF kind = b THEN y = q")
    query = rulegen.export(rules, "sql", dialect="duckdb")
    assert len(re.findall(r"AS rg_kind\b", query)) == query.count("age < 6") == 1


@pytest.mark.parametrize(
    ("dialect", "settings", "parts"),
    [
        ("snowflake", {}, ['t."AGE"', 't."Years Left"', 'FROM "SALES"."LOANS"', '"PREDICTION"']),
        ("snowflake", {"exact_names": True}, ['t."age"', 'FROM "sales"."loans"', '"prediction"']),
        ("snowflake", {"plain": True}, ["WHEN age < 6", 't."ORDER" > 1']),
        ("postgres", {"plain": True}, ["WHEN age < 6", 't."order" > 1', "flag = TRUE"]),
        ("tsql", {"plain": True}, ["t.[age] < 6", "t.[flag] = 1"]),
        ("redshift", {}, ['JSON_SERIALIZE(CAST(t."flag" AS SUPER))']),
    ],
)
def test_names_and_booleans_in_warehouses(dialect, settings, parts):
    rules = rulegen.parse("IF age < 6 AND `Years Left` > 1 AND order > 1 AND flag THEN y = a")
    query = rulegen.export(rules, "sql", dialect=dialect, table="sales.loans", **settings)
    assert [part for part in parts if part not in query] == []
    assert dialect != "redshift" or '"flag" AS VARCHAR' not in query


def chain(depth):
    steps = (f"IF s{k} = on THEN s{k + 1} = on" for k in range(depth))
    return rulegen.parse("\n".join(["IF age > 30 THEN s0 = on", *steps]))


def test_a_chain_runs_up_to_the_limit_and_is_refused_beyond_it():
    table = "CREATE TABLE data (age)", "INSERT INTO data VALUES (31)"
    assert in_sqlite(rulegen.export(chain(148), "sql"), *table)[1][0][1] == "on"
    with pytest.raises(ExportError, match="the limit for sqlite is 150"):
        rulegen.export(chain(1000), "sql")


def nested(depth):
    condition = "x > 0"
    for level in range(depth):
        condition = f"x > {level} {'OR' if level % 2 else 'AND'} ({condition})"
    return f"IF {condition} THEN y = a"


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("IF age > 1 AND Age > 1 THEN y = a", {}, "cannot tell the column 'Age' from 'age'"),
        ("IF é > 1 AND É > 1 THEN y = a", {"dialect": "spark"}, "cannot tell"),
        (f"IF {'a' * 63}1 > 1 AND {'a' * 63}2 > 1 THEN y = a", {"dialect": "postgres"}, "tell"),
        ("IF `${x}` > 1 THEN y = a", {"dialect": "spark"}, "variable"),
        (r'IF x = "a\u0000" THEN y = a', {"dialect": "postgres"}, "cannot express"),
        ("IF x > 1 THEN y = a", {"table": ""}, "cannot express the name"),
        ("IF x > 1 THEN y = a", {"dialect": "dukdb"}, "did you mean 'duckdb'"),
        ("IF x > 1 THEN y = a", {"dialect": "postgres", "prefix": "p" * 62}, "tell"),
    ],
)
def test_what_cannot_be_expressed_is_an_error(text, settings, message):
    with pytest.raises(ExportError, match=message):
        rulegen.export(rulegen.parse(text), "sql", **settings)


def test_deep_nesting_either_runs_in_sqlite_or_stops_it():
    query = rulegen.export(rulegen.parse(nested(48)), "sql")
    try:
        _, rows = in_sqlite(query, "CREATE TABLE data (x)", "INSERT INTO data VALUES (99)")
    except sqlite3.OperationalError as error:  # before version 3.46 its parser has a small stack
        assert "parser stack overflow" in str(error)
    else:
        assert rows[0][1] == "a"


def test_ctrl_c_stops_a_query_that_verify_runs_in_sqlite(ctrl_c_raises):
    endless = "WITH RECURSIVE n(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM n) SELECT MAX(k) FROM n"
    ctrl_c = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        ctrl_c.start()
        databases.in_sqlite(endless, pl.DataFrame({"x": [1]}))


def test_redshift_spells_no_character_beyond_ascii_by_its_code():
    query = rulegen.export(rulegen.parse(LOANS), "sql", dialect="redshift")
    assert max(map(int, re.findall(r"CHR\((\d+)\)", query))) < 128 and "' \u00a0'" in query


@pytest.mark.parametrize("amount", [1, 0.1])
def test_a_long_file_in_the_parts_that_trino_can_compile(monkeypatch, amount):
    """DuckDB has TRY too. `benchmarks.warehouses` runs such files in Trino itself."""
    pytest.importorskip("duckdb")
    monkeypatch.setitem(DIALECTS, "duckdb", replace(DIALECTS["duckdb"], apart="TRY({0})"))
    lines = (
        f"IF {k} <= x < {k + 2} THEN fee = 1 / (x - {k}) IF x > {k} THEN s += {amount}"
        for k in range(52)
    )
    rules = rulegen.parse(f"{' '.join(lines)} OUTPUT why: list LET why = top(s, 2) LET y = fee + s")
    rows = pl.DataFrame({"x": [None, -1, 0, 0.5, 39, 39.5, 40, 41.5, 52.5, 60]}, strict=False)
    assert run_export("duckdb", rules.base, rows) == expected(rules.base, rows.to_dicts())
    assert rulegen.export(rules, "sql", dialect="trino").count("TRY(") >= 8


def test_trino_is_given_typed_times_and_its_own_texts_of_booleans():
    rules = rulegen.parse("INPUT ok: boolean IF at < 09:30 AND ok THEN y = a")
    check = rulegen.export(rules, "sql", dialect="trino", plain=True, self_check=True)
    assert 'VARCHAR) AS TIME(6)) AS "at"' in check and "UNION ALL" not in check
    assert "'1.0e0') THEN 'True'" in rulegen.export(rules, "sql", dialect="trino")


def test_a_card_on_thousands_of_merchants_lists_only_those_that_it_names():
    chance = np.random.default_rng(0)
    merchants = np.concatenate([chance.integers(0, 10, 4000), chance.integers(10, 3000, 4000)])
    is_fraud = chance.random(len(merchants)) < np.where(merchants < 3, 0.7, 0.05)
    table = pl.DataFrame({"merchant": [f"shop_{n}" for n in merchants], "fraud": is_fraud})
    rules = rulegen.learn(table, method="points", types={"merchant": "category"})
    listed = set(re.findall(r"shop_\d+", rulegen.export(rules, "sql")))
    assert {"shop_0", "shop_1", "shop_2"} <= listed and len(listed) < 100
    assert set(re.findall(r"shop_\d+", str(rules))) == listed

"""Running a query on a frame in each database that can be reached.

The frame becomes a temporary table, and rows come back in no particular order.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import polars as pl

from rulegen.exports.common import ExportError, import_engine
from rulegen.exports.sql.dialects import DIALECTS
from rulegen.exports.sql.syntax import quoted

TABLE = "rulegen_rows"
_STEPS_BETWEEN_SIGNALS = 100_000
Rows = Sequence[Sequence[Any]]

_SQL_TYPES: dict[Any, str] = {
    pl.Float64: "DOUBLE PRECISION", pl.Float32: "FLOAT(24)", pl.Boolean: "BOOLEAN",
    pl.Date: "DATE", pl.Time: "TIME(6)", pl.String: "TEXT",
}  # fmt: skip


@contextmanager
def _as_parquet(frame: pl.DataFrame) -> Iterator[str]:
    """A private file with the frame's columns, named by their position."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "rows.parquet"
        pl.DataFrame([s.alias(f"c{place}") for place, s in enumerate(frame)]).write_parquet(path)
        yield str(path)


def _convert(frame: pl.DataFrame, convert: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """Without its name, since Polars would take one such as `*` for a pattern."""
    return pl.DataFrame([convert(cells.alias("")).alias(cells.name) for cells in frame])


def in_simple_types(frame: pl.DataFrame) -> pl.DataFrame:
    """Dates and times as text, and decimals as floats."""
    frame = _convert(frame, lambda s: s.dt.to_string() if s.dtype.is_temporal() else s)
    return _convert(frame, lambda s: s.cast(pl.Float64) if s.dtype.is_decimal() else s)


def _sql_type(dtype: pl.DataType, dialect: str) -> str:
    if dialect == "sqlite":  # with no type, a column keeps each value as it is given
        return ""
    if isinstance(dtype, pl.Decimal):
        return f"DECIMAL(38, {dtype.scale})"
    if isinstance(dtype, pl.Datetime):
        return "DATETIME(6)" if dialect == "mysql" else "TIMESTAMP"
    return "BIGINT" if dtype.is_integer() else _SQL_TYPES.get(dtype.base_type(), "TEXT")


def _inserted_and_run(connection: Any, dialect: str, query: str, frame: pl.DataFrame) -> Rows:
    columns = (f"{quoted(s.name, DIALECTS[dialect])} {_sql_type(s.dtype, dialect)}" for s in frame)
    places = ", ".join(["?" if dialect == "sqlite" else "%s"] * frame.width)
    with closing(connection), closing(connection.cursor()) as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE {TABLE} ({', '.join(columns)})")
        cursor.executemany(f"INSERT INTO {TABLE} VALUES ({places})", frame.rows())
        cursor.execute(query)
        return list(cursor.fetchall())


def in_sqlite(query: str, frame: pl.DataFrame) -> Rows:
    connection = sqlite3.connect(":memory:")
    # Python acts on Ctrl-C only while it runs code of its own.
    connection.set_progress_handler(lambda: None, _STEPS_BETWEEN_SIGNALS)
    try:
        return _inserted_and_run(connection, "sqlite", query, in_simple_types(frame))
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
            raise KeyboardInterrupt from None
        raise


def in_mysql(query: str, frame: pl.DataFrame, address: str) -> Rows:
    url = urlsplit(address)
    socket = dict(parse_qsl(url.query)).get("unix_socket")
    # An error about the port would repeat it, and without an @ it may be the password.
    has_bad_port = re.search(r":(?![0-9]+$)[^\]]*$", url.netloc.rpartition("@")[2])
    if url.scheme != "mysql" or not (url.hostname or socket) or has_bad_port:
        raise ExportError("the database must be given as mysql://USER@HOST/NAME")
    connection = import_engine("pymysql", "MySQL", "pymysql").connect(
        host=url.hostname,
        port=url.port,
        unix_socket=socket,
        user=url.username and unquote(url.username),
        password=unquote(url.password or "") or os.environ.get("MYSQL_PWD", ""),
        database=unquote(url.path.lstrip("/")),
    )
    stored = _convert(frame, lambda s: s.fill_nan(None) if s.dtype.is_float() else s)
    return _inserted_and_run(connection, "mysql", query, stored)


def in_duckdb(query: str, frame: pl.DataFrame) -> Rows:
    columns = ", ".join(quoted(name, DIALECTS["duckdb"]) for name in frame.columns)
    with (
        _as_parquet(frame) as path,
        import_engine("duckdb", "DuckDB", "duckdb").connect() as database,
    ):
        database.execute(f"CREATE TABLE {TABLE} AS FROM read_parquet(?) AS t({columns})", [path])
        return list(database.execute(query).fetchall())


def in_postgres(query: str, frame: pl.DataFrame, address: str) -> Rows:
    psycopg = import_engine("psycopg", "PostgreSQL", "'psycopg[binary]'")
    try:
        connection = psycopg.connect(address, client_encoding="utf8")
    except psycopg.ProgrammingError:  # its message repeats the address, password included
        raise ExportError("the database must be given as postgresql://USER@HOST/NAME") from None
    return _inserted_and_run(connection, "postgres", query, frame)


def in_spark(query: str, frame: pl.DataFrame) -> Rows:
    # Spark has no type for a time of day.
    stored = _convert(frame, lambda s: s.dt.to_string() if s.dtype == pl.Time else s)
    with local_spark() as session, _as_parquet(stored) as path:
        session.read.parquet(path).toDF(*frame.columns).createOrReplaceTempView(TABLE)
        try:
            return list(session.sql(query).collect())
        finally:
            session.catalog.dropTempView(TABLE)


@contextmanager
def local_spark(**settings: str) -> Iterator[Any]:
    """The running local session, or one that lasts for the block and listens only on loopback."""
    sql = import_engine("pyspark.sql", "Spark", "pyspark")
    if session := sql.SparkSession.getActiveSession():
        yield session
        return
    with TemporaryDirectory() as folder:
        own = {
            "spark.master": "local[*]",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.warehouse.dir": folder,
        }
        try:
            session = sql.SparkSession.builder.config(map=own | settings).getOrCreate()
        except RuntimeError as error:
            raise ExportError(f"cannot start Spark, which needs Java: {error}") from None
        try:
            yield session
        finally:
            session.stop()

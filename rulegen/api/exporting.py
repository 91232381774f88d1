"""Writing rules for another system, and proving that it decides as the engine does."""

from typing import TYPE_CHECKING, Any

from rulegen.api.arguments import Rules, rule_set
from rulegen.exports.common import ExportError, UnreachableError
from rulegen.exports.sql.dialects import DialectName
from rulegen.exports.targets import FormatName, RuleFile, Target

if TYPE_CHECKING:
    from rulegen.data.options import Source
    from rulegen.exports.verify.comparison import Verification


def export(
    rules: Rules,
    to: FormatName,
    *,
    dialect: DialectName | None = None,
    table: str | None = None,
    prefix: str | None = None,
    plain: bool = False,
    exact_names: bool = False,
    self_check: bool = False,
) -> str:
    """The rules as `sql`, `python`, `pmml`, `dmn`, `json`, `yaml` or `svg`.

    SQL is a SELECT from `table` ("data") in `dialect` ("sqlite"). With `plain` it leaves out the
    cleaning of inputs, and with `exact_names` it keeps the letter case of names in Snowflake.
    `self_check` gives instead a query that checks the SQL on generated records.
    `prefix` goes before the names of the results in SQL and PMML.
    """
    loaded, target = rule_set(rules), Target(to, dialect, table, prefix, plain, exact_names)
    source = RuleFile(loaded.origin, loaded.sha256)
    if not self_check:
        return target.write(loaded.base, source)
    if to != "sql":
        raise ExportError(f"self_check applies to sql, not to {to}")
    from rulegen.exports.verify.self_check import self_checking_query

    return self_checking_query(loaded.base, target, source)


def verify(
    rules: Rules,
    to: FormatName,
    data: "Source | None" = None,
    *,
    dialect: DialectName | None = None,
    table: str | None = None,
    prefix: str | None = None,
    plain: bool = False,
    exact_names: bool = False,
    database: str | None = None,
    **reading: Any,
) -> "Verification":
    """Run the export on generated records, and on `data`, and compare it with the engine.

    The rows go into a temporary table, whatever `table` is. PostgreSQL and MySQL need the
    address of a `database`. A target that cannot be run here is an error.
    """
    from rulegen.data.options import read_options
    from rulegen.exports.verify import comparison

    base, options = rule_set(rules).base, read_options(**reading)
    target = Target(to, dialect, table, prefix, plain, exact_names)
    try:
        return comparison.verify(base, target, data, options, database)
    except UnreachableError as error:
        error.add_note("export(..., self_check=True) gives a query that checks itself there")
        raise

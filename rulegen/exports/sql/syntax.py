"""Names, literals and the few forms that all dialects share. Users' text enters SQL only here."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import TypeVar

import sqlglot
from sqlglot import exp

from rulegen.exports.common import ExportError
from rulegen.exports.sql.dialects import DIALECTS, Dialect
from rulegen.model.arithmetic import as_float
from rulegen.model.conditions import Value

_WORKING_COLUMN = re.compile(r"\brg_\w*")
_LONG_EXPRESSION = 600  # characters


# Spark and several clients substitute ${variables} anywhere in a query, even inside quotes.
_SPELT_BY_CODE = re.compile(r"([\x00-\x1f\x7f\\]|(?<=\$)\{)")
_SURROGATE = re.compile("[\ud800-\udfff]")
# A chain of ANDs is as deep as it is long, and databases limit the depth of an expression.
_LONGEST_CHAIN = 40
_Part = TypeVar("_Part")
_SHORT_CASE = 100  # characters
_POSTGRES_NAME_BYTES = 63
_is_plain_name = re.compile("[A-Za-z][A-Za-z0-9_]*").fullmatch
# Reserved in SQLite, PostgreSQL or Snowflake, and in none of SQLGlot's lists.
_MORE_KEYWORDS = frozenset([
    "ACCOUNT", "AUTOINCREMENT", "CONNECTION", "CURRENT_CATALOG", "CURRENT_SCHEMA", "GSCLUSTER",
    "INCREMENT", "ISSUE", "NOTHING", "ORGANIZATION", "RAISE", "SAMPLE", "START", "SYSTEM_USER",
    "TRANSACTION", "WHENEVER",
])  # fmt: skip


class Stages:
    def __init__(self, dialect: Dialect, any_cell: str | None, taken: Iterable[str]) -> None:
        self.dialect, self._any_cell = dialect, any_cell
        self.columns: list[dict[str, str]] = []  # for each stage, the SQL by name
        self.stage_of: dict[str, int] = {}
        self._uses_of_stem: Counter[str] = Counter(name.lower() for name in taken)
        self.earliest = 0  # no new column goes in a stage before this

    def add(self, about: str, sql: str) -> str:
        """The name of a new column, in the first stage after all those that the SQL names."""
        name = stem = "rg_" + re.sub("[^a-z0-9]+", "_", about.lower())[:40].strip("_")
        self._uses_of_stem[stem] += 1
        if self._uses_of_stem[stem] > 1:  # no stem has two underscores in a row
            name = f"{stem}__{self._uses_of_stem[stem]}"
        after = (self.stage_of.get(used, -1) + 1 for used in set(_WORKING_COLUMN.findall(sql)))
        self.stage_of[name] = stage = min(max([self.earliest, *after]), len(self.columns))
        if self.dialect.splitter and self._any_cell and len(sql) > _LONG_EXPRESSION:
            never = self.dialect.splitter.format(self._any_cell)
            sql = case([(f"{never} /* never true: it makes the query faster */", "NULL")], sql)
        if stage == len(self.columns):
            self.columns.append({})
        self.columns[stage][name] = sql
        return name


def quoted(name: str, dialect: Dialect) -> str:
    if not name or _SURROGATE.search(name) or "\0" in name:
        raise ExportError(f"SQL cannot express the name {name!r}")
    if "${" in name and dialect.name in ("spark", "databricks"):
        raise ExportError(f"Spark SQL would take part of the name {name!r} for a variable")
    if dialect.upper_names and _is_plain_name(name):
        name = name.upper()
    if dialect.name == "bigquery":  # its names take the escapes of strings
        return "`" + re.sub(r"[`\\\n]", lambda found: f"\\x{ord(found[0]):02x}", name) + "`"
    return exp.to_identifier(name, quoted=True).sql(dialect.name)


def needs_quotes(name: str, dialect: Dialect) -> bool:
    keeps_case = dialect.name in ("postgres", "snowflake") and not dialect.upper_names
    if not _is_plain_name(name) or dialect.name == "tsql" or name.upper() in _keywords():
        return True
    return keeps_case and name != (name.lower() if dialect.name == "postgres" else name.upper())


@cache
def _keywords() -> frozenset[str]:
    """The words that any of the dialects may reserve."""
    known = [sqlglot.Dialect.get_or_raise(name) for name in DIALECTS]
    words = {word.upper() for one in known for word in one.generator_class.RESERVED_KEYWORDS}
    return _MORE_KEYWORDS.union(words, *(one.tokenizer_class.KEYWORDS for one in known))


def name_key(name: str, dialect: Dialect) -> str:
    """The same for two names that the database cannot tell apart."""
    if dialect.name == "postgres":
        return name.encode(errors="replace")[:_POSTGRES_NAME_BYTES].decode(errors="ignore")
    if dialect.name == "snowflake":
        return quoted(name, dialect)
    if dialect.name == "mysql":
        return name.lower()
    identifier = exp.to_identifier(name, quoted=True)
    return str(sqlglot.Dialect.get_or_raise(dialect.name).normalize_identifier(identifier).name)


def literal(value: Value | None, dialect: Dialect) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return _text(value, dialect.name)
    if isinstance(value, date):
        day = f"'{value.isoformat()}'"
        return day if dialect.name == "sqlite" else dialect.as_date.format(day)
    if isinstance(value, time):
        return f"{literal(as_float(value), dialect)} /* {value} */"
    text = repr(float(value)).removesuffix(".0")
    if dialect.name == "sqlite":
        return _sqlite_number(text, value)
    # Without an exponent a literal is a DECIMAL, of which only short ones convert exactly.
    return text if "e" in text or len(text) <= 15 else f"{text}e0"


@cache
def _text(text: str, dialect: str) -> str:
    if _SURROGATE.search(text) or ("\0" in text and dialect in ("postgres", "redshift", "sqlite")):
        raise ExportError(f"the {dialect} dialect cannot express the text {text!r}")
    prefix = "N" if dialect == "tsql" and not text.isascii() else ""
    pieces = [
        exp.Chr(expressions=[exp.Literal.number(ord(piece))]).sql(dialect)
        if place % 2
        else prefix + (exp.Literal.string(piece).sql(dialect) if "'" in piece else f"'{piece}'")
        for place, piece in enumerate(_SPELT_BY_CODE.split(text))
        if piece or not text
    ]
    sql = pieces[0] if len(pieces) == 1 else concatenated(pieces, dialect)
    is_binary = dialect == "mysql" and _SPELT_BY_CODE.search(text)  # as its CHAR gives bytes
    return DIALECTS[dialect].as_text.format(sql) if is_binary else sql


def concatenated(texts: Sequence[str], dialect: str, gap: str = " ") -> str:
    if len(texts) > _LONGEST_CHAIN:
        groups = [concatenated(group, dialect, gap) for group in in_groups(texts)]
        return concatenated(groups, dialect, gap)
    if dialect in ("mysql", "tsql") and len(texts) > 1:
        return f"CONCAT({f',{gap}'.join(texts)})"
    return f"({f'{gap}|| '.join(texts)})"


def _sqlite_number(text: str, value: float) -> str:
    """SQLite misreads some decimals by one bit. Those are written as exact arithmetic."""
    _, digits, exponent = Decimal(text).as_tuple()
    is_near_a_tie = abs(Fraction(text) - Fraction(value)) > Fraction(math.ulp(value)) * 0.498
    if len(digits) <= 15 and abs(int(exponent)) <= 22 and not is_near_a_tie:
        return text
    fraction, power = math.frexp(value)
    steps, rest = divmod(abs(power - 53), 62)
    sign = "*" if power > 53 else "/"
    scaling = "".join(f" {sign} {1 << bits}" for bits in [*[62] * steps, rest] if bits)
    return f"(/* {text} */ CAST({int(fraction * 2**53)} AS REAL){scaling})"


def among(value: str, literals: Sequence[str], negated: bool = False) -> str:
    if not literals:  # still NULL for a missing value
        return f"{value} {'=' if negated else '<>'} {value}"
    if len(literals) == 1:
        return f"{value} {'<>' if negated else '='} {literals[0]}"
    return f"{value} {'NOT ' * negated}IN ({', '.join(literals)})"


def like(value: str, text: str, any_before: bool, any_after: bool, dialect: Dialect) -> str:
    """The test that the value is this text, in this letter case, with anything on those sides."""
    word, anything, escape = "LIKE", "%", ""
    if dialect.name == "sqlite":  # whose LIKE ignores case
        word, anything, text = "GLOB", "*", re.sub(r"[*?[]", r"[\g<0>]", text)
    elif dialect.name == "bigquery":  # which has no ESCAPE
        text = re.sub(r"[%_\\]", r"\\\g<0>", text)
    elif re.search(r"[%_\\[]", text):
        special = "[%_![]" if dialect.name == "tsql" else "[%_!]"
        text, escape = re.sub(special, r"!\g<0>", text), " ESCAPE '!'"
    pattern = anything * any_before + text + anything * any_after
    return f"{value} {word} {literal(pattern, dialect)}{escape}"


def joined(parts: Sequence[str], connective: str) -> str:
    if len(parts) <= _LONGEST_CHAIN:
        return connective.join(parts)
    return joined([f"({connective.join(group)})" for group in in_groups(parts)], connective)


def in_groups(parts: Sequence[_Part]) -> list[Sequence[_Part]]:
    return [parts[start : start + _LONGEST_CHAIN] for start in range(0, len(parts), _LONGEST_CHAIN)]


def case(arms: Iterable[tuple[str, str]], otherwise: str = "NULL", subject: str = "") -> str:
    """A CASE, on one line if it is short. With no arms, just what it would give."""
    lines = [_arm(when, then) for when, then in arms]
    if not lines:
        return otherwise
    head, is_single = f"CASE {subject}".rstrip(), len(lines) == 1
    body = "\n".join([*lines, *[f"ELSE {otherwise}"] * (otherwise != "NULL")])
    if is_single and len(body) < _SHORT_CASE and "\n" not in head + lines[0] + otherwise:
        return " ".join([head, body.replace("\n", " "), "END"])
    return f"{head}\n{indented(body)}\nEND"


def _arm(when: str, then: str) -> str:
    if "\n" not in when + then and len(when + then) < _SHORT_CASE:
        return f"WHEN {when} THEN {then}"
    return f"WHEN {when}\n{indented(f'THEN {then}')}"


def nested(sql: str) -> str:
    return f"(\n{indented(sql)}\n)"


def indented(sql: str) -> str:
    return "  " + sql.replace("\n", "\n  ")

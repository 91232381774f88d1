"""Reading a table's column as the engine does, whatever type it is stored as."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import Any

from rulegen.exports.common import blank_texts, lowered_forms, missing_values, spellings_of
from rulegen.exports.sql.dialects import Dialect
from rulegen.exports.sql.syntax import Stages, among, case, concatenated, literal, nested
from rulegen.model.columns import Column
from rulegen.model.values import is_plain_number, trimmed

_FEW_CATEGORIES = 12  # with more, one test first lets the well-spelt cells through
# Some loaders, as DuckDB's and BigQuery's, store a CSV's column of these words as booleans.
_LOADED_AS_BOOLEANS = frozenset(("yes", "no", "y", "n", "t", "f"))


# The capitals beyond ASCII of the Latin, Greek, Cyrillic and Armenian scripts.
_CAPITALS = "".join(
    letter
    for letter in map(chr, [*range(0xC0, 0x557), *range(0x1E00, 0x1F00)])
    if letter.lower() != letter and len(letter.lower()) == 1
)
# SQLite's LOWER knows only ASCII, so the other capitals are replaced one by one.
_LOWER_IN_SQLITE = """(
  WITH RECURSIVE lowered(rest, word) AS (
    SELECT {0}, ''
    UNION ALL
    SELECT SUBSTRING(rest, 2), word || COALESCE(
      SUBSTRING({2}, NULLIF(INSTR({1}, SUBSTRING(rest, 1, 1)), 0), 1), SUBSTRING(rest, 1, 1))
    FROM lowered WHERE rest GLOB '*[^ -~]*'
  )
  SELECT LOWER(word || rest) FROM lowered WHERE rest NOT GLOB '*[^ -~]*'
)"""
# PostgreSQL's LOWER knows no more, under the C locale.
_LOWER_BEYOND_ASCII = {"sqlite": _LOWER_IN_SQLITE, "postgres": "TRANSLATE(LOWER({0}), {1}, {2})"}


def lowered(text: str, sought: str, dialect: Dialect) -> str:
    """The text in lower case, and case-folded as far as a search for those letters can tell."""
    sql, sought, folding = f"LOWER({text})", sought.casefold(), "ßς"
    if form := _LOWER_BEYOND_ASCII.get(dialect.name):
        folding += "ẞ"
        if capitals := [letter for letter in _CAPITALS if letter.lower() in sought]:
            small = map(str.lower, capitals)
            sql = form.format(text, f"'{''.join(capitals)}'", f"'{''.join(small)}'")
    for letter in folding:
        if (fold := letter.casefold()) in sought:
            sql = f"REPLACE({sql}, {literal(letter, dialect)}, {literal(fold, dialect)})"
    return sql


def add_folded(name: str, text: str, stages: Stages) -> str:
    """A column with the text as `values.folded` leaves it, but for its Unicode form."""
    dialect = stages.dialect
    sql = lowered(text, _CAPITALS, dialect)
    is_padded = [
        f"{text} LIKE '%.%0' AND REPLACE({text}, '0', '') LIKE '%.' AND {text} NOT LIKE '0_%.%'",
        dialect.is_number.format(text, text),
    ]
    whole = dialect.trim_end.format(dialect.trim_end.format(text, "0"), ".")
    return stages.add(f"{name} folded", case([("\n  AND ".join(is_padded), whole)], sql))


class Cell:
    """One input as it is stored. Making it adds a column for its text, if every row needs that."""

    def __init__(self, column: Column, sql: str, stages: Stages) -> None:
        self._recoded_column = column
        column = replace(column, reading=replace(column.reading, recodes=()))
        self._column, self._sql, self._stages = column, sql, stages
        self._dialect: Dialect = stages.dialect
        as_text = (column.is_boolean and self._dialect.as_word) or self._dialect.as_text
        self._text = self._dialect.trim.format(as_text.format(sql))
        self._is_stored_as_text = self._dialect.is_text.format(sql)
        has_spellings = bool(column.categories) and not column.is_boolean
        self._is_tested_raw = has_spellings and self._dialect.trims_slowly
        tests_text = "{1}" in self._dialect.is_number and not self._dialect.is_stored_number
        is_needed = column.kind != "number" or tests_text
        if is_needed and not self._is_tested_raw:
            self._text = stages.add(f"{column.name} text", self._text)

    def cleaned(self) -> str:
        """The value, or NULL if it is missing. What cannot be read stops the query."""
        return case(self._recodes(), self._typed())

    def as_typed(self) -> str | None:
        """As `cleaned`, in the cell's own spelling. None if that is the same."""
        column = self._recoded_column
        if not (column.keeps_spelling and column.categories) or column.is_boolean:
            return None
        unnamed = copy(self)
        unnamed._column = replace(self._column, categories=())
        unnamed._recoded_column = replace(column, categories=())
        return unnamed.cleaned()

    def _recodes(self) -> Iterator[tuple[str, str]]:
        """For each spelling in `READ values`, the test for it and its value."""
        dialect, text, column = self._dialect, self._text, self._recoded_column
        read = column.reader()
        for spelt, _ in column.reading.recodes:
            if is_plain_number(spelt := trimmed(spelt)):
                is_number = dialect.is_number.format(text, text)
                number = case([(is_number, dialect.as_number.format(text))])
                test = f"{nested(number)} = {literal(float(spelt), dialect)}"
            elif not column.ignores_case:
                test = f"{text} = {literal(spelt, dialect)}"
            else:
                test = among(lowered(text, spelt, dialect), self._literals(lowered_forms(spelt)))
            yield test, literal(read(spelt), dialect)

    def _typed(self) -> str:
        if self._column.is_boolean:
            return self._boolean()
        readers = {"number": self._number, "date": self._date, "time": self._time}
        return readers.get(self._column.kind, self._category)()

    def _number(self) -> str:
        dialect = self._dialect
        is_readable = dialect.is_number.format(self._sql, self._text)
        if dialect.is_stored_number:
            is_readable = f"({dialect.is_stored_number.format(self._sql)}\n  OR {is_readable})"
        wanted = "a whole number" if self._column.whole else "a plain number"
        if self._column.reading.decimal == ",":  # the engine reads 1.234 as 1234, but 2.5 as it is
            may_be_grouped = f"LOWER({self._text}) LIKE '%.___e%' OR {self._text} LIKE '%.___'"
            is_readable += f"\n  AND NOT ({self._is_stored_as_text} AND ({may_be_grouped}))"
            wanted += ", or its point may mark thousands"
        value = dialect.as_number.format(self._sql)
        if dialect.is_float32 and not self._column.whole:
            text = (dialect.float_text or dialect.as_text).format(self._sql)
            printed = dialect.as_number.format(text)
            value = case([(dialect.is_float32.format(self._sql), printed)], value)
        return self._checked(is_readable, value, wanted, dialect.as_number)

    def _date(self) -> str:
        dialect, text, day = self._dialect, self._text, f"SUBSTRING({self._text}, 1, 10)"
        is_readable = f"({text} LIKE '____-__-__' OR {text} LIKE '____-__-_____:__%')"
        if self._column.reading.missing:  # a marker such as 0000-00-00 must be kept from the cast
            is_readable += f"\n  AND {self._is_filled()}"
        if dialect.is_date:
            is_readable += f"\n  AND {dialect.is_date.format(day)}"
        value = dialect.as_date.format(day)
        return self._checked(is_readable, value, "a YYYY-MM-DD date", dialect.as_date)

    def _time(self) -> str:
        """In seconds since midnight."""
        dialect, text = self._dialect, self._text
        arms = [
            (f"{text} LIKE '____-__-_____:__%'", f"SUBSTRING({text}, 12, 15)"),  # a timestamp
            (f"{text} LIKE '_:__%'", concatenated(["'0'", text], dialect.name)),
        ]
        clock = self._stages.add(f"{self._column.name} clock", case(arms, text))
        hours, minutes, seconds = (f"SUBSTRING({clock}, {at})" for at in ("1, 2", "4, 2", "7, 15"))
        digits = f"REPLACE({clock}, ':', '')"
        tests = [
            f"({clock} LIKE '__:__' OR {clock} LIKE '__:__:__%' AND {seconds} < '6')",
            f"{hours} BETWEEN '00' AND '23' AND {minutes} BETWEEN '00' AND '59'",
            dialect.is_number.format(digits, digits),
            *[self._is_filled()] * bool(self._column.reading.missing),
        ]
        seconds = case([(f"{clock} LIKE '__:__:%'", seconds)], "'0'")
        value = "{} * 3600\n  + {} * 60\n  + {}".format(
            *map(dialect.as_number.format, (hours, minutes, seconds))
        )
        return self._checked("\n  AND ".join(tests), value, "an HH:MM:SS time", dialect.as_number)

    def _checked(self, is_readable: str, value: str, wanted: str, convert: str) -> str:
        for marker in missing_values(self._column):
            value = f"NULLIF({value}, {literal(marker, self._dialect)})"
        failure = convert.format(self._failure(wanted))
        if self._column.whole:
            value = case([(f"{value} <> {self._dialect.call('FLOOR', value)}", failure)], value)
        return case([(is_readable, value), (self._is_filled(), failure)])

    def _is_filled(self) -> str:
        return among(f"LOWER({self._text})", self._literals(blank_texts(self._column)), True)

    def _failure(self, wanted: str) -> str:
        dialect = self._dialect
        message = literal(f"column {self._column.name} is not {wanted}: ", dialect)
        return dialect.fail.format(concatenated([message, self._text], dialect.name))

    def _failure_as_text(self, wanted: str) -> str:
        return self._dialect.as_text.format(self._dialect.as_number.format(self._failure(wanted)))

    def _boolean(self) -> str:
        dialect, text = self._dialect, self._text
        words = dict(spellings_of(self._column).any_case)
        words |= {text: words[digit] for text, digit in dialect.bits.items()}
        texts: dict[str | None, list[str]] = {}
        for word, meaning in words.items():
            texts.setdefault(meaning, []).append(word)
        arms = [
            (among(f"LOWER({text})", self._literals(found)), literal(meaning, dialect))
            for meaning, found in texts.items()
        ]
        for digit, rest in (("1", "1."), ("0", ".")):  # as a float or a DECIMAL writes it
            is_padded = f"{text} LIKE '{digit}.%0' AND REPLACE({text}, '0', '') = '{rest}'"
            arms.append((is_padded, literal(words[digit], dialect)))
        return case([*arms, (f"{text} IS NOT NULL", self._failure_as_text("a boolean"))])

    def _category(self) -> str:
        """An unseen value stays as it is."""
        known, any_case, exact, numbers = spellings_of(self._column)
        text = self._text
        unnamed = self._without_padding() if self._column.kind == "text" else text
        sql = self._lookup(self._as_number(), numbers, unnamed)
        if numbers or not known:
            is_nan = f"LOWER({text}) IN ('nan', '-nan') AND NOT {self._is_stored_as_text}"
            sql = case([(is_nan, "NULL")], sql)
        if _LOADED_AS_BOOLEANS.intersection(map(str.lower, known)):  # or no row would be `yes`
            is_boolean = f"LOWER({text}) IN ('true', 'false') AND NOT {self._is_stored_as_text}"
            sql = case([(is_boolean, self._failure_as_text("text but a boolean"))], sql)
        key = lowered(text, " ".join(any_case), self._dialect)
        sql = self._lookup(key, any_case, self._lookup(text, exact, sql))
        if self._is_tested_raw or any(one != one.strip() for one in known):
            text = self._dialect.as_text.format(self._sql)
        elif len(known) <= _FEW_CATEGORIES and not numbers:
            return sql
        return case([(among(text, self._literals(known)), text)], sql)

    def _without_padding(self) -> str:
        """A stored number as the engine spells it: DECIMAL 250.10 does not end with 0."""
        text, trim_end = self._text, self._dialect.trim_end.format
        tests = [
            f"{text} LIKE '%.%0' AND NOT {self._is_stored_as_text}",
            f"LOWER({text}) NOT LIKE '%e%'",  # as in 1.5e10
        ]
        return case([("\n  AND ".join(tests), trim_end(trim_end(text, "0"), "."))], text)

    def _as_number(self) -> str:
        """DECIMAL 2.50 is 2.5, and the text `2.0` is 2, but the text `1.10` is not 1.1."""
        dialect, text = self._dialect, self._text
        counts = f"NOT {self._is_stored_as_text}"
        if not self._column.is_verbatim:
            counts = f"({counts} OR {text} LIKE '%0' AND REPLACE({text}, '0', '') LIKE '%.')"
        test = f"{dialect.is_number.format(text, text)}\n  AND {counts}"
        return case([(test, dialect.as_number.format(text))])

    def _lookup(self, key: str, table: Mapping[Any, str | None], otherwise: str) -> str:
        arms = zip(self._literals(table), self._literals(table.values()), strict=True)
        return case(arms, otherwise, nested(key) if "\n" in key else key)

    def _literals(self, values: Iterable[Any]) -> list[str]:
        return [literal(value, self._dialect) for value in values]

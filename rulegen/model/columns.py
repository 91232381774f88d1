"""The type of a named value, and how to read it from a table."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, time
from functools import partial
from typing import Any, Literal, TypeAlias

from rulegen.model.values import (
    Recoding,
    Spellings,
    as_typed,
    folded,
    is_plain_number,
    read_boolean,
    read_date,
    read_number,
    read_time,
)

Kind: TypeAlias = Literal["number", "date", "time", "text", "category", "list"]
TRUE, FALSE = "True", "False"  # the categories of a boolean


@dataclass(frozen=True, slots=True)
class Reading:
    """What a rule file says about the cells of one column: its `READ` clause."""

    missing: tuple[str, ...] = ()  # further spellings of "no value", such as -999
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    exact_case: bool = False  # `aa` is not read as `AA`
    unit: str | None = None  # `%` or a currency, which a cell may show but must not contradict
    recodes: tuple[tuple[str, str], ...] = ()  # `READ values`: a spelling, and its value
    any_case: bool = False  # text is matched as categories are, whatever its letter case
    usual: tuple[str, ...] = ()  # text is matched to these in that way, and any other is reported


@dataclass(frozen=True, slots=True)
class Column:
    """A named value and its type.

    For a category, `categories` is the closed set: any other value is unknown to comparisons.
    For text it is empty in a declaration; in `RuleBase.columns` it holds the values that the
    rules mention, and any other value is simply different from them.
    """

    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    reading: Reading = Reading()
    undeclared: bool = False  # text with no INPUT line: `old` is read as the rules' `Old`
    whole: bool = False  # a number declared as `integer`
    ranked: bool = False  # categories declared in order, as `{A < B < C}`
    boolean: bool = False  # declared as `boolean`, or concluded only as True and False
    keeps_spelling: bool = False  # text that is copied, or compared with other text

    @property
    def is_numeric(self) -> bool:
        """Whether it is stored as a float."""
        return self.kind in ("number", "date", "time")

    @property
    def is_ordered(self) -> bool:
        """Whether `<` applies to it."""
        return self.is_numeric or self.ranked

    @property
    def is_boolean(self) -> bool:
        """Whether its only spellings are true and false, so that `1` and `no` are read as those."""
        if not 0 < len(self.categories) <= 2 or self.kind == "list":
            return False
        spellings = {category.lower() for category in self.categories}
        return len(spellings) == len(self.categories) and spellings <= {"true", "false"}

    @property
    def is_verbatim(self) -> bool:
        """Whether a value must be spelt just as the rules spell it."""
        is_forgiving = self.undeclared or self.reading.any_case or self.reading.usual
        return self.kind == "text" and not is_forgiving

    @property
    def ignores_case(self) -> bool:
        return not (self.is_verbatim or self.reading.exact_case)

    @property
    def rival_spellings(self) -> set[str]:
        """Those of its values that only letter case or the like tells apart, as `AA` and `aa`."""
        counts = Counter(map(folded, self.categories))
        return {text for text in self.categories if counts[folded(text)] > 1}

    def as_result(self, value: Any) -> Any:
        """A concluded value as its user gets it: a boolean's category is True or False."""
        is_boolean = self.boolean and isinstance(value, str)
        return value.lower() == "true" if is_boolean else as_typed(value)

    def reader(self) -> Callable[[Any], float | date | time | str | None]:
        """A function that types one value, gives None if it is missing, or raises ValueError."""
        reading = self.reading
        recoding = Recoding(reading.recodes, reading.decimal, not self.ignores_case)
        return recoding.wrap(self.type_reader(), self.kind == "number")

    def refuses(self, cell: object) -> bool:
        try:
            self.reader()(cell)
        except ValueError:
            return True
        return False

    def class_named(self, label: object) -> str | None:
        """The category that an option or a rule names, matched as a cell would be."""
        try:
            found = self.reader()(label)
        except ValueError:
            return None
        return str(found) if found in self.categories else None

    def type_reader(self) -> Callable[[Any], float | date | time | str | None]:
        """As `reader`, without `READ values`."""
        missing = self.reading.missing
        if self.kind == "number":
            decimal, unit = self.reading.decimal, self.reading.unit
            return partial(
                read_number, missing=missing, decimal=decimal, unit=unit, whole=self.whole
            )
        if self.kind == "date":
            return partial(read_date, missing=missing, dates=self.reading.dates)
        if self.kind == "time":
            return partial(read_time, missing=missing)
        if self.is_boolean:
            spellings = {category.lower(): category for category in self.categories}
            return partial(read_boolean, missing=missing, **spellings)
        return Spellings(
            self.categories, missing, self.reading.exact_case, self.is_verbatim, self.keeps_spelling
        ).read


def find_recoding_fault(column: Column) -> str | None:
    """What is wrong with the column's `READ values`, if anything."""
    recodes = column.reading.recodes
    if not recodes:
        return None
    if column.kind not in ("number", "category", "text"):
        return "only numbers, categories and text can be recoded"
    recoding, read = Recoding(recodes, exact_case=not column.ignores_case), column.type_reader()
    as_spelt = Recoding(recodes, exact_case=True)
    categories = column.categories if column.kind == "category" else ()
    for text in () if column.is_numeric else (*dict(recodes), *categories):
        found = recoding.find(text)
        if found is not None and found != (as_spelt.find(text) or text):
            return f"{text!r} would be read as {found!r}, unless you add READ case exact"
    for spelt, value in recodes:
        if not spelt.strip():
            return "an empty cell is always missing, and cannot be recoded"
        if recoding.find(spelt) != value:
            return f"{spelt!r} is given two values"
        if recoding.find(value) not in (None, value):
            return f"{spelt!r} becomes {value!r}, which is itself recoded"
        if column.kind == "number" and not is_plain_number(value):
            return f"{value!r} is not a plain number"
        try:
            typed = read(float(value) if column.kind == "number" else value)
        except ValueError as error:
            return str(error)
        if column.kind == "category" and typed not in (None, *column.categories):
            return f"{value!r} is not one of its categories"
    return None


# What each word for a type stands for.
TYPES = {
    "number": Column("", "number"),
    "integer": Column("", "number", whole=True),
    "boolean": Column("", "category", (TRUE, FALSE), boolean=True),
    "date": Column("", "date"),
    "time": Column("", "time"),
    "text": Column("", "text"),
    "list": Column("", "list"),
}


def type_word(column: Column) -> str | None:
    """The word that declares its type; None for a set of categories."""
    if column.whole or column.boolean:
        return "integer" if column.whole else "boolean"
    return None if column.kind == "category" else column.kind

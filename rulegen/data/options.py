"""What the user can say about how a table is to be read."""

import os
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, TypeAlias

from rulegen.model.columns import Column, Reading
from rulegen.model.values import Recoding, spelling
from rulegen.support.diagnostics import RulegenError, did_you_mean

# A path, or a Polars, pandas or Arrow table.
Source: TypeAlias = str | os.PathLike[str] | Any

EVERY_COLUMN = None
# A setting for named columns; the key `EVERY_COLUMN` holds the one for the others.
ByColumn: TypeAlias = Mapping[str | None, Any]

CHOICES = {
    "types": ("number", "date", "time", "category"),
    "decimal": (".", ","),
    "dates": ("day-first", "month-first"),
    "case": ("exact", "merge"),
}
_BY_COLUMN = (*CHOICES, "missing", "recode")
_RECODE_FORM = (
    "recode takes a column, a spelling and its value, as in --recode 'sex=1:male' "
    'or recode={"sex": {1: "male"}}'
)


@dataclass(frozen=True)
class ReadOptions:
    """Made by `read_options`. What is not set here is worked out from the table."""

    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None  # counted from 1; 0 if there is no header
    types: ByColumn = field(default_factory=dict)
    missing: ByColumn = field(default_factory=dict)
    decimal: ByColumn = field(default_factory=dict)
    dates: ByColumn = field(default_factory=dict)
    case: ByColumn = field(default_factory=dict)
    recode: ByColumn = field(default_factory=dict)
    # Not the user's to set:
    expected: tuple[str, ...] = ()  # columns by which to know the right sheet
    texts: tuple[str, ...] = ()  # columns that rules read as text, though they look like numbers
    keeps_every_record: bool = False  # and so a row that may be one, such as a blank row

    def expecting(self, names: Iterable[str]) -> "ReadOptions":
        return replace(self, expected=tuple(names))

    def named_columns(self) -> set[str]:
        settings = (getattr(self, option) for option in _BY_COLUMN)
        return {name for setting in settings for name in setting if name is not EVERY_COLUMN}

    def renamed(self, names: Mapping[str, str]) -> "ReadOptions":
        settings: dict[str, Any] = {
            option: {names.get(key, key): value for key, value in getattr(self, option).items()}
            for option in _BY_COLUMN
        }
        return replace(self, **settings)

    def laid_over(self, column: str, declared: Column) -> "ReadOptions":
        """With what a rule file says about a column whose type the table is still to settle."""
        reading = self.reading(column, declared.reading)
        is_exact = declared.kind == "text" and not (reading.any_case or reading.usual)
        told = {
            "missing": reading.missing,
            "recode": dict(reading.recodes),
            "decimal": reading.decimal,
            "case": (reading.exact_case or is_exact) and "exact",
        }
        settings: dict[str, Any] = {
            option: {**getattr(self, option), column: value}
            for option, value in told.items()
            if value
        }
        texts = (*self.texts, column) if declared.kind == "text" else self.texts
        return replace(self, **settings, texts=texts)

    def setting(self, option: str, column: str) -> Any:
        by_column: ByColumn = getattr(self, option)
        return by_column.get(column, by_column.get(EVERY_COLUMN))

    def reading(self, column: str, stored: Reading | None = None) -> Reading:
        """What a rule file has stored about a column, with these options laid over it."""
        stored = stored or Reading()
        if not (self.missing or self.decimal or self.dates or self.case or self.recode):
            return stored
        markers = (*self.missing.get(EVERY_COLUMN, ()), *self.missing.get(column, ()))
        case = self.setting("case", column)
        exact_case = stored.exact_case if case is None else case == "exact"
        recodes = self.recode.get(column, {})
        # A stored recode of a spelling that an option names would hide it, or clash with it.
        named = Recoding(((spelt, spelt) for spelt in (*markers, *recodes)), exact_case=exact_case)
        kept = {k: value for k, value in stored.recodes if k in recodes or named.find(k) is None}
        return replace(
            stored,
            missing=tuple(dict.fromkeys((*stored.missing, *markers))),
            recodes=tuple((kept | recodes).items()),
            decimal=self.setting("decimal", column) or stored.decimal,
            dates=self.setting("dates", column) or stored.dates,
            exact_case=exact_case,
        )


NO_OPTIONS = ReadOptions()
READING_KEYWORDS = tuple(
    option.name
    for option in fields(ReadOptions)
    if option.name not in ("expected", "texts", "keeps_every_record")
)


def flag(option: str, column: str, value: str) -> str:
    """An option for one column, as a message offers it."""
    return f"--{option} {shlex.quote(f'{column}={value}')}"


def read_options(**keywords: Any) -> ReadOptions:
    """Check the reading keywords of a public function. None stands for "not set"."""
    checked: dict[str, Any] = {}
    for name, value in keywords.items():
        if name not in READING_KEYWORDS:
            raise RulegenError(f"there is no option {name!r}{did_you_mean(name, READING_KEYWORDS)}")
        if value is not None and name in _PLAIN:
            checked[name] = _PLAIN[name](value)
        elif value is not None:
            given = value if isinstance(value, Mapping) else {EVERY_COLUMN: value}
            if name == "recode" and EVERY_COLUMN in given:
                raise RulegenError(_RECODE_FORM)
            check = {"missing": _markers, "recode": _recodes}.get(name, partial(_choice, name))
            checked[name] = {c if c is None else str(c): check(v) for c, v in given.items()}
    return ReadOptions(**checked)


def _markers(value: object) -> tuple[str, ...]:
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    markers = list(value) if several else [value]  # type: ignore[call-overload]
    for marker in markers:
        if marker is None or isinstance(marker, Mapping | list):
            raise RulegenError(f"missing takes texts or numbers, such as -999, not {marker!r}")
    return tuple(str(marker).strip() for marker in markers)


def _recodes(value: object) -> dict[str, str]:
    is_single = str | int | float
    pairs = value.items() if isinstance(value, Mapping) else ()
    if not pairs or not all(isinstance(part, is_single) for pair in pairs for part in pair):
        raise RulegenError(_RECODE_FORM)
    return {spelling(spelt).strip(): spelling(meant).strip() for spelt, meant in pairs}


def _choice(option: str, value: object) -> str:
    if option == "types" and value == "text":
        return "category"
    if value not in CHOICES[option]:
        allowed = " or ".join(map(repr, CHOICES[option]))
        raise RulegenError(f"{option} must be {allowed}, not {value!r}")
    return str(value)


def _separator(value: object) -> str:
    separator = "\t" if value in ("tab", "\\t") else value
    if not isinstance(separator, str) or len(separator.encode()) != 1 or separator in '"\r\n':
        raise RulegenError(f"separator must be one ASCII character or 'tab', not {value!r}")
    return separator


def _encoding(value: object) -> str:
    try:
        "a".encode(str(value))
    except (LookupError, ValueError):
        raise RulegenError(f"there is no text encoding named {value!r}") from None
    return str(value)


def _header_row(value: object) -> int:
    if not str(value).isdecimal():
        raise RulegenError(f"header_row must be a row number from 1, or 0 for none, not {value!r}")
    return int(str(value))


_PLAIN: dict[str, Any] = {
    "sheet": str,
    "separator": _separator,
    "encoding": _encoding,
    "header_row": _header_row,
}

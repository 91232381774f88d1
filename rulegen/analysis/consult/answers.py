"""Reading what a person types. Unlike a cell of a table, a doubtful answer can be asked back."""

import re
from collections.abc import Container, Iterable
from datetime import date
from typing import Any, Literal, NoReturn, TypeAlias

from rulegen.analysis.check.names import meant_by, slip_of
from rulegen.engine.record.facts import plain_record
from rulegen.engine.record.interpreter import is_known
from rulegen.model.columns import Column
from rulegen.model.conditions import Value
from rulegen.model.values import (
    date_readings,
    folded,
    is_absent,
    number_readings,
    spelling,
    trimmed,
)
from rulegen.support.diagnostics import DataError
from rulegen.support.display import printable

AnswerKind: TypeAlias = Literal["number", "integer", "date", "time", "boolean", "category", "text"]
Option: TypeAlias = tuple[str, float | str | None]  # in words, and as an answer

UNKNOWN = "unknown"
EXPECTED: dict[AnswerKind, tuple[str, str]] = {  # what is asked for, and an example
    "number": ("a number", "38.5"),
    "integer": ("a whole number", "3"),
    "date": ("a date", "2024-12-31"),
    "time": ("a time of day", "14:30"),
    "boolean": ("yes or no", "yes"),
}
_WAYS_TO_SAY_UNKNOWN = (
    UNKNOWN, "not known", "dont know", "do not know", "dunno", "no idea", "not sure", "unsure"
)  # fmt: skip
_MANY_TIMES = 10
_USUAL_YEARS = range(1900, 2101)
_UNKNOWN_OPTION: Option = (UNKNOWN, None)
_LONGEST_SHOWN = 100


class AskBack(DataError):
    """An answer that cannot be taken as it stands. `options` are what it may have meant."""

    def __init__(self, message: str, options: tuple[Option, ...] = ()) -> None:
        super().__init__(printable(message))
        self.options = options


def answer_kind(column: Column) -> AnswerKind:
    assert column.kind != "list"
    return "boolean" if column.is_boolean else "integer" if column.whole else column.kind


def says_unknown(text: str) -> bool:
    return _bare_words(text) in _WAYS_TO_SAY_UNKNOWN


def _bare_words(text: str) -> str:
    """`dont know` for `I don't know.`"""
    return re.sub(r"['\u2019.!]", "", folded(text)).removeprefix("i ").removeprefix("im ")


def read_answer(
    column: Column,
    reply: Any,
    confirmed: bool,
    example: str | None = None,
    usual: tuple[float, float] | None = None,
    codes: Container[float] = (),
) -> Value | None:
    """A `confirmed` reply is taken as a cell would be, however doubtful.

    `example` is a good answer, and `usual` the range that the file records for a number.
    The special `codes` lie outside that range, and are not doubted.
    """
    if is_absent(reply):
        return None
    text = trimmed(reply) if isinstance(reply, str) else None
    if text is not None and not confirmed and (options := _doubts(column, text)):
        _ask_back(text, options)
    try:
        value = column.reader()(reply)
    except ValueError:
        _refuse(column, reply, example)
    if not (value is None or is_known(value, column)):
        _refuse(column, reply, example)
    if value in codes:
        return value
    if text is not None and not confirmed and (why := _why_unlikely(column, value, usual)):
        raise AskBack(f"{why}. Do you mean it?", ((f"{text}, just as typed", text),))
    return value


def _why_unlikely(
    column: Column, value: Value | None, usual: tuple[float, float] | None
) -> str | None:
    listed = column.reading.usual
    if isinstance(value, str) and listed and value not in (*listed, *column.categories):
        return f"{value[:_LONGEST_SHOWN]!r} is not one of the usual values"
    if isinstance(value, date) and value.year not in _USUAL_YEARS:
        return f"That is in the year {value.year}"
    if isinstance(value, float) and usual:
        low, high = usual
        reach = high - low or max(abs(high), 1.0)
        # An amount may be given in the wrong unit, as 45 for 45,000.
        is_too_small = value < 0 <= low or (low >= _MANY_TIMES and value < low / _MANY_TIMES)
        if not low - reach <= value <= high + reach or is_too_small:
            return f"{spelling(value)} is far from the usual {spelling(low)} to {spelling(high)}"
    return None


def _doubts(column: Column, text: str) -> list[Option]:
    """What the text may mean, unless that is plain."""
    try:
        value = column.reader()(text)
    except ValueError:
        value = text
    if value is None:  # `none` may well mean zero
        is_none = column.kind == "number" and folded(text) == "none"
        return [*_options([0.0] * is_none), _UNKNOWN_OPTION]
    if column.kind == "number":
        if text.startswith("(") and text.endswith(")"):
            numbers = number_readings(text[1:-1]).values()
            return _options(sign * number for number in numbers for sign in (1, -1))
        numbers = number_readings(text).values()
        return _options(numbers) if value is text and len({*numbers}) > 1 else []
    if column.kind == "date":
        if re.search(r"(?<![0-9:])[0-9]{2}$", text) and not re.search("[0-9]{4}", text):
            return _dates(column, *(f"{text[:-2]}{century}{text[-2:]}" for century in (19, 20)))
        return _dates(column, text) if value is text else []
    if column.kind == "text" and not column.is_boolean and value not in column.categories:
        as_typed = (f"{text}, just as typed", text)
        is_misspelt_unknown = slip_of(_bare_words(text), _WAYS_TO_SAY_UNKNOWN)
        if is_misspelt_unknown or not any(map(str.isalnum, text)):
            return [_UNKNOWN_OPTION, as_typed]
        return (
            [*_options([meant]), as_typed] if (meant := meant_by(text, column.categories)) else []
        )
    return []


def _dates(column: Column, *texts: str) -> list[Option]:
    order, readings = column.reading.dates, map(date_readings, texts)
    days = ([own[order]] if order in own else own.values() for own in readings)
    unique = dict.fromkeys(day for own in days for day in own)
    return [(f"{day.day} {day:%B} {day.year}", day.isoformat()) for day in unique]


def _options(values: Iterable[Value]) -> list[Option]:
    return list(plain_record({spelling(value): value for value in values}).items())


def _ask_back(text: str, options: list[Option]) -> NoReturn:
    readings = " or ".join(label for label, _ in options)
    raise AskBack(f"By {text[:_LONGEST_SHOWN]!r}, do you mean {readings}?", tuple(options))


def _refuse(column: Column, reply: Any, example: str | None) -> NoReturn:
    text = str(reply)[:_LONGEST_SHOWN]
    if slip_of(_bare_words(text), _WAYS_TO_SAY_UNKNOWN):
        _ask_back(text, [_UNKNOWN_OPTION])
    if expected := EXPECTED.get(answer_kind(column)):
        what, example = expected[0], example or expected[1]
        raise AskBack(f"{text!r} is not {what}. Answer with one such as {example}, or {UNKNOWN}.")
    if meant := meant_by(text, column.categories):
        raise AskBack(f"{text!r} is not a choice; did you mean {meant!r}?", ((meant, meant),))
    example = f"one such as {column.categories[0]}" if column.categories else "a word"
    raise AskBack(f"{text!r} is not a choice. Answer with {example}, or {UNKNOWN}.")

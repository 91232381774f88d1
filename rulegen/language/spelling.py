"""How one name or value is written in a rule file, and read back."""

import json
import re
from datetime import date, time
from functools import lru_cache

from rulegen.model.conditions import Value
from rulegen.model.values import EXACT_INTEGERS

# The keywords that cannot be bare values, and `null`, which a reader would take for "no value".
RESERVED = frozenset({
    "AND", "BECAUSE", "DEFAULT", "IF", "IN", "INPUT", "IS", "KNOWN", "MISSING", "NOT", "NULL",
    "OR", "PINNED", "READ", "RULE", "TARGET", "THEN",
})  # fmt: skip
KEYWORDS = RESERVED - {"NULL"} | {"ASK", "LEARNED", "LET", "OUTPUT"}

_WORD = re.compile(r"[^\W\d][\w\u0300-\u036f\u0900-\u0e4e]*")
_DOTTED = re.compile(rf"{_WORD.pattern}(\.\w+)+")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")
_JOINERS = "\u200c\u200d"  # invisible, but part of ordinary spelling in several scripts
_NAME_ESCAPES = {'"': '\\"', "\\`": "`"}


@lru_cache(maxsize=8192)
def format_name(name: str) -> str:
    is_dotted = bool(_DOTTED.fullmatch(name)) and name.isprintable()
    return name if is_dotted or _is_word(name) else format_quoted_name(name)


def format_quoted_name(name: str) -> str:
    return _quote(name, "`")


def format_value(value: Value) -> str:
    """The literal that reads back as this value, whatever is known about its column."""
    if isinstance(value, str):
        return _format_text(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, time):
        if value.microsecond:
            return value.isoformat().rstrip("0")
        return value.isoformat("seconds" if value.second else "minutes")
    text = repr(float(value) + 0.0)  # adding zero drops the sign of -0.0
    return text.removesuffix(".0") if abs(value) < EXACT_INTEGERS else text


def format_category(category: str) -> str:
    """As `format_value`, where only a category can stand: the class `1` needs no quotes there."""
    return category if _PLAIN_NUMBER.fullmatch(category) else _format_text(category)


def format_string(text: str) -> str:
    return _quote(text, '"')


def unquote(literal: str) -> str:
    """What a quoted name or value stands for. A bad escape raises `json.JSONDecodeError`."""
    body = literal[1:-1]
    if "\\" not in body:
        return body
    if literal[0] == "`":
        body = re.sub(r'\\.|"', lambda found: _NAME_ESCAPES.get(found[0], found[0]), body)
    text: str = json.loads(f'"{body}"', strict=False)
    return text


@lru_cache(maxsize=8192)
def _format_text(text: str) -> str:
    return text if _is_word(text) else format_string(text)


def _is_word(text: str) -> bool:
    return bool(_WORD.fullmatch(text)) and text.isprintable() and text.upper() not in RESERVED


def _quote(text: str, quote: str) -> str:
    body = text.replace("\\", "\\\\").replace(quote, "\\" + quote)
    if not body.isprintable():
        body = "".join(c if c.isprintable() or c in _JOINERS else json.dumps(c)[1:-1] for c in body)
    return f"{quote}{body}{quote}"

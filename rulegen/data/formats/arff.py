"""Weka's ARFF: dense or sparse rows, with weights, comments and date formats.

As in Weka, commas and white space both separate values. No Python library reads all of this.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import polars as pl

from rulegen.data.cells import Cells, Origin, check_names, typed_cells
from rulegen.data.formats.streams import InputFile
from rulegen.data.options import ReadOptions
from rulegen.model.values import shown
from rulegen.support.display import counted

WEIGHT = "(weight)"

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[^\s,{}%'"]+|[{}'"]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"numeric", "real", "integer", "string", "date", "{"}
# Java's SimpleDateFormat, in the terms of strptime: by the whole field, else by its letter.
_DATE_FIELDS = {
    "yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A",
    "y": "%Y", "M": "%m", "d": "%d", "E": "%a", "D": "%j",
    "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z", "X": "%z",
}  # fmt: skip


class _Attribute(NamedTuple):
    name: str
    kind: str
    details: list[str]  # its categories, or its date format


def arff_batches(file: InputFile, options: ReadOptions) -> Iterator[Cells]:
    text, origin = b"".join(file.blocks(options.encoding)).decode(errors="replace"), file.origin
    attributes: list[_Attribute] = []
    rows: list[list[str | None]] | None = None
    lines = []
    for line, content in enumerate(re.split(r"\r\n?|\n", text), 1):
        tokens = [token for token in _TOKEN.findall(content) if token[0] != "%"]
        try:
            if "'" in tokens or '"' in tokens:
                raise ValueError("a quote is not closed")
            if tokens and rows is not None:
                rows.append(_row(tokens, attributes))
                lines.append(line)
            elif (word := "".join(tokens[:1]).lower()) == "@attribute":
                attributes.append(_attribute(tokens))
            elif word == "@data" and attributes:
                rows = []
            elif word not in ("", "@relation"):
                raise ValueError(f"expected @attribute or @data, not {shown(tokens[0])}")
        except ValueError as error:
            raise origin.error(f"bad or truncated ARFF at line {line}: {error}") from None
    if rows is None:
        raise origin.error("bad or truncated ARFF: there is no @data")
    attributes.append(_Attribute(WEIGHT, "numeric", []))
    check_names([attribute.name for attribute in attributes], origin)
    texts = pl.DataFrame(rows, {found.name: pl.String for found in attributes}, orient="row")
    frame = pl.DataFrame(
        {
            a.name: _type_cells(texts.get_column(a.name).alias(""), a, lines, origin)
            for a in attributes
        }
    )
    if frame[WEIGHT].null_count() == frame.height:
        return iter([typed_cells(frame[:, :-1], origin)])
    origin.weight = WEIGHT
    return iter([typed_cells(frame.with_columns(frame[WEIGHT].fill_null(1)), origin)])


def _value(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _attribute(tokens: list[str]) -> _Attribute:
    kind = "".join(tokens[2:3]).lower()
    if kind == "relational":
        raise ValueError("relational attributes are not read")
    if kind not in _KINDS or (kind == "{" and tokens[-1] != "}"):
        raise ValueError("expected a name, then numeric, string, date or {categories}")
    return _Attribute(_value(tokens[1]), kind, [_value(t) for t in tokens[3:] if t != "}"])


def _row(tokens: list[str], attributes: list[_Attribute]) -> list[str | None]:
    """Its values, then its weight."""
    weight = None
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        tokens, weight = tokens[:-3], tokens[-2]
    values = [None if token == "?" else _value(token) for token in tokens]
    if tokens[0] == "{" and tokens[-1] == "}":  # sparse: the rest is 0, or the first category
        given = dict(zip(tokens[1:-1:2], values[2:-1:2], strict=False))
        zeros = (a.details[0] if a.kind == "{" and a.details else "0" for a in attributes)
        values = [given.pop(str(place), zero) for place, zero in enumerate(zeros)]
        if given or len(tokens) % 2:
            raise ValueError("expected pairs of an attribute's number and its value")
    if len(values) != len(attributes):
        raise ValueError(
            f"{counted(len(values), 'value')} for {counted(len(attributes), 'attribute')}"
        )
    return [*values, weight]


def _type_cells(
    texts: pl.Series, attribute: _Attribute, lines: list[int], origin: Origin
) -> pl.Series:
    kind, details = attribute.kind, attribute.details
    if kind == "{":
        cells = texts.set(~texts.is_in(details).fill_null(True), None).cast(pl.Categorical)
        expected = "one of its categories"
    elif kind == "date" and details:
        form = re.sub(r"'([^']*)'|([A-Za-z])\2*|%", _date_field, details[0])
        cells = pl.Series([_moment(text, form) for text in texts], dtype=pl.Datetime)
        expected = f"a date in the format {details[0]!r}"
    elif kind in ("date", "string"):
        return texts
    else:
        cells, expected = texts.cast(pl.Float64, strict=False), "a number"
    if cells.null_count() > texts.null_count():
        row = (cells.is_null() & texts.is_not_null()).arg_true()[0]
        problem = f"bad ARFF at line {lines[row]}: {shown(texts[row])} is not {expected}"
        raise origin.error(problem, column=attribute.name)
    return cells


def _date_field(found: re.Match[str]) -> str:
    if found[2]:
        return _DATE_FIELDS.get(found[0]) or _DATE_FIELDS.get(found[2], found[0])
    return (found[0] if found[1] is None else found[1] or "'").replace("%", "%%")


def _moment(text: str | None, form: str) -> datetime | None:
    try:
        return datetime.strptime(text or "", form).replace(tzinfo=None)
    except (ValueError, re.error):
        return None

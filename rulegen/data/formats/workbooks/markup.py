"""What fastexcel's table does not tell of a sheet: error cells, merged cells and number formats."""

import html
import io
import re
import zipfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import fastexcel
import polars as pl

from rulegen.data.cells import Origin
from rulegen.model.values import unit_of

_SPELLINGS = {"Div0": "#DIV/0!", "Name": "#NAME?"}  # the others are spelt like #REF!
_EMPTY_RESULT = re.compile(rb' office:string-value=""(?=[^>]*><text:p>(?!#N/A))')


_PERCENT_FORMATS = {"9": "%", "10": "%"}  # those that Excel has built in
_PADDED = re.compile("00+")  # the format that shows 1234 as 01234
_CELL = rb'<(?:\w+:)?c (?=[^>]*?%s)[^>]*?\br="([A-Z]+)([0-9]+)"[^>]*(?<!/)>'
_FORMULA = rb"<(?:\w+:)?f\b[^>]*?(?:/>|>([^<]*)</(?:\w+:)?f>)"
_VALUE = rb"(?:<(?:\w+:)?v>([^<]*))?"


def is_open_document(data: bytes) -> bool:
    return b"opendocument.spreadsheet" in data[:200]


def with_errors_as_texts(data: bytes) -> bytes:
    """In `.ods`, such a cell has an empty result, which hides the text that it shows."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(io.BytesIO(data)) as book:
        cells, count = _EMPTY_RESULT.subn(b"", book.read("content.xml"))
        if count:
            with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
                for name in book.namelist():
                    copy.writestr(name, cells if name == "content.xml" else book.read(name))
            return buffer.getvalue()
    return data


def error_cells(
    sheet: fastexcel.ExcelSheet, texts: pl.DataFrame, first_column: int, origin: Origin
) -> dict[tuple[int, int], str]:
    """By row and column, for an `.xls` or `.xlsb` sheet that was loaded as `texts`."""
    if not any(cells.has_nulls() for cells in texts):
        return {}
    try:
        _, faults = sheet.to_arrow_with_errors()
    except ImportError:
        raise origin.error(
            "in this kind of workbook, telling an empty cell from #DIV/0! needs pyarrow; "
            "save it as .xlsx, or pip install pyarrow"
        ) from None
    found = {}
    for fault in faults.errors if faults else ():
        row, column = fault.offset_position
        kind = re.search(r"Error\((\w+)\)", fault.detail)
        if kind and kind[1] != "NA":  # which is how a sheet says "no value"
            found[row, first_column + column] = _SPELLINGS.get(kind[1], f"#{kind[1].upper()}!")
    return found


class Merged(NamedTuple):
    """Counted from 0, and inclusive."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class Markup:
    merged: list[Merged] = field(default_factory=list)
    # By row and column: errors such as `#REF!`, formulas that have no saved result, and codes
    # that a format pads with zeros.
    texts: dict[tuple[int, int], str] = field(default_factory=dict)
    # By column: each unit that a format shows, and the rows of the numbers that have it.
    units: dict[int, dict[str, list[int]]] = field(default_factory=dict)


def markup_of(data: bytes, sheet: str) -> Markup | None:
    """None for other kinds of workbook."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as book:
            index, links = book.read("xl/workbook.xml"), book.read("xl/_rels/workbook.xml.rels")
            link = next(
                found["id"] for found in _elements(index, "sheet") if found["name"] == sheet
            )
            target = next(
                found["Target"] for found in _elements(links, "Relationship") if found["Id"] == link
            )
            cells = book.read(target[1:] if target.startswith("/") else f"xl/{target}")
            styles = book.read("xl/styles.xml") if "xl/styles.xml" in book.namelist() else b""
    except (zipfile.BadZipFile, KeyError, StopIteration):
        return None
    markup = Markup(texts=_unreadable(cells, is_stale=b'fullCalcOnLoad="1"' in index))
    ranges = rb'mergeCell ref="([A-Z]+)([0-9]+):([A-Z]+)([0-9]+)"'
    markup.merged = [
        Merged(*_place(*found[:2]), *_place(*found[2:])) for found in re.findall(ranges, cells)
    ]
    for style, code in _format_codes(styles).items():
        if unit := unit_of(code):
            rows = defaultdict(list)
            for letters, row, _, _ in _numbers_in_style(cells, style):
                rows[letters].append(int(row) - 1)
            for letters, found in rows.items():
                units = markup.units.setdefault(_place(letters, b"1")[1], {})
                units.setdefault(unit, []).extend(found)
        elif _PADDED.fullmatch(code):
            for letters, row, _, number in _numbers_in_style(cells, style):
                if number.isdigit() and len(number) < len(code):
                    markup.texts[_place(letters, row)] = number.decode().zfill(len(code))
    return markup


def _numbers_in_style(cells: bytes, style: int) -> list[tuple[bytes, bytes, bytes, bytes]]:
    """Each one's column letters, row, formula and stored number."""
    number = rb"(?<!t=\"s\">)(?:%s)?<(?:\w+:)?v>([-0-9][^<]*)" % _FORMULA
    return re.findall(_CELL % (rb'\bs="%d"' % style) + number, cells)


def _elements(xml: bytes, name: str) -> list[dict[str, str]]:
    """The attributes of each element with this name."""
    tags = re.findall(rf"<(?:\w+:)?{name} ([^>]*)", xml.decode(errors="replace"))
    return [
        {key: html.unescape(text) for key, text in re.findall(r'(\w+)="([^"]*)"', tag)}
        for tag in tags
    ]


def _place(letters: bytes, row: bytes) -> tuple[int, int]:
    column = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))
    return int(row) - 1, column - 1


def _unreadable(cells: bytes, is_stale: bool) -> dict[tuple[int, int], str]:
    texts = {}
    if b't="e"' in cells:
        for *place, _, error in re.findall(
            _CELL % b't="e"' + b"(?:%s)?" % _FORMULA + _VALUE, cells
        ):
            if error != b"#N/A":  # which is how a sheet says "no value"
                texts[_place(*place)] = error.decode()
    if b"f>" not in cells:
        return texts
    not_text = rb'(?<=c )(?![^>]*t="str")'  # a formula's text may well be empty
    formulas = re.findall(_CELL % not_text + _FORMULA + _VALUE, cells)
    # Programs that cannot calculate save no result, or 0 and a request to calculate on opening.
    are_unsaved = is_stale and all(result in (b"", b"0") for *_, result in formulas)
    for *place, formula, result in formulas:
        if are_unsaved or not result:
            texts[_place(*place)] = f"={html.unescape(formula.decode(errors='replace'))}"
    return texts


def _format_codes(styles: bytes) -> dict[int, str]:
    """The number format of each cell style that has one, without what does not show."""
    codes = dict(_PERCENT_FORMATS)
    for found in _elements(styles, "numFmt"):
        # `[$€-407]` is a sign and a locale. A quoted `%` does not scale the number.
        codes[found.get("numFmtId", "")] = re.sub(
            r'\[\$([^-\]]*)[^\]]*\]|"[^"]*%[^"]*"|\\%|[_*].', r"\1", found.get("formatCode", "")
        )
    formats = _elements(styles.partition(b"cellXfs")[2].partition(b"cellXfs")[0], "xf")
    return {
        n: code for n, found in enumerate(formats) if (code := codes.get(found.get("numFmtId", "")))
    }

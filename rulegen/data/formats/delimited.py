"""CSV and its kin: finding the separator and the header in a file's first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from rulegen.data.cells import MAX_COLUMNS, Cells, Origin
from rulegen.data.formats import dialects
from rulegen.data.formats.csv_rows import Body
from rulegen.data.formats.header import HEAD_ROWS, Header, find_header
from rulegen.data.formats.streams import InputFile
from rulegen.data.formats.tidying import tidy
from rulegen.data.options import ReadOptions
from rulegen.model.values import SPACES, number_readings

_SEPARATORS = "\t;|,"  # on a tie, the one that is least likely to be part of a cell
_ONE_COLUMN = "\x1f"
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_QUOTED_DECIMAL_COMMA = re.compile(rb'"[^",]{0,12}[0-9],[0-9]{1,2}[^"0-9,]{0,4}"')
# By separator: the decimal mark that goes with it, and a number that can have no other.
_USUAL_DECIMALS = {
    ";": (",", re.compile(rb"[0-9],[0-9]{1,2}(?![0-9,])")),
    ",": (".", re.compile(rb"(?<![0-9.])[0-9]+\.[0-9]{1,2}(?![0-9.])")),
}
_HEAD_BYTES = 1 << 16
_NOT_TEXT = re.compile(rb"[\x00-\x08\x0e-\x19]")


def delimited_batches(file: InputFile, options: ReadOptions) -> Iterator[Cells]:
    origin, told = file.origin, options.header_row
    blocks = file.blocks(options.encoding)
    first = next(blocks)
    start = first[:2048]
    if len(_NOT_TEXT.findall(start)) > len(start) // 20:
        raise origin.error(
            "this is not a table in CSV, Excel, Parquet, JSON Lines or ARFF "
            "(if it is UTF-16 with no byte-order mark, give --encoding utf-16-le)"
        )
    if not told and (names := dialects.names_beside(file.path)):
        case = dialects.as_plain_c45(start).strip().partition(b"\n")[0]
        if case.count(b",") + 1 == len(names.types) or b"\n" not in start.strip():
            names.declare(origin)
            origin.separator = ","
            body = Body(Header(0, list(names.types)), [], ",", file)
            parts = body.parts(map(dialects.as_plain_c45, chain([first], blocks)), 0)
            return tidy(parts, body.header, origin)
    lines = _head(first, told or 0)
    declared = re.fullmatch(r'"?sep=([!#-~\t])"?\s*', lines[0]) if lines else None
    separator = options.separator or (declared[1] if declared else _separator(lines))
    if separator == _ONE_COLUMN and _has_gaps(lines):
        raise origin.error(
            "its columns are aligned by spaces, but the rows differ in their number of cells, as "
            "when a cell is empty or holds a space; save it as CSV, or write NA in empty cells"
        )
    if separator == " " and not options.separator:
        first, blocks = dialects.as_single_spaced(first), map(dialects.as_single_spaced, blocks)
        lines = _head(first, told or 0)
    origin.separator = separator
    origin.is_localised = separator in ";\t" or bool(_QUOTED_DECIMAL_COMMA.search(start))
    mark, fraction = _USUAL_DECIMALS.get(separator, (None, None))
    origin.decimal = mark if fraction and fraction.search(start) else None
    head = list(_numbered_rows(lines, separator))
    rows = [row for row, _ in head]
    if declared:
        rows[0] = []
    header = _header(lines, rows, separator, told, origin)
    header_end = len("".join(lines[: head[header.row - 1][1] if header.row else 0]).encode())
    body = Body(header, rows[header.row :], separator, file)
    return tidy(body.parts(chain([first], blocks), header_end), body.header, origin)


def _header(
    lines: list[str], rows: list[list[str]], separator: str, told: int | None, origin: Origin
) -> Header:
    if rows and told in (None, 1):
        # The last row of a long head may be cut short.
        below = [row for row in rows[1 : HEAD_ROWS - 1] if row]
        if dialects.has_row_names(lines[0], rows[0], below, separator):
            header = find_header([["", *rows[0]]], 1, origin)
            origin.ignored.add(header.names[0])
            origin.notice("the header is one cell short, so the first column is read as row names")
            return header
        if told is None and dialects.declare_orange(Header(1, rows[0]).names, rows[1:3], origin):
            return Header(3, find_header(rows, 1, origin).written)
    return find_header(rows, told, origin)


def _head(block: bytes, least: int) -> list[str]:
    lines: list[str] = []
    for line in islice(_LINE.finditer(block), HEAD_ROWS + least):
        lines.append(line[0].decode(errors="replace"))
        if line.end() > _HEAD_BYTES and len(lines) >= least + 10:
            break
    return lines


def _numbered_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row with the number of its last line, as far as `csv` reads: it refuses huge cells."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        for row in reader:
            yield row, reader.line_num


def _rows(lines: Iterable[str], separator: str) -> list[list[str]]:
    return [row for row, _ in _numbered_rows(lines, separator)]


def _separator(lines: list[str]) -> str:
    """The one that gives the most rows the same number of cells."""
    text = "".join(lines)
    if not text.strip(_SEPARATORS + SPACES):
        return ","
    best, best_count = _ONE_COLUMN, 0
    for separator in filter(text.__contains__, _SEPARATORS):
        if lines[0].count(separator) > 10 * MAX_COLUMNS:
            return separator
        rows = [row for row in _rows(lines, separator) if any(row)]
        top = next((place for place, row in enumerate(rows) if len(row) > 1), None)
        if top is None:
            continue
        count = max(Counter(len(row) for row in rows if len(row) > 1).values())
        # Below a one-cell row, this may be no table under a title but one column of `1,5`.
        is_numbers = all(re.fullmatch(r"\W*\d[\W\d]*", cell) for cell in rows[top])
        if top and (is_numbers or count < 2 or 2 * count <= len(rows) - top):
            continue
        if count > best_count:
            best, best_count = separator, count
    return " " if best == _ONE_COLUMN and _is_aligned(lines) else best


def _has_gaps(lines: list[str]) -> bool:
    """Whether wide gaps part the words of the header, and of most rows."""
    has_gap = ["  " in line.strip() for line in lines if line.strip()]
    return len(has_gap) > 2 and has_gap[0] and 4 * sum(has_gap) > 3 * len(has_gap)


def _is_aligned(lines: list[str]) -> bool:
    """Whether spaces stand between columns, and not between the words of a single one."""
    lines = [line.strip() for line in lines if line.strip()]
    header, *rows = _rows(lines, " ") or [[]]
    widths = {len(row) for row in rows}
    if len(header) < 2 or len(widths) != 1 or widths.pop() - len(header) not in (0, 1):
        return False
    has_numbers = any(all(map(number_readings, column)) for column in zip(*rows, strict=True))
    return not number_readings(lines[1]) and (
        has_numbers or bool(re.search('  |" "', "\n".join(lines)))
    )

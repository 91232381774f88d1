"""Finding the header among the first rows of a sheet of cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rulegen.data.cells import Origin, check_names
from rulegen.model.values import number_readings, trimmed
from rulegen.support.display import counted

HEAD_ROWS = 40  # how far down a header is looked for
_NAMING_CELLS = 3  # a record has few cells of text that no other record has
_FEWEST_BELOW = 6  # cells, to tell a name from a category that occurs once
_DIGIT = re.compile("[0-9]")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    row: int  # counted from 1; 0 if there is none
    written: Sequence[str]  # one for each column, named or not

    @property
    def names(self) -> list[str]:
        return [trimmed(text) or f"(column {n})" for n, text in enumerate(self.written, 1)]


def find_header(rows: Rows, told: int | None, origin: Origin) -> Header:
    """The header among a sheet's first rows."""
    cells = [list(map(str.strip, row)) for row in rows]
    filled = [len(row) - row.count("") for row in cells]
    if not any(filled):
        raise origin.error("the file is empty")
    if told == 0:
        return Header(0, [f"column{n + 1}" for n in range(len(next(filter(any, cells))))])
    if told and not any(filled[told - 1 : told]):
        raise origin.error("there is no header here; check --header-row", told)
    place = told - 1 if told else _header_place(cells, filled)
    header = Header(place + 1, rows[place])
    if not told:
        if _is_data(cells, place):
            raise origin.error(
                "this looks like data, not column names; give --header-row 0 if there "
                f"is no header, or confirm it with --header-row {header.row}",
                header.row,
            )
        if skipped := sum(map(bool, filled[:place])):
            origin.notice(
                f"row {header.row} is the header; {counted(skipped, 'row')} above it "
                "left out (--header-row chooses another)"
            )
    check_names(header.names, origin, header.row)
    return header


def _header_place(cells: Rows, filled: Sequence[int]) -> int:
    counts = sorted(filter(None, filled))
    usual = counts[(len(counts) - 1) * 3 // 4]
    top = next(place for place, count in enumerate(filled) if count)
    first = next(place for place, count in enumerate(filled) if 2 * count > usual)
    # Export details or group names can be mostly filled too; then a better header follows.
    for place in range(first + 1, len(cells) - 1):
        if filled[place] > filled[first]:
            lacks_row_names = place == first + 1 and not cells[first][0]
            lacks_row_names &= filled[first] == filled[place] - 1 > 1
            is_widest = filled[place] >= usual and len(cells[place]) <= len(cells[place + 1])
            if is_widest and not lacks_row_names and _is_names(cells, place):
                return place
            break
        follows_gap = filled[place] == filled[first] and not filled[place - 1]
        if follows_gap and _is_names(cells, place) and _heads_numbers(cells, place):
            return place
    return top if first > top and _recurs_as_data(cells, first) else first


def _recurring(cells: Rows, place: int) -> list[bool]:
    """For each filled cell of a row, whether its column has it again."""
    others = [*cells[:place], *cells[place + 1 :]]
    return [
        any(row[column : column + 1] == [cell] for row in others)
        for column, cell in enumerate(cells[place])
        if cell
    ]


def _is_names(cells: Rows, place: int) -> bool:
    return not any(map(number_readings, cells[place])) and not any(_recurring(cells, place))


def _recurs_as_data(cells: Rows, place: int) -> bool:
    """A name may recur too, as where the column `late` holds `late` and `ok`.

    So that does not count if as many other cells are unlike the numbers or categories below them.
    """
    row, n_recurring = cells[place], sum(_recurring(cells, place))
    if not n_recurring or any(map(_DIGIT.match, row)):
        return bool(n_recurring)

    def heads(column: int) -> bool:
        below = [r[column] for r in cells[place + 1 :] if column < len(r) and r[column]]
        if not row[column] or not below or row[column] in below:
            return False
        if 2 * sum(bool(_DIGIT.search(cell)) for cell in below) > len(below):
            return not _DIGIT.search(row[column])
        return 2 * len(set(below)) <= len(below) and len(below) >= _FEWEST_BELOW

    return sum(map(heads, range(len(row)))) < n_recurring


def _heads_numbers(cells: Rows, place: int) -> bool:
    below = (row for row in cells[place + 1 : place + 4] if any(row))
    return any(all(map(number_readings, column)) for column in zip(*below, strict=False))


def _is_data(cells: Rows, place: int) -> bool:
    """Whether the cells are numbers or recur below, as years or 0, 1, 2 for names do not."""
    row = [cell for cell in cells[place] if cell]
    below = [other for other in cells[place + 1 :] if len(other) == len(cells[place])]
    words = fresh = 0
    for column, cell in enumerate(cells[place]):
        if cell and not number_readings(cell):
            words += 1
            fresh += all(other[column] != cell for other in below)
            if fresh > _NAMING_CELLS:
                return False
    if fresh:  # such as a person's name, if numbers and a class follow it
        return fresh < words < len(row) and 2 * fresh < len(row)
    counts_up = any(row == list(map(str, range(n, n + len(row)))) for n in (0, 1))
    recurring = _recurring(cells, place)
    is_repeated_header = cells[place] in below and not any(map(number_readings, row))
    return any(recurring) and not counts_up and not is_repeated_header

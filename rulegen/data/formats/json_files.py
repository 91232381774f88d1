"""JSON: one record on each line, a list of records, or a table as pandas writes it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from rulegen.data.cells import Cells, typed_cells
from rulegen.data.formats.frames import note_numbers
from rulegen.data.formats.streams import InputFile
from rulegen.data.options import ReadOptions

# Python writes these words, though JSON has none of them.
_CONSTANTS = {b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}
_TEXT_OR_CONSTANT = re.compile(rb'"(?:[^"\\]++|\\.)*+"|NaN|-?Infinity')
# What pandas' `to_json` writes by default, and with the `orient` "split", "table" or "index".
_BY_COLUMN = re.compile(
    rb'\s*\{\s*(?:"[^"]*"\s*:\s*\{\s*"[0-9]+"\s*:|"columns"\s*:\s*\[|"schema"\s*:\s*\{\s*"fields"'
    rb'|"[0-9]+"\s*:\s*\{)'
)


def json_batches(file: InputFile, options: ReadOptions) -> Iterator[Cells]:
    data = b"".join(file.blocks(options.encoding)).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"NaN" in data or b"Infinity" in data:
        data = _TEXT_OR_CONSTANT.sub(lambda found: _CONSTANTS.get(found[0], found[0]), data)
    file.origin.separator = ","  # beside texts Polars spells its numbers, as such a file would
    if _BY_COLUMN.match(data):
        data = _as_records(data)
    is_list = data.lstrip().startswith(b"[")
    try:
        frame = (pl.read_json if is_list else pl.read_ndjson)(data, infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise file.origin.error(*_fault([data] if is_list else data.split(b"\n"))) from None
    batch = typed_cells(frame, file.origin)
    _note_numbers_among_texts(batch, data, is_list)
    return iter([batch])


def _note_numbers_among_texts(batch: Cells, data: bytes, is_list: bool) -> None:
    """The fractions that Polars made into text. Most files have none, and are not read again."""
    paths = {name: (name,) for name in batch.columns} | batch.origin.fields
    mixed = [
        name
        for name, path in paths.items()
        if (cells := batch.column(name)).dtype == pl.String
        and cells.str.contains(r"^-?[0-9]+\.[0-9]+$").any()
        and any(
            re.search(re.escape(key.encode()) + rb"\s*:\s*-?[0-9]+\.", data)
            for key in {json.dumps(path[-1]), json.dumps(path[-1], ensure_ascii=False)}
        )
    ]
    if not mixed:
        return
    with suppress(ValueError, AttributeError, RecursionError):  # Polars takes more than Python
        lines = (line for line in data.split(b"\n") if line.strip())
        records = json.loads(data) if is_list else list(map(json.loads, lines))
        for name in mixed if len(records) == batch.height else ():
            values = records
            for key in paths[name]:
                values = [record and record.get(key) for record in values]
            note_numbers(name, values, batch.origin)


def _as_records(data: bytes) -> bytes:
    """A table that is stored by column, as a list of records. Any other JSON stays as it is."""
    try:
        table = json.loads(data)
        if table.keys() - {"index"} == {"columns", "data"}:
            records = [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
        elif table.keys() == {"schema", "data"} and "fields" in table["schema"]:
            index = {"index"} & set(table["schema"].get("primaryKey", ()))  # if it has no name
            names = [f["name"] for f in table["schema"]["fields"] if f["name"] not in index]
            records = [{name: row[name] for name in names} for row in table["data"]]
        elif all(label.isdigit() and not "".join(row).isdigit() for label, row in table.items()):
            records = list(table.values())
        else:
            rows = next(iter(table.values()))
            records = [{name: cells[row] for name, cells in table.items()} for row in rows]
    except (ValueError, TypeError, LookupError, RecursionError):
        return data
    return json.dumps(records).encode()


def _fault(lines: list[bytes]) -> tuple[str, int | None]:
    """What is wrong, and in which line: Polars does not say."""
    for row, line in enumerate(lines, 1):
        try:
            found = json.loads(line.decode(errors="replace")) if line.strip() else {}
        except json.JSONDecodeError as error:
            problem = f"bad or truncated JSON: {error.msg.lower()} (character {error.colno})"
            return problem, row + error.lineno - 1
        except (RecursionError, ValueError):
            return "the JSON is nested too deeply, or has too long a number", row
        if not all(
            isinstance(r, dict)
            for r in (found if len(lines) == 1 and isinstance(found, list) else [found])
        ):
            return 'expected a record such as {"name": "value"}', row
    return (
        "the records do not form a table, as when a name has a list in one and text in another",
        None,
    )

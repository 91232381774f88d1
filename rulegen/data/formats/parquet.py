"""Parquet: one file, or a folder of parts as Spark writes it."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from rulegen.data.cells import Cells, Origin, typed_cells
from rulegen.data.formats.frames import from_arrow
from rulegen.data.formats.streams import InputFile
from rulegen.data.options import ReadOptions
from rulegen.support.diagnostics import DataError

BATCH_CELLS = 2_000_000

_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError)
_FIXED_OFFSET = re.compile(rb"\x06\0\0\0[-+][0-9]{2}:[0-9]{2}\0")  # as an Arrow schema stores it
_UNNAMED_INDEX = re.compile(r"__index_level_[0-9]+__")


def parquet_parts(folder: Path) -> list[Path]:
    """Writers keep their own notes under names that start with `_` or `.`."""
    found = (path for ending in ("*.parquet", "*.pq") for path in folder.rglob(ending))
    return sorted(
        path
        for path in found
        if path.is_file() and not any(part[0] in "_." for part in path.relative_to(folder).parts)
    )


def parquet_batches(file: InputFile, options: ReadOptions) -> Iterator[Cells]:
    path, origin = file.path.resolve(), file.origin
    parts = parquet_parts(path) if path.is_dir() else [path]
    try:
        notes = pl.read_parquet_metadata(parts[0])
        scan = _scan(parts, _partition_types(parts[0], path), notes, origin)
        index = json.loads(notes.get("pandas", "{}")).get("index_columns", [])
        origin.ignored = {name for name in index if isinstance(name, str)}
        scan = scan.drop([n for n in origin.ignored if _UNNAMED_INDEX.fullmatch(n)], strict=False)
        height = scan.select(pl.len()).collect().item()
        step = max(4096, BATCH_CELLS // max(1, len(scan.collect_schema())))
        for start in range(0, height or 1, step):
            yield typed_cells(scan.slice(start, step).collect(), origin, start + 1)
    except _FAULTS as fault:
        if isinstance(fault, DataError):
            raise
        if "_interval" in str(fault):
            problem = "it has an INTERVAL column, which cannot be read: store a number or text"
            raise origin.error(problem) from None
        problem = "this is not Parquet, or it is truncated or damaged"
        raise origin.error(
            problem + (", or its parts differ in their columns" if parts[1:] else "")
        ) from None


def _partition_types(part: Path, top: Path) -> dict[str, Any]:
    """A folder's name, such as `zip=01234`, is text unless the files give the column a type."""
    folders = part.relative_to(top).parts[:-1]
    names = [unquote(folder.partition("=")[0]) for folder in folders if "=" in folder]
    if not names:
        return {}
    stored = pl.scan_parquet(part, glob=False, hive_partitioning=False).collect_schema()
    return {name: stored.get(name, pl.String) for name in names}


def _scan(
    parts: list[Path], partitions: dict[str, Any], notes: dict[str, str], origin: Origin
) -> pl.LazyFrame:
    if _FIXED_OFFSET.search(base64.b64decode(notes.get("ARROW:schema", ""))):
        return _through_pyarrow(parts, "times with a fixed offset from UTC", origin)
    hive: dict[str, Any] = {
        "hive_partitioning": bool(partitions),
        "hive_schema": partitions or None,
    }
    scan = partial(pl.scan_parquet, parts, glob=False, **hive)
    schema = scan().collect_schema()
    if any(isinstance(kind, pl.Decimal) and (kind.precision or 0) > 38 for kind in schema.values()):
        return _through_pyarrow(parts, "decimals of over 38 digits", origin)
    if "ARROW:schema" not in notes and pl.Datetime("ns") in schema.values():
        # Spark's old timestamps reach years that nanoseconds do not.
        wider = {n: pl.Datetime("us") if t == pl.Datetime("ns") else t for n, t in schema.items()}
        with suppress(pl.exceptions.PolarsError):
            scan(schema=wider).head(1).collect()
            return scan(schema=wider)
    return scan()


def _through_pyarrow(parts: list[Path], what: str, origin: Origin) -> pl.LazyFrame:
    """For the types that Polars lacks."""
    try:
        from pyarrow.parquet import read_table  # type: ignore[import-untyped]
    except ImportError:
        raise origin.error(f"reading its {what} needs pyarrow: pip install pyarrow") from None
    return from_arrow(read_table([*map(str, parts)] if parts[1:] else parts[0])).lazy()

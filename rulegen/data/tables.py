"""Open a table from any source, with its cells as the user had them."""

import os
import re
import threading
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path

import polars as pl

from rulegen.data.cells import Cells, join_batches
from rulegen.data.files import WORKBOOK_ENDINGS
from rulegen.data.formats.arff import arff_batches
from rulegen.data.formats.delimited import delimited_batches
from rulegen.data.formats.frames import frame_cells
from rulegen.data.formats.json_files import json_batches
from rulegen.data.formats.parquet import parquet_batches, parquet_parts
from rulegen.data.formats.streams import InputFile
from rulegen.data.options import NO_OPTIONS, ReadOptions, Source
from rulegen.support.diagnostics import RulegenError

_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC, among the flags in proc_pid_stat(5)
_SECONDS_TO_ANSWER = 3.0


Reader = Callable[[InputFile, ReadOptions], Iterator[Cells]]

_OTHER_FILES = {
    rb"%PDF": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"SQLite format": "a database",
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "an archive; unpack it first",
    rb"(?i)\s*<(?:!doctype|html|\?xml|table)": "HTML or XML",
}
# Tables that are not read: how such a file starts, and its endings.
_OTHER_TABLES = {
    "a Stata": (rb"<stata_dta>|[n-s][\x01\x02]\x01[\0\x01]", ".dta"),
    "an SPSS": (rb"\$FL[23]@", ".sav .zsav .por"),
    "a SAS": (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", ".sas7bdat .xpt"),
    "an R": (rb"RD[XA][23]\n|X\n\0\0\0", ".rds .rda .rdata"),
    "an Arrow or Feather": (rb"ARROW1|FEA1", ".feather .arrow"),
    "an HDF5 or MATLAB": (rb"\x89HDF|MATLAB 5", ".h5 .hdf5 .mat"),
    "a NumPy or pickle": (rb"\x93NUMPY|\x80[\x04\x05]\x95", ".npy .npz .pkl .pickle"),
    "an ORC or Avro": (rb"ORC[\0-\x08]|Obj\x01", ".orc .avro"),
}


def refuse_dead_threads() -> None:
    if _has_lost_threads(os.getpid()):
        raise RulegenError(
            "this process was forked from one that had used Polars, whose threads do not survive "
            "a fork, so it cannot read tables. Start workers with "
            'multiprocessing.get_context("spawn") or joblib, or use threads'
        )


@cache
def _has_lost_threads(_pid: int) -> bool:
    """Whether a forked process gets no answer from Polars. Only on Linux is forking the default."""
    try:
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
    except (OSError, IndexError, ValueError):
        return False
    if not flags & _FORKED_WITHOUT_EXEC:
        return False
    probe = threading.Thread(target=_run_small_query, daemon=True)
    probe.start()
    probe.join(_SECONDS_TO_ANSWER)
    return probe.is_alive()


def _run_small_query() -> None:
    pl.LazyFrame({"x": [1, 2]}).group_by("x").len().collect()


def open_table(source: Source, options: ReadOptions = NO_OPTIONS) -> Cells:
    """The whole table. The cells of a text file stay text."""
    return join_batches(list(open_batches(source, options)))


def open_batches(
    source: Source, options: ReadOptions = NO_OPTIONS, wanted: Collection[str] | None = None
) -> Iterator[Cells]:
    """The table in one or more batches of bounded size; a table in memory is one batch.

    Columns that are not `wanted` may be left out.
    """
    refuse_dead_threads()
    if isinstance(source, Cells) and hasattr(source, "origin"):
        return iter([source])
    if not isinstance(source, str | os.PathLike):
        return iter([frame_cells(source, wanted)])
    file, options = InputFile(source), options.expecting(options.expected or wanted or ())
    read = _reader(file, options)
    file.origin.keeps_every_record = options.keeps_every_record
    file.origin.batches = lambda: read(file, options)
    return file.origin.batches()


def _reader(file: InputFile, options: ReadOptions) -> Reader:
    """By what the file holds, since standard input has no name and names can be wrong."""
    if file.path.is_dir() and parquet_parts(file.path):
        return parquet_batches
    start = file.start(1 << 14)
    if not start:
        raise file.origin.error("the file is empty")
    for tool, (signature, endings) in _OTHER_TABLES.items():
        if re.match(signature, start) or file.suffix in endings.split():
            raise file.origin.error(
                f"this is {tool} file, which is not read; save it as CSV or Parquet"
            )
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from rulegen.data.formats.workbooks.sheets import excel_batches

        if start.startswith(b"PK") and file.suffix == ".zip":
            raise file.origin.error("this is not a table but an archive; unpack it first")
        return excel_batches
    if options.sheet is not None:
        raise file.origin.error("--sheet is for workbooks, and this is not one")
    if start.startswith(b"PAR1\x15") or file.suffix in (".parquet", ".pq"):
        return parquet_batches
    for signature, kind in _OTHER_FILES.items():
        if re.match(signature, start):
            raise file.origin.error(f"this is not a table but {kind}")
    if file.suffix in WORKBOOK_ENDINGS:
        raise file.origin.error("this is not a workbook; if it is CSV, rename it")
    if file.suffix == ".rules":
        raise file.origin.error("this is a rule file, where a table was expected")
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    if file.suffix in (".jsonl", ".ndjson", ".json") or re.match(rb'(?:\[\s*)?\{\s*"', text):
        return json_batches
    if file.suffix == ".arff" or re.match(rb"(?i)(?:%[^\n]*\n\s*)*@relation\s", text):
        return arff_batches
    return delimited_batches

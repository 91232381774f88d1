"""Reading a text file, and writing a file so that it is either whole or as it was."""

import codecs
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rulegen.support.diagnostics import RulegenError

MAX_TEXT_BYTES = 128_000_000
WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".ods")
# Those that only a table has: `.json` and `.txt` could be anything.
TABLE_ENDINGS = (
    ".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson", ".arff", ".xls", *WORKBOOK_ENDINGS
)  # fmt: skip


class GuardedPath(str):
    """A path that may be written only if `check` raises nothing at the last moment."""

    check: Callable[[], None] = staticmethod(lambda: None)


def origin_of(path: str | os.PathLike[str]) -> str:
    """What messages call a file."""
    return "<stdin>" if path == "-" else os.fspath(path)


def file_ending(path: str | os.PathLike[str]) -> str:
    """The last suffix in lower case, after any `.gz`: `.csv` for `May.2024.CSV.gz`."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def read_text(path: str | os.PathLike[str]) -> str:
    """A rule file or YAML file, or standard input for `-`, with every line end as `\\n`."""
    if path == "-":
        data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    else:
        try:
            with Path(path).open("rb") as file:
                data = file.read(MAX_TEXT_BYTES + 1)
        except OSError as error:
            raise RulegenError(f"{path}: {error.strerror or error}") from error
    if len(data) > MAX_TEXT_BYTES:
        raise RulegenError(f"{path} is over the limit of {MAX_TEXT_BYTES // 10**6} MB")
    text, encoding = decode(data)
    if "\0" in text:
        raise RulegenError(f"{path} is not a text file")
    if encoding is None:
        raise RulegenError(f"{path} is not in an encoding that can be told; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode(data: bytes) -> tuple[str, str | None]:
    """The text, without a byte-order mark, and its encoding: None if it is none that we read."""
    # Of empty text, the library would log that it had replaced some characters.
    if data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "", "utf-8"
    from bs4.dammit import UnicodeDammit

    # Any bytes are Latin-1, so with that last the library never goes on to guess.
    found = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"])
    encoding = found.original_encoding or "utf-8"
    return found.unicode_markup or "", None if encoding == "latin-1" else encoding


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only if the block ends well."""
    if Path(path).exists() and not Path(path).is_file():
        with Path(path).open("wb") as stream:  # a device or pipe must not be renamed over
            yield stream
        return
    final = Path(path).resolve()
    draft = final.with_name(f".rulegen-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if final.exists():
                shutil.copymode(final, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if isinstance(path, GuardedPath):
            path.check()
        draft.replace(final)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())

"""A table's file as bytes, and as blocks of whole lines in UTF-8."""

import gzip
import io
import os
import shutil
import sys
import tempfile
import weakref
import zlib
from codecs import BOM_UTF8, iterdecode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from rulegen.data.cells import Origin
from rulegen.data.files import decode, file_ending

BLOCK_BYTES = 1 << 22
MAX_LINE_BYTES = 1 << 26
_BLOCK_LINES = 8192  # wide tables take larger blocks, or the overhead per column would dominate


class InputFile:
    """A file that can be read many times. Standard input or a pipe is first copied to one."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        self.path = Path(source)
        self.origin = Origin("<stdin>" if source == "-" else os.fspath(source))
        self.suffix = file_ending(self.path)
        if source == "-":
            self._copy(sys.stdin.buffer)
        elif self.path.is_fifo():
            with self.path.open("rb") as pipe:
                self._copy(pipe)

    def _copy(self, stream: IO[bytes]) -> None:
        with tempfile.NamedTemporaryFile(prefix="rulegen-", delete=False) as copy:
            self.path = Path(copy.name)
            weakref.finalize(self, self.path.unlink, missing_ok=True)
            shutil.copyfileobj(stream, copy)

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader | gzip.GzipFile]:
        try:
            with ExitStack() as stack:
                file = stack.enter_context(self.path.open("rb"))
                is_packed = file.peek(2).startswith(b"\x1f\x8b")
                yield stack.enter_context(gzip.GzipFile(fileobj=file)) if is_packed else file
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise self.origin.error("the gzip file is truncated or damaged") from None
        except OSError as error:
            raise self.origin.error(error.strerror or str(error)) from error

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def blocks(self, encoding: str | None) -> Iterator[bytes]:
        """The text in UTF-8, each block ending at a line end."""
        with self.open() as stream:
            start = stream.read(1 << 16)
            line_bytes = len(start) // max(1, start.count(b"\n"), start.count(b"\r"))
            size = min(max(BLOCK_BYTES, _BLOCK_LINES * line_bytes), 8 * BLOCK_BYTES)
            stream.seek(0)
            first = _read_whole_letters(stream, min(2 * size, 2 * self.path.stat().st_size))
            others = iter(partial(_read_whole_letters, stream, size), b"")
            chunks = self._to_utf8(chain([first], others), encoding)
            block = next(chunks, b"").removeprefix(BOM_UTF8)
            for more in chunks:
                # A last \r may be half of \r\n.
                if end := (block.rfind(b"\n") + 1) or (block.rfind(b"\r", 0, -1) + 1):
                    yield block[:end]
                elif len(block) > MAX_LINE_BYTES:
                    raise self.origin.error(
                        f"a line is over the limit of {MAX_LINE_BYTES >> 20} MB"
                    )
                block = block[end:] + more
            yield block

    def _to_utf8(self, chunks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
        for chunk in chunks:
            if not encoding and chunk.isascii():  # which is UTF-8 already
                yield chunk
                continue
            encoding = encoding or self._find_encoding(chunk)
            rest = chain([chunk], chunks)
            try:
                yield from (
                    rest if encoding == "utf-8" else map(str.encode, iterdecode(rest, encoding))
                )
            except UnicodeError:
                raise self.encoding_error(encoding) from None

    def _find_encoding(self, chunk: bytes) -> str:
        _, encoding = decode(chunk)
        if encoding is None:
            raise self.encoding_error("UTF-8 or Windows-1252")
        if not encoding.startswith("utf"):
            self.origin.notice(
                f"{self.origin.name} is not in UTF-8 and was read as {encoding}; "
                "if its letters look wrong, name the encoding with --encoding"
            )
        return encoding

    def encoding_error(self, encoding: str) -> Exception:
        problem = f"this is not a table in {encoding}, or it is truncated"
        return self.origin.error(f"{problem}; name its encoding, as in --encoding cp1252")


def _read_whole_letters(stream: io.BufferedIOBase, size: int) -> bytes:
    """At least `size` bytes, and then on to an ASCII one, so that no letter is cut in two."""
    parts = [stream.read(size + -size % 4)]
    while not parts[-1][-1:].isascii():
        parts.append(stream.read(64))
    return b"".join(parts)

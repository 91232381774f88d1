"""The rule file on disk, which is never overwritten unseen, and copies of unsaved edits to it."""

import codecs
import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from rulegen.data.files import read_text, replacing
from rulegen.support.diagnostics import RulegenError

_EXPORTS = (".json", ".yaml", ".yml", ".dmn", ".xml")


class ChangedOnDiskError(RulegenError):
    """The file is no longer the version that an edit began from."""


class Snapshot(NamedTuple):
    text: str
    version: str  # empty while there is no file


class Document:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        if path == "-" or (self.path.exists() and not self.path.is_file()):
            raise RulegenError(f"{path} is not a file that edits could be saved to")
        if self.path.suffix.lower() in _EXPORTS:
            raise RulegenError(f"{path} is an export; `rulegen fmt` prints it as a rule file")
        if not self.path.parent.is_dir():
            raise RulegenError(f"cannot write {path}: there is no folder {self.path.parent}")
        self._lock = Lock()

    def read(self) -> Snapshot:
        if not self.path.exists():
            return Snapshot("", "")
        # The version comes first: if the file changes in between, a save is refused, not let by.
        with self.path.open("rb") as file:
            version = hashlib.file_digest(file, "sha256").hexdigest()
        return Snapshot(read_text(self.path), version)

    def save(self, text: str, version: str) -> Snapshot:
        """Write UTF-8, keeping the file's line ends and byte-order mark."""
        with self._lock:
            old = self._read_if_unchanged(version)
            if old is not None and not os.access(self.path, os.W_OK):
                raise RulegenError(f"{self.path.name} is read-only")
            data = _encode(text, old or b"")
            with replacing(self.path) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
                self._read_if_unchanged(version)  # again, now that the slow part is done
        return Snapshot(text, hashlib.sha256(data).hexdigest())

    def _read_if_unchanged(self, version: str) -> bytes | None:
        """The file's bytes, or None if it is gone, when there is nothing to overwrite."""
        try:
            data = self.path.read_bytes()
        except FileNotFoundError:
            return None
        if hashlib.sha256(data).hexdigest() != version:
            raise ChangedOnDiskError(f"{self.path.name} has changed on disk")
        return data


def _encode(text: str, like: bytes) -> bytes:
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise RulegenError("the text holds half of a character; delete it to save") from None
    if b"\0" in data:
        raise RulegenError("the text holds a NUL character; delete it to save")
    if b"\r\n" in like.replace(b"\0", b""):  # in UTF-16 too
        data = data.replace(b"\n", b"\r\n")
    return codecs.BOM_UTF8 + data if like.startswith(codecs.BOM_UTF8) else data


def state_folder(name: str) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state, "rulegen", name)


class Unsaved:
    """A copy of each page's unsaved text, which outlasts the page and the server.

    They are kept in the user's own folder: beside the file, others could read or commit them.
    """

    def __init__(self, rule_file: Path) -> None:
        self._folder = state_folder("unsaved")
        self._prefix = hashlib.sha256(os.fsencode(rule_file.resolve())).hexdigest()

    def read(self) -> dict[str, Snapshot]:
        """By page, the latest first: the text, and the version of the file that it came from."""
        found = []
        for path in self._folder.glob(f"{self._prefix}*"):
            with suppress(OSError):  # its page may have just saved it
                version, _, text = path.read_bytes().decode(errors="replace").partition("\n")
                page = path.name.removeprefix(self._prefix)
                found.append((path.stat().st_mtime_ns, page, Snapshot(text, version)))
        return {page: edit for _, page, edit in sorted(found, reverse=True)}

    def keep(self, page: str, edit: Snapshot) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(self._path(page)) as file:
            file.write(f"{edit.version}\n{edit.text}".encode(errors="replace"))

    def forget(self, page: str) -> None:
        self._path(page).unlink(missing_ok=True)

    def _path(self, page: str) -> Path:
        if not re.fullmatch("[0-9a-f-]{0,36}", page):
            raise RulegenError(f"{page!r} does not name a page")
        return self._folder / f"{self._prefix}{page}"

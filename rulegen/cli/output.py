"""Where results, messages and progress go."""

import argparse
import io
import json
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rulegen.data.files import GuardedPath, write_text
from rulegen.support.diagnostics import RuleFileError, RulegenError
from rulegen.support.display import printable, printable_lines

_STAMP_BYTES = 2000


def prepare_streams() -> None:
    """Messages that go to a file or a pipe are in UTF-8, as results are."""
    if sys.stderr is None:  # closed; `print` would then mix messages into the results
        sys.stderr = io.StringIO()
    elif isinstance(sys.stderr, io.TextIOWrapper) and not sys.stderr.isatty():
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")


def say(message: str) -> None:
    """A message or notice, on standard error."""
    print(printable_lines(message), file=sys.stderr, flush=True)


def complain(error: RulegenError) -> None:
    """A rule file's faults bring their own places and labels."""
    say(str(error) if isinstance(error, RuleFileError) else f"error: {error}")


def show(report: str) -> None:
    """A report for people, on standard output."""
    text = printable_lines(report) + "\n"
    if sys.stdout.isatty():  # a terminal would garble any encoding but its own
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))
        sys.stdout.buffer.flush()
    else:
        emit(text)


def show_json(report: object) -> None:
    emit(json_text(report))


def json_text(report: object) -> str:
    return json.dumps(report, indent=2, allow_nan=False, default=str) + "\n"


def emit(text: str, path: str | None = None) -> None:
    """A result, exactly and in UTF-8: to the file if one is named, else to standard output."""
    if path is None or path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    else:
        write_text(path, text)


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="report as JSON")


def add_output_arguments(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", type=GuardedPath, help=f"write {what} to this file"
    )
    parser.add_argument(
        "--force", action="store_true", help="overwrite a file that this command did not write"
    )


def guard_output(
    args: argparse.Namespace,
    *inputs: str | None,
    is_rules: bool = False,
    is_own: Callable[[Path], bool] | None = None,
    is_unedited: Callable[[str], bool] | None = None,
) -> None:
    """Let `-o` replace only what this command wrote earlier: rules never, since people edit them.

    This is checked now, before any work is done, and again when the file is about to be replaced.
    A command knows its own output by a stamp near the start, unless it has a test `is_own`.
    """
    if args.output in (None, "-"):
        return
    output, sources = Path(args.output), [Path(name) for name in inputs if name]

    passed: set[tuple[int, int]] = set()

    def check() -> None:
        if output.is_dir():
            raise RulegenError(f"{output} is a folder; name a file to write")
        if not output.parent.is_dir():
            raise RulegenError(f"cannot write {output}: there is no folder {output.parent}")
        if args.force or not output.is_file():
            return
        if any(source.exists() and output.samefile(source) for source in sources):
            raise RulegenError(f"{output} is an input of this command; use --force to overwrite it")
        state = output.stat()
        if not state.st_size or (state.st_size, state.st_mtime_ns) in passed:
            return
        if is_rules or output.suffix.lower() == ".rules":
            raise RulegenError(f"{output} already exists; use --force to overwrite it")
        if not (is_own(output) if is_own else _has_stamp(output, args.command, sources)):
            raise RulegenError(
                f"{output} already exists, and is not this command's earlier output; "
                "use --force to overwrite it"
            )
        if is_unedited and not is_unedited(output.read_bytes().decode(errors="replace")):
            raise RulegenError(
                f"{output} was edited since it was written, or has no checksum to show that it "
                "was not; use --force to overwrite it"
            )
        passed.add((state.st_size, state.st_mtime_ns))

    check()
    args.output.check = check


def _has_stamp(path: Path, command: str, sources: Sequence[Path]) -> bool:
    """`Written by rulegen export`, perhaps `from` a file, which must then be an input."""
    with path.open("rb") as file:
        start = file.read(_STAMP_BYTES).decode(errors="replace")
    pattern = rf"""(?i)(?:written by |content=")rulegen {command}\b( \(checksum \w+\))?( from )?"""
    stamp = re.search(pattern, start)
    rest = start[stamp.end() :] if stamp else ""
    return bool(stamp and (not stamp[2] or any(rest.startswith(s.name) for s in sources)))


_PATIENCE = 1.5  # seconds before anything is shown
_TICK = 0.2
_LOG_INTERVAL = 5.0  # between lines, where a line cannot be redrawn


@contextmanager
def showing_progress() -> Iterator[Callable[[str], None]]:
    """A function to call with each step. Numba's compiling is noticed without it."""
    from numba.core import event

    steps, done, compiling = ["starting"], threading.Event(), threading.Event()

    class Compiling(event.Listener):
        depth = 0

        def on_start(self, _: object) -> None:
            self.depth += 1
            compiling.set()

        def on_end(self, _: object) -> None:
            self.depth -= 1
            if not self.depth:
                compiling.clear()

    def current() -> str:
        return "compiling (on the first run only)" if compiling.is_set() else printable(steps[-1])

    watcher = threading.Thread(target=_watch, args=(current, done), daemon=True)
    watcher.start()
    try:
        with event.install_listener("numba:compile", Compiling()):
            yield steps.append
    finally:
        done.set()
        watcher.join()


def _watch(current: Callable[[], str], done: threading.Event) -> None:
    start, stream = time.monotonic(), sys.stderr
    if done.wait(_PATIENCE):
        return
    redraws = stream.isatty()
    while True:
        line = f"{time.monotonic() - start:3.0f} s  {current()}"
        width = shutil.get_terminal_size().columns - 1
        stream.write(f"\r{line[:width]:{width}}" if redraws else f"{line}\n")
        stream.flush()
        if done.wait(_TICK if redraws else _LOG_INTERVAL):
            break
    if redraws:
        stream.write(f"\r{'':{width}}\r")

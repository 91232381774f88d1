"""`rulegen predict`: write a table again, with each row's decision beside it."""

import argparse
import gzip
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, Any

from rulegen.cli.options import (
    add_on_missing_argument,
    add_reading_arguments,
    add_rules_argument,
    load_rules,
    reading_keywords,
)
from rulegen.cli.output import add_output_arguments, guard_output, say
from rulegen.data.files import replacing
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import printable

_FORMATS = ("csv", "tsv", "parquet", "jsonl", "xlsx")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules_argument(parser)
    parser.add_argument("data", metavar="DATA", help="a table, or - for standard input")
    add_output_arguments(parser, "the table and its decisions")
    parser.add_argument(
        "--format", choices=_FORMATS, help="what to write (default: by the file's ending, else csv)"
    )
    parser.add_argument(
        "--raw", action="store_true", help="in CSV, leave text that looks like a formula as it is"
    )
    parser.add_argument(
        "--columns",
        metavar="A,B",
        type=lambda text: [name.strip() for name in text.split(",")],
        help="what to add: prediction, confidence, rule, needs, reason, or names that rules define",
    )
    parser.add_argument("--reason", action="store_true", help="add the deciding rule's reason")
    parser.add_argument("--probability", metavar="CLASS", help="add the probability of this class")
    add_on_missing_argument(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from rulegen.api.scoring import holds_predictions, write_predictions
    from rulegen.data.formats.writing import format_of

    rules = load_rules(args)
    reading = reading_keywords(args)
    is_own = partial(holds_predictions, rules=rules, asked=args.columns, data=args.data, **reading)
    guard_output(args, args.rules, args.data, is_own=is_own)
    form = args.format or format_of(args.output)
    is_shown = args.output in (None, "-")
    if is_shown and form in ("parquet", "xlsx") and sys.stdout.isatty():
        raise RulegenError(f"{form} cannot be shown in a terminal; name a file with -o")
    how = {
        name: getattr(args, name)
        for name in ("on_missing", "columns", "reason", "probability", "raw")
    }
    with ExitStack() as stack:
        file: Any = stack.enter_context(_standard_output() if is_shown else replacing(args.output))
        if not is_shown and args.output.lower().endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 4, file, mtime=0))
        notices = write_predictions(rules, args.data, file, form, **how, **reading)
    for notice in notices:
        say(f"note: {notice}")
    return 0


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    """A file that goes to standard output once it is whole, so a late fault prints no rows."""
    with tempfile.SpooledTemporaryFile(1 << 23) as spool:
        yield spool
        spool.seek(0)
        sys.stdout.flush()
        if not sys.stdout.isatty():
            shutil.copyfileobj(spool, sys.stdout.buffer)
            return
        for line in spool:
            cells = line.decode().removesuffix("\n").split("\t")
            sys.stdout.buffer.write(("\t".join(map(printable, cells)) + "\n").encode())

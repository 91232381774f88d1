"""Choose a command, run it, and turn faults into one message and an exit status."""

import argparse
import errno
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from rulegen.cli.output import complain, prepare_streams, say
from rulegen.support.diagnostics import RulegenError, did_you_mean

# Each is a module in `commands`, imported on demand. These three share one.
_MODULES = dict.fromkeys(("refresh", "prune", "revise"), "maintain")
COMMANDS = {
    "learn": "learn rules from a table",
    "predict": "decide every row of a table",
    "evaluate": "measure rules on a labelled table",
    "explain": "show how one record is decided",
    "consult": "reach a decision by answering questions",
    "tree": "grow a classic decision tree, with the working shown",
    "check": "find mistakes in a rule file",
    "fmt": "lay out a rule file",
    "test": "run test cases against rules",
    "diff": "compare what two rule files decide",
    "refresh": "count the measurements again on a table",
    "prune": "drop the preconditions that a table does not support",
    "revise": "update rules from new data, changing as little as possible",
    "export": "write rules as SQL, Python, PMML, DMN, JSON, YAML or SVG",
    "report": "write a self-contained HTML report",
    "edit": "edit rules in the browser, with live figures",
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"rulegen {version('rulegen')}")
        parser.exit()


def _arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="rulegen",
        description="Learn IF-THEN rules from a table, edit them by hand, and run them.",
        epilog="Exit status: 0 success, 1 a finding, 2 bad usage or input.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(
            name, help=summary, description=description, allow_abbrev=False
        )
        if words[:1] == [name]:
            module = import_module(f"rulegen.cli.commands.{_MODULES.get(name, name)}")
            command.set_defaults(run=module.run, command=name)
            module.add_arguments(command)
            return command.parse_intermixed_args(words[1:])
    if words and not words[0].startswith("-"):
        hint = did_you_mean(words[0], COMMANDS) or f"; the commands are {', '.join(COMMANDS)}"
        parser.error(f"there is no command {words[0]!r}{hint}")
    return parser.parse_args(words or ["--help"])


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which would otherwise end the process with its temporary files left behind."""


@contextmanager
def _cleaning_up_on_sigterm() -> Iterator[None]:
    def terminate(*_: object) -> None:
        raise _Terminated

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    prepare_streams()
    try:
        with _cleaning_up_on_sigterm(), warnings.catch_warnings():
            # They are the command's messages: PYTHONWARNINGS must not hide them or make them fatal.
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            args = _arguments(words)
            status: int = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt as stop:
        say("interrupted")
        status = 143 if isinstance(stop, _Terminated) else 130
        if argv is None:  # the process is ours, and exiting would wait for threads in a kernel
            sys.stderr.flush()
            os._exit(status)
    except RulegenError as error:
        complain(error)
        return 2
    except OSError as error:
        if _is_closed_pipe(error):
            # Otherwise Python's last flush complains about the same pipe.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        place = f"{error.filename}: " if error.filename else ""
        say(f"error: {place}{error.strerror or error}")
        return 2
    except MemoryError:
        say("error: not enough memory for this input")
        return 2
    return status


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports one as an invalid argument."""
    is_invalid = os.name == "nt" and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or is_invalid

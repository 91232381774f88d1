"""`rulegen edit`."""

import argparse
import webbrowser
from importlib.util import find_spec
from pathlib import Path
from threading import Thread

from rulegen.cli.commands.report import add_table_arguments
from rulegen.cli.options import add_rules_argument, reading_keywords
from rulegen.cli.output import say, show
from rulegen.support.diagnostics import RulegenError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules_argument(parser)
    add_table_arguments(parser)
    parser.add_argument(
        "--port", type=int, default=0, metavar="N", help="the local port (default: any free one)"
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(args: argparse.Namespace) -> int:
    if find_spec("flask") is None:
        raise RulegenError("the workbench needs Flask: install rulegen with its `workbench` extra")
    from rulegen.workbench.server import Workbench

    workbench = Workbench(
        args.rules,
        args.data,
        goal=args.goal,
        target=args.target,
        port=args.port,
        **reading_keywords(args),
    )
    dataset = workbench.session.dataset_for(workbench.session.recall_layout())
    for notice in dataset.notices if dataset else ():
        say(f"note: {notice}")
    task = "Editing" if Path(args.rules).exists() else "Starting the new file"
    say(f"{task} {args.rules}. Whoever has this address can change it. Ctrl+C stops.")
    show(workbench.url)
    if not args.no_browser:
        # Some browsers do not return until they are closed.
        Thread(target=webbrowser.open, args=[workbench.one_time_url], daemon=True).start()
    workbench.serve()
    return 0

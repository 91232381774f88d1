"""`rulegen diff`."""

import argparse

from rulegen.api.checking import diff
from rulegen.cli.commands.check import add_analysis_arguments, analysis_keywords
from rulegen.cli.options import refuse_shared_input
from rulegen.cli.output import say, show, show_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a rule file, or - for standard input")
    parser.add_argument("new", metavar="NEW", help="the rule file to compare it with")
    parser.add_argument(
        "--goal", metavar="NAME", help="the conclusion to compare, if not the TARGET"
    )
    add_analysis_arguments(parser, "show the rows whose outcome changes")


def run(args: argparse.Namespace) -> int:
    refuse_shared_input(args.old, args.new, args.data)
    difference = diff(args.old, args.new, **analysis_keywords(args))
    for notice in difference.notices:
        say(f"note: {notice}")
    if args.json:
        show_json(difference.to_dict())
    else:
        show(str(difference))
    return 0 if difference.equivalent else 1

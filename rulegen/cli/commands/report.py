"""`rulegen report`."""

import argparse

from rulegen.cli.options import (
    add_reading_arguments,
    add_rules_argument,
    reading_keywords,
    refuse_shared_input,
)
from rulegen.cli.output import add_output_arguments, emit, guard_output, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules_argument(parser)
    add_table_arguments(parser)
    parser.add_argument("--title", metavar="TEXT", help="the heading of the page")
    parser.add_argument("--positive", metavar="CLASS", help="the class to draw the ROC curve for")
    parser.add_argument("--weight", metavar="COL", help="row weights (default: as learned)")
    add_output_arguments(parser, "the page")


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="?", metavar="DATA", help="a table to take figures on, labelled or not"
    )
    parser.add_argument("--target", metavar="COL", help="its labels, if not named as the goal")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from rulegen.reporting.report import report

    refuse_shared_input(args.rules, args.data)
    guard_output(args, args.rules, args.data)
    page = report(
        args.rules,
        args.data,
        goal=args.goal,
        target=args.target,
        title=args.title,
        positive=args.positive,
        weight=args.weight,
        **reading_keywords(args),
    )
    emit(str(page), args.output)
    for notice in page.notices:
        say(f"note: {notice}")
    if page.familiarity == "same":
        say("note: the rules were learned from these rows, so the figures flatter them")
    return 0

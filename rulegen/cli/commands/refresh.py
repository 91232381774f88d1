"""`rulegen refresh`: count the measurements again on a table."""

import argparse

from rulegen.cli.options.learning import add_learning_arguments
from rulegen.cli.options.rewriting import add_rewriting_arguments, rewrite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rewriting_arguments(parser)
    parser.add_argument(
        "--order", action="store_true", help="also sort the rules by accuracy, between PINNED ones"
    )
    add_learning_arguments(parser, "aim")


def run(args: argparse.Namespace) -> int:
    from rulegen.api.maintaining import refresh_with_summary

    return rewrite(args, refresh_with_summary, order=args.order)

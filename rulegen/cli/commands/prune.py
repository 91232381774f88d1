"""`rulegen prune`: drop the preconditions that a table does not support."""

import argparse
from typing import get_args

from rulegen.cli.commands import refresh
from rulegen.cli.options.rewriting import rewrite
from rulegen.cli.output import show
from rulegen.learner.options import PruningMethod


def add_arguments(parser: argparse.ArgumentParser) -> None:
    refresh.add_arguments(parser)
    parser.add_argument("--max-conditions", metavar="N", help="drop on until N are left in a rule")
    parser.add_argument(
        "--method",
        choices=get_args(PruningMethod),
        help="by raw accuracy (default), or smoothed",
    )
    parser.add_argument("--trace", action="store_true", help="show every drop that was tried")


def run(args: argparse.Namespace) -> int:
    from rulegen.api.maintaining import prune_with_summary

    return rewrite(args, prune_with_summary, order=args.order, trace=show if args.trace else None)

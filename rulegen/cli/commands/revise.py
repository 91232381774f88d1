"""`rulegen revise`: update rules from new data, changing as little as possible."""

import argparse

from rulegen.cli.options.learning import add_config_argument, add_learning_arguments
from rulegen.cli.options.rewriting import add_rewriting_arguments, rewrite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rewriting_arguments(parser)
    add_learning_arguments(parser, "aim", "size", "steering", "rows")
    add_config_argument(parser)


def run(args: argparse.Namespace) -> int:
    from rulegen.api.maintaining import revise_with_summary

    return rewrite(args, revise_with_summary)

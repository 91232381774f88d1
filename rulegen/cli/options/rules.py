"""The arguments of every command that takes a rule file."""

import argparse

from rulegen.api.ruleset import RuleSet, load
from rulegen.engine.record.runtime import ON_MISSING
from rulegen.support.diagnostics import RulegenError


def add_rules_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="a rule file, or - for standard input")
    parser.add_argument(
        "--goal", metavar="NAME", help="the conclusion to decide, if not the TARGET"
    )


def add_on_missing_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--on-missing",
        choices=ON_MISSING,
        default="default",
        help="when an unknown input could change the outcome: decide anyway (default), or abstain",
    )


def refuse_shared_input(*paths: str | None) -> None:
    if paths.count("-") > 1:
        raise RulegenError("two files cannot both come from standard input")


def load_rules(args: argparse.Namespace) -> RuleSet:
    refuse_shared_input(args.rules, getattr(args, "data", None))
    return load(args.rules, args.goal)

"""`rulegen test`: run test cases against rules."""

import argparse

from rulegen.api.cases import run_cases
from rulegen.cli.options import (
    add_on_missing_argument,
    add_rules_argument,
    load_rules,
    refuse_shared_input,
)
from rulegen.cli.output import add_json_argument, show, show_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules_argument(parser)
    parser.add_argument(
        "cases",
        metavar="CASES",
        help="a YAML file (- for standard input), or a table such as a CSV",
    )
    parser.add_argument(
        "--reach-all", action="store_true", help="also exit 1 if a rule is reached by no case"
    )
    add_on_missing_argument(parser)
    add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    refuse_shared_input(args.rules, args.cases)
    report = run_cases(load_rules(args), args.cases, on_missing=args.on_missing)
    if args.json:
        show_json(report.to_dict())
    else:
        show(str(report))
    return 0 if report.ok and not (args.reach_all and report.unreached) else 1

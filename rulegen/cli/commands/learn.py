"""`rulegen learn`: learn rules from a table."""

import argparse

from rulegen.cli.options import (
    add_config_argument,
    add_learning_arguments,
    add_reading_arguments,
    learning_keywords,
    reading_keywords,
)
from rulegen.cli.output import (
    add_output_arguments,
    emit,
    guard_output,
    say,
    show,
    show_json,
    showing_progress,
)
from rulegen.support.diagnostics import RulegenError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a table, or - for standard input")
    parser.add_argument("--target", metavar="COL", help="the column to predict (default: the last)")
    add_output_arguments(parser, "the rules")
    parser.add_argument(
        "--start", metavar="FILE", help="declarations, formulas and pinned rules to begin from"
    )
    parser.add_argument("--trace", action="store_true", help="show the textbook method's working")
    parser.add_argument("--validation", metavar="FILE", help="the rows to prune by")
    parser.add_argument("--json", action="store_true", help="report as JSON; needs -o")

    checks = parser.add_argument_group("estimating accuracy")
    checks.add_argument(
        "--stability", metavar="N", help="how often inputs and cuts recur in N random halves"
    )
    estimate = checks.add_mutually_exclusive_group()
    estimate.add_argument("--test", metavar="FILE", help="on these rows")
    estimate.add_argument("--cv", metavar="K", help="by K-fold cross-validation")
    estimate.add_argument("--no-estimate", action="store_true", help="not at all")

    add_learning_arguments(parser, "method", "aim", "size", "steering", "rows")
    add_config_argument(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from rulegen.api.learning import learn_quietly

    to_file = args.output not in (None, "-")
    if args.json and (args.trace or not to_file):
        raise RulegenError("--json takes standard output, so it needs -o and no --trace")
    guard_output(
        args, args.data, args.test, args.validation, args.config, args.start, is_rules=True
    )
    working: list[str] = []
    with showing_progress() as progress:
        rules, summary = learn_quietly(
            args.data,
            args.target,
            validation=args.validation,
            test=args.test,
            cv=args.cv,
            start=args.start,
            stability=args.stability,
            estimate=not args.no_estimate,
            trace=working.append if args.trace else None,
            progress=progress,
            **learning_keywords(args),
            **reading_keywords(args),
        )
    if working:
        show("\n".join([*working, ""]))
    if to_file:
        rules.save(args.output)
    else:
        emit(str(rules))
    if args.json:
        show_json(summary.to_dict())
    else:
        say(str(summary))
    return 0

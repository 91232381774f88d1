"""`rulegen refresh`, `prune` and `revise`, which print the new rules unless told where to write."""

import argparse
from contextlib import nullcontext
from typing import Any, get_args

from rulegen.api.ruleset import load
from rulegen.cli.options import (
    add_config_argument,
    add_learning_arguments,
    add_reading_arguments,
    add_rules_argument,
    learning_keywords,
    load_rules,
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
from rulegen.model.options import PruningMethod
from rulegen.support.diagnostics import RulegenError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    command = parser.get_default("command")
    add_rules_argument(parser)
    parser.add_argument("data", metavar="DATA", help="a table with labels, or - for standard input")
    parser.add_argument("--target", metavar="COL", help="the labels, if not named as the goal")
    parser.add_argument("--write", action="store_true", help="rewrite RULES in place")
    add_output_arguments(parser, "the rules")
    parser.add_argument("--json", action="store_true", help="report as JSON; needs --write or -o")
    if command == "revise":
        add_learning_arguments(parser, "aim", "size", "steering", "rows")
        add_config_argument(parser)
        parser.add_argument(
            "--no-estimate", action="store_true", help="do not compare on held-out rows"
        )
    else:
        parser.add_argument(
            "--order", action="store_true", help="also sort the rules by accuracy; PINNED ones stay"
        )
        add_learning_arguments(parser, "aim")
    if command == "refresh":
        parser.add_argument(
            "--calibrate", action="store_true", help="also fit a card's probability again"
        )
    if command == "prune":
        parser.add_argument(
            "--max-conditions", metavar="N", help="leave at most N preconditions in a rule"
        )
        parser.add_argument(
            "--method",
            choices=get_args(PruningMethod),
            help="judge by plain accuracy (textbook, the default) or smoothed accuracy (pooled)",
        )
        parser.add_argument("--trace", action="store_true", help="show every drop that was tried")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from rulegen.analysis.limits import LimitError
    from rulegen.api import maintaining

    options: dict[str, Any] = {}
    if args.command == "revise":
        options["estimate"] = not args.no_estimate
    else:
        options["order"] = args.order
    if args.command == "refresh":
        options["calibrate"] = args.calibrate
    if args.command == "prune":
        options["trace"] = show if args.trace else None
    path = args.rules if args.write else None if args.output == "-" else args.output
    if args.write and args.output is not None:
        raise RulegenError("give --write or -o, not both")
    if args.write and args.rules == "-":
        raise RulegenError("standard input cannot be rewritten; leave out --write to print it")
    if args.json and (path is None or options.get("trace")):
        raise RulegenError(
            "--json takes standard output, so it needs --write or -o, and no --trace"
        )
    options |= {**learning_keywords(args), **reading_keywords(args)}
    guard_output(args, args.rules, args.data, options.get("config"), is_rules=True)
    old = load_rules(args)
    with nullcontext() if options.get("trace") else showing_progress() as progress:
        maintain = getattr(maintaining, f"{args.command}_with_summary")
        try:
            new, summary = maintain(
                old, args.data, target=args.target, progress=progress, **options
            )
        except LimitError as error:
            if path is None:
                raise
            raise RulegenError(f"nothing was written to {path}: {error}") from None
    if args.write and ((now := load(args.rules)).text, now) != (old.text, old):
        raise RulegenError(f"{path} changed meanwhile, so it is left as it is; run this again")
    if args.write and args.command != "revise" and summary.is_worse and not args.force:
        say(str(summary))
        raise RulegenError(
            f"{path} is left as it is, since the new rules do worse on these rows; "
            "write them to another file with -o, or overwrite it with --force"
        )
    if path is None:
        emit(str(new))
    elif not args.write or str(new) != old.text:
        new.save(path)
    if args.json:
        show_json(summary.to_dict())
    else:
        say(str(summary))
    return 0

"""`rulegen check`."""

import argparse
from typing import Any

from rulegen.analysis.check.checker import CheckReport
from rulegen.analysis.check.findings import Finding
from rulegen.analysis.solver.search import BUDGET
from rulegen.api.checking import check
from rulegen.cli.options import add_reading_arguments, reading_keywords, refuse_shared_input
from rulegen.cli.output import add_json_argument, say, show, show_json
from rulegen.support.diagnostics import RulegenError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rules", metavar="RULES", nargs="+", help="rule files, or - for standard input"
    )
    parser.add_argument(
        "--goal", metavar="NAME", help="the conclusion to decide, if not the TARGET"
    )
    parser.add_argument(
        "--error",
        action="append",
        default=[],
        metavar="CODE",
        help="make this finding an error, such as overlap or undecided; may be repeated",
    )
    parser.add_argument(
        "--overlaps", action="store_true", help="also list overlaps with different outcomes"
    )
    add_analysis_arguments(parser, "count rows, and compare with the figures in the file")


def add_analysis_arguments(parser: argparse.ArgumentParser, data_help: str) -> None:
    parser.add_argument("--data", metavar="DATA", help=f"a table, labelled or not: {data_help}")
    parser.add_argument("--target", metavar="COL", help="its labels, if not named as the goal")
    parser.add_argument(
        "--budget",
        type=int,
        default=BUDGET,
        metavar="STEPS",
        help=f"how far to search before leaving a question undecided (default {BUDGET:,})",
    )
    add_json_argument(parser)
    add_reading_arguments(parser)


def analysis_keywords(args: argparse.Namespace) -> dict[str, Any]:
    own = {name: getattr(args, name) for name in ("data", "goal", "target", "budget")}
    return own | reading_keywords(args)


def run(args: argparse.Namespace) -> int:
    refuse_shared_input(*args.rules, args.data)
    if len(args.rules) > 1 and args.data == "-":
        raise RulegenError("standard input can be read only once; name a file for --data")
    statuses, reports = [], []
    for path in args.rules:
        try:
            report = check(
                path, overlaps=args.overlaps, errors=args.error, **analysis_keywords(args)
            )
        except RulegenError as error:
            if len(args.rules) == 1:
                raise
            # One bad file must not hide the findings on the others.
            report = CheckReport((Finding("unreadable", str(error)),), origin=path, loads=False)
        reports.append(report)
        statuses.append(_status(report))
        for notice in report.notices:
            say(f"note: {notice}")
        if not args.json:
            is_spaced = path is not args.rules[-1] and bool(report.findings or report.usage)
            (say if statuses[-1] == 2 else show)(str(report) + "\n" * is_spaced)
    if args.json:
        show_json([r.to_dict() for r in reports] if len(reports) > 1 else reports[0].to_dict())
    return max(statuses)


def _status(report: CheckReport) -> int:
    # A misspelt category stops a file from loading, but finding it is what `check` is for.
    if not report.loads and any(finding.code != "unknown-category" for finding in report.findings):
        return 2
    return 0 if report.ok else 1

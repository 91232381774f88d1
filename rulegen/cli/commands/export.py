"""`rulegen export`: write rules for another system, and verify them there."""

import argparse
from pathlib import Path
from typing import Any

from rulegen.api.exporting import export, verify
from rulegen.api.ruleset import RuleSet
from rulegen.cli.options import (
    add_reading_arguments,
    add_rules_argument,
    load_rules,
    reading_keywords,
)
from rulegen.cli.output import (
    add_json_argument,
    add_output_arguments,
    emit,
    guard_output,
    say,
    show_json,
)
from rulegen.data.files import GuardedPath
from rulegen.exports.common import UnreachableError, units_text
from rulegen.exports.targets import (
    DEFAULT_DIALECT,
    DEFAULT_TABLE,
    FORMATS,
    TARGETS,
    Target,
    is_unedited,
)
from rulegen.support.diagnostics import RulegenError

NOT_YET_VERIFIED = 3  # the exit status when the check is left to a query


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules_argument(parser)
    parser.add_argument("--to", required=True, choices=TARGETS, help="the format")
    add_output_arguments(parser, "the export")
    parser.add_argument(
        "--dialect",
        metavar="NAME",
        help=f"for SQL: {DEFAULT_DIALECT} (default), duckdb, postgres, spark and others",
    )
    parser.add_argument(
        "--table", metavar="NAME", help=f"for SQL: the table to read (default: {DEFAULT_TABLE})"
    )
    parser.add_argument("--prefix", metavar="TEXT", help="put this before the results' names")
    parser.add_argument(
        "--plain", action="store_true", help="for SQL: trust the table to be typed and clean"
    )
    parser.add_argument(
        "--exact-names", action="store_true", help="for Snowflake: keep the letter case of names"
    )
    group = parser.add_argument_group("verifying")
    group.add_argument(
        "--verify",
        action="store_true",
        help="run the export on generated records, and write it only if it agrees with the engine",
    )
    group.add_argument("--data", metavar="DATA", help="verify on the rows of this table too")
    group.add_argument("--database", metavar="URL", help="the PostgreSQL or MySQL database to use")
    group.add_argument(
        "--self-check",
        action="store_true",
        help="for SQL: write instead a query that checks the export wherever you run it",
    )
    add_json_argument(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    for option in ("data", "database", "json"):
        if getattr(args, option) and not args.verify:
            raise RulegenError(f"--{option} goes with --verify")
    guard_output(args, args.rules, args.data, is_unedited=is_unedited)
    rules = load_rules(args)
    names = ("dialect", "table", "prefix", "plain", "exact_names")
    settings = {name: getattr(args, name) for name in names}
    text = export(rules, args.to, self_check=args.self_check, **settings)
    for name, role, step, _ in Target(args.to, **settings).results(rules.base):
        usual = (args.prefix or "") + {"output": step, "output rule": f"{step}_rule"}.get(
            role, role
        )
        if name != usual and "prefix" in FORMATS[args.to].settings:
            say(f"note: the name {usual!r} is taken, so the export calls its own {name!r}")
    is_rule_file = args.to in ("json", "yaml", "svg")
    if not (is_rule_file or args.data) and (units := units_text(rules.base.inputs.values())):
        say(f"note: the export takes {units}; convert such a column when you load the table")
    try:
        if args.verify and not _verify_export(args, rules, settings):
            return 1
    except UnreachableError as error:
        if args.json or args.data:
            raise RulegenError(f"{error}; --self-check writes a query to run there") from None
        return _leave_a_check(args, text, export(rules, "sql", self_check=True, **settings), error)
    if not args.json or args.output not in (None, "-"):
        emit(text, args.output)
    return 0


def _verify_export(args: argparse.Namespace, rules: RuleSet, settings: dict[str, Any]) -> bool:
    reading = reading_keywords(args)
    result = verify(rules, args.to, args.data, database=args.database, **settings, **reading)
    for notice in result.notices:
        say(f"note: {notice}")
    if args.json:
        show_json(result.to_dict())
    else:
        say(str(result))
    return result.agrees


def _leave_a_check(args: argparse.Namespace, text: str, check: str, error: Exception) -> int:
    """The self-checking query goes beside the export, or in its place on standard output."""
    path = None
    if args.output not in (None, "-"):
        path = GuardedPath(Path(args.output).with_suffix(".check.sql"))
        for_check = argparse.Namespace(**vars(args) | {"output": path})
        guard_output(for_check, args.rules, is_unedited=is_unedited)
        emit(text, args.output)
    emit(check, path)
    say(
        f"not verified yet: {error}. Run {path or 'the self-checking query on standard output'} "
        "in that database: it reads no table, and must give 0 disagreements"
    )
    return NOT_YET_VERIFIED

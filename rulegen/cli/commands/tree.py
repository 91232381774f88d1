"""`rulegen tree`: grow a classic decision tree, with the working shown."""

import argparse
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from rulegen.api.ruleset import load
from rulegen.api.tables import ReadingNotice
from rulegen.cli.commands.explain import facts_of
from rulegen.cli.options import add_reading_arguments, reading_keywords, refuse_shared_input
from rulegen.cli.output import (
    add_output_arguments,
    emit,
    guard_output,
    json_text,
    say,
    show,
    showing_progress,
)
from rulegen.data.options import read_options
from rulegen.engine.record.facts import fact_text
from rulegen.engine.table.unfamiliar import UnseenCategoryWarning
from rulegen.language.spelling import format_category, format_name
from rulegen.model.options import Criterion
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import counted, printable_lines

if TYPE_CHECKING:
    import polars as pl

    from rulegen.api.tree import Tree

_BY_ENDING = {".rules": "rules", ".dot": "dot", ".gv": "dot", ".svg": "svg"}
# By this a later run knows the file as its own, and may replace it. Rule files are never replaced.
_STAMP = "Written by rulegen tree"
_STAMPED = {
    "text": "# {}\n",
    "logic": "# {}\n",
    "rules": "",
    "dot": "// {}\n",
    "svg": "<!-- {} -->\n",
}
_GROWING = ("criterion", "missing_values", "empty_branches", "seed", "max_depth", "ignore", "noisy")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="?", metavar="DATA", help="a table, or - for standard input")
    parser.add_argument("--target", metavar="COL", help="the column to predict (default: the last)")
    parser.add_argument("--trace", action="store_true", help="show the working at every node")
    parser.add_argument("--given", metavar="FILE", help="take this YAML tree, and grow none")

    result = parser.add_argument_group("what to print").add_mutually_exclusive_group()
    result.add_argument("--format", choices=_STAMPED, help="default: text, or by the ending of -o")
    result.add_argument(
        "--classify", nargs="+", metavar="NAME=VALUE", help="the class probabilities of a record"
    )
    result.add_argument(
        "--compare", metavar="FILE", help="whether a YAML tree or a rule file is equivalent"
    )
    parser.add_argument("--levels", metavar="N", help="draw only the top N levels (dot and svg)")
    parser.add_argument("--json", action="store_true", help="report as JSON")
    add_output_arguments(parser, "the result")

    growing = parser.add_argument_group("growing and pruning")
    growing.add_argument("--criterion", choices=get_args(Criterion), help="default: gain")
    growing.add_argument(
        "--missing-values",
        choices=("weighted", "random"),
        help="down every branch in proportion (default, unless too slow), or one by a biased coin",
    )
    growing.add_argument("--seed", metavar="N", help="for that coin (default 0)")
    growing.add_argument(
        "--empty-branches",
        choices=("unknown", "majority"),
        help="a branch that no row takes is unknown (default), or has its parent's majority class",
    )
    growing.add_argument("--max-depth", metavar="N", help="ask at most N questions")
    growing.add_argument("--ignore", action="append", metavar="COL", help="do not split on COL")
    growing.add_argument("--noisy", metavar="CONDITION", help="prune what arose from these rows")
    growing.add_argument("--validation", metavar="FILE", help="prune by the errors on these rows")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    form = _checked_format(args)
    inputs = (args.data, args.validation, args.given, args.compare)
    guard_output(args, *inputs, is_rules=form == "rules")
    with warnings.catch_warnings(record=True) as notices:
        for kind in (ReadingNotice, UnseenCategoryWarning):
            warnings.simplefilter("always", kind)
        with showing_progress() as progress:
            progress("growing the tree")
            tree, table = _tree_and_table(args)
            progress("writing it out")
            figures = _figures(tree, args)
            if args.classify:
                columns = {column.name: column for column in tree.model.inputs}
                found = tree.classify(facts_of(args.classify, columns))
                text, report = printable_lines(f"{found}\n"), found.to_dict()
            elif args.compare:
                text, report = _comparison(tree, table, figures, args)
            elif args.json:
                text, report = "", {**tree.to_dict(), **figures}
            else:
                text, report = _format_tree(tree, form, args.levels), {}
    for passage in tree.passages() if args.trace else ():
        show(passage + "\n")
    if args.output not in (None, "-"):
        report, text = {"generator": _STAMP, **report}, _STAMPED[form].format(_STAMP) + text
    emit(json_text(report) if args.json else text, args.output)
    if not (args.json or args.classify or args.compare):
        say(_figures_text(figures))
    for notice in dict.fromkeys(str(notice.message) for notice in notices):
        say(f"note: {notice}")
    return int(report.get("equivalent") is False)


def _checked_format(args: argparse.Namespace) -> str:
    if args.data is None and args.given is None:
        raise RulegenError("name a table to grow the tree from, or a written tree with --given")
    refuse_shared_input(args.data, args.validation, args.given, args.compare)
    for name in _GROWING if args.given else ():
        if getattr(args, name):
            raise RulegenError(f"--{name.replace('_', '-')} is for growing a tree, not for --given")
    if args.given and args.trace and not args.validation:
        raise RulegenError("a --given tree is not grown, so --trace needs --validation")
    if args.json and args.format:
        raise RulegenError("give --json or --format, not both")
    form: str = args.format or _BY_ENDING.get(Path(args.output or "").suffix.lower(), "text")
    if args.levels and form not in ("dot", "svg"):
        raise RulegenError("--levels is for pictures; --max-depth makes the tree itself smaller")
    if args.trace and args.output in (None, "-") and (args.json or form in ("dot", "svg")):
        raise RulegenError("the trace takes standard output, so this result needs -o")
    return form


def _tree_and_table(args: argparse.Namespace) -> tuple["Tree", "pl.DataFrame | None"]:
    """Tables are opened here if a written tree needs them, as standard input reads just once."""
    from rulegen.api.tree import Tree
    from rulegen.data.tables import open_table

    reading = reading_keywords(args)
    table, validation = (
        open_table(path, read_options(**reading)) if path and (args.given or args.compare) else None
        for path in (args.data, args.validation)
    )
    if args.given:
        last = next((rows.columns[-1] for rows in (table, validation) if rows is not None), "class")
        tree = Tree.from_branches(args.given, args.target or last, table, **reading)
    else:
        options = {
            name: getattr(args, name) for name in _GROWING if getattr(args, name) is not None
        }
        tree = Tree.grow(args.data if table is None else table, args.target, **options, **reading)
    if args.validation:
        tree = tree.pruned(args.validation if validation is None else validation, **reading)
    return tree, table


def _figures(tree: "Tree", args: argparse.Namespace) -> dict[str, Any]:
    questions = None if args.data is None else tree.mean_questions()
    return {"leaves": tree.leaves, "depth": tree.depth, "mean_questions": questions}


def _figures_text(figures: dict[str, Any]) -> str:
    questions = figures["mean_questions"]
    asked = "" if questions is None else f", {questions:.2f} questions a row on average"
    return f"{counted(figures['leaves'], 'leaf', 'leaves')}, depth {figures['depth']}{asked}"


def _format_tree(tree: "Tree", form: str, levels: Any) -> str:
    if form == "logic":
        goal = format_name(tree.target)
        lines = (f"{goal} = {format_category(c)}: {text}\n" for c, text in tree.logic().items())
        return printable_lines("".join(lines))
    if form in ("dot", "svg"):
        return tree.to_dot(levels) if form == "dot" else tree.to_svg(levels)
    return str(tree.rules()) if form == "rules" else f"{tree}\n"


def _comparison(
    tree: "Tree", table: "pl.DataFrame | None", figures: dict[str, Any], args: argparse.Namespace
) -> tuple[str, dict[str, Any]]:
    if Path(args.compare).suffix.lower() in (".yaml", ".yml", ".json"):
        other = tree.from_branches(args.compare, tree.target, table, **reading_keywords(args))
        record, theirs = tree.difference(other), _figures(other, args)
    else:
        record, theirs = tree.difference(load(args.compare)), None
    lines = ["Equivalent: they give every complete record the same class"]
    if record is not None:
        facts = (fact_text(name, value) for name, value in record.items() if value is not None)
        lines = [f"Not equivalent: they differ on {', '.join(facts) or 'every record'}"]
    lines.append(f"{args.given or 'The grown tree'}: {_figures_text(figures)}")
    lines += [f"{args.compare}: {_figures_text(theirs)}"] if theirs else []
    report = {"equivalent": record is None, "record": record, "tree": figures, "other": theirs}
    return printable_lines("\n".join(lines) + "\n"), report

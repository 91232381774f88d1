"""`rulegen explain`: show how one record is decided."""

import argparse
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from rulegen.analysis.explaining import explain
from rulegen.cli.options import add_on_missing_argument, add_rules_argument, load_rules
from rulegen.cli.output import add_json_argument, show, show_json
from rulegen.engine.record.facts import refuse_two_readings
from rulegen.language.spelling import unquote
from rulegen.model.columns import Column
from rulegen.support.diagnostics import RulegenError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules_argument(parser)
    parser.add_argument(
        "facts",
        nargs="*",
        default=[],
        metavar="NAME=VALUE",
        help="a fact, in quotes if it has spaces; an input that is left out is missing",
    )
    add_on_missing_argument(parser)
    add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    base = load_rules(args).base
    explanation = explain(base, facts_of(args.facts, base.columns), args.on_missing)
    if args.json:
        show_json(explanation.to_dict())
    else:
        show(str(explanation))
    return 0


def facts_of(words: Iterable[str], columns: Mapping[str, Column]) -> dict[str, str]:
    facts = {}
    for word in words:
        # Names and values may both hold `=`, so split where the left side is a known name.
        splits = [(word[:at], word[at + 1 :]) for at, char in enumerate(word) if char == "="]
        if not splits:
            raise RulegenError(
                f"a fact is written NAME=VALUE, in quotes if it has spaces, unlike {word!r}"
            )
        splits += [(name.strip().strip("`"), value) for name, value in splits]
        name, value = next((split for split in splits if split[0] in columns), splits[0])
        if name in facts:
            raise RulegenError(f"{name!r} is given twice")
        facts[name] = _without_quotes(value, columns.get(name))
    refuse_two_readings(facts, columns)
    return facts


def _without_quotes(value: str, column: Column | None) -> str:
    """A value copied from the rule file may keep its quotes, unless they are part of a category."""
    if column and value not in column.categories and re.fullmatch(r'\s*".*"\s*', value):
        with suppress(ValueError):
            return unquote(value.strip())
    return value

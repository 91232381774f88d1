"""The arguments that several commands share: a rule file, how to read a table, how to learn."""

import argparse
import re
from collections.abc import Mapping
from typing import Any

from rulegen.api.ruleset import RuleSet, load
from rulegen.data.options import CHOICES, EVERY_COLUMN, READING_KEYWORDS
from rulegen.engine.record.runtime import ON_MISSING
from rulegen.model.options import OPTIONS, Group, options_in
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


# Each may be repeated: the keyword, the flag, the value's form, and the help.
_BY_COLUMN = (
    ("types", "--type", "[COL=]TYPE", "read a column as number, date, time or category"),
    ("missing", "--missing", "[COL=]TEXT", "a further spelling of 'no value', such as -999"),
    ("decimal", "--decimal", "[COL=]MARK", "the decimal mark: . or ,"),
    ("dates", "--dates", "[COL=]ORDER", "how to read 01/02/2024: day-first or month-first"),
    ("case", "--case", "[COL=]HOW", "categories that differ only in letter case: exact or merge"),
    ("recode", "--recode", "COL=TEXT:VALUE", "read a spelling as a value, as in sex=1:male"),
)


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the table (needed only where it is ambiguous)")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook, or its number")
    group.add_argument("--separator", metavar="CHAR", help="the character between cells, or 'tab'")
    group.add_argument("--encoding", metavar="NAME", help="the text encoding, such as cp1251")
    group.add_argument("--header-row", metavar="N", help="the row that names the columns, or 0")
    for keyword, flag, form, summary in _BY_COLUMN:
        group.add_argument(flag, dest=keyword, action="append", metavar=form, help=summary)


def reading_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The reading options that were given, as keywords for the Python API."""
    given = {name: getattr(args, name) for name in READING_KEYWORDS}
    keywords = {name: value for name, value in given.items() if value is not None}
    for name in CHOICES.keys() & keywords.keys():
        keywords[name] = dict(map(_column_and_value, keywords[name]))
    if "missing" in keywords:
        markers: dict[str | None, list[str]] = {}
        for column, marker in map(_column_and_value, keywords["missing"]):
            markers.setdefault(column, []).append(marker)
        keywords["missing"] = markers
    if "recode" in keywords:
        recodes: dict[str | None, dict[str, str]] = {}
        for column, text in map(_column_and_value, keywords["recode"]):
            recodes.setdefault(column, {}).update(_split_recodes(text))
        keywords["recode"] = recodes
    return keywords


def _split_recodes(text: str) -> list[tuple[str, str]]:
    """`1:male,2:female` is two pairs, but `<0,5:0.4` is one."""
    parts = text.split(",")
    pairs = (part.rpartition(":") for part in (parts if all(":" in p for p in parts) else [text]))
    return [(spelt, value) for spelt, colon, value in pairs if colon]


def _column_and_value(word: str) -> tuple[str | None, str]:
    """Cut at the last `=` that is not part of a sign, as in `dose=<=5`."""
    found = re.fullmatch(r"(.*[^<>=])=(.*)", word, re.DOTALL)
    return (found[1], found[2]) if found else (EVERY_COLUMN, word.removeprefix("="))


_TITLES: dict[Group, str] = {
    "method": "the kind of rules",
    "aim": "what to aim for (by default, plain accuracy)",
    "size": "size",
    "steering": "steering (options with COL can be repeated)",
    "rows": "columns, held-out rows and running",
}


def add_learning_arguments(parser: argparse.ArgumentParser, *groups: Group) -> None:
    for group in groups:
        section = parser.add_argument_group(_TITLES[group])
        for name in options_in(group):
            add_learning_argument(section, name)


def add_learning_argument(parser: argparse._ActionsContainer, name: str) -> None:
    option = OPTIONS[name]
    form: dict[str, Any] = {"metavar": option.value, "choices": option.check.choices or None}
    if isinstance(option.default, bool):
        form = {"action": argparse.BooleanOptionalAction}
    elif isinstance(option.default, tuple | Mapping):
        form["action"] = "append"
    if isinstance(option.value, tuple):
        form["nargs"] = len(option.value)
    parser.add_argument(f"--{name.replace('_', '-')}", help=option.help, **form)


def add_config_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", help="a YAML file of options; flags win")


def learning_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The learning options that were given, as keywords for the Python API."""
    given = {name: getattr(args, name, None) for name in (*OPTIONS, "config")}
    return {name: value for name, value in given.items() if value is not None}

"""The flags of every command that learns, made from the learner's own list of options."""

import argparse
from collections.abc import Mapping
from typing import Any

from rulegen.learner.options import OPTIONS, Group, options_in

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

"""The `LEARNED` statement: options as a file remembers them, and back."""

from collections.abc import Container, Mapping
from typing import Any

from rulegen.model.options import (
    BOUNDS,
    OF_THE_TABLE,
    OPTIONS,
    LearnOptions,
    learn_options,
    recorded_options,
)
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Learned, Setting
from rulegen.model.values import spelling

_EITHER_OR = (BOUNDS, ("group", "time"))


def with_record(base: RuleBase, options: LearnOptions, rows: int, table_hash: str) -> RuleBase:
    """With the method, each option that is not at its default, and the table's size and hash."""
    settings = settings_of(options, {"method", *options.given})
    return with_settings(base, settings | {"rows": str(rows), "hash": table_hash})


def settings_of(options: LearnOptions, names: Container[str]) -> dict[str, Setting]:
    kept = (name for name in OPTIONS if name in names and OPTIONS[name].is_recorded)
    return {name: _setting(getattr(options, name)) for name in kept}


def with_settings(base: RuleBase, settings: Mapping[str, Setting]) -> RuleBase:
    statements = list(base.statements)
    for place, statement in enumerate(statements):
        if isinstance(statement, Learned):
            statements[place] = Learned(settings, statement.comments)
            return base.with_statements(statements)
    place = next(
        n for n, statement in enumerate(statements) if not isinstance(statement, Declaration)
    )
    return base.with_statements([*statements[:place], Learned(settings), *statements[place:]])


def _setting(value: Any) -> Setting:
    if isinstance(value, Mapping):
        return {key: _setting(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(spelling, value))
    return str(value).lower() if isinstance(value, bool) else spelling(value)


def remembered(base: RuleBase, **given: Any) -> dict[str, Any]:
    """Keywords for `learn_options`: those that are given and not None, over the file's own.

    A column that the file ignores stays ignored beside any others that are given.
    """
    given = {name: value for name, value in given.items() if value is not None}
    stored = {name: value for name, value in base.learned.items() if name not in OF_THE_TABLE}
    learned = recorded_options(base)
    for names in _EITHER_OR:
        if any(name in given for name in names):
            stored = {name: value for name, value in stored.items() if name not in names}
    if "ignore" in given:
        more = learn_options(ignore=given["ignore"]).ignore
        given["ignore"] = tuple(dict.fromkeys([*learned.ignore, *more]))
    return {name: getattr(learned, name) for name in stored} | given

"""The `LEARNED` statement: options as a file remembers them, and the tables that shaped it."""

from collections.abc import Container, Iterable, Mapping
from itertools import permutations
from typing import Any

from rulegen.data.cells import name_key
from rulegen.data.encoded import EncodedTable, is_training_table, table_hash
from rulegen.model.options import (
    BOUNDS,
    OF_THE_TABLE,
    OPTIONS,
    LearnOptions,
    learn_options,
    options_naming,
    recorded_options,
)
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Learned, Setting
from rulegen.model.values import spelling
from rulegen.support.display import and_text


def with_record(base: RuleBase, options: LearnOptions, rows: int, table_hash: str) -> RuleBase:
    """With the method, each option that is not at its default, and the table's size and hash."""
    settings = settings_of(options, {"method", *options.given})
    return with_settings(base, settings | {"rows": str(rows), "hash": table_hash})


def settings_of(options: LearnOptions, names: Container[str]) -> dict[str, Setting]:
    kept = (name for name in OPTIONS if name in names and OPTIONS[name].is_recorded)
    settings = {name: _setting(getattr(options, name)) for name in kept}
    return {name: setting for name, setting in settings.items() if setting}  # `{}` lifts a limit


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


def recall_options(base: RuleBase, **given: Any) -> dict[str, Any]:
    """Keywords for `learn_options`: those that are given and not None, over the file's own.

    A column that the file ignores stays ignored beside any others that are given.
    """
    given = {name: value for name, value in given.items() if value is not None}
    stored = {name: value for name, value in base.learned.items() if name not in OF_THE_TABLE}
    learned = recorded_options(base)
    if any(name in given for name in BOUNDS):  # there can be only one
        stored = {name: value for name, value in stored.items() if name not in BOUNDS}
    if "ignore" in given:
        more = learn_options(ignore=given["ignore"]).ignore
        given["ignore"] = tuple(dict.fromkeys([*learned.ignore, *more]))
    return {name: getattr(learned, name) for name in stored} | given


def options_for(
    base: RuleBase, given: Mapping[str, Any], taken: Container[str], headers: Iterable[str]
) -> tuple[LearnOptions, list[str]]:
    """The options that are given over the file's own, less its columns that the table lacks."""
    recorded = taken if _is_about_goal(base) else ("ignore",)
    keywords = {
        n: v for n, v in recall_options(base, **given).items() if n in recorded or n in given
    }
    present, notices = set(map(name_key, headers)), []
    # These may name a formula. An `only` that named nothing would allow everything.
    known = present.union(map(name_key, base.lists))
    for option in options_naming("inputs"):
        stored = getattr(learn_options(**{option: base.learned.get(option)}), option)
        if option in keywords and (option == "ignore" or given.get(option) is None):
            names = [n for n in keywords[option] if n not in stored or name_key(n) in known]
            if isinstance(stored, Mapping):
                keywords[option] = {name: stored[name] for name in names}
            elif names or option == "ignore":
                keywords[option] = names
        elif isinstance(stored, Mapping) and given.get(option):
            named = set(map(name_key, getattr(learn_options(**{option: given[option]}), option)))
            if lifted := [repr(name) for name in stored if name_key(name) not in named]:
                notices.append(
                    f"what you gave for {option} replaces the file's entry, so it no longer holds "
                    f"for {and_text(lifted)}; to keep that, give it again"
                )
    for old, new in permutations(BOUNDS):
        if old in recorded and old in base.learned and given.get(new):
            notices.append(
                f"the {new} that you gave replaces the file's {old}, which no longer holds; "
                "rules can have only one of the two"
            )
    for old, new in permutations(("balance", "cost")):
        if keywords.get(old) and given.get(old) is None and given.get(new):
            notices.append(
                f"the file's {old} still applies beside the {new} that you gave; "
                "to lift it, delete it in LEARNED"
            )
    for option in options_naming("a role"):
        name = keywords.get(option)
        if name and given.get(option) is None and name_key(name) not in present:
            notices.append(f"the file records {option} {name!r}, but the table has no such column")
            del keywords[option]
    if keywords.get("method") == "textbook":  # its tree is gone, so it is revised as any list
        keywords = {name: v for name, v in keywords.items() if name not in ("method", "criterion")}
    return learn_options(**keywords), notices


def with_history(
    new: RuleBase, old: RuleBase, table: EncodedTable, is_changed: bool, given: Mapping[str, Any]
) -> RuleBase:
    """`given` are options to be remembered from now on.

    `rows` and `hash` are of the table that last shaped the rules, `revised` is how often a new
    table has done so, and `counted` is the hash of another table that the brackets are of.
    """
    if not _is_about_goal(old):
        return new
    keywords = recall_options(old, **given)
    if "method" in old.learned:  # it says where the rules came from, whatever revises them
        keywords["method"] = old.learned["method"]
    if keywords.get("method") == "textbook" and any(
        "textbook" not in OPTIONS[name].methods for name in given
    ):
        keywords |= {"method": "pooled"}
        keywords.pop("criterion", None)
    settings = settings_of(learn_options(**keywords), keywords)
    if not settings and not old.learned:
        return new
    tables = {name: old.learned[name] for name in OF_THE_TABLE if name in old.learned}
    tables.pop("counted", None)
    is_same = is_training_table(old, table)
    if is_changed:
        earlier = str(tables.get("revised", ""))
        n_earlier = (int(earlier) if earlier.isdecimal() else 0) + (not is_same)
        tables = {"rows": str(table.height), "hash": table_hash(new, table)}
        tables |= {"revised": str(n_earlier)} if n_earlier else {}
    elif not is_same:
        tables["counted"] = table_hash(old, table)
    return with_settings(new, settings | tables)


def _is_about_goal(base: RuleBase) -> bool:
    """The record is about the target, so it does not apply if the user chose another goal."""
    return base.target in (None, base.goal)

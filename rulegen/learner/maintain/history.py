"""Using the `LEARNED` statement, and keeping it true as rules are counted or changed."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

from rulegen.data.cells import name_key
from rulegen.data.fingerprint import table_hash
from rulegen.learner.record import remembered, settings_of, with_settings
from rulegen.learner.task import Task
from rulegen.model.options import OF_THE_TABLE, LearnOptions, learn_options, options_naming
from rulegen.model.rulebase import RuleBase


def options_for(
    base: RuleBase, given: Mapping[str, Any], taken: Container[str], headers: Iterable[str]
) -> tuple[LearnOptions, list[str]]:
    """The options that are given over the file's own, less its columns that the table lacks."""
    recorded = taken if _is_about_goal(base) else ("ignore",)
    keywords = {n: v for n, v in remembered(base, **given).items() if n in recorded or n in given}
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
    for option in options_naming("a role"):
        name = keywords.get(option)
        if name and given.get(option) is None and name_key(name) not in present:
            notices.append(f"the file records {option} {name!r}, but the table has no such column")
            del keywords[option]
    if keywords.get("method") == "textbook":  # its tree is gone, so it is revised as any list
        keywords = {name: v for name, v in keywords.items() if name not in ("method", "criterion")}
    return learn_options(**keywords), notices


def with_history(
    new: RuleBase, old: RuleBase, task: Task, is_changed: bool, given: Mapping[str, Any]
) -> RuleBase:
    """`given` are options to be remembered from now on.

    `rows` and `hash` are of the table that last shaped the rules, `revised` is how often a new
    table has done so, and `counted` is the hash of another table that the brackets are of.
    """
    if not _is_about_goal(old):
        return new
    keywords = remembered(old, **given)
    settings = settings_of(learn_options(**keywords), keywords)
    if "method" in old.learned:  # it says where the rules came from, whatever revises them
        settings["method"] = old.learned["method"]
    if not settings and not old.learned:
        return new
    tables = {name: old.learned[name] for name in OF_THE_TABLE if name in old.learned}
    tables.pop("counted", None)
    is_same = tables.get("hash") == (its_hash := table_hash(old, task.table))
    if is_changed:
        earlier = str(tables.get("revised", ""))
        n_earlier = (int(earlier) if earlier.isdecimal() else 0) + (not is_same)
        tables = {"rows": str(task.table.height), "hash": table_hash(new, task.table)}
        tables |= {"revised": str(n_earlier)} if n_earlier else {}
    elif not is_same:
        tables["counted"] = its_hash
    return with_settings(new, settings | tables)


def _is_about_goal(base: RuleBase) -> bool:
    """Whether the record is, and not about a target for which the user chose another goal."""
    return base.target in (None, base.goal)

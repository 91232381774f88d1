"""What the targets share: their error, the results that they add, and how values are spelt."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import date, time
from functools import lru_cache
from importlib import import_module
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

from rulegen.model.columns import Column
from rulegen.model.conditions import Value
from rulegen.model.values import (
    BOOLEAN_WORDS,
    MISSING_MARKERS,
    SECONDS_IN,
    date_readings,
    folded,
    marker_numbers,
    number_readings,
    time_of,
    trimmed,
)
from rulegen.plan.steps import Among, Plan
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import and_text

_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


class ExportError(RulegenError):
    """Something that the target cannot express, or an export that cannot be run here."""


class UnreachableError(ExportError):
    """A database that cannot be reached from here. A self-checking query can stand in."""


def import_engine(module: str, engine: str, package: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise ExportError(f"cannot run {engine} here: pip install {package}") from None


def unused_name(wanted: str, taken: Iterable[str]) -> str:
    keys = set(map(str.casefold, taken))
    name, number = wanted, 1
    while name.casefold() in keys:
        number += 1
        name = f"{wanted}_{number}"
    return name


def result_names(
    wanted: Iterable[str], taken: Iterable[str], prefix: str | None = None
) -> list[str]:
    """The names after the prefix. One that is taken, in any case, gets `rulegen_` before it."""
    keys, names = {name.strip().casefold() for name in taken}, []
    for name in wanted:
        name = (prefix or "") + name
        while name.casefold() in keys:
            name = f"rulegen_{name}"
        names.append(name)
        keys.add(name.casefold())
    return names


class Result(NamedTuple):
    """A column that an export adds."""

    name: str
    role: str  # prediction, rule, reason, confidence, needs, output, or output rule
    step: str
    kind: str  # text, boolean, number, date or list


def results_of(plan: Plan, roles: Sequence[str], taken: Iterable[str], prefix: str) -> list[Result]:
    """Those of these roles for the goal, then the outputs, then the outputs' rules."""

    def kind_of_step(step: str) -> str:
        column = plan.columns[step]
        return "boolean" if column.boolean else "text" if column.kind == "category" else column.kind

    goal = plan.goal or ""
    kinds = {"prediction": "" if plan.goal is None else kind_of_step(goal), "confidence": "number"}
    own = [
        Result(role, role, goal, kinds.get(role, "text"))
        for role in roles
        if role == "needs" or (plan.goal is not None and role != "output rule")
    ]
    outputs = [Result(name, "output", name, kind_of_step(name)) for name in plan.outputs]
    if "output rule" in roles:
        outputs += [Result(f"{n}_rule", "output rule", n, "text") for n in plan.outputs_with_rules]
    # The outputs have first pick of the names.
    wanted = [*outputs, *own]
    names = dict(zip(wanted, result_names([r.name for r in wanted], taken, prefix), strict=True))
    return [result._replace(name=names[result]) for result in (*own, *outputs)]


def membership(test: Among, plan: Plan) -> tuple[Sequence[Value], bool]:
    """Some values, and whether the test passes on all others rather than on these.

    In a closed set `!=` becomes a list of the other categories, so that an unseen one fails it.
    """
    column = plan.inputs.get(test.name)
    if column is None or column.kind != "category" or not test.negated:
        return test.values, test.negated
    named = set(test.values)
    return [text for text in spellings_of(column).known if text not in named], False


class Spellings(NamedTuple):
    """The other ways to write a column's values, for a target that lacks the engine's reader.

    The reader itself fills these tables, so that both forgive the same. Each gives a category, or
    None for missing. Keys have no outer spaces.
    """

    known: tuple[str, ...]  # the categories that a cell can be read as
    any_case: dict[str, str | None]  # by the text in lower case
    exact: dict[str, str | None]
    numbers: dict[float, str | None]  # for a value stored as a number


@lru_cache(maxsize=256)
def spellings_of(column: Column) -> Spellings:
    reader = column.reader()

    def read(value: object) -> str | None:
        found = reader(value)
        return None if found is None else str(found)

    known = tuple(text for text in column.categories if read(text) == text)
    meanings, forms = {*known, None}, [""]
    for one in map(trimmed, [*known, *column.reading.missing]):
        forms += [one, folded(one, exact_case=True), folded(one)]
        forms += [unicodedata.normalize(form, one) for form in ("NFC", "NFD")]
    if column.is_boolean:  # no other word is read, so even one that no rule names is listed
        forms += [*BOOLEAN_WORDS, *sorted(MISSING_MARKERS)]
    found = Spellings(known, {}, {}, {})
    for form in dict.fromkeys(forms):
        if (meaning := read(form)) not in meanings and not column.is_boolean:
            continue
        if meaning == read(form.lower()) == read(form.upper()) == read(form.swapcase()):
            found.any_case.update(dict.fromkeys(lowered_forms(form), meaning))
        elif meaning != form:
            found.exact[form] = meaning
        number = number_readings(form).get(".")
        if (
            number is not None
            and math.isfinite(number)
            and (read(number) in meanings or column.is_boolean)
        ):
            found.numbers[number] = read(number)
    return found


def tells_case_apart(column: Column) -> bool:
    if column.is_numeric or column.is_boolean:
        return False
    known, any_case, _, _ = spellings_of(column)
    return column.kind == "text" or not set(known) <= set(any_case.values())


def lowered_forms(text: str) -> list[str]:
    """What LOWER makes of the usual ways to write it.

    Some databases lower only ASCII letters, and some lower each letter by itself.
    """
    cased = (text, text.lower(), text.upper(), text.title(), text.capitalize(), text.casefold())
    by_letter = ("".join(letter.lower()[0] for letter in form) for form in cased)
    ascii_only = (form.translate(_ASCII_LOWER) for form in cased)
    return sorted({*map(str.lower, cased), *by_letter, *ascii_only})


def blank_texts(column: Column) -> list[str]:
    """In lower case, the texts that mean missing among numbers, dates or times."""
    own = {form for marker in column.reading.missing for form in lowered_forms(trimmed(marker))}
    own |= {f"{marker}inity" for marker in own & {"inf", "-inf"}}
    return sorted(MISSING_MARKERS | own)


def missing_values(column: Column) -> list[float] | list[date] | list[time]:
    """The numbers, dates or times that mean missing in a column of that type."""
    reading = column.reading
    if column.kind == "number":
        return sorted(filter(math.isfinite, marker_numbers(reading.missing, reading.decimal)))
    if column.kind == "time":
        return sorted({found for found in map(time_of, reading.missing) if found is not None})
    days = (date_readings(marker).get(reading.dates or "day-first") for marker in reading.missing)
    return sorted({day for day in days if day})


def units_text(inputs: Iterable[Column]) -> str | None:
    """How to load the inputs that a sheet or a database stores in some other unit."""
    forms = {"%": "11 for 11%", **{unit: f"a number of {unit}" for unit in SECONDS_IN}}
    parts = [f"{c.name!r} as {forms[c.reading.unit]}" for c in inputs if c.reading.unit in forms]
    return and_text(parts) if parts else None

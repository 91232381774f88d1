"""Facts as a person gives them: one left out is missing, and a strange name is a mistake."""

from collections.abc import Collection, Mapping
from typing import Any

from rulegen.engine.record.runtime import Input, as_json
from rulegen.language.spelling import format_category, format_name, format_string, format_value
from rulegen.model.columns import Column
from rulegen.model.conditions import Value
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import as_typed, number_readings, spelling
from rulegen.support.diagnostics import DataError, did_you_mean

TRUTH_WORDS = {True: "true", False: "false", None: "unknown"}
_NAMES_SHOWN = 20


def typed_facts(base: RuleBase, given: Mapping[str, Any]) -> dict[str, Value | None]:
    """A typed value, or None, for every input that the goal depends on."""
    facts: dict[str, Value | None] = dict.fromkeys(base.inputs)
    for name, value in flatten(given, base.columns).items():
        if name in base.lists:
            raise DataError(
                f"{name!r} is concluded by the rules, so it cannot be given as a fact", name
            )
        if name not in base.columns:
            raise DataError(f"the rules have no input named {name!r}{_hint(base, str(name))}", name)
        typed = Input(name, base.columns[name].reader()).typed(value)
        if name in facts:
            facts[name] = typed
    return facts


def refuse_two_readings(given: Mapping[str, Any], columns: Mapping[str, Column]) -> None:
    """For values typed by hand, where `1.125` may follow the rule file and not the tables."""
    for name, text in given.items():
        if isinstance(text, str) and name in columns and columns[name].reading.decimal == ",":
            readings = number_readings(text)
            if "," not in text and len(set(readings.values())) > 1:
                small, large = spelling(readings["."]).replace(".", ","), spelling(readings[","])
                problem = f"{text!r} could be {small} or {large}, since {name!r} has decimal commas"
                raise DataError(f"{problem}; write one of those", name)


def flatten(given: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """A record within the record gives dotted names, which are all missing if it is."""
    flat: dict[str, Any] = {}
    for name, value in given.items():
        if name in names:
            flat[name] = value
        elif isinstance(value, Mapping):
            flat |= flatten({f"{name}.{key}": inner for key, inner in value.items()}, names)
        else:
            fields = [n for n in names if value is None and n.startswith(f"{name}.")]
            flat |= dict.fromkeys(fields or [name], value)
    return flat


def _hint(base: RuleBase, name: str) -> str:
    close = did_you_mean(name, (known for known in base.columns if known not in base.lists))
    if close or not 0 < len(base.inputs) <= _NAMES_SHOWN:
        return close
    return f"; they use {', '.join(map(repr, base.inputs))}"


def fact_text(name: str, value: Value) -> str:
    return f"{format_name(name)} = {value_text(value)}"


def value_text(value: Value | tuple[str, ...], is_computed: bool = False) -> str:
    """A computed number that would be long is cut short, as `0.333333...`."""
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, tuple):
        return f"({', '.join(map(format_string, value))})"
    if is_computed and isinstance(value, float) and value != float(f"{value:.12g}"):
        return f"{format_value(float(f'{value:.6g}' if abs(value) < 1e4 else f'{value:.2f}'))}..."
    return format_category(as_typed(value)) if isinstance(value, str) else format_value(value)


def plain_record(record: Mapping[str, Value | None]) -> dict[str, float | str | None]:
    """Fit for JSON."""
    return {name: as_json(value) for name, value in record.items()}

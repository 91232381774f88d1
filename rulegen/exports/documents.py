"""The whole model as lists, mappings and scalars, and those as JSON or YAML.

A part of the model is the mapping of its fields, without those that have their default. So a new
field needs no code here, and one that is renamed must keep its old key through `KEYS`.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from datetime import date, time
from functools import cache
from typing import Any, assert_never

from rulegen.exports.common import ExportError
from rulegen.model.columns import Reading, type_word
from rulegen.model.conditions import (
    And,
    Between,
    Compare,
    Condition,
    FormulaTest,
    Member,
    Missing,
    Not,
    Or,
    TextTest,
    values_in,
)
from rulegen.model.formulas import Call, Name
from rulegen.model.kinds import kind_of
from rulegen.model.measures import Measures
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Conclusion, Declaration, Default, Learned, Let, Outcome, Rule
from rulegen.support.display import printable

FORMAT = "rulegen"
VERSION = 1
KEYS = {"chosen_goal": "goal", "kind": "type", "op": "test"}
_UNWRITTEN = ("span", "undeclared", "negated", "role", "whole", "boolean")
_FIRST = ("chosen_goal", "header", "name", "pinned")
_LAST = ("reason", "measures", "comments")


@cache
def keyed_fields(kind: type) -> dict[str, Field[Any]]:
    written = [field for field in fields(kind) if field.name not in _UNWRITTEN]
    written.sort(key=lambda field: (field.name in _LAST) - (field.name in _FIRST))
    return {KEYS.get(field.name, field.name): field for field in written}


def to_document(base: RuleBase, generator: str | None = None) -> dict[str, Any]:
    head = {"format": FORMAT, "version": VERSION, "generator": generator}
    return {key: value for key, value in head.items() if value} | _fields(base)


def _fields(part: Any) -> dict[str, Any]:
    kind: type = type(part)
    given = ((k, getattr(part, f.name), f.default) for k, f in keyed_fields(kind).items())
    return {k: _plain(value) for k, value, usual in given if usual is MISSING or value != usual}


def _plain(part: Any) -> Any:
    if isinstance(part, Condition):
        return _condition(part)
    match part:
        case Declaration(column):
            own = _fields(part)
            typed = own.pop("column") | {"type": type_word(column) or "category"}
            if part.up_to:
                own["up_to"] = [{"score": end, "rows": rows} for end, rows in part.up_to]
            if column.boolean:
                del typed["categories"]
            return {"statement": part.role.lower(), **typed, **own}
        case Rule() | Default():
            own = _fields(part) | {"outcome": _outcome(part.outcome)}
            return {"statement": type(part).__name__.lower(), **own}
        case Conclusion():
            return part._asdict() | {"outcome": _outcome(part.outcome)}
        case Let():
            return {"statement": "let", **_fields(part), "formula": _outcome(part.formula)}
        case Learned():
            return {"statement": "learned", **_fields(part)}
        case Mapping():
            return {key: _plain(value) for key, value in part.items()}
        case Measures():
            by_class = {"classes": dict(part.classes), "weights": dict(part.weights)}
            return _fields(part) | {key: _plain(found) for key, found in by_class.items() if found}
        case Reading(recodes=recodes) if recodes:
            return _fields(part) | {"recodes": dict(recodes)}
        case tuple():
            return list(map(_plain, part))
        case date() | time():
            return part.isoformat()
        case float() if part % 1 == 0 and 0 < abs(part) < 2**53:
            return int(part)
        case _:
            return _fields(part) if is_dataclass(part) else part


def _condition(part: Condition) -> dict[str, Any]:
    match part:
        case FormulaTest(sides, ops):
            return {"sides": list(map(_outcome, sides)), "tests": list(ops)}
        case Not():
            return {"not": _plain(part.part)}
        case And() | Or():
            return {"all" if isinstance(part, And) else "any": _plain(part.parts)}
        case TextTest(name, where, text):
            return {"name": name, "test": where.lower(), "value": text}
        case Missing():
            return {"name": part.name, "test": "is known" if part.negated else "is missing"}
        case Compare() | Between() | Member():
            test = ("not in" if part.negated else "in") if isinstance(part, Member) else "between"
            return {
                "name": part.name,
                "test": test,
                **_fields(part),
                "type": kind_of(values_in(part)[0], {}),
            }
        case _:
            assert_never(part)


def _outcome(outcome: Outcome) -> Any:
    """A constant names its type, since the category `5` is not the number."""
    if isinstance(outcome, Call):
        return {"function": outcome.function, "arguments": list(map(_outcome, outcome.arguments))}
    plain = _plain(outcome)
    return plain if isinstance(outcome, str | Name) else {kind_of(outcome, {}): plain}


def to_json(base: RuleBase, generator: str | None = None) -> str:
    text = json.dumps(to_document(base, generator), indent=2, ensure_ascii=False, allow_nan=False)
    return "".join(f"{printable(line)}\n" for line in text.split("\n"))  # its escapes are JSON's


def to_yaml(base: RuleBase, generator: str | None = None) -> str:
    import yaml

    class Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
        def represent_text(self, text: str) -> Any:
            if re.search("[\ud800-\udfff]", text):
                raise ExportError(f"YAML cannot hold the text {text!r}; JSON can")
            # Quoted, `no` and `1e3` stay text under every version of YAML.
            is_word = text.isidentifier() and text.lower() not in ("y", "n")
            return self.represent_scalar("tag:yaml.org,2002:str", text, None if is_word else '"')

    Dumper.add_representer(str, Dumper.represent_text)
    text = yaml.dump(
        to_document(base, generator),
        Dumper=Dumper,
        sort_keys=False,
        allow_unicode=True,
        width=1 << 30,
    )
    return "".join(f"{printable(line)}\n" for line in text.splitlines())

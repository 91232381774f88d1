"""Results as JSON, and in a notebook."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date, time
from typing import Any


class PrintsInNotebook:
    """IPython and Jupyter show such a result as `print` does."""

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))


def plain(members: Mapping[str, Any]) -> dict[str, Any]:
    """With every nested result, tuple and date as JSON would hold it."""
    return {name: _plain(value) for name, value in members.items()}


def fields_of(result: Any) -> dict[str, Any]:
    return {found.name: getattr(result, found.name) for found in fields(result)}


def _plain(value: Any) -> Any:
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if is_dataclass(value) or hasattr(value, "_asdict"):
        return plain(fields_of(value) if is_dataclass(value) else value._asdict())
    if isinstance(value, Mapping):
        return plain(value)
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    return value.isoformat() if isinstance(value, date | time) else value

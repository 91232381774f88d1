"""Counting the values that fall outside the declared categories."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rulegen.support.display import counted

if TYPE_CHECKING:
    from rulegen.data.encoded import EncodedTable

_NAMED = 5
_KEPT = 1000  # per column, so that a stream of ever new values needs no more memory


class UnseenCategoryWarning(UserWarning):
    """A table has values outside a declared set. Every comparison with them is unknown."""


@dataclass
class Unseen:
    """By column: the number of such rows, and the commonest values. It adds up over batches."""

    rows: Counter[str] = field(default_factory=Counter)
    values: dict[str, Counter[str]] = field(default_factory=dict)

    def add(self, table: "EncodedTable", names: Collection[str] | None = None) -> "Unseen":
        for name, found in table.unseen.items():
            if found and (names is None or name in names):
                self._count(name, sum(found.values()), Counter(found))
        return self

    def __add__(self, other: "Unseen") -> "Unseen":
        total = Unseen()
        for part in (self, other):
            for name, rows in part.rows.items():
                total._count(name, rows, part.values[name])
        return total

    def _count(self, name: str, rows: int, values: Counter[str]) -> None:
        self.rows[name] += rows
        self.values[name] = Counter(dict(_commonest(self.values.get(name, Counter()) + values)))

    def notices(self) -> list[str]:
        return [
            f"{name!r} has {counted(rows, 'row')} outside its declared categories: "
            f"{format_commonest(self.values[name])}"
            for name, rows in sorted(self.rows.items())
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            name: {"rows": rows, "values": dict(self.values[name])}
            for name, rows in sorted(self.rows.items())
        }


def _commonest(values: Counter[str]) -> list[tuple[str, int]]:
    return sorted(values.items(), key=lambda item: (-item[1], item[0]))[:_KEPT]


def format_commonest(values: Counter[str]) -> str:
    """`'a' (12), 'b' (1) and others`."""
    named = ", ".join(f"{value[:60]!r} ({rows:,})" for value, rows in _commonest(values)[:_NAMED])
    return f"{named} and others" if len(values) > _NAMED else named

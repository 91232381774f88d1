"""What every evaluation has, whether the rules give a class or a number."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from rulegen.engine.table.unfamiliar import Unseen
from rulegen.model.measures import wilson_interval
from rulegen.support.arrays import Array
from rulegen.support.display import Figure, counted, percent, printable, share_of, text_table

_FEW_ROWS = 100  # below this, an effective number of rows is shown with a decimal


class Share(NamedTuple):
    """A share of the rows or of their weight, and how sure it is."""

    part: float
    whole: float
    squares: float | None = None  # if these are weights: the sum of the whole's squared weights
    design_effect: float = 1.0  # see `GroupedRows`

    @property
    def value(self) -> float | None:
        return share_of(self.part, self.whole)

    @property
    def effective_rows(self) -> float:
        """How many unrelated rows of equal weight would tell as much (Kish, 1965)."""
        if self.squares is None:
            return self.whole if self.design_effect == 1 else self.whole / self.design_effect
        return self.whole / self.squares * self.whole / self.design_effect if self.squares else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        rows = self.effective_rows
        return wilson_interval(min(self.value or 0, 1) * rows, rows)

    @property
    def interval_text(self) -> str:
        low, high = map(percent, self.interval)
        return f"95% interval {low} to {high}"

    def basis(self, counts: str = "") -> str:
        """`12 of 40`, unless these counts are given, or `weighted, 5.5 effective rows`."""
        counts = counts or f"{self.part:,} of {self.whole:,}"
        parts = counts if self.squares is None else "weighted", self.effective_text
        return ", ".join(filter(None, parts))

    @property
    def effective_text(self) -> str | None:
        """None if every row counts as one."""
        if self.squares is None and self.design_effect == 1:
            return None
        rows = self.effective_rows
        return f"{rows:,.{1 if rows < _FEW_ROWS else 0}f} effective rows"

    def figure(self, heading: str) -> Figure:
        remarks = [self.basis(), self.interval_text] if self.whole else []
        return Figure(heading, percent(self.value), remarks)

    def plus(self, other: "Share") -> "Share":
        is_weighted = self.squares is not None and other.squares is not None
        squares = (self.squares or 0) + (other.squares or 0) if is_weighted else None
        return Share(self.part + other.part, self.whole + other.whole, squares)

    def chance_by_luck(self) -> float:
        """The exact sign test: the chance of so many heads, or more, from a fair coin."""
        tosses = round(self.effective_rows)
        tails = np.arange(1, tosses - round((self.value or 0) * tosses) + 1)
        log_ways = np.r_[0, np.cumsum(np.log((tosses - tails + 1) / tails))]
        return float(np.exp(log_ways - tosses * math.log(2)).sum())

    def __str__(self) -> str:
        return str(self.figure(""))


@dataclass(frozen=True, eq=False)
class GroupedRows:
    """Rows that come in groups, such as a patient's visits. They add up with `+`.

    A figure's design effect is how many of them tell as much about it as one unrelated row.
    """

    groups: Array  # a number that names each row's group; NaN for a row on its own
    weights: Array
    places: Array  # of each row in `cells`
    cells: Sequence[tuple[Any, Any]]  # a label, and what the rules gave

    @classmethod
    def of(
        cls,
        groups: Array,
        weights: Array | None,
        labels: tuple[Array, Sequence[Any]],
        given: tuple[Array, Sequence[Any]],
    ) -> Self:
        """`labels` and `given` each have the rows' codes, from 0, and what those stand for."""
        (label_codes, names), (codes, values) = labels, given
        pairs, places = np.unique(
            label_codes.astype(np.int64) * len(values) + codes, return_inverse=True
        )
        cells = [
            (names[pair // len(values)], values[pair % len(values)]) for pair in pairs.tolist()
        ]
        return cls(groups, np.ones(len(groups)) if weights is None else weights, places, cells)

    def __add__(self, other: "GroupedRows") -> "GroupedRows":
        return GroupedRows(
            np.r_[self.groups, other.groups],
            np.r_[self.weights, other.weights],
            np.r_[self.places, other.places + len(self.cells)],
            [*self.cells, *other.cells],
        )

    @cached_property
    def _codes(self) -> Array:
        return np.unique(self.groups, return_inverse=True, equal_nan=False)[1]

    def design_effect(self, values: Mapping[tuple[Any, Any], float]) -> float:
        """Of a mean over the rows of these cells: its variance by groups over that by rows."""
        own = np.array([values.get(cell, np.nan) for cell in self.cells], float)[self.places]
        is_counted = ~np.isnan(own) & (self.weights > 0)
        if not is_counted.any():
            return 1.0
        own, weights = own[is_counted], self.weights[is_counted]
        if np.ptp(own) == 0:  # such as a recall of 100%, which shows nothing of what goes together
            label = self.cells[self.places[is_counted.argmax()]][0]
            has_label = np.array([cell[0] == label for cell in self.cells])[self.places]
            effect = design_effect_by_class(self._codes, has_label, self.weights * is_counted)
        else:
            parts = weights * (own - np.average(own, weights=weights))
            by_group = np.bincount(self._codes[is_counted], parts)
            effect = float(by_group @ by_group / (parts @ parts))
        # With few groups, luck often gives less than 1, which must not narrow an interval.
        return max(round(effect, 9), 1.0)


def design_effect_by_class(groups: Array, has_class: Array, weights: Array) -> float:
    """For the rows that have weight, where it is not known how the rules will treat them.

    They are taken to be flagged together as much as they have the class together. So a patient's
    visits may count as one, while the patients of a hospital count nearly in full.
    """

    def over_pairs(values: Array) -> float:
        """The sum of the products of every two values in the same group."""
        return float(np.square(np.bincount(groups, values)).sum() - np.square(values).sum())

    if_all_alike = over_pairs(np.ones(len(groups))) * has_class.var()
    correlation = np.clip(over_pairs(has_class - has_class.mean()) / (if_all_alike or np.inf), 0, 1)
    return float(1 + correlation * over_pairs(weights) / (np.square(weights).sum() or 1))


@dataclass(frozen=True, repr=False, kw_only=True)
class Result(ABC):
    """Results add up with `+`, over batches or over the folds of a cross-validation."""

    with_needs: int = 0  # rows whose outcome an unknown input could change
    unlabelled: int = 0  # rows left out of every other figure
    unseen: Unseen = field(default_factory=Unseen)
    reading_notices: tuple[str, ...] = ()  # such as that a totals row was left out
    by: str | None = None  # the column whose values are the keys of `groups`
    groups: Mapping[str, Self] = field(default_factory=dict)

    @property
    @abstractmethod
    def rows(self) -> int: ...

    @abstractmethod
    def _own_sums(self, other: Self) -> dict[str, Any]: ...

    @abstractmethod
    def _own_dict(self) -> dict[str, Any]: ...

    @abstractmethod
    def _parts(self, full: bool) -> Iterator[str]: ...

    @abstractmethod
    def _group_cells(self, whole: Self) -> dict[str, str]:
        """Its figures, by heading, as one of the groups of the whole."""

    def __add__(self, other: Self) -> Self:
        groups = dict(self.groups)
        for name, found in other.groups.items():
            groups[name] = groups[name] + found if name in groups else found
        return replace(
            self,
            with_needs=self.with_needs + other.with_needs,
            unlabelled=self.unlabelled + other.unlabelled,
            unseen=self.unseen + other.unseen,
            reading_notices=tuple(dict.fromkeys(self.reading_notices + other.reading_notices)),
            groups=groups,
            **self._own_sums(other),
        )

    def notices(self) -> list[str]:
        left_out = f"left out: {counted(self.unlabelled, 'row')} with no label"
        notices = [*self.reading_notices, *self.unseen.notices()]
        return [*notices, left_out] if self.unlabelled else notices

    def to_dict(self) -> dict[str, Any]:
        groups = {name: found.to_dict() for name, found in self.groups.items()}
        return {
            **self._own_dict(),
            "with_needs": self.with_needs,
            "unlabelled": self.unlabelled,
            "unseen": self.unseen.to_dict(),
            "notices": self.notices(),
            **({} if self.by is None else {"by": self.by, "groups": groups}),
        }

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))

    def __str__(self) -> str:
        notes = "".join(f"\nnote: {printable(notice)}" for notice in self.notices())
        return f"{self.tables()}\n{notes}".rstrip()

    def tables(self, full: bool = False) -> str:
        """The report without its notices. In full, it has all the evidence on a score."""
        return "\n\n".join(filter(None, [*self._parts(full), self._group_table()]))

    def _needs_figures(self) -> Iterator[Figure]:
        if self.with_needs:
            rows = counted(self.with_needs, "row")
            yield Figure("With needs", f"{rows}, where an unknown input could change the outcome")

    def _group_table(self: Self) -> str:
        cells = {
            name: found._group_cells(self)
            for name, found in sorted(self.groups.items(), key=_in_order)
        }
        if not cells:
            return ""
        rows = [(name, f"{self.groups[name].rows:,}", *c.values()) for name, c in cells.items()]
        return text_table([(self.by, "rows", *next(iter(cells.values()))), *rows])


def _in_order(group: tuple[str, object]) -> tuple[float, str]:
    """Names that start with a number, such as `9` and `10-19`, go by that number."""
    number = re.match(r"-?[0-9]+(\.[0-9]+)?", group[0])
    return float(number[0] if number else "inf"), group[0]

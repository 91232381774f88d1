"""The rows of a table on which a predicate holds."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, assert_never

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.data.columns.distinct import code_type, each_column
from rulegen.data.encoded import MISSING, EncodedTable, as_number
from rulegen.engine.table.bitsets import Bits, all_rows, no_rows, pack_mask, union
from rulegen.engine.table.formulas import compute_column, compute_for_cuts
from rulegen.model.columns import Column
from rulegen.model.conditions import OPPOSITE, Condition, Value
from rulegen.model.formulas import Name
from rulegen.model.values import EXACT_INTEGERS, comparable
from rulegen.plan.lowering import predicate
from rulegen.plan.steps import (
    AllOf,
    Among,
    AnyOf,
    Atom,
    Bound,
    HasNeeds,
    IsMissing,
    Matches,
    Predicate,
    Relation,
    atoms,
)

_COMPARISONS = {
    "=": np.equal, "!=": np.not_equal, "<": np.less,
    "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
}  # fmt: skip
# Beyond this many values, one pass with a look-up beats a pass for each value.
_FEW_VALUES = 48
# Beyond this many limits, it pays to copy integers into a narrower type.
_FEW_LIMITS = 4
_LONG_WORDS, _BLOCK_WORDS = 2**11, 2**21


class Coverage:
    """Bitsets of a table's rows. Atoms are computed once, so never write to a result.

    Categories are looked up in the table's own columns: one table serves many rule sets.
    """

    def __init__(self, table: EncodedTable) -> None:
        self.table = table
        self.everything, self.nothing = all_rows(table.height), no_rows(table.height)
        self._atoms: dict[Atom, Bits] = {}
        self._known: dict[str, Bits] = {}
        self._at_most: dict[tuple[str, float], Bits] = {}
        self._codes: dict[str, dict[Value, int]] = {}
        self._spellings: dict[tuple[str, bool], pl.Series] = {}
        self._spare: list[Bits] = []

    def add_column(self, column: Column, values: NDArray[Any]) -> None:
        """Put in a column, such as a conclusion, before any test of it is asked for."""
        self.table = replace(
            self.table,
            columns={**self.table.columns, column.name: column},
            values={**self.table.values, column.name: values},
        )

    def compare_ahead(self, limits: Mapping[str, Sequence[float]]) -> None:
        """Do all of a column's comparisons while it is in the cache, on all cores."""
        each_column(
            lambda name: self._up_to(name, limits[name]), list(limits), self.table.height // 8
        )

    def add_needs(self, step: str, rows: Bits) -> None:
        self._atoms[HasNeeds(step)] = rows

    def rows(self, condition: Condition) -> Bits:
        """The rows on which a written condition is true."""
        return self.where(predicate(condition, self.table.columns))

    def where_each(self, predicates: Sequence[Predicate]) -> Bits:
        matrix = np.empty((len(predicates), len(self.nothing)), np.uint64)
        for held, bits in zip(predicates, matrix, strict=True):
            if self.where(held, bits) is not bits:
                bits[:] = self.where(held)
        return matrix

    def where(self, held: Predicate, scratch: Bits | None = None) -> Bits:
        """The result may be written in `scratch`."""
        if not isinstance(held, (AllOf, AnyOf)):
            bits = self._atoms.get(held)
            if bits is None:
                bits = self._atoms[held] = self._kept(self._passing(held))
            return bits
        if not held.parts:
            return self.everything if isinstance(held, AllOf) else self.nothing
        join = np.bitwise_and if isinstance(held, AllOf) else np.bitwise_or
        first, second, *others = map(self.where, held.parts)
        joined: Bits = join(first, second, scratch)
        for other in others:
            join(joined, other, joined)
        return joined

    def known(self, name: str) -> Bits:
        """The rows on which a comparison with this column is true or false."""
        if name not in self._known:
            values, column = self.table.values[name], self.table.columns[name]
            if not column.is_numeric:
                is_known = values != MISSING if column.kind == "text" else values >= 0
                self._known[name] = pack_mask(is_known)
            else:
                is_whole = values.dtype.kind == "i"
                self._known[name] = self.everything if is_whole else pack_mask(values == values)
        return self._known[name]

    def _kept(self, bits: Bits) -> Bits:
        """A long bitset moves into a large block, which the system hands out far more cheaply."""
        if len(bits) < _LONG_WORDS or (bits.base is not None and bits.base.ndim == 2):
            return bits
        try:
            kept = self._spare.pop()
        except IndexError:
            kept, *others = np.empty((_BLOCK_WORDS // len(bits) + 1, len(bits)), np.uint64)
            self._spare += others[::-1]
        kept[:] = bits
        return kept

    def _passing(self, atom: Atom) -> Bits:
        match atom:
            case Bound(name, op):
                below = self._up_to(name, [_most(atom)])[0]
                return below if op in ("<", "<=") else self.known(name) ^ below
            case Relation(op=op, or_unknown=True):
                opposite = replace(atom, op=OPPOSITE[op], or_unknown=False)
                return self.everything ^ self.where(opposite)
            case Relation():
                return self._related(atom)
            case Among(name, values, False):
                return self._among(name, values)
            case Among(name, values):
                return self.known(name) ^ self.where(Among(name, values))
            case Matches():
                return self._matches(atom)
            case IsMissing(name, negated):
                is_closed = self.table.columns[name].kind == "category"
                cells = self.table.values[name]
                present = pack_mask(cells != MISSING) if is_closed else self.known(name)
                return present if negated else self.everything ^ present
            case HasNeeds(name):
                return self.everything ^ self.known(name)
            case _:
                assert_never(atom)

    def _up_to(self, name: str, limits: Sequence[float]) -> list[Bits]:
        values = self.table.values[name]
        is_whole = values.dtype.kind == "i"
        if is_whole and len(limits) > _FEW_LIMITS:
            # Beyond the outermost limits all values compare alike, so one pass can narrow them.
            low, high = math.floor(min(limits)), math.floor(max(limits)) + 1
            if (reach := max(-low, high)) < min(2**31, np.iinfo(values.dtype).max):
                narrow = np.empty(len(values), code_type(reach))
                values = np.clip(values, low, high, out=narrow, casting="unsafe")
        for most in limits:
            if (name, most) not in self._at_most:
                # Against a float, NumPy would turn every integer into one.
                limit = math.floor(most) if is_whole and abs(most) < EXACT_INTEGERS else most
                self._at_most[name, most] = self._kept(pack_mask(values <= limit))
        return [self._at_most[name, most] for most in limits]

    def _related(self, atom: Relation) -> Bits:
        table, sides = self.table, (atom.left, atom.right)
        names = (side.name for side in sides if isinstance(side, Name))
        if texts := [name for name in names if not table.columns[name].is_numeric]:
            keys = (text and comparable(text, atom.ignores_case) for text in table.spellings)
            numbers: dict[str | None, int] = {}
            alike = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
            left, right = (alike.take(table.identities[name]) for name in texts)
            known = self.known(texts[0]) & self.known(texts[1])
            return pack_mask(_COMPARISONS[atom.op](left, right)) & known
        if isinstance(atom.right, float):
            left = compute_for_cuts(atom.left, table.values, table.height, [atom.right])
        else:
            left = compute_column(atom.left, table.values, table.height)
        right = compute_column(atom.right, table.values, table.height)
        if atom.op == "!=":  # which NumPy holds true of NaN
            return pack_mask((left < right) | (left > right))
        return pack_mask(_COMPARISONS[atom.op](left, right))

    def _matches(self, atom: Matches) -> Bits:
        """Each different text is searched once."""
        codes, spellings = self.table.spelt_out(atom.name)
        key, text = (atom.name, atom.ignores_case), atom.text
        if key not in self._spellings:
            texts = [t and t.casefold() for t in spellings] if atom.ignores_case else spellings
            self._spellings[key] = pl.Series(texts, dtype=pl.String)
        search = self._spellings[key].str
        searches: dict[str, Callable[[str], pl.Series]] = {
            "STARTS WITH": search.starts_with,
            "ENDS WITH": search.ends_with,
            "CONTAINS": partial(search.contains, literal=True),
        }
        found = searches[atom.op](text.casefold() if atom.ignores_case else text)
        return pack_mask((found != atom.negated).fill_null(False).to_numpy().take(codes))

    def _among(self, name: str, values: Collection[Value]) -> Bits:
        cells, column = self.table.values[name], self.table.columns[name]
        if 1 < len(values) <= _FEW_VALUES:
            return union((self.where(Among(name, (v,))) for v in values), self.table.height)
        if column.is_numeric:
            return pack_mask(
                np.isin(cells, [as_number(v) for v in values if not isinstance(v, str)])
            )
        if name not in self._codes:
            self._codes[name] = {category: code for code, category in enumerate(column.categories)}
        codes = [self._codes[name][value] for value in values if value in self._codes[name]]
        if len(codes) == 1:
            return pack_mask(cells == codes[0])
        is_listed = np.zeros(len(column.categories) + 2, np.bool_)  # OTHER, MISSING index the end
        is_listed[codes] = True
        return pack_mask(is_listed.take(cells))


def limits_in(predicates: Iterable[Predicate]) -> dict[str, list[float]]:
    """What `compare_ahead` takes."""
    limits: dict[str, set[float]] = {}
    for atom in (atom for held in predicates for atom in atoms(held)):
        if isinstance(atom, Bound):
            limits.setdefault(atom.name, set()).add(_most(atom))
    return {name: list(found) for name, found in limits.items()}


def _most(bound: Bound) -> float:
    """Every bound follows from `value <= most`."""
    assert not isinstance(bound.limit, str)
    number = as_number(bound.limit)
    return number if bound.op in ("<=", ">") else math.nextafter(number, -math.inf)

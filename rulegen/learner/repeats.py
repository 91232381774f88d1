"""Telling how many observations a table holds, where its rows repeat.

Rows repeat by nature if there are few ways to fill one. If there are many, a repeated row is a
copy, as oversampling or a careless join makes, and is no further evidence.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulegen.learner import tuning
from rulegen.support.arrays import Array

_LABEL_BITS = 16


class Repeats(NamedTuple):
    original: Array | None = None  # if rows were copied: which distinct row each is, from 0
    observations: Array | None = None  # how many each row stands for, unless that is 1

    @property
    def are_counts(self) -> bool:
        """Whether the table is one of frequencies, no part of which is a sample of the rest."""
        return self.original is None and self.observations is not None


def find_repeats(columns: Sequence[Array], labels: Array, weights: Array | None) -> Repeats:
    keys = _keys(columns, len(labels))
    pairs = np.sort(keys | labels)
    is_twin = pairs[1:] == pairs[:-1]
    twins = np.bincount(pairs[1:][is_twin] % (1 << _LABEL_BITS), minlength=labels.max() + 1)
    n_clashes = np.count_nonzero(np.diff(pairs >> _LABEL_BITS) == 0) - twins.sum()
    if weights is not None and not twins.any() and n_clashes > tuning.CLASH_SHARE * len(labels):
        # A row for each combination and class is a frequency table.
        return Repeats(
            None, None if (weights % 1).any() else weights / np.gcd.reduce(_whole(weights))
        )
    is_few = (twins <= tuning.COPY_SHARE * np.bincount(labels)).all()
    if is_few or n_clashes > tuning.CLASH_SHARE * twins.sum():
        return Repeats()
    _, firsts, group = np.unique(keys, return_index=True, return_inverse=True)
    if _repeat_by_nature([values[firsts] for values in columns], len(labels) - len(firsts)):
        return Repeats()
    # By class, or one row with very many copies would pass for the noise of the whole table.
    return Repeats(group, 1 - twins[labels] / np.bincount(labels)[labels])


def _whole(weights: Array) -> Array:
    return np.minimum(weights, 1 << 53).astype(np.int64)


def _keys(columns: Sequence[Array], n_rows: int) -> Array:
    """A hash of each row, with room below it for a label."""
    keys = np.zeros(n_rows, np.int64)
    for values in columns:
        keys += values.view(np.int64) if values.dtype == np.float64 else values
        keys ^= keys >> 29
        keys *= -0x40A7B892E31B1A47
    return keys & -(1 << _LABEL_BITS)


def _repeat_by_nature(distinct: Sequence[Array], n_repeats: int) -> bool:
    """Whether cells would often agree by chance, or many rows agree in all cells but one."""
    chance = n_rows = len(distinct[0])
    for values in distinct:
        counts = np.unique(values[:: n_rows // tuning.PILOT_ROWS + 1], return_counts=True)[1]
        if (chance := chance * np.square(counts / counts.sum()).sum()) <= tuning.CHANCE_TWINS:
            break
    else:
        return True
    near = []
    for place in range(0, len(distinct), len(distinct) // 3 or 1):
        keys = np.sort(_keys([*distinct[:place], *distinct[place + 1 :]], n_rows))
        near.append(np.count_nonzero(keys[1:] == keys[:-1]))
    return bool(np.median(near) > tuning.NEAR_TWINS * n_repeats)

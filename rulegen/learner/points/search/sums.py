"""Sums over the rows that rules cover, as population counts.

A number for each row is held one bit at a time (O'Neil and Quass, "Improved Query Performance
with Variant Indexes", 1997), so its sum over a bitset takes one count for each of its bits.
"""

from typing import NamedTuple

import numpy as np

from rulegen.learner.bits import at, lowest_bit, popcount
from rulegen.learner.tree.candidates import Candidates
from rulegen.learner.tree.covers import narrow
from rulegen.support.arrays import Array
from rulegen.support.jit import inner, kernel


class Sliced(NamedTuple):
    """Each row's number is `least` plus `unit` times the whole number that its bits spell."""

    bits: Array  # int64[bits, words], the lowest first
    unit: float
    least: float


def sliced(values: Array, n_bits: int, dither: Array) -> Sliced:
    """`dither` holds a share from 0 to 1 for each row, so that roundings cancel in a sum."""
    least, most = float(values.min()), float(values.max())
    n_bits = n_bits if most > least else 0
    unit = (most - least) / ((1 << n_bits) - 1) if n_bits else 0.0
    bits = np.zeros((n_bits, -(-len(values) // 64) * 8), np.uint8)
    if n_bits:
        levels = ((values - least) / unit + dither).astype(np.uint8)
        places = (1 << np.arange(n_bits, dtype=np.uint8))[:, None]
        bits[:, : -(-len(values) // 8)] = np.packbits(levels & places, axis=1, bitorder="little")
    return Sliced(bits.view(np.int64), unit, least)


@inner
def sum_over(one: Array, other: Array, values: Sliced) -> float:
    """The sum over the rows that are in both bitsets."""
    rows = levels = 0
    for word in range(len(one)):
        rows += popcount(one[word] & other[word])
    for place in range(len(values.bits) if rows else 0):
        bits, count = values.bits[place], 0
        for word in range(len(one)):
            count += popcount(one[word] & other[word] & bits[word])
        levels += count << place
    return rows * values.least + levels * values.unit


def row_counts(covers: Array) -> Array:
    counts: Array = np.bitwise_count(covers.view(np.uint64)).sum(axis=1)
    return counts


def sums_over(covers: Array, values: Sliced) -> Array:
    sums = np.empty(len(covers))
    _sum_each(covers, values, sums)
    return sums


@kernel
def _sum_each(covers: Array, values: Sliced, sums: Array) -> None:
    for rule in range(len(covers)):
        sums[rule] = sum_over(covers[rule], covers[rule], values)


def dense_covers(rules: Candidates, cells: Array, used: Array) -> Array:
    """int64[rules, words]: the rows of each rule. `cells` and `used` are as for `narrow`."""
    passing = np.empty((len(rules.tests), len(used)), np.int64)
    covers = np.empty((len(rules.members), len(used)), np.int64)
    is_done = np.zeros(len(rules.tests), np.bool_)
    _cover(rules, cells, used, np.arange(len(used), dtype=np.int32), is_done, passing, covers)
    return covers


@kernel
def _cover(
    rules: Candidates,
    cells: Array,
    used: Array,
    places: Array,
    is_done: Array,
    passing: Array,
    covers: Array,
) -> None:
    for rule in range(len(covers)):
        cover = covers[rule]
        for word in range(len(used)):
            cover[word] = used[word]
        for test in rules.members[rule]:
            if test < 0:
                break
            passed = passing[test]
            if not is_done[test]:
                narrow(rules.tests[test], cells, places, used, len(used), passed)
                is_done[test] = True
            for word in range(len(used)):
                cover[word] &= passed[word]


@kernel
def add_points(covers: Array, points: Array, scores: Array) -> None:
    """Add each rule's points to the scores of its rows."""
    for word in range(covers.shape[1]):
        for rule in range(len(points)):
            bits = covers[rule, word]
            while bits:
                scores[at(64 * word + lowest_bit(bits))] += points[rule]
                bits &= bits - 1

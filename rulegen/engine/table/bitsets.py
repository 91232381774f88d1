"""Sets of rows as bitsets: row `i` is bit `i % 64` of word `i // 64`, and spare bits are zero."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bits: TypeAlias = NDArray[np.uint64]  # one bitset, or a matrix with one in each row

_WAY_BITS = 20


def no_rows(height: int) -> Bits:
    return np.zeros(-(-height // 64), np.uint64)


def all_rows(height: int) -> Bits:
    bits = ~no_rows(height)
    bits[-1:] >>= -height % 64
    return bits


def union(bitsets: Iterable[Bits], height: int) -> Bits:
    rows = no_rows(height)
    for bits in bitsets:
        rows |= bits
    return rows


def pack_mask(mask: NDArray[np.bool_]) -> Bits:
    octets = np.packbits(mask, bitorder="little")
    if len(octets) % 8 == 0:
        return octets.view(np.uint64)
    bits = no_rows(len(mask))
    bits.view(np.uint8)[: len(octets)] = octets
    return bits


def unpack_mask(bits: Bits, height: int) -> NDArray[np.bool_]:
    return np.unpackbits(bits.view(np.uint8), count=height, bitorder="little").view(np.bool_)


def count(bits: Bits) -> Any:
    """The size of a bitset, or of each row in a matrix of them."""
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)


def first_holding(bitsets: Bits | Sequence[Bits], height: int) -> NDArray[Any]:
    """For each row, the index of the first bitset that holds it, else their number. Unsigned."""
    # The index is how many bitsets leave the row open. Counting up in Gray code flips one digit
    # at each step, so every bitset costs one XOR into the bitset of that digit.
    digits = [no_rows(height) for _ in range(len(bitsets).bit_length())]
    still_open = ~no_rows(height)
    for step, rows in enumerate(bitsets, 1):
        still_open &= ~rows
        digits[(step & -step).bit_length() - 1] ^= still_open
    index = np.zeros(height, np.min_scalar_type(len(bitsets)))
    binary_digit = no_rows(height)
    for gray_digit in reversed(digits):
        binary_digit ^= gray_digit
        index += index
        index += unpack_mask(binary_digit, height).view(np.uint8)
    return index


def keep_first(bitsets: Bits, limit: int) -> None:
    """Leave each row in only the first `limit` of the bitsets that hold it, in place."""
    if limit < len(bitsets):
        held_over = np.zeros_like(bitsets[:limit])  # [k]: the rows held more than k times so far
        for rows in bitsets:
            rows &= ~held_over[-1]
            held_over[1:] |= held_over[:-1] & rows
            held_over[0] |= rows


def combinations(bitsets: Bits, height: int) -> tuple[NDArray[np.bool_], NDArray[Any]]:
    """The different ways in which rows belong to the bitsets, [way, bitset], and each row's way."""
    members, ways = np.zeros((1, 0), np.bool_), np.zeros(height, np.uint32)
    while (done := members.shape[1]) < len(bitsets):
        # So many bitsets at once that a table of every way that they could split stays small.
        group = bitsets[done : done + min(max(_WAY_BITS - len(members).bit_length(), 1), 8)]
        digits = np.zeros(height, np.uint8)
        for bits in group:
            digits += digits
            digits += unpack_mask(bits, height).view(np.uint8)
        split = (ways.astype(np.intp) << len(group)) + digits
        is_found = np.zeros(len(members) << len(group), np.bool_)
        is_found[split] = True
        found = np.flatnonzero(is_found)
        added = (found[:, None] >> np.arange(len(group))[::-1] & 1).astype(np.bool_)
        members = np.hstack([members[found >> len(group)], added])
        ways = (np.cumsum(is_found, dtype=np.uint32) - 1).take(split)
    return members, ways

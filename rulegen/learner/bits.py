"""Machine operations on 64-bit words, for use inside kernels."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic

from rulegen.support.arrays import Array
from rulegen.support.jit import inner

# Numba turns a mix of signed and unsigned 64-bit integers into floats, so all words are signed.
# It also compiles a function anew for each width and each literal that it is called with.
integer: Callable[[Any], int] = cast(Any, np.int64)


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), build


@intrinsic
def _lowest_bit(_: Any, word: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.int64), build


@intrinsic
def _bytes_between(_: Any, array: Any, start: Any, low: Any, high: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = ir.VectorType(ir.IntType(8), 64)

        def in_every_lane(value: Any) -> Any:
            byte = builder.trunc(value, ir.IntType(8))
            first = builder.insert_element(ir.Constant(lanes, None), byte, ir.IntType(32)(0))
            zeros = ir.Constant(ir.VectorType(ir.IntType(32), 64), None)
            return builder.shuffle_vector(first, first, zeros)

        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        place = builder.bitcast(builder.gep(data, [args[1]]), lanes.as_pointer())
        above_low = builder.sub(builder.load(place, align=1), in_every_lane(args[2]))
        reach = in_every_lane(builder.sub(args[3], args[2]))
        return builder.bitcast(builder.icmp_unsigned("<=", above_low, reach), ir.IntType(64))

    return types.int64(array, types.int64, types.int64, types.int64), build


popcount: Any = _popcount
lowest_bit: Any = _lowest_bit  # its position; 64 if there is none
# Bit i says whether low <= array.flat[start + i] <= high: 64 bytes in a few vector instructions.
bytes_between: Any = _bytes_between
# An index that is known not to be negative, which spares Numba's test for that.
at: Any = np.uint64


@inner
def scramble(word: int) -> int:
    """The SplitMix64 mixing function (Steele, Lea and Flood, 2014)."""
    word = (word ^ ((word >> 30) & 0x3FFFFFFFF)) * -0x40A7B892E31B1A47
    word = (word ^ ((word >> 27) & 0x1FFFFFFFFF)) * -0x6B2FB644ECCEEE15
    return word ^ ((word >> 31) & 0x1FFFFFFFF)


@inner
def random_share(state: Array) -> float:
    """The next number in [0, 1) from the one-word generator `state`."""
    state[0] += -0x61C8864680B583EB
    return (scramble(state[0]) & 0x1FFFFFFFFFFFFF) / 9007199254740992.0


@inner
def has_bit(words: Array, position: int) -> int:
    bit: int = (words[at(position >> 6)] >> (position & 63)) & 1
    return bit


@inner
def set_range(words: Array, start: int, stop: int) -> None:
    """Make `words` hold exactly the bits from `start` up to `stop`."""
    for index in range(len(words)):
        low, high = max(start - 64 * index, 0), min(stop - 64 * index, 64)
        words[index] = (-1 << low) & ~(-2 << (high - 1)) if low < high else 0


@inner
def next_bit(words: Array, position: int, flip: int) -> int:
    """The first set bit from `position` on (with flip -1, the first clear one), or the end."""
    while position < 64 * len(words):
        rest = (words[at(position >> 6)] ^ flip) >> (position & 63)
        if rest:
            return int(position + lowest_bit(rest))
        position = (position | 63) + 1
    return position

"""Sets of rows as words of bits, so that conditions and rules combine 64 rows at a time."""

from typing import Any, TypeAlias

import numpy as np
from numba import boolean
from numba.extending import intrinsic
from numpy.typing import NDArray

from rulewood.arrays import Flags, Floats, Ints
from rulewood.jit import inner, kernel

Bits: TypeAlias = Ints
Codes: TypeAlias = NDArray[np.int32]

# The linear congruential generator of Knuth's MMIX, of which only the upper half is used.
MULTIPLIER, INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
HALF = np.uint64(32)


def packed(flags: Flags) -> Bits:
    octets = np.zeros(-(-len(flags) // 64) * 8, np.uint8)
    octets[: -(-len(flags) // 8)] = np.packbits(flags, bitorder="little")
    return octets.view("<i8")


def rows_in(bits: Bits) -> Ints:
    """
    >>> rows_in(packed(np.array([True, False, True]))).tolist()
    [0, 2]
    """
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool))


def _lowest_bit(context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(boolean, False))

    return word(word), emit


def _bit_count(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


# The processor has an instruction for each.
lowest_bit = intrinsic(_lowest_bit)
bit_count = intrinsic(_bit_count)


@inner
def weight_in(word: int, index: int, weights: Floats) -> float:
    """The weight of the rows in one word of a set. Without weights, their number."""
    if not len(weights):
        return float(bit_count(word))
    total = 0.0
    while word:
        total += weights[(index << 6) + lowest_bit(word)]
        word &= word - 1
    return total


@kernel
def weight_of(bits: Bits, weights: Floats) -> float:
    total = 0.0
    for index in range(len(bits)):
        total += weight_in(bits[index], index, weights)
    return total


@inner
def failures(passing: Bits, index: int) -> tuple[int, int]:
    """In one word, the rows that are absent from one or more of some sets, and from two or more.

    The last set is of the rows to consider, so to be absent from it counts twice.
    """
    once, twice = 0, ~passing[-1, index]
    for test in range(len(passing) - 1):
        twice |= once & ~passing[test, index]
        once |= ~passing[test, index]
    return once, twice


@kernel
def draw(bits: Bits, parts: int, seed: int, drawn: Bits) -> None:
    """Add to `drawn` one row, at random, of every run of so many in a set."""
    state, turn, chosen = np.uint64(seed), 0, 0
    for index in range(len(bits)):
        word, own = bits[index], 0
        while word:
            if turn == 0:
                state = state * MULTIPLIER + INCREMENT
                turn, chosen = parts, int(((state >> HALF) * np.uint64(parts)) >> HALF)
            turn -= 1
            own |= word & -word & -(turn == chosen)
            word &= word - 1
        drawn[index] |= own

"""Operations on bit sets: integers in which bit t represents square t, or line t."""

from collections.abc import Callable

import numpy as np
from numba import types

from fourinarow_env.runtime.jit import inlined, intrinsic
from fourinarow_env.runtime.rng import to_unit_interval


@intrinsic
def _popcount(typing_context: object, integer_type: types.Integer) -> tuple[object, Callable[..., object]]:
    """Emit LLVM's `ctpop` instruction for one integer."""
    signature = integer_type(integer_type)
    return signature, lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@inlined
def count_bits(bit_set: int) -> int:
    """Return the number of set bits in `bit_set`."""
    return _popcount(bit_set)


@inlined
def find_lowest_bit(bit_set: int) -> int:
    """Return the index of the lowest set bit of a non-empty `bit_set`."""
    return count_bits(~bit_set & (bit_set - 1))


@inlined
def find_nth_bit(bit_set: int, rank: int) -> int:
    """Return the index of the set bit of `bit_set` that has `rank` set bits below it."""
    for _ in range(rank):
        bit_set &= bit_set - 1
    return find_lowest_bit(bit_set)


@inlined
def sample_square(squares: int, random_bits: np.uint64) -> int:
    """Return a uniformly distributed element of the non-empty bit set `squares`, determined by `random_bits`."""
    rank = int(to_unit_interval(random_bits) * count_bits(squares))
    return find_nth_bit(squares, rank)

"""The kernel that evaluates observed moves at many parameter points.

With the observed square's embedding subtracted from each other legal square's, a move's probability is
`1 / (1 + sum(exp(relative logits)))`. The matrix product, the exponential and the sum are fused, so that the logits
never leave the registers. A vector's lanes are points, and a block of four rows by two vectors fills the registers.
"""

import math

import numpy as np

from fourinarow_env.runtime.array_types import Float32s, Ints
from fourinarow_env.runtime.jit import inlined, kernel
from fourinarow_env.runtime.simd import LANE_COUNT, Vector, load, multiply_add, reinterpret, store, where

POINTS_PER_BLOCK = 2 * LANE_COUNT
ROWS_PER_BLOCK = 4

_MAX_EXPONENT = 86  # of 2, in magnitude; keeps the odds and their sums within the normal range of single precision
_LOG2_E = math.log2(math.e)
_ROUNDING_OFFSET = 1.5 * 2**23  # adding it rounds a float32 to an integer, which is then in the low bits
_EXPONENT_BIAS = 127
_MANTISSA_SIZE = 2**23
# The Taylor series of 2 ** x, from the highest power. Its relative error is below 4e-6 for |x| <= 1 / 2.
_EXP2_COEFFICIENTS = tuple(math.log(2) ** power / math.factorial(power) for power in range(5, -1, -1))


@kernel
def fill_probabilities(
    rows: Float32s,
    row_starts: Ints,
    unit_indices: Ints,
    point_embeddings: Float32s,
    lapse_rates: Float32s,
    probabilities: Float32s,
) -> None:
    """Compute the probabilities of N observed moves, each at B blocks of its unit's points.

    Args:
        rows: `[R, K]` embeddings of the alternative squares, less that of the observed square. `ROWS_PER_BLOCK` rows
            of padding follow them.
        row_starts: `[N + 1]` index of each move's first alternative.
        unit_indices: `[N]` unit of each move.
        point_embeddings: `[U, B, K, POINTS_PER_BLOCK]` embeddings of the points.
        lapse_rates: `[U, B, POINTS_PER_BLOCK]` probabilities of a uniformly random move.
        probabilities: `[N, B, POINTS_PER_BLOCK]` output buffer.
    """
    one = np.float32(1)
    for move_index, unit_index in enumerate(unit_indices):
        start = row_starts[move_index]
        stop = row_starts[move_index + 1]
        uniform_probability = one / np.float32(stop - start + 1)
        for block_index in range(probabilities.shape[1]):
            outputs = probabilities[move_index, block_index]
            for point_index in range(POINTS_PER_BLOCK):
                outputs[point_index] = one
            for row in range(start, stop, ROWS_PER_BLOCK):
                _add_odds(rows[row:], stop - row, point_embeddings[unit_index, block_index], outputs)
            for point_index in range(POINTS_PER_BLOCK):
                lapse_rate = lapse_rates[unit_index, block_index, point_index]
                outputs[point_index] = (one - lapse_rate) / outputs[point_index] + lapse_rate * uniform_probability


@inlined
def _add_odds(rows: Float32s, row_count: int, points: Float32s, totals: Float32s) -> None:
    """Add `exp(row @ points)` to `totals`, for the first `min(row_count, ROWS_PER_BLOCK)` of `rows`."""
    # numba keeps only named values in registers, so the eight accumulators are written out.
    low_0 = low_1 = low_2 = low_3 = high_0 = high_1 = high_2 = high_3 = load(totals, 0) * 0
    for channel in range(len(points)):
        low_points = load(points, channel * POINTS_PER_BLOCK)
        high_points = load(points, channel * POINTS_PER_BLOCK + LANE_COUNT)
        low_0 = multiply_add(low_points, rows[0, channel], low_0)
        high_0 = multiply_add(high_points, rows[0, channel], high_0)
        low_1 = multiply_add(low_points, rows[1, channel], low_1)
        high_1 = multiply_add(high_points, rows[1, channel], high_1)
        low_2 = multiply_add(low_points, rows[2, channel], low_2)
        high_2 = multiply_add(high_points, rows[2, channel], high_2)
        low_3 = multiply_add(low_points, rows[3, channel], low_3)
        high_3 = multiply_add(high_points, rows[3, channel], high_3)
    _add_exponentials(low_0, high_0, totals)
    if row_count > 1:
        _add_exponentials(low_1, high_1, totals)
    if row_count > 2:
        _add_exponentials(low_2, high_2, totals)
    if row_count > 3:
        _add_exponentials(low_3, high_3, totals)


@inlined
def _add_exponentials(low_logits: Vector, high_logits: Vector, totals: Float32s) -> None:
    store(totals, 0, load(totals, 0) + _compute_exponentials(low_logits))
    store(totals, LANE_COUNT, load(totals, LANE_COUNT) + _compute_exponentials(high_logits))


@inlined
def _compute_exponentials(logits: Vector) -> Vector:
    """Return `exp(logits)`, as an integer power of 2 times a polynomial of the remainder."""
    exponents = logits * _LOG2_E
    exponents = where(exponents < _MAX_EXPONENT, exponents, _MAX_EXPONENT)
    exponents = where(exponents >= -_MAX_EXPONENT, exponents, -_MAX_EXPONENT)
    shifted_integers = exponents + _ROUNDING_OFFSET
    remainders = multiply_add(shifted_integers + -_ROUNDING_OFFSET, -1, exponents)
    fractions = multiply_add(remainders, _EXP2_COEFFICIENTS[0], _EXP2_COEFFICIENTS[1])
    for coefficient in _EXP2_COEFFICIENTS[2:]:
        fractions = multiply_add(fractions, remainders, coefficient)
    return fractions * reinterpret((reinterpret(shifted_integers) + _EXPONENT_BIAS) * _MANTISSA_SIZE)

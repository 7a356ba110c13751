"""Sets of lines, represented as the bits of one integer.

Each direction has a separate bit range, indexed by the first square of the line, so that a few shifts convert a set
of lines into the bitboard of their squares.

The stone counts of all lines are bit-sliced: `count_bit0` is the set of lines whose count has bit 0 set (1 or 3
stones), and `count_bit1` is the set of lines whose count has bit 1 set (2 or 3 stones).
"""

import numpy as np

from fourinarow_env import rules
from fourinarow_env.rules import COLUMN_COUNT, FULL_BOARD, LINE_LENGTH, LINES, SQUARE_COUNT
from fourinarow_env.rules.bitboards import count_bits
from fourinarow_env.runtime.jit import inlined

_SET_BIT_COUNT = 64
_TOP_ROW_MASK = (1 << COLUMN_COUNT) - 1

# Stride between the squares of a line -> bit index of the line with that stride that starts on square 0.
_BIT_OFFSETS = {
    1: 0,
    COLUMN_COUNT: SQUARE_COUNT,
    COLUMN_COUNT + 1: SQUARE_COUNT + COLUMN_COUNT,
    COLUMN_COUNT - 1: SQUARE_COUNT + 2 * COLUMN_COUNT,
}
# For the vertical and the two diagonal directions: the bit offset, and the bitboard of a line that starts on square 0.
_NON_HORIZONTAL_DIRECTIONS = tuple(
    (bit_offset, sum(1 << (index * stride) for index in range(LINE_LENGTH)))
    for stride, bit_offset in _BIT_OFFSETS.items()
    if stride > 1
)
# The bit index of each row of `LINES`.
_BIT_INDICES = np.array([_BIT_OFFSETS[second - first] + first for first, second, _, _ in LINES.tolist()])

ALL_LINES = int((1 << _BIT_INDICES).sum())
# Square -> set of the lines that contain it.
LINES_OF_SQUARE = np.array(
    [(1 << _BIT_INDICES[np.any(square == LINES, axis=1)]).sum() for square in range(SQUARE_COUNT)]
)
# Bit index of a line -> bitboard of its squares.
SQUARES_OF_LINE = np.zeros(_SET_BIT_COUNT, np.int64)
SQUARES_OF_LINE[_BIT_INDICES] = rules.SQUARES_OF_LINE


@inlined
def get_line_squares(lines: int) -> int:
    """Return the bitboard of the squares that belong to any line in the set `lines`."""
    squares = lines & FULL_BOARD
    squares |= squares << 1
    squares |= squares << 2
    for bit_offset, line_pattern in _NON_HORIZONTAL_DIRECTIONS:
        first_squares = (lines >> bit_offset) & _TOP_ROW_MASK
        squares |= first_squares * line_pattern  # lines of one direction are disjoint, so the product has no carries
    return squares


@inlined
def get_crossing_squares(lines: int) -> int:
    """Return the bitboard of the squares on which two lines of the set `lines` with different directions meet."""
    covered_squares = get_line_squares(lines & FULL_BOARD)
    crossing_squares = 0
    for bit_offset, _ in _NON_HORIZONTAL_DIRECTIONS:
        direction_squares = get_line_squares(lines & (_TOP_ROW_MASK << bit_offset))
        crossing_squares |= covered_squares & direction_squares
        covered_squares |= direction_squares
    return crossing_squares


@inlined
def compute_potential(lines: int, count_bit0: int, count_bit1: int) -> int:
    """Sum `2 ** stone_count` over the set `lines`, given the bit-sliced counts `count_bit0` and `count_bit1`."""
    bit0_lines = lines & count_bit0
    bit1_lines = lines & count_bit1
    # 2 ** (b0 + 2 * b1) = (1 + b0) * (1 + 3 * b1)
    return (
        count_bits(lines) + count_bits(bit0_lines) + 3 * (count_bits(bit1_lines) + count_bits(bit0_lines & bit1_lines))
    )

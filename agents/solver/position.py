"""A position in the decision problem "can the attacker force a win?", and its static analysis.

The defender succeeds by drawing or by winning. An extra stone is never a disadvantage, so passing never helps, and
squares that belong to no live line can be ignored. A line is live for a side if that side can still complete it.
"""

from typing import Annotated

import numpy as np

from agents.solver.lines import (
    ALL_LINES,
    LINES_OF_SQUARE,
    SQUARES_OF_LINE,
    compute_potential,
    get_crossing_squares,
    get_line_squares,
)
from fourinarow_env import rules
from fourinarow_env.rules import FULL_BOARD, SQUARE_COUNT
from fourinarow_env.rules.bitboards import count_bits, find_lowest_bit
from fourinarow_env.runtime.array_types import Ints
from fourinarow_env.runtime.jit import inlined

# The two sides, which also identify the side that succeeds in a result.
ATTACKER, DEFENDER, UNDECIDED = range(3)
NO_MOVE_LIMIT = 31  # a value of `Position.move_limit` that is never decremented
COMPLETE_LINE_POTENTIAL = 16  # see `blocking.py`


class Position:
    """A kernel record of a position. Arrays are indexed by side, and `lines.py` defines the sets of lines."""

    stones: Annotated[Ints, np.int64, 2]
    live_lines: Annotated[Ints, np.int64, 2]
    count_bit0: Annotated[int, np.int64]  # lines with 1 or 3 stones; undefined for a line that is live for neither side
    count_bit1: Annotated[int, np.int64]  # lines with 2 or 3 stones; likewise
    mover: Annotated[int, np.uint8]
    move_limit: Annotated[int, np.int8]  # the attacker must win within this number of its moves


@inlined
def apply_move(position: Position, square: int) -> None:
    """Update `position` in place with the mover's stone on `square`."""
    lines = LINES_OF_SQUARE[square]
    mover = position.mover
    position.stones[mover] |= 1 << square
    position.live_lines[mover ^ 1] &= ~lines
    position.count_bit1 ^= position.count_bit0 & lines
    position.count_bit0 ^= lines
    is_counted_move = mover == ATTACKER and position.move_limit != NO_MOVE_LIMIT
    position.move_limit -= is_counted_move
    position.mover = mover ^ 1


@inlined
def initialise_position(
    position: Position, attacker_stones: int, defender_stones: int, mover: int, move_limit: int
) -> None:
    """Overwrite every field of a position.

    Args:
        position: The record to overwrite.
        attacker_stones: The attacker's bitboard.
        defender_stones: The defender's bitboard.
        mover: ATTACKER or DEFENDER.
        move_limit: The number of its moves within which the attacker must win, or NO_MOVE_LIMIT.
    """
    for side in range(2):
        position.stones[side] = 0
        position.live_lines[side] = ALL_LINES
    position.count_bit0 = 0
    position.count_bit1 = 0
    remaining_stones = attacker_stones | defender_stones
    while remaining_stones:
        square = find_lowest_bit(remaining_stones)
        position.mover = (defender_stones >> square) & 1
        apply_move(position, square)
        remaining_stones &= remaining_stones - 1
    position.mover = mover
    position.move_limit = move_limit


@inlined
def get_empty_squares(position: Position) -> int:
    """Return the bitboard of the empty squares of `position`."""
    return rules.get_empty_squares(position.stones[ATTACKER], position.stones[DEFENDER])


@inlined
def compute_side_potential(position: Position, side: int) -> int:
    """Return the Erdős-Selfridge potential of the live lines of `side` in `position`."""
    return compute_potential(position.live_lines[side], position.count_bit0, position.count_bit1)


@inlined
def _get_two_stone_lines(position: Position, side: int) -> int:
    """Return the set of the live lines of `side` in `position` that have two stones."""
    return position.live_lines[side] & position.count_bit1 & ~position.count_bit0


@inlined
def _get_three_stone_lines(position: Position, side: int) -> int:
    """Return the set of the live lines of `side` in `position` that have three stones."""
    return position.live_lines[side] & position.count_bit1 & position.count_bit0


@inlined
def _find_fork_defences(position: Position, side: int) -> int:
    """Return the squares of `position` that prevent every fork by `side`, or FULL_BOARD if it has no fork.

    A fork is a move that creates two or more winning squares.
    """
    lines = _get_two_stone_lines(position, side)
    empty_squares = get_empty_squares(position)
    defences = FULL_BOARD
    has_multiple_lines = (lines & (lines - 1)) != 0
    candidates = get_line_squares(lines) & empty_squares if has_multiple_lines else 0
    while candidates:
        square = find_lowest_bit(candidates)
        # The move itself, and the winning squares that it creates.
        fork_squares = get_line_squares(lines & LINES_OF_SQUARE[square]) & empty_squares
        winning_square_count = count_bits(fork_squares) - 1
        if winning_square_count > 1:
            defences &= fork_squares if winning_square_count == 2 else 1 << square
        candidates &= candidates - 1
    return defences


@inlined
def _get_result_within_limit(position: Position, side: int, move_count: int) -> int:
    """Return the side that succeeds in `position` if `side` needs `move_count` more moves to win."""
    return side if position.move_limit >= move_count else DEFENDER


@inlined
def apply_forced_moves(position: Position) -> int:
    """Play all forced replies in `position`, in place. Return the side that provably succeeds, or UNDECIDED."""
    while True:
        mover = position.mover
        if _get_three_stone_lines(position, mover):
            return _get_result_within_limit(position, mover, 1)
        threats = get_line_squares(_get_three_stone_lines(position, mover ^ 1)) & get_empty_squares(position)
        if not threats:
            break
        if threats & (threats - 1):  # two or more threats cannot be blocked
            return _get_result_within_limit(position, mover ^ 1, 1)
        apply_move(position, find_lowest_bit(threats))
    if _find_fork_defences(position, mover) != FULL_BOARD:
        return _get_result_within_limit(position, mover, 2)
    return evaluate_quiet_position(position)


@inlined
def evaluate_quiet_position(position: Position) -> int:
    """Return DEFENDER or UNDECIDED for a `position` with no three-stone line and no fork by the mover.

    The attacker needs enough moves and enough potential (see `blocking.py`).
    """
    if position.mover == ATTACKER:
        min_move_count = 3
        min_potential = COMPLETE_LINE_POTENTIAL // 2  # its next move at most doubles the potential
    else:
        min_move_count = 2
        min_potential = COMPLETE_LINE_POTENTIAL
    if position.move_limit >= min_move_count and compute_side_potential(position, ATTACKER) >= min_potential:
        return UNDECIDED
    return DEFENDER


@inlined
def get_forcing_moves(position: Position) -> int:
    """Return a bitboard whose empty squares are the moves that give the mover of `position` a three-stone line."""
    return get_line_squares(_get_two_stone_lines(position, position.mover))


@inlined
def get_undominated_moves(position: Position) -> int:
    """Return a bitboard that contains an optimal move, for a `position` that `apply_forced_moves` left undecided.

    Each move is forcing, or prevents every fork by the opponent. A square is dominated by any other square that belongs
    to all of its live lines.
    """
    live_lines = position.live_lines[ATTACKER] | position.live_lines[DEFENDER]
    undominated_squares = get_empty_squares(position) & get_line_squares(live_lines)
    fork_defences = _find_fork_defences(position, position.mover ^ 1)
    moves = undominated_squares & (fork_defences | get_forcing_moves(position))
    remaining_moves = moves & ~get_crossing_squares(live_lines)  # two crossing lines share only one square
    while remaining_moves:
        square = find_lowest_bit(remaining_moves)
        dominators = undominated_squares & ~(1 << square)
        lines = LINES_OF_SQUARE[square] & live_lines
        while lines and dominators:
            dominators &= SQUARES_OF_LINE[find_lowest_bit(lines)]
            lines &= lines - 1
        if dominators:
            undominated_squares &= ~(1 << square)
        remaining_moves &= remaining_moves - 1
    return moves & undominated_squares


@inlined
def get_position_key(position: Position) -> tuple[int, int]:
    """Return the transposition table key of `position`. It is an exact encoding, not a hash, and is never zero.

    Positions that differ only on squares outside all live lines have the same key.
    """
    dead_squares = FULL_BOARD & ~get_line_squares(position.live_lines[ATTACKER] | position.live_lines[DEFENDER])
    limit_and_mover = 2 * np.int64(position.move_limit) + position.mover
    first_word = position.stones[ATTACKER] | dead_squares | (limit_and_mover << SQUARE_COUNT)
    second_word = position.stones[DEFENDER] | dead_squares
    return first_word, second_word

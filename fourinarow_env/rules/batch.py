"""The rules applied to a batch of boards. Only `legal_mask` validates its argument."""

import numpy as np

from fourinarow_env.rules.core import FULL_BOARD, SQUARE_COUNT, apply_move
from fourinarow_env.rules.legality import get_board_error
from fourinarow_env.runtime.array_types import Boards, BoardsLike, Bools, Ints, Squares
from fourinarow_env.runtime.errors import InputError, validate_integer_array
from fourinarow_env.runtime.jit import kernel


def legal_mask(boards: BoardsLike) -> Bools:
    """Mark the empty squares of each board.

    Args:
        boards: `[N, 2]` bitboards, or a list of `Board`.

    Returns:
        bool `[N, 36]`, True where the square is empty.

    Raises:
        InputError: The shape or type is wrong, or a board has stones outside the 36 squares.
    """
    array = validate_integer_array("boards", boards, np.int64, (len(np.atleast_1d(boards)), 2))
    occupied = array[:, 0] | array[:, 1]
    if np.bitwise_or.reduce(occupied) & ~FULL_BOARD:
        row = np.flatnonzero(occupied & ~FULL_BOARD)[0]
        raise InputError(f"boards[{row}]: {get_board_error(*array[row].tolist())}")
    occupied_bytes = occupied.astype("<i8").view(np.uint8).reshape(-1, 8)
    return np.logical_not(np.unpackbits(occupied_bytes, axis=1, count=SQUARE_COUNT, bitorder="little"))


def count_stones(boards: Boards) -> Ints:
    """Return the `[N]` numbers of stones of either colour on `[N, 2]` `boards`."""
    return np.bitwise_count(boards[:, 0] | boards[:, 1]).astype(np.int64)


def count_legal_moves(boards: Boards) -> Ints:
    """Return the `[N]` numbers of empty squares on `[N, 2]` `boards`."""
    return SQUARE_COUNT - count_stones(boards)


def get_colours_to_move(boards: Boards) -> Ints:
    """Return the `[N]` colours, BLACK or WHITE, that move next on `[N, 2]` `boards`."""
    return count_stones(boards) % 2


def apply_moves(boards: Boards, moves: Squares) -> Ints:
    """Make one move on each board.

    Args:
        boards: `[N, 2]` bitboards, modified in place. A row whose move is illegal is unchanged.
        moves: `[N]` squares.

    Returns:
        `[N]` game statuses after the moves, with ILLEGAL for each rejected move.
    """
    statuses = np.empty(len(boards), np.int64)
    _apply_moves(boards, np.ascontiguousarray(moves, np.int64), statuses)
    return statuses


@kernel
def _apply_moves(boards: Boards, moves: Squares, statuses: Ints) -> None:
    """Call `apply_move` on each row.

    Args:
        boards: `[N, 2]` bitboards, modified in place.
        moves: `[N]` squares.
        statuses: `[N]` output buffer for the game statuses.
    """
    for row in range(len(boards)):
        statuses[row] = apply_move(boards[row], moves[row])

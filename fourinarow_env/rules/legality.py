"""Validation of boards and moves. Kernels check no bounds, so user input passes through here first."""

import numpy as np
from numpy.typing import ArrayLike

from fourinarow_env.rules.bitboards import count_bits
from fourinarow_env.rules.core import FULL_BOARD, IN_PLAY, SQUARE_COUNT, get_game_status, is_legal
from fourinarow_env.runtime.array_types import Boards, BoardsLike, Ints, Seeds, Squares
from fourinarow_env.runtime.errors import InputError, validate_integer_array
from fourinarow_env.runtime.jit import inlined, kernel

NO_ROW = -1

_PLAYABLE, _OFF_BOARD, _OVERLAP, _UNBALANCED, _FINISHED = range(5)


@inlined
def _classify_board(black: int, white: int) -> int:
    """Return `_PLAYABLE`, or the code of the first error in the bitboards `black` and `white`."""
    if (black | white) & ~FULL_BOARD:
        return _OFF_BOARD
    if black & white:
        return _OVERLAP
    if not 0 <= count_bits(black) - count_bits(white) <= 1:
        return _UNBALANCED
    return _PLAYABLE if get_game_status(black, white) == IN_PLAY else _FINISHED


@kernel
def _find_unplayable_row(boards: Boards) -> int:
    """Return the first row of `[N, 2]` `boards` that is impossible or terminal, or NO_ROW."""
    for row in range(len(boards)):
        if _classify_board(boards[row, 0], boards[row, 1]) != _PLAYABLE:
            return row
    return NO_ROW


@kernel
def find_next_illegal_row(boards: Boards, moves: Squares, start: int) -> int:
    """Find a row whose board is unplayable or whose move is illegal.

    Args:
        boards: `[N, 2]` bitboards.
        moves: `[N]` squares.
        start: The first row to examine.

    Returns:
        The first such row from `start` on, or NO_ROW.
    """
    for row in range(start, len(boards)):
        black = boards[row, 0]
        white = boards[row, 1]
        if _classify_board(black, white) != _PLAYABLE or not is_legal(black, white, moves[row]):
            return row
    return NO_ROW


def find_illegal_rows(boards: Boards, moves: Squares) -> Ints:
    """Return every row in which `[N, 2]` `boards` is unplayable or `[N]` `moves` is illegal."""
    illegal_rows = []
    row = find_next_illegal_row(boards, moves, 0)
    while row != NO_ROW:
        illegal_rows.append(row)
        row = find_next_illegal_row(boards, moves, row + 1)
    return np.array(illegal_rows, np.int64)


def get_board_error(black: int, white: int) -> str | None:
    """Return why no move is possible given the bitboards `black` and `white`, or None if one is."""
    black = int(black)
    white = int(white)
    exceeds_int64 = (black | white) >> 63
    error_code = _OFF_BOARD if exceeds_int64 else _classify_board(black, white)
    if error_code == _OFF_BOARD:
        return f"impossible board: it has stones outside squares 0 to {SQUARE_COUNT - 1}"
    if error_code == _OVERLAP:
        return f"impossible board: both colours are on square {(black & white).bit_length() - 1}"
    if error_code == _UNBALANCED:
        return (
            f"impossible board: {black.bit_count()} black and {white.bit_count()} white stones "
            "(Black moves first, so has as many as White or one more)"
        )
    if error_code == _FINISHED:
        return "the game is already over on this board"
    return None


def get_move_error(black: int, white: int, square: int) -> str | None:
    """Return why `square` cannot be played given the bitboards `black` and `white`, or None if it can."""
    if board_error := get_board_error(black, white):
        return board_error
    if not 0 <= square < SQUARE_COUNT:
        return f"illegal move: {square} is not a square from 0 to {SQUARE_COUNT - 1}"
    if not is_legal(black, white, square):
        return f"illegal move: square {square} is occupied"
    return None


def validate_boards(boards: BoardsLike) -> Boards:
    """Validate that a move is possible on every board.

    Args:
        boards: `[N, 2]` bitboards.

    Returns:
        `boards` as a contiguous int64 array.

    Raises:
        InputError: The shape or type is wrong, or a board is impossible or terminal.
    """
    array = validate_integer_array("boards", boards, np.int64, (len(boards), 2))
    row = _find_unplayable_row(array)
    if row != NO_ROW:
        raise InputError(f"boards[{row}]: {get_board_error(*array[row].tolist())}")
    return array


def validate_squares(name: str, squares: ArrayLike, count: int) -> Squares:
    """Return the argument `name` as int64 `[count]`, or raise `InputError` unless `squares` are all on the board."""
    array = validate_integer_array(name, squares, np.int64, (count,))
    if count and not 0 <= array.min() <= array.max() < SQUARE_COUNT:
        raise InputError(
            f"{name} must be squares from 0 to {SQUARE_COUNT - 1}, got values from {array.min()} to {array.max()}"
        )
    return array


def validate_moves(name: str, boards: Boards, moves: ArrayLike) -> Squares:
    """Validate that each move is legal on its board.

    Args:
        name: Parameter name of `moves`, for the error message.
        boards: int64 `[N, 2]` bitboards.
        moves: `[N]` squares.

    Returns:
        `moves` as a contiguous int64 array.

    Raises:
        InputError: The shape or type is wrong, or a move is illegal.
    """
    squares = validate_integer_array(name, moves, np.int64, (len(boards),))
    row = find_next_illegal_row(boards, squares, 0)
    if row != NO_ROW:
        black, white = boards[row].tolist()
        raise InputError(f"{name}[{row}]: {get_move_error(black, white, int(squares[row]))}")
    return squares


def validate_batch(boards: BoardsLike, seeds: ArrayLike) -> tuple[Boards, Seeds]:
    """Validate the arguments of `Policy.sample`.

    Args:
        boards: `[N, 2]` bitboards.
        seeds: `[N]` integers.

    Returns:
        `boards` as a contiguous int64 array, and `seeds` as a contiguous uint64 array.

    Raises:
        InputError: A shape or type is wrong, or a board is impossible or terminal.
    """
    return validate_boards(boards), validate_integer_array("seeds", seeds, np.uint64, (len(boards),))

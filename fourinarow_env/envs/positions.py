"""Parsing and sampling the positions from which an environment's games start."""

from collections.abc import Sequence
from numbers import Integral, Number
from typing import Any

import numpy as np

from fourinarow_env.board import Board
from fourinarow_env.rules.legality import get_board_error, validate_boards
from fourinarow_env.runtime.array_types import Boards, Ints
from fourinarow_env.runtime.errors import InputError
from fourinarow_env.runtime.jit import inlined
from fourinarow_env.runtime.rng import to_unit_interval

Position = Board | tuple[int, int] | str
Positions = Position | Sequence[Position] | Boards

EMPTY_POSITION = (0, 0)


def parse_positions(positions: Positions) -> Boards:
    """Convert one position or several to bitboards.

    Args:
        positions: A `Board`, a pair of bitboards, a diagram for `Board.from_text`, a list of those, or `[P, 2]`
            bitboards.

    Returns:
        A new `[P, 2]` array, with P at least 1.

    Raises:
        InputError: A position is malformed, impossible or terminal.
    """
    if isinstance(positions, np.ndarray) and positions.ndim == 2 and len(positions):
        return validate_boards(positions).copy()
    if isinstance(positions, list | tuple) and positions and not isinstance(positions[0], Number):
        return np.array([_parse_position(item, f"position[{index}]") for index, item in enumerate(positions)], np.int64)
    return np.array([_parse_position(positions, "position")], np.int64)


@inlined
def copy_start_board(start_boards: Boards, random_bits: np.uint64, board: Ints) -> None:
    """Overwrite the `[2]` `board` with one of `[P, 2]` `start_boards`, which `random_bits` selects uniformly."""
    index = int(to_unit_interval(random_bits) * len(start_boards))
    board[0] = start_boards[index, 0]
    board[1] = start_boards[index, 1]


def _parse_position(position: Any, name: str) -> Board:
    if isinstance(position, str):
        board = Board.from_text(position)
    elif np.shape(position) == (2,) and all(isinstance(bitboard, Integral) for bitboard in position):
        board = Board(*map(int, position))
    else:
        raise InputError(f"{name} must be a Board, a (black, white) pair of bitboards or text, not {position!r}")
    if board_error := get_board_error(*board):
        raise InputError(f"{name}: {board_error}")
    return board

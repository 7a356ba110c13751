"""The moves that preserve a board's game-theoretic value."""

import functools

import numpy as np

from agents.solver.opening_values import MAX_OPENING_STONE_COUNT, load_opening_values
from agents.solver.search import Solver
from agents.solver.values import map_boards, solve_moves
from fourinarow_env import Board
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.rules.symmetry import SYMMETRY_PERMUTATIONS, find_distinct_boards, find_symmetries
from fourinarow_env.runtime.array_types import Boards, Bools


def find_optimal_moves(boards: Boards) -> Bools:
    """Return the `[N, 36]` mask of the moves that preserve the value of each of the validated `[N, 2]` `boards`."""
    unique_boards, inverse_indices = find_distinct_boards(boards)
    unique_bitboards = map_boards(unique_boards, lambda board, _: _find_canonical_moves(board), progress=False)
    bitboards = np.array(unique_bitboards, np.int64)[inverse_indices]
    is_canonical = find_symmetries(boards, unique_boards[inverse_indices])
    canonical_squares = SYMMETRY_PERMUTATIONS[is_canonical.argmax(axis=1)]
    return ((bitboards[:, None] >> canonical_squares) & 1).astype(bool)


@functools.lru_cache(maxsize=1 << 17)  # a fit evaluates the same boards repeatedly, and an early board takes seconds
def _find_canonical_moves(board: Board) -> int:
    """Return the bitboard of the moves that preserve the value of the canonical `board`."""
    stone_count = SQUARE_COUNT - len(board.legal_moves)
    if stone_count < MAX_OPENING_STONE_COUNT:  # every successor's value is packaged
        [move_values] = solve_moves([board], progress=False)
        squares = np.flatnonzero(move_values == np.nanmax(move_values)).tolist()
    else:
        solver = Solver(*board)
        result = load_opening_values().get(board) or solver.solve()
        squares = [square for square in board.legal_moves if solver.achieves_value(square, result.value)]
    return sum(1 << square for square in squares)

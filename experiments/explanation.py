"""Solving one board: its game-theoretic value, its optimal moves and a principal variation."""

import dataclasses

import numpy as np

import agents
from fourinarow_env import Board, choose_move, use_threads
from fourinarow_env.runtime.array_types import Floats

__all__ = ["Explanation", "explain"]

_WIN_VALUE = 1.0


@dataclasses.dataclass(frozen=True, eq=False)
class Explanation:
    """The result of `explain`.

    Attributes:
        value: The value for the player to move: 1, 0 or -1, or NaN if it is unknown.
        move_values: `[36]` value of each move. NaN for an occupied square, and where the value is unknown.
        best_moves: The moves that are proven to achieve `value`.
        line: The remaining moves if both sides play as the agent `perfect`. Empty if `value` is unknown.
    """

    value: float
    move_values: Floats
    best_moves: list[int]
    line: list[int]


def explain(
    board: Board, max_nodes: int | None = None, *, jobs: int | None = None, progress: bool = True
) -> Explanation:
    """Solve every legal move of a board.

    Args:
        board: The position to solve.
        max_nodes: The solver's node budget for each move. By default, there is no limit.
        jobs: The maximum number of threads. By default, every core is used.
        progress: Whether to show a progress bar.

    Returns:
        The values, the optimal moves and a principal variation.
    """
    with use_threads(jobs):
        move_values = agents.solve_moves([board], max_nodes, progress=progress)[0]
    # One proven win determines the value, even if other moves are unsolved. Otherwise a NaN propagates.
    value = _WIN_VALUE if _WIN_VALUE in move_values else float(move_values[board.legal_moves].max())
    best_moves = np.flatnonzero(move_values == value).tolist()
    line = [] if np.isnan(value) else _compute_principal_variation(board)
    return Explanation(value, move_values, best_moves, line)


def _compute_principal_variation(board: Board) -> list[int]:
    policy = agents.Perfect()
    moves = []
    while not board.is_over:
        move = choose_move(policy, board, rng=0)
        moves.append(move)
        board = board.play(move)
    return moves

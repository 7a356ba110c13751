"""The exact length of a forced win."""

import threading

import numpy as np

from agents.solver.search import Solver, validate_node_budget
from agents.solver.values import map_boards
from fourinarow_env import Board
from fourinarow_env.rules.legality import validate_boards
from fourinarow_env.runtime.array_types import BoardsLike, Floats
from fourinarow_env.runtime.errors import validate_integer


def solve_win_lengths(
    boards: BoardsLike, max_length: int, max_nodes: int | None = None, *, progress: bool = True
) -> Floats:
    """Count the moves that the player to move needs to force a win.

    Args:
        boards: `[N, 2]` bitboards, or a sequence of `Board`.
        max_length: The largest count to test. The cost rises steeply with it.
        max_nodes: The maximum number of search nodes per board, or None for no limit.
        progress: Whether to show a progress bar.

    Returns:
        `[N]` counts of that player's own moves, including the last. A count is infinite if there is no forced win
        within `max_length` moves, and NaN if `max_nodes` is insufficient.

    Raises:
        InputError: A board is invalid or terminal, or a limit is not a positive integer.
    """
    node_budget = validate_node_budget(max_nodes)
    max_length = validate_integer("max_length", max_length)

    def solve_board(board: Board, stop_event: threading.Event) -> float:
        return Solver(*board, node_budget, stop_event).find_win_length(max_length)

    return np.array(map_boards(validate_boards(boards), solve_board, progress), float)

"""The table of opening values: the solver's result on every board with few stones."""

import threading

import numpy as np

from agents.solver.opening_values import MAX_OPENING_STONE_COUNT, OpeningValue
from agents.solver.search import Solver
from agents.solver.values import map_boards
from experiments.devtools.assets.book import list_canonical_boards
from fourinarow_env import Board

_EMPTY_BOARD = Board()


def build_opening_values(
    start: Board = _EMPTY_BOARD, plies: int = MAX_OPENING_STONE_COUNT, progress: bool = True
) -> dict[Board, OpeningValue]:
    """Solve all boards near `start` by search, without reading the packaged table.

    Args:
        start: The root board.
        plies: Every board within this many moves of `start` is solved.
        progress: Whether to show a progress bar.

    Returns:
        The result by canonical board.
    """

    def solve_board(board: Board, stop_event: threading.Event) -> OpeningValue:
        solver = Solver(*board, stop_event=stop_event)
        value = solver.solve().value
        return OpeningValue(value, solver.node_count)

    boards = list_canonical_boards(start, plies)
    results = map_boards(np.array(boards), solve_board, progress)
    return dict(zip(boards, results, strict=True))

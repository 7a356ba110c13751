"""Game-theoretic values of batches of boards."""

import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from agents.solver.opening_values import load_opening_values
from agents.solver.search import Solver, validate_node_budget
from fourinarow_env import Board
from fourinarow_env.rules import DRAWN, IN_PLAY, SQUARE_COUNT, apply_moves, legal_mask
from fourinarow_env.rules.legality import validate_boards, validate_moves
from fourinarow_env.rules.symmetry import find_distinct_boards
from fourinarow_env.runtime.array_types import Boards, BoardsLike, Floats
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.threads import map_in_threads


def solve(boards: BoardsLike, max_nodes: int | None = None, *, progress: bool = True) -> Floats:
    """Compute the game-theoretic value of each board for the player to move.

    Args:
        boards: `[N, 2]` bitboards, or a sequence of `Board`.
        max_nodes: The maximum number of search nodes per board, or None for no limit.
        progress: Whether to show a progress bar.

    Returns:
        `[N]` values: 1 for a forced win, -1 for a forced loss, 0 for a draw, and NaN if `max_nodes` is insufficient.

    Raises:
        InputError: A board is invalid or terminal, or `max_nodes` is not a positive integer.
    """
    node_budget = validate_node_budget(max_nodes)
    unique_boards, inverse_indices = find_distinct_boards(validate_boards(boards))
    opening_values = load_opening_values()

    def solve_board(board: Board, stop_event: threading.Event) -> float:
        if board in opening_values:
            return opening_values[board].get_value(node_budget)
        return Solver(*board, node_budget, stop_event).solve().value

    values = map_boards(unique_boards, solve_board, progress)
    return np.array(values, float)[inverse_indices]


def solve_moves(boards: BoardsLike, max_nodes: int | None = None, *, progress: bool = True) -> Floats:
    """Compute the game-theoretic value of every legal move for the player who makes it.

    Args:
        boards: `[N, 2]` bitboards, or a sequence of `Board`.
        max_nodes: The maximum number of search nodes per move, or None for no limit.
        progress: Whether to show a progress bar.

    Returns:
        `[N, 36]` values of 1, 0 or -1. The value is NaN on an occupied square and if `max_nodes` is insufficient.

    Raises:
        InputError: A board is invalid or terminal, or `max_nodes` is not a positive integer.
    """
    boards = validate_boards(boards)
    rows, squares = np.nonzero(legal_mask(boards))
    values = np.full((len(boards), SQUARE_COUNT), np.nan)
    values[rows, squares] = solve_played(boards[rows], squares, max_nodes, progress=progress)
    return values


def solve_played(
    boards: BoardsLike, moves: ArrayLike, max_nodes: int | None = None, *, progress: bool = True
) -> Floats:
    """Compute the game-theoretic value of one move per board for the player who makes it.

    Args:
        boards: `[N, 2]` bitboards, or a sequence of `Board`.
        moves: `[N]` squares.
        max_nodes: The maximum number of search nodes per move, or None for no limit.
        progress: Whether to show a progress bar.

    Returns:
        `[N]` values of 1, 0 or -1, or NaN if `max_nodes` is insufficient.

    Raises:
        InputError: A board is invalid or terminal, a move is illegal, or `max_nodes` is not a positive integer.
    """
    next_boards = validate_boards(boards).copy()
    squares = validate_moves("moves", next_boards, moves)
    statuses = apply_moves(next_boards, squares)
    values = (statuses != DRAWN).astype(float)  # a move that ends the game either wins or draws
    is_in_play = statuses == IN_PLAY
    opponent_values = solve(next_boards[is_in_play], max_nodes, progress=progress)
    values[is_in_play] = 0 - opponent_values  # unary minus would give -0.0 for a draw
    return values


def map_boards[Result](
    boards: Boards, function: Callable[[Board, threading.Event], Result], progress: bool
) -> list[Result]:
    """Apply a function to each board, in parallel threads.

    Args:
        boards: `[N, 2]` bitboards.
        function: Called with a board and a stop event. The event is set after an interrupt or an exception in any
            thread, and the function should then return early.
        progress: Whether to show a progress bar.

    Returns:
        The results, in the order of `boards`.
    """
    stop_event = threading.Event()

    def process_row(row: int) -> Result:
        try:
            result = function(Board(*boards[row].tolist()), stop_event)
            on_progress(1)
        except BaseException:
            stop_event.set()  # `map_in_threads` waits for the running calls before it propagates the exception
            raise
        return result

    show_progress = progress and len(boards) > 1
    with track_progress("Solving", len(boards), show_progress) as on_progress:
        try:
            return map_in_threads(process_row, range(len(boards)))
        finally:
            stop_event.set()

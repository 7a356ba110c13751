"""The opening book: the best move on every board that `perfect` can reach and that is expensive to solve."""

import threading

import numpy as np

from agents.solver.search import Solver
from agents.solver.values import map_boards
from fourinarow_env import Board
from fourinarow_env.rules.symmetry import canonicalise_boards
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.log import logger

_EMPTY_BOARD = Board()
# About 0.1 s. This leaves a margin, because a board can need more nodes than its predecessor, which is not in the book.
_DEFAULT_NODE_THRESHOLD = 60_000


def build_book(
    start: Board = _EMPTY_BOARD, plies: int = 2, node_threshold: int = _DEFAULT_NODE_THRESHOLD, progress: bool = True
) -> dict[Board, int]:
    """Solve all boards near `start`, and then all replies to the book's moves until no board is expensive.

    Args:
        start: The root board.
        plies: Every board within this many moves of `start` is solved.
        node_threshold: A board is added to the book if solving it takes more nodes than this.
        progress: Whether to show progress.

    Returns:
        The best move by canonical board.

    Raises:
        InputError: `node_threshold` is not a positive integer.
    """
    validate_integer("node_threshold", node_threshold)

    def find_book_move(board: Board, stop_event: threading.Event) -> int | None:
        solver = Solver(*board, stop_event=stop_event)
        solve_result = solver.solve()
        return solver.find_best_move(solve_result) if solver.node_count > node_threshold else None

    frontier = set(list_canonical_boards(start, plies))
    book: dict[Board, int] = {}
    visited: set[Board] = set()
    while frontier:
        new_boards = sorted(_canonicalise_set(frontier) - visited)
        visited.update(new_boards)
        moves = map_boards(np.array(new_boards), find_book_move, progress)
        new_entries = {board: move for board, move in zip(new_boards, moves, strict=True) if move is not None}
        book.update(new_entries)
        if progress:
            logger.info(f"Added {len(new_entries):,} of {len(new_boards):,} boards to the book")
        frontier = {reply for board, move in new_entries.items() for reply in _list_successors(board.play(move))}
    return book


def list_canonical_boards(start: Board, plies: int) -> list[Board]:
    """Return the distinct canonical forms of the non-terminal boards within `plies` moves of `start`, sorted."""
    boards = {start}
    for _ in range(plies):
        boards = {start, *(successor for board in boards for successor in _list_successors(board))}
    return sorted(_canonicalise_set(boards))


def _canonicalise_set(boards: set[Board]) -> set[Board]:
    canonical_boards = canonicalise_boards(np.array(list(boards)))
    return set(map(Board._make, canonical_boards.tolist()))


def _list_successors(board: Board) -> list[Board]:
    """Return the non-terminal boards one move after `board`."""
    return [successor for successor in map(board.play, board.legal_moves) if not successor.is_over]

"""The JSON representation of a board."""

from fourinarow_env import Board
from fourinarow_env.rules import LINES


def serialize_board(board: Board, last_move: int | None = None) -> dict[str, object]:
    """Convert a board to the object that the pages render.

    Args:
        board: The position.
        last_move: The square to highlight as the most recent move.

    Returns:
        `marks` ("X", "O" or "." per square), `last`, `line` (the squares of any four in a row), `over` and `winner`.
    """
    winning_squares: set[int] = set()
    for bitboard in board:
        is_complete_line = (bitboard >> LINES & 1).all(axis=1)
        winning_squares.update(LINES[is_complete_line].ravel().tolist())
    return {
        "marks": "".join(str(board).split()),
        "last": last_move,
        "line": sorted(winning_squares),
        "over": board.is_over,
        "winner": board.winner,
    }

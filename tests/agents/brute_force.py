"""Exhaustive minimax: the test oracle for the solver and the search agents."""

import functools

from fourinarow_env import Board, play_games

IMMEDIATE_WIN_SCORE = 99

LINE_BITBOARDS = [
    sum(1 << (9 * (row + index * row_step) + column + index * column_step) for index in range(4))
    for row in range(4)
    for column in range(9)
    for row_step, column_step in ((0, 1), (1, 0), (1, 1), (1, -1))
    if row + 3 * row_step < 4 and 0 <= column + 3 * column_step < 9
]
# Square -> bitboards of the lines that contain it.
LINES_OF_SQUARE = [[line for line in LINE_BITBOARDS if (line >> square) & 1] for square in range(36)]


def get_mover_and_opponent_stones(board):
    """Return the bitboards of the player to move on `board` and of the opponent."""
    black, white = board
    return (black, white) if board.to_move == 0 else (white, black)


def compute_move_scores(board, horizon=36):
    """Score each legal move on `board` by a search of `horizon` plies.

    The score is `100 - plies` for a forced win, `plies - 100` for a forced loss, and otherwise 0.
    """
    mover_stones, opponent_stones = get_mover_and_opponent_stones(board)
    depth = min(horizon, len(board.legal_moves))
    return {square: _score_move(mover_stones, opponent_stones, square, depth) for square in board.legal_moves}


def _is_winning_move(stones, square):
    stones_after_move = stones | (1 << square)
    return any(stones_after_move & line == line for line in LINES_OF_SQUARE[square])


def _score_move(mover_stones, opponent_stones, square, depth):
    if _is_winning_move(mover_stones, square):
        return IMMEDIATE_WIN_SCORE
    score = -_score_position(opponent_stones, mover_stones | (1 << square), depth - 1)
    if score == 0:
        return 0
    return score - 1 if score > 0 else score + 1  # the result is one ply further away


@functools.lru_cache(maxsize=1 << 20)
def _score_position(mover_stones, opponent_stones, depth):
    occupied_squares = mover_stones | opponent_stones
    empty_squares = [square for square in range(36) if not (occupied_squares >> square) & 1]
    if not depth or not empty_squares:
        return 0
    if any(_is_winning_move(mover_stones, square) for square in empty_squares):
        return IMMEDIATE_WIN_SCORE
    return max(_score_move(mover_stones, opponent_stones, square, depth) for square in empty_squares)


def sample_positions(policy, game_count, empty_count, seed=0):
    """Return the non-terminal boards with `empty_count` empty squares from `game_count` games of `policy`."""
    games = play_games(policy, policy, game_count, seed)
    ply = 36 - empty_count
    is_in_play = games.moves[:, ply] >= 0
    return [Board(*board) for board in games.positions()[is_in_play, ply].tolist()]

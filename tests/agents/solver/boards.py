"""Boards from the opening, the middle game and the endgame, shared by the solver tests."""

import numpy as np

import agents
from fourinarow_env import as_policy
from tests.agents.brute_force import LINES_OF_SQUARE, get_mover_and_opponent_stones, sample_positions


@as_policy
def avoid_threes(board, rng):
    """Avoid making a live three if possible, so that late boards still have live lines and non-trivial values."""
    mover_stones, opponent_stones = get_mover_and_opponent_stones(board)

    def is_quiet_move(square):
        return all(line & opponent_stones or (line & mover_stones).bit_count() < 2 for line in LINES_OF_SQUARE[square])

    quiet_moves = [square for square in board.legal_moves if is_quiet_move(square)]
    return rng.choice(quiet_moves or board.legal_moves)


LATE_BOARDS = [
    *sample_positions(avoid_threes, game_count=150, empty_count=10),
    *sample_positions(agents.Random(), game_count=400, empty_count=7),
    *sample_positions(avoid_threes, game_count=9, empty_count=1),
]
MIDDLE_BOARDS = sample_positions(avoid_threes, game_count=16, empty_count=15, seed=1)
EARLY_BOARDS = np.array(sample_positions(agents.Cognitive(), game_count=40, empty_count=28))

import numpy as np
import pytest

import agents
from agents.mcts.playouts import run_random_playout
from fourinarow_env import make_seeds
from tests.agents.brute_force import sample_positions
from tests.agents.mcts.reference_uct import get_relative_stones, is_winning_move, list_empty_squares


def compute_expected_score(mover_stones, opponent_stones):
    """Return the exact mean score of the player to move when both players move uniformly at random."""
    scores = []
    for square in list_empty_squares(mover_stones, opponent_stones):
        if is_winning_move(mover_stones, square):
            scores.append(1)
        else:
            scores.append(1 - compute_expected_score(opponent_stones, mover_stones | 1 << square))
    return sum(scores) / len(scores) if scores else 0.5


def test_random_playout_mean_equals_exact_expectation():
    move_bits = np.empty(36, np.int64)
    for board in sample_positions(agents.Random(), 100, 7)[:3]:
        stones = get_relative_stones(board)
        scores = [run_random_playout(*stones, key, move_bits) for key in make_seeds(0, 20_000)]
        standard_error = np.std(scores) / 141  # the square root of 20,000
        assert np.mean(scores) == pytest.approx(compute_expected_score(*stones), abs=4 * standard_error + 1e-9)

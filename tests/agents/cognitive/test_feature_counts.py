"""The feature counts, against the kernel's heuristic."""

import numpy as np
import pytest

import agents
from agents.cognitive import compute_heuristic_values, count_features
from fourinarow_env import Board
from tests.helpers import generate_random_positions


def test_weighted_counts_sum_to_the_heuristic_value():
    model = agents.Cognitive(w_center=0.7, w_connected=1.3, w_unconnected=0.4, w_three=3.1, passive_scale=0.6)
    boards = generate_random_positions(20)
    counts = count_features(boards)
    values = model.w_center * (counts.mover_center - counts.opponent_center)
    for kind in ("connected", "unconnected", "three"):
        values += getattr(model, f"w_{kind}") * (counts[f"mover_{kind}"] - 0.6 * counts[f"opponent_{kind}"])
    np.testing.assert_allclose(values, compute_heuristic_values(model, boards), atol=0.01)


def test_counts_are_those_of_the_player_to_move():
    counts = count_features([Board.from_moves([0, 35, 1])]).iloc[0]
    assert (counts.opponent_connected, counts.mover_connected) == (1, 0)
    assert counts.mover_center == pytest.approx(1 / np.hypot(4, 1.5))

"""Boards and random weights shared by the network tests."""

import numpy as np

from agents.network.weights import compute_array_shapes
from fourinarow_env import Board
from tests.helpers import generate_random_positions, get_drawn_game_moves

NEARLY_FULL_BOARDS = [Board.from_moves(get_drawn_game_moves()[:move_count]) for move_count in (33, 34, 35)]
BOARDS = np.concatenate([generate_random_positions(15), NEARLY_FULL_BOARDS])


def make_random_arrays(channel_count=8, round_count=1, **shape_options):
    """Return seeded normal arrays, by array name, for `shapes(channel_count, round_count, **shape_options)`."""
    rng = np.random.default_rng(0)
    array_shapes = compute_array_shapes(channel_count, round_count, **shape_options)
    arrays = {name: rng.normal(size=shape) for name, shape in array_shapes.items()}
    arrays["mixers"] /= channel_count
    return arrays

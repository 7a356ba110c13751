import numpy as np
import pytest

from agents import Random
from experiments.openings import MAX_OPENING_LENGTH, play_random_openings
from fourinarow_env import play_games


@pytest.mark.parametrize("length", [0, 1, MAX_OPENING_LENGTH])
def test_random_openings_are_prefixes_of_random_games(length):
    openings = play_random_openings(200, length, seed=3)
    games = play_games(Random(), Random(), 200, seed=3)

    np.testing.assert_array_equal(openings.moves[:, :length], games.moves[:, :length])
    assert (openings.moves[:, length:] == -1).all()

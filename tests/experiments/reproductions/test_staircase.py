import numpy as np
import pytest

import fitting
from experiments import analysis
from experiments.reproductions.staircase import compute_levels, infer_opponent_levels, rate_by_staircase
from fitting.data import reconstruct_games
from fourinarow_env.rules import BLACK, DRAWN, IN_PLAY, WHITE


@pytest.fixture(scope="module")
def games_with_opponents(human_data):
    return fitting.read_dataset(human_data / "site/games-gen.csv")


@pytest.mark.parametrize(
    ("colour", "winners", "expected_levels"),
    [
        (BLACK, [BLACK, DRAWN, WHITE, IN_PLAY, BLACK], [3, 4, 4, 3, 3]),
        (WHITE, [WHITE, DRAWN, BLACK, BLACK], [3, 4, 5, 4]),
        (BLACK, [WHITE, WHITE, WHITE, BLACK, BLACK, BLACK], [3, 2, 1, 1, 1, 2]),
    ],
)
def test_levels_follow_the_outcomes(colour, winners, expected_levels):
    assert compute_levels(np.full(len(winners), colour), np.array(winners)).tolist() == expected_levels


def test_inferred_levels_equal_the_recorded_ones(games_with_opponents):
    player_ids = reconstruct_games(games_with_opponents).players.astype(int)
    expected_levels = 6 - (player_ids.max(axis=1) - 1000) // 5  # ids 1000 to 1004 are the strongest five
    assert infer_opponent_levels(games_with_opponents.trials).level.tolist() == expected_levels.tolist()


def test_ratings_agree_with_those_from_the_recorded_opponents(games_with_opponents):
    expected = analysis.rate_participants(games_with_opponents).set_index("participant").elo
    ratings = rate_by_staircase(games_with_opponents.trials).set_index("participant").elo
    assert ratings.corr(expected) > 0.95

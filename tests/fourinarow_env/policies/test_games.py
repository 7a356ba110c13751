"""Batches of games."""

import numpy as np
from scipy import stats

from agents import Random
from fourinarow_env import Pool, play_games
from tests.helpers import FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY, CentralPolicy


def test_game_is_independent_of_game_count():
    small_batch = play_games(Random(), CentralPolicy(), 3)
    large_batch = play_games(Random(), CentralPolicy(), 40)
    assert np.array_equal(small_batch.moves, large_batch.moves[:3])


def test_pool_members_are_sampled_independently_once_per_game():
    pool = Pool([FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY])
    possible_games = [play_games(black, white, 1).moves[0].tolist() for black in pool.members for white in pool.members]
    games = play_games(pool, pool, 400)
    pairing_counts = np.bincount([possible_games.index(moves) for moves in games.moves.tolist()])
    assert stats.chisquare(pairing_counts).pvalue > 0.001

"""Simulated games as trials."""

import numpy as np
import pytest

from agents import Cognitive, Random
from experiments.simulation import simulate
from fourinarow_env import Board, as_policy


@pytest.mark.parametrize("game_count", [1, 7, 515])
def test_trials_replay_as_games_with_alternating_colours(game_count):
    simulation = simulate(Random(), as_policy(lambda board, rng: board.legal_moves[0]), game_count)
    trials = simulation.trials
    board = Board()
    finished_game_count = 0
    expected_wins = {"first": 0, "second": 0}
    for participant, position, move in zip(trials.participants, trials.boards, trials.moves, strict=True):
        assert board == tuple(position)
        assert participant == ("first", "second")[(finished_game_count + board.to_move) % 2]
        assert participant == "first" or move == board.legal_moves[0]
        board = board.play(move)
        if board.is_over:
            if board.winner is not None:
                expected_wins[participant] += 1
            board = Board()
            finished_game_count += 1
    assert finished_game_count == game_count
    assert board == Board()
    assert simulation.wins == expected_wins
    assert simulation.draws == game_count - sum(expected_wins.values())


def test_moves_depend_on_seed_but_not_on_thread_count():
    def simulate_moves(**options):
        return simulate(Cognitive(), Random(), 200, **options).trials.moves

    assert np.array_equal(simulate_moves(jobs=1), simulate_moves(jobs=2))
    assert not np.array_equal(simulate_moves(), simulate_moves(seed=1))

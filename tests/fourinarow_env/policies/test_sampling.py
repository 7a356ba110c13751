"""Calls into policies, including plain functions and policies that break the interface."""

import types

import numpy as np
import pytest

import fourinarow_env
from agents import Cognitive, Random
from fourinarow_env import Board, InputError, as_policy, choose_move, move_probabilities, play_games
from fourinarow_env.policies.sampling import match_moves
from tests.helpers import CentralPolicy, SampleOnlyPolicy


def choose_legal_move(board, rng, index=0):
    return board.legal_moves[index]


def test_function_receives_board_and_parameters():
    assert choose_move(as_policy(choose_legal_move, index=1), Board.from_moves([0, 2])) == 3


def test_function_generator_is_uniform_over_consecutive_seeds():
    policy = as_policy(lambda board, rng: rng.integers(36))
    move_counts = np.bincount(policy.sample(np.zeros((7200, 2), np.int64), np.arange(7200, dtype=np.uint64)))
    assert np.abs(move_counts - 200).max() < 4 * np.sqrt(200)


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda board, rng: 0, "square 0 is occupied"), (lambda board, rng: None, "returned None")],
)
def test_invalid_move_error_names_policy(function, message):
    with pytest.raises(InputError, match=f"<lambda>.*{message}"):
        play_games(Random(), as_policy(function), 50)


def test_unwrapped_function_error_suggests_as_policy():
    with pytest.raises(InputError, match="as_policy"):
        choose_move(choose_legal_move, Board())


@pytest.mark.parametrize("moves", [[0, 9, 1, 10, 2, 11], [35, 0, 9, 1, 10, 2, 20]])
def test_choose_move_accepts_observation_of_either_colour(moves):
    observation, *_ = fourinarow_env.env(position=Board.from_moves(moves)).last()
    policy = Cognitive(lapse_rate=0, drop_rate=0)
    assert choose_move(policy, observation, 0) == 3
    assert choose_move(policy, observation["observation"], 0) == 3


def test_choose_move_advances_generator():
    rng = np.random.default_rng(0)
    moves = [choose_move(Random(), Board(), rng) for _ in range(1000)]
    assert moves[0] == choose_move(Random(), Board(), 0)
    assert set(moves) == set(range(36))


def test_sampled_probabilities_converge_to_exact_probabilities():
    boards = [Board(), Board.from_moves([13, 22])]
    frequencies = move_probabilities(SampleOnlyPolicy(CentralPolicy()), boards, samples=50_000)
    assert frequencies == pytest.approx(move_probabilities(CentralPolicy(), boards), abs=0.005)


def test_unnormalised_log_probs_raise_input_error():
    policy = types.SimpleNamespace(sample=Random().sample, log_probs=lambda boards: np.zeros((len(boards), 36)))
    with pytest.raises(InputError, match="total of 36"):
        move_probabilities(policy, [Board()])


def test_probability_on_occupied_square_raises_input_error():
    policy = types.SimpleNamespace(sample=Random().sample, log_probs=lambda boards: np.full((1, 36), -np.log(35)))
    with pytest.raises(InputError, match=r"occupied squares 0\.028"):
        move_probabilities(policy, [Board.from_moves([0])])


@pytest.mark.parametrize("parent_class", [Random, Cognitive])
def test_overriding_sample_disables_inherited_log_probs_and_matches(parent_class):
    class CornerPolicy(parent_class):
        def sample(self, boards, seeds):
            return np.zeros(len(boards), np.int64)

    boards = np.zeros((50, 2), np.int64)
    corner_moves = np.zeros(50, np.int64)
    assert move_probabilities(CornerPolicy(), [Board()])[0, 0] == 1
    assert match_moves(CornerPolicy(), boards, np.arange(50, dtype=np.uint64), corner_moves).all()


def test_matches_with_wrong_shape_raises_input_error():
    policy = types.SimpleNamespace(sample=Random().sample, matches=lambda boards, seeds, moves: [True])
    with pytest.raises(InputError, match="matches must return"):
        match_moves(policy, np.zeros((2, 2), np.int64), np.zeros(2, np.uint64), np.zeros(2, np.int64))

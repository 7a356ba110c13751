"""The PettingZoo environment."""

import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as pettingzoo_tests

import fourinarow_env
from agents import Random
from fourinarow_env import Board, InputError, play_games
from fourinarow_env.observations import decode_observation
from tests.helpers import get_drawn_game_moves


def make_env_after(moves, **options):
    env = fourinarow_env.env(**options)
    env.reset()
    for move in moves:
        env.step(move)
    return env


def collect_final_rewards(env):
    """Step each terminated agent out of a finished game, and return `(agent, reward)` in that order."""
    final_rewards = []
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        assert terminated
        assert not truncated
        assert not observation["action_mask"].any()
        final_rewards.append((agent, reward))
        env.step(None)
    return final_rewards


@pytest.mark.filterwarnings("ignore:Observation", "ignore:Agent's")  # warnings about empty boards and dict spaces
def test_pettingzoo_api_test_passes():
    pettingzoo_tests.api_test(fourinarow_env.env(), num_cycles=200)


def test_pettingzoo_seed_and_render_tests_pass():
    pettingzoo_tests.seed_test(fourinarow_env.env)
    pettingzoo_tests.render_test(fourinarow_env.env)


def test_registered_id_creates_env_with_options():
    env = pettingzoo.make("aec", "fourinarow/four_in_a_row-v0", strict=True)
    assert isinstance(env, fourinarow_env.FourInARowEnv)
    assert env.strict


@pytest.mark.parametrize(
    ("moves", "expected_rewards"),
    [
        ([0, 9, 1, 10, 2, 11, 3], [("player_1", -1), ("player_0", 1)]),
        ([0, 9, 1, 10, 2, 11, 35, 12], [("player_0", -1), ("player_1", 1)]),
        (get_drawn_game_moves(), [("player_0", 0), ("player_1", 0)]),
    ],
)
def test_finished_game_rewards_both_agents_and_requires_reset(moves, expected_rewards):
    env = make_env_after(moves)
    assert collect_final_rewards(env) == expected_rewards
    with pytest.raises(InputError, match="call reset"):
        env.step(0)


def test_observation_has_observer_stones_in_first_plane():
    for moves in play_games(Random(), Random(), 20).moves:
        env = make_env_after([])
        board = Board()
        for move in moves[moves >= 0]:
            assert decode_observation(env.last()[0]) == board
            env.step(move)
            board = board.play(move)
            for colour, sign in enumerate((1, -1)):
                observation = env.observe(f"player_{colour}")
                assert np.array_equal(observation["observation"][..., 0], board.to_array() == sign)
                assert np.array_equal(observation["observation"][..., 1], board.to_array() == -sign)
                expected_actions = board.legal_moves if colour == board.to_move else []
                assert np.flatnonzero(observation["action_mask"]).tolist() == expected_actions


@pytest.mark.parametrize("action", [4, -1, 36, 2**70])
def test_illegal_move_forfeits_and_reset_clears_state(action):
    env = make_env_after([4, action])
    assert env.board == Board.from_moves([4])
    assert env.infos["player_1"] == {"illegal_move": True}
    assert collect_final_rewards(env) == [("player_0", 1), ("player_1", -1)]
    env.reset()
    assert env.board == Board()
    assert env.agent_selection == "player_0"
    assert env.last()[1:] == (0, False, False, {})


def test_illegal_move_in_strict_mode_raises_and_preserves_game():
    env = make_env_after([4], strict=True)
    with pytest.raises(InputError, match="player_1: illegal move: square 4 is occupied"):
        env.step(4)
    env.step(5)
    assert env.board == Board.from_moves([4, 5])


@pytest.mark.parametrize("action", [None, 1.5, "3"])
def test_non_integer_action_raises_input_error(action):
    with pytest.raises(InputError, match="index of a square"):
        make_env_after([action])


def test_reset_option_overrides_initial_position_for_one_game():
    initial_board = Board.from_moves([0, 9, 1])
    env = make_env_after([10], position=initial_board)
    env.reset()
    assert env.board == initial_board
    assert env.agent_selection == "player_1"
    env.reset(options={"position": str(Board.from_moves([5, 6]))})
    assert env.board == Board.from_moves([5, 6])
    assert env.agent_selection == "player_0"
    env.reset()
    assert env.board == initial_board


@pytest.mark.parametrize("position", [(1, 1), (0b1111, 0b111 << 9), "X", [1, 2, 3], (0.5, 0), None])
def test_invalid_position_raises_input_error(position):
    with pytest.raises(InputError):
        fourinarow_env.env(position=position)


@pytest.mark.parametrize("copy_env", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copy_is_independent_of_original(copy_env):
    env = make_env_after([0, 9, 1, 10, 2, 11])
    env_copy = copy_env(env)
    env_copy.step(3)
    assert collect_final_rewards(env_copy) == [("player_1", -1), ("player_0", 1)]
    assert env.board == Board.from_moves([0, 9, 1, 10, 2, 11])
    assert env.agents == ["player_0", "player_1"]
    assert not any(env.terminations.values())


def test_render_shows_stones():
    text = make_env_after([0, 35], render_mode="ansi").render()
    assert text.splitlines()[::3] == ["X . . . . . . . .", ". . . . . . . . O"]
    image = make_env_after([0, 35], render_mode="rgb_array").render()
    centre_brightness = image[32::64, 32::64].mean(axis=2)
    assert centre_brightness.shape == (4, 9)
    assert centre_brightness.argmin() == 0
    assert centre_brightness.argmax() == 35


def test_game_truncated_by_wrapper_ends_normally():
    env = fourinarow_env.raw_env()
    env.step(13)
    env.truncations = dict.fromkeys(env.agents, True)
    retired_agents = []
    for agent in env.agent_iter(max_iter=5):
        retired_agents.append(agent)
        env.step(None)

    assert retired_agents == ["player_1", "player_0"]

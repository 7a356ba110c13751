"""The vector environment, with Gymnasium's `SyncVectorEnv` as its reference."""

import copy
import dataclasses
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from scipy import stats

from agents import Cognitive, Random
from fourinarow_env import Board, InputError, Pool, as_policy, use_threads
from tests.fourinarow_env.envs.helpers import SHALLOW_PLANNER, sample_legal_actions
from tests.helpers import FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY


def make_vector_env(env_count, **options):
    return gymnasium.make_vec("FourInARow-v0", env_count, **options)


@dataclasses.dataclass(frozen=True)
class RecordingPolicy:
    """Moves at random, and records the size of each batch."""

    batch_sizes: list

    def sample(self, boards, seeds):
        self.batch_sizes.append(len(boards))
        return Random().sample(boards, seeds)


def assert_infos_equal(actual, expected):
    """Compare batched infos on the rows that their masks mark as valid."""
    assert actual.keys() == expected.keys()
    for key in [key for key in actual if not key.startswith("_")]:
        valid_rows = expected[f"_{key}"]
        assert np.array_equal(actual[f"_{key}"], valid_rows)
        if key == "final_info":
            assert_infos_equal(actual[key], expected[key])
        else:
            assert np.array_equal(np.stack(actual[key][valid_rows]), np.stack(expected[key][valid_rows]))


def assert_results_equal(actual, expected):
    """Compare two results of `step` or `reset`, which are arrays followed by infos."""
    for array, expected_array in zip(actual[:-1], expected[:-1], strict=True):
        np.testing.assert_array_equal(array, expected_array, strict=True)
    assert_infos_equal(actual[-1], expected[-1])


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_results_match_sync_vector_env(mode):
    opponent = Pool([SHALLOW_PLANNER, Random(), LAST_SQUARE_POLICY])
    rng = np.random.default_rng(0)
    env = make_vector_env(7, autoreset_mode=mode, opponent=opponent)
    reference_env = make_vector_env(
        7, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, opponent=opponent
    )
    assert env.observation_space == reference_env.observation_space
    assert env.action_space == reference_env.action_space
    assert env.metadata["autoreset_mode"] is mode

    assert_results_equal(env.reset(seed=3), reference_env.reset(seed=3))
    for step_index in range(300):
        ignores_mask = rng.random(7) < 0.05
        actions = np.where(ignores_mask, rng.integers(36, size=7), sample_legal_actions(env.action_masks(), rng))
        result = env.step(actions)
        assert_results_equal(result, reference_env.step(actions))
        _, _, terminations, _, _ = result
        reset_mask = (terminations & (mode is AutoresetMode.DISABLED)) | (rng.random(7) < 0.02)
        if reset_mask.any():
            seed = step_index if step_index % 2 else None
            assert_results_equal(
                env.reset(seed=seed, options={"reset_mask": reset_mask.copy()}),
                reference_env.reset(seed=seed, options={"reset_mask": reset_mask.copy()}),
            )


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_opponent_is_sampled_once_per_step(mode):
    opponent = RecordingPolicy([])
    rng = np.random.default_rng(0)
    env = make_vector_env(64, opponent=opponent, autoreset_mode=mode)
    env.reset(seed=0)
    for _ in range(100):
        env.step(rng.integers(36, size=64))  # many games are forfeited, some on their first move
    assert len(opponent.batch_sizes) == 101


def collect_step_results(thread_count):
    """Return ten results of `step`, after asserting that no later step has overwritten one."""
    env = make_vector_env(200, opponent=Cognitive())
    rng = np.random.default_rng(0)
    env.reset(seed=1)
    results = []
    result_copies = []
    with use_threads(thread_count):
        for _ in range(10):
            results.append(env.step(sample_legal_actions(env.action_masks(), rng)))
            result_copies.append(copy.deepcopy(results[-1]))
    np.testing.assert_equal(results, result_copies)
    return results


def test_results_are_independent_of_thread_count_and_not_overwritten():
    np.testing.assert_equal(collect_step_results(1), collect_step_results(3))


def test_unpickled_env_continues_same_games():
    env = make_vector_env(5, opponent=SHALLOW_PLANNER)
    rng = np.random.default_rng(0)
    env.reset(seed=0)
    env.step([0, 1, 2, 3, 4])
    env_copy = pickle.loads(pickle.dumps(env))
    for _ in range(30):
        actions = sample_legal_actions(env.action_masks(), rng)
        np.testing.assert_equal(env_copy.step(actions), env.step(actions))


def test_random_seats_are_uniform():
    env = make_vector_env(4000)
    env.reset(seed=0)
    assert stats.binomtest(env.seats.sum(), 4000).pvalue > 0.001
    assert np.array_equal(env.boards[:, 0] != 0, env.seats == 1)


def test_unseeded_envs_differ():
    assert not np.array_equal(make_vector_env(100).reset()[0], make_vector_env(100).reset()[0])


def has_first_square_opponent(env):
    """Return, per board, whether Black plays the first square rather than the last. White must avoid rows 0 and 3."""
    black = env.boards[:, 0]
    is_in_top_row = black < 1 << 9
    is_in_bottom_row = black % (1 << 27) == 0
    assert (is_in_top_row | is_in_bottom_row).all(), "the opponent changed within a game"
    return is_in_top_row


def test_pool_member_is_sampled_once_per_game_by_weight():
    opponent = Pool([FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY], [1, 3])
    env = make_vector_env(3000, opponent=opponent, seat="white", autoreset_mode="SameStep")
    env.reset(seed=0)
    first_game = has_first_square_opponent(env)
    for square in (10, 12):
        env.step(np.full(3000, square))
        assert np.array_equal(has_first_square_opponent(env), first_game)
    _, rewards, *_ = env.step(np.full(3000, 14))
    assert (rewards == -1).all()
    second_game = has_first_square_opponent(env)
    expected_counts = np.array([9, 3, 3, 1]) * 3000 / 16
    assert stats.chisquare(np.bincount(2 * first_game + second_game), expected_counts).pvalue > 0.001


def test_set_opponent_takes_effect_in_next_game():
    env = make_vector_env(4, opponent=FIRST_SQUARE_POLICY, seat="white", autoreset_mode="SameStep")
    env.reset(seed=0)
    env.step([10] * 4)
    env.set_opponent(LAST_SQUARE_POLICY)
    env.step([12, 12, 0, 0])  # the last two forfeit
    assert has_first_square_opponent(env).tolist() == [True, True, False, False]
    env.set_opponent(FIRST_SQUARE_POLICY)
    env.step([0, 14, 14, 35])  # the first and the last forfeit
    assert has_first_square_opponent(env).tolist() == [True, True, False, True]


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([5, 0, 5], "board 1: illegal move: square 0 is occupied"),
        ([5, 6, 7], r"<lambda>\(\): illegal move"),
        ([5, 6], "actions must be integers of shape"),
        ([5.0, 6.0, 7.0], "actions must be integers"),
    ],
)
def test_rejected_step_modifies_no_board(actions, message):
    square_zero_policy = as_policy(lambda board, rng: 0)
    env = make_vector_env(3, opponent=square_zero_policy, seat="white", strict=True)
    env.reset()
    with pytest.raises(InputError, match=message):
        env.step(actions)
    assert env.boards.tolist() == [[1, 0]] * 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_vector_env(0), "num_envs must be"),
        (lambda: make_vector_env(2, autoreset_mode="later"), "choose from NextStep, SameStep"),
        (lambda: make_vector_env(2).step([0, 0]), "call reset"),
        (lambda: make_vector_env(2).reset(seed=[1]), "one integer or 2"),
        (lambda: make_vector_env(2).reset(seed=-1), "seed must be"),
        (lambda: make_vector_env(2).reset(options={"reset_mask": [0, 1]}), "2 booleans"),
    ],
)
def test_invalid_arguments_raise_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_render_returns_one_diagram_per_board():
    env = make_vector_env(2, opponent=FIRST_SQUARE_POLICY, seat="white", render_mode="ansi")
    env.reset()
    env.step([1, 2])
    assert env.render() == (str(Board.from_moves([0, 1, 2])), str(Board.from_moves([0, 2, 1])))

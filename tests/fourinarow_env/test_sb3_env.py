"""The Stable-Baselines3 adapter, with that library's `DummyVecEnv` as its reference."""

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from agents import Cognitive, Random
from fourinarow_env import GYM_ID, InputError, Pool
from fourinarow_env.sb3_env import FourInARowVecEnv
from tests.helpers import FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY


@pytest.mark.parametrize("seat", ["black", "white", "random"])
# The checker takes any three-dimensional Box for an image, and gives advice that applies only to CnnPolicy.
@pytest.mark.filterwarnings("error", "ignore:.*(is an image|resolution for an image)")
def test_stable_baselines_checker_passes(seat):
    check_env(gymnasium.make(GYM_ID, opponent=Cognitive(), seat=seat, render_mode="rgb_array"), skip_render_check=False)


def test_results_match_dummy_vec_env():
    opponent = Pool([Random(), Cognitive(stop_probability=0.5)])
    rng = np.random.default_rng(0)
    env = FourInARowVecEnv(5, opponent=opponent)
    reference_env = DummyVecEnv([lambda: gymnasium.make(GYM_ID, opponent=opponent)] * 5)
    assert env.seed(7) == reference_env.seed(7)
    np.testing.assert_array_equal(env.reset(), reference_env.reset())
    forfeit_count = 0
    for _ in range(150):
        masks = get_action_masks(env)
        np.testing.assert_array_equal(masks, get_action_masks(reference_env))
        actions = (rng.random((5, 36)) + 0.1 * masks).argmax(axis=1)  # occasionally illegal
        *arrays, infos = env.step(actions)
        *expected_arrays, expected_infos = reference_env.step(actions)
        for array, expected_array in zip(arrays, expected_arrays, strict=True):
            np.testing.assert_array_equal(array, expected_array, strict=True)
        for info, expected_info in zip(infos, expected_infos, strict=True):
            assert not expected_info.pop("TimeLimit.truncated")
            del expected_info["action_mask"]
            np.testing.assert_equal(info, expected_info)
            forfeit_count += "illegal_move" in info
    assert forfeit_count > 0


def test_step_does_not_modify_earlier_observations_or_masks():
    env = FourInARowVecEnv(2, opponent=LAST_SQUARE_POLICY, seat="black")
    planes = env.reset()
    masks = env.env_method("action_masks")
    env.step(np.array([0, 1]))
    assert not planes.any()
    assert np.all(masks)


@pytest.mark.parametrize(
    "set_opponent",
    [
        lambda env: env.env_method("set_opponent", LAST_SQUARE_POLICY),
        lambda env: env.set_attr("opponent", LAST_SQUARE_POLICY),
    ],
)
def test_opponent_can_be_set_through_wrapper(set_opponent):
    env = VecMonitor(FourInARowVecEnv(2, opponent=FIRST_SQUARE_POLICY, seat="white"))
    assert env.reset()[:, 0, 0, 1].all()
    set_opponent(env)
    assert env.reset()[:, 3, 8, 1].all()
    assert env.get_attr("opponent") == [LAST_SQUARE_POLICY] * 2
    with pytest.raises(InputError, match="share one opponent"):
        env.env_method("set_opponent", FIRST_SQUARE_POLICY, indices=[0])
    assert not env.has_attr("absent")


def test_masked_training_with_evaluation_makes_no_illegal_move():
    model = MaskablePPO("MlpPolicy", VecMonitor(FourInARowVecEnv(8, strict=True)), n_steps=24, n_epochs=1, seed=0)
    callback = MaskableEvalCallback(VecMonitor(FourInARowVecEnv(2, strict=True)), eval_freq=20, verbose=0)
    model.learn(8 * 48, callback)  # an illegal move would raise
    assert -1 <= callback.last_mean_reward <= 1

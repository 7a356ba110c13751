"""Wrapping Stable-Baselines3 models as policies."""

import pickle

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import FlattenObservation, ReshapeObservation, TransformObservation
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import agents
import fourinarow_env
from agents.network.trainable import LinePolicy
from fourinarow_env import GYM_ID, InputError, legal_mask, make_seeds
from fourinarow_env.sb3_env import FourInARowVecEnv
from tests.helpers import generate_random_positions

BOARDS = generate_random_positions(4)
IS_LEGAL = legal_mask(BOARDS)
SEEDS = make_seeds(0, len(BOARDS))
SHORT_RUN_OPTIONS = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}


def get_pettingzoo_observation(board):
    env = fourinarow_env.env(position=tuple(board))
    env.reset()
    return env.last()[0]


DICT_OBSERVATIONS = {
    key: np.array([get_pettingzoo_observation(board)[key] for board in BOARDS])
    for key in ("observation", "action_mask")
}
PLANES = DICT_OBSERVATIONS["observation"]


def assert_probabilities_match(policy, model, observations):
    """Assert that `policy` has the probabilities of `model` on `observations`, conditional on a legal move."""
    tensor, _ = model.policy.obs_to_tensor(observations)
    model_probabilities = model.policy.get_distribution(tensor).distribution.probs.detach().cpu().numpy()
    legal_probabilities = model_probabilities * IS_LEGAL
    expected = legal_probabilities / legal_probabilities.sum(1, keepdims=True)
    np.testing.assert_allclose(np.exp(policy.log_probs(BOARDS)), expected, rtol=1e-5)


def make_transformed_env(observation_space, transform=None):
    return TransformObservation(gymnasium.make(GYM_ID), transform, observation_space)


@pytest.mark.parametrize("algorithm", [PPO, A2C, TRPO, MaskablePPO])
def test_actor_critic_probabilities_are_preserved(algorithm):
    model = algorithm("MlpPolicy", gymnasium.make(GYM_ID), n_steps=128, seed=0).learn(1)
    assert_probabilities_match(agents.from_sb3(model), model, PLANES)


@pytest.mark.parametrize("algorithm", [DQN, QRDQN, ARS])
def test_deterministic_model_plays_best_legal_move(algorithm):
    model = algorithm("MlpPolicy", gymnasium.make(GYM_ID), seed=0)
    for parameter in model.policy.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    predicted_moves, _ = model.predict(PLANES, deterministic=True)
    moves = agents.from_sb3(model).sample(BOARDS, SEEDS)
    rows = np.arange(len(BOARDS))
    is_prediction_legal = IS_LEGAL[rows, predicted_moves]
    assert 0.2 < is_prediction_legal.mean() < 1
    assert np.array_equal(moves[is_prediction_legal], predicted_moves[is_prediction_legal])
    assert IS_LEGAL[rows, moves].all()


def test_flattened_observations_are_supported():
    model = PPO("MlpPolicy", FlattenObservation(gymnasium.make(GYM_ID)), **SHORT_RUN_OPTIONS)
    assert_probabilities_match(agents.from_sb3(model), model, PLANES.reshape(-1, 72))


def test_pettingzoo_dict_observations_are_supported():
    env = make_transformed_env(fourinarow_env.env().observation_space("player_0"))
    model = PPO("MultiInputPolicy", env, **SHORT_RUN_OPTIONS)
    assert_probabilities_match(agents.from_sb3(model), model, DICT_OBSERVATIONS)


def test_custom_observations_require_observe():
    env = make_transformed_env(gymnasium.spaces.Box(-1, 1, (4, 9)))
    model = PPO("MlpPolicy", env, **SHORT_RUN_OPTIONS)
    policy = agents.from_sb3(model, observe=lambda planes: planes @ [1, -1])
    assert_probabilities_match(policy, model, PLANES @ [1, -1])
    with pytest.raises(InputError, match="pass observe="):
        agents.from_sb3(model)


def test_vec_normalize_statistics_are_applied_and_required(tmp_path):
    env = VecNormalize(FourInARowVecEnv(1))
    model = PPO("MlpPolicy", env, **SHORT_RUN_OPTIONS).learn(64)
    assert_probabilities_match(agents.from_sb3(model), model, env.normalize_obs(PLANES))
    model.save(tmp_path / "model.zip")
    with pytest.raises(InputError, match="VecNormalize"):
        agents.from_sb3(PPO.load(tmp_path / "model.zip"))


@pytest.mark.parametrize("algorithm", [DQN, QRDQN])
def test_trained_value_model_is_refused_only_without_its_normalisation(algorithm, tmp_path):
    def train_and_load(env):
        algorithm("MlpPolicy", env, buffer_size=20, learning_starts=4, seed=0).learn(8).save(tmp_path / "model.zip")
        return algorithm.load(tmp_path / "model.zip")

    model = train_and_load(FourInARowVecEnv(1))
    assert agents.from_sb3(model).sample(BOARDS, SEEDS)[0] == model.predict(PLANES[0], deterministic=True)[0]
    with pytest.raises(InputError, match="VecNormalize"):
        agents.from_sb3(train_and_load(VecNormalize(FourInARowVecEnv(1))))


def test_model_saved_with_multibinary_space_loads_and_trains(tmp_path):
    old_env = make_transformed_env(gymnasium.spaces.MultiBinary((4, 9, 2)), transform=np.int8)
    model = PPO("MlpPolicy", old_env, **SHORT_RUN_OPTIONS)
    model.save(tmp_path / "model.zip")
    env = FourInARowVecEnv(1)
    upgraded_model = PPO.load(tmp_path / "model.zip", env, custom_objects={"observation_space": env.observation_space})

    assert_probabilities_match(agents.from_sb3(PPO.load(tmp_path / "model.zip")), model, PLANES)
    assert_probabilities_match(agents.from_sb3(upgraded_model), model, PLANES)
    assert upgraded_model.learn(1).num_timesteps == 32


def test_wrappers_accept_observation_space():
    assert VecFrameStack(FourInARowVecEnv(2), 3).reset().shape == (2, 4, 9, 6)
    assert ReshapeObservation(gymnasium.make(GYM_ID), (36, 2)).reset()[0].shape == (36, 2)


def test_policy_is_independent_copy_and_preserves_global_rng_state(tmp_path):
    path = tmp_path / "model.zip"
    MaskablePPO(LinePolicy, FourInARowVecEnv(8), policy_kwargs={"channels": 8}, **SHORT_RUN_OPTIONS).save(path)
    model = MaskablePPO.load(path, FourInARowVecEnv(8)).learn(1)
    policy = agents.from_sb3(model)
    rng_state = torch.get_rng_state()
    initial_log_probs = policy.log_probs(BOARDS)
    moves = policy.sample(BOARDS, SEEDS)
    assert torch.equal(rng_state, torch.get_rng_state())
    np.testing.assert_allclose(initial_log_probs, model.policy.to_agent().log_probs(BOARDS), atol=1e-5)

    model.learn(1)
    assert not np.array_equal(agents.from_sb3(model).log_probs(BOARDS), initial_log_probs)
    assert np.array_equal(policy.log_probs(BOARDS), initial_log_probs)
    unpickled_policy = pickle.loads(pickle.dumps(policy))
    assert np.array_equal(unpickled_policy.sample(BOARDS, SEEDS), moves)


@pytest.mark.parametrize(
    ("make_model", "message"),
    [
        (lambda: "model.zip", "must be a Stable-Baselines3 model"),
        (lambda: PPO, "must be a Stable-Baselines3 model"),
        (lambda: PPO("MlpPolicy", "CartPole-v1"), r"action_space must be Discrete\(36\)"),
        (lambda: RecurrentPPO("MlpLstmPolicy", gymnasium.make(GYM_ID)), "recurrent"),
    ],
)
def test_unsupported_model_raises_input_error(make_model, message):
    with pytest.raises(InputError, match=message):
        agents.from_sb3(make_model())

"""MaskablePPO, run one rollout at a time. Importing this needs the `rl` extra."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from agents import Network
from agents.network.trainable import LinePolicy
from experiments.training.ppo.opponents import OpponentSchedule
from experiments.training.ppo.settings import Settings
from experiments.training.reinforcement.checkpoint import TrainingState
from experiments.training.torch_state import find_device
from fourinarow_env.runtime.rng import derive_seed
from fourinarow_env.sb3_env import FourInARowVecEnv

_ADAM_FIELDS = ("step", "exp_avg", "exp_avg_sq")


class PpoLearner:
    """The `Learner` of PPO: a `LinePolicy` with its optimiser and its environments.

    Args:
        opponent_schedule: The training opponents.
        settings: The hyperparameters.
        seed: Seed of the run.
        device_name: A torch device, or "auto".
        start: The network whose weights are the initial ones, or None. `settings` must have its size.

    Raises:
        InputError: The device is not available.
    """

    def __init__(
        self,
        opponent_schedule: OpponentSchedule,
        settings: Settings,
        seed: int,
        device_name: str,
        start: Network | None = None,
    ) -> None:
        self._opponent_schedule = opponent_schedule
        self._load_snapshot = functools.cache(Network.load)
        self._settings = settings
        self._seed = seed
        self._step_count = 0
        self._env = FourInARowVecEnv(settings.boards, strict=True)
        architecture = {
            "channels": settings.channels,
            "rounds": settings.rounds,
            "has_stone_states": start is not None and start.weights.has_stone_states,
        }
        self._model = MaskablePPO(
            LinePolicy,
            self._env,
            learning_rate=lambda _: settings.compute_learning_rate(self._step_count),
            n_steps=settings.rollout_steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.discount,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            ent_coef=settings.entropy_bonus,
            policy_kwargs={"features_extractor_kwargs": architecture},
            seed=derive_seed(seed, "weights") % 2**32,
            device=find_device(device_name),
        )
        self._model.set_logger(Logger(None, []))  # the default logger creates a directory at every call of `learn`
        assert isinstance(self._model.policy, LinePolicy)
        self._policy = self._model.policy
        if start is not None:
            self._policy.network.load_agent(start)
        self.device_name = str(self._model.device)

    def get_opponent_name(self, state: TrainingState) -> str:
        """Implement `Learner.get_opponent_name`."""
        return self._opponent_schedule.get_stage_name(state.stage)

    def export_network(self) -> Network:
        """Implement `Learner.export_network`."""
        return self._policy.to_agent()

    def make_evaluated_agent(self) -> Network:
        """Implement `Learner.make_evaluated_agent`."""
        return self.export_network()

    def run_rollout(self, state: TrainingState, snapshot_paths: Sequence[Path]) -> dict[str, float]:
        """Implement `Learner.run_rollout`. A high enough score advances the curriculum in `state`."""
        schedule = self._opponent_schedule
        snapshots = [self._load_snapshot(path) for path in snapshot_paths] if schedule.has_self_play else []
        self._env.vector_env.set_opponent(schedule.make_pool(state.stage, self.export_network(), snapshots))
        score = self._play_and_update(state.rollout_count)
        if score >= self._settings.promotion_score and state.stage < schedule.last_stage:
            state.stage += 1
        statistics = {tag: float(value) for tag, value in self._model.logger.name_to_value.items()}
        return {"rollout/score": score, **statistics, "train/entropy": -statistics["train/entropy_loss"]}

    def dump_arrays(self) -> dict[str, np.ndarray]:
        """Return a copy of every parameter and of its Adam state. torch's parameter names are the stored keys."""
        tensors = {}
        for name, parameter in self._policy.named_parameters():
            tensors[name] = parameter.data
            for field, tensor in self._policy.optimizer.state.get(parameter, {}).items():
                tensors[f"{name}/{field}"] = tensor
        return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Restore the parameters and the Adam state from the `arrays` of `dump_arrays`."""
        optimiser_state = self._policy.optimizer.state_dict()
        for index, (name, parameter) in enumerate(self._policy.named_parameters()):
            parameter.data.copy_(torch.tensor(arrays[name]).reshape_as(parameter))
            if f"{name}/step" in arrays:
                optimiser_state["state"][index] = {
                    field: torch.tensor(arrays[f"{name}/{field}"]) for field in _ADAM_FIELDS
                }
        self._policy.optimizer.load_state_dict(optimiser_state)

    def _play_and_update(self, rollout_index: int) -> float:
        """Return the mean score in the rollout's finished games, with 1 for a win and 0.5 for a draw."""
        self._step_count = rollout_index * self._settings.steps_per_rollout
        self._model.set_random_seed(derive_seed(self._seed, "rollout", rollout_index) % 2**32)
        try:
            self._model.learn(self._settings.steps_per_rollout)
        except ValueError as error:
            # torch reports NaN logits only in this message. They can overflow while every weight is finite.
            if not str(error).startswith("Expected parameter logits"):
                raise
            raise self._settings.make_divergence_error() from None
        # The end of a game is recorded as the start of the next, so the last step cannot be counted.
        buffer = self._model.rollout_buffer
        mean_reward = buffer.rewards[:-1].sum() / buffer.episode_starts[1:].sum()
        return float(0.5 + mean_reward / 2)

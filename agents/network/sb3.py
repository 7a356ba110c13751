"""A user's Stable-Baselines3 model as a policy.

Models and their parts are annotated as `Any` because their attributes depend on the algorithm.
"""

import copy
import dataclasses
from typing import Any

import numpy as np
from gymnasium import spaces

from agents.network.torch_module import ObservationTransform, TorchPolicy
from fourinarow_env import InputError, Policy, legal_mask
from fourinarow_env.observations import PLANES_SHAPE, encode_boards
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.runtime.array_types import Boards

_FLATTENED_SHAPE = (2 * SQUARE_COUNT,)


def from_sb3(model: Any, observe: ObservationTransform | None = None, temperature: float | None = None) -> Policy:
    """Wrap a copy of a Stable-Baselines3 model as a policy. Further training of `model` does not affect the copy.

    Args:
        model: A non-recurrent model whose action space is `Discrete(36)`.
        observe: Converts `[N, 4, 9, 2]` planes into the `N` observations that the model expects. It is required unless
            the model was trained on the planes, the flattened planes, or the PettingZoo environment's dict.
        temperature: The divisor of the logits or action values. The default is 1, or 0 for the algorithms with a
            deterministic policy (DQN, QR-DQN and ARS).

    Returns:
        An exact policy that plays only legal moves.

    Raises:
        InputError: `model` is unsupported, its `VecNormalize` statistics are missing, or it requires `observe`.
    """
    _validate_model(model)
    normaliser = model.get_vec_normalize_env()
    if observe is None:
        if not _is_native_space(model.observation_space):
            raise InputError(
                f"pass observe=, a function that converts planes [N, 4, 9, 2] to {model.observation_space}"
            )
        if normaliser is None and _was_normalised(model):
            raise InputError("model was trained with VecNormalize: load it with env=VecNormalize.load(path, env)")
    network = _copy_for_inference(model.policy)
    if temperature is None:
        is_stochastic = hasattr(network, "get_distribution")
        temperature = 1.0 if is_stochastic else 0.0
    return Sb3Policy(network, observe, type(model).__name__, copy.deepcopy(normaliser), temperature=temperature)


def _validate_model(model: Any) -> None:
    if isinstance(model, type) or not hasattr(model, "get_vec_normalize_env"):
        raise InputError(f"model must be a Stable-Baselines3 model, such as PPO.load(path), got {model!r}")
    if model.action_space != spaces.Discrete(SQUARE_COUNT):
        raise InputError(f"model.action_space must be Discrete({SQUARE_COUNT}), got {model.action_space}")
    if hasattr(model.policy, "lstm_actor"):
        raise InputError(
            f"model is recurrent ({type(model).__name__}) and requires the game's history, "
            "but a policy receives only the board"
        )


def _was_normalised(model: Any) -> bool:
    """Return whether `model` was trained on normalised observations."""
    last_observations = model._last_obs
    if last_observations is None:
        # An algorithm with a replay buffer sets `_last_original_obs` with or without `VecNormalize`.
        return model._last_original_obs is not None and not hasattr(model, "replay_buffer")
    planes = last_observations["observation"] if isinstance(last_observations, dict) else last_observations
    return model._last_original_obs is not None and not np.isin(planes, (0, 1)).all()


def _is_native_space(space: spaces.Space[Any]) -> bool:
    """Return whether `space` describes the planes, the flattened planes, or the PettingZoo environment's dict."""
    if isinstance(space, spaces.Dict):
        return set(space.spaces) == {"observation", "action_mask"} and _is_native_space(space["observation"])
    return space.shape in (PLANES_SHAPE, _FLATTENED_SHAPE)


def _copy_for_inference(network: Any) -> Any:
    """Return a deep copy of the Stable-Baselines3 policy `network`, in evaluation mode."""
    attributes = vars(network)
    optimiser = attributes.get("optimizer")  # not needed for inference
    distribution = getattr(attributes.get("action_dist"), "distribution", None)  # its graph cannot be copied
    memo = {id(optimiser): None, id(distribution): None}  # makes `deepcopy` replace both with None
    network_copy = copy.deepcopy(network, memo)
    network_copy.set_training_mode(mode=False)
    return network_copy


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Sb3Policy(TorchPolicy):
    """The policy that `from_sb3` returns.

    Attributes:
        algorithm: The class name of the model.
        normaliser: A copy of the model's `VecNormalize` wrapper, or None.
    """

    algorithm: str
    normaliser: Any

    def _encode_observations(self, boards: Boards) -> Any:
        planes = encode_boards(boards)
        space = self.network.observation_space
        if self.observe is not None:
            observations = self.observe(planes)
        elif isinstance(space, spaces.Dict):
            observation_shape = space["observation"].shape or ()
            observations = {
                "observation": planes.reshape(-1, *observation_shape),
                "action_mask": legal_mask(boards).astype(np.int8),
            }
        else:
            observations = planes.reshape(-1, *space.shape)
        return observations if self.normaliser is None else self.normaliser.normalize_obs(observations)

    def _evaluate_network(self, boards: Boards) -> Any:
        """Return a `[N, 36]` tensor of logits or action values for `[N, 2]` `boards`."""
        network = self.network
        observations, _ = network.obs_to_tensor(self._encode_observations(boards))
        if hasattr(network, "get_distribution"):  # actor-critic algorithms
            return network.get_distribution(observations).distribution.logits
        if hasattr(network, "q_net"):  # DQN
            return network.q_net(observations)
        if hasattr(network, "quantile_net"):  # QR-DQN
            return network.quantile_net(observations).mean(dim=1)
        features = network.extract_features(observations, network.features_extractor)  # ARS
        return network.action_net(features)

    def __repr__(self) -> str:
        return f"from_sb3({self.algorithm}, temperature={self.temperature:g})"

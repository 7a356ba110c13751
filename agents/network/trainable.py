"""The network with a value head, as a torch module and as a policy for MaskablePPO. Requires the `rl` extra.

Module attribute names are keys in stored checkpoints and in users' Stable-Baselines3 files, which also record the
public class names and their keyword arguments. None of these may change.
"""

from typing import Any, Self

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from agents.network.layers import Layers, initialise_weights
from agents.network.policy import Network
from agents.network.shards import apply_in_shards
from agents.network.weights import (
    POOLING_DIVISOR,
    VALUE_HIDDEN_SIZE,
    Weights,
    compute_array_shapes,
    compute_value_shapes,
)
from fourinarow_env.observations import make_planes_space
from fourinarow_env.rules import SQUARE_COUNT

__all__ = ["LineNetwork", "LinePolicy"]


class LineNetwork(BaseFeaturesExtractor):
    """A features extractor that computes both the policy logits and the value.

    Args:
        observation_space: The space of `[4, 9, 2]` observations.
        channels: The length of a node's state vector.
        rounds: The number of message-passing rounds.
        has_stone_states: Whether a square's initial state includes embeddings of the stones, as in `human_net`.
    """

    def __init__(
        self, observation_space: spaces.Space[Any], channels: int = 32, rounds: int = 2, has_stone_states: bool = False
    ) -> None:
        super().__init__(observation_space, SQUARE_COUNT + 1)
        self.weights = initialise_weights(compute_array_shapes(channels, rounds, has_stone_states))
        self.layers = Layers()
        self.value = nn.Sequential(nn.Linear(channels, VALUE_HIDDEN_SIZE), nn.ReLU(), nn.Linear(VALUE_HIDDEN_SIZE, 1))

    @classmethod
    def from_agent(cls, agent: Network) -> Self:
        """Create a module with the architecture and the weights of `agent`, such as a snapshot of a training run."""
        weights = agent.weights
        module = cls(make_planes_space(), weights.channel_count, weights.round_count, weights.has_stone_states)
        module.load_agent(agent)
        return module

    def load_agent(self, agent: Network) -> None:
        """Copy the weights of `agent`, which has this architecture. If it has no value head, this one is unchanged."""
        arrays = agent.weights.arrays
        for name, parameter in self._get_parameters_by_array_name().items():
            if name in arrays:
                parameter.data.copy_(torch.tensor(arrays[name]))

    def to_agent(self) -> Network:
        """Copy the current weights to a policy that can be evaluated and saved without torch."""
        parameters = self._get_parameters_by_array_name()
        return Network(Weights.from_arrays({name: tensor.numpy(force=True) for name, tensor in parameters.items()}))

    def compute_activations(self, observations: Tensor) -> dict[str, Tensor]:
        """Return the hidden states for `[B, 4, 9, 2]` `observations`.

        Returns:
            `lines_K`, of shape `[B, 45, C]`, and `squares_K`, of shape `[B, 36, C]`, after each number K of rounds
            from 0. `value_hidden` is the `[B, 64]` hidden layer of the value head.
        """
        states = self.layers.iterate_states(dict(self.weights), observations)
        activations = {}
        for index, (line_states, square_states) in enumerate(states):
            activations[f"lines_{index}"] = line_states.transpose(0, 1)
            activations[f"squares_{index}"] = square_states.transpose(0, 1)
        activations["value_hidden"] = self.value[:-1](_pool_squares(square_states))
        return activations

    def forward(self, observations: Tensor) -> Tensor:
        """Map `[B, 4, 9, 2]` `observations` to `[B, 37]`: the score of each square, then the value of the position."""
        return apply_in_shards(self._evaluate_shard, observations, list(self.parameters()))

    def _evaluate_shard(self, observations: Tensor) -> Tensor:
        scores, square_states = self.layers(self.weights, observations)
        values = self.value(_pool_squares(square_states))
        return torch.cat([scores, values], dim=1)

    def _get_parameters_by_array_name(self) -> dict[str, nn.Parameter]:
        value_names = compute_value_shapes(len(self.weights["readout"]))
        return {**self.weights, **dict(zip(value_names, self.value.parameters(), strict=True))}


def _pool_squares(square_states: Tensor) -> Tensor:
    return square_states.sum(0) / POOLING_DIVISOR


class _OutputSplitter(nn.Module):
    """Replaces Stable-Baselines3's `mlp_extractor`. It has no parameters, and only splits the network's output."""

    def forward(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """Split the `[B, 37]` `output` into scores and values."""
        return self.forward_actor(output), self.forward_critic(output)

    def forward_actor(self, output: Tensor) -> Tensor:
        """Return the `[B, 36]` scores in `output`."""
        return output[:, :SQUARE_COUNT]

    def forward_critic(self, output: Tensor) -> Tensor:
        """Return the `[B, 1]` values in `output`."""
        return output[:, SQUARE_COUNT:]


class LinePolicy(MaskableActorCriticPolicy):
    """The policy class for `MaskablePPO(LinePolicy, env, policy_kwargs={"channels": 32, "rounds": 2})`.

    Args:
        *args: Positional arguments of `MaskableActorCriticPolicy`.
        channels: The length of a node's state vector.
        rounds: The number of message-passing rounds.
        **options: Keyword arguments of `MaskableActorCriticPolicy`. `features_extractor_class` is ignored.
    """

    def __init__(self, *args: Any, channels: int = 32, rounds: int = 2, **options: Any) -> None:
        options.setdefault("features_extractor_kwargs", {"channels": channels, "rounds": rounds})
        options["features_extractor_class"] = LineNetwork
        super().__init__(*args, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        self.mlp_extractor = _OutputSplitter()  # type: ignore[assignment]
        self.action_net = nn.Identity()
        self.value_net = nn.Identity()  # type: ignore[assignment]
        optimiser_options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **optimiser_options)

    @property
    def network(self) -> LineNetwork:
        """The module that has all the parameters."""
        assert isinstance(self.features_extractor, LineNetwork)
        return self.features_extractor

    def to_agent(self) -> Network:
        """Copy the current weights to a policy that can be evaluated and saved without torch."""
        return self.network.to_agent()

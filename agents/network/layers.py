"""The network of `weights.py` in torch, independent of the training algorithm. Requires the `rl` extra.

Parameter names and module attribute names are keys in stored checkpoints and in users' Stable-Baselines3 files, so they
must not change.

States have shape `[nodes, B, C]`, so that a sum over neighbours is one matrix product for the whole batch.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from agents.network.weights import EMPTY_LINE_TYPE, LINE_TYPE_COUNT, OFFSETS
from fourinarow_env.rules import LINES, SQUARE_COUNT


def initialise_weights(shapes: Mapping[str, tuple[int, ...]]) -> nn.ParameterDict:
    """Sample normally distributed parameters, given `shapes` by array name. `square_states` and `biases` are zero."""
    channel_count = shapes["readout"][0]
    standard_deviations = {
        "line_states": 0.3,
        "mixers": 0.15 / channel_count**0.5,
        "readout": 0.01,
        "stone_states": 0.05,
        "trait_squares": 0.02,
        "trait_biases": 0.02,
        "trait_readout": 0.01,
    }
    parameters = {name: torch.randn(shape) * standard_deviations.get(name, 0) for name, shape in shapes.items()}
    return nn.ParameterDict(parameters)


class Layers(nn.Module):
    """The forward pass. It stores only the board's geometry, and receives the weights as an argument.

    Attributes:
        incidence: `[45, 36]` incidence matrix of lines and squares.
        kinds: `[7]` stone count difference of each line type.
        offsets: `[36, 36]` offsets between squares, which index `stone_states`.
    """

    incidence: Tensor
    kinds: Tensor
    offsets: Tensor

    def __init__(self) -> None:
        super().__init__()
        incidence = (LINES[:, :, None] == np.arange(SQUARE_COUNT)).any(axis=1)
        self.register_buffer("incidence", torch.tensor(incidence, dtype=torch.float32), persistent=False)
        self.register_buffer("kinds", torch.arange(LINE_TYPE_COUNT) - EMPTY_LINE_TYPE, persistent=False)
        self.register_buffer("offsets", torch.tensor(OFFSETS), persistent=False)

    def forward(
        self, weights: Mapping[str, Tensor], observations: Tensor, traits: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Evaluate the network.

        Args:
            weights: The parameters by array name.
            observations: `[B, 4, 9, 2]` planes of the mover's and the opponent's stones.
            traits: `[B, T]` trait values, or None to ignore the trait arrays.

        Returns:
            The `[B, 36]` scores, and the `[36, B, C]` final states of the squares.
        """
        *_, (_, square_states) = self.iterate_states(weights, observations, traits)
        if traits is None:
            return (square_states @ weights["readout"]).T, square_states
        readouts = weights["readout"] + traits @ weights["trait_readout"]
        return (square_states * readouts).sum(2).T, square_states

    def iterate_states(
        self, weights: Mapping[str, Tensor], observations: Tensor, traits: Tensor | None = None
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield the `[45, B, C]` line states and `[36, B, C]` square states, initially and after each round.

        The arguments are those of `forward`. The state of an inactive node is 0.
        """
        stones = observations.reshape(-1, SQUARE_COUNT, 2).permute(2, 1, 0)  # [owner, square, B]
        mover_counts = self.incidence @ stones[0]
        opponent_counts = self.incidence @ stones[1]
        live_mask = (mover_counts * opponent_counts == 0).float()[..., None]
        empty_mask = (1 - stones[0] - stones[1])[..., None]
        line_types = ((mover_counts - opponent_counts)[..., None] == self.kinds) * live_mask  # one-hot, [45, B, 7]

        line_states = line_types @ weights["line_states"]
        square_states = self._embed_squares(weights, stones, line_types)
        biases = weights["biases"]
        if traits is not None:
            square_states = square_states + traits @ weights["trait_squares"].transpose(0, 1)
            biases = biases[:, :, None] + torch.einsum("bt,trhc->rhbc", traits, weights["trait_biases"])
        square_states = square_states.relu_() * empty_mask
        yield line_states, square_states

        for matrices, round_biases in zip(weights["mixers"], biases, strict=True):
            line_messages = _sum_neighbours(self.incidence, square_states @ matrices[0])
            line_states = (line_messages + line_states).add_(round_biases[0]).relu_() * live_mask
            square_messages = _sum_neighbours(self.incidence.T, line_states) @ matrices[1]
            square_states = square_messages.add_(square_states).add_(round_biases[1]).relu_() * empty_mask
            yield line_states, square_states

    def _embed_squares(self, weights: Mapping[str, Tensor], stones: Tensor, line_types: Tensor) -> Tensor:
        """Return the `[36, B, C]` initial states of the squares, before the trait offsets and the ReLU."""
        line_type_counts = _sum_neighbours(self.incidence.T, line_types)
        square_states = line_type_counts @ weights["line_states"] + weights["square_states"][:, None]
        if "stone_states" in weights:
            # [square, owner and stone, C]
            stone_embeddings = weights["stone_states"][:, self.offsets].flatten(0, 1).transpose(0, 1)
            square_states = square_states + stones.flatten(0, 1).T @ stone_embeddings
        return square_states


def _sum_neighbours(adjacency: Tensor, states: Tensor) -> Tensor:
    """Multiply `[M, K]` `adjacency` by `[K, B, C]` `states`, giving `[M, B, C]`."""
    return (adjacency @ states.flatten(1)).view(len(adjacency), *states.shape[1:])

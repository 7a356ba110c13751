"""The network as a policy."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np

from agents.network.forward import PaddedWeights, allocate_workspace, evaluate_boards, pad_weights
from agents.network.weights import Weights
from agents.softmax import SoftmaxPolicy
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.rules.legality import validate_boards
from fourinarow_env.runtime.array_types import Boards, Floats
from fourinarow_env.runtime.errors import InputError, validate_choices, validate_number
from fourinarow_env.runtime.threads import run_chunks_in_parallel

_MAX_TRAIT_MAGNITUDE = 100
# An estimate of the time to evaluate one board, which determines the chunk size.
_BASE_SECONDS_PER_ROW = 1e-6
_SECONDS_PER_MESSAGE_WEIGHT = 1e-9


def get_trait_names(trait_count: int) -> list[str]:
    """Return the parameter names of `trait_count` traits: "trait_1", "trait_2" and so on."""
    return [f"trait_{index + 1}" for index in range(trait_count)]


def validate_traits(traits: Mapping[str, float], trait_count: int) -> list[float]:
    """Return the `trait_count` values that `traits` gives by name, each 0 by default, or raise `InputError`."""
    trait_names = get_trait_names(trait_count)
    validate_choices("network parameter", traits, ["temperature", *trait_names])
    return [
        validate_number(name, traits.get(name, 0), -_MAX_TRAIT_MAGNITUDE, _MAX_TRAIT_MAGNITUDE) for name in trait_names
    ]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Network(SoftmaxPolicy):
    """A trained network as an exact policy. It does not require torch.

    Attributes:
        weights: The network's parameters.
        temperature: The divisor of the logits. At 1, the move probabilities are those of training.
    """

    weights: Weights

    @classmethod
    def load(cls, path: str | os.PathLike[str], temperature: float = 1.0, **traits: float) -> Self:
        """Load a network file.

        Args:
            path: The `.npz` file.
            temperature: The divisor of the logits.
            **traits: Trait values, as for `with_parameters`.

        Returns:
            The policy.

        Raises:
            InputError: The file or a parameter is invalid.
        """
        weights = Weights.load(Path(path))
        return cls(weights).with_parameters(temperature, **traits)

    def with_parameters(self, temperature: float = 1.0, **traits: float) -> Self:
        """Return a copy with a different temperature and shifted traits.

        Args:
            temperature: The divisor of the logits.
            **traits: Offsets `trait_1`, `trait_2` and so on, relative to this network. Each defaults to 0. The values
                of human players are mostly between -2 and 2.

        Returns:
            The new policy.

        Raises:
            InputError: A parameter is unknown or out of range.
        """
        trait_values = validate_traits(traits, self.weights.trait_count)
        weights = self.weights.apply_traits(trait_values) if any(trait_values) else self.weights
        return type(self)(weights, temperature=temperature)

    def evaluate(self, boards: Boards) -> tuple[Floats, Floats]:
        """Apply both heads of the network, as `GuidedMcts` requires.

        Args:
            boards: `[N, 2]` bitboards.

        Returns:
            The `[N, 36]` logits at temperature 1, which are meaningless on occupied squares, and the `[N]` values
            from -1 to 1 for the player to move.

        Raises:
            InputError: The network has no value head, or a board is invalid.
        """
        if not self.weights.has_value_head:
            raise InputError(f"{self} has no value head. A network from `fourinarow train` has one")
        values = np.empty(len(boards))
        return self._run_forward_pass(validate_boards(boards), values), values

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights to a file that `agents.make` can load. The temperature is not stored.

        Args:
            path: The output `.npz` file.
        """
        self.weights.save(Path(path))

    @functools.cached_property
    def _padded_weights(self) -> PaddedWeights:
        return pad_weights(self.weights)

    def _compute_scores(self, boards: Boards) -> Floats:
        return self._run_forward_pass(boards, values=np.empty(0))

    def _run_forward_pass(self, boards: Boards, values: Floats) -> Floats:
        """Return the `[N, 36]` scores of `boards`, and fill `values` unless it is empty."""
        weights = self._padded_weights
        scores = np.empty((len(boards), SQUARE_COUNT))

        def evaluate_chunk(start: int, stop: int) -> None:
            rows = slice(start, stop)
            evaluate_boards(weights, boards[rows], allocate_workspace(weights), scores[rows], values[rows])

        seconds_per_row = _BASE_SECONDS_PER_ROW + _SECONDS_PER_MESSAGE_WEIGHT * weights.message_weights.size
        run_chunks_in_parallel(evaluate_chunk, len(boards), seconds_per_row)
        return scores

    def __repr__(self) -> str:
        architecture = f"channels={self.weights.channel_count}, rounds={self.weights.round_count}"
        return f"Network({architecture}, temperature={self.temperature:g})"

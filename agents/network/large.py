"""A network with an emulator's encoders, fine-tuned on human moves.

`docs/models/human_net_large.md` describes the method.

    logits[square] = embed_squares(board)[square] @ encode_points(traits) + square_biases(traits)[stone count, square]

The first term is trained to be symmetric. The second holds a player's preferences among symmetric squares, which are
strongest in the opening. The module's functions accept NumPy arrays and torch tensors, as those of `encoders.py` do.
"""

import dataclasses
import functools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

import numpy as np

from agents.archives import read_archive, write_archive
from agents.network import encoders
from agents.network.encoders import Architecture, Tensor, Tensors
from agents.network.policy import validate_traits
from agents.network.weights import OFFSETS
from agents.softmax import SoftmaxPolicy
from fourinarow_env.rules import SQUARE_COUNT, count_stones, legal_mask
from fourinarow_env.runtime.array_types import Boards, Float32s, Floats

KIND = "large fourinarow network"
LAPSE_RATE = 0.003  # bounds the loss of a move that the network considers impossible

_FORMAT = 1
_TRAINING_HASHES_ARRAY_NAME = "learnt_from"
_CACHED_BOARD_COUNT = 8192  # 75 MB at rank 64

_STONE_COUNTS = np.arange(SQUARE_COUNT)
# [stone counts, stages]: the weight of each table of square biases. The stages are the whole game, the opening, each
# player's first move, and the first move of the game.
_STAGE_WEIGHTS = np.stack(
    [np.full(SQUARE_COUNT, 0.3), 1 / (1 + _STONE_COUNTS / 4), _STONE_COUNTS < 2, _STONE_COUNTS == 0], axis=1
)
CONSTANTS = {**encoders.CONSTANTS, "stage_weights": _STAGE_WEIGHTS.astype(np.float32), "offsets": OFFSETS}


def get_weight_shapes(architecture: Architecture, trait_count: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each weight by its stored name, for encoders with `architecture` and `trait_count` traits."""
    table_shape = (_STAGE_WEIGHTS.shape[1], SQUARE_COUNT)
    return {
        **architecture.get_weight_shapes(trait_count),
        "stone_embedding": (2, SQUARE_COUNT, architecture.channel_count),  # by owner and offset from the square
        "square_biases": table_shape,
        "trait_square_biases": (trait_count, *table_shape),
    }


def embed_squares(tensors: Tensors, states: Tensor) -> Tensor:
    """Embed every square of N boards, with each stone's offset from the square as a further input.

    Args:
        tensors: The weights and `CONSTANTS`.
        states: `[36, N]`, from `get_square_states`.

    Returns:
        `[36, N, rank]` embeddings.
    """
    opponent_stones = states // 2
    mover_stones = states - 2 * opponent_stones
    mover_table, opponent_table = tensors["stone_embedding"][:, tensors["offsets"]]  # [square, stone, channels]
    stone_inputs = mover_stones.T @ mover_table + opponent_stones.T @ opponent_table
    return encoders.encode_boards(tensors, states, square_inputs=stone_inputs)


def compute_square_biases(tensors: Tensors, traits: Tensor) -> Tensor:
    """Return the `[..., stone counts, 36]` logit offsets for `[..., T]` `traits`, given the weights in `tensors`."""
    trait_tables = (traits[..., None, None] * tensors["trait_square_biases"]).sum(-3)
    return tensors["stage_weights"] @ (tensors["square_biases"] + trait_tables)


@dataclasses.dataclass(frozen=True, eq=False)
class LargeWeights:
    """The weights of a `LargeNetwork`, with a cache of board embeddings that all values of the traits share.

    Attributes:
        arrays: The weights by name, with the shapes of `get_weight_shapes`.
        training_hashes: Space-separated hashes and sketches of the human moves in the training set.
    """

    arrays: Mapping[str, Float32s]
    training_hashes: str

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the file `path`, or raise `InputError`."""
        arrays = read_archive(path, KIND, _FORMAT)
        training_hashes = str(arrays.pop(_TRAINING_HASHES_ARRAY_NAME, ""))
        trait_count = len(np.atleast_1d(arrays.get("point_embedding", ())))
        encoders.validate_weights(arrays, get_weight_shapes(Architecture.from_weights(arrays), trait_count), path)
        return cls({name: array.astype(np.float32) for name, array in arrays.items()}, training_hashes)

    def save(self, path: Path) -> None:
        """Write the file `path`, with weights in half precision."""
        arrays = {name: array.astype(np.float16) for name, array in self.arrays.items()}
        write_archive({**arrays, _TRAINING_HASHES_ARRAY_NAME: self.training_hashes}, path, KIND, _FORMAT, compress=True)

    @property
    def trait_count(self) -> int:
        """The number of traits."""
        return len(self.arrays["point_embedding"])

    @functools.cached_property
    def tensors(self) -> Tensors:
        """The weights and `CONSTANTS`."""
        return {**self.arrays, **CONSTANTS}

    @functools.cached_property
    def embed_board(self) -> Callable[[int, int], Float32s]:
        """A cached function from Black's and White's bitboards to the `[36, rank]` embeddings of the squares."""
        tensors = self.tensors

        # Boards are encoded singly, so that the rounding does not depend on the other boards in a batch.
        @functools.lru_cache(_CACHED_BOARD_COUNT)
        def embed_board(black: int, white: int) -> Float32s:
            return embed_squares(tensors, encoders.get_square_states(np.array([[black, white]])))[:, 0]

        return embed_board

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.arrays, self.training_hashes)  # omits the cache


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class LargeNetwork(SoftmaxPolicy):
    """A large network that predicts human moves, as an exact policy. It does not require torch.

    Attributes:
        weights: The network's parameters.
        traits: The player's value of each trait.
        temperature: The divisor of the log-probabilities. At 1, the move probabilities are those of training.
    """

    weights: LargeWeights
    traits: tuple[float, ...]

    @classmethod
    def from_weights(cls, weights: LargeWeights) -> Self:
        """Return the policy with `weights` and all traits at 0, which is the average player."""
        return cls(weights, (0.0,) * weights.trait_count)

    def with_parameters(self, temperature: float = 1.0, **traits: float) -> Self:
        """Return a copy with a different temperature and shifted traits.

        Args:
            temperature: The divisor of the log-probabilities.
            **traits: Offsets `trait_1`, `trait_2` and so on, relative to this network. Each defaults to 0. The values
                of human players are mostly between -3 and 3.

        Returns:
            The new policy.

        Raises:
            InputError: A parameter is unknown or out of range.
        """
        trait_values = np.add(self.traits, validate_traits(traits, len(self.traits)))
        return type(self)(self.weights, tuple(trait_values.tolist()), temperature=temperature)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights to a file that `agents.make` can load. The traits and the temperature are not stored.

        Args:
            path: The output `.npz` file.
        """
        self.weights.save(Path(path))

    def _compute_scores(self, boards: Boards) -> Floats:
        traits = np.array(self.traits, np.float32)
        trait_embedding = encoders.encode_points(self.weights.tensors, traits)
        logits = compute_square_biases(self.weights.tensors, traits)[count_stones(boards)].astype(np.float64)
        embed_board = self.weights.embed_board
        for row, (black, white) in enumerate(boards.tolist()):
            logits[row] += embed_board(black, white) @ trait_embedding
        is_legal = legal_mask(boards)
        logits[~is_legal] = -np.inf
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        return np.log((1 - LAPSE_RATE) * probabilities + LAPSE_RATE / is_legal.sum(axis=1, keepdims=True))

    def __repr__(self) -> str:
        return f"LargeNetwork(traits={self.traits}, temperature={self.temperature:g})"

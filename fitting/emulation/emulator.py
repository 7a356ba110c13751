"""A trained network that predicts a model's move probabilities, and its file."""

import dataclasses
import functools
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import ValidationError
from scipy.special import softmax

from agents.archives import read_archive, write_archive
from agents.network.encoders import (
    CONSTANTS,
    Architecture,
    encode_boards,
    encode_points,
    get_square_states,
    validate_weights,
)
from fitting.emulation.domain import Domain
from fitting.storage.validation_errors import format_validation_error
from fourinarow_env import InputError
from fourinarow_env.rules import legal_mask
from fourinarow_env.runtime.array_types import Boards, Float32s, Floats
from fourinarow_env.runtime.errors import validate_number

_KIND = "likelihood emulator"
_FORMAT = 1
_DIGEST_LENGTH = 12
_BOARDS_PER_BATCH = 16  # the activations then fit in the CPU's cache


@dataclasses.dataclass(frozen=True, eq=False)
class Emulator:
    """An approximation of `p(move | board, parameters)` for one model.

    Attributes:
        domain: The model and the range for which it is valid.
        weights: The network's arrays by name. `agents/network/encoders.py` defines them.
    """

    domain: Domain
    weights: Mapping[str, Float32s]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read the emulator in the file `path`, or raise `InputError`."""
        arrays = read_archive(Path(path), _KIND, _FORMAT)
        try:
            domain = Domain.model_validate_json(str(arrays.pop("domain", "")))
        except ValidationError as error:
            raise InputError(f"{path} has an invalid domain: {format_validation_error(error)}") from None
        expected_shapes = Architecture.from_weights(arrays).get_weight_shapes(len(domain.free))
        validate_weights(arrays, expected_shapes, Path(path))
        return cls(domain, {name: array.astype(np.float32) for name, array in arrays.items()})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the emulator to the file `path`, with weights in half precision."""
        arrays = {name: array.astype(np.float16) for name, array in self.weights.items()}
        write_archive({"domain": self.domain.model_dump_json(), **arrays}, Path(path), _KIND, _FORMAT)

    @functools.cached_property
    def digest(self) -> str:
        """A hash of the weights, which a study stores in order to resume with the same emulator."""
        content = b"".join(self.weights[name].tobytes() for name in sorted(self.weights))
        return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]

    def embed_boards(self, boards: Boards) -> Float32s:
        """Return the `[N, 36, rank]` embeddings of the squares of `[N, 2]` `boards`."""
        unique_boards, unique_indices = np.unique(boards, axis=0, return_inverse=True)  # opening boards recur
        states = get_square_states(unique_boards)
        batches = [
            encode_boards(self._tensors, states[:, start : start + _BOARDS_PER_BATCH]).swapaxes(0, 1)
            for start in range(0, len(unique_boards), _BOARDS_PER_BATCH)
        ]
        return np.concatenate(batches)[unique_indices]

    def embed_values(self, values: Mapping[str, Floats]) -> tuple[Float32s, Float32s]:
        """Return the `[S, rank]` embeddings and the `[S]` lapse rates for `[S]` `values` of each parameter."""
        inputs, lapse_rates = self.domain.encode_values(values)
        return encode_points(self._tensors, inputs), lapse_rates

    def predict_moves(self, boards: Boards, values: Mapping[str, float]) -> Floats:
        """Predict the model's move distribution.

        Args:
            boards: `[N, 2]` bitboards.
            values: The value of every parameter.

        Returns:
            `[N, 36]` probabilities.

        Raises:
            InputError: A value is outside the emulator's range.
        """
        for parameter in self.domain.free:
            validate_number(parameter.name, values[parameter.name], parameter.lower, parameter.upper)
        [embedding], lapse_rates = self.embed_values({name: np.array([value]) for name, value in values.items()})
        lapse_rate = float(lapse_rates[0])  # in double precision, so that the probabilities sum to 1
        is_legal = legal_mask(boards)
        logits = np.where(is_legal, self.embed_boards(boards) @ embedding, -np.inf).astype(np.float64)
        uniform_probabilities = is_legal / is_legal.sum(axis=1, keepdims=True)
        return (1 - lapse_rate) * softmax(logits, axis=1) + lapse_rate * uniform_probabilities

    @functools.cached_property
    def _tensors(self) -> dict[str, Float32s]:
        return {**self.weights, **CONSTANTS}

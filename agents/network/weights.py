"""The network's definition, its weights, and their file format.

The network passes messages on the bipartite graph of squares and lines of four. Only empty squares and live lines,
which one side can still complete, are active. Each active node has a state vector:

    line   = line_states[the line's stone count difference]
    square = relu(square_states[the square's index] + the sum of its lines)
    in each round:
        line   = relu(line + (the sum of its squares) @ message_weights[round, 0] + biases[round, 0])
        square = relu(square + (the sum of its lines) @ message_weights[round, 1] + biases[round, 1])
    score  = square @ readout

A network that imitates humans has two extensions. Humans attend to squares near any stone, even outside live lines, so
each square's initial state also includes `stone_states[owner, offset from the square]` for every stone. And humans
differ, so a player's **traits** add linear offsets to `square_states`, `biases` and `readout`.

A network from reinforcement learning has a **value head**, which estimates the result for the player to move:

    hidden = relu(value_weights @ (the sum of the squares) / POOLING_DIVISOR + value_biases)
    value  = clip(hidden @ value_readout + value_offset, -1, 1)

In array shapes, C is the number of channels, R the number of rounds and T the number of traits.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from agents.archives import read_archive, write_archive
from fourinarow_env import InputError
from fourinarow_env.rules import COLUMN_COUNT, SQUARE_COLUMNS, SQUARE_COUNT, SQUARE_ROWS
from fourinarow_env.runtime.array_types import Float32s
from fourinarow_env.runtime.errors import validate_integer

# A file has the lowest format that represents it: 2 adds move sketches, and 3 a search budget.
FORMAT = 3
_FORMAT_WITHOUT_SEARCH = 2
_FORMAT_WITHOUT_SKETCHES = 1
_KIND = "fourinarow network"
_MAX_MAGNITUDE = 1e6

# The type of a live line is `EMPTY_LINE_TYPE + the mover's stone count on it - the opponent's`.
LINE_TYPE_COUNT = 7
EMPTY_LINE_TYPE = 3

VALUE_HIDDEN_SIZE = 64
POOLING_DIVISOR = 8

# [36, 36]: the offset between two squares, as `COLUMN_COUNT * row distance + column distance`.
OFFSETS = COLUMN_COUNT * abs(SQUARE_ROWS[:, None] - SQUARE_ROWS) + abs(SQUARE_COLUMNS[:, None] - SQUARE_COLUMNS)

# Field of `Weights` -> name of its array in network files. The array names also key `shapes`, `Weights.arrays` and the
# torch parameters, and so training checkpoints. They must not change: renaming a field changes only the key here.
ARRAY_NAMES = {
    "line_states": "line_states",
    "square_states": "square_states",
    "message_weights": "mixers",
    "biases": "biases",
    "readout": "readout",
    "stone_states": "stone_states",
    "trait_squares": "trait_squares",
    "trait_biases": "trait_biases",
    "trait_readout": "trait_readout",
    "value_weights": "value_weights",
    "value_biases": "value_biases",
    "value_readout": "value_readout",
    "value_offset": "value_offset",
}
_FIELD_NAMES = {array_name: field_name for field_name, array_name in ARRAY_NAMES.items()}
_TRAINING_HASHES_ARRAY_NAME = "learnt_from"
_MOVE_SKETCHES_ARRAY_NAME = "move_sketches"
_SIMULATIONS_ARRAY_NAME = "simulations"

# Array name -> name of the array that contains each trait's offset to it.
_TRAIT_ARRAY_NAMES = {"square_states": "trait_squares", "biases": "trait_biases", "readout": "trait_readout"}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Weights:
    """The validated, read-only parameters of a network.

    Attributes:
        line_states: `[7, C]` embeddings of the line types.
        square_states: `[36, C]` embeddings of the squares.
        message_weights: `[R, 2, C, C]` matrices for the line update and the square update of each round.
        biases: `[R, 2, C]` biases of those updates.
        readout: `[C]` weights from a square's final state to its score.
        stone_states: `[2, 36, C]` embeddings of the mover's and the opponent's stones by offset, or None.
        trait_squares: `[T, 36, C]` offsets to `square_states` per unit of each trait, or None.
        trait_biases: `[T, R, 2, C]` offsets to `biases`, or None.
        trait_readout: `[T, C]` offsets to `readout`, or None.
        value_weights: `[64, C]` hidden layer of the value head, or None.
        value_biases: `[64]` biases of that layer, or None.
        value_readout: `[1, 64]` output layer of the value head, or None.
        value_offset: `[1]` bias of that layer, or None.
        training_hashes: Space-separated hashes of the human moves in the training set, which fits check for leakage.
        move_sketches: Space-separated sketches of those moves, which also detect a partial overlap.
        simulation_count: The search budget with which `agents.make` plays the network, or 0 for no search.
    """

    line_states: Float32s
    square_states: Float32s
    message_weights: Float32s
    biases: Float32s
    readout: Float32s
    stone_states: Float32s | None = None
    trait_squares: Float32s | None = None
    trait_biases: Float32s | None = None
    trait_readout: Float32s | None = None
    value_weights: Float32s | None = None
    value_biases: Float32s | None = None
    value_readout: Float32s | None = None
    value_offset: Float32s | None = None
    training_hashes: str = ""
    move_sketches: str = ""
    simulation_count: int = 0

    def __post_init__(self) -> None:
        expected_shapes = compute_array_shapes(
            self.channel_count, self.round_count, self.has_stone_states, self.trait_count
        )
        if self.has_value_head:
            expected_shapes |= compute_value_shapes(self.channel_count)
        for array_name, expected_shape in expected_shapes.items():
            field_name = _FIELD_NAMES[array_name]
            array = _validate_array(array_name, getattr(self, field_name), expected_shape)
            object.__setattr__(self, field_name, array)
        if not self.channel_count:
            raise InputError("a network requires at least one channel, got an empty readout")

    @property
    def channel_count(self) -> int:
        """The length of a node's state vector."""
        return np.size(self.readout)

    @property
    def round_count(self) -> int:
        """The number of message-passing rounds."""
        return len(np.atleast_1d(self.message_weights))

    @property
    def trait_count(self) -> int:
        """The number of traits, which is 0 if the network has no trait arrays."""
        trait_arrays = (self.trait_squares, self.trait_biases, self.trait_readout)
        return max((len(np.atleast_1d(array)) for array in trait_arrays if array is not None), default=0)

    @property
    def has_stone_states(self) -> bool:
        """Whether the initial state of a square includes the embeddings of the stones."""
        return self.stone_states is not None

    @property
    def has_value_head(self) -> bool:
        """Whether the network also estimates the value of a position."""
        return self.value_weights is not None

    @property
    def arrays(self) -> dict[str, Float32s]:
        """The arrays that this network has, by array name."""
        arrays = {array_name: getattr(self, field_name) for field_name, array_name in ARRAY_NAMES.items()}
        return {name: array for name, array in arrays.items() if isinstance(array, np.ndarray)}

    def apply_traits(self, traits: Sequence[float]) -> Self:
        """Return a copy in which the offsets for the `[T]` values `traits` are added to the base arrays."""
        arrays = self.arrays
        for array_name, trait_array_name in _TRAIT_ARRAY_NAMES.items():
            offset = sum(map(np.multiply, traits, arrays[trait_array_name], strict=True))
            arrays[array_name] = arrays[array_name] + offset
        return self.from_arrays(arrays, self.training_hashes, self.move_sketches)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Float32s], training_hashes: str = "", move_sketches: str = "") -> Self:
        """Create weights from arrays that are keyed by array name.

        Args:
            arrays: Arrays by their names in `ARRAY_NAMES`. Other entries are ignored.
            training_hashes: Space-separated hashes of the human moves in the training set.
            move_sketches: Space-separated sketches of those moves.

        Returns:
            Weights that hold read-only copies of the arrays.

        Raises:
            KeyError: A required array is missing.
            InputError: An array has the wrong shape or type, or a value out of range.
        """
        values: dict[str, Any] = {}
        for field in dataclasses.fields(cls):
            array_name = ARRAY_NAMES.get(field.name)
            is_required = field.default is dataclasses.MISSING
            if array_name is not None and (is_required or array_name in arrays):
                values[field.name] = arrays[array_name]
        return cls(**values, training_hashes=training_hashes, move_sketches=move_sketches)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the network file at `path`. Raise InputError if it is unreadable or invalid."""
        arrays = read_archive(path, _KIND, FORMAT)
        training_hashes = str(arrays.pop(_TRAINING_HASHES_ARRAY_NAME, ""))
        move_sketches = arrays.pop(_MOVE_SKETCHES_ARRAY_NAME, np.empty(0)).tobytes().decode("latin-1")
        simulation_count = arrays.pop(_SIMULATIONS_ARRAY_NAME, np.array(0)).tolist()
        try:
            weights = cls.from_arrays(arrays, training_hashes, move_sketches)
            return dataclasses.replace(weights, simulation_count=validate_integer("simulations", simulation_count, 0))
        except KeyError as error:
            raise InputError(f"{path} has no array {error}") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def save(self, path: Path) -> None:
        """Write a network file to `path`, atomically."""
        arrays: dict[str, object] = {**self.arrays, _TRAINING_HASHES_ARRAY_NAME: self.training_hashes}
        version = _FORMAT_WITHOUT_SKETCHES
        if self.move_sketches:
            arrays[_MOVE_SKETCHES_ARRAY_NAME] = self.move_sketches.encode("latin-1")
            version = _FORMAT_WITHOUT_SEARCH
        if self.simulation_count:
            arrays[_SIMULATIONS_ARRAY_NAME] = self.simulation_count
            version = FORMAT
        write_archive(arrays, path, _KIND, version, compress=bool(self.move_sketches))


def _validate_array(name: str, value: object, expected_shape: tuple[int, ...]) -> Float32s:
    """Return a read-only, C-contiguous float32 copy of `value`."""
    array = np.asarray(value)
    if array.shape != expected_shape or array.dtype.kind != "f":
        raise InputError(f"{name} must be floats of shape {expected_shape}, got {array.dtype} of shape {array.shape}")
    is_in_range = np.abs(array) < _MAX_MAGNITUDE
    if not is_in_range.all():
        raise InputError(f"{name} must contain only numbers between -1e6 and 1e6, got {array[~is_in_range][0]}")
    read_only_copy = np.array(array, np.float32, order="C")
    read_only_copy.flags.writeable = False
    return read_only_copy


def compute_array_shapes(
    channel_count: int, round_count: int, has_stone_states: bool = False, trait_count: int = 0
) -> dict[str, tuple[int, ...]]:
    """Compute the shapes of a network's arrays.

    Args:
        channel_count: The length of a node's state vector.
        round_count: The number of message-passing rounds.
        has_stone_states: Whether to include `stone_states`.
        trait_count: The number of traits. If it is 0, the trait arrays are omitted.

    Returns:
        The shapes by array name. Their order determines the order of the random draws in initialisation.
    """
    array_shapes: dict[str, tuple[int, ...]] = {
        "line_states": (LINE_TYPE_COUNT, channel_count),
        "square_states": (SQUARE_COUNT, channel_count),
        "mixers": (round_count, 2, channel_count, channel_count),
        "biases": (round_count, 2, channel_count),
        "readout": (channel_count,),
    }
    if has_stone_states:
        array_shapes["stone_states"] = (2, SQUARE_COUNT, channel_count)
    if trait_count:
        for array_name, trait_array_name in _TRAIT_ARRAY_NAMES.items():
            array_shapes[trait_array_name] = (trait_count, *array_shapes[array_name])
    return array_shapes


def compute_value_shapes(channel_count: int) -> dict[str, tuple[int, ...]]:
    """Return the shapes of the value head's arrays by name, in the order of torch's parameters."""
    return {
        "value_weights": (VALUE_HIDDEN_SIZE, channel_count),
        "value_biases": (VALUE_HIDDEN_SIZE,),
        "value_readout": (1, VALUE_HIDDEN_SIZE),
        "value_offset": (1,),
    }

"""The encoders of an emulator and of `LargeNetwork`. They run on NumPy arrays for inference, and on torch tensors.

    logits[square] = encode_boards(board)[square] @ encode_points(point)

A board is therefore encoded once, and each further parameter point costs one matrix product. The board encoder passes
messages between the 36 squares and the 45 lines. Its activations are `[nodes, boards, channels]`, so that every
layer is a single matrix product.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from fourinarow_env import InputError
from fourinarow_env.rules import LINES, SQUARE_COUNT, get_colours_to_move
from fourinarow_env.runtime.array_types import Boards, Float32s

type Tensor = Any  # a NumPy array or a torch tensor
type Tensors = Mapping[str, Tensor]
type RoundFunction = Callable[[Tensors, Tensor, Tensor], tuple[Tensor, Tensor]]

_SQUARE_STATE_COUNT = 3  # empty, the mover's, the opponent's
_LINE_PATTERN_COUNT = _SQUARE_STATE_COUNT ** LINES.shape[1]
_HIDDEN_FACTOR = 2  # the width of a block's hidden layer, relative to its input
_POINT_BLOCK_COUNT = 3
_NORMALISATION_EPSILON = 1e-6


def _make_constants() -> dict[str, Float32s]:
    line_indices = np.arange(len(LINES))[:, None]
    incidence = np.zeros((len(LINES), SQUARE_COUNT))
    incidence[line_indices, LINES] = 1
    digit_values = np.zeros_like(incidence)
    digit_values[line_indices, LINES] = _SQUARE_STATE_COUNT ** np.arange(LINES.shape[1])
    constants = {
        "squares_to_lines": incidence / 2,  # these factors keep the variance of a message near 1
        "lines_to_squares": incidence.T / 3,
        "digit_values": digit_values,
        "indices": np.arange(_LINE_PATTERN_COUNT),
    }
    return {name: array.astype(np.float32) for name, array in constants.items()}


CONSTANTS = _make_constants()  # every `tensors` argument below has these as well as the weights


class Architecture(NamedTuple):
    """The dimensions of a network.

    Attributes:
        channel_count: The width of the board encoder.
        round_count: Its number of rounds of messages.
        point_channel_count: The width of the parameter encoder.
        rank: The length of both embeddings. The cost of a likelihood is proportional to it.
    """

    channel_count: int
    round_count: int
    point_channel_count: int
    rank: int

    @classmethod
    def from_weights(cls, weights: Tensors) -> Self:
        """Infer the dimensions from `weights`. A dimension is 0 if the weight that defines it is missing."""

        def count_columns(name: str) -> int:
            shape = np.shape(weights.get(name, ()))
            return shape[-1] if shape else 0

        return cls(
            channel_count=count_columns("state_embedding"),
            round_count=_count_rounds(weights),
            point_channel_count=count_columns("point_embedding"),
            rank=count_columns("board_output"),
        )

    def get_weight_shapes(self, parameter_count: int) -> dict[str, tuple[int, ...]]:
        """Return the shape of each weight by its stored name, for points with `parameter_count` coordinates."""
        shapes: dict[str, tuple[int, ...]] = {
            "state_embedding": (_SQUARE_STATE_COUNT, self.channel_count),
            "square_embedding": (SQUARE_COUNT, self.channel_count),
            "pattern_embedding": (_LINE_PATTERN_COUNT, self.channel_count),
            "line_embedding": (len(LINES), self.channel_count),
            "point_embedding": (parameter_count, self.point_channel_count),
            "point_embedding_bias": (self.point_channel_count,),
            "board_output": (self.channel_count, self.rank),
            "point_output": (self.point_channel_count, self.rank),
        }
        block_widths = {f"point_{index}": self.point_channel_count for index in range(_POINT_BLOCK_COUNT)}
        for index in range(self.round_count):
            block_widths |= dict.fromkeys([f"line_{index}", f"square_{index}"], self.channel_count)
            for kind in ("line", "square", "board"):
                shapes[f"{kind}_{index}_message"] = (self.channel_count, self.channel_count)
        for name, width in block_widths.items():
            shapes[f"{name}_in"] = (width, _HIDDEN_FACTOR * width)
            shapes[f"{name}_bias"] = (_HIDDEN_FACTOR * width,)
            shapes[f"{name}_out"] = (_HIDDEN_FACTOR * width, width)
        return shapes


def validate_weights(
    arrays: Mapping[str, np.ndarray], expected_shapes: Mapping[str, tuple[int, ...]], path: Path
) -> None:
    """Raise `InputError` unless the `arrays` from the file `path` are finite floats with `expected_shapes`."""
    if {name: array.shape for name, array in arrays.items()} != expected_shapes:
        raise InputError(f"{path} has missing weights, or weights of the wrong shape")
    if not all(array.size and array.dtype.kind == "f" and np.isfinite(array).all() for array in arrays.values()):
        raise InputError(f"{path} has weights that are empty or not finite numbers")


def is_hidden_matrix(name: str) -> bool:
    """Return whether the weight `name` is a linear layer's matrix, and not an embedding or a bias."""
    return not name.endswith(("_embedding", "_bias"))


def get_square_states(boards: Boards) -> Float32s:
    """Return the `[36, N]` input for `[N, 2]` `boards`: 0 if empty, 1 for the mover's stone, 2 for the opponent's."""
    rows = np.arange(len(boards))
    movers = get_colours_to_move(boards)
    squares = np.arange(SQUARE_COUNT)[:, None]
    mover_stones = boards[rows, movers] >> squares & 1
    opponent_stones = boards[rows, 1 - movers] >> squares & 1
    return (mover_stones + 2 * opponent_stones).astype(np.float32)


def pass_messages(tensors: Tensors, lines: Tensor, squares: Tensor) -> tuple[Tensor, Tensor]:
    """Apply one round of messages, from the squares to the lines and back.

    Args:
        tensors: The round's weights, without its index in their names, and the adjacency matrices of `CONSTANTS`.
        lines: `[45, N, channels]` activations.
        squares: `[36, N, channels]` activations.

    Returns:
        The new `lines` and `squares`.
    """
    square_messages = _apply_linear(_normalise(squares), tensors["square_message"])
    lines = lines + _aggregate_nodes(tensors["squares_to_lines"], square_messages)
    lines = _apply_block(tensors, "line", lines)

    line_outputs = _normalise(lines)
    line_sums = _aggregate_nodes(tensors["lines_to_squares"], line_outputs)
    squares = squares + _apply_linear(line_sums, tensors["line_message"])
    squares = squares + line_outputs.mean(0) @ tensors["board_message"]
    return lines, _apply_block(tensors, "square", squares)


def encode_boards(
    tensors: Tensors, states: Tensor, apply_round: RoundFunction = pass_messages, square_inputs: Tensor = 0
) -> Tensor:
    """Embed every square of N boards.

    Args:
        tensors: The weights and `CONSTANTS`.
        states: `[36, N]`, from `get_square_states`.
        apply_round: `pass_messages`, or a compiled equivalent.
        square_inputs: `[36, N, channels]` terms to add to the squares' initial activations.

    Returns:
        `[36, N, rank]` embeddings.
    """
    patterns = tensors["digit_values"] @ states
    lines = _embed_indices(tensors, patterns, "pattern_embedding") + tensors["line_embedding"][:, None]
    squares = _embed_indices(tensors, states, "state_embedding") + tensors["square_embedding"][:, None]
    squares = squares + square_inputs
    for index in range(_count_rounds(tensors)):
        lines, squares = apply_round(_select_round(tensors, index), lines, squares)
    return _apply_linear(_normalise(squares), tensors["board_output"])


def encode_points(tensors: Tensors, inputs: Tensor) -> Tensor:
    """Return the `[..., rank]` embeddings of the `[..., D]` `inputs`, given the weights in `tensors`."""
    hidden = _apply_linear(inputs, tensors["point_embedding"]) + tensors["point_embedding_bias"]
    for index in range(_POINT_BLOCK_COUNT):
        hidden = _apply_block(tensors, f"point_{index}", hidden)
    return _apply_linear(hidden, tensors["point_output"])


def _count_rounds(tensors: Tensors) -> int:
    return sum(name.startswith("board_") and name.endswith("_message") for name in tensors)


def _select_round(tensors: Tensors, index: int) -> Tensors:
    """Return the `tensors` argument of `pass_messages` for round `index`."""
    prefixes = (f"line_{index}_", f"square_{index}_", f"board_{index}_")
    weights = {name.replace(f"_{index}_", "_"): tensors[name] for name in tensors if name.startswith(prefixes)}
    return weights | {name: tensors[name] for name in ("squares_to_lines", "lines_to_squares")}


def _embed_indices(tensors: Tensors, indices: Tensor, name: str) -> Tensor:
    """Look up rows of a weight by a one-hot product, whose gradient is much faster than that of indexing."""
    table = tensors[name]
    distances = abs(indices[..., None] - tensors["indices"][: len(table)])
    return _apply_linear((1 - distances).clip(0), table)


def _apply_block(tensors: Tensors, name: str, inputs: Tensor) -> Tensor:
    """Apply a residual layer with a squared ReLU, which keeps the likelihood smooth in the parameters."""
    hidden = _apply_linear(_normalise(inputs), tensors[f"{name}_in"])
    outputs = _apply_linear(_apply_squared_relu(hidden, tensors[f"{name}_bias"]), tensors[f"{name}_out"])
    return inputs + outputs


def _apply_squared_relu(hidden: Tensor, bias: Tensor) -> Tensor:
    """Return `max(hidden + bias, 0) ** 2`. A NumPy array `hidden` is overwritten, which autograd would not allow."""
    if not isinstance(hidden, np.ndarray):
        return (hidden + bias).relu().square()
    hidden += bias
    np.maximum(hidden, np.zeros_like(bias), out=hidden)  # NumPy vectorises this only if neither operand is a scalar
    return np.square(hidden, out=hidden)


def _apply_linear(inputs: Tensor, matrix: Tensor) -> Tensor:
    outputs = inputs.reshape(-1, inputs.shape[-1]) @ matrix
    return outputs.reshape(*inputs.shape[:-1], -1)


def _aggregate_nodes(adjacency: Tensor, messages: Tensor) -> Tensor:
    sums = adjacency @ messages.reshape(len(messages), -1)
    return sums.reshape(-1, *messages.shape[1:])


def _normalise(inputs: Tensor) -> Tensor:
    if isinstance(inputs, np.ndarray):
        mean_squares = np.vecdot(inputs, inputs) / inputs.shape[-1]  # avoids a temporary array and a slow reduction
    else:
        mean_squares = inputs.square().mean(-1)
    return inputs * (mean_squares[..., None] + _NORMALISATION_EPSILON) ** -0.5

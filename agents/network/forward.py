"""The forward pass of `weights.py` as a kernel. It evaluates one board at a time, so no row depends on its batch."""

from typing import NamedTuple

import numpy as np

from agents.network.weights import (
    EMPTY_LINE_TYPE,
    OFFSETS,
    POOLING_DIVISOR,
    VALUE_HIDDEN_SIZE,
    Weights,
    compute_array_shapes,
)
from fourinarow_env import rules
from fourinarow_env.rules.bitboards import count_bits, find_lowest_bit
from fourinarow_env.runtime.array_types import Boards, Float32s, Floats, Ints
from fourinarow_env.runtime.jit import inlined, kernel
from fourinarow_env.runtime.simd import LANE_COUNT, Vector, load, reduce_add, store, where

_BLOCK_SIZE = 4 * LANE_COUNT  # channels per block: four independent accumulators hide the latency of an addition
_LINE_COUNT = len(rules.LINES)

_VALUE_BIAS_ROW = -3
_VALUE_READOUT_ROW = -2
_VALUE_OFFSET_ROW = -1

# Lower bounds with which a block is stored.
_RELU_BOUND = 0.0
_NO_BOUND = -np.inf

Block = tuple[Vector, Vector, Vector, Vector]


class PaddedWeights(NamedTuple):
    """The arrays of `Weights`, zero-padded to a whole number of blocks of channels."""

    line_states: Float32s
    square_states: Float32s
    message_weights: Float32s
    biases: Float32s
    readout: Float32s
    stone_states: Float32s  # of length 0 if the network has none
    value_head: Float32s  # `[C + 3, 64]`: the transposed weights, then the biases, the readout and the offset


def pad_weights(weights: Weights) -> PaddedWeights:
    """Copy `weights` into the layout that `evaluate_boards` requires."""
    padding = -weights.channel_count % _BLOCK_SIZE
    channel_count = weights.channel_count + padding
    arrays = weights.arrays
    padded_arrays = {"stone_states": np.zeros((0, rules.SQUARE_COUNT, channel_count), np.float32)}
    for name, shape in compute_array_shapes(channel_count, weights.round_count, weights.has_stone_states).items():
        unpadded_region = tuple(slice(length) for length in arrays[name].shape)
        padded_arrays[name] = np.zeros(shape, np.float32)
        padded_arrays[name][unpadded_region] = arrays[name]
    return PaddedWeights(
        line_states=padded_arrays["line_states"],
        square_states=padded_arrays["square_states"],
        message_weights=padded_arrays["mixers"],
        biases=padded_arrays["biases"],
        readout=padded_arrays["readout"],
        stone_states=padded_arrays["stone_states"],
        value_head=_pack_value_head(weights, channel_count),
    )


def _pack_value_head(weights: Weights, channel_count: int) -> Float32s:
    """Return the value head as one array, because each array adds to the cost of calling a kernel."""
    value_head = np.zeros((channel_count + 3, VALUE_HIDDEN_SIZE), np.float32)
    if weights.has_value_head:
        arrays = weights.arrays
        value_head[: weights.channel_count] = arrays["value_weights"].T / POOLING_DIVISOR
        value_head[_VALUE_BIAS_ROW] = arrays["value_biases"]
        value_head[_VALUE_READOUT_ROW] = arrays["value_readout"]
        value_head[_VALUE_OFFSET_ROW] = arrays["value_offset"]
    return value_head


def allocate_workspace(weights: PaddedWeights) -> Float32s:
    """Allocate one state vector for each line, each square and one message, with the channel count of `weights`."""
    return np.empty((_LINE_COUNT + rules.SQUARE_COUNT + 1, len(weights.readout)), np.float32)


@inlined
def _load_block(array: Float32s, start: int) -> Block:
    """Load the block of `array` that begins at the channel `start`."""
    return (
        load(array, start),
        load(array, start + LANE_COUNT),
        load(array, start + 2 * LANE_COUNT),
        load(array, start + 3 * LANE_COUNT),
    )


@inlined
def _add_block(sums: Block, array: Float32s, start: int, scale: float) -> Block:
    """Return `sums` plus `scale` times the block of `array` that begins at the channel `start`."""
    block = _load_block(array, start)
    return (
        sums[0] + block[0] * scale,
        sums[1] + block[1] * scale,
        sums[2] + block[2] * scale,
        sums[3] + block[3] * scale,
    )


@inlined
def _store_block(block: Block, array: Float32s, start: int, lower_bound: float) -> None:
    """Write `max(block, lower_bound)` to `array`, beginning at the channel `start`."""
    for vector_index, vector in enumerate(block):
        store(array, start + vector_index * LANE_COUNT, where(vector >= lower_bound, vector, lower_bound))


@inlined
def _sum_states(initial_state: Float32s, states: Float32s, nodes: int, output: Float32s, lower_bound: float) -> None:
    """Compute `output = max(initial_state + the sum of the rows of states in the bit set nodes, lower_bound)`."""
    for start in range(0, len(output), _BLOCK_SIZE):
        sums = _load_block(initial_state, start)
        remaining_nodes = nodes
        while remaining_nodes:
            sums = _add_block(sums, states[find_lowest_bit(remaining_nodes)], start, 1.0)
            remaining_nodes &= remaining_nodes - 1
        _store_block(sums, output, start, lower_bound)


@inlined
def _pass_messages(
    target_states: Float32s,
    active_targets: int,
    neighbours: Ints,
    source_states: Float32s,
    active_sources: int,
    matrix: Float32s,
    bias: Float32s,
    message: Float32s,
) -> None:
    """Update one side of the bipartite graph from the opposite side, which is half of a round.

    Args:
        target_states: `[M, C]` states of the receiving nodes. Updated in place.
        active_targets: Bit set of the receiving nodes to update.
        neighbours: `[M]` bit sets of the source nodes that are adjacent to each receiving node.
        source_states: `[K, C]` states of the source nodes.
        active_sources: Bit set of the source nodes that send messages.
        matrix: `[C, C]` message weights.
        bias: `[C]` bias.
        message: `[C]` scratch buffer.
    """
    while active_targets:
        node = find_lowest_bit(active_targets)
        active_neighbours = neighbours[node] & active_sources
        if active_neighbours:
            first_state = source_states[find_lowest_bit(active_neighbours)]
            remaining_neighbours = active_neighbours & (active_neighbours - 1)
            _sum_states(first_state, source_states, remaining_neighbours, message, _NO_BOUND)
        for start in range(0, len(message), _BLOCK_SIZE):
            sums = _add_block(_load_block(bias, start), target_states[node], start, 1.0)
            for channel in range(len(message) if active_neighbours else 0):
                sums = _add_block(sums, matrix[channel], start, message[channel])
            _store_block(sums, target_states[node], start, _RELU_BOUND)
        active_targets &= active_targets - 1


@inlined
def _embed_lines(weights: PaddedWeights, mover_stones: int, opponent_stones: int, line_states: Float32s) -> int:
    """Initialise the states of the live lines.

    Args:
        weights: The network.
        mover_stones: Bitboard of the player to move.
        opponent_stones: Bitboard of the opponent.
        line_states: `[45, C]` output buffer. Only the rows of live lines are written.

    Returns:
        The bit set of the live lines.
    """
    live_lines = 0
    for line_index in range(_LINE_COUNT):
        mover_count = count_bits(mover_stones & rules.SQUARES_OF_LINE[line_index])
        opponent_count = count_bits(opponent_stones & rules.SQUARES_OF_LINE[line_index])
        if not (mover_count and opponent_count):
            live_lines |= 1 << line_index
            embedding = weights.line_states[EMPTY_LINE_TYPE + mover_count - opponent_count]
            _sum_states(embedding, line_states, 0, line_states[line_index], _NO_BOUND)  # a vectorised copy
    return live_lines


@inlined
def _embed_square(weights: PaddedWeights, stones: tuple[int, int], square: int, output: Float32s) -> None:
    """Sum the embedding of a square and, if the network has them, the embeddings of all stones.

    Args:
        weights: The network.
        stones: The bitboards of the mover and the opponent.
        square: The square index.
        output: `[C]` output buffer.
    """
    for start in range(0, len(output), _BLOCK_SIZE):
        sums = _load_block(weights.square_states[square], start)
        for owner in range(len(weights.stone_states)):
            remaining_stones = stones[owner]
            while remaining_stones:
                offset = OFFSETS[square, find_lowest_bit(remaining_stones)]
                sums = _add_block(sums, weights.stone_states[owner, offset], start, 1.0)
                remaining_stones &= remaining_stones - 1
        _store_block(sums, output, start, _NO_BOUND)


@inlined
def _compute_dot_product(left: Float32s, right: Float32s) -> float:
    """Return the dot product of `left` and `right`, whose length is a multiple of LANE_COUNT."""
    sums = load(left, 0) * load(right, 0)
    for start in range(LANE_COUNT, len(left), LANE_COUNT):
        sums = sums + load(left, start) * load(right, start)
    return reduce_add(sums)


@inlined
def _compute_value(value_head: Float32s, square_states: Float32s, empty_squares: int, pooled_state: Float32s) -> float:
    """Apply `value_head` to the `square_states` of `empty_squares`. `pooled_state` is a `[C]` scratch buffer."""
    first_state = square_states[find_lowest_bit(empty_squares)]
    _sum_states(first_state, square_states, empty_squares & (empty_squares - 1), pooled_state, _NO_BOUND)
    value = value_head[_VALUE_OFFSET_ROW, 0]
    for start in range(0, VALUE_HIDDEN_SIZE, _BLOCK_SIZE):
        sums = _load_block(value_head[_VALUE_BIAS_ROW], start)
        for channel in range(len(pooled_state)):
            sums = _add_block(sums, value_head[channel], start, pooled_state[channel])
        for vector_index, vector in enumerate(sums):
            readout = load(value_head[_VALUE_READOUT_ROW], start + vector_index * LANE_COUNT)
            value += reduce_add(where(vector >= _RELU_BOUND, vector, _RELU_BOUND) * readout)
    return min(max(value, -1.0), 1.0)


@kernel
def evaluate_boards(
    weights: PaddedWeights, boards: Boards, workspace: Float32s, scores: Floats, values: Floats
) -> None:
    """Evaluate the network on a batch of boards.

    Args:
        weights: The network.
        boards: `[N, 2]` bitboards.
        workspace: Scratch buffer from `allocate_workspace`.
        scores: `[N, 36]` output buffer for the logits. Those of occupied squares are meaningless.
        values: `[N]` output buffer for the values, or an empty array to omit them.
    """
    line_states = workspace[:_LINE_COUNT]
    square_states = workspace[_LINE_COUNT:-1]
    message = workspace[-1]
    for row in range(len(boards)):
        mover = rules.get_colour_to_move(boards[row, 0], boards[row, 1])
        mover_stones = boards[row, mover]
        opponent_stones = boards[row, mover ^ 1]
        live_lines = _embed_lines(weights, mover_stones, opponent_stones, line_states)
        empty_squares = rules.get_empty_squares(mover_stones, opponent_stones)
        for square in range(rules.SQUARE_COUNT):
            state = square_states[square]
            _embed_square(weights, (mover_stones, opponent_stones), square, state)
            _sum_states(state, line_states, rules.LINES_OF_SQUARE[square] & live_lines, state, _RELU_BOUND)
        for round_index in range(len(weights.message_weights)):
            matrices = weights.message_weights[round_index]
            biases = weights.biases[round_index]
            _pass_messages(
                line_states,
                live_lines,
                rules.SQUARES_OF_LINE,
                square_states,
                empty_squares,
                matrices[0],
                biases[0],
                message,
            )
            _pass_messages(
                square_states,
                empty_squares,
                rules.LINES_OF_SQUARE,
                line_states,
                live_lines,
                matrices[1],
                biases[1],
                message,
            )
        for square in range(rules.SQUARE_COUNT):
            scores[row, square] = _compute_dot_product(square_states[square], weights.readout)
        if len(values):
            values[row] = _compute_value(weights.value_head, square_states, empty_squares, message)

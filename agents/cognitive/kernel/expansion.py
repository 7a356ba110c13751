"""Evaluation and pruning of the moves from one position, for both best-first and fixed-depth search."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from agents.cognitive.kernel import shapes
from agents.cognitive.kernel.settings import Query, Settings, Variation
from agents.cognitive.kernel.square_biases import add_square_biases
from agents.cognitive.kernel.stages import OPENING, STAGE_BY_STONE_COUNT
from agents.cognitive.kernel.tree import Node
from agents.heuristic import noise
from agents.heuristic.candidates import add_gains, fill_noise, find_best_below
from agents.heuristic.evaluation import (
    ILLEGAL_GAIN,
    MIN_LEGAL_GAIN,
    ROW_LENGTH,
    Position,
    SearchWeights,
    Slots,
    add_stone,
    initialise_position,
)
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.rules import SQUARE_COUNT, get_colour_to_move
from fourinarow_env.runtime.array_types import Float32s, Records
from fourinarow_env.runtime.jit import inlined
from fourinarow_env.runtime.records import make_record_dtype
from fourinarow_env.runtime.rng import generate_bits
from fourinarow_env.runtime.simd import LANE_COUNT, load, reduce_max, store, where

# Generator counters for a node's key. The counter t below these gives the key of the child on square t.
TILE_COUNTER, RETRY_COUNTER, BRANCHING_COUNTER, STOPPING_COUNTER = range(SQUARE_COUNT, SQUARE_COUNT + 4)


class Expansion:
    """The large part of a node, which only expansion reads. It is stored separately so that the tree fits in L1."""

    position: Position
    key: Annotated[np.uint64, np.uint64]  # the node's generator key
    padding: Annotated[NDArray[np.uint8], np.uint8, 16]  # aligns every row to the vector width
    candidates: Annotated[Float32s, np.float32, ROW_LENGTH]  # contains only noise until `generate_candidates`


EXPANSION_DTYPE = make_record_dtype(Expansion)


@inlined
def _sample_noise(expansion: Expansion, key: np.uint64, slots: Slots) -> None:
    """Store `key` in `expansion`, and sample from it the noise of each move.

    A node's key depends on the moves that lead to it, not on the order of expansion. A seed therefore gives similar
    parameters similar trees, which reduces the variance of differences between their likelihoods.
    """
    expansion.key = key
    fill_noise(expansion.candidates, key, slots)


@inlined
def initialise_root(
    root: Expansion,
    black: int,
    white: int,
    key: np.uint64,
    settings: Settings,
    variation: Variation | None,
    weights: SearchWeights,
) -> float:
    """Drop features, evaluate the root position and sample its noise.

    Args:
        root: Output record for the root.
        black: Black's bitboard.
        white: White's bitboard.
        key: Generator key of the move.
        settings: The model's parameters.
        variation: The variant's additional parameters, or None.
        weights: Output record for the weights that remain after dropping.

    Returns:
        H for the player to move.
    """
    root_player = get_colour_to_move(black, white)
    drop_key = generate_bits(key, noise.DROP_COUNTER)
    if variation is not None:
        weights.side_scales[root_player] = variation.side_scales[0]
        weights.side_scales[root_player ^ 1] = variation.side_scales[1]
    value = initialise_position(root.position, black, white, settings.heuristic, drop_key, weights, variation)
    if variation is not None:
        value += shapes.initialise_shapes(root.position, variation.shapes, drop_key, weights)
        is_opening = STAGE_BY_STONE_COUNT[SQUARE_COUNT - weights.slots.empty_count] == OPENING
        biases = variation.opening_square_biases if is_opening else variation.square_biases
        add_square_biases(root.position, root_player, biases, weights.slots)
    _sample_noise(root, generate_bits(key, noise.SEARCH_COUNTER), weights.slots)
    return value


@inlined
def initialise_child(
    expansions: Records,
    coverages: Records,
    child_index: int,
    parent_index: int,
    colour: int,
    square: int,
    variation: Variation | None,
    weights: SearchWeights,
) -> None:
    """Write a node's position and sample its noise.

    Args:
        expansions: The nodes' `Expansion` records. The child's is overwritten.
        coverages: Their `Coverage` records, which only a `variation` uses. The child's is overwritten.
        child_index: The index of the new node in both.
        parent_index: The index of its parent.
        colour: The player to move at the parent.
        square: The move.
        variation: The variant's additional parameters, or None.
        weights: The weights of this search.
    """
    child: Expansion = expansions[child_index]
    parent: Expansion = expansions[parent_index]
    # In this order, the processor computes the noise while it stalls on the mispredicted loop over lines.
    child.position = parent.position
    _sample_noise(child, generate_bits(parent.key, square), weights.slots)
    add_stone(child.position, colour, square, weights, variation)
    if variation is not None:
        shapes.update_shapes(
            child.position, coverages[child_index], coverages[parent_index], colour, square, variation.shapes, weights
        )


@inlined
def restrict_root_moves(root: Expansion, root_squares: int, slots: Slots) -> None:
    """Make every move from `root` illegal, except those on the bitboard `root_squares`."""
    for slot in range(slots.empty_count):
        if not root_squares >> slots.squares[slot] & 1:
            root.candidates[slot] = ILLEGAL_GAIN


@inlined
def apply_noise_variation(
    expansion: Expansion, variation: Variation, slots: Slots, max_attempts: int, can_drop_tiles: bool
) -> int:
    """Scale a node's noise and drop tiles, resampling both for as long as every move is dropped.

    Args:
        expansion: The node. Its noise is updated in place.
        variation: Has `noise_sd` and `tile_drop_threshold`.
        slots: The slots of this search.
        max_attempts: The maximum number of samples.
        can_drop_tiles: False to scale the noise only.

    Returns:
        The number of attempts that dropped every move.
    """
    row = expansion.candidates
    if variation.noise_sd == 1 and not variation.tile_drop_threshold:
        return 0
    drop_threshold = variation.tile_drop_threshold if can_drop_tiles else 0
    for failure_count in range(max_attempts):
        tile_key = generate_bits(expansion.key, TILE_COUNTER)
        best_gain = ILLEGAL_GAIN
        for start in range(0, slots.empty_count, LANE_COUNT):
            is_retained = noise.generate_words(tile_key, load(slots.squares, start)) >> 1 >= drop_threshold
            store(row, start, where(is_retained, load(row, start) * variation.noise_sd, ILLEGAL_GAIN))
            best_gain = max(best_gain, reduce_max(load(row, start) + load(expansion.position.gains, start)))
        if best_gain > MIN_LEGAL_GAIN:
            return failure_count
        _sample_noise(expansion, generate_bits(expansion.key, RETRY_COUNTER), slots)
    return max_attempts


@inlined
def generate_candidates(
    node: Node, expansion: Expansion, colour: int, settings: Settings, variation: Variation | None, slots: Slots
) -> None:
    """Add the gains of `colour` to the noise in `expansion`, and set `node.next_candidate` and `node.cutoff`."""
    node.next_candidate = add_gains(expansion.candidates, expansion.position.gains, colour, slots)
    node.cutoff = node.next_candidate - settings.pruning_threshold
    if variation is not None and variation.branching:
        worst_candidate = node.next_candidate
        child_count = noise.round_stochastically(variation.branching, generate_bits(expansion.key, BRANCHING_COUNTER))
        for _ in range(child_count - 1):
            worst_candidate = find_best_below(expansion.candidates, worst_candidate, slots.empty_count)
        node.cutoff = max(worst_candidate, MIN_LEGAL_GAIN)


@inlined
def can_skip_search(root: Node, candidates: Float32s, query: Query, slots: Slots) -> bool:
    """Return whether pruning the `candidates` of `root` answers `query`: one move remains, or the target is pruned."""
    if query.is_full_search:
        return False
    if find_best_below(candidates, root.next_candidate, slots.empty_count) < root.cutoff:
        return True
    return query.target_move != NO_MOVE and candidates[slots.index_by_square[query.target_move]] < root.cutoff

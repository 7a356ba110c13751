"""Features of arbitrary shape, such as triangles, in the kernel. They add to the gains of `heuristic/evaluation.py`.

A **placement** is one shape at one location on the board. A stone affects only the placements that cover its square,
and of those only the few that are **near complete**: a player has all their stones, or lacks one on an empty square.
Each node has bit sets of the placements on which a player has stones, which exclude most of the others at once.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from agents.heuristic.evaluation import PLACEMENT_WORD_COUNT, Position, SearchWeights
from fourinarow_env.rules import BLACK, SQUARE_COUNT, WHITE, get_colour_to_move
from fourinarow_env.rules.bitboards import count_bits, find_lowest_bit
from fourinarow_env.runtime.array_types import Float32s, Ints
from fourinarow_env.runtime.jit import inlined
from fourinarow_env.runtime.records import make_record_dtype
from fourinarow_env.runtime.rng import generate_bits, to_unit_interval

_WORD_SHIFT = 6
_WORD_BITS = 1 << _WORD_SHIFT
MAX_PLACEMENTS = _WORD_BITS * PLACEMENT_WORD_COUNT

# The values of `sign` in `_apply_placement`.
_ADD = 1
_REMOVE = -1


class Shapes:
    """The placements of all of a model's shape features."""

    stones: Annotated[Ints, np.int64, MAX_PLACEMENTS]  # bitboards of the squares that the player must occupy
    spaces: Annotated[Ints, np.int64, MAX_PLACEMENTS]  # bitboards of which `min_empty_counts` squares must be empty
    min_empty_counts: Annotated[NDArray[np.uint8], np.uint8, MAX_PLACEMENTS]
    weights: Annotated[Float32s, np.float32, MAX_PLACEMENTS]
    drop_rates: Annotated[Float32s, np.float32, MAX_PLACEMENTS]
    # By square, the bit sets of the placements that have a stone there, and of those that have a space there.
    placements_by_stone: Annotated[Ints, np.int64, (SQUARE_COUNT, PLACEMENT_WORD_COUNT)]
    placements_by_space: Annotated[Ints, np.int64, (SQUARE_COUNT, PLACEMENT_WORD_COUNT)]
    small_placements: Annotated[Ints, np.int64, PLACEMENT_WORD_COUNT]  # the bit set of those with at most two stones
    placement_count: Annotated[int, np.int64]


class Coverage:
    """By word and colour, the bit sets of the placements that have at least one or two of that player's stones."""

    once: Annotated[Ints, np.int64, (PLACEMENT_WORD_COUNT, 2)]
    twice: Annotated[Ints, np.int64, (PLACEMENT_WORD_COUNT, 2)]


COVERAGE_DTYPE = make_record_dtype(Coverage)


@inlined
def _count_words(shapes: Shapes) -> int:
    """Return the number of words in a bit set of the placements of `shapes`."""
    return (shapes.placement_count + _WORD_BITS - 1) >> _WORD_SHIFT


@inlined
def _add_stone_to_word(coverage: Coverage, colour: int, square: int, shapes: Shapes, word_index: int) -> None:
    """Update one word of `coverage` for a stone of `colour` on `square`."""
    placements = shapes.placements_by_stone[square, word_index]
    coverage.twice[word_index, colour] |= coverage.once[word_index, colour] & placements
    coverage.once[word_index, colour] |= placements


@inlined
def initialise_coverage(coverage: Coverage, position: Position, shapes: Shapes) -> None:
    """Write to `coverage` the placements of `shapes` that have stones of `position`."""
    for word_index in range(_count_words(shapes)):
        for colour in (BLACK, WHITE):
            coverage.once[word_index, colour] = 0
            coverage.twice[word_index, colour] = 0
            stones = position.stones[colour]
            while stones:
                _add_stone_to_word(coverage, colour, find_lowest_bit(stones), shapes, word_index)
                stones &= stones - 1


@inlined
def _is_near_complete(required_stones: int, player_stones: int, opponent_stones: int) -> bool:
    """Return whether `player_stones` lacks at most one of `required_stones`, and that is not in `opponent_stones`."""
    missing_stones = required_stones & ~player_stones
    return missing_stones & ((missing_stones - 1) | opponent_stones) == 0


@inlined
def _apply_placement(
    position: Position,
    colour: int,
    player_stones: int,
    opponent_stones: int,
    sign: int,
    shapes: Shapes,
    placement_index: int,
    weights: SearchWeights,
) -> float:
    """Add or remove the contribution of one placement, for one player, to the gains.

    Args:
        position: Its `gains` and `total_weight` are updated.
        colour: The player.
        player_stones: That player's bitboard.
        opponent_stones: The opponent's bitboard.
        sign: _ADD or _REMOVE.
        shapes: The model's placements.
        placement_index: The index in `shapes`.
        weights: The weights of this search.

    Returns:
        The signed weight of the placement if the player has completed it, and otherwise 0.
    """
    empty_spaces = shapes.spaces[placement_index] & ~(player_stones | opponent_stones)
    surplus_count = count_bits(empty_spaces) - shapes.min_empty_counts[placement_index]
    missing_stones = shapes.stones[placement_index] & ~player_stones
    if surplus_count < 0 or not _is_near_complete(shapes.stones[placement_index], player_stones, opponent_stones):
        return 0
    weight = sign * shapes.weights[placement_index] * weights.side_scales[colour]
    slot_by_square = weights.slots.index_by_square
    if missing_stones:
        position.gains[colour, slot_by_square[find_lowest_bit(missing_stones)]] += weights.passive_scale * weight
        return 0
    while empty_spaces and not surplus_count:  # one more stone on a space, of either colour, would remove the feature
        slot = slot_by_square[find_lowest_bit(empty_spaces)]
        empty_spaces &= empty_spaces - 1
        position.gains[colour, slot] -= weights.passive_scale * weight
        position.gains[colour ^ 1, slot] += weight
    position.total_weight += weight
    return weight


@inlined
def initialise_shapes(position: Position, shapes: Shapes, drop_key: np.uint64, weights: SearchWeights) -> float:
    """Drop placements, and add the remaining ones to a root position.

    Args:
        position: A root that has only its line features. It is updated in place.
        shapes: The model's placements.
        drop_key: Generator key for feature dropping.
        weights: Its `live_placements` is overwritten.

    Returns:
        The placements' contribution to H.
    """
    black = position.stones[BLACK]
    white = position.stones[WHITE]
    value = 0.0
    weights.live_placements[:] = 0
    for index in range(shapes.placement_count):
        stones = shapes.stones[index]
        is_retained = to_unit_interval(generate_bits(drop_key, index)) >= shapes.drop_rates[index]
        has_enough_spaces = count_bits(shapes.spaces[index] & ~(black | white)) >= shapes.min_empty_counts[index]
        is_live = is_retained & has_enough_spaces & ((stones & black == 0) | (stones & white == 0))
        weights.live_placements[index >> _WORD_SHIFT] |= np.int64(is_live) << (index & (_WORD_BITS - 1))
        if is_live & (_is_near_complete(stones, black, white) | _is_near_complete(stones, white, black)):
            for colour in (BLACK, WHITE):
                player_stones = position.stones[colour]
                opponent_stones = position.stones[colour ^ 1]
                weight = _apply_placement(
                    position, colour, player_stones, opponent_stones, _ADD, shapes, index, weights
                )
                value += weight if colour == get_colour_to_move(black, white) else -weights.passive_scale * weight
    return value


@inlined
def _update_placement(
    position: Position, owner: int, square: int, shapes: Shapes, index: int, weights: SearchWeights
) -> None:
    """Correct the gains of `position` for the placement `index` of `owner`, after a stone was played on `square`."""
    owner_stones = position.stones[owner]
    opponent_stones = position.stones[owner ^ 1]
    missing_stones = shapes.stones[index] & ~owner_stones
    is_obstructed = shapes.spaces[index] >> square & 1
    empty_count = count_bits(shapes.spaces[index] & ~(owner_stones | opponent_stones))
    surplus_count = empty_count - shapes.min_empty_counts[index]
    if missing_stones:
        # This is the usual case of the two calls below, without their unpredictable branches.
        sign = int(surplus_count >= 0) - (is_obstructed & int(surplus_count >= -1))
        sign *= _is_near_complete(shapes.stones[index], owner_stones, opponent_stones)
        weight = sign * shapes.weights[index] * weights.side_scales[owner]
        slot = weights.slots.index_by_square[find_lowest_bit(missing_stones)]
        position.gains[owner, slot] += weights.passive_scale * weight
    elif surplus_count <= 0 or not is_obstructed:
        if is_obstructed:
            previous_owner_stones = owner_stones & ~(1 << square)
            previous_opponent_stones = opponent_stones & ~(1 << square)
            _apply_placement(
                position, owner, previous_owner_stones, previous_opponent_stones, _REMOVE, shapes, index, weights
            )
        _apply_placement(position, owner, owner_stones, opponent_stones, _ADD, shapes, index, weights)


@inlined
def update_shapes(
    position: Position,
    coverage: Coverage,
    parent_coverage: Coverage,
    colour: int,
    square: int,
    shapes: Shapes,
    weights: SearchWeights,
) -> None:
    """Correct the gains, except on `square`, for the stone that `colour` has just played there.

    Args:
        position: The position with the stone. Its `gains` and `total_weight` are updated.
        coverage: Output record for its coverage.
        parent_coverage: The coverage before the move.
        colour: The player who moved.
        square: The move.
        shapes: The model's placements.
        weights: The weights of this search. Its `affected_placements` is overwritten.
    """
    affected_placements = weights.affected_placements
    nonzero_words = 0  # a bit set of indices into `affected_placements`
    for word_index in range(_count_words(shapes)):
        for owner in (BLACK, WHITE):
            coverage.once[word_index, owner] = parent_coverage.once[word_index, owner]
            coverage.twice[word_index, owner] = parent_coverage.twice[word_index, owner]
        _add_stone_to_word(coverage, colour, square, shapes, word_index)
        placements = shapes.placements_by_stone[square, word_index] | shapes.placements_by_space[square, word_index]
        placements &= weights.live_placements[word_index]
        for owner in (BLACK, WHITE):
            has_enough_stones = coverage.twice[word_index, owner] | shapes.small_placements[word_index]
            word = placements & has_enough_stones & ~coverage.once[word_index, owner ^ 1]
            affected_placements[2 * word_index + owner] = word
            nonzero_words |= int(word != 0) << (2 * word_index + owner)

    # One loop over all the words has one unpredictable exit, where nested loops would have one for each word.
    while nonzero_words:
        offset = find_lowest_bit(nonzero_words)
        word = affected_placements[offset]
        affected_placements[offset] = word & (word - 1)
        nonzero_words ^= int(word & (word - 1) == 0) << offset
        index = _WORD_BITS * (offset >> 1) + find_lowest_bit(word)
        _update_placement(position, offset & 1, square, shapes, index, weights)

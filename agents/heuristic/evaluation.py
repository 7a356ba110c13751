"""The heuristic value H, updated incrementally after each stone.

With `F(p)` the total weight of player p's features and C the passive scale, a move on square t changes H, from the
mover's perspective, by

    gains[mover, t] + (C - 1) * (F(mover) + F(opponent))

where the gain is t's centre value, plus C times the weight that the mover adds, plus the weight that the opponent
loses. A square lies on at most 7 lines, so a child's gains are its parent's with a few corrections.

A line is **live** while at most one colour, its owner, has stones on it. Its **pattern** has bit k set if the owner
occupies its square k, and its **state** is one byte: the pattern, the _BLOCKED flag, and the owner's colour.
"""

from collections.abc import Callable
from typing import Annotated, cast

import numpy as np
from numpy.typing import NDArray

from agents.heuristic.noise import generate_words
from fourinarow_env.rules import (
    BLACK,
    COLUMN_COUNT,
    FULL_BOARD,
    LINE_LENGTH,
    LINES,
    LINES_OF_SQUARE,
    ROW_COUNT,
    SQUARE_COLUMNS,
    SQUARE_COUNT,
    SQUARE_ROWS,
    SQUARES_OF_LINE,
    WHITE,
    get_colour_to_move,
)
from fourinarow_env.rules.bitboards import find_lowest_bit
from fourinarow_env.runtime.array_types import Float32s, Ints
from fourinarow_env.runtime.jit import inlined
from fourinarow_env.runtime.records import make_record_dtype
from fourinarow_env.runtime.simd import LANE_COUNT, iota, load, store, where

# Kernels annotate floats of either width as `float`.
to_float32 = cast(Callable[[float], float], np.float32)

ROW_LENGTH = 40  # the 36 squares, padded to a multiple of LANE_COUNT
PLACEMENT_WORD_COUNT = 16  # 64-bit words in a bit set of shape placements
ILLEGAL_GAIN = to_float32(-1e30)  # the gain of a square that cannot be played
MIN_LEGAL_GAIN = ILLEGAL_GAIN / 2  # separates legal from illegal gains, even after corrections and noise are added

PATTERN_COUNT = 1 << LINE_LENGTH
FEATURE_PATTERNS = {
    "connected": (0b0011, 0b0110, 0b1100),
    "unconnected": (0b0101, 0b1010, 0b1001),
    "three": (0b0111, 0b1011, 0b1101, 0b1110),
    "four": (0b1111,),
}
_LINE_COUNT = len(LINES)
ALL_LINES = (1 << _LINE_COUNT) - 1  # as a bit set
_PADDED_LINE_COUNT = 48  # keeps the following field aligned
_BLOCKED = PATTERN_COUNT  # flags a line with both colours on it; a pattern with this bit has weight 0
_WEIGHT_ROW_LENGTH = 2 * PATTERN_COUNT + LANE_COUNT  # `_update_line` adds up to 8 to a pattern
_OWNER_SHIFT = 5
_PATTERN_MASK = (1 << _OWNER_SHIFT) - 1  # includes _BLOCKED

# [36]: the inverse of each square's distance from the centre of the board.
CENTRE_VALUES = 1 / np.hypot(SQUARE_ROWS - (ROW_COUNT - 1) / 2, SQUARE_COLUMNS - (COLUMN_COUNT - 1) / 2)


class Heuristic:
    """The heuristic's parameters, tabulated by line and pattern, and by square."""

    weights: Annotated[Float32s, np.float32, (_LINE_COUNT, PATTERN_COUNT)]
    drop_thresholds: Annotated[NDArray[np.uint32], np.uint32, (_LINE_COUNT, PATTERN_COUNT)]  # drop rate * 2**31
    centre_gains: Annotated[Float32s, np.float32, SQUARE_COUNT]
    passive_scale: Annotated[float, np.float32]


class Slots:
    """The order in which a search stores squares.

    The squares that are empty at the root come first, so the fuller the board, the less of each row is processed.
    """

    squares: Annotated[NDArray[np.uint32], np.uint32, ROW_LENGTH]
    index_by_square: Annotated[NDArray[np.uint8], np.uint8, ROW_LENGTH]
    empty_count: Annotated[int, np.int64]


class Position:
    """A board with the heuristic's incremental state. Each array of length 2 is indexed by colour."""

    gains: Annotated[Float32s, np.float32, (2, ROW_LENGTH)]  # by colour and slot
    line_states: Annotated[NDArray[np.uint8], np.uint8, _PADDED_LINE_COUNT]  # undefined for a blocked line
    occupied_lines: Annotated[Ints, np.int64, 2]  # the bit set of lines on which the colour has a stone
    stones: Annotated[Ints, np.int64, 2]
    threats: Annotated[Ints, np.int64, 2]  # the squares of the colour's lines of three; an empty one wins immediately
    total_weight: Annotated[float, np.float32]  # F(black) + F(white)


class SearchWeights:
    """The weights of one search after feature dropping, and its slots."""

    by_line: Annotated[Float32s, np.float32, (_LINE_COUNT, _WEIGHT_ROW_LENGTH)]  # zero from _BLOCKED upwards
    slots_by_line: Annotated[NDArray[np.uint8], np.uint8, (_PADDED_LINE_COUNT, LINE_LENGTH)]  # of live lines
    slots: Slots
    passive_scale: Annotated[float, np.float32]
    # The remaining fields are used only by variants of the cognitive model.
    side_scales: Annotated[Float32s, np.float32, 2]  # by colour
    live_placements: Annotated[Ints, np.int64, PLACEMENT_WORD_COUNT]  # not dropped, and still possible to complete
    affected_placements: Annotated[Ints, np.int64, 2 * PLACEMENT_WORD_COUNT]  # a scratch bit set, by word and colour


HEURISTIC_DTYPE = make_record_dtype(Heuristic)
SEARCH_WEIGHTS_DTYPE = make_record_dtype(SearchWeights)


def _build_line_transitions() -> NDArray[np.uint8]:
    """Tabulate a live line's next state by the mover's colour, the pattern bit played, and the current state."""
    highest_bit = 1 << (LINE_LENGTH - 1)
    transitions = np.empty((2, highest_bit + 1, 2 << _OWNER_SHIFT), np.uint8)
    for colour, bit, state in np.ndindex(transitions.shape):
        if state == 0 or state >> _OWNER_SHIFT == colour:
            transitions[colour, bit, state] = state | bit | colour << _OWNER_SHIFT
        else:
            transitions[colour, bit, state] = state | _BLOCKED
    return transitions


_LINE_TRANSITIONS = _build_line_transitions()
_LINE_SQUARES = LINES.astype(np.uint8)
# [square, line]: the square's bit in that line's pattern, or 0.
_BIT_IN_LINE = ((np.arange(SQUARE_COUNT)[:, None, None] == LINES) @ [1, 2, 4, 8]).astype(np.uint8)
# [pattern]: a mask with every bit set for a line of three, and otherwise 0.
_THREAT_MASKS = -np.isin(np.arange(2 * PATTERN_COUNT), FEATURE_PATTERNS["three"]).astype(np.int64)


@inlined
def _drop_features(heuristic: Heuristic, line_index: int, key: np.uint64, weights: SearchWeights) -> None:
    """Copy one line's weights from `heuristic` to `weights`, with zero for each feature that `key` drops."""
    for pattern in range(0, PATTERN_COUNT, LANE_COUNT):
        feature_index = line_index * PATTERN_COUNT + pattern
        is_retained = generate_words(key, iota(feature_index)) >> 1 >= load(heuristic.drop_thresholds, feature_index)
        retained_weights = where(is_retained, load(heuristic.weights, feature_index), 0)
        store(weights.by_line, line_index * _WEIGHT_ROW_LENGTH + pattern, retained_weights)


@inlined
def _update_line(position: Position, line_index: int, state: int, weights: SearchWeights, variation: object) -> float:
    """Set a line of `position` to `state` and correct the gains on its squares. Return the change in its weight."""
    owner = state >> _OWNER_SHIFT
    old_pattern = position.line_states[line_index] & _PATTERN_MASK
    new_pattern = state & _PATTERN_MASK
    pattern_weights = weights.by_line[line_index]
    position.line_states[line_index] = state
    position.threats[owner] |= SQUARES_OF_LINE[line_index] & _THREAT_MASKS[new_pattern]
    change = pattern_weights[new_pattern] - pattern_weights[old_pattern]
    scale = weights.passive_scale
    owner_gains = position.gains[owner]
    opponent_gains = position.gains[owner ^ 1]
    scaled_change = change
    if variation is not None:
        scale = scale * weights.side_scales[owner]
        scaled_change = change * weights.side_scales[owner]
    for offset in range(LINE_LENGTH):
        slot = weights.slots_by_line[line_index, offset]
        # `+` becomes part of the address. It differs from `|` only on an occupied square, whose gain stays illegal.
        bit = 1 << offset
        owner_gains[slot] += scale * (pattern_weights[new_pattern + bit] - pattern_weights[old_pattern + bit] - change)
        opponent_gains[slot] += scaled_change
    return scaled_change


@inlined
def add_stone(position: Position, colour: int, square: int, weights: SearchWeights, variation: object) -> None:
    """Play a move, and update the gains on the lines through it.

    Args:
        position: Updated in place.
        colour: The player to move.
        square: An empty square.
        weights: The weights that `initialise_position` wrote.
        variation: Any record to apply `weights.side_scales`, or None to compile without them.
    """
    total_weight = position.total_weight
    square_lines = LINES_OF_SQUARE[square]
    live_lines = square_lines & ~(position.occupied_lines[BLACK] & position.occupied_lines[WHITE])
    while live_lines:
        line_index = find_lowest_bit(live_lines)
        live_lines &= live_lines - 1
        state = _LINE_TRANSITIONS[colour, _BIT_IN_LINE[square, line_index], position.line_states[line_index]]
        total_weight += _update_line(position, line_index, state, weights, variation)
    slot = weights.slots.index_by_square[square]
    position.gains[BLACK, slot] = ILLEGAL_GAIN
    position.gains[WHITE, slot] = ILLEGAL_GAIN
    position.stones[colour] |= 1 << square
    position.occupied_lines[colour] |= square_lines
    position.total_weight = total_weight


@inlined
def _assign_slots(position: Position, occupied_squares: int, heuristic: Heuristic, slots: Slots) -> None:
    """Write each square's index to `slots`, and initialise the gains of `position` to the centre gains."""
    position.gains[:] = ILLEGAL_GAIN
    empty_squares = FULL_BOARD & ~occupied_squares
    slot = np.uint64(0)
    while empty_squares:
        square = find_lowest_bit(empty_squares)
        empty_squares &= empty_squares - 1
        slots.squares[slot] = square
        slots.index_by_square[square] = slot
        position.gains[BLACK, slot] = position.gains[WHITE, slot] = heuristic.centre_gains[square]
        slot += np.uint64(1)
    slots.empty_count = int(slot)
    while occupied_squares:
        slots.index_by_square[find_lowest_bit(occupied_squares)] = slot
        occupied_squares &= occupied_squares - 1
        slot += np.uint64(1)


@inlined
def _set_stones(position: Position, black: int, white: int, mover: int, heuristic: Heuristic) -> float:
    """Write the bitboards `black` and `white` to `position`. Return the centre term of H for `mover`."""
    value = to_float32(0)
    for colour, stones in ((BLACK, black), (WHITE, white)):
        position.stones[colour] = stones
        position.threats[colour] = 0
        occupied_lines = 0
        while stones:
            square = find_lowest_bit(stones)
            stones &= stones - 1
            occupied_lines |= LINES_OF_SQUARE[square]
            value += heuristic.centre_gains[square] * to_float32(1 if colour == mover else -1)
        position.occupied_lines[colour] = occupied_lines
    return value


@inlined
def initialise_position(
    position: Position,
    black: int,
    white: int,
    heuristic: Heuristic,
    key: np.uint64,
    weights: SearchWeights,
    variation: object,
) -> float:
    """Drop features, and evaluate the root of a search from scratch.

    Args:
        position: Output record for the board.
        black: Black's bitboard.
        white: White's bitboard.
        heuristic: The weights and drop rates.
        key: Generator key for feature dropping.
        weights: Output record for the slots and the weights that remain after dropping.
        variation: Any record to apply `weights.side_scales`, or None to compile without them.

    Returns:
        H for the player to move.
    """
    _assign_slots(position, black | white, heuristic, weights.slots)
    mover = get_colour_to_move(black, white)
    value = _set_stones(position, black, white, mover, heuristic)

    weights.passive_scale = heuristic.passive_scale
    total_weight = to_float32(0)
    live_lines = ALL_LINES & ~(position.occupied_lines[BLACK] & position.occupied_lines[WHITE])
    while live_lines:
        line_index = find_lowest_bit(live_lines)
        live_lines &= live_lines - 1
        _drop_features(heuristic, line_index, key, weights)
        for offset in range(LINE_LENGTH):
            weights.slots_by_line[line_index, offset] = weights.slots.index_by_square[_LINE_SQUARES[line_index, offset]]
        owner = position.occupied_lines[WHITE] >> line_index & 1
        position.line_states[line_index] = 0
        if (position.occupied_lines[BLACK] | position.occupied_lines[WHITE]) >> line_index & 1:
            pattern = 0
            for offset in range(LINE_LENGTH):
                pattern |= ((black | white) >> _LINE_SQUARES[line_index, offset] & 1) << offset
            weight = _update_line(position, line_index, pattern | owner << _OWNER_SHIFT, weights, variation)
            total_weight += weight
            value += weight if owner == mover else -weights.passive_scale * weight
    position.total_weight = total_weight
    return float(value)


@inlined
def compute_turn_gain(position: Position, weights: SearchWeights) -> float:
    """Return the change in H that every move from `position` shares, as the active and passive players swap."""
    return (weights.passive_scale - to_float32(1)) * position.total_weight

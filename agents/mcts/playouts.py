"""Playouts to the end of the game. Each returns the score of the player to move: WIN_SCORE, DRAW_SCORE or 0."""

import numpy as np

from agents.heuristic.candidates import add_gains, fill_noise, get_square
from agents.heuristic.evaluation import ALL_LINES, Position, SearchWeights, add_stone
from fourinarow_env import rules
from fourinarow_env.rules.bitboards import count_bits
from fourinarow_env.runtime.array_types import Float32s, Ints
from fourinarow_env.runtime.jit import inlined
from fourinarow_env.runtime.rng import generate_bits

WIN_SCORE = 1.0
DRAW_SCORE = 0.5

# A random playout treats one draw as a fixed-point fraction. Multiplying it by the number of moves gives an index in
# the integer part, and the remainder is reused for the next move.
_FRACTION_BITS = 56
_FRACTION_MASK = (1 << _FRACTION_BITS) - 1
_MOVES_PER_DRAW = 6  # six choices among at most 36 consume 31 bits, which leaves the bias below 1e-7


@inlined
def run_random_playout(mover_stones: int, opponent_stones: int, key: np.uint64, move_bits: Ints) -> float:
    """Play uniformly random moves until the game ends.

    Args:
        mover_stones: The bitboard of the player to move.
        opponent_stones: The opponent's bitboard.
        key: Generator key of the playout.
        move_bits: `[36]` scratch buffer for the bit of each empty square.

    Returns:
        The score of the player to move.
    """
    empty_squares = rules.get_empty_squares(mover_stones, opponent_stones)
    empty_count = 0
    while empty_squares:
        move_bits[empty_count] = empty_squares & -empty_squares
        empty_count += 1
        empty_squares &= empty_squares - 1
    score = WIN_SCORE
    fraction = 0
    for ply in range(empty_count):
        if ply % _MOVES_PER_DRAW == 0:
            fraction = int(np.int64(generate_bits(key, ply) >> np.uint64(64 - _FRACTION_BITS)))
        remaining_count = empty_count - ply
        product = fraction * remaining_count
        move_index = product >> _FRACTION_BITS
        fraction = product & _FRACTION_MASK
        updated_stones = mover_stones | move_bits[move_index]
        if rules.has_four(updated_stones):
            return score
        move_bits[move_index] = move_bits[remaining_count - 1]
        mover_stones = opponent_stones
        opponent_stones = updated_stones
        score = 1 - score
    return DRAW_SCORE


@inlined
def run_heuristic_playout(
    position: Position, colour: int, key: np.uint64, weights: SearchWeights, candidates: Float32s
) -> float:
    """Play the move of highest noisy heuristic value, for both players, until the game ends.

    Args:
        position: The starting position, updated in place.
        colour: The player to move.
        key: Generator key of the playout.
        weights: The weights of this search.
        candidates: `[ROW_LENGTH]` scratch buffer.

    Returns:
        The score of the player to move.
    """
    score = WIN_SCORE
    fill_noise(candidates, generate_bits(key, 0), weights.slots)
    for ply in range(rules.SQUARE_COUNT - count_bits(position.stones[0] | position.stones[1])):
        square = get_square(add_gains(candidates, position.gains, colour, weights.slots))
        if position.threats[colour] >> square & 1:
            return score
        # In this order, the processor computes the next ply's noise while it stalls on the loop over lines.
        fill_noise(candidates, generate_bits(key, ply + 1), weights.slots)
        add_stone(position, colour, square, weights, variation=None)
        if position.occupied_lines[0] & position.occupied_lines[1] == ALL_LINES:
            break  # every line has both colours, so the remaining moves cannot change the result
        colour ^= 1
        score = 1 - score
    return DRAW_SCORE

"""Fixed-depth alpha-beta search on the cognitive model's heuristic, without its noise, dropping or forward pruning.

The search is negamax over an explicit stack, in which frame k is the position at ply k.
"""

import dataclasses
import functools
from typing import Annotated

import numpy as np

from agents.heuristic.candidates import fill_noiseless_candidates, find_best_among, find_best_below, get_square
from agents.heuristic.evaluation import (
    HEURISTIC_DTYPE,
    ILLEGAL_GAIN,
    MIN_LEGAL_GAIN,
    ROW_LENGTH,
    Heuristic,
    Position,
    SearchWeights,
    add_stone,
    compute_turn_gain,
    initialise_position,
)
from agents.heuristic.parameters import (
    SHARED_RANGES,
    HeuristicParameters,
    allocate_weights,
    fill_heuristic,
    validate_parameters,
)
from fourinarow_env import rules
from fourinarow_env.rules.bitboards import count_bits, sample_square
from fourinarow_env.rules.legality import validate_batch
from fourinarow_env.runtime.array_types import Boards, Float32s, Records, Seeds, Squares
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.jit import inlined, kernel
from fourinarow_env.runtime.records import make_record_dtype
from fourinarow_env.runtime.rng import generate_bits, hash_seed, to_unit_interval
from fourinarow_env.runtime.threads import run_chunks_in_parallel

_MAX_DEPTH = 10  # a move then takes seconds
_WIN_VALUE = 1e11  # a win at ply k scores this minus k, far above any heuristic value
_TIE_TOLERANCE = 1e-3  # ties within this margin are broken at random, so that rounding errors favour no square

# For the estimate of a search's duration.
_SECONDS_PER_NODE = 2e-7
_EFFECTIVE_BRANCHING_FACTOR = 5


class _Frame:
    """One position on the search stack. Values are from the perspective of the player to move."""

    candidates: Annotated[Float32s, np.float32, ROW_LENGTH]
    position: Position
    value: Annotated[float, np.float64]  # H
    alpha: Annotated[float, np.float64]
    beta: Annotated[float, np.float64]
    next_candidate: Annotated[float, np.float32]  # the best candidate not yet searched
    is_forced: Annotated[bool, np.bool_]  # whether only one move needs to be searched


_FRAME_DTYPE = make_record_dtype(_Frame)


@dataclasses.dataclass(frozen=True)
class AlphaBeta(HeuristicParameters):
    """Minimax to a fixed depth. It also takes the weights of `HeuristicParameters` as keywords.

    Attributes:
        depth: The number of plies to search. At 1 the policy is greedy: it plays a winning move if there is one, and
            otherwise the move of highest heuristic value.

    Raises:
        InputError: A parameter is out of range.
    """

    depth: int = 4

    def __post_init__(self) -> None:
        validate_parameters(self, SHARED_RANGES)
        validate_integer("depth", self.depth, maximum=_MAX_DEPTH)

    def sample(self, boards: Boards, seeds: Seeds) -> Squares:
        """Return a minimax move on each of `[N, 2]` `boards`, with ties broken by `[N]` `seeds`."""
        boards, seeds = validate_batch(boards, seeds)
        moves = np.empty(len(boards), np.int64)
        heuristic_array = _build_heuristic(self)

        def search_chunk(start: int, stop: int) -> None:
            rows = slice(start, stop)
            frames = np.empty(self.depth, _FRAME_DTYPE)
            _choose_moves(heuristic_array, boards[rows], seeds[rows], moves[rows], allocate_weights(), frames)

        seconds_per_row = _SECONDS_PER_NODE * _EFFECTIVE_BRANCHING_FACTOR**self.depth
        run_chunks_in_parallel(search_chunk, len(boards), seconds_per_row)
        return moves


@functools.lru_cache(maxsize=256)
def _build_heuristic(policy: AlphaBeta) -> Records:
    heuristic_array = np.zeros(1, HEURISTIC_DTYPE)
    fill_heuristic(heuristic_array[0], policy, drop_rate=0)
    return heuristic_array


@inlined
def _evaluate_move(frame: _Frame, colour: int, square: int, weights: SearchWeights) -> float:
    """Return H for `colour` after it plays `square` in `frame`."""
    gain = frame.position.gains[colour, weights.slots.index_by_square[square]]
    return frame.value + gain + compute_turn_gain(frame.position, weights)


@inlined
def _expand_frame(frame: _Frame, colour: int, ply: int, remaining_depth: int, weights: SearchWeights) -> None:
    """Generate the moves of `colour` in `frame`, or if its value needs no search, raise `frame.alpha` to that value."""
    mover_stones = frame.position.stones[colour]
    opponent_stones = frame.position.stones[colour ^ 1]
    frame.next_candidate = ILLEGAL_GAIN
    frame.is_forced = False
    if rules.find_winning_squares(mover_stones, opponent_stones):
        frame.alpha = max(frame.alpha, _WIN_VALUE - ply)
    elif count_bits(mover_stones | opponent_stones) >= rules.SQUARE_COUNT - 1:
        frame.alpha = max(frame.alpha, 0)
    else:
        fill_noiseless_candidates(frame.candidates, frame.position.gains, colour, weights.slots)
        threats = rules.find_winning_squares(opponent_stones, mover_stones)
        if remaining_depth == 1:
            best_square = get_square(find_best_below(frame.candidates, np.inf, weights.slots.empty_count))
            frame.alpha = max(frame.alpha, _evaluate_move(frame, colour, best_square, weights))
        elif threats:  # any move except a block loses immediately
            frame.next_candidate = find_best_among(frame.candidates, threats, weights.slots)
            frame.is_forced = True
        else:
            frame.next_candidate = find_best_below(frame.candidates, np.inf, weights.slots.empty_count)


@inlined
def _push_frame(frames: Records, ply: int, colour: int, square: int, weights: SearchWeights) -> None:
    """Write to `frames[ply + 1]` the position after `colour` plays `square` in `frames[ply]`, and expand it."""
    parent: _Frame = frames[ply]
    child: _Frame = frames[ply + 1]
    child_value = -_evaluate_move(parent, colour, square, weights)
    child.position = parent.position
    child.value = child_value
    child.alpha = -parent.beta
    child.beta = -parent.alpha
    add_stone(child.position, colour, square, weights, variation=None)
    _expand_frame(child, colour ^ 1, ply + 1, len(frames) - ply - 1, weights)


@inlined
def _search_move(frames: Records, root_player: int, square: int, weights: SearchWeights) -> float:
    """Return the value of `square` to `root_player`, or `frames[0].alpha` if that is at least as high."""
    if len(frames) == 1:
        return _evaluate_move(frames[0], root_player, square, weights)
    ply = 0
    while True:
        _push_frame(frames, ply, root_player ^ (ply & 1), square, weights)
        ply += 1
        while frames[ply].next_candidate < MIN_LEGAL_GAIN or frames[ply].alpha >= frames[ply].beta:
            if ply == 1:
                return -frames[1].alpha
            frames[ply - 1].alpha = max(frames[ply - 1].alpha, -frames[ply].alpha)
            ply -= 1
        frame: _Frame = frames[ply]
        square = get_square(frame.next_candidate)
        if frame.is_forced:
            frame.next_candidate = ILLEGAL_GAIN
        else:
            frame.next_candidate = find_best_below(frame.candidates, frame.next_candidate, weights.slots.empty_count)


@kernel
def _choose_moves(
    heuristic_array: Records, boards: Boards, seeds: Seeds, moves: Squares, weights_array: Records, frames: Records
) -> None:
    """Search each board to the depth `len(frames)`.

    Args:
        heuristic_array: `[1]` `Heuristic` record.
        boards: `[N, 2]` bitboards.
        seeds: `[N]` seeds for breaking ties.
        moves: `[N]` output buffer for the moves.
        weights_array: `[1]` scratch `SearchWeights` record.
        frames: `[depth]` scratch `_Frame` records.
    """
    heuristic: Heuristic = heuristic_array[0]
    weights: SearchWeights = weights_array[0]
    root: _Frame = frames[0]
    for row in range(len(boards)):
        black = boards[row, 0]
        white = boards[row, 1]
        key = hash_seed(seeds[row])
        root_player = rules.get_colour_to_move(black, white)
        mover_stones = boards[row, root_player]
        opponent_stones = boards[row, root_player ^ 1]
        winning_squares = rules.find_winning_squares(mover_stones, opponent_stones)
        if winning_squares:
            moves[row] = sample_square(winning_squares, key)
            continue
        root.value = initialise_position(root.position, black, white, heuristic, key, weights, variation=None)
        fill_noiseless_candidates(root.candidates, root.position.gains, root_player, weights.slots)
        # Block even in a lost position, because the opponent may miss the remaining win.
        threats = rules.find_winning_squares(opponent_stones, mover_stones) if len(frames) > 1 else 0
        remaining_squares = threats or rules.get_empty_squares(black, white)
        best_value = -np.inf
        while remaining_squares:
            square = get_square(find_best_among(root.candidates, remaining_squares, weights.slots))
            tie_break_noise = _TIE_TOLERANCE * to_unit_interval(generate_bits(key, square))
            root.alpha = best_value - tie_break_noise - _TIE_TOLERANCE
            root.beta = np.inf
            value = _search_move(frames, root_player, square, weights) + tie_break_noise
            if value > best_value:
                best_value = value
                moves[row] = square
            remaining_squares &= ~(1 << square)

"""The moves from a position, each with its noisy gain, retrieved in descending order.

Most children are never visited, so they are neither sorted nor allocated as nodes. A **candidate** is one float32: the
gain, with the move's square in its six lowest bits. The maximum of a row therefore gives both the best move and its
gain, and no two candidates are equal.

A row is a `[ROW_LENGTH]` array in slot order, of which only the first `slots.empty_count` entries are valid. Loops run
to the row's end and break, because LLVM fully unrolls a loop with a constant bound.
"""

import numpy as np

from agents.heuristic.evaluation import ILLEGAL_GAIN, ROW_LENGTH, Slots
from agents.heuristic.noise import sample_normals
from fourinarow_env.rules.bitboards import find_lowest_bit
from fourinarow_env.runtime.array_types import Float32s
from fourinarow_env.runtime.jit import inlined
from fourinarow_env.runtime.simd import LANE_COUNT, Vector, load, maximum, reduce_max, reinterpret, store, where

_SQUARE_MASK = 0b111111


@inlined
def pack_candidates(values: Vector, squares: Vector) -> Vector:
    """Return the eight candidates that combine float32 `values` with `squares`."""
    return reinterpret(reinterpret(values) & ~_SQUARE_MASK | squares)


@inlined
def fill_noise(row: Float32s, key: np.uint64, slots: Slots) -> None:
    """Write to `row` the standard normal noise that `key` gives each empty square in `slots`."""
    for start in range(0, ROW_LENGTH, LANE_COUNT):
        if start >= slots.empty_count:
            break
        store(row, start, sample_normals(key, load(slots.squares, start)))


@inlined
def add_gains(row: Float32s, gains: Float32s, colour: int, slots: Slots) -> float:
    """Add `gains[colour]` to the noise in `row`, pack it in place with the squares in `slots`, and return the best."""
    best_candidates = pack_candidates(load(gains, colour * ROW_LENGTH) + load(row, 0), load(slots.squares, 0))
    store(row, 0, best_candidates)
    for start in range(LANE_COUNT, ROW_LENGTH, LANE_COUNT):
        if start >= slots.empty_count:
            break
        noisy_gains = load(gains, colour * ROW_LENGTH + start) + load(row, start)
        candidates = pack_candidates(noisy_gains, load(slots.squares, start))
        store(row, start, candidates)
        best_candidates = maximum(best_candidates, candidates)
    return reduce_max(best_candidates)


@inlined
def fill_noiseless_candidates(row: Float32s, gains: Float32s, colour: int, slots: Slots) -> None:
    """Write to `row` the candidates that combine `gains[colour]` with the squares in `slots`."""
    for start in range(0, ROW_LENGTH, LANE_COUNT):
        if start >= slots.empty_count:
            break
        store(row, start, pack_candidates(load(gains, colour * ROW_LENGTH + start), load(slots.squares, start)))


@inlined
def find_best_below(row: Float32s, limit: float, slot_count: int) -> float:
    """Return the best candidate below `limit` in `row[:slot_count]`, or approximately ILLEGAL_GAIN if there is none."""
    candidates = load(row, 0)
    best_candidates = where(candidates < limit, candidates, ILLEGAL_GAIN)
    for start in range(LANE_COUNT, ROW_LENGTH, LANE_COUNT):
        if start >= slot_count:
            break
        candidates = load(row, start)
        candidates = where(candidates < limit, candidates, ILLEGAL_GAIN)
        best_candidates = maximum(best_candidates, candidates)
    return reduce_max(best_candidates)


@inlined
def find_best_among(row: Float32s, squares: int, slots: Slots) -> float:
    """Return the best candidate in `row` on the bitboard `squares`, which must be empty squares in `slots`."""
    best_candidate = ILLEGAL_GAIN
    while squares:
        best_candidate = max(best_candidate, row[slots.index_by_square[find_lowest_bit(squares)]])
        squares &= squares - 1
    return best_candidate


@inlined
def get_square(candidate: float) -> int:
    """Return the square that is packed in `candidate`."""
    return int(np.float32(candidate).view(np.uint32) & _SQUARE_MASK)

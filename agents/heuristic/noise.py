"""The model's random draws. Each is a function of the move's generator key, so any move can be reproduced."""

import math
from statistics import NormalDist

import numpy as np

from fourinarow_env.runtime.array_types import Float32s
from fourinarow_env.runtime.jit import inlined
from fourinarow_env.runtime.rng import generate_bits, to_unit_interval
from fourinarow_env.runtime.simd import Vector, gather

# Generator counters for a move's key. The search uses those from SEARCH_COUNTER upwards.
LAPSE_COUNTER, RANDOM_MOVE_COUNTER, BUDGET_COUNTER, DROP_COUNTER, SEARCH_COUNTER = range(5)

_QUANTILE_BITS = 12  # a table of 16 kB, which leaves space for the tree in the L1 cache


def _build_normal_quantiles() -> Float32s:
    """Tabulate evenly spaced quantiles of the normal distribution, scaled to unit variance."""
    quantile_count = 1 << _QUANTILE_BITS
    distribution = NormalDist()
    quantiles = np.array([distribution.inv_cdf((index + 0.5) / quantile_count) for index in range(quantile_count)])
    return (quantiles / quantiles.std()).astype(np.float32)


_NORMAL_QUANTILES = _build_normal_quantiles()


@inlined
def generate_words(key: np.uint64, counters: Vector) -> Vector:
    """Return the random 32-bit words at `counters` in the stream that `key` selects, by a multiply-xorshift hash."""
    words = counters * 0x9E3779B9 + key
    words = (words ^ (words >> 16)) * 0x21F0AAAD
    return (words ^ (words >> 15) ^ (key >> np.uint64(32))) * 0x735A2D97


@inlined
def sample_normals(key: np.uint64, counters: Vector) -> Vector:
    """Convert `generate_words(key, counters)` to standard normal values."""
    return gather(_NORMAL_QUANTILES, generate_words(key, counters) >> (32 - _QUANTILE_BITS))


@inlined
def sample_normal(random_bits: np.uint64) -> float:
    """Convert `random_bits` to a standard normal value."""
    return _NORMAL_QUANTILES[random_bits >> np.uint64(64 - _QUANTILE_BITS)]


@inlined
def round_stochastically(mean: float, random_bits: np.uint64) -> int:
    """Use `random_bits` to sample one of the two integers nearest to `mean`, with expectation `mean`."""
    return int(mean) + (to_unit_interval(random_bits) < mean - int(mean))


@inlined
def is_lapse(key: np.uint64, lapse_rate: float) -> bool:
    """Return whether the move with this `key` is a lapse, which has probability `lapse_rate`."""
    return to_unit_interval(generate_bits(key, LAPSE_COUNTER)) < lapse_rate


@inlined
def sample_budget(key: np.uint64, stop_probability: float) -> int:
    """Sample a geometric iteration count from a move's `key`: at least 1, with mean `1 / stop_probability`."""
    if stop_probability == 1:
        return 1
    uniform = to_unit_interval(generate_bits(key, BUDGET_COUNTER))
    return 1 + int(math.log(1 - uniform) / math.log1p(-stop_probability))


def to_drop_threshold(drop_rate: float) -> int:
    """Return the threshold below which `generate_words(...) >> 1` falls with probability `drop_rate`.

    The comparison has 31 bits so that the threshold for a rate of 1 fits in a uint32.
    """
    return round(drop_rate * 2**31)

"""A counter-based random number generator: each output depends only on a key and a counter."""

import hashlib
import json

import numpy as np

from fourinarow_env.runtime.array_types import Ints, Seeds
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.jit import inlined, kernel


@inlined
def generate_bits(key: np.uint64, counter: int) -> np.uint64:
    """Return 64 random bits: the output with index `counter` of SplitMix64 seeded with `key`."""
    bits = key + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def hash_seed(seed: np.uint64) -> np.uint64:
    """Return a key for `generate_bits`, such that consecutive values of `seed` give unrelated keys."""
    return generate_bits(seed, 0)


@inlined
def to_unit_interval(bits: np.uint64) -> float:
    """Convert 64 random `bits` to a uniform number in [0, 1)."""
    return float(bits >> np.uint64(11)) * 2.0**-53


def generate_bits_batch(keys: Seeds, counters: Ints | int) -> Seeds:
    """Return `[N]` outputs of `generate_bits`, for `[N]` `keys` and either `[N]` `counters` or one for all."""
    if not isinstance(counters, np.ndarray):
        counters = np.full(len(keys), counters)
    bits = np.empty(len(keys), np.uint64)
    _fill_bits(keys, counters, bits)
    return bits


@kernel
def _fill_bits(keys: Seeds, counters: Ints, bits: Seeds) -> None:
    """Apply `generate_bits` to each row.

    Args:
        keys: `[N]` generator keys.
        counters: `[N]` output indices.
        bits: `[N]` output buffer.
    """
    for row in range(len(bits)):
        bits[row] = generate_bits(keys[row], counters[row])


def derive_seed(seed: int, *labels: str | int) -> int:
    """Derive an independent seed for a named part of a computation.

    Args:
        seed: The parent seed.
        *labels: What identifies the part. Changing a label changes seeded results, so never pass display text.

    Returns:
        A 64-bit seed.

    Raises:
        InputError: `seed` is not a non-negative integer.
    """
    text = json.dumps([validate_integer("seed", seed, minimum=0), *labels])
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def make_seeds(seed: int, n: int, start: int = 0) -> Seeds:
    """Generate seeds for `Policy.sample`.

    Args:
        seed: Selects an infinite sequence of independent seeds.
        n: The number of seeds to return.
        start: Index of the first one in that sequence.

    Returns:
        uint64 `[n]`.

    Raises:
        InputError: `seed` is not a non-negative integer.
    """
    keys = np.full(n, derive_seed(seed), np.uint64)
    return generate_bits_batch(keys, np.arange(start, start + n))

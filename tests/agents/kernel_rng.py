"""The random numbers that the kernel draws for one seed, in the form that the reference model requires."""

import numba
import numpy as np

from agents.cognitive.kernel import expansion
from agents.heuristic import noise
from agents.heuristic.evaluation import PATTERN_COUNT, ROW_LENGTH
from fourinarow_env import rules
from fourinarow_env.runtime import rng, simd


@numba.njit
def generate_words_and_normals(key, counter, length):
    """Return the first `length` words and normal values of the stream that draw `counter` of `key` selects."""
    words = np.empty(length, np.uint32)
    normals = np.empty(length, np.float32)
    stream_key = rng.generate_bits(key, counter)
    for start in range(0, length, simd.LANE_COUNT):
        simd.store(words, start, noise.generate_words(stream_key, simd.iota(start)))
        simd.store(normals, start, noise.sample_normals(stream_key, simd.iota(start)))
    return words, normals


def generate_uniforms(key, counter, length):
    """Return the words of `generate_words_and_normals(key, counter, length)`, scaled to the unit interval."""
    words, _ = generate_words_and_normals(key, counter, length)
    return words / 2**32


def derive_key(key, counter):
    """Return draw `counter` of `key` as a uint64, which numba would otherwise return as a Python integer."""
    return np.uint64(rng.generate_bits(key, counter))


class NodeRng:
    """The draws of one node, whose key is draw `counter` of `parent_key`."""

    def __init__(self, parent_key, counter):
        self.parent_key = parent_key
        self.counter = counter

    @property
    def key(self):
        return derive_key(self.parent_key, self.counter)

    def make_child_rng(self, square):
        """Return the generator of the child on `square`."""
        return NodeRng(self.key, square)

    def advance_attempt(self):
        """Switch to the draws of the next attempt to expand the node."""
        self.parent_key = self.key
        self.counter = expansion.RETRY_COUNTER

    def sample_noise(self):
        """Return the standard normal noise of each square."""
        _, normals = generate_words_and_normals(self.parent_key, self.counter, ROW_LENGTH)
        return normals.tolist()

    def sample_dropped_tiles(self, drop_rate):
        """Return the set of squares that are dropped at `drop_rate`."""
        uniforms = generate_uniforms(self.key, expansion.TILE_COUNTER, ROW_LENGTH)
        return set(np.flatnonzero(uniforms < drop_rate).tolist())

    def sample_child_count(self, branching):
        """Round `branching` stochastically."""
        return noise.round_stochastically(float(branching), derive_key(self.key, expansion.BRANCHING_COUNTER))

    def sample_win_noise(self):
        """Return the standard normal noise of a winning move in fixed-depth search."""
        return noise.sample_normal(self.key)


class KernelRng:
    """The draws of one move of `model` with `seed`."""

    def __init__(self, model, seed):
        self.key = np.uint64(rng.hash_seed(seed))
        self.root_rng = NodeRng(self.key, noise.SEARCH_COUNTER)
        if getattr(model, "iterations", None):
            self.budget = self.round_budget(model.iterations)
        else:
            self.budget = noise.sample_budget(self.key, model.stop_probability)
        lines = [tuple(line) for line in rules.LINES.tolist()]
        uniforms = generate_uniforms(self.key, noise.DROP_COUNTER, len(lines) * PATTERN_COUNT)
        self.uniforms_by_line = dict(zip(lines, uniforms.reshape(-1, PATTERN_COUNT).tolist(), strict=True))

    def round_budget(self, mean):
        """Round `mean`, an iteration count or a depth, stochastically."""
        return noise.round_stochastically(float(mean), derive_key(self.key, noise.BUDGET_COUNTER))

    def is_pattern_dropped(self, line, pattern, drop_rate):
        """Return whether `pattern`, such as "xx..", is dropped on `line` at `drop_rate`."""
        pattern_index = sum(1 << offset for offset, symbol in enumerate(pattern) if symbol == "x")
        return self.uniforms_by_line[line][pattern_index] < drop_rate

    def is_placement_dropped(self, placement_index, drop_rate):
        """Return whether the shape placement at `placement_index` is dropped at `drop_rate`."""
        drop_key = derive_key(self.key, noise.DROP_COUNTER)
        return rng.to_unit_interval(derive_key(drop_key, placement_index)) < drop_rate

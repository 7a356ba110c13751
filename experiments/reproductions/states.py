"""Estimating the number of non-terminal positions by Monte Carlo sampling (the thesis's section 2.2).

For each number of stones, the count is the number of arrangements times the fraction of random arrangements with no
four in a row. The prefixes of one random permutation of the squares provide an arrangement of every size.
"""

import math

import numpy as np
from matplotlib.figure import Figure

from experiments.figures.elements import create_panels
from experiments.plotting import BLUE, GREY
from experiments.reproductions.context import ReproductionContext
from experiments.reproductions.findings import Finding, ReproductionOutput
from fourinarow_env.rules import SQUARE_COUNT, SQUARES_OF_LINE
from fourinarow_env.runtime.array_types import Floats, Ints
from fourinarow_env.runtime.rng import derive_seed

_PERMUTATION_COUNT = 200_000
_STATE_COUNT_UNIT = 1e16


def reproduce_state_count(context: ReproductionContext) -> ReproductionOutput:
    """Estimate the number of non-terminal positions, with the seed of `context`."""
    rng = np.random.default_rng(derive_seed(context.seed, "states"))
    arrangement_counts = np.array([float(_count_arrangements(stone_count)) for stone_count in range(SQUARE_COUNT)])
    prefix_lengths = _sample_non_terminal_prefix_lengths(rng)
    estimates = arrangement_counts.cumsum()[prefix_lengths] / _STATE_COUNT_UNIT
    error = estimates.std(ddof=1) / math.sqrt(_PERMUTATION_COUNT)
    finding = Finding("Non-terminal states, in units of 1e16", "1.181 ± 0.003", estimates.mean(), error)

    length_counts = np.bincount(prefix_lengths, minlength=SQUARE_COUNT)
    non_terminal_fractions = length_counts[::-1].cumsum()[::-1] / _PERMUTATION_COUNT
    return [finding], _draw_state_counts(arrangement_counts, non_terminal_fractions)


def _count_arrangements(stone_count: int) -> int:
    """Return the number of boards with `stone_count` stones, of which half, rounded down, are White's."""
    return math.comb(SQUARE_COUNT, stone_count) * math.comb(stone_count, stone_count // 2)


def _sample_non_terminal_prefix_lengths(rng: np.random.Generator) -> Ints:
    """Play random permutations of the squares, and return the stone count of each one's last non-terminal board."""
    square_bits = 1 << np.arange(SQUARE_COUNT)
    permutations = rng.permuted(np.tile(square_bits, (_PERMUTATION_COUNT, 1)), axis=1)
    bitboards = np.zeros((2, _PERMUTATION_COUNT), np.int64)
    prefix_lengths = np.zeros(_PERMUTATION_COUNT, np.int64)
    for ply in range(SQUARE_COUNT - 1):
        colour = ply % 2
        bitboards[colour] |= permutations[:, ply]
        is_line_complete = (bitboards[colour, :, None] & SQUARES_OF_LINE) == SQUARES_OF_LINE
        is_in_play = (prefix_lengths == ply) & ~is_line_complete.any(axis=1)
        prefix_lengths[is_in_play] += 1
    return prefix_lengths


def _draw_state_counts(arrangement_counts: Floats, non_terminal_fractions: Floats) -> Figure:
    stone_counts = np.arange(SQUARE_COUNT)
    figure, (fraction_axes, count_axes) = create_panels(2, size=(4.2, 2.8))
    fraction_axes.plot(stone_counts, non_terminal_fractions, color=BLUE)
    fraction_axes.set(xlabel="Stones on the board", ylabel="Fraction with no four in a row")
    count_axes.semilogy(stone_counts, arrangement_counts, "--", color=GREY, label="all")
    count_axes.semilogy(stone_counts, arrangement_counts * non_terminal_fractions, color=BLUE, label="non-terminal")
    count_axes.set(xlabel="Stones on the board", ylabel="Positions")
    count_axes.legend(frameon=False)
    return figure

"""The metrics of posterior draws, from which their credible intervals are computed."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
from threadpoolctl import threadpool_limits

from experiments.analysis.metrics import (
    METRIC_NAMES,
    measure_heuristic,
    measure_trees,
)
from experiments.analysis.positions import Positions, PositionSource, find_positions
from experiments.analysis.smoothing import is_dominated_by_noise, smooth_means
from fitting.models import Draws, GaussianDistribution
from fitting.results import FittedRow
from fourinarow_env import Policy
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.rng import derive_seed
from fourinarow_env.runtime.threads import map_in_threads

_DRAW_COUNT = 128
_MAX_DRAWS_PER_BLOCK = 160  # the draws of a block are smoothed together, in cubic time
_SEARCHES_PER_ROUND = 8192  # for all the draws of a block
_MAX_ROUND_COUNT = 4  # a narrow posterior needs more searches to tell its draws apart
# The metrics that are simulated. The variance of a tree size is roughly its squared mean, and that of a search effect
# its mean.
_BOX_COX_EXPONENTS = {"tree_size": 0.0, "planning_depth": 1.0, "search_effect": 0.5}


def sample_metrics(
    fits: Sequence[FittedRow],
    positions: PositionSource | None = None,
    *,
    seed: int = 0,
    count: int = _DRAW_COUNT,
    searches_per_round: int = _SEARCHES_PER_ROUND,
) -> Draws:
    """Measure the metrics of posterior draws.

    Args:
        fits: The fits of one unit. Each must have a posterior.
        positions: Boards, or a file of moves. By default, the standard positions.
        seed: Seed of the draws and of the searches.
        count: The number of draws, which the fits share.
        searches_per_round: The number of searches that a block of draws shares, in each of up to four rounds.

    Returns:
        The `[1, count]` draws of each of `METRIC_NAMES`. For a joint posterior, the draws of different units with
        equal indices belong together.
    """
    solved_positions = find_positions(positions)
    policies, points = _sample_draws(fits, count, seed)
    block_count = math.ceil(count / _MAX_DRAWS_PER_BLOCK)
    metrics = {name: np.empty((1, count)) for name in METRIC_NAMES}
    for block_index in range(block_count):
        block = slice(block_index, None, block_count)
        # Units have different seeds, so that their simulation errors average out in a comparison of groups.
        block_seed = derive_seed(seed, "metrics", *fits[0].unit, block_index)
        block_metrics = _measure_draws(policies[block], points[block], solved_positions, searches_per_round, block_seed)
        for name, values in block_metrics.items():
            metrics[name][0, block] = values
    return Draws(metrics)


def make_interval_columns(draws: Draws) -> dict[str, float]:
    """Return `<metric>_low` and `<metric>_high` for each metric in `draws`."""
    columns = {}
    for name, (low, high) in draws.get_intervals().items():
        columns[f"{name}_low"] = low
        columns[f"{name}_high"] = high
    return columns


def _sample_draws(fits: Sequence[FittedRow], count: int, seed: int) -> tuple[list[Policy], Floats]:
    """Return the policies of `count` draws from `fits`, and the `[count, D]` coordinates of the varying parameters."""
    count_per_fit = math.ceil(count / len(fits))
    policies = []
    records = []
    for fit_index, fit in enumerate(fits):
        policies += fit.sample_policies(count_per_fit, seed + fit_index)
        posterior = fit.get_posterior()
        if isinstance(posterior, GaussianDistribution):
            draws = posterior.sample_parameters(count_per_fit, seed + fit_index)
        else:
            draws = cast("Draws", posterior).select_evenly(count_per_fit)
        records += [fit.values | draw for draw in draws]
    columns = []
    for parameter in fits[0].model.parameters:
        values = np.array([record[parameter.name] for record in records[:count]])
        if np.ptp(values):
            columns.append(parameter.to_search_array(values))
    return policies[:count], np.reshape(columns, (len(columns), count)).T


def _measure_draws(
    policies: list[Policy], points: Floats, positions: Positions, searches_per_round: int, seed: int
) -> dict[str, Floats]:
    """Return the `[S]` values of each of `METRIC_NAMES`, for S `policies` at `[S, D]` `points`."""
    board_count = math.ceil(searches_per_round / len(policies))
    samples = {name: np.empty((len(policies), 0)) for name in _BOX_COX_EXPONENTS}
    for round_index in range(_MAX_ROUND_COUNT):
        new_samples = _search_random_boards(policies, positions, board_count, derive_seed(seed, round_index))
        samples = {name: np.hstack([samples[name], new_samples[name]]) for name in samples}
        if not any(map(is_dominated_by_noise, samples.values())):
            break
    with threadpool_limits(1):  # results then do not depend on the number of threads
        metrics = {name: smooth_means(points, samples[name], exponent) for name, exponent in _BOX_COX_EXPONENTS.items()}
    heuristic_metrics = map_in_threads(lambda policy: measure_heuristic(policy, positions), policies)
    for name in METRIC_NAMES:
        if name not in metrics:
            metrics[name] = np.array([row[name] for row in heuristic_metrics])
    return metrics


def _search_random_boards(
    policies: list[Policy], positions: Positions, board_count: int, seed: int
) -> dict[str, Floats]:
    """Return `[S, board_count]` tree metrics, from one search on each of different boards for each of S `policies`."""
    shuffled_indices = np.random.default_rng(seed).permutation(len(positions.boards))
    boards = positions.boards[np.resize(shuffled_indices, (len(policies), board_count))]
    rows = map_in_threads(
        lambda index: measure_trees(policies[index], boards[index], 1, derive_seed(seed, index)), range(len(policies))
    )
    return {name: np.array([row[name] for row in rows]) for name in _BOX_COX_EXPONENTS}

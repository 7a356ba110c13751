"""Metrics of planning for one player. `docs/reference/metrics.md` defines them."""

import functools
import math
import textwrap
from collections.abc import Mapping
from typing import TypeGuard

import numpy as np

from agents.cognitive import Cognitive, compute_heuristic_values, read_searches
from agents.cognitive.readouts import has_search_tree
from agents.cognitive.values import normalise_values
from experiments.analysis.planners import measure_on_boards
from experiments.analysis.positions import Positions, PositionSource, find_positions
from experiments.analysis.search_effect import estimate_search_effects
from experiments.statistics import compute_correlation
from fourinarow_env import InputError, Policy, make_seeds
from fourinarow_env.policies.learning import Player
from fourinarow_env.policies.protocols import can_match
from fourinarow_env.runtime.array_types import Boards, Floats
from fourinarow_env.runtime.log import logger

METRIC_NAMES = ("tree_size", "planning_depth", "search_effect", "drop_rate", "heuristic_quality")
TREE_COLUMNS = ("tree_size", "nodes", "planning_depth", "search_effect", "value")
SEARCHES_PER_PLAYER = 10_000  # gives a player's metrics a precision of about 1%
_SCALED_QUALITY_FACTOR = 0.8  # from the authors' later analysis
_MAX_DESCRIPTION_LENGTH = 60  # characters, of a player in a message


def player_metrics(
    player: Player, positions: PositionSource | None = None, *, searches: int = SEARCHES_PER_PLAYER, seed: int = 0
) -> dict[str, float]:
    """Compute the metrics of one player.

    Args:
        player: Any policy or learner.
        positions: Boards, or a file of moves. By default, the standard positions.
        searches: The total number of searches, divided equally among the positions and rounded up.
        seed: Seed of the searches.

    Returns:
        `tree_size`, `nodes`, `planning_depth`, `search_effect`, `drop_rate`, `heuristic_quality` and
        `scaled_heuristic_quality`. A metric that `player` lacks is NaN, and a warning gives the reason.

    Raises:
        InputError: `positions` is invalid or empty.
    """
    metrics = measure_player(player, find_positions(positions), searches, seed)
    warn_about_missing_metrics(textwrap.shorten(repr(player), _MAX_DESCRIPTION_LENGTH), metrics)
    return metrics


def measure_player(player: Player, positions: Positions, searches: int, seed: int) -> dict[str, float]:
    """Return the result of `player_metrics` for these arguments, without its warning about missing metrics."""
    if not len(positions.boards):
        raise InputError("positions must have at least 1 board, got 0")
    searches_per_board = math.ceil(searches / len(positions.boards))
    tree_metrics = measure_trees(player, positions.boards, searches_per_board, seed)
    means = {name: float(values.mean()) for name, values in tree_metrics.items() if name != "value"}
    return means | measure_heuristic(player, positions)


def measure_trees(player: Player, boards: Boards, searches_per_board: int, seed: int) -> dict[str, Floats]:
    """Return the `[N]` means over `searches_per_board` searches from `seed`, on `boards`, of each tree metric."""
    measure = functools.partial(measure_searches, searches_per_board=searches_per_board, seed=seed)
    return dict(zip(TREE_COLUMNS, measure_on_boards(player, boards, measure).T, strict=True))


def measure_heuristic(player: Player, positions: Positions) -> dict[str, float]:
    """Return the metrics of `player` on `positions` that need no search."""
    values, scaled_values, drop_rates = measure_on_boards(player, positions.boards, evaluate_heuristic).T
    return {
        "drop_rate": float(drop_rates[0] + np.mean(drop_rates - drop_rates[0])),  # exact if they are all equal
        "heuristic_quality": _measure_quality(normalise_values(values), positions),
        "scaled_heuristic_quality": _measure_quality(np.tanh(scaled_values), positions),
    }


def warn_about_missing_metrics(description: str, metrics: Mapping[str, float]) -> None:
    """Log which of `METRIC_NAMES` are NaN in `metrics`, for the player or the model called `description`."""
    missing_names = [name for name in METRIC_NAMES if math.isnan(metrics[name])]
    if not missing_names:
        return
    message = f"{description} has no {', '.join(missing_names)}"
    if "tree_size" in missing_names:
        reason = (
            "metrics are defined for the cognitive model and its variants. If your own policy delegates to those, "
            "build it with agents.Switch, or give it the attribute planner. See docs/guides/custom_models.md"
        )
    elif "planning_depth" in missing_names:
        reason = "a fixed-depth search stores no tree"
    else:
        reason = "a correlation needs at least 3 positions, over which both the heuristic and the true value vary"
    logger.warning(f"{message}: {reason}")


def measure_searches(policy: Policy, boards: Boards, searches_per_board: int, seed: int) -> Floats:
    """Return the `[N, 5]` means of `TREE_COLUMNS` on `boards`, with NaN for those that `policy` does not have."""
    columns: dict[str, Floats] = dict.fromkeys(TREE_COLUMNS, np.full(len(boards), np.nan))
    if has_search_tree(policy):
        searches = read_searches(policy, boards, searches_per_board, seed)
        columns["tree_size"] = searches.iterations.mean(axis=1)
        columns["nodes"] = searches.nodes.mean(axis=1)
        columns["planning_depth"] = searches.depths.mean(axis=1)
        columns["search_effect"] = estimate_search_effects(policy, boards, searches.moves, seed)
        columns["value"] = normalise_values(searches.values).mean(axis=1)
    elif _is_run_by_kernel(policy):
        repeated_boards = boards.repeat(searches_per_board, axis=0)
        moves = policy.sample(repeated_boards, make_seeds(seed, len(repeated_boards))).reshape(-1, searches_per_board)
        columns["tree_size"] = estimate_tree_sizes(policy, boards, searches_per_board, seed)
        columns["search_effect"] = estimate_search_effects(policy, boards, moves, seed)
    return np.column_stack(list(columns.values()))


def _is_run_by_kernel(policy: Policy) -> TypeGuard[Cognitive]:
    """Return whether `policy` is the cognitive model or a variant, and not a subclass that overrides `sample`."""
    return isinstance(policy, Cognitive) and can_match(policy)


def estimate_tree_sizes(policy: Cognitive, boards: Boards, searches_per_board: int, seed: int) -> Floats:
    """Estimate the mean number of iterations of a search.

    Args:
        policy: The cognitive model, or any variant of it.
        boards: `[N, 2]` bitboards.
        searches_per_board: The number of searches to average.
        seed: Seed of the searches.

    Returns:
        `[N]` mean iteration counts.
    """
    repeated_boards = boards.repeat(searches_per_board, axis=0)
    iteration_counts = policy.count_iterations(repeated_boards, make_seeds(seed, len(repeated_boards)))
    return iteration_counts.reshape(-1, searches_per_board).mean(axis=1)


def evaluate_heuristic(policy: Policy, boards: Boards) -> Floats:
    """Return `[N, 3]`: the heuristic value of each of `boards`, that value on the authors' scale, and the drop rate.

    An entry is NaN if `policy` does not define it.
    """
    values = np.full(len(boards), np.nan)
    scaled_values = values
    if isinstance(policy, Cognitive):
        values = compute_heuristic_values(policy, boards)
        # `w_connected` may be an indexing error for `w_three` in the authors' analysis, but their results use it.
        weight_scale = policy.w_three + policy.passive_scale * policy.w_connected
        if weight_scale != 0:
            scaled_values = _SCALED_QUALITY_FACTOR * values / weight_scale
    return np.column_stack([values, scaled_values, np.full(len(boards), _get_drop_rate(policy))])


def _measure_quality(values: Floats, positions: Positions) -> float:
    """Correlate `values` with the true ones. A player whose heuristic covers only some positions has no quality."""
    return math.nan if np.isnan(values).any() else compute_correlation(values, positions.values)


def _get_drop_rate(policy: Policy) -> float:
    """Return the drop rate as the thesis defines it: the mean of a variant's rates, or its rate for squares."""
    if getattr(policy, "playouts", "") == "random":
        return np.nan
    overrides = getattr(policy, "specified_parameters", {})
    variant_rates = [rate for name, rate in overrides.items() if "drop_" in name and name != "drop_rate"]
    if variant_rates:
        return float(np.mean(variant_rates))
    return float(getattr(policy, "drop_rate", np.nan))

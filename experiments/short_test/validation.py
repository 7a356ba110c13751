"""Measuring how well a short test recovers a metric. The model itself plays the moves, never its emulator."""

import dataclasses
import os
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

import fitting
from experiments.recovery.players import sample_true_parameters, simulate_player
from experiments.short_test.quantities import measure_quantity, sample_prior, validate_quantity
from experiments.short_test.simulation import simulate_moves
from fitting.models import PUBLISHED_PRIOR, PriorSource
from fitting.storage import Source
from fourinarow_env import use_threads
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed

_MIN_PLAYER_COUNT = 10  # for a bootstrap interval
_MAX_PLAYER_COUNT = 10_000
_MAX_GAME_MOVE_COUNT = 100_000
_SEARCH_COUNT = 2000  # one on each standard position
_BOOTSTRAP_SAMPLE_COUNT = 2000


def measure_recovery(
    boards: Source | None = None,
    metric: str = "planning_depth",
    *,
    model: fitting.Model | str = "main",
    prior: PriorSource = PUBLISHED_PRIOR,
    emulator: fitting.Emulator | str | os.PathLike[str] | None = None,
    population: Source | None = None,
    players: int = 100,
    game_moves: Sequence[int] = (),
    settings: fitting.Settings | str = "quick",
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Simulate players on a short test, fit them, and compare their true and fitted metric.

    Args:
        boards: A table with the columns `black` and `white`. By default, the packaged short test.
        metric: A metric, or a free parameter of `model`.
        model: The model of the players and of the fits.
        prior: The prior of the fits.
        emulator: An emulator of your own, or its file.
        population: A table of fits, or the name of a prior, from which to sample the players. By default, `prior`.
        players: The number of players.
        game_moves: For comparison, numbers of moves that the same players make in games against `cognitive`.
        settings: The budget of each fit.
        seed: Seed of the players, the moves and the fits.
        jobs: The number of cores to use, by default all.
        progress: Whether to show progress.

    Returns:
        One row per `design` and `player`, with the `true` and the `fitted` value. They are logarithms for a parameter
        that is searched on a log scale, and `log(1 + tree_size)` for `tree_size`.

    Raises:
        InputError: An argument is invalid, or a fit failed.
    """
    player_count = validate_integer("players", players, _MIN_PLAYER_COUNT, _MAX_PLAYER_COUNT)
    move_counts = [validate_integer("game_moves", count, maximum=_MAX_GAME_MOVE_COUNT) for count in game_moves]
    model = fitting.find_model(model)
    validate_quantity(metric, model)
    if population is None:
        true_values = sample_prior(model, prior, player_count, derive_seed(seed, "validation players"))
    else:
        true_values = sample_true_parameters(model, population, player_count, seed)
    with use_threads(jobs):
        trials = _simulate_designs(model, true_values, boards, sorted(set(move_counts)), seed, progress=progress)
        true_quantities = measure_quantity(metric, model, true_values, _SEARCH_COUNT, derive_seed(seed, "true"))
        fits = fitting.fit(
            trials, model, prior=prior, emulator=emulator, settings=settings, seed=seed, jobs=jobs, progress=progress
        )
        fitted_values = [{name: row[name] for name in model.parameter_names} for _, row in fits.iterrows()]
        fitted_quantities = measure_quantity(metric, model, fitted_values, _SEARCH_COUNT, derive_seed(seed, "fitted"))
    player_indices = fits.participant.to_numpy(int)
    return pd.DataFrame(
        {
            "design": fits.condition,
            "player": player_indices,
            "true": true_quantities[player_indices],
            "fitted": fitted_quantities,
        }
    )


def summarise_recovery(recovery: pd.DataFrame) -> pd.DataFrame:
    """Correlate the true and the fitted values.

    Args:
        recovery: The result of `measure_recovery`.

    Returns:
        One row per design, with the number of `players`, `pearson` and `spearman`. Each correlation has a `_low` and
        a `_high` column, its 95% percentile bootstrap interval over players.
    """
    records = []
    for design, table in recovery.groupby("design", sort=False):
        pairs = table[["true", "fitted"]].to_numpy().T
        resampled_indices = np.random.default_rng(0).integers(len(table), size=(_BOOTSTRAP_SAMPLE_COUNT, len(table)))
        record: dict[str, object] = {"design": design, "players": len(table)}
        for name, transform in (("pearson", np.asarray), ("spearman", lambda x: stats.rankdata(x, axis=-1))):
            correlations = stats.pearsonr(*transform(pairs[:, resampled_indices]), axis=-1).statistic
            record[name] = stats.pearsonr(*transform(pairs)).statistic
            record[f"{name}_low"], record[f"{name}_high"] = np.quantile(correlations, [0.025, 0.975])
        records.append(record)
    return pd.DataFrame(records)


def _simulate_designs(
    model: fitting.Model,
    true_values: list[dict[str, float]],
    boards: Source | None,
    move_counts: list[int],
    seed: int,
    *,
    progress: bool,
) -> fitting.Trials:
    """Return each player's moves on `boards`, and each of `move_counts` in games, with the design as the condition."""
    policies = {str(index): model.build(values) for index, values in enumerate(true_values)}
    board_trials = simulate_moves(policies, boards, seed=seed)
    parts = [_label_design(board_trials, f"{len(board_trials) // len(policies)} set boards")]
    with track_progress("Playing", len(move_counts) * len(policies), progress and bool(move_counts)) as on_progress:
        for move_count in move_counts:
            for index, values in enumerate(true_values):
                game_trials = simulate_player(model, values, index, move_count, seed)
                parts.append(_label_design(game_trials, f"{move_count} moves from games"))
                on_progress(1)
    return fitting.Trials.join(parts)


def _label_design(trials: fitting.Trials, design: str) -> fitting.Trials:
    return dataclasses.replace(trials, conditions=np.full(len(trials), design, object), folds=None)

"""Running a recovery: simulate players with known parameters, fit them, and tabulate true and fitted values."""

import dataclasses
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

import fitting
from agents.pretrained.players import PLAYER_COUNT
from experiments.analysis.metric_draws import make_interval_columns, sample_metrics
from experiments.analysis.metrics import METRIC_NAMES, SEARCHES_PER_PLAYER, measure_player
from experiments.analysis.positions import find_positions
from experiments.plotting import render_figure
from experiments.recovery.agreement import compute_agreement
from experiments.recovery.players import (
    ParameterValues,
    sample_true_parameters,
    simulate_player,
    validate_total_move_count,
)
from experiments.recovery.plot import draw_recovery
from fitting.models import POPULATION_PRIOR, PriorSource, find_model
from fitting.results import read_fitted_rows
from fitting.storage import RunDirectory, Source, format_csv, is_study_directory, write_derived_files
from fourinarow_env import InputError, use_threads
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.progress import track_progress

PLAYERS_FILENAME = "recovery.csv"
SUMMARY_FILENAME = "summary.csv"
PLOT_FILENAME = "recovery.png"
OUTPUT_FILENAMES = (PLAYERS_FILENAME, SUMMARY_FILENAME, PLOT_FILENAME)

_MAX_PLAYER_COUNT = 100_000
_MIN_PLAYER_COUNT = 5

# The metrics that are not parameters. `compute_agreement` reads only the name and the scale, so the bounds are unused.
_DERIVED_METRICS = {
    name: fitting.Parameter(name, 1, 2, log=name == "tree_size") for name in METRIC_NAMES if name != "drop_rate"
}


@dataclasses.dataclass(frozen=True, eq=False)
class Recovery:
    """The result of `recover`.

    Attributes:
        model: The model that was simulated and fitted.
        players: One row per player and number of moves. `docs/guides/recovery.md` describes the columns.
    """

    model: fitting.Model
    players: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """Return the agreement of fitted and true values, by number of moves and free parameter or derived metric."""
        metrics = [metric for name, metric in _DERIVED_METRICS.items() if f"true_{name}" in self.players]
        return pd.DataFrame(
            {"moves": move_count, "parameter": parameter.name, **compute_agreement(parameter, players)}
            for move_count, players in self.players.groupby("moves")
            for parameter in (*self.model.free, *metrics)
        )

    def save(self, directory: Path) -> None:
        """Write `recovery.csv`, `summary.csv` and `recovery.png` into an existing `directory`."""
        summary = self.summary()
        contents = {
            directory / PLAYERS_FILENAME: format_csv(self.players).encode(),
            directory / SUMMARY_FILENAME: format_csv(summary).encode(),
            directory / PLOT_FILENAME: render_figure(draw_recovery(self.model, self.players, summary), "png"),
        }
        write_derived_files(contents)


def recover(
    moves: int | Iterable[int] = 150,
    players: int = PLAYER_COUNT,
    *,
    model: fitting.Model | str = "main",
    population: Source | None = None,
    fixed: Mapping[str, float | str] | None = None,
    prior: PriorSource | None = None,
    engine: str = "auto",
    emulator: fitting.Emulator | str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    settings: fitting.Settings | str = "default",
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Recovery:
    """Simulate players with known parameters, and fit the model to their moves.

    Args:
        moves: The number of moves per player, or several such sample sizes.
        players: The number of simulated players, at least 5.
        model: The model to simulate and fit, or its name.
        population: A table or a study of fits, whose rows are the true parameters, or "reference", "published" or
            "humans" to sample them from that prior.
            By default they are the packaged players for `main`, and uniform samples from the plausible
            ranges for any other model.
        fixed: As for `fit`. The values apply to the simulated players too.
        prior: As for `fit`. With a prior, the summary includes the derived metrics and the coverage of the intervals.
        engine: As for `fit`.
        emulator: As for `fit`.
        out: A directory for the fits, the tables and the plot, from which the same call resumes.
        settings: The settings of the fits, or the name of a preset.
        seed: Seed of the true parameters, the games and the fits.
        jobs: The number of parallel workers. By default, every core is used.
        progress: Whether to show progress bars.

    Returns:
        The true and the fitted values of every player.

    Raises:
        InputError: An argument is invalid, the model has no free parameter, or `out` cannot be used.
    """
    requested_move_counts = moves if isinstance(moves, Iterable) else [moves]
    move_counts = sorted({validate_integer("moves", move_count) for move_count in requested_move_counts})
    player_count = validate_integer("players", players, minimum=_MIN_PLAYER_COUNT, maximum=_MAX_PLAYER_COUNT)
    seed = validate_integer("seed", seed, minimum=0)
    _validate_sample_sizes(move_counts, player_count, prior)
    directory = None if out is None else RunDirectory(Path(out), "recovery")
    if directory is not None and not is_study_directory(directory.path):
        directory.reject_unmanaged_files(OUTPUT_FILENAMES)
    base_model = find_model(model)
    model = base_model.fix(**(fixed or {}))
    if not model.free:
        raise InputError(f"every parameter of the model {model.name} is fixed, so there is nothing to recover")
    sampled_parameters = sample_true_parameters(base_model, population, player_count, seed)
    true_parameters = [model.complete_values(values) for values in sampled_parameters]

    with use_threads(jobs):
        units = [
            simulate_player(model, true_values, player_index, move_count, seed)
            for move_count in move_counts
            for player_index, true_values in enumerate(true_parameters)
        ]
        trials = fitting.Trials.join(units)
        fits = fitting.fit(
            trials,
            model,
            out=out,
            prior=prior,
            engine=engine,
            emulator=emulator,
            settings=settings,
            seed=seed,
            jobs=jobs,
            progress=progress,
        )
        table = _make_players_table(
            model, true_parameters, units, fits, seed, has_prior=prior is not None, progress=progress
        )
    recovery = Recovery(model, table)
    if directory is not None:
        with directory.lock():  # `fit` acquires the same lock, so it cannot be held for the whole run
            recovery.save(directory.path)
    return recovery


def _validate_sample_sizes(move_counts: list[int], player_count: int, prior: PriorSource | None) -> None:
    validate_total_move_count(player_count * sum(move_counts))
    if isinstance(prior, str) and prior == POPULATION_PRIOR and len(move_counts) > 1:
        raise InputError(
            f'prior="{POPULATION_PRIOR}" requires a single value of moves, got {move_counts}: a shared prior would '
            "leak information from the larger samples into the smaller. Run one recovery per value"
        )


def _make_players_table(
    model: fitting.Model,
    true_parameters: list[ParameterValues],
    units: list[fitting.Trials],
    fits: pd.DataFrame,
    seed: int,
    *,
    has_prior: bool,
    progress: bool,
) -> pd.DataFrame:
    """Return the rows of `recovery.csv`: the true and the fitted values and NLL of each of `units`."""
    fits = fits.set_index(["participant", "condition"], drop=False)
    rows = []
    with track_progress("Scoring the true parameters", len(units), progress) as on_progress:
        for unit in units:
            player_index = int(unit.participants[0])
            true_values = true_parameters[player_index]
            unit_fits = fits.loc[[(unit.participants[0], unit.conditions[0])]]
            fit = unit_fits.iloc[0]
            row: dict[str, float] = {"player": player_index, "moves": len(unit)}
            for name in model.parameter_names:
                row[f"true_{name}"] = true_values[name]
                row[f"fitted_{name}"] = fit[name]
            if has_prior:
                row |= _compute_posterior_columns(model, true_values, unit_fits, seed)
            row["true_nll"] = fitting.log_likelihood(model.build(true_values), unit, seed=seed).nll
            row["fitted_nll"] = fit.train_nll
            rows.append(row)
            on_progress(1)
    return pd.DataFrame(rows)


def _compute_posterior_columns(
    model: fitting.Model, true_values: ParameterValues, unit_fits: pd.DataFrame, seed: int
) -> dict[str, float]:
    """Return the interval bounds of the single fit in `unit_fits`, and the true and the fitted derived metrics."""
    [fitted_row] = read_fitted_rows(unit_fits, model)
    bound_columns = [f"{parameter.name}_{bound}" for parameter in model.free for bound in ("low", "high")]
    columns = make_interval_columns(sample_metrics([fitted_row], seed=seed)) | dict(unit_fits.iloc[0][bound_columns])
    policies = {"true": model.build(true_values), "fitted": fitted_row.build_policy()}
    for prefix, policy in policies.items():
        metrics = measure_player(policy, find_positions(None), SEARCHES_PER_PLAYER, seed)
        columns |= {f"{prefix}_{name}": value for name, value in metrics.items() if name in _DERIVED_METRICS}
    return {name: value for name, value in columns.items() if not math.isnan(value)}

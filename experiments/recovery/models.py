"""Model recovery: how often a comparison selects the model that generated the moves."""

import dataclasses
import functools
import os
from collections.abc import Sequence

import numpy as np
import pandas as pd

import fitting
from experiments.analysis.clustered_estimates import estimate_mean
from experiments.recovery.players import sample_true_parameters, simulate_player, validate_total_move_count
from experiments.recovery.plot import draw_model_recovery
from experiments.recovery.substudies import Substudies
from experiments.statistics import compute_score_interval
from fitting.models import PUBLISHED_PRIOR, PriorSource, find_models, make_published_ranges
from fitting.storage import Source
from fourinarow_env import InputError, use_threads
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.rng import derive_seed

MODEL_RECOVERY_STEM = "model_recovery"

_TRAINING_FOLD = 1
_TEST_FOLD = 2


@dataclasses.dataclass(frozen=True, eq=False)
class ModelRecovery:
    """The result of `recover_models`.

    Attributes:
        matrix: One row per true and fitted model. `docs/guides/recovery.md` describes the columns.
        players: The held-out `test_nll` for each `true_model`, `player` and `fitted_model`.
    """

    matrix: pd.DataFrame
    players: pd.DataFrame


def recover_models(
    models: Sequence[fitting.Model | str],
    moves: int = 150,
    players: int = 20,
    *,
    population: Source | None = None,
    prior: PriorSource | None = None,
    engine: str = "auto",
    emulator: fitting.Emulator | str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    settings: fitting.Settings | str = "default",
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> ModelRecovery:
    """Simulate players from each model, fit every model to each player, and select by held-out likelihood.

    Args:
        models: At least two models, or their names.
        moves: The number of moves to fit per player. As many further moves are simulated and held out.
        players: The number of simulated players per model.
        population: As for `recover`. A study or a table must have fits of every model. By default, the parameters are
            sampled from the prior "published", or from the plausible ranges of a model without that prior.
        prior: As for `fit`. A population prior is estimated separately for the players of each true model.
        engine: As for `fit`.
        emulator: As for `fit`.
        out: A directory for the fits, the tables and the figure, from which the same call resumes.
        settings: The settings of the fits, or the name of a preset.
        seed: Seed of the true parameters, the games and the fits.
        jobs: The number of parallel workers. By default, every core is used.
        progress: Whether to report progress.

    Returns:
        The recovery matrix, and the scores from which it is computed.

    Raises:
        InputError: An argument is invalid, or `out` cannot be used.
    """
    candidates = find_models(models)
    if len(candidates) < 2:
        raise InputError(f"model recovery requires at least 2 different models, got {candidates[0].name}")
    move_count = validate_integer("moves", moves)
    player_count = validate_integer("players", players)
    seed = validate_integer("seed", seed, minimum=0)
    validate_total_move_count(len(candidates) * player_count * move_count)
    fit = functools.partial(
        fitting.fit, prior=prior, engine=engine, emulator=emulator, settings=settings, seed=seed, jobs=jobs
    )
    substudies = Substudies(stem=MODEL_RECOVERY_STEM, out=out, fit=fit, progress=progress)
    tables = []
    with use_threads(jobs):
        # All simulations precede the fits, so that an invalid population fails at once.
        all_trials = [_simulate_study(model, population, player_count, move_count, seed) for model in candidates]
        substudies.prepare_directory()
        for model, trials in zip(candidates, all_trials, strict=True):
            fits = substudies.fit_study(model.name, trials, candidates, _TEST_FOLD)
            columns = {"player": fits.participant.astype(int), "fitted_model": fits.model, "test_nll": fits.test_nll}
            tables.append(pd.DataFrame({"true_model": model.name, **columns}))
    scores = pd.concat(tables, ignore_index=True)
    recovery = ModelRecovery(compute_recovery_matrix(scores), scores)
    if out is not None:
        substudies.save_results({"": recovery.matrix, "_players": scores}, draw_model_recovery(recovery.matrix))
    return recovery


def compute_recovery_matrix(scores: pd.DataFrame) -> pd.DataFrame:
    """Compute `ModelRecovery.matrix` from `scores`, which is `ModelRecovery.players`. Tied models share a player."""
    model_names = scores.true_model.unique()
    records = []
    for true_name, true_scores in scores.groupby("true_model", sort=False):
        nlls = true_scores.pivot(index="player", columns="fitted_model", values="test_nll")
        is_best = nlls.eq(nlls.min(axis="columns"), axis="index")
        fractions = is_best.div(is_best.sum(axis="columns"), axis="index").mean()
        for fitted_name in model_names:
            low, high = compute_score_interval(fractions[fitted_name], len(nlls))
            with np.errstate(invalid="ignore"):  # an infinite NLL has no interval
                difference = estimate_mean(nlls[fitted_name] - nlls[true_name])
            records.append(
                {
                    "true_model": true_name,
                    "fitted_model": fitted_name,
                    "players": len(nlls),
                    "selected": fractions[fitted_name],
                    "low": low,
                    "high": high,
                    "difference": difference.estimate,
                    "difference_low": difference.low,
                    "difference_high": difference.high,
                }
            )
    matrix = pd.DataFrame(records)
    return matrix.assign(inversion=matrix.selected / matrix.groupby("fitted_model").selected.transform("sum"))


def _simulate_study(
    model: fitting.Model, population: Source | None, player_count: int, move_count: int, seed: int
) -> fitting.Trials:
    """Simulate `move_count` training moves and then as many test moves for each player of `model`."""
    if population is None and make_published_ranges(model):
        population = PUBLISHED_PRIOR
    model_seed = derive_seed(seed, model.name)
    folds = np.repeat([_TRAINING_FOLD, _TEST_FOLD], move_count)
    units = []
    for player_index, values in enumerate(sample_true_parameters(model, population, player_count, model_seed)):
        trials = simulate_player(model, model.complete_values(values), player_index, len(folds), model_seed)
        units.append(dataclasses.replace(trials, folds=folds))
    return fitting.Trials.join(units)

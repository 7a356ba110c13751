"""Ranking the models by held-out likelihood, with accuracy and fitting time.

`docs/evidence/leaderboard.md` has the results.
"""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

import fitting
from agents.network.policy import get_trait_names
from agents.pretrained.players import TRAIT_COUNT
from agents.registry import AGENTS, Cost
from experiments.comparison import compare
from fitting.data import Sources, attach_histories_if_learner
from fitting.likelihood import validate_no_leakage
from fitting.models import CATALOGUE, POPULATION_PRIOR
from fitting.storage import RunDirectory, format_csv, is_study_directory, write_derived_files
from fourinarow_env.runtime.errors import InputError, validate_choices
from fourinarow_env.runtime.log import logger

TABLE_FILENAME = "leaderboard.csv"

_REFERENCE_MODEL = "main"
_FULL_CV_MODELS = (_REFERENCE_MODEL, "extended", "human_net", "human_net_large", "chance")
_SUBSET_PARTICIPANT_COUNT = 20
_MAXIMUM_LIKELIHOOD_DIRECTORY = "likelihood"
_UNFITTED_HUMAN_NET = ",".join(["human_net:temperature=1", *(f"{name}=0" for name in get_trait_names(TRAIT_COUNT))])


@dataclasses.dataclass(frozen=True)
class _LeaderboardEntry:
    """How one row of the leaderboard is fitted.

    Attributes:
        model: The spec of the model.
        prior: The name of the prior, or None for maximum likelihood.
        is_full_cv: Whether every fold of every participant is fitted, or only the first fold of a subset.
    """

    model: str
    prior: str | None
    is_full_cv: bool


_ENTRIES_BY_LABEL = {
    **{name: _LeaderboardEntry(name, POPULATION_PRIOR, is_full_cv=True) for name in _FULL_CV_MODELS},
    "human_net, not fitted": _LeaderboardEntry(_UNFITTED_HUMAN_NET, prior=None, is_full_cv=True),
    "main, by maximum likelihood": _LeaderboardEntry(_REFERENCE_MODEL, prior=None, is_full_cv=False),
    **{
        name: _LeaderboardEntry(name, POPULATION_PRIOR, is_full_cv=False)
        for name in CATALOGUE
        if name not in _FULL_CV_MODELS
    },
}


def run_leaderboard(
    moves: Sources | fitting.Trials,
    out: str | os.PathLike[str],
    models: Iterable[str] | None = None,
    *,
    every_fold: bool = False,
    settings: fitting.Settings | str = "quick",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Fit and score several models on the same moves, and rank them.

    Args:
        moves: The observed moves, or anything that `read_trials` accepts.
        out: The directory for the fits and `leaderboard.csv`, from which the same call resumes.
        models: The models to compare with `main`. By default, all that are compatible with `moves`.
        every_fold: Whether to fit every fold of every participant for all models. Otherwise, most models are fitted
            on the first fold of 20 participants, and the slow models only if they are in `models`.
        settings: The settings of the fits, or the name of a preset.
        seed: Seed of the folds, the fits and the scores.
        jobs: The number of parallel workers. By default, every core is used.
        scheduler: The address of a Dask scheduler on which to run the fits.
        progress: Whether to show progress bars.

    Returns:
        One row per model, best first.

    Raises:
        InputError: One of `models` is unknown or incompatible with `moves`, or `out` cannot be used.
    """
    trials = fitting.read_trials(moves)
    entries = _select_entries(models, every_fold=every_fold)
    directory = RunDirectory(Path(out), "leaderboard")
    if not is_study_directory(directory.path / POPULATION_PRIOR):
        directory.reject_unmanaged_files([TABLE_FILENAME])
    first_fold = int(trials.assign_folds(seed).min())
    entries = _filter_compatible_entries(entries, trials, first_fold, seed, is_required=bool(models))
    participants = list(dict.fromkeys(trials.participants))

    with directory.lock():
        scored_fits = []
        for label, entry in entries.items():
            study_path = directory.path / (entry.prior or _MAXIMUM_LIKELIHOOD_DIRECTORY)
            is_full_cv = every_fold or entry.is_full_cv
            fits = fitting.fit(
                trials,
                entry.model,
                out=study_path,
                participants=participants if is_full_cv else participants[:_SUBSET_PARTICIPANT_COUNT],
                cv=is_full_cv,
                fold=None if is_full_cv else first_fold,
                prior=entry.prior,
                settings=settings,
                seed=seed,
                jobs=jobs,
                scheduler=scheduler,
                progress=progress,
            )
            scores = fitting.score_fits(
                trials, study_path, entry.model, repeats=1, seed=seed, jobs=jobs, progress=progress
            )
            fits = fits.merge(scores[["participant", "condition", "fold", "accuracy"]])
            scored_fits.append(fits.assign(model=label, prior=""))
        table = _rank_models(pd.concat(scored_fits, ignore_index=True))
        write_derived_files({directory.path / TABLE_FILENAME: format_csv(table).encode()})
    return table


def _select_entries(models: Iterable[str] | None, *, every_fold: bool) -> dict[str, _LeaderboardEntry]:
    """Return the entries of `models`, or of the default models, and those of the reference model."""
    default_models = [name for name in CATALOGUE if every_fold or not _is_slow_model(name)]
    selected_models = {_REFERENCE_MODEL, *(models or default_models)}
    validate_choices("model", selected_models, CATALOGUE)
    return {
        label: entry for label, entry in _ENTRIES_BY_LABEL.items() if entry.model.partition(":")[0] in selected_models
    }


def _is_slow_model(name: str) -> bool:
    return name in AGENTS and AGENTS[name].cost is not Cost.NORMAL


def _filter_compatible_entries(
    entries: dict[str, _LeaderboardEntry], trials: fitting.Trials, fold: int, seed: int, *, is_required: bool
) -> dict[str, _LeaderboardEntry]:
    """Skip the entries that cannot be fitted to `trials`, or raise if `is_required`, before any slow fit starts."""
    compatible_entries = {}
    for label, entry in entries.items():
        try:
            _validate_entry(entry, trials, fold, seed)
        except InputError as error:
            if is_required:
                raise InputError(f"{label}: {error}") from None
            logger.warning(f"Skipping {label}: {error}")
        else:
            compatible_entries[label] = entry
    return compatible_entries


def _validate_entry(entry: _LeaderboardEntry, trials: fitting.Trials, fold: int, seed: int) -> None:
    model = fitting.find_model(entry.model)
    player = model.build(model.start())
    trials.validate_orientation(player)
    validate_no_leakage(player, trials, fold, seed)
    attach_histories_if_learner(player, trials)  # raises if a learner's games cannot be reconstructed


def _rank_models(fits: pd.DataFrame) -> pd.DataFrame:
    """Return the comparison with the reference model, with each model's fold count, fitting time and accuracy."""
    participant_accuracies = fits.groupby(["model", "participant"]).accuracy.mean()
    model_statistics = fits.groupby("model").agg(folds=("fold", "nunique"), seconds=("seconds", "median"))
    model_statistics["accuracy"] = participant_accuracies.groupby("model").mean()
    comparison_table = compare(fits, _REFERENCE_MODEL).table.drop(columns=["kind", "fits"])
    return comparison_table.join(model_statistics, on="model")

"""The duration of a fit at each effort preset, and its log-likelihood relative to the highest effort."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

import fitting
from fitting.data import ParticipantCondition
from fitting.inference import EFFORT_PRESETS
from fourinarow_env.runtime.progress import track_progress

_TEST_FOLD = 1


def compare_efforts(
    trials: fitting.Trials,
    participant_count: int = 10,
    output_directory: Path | None = None,
    *,
    model: fitting.Model = fitting.MAIN,
    efforts: Mapping[str, fitting.Settings] = EFFORT_PRESETS,
    repeats: int = 500,
) -> pd.DataFrame:
    """Fit a model at each effort, holding out fold 1, and compare the durations and training likelihoods.

    Args:
        trials: The observed moves.
        participant_count: Number of participants to fit, in order of appearance.
        output_directory: Directory for a resumable study per effort, or None to save nothing.
        model: The model to fit.
        efforts: Settings by name. The last is the baseline.
        repeats: Mean number of IBS repeats per move with which each fit is rescored.

    Returns:
        A row for each fit, with each effort's duration and its total training NLL minus the baseline's.
    """
    participant_ids = list(dict.fromkeys(trials.participants))[:participant_count]
    trials = trials.select(participant_ids)
    trials = dataclasses.replace(trials, folds=trials.assign_folds(0))

    seconds_by_effort = {}
    nlls_by_effort = {}
    for seed, (name, settings) in enumerate(efforts.items()):  # distinct seeds make the efforts' errors independent
        study_directory = output_directory / name if output_directory else None
        fits = fitting.fit(
            trials, model, fold=_TEST_FOLD, engine="ibs", settings=settings, seed=seed, out=study_directory
        )
        seconds_by_effort[name] = fits.seconds.to_numpy()
        nlls_by_effort[name] = _estimate_training_nlls(fits, trials, model, repeats)

    *_, baseline_nlls = nlls_by_effort.values()
    measurements = {}
    for name in efforts:
        measurements[name, "seconds per fit"] = seconds_by_effort[name]
        measurements[name, "excess NLL"] = np.subtract(nlls_by_effort[name], baseline_nlls)
    return pd.DataFrame(measurements)


def _estimate_training_nlls(
    fits: pd.DataFrame, trials: fitting.Trials, model: fitting.Model, repeats: int
) -> list[float]:
    """Return the total NLL of each of `fits` on its training moves."""
    rows_by_unit = trials.get_rows_by_unit()
    total_nlls: list[float] = []
    with track_progress("Rescoring", len(fits)) as on_progress:
        for _, fit in fits.iterrows():
            unit_trials = trials[rows_by_unit[ParticipantCondition(fit.participant, fit.condition)]]
            training_trials = unit_trials[np.asarray(unit_trials.folds) != _TEST_FOLD]
            estimate = fitting.log_likelihood(model.build(fit), training_trials, repeats=repeats)
            total_nlls.append(-estimate.log_probs.sum())
            on_progress(1)
    return total_nlls

"""The error of an emulated log-likelihood over a posterior, before and after its correction by IBS."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import fitting
from fitting.emulation import EmulatedLikelihood, Emulator
from fitting.inference import CorrectedLikelihood, UnitFit, disable_search, temper_particles
from fitting.models import Model, make_reference_prior
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed

_POINT_COUNT = 16
_IBS_REPEATS = 25


class _Errors(NamedTuple):
    """The emulated totals minus those by IBS, at K draws from a posterior.

    Attributes:
        values: A row for each draw, and a column for the uncorrected and for the corrected likelihood.
        noise_variance: The mean variance of IBS at a draw.
    """

    values: pd.DataFrame
    noise_variance: float


def measure_likelihood_errors(emulator: Emulator, model: Model, trials: fitting.Trials, seed: int) -> pd.DataFrame:
    """Compare the emulated log-likelihood with IBS, at draws from each unit's posterior under the reference prior.

    Args:
        emulator: The emulator.
        model: A model in its domain.
        trials: The moves.
        seed: Seed of the fits and of IBS.

    Returns:
        A row of unbiased estimates of squared errors for each unit, which noise can make negative. They are of the
        variation within the posterior and, if `model` searches, of the difference from the posterior without search.
    """
    rows_by_unit = trials.get_rows_by_unit()
    squared_errors = {}
    with track_progress("Likelihoods", len(rows_by_unit)) as on_progress:
        for unit, rows in rows_by_unit.items():
            squared_errors[str(unit)] = _measure_unit(emulator, model, trials[rows], derive_seed(seed, *unit))
            on_progress(1)
    return pd.DataFrame(squared_errors.values(), index=list(squared_errors))


def _measure_unit(emulator: Emulator, model: Model, trials: fitting.Trials, seed: int) -> pd.Series:
    settings = fitting.Settings()
    rng = np.random.default_rng(seed)
    uncorrected = EmulatedLikelihood(emulator, model, trials)
    corrected = CorrectedLikelihood(emulator, model, trials)
    UnitFit(corrected, settings.particles, seed).correct_likelihood(None, settings.repeats)

    def measure_errors(measured_model: Model) -> _Errors:
        likelihoods = {
            "uncorrected": uncorrected.with_model(measured_model),
            "corrected": corrected.with_model(measured_model),
        }
        prior = make_reference_prior(measured_model)
        tempering = temper_particles(likelihoods["corrected"].compute_totals, prior, settings.particles, rng)
        points = rng.choice(tempering.particles.points, _POINT_COUNT, replace=False)
        totals, variances = _estimate_totals(measured_model, points, trials, rng)
        errors = {name: likelihood.compute_totals(points) - totals for name, likelihood in likelihoods.items()}
        return _Errors(pd.DataFrame(errors), variances.mean())

    errors = measure_errors(model)
    squared_errors = {"within the posterior": errors.values.var() - errors.noise_variance}
    if corrected.has_search_lesion and disable_search(model).free:
        no_search_errors = measure_errors(disable_search(model))
        differences = errors.values - no_search_errors.values
        squared_errors["search against none"] = differences.mean() ** 2 - differences.sem() ** 2
    return pd.concat(squared_errors)


def _estimate_totals(
    model: Model, points: Floats, trials: fitting.Trials, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return the `[K]` log-likelihoods by IBS at `[K, D]` `points`, and their variances."""
    estimates = [
        fitting.log_likelihood(
            model.build(model.decode_points(point)), trials, repeats=_IBS_REPEATS, seed=int(rng.integers(2**32))
        )
        for point in points
    ]
    totals = np.array([estimate.log_probs.sum() for estimate in estimates])
    return totals, np.array([estimate.variances.sum() for estimate in estimates])

"""How the estimates of planning depend on the prior."""

import dataclasses
import itertools
import math

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import fitting
from experiments.analysis.fitted_study import Study
from experiments.analysis.metric_draws import make_interval_columns, sample_metrics
from experiments.analysis.metrics import player_metrics
from fitting.data import ParticipantCondition
from fitting.inference import EFFORT_PRESETS, CorrectedLikelihood, Prior, UnitFit
from fitting.models import PUBLISHED_PRIOR, REFERENCE_PRIOR, GaussianDistribution, read_priors
from fitting.results import FittedRow
from fitting.study import find_emulator
from fourinarow_env import InputError
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed
from fourinarow_env.runtime.threads import map_in_threads

_PRIORS = (REFERENCE_PRIOR, PUBLISHED_PRIOR)
_DEFAULT_UNIT_COUNT = 10
_SETTINGS = EFFORT_PRESETS["quick"]
_DRAW_COUNT = 64
_SEARCHES_PER_ROUND = 4096  # for the draws
_SEARCH_COUNT = 2000  # for the estimate


def compare_priors(study: Study, unit_count: int = _DEFAULT_UNIT_COUNT) -> pd.DataFrame:
    """Fit some of a study's units again, under the priors "reference" and "published".

    The draws are the particles of sequential Monte Carlo on the corrected emulator. Unlike `fit`, this neither runs
    Markov chains nor checks the estimate by IBS, so it prefers units whose own fit passed that check.

    Args:
        study: A study of a model that has a packaged emulator.
        unit_count: The maximum number of units, which are evenly spaced in the study's order.

    Returns:
        One row per unit and `prior`, with the columns of `player_metrics` and their intervals.

    Raises:
        InputError: The study has no posterior draws, or no packaged emulator is valid for its model.
    """
    units = _select_units(study, unit_count)
    model = _restore_fixed_values(study.fits[units[0]][0])
    fits_by_unit = _fit_units(study, units, model)
    records = []
    for prior_name in _PRIORS:
        with track_progress(f"Metrics under the prior {prior_name}", len(units), study.progress) as on_progress:
            for fit in [fits[prior_name] for fits in fits_by_unit]:
                metrics = player_metrics(fit.build_policy(), searches=_SEARCH_COUNT, seed=study.seed)
                draws = sample_metrics(
                    [fit], seed=study.seed, count=_DRAW_COUNT, searches_per_round=_SEARCHES_PER_ROUND
                )
                records.append({**fit.unit._asdict(), "prior": prior_name, **metrics, **make_interval_columns(draws)})
                on_progress(1)
    return pd.DataFrame(records)


def _select_units(study: Study, unit_count: int) -> list[ParticipantCondition]:
    # A fit that fell back to IBS has no evidence for search.
    emulated_units = [unit for unit, fits in study.fits.items() if not math.isnan(fits[0].search_evidence)]
    units = emulated_units or list(study.fits)
    indices = np.linspace(0, len(units) - 1, unit_count).round().astype(int)
    return [units[index] for index in np.unique(indices)]


def _fit_units(study: Study, units: list[ParticipantCondition], model: fitting.Model) -> list[dict[str, FittedRow]]:
    """Sample the posterior of `model` for all the moves of each of `units`, under each prior by its name."""
    emulator = find_emulator(model)
    priors = {
        name: GaussianDistribution.from_ranges(model.free, read_priors(name, model).get_ranges(None))
        for name in _PRIORS
    }
    rows_by_unit = study.trials.get_rows_by_unit()
    with track_progress("Fitting under other priors", len(units), study.progress) as on_progress:

        def fit_unit(unit: ParticipantCondition) -> dict[str, FittedRow]:
            likelihood = CorrectedLikelihood(emulator, model, study.trials[rows_by_unit[unit]])
            unit_fit = UnitFit(likelihood, _SETTINGS.particles, derive_seed(study.seed, *unit))
            # For a model with a search lesion, this also measures the errors under the reference prior.
            unit_fit.correct_likelihood(Prior(priors[PUBLISHED_PRIOR]), _SETTINGS.repeats)
            fits = {}
            for name, prior in priors.items():
                values, draws = unit_fit.sample_particles(prior)
                fits[name] = FittedRow(str(unit), unit, None, model, values, draws=draws)
            on_progress(1)
            return fits

        with threadpool_limits(1):  # more BLAS threads could change the rounding
            return map_in_threads(fit_unit, units)


def _restore_fixed_values(fit: FittedRow) -> fitting.Model:
    """Return the model of `fit` with the study's fixed and tied parameters, which only its draws reveal."""
    if fit.draws is None:
        raise InputError(f"{fit.location} has no posterior draws")
    fixed: dict[str, float | str] = {name: value for name, value in fit.values.items() if name not in fit.draws.values}
    # A tied parameter's draws equal those of an earlier one. Draws that are all on one bound can be equal by chance.
    varying_draws = {name: values for name, values in fit.draws.values.items() if np.ptp(values)}
    for first_name, second_name in itertools.combinations(varying_draws, 2):
        if first_name not in fixed and np.array_equal(varying_draws[first_name], varying_draws[second_name]):
            fixed[second_name] = first_name
    return dataclasses.replace(fit.model, fixed=fixed)

"""A posterior as a mixture of Gaussians, one from each of the model's initial points."""

import dataclasses
from collections.abc import Mapping

import numpy as np
from scipy.special import logsumexp

from fitting.data.trials import Trials
from fitting.inference.ibs_search.posterior import QuadraticApproximation, VariationalFit
from fitting.inference.interface import InferenceResult
from fitting.inference.mode_weights import compute_mode_weights
from fitting.inference.sampling.convergence import CHAIN_COUNT, DRAWS_PER_CHAIN
from fitting.inference.settings import Settings
from fitting.likelihood.estimation import ImpossibleMoveError, log_likelihood
from fitting.models.distributions import GaussianDistribution
from fitting.models.draws import Draws
from fitting.models.model import Model
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.progress import ProgressCallback
from fourinarow_env.runtime.rng import derive_seed

_START_FRACTION = 1 / 3  # of `Settings.posterior_steps`, for each initial point
_SCORED_POINT_COUNT = 8  # for each mode
_MAX_STANDARD_ERROR = 5.0  # nats; a larger one reflects a poor approximation, which must not gain weight from it
_MIN_LOG_LIKELIHOOD = -1e9  # finite, so that the weights are defined even if every mode has an impossible move


def fit_mixture(
    model: Model,
    trials: Trials,
    prior: GaussianDistribution,
    settings: Settings,
    seed: int,
    on_progress: ProgressCallback,
) -> InferenceResult:
    """Approximate the posterior from the prior's mean and, if the model has several, from each initial point.

    Args:
        model: The model.
        trials: The training moves.
        prior: The prior.
        settings: The budget.
        seed: Seed of all random choices.
        on_progress: Called with fractions of the work that sum to 1.

    Returns:
        The Gaussian posterior if the model has one initial point. Otherwise, the median of the most probable mode,
        and draws from all modes.
    """
    starts = model.get_starts() if model.other_starts else []
    total_work = 1 + _START_FRACTION * len(starts)
    first_fit = VariationalFit(model, trials, prior, settings, seed)
    posteriors = [first_fit.run(lambda work: on_progress(work / total_work)).compute_posterior(prior)]
    if not starts:
        return InferenceResult(model.complete_values(posteriors[0].get_median()), posteriors[0])

    for index, values in enumerate(starts):
        start_fit = _make_start_fit(first_fit, values, index)
        approximation = start_fit.run(lambda work: on_progress(work * _START_FRACTION / total_work))
        posteriors.append(approximation.compute_posterior(prior))
    return _sample_mixture(first_fit, posteriors)


def refine_estimate(
    model: Model,
    trials: Trials,
    prior: GaussianDistribution,
    values: Mapping[str, float],
    settings: Settings,
    seed: int,
    on_progress: ProgressCallback,
) -> InferenceResult:
    """Approximate the posterior from an emulator's estimate `values`, and from the prior's median.

    The estimate may lie where the emulator overstates the likelihood, and a few noisy steps do not reliably leave such
    a region. The other arguments and the result are as for `fit_mixture`.
    """
    fit = VariationalFit(model, trials, prior, settings, seed)
    starts = [values, prior.get_median()]
    posteriors = []
    for index, start_values in enumerate(starts):
        # An approximation that has taken a step skips the `affordable` ranges, which would lead away from its start.
        start_fit = _make_start_fit(fit, start_values, index, initial_step_count=1)
        posteriors.append(start_fit.run(lambda work: on_progress(work / len(starts))).compute_posterior(prior))
    return _sample_mixture(fit, posteriors)


def _make_start_fit(
    fit: VariationalFit, values: Mapping[str, float], start_index: int, initial_step_count: int = 0
) -> VariationalFit:
    approximation = QuadraticApproximation.from_point(fit.model.encode_values(values), len(fit.trials))
    step_count = max(round(_START_FRACTION * fit.settings.posterior_steps), 1)
    return dataclasses.replace(
        fit,
        settings=dataclasses.replace(fit.settings, posterior_steps=step_count),
        seed=derive_seed(fit.seed, "start", start_index),
        initial_approximation=approximation._replace(step_count=initial_step_count),
    )


def _sample_mixture(fit: VariationalFit, posteriors: list[GaussianDistribution]) -> InferenceResult:
    """Weight `posteriors` by their evidence for the moves of `fit`, and draw from their mixture."""
    model = fit.model
    rng = np.random.default_rng(derive_seed(fit.seed, "draws"))
    weights = _estimate_weights(fit, posteriors, rng)
    draw_counts = rng.multinomial(CHAIN_COUNT * DRAWS_PER_CHAIN, weights)
    points = np.concatenate(
        [posterior.sample_points(count, rng) for posterior, count in zip(posteriors, draw_counts, strict=True)]
    )
    points = rng.permutation(points).reshape(CHAIN_COUNT, DRAWS_PER_CHAIN, -1)
    return InferenceResult(
        parameters=model.complete_values(posteriors[weights.argmax()].get_median()),
        posterior=GaussianDistribution.from_points(model.free, points),
        draws=Draws.from_points(model, points),
    )


def _estimate_weights(fit: VariationalFit, posteriors: list[GaussianDistribution], rng: np.random.Generator) -> Floats:
    """Return the probability of each of `posteriors`, from its evidence lower bound, averaged over its noise."""
    log_masses = []
    standard_errors = []
    for posterior in posteriors:
        mode_rng = np.random.default_rng(derive_seed(fit.seed, "weights"))  # common numbers cancel some of the noise
        points = posterior.sample_quasi_random_points(_SCORED_POINT_COUNT, mode_rng)
        # Dividing by the sum of the densities shares a mode's mass among the starts that reached it.
        log_densities = logsumexp([other.compute_log_densities(points) for other in posteriors], axis=0)
        log_likelihoods = np.array([_estimate_log_likelihood(fit, point, mode_rng) for point in points])
        log_weights = log_likelihoods + fit.prior.compute_log_densities(points) - log_densities
        log_masses.append(log_weights.mean())
        standard_errors.append(min(log_weights.std(ddof=1) / np.sqrt(_SCORED_POINT_COUNT), _MAX_STANDARD_ERROR))
    return compute_mode_weights(log_masses, standard_errors, rng)


def _estimate_log_likelihood(fit: VariationalFit, point: Floats, rng: np.random.Generator) -> float:
    policy = fit.model.build(fit.model.decode_points(point))
    try:
        likelihood = log_likelihood(policy, fit.trials, repeats=fit.settings.repeats, seed=int(rng.integers(2**32)))
    except ImpossibleMoveError:
        return _MIN_LOG_LIKELIHOOD
    return float(likelihood.log_probs.sum())

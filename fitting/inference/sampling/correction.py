"""Where, and how precisely, to measure the error of an emulated likelihood."""

from collections.abc import Callable

import numpy as np

from fitting.inference.sampling.corrected_likelihood import CorrectedLikelihood
from fitting.inference.sampling.no_search import disable_search
from fitting.inference.sampling.smc import temper_particles
from fitting.models.distributions import GaussianDistribution
from fourinarow_env.runtime.array_types import Floats

# The first round is a cheap test. A large error gets further rounds, which follow the posterior as it moves.
_REPEAT_FACTORS_BY_ROUND = (0.5, 1.5, 1.5)
_NEGLIGIBLE_ERROR = 1.5  # nats
_POINTS_PER_ROUND = 8
_PILOT_PARTICLE_COUNT = 128


def correct_near_posterior(
    likelihood: CorrectedLikelihood, prior: GaussianDistribution, repeats: int, rng: np.random.Generator
) -> None:
    """Measure the errors of `likelihood` at draws from a rough posterior under `prior`, with about `repeats`."""

    def sample_posterior() -> Floats:
        if not likelihood.model.free:
            return np.empty((1, 0))
        return temper_particles(likelihood.compute_totals, prior, _PILOT_PARTICLE_COUNT, rng).particles.points

    correct_near_points(likelihood, sample_posterior, repeats, rng)


def correct_near_points(
    likelihood: CorrectedLikelihood, get_points: Callable[[], Floats], repeats: int, rng: np.random.Generator
) -> None:
    """Measure the errors of `likelihood` at some of the `[S, D]` results of `get_points`, with about `repeats`."""
    for repeat_factor in _REPEAT_FACTORS_BY_ROUND:
        points = rng.choice(get_points(), _POINTS_PER_ROUND)[:, None]
        errors = likelihood.measure_errors(points, repeat_factor * repeats, rng)
        if np.sqrt(np.mean(errors**2)) < _NEGLIGIBLE_ERROR:
            return


def correct_with_and_without_search(
    likelihood: CorrectedLikelihood, points: Floats, repeats: int, rng: np.random.Generator
) -> None:
    """Measure the errors of `likelihood` at `[K, U, D]` `points`, and at the same points with search disabled.

    The second measurement is cheap. Without it, an error of search would be extrapolated to the mode with no search.
    """
    likelihood.measure_errors(points, repeats, rng)
    if likelihood.has_search_lesion:
        no_search_model = disable_search(likelihood.model)
        is_still_free = [parameter in no_search_model.free for parameter in likelihood.model.free]
        likelihood.with_model(no_search_model).measure_errors(points[..., is_still_free], repeats, rng)

"""One unit's estimate, posterior and evidence for search, from its emulated likelihood."""

import functools

import numpy as np
from scipy.optimize import differential_evolution

from fitting.inference.interface import InferenceResult, Prior
from fitting.inference.sampling.convergence import measure_convergence
from fitting.inference.sampling.corrected_likelihood import CorrectedLikelihood
from fitting.inference.sampling.correction import correct_near_points, correct_near_posterior
from fitting.inference.sampling.no_search import disable_search
from fitting.inference.sampling.smc import TemperingResult, run_chains, temper_particles
from fitting.models.distributions import GaussianDistribution
from fitting.models.draws import Draws
from fitting.models.named_priors import make_reference_prior
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.rng import derive_seed

_MIN_MEDIAN_QUANTILE = 0.05  # the medians are the estimate unless nearly every draw has a higher likelihood
_TYPICAL_DRAW_COUNT = 256  # for that comparison
# Differential evolution, from the particles of the reference posterior.
_CANDIDATES_PER_DIMENSION = 10
_MAX_GENERATION_COUNT = 300
_LOG_LIKELIHOOD_TOLERANCE = 0.05  # it stops once the candidates' standard deviation is below this, in nats


class UnitFit:
    """The steps of one unit's fit, which share its likelihood and its posterior under the reference prior."""

    def __init__(self, likelihood: CorrectedLikelihood, particle_count: int, seed: int) -> None:
        self._likelihood = likelihood
        self._model = likelihood.model
        self._particle_count = particle_count
        self._seed = seed
        self._reference = make_reference_prior(self._model)

    def correct_likelihood(self, prior: Prior | None, repeats: int) -> None:
        """Measure the emulator's error, with about `repeats`, wherever the evidence or `run(prior)` depends on it."""
        rng = self._make_rng("correction")
        has_evidence = self._likelihood.has_search_lesion
        has_own_posterior = prior is not None and not self._is_reference(prior.distribution)
        if has_evidence:
            likelihood = self._no_search_likelihood
            correct_near_posterior(likelihood, make_reference_prior(likelihood.model), repeats, rng)
        if has_evidence or not has_own_posterior:
            correct_near_posterior(self._likelihood, self._reference, repeats, rng)
        if prior and prior.joint_draws:
            points = prior.joint_draws.to_points(self._model).reshape(-1, len(self._model.free))
            correct_near_points(self._likelihood, lambda: points, repeats, rng)
        elif prior and has_own_posterior:
            correct_near_posterior(self._likelihood, prior.distribution, repeats, rng)

    def run(self, prior: Prior | None) -> InferenceResult:
        """Return the posterior under `prior`, or with None the maximum-likelihood estimate."""
        if prior is None:
            draws = self._sample_posterior(self._reference)
            posterior = None
            point = self._maximise_likelihood()
        else:
            draws = prior.joint_draws or self._sample_posterior(prior.distribution)
            posterior = GaussianDistribution.from_points(self._model.free, draws.to_points(self._model))
            point = self._find_typical_point(draws)
        convergence = measure_convergence(draws.to_points(self._model))
        return InferenceResult(
            parameters=self._model.decode_point(point),
            posterior=posterior,
            draws=draws,
            diagnostics=convergence._asdict(),
            emulated_nll=-float(self._likelihood.compute_totals(point[None])[0]) / self._likelihood.move_count,
        )

    def sample_particles(self, prior: GaussianDistribution) -> tuple[dict[str, float], Draws]:
        """Return the estimate and the draws under `prior`, without the chains of `run` and so without diagnostics."""
        draws = Draws.from_points(self._model, self._temper_particles(prior).particles.points[None])
        return self._model.decode_point(self._find_typical_point(draws)), draws

    def estimate_search_evidence(self) -> float:
        """Return the log Bayes factor of the reference prior against the same prior without search."""
        likelihood = self._no_search_likelihood
        model = likelihood.model
        if model.free:
            # Without search, the posterior has a single mode, for which fewer particles are enough.
            rng = self._make_rng("no search")
            tempering = temper_particles(
                likelihood.compute_totals, make_reference_prior(model), self._particle_count // 2, rng
            )
            log_evidence = tempering.log_evidence
        else:
            log_evidence = likelihood.compute_totals(np.empty((1, 0)))[0]
        return float(self._reference_tempering.log_evidence - log_evidence)

    @functools.cached_property
    def _no_search_likelihood(self) -> CorrectedLikelihood:
        return self._likelihood.with_model(disable_search(self._model))

    @functools.cached_property
    def _reference_tempering(self) -> TemperingResult:
        return self._temper_particles(self._reference)

    def _temper_particles(self, prior: GaussianDistribution) -> TemperingResult:
        return temper_particles(
            self._likelihood.compute_totals, prior, self._particle_count, self._make_rng("tempering")
        )

    def _is_reference(self, prior: GaussianDistribution) -> bool:
        has_same_mean = np.array_equal(prior.mean, self._reference.mean)
        return has_same_mean and np.array_equal(prior.covariance, self._reference.covariance)

    def _sample_posterior(self, prior: GaussianDistribution) -> Draws:
        tempering = self._reference_tempering if self._is_reference(prior) else self._temper_particles(prior)
        points = run_chains(self._likelihood.compute_totals, prior, tempering, self._make_rng("chains"))
        return Draws.from_points(self._model, points)

    def _find_typical_point(self, draws: Draws) -> Floats:
        """Return the medians or, if they lie in a gap between modes, the nearest draw that is not in a tail."""
        points = draws.to_points(self._model).reshape(-1, len(self._model.free))
        median = np.median(points, axis=0)
        points = points[:: len(points) // _TYPICAL_DRAW_COUNT]
        median_log_likelihood, *log_likelihoods = self._likelihood.compute_totals(np.vstack([median, points]))
        if median_log_likelihood >= np.quantile(log_likelihoods, _MIN_MEDIAN_QUANTILE):
            return median
        candidates = points[log_likelihoods >= np.median(log_likelihoods)]
        distances = ((candidates - median) ** 2 / self._reference.covariance.diagonal()).sum(axis=1)
        return candidates[distances.argmin()]

    def _maximise_likelihood(self) -> Floats:
        particles = self._reference_tempering.particles
        bounds = self._model.search_bounds
        candidate_count = _CANDIDATES_PER_DIMENSION * len(self._model.free)
        result = differential_evolution(
            lambda points: -self._likelihood.compute_totals(points.T),
            bounds.T,
            strategy="currenttobest1bin",
            maxiter=_MAX_GENERATION_COUNT,
            tol=0,
            atol=_LOG_LIKELIHOOD_TOLERANCE,
            recombination=0.9,  # the parameters trade off, so most must change together
            rng=self._make_rng("maximum"),
            polish=False,
            init=particles.points[np.argsort(-particles.log_likelihoods)[:candidate_count]].clip(*bounds),
            updating="deferred",
            vectorized=True,
        )
        return result.x

    def _make_rng(self, label: str) -> np.random.Generator:
        return np.random.default_rng(derive_seed(self._seed, label))

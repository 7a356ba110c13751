"""A Metropolis-Hastings proposal that adapts to a set of particles, including a multimodal one.

A Gaussian mixture is fitted to the particles. A move is either an independent sample from it, which can change mode,
or a preconditioned Crank-Nicolson step within one component. Both are reversible with respect to the mixture, so the
acceptance ratio is that of the target divided by the mixture.
"""

import dataclasses
from typing import Self

import numpy as np
from scipy.special import softmax

from fitting.inference.sampling.linear_algebra import factorise_precisions
from fourinarow_env.runtime.array_types import Floats, Ints

_PARTICLES_PER_DIMENSION = 16  # for each component; fewer would overfit its covariance
_MAX_COMPONENT_COUNT = 6
_EM_ITERATIONS = 12
_SHRINKAGE_COUNT = 8  # the weight, in particles, of the overall covariance in each component's
_MIN_VARIANCE = 1e-8
# One further component is a widened Gaussian over all particles, so that the tails are heavier than the target's.
_TAIL_WEIGHT = 0.1
_TAIL_VARIANCE_FACTOR = 2.0
_MIN_STEP_SIZE = 0.3  # of a local move, as a fraction of the component's standard deviation


@dataclasses.dataclass(frozen=True, eq=False)
class MixtureProposal:
    """A mixture of K Gaussians in D dimensions. The axes marked `...` broadcast against those of the points.

    Attributes:
        weights: `[K, ...]` probabilities.
        means: `[K, ..., D]`.
        factors: `[K, ..., D, D]` triangular matrices that map standard normal vectors to each component.
        inverse_factors: `[K, ..., D, D]` their inverses.
    """

    weights: Floats
    means: Floats
    factors: Floats
    inverse_factors: Floats

    @classmethod
    def from_covariances(cls, weights: Floats, means: Floats, covariances: Floats) -> Self:
        """Build one mixture for all points from `[K]` `weights`, `[K, D]` `means` and `[K, D, D]` `covariances`."""
        factors = np.linalg.cholesky(covariances)[:, None]
        return cls(weights[:, None] / weights.sum(), means[:, None], factors, np.linalg.inv(factors))

    @classmethod
    def from_natural_parameters(cls, weights: Floats, natural_means: Floats, precisions: Floats) -> Self:
        """Build a mixture for each point from `weights`, `natural_means` (precision @ mean) and `precisions`."""
        factors, inverse_factors = factorise_precisions(precisions)
        return cls(weights, np.matvec(factors, np.vecmat(natural_means, factors)), factors, inverse_factors)

    @classmethod
    def fit(cls, points: Floats, rng: np.random.Generator) -> Self:
        """Fit the mixture to `[S, D]` equally weighted `points` by EM, from initial means that `rng` selects."""
        point_count, dimension_count = points.shape
        component_count = np.clip(point_count // (_PARTICLES_PER_DIMENSION * dimension_count), 1, _MAX_COMPONENT_COUNT)
        overall_covariance = np.atleast_2d(np.cov(points.T)) + _MIN_VARIANCE * np.eye(dimension_count)
        counts = np.ones(component_count)
        means = rng.choice(points, component_count, replace=False)
        covariances = np.tile(overall_covariance, (component_count, 1, 1))
        for _ in range(_EM_ITERATIONS):
            mixture = cls.from_covariances(counts, means, covariances)
            responsibilities = softmax(mixture.compute_component_log_densities(points), axis=0)
            counts = responsibilities.sum(axis=1) + _MIN_VARIANCE
            means = responsibilities @ points / counts[:, None]
            offsets = points - means[:, None]
            scatters = (offsets * responsibilities[..., None]).mT @ offsets
            covariances = (scatters + _SHRINKAGE_COUNT * overall_covariance) / (counts + _SHRINKAGE_COUNT)[
                :, None, None
            ]
        return cls.from_covariances(
            np.append((1 - _TAIL_WEIGHT) * counts / counts.sum(), _TAIL_WEIGHT),
            np.vstack([means, points.mean(axis=0)]),
            np.concatenate([covariances, [_TAIL_VARIANCE_FACTOR * overall_covariance]]),
        )

    def compute_component_log_densities(self, points: Floats) -> Floats:
        """Return the `[K, ...]` weighted log-densities of each component at `[..., D]` `points`, up to a constant."""
        whitened = np.matvec(self.inverse_factors, points - self.means)
        log_scales = np.log(self.weights) + np.log(self.inverse_factors.diagonal(axis1=-2, axis2=-1)).sum(axis=-1)
        return log_scales - np.vecdot(whitened, whitened) / 2

    def propose_points(
        self, points: Floats, independent_probability: float, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Propose a move from each point.

        Args:
            points: `[..., D]` current points.
            independent_probability: The probability of an independent sample instead of a local step.
            rng: The source of all random numbers.

        Returns:
            The `[..., D]` proposals, and the `[...]` terms to add to the logarithm of the target's ratio.
        """
        log_densities = self.compute_component_log_densities(points)
        is_independent = rng.random(points.shape[:-1]) < independent_probability
        components = _sample_categories(np.where(is_independent, np.log(self.weights), log_densities), rng)
        step_sizes = np.where(is_independent, 1, rng.uniform(_MIN_STEP_SIZE, 1, points.shape[:-1]))[..., None]
        [means] = np.take_along_axis(self.means, components[None, ..., None], axis=0)
        noise_by_component = np.matvec(self.factors, rng.standard_normal(points.shape))
        [noise] = np.take_along_axis(noise_by_component, components[None, ..., None], axis=0)
        proposals = means + np.sqrt(1 - step_sizes**2) * (points - means) + step_sizes * noise
        proposal_log_densities = self.compute_component_log_densities(proposals)
        return proposals, np.logaddexp.reduce(log_densities) - np.logaddexp.reduce(proposal_log_densities)


def _sample_categories(log_weights: Floats, rng: np.random.Generator) -> Ints:
    """Sample an index along the first axis of `[K, ...]` `log_weights`, by the Gumbel-max method."""
    return np.argmax(log_weights + rng.gumbel(size=log_weights.shape), axis=0)

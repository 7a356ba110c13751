"""The sampler of one unit, on likelihoods whose posterior and evidence are known in closed form."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from fitting import Parameter
from fitting.inference.sampling.convergence import measure_convergence
from fitting.inference.sampling.smc import run_chains, temper_particles
from fitting.models import GaussianDistribution

DIMENSION_COUNT = 6
PRIOR = GaussianDistribution(
    [Parameter(f"x{index}", -1, 1) for index in range(DIMENSION_COUNT)],
    np.zeros(DIMENSION_COUNT),
    np.eye(DIMENSION_COUNT),
)


def sample_posterior(log_likelihood, seed):
    rng = np.random.default_rng(seed)
    tempering = temper_particles(log_likelihood, PRIOR, 1024, rng)
    return run_chains(log_likelihood, PRIOR, tempering, rng), tempering.log_evidence


@pytest.mark.parametrize("seed", range(3))
def test_separated_modes_of_unequal_width_get_their_exact_weights(seed):
    # The higher peak has the smaller mass, so an optimiser would report the wrong mode.
    means = np.outer([1, -1], np.full(DIMENSION_COUNT, 0.6))
    variances = np.array([0.2, 0.35]) ** 2
    weights = [0.25, 0.75]
    components = [stats.multivariate_normal(mean, variance) for mean, variance in zip(means, variances, strict=True)]
    evidences = [
        weight * stats.multivariate_normal(mean, variance + 1).pdf(PRIOR.mean)
        for weight, mean, variance in zip(weights, means, variances, strict=True)
    ]

    def compute_log_likelihood(points):
        return logsumexp([component.logpdf(points) for component in components], axis=0, b=np.c_[weights])

    draws, log_evidence = sample_posterior(compute_log_likelihood, seed)

    assert (draws.sum(axis=-1) > 0).mean() == pytest.approx(evidences[0] / sum(evidences), abs=0.06)
    assert log_evidence == pytest.approx(np.log(sum(evidences)), abs=0.35)
    assert measure_convergence(draws).is_sufficient


def test_narrow_ridge_leaves_other_directions_at_prior():
    draws, _ = sample_posterior(lambda points: stats.norm.logpdf(points[:, 0] + points[:, 1], 3, 0.01), seed=0)
    points = draws.reshape(-1, DIMENSION_COUNT)

    assert (points[:, 0] + points[:, 1]).std() == pytest.approx(0.01, rel=0.15)
    assert (points[:, 0] - points[:, 1]).std() == pytest.approx(np.sqrt(2), rel=0.15)
    assert points[:, 2:].std(axis=0) == pytest.approx(1, rel=0.15)


def test_flat_likelihood_returns_prior():
    draws, log_evidence = sample_posterior(lambda points: np.full(len(points), -7.0), seed=0)

    assert log_evidence == pytest.approx(-7)
    assert stats.kstest(draws[..., 0].ravel(), "norm").statistic < 0.07


def test_chains_in_different_modes_are_flagged():
    draws = np.random.default_rng(0).standard_normal((16, 64, 2))
    assert measure_convergence(draws).is_sufficient

    draws[:4, :, 1] += 3
    assert not measure_convergence(draws).is_sufficient

"""The sampler of a population, on analytic likelihoods."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fitting import Parameter
from fitting.data import ParticipantCondition
from fitting.inference.sampling.convergence import MAX_R_HAT, measure_convergence
from fitting.inference.sampling.linear_algebra import factorise_precisions
from fitting.inference.sampling.population import sample_population
from fitting.inference.sampling.study_likelihood import StudyLikelihood
from fitting.models import GaussianDistribution
from fitting.regression import Design, make_design

REFERENCE = GaussianDistribution([Parameter("x", -1, 1), Parameter("y", -1, 1)], np.array([0.5, 0]), np.eye(2))


def sample_draws(compute_totals, precisions, units, seed=0, sweep_count=300, design=None, doubling_count=0):
    def compute_derivatives(points):
        differences = [compute_totals(points + step) - compute_totals(points - step) for step in 0.001 * np.eye(2)]
        return np.stack(differences, axis=-1) / 0.002, np.tile(np.diag(precisions), (*points.shape[:2], 1, 1))

    likelihood = StudyLikelihood(compute_totals, compute_derivatives)
    rng = np.random.default_rng(seed)
    initial_means = REFERENCE.sample_quasi_random_points(16, rng)
    design = design or Design()
    return sample_population(
        likelihood, units, design, REFERENCE, initial_means, sweep_count, rng, lambda work: None, doubling_count
    )


def make_units(participant_count, conditions=("",)):
    return [
        ParticipantCondition(str(index), condition) for index in range(participant_count) for condition in conditions
    ]


def make_gaussian_likelihood(observations, precisions):
    return lambda points: -((points - observations) ** 2 * precisions).sum(axis=-1) / 2


def test_flat_likelihood_returns_prior_at_every_level():
    # Any error in an acceptance ratio or a Gibbs update would change the stationary distribution.
    units = make_units(3, ("a", "b"))
    draws = sample_draws(lambda points: np.zeros(points.shape[:2]), [0.0, 0.0], units, sweep_count=800)
    rng = np.random.default_rng(0)

    def sample_contrast(scale, degrees_of_freedom):
        return np.sqrt(2) * scale * rng.standard_t(degrees_of_freedom, 100_000)

    offsets = draws.points - draws.means
    samples_by_level = {
        "condition": (draws.means[:, :, 0] - draws.means[:, :, 1], sample_contrast(0.2, 2)),
        "session": (offsets[:, :, 0] - offsets[:, :, 1], sample_contrast(0.2, 4)),
        "participant": (offsets[:, :, 0] - offsets[:, :, 2], sample_contrast(0.4, 4) + sample_contrast(0.2, 4)),
        "study": (
            draws.means[:, :, 0] - REFERENCE.mean,
            rng.standard_normal(100_000) + sample_contrast(0.2, 2) / 2**0.5,
        ),
    }
    for level, (actual, expected) in samples_by_level.items():
        assert stats.ks_2samp(actual.ravel(), expected).statistic < 0.045, level


def test_flat_likelihood_returns_prior_of_predictors_and_of_shared_parameter():
    units = make_units(4, ("a", "b"))[:-1]  # the last participant has one unit
    ages = np.array([20, 30, 40, 70])
    covariates = pd.DataFrame({"participant": range(4), "age": ages})
    design = make_design(["x ~ age"], covariates, ["x"], units, ["x", "y"])
    draws = sample_draws(lambda points: np.zeros(points.shape[:2]), [0.0, 0.0], units, sweep_count=500, design=design)
    age_difference = (70 - 20) / ages.repeat(2)[:-1].std()
    mean_differences = draws.means[:, :, 6] - draws.means[:, :, 0]
    offsets = draws.points - draws.means

    assert draws.points[:, :, 0, 0] == pytest.approx(draws.points[:, :, 1, 0], abs=1e-9)
    assert mean_differences.std(axis=(0, 1)) / age_difference == pytest.approx([0.5, 0.15], rel=0.1)
    assert stats.kstest(offsets[:, :, 6, 0].ravel(), stats.t(4, scale=0.4).cdf).statistic < 0.045


def test_factors_match_lapack():
    rows = np.random.default_rng(0).standard_normal((3, 2, 9, 5))
    precisions = rows.mT @ rows
    factors, inverse_factors = factorise_precisions(precisions)

    assert inverse_factors == pytest.approx(np.linalg.cholesky(precisions).mT)
    assert factors @ factors.mT == pytest.approx(np.linalg.inv(precisions))


def test_posterior_matches_numerical_integration():
    # `y` has no likelihood, and the inverse-Wishart prior makes the variance of `x` inverse-gamma.
    observations = np.c_[[-0.4, 0.1, 0.3, 0.9, 1.4, 2.0], np.zeros(6)]
    noise_variance = 0.3**2
    precisions = [1 / noise_variance, 0]
    draws = sample_draws(make_gaussian_likelihood(observations, precisions), precisions, make_units(6))

    means, variances = np.meshgrid(np.linspace(-3, 4, 300), np.geomspace(1e-3, 30, 300))
    weights = stats.norm.pdf(means, 0.5) * stats.invgamma.pdf(variances, 2, scale=2 * 0.4**2) * variances
    for observation in observations[:, 0]:
        weights *= stats.norm.pdf(observation, means, np.sqrt(variances + noise_variance))
    expected_mean = np.average(means, weights=weights)
    expected_sd = np.sqrt(np.average((means - expected_mean) ** 2, weights=weights))
    shrunk_values = means + (2.0 - means) * variances / (variances + noise_variance)

    assert draws.means[..., 0].mean() == pytest.approx(expected_mean, abs=0.035)
    assert draws.means[..., 0].std() == pytest.approx(expected_sd, rel=0.1)
    assert draws.points[:, :, -1, 0].mean() == pytest.approx(np.average(shrunk_values, weights=weights), abs=0.035)


def test_large_condition_effect_is_not_shrunk_away():
    units = make_units(6, ("a", "b"))
    observations = np.tile([[-0.7, 0], [0.7, 0]], (6, 1))
    precisions = [1 / 0.35**2] * 2
    draws = sample_draws(make_gaussian_likelihood(observations, precisions), precisions, units)
    effects = draws.means[:, :, 1] - draws.means[:, :, 0]

    assert effects.mean(axis=(0, 1)) == pytest.approx([1.4, 0], abs=0.2)


@pytest.mark.parametrize(("penalty", "expected_fractions"), [(0.0, (0.1, 0.8)), (1.5, (0, 0))], ids=["tie", "worse"])
def test_population_mode_is_kept_only_if_it_explains_data(penalty, expected_fractions):
    def compute_totals(points):
        x = points[..., 0]
        return np.logaddexp(-((x - 1.5) ** 2) / 0.02, -((x + 1) ** 2) / 0.02 - penalty)

    draws = sample_draws(compute_totals, [100.0, 0], make_units(30), sweep_count=200)
    low, high = expected_fractions

    assert low <= (draws.means[..., 0] < 0).mean() <= high


@pytest.mark.slow
def test_chains_are_extended_only_until_they_converge():
    units = make_units(20)
    observations = np.random.default_rng(1).normal(size=(20, 2))

    def run_chains(precision, max_doubling_count):
        compute_gaussian_totals = make_gaussian_likelihood(observations, np.full(2, precision))
        calls = []

        def compute_totals(points):
            calls.append(None)
            return compute_gaussian_totals(points)

        draws = sample_draws(compute_totals, [precision] * 2, units, sweep_count=100, doubling_count=max_doubling_count)
        return np.median([measure_convergence(draws.points[:, :, unit]).r_hat for unit in range(20)]), len(calls)

    # Uninformative moves leave the population's mean to a slow random walk.
    assert run_chains(0.05, 0)[0] > MAX_R_HAT > run_chains(0.05, 4)[0]
    assert run_chains(50.0, 4) == run_chains(50.0, 0)

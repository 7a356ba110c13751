"""Posteriors and population priors, with quadrature and a known population as references."""

import numpy as np
import pytest
from scipy import special, stats

from fitting import Model, Parameter, Settings
from fitting.inference import IbsSearchEngine, Prior
from fitting.inference.ibs_search.population import maximise_marginal_likelihood
from fitting.inference.ibs_search.posterior import QuadraticApproximation
from fitting.models.distributions import GaussianDistribution
from fourinarow_env import legal_mask
from tests.fitting.fit_helpers import SAMPLED_MODEL, build_sampled_policy, run_fit
from tests.helpers import CENTRAL_MODEL, CENTRE_DISTANCES, CentralPolicy, simulate_trials

PRIORS = {
    "near": {"centre_weight": (0.2, 1.4), "right_weight": (-0.1, 0.1)},
    "far": {"centre_weight": (-0.9, 0.1), "right_weight": (-1, 1)},
    "vague": {"centre_weight": (0, 30), "right_weight": (-0.1, 0.1)},
}


def compute_quantiles_by_quadrature(trials, prior):
    """Return the 5%, 50% and 95% posterior quantiles of each parameter."""
    centre_grid = np.linspace(-1, 3, 161)
    right_grid = np.linspace(-0.3, 0.5, 81)
    utilities = right_grid[None, :, None] * (np.arange(36) % 9) - centre_grid[:, None, None] * CENTRE_DISTANCES
    log_normalisers = np.log(np.exp(utilities) @ legal_mask(trials.boards).T)
    log_density = utilities[..., trials.moves].sum(2) - log_normalisers.sum(2)
    for grid, (low, high) in zip((centre_grid[:, None], right_grid), prior.values(), strict=True):
        log_density += stats.norm((low + high) / 2, (high - low) / 3.29).logpdf(grid)
    mass = special.softmax(log_density)
    marginals = [(mass.sum(1), centre_grid), (mass.sum(0), right_grid)]
    return [np.interp([0.05, 0.5, 0.95], marginal.cumsum() - marginal / 2, grid) for marginal, grid in marginals]


@pytest.mark.parametrize("model", [CENTRAL_MODEL, SAMPLED_MODEL], ids=["exact", "ibs"])
@pytest.mark.parametrize("prior", PRIORS.values(), ids=PRIORS)
def test_posterior_quantiles_match_quadrature(model, prior):
    trials = simulate_trials(CentralPolicy(1, 0.15), 14, seed=1).select("a")
    fit = run_fit(model, trials, prior=prior, settings=Settings(final_repeats=1)).iloc[0]
    for name, expected in zip(prior, compute_quantiles_by_quadrature(trials, prior), strict=True):
        actual = fit[[f"{name}_low", name, f"{name}_high"]].to_numpy(float)
        np.testing.assert_allclose(actual, expected, atol=0.2 * np.ptp(expected))
        assert np.ptp(actual) == pytest.approx(np.ptp(expected), rel=0.25)


def test_refinement_corrects_biased_estimate():
    trials = simulate_trials(CentralPolicy(1, 0.15), 14, seed=1).select("a")
    distribution = GaussianDistribution.from_ranges(SAMPLED_MODEL.free, PRIORS["near"])
    prior = Prior(distribution, initial_values={"centre_weight": 0.3, "right_weight": -0.1})
    draws = IbsSearchEngine(Settings()).fit_participant(SAMPLED_MODEL, trials, prior, 0, lambda work: None).draws
    for values, expected in zip(
        draws.values.values(), compute_quantiles_by_quadrature(trials, PRIORS["near"]), strict=True
    ):
        np.testing.assert_allclose(np.quantile(values, [0.05, 0.5, 0.95]), expected, atol=0.2 * np.ptp(expected))


def test_population_is_recovered_from_noisy_likelihoods():
    rng = np.random.default_rng(0)
    true_mean = np.array([0.3, -0.2])
    true_covariance = np.array([[0.5, 0.2], [0.2, 0.16]])
    gradients = np.array([[2.0, -2, 1, -1], [0, 0, 2, -2]])  # they sum to 0, so each point is that unit's maximum
    noise_covariance = np.linalg.inv(gradients @ gradients.T)
    approximations = [
        QuadraticApproximation(rng.multivariate_normal(true_parameters, noise_covariance), gradients)
        for true_parameters in rng.multivariate_normal(true_mean, true_covariance, 3000)
    ]
    initial_prior = GaussianDistribution(CENTRAL_MODEL.free, np.zeros(2), np.eye(2))
    prior = maximise_marginal_likelihood(approximations, initial_prior)
    np.testing.assert_allclose(prior.mean, true_mean, atol=0.04)
    np.testing.assert_allclose(prior.covariance, true_covariance, atol=0.04)


def build_two_mode_policy(centre_weight):
    """Build a policy that cannot distinguish `centre_weight` from its negative."""
    return build_sampled_policy(abs(centre_weight))


def test_interval_covers_mode_of_every_start():
    parameter = Parameter("centre_weight", -3, 3, plausible=(-1, 1), start=1)
    model = Model("two_modes", build_two_mode_policy, [parameter], other_starts=[{"centre_weight": -1}])
    trials = simulate_trials(CentralPolicy(1), 14, seed=1).select("a")
    fit = run_fit(model, trials, prior={"centre_weight": (-1.5, 2.5)}, settings=Settings(posterior_steps=18)).iloc[0]

    assert [fit.centre_weight_low, fit.centre_weight_high] == pytest.approx([-1, 1], abs=0.35)
    assert abs(fit.centre_weight) == pytest.approx(1, abs=0.25)  # not in the gap between the modes


def test_posterior_beyond_affordable_range_is_evaluated():
    parameter = Parameter("centre_weight", -1, 3, start=0.2, affordable=(-1, 0.4))
    trials = simulate_trials(CentralPolicy(1.5), 14, seed=1).select("a")
    options = {"prior": {"centre_weight": (-1, 3)}, "settings": Settings(posterior_steps=18, final_repeats=1)}
    fit = run_fit(Model("capped", build_sampled_policy, [parameter]), trials, **options).iloc[0]
    expected = run_fit(CENTRAL_MODEL.fix(right_weight=0), trials, **options).iloc[0]

    for column in ("centre_weight_low", "centre_weight", "centre_weight_high"):
        assert fit[column] == pytest.approx(expected[column], abs=0.12)

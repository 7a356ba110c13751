"""Likelihoods and information measures of simulators, with their closed forms as references."""

import numpy as np
import pytest
from scipy import special, stats

import fitting
from fitting import ImpossibleMoveError
from fourinarow_env import InputError, Pool
from tests.helpers import CentralPolicy, generate_random_positions

PROBABILITIES = np.random.default_rng(0).dirichlet([1.5] * 4, (3, 30))  # [simulator, stimulus, response]
STIMULI = np.arange(30)


def make_categorical_simulator(probabilities):
    def simulate_categories(stimuli, rng):
        return (probabilities[stimuli].cumsum(axis=1)[:, :-1] < rng.random((len(stimuli), 1))).sum(axis=1)

    return simulate_categories


def simulate_normal_responses(means, rng):
    return rng.normal(means)


SIMULATORS = [make_categorical_simulator(probabilities) for probabilities in PROBABILITIES]


def assert_calibrated(estimates, standard_errors, expected):
    z_scores = (estimates - expected) / standard_errors
    assert abs(z_scores.mean()) < 3.5 / np.sqrt(len(z_scores))
    assert 0.6 < z_scores.std() < 1.45


def test_likelihood_is_unbiased_with_reported_variance():
    stimuli = np.tile(STIMULI, 10)
    responses = SIMULATORS[1](stimuli, np.random.default_rng(1))
    result = fitting.simulator_likelihood(SIMULATORS[0], stimuli, responses, repeats=60)
    assert_calibrated(result.log_probs, np.sqrt(result.variances), np.log(PROBABILITIES[0, stimuli, responses]))


@pytest.mark.parametrize(
    "encode_responses",
    [np.array(["a", "b", "c", "d"]).__getitem__, lambda codes: np.column_stack(np.divmod(codes, 2))],
    ids=["text", "vectors"],
)
def test_likelihood_is_independent_of_response_encoding(encode_responses):
    def simulate_encoded_responses(stimuli, rng):
        return encode_responses(SIMULATORS[0](stimuli, rng))

    responses = STIMULI % 4
    expected = fitting.simulator_likelihood(SIMULATORS[0], STIMULI, responses)
    actual = fitting.simulator_likelihood(simulate_encoded_responses, STIMULI, encode_responses(responses))
    assert np.array_equal(actual.log_probs, expected.log_probs)


@pytest.mark.parametrize(
    ("distance", "radius"), [(None, 0.2), (lambda simulated, observed: abs(simulated - observed) / 2, 0.4)]
)
def test_tolerance_gives_probability_of_interval(distance, radius):
    means, responses = np.random.default_rng(2).normal(0, 0.7, (2, 200))
    result = fitting.simulator_likelihood(simulate_normal_responses, means, responses, tolerance=0.2, distance=distance)
    expected = stats.norm.cdf(responses + radius, means) - stats.norm.cdf(responses - radius, means)
    assert_calibrated(result.log_probs, np.sqrt(result.variances), np.log(expected))


def test_information_measures_match_definitions():
    p, q, _ = PROBABILITIES
    simulate_p, simulate_q, _ = SIMULATORS
    assert_calibrated(*fitting.entropy(simulate_p, STIMULI, 800), stats.entropy(p, axis=1))
    assert_calibrated(*fitting.cross_entropy(simulate_p, simulate_q, STIMULI, 800), -(p * np.log(q)).sum(axis=1))
    assert_calibrated(*fitting.kl_divergence(simulate_p, simulate_q, STIMULI, 800), stats.entropy(p, q, axis=1))
    expected_information = stats.entropy(PROBABILITIES, PROBABILITIES.mean(axis=0, keepdims=True), axis=2).mean(axis=0)
    assert_calibrated(*fitting.mutual_information(SIMULATORS, STIMULI, 2000), expected_information)


def test_policies_and_weighted_pools_work_as_simulators():
    boards = generate_random_positions(2)[:24]
    policies = [CentralPolicy(0.2, 0.5), CentralPolicy(0.6, -0.5)]
    weights = np.array([0.8, 0.2])
    probabilities = np.exp([policy.log_probs(boards) for policy in policies])
    entropies = special.entr(probabilities).sum(axis=2)
    mixture_entropies = special.entr(np.tensordot(weights, probabilities, 1)).sum(axis=1)
    assert_calibrated(*fitting.entropy(policies[0], boards, 100), entropies[0])
    information = fitting.mutual_information(Pool(policies, weights), boards, 150)
    assert_calibrated(*information, mixture_entropies - weights @ entropies)


@pytest.mark.parametrize(
    ("simulator", "responses", "error_type", "message"),
    [
        (simulate_normal_responses, np.zeros(30), ImpossibleMoveError, "trial 0: .* pass a tolerance"),
        (SIMULATORS[0], np.zeros(29), InputError, "30 stimuli, but the responses have shape"),
        (lambda stimuli, rng: 1, np.zeros(30), InputError, "must return one response for each"),
        (SIMULATORS[0], np.zeros((30, 2)), InputError, r"an observed one \(2,\)"),
    ],
)
def test_invalid_simulator_or_responses_raise_input_error(simulator, responses, error_type, message):
    with pytest.raises(error_type, match=message):
        fitting.simulator_likelihood(simulator, STIMULI, responses, max_misses=1000)

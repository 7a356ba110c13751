"""Inverse binomial sampling, with exact likelihoods, the negative binomial distribution and PyIBS as references."""

import numpy as np
import pyibs
import pytest
from scipy import special, stats

import fitting
from agents import Cognitive, Random
from fitting import ImpossibleMoveError, log_likelihood
from fitting.likelihood import ibs
from fitting.likelihood.estimation import make_move_matcher
from fourinarow_env import as_policy, legal_mask, make_seeds, use_threads
from fourinarow_env.runtime.rng import generate_bits_batch
from tests.helpers import FIRST_SQUARE_POLICY, CentralPolicy, NeverCentrePolicy, SampleOnlyPolicy, simulate_trials

TRIALS = simulate_trials(CentralPolicy(), games=4)
POLICY = CentralPolicy(centre_weight=1.3, right_weight=0.1)
EXACT_LOG_PROBS = POLICY.log_probs(TRIALS.boards)[np.arange(len(TRIALS)), TRIALS.moves]


def run_ibs(repeats, seed, **options):
    repeats = np.broadcast_to(repeats, len(TRIALS)).copy()
    return ibs.sample_until_matched(make_move_matcher(POLICY, TRIALS), repeats, seed, **options)


@pytest.mark.parametrize("repeats", [1, 2, 10])
@pytest.mark.parametrize("hit_probability", [0.002, 0.2, 0.95])
def test_estimators_are_unbiased_under_negative_binomial_distribution(hit_probability, repeats):
    miss_counts = np.arange(100_000)
    probabilities = stats.nbinom.pmf(miss_counts, repeats, hit_probability)
    hits = np.full(len(miss_counts), repeats)
    counts = ibs.IbsCounts(repeats=hits, hits=hits, samples=miss_counts + repeats)
    errors = counts.compute_log_probs() - np.log(hit_probability)
    mean_variance = probabilities @ counts.compute_variances()
    assert probabilities @ counts.compute_log_probs() == pytest.approx(np.log(hit_probability))
    assert mean_variance == pytest.approx(probabilities @ errors**2)
    # One repeat has variance Li2(1 - p). Pooling does no worse than averaging.
    assert mean_variance <= special.spence(hit_probability) / repeats + 1e-9


@pytest.mark.parametrize("repeats", [1, 8])
def test_nll_is_unbiased_with_reported_standard_error(repeats):
    results = [log_likelihood(SampleOnlyPolicy(POLICY), TRIALS, repeats=repeats, seed=seed) for seed in range(200)]
    nlls = [result.nll for result in results]
    variance_ratio = np.var(nlls, ddof=1) / np.mean([result.nll_se**2 for result in results])
    assert abs(np.mean(nlls) + EXACT_LOG_PROBS.mean()) < 3.5 * np.std(nlls) / np.sqrt(len(nlls))
    assert variance_ratio == pytest.approx(1, abs=3.5 * np.sqrt(2 / len(nlls)))


def test_cognitive_model_likelihood_matches_pyibs():
    policy = Cognitive(stop_probability=0.2, lapse_rate=0.2)
    trials = simulate_trials(policy, games=3)

    def simulate_moves(parameters, rows, rng):
        return policy.sample(trials.boards[np.ravel(rows)], rng.bit_generator.random_raw(len(rows)))

    reference = pyibs.IBS(simulate_moves, trials.moves, np.arange(len(trials)), vectorized=True, random_seed=0)
    expected_nll, expected_sd = reference(np.zeros(1), 400, additional_output="std")
    actual = log_likelihood(policy, trials, repeats=400)
    assert abs(-actual.log_probs.sum() - expected_nll) < 3.5 * np.sqrt(expected_sd**2 + actual.variances.sum())

    matcher = make_move_matcher(policy, trials)
    single_repeat_variances = [
        ibs.sample_until_matched(matcher, np.ones(len(trials), np.int64), seed).compute_variances().sum()
        for seed in range(100)
    ]
    assert np.mean(single_repeat_variances) == pytest.approx(400 * expected_sd**2, rel=0.03)


def test_allocated_repeats_reduce_variance_per_sample():
    def compute_variance_cost_product(counts):
        return counts.compute_variances().sum() * counts.samples.sum()

    allocated_counts = run_ibs(ibs.allocate_repeats(run_ibs(3, seed=0).estimate_probabilities(), 40), seed=1)
    uniform_counts = run_ibs(40, seed=1)
    assert compute_variance_cost_product(allocated_counts) < 0.75 * compute_variance_cost_product(uniform_counts)


def test_max_nll_stops_only_evaluations_that_would_exceed_it():
    full_counts = run_ibs(5, seed=0)
    nll = -full_counts.compute_log_probs().sum()
    assert np.array_equal(run_ibs(5, seed=0, max_nll=nll + 1e-6).samples, full_counts.samples)
    stopped_counts = run_ibs(5, seed=0, max_nll=0.8 * nll)
    assert not stopped_counts.is_finished
    assert 0.8 * nll < -stopped_counts.compute_log_probs().sum() <= nll
    assert stopped_counts.samples.sum() < full_counts.samples.sum() / 2


def test_nll_far_above_chance_is_not_truncated():
    policy = CentralPolicy(centre_weight=-1)
    estimate = log_likelihood(SampleOnlyPolicy(policy), TRIALS, repeats=10)
    assert estimate.nll > TRIALS.compute_chance_nll() + 1
    assert estimate.nll == pytest.approx(log_likelihood(policy, TRIALS).nll, abs=3.5 * estimate.nll_se)


def test_samples_are_counted_up_to_last_required_hit():
    counts = run_ibs(3, seed=5)
    keys = make_seeds(5, len(TRIALS))
    for row, sample_count in enumerate(counts.samples):
        seeds = generate_bits_batch(np.full(sample_count, keys[row]), np.arange(sample_count))
        is_hit = POLICY.sample(np.tile(TRIALS.boards[row], (sample_count, 1)), seeds) == TRIALS.moves[row]
        assert is_hit.sum() == 3
        assert is_hit[-1]


def test_estimate_is_independent_of_threads_and_matches_method():
    policy = Cognitive(stop_probability=0.1, lapse_rate=0.2)
    with use_threads(1):
        expected = log_likelihood(SampleOnlyPolicy(policy), TRIALS, repeats=5)
    with use_threads(2):
        assert np.array_equal(log_likelihood(policy, TRIALS, repeats=5).log_probs, expected.log_probs)


def test_exact_policy_is_not_sampled():
    likelihood = log_likelihood(POLICY, TRIALS)
    assert np.array_equal(likelihood.log_probs, EXACT_LOG_PROBS)
    assert likelihood.nll_se == 0
    assert log_likelihood(Random(), TRIALS).nll == pytest.approx(TRIALS.compute_chance_nll())


def test_unmatched_move_raises_after_bounded_sample_count():
    requested_boards = []

    def choose_first_move(board, rng):
        requested_boards.append(board)
        return board.legal_moves[0]

    message = r"simulated move 0: choose_first_move\(\) never plays .* lapse rate"
    with pytest.raises(ImpossibleMoveError, match=message):
        log_likelihood(as_policy(choose_first_move), simulate_trials(CentralPolicy(), games=50), max_misses=2000)
    assert len(requested_boards) < 200_000  # sampling all 900 moves to the limit would take 1.8 million


def test_exact_probability_of_zero_raises_impossible_move_error():
    with pytest.raises(ImpossibleMoveError, match="square 13: its probability is 0"):
        log_likelihood(NeverCentrePolicy(), TRIALS)


def test_deterministic_policy_has_accuracy_and_infinite_nll(caplog):
    trials = simulate_trials(Random(), 4)
    result = fitting.score(trials, FIRST_SQUARE_POLICY, max_misses=50, progress=False)

    assert result.accuracy == (legal_mask(trials.boards).argmax(axis=1) == trials.moves).mean() > 0
    assert result.nll == np.inf
    assert "only the accuracy is informative" in caplog.text


def test_subclass_is_told_why_it_is_sampled(caplog):
    class LoggingPolicy(CentralPolicy):
        def sample(self, boards, seeds):
            return super().sample(boards, seeds)

    trials = simulate_trials(Random(), 1)
    log_likelihood(CentralPolicy(0.1, 0), trials)
    assert not caplog.text

    assert log_likelihood(LoggingPolicy(0.1, 0), trials, repeats=2).nll_se > 0
    assert "LoggingPolicy overrides sample" in caplog.text

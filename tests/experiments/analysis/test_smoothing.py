import numpy as np
import pytest

import fitting
from agents import Cognitive
from experiments.analysis.metric_draws import sample_metrics
from experiments.analysis.positions import Positions, find_positions
from experiments.analysis.smoothing import is_dominated_by_noise, smooth_means
from fitting.data import ParticipantCondition
from fitting.models import Draws
from fitting.results import FittedRow

POINTS = np.random.default_rng(0).normal(size=(128, 6))


def sample_measurements(expectations):
    return np.random.default_rng(1).exponential(expectations[:, None], (len(expectations), 64))


def test_smoothing_reduces_the_error_and_keeps_the_spread():
    expectations = 50 * np.exp(0.15 * POINTS[:, 0] + 0.1 * np.abs(POINTS[:, 1]))
    samples = sample_measurements(expectations)
    estimates = smooth_means(POINTS, samples, exponent=0)
    assert np.std(estimates - expectations) < 0.6 * np.std(samples.mean(axis=1) - expectations)
    assert estimates.std() == pytest.approx(expectations.std(), rel=0.12)
    assert estimates.mean() == pytest.approx(expectations.mean(), rel=0.03)


def test_smoothing_keeps_a_mode_that_is_exactly_zero():
    expectations = np.where(POINTS[:, 0] > 0.5, 0.0, 8.0)
    estimates = smooth_means(POINTS, sample_measurements(expectations), exponent=1)
    assert not estimates[expectations == 0].any()
    assert estimates[expectations > 0].mean() == pytest.approx(8, rel=0.05)


def test_smoothing_without_parameters_gives_the_mean():
    samples = sample_measurements(np.full(20, 3.0))
    assert smooth_means(np.empty((20, 0)), samples, exponent=1) == pytest.approx(samples.mean())


@pytest.mark.parametrize("count", [1, 3, 170])
def test_metric_draws_are_in_the_order_of_the_parameter_draws(count):
    rng = np.random.default_rng(2)
    values = {"stop_probability": rng.uniform(0.2, 1, (1, count)), "drop_rate": rng.uniform(0, 1, (1, count))}
    player = Cognitive(lapse_rate=0)
    fit = FittedRow("", ParticipantCondition("a", ""), None, fitting.MAIN, vars(player), draws=Draws(values))
    boards, true_values = find_positions(None)
    is_open = np.bitwise_count(boards).sum(axis=1) == 5  # a search rarely ends early here, so it uses its budget
    metrics = sample_metrics([fit], Positions(boards[is_open], true_values[is_open]), count=count).values
    assert metrics["drop_rate"].tolist() == values["drop_rate"].tolist()
    assert metrics["tree_size"] == pytest.approx(1 / values["stop_probability"], rel=0.08)


@pytest.mark.parametrize(("slope", "is_expected"), [(0.01, True), (0.3, False)])
def test_noise_dominates_only_a_narrow_posterior(slope, is_expected):
    assert is_dominated_by_noise(sample_measurements(np.exp(slope * POINTS[:, 0]))) == is_expected

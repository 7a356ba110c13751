"""Trade-offs, on posteriors with known correlations."""

import numpy as np
import pytest
from scipy import stats

import fitting
from experiments import analysis
from fitting.models import Draws
from fourinarow_env import InputError
from tests.experiments.analysis.helpers import FITS


def make_draws(correlation, mean, rng):
    """Return draws in which only `w_three` and `w_four` are correlated, and `w_unconnected` is tied."""
    first, second = rng.multivariate_normal([mean, mean], [[1, correlation], [correlation, 1]], 2000).T
    connected = rng.normal(mean, 1, 2000)
    values = {"w_connected": connected, "w_unconnected": connected, "w_three": first, "w_four": np.exp(second)}
    return Draws({name: draws[None] for name, draws in values.items()})


def test_correlation_is_within_posteriors_and_not_between_participants():
    rng = np.random.default_rng(0)
    correlations = np.array([-0.8, -0.6, -0.4])
    draws = [make_draws(correlation, 5 * index, rng) for index, correlation in enumerate(correlations)]
    fits = FITS.iloc[[0, 0, 0]].reset_index(drop=True).assign(participant=list("abc"), draws=draws)
    table = analysis.measure_trade_offs(fits, fitting.MAIN).set_index(["parameter", "other_parameter"])
    assert len(table) == 3
    assert table.correlation["w_connected", "w_three"] == pytest.approx(0, abs=0.04)
    expected = 6 / np.pi * np.arcsin(correlations / 2)  # Spearman's correlation of a bivariate normal
    row = table.loc["w_three", "w_four"]
    assert row.correlation == pytest.approx(expected.mean(), abs=0.03)
    assert [row.low, row.high] == pytest.approx(stats.ttest_1samp(expected, 0).confidence_interval(), abs=0.1)


def test_sampling_error_that_participants_share_widens_interval():
    rng = np.random.default_rng(0)
    shared_values = {name: rng.normal(size=(16, 16)) for name in ("w_three", "w_four")}
    draws = Draws(shared_values, population_means=shared_values)
    fits = FITS.iloc[[0] * 5].reset_index(drop=True).assign(participant=list("abcde"), draws=[draws] * 5)
    row = analysis.measure_trade_offs(fits, fitting.MAIN).iloc[0]
    assert row.correlation == pytest.approx(stats.spearmanr(*map(np.ravel, shared_values.values())).statistic)
    assert row.high - row.low == pytest.approx(2 * stats.t.ppf(0.975, 4) / np.sqrt(16 * 16), rel=0.4)


def test_fits_without_posterior_are_rejected():
    with pytest.raises(InputError, match="participant deep has no posterior"):
        analysis.measure_trade_offs(FITS)

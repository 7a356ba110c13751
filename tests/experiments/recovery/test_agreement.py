"""The statistics of agreement between fitted and true values."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments.recovery.agreement import compute_agreement
from fitting import Parameter


def test_errors_are_differences_on_linear_scale_and_factors_on_log_scale():
    players = pd.DataFrame({"true_x": [1, 2, 4, 8, 16], "fitted_x": [2, 1, 16, 8, 32]})
    linear_parameter = Parameter("x", 1, 32)
    linear_row = compute_agreement(linear_parameter, players)
    log_row = compute_agreement(dataclasses.replace(linear_parameter, log=True), players)
    assert (linear_row["error"], linear_row["bias"]) == (1, 1)
    assert (log_row["error"], log_row["bias"]) == pytest.approx((2, 2))
    assert log_row["correlation"] == pytest.approx(stats.spearmanr(players).statistic)


def test_perfect_correlation_of_five_players_has_wide_interval():
    row = compute_agreement(Parameter("x", 0, 9), pd.DataFrame({"true_x": range(5), "fitted_x": range(5)}))
    assert row["low"] < 0.5
    assert row["high"] > 0.99


def test_correlation_interval_has_nominal_coverage():
    pearson_correlation = 0.7
    rank_correlation = 6 / np.pi * np.arcsin(pearson_correlation / 2)  # of a bivariate normal distribution
    covariance = [[1, pearson_correlation], [pearson_correlation, 1]]
    samples = np.random.default_rng(0).multivariate_normal([0, 0], covariance, (400, 40))
    parameter = Parameter("x", -9, 9)
    rows = [compute_agreement(parameter, pd.DataFrame(sample, columns=["true_x", "fitted_x"])) for sample in samples]
    coverage = np.mean([row["low"] < rank_correlation < row["high"] for row in rows])
    assert coverage == pytest.approx(0.95, abs=0.035)

"""Means and logistic regressions, with standard errors for observations that are clustered in crossed groups."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, log_expit, stdtrit

from experiments.analysis.draw_regression import EFFECT_LEVEL
from fourinarow_env.runtime.array_types import Floats

_MAX_IDENTIFIED_LOGIT = 12  # beyond this, the outcomes are treated as separable, and the maximum does not exist
_GRADIENT_TOLERANCE = 1e-9


class Estimate(NamedTuple):
    """An `estimate`, its standard `error`, and the `low` and `high` ends of its 95% interval. Each can be NaN."""

    estimate: float = np.nan
    error: float = np.nan
    low: float = np.nan
    high: float = np.nan


def estimate_mean(values: ArrayLike, clusters: Sequence[pd.Series] = ()) -> Estimate:
    """Estimate the mean of `[N]` `values`, which are independent except within each of up to two `clusters`."""
    values = np.asarray(values, float)
    if not len(values):
        return Estimate()
    return _add_uncertainty(values.mean(), (values - values.mean()) / len(values), clusters)


def estimate_logistic_slope(
    predictor: ArrayLike, outcomes: ArrayLike, clusters: Sequence[pd.Series] = (), *, has_intercept: bool = True
) -> Estimate:
    """Fit a logistic regression on one predictor by maximum likelihood.

    Args:
        predictor: `[N]` values.
        outcomes: `[N]` values from 0 to 1.
        clusters: Up to two `[N]` labels, within each of which the observations can be dependent.
        has_intercept: Whether the log odds at a predictor of 0 are free, instead of 0.

    Returns:
        The slope, in log odds per unit of `predictor`. It is NaN if the data do not determine it.
    """
    outcomes = np.asarray(outcomes, float)
    predictor = np.asarray(predictor, float)
    design = np.column_stack([predictor, np.ones_like(predictor)] if has_intercept else [predictor])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        return Estimate()

    def compute_loss(weights: Floats) -> tuple[float, Floats]:
        logits = design @ weights
        log_likelihoods = outcomes * log_expit(logits) + (1 - outcomes) * log_expit(-logits)
        return -log_likelihoods.sum(), design.T @ (expit(logits) - outcomes)

    weights = minimize(compute_loss, np.zeros(design.shape[1]), jac=True, tol=_GRADIENT_TOLERANCE).x
    logits = design @ weights
    if np.median(np.abs(logits)) > _MAX_IDENTIFIED_LOGIT:
        return Estimate()
    probabilities = expit(logits)
    information = (design.T * probabilities * (1 - probabilities)) @ design
    influences = (outcomes - probabilities) * (design @ np.linalg.pinv(information)[0])
    return _add_uncertainty(weights[0], influences, clusters)


def _add_uncertainty(estimate: float, influences: Floats, clusters: Sequence[pd.Series]) -> Estimate:
    """Apply the multiway cluster-robust variance of Cameron, Gelbach and Miller to `[N]` first-order `influences`."""
    totals_by_clustering = [_sum_by_cluster(influences, labels) for labels in clusters] or [influences]
    cluster_count = min(map(len, totals_by_clustering))
    if cluster_count < 2:
        return Estimate(float(estimate))
    variances = [_compute_total_variance(totals) for totals in totals_by_clustering]
    # Each clustering includes every observation's own variance. Without the maximum, the result could be negative.
    repeated_variance = (len(variances) - 1) * _compute_total_variance(influences)
    error = np.sqrt(max(sum(variances) - repeated_variance, *variances))
    margin = stdtrit(cluster_count - 1, (1 + EFFECT_LEVEL) / 2) * error
    return Estimate(float(estimate), float(error), float(estimate - margin), float(estimate + margin))


def _sum_by_cluster(values: Floats, labels: pd.Series) -> Floats:
    return np.asarray(pd.Series(values).groupby(labels.to_numpy()).sum(), np.float64)


def _compute_total_variance(terms: Floats) -> float:
    """Estimate the variance of the sum of independent `terms`."""
    return float(len(terms) * terms.var(ddof=1))

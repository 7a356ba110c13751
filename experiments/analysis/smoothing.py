"""Removing simulation noise from the measurements of many posterior draws.

A metric is a smooth function of a few of the parameters. Gaussian process regression over the draws therefore pools
their searches, so that each draw needs few. The kernel is squared-exponential, with one length scale per parameter,
and its hyperparameters are maximum a posteriori estimates.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import boxcox, inv_boxcox

from fourinarow_env.runtime.array_types import Floats

# The normal prior of the hyperparameters, which are logarithms, for standardised points and measurements.
_LOG_RELEVANCE_MEAN = -5.0  # of an inverse squared length scale
_LOG_AMPLITUDE_MEAN = 1.0  # of the kernel's variance
_HYPERPARAMETER_SD = 2.5
_OPTIMISER_OPTIONS = {"maxiter": 15, "ftol": 1e-3}
_MIN_NOISE_VARIANCE = 1e-4  # keeps the covariance well conditioned
_MAX_NOISE_FRACTION = 0.8


def is_dominated_by_noise(samples: Floats) -> bool:
    """Return whether the row means of `[S, n]` `samples` vary so little beyond their noise that smoothing is biased."""
    noise_variance = samples.var(axis=1, ddof=1).mean() / samples.shape[1]
    return bool(noise_variance > _MAX_NOISE_FRACTION * samples.mean(axis=1).var())


def smooth_means(points: Floats, samples: Floats, exponent: float) -> Floats:
    """Estimate the expectation of a non-negative measurement at each of S points.

    Args:
        points: `[S, D]` parameter values. No column may be constant.
        samples: `[S, n]` independent measurements.
        exponent: The Box-Cox exponent that makes the variance of a measurement roughly independent of its mean.

    Returns:
        `[S]` estimates, which vary over the points as much as the expectations do. They are NaN if `samples` has NaN.
    """
    sample_count = samples.shape[1]
    means = samples.mean(axis=1)
    positive_means = means.clip(1 / sample_count)
    if not np.ptp(positive_means) > 0:
        return means
    noise_variances = samples.var(axis=1, ddof=1) / sample_count * positive_means ** (2 * exponent - 2)  # delta method
    estimates, variances = _regress(points, boxcox(positive_means, exponent), noise_variances.mean())
    estimates = np.nan_to_num(inv_boxcox(estimates, exponent)).clip(0)  # NaN is the inverse of a value below 0
    # A direct measurement can be the more precise. In particular, a player without a tree keeps a depth of exactly 0.
    is_smoothed = noise_variances > variances
    if not estimates[is_smoothed].any():
        return means
    bias_factor = means[is_smoothed].sum() / estimates[is_smoothed].sum()  # the transformation biases the mean
    return np.where(is_smoothed, bias_factor * estimates, means)


def _regress(points: Floats, targets: Floats, noise_variance: float) -> tuple[Floats, Floats]:
    """Return the `[S]` estimates and posterior variances of `[S]` `targets` at `[S, D]` `points`, without the noise."""
    scale = targets.std()
    standard_targets = (targets - targets.mean()) / scale
    standard_points = points / points.std(axis=0)
    squared_distances = (standard_points[:, None] - standard_points) ** 2
    noise_covariance = max(noise_variance / scale**2, _MIN_NOISE_VARIANCE) * np.eye(len(points))
    kernel = _fit_kernel(squared_distances, standard_targets, noise_covariance)
    smoother = np.linalg.solve(kernel + noise_covariance, kernel).T
    means = smoother @ standard_targets
    variances = (smoother @ noise_covariance).diagonal()
    # Posterior means vary less than the true values, which would narrow an interval. The constrained Bayes estimator
    # restores the expected variance.
    deviations = means - means.mean()
    expansion = np.sqrt(1 + variances.mean() / deviations.var()) if points.size else 1
    return targets.mean() + scale * (means.mean() + expansion * deviations), scale**2 * variances


def _fit_kernel(squared_distances: Floats, targets: Floats, noise_covariance: Floats) -> Floats:
    """Return the most probable `[S, S]` kernel for `[S, S, D]` `squared_distances`, `targets` and their noise."""
    prior_means = np.append(np.full(squared_distances.shape[2], _LOG_RELEVANCE_MEAN), _LOG_AMPLITUDE_MEAN)

    def compute_kernel(hyperparameters: Floats) -> Floats:
        return np.exp(hyperparameters[-1] - squared_distances @ np.exp(hyperparameters[:-1]) / 2)

    def compute_loss_and_gradient(hyperparameters: Floats) -> tuple[float, Floats]:
        kernel = compute_kernel(hyperparameters)
        factor, is_lower = cho_factor(kernel + noise_covariance)
        precision = cho_solve((factor, is_lower), np.eye(len(targets)))
        weights = precision @ targets
        z_scores = (hyperparameters - prior_means) / _HYPERPARAMETER_SD
        loss = targets @ weights / 2 + np.log(factor.diagonal()).sum() + z_scores @ z_scores / 2
        log_kernel_gradient = (precision - np.outer(weights, weights)) * kernel / 2
        relevance_gradient = -np.tensordot(log_kernel_gradient, squared_distances) * np.exp(hyperparameters[:-1]) / 2
        return loss, np.append(relevance_gradient, log_kernel_gradient.sum()) + z_scores / _HYPERPARAMETER_SD

    bounds = prior_means[:, None] + 4 * _HYPERPARAMETER_SD * np.array([-1, 1])  # a line search could overflow
    result = minimize(compute_loss_and_gradient, prior_means, jac=True, bounds=bounds, options=_OPTIMISER_OPTIONS)
    return compute_kernel(result.x)

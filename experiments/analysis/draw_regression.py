"""Regression on the draws of a joint posterior, which are plausible values in the sense of Mislevy (1991).

Each draw is a complete table of every unit's true value. Its regression gives a coefficient and a standard error, and
so a t distribution for the population's coefficient. The posterior is the mixture of these over the draws. It therefore
includes both the uncertainty about each participant and that from having sampled only these participants.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from fitting.models import Draws, Parameter
from fourinarow_env.runtime.array_types import Floats, Ints

EFFECT_LEVEL = 0.95

_MIN_WITHIN_FRACTION = 1e-4  # of the variance; a value that is constant within participants keeps a finite weight
_MIN_ERROR = 1e-12
_QUANTILE_TOLERANCE = 1e-6  # relative to the bracket


class Coefficient(NamedTuple):
    """A posterior median `estimate`, its 95% interval from `low` to `high`, and twice the smaller tail at 0 as `p`."""

    estimate: float
    low: float
    high: float
    p: float


def stack_draws(unit_draws: Iterable[Draws], parameter: Parameter) -> Floats:
    """Return the `[U, S]` draws of `parameter` in each of `unit_draws`, as logarithms if its scale is logarithmic."""
    values = np.stack([draws.values[parameter.name].ravel() for draws in unit_draws])
    return np.log(values) if parameter.log else values


def regress_draws(values: Floats, terms: Floats, participants: pd.Index) -> list[Coefficient]:
    """Regress a quantity on terms, by generalised least squares with a random intercept for each participant.

    Args:
        values: `[U, S]` joint draws of the quantity for U units.
        terms: `[U, K]` values of the terms.
        participants: `[U]` participant of each unit.

    Returns:
        The intercept, and then the K coefficients.
    """
    participant_indices, distinct_participants = pd.factorize(participants)
    predictors = np.c_[np.ones(len(terms)), terms]
    weights = _estimate_centring_weights(values, predictors, participant_indices)[:, None]
    predictors = predictors - weights * _average_participants(predictors, participant_indices)
    values = values - weights * _average_participants(values, participant_indices)
    estimates = np.linalg.pinv(predictors) @ values
    errors = _estimate_jackknife_errors(values - predictors @ estimates, predictors, participant_indices)
    degrees_of_freedom = len(distinct_participants) - 1
    return [_summarise_mixture(*arrays, degrees_of_freedom) for arrays in zip(estimates, errors, strict=True)]


def _average_participants(values: Floats, participant_indices: Ints) -> Floats:
    return pd.DataFrame(values).groupby(participant_indices).transform("mean").to_numpy()


def _estimate_centring_weights(values: Floats, predictors: Floats, participant_indices: Ints) -> Floats:
    """Return the `[U]` multiples of each participant's mean whose subtraction decorrelates their units.

    Without this, participants who miss a condition would bias its contrast with the others.
    """
    unit_counts = np.bincount(participant_indices)
    within_values = values - _average_participants(values, participant_indices)
    within_predictors = predictors - _average_participants(predictors, participant_indices)
    total_variance = _estimate_residual_variance(values, predictors, len(values))
    within_variance = _estimate_residual_variance(within_values, within_predictors, len(values) - len(unit_counts))
    if not within_variance < total_variance:  # also if there is too little data within participants
        return np.zeros(len(values))
    within_fraction = max(within_variance / total_variance, _MIN_WITHIN_FRACTION)
    mean_variances = within_fraction + unit_counts[participant_indices] * (1 - within_fraction)
    return 1 - np.sqrt(within_fraction / mean_variances)


def _estimate_residual_variance(values: Floats, predictors: Floats, row_count: int) -> float:
    """Return the mean over draws of the residual variance, or NaN if `row_count` leaves no degree of freedom."""
    coefficients, _, rank, _ = np.linalg.lstsq(predictors, values, rcond=1e-9)
    if row_count <= rank:
        return np.nan
    return float(((values - predictors @ coefficients) ** 2).sum(axis=0).mean() / (row_count - rank))


def _estimate_jackknife_errors(residuals: Floats, predictors: Floats, participant_indices: Ints) -> Floats:
    """Return `[K + 1, S]` standard errors from omitting each participant, which allow for unequal variances."""
    participant_count = participant_indices.max() + 1
    basis, triangle = np.linalg.qr(predictors)
    sums_of_squares = np.zeros((predictors.shape[1], residuals.shape[1]))
    for index in range(participant_count):
        is_omitted = participant_indices == index
        rows = basis[is_omitted]
        remaining_products = np.eye(len(triangle)) - rows.T @ rows
        changes = np.linalg.pinv(remaining_products @ triangle) @ rows.T @ residuals[is_omitted]
        sums_of_squares += changes**2
    return np.sqrt(sums_of_squares * (participant_count - 1) / participant_count).clip(_MIN_ERROR)


def _summarise_mixture(centres: Floats, scales: Floats, degrees_of_freedom: int) -> Coefficient:
    """Summarise the equal mixture of t distributions with `[S]` `centres` and `scales`."""

    def compute_cdf(value: float) -> float:
        return float(stdtr(degrees_of_freedom, (value - centres) / scales).mean())

    def find_quantile(probability: float) -> float:
        quantiles = centres + scales * stdtrit(degrees_of_freedom, probability)
        low = quantiles.min() - scales.max()
        high = quantiles.max() + scales.max()
        tolerance = _QUANTILE_TOLERANCE * (high - low)
        return float(brentq(lambda value: compute_cdf(value) - probability, low, high, xtol=tolerance))

    tail = (1 - EFFECT_LEVEL) / 2
    negative_probability = compute_cdf(0)
    p = 2 * min(negative_probability, 1 - negative_probability)
    return Coefficient(find_quantile(1 / 2), find_quantile(tail), find_quantile(1 - tail), p)

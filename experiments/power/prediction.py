"""Power from a linear mixed model, in which each participant's moves contribute their Fisher information."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtr, stdtrit
from threadpoolctl import threadpool_limits

from experiments.analysis.draw_regression import EFFECT_LEVEL
from experiments.power.scenario import WITHIN_DESIGN, SampleSize, Scenario
from fitting.inference import compute_contrast_variances, make_study_likelihood
from fitting.models import make_reference_prior
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.progress import ProgressCallback
from fourinarow_env.runtime.threads import map_in_threads

# Information differs greatly between participants, so the precision depends on their number more than on their moves.
_PARTICIPANT_COUNT = 128
_MOVES_PER_CONDITION = 100


class Prediction(NamedTuple):
    """The `power`, and the expected `margin` of the interval on each side, in the units of the effect."""

    power: float
    margin: float


def estimate_information(scenario: Scenario, rng: np.random.Generator, on_progress: ProgressCallback) -> Floats:
    """Estimate what one move says about its player.

    Args:
        scenario: The study.
        rng: The source of all random numbers.
        on_progress: Called with fractions of the work that sum to 1.

    Returns:
        `[participants, 2, D, D]` Fisher information per move, of simulated participants in each condition.
    """
    sampled_points = scenario.sample_points(_PARTICIPANT_COUNT // 2, rng)
    # Antithetic participants, with opposite deviations from the mean, cancel much of the sampling error.
    all_points = np.concatenate([sampled_points, 2 * scenario.population.mean - sampled_points[:, ::-1]])
    all_seeds = rng.bit_generator.random_raw(all_points.shape[:2]).tolist()

    def estimate_participant_information(index: int) -> Floats:
        points = all_points[index]
        pairs = zip(points, all_seeds[index], strict=True)
        trials = [scenario.simulate_moves(point, _MOVES_PER_CONDITION, seed) for point, seed in pairs]
        likelihood = make_study_likelihood(scenario.emulator, scenario.model, trials)
        _, [information] = likelihood.compute_derivatives(points[None])
        on_progress(1 / _PARTICIPANT_COUNT)
        return information / _MOVES_PER_CONDITION

    with threadpool_limits(1):  # more BLAS threads could change the rounding
        return np.stack(map_in_threads(estimate_participant_information, range(_PARTICIPANT_COUNT)))


def predict_power(scenario: Scenario, size: SampleSize, move_information: Floats) -> Prediction:
    """Predict the result of `scenario` at `size`, given the `move_information` from `estimate_information`."""
    dimension_count = len(scenario.model.free)
    index = dimension_count + scenario.parameter_index
    reference = make_reference_prior(scenario.model)
    contrast_variances = compute_contrast_variances(reference, scenario.parameter.name)
    prior_precision = np.diag(1 / np.concatenate([reference.covariance.diagonal(), contrast_variances]))
    information = size.participant_count * _compute_participant_information(scenario, size, move_information)
    covariance = np.linalg.inv(prior_precision + information)
    # The posterior mean is a linear function of the data, so it has a normal distribution over repeated studies.
    shrinkage = covariance @ information
    expected_estimate = shrinkage[index, dimension_count:] @ scenario.shift
    estimate_sd = np.sqrt(shrinkage[index] @ covariance[index])
    margin = stdtrit(size.participant_count - 1, (1 + EFFECT_LEVEL) / 2) * np.sqrt(covariance[index, index])
    power = ndtr((expected_estimate - margin) / estimate_sd) + ndtr((-expected_estimate - margin) / estimate_sd)
    return Prediction(float(power), float(margin * scenario.units_per_coordinate))


def _compute_participant_information(scenario: Scenario, size: SampleSize, move_information: Floats) -> Floats:
    """Return a participant's mean `[2D, 2D]` information about the population's mean and the conditions' difference."""
    is_within = scenario.design == WITHIN_DESIGN
    # A pair of participants in different conditions is like one whose two sets of parameters are independent.
    correlation = scenario.stability if is_within else 0
    covariance = np.kron([[1, correlation], [correlation, 1]], scenario.population.covariance)
    unit_information = move_information * np.reshape(size.move_counts, (-1, 1, 1))
    pair_information = np.stack([block_diag(*matrices) for matrices in unit_information])
    marginal_information = pair_information @ np.linalg.inv(np.eye(len(covariance)) + covariance @ pair_information)
    predictors = np.kron([[1, -1 / 2], [1, 1 / 2]], np.eye(len(scenario.model.free)))
    return predictors.T @ marginal_information.mean(axis=0) @ predictors / (1 if is_within else 2)

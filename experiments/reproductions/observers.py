"""The simulated observers of the thesis's two perceptual tasks (section 4.6)."""

import dataclasses
from collections.abc import Callable

import numpy as np

from fourinarow_env.runtime.array_types import Bools, Floats, Ints

_ORIENTATION_TRIAL_COUNT = 600
_ORIENTATION_STANDARD_DEVIATION = 3
_ORIENTATION_BIAS = 0.1
_CHANGE_TRIAL_COUNT = 400
_CHANGE_CONCENTRATION = 1  # of the von Mises distribution of the changes
_PATCH_COUNT = 6


@dataclasses.dataclass(frozen=True)
class PerceptualTask:
    """A task, and a two-parameter model of its observer.

    Attributes:
        name: The name in findings and plots.
        sample_stimuli: Returns the stimuli of one data set, from a random generator.
        simulate_responses: Returns one response per stimulus, from stimuli, a random generator and keyword parameters.
        true_values: The parameter values that generate the data.
        bounds: The lower and the upper bound of each parameter, in the order of `true_values`.
    """

    name: str
    sample_stimuli: Callable[[np.random.Generator], Floats]
    simulate_responses: Callable[..., Bools | Ints]
    true_values: dict[str, float]
    bounds: list[tuple[float, float]]


def _sample_orientations(rng: np.random.Generator) -> Floats:
    return rng.normal(0, _ORIENTATION_STANDARD_DEVIATION, _ORIENTATION_TRIAL_COUNT)


def _simulate_discrimination(orientations: Floats, rng: np.random.Generator, noise: float, lapse_rate: float) -> Bools:
    """Return whether each of `[N]` `orientations`, measured with Gaussian `noise`, is reported as rightward."""
    trial_count = len(orientations)
    is_rightward = rng.normal(orientations, noise) > _ORIENTATION_BIAS
    is_lapse = rng.random(trial_count) < lapse_rate
    random_responses = rng.random(trial_count) < 0.5
    return np.where(is_lapse, random_responses, is_rightward)


def _sample_changes(rng: np.random.Generator) -> Floats:
    """Return the `[N, 6]` rotation of each patch, in radians. One patch rotates in each trial."""
    changed_patch_indices = rng.integers(_PATCH_COUNT, size=_CHANGE_TRIAL_COUNT)
    angles = rng.vonmises(0, _CHANGE_CONCENTRATION, (_CHANGE_TRIAL_COUNT, 1))
    return np.eye(_PATCH_COUNT)[changed_patch_indices] * angles


def _simulate_localisation(changes: Floats, rng: np.random.Generator, precision: float, lapse_rate: float) -> Ints:
    """Return the patch with the largest measured change between two displays, for `[N, 6]` `changes` in radians."""
    trial_count = len(changes)
    first_display_noise, second_display_noise = rng.vonmises(0, precision, (2, *changes.shape))
    selected_patch_indices = np.cos(changes + second_display_noise - first_display_noise).argmin(axis=1)
    is_lapse = rng.random(trial_count) < lapse_rate
    random_responses = rng.integers(_PATCH_COUNT, size=trial_count)
    return np.where(is_lapse, random_responses, selected_patch_indices)


TASKS = (
    PerceptualTask(
        name="Orientation",
        sample_stimuli=_sample_orientations,
        simulate_responses=_simulate_discrimination,
        true_values={"noise": 2, "lapse_rate": 0.1},
        bounds=[(0.5, 5), (0.01, 0.5)],
    ),
    PerceptualTask(
        name="Change",
        sample_stimuli=_sample_changes,
        simulate_responses=_simulate_localisation,
        true_values={"precision": 10, "lapse_rate": 0.2},
        bounds=[(2, 100), (0.01, 0.5)],
    ),
)

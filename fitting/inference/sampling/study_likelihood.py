"""The emulated likelihoods of all units of a study, evaluated in threads."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fitting.data.trials import Trials
from fitting.emulation import EmulatedLikelihood, Emulator
from fitting.inference.sampling.corrected_likelihood import CorrectedLikelihood
from fitting.inference.sampling.correction import correct_with_and_without_search
from fitting.models.model import Model
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.threads import map_in_threads

_UNITS_PER_GROUP = 20  # a group's points are embedded together; a constant, so that rounding is reproducible
_DIFFERENCE_STEP = 0.02  # in search coordinates


class StudyLikelihood(NamedTuple):
    """The likelihoods of U units, for C chains.

    Attributes:
        compute_totals: Maps `[C, U, D]` points to `[C, U]` log-likelihoods.
        compute_derivatives: Maps `[C, U, D]` points to the `[C, U, D]` gradients and the `[C, U, D, D]` information.
        measure_errors: Makes `compute_totals` more accurate near `[K, U, D]` points, if it is an emulator's.
    """

    compute_totals: Callable[[Floats], Floats]
    compute_derivatives: Callable[[Floats], tuple[Floats, Floats]]
    measure_errors: Callable[[Floats, np.random.Generator], None] | None = None


def make_study_likelihood(
    emulator: Emulator, model: Model, unit_trials: Sequence[Trials], repeats: int = 1
) -> StudyLikelihood:
    """Return the likelihood of each of `unit_trials` under `model`, by `emulator` and IBS with `repeats`."""
    group_count = math.ceil(len(unit_trials) / _UNITS_PER_GROUP)
    # Interleaving balances the groups if the units are sorted by size.
    groups = [slice(index, None, group_count) for index in range(group_count)]
    likelihoods = map_in_threads(lambda group: CorrectedLikelihood(emulator, model, *unit_trials[group]), groups)

    def compute_totals(points: Floats) -> Floats:
        totals = np.empty(points.shape[:2])

        def fill_group(index: int) -> None:
            totals[:, groups[index]] = likelihoods[index].compute_unit_totals(points[:, groups[index]])

        map_in_threads(fill_group, range(group_count))
        return totals

    def compute_derivatives(points: Floats) -> tuple[Floats, Floats]:
        gradients = np.empty(points.shape)
        information = np.empty((*points.shape, points.shape[2]))

        def fill_group(index: int) -> None:
            group = groups[index]
            gradients[:, group], information[:, group] = _compute_derivatives(likelihoods[index], points[:, group])

        map_in_threads(fill_group, range(group_count))
        return gradients, information

    def measure_errors(points: Floats, rng: np.random.Generator) -> None:
        for group, likelihood in zip(groups, likelihoods, strict=True):  # IBS has its own threads
            correct_with_and_without_search(likelihood, points[:, group], repeats, rng)

    return StudyLikelihood(compute_totals, compute_derivatives, measure_errors)


def _compute_derivatives(likelihood: EmulatedLikelihood, points: Floats) -> tuple[Floats, Floats]:
    """Return the sum and the outer product of each unit's gradients over its moves, at `[C, U, D]` `points`."""
    log_probs = likelihood.compute_log_probs(points).astype(float)
    steps = _DIFFERENCE_STEP * np.eye(points.shape[2])
    differences = np.stack([likelihood.compute_log_probs(points + step) - log_probs for step in steps])
    move_gradients = differences.transpose(2, 0, 1) / _DIFFERENCE_STEP  # [C, D, N]
    gradients_by_unit = np.split(move_gradients, likelihood.move_starts[1:], axis=2)
    return (
        np.stack([gradients.sum(axis=2) for gradients in gradients_by_unit], axis=1),
        np.stack([gradients @ gradients.mT for gradients in gradients_by_unit], axis=1),
    )

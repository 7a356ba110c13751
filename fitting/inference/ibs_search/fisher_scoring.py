"""The first stage of a maximum-likelihood fit: Fisher scoring on very noisy evaluations.

The likelihood has long ridges, along which weights trade against the drop rate and the depth. An optimiser that sees
only the total likelihood discovers them slowly. IBS estimates every move's log-probability, and the outer product of
their gradients estimates the curvature at no extra cost. Gradients are central differences along random directions;
the offset of one difference is a **probe**.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cholesky

from fitting.inference.ibs_search.objective import Objective
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.progress import ProgressCallback

# A probe should lower the log-likelihood by about its noise, which is this many nats times sqrt(moves).
# A shorter probe measures mostly noise, and a longer one biases the gradient.
_PROBE_NATS = 0.33
# Probe lengths in search coordinates, in which each plausible range has length 2.
_INITIAL_PROBE_LENGTH = 0.45
_MAX_PROBE_LENGTH = 1.0
# The fraction of the Newton step that is taken.
_INITIAL_STEP_SIZE = 1.0
_FINAL_STEP_SIZE = 0.4
_MIN_GRADIENT_WEIGHT = 0.25  # of the newest gradients in the moving average that gives the curvature
_STEPS_PER_PILOT = 4


class LocalOptimum(NamedTuple):
    """An estimate of a local maximum of the likelihood.

    Attributes:
        point: `[D]` search coordinates.
        preconditioner: `[D, D]` matrix that converts an offset to units of probes, which are long along ridges.
    """

    point: Floats
    preconditioner: Floats

    @classmethod
    def from_initial_point(cls, point: Floats) -> Self:
        """Return an estimate at `point` with isotropic probes."""
        return cls(point, np.eye(len(point)) / _INITIAL_PROBE_LENGTH)


def estimate_gradients(
    objective: Objective, point: Floats, preconditioner: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Estimate the gradient of each move's log-probability, with 2 D evaluations.

    Args:
        objective: The likelihood of N moves.
        point: `[D]` search coordinates.
        preconditioner: `[D, D]` matrix under which the probes are orthonormal.
        rng: Source of the probes' random rotation.

    Returns:
        The `[D, D]` probes, one per row, and the `[D, N]` gradients.
    """
    rotation = np.linalg.qr(rng.standard_normal(preconditioner.shape)).Q
    probes = np.linalg.solve(preconditioner, rotation).T
    log_probs = objective.estimate_log_probs(np.stack([point + probes, point - probes], axis=1))
    central_differences = (log_probs[:, 0] - log_probs[:, 1]) / 2
    return probes, np.asarray(np.linalg.solve(probes, central_differences), np.float64)


def run_fisher_scoring(
    objective: Objective,
    start: LocalOptimum,
    rng: np.random.Generator,
    budget: float,
    mean_repeats: float,
    on_progress: ProgressCallback,
) -> LocalOptimum:
    """Take Fisher scoring steps until the budget is consumed.

    Args:
        objective: The likelihood.
        start: The initial estimate.
        rng: Source of the probe directions.
        budget: The number of evaluations, each weighted by its cost.
        mean_repeats: Mean number of IBS repeats per move.
        on_progress: Called with the part of `budget` that each step consumes.

    Returns:
        The mean of the last half of the iterates, and the last preconditioner.
    """
    from scipy.optimize import lsq_linear  # slow to import, and only a fit needs it

    point, preconditioner = start
    dimension_count = len(point)
    probe_curvature = 2 * _PROBE_NATS * np.sqrt(objective.move_count)
    mean_gradients = np.zeros((dimension_count, objective.move_count))
    iterates: list[Floats] = []
    remaining_budget = budget
    while remaining_budget > 0:
        if len(iterates) % _STEPS_PER_PILOT == 0:
            objective.allocate_repeats(point, mean_repeats)
        probes, gradients = estimate_gradients(objective, point, preconditioner, rng)
        evaluated_points = [*(point + probes), *(point - probes)]
        step_cost = min(remaining_budget, sum(map(objective.get_cost, evaluated_points)))

        gradient_weight = max(_MIN_GRADIENT_WEIGHT, 1 / (len(iterates) + 1))
        mean_gradients += gradient_weight * (gradients - mean_gradients)
        information = mean_gradients @ mean_gradients.T
        preconditioner = cholesky(information / probe_curvature + np.eye(dimension_count) / _MAX_PROBE_LENGTH**2)

        step_size = _FINAL_STEP_SIZE * (_INITIAL_STEP_SIZE / _FINAL_STEP_SIZE) ** (remaining_budget / budget)
        step = step_size * np.linalg.solve(preconditioner.T, gradients.sum(axis=1)) / probe_curvature
        step /= max(1.0, float(np.linalg.norm(step)))  # the trust region has a radius of one probe
        # The nearest feasible step in the preconditioned norm follows a ridge, whereas clipping would leave it.
        step_bounds = (objective.lower_bounds - point, objective.upper_bounds - point)
        point = point + lsq_linear(preconditioner, step, step_bounds, "bvls").x
        iterates.append(point)
        on_progress(step_cost)
        remaining_budget -= step_cost
    return LocalOptimum(np.mean(iterates[len(iterates) // 2 :], axis=0), preconditioner)

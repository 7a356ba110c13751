"""The last stage of a maximum-likelihood fit: PyBADS."""

import contextlib
import logging
import warnings
from collections.abc import Callable, Iterator

import numpy as np

from fitting.inference.ibs_search.fisher_scoring import LocalOptimum
from fitting.inference.ibs_search.objective import Objective
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.progress import ProgressCallback

# Half-widths of PyBADS's plausible and hard bounds around a local optimum, in probes.
_PLAUSIBLE_RADIUS = 0.15
_HARD_RADIUS = 10.0
_MIN_EVALUATIONS = 50  # PyBADS needs over 30 for its initial design


def minimise_exact_nll(objective: Objective, start: Floats, rng: np.random.Generator) -> Floats:
    """Minimise a noise-free objective over its full bounds until PyBADS converges.

    Args:
        objective: An objective whose `is_exact` is True.
        start: `[D]` initial point.
        rng: PyBADS's generator.

    Returns:
        The `[D]` minimiser.
    """

    def compute_nll(point: Floats) -> float:
        nll, _ = objective.estimate_nll(point)
        return nll

    hard_bounds = np.array([objective.lower_bounds, objective.upper_bounds])
    return _run_bads(compute_nll, start, hard_bounds, _make_unit_box(len(start)), rng, uncertainty_handling=False)


def refine_optimum(
    objective: Objective, optimum: LocalOptimum, rng: np.random.Generator, budget: float, on_progress: ProgressCallback
) -> Floats:
    """Search near a local optimum in preconditioned coordinates. In the parameters' own, noise hides the ridges.

    Args:
        objective: A noisy objective.
        optimum: The result of Fisher scoring.
        rng: PyBADS's generator.
        budget: The number of evaluations, each weighted by its cost.
        on_progress: Called with parts of `budget` that sum to it.

    Returns:
        The `[D]` point that PyBADS selects.
    """
    max_evaluations = max(round(budget / objective.get_cost(optimum.point)), _MIN_EVALUATIONS)
    evaluation_count = 0

    def to_search_coordinates(offset: Floats) -> Floats:
        return optimum.point + np.linalg.solve(optimum.preconditioner, np.ravel(offset))

    def estimate_nll(offset: Floats) -> tuple[float, float]:
        nonlocal evaluation_count
        evaluation_count += 1
        on_progress(budget / max_evaluations)
        return objective.estimate_nll(to_search_coordinates(offset))

    unit_box = _make_unit_box(len(optimum.point))
    best_offset = _run_bads(
        estimate_nll,
        np.zeros(len(optimum.point)),
        _HARD_RADIUS * unit_box,
        _PLAUSIBLE_RADIUS * unit_box,
        rng,
        specify_target_noise=True,
        noise_final_samples=0,  # the reported likelihood is estimated separately
        max_fun_evals=max_evaluations,
    )
    on_progress(budget * (1 - evaluation_count / max_evaluations))
    return to_search_coordinates(best_offset)


def _make_unit_box(dimension_count: int) -> Floats:
    """Return `[2, D]` bounds of -1 and 1."""
    return np.outer([-1, 1], np.ones(dimension_count))


def _run_bads(
    target: Callable[[Floats], object],
    start: Floats,
    hard_bounds: Floats,
    plausible_bounds: Floats,
    rng: np.random.Generator,
    **options: object,
) -> Floats:
    from pybads import BADS

    options |= {
        "display": "off",
        "show_tips": False,
        "random_seed": rng,
        "nonlinear_scaling": False,  # search coordinates are already scaled
        "n_search": 512,  # halves PyBADS's own overhead
    }
    with _suppress_bads_output():
        result = BADS(target, start, *hard_bounds, *plausible_bounds, options=options).optimize()
    return np.ravel(result["x"])


@contextlib.contextmanager
def _suppress_bads_output() -> Iterator[None]:
    """Ignore PyBADS's warnings, and stop it from adding a stdout handler to a root logger that has none."""
    handler = logging.NullHandler()
    logging.root.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pybads|gpyreg")
            yield
    finally:
        logging.root.removeHandler(handler)

"""The weights of the `optimal_weights` variant, whose heuristic correlates best with the game-theoretic values."""

import numpy as np
from scipy.optimize import minimize

from agents import Cognitive, solve
from agents.cognitive.values import compute_heuristic_values, normalise_values
from fourinarow_env.runtime.array_types import Boards, Floats

# `w_four` is excluded, because no non-terminal board has four in a row.
_WEIGHT_NAMES = ("w_center", "w_connected", "w_unconnected", "w_three")


def fit_optimal_weights(boards: Boards, *, progress: bool = True) -> tuple[dict[str, float], float]:
    """Maximise the correlation between the normalised heuristic value and the game-theoretic value.

    Args:
        boards: `[N, 2]` non-terminal boards.
        progress: Whether to show the solver's progress.

    Returns:
        The weights by name, and the correlation that they achieve.
    """
    true_values = solve(boards, progress=progress)
    features = np.array([_compute_feature_values(name, boards) for name in _WEIGHT_NAMES])

    def compute_negative_correlation(weights: Floats) -> float:
        return -np.corrcoef(normalise_values(weights @ features), true_values)[0, 1]

    initial_weights = [getattr(Cognitive, name) for name in _WEIGHT_NAMES]
    optimum = minimize(compute_negative_correlation, initial_weights)
    return dict(zip(_WEIGHT_NAMES, optimum.x.tolist(), strict=True)), -float(optimum.fun)


def _compute_feature_values(weight_name: str, boards: Boards) -> Floats:
    """Return the heuristic values of `boards` with `weight_name` set to 1 and the other weights to 0."""
    weights = dict.fromkeys(_WEIGHT_NAMES, 0.0)
    weights[weight_name] = 1.0
    return compute_heuristic_values(Cognitive(**weights), boards)

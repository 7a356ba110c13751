"""The parameters of the named variants of the cognitive model. `docs/models` defines each."""

from typing import Any

from agents.cognitive.policy import Cognitive
from agents.cognitive.variants import KIND_DROP_NAMES, ORIENTATION_DROP_NAMES, Variant, make_cognitive
from agents.heuristic.evaluation import FEATURE_PATTERNS
from fourinarow_env.runtime.errors import validate_choices, validate_number

# Each variant's overrides of the default parameters. The values are near the medians of the published fits.
VARIANTS: dict[str, dict[str, float]] = {
    **{f"no_{kind}": {f"w_{kind}": 0} for kind in ("center", *FEATURE_PATTERNS)},
    "no_feature_drop": {"drop_rate": 0},
    "no_active_scaling": {"passive_scale": 1},
    "no_pruning": {"pruning_threshold": 20_000},
    "no_tree": {"stop_probability": 1, "pruning_threshold": 20_000},
    "no_value_noise": {"noise_sd": 0},
    "fixed_iterations": {"iterations": 120},
    "fixed_depth": {"depth": 3.5, "pruning_threshold": 3.2},
    "fixed_branching": {"branching": 5.5},
    "tile_dropping": {"drop_rate": 0, "tile_drop_rate": 0.2},
    "orientation_weights": {"vertical_scale": 1, "diagonal_scale": 1},
    "orientation_dropping": dict.fromkeys(ORIENTATION_DROP_NAMES, 0.2),
    "type_dropping": dict.fromkeys(KIND_DROP_NAMES, 0.2),
    "opponent_scaling": {"opponent_scale": 1},
    "triangle": {"w_triangle": 0},
    "stopping_rule": {"stopping_threshold": 50},
}

# This project's model, which is not in the thesis. The values are from the pooled moves of its three development data
# sets.
EXTENDED_PARAMETERS = {
    "pruning_threshold": 0.6,
    "stop_probability": 0.006,
    "drop_rate": 0.25,
    "lapse_rate": 0.028,
    "passive_scale": 0.36,
    "w_center": 0.34,
    "w_connected": 1.44,
    "w_unconnected": 1.38,
    "w_three": 6.1,
    "w_four": 30,
    "opponent_scale": 1,
    "w_near_own": 0.3,
    "w_near_opponent": 0.3,
    "w_block": 1.1,
    "w_edge": -0.1,
    "w_early_center": 0.55,
    "w_early_corner": 0.1,
    "w_early_left": 0.4,
}

# The values of the next two are rounded from population means over four development data sets.
INTERMITTENT_PARAMETERS = {
    "pruning_threshold": 7,
    "stop_probability": 0.002,
    "drop_rate": 0.38,
    "lapse_rate": 0.012,
    "passive_scale": 0.32,
    "w_center": 0.7,
    "w_connected": 2.4,
    "w_unconnected": 2,
    "w_three": 9.5,
    "w_four": 28,
    "search_probability": 0.4,
}
INTERMITTENT_EXTENDED_PARAMETERS = {
    "pruning_threshold": 7,
    "stop_probability": 0.002,
    "drop_rate": 0.34,
    "lapse_rate": 0.012,
    "passive_scale": 0.45,
    "w_center": 0.37,
    "w_connected": 1.7,
    "w_unconnected": 1.75,
    "w_three": 8.7,
    "w_four": 55,
    "opponent_scale": 1.65,
    "w_near_own": 0.55,
    "w_near_opponent": 0.45,
    "w_block": 2,
    "w_edge": -0.1,
    "w_early_center": 0.3,
    "w_early_corner": -2.4,
    "w_early_left": 0.25,
    "search_probability": 0.35,
    "attention_decay": 0.19,
    "w_opening_edge": -0.4,
    "w_opening_near_own": 0.45,
}

# From `fourinarow build weights`, scaled to the default `w_three`. `w_four` cannot be estimated, because no board in
# play contains a four.
_OPTIMAL_WEIGHTS = {"w_center": 0.557, "w_connected": 0.690, "w_unconnected": 0.856, "w_three": 3.2, "w_four": 15.0}


def make_optimally_weighted(weight_scale: float = 1.0, **parameters: Any) -> Cognitive:
    """Make the variant whose weights best predict the game-theoretic values.

    Args:
        weight_scale: The factor on those weights.
        **parameters: Any other parameters of `Variant`.

    Returns:
        The main model, or a `Variant` if `parameters` requires one.

    Raises:
        InputError: A parameter is unknown, out of range, or one of the fixed weights.
    """
    scale = validate_number("weight_scale", weight_scale, 0, 100)
    free_names = [name for name in vars(Variant()) if name not in _OPTIMAL_WEIGHTS]
    validate_choices("optimal_weights parameter", parameters, free_names)
    weights = {name: scale * weight for name, weight in _OPTIMAL_WEIGHTS.items()}
    return make_cognitive(**weights, **parameters)

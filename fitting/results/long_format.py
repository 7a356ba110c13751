"""The line of 58 numbers that the authors' program reads.

It has seven search parameters and then three blocks of 17 features: the active player's weights, the passive player's
weights and the drop rates. A block has four patterns in each of four orientations, then the triangle.
"""

from collections.abc import Mapping

import numpy as np

from agents.heuristic.evaluation import FEATURE_PATTERNS
from fourinarow_env.runtime.array_types import Floats

LONG_COLUMN_COUNT = 58
SEARCH_COLUMNS = (  # the first columns of a 58-column file
    "stopping_threshold",
    "pruning_threshold",
    "stop_probability",
    "lapse_rate",
    "opponent_scale",
    "exploration",
    "w_center",
)
_WEIGHT_NAMES = [f"w_{pattern}" for pattern in FEATURE_PATTERNS]
_ORIENTATIONS = ("horizontal", "vertical", "diagonal", "diagonal")
_TRIANGLE_INDEX = 16  # within a block of features
_DISABLED_STOPPING_THRESHOLD = 10_000  # what a file has if its model has no stopping rule
_WEIGHT_COLUMNS = slice(len(SEARCH_COLUMNS), -(_TRIANGLE_INDEX + 1))
_RELATIVE_TOLERANCE = 1e-3  # for files with five significant digits
_FIXED_DECIMAL_COUNTS = (3, 4, 5)  # of files in fixed-point notation
_MIN_ROUNDING_STEP = 1e-6


def _estimate_scales(scaled_weights: Floats, base_weights: Floats) -> Floats:
    """Return each row's least-squares factor from `base_weights` to `scaled_weights`, or 1 if the base is all 0."""
    squared_norms = (base_weights**2).sum(axis=1)
    dot_products = (scaled_weights * base_weights).sum(axis=1)
    return np.divide(dot_products, squared_norms, out=np.ones(len(squared_norms)), where=squared_norms > 0)


def decode_long_format(matrix: Floats) -> dict[str, Floats]:
    """Return the smallest set of parameters that describes `[N, 58]` `matrix`. All lines get the same variant."""
    search = dict(zip(SEARCH_COLUMNS, matrix.T, strict=False))
    active_weights, passive_weights, drop_rates = np.split(matrix[:, len(SEARCH_COLUMNS) :], 3, axis=1)
    horizontal, vertical, diagonal, _ = np.split(active_weights[:, :_TRIANGLE_INDEX], len(_ORIENTATIONS), axis=1)
    base_drop_rate = drop_rates[:, 0]
    values = {
        "pruning_threshold": search["pruning_threshold"],
        "stop_probability": search["stop_probability"],
        "drop_rate": base_drop_rate,
        "lapse_rate": search["lapse_rate"],
        "passive_scale": _estimate_scales(passive_weights, active_weights),
        "w_center": search["w_center"],
        **dict(zip(_WEIGHT_NAMES, horizontal.T, strict=True)),
    }

    def add_extension(columns: dict[str, Floats], neutral_value: Floats | float) -> None:
        if any((column != neutral_value).any() for column in columns.values()):
            values.update(columns)

    stopping_thresholds = np.minimum(search["stopping_threshold"], _DISABLED_STOPPING_THRESHOLD)
    add_extension({"stopping_threshold": stopping_thresholds}, _DISABLED_STOPPING_THRESHOLD)
    add_extension({"opponent_scale": search["opponent_scale"]}, 1)
    vertical_scales = _estimate_scales(vertical, horizontal)
    diagonal_scales = _estimate_scales(diagonal, horizontal)
    add_extension({"vertical_scale": vertical_scales, "diagonal_scale": diagonal_scales}, 1)
    add_extension({"w_triangle": active_weights[:, _TRIANGLE_INDEX]}, 0)
    pattern_count = len(FEATURE_PATTERNS)
    orientation_rates = {
        f"drop_{name}": drop_rates[:, pattern_count * index] for index, name in enumerate(_ORIENTATIONS)
    }
    add_extension(orientation_rates, base_drop_rate)
    pattern_rates = {f"drop_{name}": drop_rates[:, index] for index, name in enumerate(FEATURE_PATTERNS)}
    add_extension(pattern_rates, base_drop_rate)
    if "w_triangle" in values:
        values["drop_rate"] = drop_rates[:, _TRIANGLE_INDEX]
    elif "drop_vertical" in values or "drop_four" in values:
        del values["drop_rate"]
    return values


def find_mismatched_column(line: Floats, values: Mapping[str, float]) -> int | None:
    """Return the first index at which `[58]` `line` differs from the encoding of `values` by more than rounding."""
    # A weight is a product of rounded numbers, so the scales multiply its rounding error.
    orientation_scale = max(abs(values.get(f"{name}_scale", 1)) for name in _ORIENTATIONS)
    error_factor = orientation_scale * (1 + abs(values["passive_scale"]))
    tolerances = np.full(LONG_COLUMN_COUNT, _MIN_ROUNDING_STEP)
    tolerances[_WEIGHT_COLUMNS] = error_factor * _infer_rounding_step(line)
    is_mismatch = ~np.isclose(encode_long_format(values), line, rtol=_RELATIVE_TOLERANCE, atol=tolerances)
    is_mismatch[SEARCH_COLUMNS.index("stopping_threshold")] = False  # any large threshold disables the rule
    is_mismatch[SEARCH_COLUMNS.index("exploration")] = False  # only MCTS uses it
    if "w_triangle" not in values:
        is_mismatch[-1] = False  # the drop rate of the triangle
    return int(is_mismatch.argmax()) if is_mismatch.any() else None


def _infer_rounding_step(line: Floats) -> float:
    for decimal_count in _FIXED_DECIMAL_COUNTS:
        if np.allclose(line.round(decimal_count), line, rtol=0, atol=1e-10):
            return 10.0**-decimal_count
    return _MIN_ROUNDING_STEP


def encode_long_format(values: Mapping[str, float]) -> list[float]:
    """Return the 58 numbers that represent one fit's parameter `values`."""
    defaults = {"stopping_threshold": _DISABLED_STOPPING_THRESHOLD, "opponent_scale": 1, "exploration": 1}
    search_values = {**defaults, **values}
    base_drop_rate = values.get("drop_rate", 0)
    active_weights = []
    drop_rates = []
    for orientation in _ORIENTATIONS:
        for pattern in FEATURE_PATTERNS:
            active_weights.append(values[f"w_{pattern}"] * values.get(f"{orientation}_scale", 1))
            pattern_drop_rate = values.get(f"drop_{pattern}", base_drop_rate)
            drop_rates.append(values.get(f"drop_{orientation}", pattern_drop_rate))
    active_weights.append(values.get("w_triangle", 0))
    drop_rates.append(base_drop_rate)
    passive_weights = [values["passive_scale"] * weight for weight in active_weights]
    return [*(search_values[name] for name in SEARCH_COLUMNS), *active_weights, *passive_weights, *drop_rates]

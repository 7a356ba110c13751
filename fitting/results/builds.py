"""The builds of the authors' program, which give the same stored numbers different meanings."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from agents.cognitive.presets import VARIANTS
from fitting.results.long_format import LONG_COLUMN_COUNT, encode_long_format
from fitting.storage.tables import Table
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Floats

MIXED_MODEL_NAME = "variant"  # for a file that combines several of the thesis's variants

# The parameter in each column of a 10-column file. The authors' program defines this order, so it must not change.
SHORT_FORMAT_COLUMNS = (
    "pruning_threshold",
    "stop_probability",
    "drop_rate",
    "lapse_rate",
    "passive_scale",
    "w_center",
    "w_connected",
    "w_unconnected",
    "w_three",
    "w_four",
)
# Other builds of the authors' program store another parameter in one column: build -> (column, parameter).
_REINTERPRETED_COLUMNS = {
    "fixed_iterations": ("stop_probability", "iterations"),
    "fixed_depth": ("stop_probability", "depth"),
    "fixed_branching": ("pruning_threshold", "branching"),
    "tile_dropping": ("drop_rate", "tile_drop_rate"),
}
BUILDS = ("main", *_REINTERPRETED_COLUMNS, "no_value_noise")
_EXTENSIONS = (  # the variants that can be detected from 58 columns
    "orientation_weights",
    "orientation_dropping",
    "type_dropping",
    "opponent_scaling",
    "triangle",
    "stopping_rule",
)
_MIN_INVERSE_ITERATIONS = 1e-12


def make_unknown_build_error(path: Path) -> InputError:
    """Return the error for the file `path`, whose numbers cannot be interpreted without one of `BUILDS`."""
    return InputError(
        f"{path} does not specify which program wrote it, so pass --model (as an agent, FILE:model=NAME):\n"
        "  main: the thesis's program, basvanopheusden/fourinarow before 2022-01-24, "
        "or WeiJiMaLab/ninarow since 2026-01-16\n"
        "  fixed_iterations: basvanopheusden/fourinarow since 2022-01-24, or WeiJiMaLab/ninarow before 2026-01-16\n"
        f"  {', '.join(BUILDS[2:])}: those builds of the thesis's program"
    )


def infer_model_name(build: str, values: Mapping[str, Floats]) -> str:
    """Return the name of the model that combines `build` with the extensions whose parameters are in `values`."""
    variant_names = [name for name in _EXTENSIONS if VARIANTS[name].keys() <= values.keys()]
    if build != "main":
        variant_names.append(build)
    if len(variant_names) > 1:
        return MIXED_MODEL_NAME
    return variant_names[0] if variant_names else "main"


def apply_build(table: Table, build: str, stored_values: Mapping[str, Floats]) -> dict[str, Floats]:
    """Return the parameters that `build` derives from `stored_values`, and reject invalid rows in `table`."""
    values = dict(stored_values)
    if build in _REINTERPRETED_COLUMNS:
        column, parameter = _REINTERPRETED_COLUMNS[build]
        if column in values and parameter not in values:
            values[parameter] = values.pop(column)
            if parameter == "iterations":
                values[parameter] = invert_iterations(table, values[parameter]) + 1
    for name, fixed_value in VARIANTS.get(build, {}).items():
        if fixed_value == 0:
            values[name] = np.zeros(len(table.lines))
    return values


def invert_iterations(table: Table, inverses: Floats) -> Floats:
    """Return `floor(1 / inverses)`, and reject the rows of `table` whose value in `inverses` is not positive."""
    is_valid = inverses > _MIN_INVERSE_ITERATIONS
    table.reject_rows(~is_valid, lambda row: f"the stopping probability must be above 0, not {inverses[row]:g}")
    return np.floor(1 / np.where(is_valid, inverses, 1))


def encode_parameters(model_name: str, values: Mapping[str, float], column_count: int) -> list[float]:
    """Encode one fit as a line for the build of the authors' program that implements its model.

    Args:
        model_name: The model's name, for the error message.
        values: The fit's parameters, by name.
        column_count: 10 or 58.

    Returns:
        `column_count` numbers.

    Raises:
        InputError: The format cannot represent the parameters.
    """
    values = dict(values)
    if "iterations" in values:
        # The program runs floor(1 / p) + 1 iterations. The midpoint of that interval is robust to rounding.
        values["iterations"] = 1 / (round(values["iterations"]) - 0.5)
    for column, parameter in _REINTERPRETED_COLUMNS.values():
        if parameter in values:
            values[column] = values.pop(parameter)
    required_names = set(SHORT_FORMAT_COLUMNS)
    allowed_names = {*SHORT_FORMAT_COLUMNS, "noise_sd"}
    if column_count == LONG_COLUMN_COUNT:
        required_names.remove("drop_rate")
        allowed_names.update(name for extension in _EXTENSIONS for name in VARIANTS[extension])
    if not required_names <= values.keys() <= allowed_names:
        raise InputError(f"{column_count} numbers cannot represent the model {model_name}")
    if column_count == LONG_COLUMN_COUNT:
        return encode_long_format(values)
    return [values[name] for name in SHORT_FORMAT_COLUMNS]

"""The cognitive model with modified rules. `presets.py` has the parameters of the named variants."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from agents.cognitive.features import Feature, fill_shapes, make_triangle_feature, validate_features
from agents.cognitive.kernel.settings import VARIATION_DTYPE, Variation
from agents.cognitive.kernel.square_biases import SQUARE_BIAS_NAMES, fill_square_biases
from agents.cognitive.kernel.stages import (
    OPENING,
    OPENING_PARAMETER_TARGETS,
    STAGE_COUNT,
    STAGE_PARAMETER_NAMES,
    get_stage_overrides,
)
from agents.cognitive.kernel.workspace import Tables, estimate_search_seconds
from agents.cognitive.policy import MAIN_MODEL_RANGES, Cognitive
from agents.heuristic.evaluation import FEATURE_PATTERNS
from agents.heuristic.noise import to_drop_threshold
from agents.heuristic.parameters import WEIGHT_RANGE, Ranges, validate_parameters
from fourinarow_env.rules import COLUMN_COUNT, LINES, SQUARE_COUNT
from fourinarow_env.runtime.array_types import Records
from fourinarow_env.runtime.errors import InputError

_MIN_NOISE_SD = 0.003  # breaks ties at random; about ten times the resolution of a candidate
_EFFECTIVE_BRANCHING_FACTOR = 5  # for the estimate of a fixed-depth search's duration

_LINE_STRIDES = LINES[:, 1] - LINES[:, 0]
_LINES_BY_ORIENTATION = {
    "horizontal": _LINE_STRIDES == 1,
    "vertical": _LINE_STRIDES == COLUMN_COUNT,
    "diagonal": abs(_LINE_STRIDES - COLUMN_COUNT) == 1,
}
ORIENTATION_DROP_NAMES = tuple(f"drop_{orientation}" for orientation in _LINES_BY_ORIENTATION)
KIND_DROP_NAMES = tuple(f"drop_{kind}" for kind in FEATURE_PATTERNS)

_MAIN_PARAMETER_NAMES = frozenset(vars(Cognitive()))
_OPTIONAL_RANGES: Ranges = {
    "iterations": (1, 1e5),
    "depth": (0, 10),  # a move can then take seconds
    "branching": (1, SQUARE_COUNT),
    "stopping_threshold": (1, 1e9),
    "search_probability": (0, 1),
    "attention_decay": (-1, 1),
    "noise_sd": (0, 1000),
    **dict.fromkeys(("opponent_scale", "vertical_scale", "diagonal_scale"), (0, 1000)),
    **dict.fromkeys(("tile_drop_rate", *ORIENTATION_DROP_NAMES, *KIND_DROP_NAMES), (0, 1)),
    **dict.fromkeys(("w_triangle", *SQUARE_BIAS_NAMES, *OPENING_PARAMETER_TARGETS), WEIGHT_RANGE),
}
_VARIANT_RANGES: Ranges = {**MAIN_MODEL_RANGES, **_OPTIONAL_RANGES}
_MUTUALLY_EXCLUSIVE_GROUPS = (
    (("depth",), ("iterations", "stopping_threshold", "tile_drop_rate")),
    (ORIENTATION_DROP_NAMES, KIND_DROP_NAMES),
    (("attention_decay",), (*ORIENTATION_DROP_NAMES, *KIND_DROP_NAMES, "w_triangle", "features")),
)
# The parameters that need a `Variation` record, because the main model's `Settings` cannot express them.
_VARIATION_NAMES = (
    "depth",
    "branching",
    "stopping_threshold",
    "noise_sd",
    "tile_drop_rate",
    "opponent_scale",
    "search_probability",
    *SQUARE_BIAS_NAMES,
    *STAGE_PARAMETER_NAMES,
)


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Variant(Cognitive):
    """The cognitive model with optional parameters, each of which changes one rule unless it is None.

    A fractional count is rounded stochastically. The weights from `w_near_own` to `w_early_left` are square biases,
    which are independent of line features. The `w_early_` biases are divided by 1 + the number of stones.
    A game has three stages: the opening, with up to 3 stones on the board; the middle game, with up to 9; and the rest.

    Attributes:
        iterations: A fixed number of iterations, which replaces `stop_probability`.
        depth: The depth to which every unpruned move is searched, which replaces best-first search.
        branching: The number of moves retained at each node, which replaces `pruning_threshold`.
        stopping_threshold: The search stops once the best move has been unchanged for this many iterations.
        noise_sd: The standard deviation of the value noise.
        tile_drop_rate: The probability that an expansion omits each move.
        opponent_scale: The weight of the opponent's features relative to the root player's.
        vertical_scale: The factor on the weights of vertical features.
        diagonal_scale: The factor on the weights of diagonal features.
        drop_horizontal: Replaces `drop_rate` for horizontal features.
        drop_vertical: Replaces `drop_rate` for vertical features.
        drop_diagonal: Replaces `drop_rate` for diagonal features.
        drop_connected: Replaces `drop_rate` for connected twos.
        drop_unconnected: Replaces `drop_rate` for unconnected twos.
        drop_three: Replaces `drop_rate` for threes.
        drop_four: Replaces `drop_rate` for fours.
        w_triangle: The weight of the triangle feature.
        w_near_own: The bias for a square adjacent to a stone of the root player.
        w_near_opponent: The bias for a square adjacent to a stone of the opponent.
        w_block: The bias for a square on which the opponent would win.
        w_edge: The bias for each edge of the board that a square lies on.
        w_early_center: The opening bias for proximity to the centre.
        w_early_corner: The opening bias for a corner.
        w_early_left: The opening bias for the left side.
        search_probability: The probability that a move is searched. Otherwise only the root is expanded.
        attention_decay: The increase of the drop rate from one stage to the next. `drop_rate` is the middle game's.
        w_opening_edge: Replaces `w_edge` in the opening.
        w_opening_near_own: Replaces `w_near_own` in the opening.
        features: Additional features of arbitrary shape.

    Raises:
        InputError: A parameter is out of range, or two parameters are mutually exclusive.
    """

    iterations: float | None = None
    depth: float | None = None
    branching: float | None = None
    stopping_threshold: float | None = None
    noise_sd: float | None = None
    tile_drop_rate: float | None = None
    opponent_scale: float | None = None
    vertical_scale: float | None = None
    diagonal_scale: float | None = None
    drop_horizontal: float | None = None
    drop_vertical: float | None = None
    drop_diagonal: float | None = None
    drop_connected: float | None = None
    drop_unconnected: float | None = None
    drop_three: float | None = None
    drop_four: float | None = None
    w_triangle: float | None = None
    w_near_own: float | None = None
    w_near_opponent: float | None = None
    w_block: float | None = None
    w_edge: float | None = None
    w_early_center: float | None = None
    w_early_corner: float | None = None
    w_early_left: float | None = None
    search_probability: float | None = None
    attention_decay: float | None = None
    w_opening_edge: float | None = None
    w_opening_near_own: float | None = None
    features: Sequence[Feature] = ()

    def __post_init__(self) -> None:
        validate_parameters(self, _VARIANT_RANGES, optional_names=_OPTIONAL_RANGES)
        features = self.features if isinstance(self.features, list | tuple) else [self.features]
        object.__setattr__(self, "features", tuple(features))
        validate_features(self._all_features)
        parameters = self.specified_parameters
        for first_group, second_group in _MUTUALLY_EXCLUSIVE_GROUPS:
            first_names = [name for name in first_group if name in parameters]
            second_names = [name for name in second_group if name in parameters]
            if first_names and second_names:
                raise InputError(f"set either {first_names[0]} or {second_names[0]}, not both")

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.specified_parameters.items())
        return f"Variant({arguments})"

    @property
    def specified_parameters(self) -> dict[str, Any]:
        """The parameters that are set, by name, including those of the main model."""
        parameters = {**vars(self), "features": self.features or None}
        return {name: value for name, value in parameters.items() if value is not None}

    @property
    def symmetric(self) -> bool:  # type: ignore[override]
        """Whether the policy is invariant under rotation of the board by 180 degrees."""
        return not self.w_early_left and all(feature.symmetric for feature in self._all_features)

    @property
    def _all_features(self) -> tuple[Feature, ...]:
        if self.w_triangle is None:
            return tuple(self.features)
        return (*self.features, make_triangle_feature(self.w_triangle))

    def build_tables(self) -> Tables:
        """Convert the parameters to the kernel's format, in newly allocated arrays."""
        settings = super().build_tables().settings
        parameters = self.specified_parameters
        heuristic = settings["heuristic"][0]
        for orientation, line_mask in _LINES_BY_ORIENTATION.items():
            heuristic["weights"][line_mask] *= parameters.get(f"{orientation}_scale", 1)
            drop_rate = parameters.get(f"drop_{orientation}", self.drop_rate)
            heuristic["drop_thresholds"][line_mask] = to_drop_threshold(drop_rate)
        for kind, patterns in FEATURE_PATTERNS.items():
            if f"drop_{kind}" in parameters:
                heuristic["drop_thresholds"][:, patterns] = to_drop_threshold(parameters[f"drop_{kind}"])

        if self.depth is None:
            settings["iterations"] = parameters.get("iterations", 0)
            expected_iterations = parameters.get("iterations", 1 / self.stop_probability)
        else:
            settings["iterations"] = 1  # fixed-depth search ignores the budget, so it must not enlarge the workspace
            expected_iterations = _EFFECTIVE_BRANCHING_FACTOR**self.depth
        has_variation = bool(self._all_features) or any(name in parameters for name in _VARIATION_NAMES)
        variation = self._build_variation() if has_variation else None
        if has_variation:
            settings = self._build_stage_settings(settings)
        expected_iterations *= parameters.get("search_probability", 1)
        return Tables(settings, variation, estimate_search_seconds(expected_iterations))

    def _build_stage_settings(self, settings: Records) -> Records:
        """Return a copy of `[1]` `settings` for each stage, with that stage's drop rate."""
        stage_settings = settings.repeat(STAGE_COUNT)
        if self.attention_decay is not None:
            for stage in range(STAGE_COUNT):
                drop_rate = get_stage_overrides(self.specified_parameters, stage)["drop_rate"]
                stage_settings["heuristic"]["drop_thresholds"][stage] = to_drop_threshold(drop_rate)
        return stage_settings

    def _build_variation(self) -> Variation:
        variation = np.zeros(1, VARIATION_DTYPE)[0]
        parameters = self.specified_parameters
        fill_shapes(variation["shapes"], self._all_features, self.drop_rate)
        fill_square_biases(variation["square_biases"], parameters)
        fill_square_biases(variation["opening_square_biases"], parameters | get_stage_overrides(parameters, OPENING))
        variation["search_probability"] = parameters.get("search_probability", 1)
        opponent_scale = parameters.get("opponent_scale", 1)
        variation["side_scales"] = [2 / (1 + opponent_scale), 2 * opponent_scale / (1 + opponent_scale)]  # mean 1
        variation["noise_sd"] = max(parameters.get("noise_sd", 1), _MIN_NOISE_SD)
        variation["tile_drop_threshold"] = to_drop_threshold(parameters.get("tile_drop_rate", 0))
        for name in ("depth", "branching", "stopping_threshold"):
            if name in parameters:
                variation[name] = max(parameters[name], 1)
        return variation


@functools.wraps(Variant, assigned=(), updated=())  # so that `inspect.signature` lists the parameters
def make_cognitive(**parameters: Any) -> Cognitive:
    """Make the main model, or a `Variant` if `parameters` includes any that the main model lacks."""
    model_class = Cognitive if parameters.keys() <= _MAIN_PARAMETER_NAMES else Variant
    return model_class(**parameters)

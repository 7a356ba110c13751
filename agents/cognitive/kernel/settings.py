"""The inputs of the search kernel: a model's parameters as records, and the caller's query.

All parameters are data, so no parameter set triggers a recompilation. `variation` is None for the main model and for
variants that only fill `Settings` differently. numba compiles that case separately and removes the branches that test
for it, so the other variants add no cost to it. With a `variation`, there is a `Settings` record for each stage.
"""

from typing import Annotated, NamedTuple

import numpy as np

from agents.cognitive.kernel.shapes import Shapes
from agents.cognitive.kernel.square_biases import SquareBiases
from agents.heuristic.evaluation import Heuristic
from fourinarow_env.runtime.array_types import Float32s
from fourinarow_env.runtime.records import make_record_dtype

UNRESTRICTED = 0  # the value of `Query.root_squares` that allows every move
UNUSED = np.empty(0, np.int64)  # the value of an optional per-row kernel argument that is omitted


class Settings:
    """The parameters of the main model."""

    heuristic: Heuristic
    pruning_threshold: Annotated[float, np.float32]
    stop_probability: Annotated[float, np.float64]
    lapse_rate: Annotated[float, np.float64]
    iterations: Annotated[float, np.float64]  # 0 to use `stop_probability`


class Variation:
    """The parameters of `Variant` that `Settings` cannot express."""

    shapes: Shapes
    square_biases: SquareBiases
    opening_square_biases: SquareBiases  # replace those in the opening
    side_scales: Annotated[Float32s, np.float32, 2]  # of the root player's features and the opponent's
    noise_sd: Annotated[float, np.float32]
    tile_drop_threshold: Annotated[int, np.uint32]  # drop rate * 2**31
    branching: Annotated[float, np.float64]  # 0 disables this rule and the next two
    depth: Annotated[float, np.float64]
    stopping_threshold: Annotated[float, np.float64]
    search_probability: Annotated[float, np.float64]


SETTINGS_DTYPE = make_record_dtype(Settings)
VARIATION_DTYPE = make_record_dtype(Variation)


class Query(NamedTuple):
    """What the caller requires of one search.

    Attributes:
        is_full_search: Whether to search even if pruning at the root already determines the result.
        target_move: A square, if the caller only tests whether the move equals it, and otherwise NO_MOVE.
        root_squares: A bitboard of the root's only children, which are then never pruned, or UNRESTRICTED.
    """

    is_full_search: bool
    target_move: int
    root_squares: int

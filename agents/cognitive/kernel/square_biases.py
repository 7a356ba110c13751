"""Biases towards squares, independent of line features. They are computed at the root and constant during a search."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np

from agents.heuristic.evaluation import CENTRE_VALUES, Position, Slots
from fourinarow_env.rules import BLACK, COLUMN_COUNT, ROW_COUNT, SQUARE_COLUMNS, SQUARE_COUNT, SQUARE_ROWS, WHITE
from fourinarow_env.runtime.array_types import Float32s
from fourinarow_env.runtime.jit import inlined

_EDGE_COUNTS = np.isin(SQUARE_ROWS, (0, ROW_COUNT - 1)).astype(int) + np.isin(SQUARE_COLUMNS, (0, COLUMN_COUNT - 1))
_IS_ADJACENT = np.maximum(abs(SQUARE_ROWS[:, None] - SQUARE_ROWS), abs(SQUARE_COLUMNS[:, None] - SQUARE_COLUMNS)) == 1
_NEIGHBOUR_MASKS = _IS_ADJACENT @ (1 << np.arange(SQUARE_COUNT))

_OPENING_FEATURES = {
    "w_early_center": CENTRE_VALUES,
    "w_early_corner": _EDGE_COUNTS == 2,
    "w_early_left": 1 - SQUARE_COLUMNS / (COLUMN_COUNT // 2),
}
_STONE_DEPENDENT_NAMES = ("w_near_own", "w_near_opponent", "w_block")
SQUARE_BIAS_NAMES = (*_STONE_DEPENDENT_NAMES, "w_edge", *_OPENING_FEATURES)


class SquareBiases:
    """The bias parameters, tabulated by square where they do not depend on the stones."""

    constant_biases: Annotated[Float32s, np.float32, SQUARE_COUNT]
    opening_biases: Annotated[Float32s, np.float32, SQUARE_COUNT]  # divided by 1 + the number of stones
    w_near_own: Annotated[float, np.float32]
    w_near_opponent: Annotated[float, np.float32]
    w_block: Annotated[float, np.float32]


def fill_square_biases(biases: np.void, parameters: Mapping[str, float]) -> None:
    """Write `parameters` to `biases`, which is a `SquareBiases` record. A missing weight is 0."""
    biases["constant_biases"] = parameters.get("w_edge", 0) * _EDGE_COUNTS
    biases["opening_biases"] = sum(parameters.get(name, 0) * values for name, values in _OPENING_FEATURES.items())
    for name in _STONE_DEPENDENT_NAMES:
        biases[name] = parameters.get(name, 0)


@inlined
def add_square_biases(root: Position, root_player: int, biases: SquareBiases, slots: Slots) -> None:
    """Add the `biases` of `root_player` to the gains of `root`. Like the centre value, they apply to both colours."""
    decay = np.float32(1 / (1 + SQUARE_COUNT - slots.empty_count))
    for slot in range(slots.empty_count):
        square = slots.squares[slot]
        bias = biases.constant_biases[square] + decay * biases.opening_biases[square]
        bias += biases.w_near_own * (_NEIGHBOUR_MASKS[square] & root.stones[root_player] != 0)
        bias += biases.w_near_opponent * (_NEIGHBOUR_MASKS[square] & root.stones[root_player ^ 1] != 0)
        bias += biases.w_block * (root.threats[root_player ^ 1] >> square & 1)
        root.gains[BLACK, slot] += bias
        root.gains[WHITE, slot] += bias

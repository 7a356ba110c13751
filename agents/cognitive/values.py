"""The heuristic value of whole boards, without noise or feature dropping."""

from typing import cast

import numpy as np

from agents.cognitive.kernel.expansion import initialise_root
from agents.cognitive.kernel.settings import Variation
from agents.cognitive.kernel.workspace import workspace
from agents.cognitive.policy import Cognitive
from fourinarow_env.rules.legality import validate_boards
from fourinarow_env.runtime.array_types import Boards, BoardsLike, Floats, Records
from fourinarow_env.runtime.jit import kernel

_VALUE_SCALE = 20  # from the thesis; this value normalises to tanh(1) = 0.76


def compute_heuristic_values(model: Cognitive, boards: BoardsLike) -> Floats:
    """Evaluate a model's heuristic H, with every feature included.

    Args:
        model: The cognitive model or a variant.
        boards: `[N, 2]` bitboards, or a list of `Board`.

    Returns:
        `[N]` values for the player to move.

    Raises:
        InputError: `boards` is invalid.
    """
    boards = validate_boards(boards)
    settings, variation, _ = model.build_tables()  # not the cached tables, because they are modified
    settings["heuristic"]["drop_thresholds"] = 0
    if variation is not None:
        cast(np.void, variation)["shapes"]["drop_rates"] = 0
    values = np.empty(len(boards))
    _evaluate_boards(settings, variation, boards, values, workspace.buffers.weights, workspace.buffers.expansions)
    return values


def normalise_values(values: Floats) -> Floats:
    """Map heuristic `values` to the scale of game outcomes, from -1 for a certain loss to 1 for a certain win."""
    return np.tanh(values / _VALUE_SCALE)


@kernel
def _evaluate_boards(
    settings_array: Records,
    variation: Variation | None,
    boards: Boards,
    values: Floats,
    weights_array: Records,
    expansions: Records,
) -> None:
    """Compute H for each board.

    Args:
        settings_array: The `Settings` records, as in `Tables`, with drop rates of 0.
        variation: The variant's additional parameters, or None.
        boards: `[N, 2]` bitboards.
        values: `[N]` output buffer.
        weights_array: `[1]` scratch `SearchWeights` record.
        expansions: Scratch `Expansion` records, of which the first is overwritten.
    """
    key = np.uint64(0)  # irrelevant, because nothing is dropped
    for row in range(len(boards)):
        black = boards[row, 0]
        white = boards[row, 1]
        values[row] = initialise_root(expansions[0], black, white, key, settings_array[0], variation, weights_array[0])

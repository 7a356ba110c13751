"""The features of the cognitive model's heuristic on given boards, as targets for probing a network."""

from typing import TYPE_CHECKING

import numpy as np

from agents.heuristic.evaluation import CENTRE_VALUES, FEATURE_PATTERNS
from fourinarow_env.observations import encode_boards
from fourinarow_env.rules import LINE_LENGTH, LINES, SQUARE_COUNT
from fourinarow_env.rules.legality import validate_boards
from fourinarow_env.runtime.array_types import BoardsLike

if TYPE_CHECKING:
    import pandas as pd


def count_features(boards: BoardsLike) -> pd.DataFrame:
    """Count the features that each player holds.

    Args:
        boards: `[N, 2]` bitboards, or a list of `Board`.

    Returns:
        One row per board. The columns are `mover_` and `opponent_`, followed by `connected`, `unconnected` or `three`
        for a count, or by `center` for the sum of the stones' inverse distances from the centre.

    Raises:
        InputError: `boards` is invalid.
    """
    import pandas as pd  # slow to import

    stones = encode_boards(validate_boards(boards)).reshape(-1, SQUARE_COUNT, 2).transpose(2, 0, 1)
    patterns = stones[..., LINES] @ (1 << np.arange(LINE_LENGTH, dtype=np.int8))  # [2, N, 45]
    columns = {}
    for index, player in enumerate(("mover", "opponent")):
        columns[f"{player}_center"] = stones[index] @ CENTRE_VALUES
        is_unblocked = patterns[1 - index] == 0
        for kind in ("connected", "unconnected", "three"):  # a board with a four is terminal
            columns[f"{player}_{kind}"] = (np.isin(patterns[index], FEATURE_PATTERNS[kind]) & is_unblocked).sum(axis=1)
    return pd.DataFrame(columns)

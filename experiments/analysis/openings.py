"""The first move of a game, which the model predicts worst (section 2.16 of the thesis)."""

import numpy as np
import pandas as pd

from experiments.analysis.fitted_study import Study
from fourinarow_env.rules import COLUMN_COUNT, ROW_COUNT, SQUARE_COLUMNS, SQUARE_COUNT, SQUARE_ROWS

_IS_ON_SHORT_EDGE = np.isin(SQUARE_COLUMNS, [0, COLUMN_COUNT - 1])
_IS_ON_LONG_EDGE = np.isin(SQUARE_ROWS, [0, ROW_COUNT - 1])


def opening_maps(study: Study) -> pd.DataFrame:
    """Compute the distribution of the first move of a game, for each participant and for their model.

    Args:
        study: The moves and their fits.

    Returns:
        One column per square, and one row per `mover` ("people" or "model") and `participant`.
    """
    first_move_rows = np.flatnonzero(~study.trials.boards.any(axis=1))
    probabilities_by_mover = {
        "people": np.eye(SQUARE_COUNT)[study.trials.moves[first_move_rows]],
        "model": study.probabilities[first_move_rows],
    }
    participants = pd.Index(study.trials.participants[first_move_rows], name="participant")
    maps_by_mover = {
        mover: pd.DataFrame(probabilities, participants).groupby(level=0).mean()
        for mover, probabilities in probabilities_by_mover.items()
    }
    return pd.concat(maps_by_mover, names=["mover"])


def opening_habits(study: Study) -> pd.DataFrame:
    """Summarise each distribution of `opening_maps`.

    Args:
        study: The moves and their fits.

    Returns:
        One row per `mover` and `participant`, with the fractions of games that start in a `corner` and elsewhere on
        a short `edge`, and the mean `column`, counted from 1. `column` is NaN if the boards' orientation is unknown.
    """
    maps = opening_maps(study)
    square_features = {
        "corner": _IS_ON_SHORT_EDGE & _IS_ON_LONG_EDGE,
        "edge": _IS_ON_SHORT_EDGE & ~_IS_ON_LONG_EDGE,
        "column": SQUARE_COLUMNS + 1.0,
    }
    if not study.trials.is_oriented:  # a rotation by 180 degrees swaps left and right
        square_features["column"] = np.full(SQUARE_COUNT, np.nan)
    feature_means = {name: maps.to_numpy() @ feature for name, feature in square_features.items()}
    return pd.DataFrame(feature_means, maps.index).reset_index()

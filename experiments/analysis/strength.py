"""Playing strength, and its prediction from the metrics (thesis, sections 3.5 and 3.6)."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

import fitting
from experiments.ratings import rate
from experiments.statistics import UNIT_COLUMNS
from fitting.data import Dataset, Sources, make_finished_games_frame
from fourinarow_env import InputError
from fourinarow_env.runtime.errors import validate_choices

_DEFAULT_MEDIATORS = ("tree_size", "drop_rate", "heuristic_quality")


def rate_participants(file: Sources | Dataset | fitting.Trials) -> pd.DataFrame:
    """Estimate the Elo rating of each participant in each condition.

    A computer opponent is treated as the same player in every condition.

    Args:
        file: Games with the moves of both players.

    Returns:
        One row per participant and condition: `elo`, its interval from `low` to `high`, the number of `games`, and
        the `group`. Ratings are comparable only within a group.

    Raises:
        InputError: `file` is invalid, or has no finished game with two named players.
    """
    dataset = _load_dataset(file)
    is_human = ~dataset.is_computer_move
    movers = pd.DataFrame(
        {
            "participant": dataset.moves.participants,
            "condition": np.where(is_human, dataset.moves.conditions, ""),
            "is_human": is_human,
        }
    )
    movers["agent"] = movers.groupby([*UNIT_COLUMNS, "is_human"]).ngroup().astype(str)
    moves_by_agent = dataclasses.replace(dataset.moves, participants=movers.agent.to_numpy(object))
    games = make_finished_games_frame(dataclasses.replace(dataset, moves=moves_by_agent))
    ratings = movers[is_human].drop_duplicates().merge(rate(games).table)
    return ratings[[*UNIT_COLUMNS, "elo", "low", "high", "games", "group"]]


def mediation(table: pd.DataFrame, columns: Sequence[str] = _DEFAULT_MEDIATORS) -> pd.DataFrame:
    """Predict each condition's mean Elo rating from its mean metrics, by their regression weights within conditions.

    Args:
        table: The result of `participant_metrics`, merged with that of `rate_participants`.
        columns: The metrics to use as mediators.

    Returns:
        One row per condition, with the observed mean `elo` and the `predicted` mean.

    Raises:
        InputError: A column is missing, or a condition has too few complete rows for the regression.
    """
    validate_choices("column", ["elo", *columns], table.columns.tolist())
    by_condition = table.dropna(subset=["elo", *columns]).assign(constant=1.0).groupby("condition")
    regressors = ["constant", *columns]
    min_row_count = min(by_condition.size(), default=0)
    if min_row_count <= len(regressors):
        raise InputError(
            f"each condition in table requires more than {len(regressors)} participants with a rating and every "
            f"metric, but the smallest has {min_row_count}"
        )
    condition_weights = [np.linalg.lstsq(rows[regressors], rows.elo)[0] for _, rows in by_condition]
    mean_weights = np.mean(condition_weights, axis=0)
    means = by_condition[["elo", *regressors]].mean()
    return means[["elo"]].assign(predicted=means[regressors].to_numpy() @ mean_weights)


def _load_dataset(source: Sources | Dataset | fitting.Trials) -> Dataset:
    if isinstance(source, Dataset):
        return source
    if not isinstance(source, fitting.Trials):
        return fitting.read_dataset(source)
    return Dataset(
        moves=source,
        is_computer_move=np.zeros(len(source), np.bool_),
        precedes_timeout=np.zeros(len(source), np.bool_),
        unscaled_times=np.full(len(source), np.nan),
        timeout_count=0,
        judgements=None,
        notes=[],
        skipped=[],
        has_assumptions=False,
    )

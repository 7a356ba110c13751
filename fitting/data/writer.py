"""Conversion of moves to tables, in the native layout and in the labs' bitmask layout."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from fitting.data.dataset import TIME_UNITS_PER_SECOND, Dataset
from fitting.data.formats.board_encoding import format_bitboards
from fitting.data.formats.raw_table import ORIENTATION_COLUMN, UNSCALED_TIME_COLUMN
from fitting.data.games import NO_GAME, get_winners_by_move, infer_winners, reconstruct_games
from fitting.data.trials import Trials
from fitting.storage.table_writer import write_table_parts
from fourinarow_env.rules import DRAWN, WHITE, get_colours_to_move
from fourinarow_env.rules.symmetry import rotate_180

_TIME_DECIMALS = 6  # removes the floating-point error of a unit conversion
_ROWS_PER_PART = 10_000  # as text, a row takes about ten times the memory of its arrays


def trials_frame(trials: Trials) -> pd.DataFrame:
    """Convert trials to a table in the native layout.

    Args:
        trials: The moves.

    Returns:
        One row per move. The columns `condition`, `fold` and `orientation` are present only if they apply.
    """
    return _make_frame(trials, has_conditions=any(trials.conditions))


def _make_frame(trials: Trials, *, has_conditions: bool) -> pd.DataFrame:
    columns = {
        "participant": trials.participants,
        "condition": trials.conditions if has_conditions else None,
        "fold": trials.folds,
        "black": format_bitboards(trials.boards[:, 0]),
        "white": format_bitboards(trials.boards[:, 1]),
        "move": trials.moves,
        "response_time": trials.response_times,
        ORIENTATION_COLUMN: None if trials.is_oriented else "unknown",
    }
    return pd.DataFrame({name: column for name, column in columns.items() if column is not None})


def write_trials(trials: Trials, path: str | os.PathLike[str]) -> None:
    """Write trials as a CSV file in the native layout.

    Args:
        trials: The moves.
        path: The file, which is replaced atomically.
    """
    has_conditions = any(trials.conditions)
    starts = range(0, max(len(trials), 1), _ROWS_PER_PART)  # an empty table still has a header
    frames = (_make_frame(trials[start : start + _ROWS_PER_PART], has_conditions=has_conditions) for start in starts)
    write_table_parts(frames, Path(path))


def make_dataset_frame(dataset: Dataset) -> pd.DataFrame:
    """Return `trials_frame` of `dataset` with any times of unknown unit, and each move's `game` and `outcome`."""
    trials = dataset.trials
    is_human = ~dataset.is_computer_move
    frame = trials_frame(trials)
    if not np.isnan(dataset.unscaled_times).all():
        frame[UNSCALED_TIME_COLUMN] = dataset.unscaled_times[is_human]
    reconstruction = reconstruct_games(dataset)
    game_indices = reconstruction.game_indices[is_human]
    winners = get_winners_by_move(infer_winners(dataset.moves, reconstruction), game_indices)
    colours = get_colours_to_move(trials.boards)
    outcomes = np.select([winners == colours, winners == 1 - colours, winners == DRAWN], ["win", "loss", "draw"], "")
    game_ids = pd.Series(game_indices + 1, dtype="Int64").where(game_indices != NO_GAME)
    return frame.assign(game=game_ids, outcome=outcomes)


def make_bitmask_frame(dataset: Dataset, bit_order: str | None, time_unit: str | None) -> pd.DataFrame:
    """Convert the human moves to the labs' bitmask layout.

    Args:
        dataset: The moves.
        bit_order: Which end of a bitmask is square 0: "low" (the default) or "high".
        time_unit: "s" (the default) or "ms". Times of unknown unit are written unchanged.

    Returns:
        One row per move. The layout has no condition column, so a condition is appended to the participant id.
    """
    trials = dataset.trials
    bitmasks = np.column_stack([trials.boards, 1 << trials.moves])
    if bit_order == "high":
        bitmasks = rotate_180(bitmasks)
    black, white, move = bitmasks.T
    scaled_times = np.round(trials.response_times * TIME_UNITS_PER_SECOND[time_unit or "s"], _TIME_DECIMALS)
    times = np.fmax(scaled_times, dataset.unscaled_times[~dataset.is_computer_move])  # fmax ignores NaN
    ids_with_conditions = trials.participants + "_" + trials.conditions
    columns = {
        "black": black,
        "white": white,
        "colour": np.where(get_colours_to_move(trials.boards) == WHITE, "White", "Black"),
        "move": move,
        "time": [np.format_float_positional(time, trim="-") for time in times],
        "fold": trials.folds,
        "participant": np.where(trials.conditions == "", trials.participants, ids_with_conditions),
    }
    return pd.DataFrame({name: column for name, column in columns.items() if column is not None})

"""The copy of its moves that a study stores, so that its directory can be analysed alone."""

import dataclasses
from pathlib import Path

import numpy as np

from fitting.data import read_trials, write_trials
from fitting.data.trials import Trials
from fitting.storage.derived_files import back_up_file
from fitting.storage.output_files import read_existing_file
from fitting.storage.run_directory import STUDY_RECORDS_DIRECTORY
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Floats

STUDY_MOVES_PATH = Path(STUDY_RECORDS_DIRECTORY, "study-moves.csv")  # a name that a user's file is unlikely to have


def write_study_moves(trials: Trials, path: Path) -> None:
    """Replace the stored moves, and keep each stored response time that `trials` lacks.

    Args:
        trials: The moves of every unit that the study has fitted or will fit.
        path: The file of the stored moves, which need not exist.

    Raises:
        InputError: The file cannot be written.
    """
    existing_content = read_existing_file(path) if np.isnan(trials.response_times).any() else None
    if existing_content:
        try:
            stored_trials = read_trials(path)
        except InputError as error:
            back_up_file(existing_content, path, f"it is unreadable: {str(error).splitlines()[0]}")
        else:
            trials = dataclasses.replace(trials, response_times=_merge_response_times(trials, stored_trials))
    write_trials(trials, path)


def _merge_response_times(trials: Trials, stored_trials: Trials) -> Floats:
    """Return the `[N]` times of `trials`, with missing ones taken from the units that have the same stored moves."""
    stored_times = np.full(len(trials), np.nan)
    stored_rows_by_unit = stored_trials.get_rows_by_unit()
    for unit, rows in trials.get_rows_by_unit().items():
        if unit not in stored_rows_by_unit:
            continue
        stored_unit_trials = stored_trials[stored_rows_by_unit[unit]]
        if stored_unit_trials.compute_digest() == trials[rows].compute_digest():
            stored_times[rows] = stored_unit_trials.response_times
    return np.where(np.isnan(trials.response_times), stored_times, trials.response_times)

"""Matching fits to the moves and folds that they were fitted to."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd

from fitting.data.trials import ParticipantCondition, Trials
from fitting.models.model import Model
from fitting.results.fitted_row import FittedRow
from fitting.results.reader import read_fitted_rows
from fitting.results.stored_study import StoredStudy, read_study
from fitting.storage.run_directory import STUDY_TABLE_FILENAME, is_study_directory
from fitting.storage.tables import Source
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Ints


@dataclasses.dataclass(frozen=True, eq=False)
class FitsWithTrials:
    """Fits, and the trials to evaluate them on.

    Attributes:
        trials: The moves. If the fits come from a study directory, they have the folds that the study assigned.
        rows: The fits.
    """

    trials: Trials
    rows: list[FittedRow]
    _indices_by_unit: dict[ParticipantCondition, Ints]
    _changed_units: set[ParticipantCondition]

    def get_trial_indices(self, fit: FittedRow) -> Ints:
        """Return the indices of the moves of `fit.unit`. Raise `InputError` if the held-out ones are unknown."""
        if fit.unit not in self._indices_by_unit:
            raise InputError(
                f"there are no moves by {fit.unit}. A fit needs the participant and condition of its moves"
            )
        if fit.fold is not None and self.trials.folds is None:
            raise InputError("the moves have no fold column. Pass the study directory, which records the fold seed")
        if fit.fold is not None and fit.unit in self._changed_units:
            raise InputError(f"these are not the moves that {fit.unit} was fitted to, so its held-out fold is unknown")
        return self._indices_by_unit[fit.unit]


def match_fits_to_trials(
    trials: Trials, fits: Source, model: Model | None, *, skip_invalid: bool = False, lines: str | None = None
) -> FitsWithTrials:
    """Read fits and associate them with trials.

    Args:
        trials: The moves.
        fits: A study directory, a table such as `fits.csv`, or a lab's parameter file or a directory of those.
        model: The model whose fits to read, or None for every built-in model.
        skip_invalid: Whether to skip invalid fits, with a warning for each, instead of raising an error.
        lines: "agents" or "folds": what the lines of a parameter file without ids represent.

    Returns:
        The fits and the trials.

    Raises:
        InputError: `fits` cannot be read.
    """
    indices_by_unit = trials.get_rows_by_unit()
    changed_units = set()
    if not isinstance(fits, pd.DataFrame):
        path = Path(fits)
        if is_study_directory(path):
            study = read_study(path)
            changed_units = _find_changed_units(trials, study)
            fits = study.fits
            trials = dataclasses.replace(trials, folds=trials.assign_folds(study.seed))
        elif path.name == STUDY_TABLE_FILENAME and is_study_directory(path.parent):
            changed_units = _find_changed_units(trials, read_study(path.parent))
    rows = read_fitted_rows(fits, model, skip_invalid=skip_invalid, lines=lines)
    return FitsWithTrials(trials, rows, indices_by_unit, changed_units)


def _find_changed_units(trials: Trials, study: StoredStudy) -> set[ParticipantCondition]:
    """Return the units whose moves or folds differ from those in `study`. Their test folds are unknown."""
    changed_units = set()
    for unit, indices in trials.get_rows_by_unit().items():
        unit_trials = trials[indices]
        digests = [unit_trials.compute_digest()]
        trials_without_folds = dataclasses.replace(unit_trials, folds=None)
        if np.array_equal(trials_without_folds.assign_folds(study.seed), unit_trials.assign_folds(study.seed)):
            digests.append(trials_without_folds.compute_digest())  # a fold column that repeats the study's assignment
        if study.digests.get(unit) not in digests:
            changed_units.add(unit)
    return changed_units

"""Writing a study's directory: one JSON record per fit or estimated prior, and the tables derived from them."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from fitting.data.trials import ParticipantCondition, Trials
from fitting.models.draws import Draws
from fitting.models.priors import PriorKey, StoredPrior, make_priors_frame
from fitting.results.fits_frame import make_fits_frame
from fitting.results.manifest import StudyManifest
from fitting.results.record_files import read_fit_records, read_prior_records, write_record
from fitting.results.records import (
    DRAWS_COLUMN,
    KEY_COLUMNS,
    Fit,
    FitKey,
    FitRecord,
    PriorRecord,
    RunRecord,
    UnitDraws,
)
from fitting.results.study_moves import STUDY_MOVES_PATH, write_study_moves
from fitting.storage.exported_table import ExportedTable
from fitting.storage.run_directory import (
    STUDY_PRIORS_FILENAME,
    STUDY_RECORDS_DIRECTORY,
    STUDY_TABLE_FILENAME,
    RunDirectory,
)

_PRIOR_KEY_COLUMNS = ("model", "fold", "parameter")
_MAX_EXPORT_TIME_FRACTION = 0.02  # of a run's time, spent on rewriting `fits.csv`


class StudyStore:
    """The fits and estimated priors of a study, in memory.

    Attributes:
        fits: The finished fits.
        priors: The population priors estimated from the study.
        joint_draws: For each of those priors, the draws of each unit if it was estimated by sampling.
    """

    def __init__(self) -> None:
        self.fits: dict[FitKey, Fit] = {}
        self.priors: dict[PriorKey, StoredPrior] = {}
        self.joint_draws: dict[PriorKey, Mapping[ParticipantCondition, Draws]] = {}

    def add_fit(self, fit: Fit) -> None:
        """Store a finished `fit`."""
        self.fits[fit.key] = fit

    def add_prior(self, key: PriorKey, prior: StoredPrior, joint_draws: Mapping[ParticipantCondition, Draws]) -> None:
        """Store the `prior` and the `joint_draws` of the model and test fold in `key`."""
        self.priors[key] = prior
        self.joint_draws[key] = joint_draws

    def save_moves(self, trials: Trials, units: set[ParticipantCondition]) -> None:
        """Store the moves of `units` among `trials`. A store in memory does not need them."""


class PersistentStudyStore(StudyStore):
    """A store that also writes to a study's directory, whose lock the caller holds."""

    def __init__(self, directory: RunDirectory, manifest: StudyManifest) -> None:
        super().__init__()
        self._directory = directory
        self._manifest = manifest
        self._fits_table = ExportedTable(directory.path / STUDY_TABLE_FILENAME, KEY_COLUMNS)
        self._priors_table = ExportedTable(directory.path / STUDY_PRIORS_FILENAME, _PRIOR_KEY_COLUMNS)
        self._exported_count = 0
        self._next_export_time = 0.0

    def load_records(self) -> None:
        """Load the stored fits and priors, and rebuild the tables, which a killed run leaves incomplete.

        Raises:
            InputError: A record is unreadable or belongs to another study, or a user's table would be overwritten.
        """
        path = self._directory.path
        for fit_record in read_fit_records(path):
            self._validate_data(fit_record)
            self._validate_configuration(fit_record)
            self.fits[fit_record.fit.key] = fit_record.fit
        for record in read_prior_records(path):
            self._validate_configuration(record)
            prior = StoredPrior(record.ranges, record.training_hashes)
            joint_draws = {ParticipantCondition(unit.participant, unit.condition): unit.draws for unit in record.units}
            super().add_prior((record.model_name, record.fold), prior, joint_draws)
        if not self.fits:
            self._directory.reject_unmanaged_files([STUDY_TABLE_FILENAME])
        if self.priors:
            self._export_priors()
        elif self._manifest.estimates_prior:
            self._directory.reject_unmanaged_files([STUDY_PRIORS_FILENAME])
        self.export_fits()

    def add_fit(self, fit: Fit) -> None:
        """Write the record of `fit`, and update `fits.csv` unless it was updated recently."""
        header = self._manifest.make_record_header(fit.model)
        record = FitRecord(**header, data_sha256=self._manifest.digests[fit.unit], fit=fit)
        write_record(record, self._directory.path)
        super().add_fit(fit)
        if time.monotonic() > self._next_export_time:
            self.export_fits()

    def add_prior(self, key: PriorKey, prior: StoredPrior, joint_draws: Mapping[ParticipantCondition, Draws]) -> None:
        """Write the record of the `prior` and the `joint_draws` for `key`, and update `priors.csv`."""
        model_name, fold = key
        ranges, training_hashes = prior
        header = self._manifest.make_record_header(model_name)
        units = [UnitDraws(**unit._asdict(), draws=draws) for unit, draws in joint_draws.items()]
        record = PriorRecord(**header, fold=fold, ranges=ranges, training_hashes=training_hashes, units=units)
        write_record(record, self._directory.path)
        super().add_prior(key, prior, joint_draws)
        self._export_priors()

    def save_moves(self, trials: Trials, units: set[ParticipantCondition]) -> None:
        """Write the moves of `units` and of the units fitted before, so that the directory can be analysed alone."""
        path = self._directory.path / STUDY_MOVES_PATH
        fitted_units = {unit for unit, _, _ in self.fits}
        if path.exists() and units <= fitted_units and np.isnan(trials.response_times).all():
            return  # rewriting would add nothing
        saved_units = units | fitted_units
        rows = np.concatenate([rows for unit, rows in trials.get_rows_by_unit().items() if unit in saved_units])
        write_study_moves(trials[np.sort(rows)], path)

    def flush_tables(self) -> None:
        """Bring the tables up to date at the end of a run, or raise `InputError`."""
        self.export_fits()
        self._fits_table.flush()
        self._priors_table.flush()

    def export_fits(self) -> None:
        """Rewrite `fits.csv` if it lacks any fit."""
        if len(self.fits) <= self._exported_count:
            return
        start_time = time.monotonic()
        table = make_fits_frame(self.fits.values()).drop(columns=DRAWS_COLUMN, errors="ignore")
        self._fits_table.update(table)
        self._exported_count = len(self.fits)
        self._next_export_time = start_time + (time.monotonic() - start_time) / _MAX_EXPORT_TIME_FRACTION

    def _export_priors(self) -> None:
        self._priors_table.update(make_priors_frame(self.priors))

    def _validate_data(self, record: FitRecord) -> None:
        unit = record.fit.unit
        if unit not in self._manifest.digests:
            raise self._directory.make_mismatch_error(f"its data has {unit}, and this data does not")
        if record.data_sha256 != self._manifest.digests[unit]:
            raise self._directory.make_mismatch_error(f"its data has other moves or folds for {unit}")

    def _validate_configuration(self, record: RunRecord) -> None:
        manifest = self._manifest
        engine_name = manifest.engine_names.get(record.model_name, record.engine)
        self._directory.validate_manifest(
            stored={"engine": record.engine, "seed": record.seed, **record.settings},
            current={"engine": engine_name, "seed": manifest.seed, **manifest.settings},
        )
        for key, value in manifest.model_descriptions.get(record.model_name, {}).items():
            stored_value = record.model_description.get(key)
            if stored_value != value:
                # The other entries are too long to print.
                detail = f" ({stored_value}, not {value})" if key in ("fixed", "prior") else ""
                if key == "prior" and "formulas" in f"{stored_value} {value}":
                    detail += ". Every run must have the same --formula, --covariates and --shared"
                raise self._directory.make_mismatch_error(f"its model {record.model_name} differs in {key!r}{detail}")


@contextlib.contextmanager
def open_study_store(path: Path | None, manifest: StudyManifest) -> Iterator[StudyStore]:
    """Open a study for writing, with the results that it has already stored.

    Args:
        path: The study's directory, which is locked inside the block, or None to keep the results in memory.
        manifest: The configuration of this run.

    Yields:
        The store.

    Raises:
        InputError: The directory is locked or unusable, or holds a different study.
    """
    if path is None:
        yield StudyStore()
        return
    directory = RunDirectory(path, "study")
    with directory.lock(STUDY_RECORDS_DIRECTORY):
        store = PersistentStudyStore(directory, manifest)
        store.load_records()
        try:
            yield store
        finally:
            store.flush_tables()

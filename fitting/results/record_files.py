"""The JSON files of a study's fits and priors."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

from fitting.models.priors import PriorKey
from fitting.results.records import FitKey, FitRecord, PriorRecord
from fitting.storage.directory_listing import list_record_files, log_ignored_copy
from fitting.storage.run_directory import STUDY_RECORD_STEM, STUDY_RECORDS_DIRECTORY, create_directory
from fourinarow_env import InputError
from fourinarow_env.runtime.atomic import write_atomically

_PRIOR_RECORDS_PATH = Path(STUDY_RECORDS_DIRECTORY, "priors")


def read_fit_records(study_directory: Path) -> Iterator[FitRecord]:
    """Yield one record for each fit in `study_directory`, or raise `InputError` for an unreadable one."""
    return _read_records(study_directory / STUDY_RECORDS_DIRECTORY, "fit", FitRecord)


def read_prior_records(study_directory: Path) -> Iterator[PriorRecord]:
    """Yield one record for each prior in `study_directory`, or raise `InputError` for an unreadable one."""
    return _read_records(study_directory / _PRIOR_RECORDS_PATH, "prior", PriorRecord)


def write_record(record: FitRecord | PriorRecord, study_directory: Path) -> None:
    """Write `record` atomically into `study_directory`, or raise `InputError`."""
    directory = study_directory / (STUDY_RECORDS_DIRECTORY if isinstance(record, FitRecord) else _PRIOR_RECORDS_PATH)
    create_directory(directory)
    # Ids are not safe filenames, so the key is hashed. The order of its elements is therefore part of the format.
    stem = hashlib.sha256(json.dumps(_get_key(record)).encode()).hexdigest()[:16]
    write_atomically(record.encode_json(), directory / f"{stem}.json")


def _read_records[Record: (FitRecord, PriorRecord)](
    directory: Path, kind: str, schema: type[Record]
) -> Iterator[Record]:
    paths_by_key: dict[FitKey | PriorKey, Path] = {}
    for path in list_record_files(directory, ".json", STUDY_RECORD_STEM):
        try:
            record = schema.decode_json(path.read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read the saved {kind} {path}: {error}") from None
        first_path = paths_by_key.setdefault(_get_key(record), path)
        if path == first_path:
            yield record
        else:
            log_ignored_copy(path, first_path)


def _get_key(record: FitRecord | PriorRecord) -> FitKey | PriorKey:
    return record.fit.key if isinstance(record, FitRecord) else (record.model_name, record.fold)

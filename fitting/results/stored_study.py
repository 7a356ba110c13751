"""Reading the fits that a study's directory holds."""

import itertools
import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fitting.data.trials import ParticipantCondition
from fitting.results.fits_frame import make_fits_frame
from fitting.results.record_files import read_fit_records, read_prior_records
from fourinarow_env import InputError


class StoredStudy(NamedTuple):
    """What a study's records say.

    Attributes:
        fits: The table of `fits.csv`.
        seed: The seed that the fits share.
        digests: The digest of each unit's moves.
    """

    fits: pd.DataFrame
    seed: int
    digests: dict[ParticipantCondition, str]


def read_fits(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Read every fit that a study has saved.

    Args:
        folder: The `out` directory of `fit`.

    Returns:
        One row per fit, with the columns of `fits.csv`.

    Raises:
        InputError: The directory holds no fits, or a record is corrupt or has a newer format.
    """
    return read_study(Path(folder)).fits


def read_study(directory: Path) -> StoredStudy:
    """Read the records in a study's `directory`, or raise `InputError` as `read_fits` does."""
    fits = []
    digests = {}
    seed = None
    for record in read_fit_records(directory):
        fits.append(record.fit)
        digests[record.fit.unit] = record.data_sha256
        seed = record.seed
    if seed is None:
        raise InputError(f"{directory} holds no fits")
    return StoredStudy(make_fits_frame(fits), seed, digests)


def read_engine_names(directory: Path) -> dict[str, str]:
    """Return the engine of each model that has a record in `directory`, which need not exist."""
    records = itertools.chain(read_fit_records(directory), read_prior_records(directory))
    return {record.model_name: record.engine for record in records}

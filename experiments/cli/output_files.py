"""Validating output paths before a computation starts, and saving its results."""

import itertools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def validate_output_path(path: Path, *, overwrite: bool) -> None:
    """Raise `InputError` if the file `path` cannot be written, or if it exists and `overwrite` is not set."""
    from fitting.storage import is_incomplete_output
    from fourinarow_env import InputError
    from fourinarow_env.runtime.limits import validate_path_length

    validate_path_length(path)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file")
    if path.exists() and not overwrite and not is_incomplete_output(path):
        raise InputError(f"{path} exists: choose another path, or pass --overwrite")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"cannot write {path}: {path.parent} is not a writable directory")


def validate_output_files(directory: Path, filenames: Iterable[str], *, overwrite: bool) -> None:
    """Call `validate_output_path` with `overwrite` for each of `filenames` in `directory`."""
    for filename in filenames:
        validate_output_path(directory / filename, overwrite=overwrite)


def save_results(
    directory: Path, tables: Mapping[str, pd.DataFrame], figures: Mapping[str, Figure], *, overwrite: bool
) -> None:
    """Write `tables` and `figures`, by stem, into `directory`. Existing files are replaced only with `overwrite`."""
    from experiments.result_files import encode_results
    from fitting.storage import create_directory, write_output_files

    contents = encode_results(directory, tables, figures)
    filenames = [path.name for path in contents]
    create_directory(directory)
    validate_output_files(directory, filenames, overwrite=overwrite)
    write_output_files(contents)
    print(f"Saved in {directory}: {', '.join(filenames)}")


def get_study_directory(study_path: Path) -> Path:
    """Return the directory of `study_path`, which is a study's directory or a table in it."""
    return study_path if study_path.is_dir() else study_path.parent


def find_unused_path(path: Path) -> Path:
    """Return `path` if it does not exist, and otherwise the first unused path with a stem ending in -2, -3, ..."""
    numbered_paths = (path.with_stem(f"{path.stem}-{suffix}") for suffix in itertools.count(2))
    return next(candidate for candidate in itertools.chain([path], numbered_paths) if not candidate.exists())

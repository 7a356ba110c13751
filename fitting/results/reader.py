"""Reading fitted parameters from studies, tables and the labs' files."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fitting.data import Sources
from fitting.data.formats.detect import FileFormat, detect_format, detect_parameter_layout
from fitting.data.reader import log_skipped
from fitting.models.catalogue import BUILTIN_PARAMETER_NAMES, CATALOGUE, find_model
from fitting.models.model import Model
from fitting.results.fit_directories import FitPath, list_fit_paths, scan_fit_directory
from fitting.results.fits_table import FitsTable
from fitting.results.fitted_row import FittedRow
from fitting.results.lab_tables import find_lab_header, read_lab_table
from fitting.results.ninarow_results import is_ninarow_result, read_ninarow_result
from fitting.results.parameter_files import LINE_MEANINGS, FitReadOptions, read_parameter_file
from fitting.results.row_parser import parse_fitted_rows
from fitting.results.stored_study import read_fits
from fitting.storage.run_directory import is_study_directory
from fitting.storage.tables import format_errors
from fitting.storage.text_file import TextFile
from fourinarow_env import InputError, Policy, Pool
from fourinarow_env.runtime.errors import validate_choices
from fourinarow_env.runtime.log import logger

_MIN_NAMED_PARAMETER_COUNT = 3  # a table of other data may have a column such as `depth`


class FitCollection(NamedTuple):
    """The result of `read_fit_collection`.

    Attributes:
        rows: The valid fits, in the order of the source.
        skipped: The location and cause of each invalid row or unreadable file.
        model_names: The model named by each row that was parsed, including the rows of other models.
    """

    rows: list[FittedRow]
    skipped: list[str]
    model_names: list[str]


def contains_fits(path: Path, *, prefer_fits: bool = False) -> bool:
    """Return whether `path` holds fits. A directory that may also hold moves counts only with `prefer_fits`."""
    if path.is_dir():
        if is_study_directory(path):
            return True
        listing = scan_fit_directory(path)
        return bool(listing.fit_paths) and (prefer_fits or not listing.other_paths)
    if not path.is_file():
        return False
    file = TextFile(path)
    file_format = detect_format(file, (FileFormat.JSON_LOG, FileFormat.PARAMETER_FILE, FileFormat.FITS_TABLE))
    if file_format is FileFormat.JSON_LOG:
        return is_ninarow_result(file)
    if file_format is not FileFormat.OTHER:
        return True
    header = find_lab_header(file, BUILTIN_PARAMETER_NAMES)
    if header is None:
        return False
    named_parameters = set(header.names).intersection(BUILTIN_PARAMETER_NAMES)
    return header.position_count > 0 or len(named_parameters) >= _MIN_NAMED_PARAMETER_COUNT


def read_fitted_rows(
    fits: Sources, model: Model | None = None, *, skip_invalid: bool = False, lines: str | None = None
) -> list[FittedRow]:
    """Return the fits that `read_fit_collection` reads with the same arguments, and log what it skips."""
    collection = read_fit_collection(fits, model, skip_invalid=skip_invalid, lines=lines)
    log_skipped(collection.skipped)
    return collection.rows


def read_fit_collection(
    fits: Sources, model: Model | None = None, *, skip_invalid: bool = False, lines: str | None = None
) -> FitCollection:
    """Read fits. A model name in a file never causes an import.

    Args:
        fits: A study directory, a table such as `fits.csv`, a lab's parameter file or a directory of those; several
            of those; or a DataFrame.
        model: The model whose rows to read, or None for the rows of every built-in model. For a parameter file, it
            identifies the program that wrote the file.
        skip_invalid: Whether to list invalid rows and unreadable files in `skipped` instead of raising an error.
        lines: "agents" or "folds": what the lines of a parameter file without ids represent.

    Returns:
        At least one fit, and what was skipped.

    Raises:
        InputError: The source is unreadable, lacks a parameter, has an invalid value, or has no fit of the model.
    """
    validate_choices("value of lines", filter(None, [lines]), LINE_MEANINGS)
    options = FitReadOptions(model, skip_invalid, lines)
    if isinstance(fits, pd.DataFrame):
        source_name = "the table"
        table = FitsTable.from_frame(fits, options.parameter_names, collects_errors=skip_invalid)
        collection = _parse_table(table, model, source_name)
    else:
        paths = [Path(fits)] if isinstance(fits, str | os.PathLike) else list(map(Path, fits))
        source_name = ", ".join(map(str, paths))
        collection = _read_paths(list_fit_paths(paths), options)
    if collection.rows:
        _warn_about_unknown_models(collection, source_name)
        return collection
    if collection.skipped:
        raise InputError(format_errors(collection.skipped, len(collection.skipped)))
    model_names = ", ".join(dict.fromkeys(collection.model_names))
    if model:
        raise InputError(f"{source_name} has no fit of {model.name!r}, only of {model_names}")
    raise InputError(
        f"{source_name} has no fit of a built-in model, only of {model_names}. "
        "For your own model, pass --model my_module:my_model (in Python, model)"
    )


def _warn_about_unknown_models(collection: FitCollection, source_name: str) -> None:
    """Report the rows that were not read because of their model, whose name may be mistyped."""
    read_names = {"", *(row.model.name.casefold() for row in collection.rows)}
    unread_names = [name for name in dict.fromkeys(collection.model_names) if name.casefold() not in read_names]
    if unknown_names := [name for name in unread_names if name.casefold().partition(":")[0] not in CATALOGUE]:
        logger.warning(f"{source_name}: omitted the fits of models that are not built in: {', '.join(unknown_names)}")


def _read_paths(fit_paths: list[FitPath], options: FitReadOptions) -> FitCollection:
    merged = FitCollection([], [], [])
    rows_by_path = {}
    for fit_path in fit_paths:
        path = fit_path.path
        try:
            collection = _parse_table(_read_table(fit_path, options), options.model, str(path))
        except InputError as error:
            if not options.skip_invalid or len(fit_paths) == 1 or not os.path.lexists(path):
                raise
            merged.skipped.append(f"the whole of {path}: {str(error).splitlines()[0]}")
            continue
        rows_by_path[path] = collection.rows
        merged.rows.extend(collection.rows)
        merged.skipped.extend(collection.skipped)
        merged.model_names.extend(collection.model_names)
    _validate_distinct_ids(rows_by_path.items())
    return merged


def _parse_table(table: FitsTable, model: Model | None, source_name: str) -> FitCollection:
    rows, skipped = parse_fitted_rows(table, model, source_name)
    return FitCollection(rows, skipped, table.get_text("model"))


def _read_table(fit_path: FitPath, options: FitReadOptions) -> FitsTable:
    parameter_names = options.parameter_names
    if fit_path.path.is_dir():
        return FitsTable.from_frame(read_fits(fit_path.path), parameter_names, collects_errors=options.skip_invalid)
    file = TextFile(fit_path.path)
    if detect_format(file, [FileFormat.JSON_LOG]) is FileFormat.JSON_LOG:
        return read_ninarow_result(file, fit_path, options)
    if header := find_lab_header(file, parameter_names):
        return read_lab_table(file, header, fit_path, options)
    if layout := detect_parameter_layout(file):
        return read_parameter_file(file, layout, fit_path, options)
    table = FitsTable.from_file(file, parameter_names, collects_errors=options.skip_invalid)
    if table.has_column("engine") and is_study_directory(file.path.parent):
        table = table.attach_draws(read_fits(file.path.parent), parameter_names)
    return table


def _validate_distinct_ids(rows_by_path: Iterable[tuple[Path, list[FittedRow]]]) -> None:
    """Reject equal ids from different directories, which may be different people. One directory may hold refits."""
    first_paths: dict[tuple[object, ...], Path] = {}
    for path, rows in rows_by_path:
        for row in rows:
            first_path = first_paths.setdefault((row.unit, row.model.name, row.fold), path)
            if first_path.parent != path.parent:
                raise InputError(
                    f"{row.location}: {first_path} also has a fit of {row.model.name} for {row.unit} and "
                    f"fold={row.fold}. Read them separately"
                )


def select_single_model(rows: list[FittedRow], advice: str) -> list[FittedRow]:
    """Return `rows` if they have one model, or else those of `main`. Without `main`, raise an error with `advice`."""
    model_names = {row.model.name for row in rows}
    if len(model_names) <= 1:
        return list(rows)
    if "main" not in model_names:
        raise InputError(f"these fits are of several models, so {advice}")
    return [row for row in rows if row.model.name == "main"]


def read_player_fits(
    fits: Sources, model: Model | str | None = None, *, skip_invalid: bool = False, lines: str | None = None
) -> list[FittedRow]:
    """Return the `fits` of a single model. The arguments are as in `read_pool`."""
    rows = read_fitted_rows(fits, None if model is None else find_model(model), skip_invalid=skip_invalid, lines=lines)
    return select_single_model(rows, f"name one, as in fits.csv:model={rows[0].model.name}")


def build_players(rows: list[FittedRow]) -> dict[str, Pool]:
    """Return the policies of each participant's `rows` as a pool, in the same order, by id."""
    policies_by_participant: dict[str, list[Policy]] = {}
    for row in rows:
        with row.add_row_context():
            policies_by_participant.setdefault(row.unit.participant, []).append(row.build_policy())
    return {participant: Pool(policies) for participant, policies in policies_by_participant.items()}


def read_pool(
    fits: Sources, model: Model | str | None = None, *, skip_invalid: bool = False, lines: str | None = None
) -> Pool:
    """Read fitted players as a pool of opponents.

    Args:
        fits: A study directory, a table such as `fits.csv`, or a lab's parameter files or their directory.
        model: The model whose fits to use. The default is the only model in `fits`, or `main` if there are several.
        skip_invalid: Whether to skip invalid fits, with a warning for each, instead of raising an error.
        lines: "agents" or "folds": what the lines of a parameter file without ids represent.

    Returns:
        A pool that samples a participant uniformly, and then one of that participant's fits.

    Raises:
        InputError: The source is unreadable, a fit is invalid, or the model is absent or ambiguous.
    """
    rows = read_player_fits(fits, model, skip_invalid=skip_invalid, lines=lines)
    return Pool(list(build_players(rows).values()))

"""Reading moves in any layout from files, directories, public data sets and DataFrames."""

import dataclasses
import os
from collections.abc import Callable, Iterable

import pandas as pd

from fitting.data.dataset import Dataset
from fitting.data.formats.detect import FileFormat, detect_format
from fitting.data.formats.event_logs import parse_json_log, parse_psiturk_log
from fitting.data.formats.path_labels import DataFile
from fitting.data.formats.puzzles import parse_puzzles
from fitting.data.formats.raw_table import RawTable
from fitting.data.formats.tabular import MAPPABLE_COLUMNS, parse_frame, parse_tabular_file
from fitting.data.formats.unsupported import UnknownLayoutError, reject_unsupported_format
from fitting.data.merging import merge_datasets, merge_equivalent_labels, note_case_variants
from fitting.data.options import DatasetReadOptions
from fitting.data.sources import list_source_files
from fitting.data.trials import Trials
from fitting.data.validation import validate_raw_table
from fitting.storage.column_mapping import ColumnMapping, normalise_mapping
from fitting.storage.tables import Source
from fitting.storage.text_file import TextFile
from fourinarow_env import InputError
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.progress import track_progress

Sources = Source | Iterable[str | os.PathLike[str]]

# In order of precedence. Any other file is parsed as a table with one move per row.
_PARSERS_BY_FORMAT: dict[FileFormat, Callable[[TextFile, DataFile], RawTable]] = {
    FileFormat.JSON_LOG: parse_json_log,
    FileFormat.PSITURK_LOG: parse_psiturk_log,
    FileFormat.PUZZLES: parse_puzzles,
}


def read_trials(
    source: Sources | Trials,
    *,
    skip_invalid: bool = False,
    bit_order: str | None = None,
    time_unit: str | None = None,
    columns: ColumnMapping | None = None,
) -> Trials:
    """Read the human moves of a data set.

    Args:
        source: Anything that `read_dataset` accepts, or `Trials`, which are returned unchanged.
        skip_invalid: Whether to skip invalid rows, with a warning for each, instead of raising an error.
        bit_order: "low" or "high": which end of a bitmask is square 0, for files that do not specify it.
        time_unit: "s" or "ms", for files that do not specify it.
        columns: For each of our column names, the file's name for it or its position from 1. "@file" and
            "@directory" take the value from the path, and "" ignores the column.

    Returns:
        The human moves, in file order.

    Raises:
        InputError: `read_dataset` fails, or there are no human moves.
    """
    if isinstance(source, Trials):
        return source
    dataset = read_dataset(source, skip_invalid=skip_invalid, bit_order=bit_order, time_unit=time_unit, columns=columns)
    log_skipped(dataset.skipped)
    return dataset.trials


def log_skipped(messages: Iterable[str]) -> None:
    """Log a warning for each of `messages`, which are about skipped rows and files."""
    for message in messages:
        logger.warning(f"Skipped {message}")


def read_dataset(
    source: Sources,
    *,
    skip_invalid: bool = False,
    bit_order: str | None = None,
    time_unit: str | None = None,
    columns: ColumnMapping | None = None,
) -> Dataset:
    """Read every row of a data set, and validate it against the rules.

    Args:
        source: A file, a directory or `public:NAME`; several of those; or a DataFrame.
        skip_invalid: Whether to list invalid rows and unreadable files in `skipped` instead of raising an error.
        bit_order: "low" or "high": which end of a bitmask is square 0, for files that do not specify it.
        time_unit: "s" or "ms", for files that do not specify it.
        columns: For each of our column names, the file's name for it or its position from 1. "@file" and
            "@directory" take the value from the path, and "" ignores the column.

    Returns:
        The human and computer moves, or the judgements, with notes on what was assumed.

    Raises:
        InputError: An argument, a file or a row is invalid, or the files are incompatible.
    """
    mapping = normalise_mapping(columns, MAPPABLE_COLUMNS)
    options = DatasetReadOptions(skip_invalid=skip_invalid, bit_order=bit_order, time_unit=time_unit, columns=mapping)
    if isinstance(source, pd.DataFrame):
        dataset = validate_raw_table(parse_frame(source, mapping), options)
    else:
        dataset = _read_files([source] if isinstance(source, str | os.PathLike) else source, options)
    return note_case_variants(merge_equivalent_labels(dataset))


def _read_files(sources: Iterable[str | os.PathLike[str]], options: DatasetReadOptions) -> Dataset:
    files, file_errors = list_source_files(sources)
    datasets_by_path = {}
    paths_with_local_ids = set()
    with track_progress("Reading", len(files), enabled=len(files) > 1) as on_progress:
        for file in files:
            try:
                raw_table = _parse_file(file, options)
                datasets_by_path[file.path] = validate_raw_table(raw_table, options)
            except InputError as error:
                is_unrelated = file.is_optional and isinstance(error, UnknownLayoutError)
                have_all_failed = file is files[-1] and not datasets_by_path
                if not (options.skip_invalid or is_unrelated) or not file.path.exists() or have_all_failed:
                    raise
                file_errors.append(f"the whole of {file.path}: {str(error).splitlines()[0]}")
            else:
                if raw_table.has_file_local_ids:
                    paths_with_local_ids.add(file.path)
            on_progress(1)
    return merge_datasets(datasets_by_path, paths_with_local_ids, file_errors)


def _parse_file(data_file: DataFile, options: DatasetReadOptions) -> RawTable:
    file = TextFile(data_file.path)
    reject_unsupported_format(file)
    if parse_file := _PARSERS_BY_FORMAT.get(detect_format(file, _PARSERS_BY_FORMAT)):
        raw_table = parse_file(file, data_file)
    else:
        raw_table = parse_tabular_file(file, data_file, options.columns)
    if file.content.is_unicode:
        return raw_table
    encoding_note = f"the text is not Unicode, and is read as {file.content.encoding}"
    return dataclasses.replace(raw_table, notes=(*raw_table.notes, encoding_note))

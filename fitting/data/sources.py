"""Expanding files, directories and public names into the files to read."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fitting.data.formats.path_labels import DataFile, count_fold_files
from fitting.data.public import resolve_source_path
from fitting.storage.directory_listing import is_study_output
from fitting.storage.run_directory import is_study_directory
from fitting.storage.text_file import get_content_suffix
from fourinarow_env import InputError

# In a directory, a file with a primary suffix must hold moves. One with a secondary suffix often holds something else.
_PRIMARY_SUFFIXES = (".csv", ".tsv", ".txt", ".json")
_SECONDARY_SUFFIXES = (".xlsx", ".dat")
_DATA_SUFFIXES = (*_PRIMARY_SUFFIXES, *_SECONDARY_SUFFIXES)
_HIDDEN_PREFIXES = (".", "~$")  # Excel's lock files have the second
_FIT_DIRECTORY_NAMES = ("results", "starts")  # which ninarow creates beside a participant's folds
_FIT_FILENAME = re.compile(r"(params|lltest|lltrain)\d+\.csv")
_FITS_CAUSE = "fits, not moves"
_MAX_LISTED_PATHS = 10  # for each cause


class SourceFiles(NamedTuple):
    """The content of some sources.

    Attributes:
        files: The distinct files to read.
        omissions: Messages that list the entries of directories that are not read.
    """

    files: list[DataFile]
    omissions: list[str]


def list_source_files(sources: Iterable[str | os.PathLike[str]]) -> SourceFiles:
    """Expand `sources`, or raise `InputError` if they contain no file."""
    files_by_resolved_path: dict[str, DataFile] = {}
    causes_by_path: dict[Path, str] = {}
    for source in sources:
        source_path = resolve_source_path(source)
        if source_path.is_dir():
            files = _find_data_files(source_path, causes_by_path)
        else:
            files = [DataFile(source_path, Path(source_path.name))]
        for file in files:
            files_by_resolved_path.setdefault(os.path.realpath(file.path), file)
    if not files_by_resolved_path:
        raise InputError("source must name at least one file")
    unread = {
        path: cause for path, cause in causes_by_path.items() if os.path.realpath(path) not in files_by_resolved_path
    }
    return SourceFiles(_make_names_unique(list(files_by_resolved_path.values())), _format_omissions(unread))


def _make_names_unique(files: list[DataFile]) -> list[DataFile]:
    """Use the full paths of files whose relative paths collide. Otherwise, adding files does not change an id."""
    counts = Counter(file.relative_path for file in files)
    return [file if counts[file.relative_path] == 1 else file._replace(relative_path=file.path) for file in files]


def _find_data_files(directory: Path, causes_by_path: dict[Path, str]) -> list[DataFile]:
    """Return the sorted data files under `directory`, and add the entries that are not read to `causes_by_path`."""

    def record_error(error: OSError) -> None:
        causes_by_path[Path(error.filename)] = str(error.strerror)

    def is_visible(path: Path) -> bool:
        return not path.name.startswith(_HIDDEN_PREFIXES) and not (is_study and is_study_output(path))

    is_study = is_study_directory(directory)
    paths = []
    for parent, subdirectory_names, filenames in directory.walk(on_error=record_error):
        for name in subdirectory_names.copy():
            if not is_visible(parent / name):
                subdirectory_names.remove(name)
            elif is_study_directory(parent / name) or (name in _FIT_DIRECTORY_NAMES and count_fold_files(parent)):
                subdirectory_names.remove(name)
                causes_by_path[parent / name] = _FITS_CAUSE
        for path in filter(is_visible, map(parent.joinpath, filenames)):
            if cause := _find_omission_cause(path):
                causes_by_path[path] = cause
            else:
                paths.append(path)
    if not paths:
        message = f"{directory} has no file of moves that ends in {', '.join(_DATA_SUFFIXES)}"
        raise InputError("\n".join([message, *_format_omissions(causes_by_path)]))
    return [
        DataFile(path, path.relative_to(directory), is_optional=get_content_suffix(path) in _SECONDARY_SUFFIXES)
        for path in sorted(paths)
    ]


def _find_omission_cause(path: Path) -> str | None:
    if path.is_dir():
        return "links to directories are read only if they are passed by name"
    if not path.is_file():
        return "not a regular file"
    if _FIT_FILENAME.fullmatch(path.name):
        return _FITS_CAUSE
    if get_content_suffix(path) not in _DATA_SUFFIXES:
        return f"files of type {get_content_suffix(path)!r} are read only if they are passed by name"
    return None


def _format_omissions(causes_by_path: dict[Path, str]) -> list[str]:
    paths_by_cause: dict[str, list[str]] = {}
    for path, cause in sorted(causes_by_path.items()):
        paths_by_cause.setdefault(cause, []).append(str(path))
    messages = []
    for cause, paths in paths_by_cause.items():
        remainder = f" and {len(paths) - _MAX_LISTED_PATHS:,} more" if len(paths) > _MAX_LISTED_PATHS else ""
        messages.append(f"{', '.join(paths[:_MAX_LISTED_PATHS])}{remainder}: {cause}")
    return messages

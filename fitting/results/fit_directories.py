"""The directories in which the labs' tools save fits, where a file's path identifies its participant and fold.

Files are selected by name and not by content, because a file of log-likelihoods can also have 10 or 58 numbers.
"""

import dataclasses
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fitting.data.trials import DEFAULT_FOLD_COUNT
from fitting.storage.run_directory import is_study_directory
from fitting.storage.sorting import get_natural_sort_key
from fourinarow_env import InputError
from fourinarow_env.runtime.log import logger

# These match a file's name, preceded by the name of its directory.
_PARAMETER_FILE = re.compile(r"(?i).*/params(?P<no_cv>_nocv)?(?P<number>\d{1,3})\.csv")
_NINAROW_RESULT = re.compile(r"results/\d+\.json")
_OSF_TABLE = re.compile(r".*/model_fits_[\w-]+\.csv")
_BY_PRODUCT = re.compile(r"(?i).*/ll(test|train)(_nocv)?\d*\.csv|starts/[\d.]+\.json")


class PathId(NamedTuple):
    """The participant and held-out fold that a path names. The fold is None for a fit to all moves."""

    participant: str
    fold: int | None


@dataclasses.dataclass(frozen=True)
class FitPath:
    """A file of fits, or a study directory.

    Attributes:
        path: Its path.
        root: The directory in which it was found, or None if it was named directly.
    """

    path: Path
    root: Path | None = None

    @property
    def is_ninarow_result(self) -> bool:
        """Whether the path has the form `ID/results/N.json`."""
        return _NINAROW_RESULT.fullmatch(_get_qualified_name(self.path)) is not None

    def infer_id(self) -> PathId | None:
        """Return the id in a path such as `ID/params3.csv` or `ID/results/0.json`, or None for any other path."""
        directory = _make_absolute(self.path).parent
        if self.is_ninarow_result:
            return PathId(self._format_participant(directory.parent), int(self.path.stem))
        match = _PARAMETER_FILE.fullmatch(_get_qualified_name(self.path))
        if match is None:
            return None
        number = int(match["number"])
        if number > DEFAULT_FOLD_COUNT and self.root is None and not (directory / "params1.csv").exists():
            return None  # such as params58.csv, which is named after its format
        # cross_val.m holds out nothing if the number is 0, and no_cross_val.m never does.
        fold = None if match["no_cv"] or number == 0 else number
        return PathId(self._format_participant(directory), fold)

    def _format_participant(self, directory: Path) -> str:
        if self.root is not None and _make_absolute(self.root) in directory.parents:
            return directory.relative_to(_make_absolute(self.root)).as_posix()
        return directory.name


class DirectoryListing(NamedTuple):
    """The entries under a directory that are not hidden.

    Attributes:
        fit_paths: The files of fits.
        by_product_paths: The log-likelihoods and unselected restarts that the tools save beside them.
        other_paths: The other files, and the studies, links to directories and unreadable directories.
    """

    fit_paths: list[Path]
    by_product_paths: list[Path]
    other_paths: list[Path]


def scan_fit_directory(directory: Path) -> DirectoryListing:
    """Classify the entries under `directory`, at any depth, in natural order."""
    listing = DirectoryListing([], [], [])
    walk = directory.walk(on_error=lambda error: listing.other_paths.append(Path(error.filename)))
    for parent, subdirectory_names, filenames in walk:
        if is_study_directory(parent):
            listing.other_paths.append(parent)
            subdirectory_names.clear()
            continue
        subdirectory_names[:] = [name for name in subdirectory_names if not name.startswith(".")]
        for path in (parent / name for name in filenames if not name.startswith(".")):
            name = _get_qualified_name(path)
            if any(pattern.fullmatch(name) for pattern in (_PARAMETER_FILE, _NINAROW_RESULT, _OSF_TABLE)):
                listing.fit_paths.append(path)
            elif _BY_PRODUCT.fullmatch(name):
                listing.by_product_paths.append(path)
            else:
                listing.other_paths.append(path)
    for paths in listing:
        paths.sort(key=lambda path: (get_natural_sort_key(path.as_posix()), path))
    return listing


def list_fit_paths(sources: Iterable[Path]) -> list[FitPath]:
    """Expand `sources` into distinct files and studies, and log the entries of directories that are not read."""
    fit_paths = []
    for source in sources:
        if source.is_dir() and not is_study_directory(source):
            fit_paths += _expand_directory(source)
        else:
            fit_paths.append(FitPath(source))
    if not fit_paths:
        raise InputError("fits must name at least one file")
    return list({_make_absolute(fit_path.path): fit_path for fit_path in fit_paths}.values())


def _expand_directory(directory: Path) -> list[FitPath]:
    listing = scan_fit_directory(directory)
    if not listing.fit_paths:
        raise InputError(
            f"{directory} holds no fits: it is not a study, and has no ID/paramsN.csv, ID/results/N.json or "
            "model_fits_NAME.csv. Name any other parameter files directly"
        )
    descriptions = [path.relative_to(directory).as_posix() for path in listing.other_paths]
    if listing.by_product_paths:
        names = dict.fromkeys(path.name for path in listing.by_product_paths)
        descriptions.append(
            f"{len(listing.by_product_paths):,} files of log-likelihoods or restarts ({', '.join(names)})"
        )
    if descriptions:
        logger.warning(f"{directory}: not read as fits: {', '.join(descriptions)}")
    return [FitPath(path, directory) for path in listing.fit_paths]


def _make_absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would replace a link's name, which is the id)


def _get_qualified_name(path: Path) -> str:
    return f"{_make_absolute(path).parent.name}/{path.name}"

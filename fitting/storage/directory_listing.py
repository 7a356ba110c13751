"""Distinguishing a run's own files from a user's data, and from the files that operating systems and sync tools add."""

import contextlib
import functools
import re
from pathlib import Path

from fitting.storage.derived_files import BACKUP_LABEL
from fitting.storage.exported_table import FALLBACK_LABEL
from fitting.storage.run_directory import STUDY_PRIORS_FILENAME, STUDY_RECORDS_DIRECTORY, STUDY_TABLE_FILENAME
from fourinarow_env.runtime.log import logger

# What `fit` and the commands that analyse a study write into its directory.
_ANALYSIS_STEMS = ("attention", "comparison_by_condition", "trade_offs")  # each has a table and a figure
_STUDY_OUTPUT_DIRECTORIES = (STUDY_RECORDS_DIRECTORY, "report_figures")
_STUDY_OUTPUT_FILENAMES = (
    STUDY_TABLE_FILENAME,
    STUDY_PRIORS_FILENAME,
    "comparison.csv",
    "comparison.png",
    "participant_metrics.csv",
    "move_metrics.csv",
    "report.html",
    "attention_participants.csv",
    "comparison_contrasts.csv",
    "comparison_rankings.csv",
    *(f"{stem}.{suffix}" for stem in _ANALYSIS_STEMS for suffix in ("csv", "png", "svg", "pdf")),
)
_COPY_LABEL = re.compile(rf"conflicted copy|sync-conflict|\.({BACKUP_LABEL}|{FALLBACK_LABEL})-", re.IGNORECASE)


def list_visible_files(directory: Path, suffix: str) -> list[Path]:
    """Return the sorted files of `directory` that end in `suffix`, except hidden ones such as macOS's `._*`."""
    return sorted(path for path in directory.glob(f"*{suffix}") if not path.name.startswith("."))


def list_record_files(directory: Path, suffix: str, stem_pattern: re.Pattern[str]) -> list[Path]:
    """List a run's records, without the copies that a sync tool makes under a longer name.

    Args:
        directory: The directory of the records, which need not exist.
        suffix: The suffix of their filenames.
        stem_pattern: Matches the stem that the run gives a record.

    Returns:
        The files that the run named, and then any others. A copy is included only if its original is missing.
    """
    paths = list_visible_files(directory, suffix)
    originals_by_stem = {path.stem: path for path in paths if stem_pattern.fullmatch(path.stem)}
    renamed_paths = []
    for path in paths:
        match = stem_pattern.search(path.stem)
        if match is None or match[0] not in originals_by_stem:
            renamed_paths.append(path)
        elif match[0] != path.stem:
            log_ignored_copy(path, originals_by_stem[match[0]])
    return [*originals_by_stem.values(), *renamed_paths]


@functools.cache
def log_ignored_copy(path: Path, original_path: Path) -> None:
    """Warn, once in each process, that the file `path` is ignored in favour of `original_path`."""
    logger.warning(f"Ignored {path}, which is a copy or a conflicting version of {original_path.name}")


def is_study_output(path: Path) -> bool:
    """Return whether `path`, in a study's directory, is an output of the study or its analyses, or a copy of one."""
    if path.is_dir():
        return path.name in _STUDY_OUTPUT_DIRECTORIES
    if path.name in _STUDY_OUTPUT_FILENAMES:
        return True
    return any(_is_copy(path, path.with_name(filename)) for filename in _STUDY_OUTPUT_FILENAMES)


def _is_copy(path: Path, original_path: Path) -> bool:
    """Detect a copy by its label or its header. A common prefix is insufficient: `comparison group.csv` may be data."""
    if not (path.stem.startswith(original_path.stem) and path.suffix == original_path.suffix):
        return False
    if _COPY_LABEL.search(path.stem):
        return True
    with contextlib.suppress(OSError), path.open("rb") as file, original_path.open("rb") as original_file:
        return file.readline() == original_file.readline()
    return False

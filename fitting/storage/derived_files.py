"""Files that a resumable run rebuilds from its records, and that a user may have edited since the previous run.

A hidden file in each directory holds the checksum of every table as it was written. A table with another checksum is
copied to a backup before it is replaced.
"""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from fitting.storage.output_files import compute_checksum, read_existing_file, write_output_files
from fourinarow_env.runtime.atomic import write_atomically
from fourinarow_env.runtime.log import logger

BACKUP_LABEL = "backup"

_CHECKSUMS_FILENAME = ".checksums"
_EDITABLE_SUFFIXES = (".csv", ".pgn")
_COPY_CHECKSUM_LENGTH = 8


def write_derived_files(contents: Mapping[Path, bytes]) -> None:
    """Replace files as `write_output_files` does, after making a backup of each table that was edited.

    Args:
        contents: The content of each file, by path.

    Raises:
        InputError: A file cannot be written.
    """
    tables = {path: content for path, content in contents.items() if path.suffix in _EDITABLE_SUFFIXES}
    for path, content in tables.items():
        existing_content = read_existing_file(path)
        if existing_content and existing_content != content and not is_unedited(existing_content, path):
            back_up_file(existing_content, path, "it may have been edited")
    write_output_files(contents)
    for path, content in tables.items():
        record_checksum(content, path)


def is_unedited(content: bytes, path: Path) -> bool:
    """Return whether `content` is what `record_checksum` last recorded for `path`."""
    return _read_checksums(path.parent).get(path.name) == compute_checksum(content)


def record_checksum(content: bytes, path: Path) -> None:
    """Record that a run wrote `content` to `path`, or raise `InputError`."""
    checksums = {**_read_checksums(path.parent), path.name: compute_checksum(content)}
    write_atomically(json.dumps(checksums, indent=1).encode(), path.parent / _CHECKSUMS_FILENAME)


def back_up_file(content: bytes, path: Path, reason: str) -> None:
    """Save `content`, which `path` holds, beside it, and log a warning with `reason`. Raise `InputError` on failure."""
    backup_path = get_copy_path(content, path, BACKUP_LABEL)
    is_new = read_existing_file(backup_path) != content
    if is_new:
        write_atomically(content, backup_path)
        logger.warning(f"{path} is copied to {backup_path.name} before it is rebuilt, because {reason}")


def get_copy_path(content: bytes, path: Path, label: str) -> Path:
    """Return a sibling of `path` whose name has `label` and is unique to `content`, as in fits.backup-0a1b2c3d.csv."""
    return path.with_stem(f"{path.stem}.{label}-{compute_checksum(content)[:_COPY_CHECKSUM_LENGTH]}")


def _read_checksums(directory: Path) -> dict[str, str]:
    with contextlib.suppress(OSError, TypeError, ValueError):  # without checksums, every table counts as edited
        return dict(json.loads((directory / _CHECKSUMS_FILENAME).read_bytes()))
    return {}

"""Writing the files of one result as a transaction.

Every file is written in full before the first is renamed, and an error during the renames rolls them back. Only a
kill between two renames leaves a subset. For that case each file has a hidden marker with its checksum until the last
rename, so that a rerun can distinguish the subset from files that it must not overwrite.
"""

import contextlib
import glob
import hashlib
from collections.abc import Mapping
from pathlib import Path

from fourinarow_env import InputError
from fourinarow_env.runtime.atomic import convert_write_errors, stage_file, write_atomically


def write_output_files(contents: Mapping[Path, bytes]) -> None:
    """Create or replace several files, so that after an error none of them has changed.

    Args:
        contents: The content of each file, by path. The directories must exist.

    Raises:
        InputError: A file cannot be written.
    """
    with contextlib.ExitStack() as staged_files, contextlib.ExitStack() as rollback:
        commit_functions = {}
        for path, content in contents.items():
            _delete_temporary_files(path)
            marker_path = _get_marker_path(path)
            marker = compute_checksum(content).encode()
            commit_functions[marker_path] = staged_files.enter_context(stage_file(marker, marker_path))
            commit_functions[path] = staged_files.enter_context(stage_file(content, path))
        for path, commit_file in commit_functions.items():
            previous_content = read_existing_file(path)
            commit_file()
            rollback.callback(_restore_file, previous_content, path)
        rollback.pop_all()
    for path in contents:
        with convert_write_errors(path):
            _get_marker_path(path).unlink(missing_ok=True)


def is_incomplete_output(path: Path) -> bool:
    """Return whether a killed `write_output_files` wrote the existing file `path`, and it is unmodified since."""
    marker = read_existing_file(_get_marker_path(path))
    return marker is not None and marker == compute_checksum(read_existing_file(path) or b"").encode()


def read_existing_file(path: Path) -> bytes | None:
    """Return the content of the output file `path`, or None if there is none. Raise `InputError` if unreadable."""
    with convert_write_errors(path):
        return path.read_bytes() if path.is_file() else None


def compute_checksum(content: bytes) -> str:
    """Return the SHA-256 of `content` in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def _get_marker_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.incomplete")


def _delete_temporary_files(path: Path) -> None:
    """Delete the files that a killed process staged for `path` and its marker, which may be what fills the disk."""
    with contextlib.suppress(OSError):
        for target_path in (path, _get_marker_path(path)):
            for temporary_path in path.parent.glob(f".{glob.escape(target_path.name)}.[0-9]*.tmp"):
                temporary_path.unlink()


def _restore_file(previous_content: bytes | None, path: Path) -> None:
    with contextlib.suppress(OSError, InputError):  # the caller reports the error that caused the rollback
        if previous_content is None:
            path.unlink()
        else:
            write_atomically(previous_content, path)

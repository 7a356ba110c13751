"""A table that a run rewrites while it is in progress, and that a user may edit or hold open in a spreadsheet."""

import contextlib
import glob
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fitting.storage.derived_files import back_up_file, get_copy_path, is_unedited, record_checksum
from fitting.storage.output_files import read_existing_file
from fitting.storage.table_edits import merge_edits
from fitting.storage.table_writer import format_csv
from fourinarow_env import InputError
from fourinarow_env.runtime.atomic import write_atomically
from fourinarow_env.runtime.log import logger

FALLBACK_LABEL = "latest"


class ExportedTable:
    """A CSV file that is derived from records, and keeps the columns that a user adds.

    Args:
        path: The file, in a directory whose lock the caller holds.
        key_columns: The columns that identify a row.
    """

    def __init__(self, path: Path, key_columns: Sequence[str]) -> None:
        self._path = path
        self._key_columns = key_columns
        self._written_row_count: int | None = None
        self._unwritten_frame: pd.DataFrame | None = None

    def update(self, frame: pd.DataFrame) -> None:
        """Replace the file with `frame`. A failure is deferred to `flush`, because the records hold the results."""
        try:
            self._write_frame(frame)
        except InputError as error:
            if self._unwritten_frame is None:
                logger.warning(f"{error}. If another program has it open, close it. The run continues")
            self._unwritten_frame = frame

    def flush(self) -> None:
        """Retry a failed update, and if it fails again, write the table to a sibling file.

        Raises:
            InputError: The sibling file cannot be written either.
        """
        frame = self._unwritten_frame
        if frame is None:
            return
        try:
            self._write_frame(frame)
        except InputError as error:
            content = format_csv(frame).encode()
            fallback_path = get_copy_path(content, self._path, FALLBACK_LABEL)
            _delete_fallback_files(self._path)
            write_atomically(content, fallback_path)
            logger.warning(f"{error}. It is out of date until the next run, and the current table is {fallback_path}")

    def _write_frame(self, frame: pd.DataFrame) -> None:
        text = format_csv(frame)
        existing_content = read_existing_file(self._path)
        if existing_content and existing_content != text.encode():
            text = self._merge_edits(text, existing_content, len(frame))
        content = text.encode()
        if content != existing_content:
            write_atomically(content, self._path)
        record_checksum(content, self._path)
        _delete_fallback_files(self._path)
        self._written_row_count = len(frame)
        self._unwritten_frame = None

    def _merge_edits(self, text: str, existing_content: bytes, row_count: int) -> str:
        """Return `text` with the user's columns, and make a backup of the file if it has any other edit."""
        expected_row_count = self._written_row_count or row_count
        if is_unedited(existing_content, self._path):
            has_same_header = existing_content.startswith(text[: text.index("\n") + 1].encode())
            if has_same_header:
                return text
            expected_row_count = 0  # a killed run leaves a table that lags the records
        merged_table = merge_edits(text, self._path, self._key_columns, expected_row_count)
        if merged_table.lost_edit:
            back_up_file(existing_content, self._path, merged_table.lost_edit)
        return merged_table.text


def find_current_table(path: Path) -> Path:
    """Return the sibling file that `ExportedTable.flush` wrote instead of `path`, or else `path`."""
    return next(iter(_list_fallback_files(path)), path)


def _list_fallback_files(path: Path) -> list[Path]:
    """Return the fallback files of `path`, except those that a user has edited."""
    fallback_paths = []
    for candidate_path in path.parent.glob(f"{glob.escape(path.stem)}.{FALLBACK_LABEL}-*"):
        with contextlib.suppress(OSError):
            if candidate_path == get_copy_path(candidate_path.read_bytes(), path, FALLBACK_LABEL):
                fallback_paths.append(candidate_path)
    return fallback_paths


def _delete_fallback_files(path: Path) -> None:
    for fallback_path in _list_fallback_files(path):
        with contextlib.suppress(OSError):  # it may be open too
            fallback_path.unlink()

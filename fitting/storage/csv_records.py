"""Splitting lines into CSV records, such that an unclosed quotation mark affects only its own line.

A quoted cell may contain line breaks, so a CSV parser lets a stray quotation mark absorb the following rows. Here, a
record spans several lines only if it is well formed and at most one of those lines is a complete row by itself.
"""

import contextlib
import csv
import gc
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fourinarow_env.runtime.array_types import Ints

_MAX_LINES_PER_RECORD = 100
_UNCLOSED_QUOTE_ERROR = "a quotation mark is not closed"


class CsvRecords(NamedTuple):
    """N records.

    Attributes:
        rows: The cells of each.
        line_indices: `[N]` zero-based index of the first line of each.
        errors: The cause of each malformed record, by its index. Its cells are unreliable.
    """

    rows: list[list[str]]
    line_indices: Ints
    errors: dict[int, str]


def split_records(lines: Sequence[str], delimiter: str, column_count: int) -> CsvRecords:
    """Split `lines` at `delimiter`, for a table with `column_count` columns."""
    with _pause_garbage_collection(), contextlib.suppress(csv.Error):
        # The final blank line extends a record that is still open at the end of the file.
        *rows, _ = csv.reader([*lines, "\n"], delimiter=delimiter, skipinitialspace=True)
        if len(rows) == len(lines):
            return CsvRecords(rows, np.arange(len(lines)), {})
    return _split_records_separately(lines, delimiter, column_count)


def _split_records_separately(lines: Sequence[str], delimiter: str, column_count: int) -> CsvRecords:
    rows: list[list[str]] = []
    line_indices = []
    errors = {}
    line_index = 0
    while line_index < len(lines):
        try:
            cells, line_count = _read_record(lines, line_index, delimiter, column_count)
        except csv.Error as error:
            errors[len(rows)] = str(error)
            cells = [lines[line_index]]
            line_count = 1
        rows.append(cells)
        line_indices.append(line_index)
        line_index += line_count
    return CsvRecords(rows, np.array(line_indices, np.int64), errors)


def _read_record(lines: Sequence[str], start: int, delimiter: str, column_count: int) -> tuple[list[str], int]:
    """Return the cells and the line count of the record at `lines[start]`, or raise `csv.Error`."""
    reader = csv.reader([lines[start], "\n"], delimiter=delimiter, skipinitialspace=True)
    cells = next(reader)
    if reader.line_num == 1:
        return cells, 1
    window = lines[start : start + _MAX_LINES_PER_RECORD]
    reader = csv.reader(window, delimiter=delimiter, skipinitialspace=True, strict=True)
    with contextlib.suppress(csv.Error):
        cells = next(reader)
        complete_row_count = sum(line.count(delimiter) + 1 >= column_count for line in window[: reader.line_num])
        if len(cells) >= column_count and not any(cells[column_count:]) and complete_row_count <= 1:
            return cells, reader.line_num
    raise csv.Error(_UNCLOSED_QUOTE_ERROR)


@contextlib.contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Avoid scanning a list per row for cycles, which would take longer than parsing them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

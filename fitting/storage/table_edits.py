"""Merging a user's edits of a CSV file into the table that replaces it.

Added columns are kept, by the key of each row. Any other edit is reported. The changes that a spreadsheet makes on
saving are not edits: another delimiter, letter case, rounding, and the loss of leading zeros.
"""

import csv
import io
import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fitting.storage.table_reader import locate_columns, parse_rows_below_header
from fitting.storage.text_file import Rows, TextFile, normalise_column_name
from fourinarow_env import InputError

_ROUNDING_TOLERANCE = 1e-8  # relative and absolute; a spreadsheet saves about nine decimals


class MergedTable(NamedTuple):
    """The result of `merge_edits`.

    Attributes:
        text: The new table with the user's columns, as CSV.
        lost_edit: A description of the first edit that `text` lacks, or None.
    """

    text: str
    lost_edit: str | None


class _ExistingTable(NamedTuple):
    header: list[str]
    rows: Rows
    lines: list[int]
    key_indices: list[int]
    has_title: bool


def merge_edits(text: str, path: Path, key_columns: Sequence[str], expected_row_count: int) -> MergedTable:
    """Append the columns that a user added to a file to the table that will replace it.

    Args:
        text: The new table, from `format_csv`.
        path: The existing file.
        key_columns: The columns that identify a row.
        expected_row_count: The number of rows that the file has if the user deleted none.

    Returns:
        The merged table. The user's cells are copied verbatim, so that negative numbers are not escaped as formulas.
    """
    try:
        existing = _read_existing_table(path, key_columns)
        header, *rows = csv.reader(io.StringIO(text, newline=""))
    except (InputError, csv.Error) as error:
        return MergedTable(text, f"it cannot be merged: {str(error).splitlines()[0]}")
    existing_indices = _match_rows(existing, rows, [header.index(name) for name in key_columns])
    row_pairs = {index: rows[row_index] for row_index, index in existing_indices.items()}
    column_indices = _match_columns(existing, header)
    lost_edit = _find_structural_edit(existing, row_pairs, expected_row_count)
    lost_edit = lost_edit or _find_edited_cell(existing, header, row_pairs, column_indices)

    added_indices = _select_added_columns(existing, row_pairs, column_indices)
    blank_row = [""] * len(existing.header)
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(header + [existing.header[index] for index in added_indices])
    for row_index, row in enumerate(rows):
        existing_row = existing.rows[existing_indices[row_index]] if row_index in existing_indices else blank_row
        writer.writerow(row + [existing_row[index] for index in added_indices])
    return MergedTable(buffer.getvalue(), lost_edit)


def _read_existing_table(path: Path, key_columns: Sequence[str]) -> _ExistingTable:
    file = TextFile(path)
    header = file.find_header(key_columns)
    key_indices = locate_columns(header.cells, key_columns, (), file.locate_header(header))
    column_indices = {str(index): index for index in range(len(header.cells))}  # the names need not be unique
    table = parse_rows_below_header(file, header, column_indices)
    rows = [list(row) for row in zip(*map(table.get_cells, column_indices), strict=True)]
    return _ExistingTable(header.cells, rows, table.lines.tolist(), list(key_indices.values()), header.line_index > 0)


def _match_rows(existing: _ExistingTable, rows: Rows, key_indices: list[int]) -> dict[int, int]:
    """Return the index of the existing row for the index of each of `rows` that has one.

    Keys are compared after normalisation. If several of `rows` then have one key, such as "007" and "7", the text
    must be equal, and the existing row must be the only one with that text.
    """
    row_indices_by_key = defaultdict(list)
    for row_index, row in enumerate(rows):
        row_indices_by_key[tuple(_normalise_cell(row[index]) for index in key_indices)].append(row_index)
    candidates_by_row = defaultdict(list)
    for existing_index, existing_row in enumerate(existing.rows):
        key = [existing_row[index] for index in existing.key_indices]
        row_indices = row_indices_by_key[tuple(map(_normalise_cell, key))]
        for row_index in row_indices:
            if len(row_indices) == 1 or key == [rows[row_index][index] for index in key_indices]:
                candidates_by_row[row_index].append(existing_index)
    return {row_index: candidates[0] for row_index, candidates in candidates_by_row.items() if len(candidates) == 1}


def _match_columns(existing: _ExistingTable, header: list[str]) -> list[int | None]:
    """Return the index of the existing column for each name in `header`, or None if there is none."""
    normalised_names = [normalise_column_name(name) for name in existing.header]
    column_indices: list[int | None] = []
    for name in header:
        if name in existing.header:
            column_indices.append(existing.header.index(name))
        elif name in normalised_names:
            column_indices.append(normalised_names.index(name))
        else:
            column_indices.append(None)
    return column_indices


def _select_added_columns(
    existing: _ExistingTable, row_pairs: dict[int, list[str]], column_indices: list[int | None]
) -> list[int]:
    """Return the indices of the user's columns. One with values only in unmatched rows is of deleted records."""
    added_indices = []
    for column_index in range(len(existing.header)):
        if column_index in column_indices:
            continue
        filled_rows = {index for index, row in enumerate(existing.rows) if row[column_index]}
        if not filled_rows or filled_rows & row_pairs.keys():
            added_indices.append(column_index)
    return added_indices


def _find_structural_edit(
    existing: _ExistingTable, row_pairs: dict[int, list[str]], expected_row_count: int
) -> str | None:
    if existing.has_title:
        return "it has lines above its header"
    for existing_index, line in enumerate(existing.lines):
        if existing_index not in row_pairs:
            return f"line {line} has no record or has a duplicate key"
    if len(existing.rows) < expected_row_count:
        return f"it has only {len(existing.rows)} of {expected_row_count} rows"
    return None


def _find_edited_cell(
    existing: _ExistingTable, header: list[str], row_pairs: dict[int, list[str]], column_indices: list[int | None]
) -> str | None:
    for existing_index, row in row_pairs.items():
        for name, cell, column_index in zip(header, row, column_indices, strict=True):
            existing_cell = "" if column_index is None else existing.rows[existing_index][column_index]
            if existing_cell != cell and not _are_cells_equivalent(existing_cell, cell):
                return f"{name} in line {existing.lines[existing_index]} differs from the record"
    return None


def _are_cells_equivalent(first_cell: str, second_cell: str) -> bool:
    first_value = _normalise_cell(first_cell)
    second_value = _normalise_cell(second_cell)
    if isinstance(first_value, float) and isinstance(second_value, float):
        return math.isclose(first_value, second_value, rel_tol=_ROUNDING_TOLERANCE, abs_tol=_ROUNDING_TOLERANCE)
    return first_value == second_value


def _normalise_cell(cell: str) -> str | float:
    """Return a value that is equal for `cell` and for what a spreadsheet or R saves in its place."""
    text = unicodedata.normalize("NFC", cell).strip().lstrip("'").casefold()
    if text in ("na", "nan"):
        return ""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return text

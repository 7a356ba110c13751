"""Reading the columns of a CSV file or a DataFrame into a `Table`."""

import functools
from collections.abc import Collection, Iterable, Mapping
from itertools import compress
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from fitting.storage.cells import Cells, split_regular_rows
from fitting.storage.column_mapping import COLUMNS_OPTION
from fitting.storage.csv_records import split_records
from fitting.storage.tables import Source, Table
from fitting.storage.text_file import Header, TextFile, normalise_column_name
from fourinarow_env import InputError

_MIN_ARRAY_TABLE_LENGTH = 1_000_000  # characters


def read_table(source: Source | TextFile, required: Collection[str], optional: Collection[str] = ()) -> Table:
    """Read named columns, and ignore all others.

    Args:
        source: A CSV file with a header, or a DataFrame.
        required: Names of the columns that must exist.
        optional: Names of the columns to read if they exist.

    Returns:
        The columns, in the order of `required` and then `optional`.

    Raises:
        InputError: The source is unreadable or has no rows, a column is missing or duplicated, or a row is ragged.
    """
    if isinstance(source, pd.DataFrame):
        column_indices = locate_columns(map(str, source.columns), required, optional, "the DataFrame")
        return convert_frame_to_table(source, column_indices)
    file = source if isinstance(source, TextFile) else TextFile(Path(source))
    header = file.find_header(required)
    column_indices = locate_columns(header.cells, required, optional, file.locate_header(header))
    return parse_rows_below_header(file, header, column_indices)


def locate_columns(
    header: Iterable[str], required: Collection[str], optional: Collection[str], location: str
) -> dict[str, int]:
    """Find columns by their normalised names.

    Args:
        header: The cells of the header.
        required: Names of the columns that must exist.
        optional: Names of the columns that may exist.
        location: Location of the header, for error messages.

    Returns:
        The index of each requested column that exists.

    Raises:
        InputError: A required column is missing, or a requested column is duplicated.
    """
    header_names = [normalise_column_name(cell) for cell in header]
    missing_names = [name for name in required if normalise_column_name(name) not in header_names]
    if missing_names:
        raise InputError(
            f"{location}: missing column {', '.join(missing_names)}. The header must name {', '.join(required)}"
        )
    column_indices = {}
    for name in (*required, *optional):
        normalised_name = normalise_column_name(name)
        if header_names.count(normalised_name) > 1:
            raise InputError(f"{location}: more than one column is named {name}")
        if normalised_name in header_names:
            column_indices[name] = header_names.index(normalised_name)
    return column_indices


def locate_mappable_columns(
    header: Iterable[str], required: Collection[str], optional: Collection[str], location: str
) -> dict[str, int]:
    """Call `locate_columns` for a reader that has the option --columns, and suggest that option in any error."""
    try:
        return locate_columns(header, required, optional, location)
    except InputError as error:
        raise InputError(f"{error}. To select columns by name or position, pass {COLUMNS_OPTION}") from None


def convert_frame_to_table(
    frame: pd.DataFrame, column_indices: Mapping[str, int], *, collects_errors: bool = False
) -> Table:
    """Convert the columns of `frame` at `column_indices` to text. `collects_errors` is as in `Table`."""
    if not len(frame):
        raise InputError("the DataFrame has a header but no rows")
    columns: dict[str, Cells] = {
        name: frame.iloc[:, column_index].astype("string").fillna("").str.strip().tolist()
        for name, column_index in column_indices.items()
    }
    return Table("DataFrame row", np.arange(len(frame)), columns, collects_errors=collects_errors)


def parse_rows_below_header(
    file: TextFile, header: Header, column_indices: Mapping[str, int], *, collects_errors: bool = False
) -> Table:
    """Parse the rows of `file` that follow `header`. The other arguments are as in `parse_table`."""
    return parse_table(
        file,
        column_indices,
        start=header.line_index + 1,
        delimiter=header.delimiter,
        column_count=len(header.cells),
        collects_errors=collects_errors,
    )


def parse_table(
    file: TextFile,
    column_indices: Mapping[str, int],
    *,
    start: int,
    delimiter: str,
    column_count: int,
    collects_errors: bool = False,
) -> Table:
    """Parse the data rows of a file. Blank rows are skipped.

    Args:
        file: The file.
        column_indices: The index of each column to keep, by name.
        start: Zero-based index of the first line to parse.
        delimiter: The character that separates cells.
        column_count: The number of cells in a valid row. Additional blank cells are allowed.
        collects_errors: As in `Table`.

    Returns:
        The selected columns.

    Raises:
        InputError: The file has no rows, or a row is malformed and errors are not collected.
    """
    make_table = functools.partial(
        Table, f"{file.path}, line", allows_decimal_commas=delimiter != ",", collects_errors=collects_errors
    )
    text = file.content.text[sum(map(len, file.leading_lines[:start])) :]
    if len(text) >= _MIN_ARRAY_TABLE_LENGTH:
        leading_rows = file.leading_rows[delimiter][start:]
        if arrays := split_regular_rows(text, delimiter, column_count, column_indices.values(), leading_rows):
            row_count = len(next(iter(arrays.values())))
            lines = start + 1 + np.arange(row_count)
            return make_table(lines, {name: arrays[index] for name, index in column_indices.items()})

    records = split_records(file.lines[start:], delimiter, column_count)
    errors = dict(records.errors)
    cell_counts = np.fromiter(map(len, records.rows), np.int64, len(records.rows))
    for record_index in np.flatnonzero(cell_counts != column_count).tolist():
        cells = records.rows[record_index]
        if len(cells) < column_count or any(map(str.strip, cells[column_count:])):
            errors.setdefault(record_index, f"{len(cells)} cells, but this file has {column_count} columns")
        cells += [""] * (column_count - len(cells))
    has_content = [bool(cells[0].strip() or "".join(cells).strip()) for cells in records.rows]
    rows = list(compress(records.rows, has_content))
    if not rows:
        raise InputError(f"{file.path} has a header but no rows")
    record_indices = np.flatnonzero(has_content)
    table = make_table(
        start + 1 + records.line_indices[record_indices],
        {name: list(map(str.strip, map(itemgetter(index), rows))) for name, index in column_indices.items()},
    )
    table.reject_rows(np.isin(record_indices, list(errors)), lambda row: errors[record_indices[row]])
    return table

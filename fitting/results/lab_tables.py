"""Tables of parameters whose header is not that of `fits.csv`: numbered columns, other names, or no participant."""

import dataclasses
import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from fitting.data.formats.detect import PARAMETER_COLUMN_COUNTS, detect_parameter_layout
from fitting.data.formats.osf import OSF_CONDITION_COLUMNS, format_osf_conditions, format_osf_participants
from fitting.results.builds import BUILDS, SHORT_FORMAT_COLUMNS, invert_iterations, make_unknown_build_error
from fitting.results.fit_directories import FitPath
from fitting.results.fits_table import FitsTable
from fitting.results.long_format import LONG_COLUMN_COUNT, SEARCH_COLUMNS
from fitting.results.ninarow_results import NINAROW_PARAMETERS
from fitting.results.osf_names import INVERSE_ITERATIONS_COLUMN, OSF_MODELS, OSF_PARAMETERS
from fitting.results.parameter_files import (
    FitReadOptions,
    assign_ids,
    decode_positions,
    interpret_values,
    list_position_names,
)
from fitting.storage.table_reader import locate_columns, parse_rows_below_header
from fitting.storage.text_file import Header, TextFile, normalise_column_name
from fourinarow_env import InputError
from fourinarow_env.runtime.log import logger

_ALIASES = {
    **dict.fromkeys(("subject", "subject_id", "subjectid", "participant_id", "user", "player"), "participant"),
    **dict.fromkeys(("cross_validation_group", "held_out_index"), "fold"),
    **{normalise_column_name(alias): name for alias, name in (NINAROW_PARAMETERS | OSF_PARAMETERS).items()},
}
_ID_COLUMNS = ("participant", "condition", "fold", "model", *OSF_CONDITION_COLUMNS)
_MOVE_COLUMNS = {"move", "black", "black_pieces"}
_NUMBERED_COLUMN = re.compile(r"(?:v|x|var)?(\d{1,2})")  # the defaults of pandas, R and MATLAB


class LabHeader(NamedTuple):
    """The header of a lab's table.

    Attributes:
        header: The line.
        names: The name of each column in this package, or its normalised cell if it has none.
        position_count: The number of columns that are identified by position: 10, 58 or 0.
    """

    header: Header
    names: list[str]
    position_count: int


def find_lab_header(file: TextFile, parameter_names: Collection[str]) -> LabHeader | None:
    """Return the header of `file` if it numbers or names `parameter_names` other than as `fits.csv` does."""
    for delimiter, rows in file.leading_rows.items():
        for line_index, cells in enumerate(rows):
            if lab_header := _parse_numbered_header(Header(line_index, delimiter, cells)):
                return None if _MOVE_COLUMNS & lab_header.header.column_names else lab_header
    header = file.find_header((*parameter_names, *_ALIASES, "participant"))
    cell_names = list(map(normalise_column_name, header.cells))
    known_names = set(map(normalise_column_name, parameter_names))
    names = _resolve_aliases(cell_names, known_names)
    is_native = "participant" in cell_names and names == cell_names
    if is_native or _MOVE_COLUMNS.intersection(names) or known_names.isdisjoint(names):
        return None
    if _is_positional(file, header, names, known_names):
        return None
    return LabHeader(header, names, position_count=0)


def read_lab_table(file: TextFile, lab_header: LabHeader, fit_path: FitPath, options: FitReadOptions) -> FitsTable:
    """Read a lab's table of parameters.

    Args:
        file: The file.
        lab_header: The result of `find_lab_header`.
        fit_path: The file's path, from which the ids are derived if it has no participant column.
        options: Its `model` identifies the program that wrote the file, unless a column names each row's model.

    Returns:
        One fit per row.

    Raises:
        InputError: The model is required, a column is duplicated, or a row is malformed.
    """
    header, names, position_count = lab_header
    value_names = list_position_names(position_count) or [*options.parameter_names, INVERSE_ITERATIONS_COLUMN]
    location = file.locate_header(header)
    column_indices = locate_columns(names, (), (*_ID_COLUMNS, *value_names), location)
    table = FitsTable(parse_rows_below_header(file, header, column_indices, collects_errors=options.skip_invalid))
    if position_count:
        if len(set(table.get_text("model"))) > 1:
            raise InputError(
                f"{location}: numbered columns can describe only one model, but the column model has several"
            )
        table = decode_positions(table, position_count, fit_path, options)
    else:
        table = _interpret_named_columns(table, fit_path, options)
    if "participant" in column_indices:
        return _read_units(table)
    unread_cells = [cell for index, cell in enumerate(header.cells) if cell and index not in column_indices.values()]
    if unread_cells:
        logger.warning(f"{location}: no column is named participant, and these are ignored: {', '.join(unread_cells)}")
    return assign_ids(table, fit_path, options)


def _resolve_aliases(cell_names: list[str], parameter_names: Collection[str]) -> list[str]:
    """Replace each alias in `cell_names`, unless it is one of `parameter_names` or another column has its target."""
    aliases = {alias: name for alias, name in _ALIASES.items() if name not in cell_names}
    return [name if name in parameter_names else aliases.get(name, name) for name in cell_names]


def _parse_numbered_header(header: Header) -> LabHeader | None:
    """Recognise a header whose numbered cells count 10 or 58 columns from 0 or 1."""
    if len(header.cells) < min(PARAMETER_COLUMN_COUNTS):
        return None
    cell_names = list(map(normalise_column_name, header.cells))
    matches = {index: _NUMBERED_COLUMN.fullmatch(name) for index, name in enumerate(cell_names)}
    numbers_by_index = {index: int(match[1]) for index, match in matches.items() if match}
    numbers = sorted(numbers_by_index.values())
    count = len(numbers)
    if count not in PARAMETER_COLUMN_COUNTS or numbers not in (list(range(count)), list(range(1, count + 1))):
        return None
    names = _resolve_aliases(cell_names, ())
    position_names = list_position_names(count)
    for index, number in numbers_by_index.items():
        names[index] = position_names[number - numbers[0]]
    return LabHeader(header, names, count)


def _is_positional(file: TextFile, header: Header, names: list[str], parameter_names: Collection[str]) -> bool:
    """Return whether `file` has only the 10 or 58 numbers, under a header whose few known names do not reorder them."""
    layout = detect_parameter_layout(file)
    if layout is None:
        return False
    if len(names) != layout.column_count and len(set(names).intersection(parameter_names)) < len(names) / 2:
        return True  # a title that mentions a parameter
    if layout.column_count == LONG_COLUMN_COUNT:
        cell_names = list(map(normalise_column_name, header.cells))
        for index, name in enumerate(cell_names):
            if name in SEARCH_COLUMNS and SEARCH_COLUMNS.index(name) != index:
                raise InputError(
                    f"{file.locate_header(header)}: {name} is column {index + 1}, but in a file of "
                    f"{LONG_COLUMN_COUNT} numbers it must be column {SEARCH_COLUMNS.index(name) + 1}"
                )
        return True
    known_names = {*parameter_names, *_ID_COLUMNS}
    name_pairs = zip(names, SHORT_FORMAT_COLUMNS, strict=False)
    is_in_order = all(name == expected for name, expected in name_pairs if name in known_names)
    return is_in_order and not known_names.issuperset(names)


def _interpret_named_columns(table: FitsTable, fit_path: FitPath, options: FitReadOptions) -> FitsTable:
    if table.has_values("model"):
        _reject_blank_cells(table, "model")
        model_names = [OSF_MODELS.get(name, name) for name in table.get_text("model")]
        numeric_columns = {}
        if table.has_column(INVERSE_ITERATIONS_COLUMN):
            inverses = table.get_numbers(INVERSE_ITERATIONS_COLUMN)
            iterations = invert_iterations(table.text, np.nan_to_num(inverses, nan=1))
            numeric_columns["iterations"] = np.where(np.isnan(inverses), np.nan, iterations)
        return dataclasses.replace(table, numeric_columns=numeric_columns, text_columns={"model": model_names})
    if options.model is None:
        raise make_unknown_build_error(fit_path.path)
    if options.model.name not in BUILDS:
        return table
    values = {name: table.get_numbers(name) for name in options.parameter_names if table.has_values(name)}
    return interpret_values(table, values, options.model.name)


def _reject_blank_cells(table: FitsTable, column: str) -> None:
    table.reject_rows({row: f"{column} is blank" for row, cell in enumerate(table.get_text(column)) if not cell})


def _read_units(table: FitsTable) -> FitsTable:
    """Validate the participant column of `table`, and label the units of an OSF table as those of its moves."""
    _reject_blank_cells(table, "participant")
    if not table.has_column("experiment") or table.has_column("condition"):
        return table
    units = {"participant": format_osf_participants(table.text), "condition": format_osf_conditions(table.text)}
    return dataclasses.replace(table, text_columns={**table.text_columns, **units})

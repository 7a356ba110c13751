"""The labs' parameter files, in which a column's position identifies its parameter: 10 or 58 numbers per fit."""

import dataclasses
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fitting.data.formats.detect import ParameterLayout
from fitting.data.trials import DEFAULT_FOLD_COUNT
from fitting.models.catalogue import BUILTIN_PARAMETER_NAMES
from fitting.models.model import Model
from fitting.results.builds import BUILDS, SHORT_FORMAT_COLUMNS, apply_build, infer_model_name, make_unknown_build_error
from fitting.results.fit_directories import FitPath
from fitting.results.fits_table import FitsTable
from fitting.results.long_format import LONG_COLUMN_COUNT, decode_long_format, find_mismatched_column
from fitting.storage.table_reader import parse_table
from fitting.storage.text_file import TextFile
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.log import logger

LINE_MEANINGS = ("agents", "folds")

_MAX_MAGNITUDE = 1e100  # so that products of two values do not overflow
_WORD = re.compile(r"(?i)(?<![\w.])(?!(?:nan?|inf)\b)[^\W\d]")
_NUMBER = re.compile(r"(?<![\w.])\d")
_MAX_TITLE_NUMBER_COUNT = 6  # a date and a time


class FitReadOptions(NamedTuple):
    """The arguments of `read_fit_collection` that apply to every file."""

    model: Model | None
    skip_invalid: bool
    lines: str | None

    @property
    def parameter_names(self) -> tuple[str, ...]:
        """The parameters of every built-in model and of `model`."""
        model_parameter_names = self.model.parameter_names if self.model else ()
        return tuple(dict.fromkeys((*BUILTIN_PARAMETER_NAMES, *model_parameter_names)))


def read_parameter_file(
    file: TextFile, layout: ParameterLayout, fit_path: FitPath, options: FitReadOptions
) -> FitsTable:
    """Read a file that has only the numbers, after any title lines.

    Args:
        file: The file.
        layout: The result of `detect_parameter_layout`.
        fit_path: The file's path, from which the ids are derived.
        options: Its `model` identifies the build of the program that wrote the file.

    Returns:
        One fit per line.

    Raises:
        InputError: The build is missing or unknown, or a line is malformed or matches no variant.
    """
    delimiter, column_count = layout
    start = 0
    for cells in file.leading_rows[delimiter]:
        if cells and not _is_title(cells):
            break
        start += 1
        if cells:
            logger.warning(f"{file.path}, line {start}: ignored as a title. The columns are read by position")
    column_indices = {name: index for index, name in enumerate(list_position_names(column_count))}
    text = parse_table(
        file,
        column_indices,
        start=start,
        delimiter=delimiter,
        column_count=column_count,
        collects_errors=options.skip_invalid,
    )
    table = decode_positions(FitsTable(text), column_count, fit_path, options)
    return assign_ids(table, fit_path, options)


def list_position_names(column_count: int) -> list[str]:
    """Return the names under which `decode_positions` expects `column_count` columns."""
    return [f"column {index + 1}" for index in range(column_count)]


def decode_positions(table: FitsTable, column_count: int, fit_path: FitPath, options: FitReadOptions) -> FitsTable:
    """Add to `table` the model and parameters that its `column_count` positional columns represent."""
    if options.model is None or options.model.name not in BUILDS:
        raise make_unknown_build_error(fit_path.path)
    matrix = np.column_stack([table.text.parse_numbers(name) for name in list_position_names(column_count)])
    is_out_of_range = np.abs(matrix) > _MAX_MAGNITUDE
    table.text.reject_rows(
        is_out_of_range.any(axis=1), lambda row: f"column {is_out_of_range[row].argmax() + 1} is infinite or too large"
    )
    if column_count == LONG_COLUMN_COUNT:
        values = _decode_long_rows(table, matrix)
    else:
        values = dict(zip(SHORT_FORMAT_COLUMNS, matrix.T, strict=True))
    return interpret_values(table, values, options.model.name)


def interpret_values(table: FitsTable, values: Mapping[str, Floats], build: str) -> FitsTable:
    """Add to `table` the model and parameters that `build` derives from the stored `values`."""
    model_names = [infer_model_name(build, values)] * len(table.text.lines)
    return dataclasses.replace(
        table,
        numeric_columns=apply_build(table.text, build, values),
        text_columns={**table.text_columns, "model": model_names},
        is_model_inferred=True,
    )


def assign_ids(table: FitsTable, fit_path: FitPath, options: FitReadOptions) -> FitsTable:
    """Add participants and folds to a `table` without a participant column, from `fit_path` and `options.lines`."""
    path = fit_path.path
    row_count = len(table.text.lines)
    folds = table.get_numbers("fold", integer=True)
    path_id = fit_path.infer_id() if row_count == 1 and options.lines != "agents" else None
    if table.has_values("fold"):
        if len(set(folds.tolist())) < row_count:
            raise InputError(f"{path} repeats a fold but has no participant column: add one")
        participants = [path_id.participant if path_id else path.stem] * row_count
    elif path_id:
        participants = [path_id.participant]
        folds = np.array([path_id.fold], np.float64)
    elif options.lines == "folds":
        if row_count % DEFAULT_FOLD_COUNT:
            raise InputError(f"{path}: lines='folds' needs a multiple of {DEFAULT_FOLD_COUNT} lines, not {row_count}")
        participant_indices, fold_indices = np.divmod(np.arange(row_count), DEFAULT_FOLD_COUNT)
        participants = participant_indices.astype(str).tolist()
        folds = fold_indices + 1.0
    else:
        participants = [path.stem] if row_count == 1 else [f"{path.stem}_{row + 1}" for row in range(row_count)]
        if options.lines is None and row_count % DEFAULT_FOLD_COUNT == 0:
            logger.warning(
                f"{path}: its {row_count} lines are read as {row_count} agents. If they are folds 1 to "
                f"{DEFAULT_FOLD_COUNT} of participant 0, then of participant 1, and so on, pass --lines folds "
                "(as an agent, FILE:model=NAME,lines=folds)"
            )
    return dataclasses.replace(
        table,
        numeric_columns={**table.numeric_columns, "fold": folds},
        text_columns={**table.text_columns, "participant": participants},
    )


def _is_title(cells: list[str]) -> bool:
    """Return whether `cells` have a word and few numbers, so that a corrupt first fit is not taken for a title."""
    text = " ".join(cells)
    word_count = len(_WORD.findall(text))
    return word_count > 0 and len(_NUMBER.findall(text)) <= max(word_count, _MAX_TITLE_NUMBER_COUNT)


def _decode_long_rows(table: FitsTable, matrix: Floats) -> dict[str, Floats]:
    """Decode `[N, 58]` `matrix` as one variant, and reject the rows of `table` that it does not reproduce."""
    # Each row is first decoded alone, so that a corrupt row cannot change the variant of the others.
    valid_rows = np.flatnonzero(table.get_valid_mask()).tolist()
    causes_by_row: dict[int, str] = {}
    for row in valid_rows:
        causes_by_row |= _find_mismatches(matrix, [row], decode_long_format(matrix[[row]]))
    table.reject_rows(causes_by_row)

    valid_rows = [row for row in valid_rows if row not in causes_by_row]
    valid_values = decode_long_format(matrix[valid_rows])
    table.reject_rows(_find_mismatches(matrix, valid_rows, valid_values))
    values = {name: np.full(len(matrix), np.nan) for name in valid_values}
    for name, column in valid_values.items():
        values[name][valid_rows] = column
    return values


def _find_mismatches(matrix: Floats, rows: list[int], values: Mapping[str, Floats]) -> dict[int, str]:
    """Return the cause for each of `rows` of `matrix` that its entry in `values` does not reproduce."""
    causes_by_row = {}
    for index, row in enumerate(rows):
        row_values = {name: column[index].item() for name, column in values.items()}
        column_index = find_mismatched_column(matrix[row], row_values)
        if column_index is not None:
            causes_by_row[row] = f"no variant has these weights and drop rates: see column {column_index + 1}"
    return causes_by_row

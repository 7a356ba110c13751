"""Reading a table of priors, with a check for the mistyped names that would make its cells be ignored."""

import difflib
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from fitting.models.catalogue import BUILTIN_PARAMETER_NAMES, CATALOGUE, find_builtin_model
from fitting.models.model import Model
from fitting.storage.table_reader import read_table
from fitting.storage.tables import MAX_QUOTED_LENGTH, Source, Table
from fitting.storage.text_file import TextFile, normalise_column_name
from fourinarow_env import InputError

REQUIRED_COLUMNS = ("parameter", "low", "high")

_OPTIONAL_COLUMNS = ("model", "fold", "learnt_from")
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE]-\d+)?")
_INDEX_COLUMNS = ("", "unnamed:_0", "index", "x")  # as pandas and R name a first column of row numbers


def read_prior_table(source: Source, model: Model, other_model_names: Collection[str]) -> Table:
    """Read a table of priors.

    Args:
        source: A CSV file or a DataFrame.
        model: The model whose columns of correlations to read.
        other_model_names: The custom models for which the table may also have rows.

    Returns:
        The table.

    Raises:
        InputError: The table is malformed, or has an unknown column or model.
    """
    table_source = source if isinstance(source, pd.DataFrame) else TextFile(Path(source))
    table = read_table(table_source, REQUIRED_COLUMNS, (*_OPTIONAL_COLUMNS, *model.parameter_names))
    parameter_names = [*model.parameter_names, *table.get_text("parameter"), *BUILTIN_PARAMETER_NAMES]
    _validate_columns(table_source, parameter_names)
    _validate_model_names(table, [model.name, *other_model_names])
    return table


def is_estimated(table: Table) -> bool:
    """Return whether `table` is a study's `priors.csv`, or a part of one."""
    return table.has_values("learnt_from")


def _validate_columns(source: TextFile | pd.DataFrame, parameter_names: Collection[str]) -> None:
    """Reject an unknown column, unless it holds only text and its name resembles none of the optional ones."""
    if isinstance(source, pd.DataFrame):
        cells = list(map(str, source.columns))
        rows = source.astype(str).to_numpy().tolist()
        location = "the DataFrame"
    else:
        header = source.find_header(REQUIRED_COLUMNS)
        cells = header.cells
        rows = source.leading_rows[header.delimiter][header.line_index + 1 :]
        location = f"{source.path}, line {header.line_index + 1}"
    known_names = set(map(normalise_column_name, (*_OPTIONAL_COLUMNS, *REQUIRED_COLUMNS, *parameter_names)))
    known_names.discard("")
    for index, cell in enumerate(cells):
        name = normalise_column_name(cell)
        if name in known_names or (index == 0 and name in _INDEX_COLUMNS):
            continue
        has_numbers = any(_NUMBER.fullmatch(str(row[index])) for row in rows if index < len(row))
        if not has_numbers and not difflib.get_close_matches(name, _OPTIONAL_COLUMNS, cutoff=0.75):
            continue
        raise InputError(
            f"{location}: unknown column {cell[:MAX_QUOTED_LENGTH]!r}{_format_suggestion(name, known_names)}. "
            "The optional columns are model, fold, and a parameter's name for the correlations with it"
        )


def _validate_model_names(table: Table, model_names: Collection[str]) -> None:
    cells = list(table.get_text("model"))
    # A study's `priors.csv` may have rows for custom models that are not being fitted.
    estimated_names = [cell for cell, hashes in zip(cells, table.get_text("learnt_from"), strict=True) if hashes]
    known_names = {_get_base_name(name) for name in ("", *CATALOGUE, *model_names, *estimated_names)}
    for cell in dict.fromkeys(cells):
        location = table.get_location(cells.index(cell))
        if _get_base_name(cell) not in known_names:
            raise InputError(
                f"{location}: model is {cell[:MAX_QUOTED_LENGTH]!r}{_format_suggestion(cell, known_names)}, "
                "which is neither a built-in model nor one that is being fitted"
            )
        try:
            find_builtin_model(cell)  # validates the names of any fixed parameters
        except InputError as error:
            raise InputError(f"{location}: {error}") from None


def _get_base_name(model_name: str) -> str:
    return model_name.casefold().partition(":")[0]


def _format_suggestion(name: str, known_names: Collection[str]) -> str:
    matches = difflib.get_close_matches(name[:MAX_QUOTED_LENGTH], sorted(known_names), n=1)
    return f" (did you mean {matches[0]!r}?)" if matches else ""

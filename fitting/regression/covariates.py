"""Reading a table of covariates, with a row for each participant, each condition or each unit."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from fitting.data.trials import ParticipantCondition
from fitting.storage.sorting import order_labels
from fitting.storage.table_reader import read_table
from fitting.storage.tables import MAX_QUOTED_LENGTH, MISSING_VALUES, Source, Table, format_errors
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Floats

_NUMBER_PATTERN = r"(?i)[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?"


def read_covariates(source: Source, names: Sequence[str], units: Sequence[ParticipantCondition]) -> pd.DataFrame:
    """Look up each unit's covariates. Rows for other participants and conditions are ignored.

    Args:
        source: A CSV file or a DataFrame, with the columns `names`, and `participant`, `condition` or both.
        names: The covariates.
        units: The units.

    Returns:
        One row per unit. A column of labels is categorical, in the order of `order_labels`.

    Raises:
        InputError: A column, row or value is missing, a key is repeated, or a value is probably mistyped.
    """
    table = read_table(source, names, ParticipantCondition._fields)
    row_indices = _find_rows(table, units)
    used_rows, unit_indices = np.unique(row_indices, return_inverse=True)
    columns = {name: np.array(table.get_cells(name), object)[used_rows].tolist() for name in names}
    used_table = Table(table.origin, table.lines[used_rows], dict(columns), table.allows_decimal_commas)
    return pd.DataFrame({name: _parse_column(used_table, name)[unit_indices] for name in names})


def _find_rows(table: Table, units: Sequence[ParticipantCondition]) -> list[int]:
    source_name = table.origin.removesuffix(", line").removesuffix(" row")
    key_names = [name for name in ParticipantCondition._fields if table.has_values(name)]
    if not key_names:
        raise InputError(
            f"{source_name}: the covariates need a column participant, or condition, or both. "
            "Rename the column of ids to participant"
        )

    def format_key(key: tuple[str, ...]) -> str:
        return ", ".join(f"{name} {label!r}" for name, label in zip(key_names, key, strict=True))

    unit_keys = [_normalise_key(getattr(unit, name) for name in key_names) for unit in units]
    row_keys = [_normalise_key(labels) for labels in zip(*map(table.get_text, key_names), strict=True)]
    row_index = pd.Index(row_keys, tupleize_cols=False)
    is_repeated = row_index.duplicated() & row_index.isin(unit_keys)
    table.reject_rows(is_repeated, lambda row: f"{format_key(row_keys[row])} is in an earlier row too")
    rows_by_key = {key: row for row, key in enumerate(row_keys)}
    missing_keys = [key for key in dict.fromkeys(unit_keys) if key not in rows_by_key]
    if missing_keys:
        messages = (f"{source_name} has no row for {format_key(key)}" for key in missing_keys)
        raise InputError(format_errors(messages, len(missing_keys)))
    return [rows_by_key[key] for key in unit_keys]


def _normalise_key(labels: Iterable[str]) -> tuple[str, ...]:
    """Use one Unicode normal form, because an id from a filename on macOS can have another than a typed one."""
    return tuple(unicodedata.normalize("NFC", label) for label in labels)


def _parse_column(table: Table, name: str) -> Floats | pd.Categorical[str]:
    table.reject_rows(
        table.match_cells(name, MISSING_VALUES),
        lambda _: f"{name} is missing. Add it, or exclude these moves with --participant or --condition",
    )
    labels = pd.Series(table.get_text(name), dtype=object)
    # In a column that is mostly numbers, any other cell is a mistake, which `parse_numbers` reports.
    if labels.str.fullmatch(_NUMBER_PATTERN).mean() > 1 / 2:
        values = table.parse_numbers(name)
        table.reject_rows(~np.isfinite(values), lambda row: f"{name} is {labels[row]}, not a finite number")
        return values
    first_spellings = labels.groupby(labels.str.casefold()).transform("first")
    table.reject_rows(
        (labels != first_spellings).to_numpy(),
        lambda row: (
            f"{name} is {labels[row][:MAX_QUOTED_LENGTH]!r}, but {first_spellings[row][:MAX_QUOTED_LENGTH]!r} in an "
            "earlier row. Use the same letter case for the same group"
        ),
    )
    return pd.Categorical(labels, order_labels(labels))

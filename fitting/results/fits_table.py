"""The common form of every source of fitted parameters: `fits.csv`, a DataFrame, a study or a parameter file."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd

from fitting.models.draws import Draws
from fitting.results.records import DRAWS_COLUMN
from fitting.storage.table_reader import convert_frame_to_table, locate_columns, parse_rows_below_header
from fitting.storage.tables import Table
from fitting.storage.text_file import TextFile
from fourinarow_env.runtime.array_types import Bools, Floats

_REQUIRED_COLUMNS = ("participant",)
_METADATA_COLUMNS = ("condition", "model", "fold", "prior", "posterior", "engine", "search_evidence", "r_hat")


@dataclasses.dataclass(frozen=True, eq=False)
class FitsTable:
    """One row per fit. Columns that are already numeric are not converted to text.

    Attributes:
        text: The text columns, and the location of each row.
        numeric_columns: `[N]` values by column name, with NaN for missing values.
        draws: The posterior draws of each row, or nothing if no row has any.
        text_columns: Derived text by column name, which takes precedence over the columns of `text`.
        is_model_inferred: Whether the requested model was used to interpret the rows, and so must not filter them.
    """

    text: Table
    numeric_columns: dict[str, Floats] = dataclasses.field(default_factory=dict)
    draws: Sequence[Draws | None] = ()
    text_columns: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    is_model_inferred: bool = False

    @classmethod
    def from_file(cls, file: TextFile, parameter_names: Collection[str], *, collects_errors: bool = False) -> Self:
        """Read the metadata and the columns `parameter_names` from the CSV `file`."""
        header = file.find_header(_REQUIRED_COLUMNS)
        location = file.locate_header(header)
        column_indices = locate_columns(
            header.cells, _REQUIRED_COLUMNS, (*_METADATA_COLUMNS, *parameter_names), location
        )
        return cls(parse_rows_below_header(file, header, column_indices, collects_errors=collects_errors))

    @classmethod
    def from_frame(
        cls, frame: pd.DataFrame, parameter_names: Collection[str], *, collects_errors: bool = False
    ) -> Self:
        """Select the metadata and the columns `parameter_names` from `frame`."""
        optional_columns = (*_METADATA_COLUMNS, *parameter_names)
        column_indices = locate_columns(map(str, frame.columns), _REQUIRED_COLUMNS, optional_columns, "the DataFrame")
        text_column_indices = {}
        numeric_columns = {}
        for name, column_index in column_indices.items():
            column = frame.iloc[:, column_index]
            is_parameter = name not in (*_REQUIRED_COLUMNS, *_METADATA_COLUMNS)
            if is_parameter and column.dtype == np.float64:
                numeric_columns[name] = column.to_numpy()
            else:
                text_column_indices[name] = column_index
        draws = [cell if isinstance(cell, Draws) else None for cell in frame.get(DRAWS_COLUMN, ())]
        text = convert_frame_to_table(frame, text_column_indices, collects_errors=collects_errors)
        return cls(text, numeric_columns, draws)

    def attach_draws(self, stored_fits: pd.DataFrame, parameter_names: Collection[str]) -> Self:
        """Give each row the draws of the row of `stored_fits` with the same key and values of `parameter_names`."""
        stored_table = FitsTable.from_frame(stored_fits, parameter_names)
        draws_by_key = dict(zip(stored_table._list_keys(parameter_names), stored_table.draws, strict=False))
        return dataclasses.replace(self, draws=[draws_by_key.get(key) for key in self._list_keys(parameter_names)])

    def _list_keys(self, parameter_names: Collection[str]) -> list[tuple[str, ...]]:
        text_columns = [self.text.get_text(name) for name in ("participant", "condition", "model")]
        # A spreadsheet may have rounded the numbers.
        numeric_columns = [[f"{value:.4g}" for value in self.get_numbers(name)] for name in ("fold", *parameter_names)]
        return list(zip(*text_columns, *numeric_columns, strict=True))

    def get_text(self, column: str) -> list[str]:
        """Return the text of `column`, which is blank if it does not exist."""
        return self.text_columns.get(column) or list(self.text.get_text(column))

    def reject_rows(self, causes_by_row: Mapping[int, str]) -> None:
        """Pass the rows in `causes_by_row` to `Table.reject_rows`."""
        self.text.reject_rows(np.array(list(causes_by_row), np.int64), causes_by_row.get)

    def get_errors(self) -> dict[int, str]:
        """Return the location and first cause of each rejected row, by ascending row index."""
        return dict(self.text.iterate_errors())

    def get_valid_mask(self) -> Bools:
        """Return `[N]` whether each row has not been rejected."""
        return np.isin(np.arange(len(self.text.lines)), list(self.get_errors()), invert=True)

    def has_column(self, column: str) -> bool:
        """Return whether `column` exists."""
        return column in self.numeric_columns or column in self.text.columns

    def has_values(self, column: str) -> bool:
        """Return whether `column` exists and has a value that is not blank."""
        if column in self.numeric_columns:
            return not np.isnan(self.numeric_columns[column]).all()
        return self.text.has_values(column)

    def get_numbers(self, column: str, *, integer: bool = False) -> Floats:
        """Return the `[N]` values of `column`, with NaN for blanks. With `integer`, text cells must be integers."""
        if column in self.numeric_columns:
            return self.numeric_columns[column]
        return self.text.parse_numbers(column, integer=integer, optional=True)

"""A table of text cells, which parses its columns and reports errors with the location of each row."""

import dataclasses
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitting.storage.cells import Cells, decode_cells, factorize_cells, parse_digit_cells
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Bools, Floats, Ints

Source = str | os.PathLike[str] | pd.DataFrame
ErrorFormatter = Callable[[int], str | None]  # row index -> the cause of that row's error

MAX_QUOTED_LENGTH = 80  # of a cell in an error message

_MAX_LISTED_ERRORS = 10
_MAX_INTEGER = 1e15  # float64 represents every integer up to this exactly
MISSING_VALUES = ("", "na", "n/a", "nan", "null")
# Text that a spreadsheet would evaluate as a formula is written with a leading apostrophe. Text that already looks
# escaped is escaped again, so that reading is the exact inverse of writing.
FORMULA_PREFIX = r"'*[=+\-@\t\r]"


class InvalidRowsError(InputError):
    """Some rows are invalid, and `skip_invalid=True` would read the others.

    Attributes:
        details: The locations and causes of the first invalid rows, without the advice to skip them.
    """

    def __init__(self, details: str) -> None:
        super().__init__(details)
        self.details = details

    def __str__(self) -> str:
        return f"{self.details}\nTo skip invalid rows, pass --skip-invalid (in Python, skip_invalid=True)"


class RowErrors(NamedTuple):
    """The rows that failed one validation.

    Attributes:
        rows: Row indices.
        format_error: Returns the cause for one of those rows.
    """

    rows: Ints
    format_error: ErrorFormatter


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """Columns of text cells, with the source location of each row.

    Attributes:
        origin: Prefix of a row's location, such as "moves.csv, line".
        lines: `[N]` line numbers, which complete the locations.
        columns: The N cells of each column, by name.
        allows_decimal_commas: Whether a comma in a number is a decimal separator.
        collects_errors: Whether `reject_rows` appends to `errors` instead of raising.
        has_escaped_formulas: Whether a leading apostrophe can be the escape of `format_csv`.
        errors: The collected errors, in order of validation.
    """

    origin: str
    lines: Ints
    columns: dict[str, Cells]
    allows_decimal_commas: bool = False
    collects_errors: bool = False
    has_escaped_formulas: bool = True
    errors: list[RowErrors] = dataclasses.field(default_factory=list)
    _examples_by_decimal_separator: dict[str, str] = dataclasses.field(default_factory=dict)

    def has_values(self, column: str) -> bool:
        """Return whether `column` exists and has a cell that is not blank."""
        return column in self.columns and any(self.columns[column])

    def get_cells(self, column: str, count: int | None = None) -> list[str]:
        """Return the raw cells of `column`, or blank cells if it does not exist. `count` limits their number."""
        if column not in self.columns:
            return [""] * len(self.lines[:count])
        return decode_cells(self.columns[column][:count])

    def get_cell(self, column: str, row: int) -> str:
        """Return the raw cell of `column` in `row`."""
        return decode_cells(self.columns[column][row : row + 1])[0] if column in self.columns else ""

    def get_distinct_cells(self, column: str) -> list[str]:
        """Return each raw cell of `column` once."""
        return self._factorize_column(column)[1]

    def map_cells(self, column: str, function: Callable[[str], object], dtype: type = object) -> NDArray[Any]:
        """Return the `[N]` results of `function` as `dtype`, calling it once for each distinct cell of `column`."""
        codes, unique_cells = self._factorize_column(column)
        return np.array(list(map(function, unique_cells)), dtype)[codes]

    def match_cells(self, column: str, labels: Collection[str]) -> Bools:
        """Return the `[N]` mask of the cells of `column` that are among the lower-case `labels`, in any case."""
        return self.map_cells(column, lambda cell: cell.lower() in labels, np.bool_)

    def get_text(self, column: str) -> list[str]:
        """Return the cells of `column` without the apostrophes that escape formulas."""
        return self.map_cells(column, self.unescape_cell).tolist()

    def unescape_cell(self, cell: str) -> str:
        """Return `cell` without an apostrophe that escapes a formula."""
        is_escaped = self.has_escaped_formulas and cell[:1] == "'" and re.match(FORMULA_PREFIX, cell)
        return cell[1:] if is_escaped else cell

    def get_location(self, row: int) -> str:
        """Return the source location of `row`, such as "moves.csv, line 3"."""
        return f"{self.origin} {self.lines[row]}"

    def parse_numbers(self, column: str, *, integer: bool = False, optional: bool = False) -> Floats:
        """Parse a column as numbers, and pass its invalid rows to `reject_rows`.

        Args:
            column: The column's name.
            integer: Whether the values must be integers.
            optional: Whether a cell may be blank or a marker such as "NA", which gives NaN.

        Returns:
            `[N]` values, with 0 in invalid rows.

        Raises:
            InputError: A cell is invalid and errors are not collected, or the table mixes decimal separators.
        """
        cells = self.columns.get(column)
        if isinstance(cells, np.ndarray) and (integers := parse_digit_cells(cells)) is not None:
            return integers.astype(np.float64)
        codes, unique_cells = self._factorize_column(column)
        texts = pd.Series(unique_cells, dtype=object).str.replace("\N{MINUS SIGN}", "-")
        if self.allows_decimal_commas:
            self._validate_decimal_separators(column, unique_cells)
            self._reject_thousands_separators(column, unique_cells)
            texts = texts.str.replace(",", ".")
        values = pd.to_numeric(texts, errors="coerce").to_numpy(np.float64, copy=True)
        is_invalid = np.isnan(values)
        if optional:
            is_invalid[is_invalid] = ~texts[is_invalid].str.lower().isin(MISSING_VALUES)
        if integer:
            is_invalid |= (np.floor(values) < values) | (np.abs(values) > _MAX_INTEGER)
        expected_type = "an integer" if integer else "a number"
        self.reject_rows(
            is_invalid[codes],
            lambda row: f"{column} is {self.get_cell(column, row)[:MAX_QUOTED_LENGTH]!r}, not {expected_type}",
        )
        return np.where(is_invalid, 0, values)[codes]

    def parse_integers(self, column: str) -> Ints:
        """Parse `column` as `[N]` required integers, as `parse_numbers` does."""
        return self.parse_numbers(column, integer=True).astype(np.int64)

    def reject_rows_with_errors(self, errors: Sequence[str | None]) -> None:
        """Call `reject_rows` for the rows whose entry in the `[N]` `errors` is a message."""
        self.reject_rows(np.array([bool(error) for error in errors], np.bool_), lambda row: str(errors[row]))

    def reject_rows(self, rows: Bools | Ints, format_error: ErrorFormatter) -> None:
        """Report rows as invalid.

        Args:
            rows: A mask or indices, which may select no row.
            format_error: Returns the cause for a row index.

        Raises:
            InputError: A row is selected and errors are not collected. The message lists locations and causes.
        """
        row_indices = np.arange(len(self.lines))[rows]
        if self.collects_errors:
            self.errors.append(RowErrors(row_indices, format_error))
        elif len(row_indices):
            messages = (f"{self.get_location(row)}: {format_error(row)}" for row in row_indices.tolist())
            raise InputError(format_errors(messages, len(row_indices)))

    def iterate_errors(self) -> Iterator[tuple[int, str]]:
        """Yield each row with a collected error in ascending order, with its location and first cause."""
        formatters_by_row: dict[int, ErrorFormatter] = {}
        for rows, format_error in self.errors:
            for row in rows.tolist():
                formatters_by_row.setdefault(row, format_error)
        for row, format_error in sorted(formatters_by_row.items()):
            yield row, f"{self.get_location(row)}: {format_error(row)}"

    def resolve_errors(self, *, skip_invalid: bool) -> tuple[Bools, list[str]]:
        """Raise the collected errors or, with `skip_invalid`, return them.

        Returns:
            The `[N]` mask of valid rows, and a message about the first error of each invalid row.

        Raises:
            InvalidRowsError: Some rows are invalid and `skip_invalid` is False.
            InputError: Every row is invalid.
        """
        invalid_rows = np.unique(np.concatenate([np.empty(0, np.int64), *(rows for rows, _ in self.errors)]))
        messages = (message for _, message in self.iterate_errors())
        if len(invalid_rows) == len(self.lines):
            raise InputError(format_errors(messages, len(invalid_rows)))
        if len(invalid_rows) and not skip_invalid:
            raise InvalidRowsError(format_errors(messages, len(invalid_rows)))
        is_valid = np.ones(len(self.lines), np.bool_)
        is_valid[invalid_rows] = False
        return is_valid, list(messages)

    def _factorize_column(self, column: str) -> tuple[Ints, list[str]]:
        if column not in self.columns:
            return np.zeros(len(self.lines), np.int64), [""]
        return factorize_cells(self.columns[column])

    def _locate_cell(self, column: str, cell: str) -> str:
        return self.get_location(int(self.map_cells(column, cell.__eq__, np.bool_).argmax()))

    def _reject_thousands_separators(self, column: str, unique_cells: Collection[str]) -> None:
        """Reject a column in which cells such as 980 show that the comma in 1,250 may group thousands."""
        example = find_grouped_number(unique_cells, ",")
        if example and any(len(cell) == 3 and cell.isdecimal() for cell in unique_cells):
            location = self._locate_cell(column, example)
            raise InputError(f"{location}: {column} is {example}: save numbers without thousands separators")

    def _validate_decimal_separators(self, column: str, unique_cells: Iterable[str]) -> None:
        """Reject a table whose numbers contain both "," and ".": one groups thousands, so 1.234 is ambiguous."""
        examples = self._examples_by_decimal_separator
        text = "\n".join(unique_cells)
        for separator in {",", "."} - examples.keys():
            if match := re.search(rf"(?m)^-?\d+[{separator}]\d+$", text):
                examples[separator] = f"{self._locate_cell(column, match[0])} has {match[0]}"
        if len(examples) > 1:
            raise InputError(f"{', but '.join(sorted(examples.values()))}: save numbers without thousands separators")


def find_grouped_number(cells: Iterable[str], separator: str) -> str | None:
    """Return the first of `cells` that contains `separator`, if it can be a thousands separator in all of them."""
    grouped_number = re.compile(rf"-?[1-9]\d{{0,2}}([{separator}]\d{{3}})+")
    separated_cells = [cell for cell in cells if separator in cell]
    if separated_cells and all(map(grouped_number.fullmatch, separated_cells)):
        return separated_cells[0]
    return None


def format_errors(messages: Iterable[str], count: int) -> str:
    """Join the first ten `messages` with newlines, and state how many of the total `count` are omitted."""
    lines = list(islice(messages, _MAX_LISTED_ERRORS))
    if count > _MAX_LISTED_ERRORS:
        lines.append(f"... and {count - _MAX_LISTED_ERRORS:,} more")
    return "\n".join(lines)

"""Parsing response times, whose unit and number format depend on the program that wrote them."""

from typing import NamedTuple

import numpy as np

from fitting.data.dataset import TIME_UNITS_PER_SECOND
from fitting.data.formats.raw_table import UNSCALED_TIME_COLUMN, RawTable
from fitting.storage.tables import Table, find_grouped_number
from fourinarow_env.runtime.array_types import Floats


class ResponseTimes(NamedTuple):
    """The times of N moves, with NaN for missing values.

    Attributes:
        seconds: `[N]` times whose unit is known.
        unscaled: `[N]` other times, as the file has them.
    """

    seconds: Floats
    unscaled: Floats


def parse_response_times(raw_table: RawTable, time_unit: str | None, notes: list[str]) -> ResponseTimes:
    """Parse the times of `raw_table`, which are in `time_unit` unless it has its own. Assumptions go to `notes`."""
    file_unit = raw_table.time_unit or time_unit or raw_table.default_time_unit
    times = _parse_column(raw_table.table, "response_time", file_unit, notes)
    unscaled_times = _parse_column(raw_table.table, UNSCALED_TIME_COLUMN, time_unit, notes)
    missing_times = np.full(len(times), np.nan)
    if file_unit:
        seconds = times / TIME_UNITS_PER_SECOND[file_unit]
    else:
        seconds = missing_times
        unscaled_times = np.fmax(times, unscaled_times)  # fmax ignores NaN
    if time_unit:
        scaled_times = unscaled_times / TIME_UNITS_PER_SECOND[time_unit]
        return ResponseTimes(np.where(np.isnan(seconds), scaled_times, seconds), missing_times)
    if not np.isnan(unscaled_times).all():
        notes.append(
            "the time unit is unknown, so response times are unavailable. Fitting does not use them. "
            "To analyse them, convert the file with --time-unit"
        )
    return ResponseTimes(seconds, unscaled_times)


def _parse_column(table: Table, column: str, unit: str | None, notes: list[str]) -> Floats:
    if unit != "s" and column in table.columns:
        _resolve_thousands_separators(table, column, unit, notes)
    times = table.parse_numbers(column, optional=True)
    table.reject_rows(np.isinf(times), lambda _: "the time is infinite")
    if negative_count := np.sum(times < 0):
        notes.append(f"negative response times are treated as missing: {negative_count:,}")
    return np.where(times < 0, np.nan, times)


def _resolve_thousands_separators(table: Table, column: str, unit: str | None, notes: list[str]) -> None:
    """Rewrite cells such as 7,223, which in milliseconds can only be thousands, as nobody responds in 7 ms."""
    cells = table.get_distinct_cells(column)
    separators = [separator for separator in ",." if separator in "".join(cells)]
    if len(separators) != 1:
        return
    [separator] = separators
    example = find_grouped_number(cells, separator)
    if example and unit == "ms":
        table.columns[column] = table.map_cells(column, lambda cell: cell.replace(separator, "")).tolist()
        notes.append(f"the {separator!r} in the times is read as a thousands separator")
    elif example and separator == ",":
        del table.columns[column]
        notes.append("the times are omitted, as their ',' may separate decimals or thousands: pass --time-unit")

"""Reading a table of moves that also has the dwell time on each square."""

from collections.abc import Collection

import numpy as np

import fitting
from fitting.storage import InvalidRowsError, Source, Table, read_table
from fourinarow_env import InputError, legal_mask
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.runtime.array_types import Floats, Ints

DWELL_COLUMNS = [f"dwell_{square}" for square in range(SQUARE_COUNT)]


def read_annotated_moves(source: Source, columns: Collection[str]) -> tuple[fitting.Trials, Table]:
    """Read the moves in `source` and, row for row, its additional `columns`, or raise `InputError`."""
    table = read_table(source, columns)
    try:
        trials = fitting.read_trials(source)
    except InvalidRowsError as error:  # its message suggests skipping rows, which would misalign the two
        raise InputError(error.details) from None
    if len(trials) != len(table.lines):
        raise InputError(
            f"{table.get_location(0)}: the table must have one row per human move, "
            f"got {len(table.lines)} rows for {len(trials)} moves"
        )
    return trials, table


def read_dwell_fractions(source: Source) -> tuple[fitting.Trials, Floats]:
    """Read the moves in `source`, and each empty square's fraction of the total dwell time on empty squares."""
    trials, table = read_annotated_moves(source, DWELL_COLUMNS)
    dwell_times = np.column_stack([table.parse_numbers(name, optional=True) for name in DWELL_COLUMNS])
    is_invalid = (dwell_times < 0) | np.isinf(dwell_times)

    def format_error(row: int) -> str:
        square = is_invalid[row].argmax()
        return f"a dwell time is negative or infinite: {DWELL_COLUMNS[square]} is {dwell_times[row, square]:g}"

    table.reject_rows(np.flatnonzero(is_invalid.any(axis=1)), format_error)
    return trials, normalise_over_squares(np.nan_to_num(dwell_times) * legal_mask(trials.boards))


def normalise_over_squares(weights: Floats | Ints) -> Floats:
    """Divide `weights` by their sum over the last axis, unless that sum is 0."""
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)

"""Reading tables of fixations and of calibration targets, and grouping their rows into recordings."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fitting.data import ParticipantCondition
from fitting.storage import Source, Table, read_table
from fourinarow_env import InputError
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.runtime.array_types import Floats, Ints

INTERVAL_COLUMNS = ("start_time", "end_time")


@dataclasses.dataclass(frozen=True, eq=False)
class Recording:
    """The F fixations and the P calibration targets of one session at the eye tracker.

    Attributes:
        intervals: `[F, 2]` start and end of each fixation in seconds on the tracker's clock, in ascending order.
        points: `[F, 2]` x and y of each fixation, in the tracker's coordinates.
        target_times: `[P]` ascending seconds on the task's clock, at which the participant confirmed a target.
        target_squares: `[P]` the squares of those targets.
    """

    intervals: Floats
    points: Floats
    target_times: Floats
    target_squares: Ints


def read_recordings(
    fixations: Source, calibration: Source, units_per_second: float
) -> dict[ParticipantCondition, Recording]:
    """Read the recordings.

    Args:
        fixations: As for `measure_gaze`.
        calibration: As for `measure_gaze`.
        units_per_second: The divisor that converts the tables' times to seconds.

    Returns:
        Each recording. Its condition is "" if the tables have no such column.

    Raises:
        InputError: A row is invalid, or a recording has no calibration targets.
    """
    fixation_table = read_table(fixations, ("participant", *INTERVAL_COLUMNS, "x", "y"), ["condition"])
    intervals = parse_intervals(fixation_table) / units_per_second
    points = _parse_finite_numbers(fixation_table, ("x", "y"))
    fixation_rows = _group_rows(fixation_table, intervals[:, 0])
    for rows in fixation_rows.values():
        reject_overlaps(fixation_table, intervals, rows, "fixation")

    target_table = read_table(calibration, ("participant", "time", "square"), ["condition"])
    times = _parse_finite_numbers(target_table, ["time"])[:, 0] / units_per_second
    squares = target_table.parse_integers("square")
    target_table.reject_rows(
        (squares < 0) | (squares >= SQUARE_COUNT),
        lambda row: f"square must be from 0 to {SQUARE_COUNT - 1}, got {squares[row]}",
    )
    target_rows = _group_rows(target_table, times)

    if uncalibrated_units := fixation_rows.keys() - target_rows.keys():
        unit = min(uncalibrated_units)
        raise InputError(f"{fixation_table.get_location(fixation_rows[unit][0])}: {unit} has no calibration targets")
    return {
        unit: Recording(intervals[rows], points[rows], times[target_rows[unit]], squares[target_rows[unit]])
        for unit, rows in fixation_rows.items()
    }


def parse_intervals(table: Table) -> Floats:
    """Parse the `[N, 2]` `INTERVAL_COLUMNS` of `table`, or raise `InputError`."""
    intervals = _parse_finite_numbers(table, INTERVAL_COLUMNS)
    table.reject_rows(intervals[:, 1] < intervals[:, 0], lambda _: "end_time is less than start_time")
    return intervals


def reject_overlaps(table: Table, intervals: Floats, rows: Ints, description: str) -> None:
    """Raise `InputError` if the `intervals` of two `rows` of `table` overlap. `description` says what a row is."""
    rows = rows[np.lexsort(intervals[rows].T[::-1])]
    is_overlapping = intervals[rows[1:], 0] < intervals[rows[:-1], 1]
    table.reject_rows(
        rows[1:][is_overlapping],
        lambda _: (
            f"this {description} starts before the previous one ends. A recording must have one eye and one clock: "
            "distinguish sessions by a condition column"
        ),
    )


def _parse_finite_numbers(table: Table, columns: Sequence[str]) -> Floats:
    values = np.column_stack([table.parse_numbers(column) for column in columns])
    table.reject_rows(np.isinf(values).any(axis=1), lambda _: f"{' and '.join(columns)} must be finite")
    return values


def _group_rows(table: Table, times: Floats) -> dict[ParticipantCondition, Ints]:
    """Return the row indices of each recording in `table`, in ascending order of `times`."""
    labels = pd.DataFrame({name: table.get_text(name) for name in ParticipantCondition._fields})
    groups = labels.iloc[np.argsort(times, kind="stable")].groupby(list(labels), sort=True)
    return {ParticipantCondition(*map(str, key)): rows.index.to_numpy() for key, rows in groups}

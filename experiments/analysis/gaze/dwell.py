"""The time for which a participant looked at each square while they chose each move."""

import dataclasses

import numpy as np
import pandas as pd
from scipy.special import ndtr

import fitting
from experiments.analysis.dwell_table import DWELL_COLUMNS, normalise_over_squares, read_annotated_moves
from experiments.analysis.gaze.calibration import SQUARE_POSITIONS, Calibration, calibrate_recording
from experiments.analysis.gaze.recordings import INTERVAL_COLUMNS, parse_intervals, read_recordings, reject_overlaps
from fitting.data import TIME_UNITS_PER_SECOND, ParticipantCondition
from fitting.storage import Source
from fourinarow_env import InputError
from fourinarow_env.rules import COLUMN_COUNT, SQUARE_COUNT
from fourinarow_env.runtime.array_types import Floats, Ints
from fourinarow_env.runtime.errors import validate_choices, validate_number
from fourinarow_env.runtime.log import logger

_MAX_OFFSET = 300  # seconds; the search needs memory in proportion
_MIN_BOARD_FRACTION = 0.5  # of the time on moves; less causes a warning


@dataclasses.dataclass(frozen=True, eq=False)
class Gaze:
    """The result of `measure_gaze`.

    Attributes:
        dwell: The moves in the native layout, with seconds in `dwell_0` to `dwell_35`, for `regress_attention`.
        recordings: One row per recording, with its clock offset and its quality.
            `docs/guides/gaze.md` lists the columns.
        calibrations: The calibration of each recording, in the same order.
    """

    dwell: pd.DataFrame
    recordings: pd.DataFrame
    calibrations: dict[ParticipantCondition, Calibration]


def measure_gaze(
    moves: Source,
    fixations: Source,
    calibration: Source,
    *,
    smoothing: float = 0.5,
    max_offset: float = 10,
    time_unit: str = "s",
) -> Gaze:
    """Calibrate an eye tracker, and compute the dwell time on each square during each move.

    Args:
        moves: Moves in the native layout, with the `start_time` and `end_time` of each on the task's clock.
        fixations: A table with `participant`, `start_time` and `end_time` on the tracker's clock, and `x` and `y` in
            the tracker's coordinates. With a `condition` column, each condition is a separate recording.
        calibration: A table with `participant`, `square`, and the `time` on the task's clock at which the participant
            confirmed that they were looking at that square. It has `condition` if `fixations` has.
        smoothing: The standard deviation of a Gaussian filter, in squares. With 0, a fixation counts for one square.
        max_offset: The largest difference between the two clocks to consider, in seconds.
        time_unit: "s" or "ms": the unit of `start_time`, `end_time` and `time` in all three tables.

    Returns:
        The dwell times and the calibrations.

    Raises:
        InputError: An argument or a row is invalid, a move has no recording, or a calibration fails.
    """
    smoothing = validate_number("smoothing", smoothing, 0, COLUMN_COUNT)
    max_offset = validate_number("max_offset", max_offset, 0, _MAX_OFFSET)
    validate_choices("time unit", [time_unit], TIME_UNITS_PER_SECOND)
    recordings = read_recordings(fixations, calibration, TIME_UNITS_PER_SECOND[time_unit])
    trials, table = read_annotated_moves(moves, INTERVAL_COLUMNS)
    move_intervals = parse_intervals(table) / TIME_UNITS_PER_SECOND[time_unit]

    dwell_times = np.zeros((len(trials), SQUARE_COUNT))
    calibrations = {}
    records = []
    for unit, rows in _group_moves(trials, set(recordings)).items():
        reject_overlaps(table, move_intervals, rows, "move")
        recording = recordings[unit]
        try:
            calibrations[unit] = calibrate_recording(recording, max_offset)
        except InputError as error:
            raise InputError(f"cannot calibrate {unit}: {error}") from None
        weights = _distribute_over_squares(calibrations[unit].map_to_board(recording.points), smoothing)
        fixation_intervals = recording.intervals - calibrations[unit].offset
        dwell_times[rows] = _sum_overlaps(fixation_intervals, weights, move_intervals[rows])
        records.append(_describe_recording(unit, calibrations[unit], dwell_times[rows], move_intervals[rows]))
    dwell = fitting.trials_frame(trials).join(pd.DataFrame(dwell_times, columns=DWELL_COLUMNS))
    return Gaze(dwell, pd.DataFrame(records), calibrations)


def _group_moves(trials: fitting.Trials, recorded_units: set[ParticipantCondition]) -> dict[ParticipantCondition, Ints]:
    """Return the indices of the moves in each recording. One without a condition spans a participant's conditions."""
    rows_by_recording: dict[ParticipantCondition, list[int]] = {}
    for unit, rows in trials.get_rows_by_unit().items():
        recorded_unit = unit if unit in recorded_units else unit._replace(condition="")
        if recorded_unit not in recorded_units:
            raise InputError(f"{trials.get_location(rows[0])}: {unit} has no fixations")
        rows_by_recording.setdefault(recorded_unit, []).extend(rows)
    return {unit: np.array(rows) for unit, rows in rows_by_recording.items()}


def _distribute_over_squares(positions: Floats, smoothing: float) -> Floats:
    """Return `[F, 36]` weights for `[F, 2]` `positions` on the board. They sum to 1, or to 0 for a NaN position."""
    distances = np.abs(positions[:, None] - SQUARE_POSITIONS)
    if smoothing == 0:
        masses = (distances <= 0.5).all(axis=2).astype(float)
    else:
        masses = (ndtr((0.5 - distances) / smoothing) - ndtr((-0.5 - distances) / smoothing)).prod(axis=2)
    return normalise_over_squares(np.nan_to_num(masses))


def _sum_overlaps(intervals: Floats, weights: Floats, move_intervals: Floats) -> Floats:
    """Return `[N, 36]` sums of `[F, 36]` `weights`, each times the overlap of its interval with one of N moves.

    `intervals` are in order of their starts, so a binary search finds those that can overlap a move.
    """
    latest_ends = np.maximum.accumulate(intervals[:, 1])
    start_indices = np.searchsorted(latest_ends, move_intervals[:, 0])
    stop_indices = np.searchsorted(intervals[:, 0], move_intervals[:, 1])
    sums = np.empty((len(move_intervals), SQUARE_COUNT))
    for move_index, rows in enumerate(map(slice, start_indices, stop_indices, strict=True)):
        start_times, end_times = intervals[rows].clip(*move_intervals[move_index]).T
        sums[move_index] = (end_times - start_times) @ weights[rows]
    return sums


def _describe_recording(
    unit: ParticipantCondition, calibration: Calibration, dwell_times: Floats, move_intervals: Floats
) -> dict[str, object]:
    """Return the row of `Gaze.recordings`, and warn if fixations on the board cover little of the moves' time."""
    total_duration = np.diff(move_intervals, axis=1).sum()
    board_fraction = dwell_times.sum() / total_duration if total_duration else 0
    if board_fraction < _MIN_BOARD_FRACTION:
        logger.warning(f"Fixations on the board cover only {board_fraction:.0%} of the time of the moves of {unit}")
    return {
        **unit._asdict(),
        "offset": calibration.offset,
        "offset_low": calibration.offset_range[0],
        "offset_high": calibration.offset_range[1],
        "r_x": calibration.correlations[0],
        "r_y": calibration.correlations[1],
        "moves": len(dwell_times),
        "moves_without_gaze": int((~dwell_times.any(axis=1)).sum()),
        "on_board": board_fraction,
    }

"""Calibrating a recording in time and in space, from fixations on known squares.

The clock offset maximises the correlation of the gaze with the targets. The mean gaze on each square's targets is then
the centre of that square's Voronoi cell, so the tracker's distortion need not be linear.
"""

import dataclasses

import numpy as np
from scipy.spatial import KDTree

from experiments.analysis.gaze.recordings import Recording
from fourinarow_env import InputError
from fourinarow_env.rules import COLUMN_COUNT, ROW_COUNT, SQUARE_COUNT
from fourinarow_env.runtime.array_types import Floats, Ints

# `[36, 2]` column and row of each square.
SQUARE_POSITIONS = np.column_stack(np.divmod(np.arange(SQUARE_COUNT), COLUMN_COUNT)[::-1])

_OFFSET_STEP = 0.01  # seconds
_MISFIT_TOLERANCE = 1.25  # an offset is as good as the best if its misfit is at most this many times larger
_MIN_CORRELATION = 0.9  # on each axis
_MAX_FIXATION_AGE = 0.5  # seconds from the end of a fixation, for a target that is confirmed in a blink or a saccade
_AXES = ((1, COLUMN_COUNT), (COLUMN_COUNT, ROW_COUNT))  # the difference between adjacent squares, and their number


@dataclasses.dataclass(frozen=True, eq=False)
class Calibration:
    """The mapping from one recording's clock and coordinates to the task's clock and the board.

    Attributes:
        offset: The tracker's time minus the task's, in seconds.
        offset_range: The lowest and the highest offset that fit about as well as the best.
        correlations: `[2]` absolute correlations of x with the target's column, and of y with its row.
        target_points: `[P, 2]` the gaze on each target that has a fixation, in the tracker's coordinates.
        centres: `[36, 2]` the mean of those for each square.
    """

    offset: float
    offset_range: tuple[float, float]
    correlations: Floats
    target_points: Floats
    centres: Floats

    def map_to_board(self, points: Floats) -> Floats:
        """Convert `[F, 2]` `points` of the tracker to fractional columns and rows, or to NaN if off the board."""
        squares = KDTree(self.centres).query(points)[1]
        displacements = np.column_stack([self._project_on_axis(points, squares, axis) for axis in range(len(_AXES))])
        is_inside = (np.abs(displacements) <= 0.5).all(axis=1, keepdims=True)
        return np.where(is_inside, SQUARE_POSITIONS[squares] + displacements, np.nan)

    def _project_on_axis(self, points: Floats, squares: Ints, axis: int) -> Floats:
        """Return the `[F]` displacements of `points` from the centres of `squares` along `axis` (equation 3.2)."""
        stride, axis_length = _AXES[axis]
        centres = self.centres[squares]
        displacements = np.full(len(points), np.inf)
        for direction in (-1, 1):
            neighbour_positions = SQUARE_POSITIONS[squares, axis] + direction
            rows = np.flatnonzero((neighbour_positions >= 0) & (neighbour_positions < axis_length))
            steps = self.centres[squares[rows] + direction * stride] - centres[rows]
            projections = direction * np.vecdot(points[rows] - centres[rows], steps) / np.vecdot(steps, steps)
            is_smaller = np.abs(projections) < np.abs(displacements[rows])
            displacements[rows[is_smaller]] = projections[is_smaller]
        return displacements


def calibrate_recording(recording: Recording, max_offset: float) -> Calibration:
    """Calibrate `recording`, whose clocks differ by at most `max_offset` seconds, or raise `InputError`."""
    step_count = round(max_offset / _OFFSET_STEP)
    offsets = _OFFSET_STEP * np.arange(-step_count, step_count + 1)
    tracker_times = offsets[:, None] + recording.target_times
    fixation_indices = np.searchsorted(recording.intervals[:, 0], tracker_times, side="right") - 1
    correlations = _correlate_with_targets(recording.points[fixation_indices.clip(0)], recording.target_squares)
    misfits = (1 - correlations).sum(axis=1)
    best_index = int(misfits.argmin())
    if correlations[best_index].min() < _MIN_CORRELATION:
        raise InputError(
            f"the gaze correlates with the calibration targets at only {correlations[best_index].min():.2f}, for any "
            f"clock offset up to {max_offset:g} s. Check --max-offset and --time-unit (in Python, max_offset and "
            "time_unit), and that square is 9 * row + column"
        )

    best_indices = fixation_indices[best_index]
    fixation_ages = tracker_times[best_index] - recording.intervals[best_indices, 1]
    has_fixation = (best_indices >= 0) & (fixation_ages <= _MAX_FIXATION_AGE)
    target_points = recording.points[best_indices[has_fixation]]
    centres = _compute_centres(target_points, recording.target_squares[has_fixation])

    # Every offset at which the targets fall in the same fixations fits equally well, so the optimum is a range.
    low, high = offsets[np.flatnonzero(misfits <= _MISFIT_TOLERANCE * misfits[best_index])[[0, -1]]].tolist()
    offset = 0.0 if low <= 0 <= high else (low + high) / 2
    return Calibration(offset, (low, high), correlations[best_index], target_points, centres)


def _correlate_with_targets(points: Floats, squares: Ints) -> Floats:
    """Return the `[K, 2]` absolute correlations of `[K, P, 2]` `points` with `[P]` `squares`, or 0 if undefined."""
    centred_points = points - points.mean(axis=1, keepdims=True)
    centred_targets = SQUARE_POSITIONS[squares] - SQUARE_POSITIONS[squares].mean(axis=0)
    norms = np.linalg.norm(centred_points, axis=1) * np.linalg.norm(centred_targets, axis=0)
    products = np.abs((centred_points * centred_targets).sum(axis=1))  # a tracker's y can increase in either direction
    return np.minimum(products / np.where(norms > 0, norms, np.inf), 1)


def _compute_centres(points: Floats, squares: Ints) -> Floats:
    if missing_squares := sorted(set(range(SQUARE_COUNT)) - set(squares.tolist())):
        raise InputError(f"no calibration target has a fixation on square {', '.join(map(str, missing_squares))}")
    centres = np.array([points[squares == square].mean(axis=0) for square in range(SQUARE_COUNT)])
    if identical_pairs := KDTree(centres).query_pairs(0):
        first_square, second_square = min(identical_pairs)
        raise InputError(f"the calibration targets on squares {first_square} and {second_square} have the same gaze")
    return centres

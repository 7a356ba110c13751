"""A simulated eye tracker with a curved, sheared and inverted coordinate system, and its own clock."""

import numpy as np
import pandas as pd

import fitting

FIXATION_SECONDS = 0.25
# The authors' order: each row from left to right, starting at the bottom.
TARGET_SQUARES = np.arange(36).reshape(4, 9)[::-1].ravel()


def distort(squares, displacements=0):
    """Return the `[N, 2]` tracker coordinates of the centres of `squares`, moved by `displacements` in squares."""
    columns, rows = (np.column_stack([np.mod(squares, 9), np.floor_divide(squares, 9)]) + displacements).T
    x = 200 + 70 * columns + 6 * columns**2 + 5 * rows
    y = 700 - 100 * rows + 2.5 * (columns - 4) ** 2
    return np.column_stack([x, y])


def simulate_recording(trials, fixated_squares, offset, rng, noise=0.05):
    """Return the tables of moves, fixations and calibration targets of one participant.

    `fixated_squares` is `[N, F]`: the squares that are fixated during each of `trials`. The targets are shown before
    and after the moves, and a key press confirms each at a random time in its fixation.
    """
    target_durations = rng.uniform(0.7, 1.3, (2, 36))
    durations = np.r_[target_durations[0], np.full(fixated_squares.size, FIXATION_SECONDS), target_durations[1]]
    squares = np.r_[TARGET_SQUARES, fixated_squares.ravel(), TARGET_SQUARES]
    times = 100 + np.r_[0, durations.cumsum()]
    x, y = distort(squares, rng.normal(0, noise, (len(squares), 2))).T
    participant = trials.participants[0]
    fixations = pd.DataFrame(
        {"participant": participant, "start_time": times[:-1] + offset, "end_time": times[1:] + offset, "x": x, "y": y}
    )
    target_indices = np.r_[:36, len(squares) - 36 : len(squares)]
    press_times = times[target_indices] + durations[target_indices] * rng.uniform(0.4, 0.9, 72)
    calibration = pd.DataFrame({"participant": participant, "time": press_times, "square": squares[target_indices]})
    move_times = times[36 : -36 : fixated_squares.shape[1]]
    moves = fitting.trials_frame(trials).assign(start_time=move_times[:-1], end_time=move_times[1:])
    return moves, fixations, calibration

"""Calibration and dwell times. All the gaze is simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments import analysis
from experiments.analysis.dwell_table import DWELL_COLUMNS
from fourinarow_env import InputError
from tests.experiments.analysis.helpers import PLAYERS, TRIALS, get_shared_study
from tests.experiments.analysis.simulated_gaze import FIXATION_SECONDS, distort, simulate_recording

FIXATED_SQUARES = np.random.default_rng(0).integers(36, size=(6, 20))
EXPECTED_DWELL = FIXATION_SECONDS * np.eye(36)[FIXATED_SQUARES].sum(axis=1)


def make_tables(offset=0.0, noise=0.05):
    return simulate_recording(TRIALS.select("deep")[:6], FIXATED_SQUARES, offset, np.random.default_rng(1), noise)


def test_dwell_times_equal_simulated_durations_despite_distortion():
    gaze = analysis.measure_gaze(*make_tables(), smoothing=0)
    np.testing.assert_allclose(gaze.dwell[DWELL_COLUMNS], EXPECTED_DWELL, atol=1e-9)


@pytest.mark.parametrize("offset", [-3.28, 1.0, 9.0])  # about one target apart, and one row apart
def test_clock_offset_is_within_reported_range(offset):
    recording = analysis.measure_gaze(*make_tables(offset)).recordings.iloc[0]
    assert recording.offset_low <= offset <= recording.offset_high
    assert recording.offset == pytest.approx(offset, abs=0.25)


def test_fractional_coordinates_invert_distortion_and_exclude_points_off_board():
    [calibration] = analysis.measure_gaze(*make_tables(noise=0)).calibrations.values()
    squares = np.array([0, 13, 22, 35])
    displacements = np.array([[-0.3, 0.2], [0.3, -0.3], [-0.2, 0.3], [0.3, 0.3]])
    expected = np.array([[0, 0], [4, 1], [4, 2], [8, 3]]) + displacements
    np.testing.assert_allclose(calibration.map_to_board(distort(squares, displacements)), expected, atol=0.1)
    assert np.isnan(calibration.map_to_board(distort([0, 35], np.array([[-0.8, 0], [0, 0.8]])))).all()


def test_smoothing_integrates_gaussian_over_squares_and_clips_fixation_to_move():
    moves, fixations, calibration = make_tables(noise=0)
    start_time = moves.start_time[0]
    moves = moves[:1].assign(start_time=start_time + 0.05, end_time=start_time + 0.15)
    dwell = analysis.measure_gaze(moves, fixations, calibration, smoothing=0.7).dwell[DWELL_COLUMNS]
    row, column = divmod(FIXATED_SQUARES[0, 0], 9)
    row_masses = np.diff(stats.norm.cdf(np.arange(5) - 0.5, row, 0.7))
    column_masses = np.diff(stats.norm.cdf(np.arange(10) - 0.5, column, 0.7))
    masses = np.outer(row_masses, column_masses).ravel()
    np.testing.assert_allclose(dwell.iloc[0], 0.1 * masses / masses.sum(), atol=1e-9)


def test_each_condition_has_its_own_calibration_in_milliseconds():
    first_tables = [table.assign(condition="pre") for table in make_tables()]
    second_tables = [table.assign(condition="post") for table in make_tables()]
    second_tables[1]["x"] += 300
    tables = [pd.concat(pair).iloc[::-1] for pair in zip(first_tables, second_tables, strict=True)]
    for table in tables:
        table[table.columns.intersection(["start_time", "end_time", "time"])] *= 1000
    dwell = analysis.measure_gaze(*tables, smoothing=0, time_unit="ms").dwell[DWELL_COLUMNS]
    np.testing.assert_allclose(dwell[::-1], np.tile(EXPECTED_DWELL, (2, 1)), atol=1e-9)


@pytest.mark.parametrize(
    ("table_index", "modify_table", "message"),
    [
        (0, lambda moves: moves.assign(participant="other"), "participant other has no fixations"),
        (0, lambda moves: moves.assign(end_time=0), "row 0: end_time is less than start_time"),
        (1, lambda fixations: pd.concat([fixations, fixations[:1]]), "starts before the previous one ends"),
        (1, lambda fixations: fixations.assign(x=np.inf), "row 0: x and y must be finite"),
        (2, lambda targets: targets.assign(square=targets.square + 1), "square must be from 0 to 35, got 36"),
        (2, lambda targets: targets.assign(time=targets.time + 15), "deep: the gaze correlates .* at only"),
        (2, lambda targets: targets[targets.square != 7], "has a fixation on square 7"),
        (2, lambda targets: targets.assign(participant="other"), "participant deep has no calibration targets"),
    ],
)
def test_invalid_tables_are_rejected(table_index, modify_table, message):
    tables = list(make_tables())
    tables[table_index] = modify_table(tables[table_index])
    with pytest.raises(InputError, match=message):
        analysis.measure_gaze(*tables)


def test_attention_summary_matches_t_interval_over_participants():
    regressions = pd.DataFrame({"participant": list("aabcd"), "condition": "", "move": [0.1, 0.3, 0.5, 0.4, np.nan]})
    summary = analysis.summarise_attention(regressions).iloc[0]
    assert [summary.low, summary.high] == pytest.approx(stats.ttest_1samp([0.2, 0.5, 0.4], 0).confidence_interval())


@pytest.mark.slow
def test_regression_recovers_weights_from_fixations():
    rng = np.random.default_rng(0)
    trials = TRIALS.select("deep")
    visits = analysis.predict_attention(PLAYERS["deep"], trials.boards, plies=3, samples=2000, seed=7)
    has_third_ply = visits[:, 2].any(axis=1)
    attention = 0.5 * visits[:, 0] + 0.3 * visits[:, 2] + 0.2 * np.eye(36)[trials.moves]
    # With few fixations per move, their sampling error alone would exceed the tolerance.
    squares = np.array([rng.choice(36, 1000, p=weights) for weights in attention[has_third_ply]])
    gaze = analysis.measure_gaze(*simulate_recording(trials[has_third_ply], squares, -2, rng), smoothing=0)
    regression = analysis.regress_attention(get_shared_study(), gaze.dwell, plies=3).iloc[0]
    assert regression[["ply_1", "ply_2", "ply_3", "move"]].tolist() == pytest.approx([0.5, 0, 0.3, 0.2], abs=0.06)

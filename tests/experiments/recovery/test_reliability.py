"""Split-half and test-retest reliability."""

import dataclasses
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fitting
from agents import Random
from experiments.recovery import measure_reliability
from experiments.recovery.correlations import estimate_mean_correlation
from experiments.recovery.halves import assign_halves
from experiments.recovery.players import simulate_player
from experiments.recovery.reliability import summarise_reliability
from fourinarow_env import InputError
from tests.helpers import simulate_trials

MODEL = fitting.find_model("main:stop_probability=1")  # unlike no_tree, it has an emulator
FIXED_VALUES = {
    parameter.name: MODEL.start()[parameter.name] for parameter in MODEL.free if parameter.name != "lapse_rate"
}
SETTINGS = fitting.Settings(particles=64, population_sweeps=60, population_doublings=0, final_repeats=4)


def simulate_sessions(lapse_rates_by_session, move_count):
    units = []
    for seed, (session, lapse_rates) in enumerate(lapse_rates_by_session.items()):
        for index, lapse_rate in enumerate(lapse_rates):
            trials = simulate_player(MODEL, {**MODEL.start(), "lapse_rate": lapse_rate}, index, move_count, seed)
            units.append(dataclasses.replace(trials, conditions=np.full(move_count, session, object)))
    return fitting.Trials.join(units)


def make_estimates(values, move_counts):
    return pd.DataFrame(
        {"participant": index, "part": part, "moves": move_counts[index], "x": values[index, part_index]}
        for index in range(len(values))
        for part_index, part in enumerate("ab")
    )


def test_halves_are_balanced_and_share_no_game():
    trials = simulate_trials(Random(), games=9).select("a")
    game_indices = np.cumsum(np.bitwise_count(trials.boards).sum(axis=1) < 2)
    halves = assign_halves(trials, seed=0)
    assert pd.Series(halves).groupby(game_indices).nunique().max() == 1
    assert abs(np.diff(np.bincount(halves))[0]) <= np.bincount(game_indices).max()
    assert (halves != assign_halves(trials, seed=1)).any()


def test_summary_matches_spearman_and_omits_unpaired_participant():
    values = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 20)
    row = summarise_reliability(make_estimates(values, [100] * 20)[1:], [("a", "b")], "split_half").summary.iloc[0]
    expected = stats.spearmanr(values[1:]).statistic
    assert [row.participants, row.correlation, row.full] == pytest.approx([19, expected, 2 * expected / (1 + expected)])


def test_partial_correlation_removes_reliability_that_shrinkage_causes():
    rng = np.random.default_rng(0)
    move_counts = rng.integers(20, 300, 200)
    weights = move_counts[:, None] / (move_counts[:, None] + 100)
    values = weights * rng.normal(1, 0.1, (200, 2))  # identical participants, and a prior with a mean of 0
    row = summarise_reliability(make_estimates(values, move_counts), [("a", "b")], "test_retest").summary.iloc[0]
    assert row.correlation > 0.7
    assert abs(row.given_moves) < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("session_count", [2, 5])
def test_interval_of_mean_correlation_covers_despite_dependent_pairs(session_count):
    rng = np.random.default_rng(0)
    expected = 6 / np.pi * np.arcsin(0.5 / 2)
    covered_count = 0
    for _ in range(300):
        values = rng.normal(size=(30, 1)) + rng.normal(size=(30, session_count))
        pairs = [values[:, columns] for columns in itertools.combinations(range(session_count), 2)]
        _, low, high = estimate_mean_correlation(pairs)
        covered_count += low <= expected <= high
    assert 0.92 <= covered_count / 300 <= 0.99


@pytest.mark.slow
def test_estimates_of_one_session_do_not_depend_on_another(tmp_path):
    lapse_rates = np.geomspace(0.02, 0.9, 6)
    options = {"model": MODEL, "fixed": FIXED_VALUES, "settings": SETTINGS, "jobs": 1, "progress": False}
    stable_trials = simulate_sessions({"pre": lapse_rates, "../post": lapse_rates}, 80)
    stable = measure_reliability(stable_trials, "test_retest", out=tmp_path, **options)
    reversed_trials = simulate_sessions({"pre": lapse_rates, "../post": lapse_rates[::-1]}, 80)
    unstable = measure_reliability(reversed_trials, "test_retest", **options)
    pd.testing.assert_frame_equal(stable.estimates.query("part == 'pre'"), unstable.estimates.query("part == 'pre'"))
    assert stable.summary.set_index("quantity").correlation.lapse_rate > 0.7
    assert unstable.summary.set_index("quantity").correlation.lapse_rate < -0.7
    assert len(list((tmp_path / "test_retest_studies").iterdir())) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "test_retest"}, "requires at least 2 conditions"),
        ({"method": "split_half"}, "requires 5 participants with 2 games in one condition, got 2"),
        ({"conditions": ["post"]}, "unknown condition 'post'"),
    ],
)
def test_insufficient_design_is_rejected_before_fitting(options, message):
    with pytest.raises(InputError, match=message):
        measure_reliability(simulate_trials(Random(), games=2), **options)

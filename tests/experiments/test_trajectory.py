"""The learning trajectory of a run whose snapshots have known strengths."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import agents
from experiments.trajectory import measure_trajectory
from experiments.trajectory.measures import measure_network, measure_prediction
from fourinarow_env import InputError
from tests.helpers import simulate_trials

NETWORK = agents.make("alphazero", simulations=0)
ZERO_HEADS = {name: 0 * NETWORK.weights.arrays[name] for name in ("readout", "value_readout", "value_offset")}
UNIFORM_NETWORK = agents.Network(dataclasses.replace(NETWORK.weights, **ZERO_HEADS))


def test_fitted_temperature_recovers_that_of_simulated_moves():
    player = NETWORK.with_parameters(3)
    trials = simulate_trials(player, 200)
    measures = measure_prediction(NETWORK, trials)
    true_nll = -player.log_probs(trials.boards)[np.arange(len(trials)), trials.moves].mean()
    assert measures["temperature"] == pytest.approx(3, rel=0.05)
    assert measures["human_nll"] == pytest.approx(true_nll, abs=0.01)


def test_uniform_network_has_maximal_entropy_and_predicts_only_draws():
    positions = pd.read_csv(agents.pretrained.package_data.DATA_DIRECTORY / "positions.csv")
    empty_counts = 36 - np.bitwise_count(positions.black | positions.white).astype(float)
    measures = measure_network(UNIFORM_NETWORK)
    assert measures["entropy"] == pytest.approx(np.log(empty_counts).mean())
    assert measures["value_accuracy"] == (positions.value == 0).mean()
    assert "value_accuracy" not in measure_network(agents.make("human_net"))


@pytest.mark.slow
def test_trajectory_orders_an_untrained_and_a_trained_snapshot(tmp_path):
    (tmp_path / "run/snapshots").mkdir(parents=True)
    for steps, network in {100: UNIFORM_NETWORK, 900: UNIFORM_NETWORK, 1000: NETWORK}.items():
        network.save(tmp_path / f"run/snapshots/{steps:010}.npz")
    trajectory = measure_trajectory(tmp_path / "run", tmp_path / "out", snapshots=2, simulations=4, progress=False)
    first, last = trajectory.snapshots.itertuples()

    assert (first.steps, last.steps) == (100, 1000)
    assert last.elo_low > first.elo_high
    assert last.loses_value_high < first.loses_value_low
    assert last.heuristic_quality > first.heuristic_quality
    assert len(trajectory.people) == 5
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out/trajectory.csv"), trajectory.snapshots)


def test_directory_without_snapshots_is_rejected(tmp_path):
    with pytest.raises(InputError, match="has no snapshots"):
        measure_trajectory(tmp_path, tmp_path / "out")

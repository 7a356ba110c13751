"""The packaged large network and its file. `test_contract.py` covers the policy contract."""

import numpy as np
import pytest

import agents
import fitting
from agents.pretrained.package_data import DATA_DIRECTORY
from fourinarow_env import Board, InputError, move_probabilities


def test_network_takes_win_for_either_colour():
    boards = [Board.from_moves([10, 0, 11, 35, 12, 9]), Board.from_moves([9, 10, 0, 11, 35, 12, 8])]

    assert (move_probabilities(agents.make("human_net_large"), boards)[:, 13] > 0.8).all()


def test_traits_are_relative_to_network():
    network = agents.make("human_net_large", trait_3=1).with_parameters(trait_3=0.5)

    expected = move_probabilities(agents.make("human_net_large", trait_3=1.5), [Board()])
    np.testing.assert_array_equal(move_probabilities(network, [Board()]), expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stone_embedding": np.zeros((2, 36))}, "wrong shape"),
        ({"point_embedding": np.float16(1)}, "wrong shape"),
        ({"square_biases": np.full((4, 36), np.inf)}, "not finite"),
        ({"format": 2}, "newer"),
    ],
)
def test_corrupt_file_is_rejected(tmp_path, changes, message):
    path = tmp_path / "network.npz"
    np.savez(path, **{**np.load(DATA_DIRECTORY / "human_net_large.npz"), **changes})
    with pytest.raises(InputError, match=message):
        agents.make(path)


@pytest.mark.parametrize("name", ["generalization", "learning", "time_pressure"])
def test_training_data_is_rejected_as_test_data(human_data, name):
    trials = fitting.read_trials(human_data / "lab" / f"{name}.csv")
    with pytest.raises(InputError, match="data leakage"):
        fitting.score(trials[:1000], agents.make("human_net_large"), progress=False)

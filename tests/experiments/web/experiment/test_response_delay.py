import numpy as np
import pytest

import agents
from experiments.web.experiment.response_delay import compute_response_delay
from fourinarow_env import Board, make_seeds


def test_delay_matches_thesis_equations():
    policy = agents.Variant(iterations=50, stop_probability=0.005, lapse_rate=0)
    boards = np.array([Board()])
    seeds = make_seeds(0, 1)
    delays = [compute_response_delay(policy, boards, seeds, time_limit) for time_limit in (None, 5, 10, 20, 1)]
    assert delays == pytest.approx([2.5, 2.2986, 2.8422, 3.5674, 0.4597], abs=1e-3)


def test_delay_is_random_for_opponent_without_tree():
    policy = agents.make("no_tree")
    boards = np.array([Board()])
    delays = [compute_response_delay(policy, boards, make_seeds(seed, 1), time_limit=None) for seed in range(200)]
    # The mean and standard deviation of 4 sqrt(X) + 0.5, for an exponentially distributed X.
    assert np.mean(delays) == pytest.approx(4.04, abs=0.35)
    assert np.std(delays) == pytest.approx(1.85, abs=0.35)

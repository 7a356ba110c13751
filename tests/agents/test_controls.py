"""The control models with exact likelihoods."""

import pickle

import numpy as np
import pytest

import agents
from fourinarow_env import Board, legal_mask, make_seeds, move_probabilities
from fourinarow_env.rules import count_legal_moves
from tests.helpers import generate_random_positions


def test_utility_applies_to_square_and_its_reflections():
    policy = agents.make("softmax", u_1=np.log(3), u_13=np.log(2))
    probabilities = move_probabilities(policy, [Board.from_moves([7])])[0]
    expected_weights = np.ones(36)
    expected_weights[[1, 28, 34]] = 3
    expected_weights[[13, 22]] = 2
    expected_weights[7] = 0  # a reflection of square 1, but occupied
    assert probabilities == pytest.approx(expected_weights / expected_weights.sum())


@pytest.mark.parametrize("lapse_rate", [0, 0.3])
def test_opt_rand_is_mixture_of_optimal_and_legal_moves(lapse_rate):
    boards = generate_random_positions(8)
    boards = boards[count_legal_moves(boards) < 24]
    policy = pickle.loads(pickle.dumps(agents.make("opt_rand", lapse_rate=lapse_rate)))
    is_optimal = agents.solve_moves(boards) == agents.solve(boards)[:, None]
    is_legal = legal_mask(boards)
    assert (is_optimal != is_legal).any()

    expected = (1 - lapse_rate) * is_optimal / is_optimal.sum(1, keepdims=True)
    expected += lapse_rate * is_legal / is_legal.sum(1, keepdims=True)
    assert move_probabilities(policy, boards) == pytest.approx(expected)
    moves = policy.sample(boards, make_seeds(0, len(boards)))
    assert expected[np.arange(len(boards)), moves].all()

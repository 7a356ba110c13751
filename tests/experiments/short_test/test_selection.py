import numpy as np
import pytest

from experiments.short_test.selection import compute_features, compute_loadings, select_greedily
from fourinarow_env import Board, InputError

TRAITS = np.tile([[-1, -1, 1, 1], [-1, 1, -1, 1]], 64)
# No board contains another.
BOARDS = np.array([Board.from_moves([0, square]) for square in range(10, 15)])


def make_probabilities(slopes):
    """Return `[N, 36, S]` choices between two squares, whose probabilities are linear in the traits."""
    probabilities = np.zeros((len(slopes), 36, TRAITS.shape[1]), np.float32)
    probabilities[:, 0] = 0.5 + np.array(slopes) @ TRAITS
    probabilities[:, 1] = 1 - probabilities[:, 0]
    return probabilities


def select(probabilities, quantities, count, boards=BOARDS):
    features = compute_features(probabilities)
    target = (quantities - quantities.mean()) @ features / len(features)
    return select_greedily(boards, compute_loadings(probabilities, features), target, count, lambda _: None)


def test_explained_variance_equals_that_of_the_best_linear_predictor():
    probabilities = make_probabilities([[0.3, 0.2], [0.1, -0.3], [0.2, 0], [0, 0.4], [0.05, 0.05]])
    indices, explained_variances = select(probabilities, TRAITS[0], 4)
    for count, explained_variance in enumerate(explained_variances, 1):
        move_probabilities = probabilities[indices[:count], 0].astype(float)
        covariance = np.cov(move_probabilities, TRAITS[0], bias=True)
        move_covariance = covariance[:-1, :-1] + np.diag((move_probabilities * (1 - move_probabilities)).mean(axis=1))
        expected_variance = covariance[-1, :-1] @ np.linalg.solve(move_covariance, covariance[-1, :-1])
        assert explained_variance == pytest.approx(expected_variance, rel=1e-3)


def test_selection_prefers_a_board_that_removes_a_confound():
    probabilities = make_probabilities([[0.26, 0.24], [0.25, 0.25], [0.22, -0.25], [0, 0.4], [0, 0]])
    indices, _ = select(probabilities, TRAITS[0], 2)
    assert indices.tolist() == [0, 2]  # alone, board 1 is more informative than board 2


def test_selection_excludes_earlier_and_later_positions_in_any_orientation():
    move_lists = ([0, 10, 1], [8, 16], [35, 25, 34, 3], [0, 11, 1], [10, 0, 1])
    boards = np.array([Board.from_moves(moves) for moves in move_lists])
    probabilities = make_probabilities([[0.5, 0], [0.4, 0], [0.3, 0], [0.2, 0], [0.1, 0]])
    assert select(probabilities, TRAITS[0], 3, boards)[0].tolist() == [0, 3, 4]
    with pytest.raises(InputError, match="count=4, but after 3 boards"):
        select(probabilities, TRAITS[0], 4, boards)

import math

import numpy as np
import pytest

from experiments import analysis
from experiments.analysis.statistics import compute_square_statistics
from fourinarow_env import Board
from tests.agents import reference_model
from tests.experiments.analysis.helpers import get_shared_study, get_two_move_study
from tests.helpers import generate_random_positions

LINES = [[divmod(square, 9) for square in line] for line in reference_model.LINES]


def list_stones(bitboard):
    """Return the (row, column) of each stone in `bitboard`."""
    return [divmod(square, 9) for square in range(36) if bitboard >> square & 1]


def find_threats(stones, occupied_points):
    """Return the points outside `occupied_points` that complete a line of `stones`."""
    threats = set()
    for line in LINES:
        missing_points = [point for point in line if point not in stones]
        if len(missing_points) == 1 and missing_points[0] not in occupied_points:
            threats.add(missing_points[0])
    return threats


def compute_nearest_distance(point, stones):
    """Return the distance from `point` to the nearest of `stones`, or NaN if there are none."""
    return min((math.dist(point, stone) for stone in stones), default=np.nan)


def compute_centre_of_mass_distance(point, stones):
    """Return the distance from `point` to the mean of `stones`, or NaN if there are none."""
    return math.dist(point, np.mean(stones, axis=0)) if stones else np.nan


def count_neighbours(point, stones):
    """Return how many of `stones` are adjacent to `point`."""
    return sum(max(abs(point[0] - row), abs(point[1] - column)) == 1 for row, column in stones)


def test_square_statistics_match_their_definitions():
    boards = generate_random_positions(3)
    for bitboards, statistics in zip(boards.tolist(), compute_square_statistics(boards).swapaxes(0, 1), strict=True):
        board = Board(*bitboards)
        mover_stones = list_stones(bitboards[board.to_move])
        opponent_stones = list_stones(bitboards[1 - board.to_move])
        occupied_points = mover_stones + opponent_stones
        mover_threats = find_threats(mover_stones, occupied_points)
        opponent_threats = find_threats(opponent_stones, occupied_points)
        for square in board.legal_moves:
            point = divmod(square, 9)
            new_threats = find_threats([*mover_stones, point], occupied_points) - mover_threats
            expected = [
                math.dist(point, (1.5, 4)),
                compute_nearest_distance(point, mover_stones),
                compute_nearest_distance(point, opponent_stones),
                compute_centre_of_mass_distance(point, mover_stones),
                compute_centre_of_mass_distance(point, opponent_stones),
                count_neighbours(point, mover_stones),
                count_neighbours(point, opponent_stones),
                point not in mover_threats and bool(new_threats),
                point in opponent_threats,
                point in mover_threats,
            ]
            assert statistics[:, square] == pytest.approx(np.array(expected, float), nan_ok=True)


def test_statistics_of_simulated_moves_are_closer_to_the_model_than_to_chance():
    means = analysis.summary_statistics(get_shared_study()).groupby("mover").mean(numeric_only=True)
    for name in ("distance_to_centre", "own_neighbours", "threat_made"):
        model_error = abs(means[name].people - means[name].model)
        chance_error = abs(means[name].people - means[name].chance)
        assert model_error < 0.3 * chance_error


def test_double_threats_report_blocking_probabilities():
    threats = analysis.double_threats(get_two_move_study())
    assert threats[["stones", "people", "chance"]].to_numpy() == pytest.approx(np.array([[6, 1, 2 / 30]]))

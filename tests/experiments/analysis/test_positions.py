import numpy as np

import agents
from experiments.analysis.positions import find_positions
from fourinarow_env.rules import count_stones
from tests.helpers import generate_random_positions


def test_custom_positions_are_solved():
    boards = generate_random_positions(6)
    boards = boards[count_stones(boards) > 12][:30]
    assert np.array_equal(find_positions(boards, progress=False).values, agents.solve(boards, progress=False))


def test_standard_position_values_match_the_solver():
    boards, values = find_positions(None)
    is_fast_to_solve = count_stones(boards) >= 12
    assert np.array_equal(agents.solve(boards[is_fast_to_solve], progress=False), values[is_fast_to_solve])

"""The moves that preserve a board's value."""

import numpy as np
import pytest

import agents
from agents.solver.optimal_moves import find_optimal_moves
from fourinarow_env import Board
from fourinarow_env.rules.symmetry import apply_symmetries
from tests.agents.solver.boards import EARLY_BOARDS, LATE_BOARDS

OPENING_BOARDS = [Board.from_moves(moves) for moves in ([], [0], [13, 3], [13, 0, 12])]


@pytest.mark.parametrize("boards", [OPENING_BOARDS, EARLY_BOARDS, LATE_BOARDS], ids=["opening", "early", "late"])
def test_optimal_moves_have_the_board_value_under_every_symmetry(boards):
    boards = apply_symmetries(np.array(boards)).reshape(-1, 2)
    expected = agents.solve_moves(boards) == agents.solve(boards)[:, None]
    np.testing.assert_array_equal(find_optimal_moves(boards), expected)

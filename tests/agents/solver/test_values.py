"""The solver's values, checked against independent searches and published results."""

import functools
import re

import numpy as np
import pandas as pd
import pytest

import agents
import fitting
from agents.solver import search
from fourinarow_env import Board, InputError, make_seeds, use_threads
from fourinarow_env.rules.symmetry import SYMMETRY_PERMUTATIONS, apply_symmetries, canonicalise_boards
from tests.agents.brute_force import (
    LINES_OF_SQUARE,
    compute_move_scores,
    get_mover_and_opponent_stones,
    sample_positions,
)
from tests.agents.solver.boards import EARLY_BOARDS, LATE_BOARDS, avoid_threes


def find_winning_moves(stones, empty_squares):
    return [
        square for square in empty_squares if any(line & ~stones == 1 << square for line in LINES_OF_SQUARE[square])
    ]


@functools.cache
def can_attacker_win(attacker_stones, defender_stones, *, is_attacker_to_move):
    """Search with no pruning except for forced replies and positions where the attacker has no live line."""
    mover_stones = attacker_stones if is_attacker_to_move else defender_stones
    opponent_stones = defender_stones if is_attacker_to_move else attacker_stones
    occupied_squares = attacker_stones | defender_stones
    empty_squares = [square for square in range(36) if not (occupied_squares >> square) & 1]
    if find_winning_moves(mover_stones, empty_squares):
        return is_attacker_to_move
    live_squares = [
        square for square in empty_squares if any(not line & defender_stones for line in LINES_OF_SQUARE[square])
    ]
    if not live_squares:
        return False
    dead_squares = [square for square in empty_squares if square not in live_squares]
    threats = find_winning_moves(opponent_stones, empty_squares)
    moves = threats[:1] if threats else live_squares + dead_squares
    if is_attacker_to_move:
        return any(
            can_attacker_win(attacker_stones | 1 << square, defender_stones, is_attacker_to_move=False)
            for square in moves
        )
    return all(
        can_attacker_win(attacker_stones, defender_stones | 1 << square, is_attacker_to_move=True) for square in moves
    )


def compute_reference_value(board):
    mover_stones, opponent_stones = get_mover_and_opponent_stones(board)
    if can_attacker_win(mover_stones, opponent_stones, is_attacker_to_move=True):
        return 1
    return -1 if can_attacker_win(opponent_stones, mover_stones, is_attacker_to_move=False) else 0


def test_late_move_values_match_brute_force():
    expected = np.full((len(LATE_BOARDS), 36), np.nan)
    for row, board in enumerate(LATE_BOARDS):
        for square, score in compute_move_scores(board).items():
            expected[row, square] = np.sign(score)
    expected_board_values = np.nanmax(expected, axis=1)
    assert set(expected_board_values) == {-1, 0, 1}
    np.testing.assert_array_equal(agents.solve_moves(LATE_BOARDS), expected)
    np.testing.assert_array_equal(agents.solve(LATE_BOARDS), expected_board_values)


def test_middle_game_values_match_reference_search():
    boards = sample_positions(avoid_threes, game_count=60, empty_count=13, seed=2)
    expected = [compute_reference_value(board) for board in boards]
    assert agents.solve(boards).tolist() == expected


def test_early_values_equal_maximum_move_value_under_every_symmetry():
    values = agents.solve(EARLY_BOARDS)
    assert set(values) == {-1, 0, 1}
    np.testing.assert_array_equal(np.nanmax(agents.solve_moves(EARLY_BOARDS), axis=1), values)
    for transformed_boards in apply_symmetries(EARLY_BOARDS).swapaxes(0, 1).tolist():
        assert [search.Solver(*board).solve().value for board in transformed_boards] == values.tolist()


def test_transposition_table_eviction_preserves_values(monkeypatch):
    expected = agents.solve(EARLY_BOARDS)
    monkeypatch.setattr(search, "_INITIAL_TABLE_SIZE", 64)
    monkeypatch.setattr(search, "_MAX_TABLE_SIZE", 64)
    np.testing.assert_array_equal(agents.solve(EARLY_BOARDS), expected)


@pytest.mark.parametrize("max_nodes", [1, 30, 1000])
def test_node_limit_gives_exact_value_or_nan_independent_of_batch(max_nodes):
    values = agents.solve(EARLY_BOARDS, max_nodes)
    is_solved = ~np.isnan(values)
    assert 0 < is_solved.sum() < len(EARLY_BOARDS)
    np.testing.assert_array_equal(values[is_solved], agents.solve(EARLY_BOARDS[is_solved]))
    with use_threads(1):
        unbatched_values = [agents.solve([board], max_nodes)[0] for board in EARLY_BOARDS]
    np.testing.assert_array_equal(unbatched_values, values)


@pytest.mark.slow
def test_empty_board_is_first_player_win():
    assert agents.solve([Board()]).tolist() == [1]


def test_empty_batch_returns_no_values():
    assert agents.solve(EARLY_BOARDS[:0]).shape == (0,)


def test_invalid_arguments_raise_input_error():
    with pytest.raises(InputError, match="already over"):
        agents.solve([Board.from_moves([0, 9, 1, 10, 2, 11, 3])])
    with pytest.raises(InputError, match="max_nodes"):
        agents.solve_moves(EARLY_BOARDS, max_nodes=0)


def test_values_match_published_wins_and_losses(human_data):
    boards = fitting.read_trials(human_data / "lab" / "human_vs_human.csv").boards
    expected = pd.read_csv(human_data / "published" / "moves_human_vs_human.csv").value_for_mover.to_numpy()
    is_decisive = expected != 0
    np.testing.assert_array_equal(agents.solve(boards[is_decisive]), expected[is_decisive])


def test_winning_moves_match_published_puzzle_solutions(human_data):
    text = (human_data / "formats" / "puzzles.txt").read_text()
    # Each of the 12 puzzles has three lists: Black's squares, White's squares and the winning moves.
    square_lists = [[int(square) for square in match.split(",")] for match in re.findall(r"\[(.*)\]", text)]
    bitboards = [sum(1 << square for square in squares) for squares in square_lists]
    boards = [bitboards[start : start + 2] for start in range(0, 36, 3)]
    winning_moves = [np.flatnonzero(values == 1).tolist() for values in agents.solve_moves(boards)]
    assert winning_moves == square_lists[2::3]
    assert agents.make("alphazero").sample(boards, make_seeds(0, 12))[:, None].tolist() == winning_moves


def test_symmetries_are_self_inverse_flips_with_one_canonical_board():
    board = Board.from_moves([0, 11, 25])
    transformed_boards = apply_symmetries(np.array([board]))[0]
    grids = [Board(*bitboards).to_array() for bitboards in transformed_boards.tolist()]
    expected_grids = [np.flip(board.to_array(), axes) for axes in ((), 0, 1, (0, 1))]
    np.testing.assert_array_equal(grids, expected_grids)
    squared_permutations = np.take_along_axis(SYMMETRY_PERMUTATIONS, SYMMETRY_PERMUTATIONS, axis=1)
    assert (squared_permutations == np.arange(36)).all()
    assert len(np.unique(canonicalise_boards(transformed_boards), axis=0)) == 1

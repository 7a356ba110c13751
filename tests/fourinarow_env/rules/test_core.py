"""The rules, with OpenSpiel and a brute-force line search as references."""

import numpy as np
import pyspiel
from hypothesis import given
from hypothesis import strategies as st

from agents import Random
from fourinarow_env import Board, play_games, rules
from fourinarow_env.rules.symmetry import rotate_180
from tests.helpers import generate_random_positions

BITBOARDS = st.sets(st.integers(0, 35), max_size=20).map(lambda squares: sum(1 << square for square in squares))


def has_four_by_brute_force(stones):
    coordinates = {divmod(square, 9) for square in range(36) if stones >> square & 1}
    return any(
        all((row + offset * row_step, column + offset * column_step) in coordinates for offset in range(4))
        for row, column in coordinates
        for row_step, column_step in ((0, 1), (1, 0), (1, 1), (1, -1))
    )


def test_random_games_match_open_spiel():
    reference_game = pyspiel.load_game("mnk", {"m": 9, "n": 4, "k": 4})
    games = play_games(Random(), Random(), 2000)
    for moves, positions, winner in zip(games.moves, games.positions(), games.winners, strict=True):
        reference_state = reference_game.new_initial_state()
        board = Board()
        for square, position in zip(moves[moves >= 0], positions, strict=False):
            assert board == tuple(position)
            assert board.to_move == reference_state.current_player()
            assert board.legal_moves == reference_state.legal_actions()
            reference_state.apply_action(square)
            board = board.play(square)
            assert board.is_over == reference_state.is_terminal()
        assert board.is_over
        assert reference_state.returns() == {0: [1, -1], 1: [-1, 1], None: [0, 0]}[board.winner]
        assert winner == (2 if board.winner is None else board.winner)
    assert set(games.winners) == {0, 1, 2}


def test_lines_are_45_distinct_winning_sets():
    line_bitboards = {sum(1 << square for square in line) for line in rules.LINES.tolist()}
    assert len(line_bitboards) == 45
    assert all(has_four_by_brute_force(line) and rules.has_four(line) for line in line_bitboards)


@given(BITBOARDS)
def test_has_four_matches_brute_force(stones):
    assert rules.has_four(stones) == has_four_by_brute_force(stones)


@given(BITBOARDS.filter(lambda stones: not has_four_by_brute_force(stones)), BITBOARDS)
def test_winning_squares_match_brute_force(own, other):
    other &= ~own
    empty_squares = [square for square in range(36) if not (own | other) >> square & 1]
    expected = sum(1 << square for square in empty_squares if has_four_by_brute_force(own | 1 << square))
    assert rules.find_winning_squares(own, other) == expected


def test_lines_do_not_wrap_around_rows():
    board = Board.from_text("""
        . . . . . . . X X
        X X . . . . . . .
        . . . . . . . . .
        O O . . O . . . O""")
    assert not board.is_over


def test_batch_functions_match_board_arrays():
    boards = generate_random_positions(5)
    grids = np.array([Board(*bitboards).to_array() for bitboards in boards.tolist()])
    rotated_grids = np.array([Board(*bitboards).to_array() for bitboards in rotate_180(boards).tolist()])
    assert np.array_equal(rules.count_stones(boards), np.count_nonzero(grids, axis=(1, 2)))
    assert np.array_equal(rules.get_colours_to_move(boards), grids.sum(axis=(1, 2)))
    assert np.array_equal(rotated_grids, np.rot90(grids, 2, axes=(1, 2)))

"""Puzzles and the examination of agents, against a brute-force search."""

import numpy as np
import pandas as pd
import pytest

import agents
from agents.solver import solve_win_lengths
from experiments.ground_truth import examine, generate_puzzles, read_puzzles
from fourinarow_env import Board, InputError
from tests.agents.brute_force import compute_move_scores
from tests.agents.solver.boards import LATE_BOARDS
from tests.helpers import FIRST_SQUARE_POLICY

BOARDS = LATE_BOARDS[::4]


def get_win_length(best_score):
    """Convert a score of `compute_move_scores`, which counts plies, to the number of the winner's moves."""
    return (101 - best_score) // 2 if best_score > 0 else np.inf


def test_win_lengths_match_brute_force():
    expected = [get_win_length(max(compute_move_scores(board).values())) for board in BOARDS]

    assert solve_win_lengths(BOARDS, 5, progress=False).tolist() == expected
    assert {1, 2, np.inf} <= set(expected)


def test_exhausted_budget_gives_no_win_length():
    assert np.isnan(solve_win_lengths([Board()], 9, max_nodes=50)).all()


def test_generated_and_packaged_puzzles_have_stated_length_and_only_winning_move():
    packaged_puzzles = read_puzzles()
    puzzles = pd.concat([generate_puzzles([2], 2, progress=False), packaged_puzzles.groupby("length").head(1)])
    for black, white, move, length in puzzles.itertuples(index=False):
        board = Board(black, white)
        [values] = agents.solve_moves([board], progress=False)
        assert np.flatnonzero(values == 1).tolist() == [move]
        assert get_win_length(compute_move_scores(board, horizon=3)[move]) == (2 if length == 2 else np.inf)
    assert packaged_puzzles.length.value_counts().to_dict() == dict.fromkeys([2, 3, 4, 5], 50)


def test_rates_match_brute_force():
    puzzles = read_puzzles()[::40]
    table = examine({"first": FIRST_SQUARE_POLICY, "perfect": "perfect"}, BOARDS, puzzles, progress=False)
    rates = table[table.subset == "all"].set_index(["agent", "measure"]).rate
    scores = [compute_move_scores(board) for board in BOARDS]
    loses_value = [np.sign(moves[min(moves)]) < np.sign(max(moves.values())) for moves in scores]
    first_squares = [
        Board(black, white).legal_moves[0] for black, white in zip(puzzles.black, puzzles.white, strict=True)
    ]

    assert 0 < rates["first", "loses_value"] == pytest.approx(np.mean(loses_value))
    assert rates["first", "solves_puzzle"] == (puzzles.move == first_squares).mean()
    assert rates["first", "converts_win"] < 1
    assert rates["perfect"].to_dict() == {"loses_value": 0, "solves_puzzle": 1, "converts_win": 1}


def test_illegal_puzzle_is_located(tmp_path):
    (tmp_path / "puzzles.csv").write_text("black,white,move,length\n1,2,5,2\n1,2,0,2\n")
    with pytest.raises(InputError, match=r"puzzles\.csv, line 3: illegal move: square 0 is occupied"):
        read_puzzles(tmp_path / "puzzles.csv")

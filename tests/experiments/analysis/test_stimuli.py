import math

import pytest

from experiments import analysis
from fourinarow_env import Board, InputError, as_policy
from fourinarow_env.rules import count_stones
from tests.experiments.analysis.helpers import FITS, TRIALS, get_shared_study, load_study
from tests.helpers import FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY, generate_random_positions


def choose_square_by_phase(board, rng):
    """Choose the last empty square of `board` while it has fewer than 16 stones, and the first one afterwards."""
    return board.legal_moves[-1 if len(board.legal_moves) > 20 else 0]


def parse_squares(text):
    """Return the space-separated squares in `text`."""
    return [int(square) for square in text.split()]


@pytest.fixture(scope="module")
def players():
    """Two policies that differ only on boards with fewer than 16 stones."""
    return [FIRST_SQUARE_POLICY, as_policy(choose_square_by_phase)]


@pytest.fixture(scope="module")
def candidate_boards():
    boards = generate_random_positions(6)
    return boards[count_stones(boards) >= 12][:40]


def test_informative_positions_are_those_where_players_differ(players, candidate_boards):
    positions = analysis.informative_positions(
        players, candidate_boards, count=5, least_entropy=0, samples=60, progress=False
    )
    stone_counts = (positions.black + positions.white).str.count("1")
    assert (stone_counts < 16).all()
    assert positions.information.tolist() == pytest.approx([math.log(2)] * 5, abs=0.3)
    assert (positions.value >= positions[["value_1", "value_2"]].max(axis=1)).all()


def test_informative_positions_are_balanced_by_value(candidate_boards):
    positions = analysis.informative_positions(
        [FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY],
        candidate_boards,
        count=4,
        least_entropy=0,
        balance="evaluations",
        samples=8,
        progress=False,
    )
    assert positions.value.value_counts().max() == 2


def test_informative_positions_reject_candidates_below_the_entropy_threshold(players, candidate_boards):
    with pytest.raises(InputError, match="only 0 of these positions"):
        analysis.informative_positions(players, candidate_boards[:3], count=1, samples=4, progress=False)


def test_turing_segments_are_legal_continuations_of_the_same_position():
    segments = analysis.turing_segments(get_shared_study())
    assert len(segments) == 14
    observed_boards = set(map(tuple, TRIALS.boards.tolist()))
    for segment in segments.itertuples():
        initial_moves = parse_squares(segment.start)
        observed_moves = parse_squares(segment.people)
        simulated_moves = parse_squares(segment.models)
        observed_final_board = Board.from_moves(initial_moves + observed_moves)
        simulated_final_board = Board.from_moves(initial_moves + simulated_moves)
        assert Board.from_moves(initial_moves + observed_moves[:-1]) in observed_boards
        if len(observed_moves) < len(simulated_moves):
            assert observed_final_board.is_over
        if len(simulated_moves) < len(observed_moves):
            assert simulated_final_board.is_over
    assert (segments.people != segments.models).any()


def test_turing_segments_require_two_fitted_players():
    with pytest.raises(InputError, match="both players are fitted"):
        analysis.turing_segments(load_study(FITS[:1]))

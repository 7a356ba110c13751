"""Evaluating an agent against opponents."""

import pandas as pd
import pytest
from scipy import stats

from experiments.evaluation import evaluate
from experiments.statistics import compute_score_interval
from fourinarow_env import Board, InputError, as_policy
from fourinarow_env.rules import SQUARE_COUNT
from tests.helpers import FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY, get_drawn_game_moves


def select_drawn_game_move(board, rng):
    return get_drawn_game_moves()[SQUARE_COUNT - len(board.legal_moves)]


def test_deterministic_wins_are_counted_by_colour():
    # Neither policy blocks, so the first mover wins.
    row = evaluate(FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY, 3000, progress=False).iloc[0]
    assert row[["wins", "draws", "losses", "as_black", "as_white", "distinct"]].tolist() == [1500, 0, 1500, 1, 0, 2]


def test_draw_scores_half_point():
    assert Board.from_moves(get_drawn_game_moves()).winner is None
    policy = as_policy(select_drawn_game_move)
    row = evaluate(policy, policy, 4, progress=False).iloc[0]
    assert row[["wins", "draws", "losses", "score"]].tolist() == [0, 4, 0, 0.5]


@pytest.mark.parametrize(("win_count", "game_count"), [(0, 10), (7, 10), (950, 1000), (1000, 1000)])
def test_score_interval_matches_wilson_interval(win_count, game_count):
    expected = stats.binomtest(win_count, game_count).proportion_ci(method="wilson")
    assert compute_score_interval(win_count / game_count, game_count) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.slow
def test_packaged_ppo_agent_beats_cognitive_opponents():
    scores = evaluate("ppo", ["cognitive", "humans:20-39"], 8000, progress=False).set_index("opponent")
    assert scores.low["cognitive"] > 0.95
    assert scores.low["humans:20-39"] > 0.9
    assert (scores.distinct > 4000).all()


def test_scores_are_independent_of_thread_count_and_other_opponents():
    expected = evaluate("ppo", "humans", 200, jobs=1, progress=False)
    scores = evaluate("ppo", ["humans", "random"], 200, jobs=2, progress=False)
    pd.testing.assert_frame_equal(scores[:1], expected)


@pytest.mark.parametrize(
    ("opponent", "game_count", "message"),
    [
        ("humans:0-40", 2, "between 0 and 39, got 40"),
        ("humans:5-2", 2, "a range such as"),
        (3, 2, "not a policy"),
        ("ppo", 3, "even"),
    ],
)
def test_invalid_arguments_are_rejected(opponent, game_count, message):
    with pytest.raises(InputError, match=message):
        evaluate("random", opponent, game_count)


def test_each_opening_is_played_in_both_colours():
    row = evaluate(FIRST_SQUARE_POLICY, FIRST_SQUARE_POLICY, 200, openings=4, progress=False).iloc[0]

    assert row.distinct > 190
    assert row.score == 0.5  # the same game is won by one colour, which the agent has once

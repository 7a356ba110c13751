import numpy as np
import pandas as pd
import pytest

import agents
from experiments import analysis
from experiments.simulation import simulate
from fitting.data.formats.board_encoding import format_bitboards
from fourinarow_env import Board
from fourinarow_env.rules import count_stones
from tests.experiments.analysis.helpers import TRIALS
from tests.helpers import CentralPolicy

# The moves of both players after Black's first move, named by the outcome for Black.
WINNING_CONTINUATION = [27, 1, 9, 2, 10, 3, 11]
LOSING_CONTINUATION = [27, 35, 9, 33, 10, 31, 11, 7, 12]
GAMES = [
    [0, *WINNING_CONTINUATION],
    [0, *LOSING_CONTINUATION],
    [4, *WINNING_CONTINUATION],
    [4, *WINNING_CONTINUATION],
    [0, *LOSING_CONTINUATION],
]


@pytest.fixture(scope="module")
def encounters():
    """Black's encounters in `GAMES`. Each response time is the game's index plus 1."""
    records = []
    for game_index, moves in enumerate(GAMES):
        for ply in range(0, len(moves), 2):
            board = Board.from_moves(moves[:ply])
            if not board.is_over:
                records.append(("a", *format_bitboards(np.array(board)), moves[ply], game_index + 1))
    table = pd.DataFrame(records, columns=["participant", "black", "white", "move", "response_time"])
    return analysis.encounters(table)


def compute_excess_repeat_rates(player):
    """Simulate `player` as Black, and return the excess repeat rate of its first move by outcome."""
    trials = simulate(player, CentralPolicy(), 1500, progress=False).trials.select("first")
    rates = analysis.repeat_rates(analysis.encounters(trials))
    return rates.query("move_number == 1").set_index("outcome").excess


def test_encounters_match_manual_counts(encounters):
    first_moves = encounters[encounters.stones == 0]
    assert first_moves.outcome_then.tolist()[1:] == ["win", "loss", "win", "win"]
    assert first_moves.after.tolist()[1:] == ["win", "loss", "win", "win"]
    assert first_moves.repeated.tolist()[1:] == [1, 0, 1, 0]
    assert first_moves.coincidence.tolist()[1:] == [2 / 4, 2 / 4, 1 / 4, 1 / 4]
    assert encounters[encounters.stones == 2].games_ago.fillna(0).tolist() == [0, 1, 0, 1, 3]


def test_repeat_rates_match_manual_counts(encounters):
    rates = analysis.repeat_rates(encounters).query("move_number == 1").set_index("outcome").repeated
    assert rates.to_dict() == pytest.approx({"any": 0.5, "loss": 0, "win": 2 / 3})


def test_times_after_outcomes_match_manual_means(encounters):
    times = analysis.times_after_outcomes(encounters).query("move_number == 1").response_time
    assert times.tolist() == pytest.approx([3, 11 / 3])


def test_times_on_known_boards_use_other_participants_as_control(encounters):
    control_encounters = encounters.assign(participant="b", response_time=10, times_met=0)
    times_by_count, _ = analysis.times_on_known_boards(pd.concat([encounters, control_encounters]))
    assert times_by_count.query("times_met == 2")[["response_time", "control"]].to_numpy().tolist() == [[5, 10]]


def test_fixed_policy_repeats_moves_at_the_baseline_rate():
    excess_rates = compute_excess_repeat_rates(CentralPolicy())
    assert abs(excess_rates).drop("draw", errors="ignore").max() < 0.05


@pytest.mark.slow
def test_learner_repeats_moves_more_after_wins_than_after_losses():
    excess_rates = compute_excess_repeat_rates(agents.OpeningBook(CentralPolicy(), 0.6, -0.6, 0))
    assert excess_rates.win > 0.4 > 0 > excess_rates.loss


def test_previous_outcome_is_unknown_after_an_incomplete_game():
    trials = TRIALS.select("deep")
    first_move_rows = np.flatnonzero(count_stones(trials.boards) < 2)
    incomplete_trials = trials[np.arange(len(trials)) != first_move_rows[2]]
    previous_outcomes = analysis.encounters(incomplete_trials).groupby("game").after.first()
    assert previous_outcomes.index[previous_outcomes.isna()].tolist() == [0, 2]

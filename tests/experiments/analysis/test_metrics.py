import dataclasses

import numpy as np
import pandas as pd
import pytest

import agents
from agents import Cognitive, Random
from agents.cognitive import compute_heuristic_values, read_searches
from experiments import analysis
from experiments.analysis.positions import Positions, find_positions
from fourinarow_env import Board, InputError, use_threads
from fourinarow_env.rules import count_stones
from tests.agents import brute_force
from tests.experiments.analysis.helpers import FITS, PLAYERS, get_shared_study, load_study
from tests.helpers import generate_random_positions, get_drawn_game_moves, simulate_trials


def test_participant_metrics_distinguish_deep_from_shallow_search():
    metrics = analysis.participant_metrics(get_shared_study()).set_index("participant")
    deep = metrics.loc["deep"]
    shallow = metrics.loc["shallow"]
    assert shallow.tree_size == pytest.approx(0.98, abs=0.005)  # one iteration, except on a lapse
    assert shallow.planning_depth == 0
    assert shallow.search_effect == 0
    assert shallow.drop_rate == 0.4
    assert deep.drop_rate == 0.1
    assert 10 < deep.tree_size < 25 < deep.nodes
    assert deep.planning_depth > 0.5
    assert deep.search_effect > 0.1
    assert deep.heuristic_quality == shallow.heuristic_quality > 0.4


def test_player_metrics_accept_custom_positions_and_variants():
    boards = generate_random_positions(6)
    boards = boards[count_stones(boards) > 12][:30]
    positions = Positions(boards, np.tanh(compute_heuristic_values(Cognitive(), boards) / 20))
    metrics = analysis.player_metrics(agents.make("type_dropping", drop_four=0.6), positions, searches=30)
    assert metrics["heuristic_quality"] == pytest.approx(1)
    assert metrics["drop_rate"] == pytest.approx(0.3)


def test_scaled_heuristic_quality_follows_the_authors_formula():
    player = Cognitive(stop_probability=1, passive_scale=0.5, w_connected=2, w_three=7)
    boards = find_positions(None).boards[:100]
    positions = Positions(boards, np.tanh(0.1 * compute_heuristic_values(player, boards)))  # 0.8 / (7 + 0.5 * 2)
    metrics = analysis.player_metrics(player, positions, searches=1)
    assert metrics["scaled_heuristic_quality"] == pytest.approx(1, abs=1e-12)
    assert metrics["heuristic_quality"] < 0.999


@pytest.mark.parametrize("player", [Random(), Cognitive(w_three=0, w_connected=0)], ids=["no_heuristic", "zero_scale"])
def test_scaled_heuristic_quality_is_nan_where_undefined(player):
    assert np.isnan(analysis.player_metrics(player, searches=1)["scaled_heuristic_quality"])


def test_player_metrics_use_every_given_board():
    boards = np.array([Board.from_moves(get_drawn_game_moves()[:stone_count]) for stone_count in (0, 2, 12, 33)])
    player = Cognitive(stop_probability=0.1)
    metrics = analysis.player_metrics(player, Positions(boards, np.zeros(4)), searches=200)
    searches = read_searches(player, boards, samples=50)
    assert metrics["tree_size"] == pytest.approx(searches.iterations.mean())
    assert metrics["planning_depth"] == pytest.approx(searches.depths.mean())


def test_player_metrics_reject_empty_positions():
    with pytest.raises(InputError, match="at least 1 board"):
        analysis.player_metrics(Cognitive(), Positions(np.zeros((0, 2), np.int64), np.zeros(0)))


def test_move_metrics_identify_blunders_independently_of_thread_count():
    trials = simulate_trials(Random(), 150, names=tuple(PLAYERS))
    endgame_trials = trials[count_stones(trials.boards) >= 29][:60]
    fold_fits = FITS.merge(pd.DataFrame({"fold": range(1, 6)}), how="cross")
    tables = []
    for thread_count in (1, 2):
        with use_threads(thread_count):
            tables.append(analysis.move_metrics(load_study(fold_fits, endgame_trials, samples=20)))
    pd.testing.assert_frame_equal(*tables)
    for board, row in zip(endgame_trials.boards.tolist(), tables[0].itertuples(), strict=True):
        scores = brute_force.compute_move_scores(Board(*board))
        value_before = np.sign(max(scores.values()))
        value_after = np.sign(scores[row.move])
        assert row.true_value == value_before
        assert row.true_value_after == value_after
        assert row.blunder == (value_before > value_after)
    assert 0 < tables[0].blunder.mean() < 1


def test_metric_intervals_match_the_bounds_of_the_posterior():
    player = Cognitive(stop_probability=0.2, pruning_threshold=1)
    posterior = '{"stop_probability": [0.1, 0.4], "drop_rate": [0.1, 0.3]}'
    fits = pd.DataFrame([{"participant": "a", **vars(player), "posterior": posterior}])
    metrics = analysis.participant_metrics(load_study(fits, simulate_trials(player, 1))).iloc[0]
    for bound, stop_probability, drop_rate in (("low", 0.4, 0.1), ("high", 0.1, 0.3)):
        expected_metrics = analysis.player_metrics(dataclasses.replace(player, stop_probability=stop_probability))
        for name in ("tree_size", "planning_depth"):
            assert metrics[f"{name}_{bound}"] == pytest.approx(expected_metrics[name], rel=0.15)
        assert metrics[f"search_effect_{bound}"] == pytest.approx(expected_metrics["search_effect"], abs=0.025)
        assert metrics[f"drop_rate_{bound}"] == pytest.approx(drop_rate, abs=0.025)
    assert metrics.heuristic_quality_low == pytest.approx(metrics.heuristic_quality_high)

"""`search_probability` and the stage parameters, against players without them that receive the same seeds."""

import dataclasses

import numpy as np
import pytest
from scipy.stats import binomtest

import agents
from agents import Cognitive, Variant
from agents.cognitive import read_searches, trace
from experiments.analysis import player_metrics
from fourinarow_env import Board, InputError, make_seeds
from fourinarow_env.rules import count_stones
from tests.helpers import generate_random_positions

BOARDS = generate_random_positions(60)
SEEDS = make_seeds(0, len(BOARDS))
SEARCH = {"stop_probability": 0.05, "lapse_rate": 0}


@pytest.mark.parametrize(
    ("parameters", "no_tree_parameters"),
    [({}, {"stop_probability": 1}), ({"iterations": 9}, {"iterations": 1}), ({"depth": 2}, {"depth": 1})],
    ids=["geometric budget", "fixed iterations", "fixed depth"],
)
def test_each_move_is_that_of_full_search_or_of_no_tree(parameters, no_tree_parameters):
    searched_moves = Variant(**SEARCH, **parameters).sample(BOARDS, SEEDS)
    unsearched_moves = Variant(**{**SEARCH, **no_tree_parameters}).sample(BOARDS, SEEDS)

    def sample_moves(search_probability):
        return Variant(**SEARCH, **parameters, search_probability=search_probability).sample(BOARDS, SEEDS)

    moves = sample_moves(0.3)
    is_searched = (moves == searched_moves)[searched_moves != unsearched_moves]
    assert np.array_equal(sample_moves(1), searched_moves)
    assert np.array_equal(sample_moves(0), unsearched_moves)
    assert ((moves == searched_moves) | (moves == unsearched_moves)).all()
    assert len(is_searched) > 200
    assert binomtest(is_searched.sum(), len(is_searched), 0.3).pvalue > 0.001


def test_decision_to_search_is_independent_of_budget_and_of_lapses():
    boards = [Board()]  # no search of this size determines it, so each uses its whole budget
    policy = Variant(stop_probability=0.1, lapse_rate=0.2, search_probability=0.25)

    iteration_counts = read_searches(policy, boards, 20_000).iterations

    assert np.mean(iteration_counts == 0) == pytest.approx(0.2, abs=0.01)
    assert np.mean(iteration_counts > 1) == pytest.approx(0.8 * 0.25 * 0.9, abs=0.01)
    assert iteration_counts[iteration_counts > 1].mean() == pytest.approx(11, abs=0.6)


def test_metrics_average_over_searched_and_unsearched_moves():
    full_metrics = player_metrics(Cognitive(**SEARCH), searches=20_000)

    metrics = player_metrics(Variant(**SEARCH, search_probability=0.4), searches=20_000)

    assert metrics["tree_size"] == pytest.approx(0.4 * full_metrics["tree_size"] + 0.6, rel=0.05)
    assert metrics["planning_depth"] == pytest.approx(0.4 * full_metrics["planning_depth"], rel=0.05)
    assert metrics["search_effect"] == pytest.approx(0.4 * full_metrics["search_effect"], rel=0.05)


def test_drop_rate_metric_is_that_of_middle_game():
    policy = agents.make("intermittent_extended", drop_rate=0.3, stop_probability=0.5)
    assert player_metrics(policy, searches=1)["drop_rate"] == 0.3


def test_trace_of_unsearched_move_has_only_root_moves():
    result = trace(agents.make("intermittent", search_probability=0, lapse_rate=0), Board())
    assert result.iterations == 1
    assert {node.ply for node in result.tree} == {0, 1}


@pytest.mark.parametrize(
    ("attention_decay", "drop_rates"),
    [(0.25, (0.125, 0.375, 0.625)), (-0.75, (1, 0.375, 0))],
    ids=["inside", "clipped"],
)
def test_each_stage_plays_as_player_with_that_stages_parameters(attention_decay, drop_rates):
    middle_game = Variant(**SEARCH, drop_rate=0.375, w_edge=0.5, w_near_own=1, search_probability=0.5)
    opening = dataclasses.replace(middle_game, drop_rate=drop_rates[0], w_edge=-2, w_near_own=-3)
    late_game = dataclasses.replace(middle_game, drop_rate=drop_rates[2])
    policy = dataclasses.replace(middle_game, attention_decay=attention_decay, w_opening_edge=-2, w_opening_near_own=-3)
    stone_counts = count_stones(BOARDS)
    expected_moves = np.select(
        [stone_counts <= 3, stone_counts <= 9],
        [opening.sample(BOARDS, SEEDS), middle_game.sample(BOARDS, SEEDS)],
        late_game.sample(BOARDS, SEEDS),
    )

    assert np.array_equal(policy.sample(BOARDS, SEEDS), expected_moves)
    assert policy.matches(BOARDS, SEEDS, expected_moves).all()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"search_probability": 1.5}, "search_probability must be between 0 and 1"),
        ({"attention_decay": 0.1, "drop_three": 0.2}, "either attention_decay or drop_three"),
        ({"attention_decay": 0.1, "w_triangle": 1}, "either attention_decay or w_triangle"),
    ],
)
def test_invalid_parameters_are_rejected(parameters, message):
    with pytest.raises(InputError, match=message):
        Variant(**parameters)

import dataclasses

import numpy as np
import pytest

from agents import Cognitive, Random, Variant
from experiments import analysis
from experiments.analysis.positions import Positions, find_positions
from experiments.figures.players import plot_metrics_by_condition
from fourinarow_env import make_seeds
from tests.agents import reference_model
from tests.agents.cognitive.cases import BEST_FIRST_MODELS, generate_readout_boards
from tests.agents.kernel_rng import KernelRng
from tests.experiments.analysis.helpers import get_shared_study


def measure_search_effect(player, searches=2000):
    return analysis.player_metrics(player, searches=searches)["search_effect"]


@pytest.mark.parametrize(
    "player",
    [
        Cognitive(stop_probability=1, lapse_rate=0.3),
        Cognitive(pruning_threshold=0),
        Cognitive(lapse_rate=1),
        Variant(iterations=1),
        Variant(depth=1),
        Variant(stop_probability=1, tile_drop_rate=0.9),
    ],
    ids=["no_tree", "single_child", "always_lapses", "one_iteration", "one_ply", "tiles"],
)
def test_search_effect_is_zero_if_search_cannot_change_the_move(player):
    assert measure_search_effect(player) == 0


@pytest.mark.parametrize("player", [Cognitive(stop_probability=0.05), Variant(iterations=20), Variant(depth=2)])
def test_search_effect_is_positive_for_each_kind_of_budget(player):
    assert 0.1 < measure_search_effect(player) < 0.9


def test_search_effect_is_nan_without_a_search_model():
    assert np.isnan(measure_search_effect(Random()))


def test_search_effect_equals_reference_model_with_same_draws():
    model = BEST_FIRST_MODELS["main"]
    myopic_model = dataclasses.replace(model, stop_probability=1)
    boards = generate_readout_boards()
    is_changed = []
    for board, seed in zip(boards, make_seeds(4, len(boards)), strict=True):
        move, _ = reference_model.choose_move(model, board, KernelRng(model, seed))
        myopic_move, _ = reference_model.choose_move(myopic_model, board, KernelRng(myopic_model, seed))
        is_changed.append(move != myopic_move)
    metrics = analysis.player_metrics(model, Positions(boards, np.zeros(len(boards))), searches=1, seed=4)
    assert any(is_changed)
    assert metrics["search_effect"] == pytest.approx(np.mean(is_changed))


def test_search_effect_is_independent_of_sample_size():
    player = Cognitive(stop_probability=0.1)
    boards, values = find_positions(None)
    positions = Positions(boards[:50], values[:50])
    single_sample_effects = [
        analysis.player_metrics(player, positions, searches=50, seed=seed)["search_effect"] for seed in range(100)
    ]
    expected_effect = analysis.player_metrics(player, positions, searches=20_000, seed=100)["search_effect"]
    assert np.mean(single_sample_effects) == pytest.approx(expected_effect, abs=0.025)


def test_metrics_figure_has_a_search_effect_panel():
    figure = plot_metrics_by_condition(analysis.participant_metrics(get_shared_study()))
    assert "Search effect" in [axes.get_title() for axes in figure.axes]

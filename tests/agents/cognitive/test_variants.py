import numpy as np
import pytest

import agents
from agents import Cognitive, Feature, Variant
from agents.cognitive.features import make_triangle_feature
from fourinarow_env import Board, InputError, make_seeds, move_probabilities
from fourinarow_env.policies.protocols import is_symmetric
from tests.agents import reference_model
from tests.agents.cognitive.cases import generate_variant_boards
from tests.agents.kernel_rng import KernelRng
from tests.helpers import generate_random_positions

SHAPE_FEATURES = [
    make_triangle_feature(1.3),
    Feature("XX/Xo", -0.8, turned=True, drop_rate=0.5),
    Feature("X", 0.4),
    Feature("XXo/XX.", 2),
    Feature("oXXo", 1, empty=1),
]
SQUARE_BIASES = {
    "w_near_own": 1.1,
    "w_near_opponent": -0.9,
    "w_block": -3,
    "w_edge": 0.7,
    "w_early_center": -9,
    "w_early_corner": 14,
    "w_early_left": 11,
}
OVERRIDES = {
    "fractional iterations": {"iterations": 7.5},
    "depth": {"depth": 2.5, "pruning_threshold": 2},
    "depth and branching": {"depth": 4, "branching": 2.3, "opponent_scale": 0.6},
    "branching": {"branching": np.float64(2.5)},
    "more branches than moves": {"branching": 30},
    "stopping": {"stopping_threshold": 4},
    "tiles": {"tile_drop_rate": 0.3},
    "nearly all tiles": {"tile_drop_rate": 0.93},
    "tiles and stopping": {"tile_drop_rate": 0.8, "stopping_threshold": 5},
    "noise": {"noise_sd": 2.5},
    "orientations": {"vertical_scale": 0.4, "diagonal_scale": 2, "drop_vertical": 0.7, "drop_diagonal": 0},
    "types": {"drop_three": 0.6, "drop_connected": 0},
    "square biases": SQUARE_BIASES,
    "square biases and depth": {**SQUARE_BIASES, "depth": 2, "noise_sd": 0.5},
    "shapes": {"features": SHAPE_FEATURES, "opponent_scale": 2, "stop_probability": 0.2},
}


@pytest.mark.parametrize("overrides", OVERRIDES.values(), ids=OVERRIDES)
def test_search_equals_reference_model_with_same_draws(overrides):
    model = Variant(**{"stop_probability": 0.07, "lapse_rate": 0, "passive_scale": 0.7, "w_four": 5, **overrides})
    boards = generate_variant_boards()
    seeds = make_seeds(2, len(boards))
    moves = model.sample(boards, seeds)
    iteration_counts = model.count_iterations(boards, seeds)
    for board, seed, move, iteration_count in zip(boards, seeds, moves, iteration_counts, strict=True):
        expected_move, expected_count = reference_model.choose_move(model, board, KernelRng(model, seed))
        assert expected_move in (move, None)
        assert expected_count in (iteration_count, None)


@pytest.mark.parametrize("overrides", OVERRIDES.values(), ids=OVERRIDES)
def test_matches_agrees_with_sample(overrides):
    model = Variant(**{"stop_probability": 0.07, "pruning_threshold": 2, **overrides})
    boards = generate_random_positions(40)
    seeds = make_seeds(0, len(boards))
    target_moves = model.sample(boards, make_seeds(1, len(boards)))
    assert np.array_equal(model.matches(boards, seeds, target_moves), model.sample(boards, seeds) == target_moves)


def test_neutral_parameters_reproduce_main_model():
    boards = generate_random_positions(40)
    seeds = make_seeds(0, len(boards))
    model = Variant(noise_sd=1, tile_drop_rate=0, opponent_scale=1, w_triangle=0, stopping_threshold=1e9, drop_four=0.2)
    assert np.array_equal(model.sample(boards, seeds), Cognitive().sample(boards, seeds))


def test_zero_noise_breaks_ties_uniformly():
    probabilities = move_probabilities(Variant(noise_sd=0, stop_probability=1, lapse_rate=0), [Board()], 20_000)[0]
    assert probabilities[[13, 22]] == pytest.approx(0.5, abs=0.012)


def test_dropping_all_tiles_gives_uniform_moves():
    probabilities = move_probabilities(Variant(tile_drop_rate=1, stop_probability=0.3), [Board()], 50_000)
    assert probabilities == pytest.approx(1 / 36, abs=0.003)


def test_block_bias_causes_blocking_in_lost_position():
    board = Board.from_moves([11, 0, 12, 35, 13])

    def compute_block_probability(w_block):
        model = Variant(w_block=w_block, pruning_threshold=6, stop_probability=0.1, drop_rate=0, lapse_rate=0)
        return move_probabilities(model, [board])[0, [10, 14]].sum()

    assert compute_block_probability(w_block=0) < 0.8
    assert compute_block_probability(w_block=9) > 0.98


def test_asymmetric_features_make_policy_asymmetric():
    assert is_symmetric(Variant(branching=3, features=[Feature("XX/Xo", 1, turned=True)]))
    assert not is_symmetric(Variant(features=[Feature("XX/Xo", 1)]))
    assert not is_symmetric(agents.make("triangle"))
    assert not is_symmetric(agents.make("ppo"))


def test_left_bias_makes_policy_asymmetric():
    assert not is_symmetric(agents.make("extended"))
    assert is_symmetric(agents.make("extended", w_early_left=0))


@pytest.mark.parametrize(
    ("make_model", "message"),
    [
        (lambda: Variant(branching=0), "branching must be between 1 and 36"),
        (lambda: Variant(drop_rate=None), "drop_rate must be a number"),
        (lambda: Variant(depth=3, iterations=5), "either depth or iterations"),
        (lambda: Variant(drop_vertical=0.1, drop_four=0.1), "either drop_vertical or drop_four"),
        (lambda: Variant(features="XX"), "a list of agents.Feature"),
        (lambda: Variant(features=[make_triangle_feature(1)] * 5), "at most 1,024"),
        (lambda: agents.make("cognitive", branches=3), "unknown cognitive parameter 'branches'"),
        (lambda: agents.make("optimal_weights", w_three=3), "unknown optimal_weights parameter 'w_three'"),
    ],
)
def test_variant_rejects_invalid_parameters(make_model, message):
    with pytest.raises(InputError, match=message):
        make_model()

import random

import numpy as np
import pytest

import agents
from experiments.devtools.benchmarks.search import OpenSpielMcts
from experiments.evaluation import evaluate
from fourinarow_env import InputError, make_seeds, move_probabilities
from tests.agents.brute_force import compute_move_scores, sample_positions
from tests.agents.mcts.reference_uct import ReferenceUct
from tests.helpers import compute_homogeneity_p_value

# Boards with nine empty squares and no forced result within two plies.
QUIET_BOARDS = [
    board
    for board in sample_positions(agents.Random(), 3000, 9)
    if abs(max(compute_move_scores(board, 2).values())) < 90
]
# Those on which the moves have at least three distinct scores within five plies.
TACTICAL_BOARDS = [board for board in QUIET_BOARDS if len(set(compute_move_scores(board, 5).values())) > 2][:4]


@pytest.mark.parametrize(
    ("parameters", "sample_count"),
    [
        ({"simulations": 60}, 300),
        pytest.param({"simulations": 30, "playouts": "heuristic", "drop_rate": 0.1}, 50, marks=pytest.mark.slow),
    ],
)
def test_move_distribution_matches_reference_uct(parameters, sample_count):
    model = agents.Mcts(solve=False, **parameters)
    rng = random.Random(0)
    expected_counts = []
    for board in TACTICAL_BOARDS:
        moves = [ReferenceUct(model, rng).choose_move(board) for _ in range(sample_count)]
        expected_counts.append(np.bincount(moves, minlength=36))

    def compute_p_value(policy):
        counts = 20_000 * move_probabilities(policy, TACTICAL_BOARDS, 20_000)
        return compute_homogeneity_p_value(expected_counts, counts)

    assert len(TACTICAL_BOARDS) == 4
    assert compute_p_value(model) > 0.001
    # This control has half the simulations of the first case, and lacks the heuristic playouts of the second.
    assert compute_p_value(agents.Mcts(solve=False, simulations=30)) < 0.001


def test_large_budget_plays_optimally_and_stops_on_proof():
    boards = np.array(QUIET_BOARDS[:60])
    model = agents.Mcts(50_000)
    seeds = make_seeds(0, len(boards))
    move_values = agents.solve_moves(boards)
    best_values = np.nanmax(move_values, axis=1)
    np.testing.assert_array_equal(move_values[np.arange(len(boards)), model.sample(boards, seeds)], best_values)
    is_decisive = best_values != 0
    assert is_decisive.any()
    np.testing.assert_array_equal(model.count_iterations(boards, seeds) < 50_000, is_decisive)


def test_thesis_model_samples_geometric_budget_and_lapses():
    model = agents.make("mcts_random", stop_probability=0.1, lapse_rate=0.25)
    simulation_counts = model.count_iterations(np.zeros((20_000, 2), np.int64), make_seeds(0, 20_000))
    assert np.mean(simulation_counts == 0) == pytest.approx(0.25, abs=0.015)
    budgets = simulation_counts[simulation_counts > 0]
    assert budgets.mean() == pytest.approx(10, rel=0.05)
    assert budgets.std() == pytest.approx(90**0.5, rel=0.05)


def test_thesis_model_accepts_fixed_budget():
    model = agents.make("mcts_myopic", simulations=7, lapse_rate=0)
    assert model.count_iterations(np.array(TACTICAL_BOARDS[:1]), make_seeds(0, 1)) == 7


@pytest.mark.slow
def test_mcts_is_no_weaker_than_open_spiel():
    assert evaluate(agents.Mcts(100), OpenSpielMcts(100), 60, progress=False).low[0] > 0.45


@pytest.mark.parametrize(
    "parameters",
    [
        {"simulations": 0},
        {"simulations": 10**7},
        {"exploration": -1},
        {"playouts": "deep"},
        {"solve": "no"},
        {"w_three": 1},
        {"simulations": 5, "stop_probability": 0.1},
        {"stop_probability": 0},
    ],
)
def test_invalid_parameter_is_named_in_error(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        agents.make("mcts", **parameters)


@pytest.mark.parametrize("parameters", [{"playouts": "random"}, {"playouts": "heuristic"}, {"solve": True}])
def test_matches_equals_comparison_with_sampled_moves(parameters):
    """Low exploration gives one move a large lead, so that searches stop early."""
    policy = agents.Mcts(**{"solve": False, "stop_probability": 0.02, "exploration": 0.1, **parameters})
    boards = np.repeat(QUIET_BOARDS[:50], 20, axis=0)
    seeds = make_seeds(0, len(boards))
    target_moves = policy.sample(boards, make_seeds(1, len(boards)))

    expected = policy.sample(boards, seeds) == target_moves

    assert 0.1 < expected.mean() < 0.9
    assert np.array_equal(policy.matches(boards, seeds, target_moves), expected)

import numpy as np
import pytest

from agents import Cognitive
from agents.heuristic import noise
from fourinarow_env import Board, InputError, make_seeds, move_probabilities, play_games
from fourinarow_env.runtime.rng import hash_seed
from tests.agents import reference_model
from tests.agents.kernel_rng import KernelRng
from tests.helpers import generate_random_positions, get_drawn_game_moves

WINNING_SQUARE = 3
BOARD_WITH_WIN = Board.from_moves([0, 27, 1, 29, 2, 35])


def sample_model(rng):
    pruning_threshold = rng.choice([0.3, 2, 6, 1000])
    stop_probability = rng.choice([0.01, 0.03, 0.2])
    drop_rate = rng.uniform(0, 0.5)
    lapse_rate = 0
    passive_scale = rng.uniform(0.3, 2)
    weights = rng.normal([0.7, 1, 0.4, 3, 8], [0.5, 0.5, 0.5, 1.5, 8])
    return Cognitive(pruning_threshold, stop_probability, drop_rate, lapse_rate, passive_scale, *weights)


@pytest.mark.parametrize("part", [0, *(pytest.param(part, marks=pytest.mark.slow) for part in (1, 2, 3))])
def test_search_equals_reference_model_with_same_draws(part):
    rng = np.random.default_rng(0)
    games = play_games(Cognitive(), Cognitive(), 30)
    played_boards = rng.choice(games.positions()[games.moves >= 0], 120)
    random_boards = rng.choice(generate_random_positions(30), 60)
    endgame_boards = [Board.from_moves(get_drawn_game_moves()[:ply]) for ply in range(26, 36) for _ in range(6)]
    boards = np.concatenate([played_boards, random_boards, endgame_boards])
    cases = [(board, seed, sample_model(rng)) for board, seed in zip(boards, make_seeds(1, len(boards)), strict=True)]
    for board, seed, model in cases[part::4]:
        move = model.sample([board], [seed])[0]
        iteration_count = model.count_iterations([board], [seed])[0]
        # The kernel's float32 could order two nearly equal children differently, but does not with these seeds.
        assert (move, iteration_count) == reference_model.choose_move(model, board, KernelRng(model, seed))


@pytest.mark.parametrize("pruning_threshold", [0, 1, 5, np.inf])
def test_matches_agrees_with_sample(pruning_threshold):
    model = Cognitive(pruning_threshold=pruning_threshold, stop_probability=0.05)
    boards = generate_random_positions(150)
    seeds = make_seeds(0, len(boards))
    target_moves = model.sample(boards, make_seeds(1, len(boards)))
    assert np.array_equal(model.matches(boards, seeds, target_moves), model.sample(boards, seeds) == target_moves)


def test_search_exceeding_initial_workspace_uses_full_budget():
    model = Cognitive(stop_probability=1e-4, lapse_rate=0, drop_rate=1)
    seeds = make_seeds(0, 8)
    budgets = [noise.sample_budget(np.uint64(hash_seed(seed)), 1e-4) for seed in seeds]
    assert max(budgets) > 10_000
    assert model.count_iterations(np.zeros((8, 2), np.int64), seeds).tolist() == budgets


def compute_win_probability(model):
    return move_probabilities(model, [BOARD_WITH_WIN])[0, WINNING_SQUARE]


def test_winning_move_can_be_pruned():
    assert compute_win_probability(Cognitive(lapse_rate=0, drop_rate=0)) == 1
    assert compute_win_probability(Cognitive(lapse_rate=0, drop_rate=0, w_four=-50)) == 0


def test_single_iteration_plays_win_with_dropped_features_only_if_unpruned():
    parameters = {"stop_probability": 1, "lapse_rate": 0, "drop_rate": 1}
    assert compute_win_probability(Cognitive(**parameters, pruning_threshold=20_000)) == 1
    assert compute_win_probability(Cognitive(**parameters, pruning_threshold=0.1)) < 0.1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("drop_rate", 1.5),
        ("lapse_rate", -0.1),
        ("stop_probability", 0),
        ("pruning_threshold", -1),
        ("w_three", float("nan")),
        ("w_four", float("inf")),
        ("passive_scale", "1"),
    ],
)
def test_invalid_parameter_is_named_in_error(name, value):
    with pytest.raises(InputError, match=name):
        Cognitive(**{name: value})

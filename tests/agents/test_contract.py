"""The policy contract, checked for every registered agent and for a plain function."""

import dataclasses
import pickle

import numpy as np
import pytest

import agents
from fourinarow_env import ExactPolicy, InputError, Policy, as_policy, legal_mask, make_seeds, use_threads
from fourinarow_env.rules import count_legal_moves
from tests.helpers import compute_homogeneity_p_value, generate_random_positions

BOARDS = generate_random_positions(60)
BOARDS = BOARDS[~np.isin(count_legal_moves(BOARDS), range(29, 35))]  # these are too slow for `perfect`
SEEDS = make_seeds(0, len(BOARDS))
# `opt_rand` solves every legal move, which is too slow here. `test_controls.py` covers it.
AGENT_NAMES = [name for name in agents.names() if name != "opt_rand"]
FAST_PARAMETERS = {"alphazero": {"simulations": 8}}


def play_random_move(board, rng):
    return rng.choice(board.legal_moves)


@pytest.fixture(params=[*AGENT_NAMES, "function"], scope="module")
def policy(request):
    if request.param == "function":
        return as_policy(play_random_move)
    return agents.make(request.param, **FAST_PARAMETERS.get(request.param, {}))


def test_sample_returns_legal_moves(policy):
    moves = policy.sample(BOARDS, SEEDS)
    assert isinstance(policy, Policy)
    assert moves.dtype == np.int64
    assert legal_mask(BOARDS)[np.arange(len(BOARDS)), moves].all()


def test_move_depends_only_on_board_and_seed(policy):
    with use_threads(1):
        moves = policy.sample(BOARDS, SEEDS)
    with use_threads(3):
        assert np.array_equal(policy.sample(BOARDS[::-1], SEEDS[::-1]), moves[::-1])
    unbatched_moves = [policy.sample(BOARDS[[row]], SEEDS[[row]])[0] for row in range(50)]
    assert unbatched_moves == moves[:50].tolist()
    assert not np.array_equal(policy.sample(BOARDS, SEEDS + np.uint64(1)), moves)


def test_policy_is_frozen_and_picklable(policy):
    unpickled_policy = pickle.loads(pickle.dumps(policy))
    assert np.array_equal(unpickled_policy.sample(BOARDS, SEEDS), policy.sample(BOARDS, SEEDS))
    with pytest.raises(dataclasses.FrozenInstanceError):
        policy.new_attribute = 1


def test_empty_batch_returns_no_moves(policy):
    assert policy.sample(BOARDS[:0], SEEDS[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("boards", "seeds"),
    [
        pytest.param([[1, 1]], [0], id="overlapping_stones"),
        pytest.param([[0b1111, 0b111 << 9]], [0], id="terminal_board"),
        pytest.param([[-1, 0]], [0], id="negative_bitboard"),
        pytest.param([0, 0], [0], id="no_batch_axis"),
        pytest.param([[0.0, 0.0]], [0], id="float_bitboards"),
        pytest.param([[0, 0]], [], id="missing_seed"),
    ],
)
def test_invalid_batch_raises_input_error(policy, boards, seeds):
    with pytest.raises(InputError):
        policy.sample(np.array(boards), np.array(seeds, np.uint64))


@pytest.mark.parametrize("name", [name for name in AGENT_NAMES if isinstance(agents.make(name), ExactPolicy)])
def test_sample_frequencies_match_log_probs(name):
    policy = agents.make(name)
    boards = BOARDS[:20]
    sample_count = 5000
    move_counts = []
    for board in boards:
        moves = policy.sample(np.tile(board, (sample_count, 1)), make_seeds(1, sample_count))
        move_counts.append(np.bincount(moves, minlength=36))
    expected_counts = 1e9 * np.exp(policy.log_probs(boards))  # large enough to have negligible sampling error
    assert compute_homogeneity_p_value(move_counts, expected_counts) > 0.001

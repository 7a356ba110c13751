"""The network policy and its kernel, checked against a reference implementation."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import special

import agents
from agents.network.weights import Weights, compute_array_shapes
from fourinarow_env import Board, InputError, make_seeds
from fourinarow_env.rules import LINES
from tests.agents.network.helpers import BOARDS, make_random_arrays


def sum_stone_embeddings(weights, stones, square):
    """Sum `weights.stone_states` at `square`. `stones` is 1 for the mover, -1 for the opponent and 0 if empty."""
    if weights.stone_states is None:
        return 0
    embedding_sum = 0
    for stone_square in np.flatnonzero(stones):
        owner = int(stones[stone_square] < 0)
        offset = 9 * abs(stone_square // 9 - square // 9) + abs(stone_square % 9 - square % 9)
        embedding_sum = embedding_sum + weights.stone_states[owner, offset]
    return embedding_sum


def compute_reference_scores(weights, board):
    """Evaluate the definition in `weights.py` on `board`, node by node."""
    stones = board.to_array().ravel() * (1 if board.to_move == 0 else -1)
    live_lines = [tuple(line) for line in LINES if not {1, -1} <= set(stones[line])]
    line_states = {line: weights.line_states[3 + stones[list(line)].sum()].astype(float) for line in live_lines}

    def sum_line_states(square):
        return sum((state for line, state in line_states.items() if square in line), np.zeros(weights.channel_count))

    square_states = {}
    for square in board.legal_moves:
        state = weights.square_states[square] + sum_line_states(square) + sum_stone_embeddings(weights, stones, square)
        square_states[square] = np.maximum(0, state)
    for matrices, biases in zip(weights.message_weights, weights.biases, strict=True):
        for line in live_lines:
            message = sum(square_states[square] for square in line if square in square_states)
            line_states[line] = np.maximum(0, line_states[line] + message @ matrices[0] + biases[0])
        for square in board.legal_moves:
            message = sum_line_states(square)
            square_states[square] = np.maximum(0, square_states[square] + message @ matrices[1] + biases[1])
    return [square_states[square] @ weights.readout if square in square_states else -np.inf for square in range(36)]


@pytest.mark.parametrize(
    ("channel_count", "round_count", "has_stone_states"), [(1, 0, False), (5, 1, True), (32, 2, False), (40, 3, True)]
)
def test_kernel_matches_reference_implementation(channel_count, round_count, has_stone_states):
    weights = Weights.from_arrays(make_random_arrays(channel_count, round_count, has_stone_states=has_stone_states))
    boards = BOARDS[::-5]
    reference_scores = [compute_reference_scores(weights, Board(*board)) for board in boards.tolist()]
    expected = special.log_softmax(reference_scores, axis=1)
    np.testing.assert_allclose(agents.Network(weights).log_probs(boards), expected, rtol=1e-4, atol=1e-3)


def test_temperature_divides_logits():
    weights = Weights.from_arrays(make_random_arrays())
    expected = special.log_softmax(agents.Network(weights).log_probs(BOARDS) / 2, axis=1)
    np.testing.assert_allclose(agents.Network(weights, temperature=2).log_probs(BOARDS), expected, atol=1e-12)


@pytest.mark.parametrize(("readout_scale", "temperature"), [(2**18, 1), (1, 0)])
def test_large_scores_or_zero_temperature_select_argmax(readout_scale, temperature):
    arrays = make_random_arrays()
    base_log_probs = agents.Network(Weights.from_arrays(arrays)).log_probs(BOARDS)
    arrays["readout"] *= readout_scale
    policy = agents.Network(Weights.from_arrays(arrays), temperature=temperature)
    np.testing.assert_allclose(np.exp(policy.log_probs(BOARDS)).sum(axis=1), 1)
    moves = policy.sample(BOARDS, make_seeds(0, len(BOARDS)))
    assert np.array_equal(base_log_probs[np.arange(len(BOARDS)), moves], base_log_probs.max(axis=1))


def test_score_overflow_raises_input_error():
    arrays = {name: np.full(shape, 9e5) for name, shape in compute_array_shapes(8, 8).items()}
    with pytest.raises(InputError, match="not a finite number"):
        agents.Network(Weights.from_arrays(arrays)).log_probs(BOARDS)


def test_packaged_networks_do_not_import_torch():
    script = """
import sys
import agents
from fourinarow_env import Board, choose_move

move = choose_move(agents.make("ppo", temperature=0), Board.from_moves([9, 2, 10, 35, 11, 27]))
agents.make("human_net")
print(move, "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["12", "False"]


def test_packaged_ppo_matches_log_probs_recorded_from_torch():
    log_probs = agents.make("ppo").log_probs(np.array([Board.from_moves([13, 22, 12])]))
    expected = [-68.322, -3.6477e-05, -10.219, -19.217]
    np.testing.assert_allclose(log_probs[0, [0, 11, 14, 21]], expected, rtol=1e-4, atol=1e-6)

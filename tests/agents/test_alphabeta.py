import numpy as np
import pytest

import agents
from fourinarow_env import Board, InputError, make_seeds, move_probabilities
from tests.agents import reference_model
from tests.helpers import generate_random_positions, get_drawn_game_moves

RANDOM_BOARDS = [Board(*board) for board in generate_random_positions(30).tolist()]
ENDGAME_BOARDS = [Board.from_moves(get_drawn_game_moves()[:ply]) for ply in range(28, 36)]


def compute_minimax_value(board, depth, model, features):
    """Return the value of `board` to the player to move, by minimax to `depth` without cutoffs."""
    if board.is_over:
        return 0 if board.winner is None else -1e6 - depth
    if depth == 0:
        return reference_model.compute_heuristic(reference_model.make_root(board), model, features)
    return max(compute_move_values(board, depth, model, features).values())


def compute_move_values(board, depth, model, features):
    return {
        square: -compute_minimax_value(board.play(square), depth - 1, model, features) for square in board.legal_moves
    }


@pytest.mark.parametrize(
    ("depth", "max_empty_count", "board_count"), [(1, 36, 60), (2, 30, 12), (3, 13, 12), (4, 9, 10), (7, 6, 6)]
)
def test_alphabeta_plays_minimax_move(depth, max_empty_count, board_count):
    model = agents.make("alphabeta", depth=depth, passive_scale=0.6, w_unconnected=0.8)
    features = reference_model.make_line_features(model)
    eligible_boards = [board for board in RANDOM_BOARDS + ENDGAME_BOARDS if len(board.legal_moves) <= max_empty_count]
    rows = np.random.default_rng(0).permutation(len(eligible_boards))[:board_count]
    boards = [eligible_boards[row] for row in rows]
    moves = model.sample(np.array(boards), make_seeds(0, len(boards)))
    for board, move in zip(boards, moves.tolist(), strict=True):
        values = compute_move_values(board, depth, model, features)
        assert values[move] == pytest.approx(max(values.values()), abs=2e-3)


@pytest.mark.parametrize("agent_name", ["greedy", "alphabeta"])
def test_opening_distribution_is_invariant_under_rotation(agent_name):
    probabilities = move_probabilities(agents.make(agent_name), [Board()], 2000).reshape(4, 9)
    np.testing.assert_allclose(probabilities, probabilities[::-1, ::-1], atol=0.06)


@pytest.mark.parametrize("depth", [0, 11, 2.5, True])
def test_alphabeta_rejects_invalid_depth(depth):
    with pytest.raises(InputError, match="depth"):
        agents.make("alphabeta", depth=depth)

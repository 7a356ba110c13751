"""The perfect policy and its opening book."""

import numpy as np
import pytest

import agents
from agents.solver.perfect import load_packaged_book
from experiments.devtools.assets.book import build_book
from fourinarow_env import Board, choose_move, make_seeds, play_games
from fourinarow_env.rules.symmetry import canonicalise_boards
from tests.agents.brute_force import compute_move_scores
from tests.agents.solver.boards import EARLY_BOARDS, LATE_BOARDS, MIDDLE_BOARDS


@pytest.mark.slow
def test_perfect_plays_shortest_win_and_longest_defence():
    observed_scores = set()
    for boards, horizon in ((LATE_BOARDS, 36), (MIDDLE_BOARDS, 5)):
        moves = agents.Perfect().sample(np.array(boards), make_seeds(0, len(boards)))
        for board, move in zip(boards, moves, strict=True):
            scores = compute_move_scores(board, horizon)
            assert scores[move] == max(scores.values())
            observed_scores.add(scores[move])
    assert observed_scores >= {99, 97, 95, 0, -98, -96}


def test_perfect_preserves_board_value():
    moves = agents.Perfect().sample(EARLY_BOARDS, make_seeds(0, len(EARLY_BOARDS)))
    move_values = agents.solve_moves(EARLY_BOARDS)[np.arange(len(EARLY_BOARDS)), moves]
    np.testing.assert_array_equal(move_values, agents.solve(EARLY_BOARDS))


@pytest.mark.parametrize("opponent", ["random", "ladder_30", "ppo", "perfect"])
def test_perfect_always_wins_as_black(opponent):
    games = play_games(agents.Perfect(), agents.make(opponent), 20)
    assert not games.winners.any()  # Black is 0


def test_perfect_plays_legal_move_with_minimum_node_limit():
    board = Board(*EARLY_BOARDS[0].tolist())
    assert choose_move(agents.Perfect(max_nodes=1), board) in board.legal_moves


def test_perfect_finds_only_win_on_expensive_board_outside_book():
    board = Board.from_moves([23, 22, 27, 17])
    assert np.isnan(agents.solve([board], max_nodes=100_000))
    move = choose_move(agents.Perfect(), board)
    assert agents.solve([board.play(move)]) == -1


def test_perfect_blocks_one_of_two_threats():
    assert choose_move(agents.Perfect(), Board.from_moves([10, 0, 11, 8, 12])) in (9, 13)


def test_packaged_book_contains_only_canonical_boards():
    boards = list(load_packaged_book())
    assert np.array_equal(canonicalise_boards(np.array(boards)), boards)


def test_deepest_packaged_book_moves_preserve_value():
    book = load_packaged_book()
    boards = sorted(book, key=lambda board: len(board.legal_moves))[:6]
    next_boards = [board.play(book[board]) for board in boards]
    np.testing.assert_array_equal(-agents.solve(next_boards), agents.solve(boards))


def test_built_book_covers_every_expensive_reply():
    is_expensive = np.isnan(agents.solve(EARLY_BOARDS, max_nodes=1000))
    start_board = Board(*EARLY_BOARDS[is_expensive][0].tolist())
    book = build_book(start_board, plies=1, node_threshold=100, progress=False)

    next_boards = [board.play(move) for board, move in book.items()]
    replies = np.array([board.play(square) for board in next_boards for square in board.legal_moves])
    canonical_replies = [Board(*board) for board in canonicalise_boards(replies).tolist()]
    expensive_replies = {
        board for board in canonical_replies if not board.is_over and np.isnan(agents.solve([board], max_nodes=300))
    }
    assert expensive_replies
    assert expensive_replies <= set(book)
    np.testing.assert_array_equal(-agents.solve(next_boards), agents.solve(list(book)))

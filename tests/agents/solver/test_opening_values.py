"""The packaged table of opening values."""

import numpy as np

import agents
from agents.solver.opening_values import MAX_OPENING_STONE_COUNT, load_opening_values
from agents.solver.search import Solver
from experiments.devtools.assets.book import list_canonical_boards
from experiments.devtools.assets.opening_values import build_opening_values
from fourinarow_env import Board
from fourinarow_env.rules import count_stones

BOARDS = np.array(list(load_opening_values()))


def test_table_contains_every_canonical_opening_board():
    assert list(load_opening_values()) == list_canonical_boards(Board(), MAX_OPENING_STONE_COUNT)


def test_table_values_satisfy_minimax_recursion():
    boards = BOARDS[count_stones(BOARDS) < MAX_OPENING_STONE_COUNT]
    np.testing.assert_array_equal(agents.solve(boards), np.nanmax(agents.solve_moves(boards), axis=1))


def test_sampled_entries_match_search():
    table = load_opening_values()
    boards = [Board(*board) for board in np.random.default_rng(0).choice(BOARDS, 12).tolist()]
    assert {table[board].value for board in boards} == {-1, 0, 1}
    for board in boards:
        assert build_opening_values(board, plies=0, progress=False) == {board: table[board]}


def test_lookup_respects_node_budget_as_search_does():
    board, (value, node_count) = min(load_opening_values().items(), key=lambda item: item[1].node_count)
    for max_nodes, expected in ((node_count, value), (node_count - 1, np.nan)):
        actual = [*agents.solve([board], max_nodes), Solver(*board, max_nodes).solve().value]
        np.testing.assert_array_equal(actual, [expected, expected])

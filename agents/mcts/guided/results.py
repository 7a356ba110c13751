"""The read-outs of finished searches."""

import math
from typing import NamedTuple, Self

import numpy as np

from agents.mcts import tree
from agents.mcts.guided import root as gumbel
from agents.mcts.guided.root import Root
from agents.mcts.guided.search import fill_softmax
from agents.mcts.tree import NO_CHILD, ROOT_INDEX, Node
from fourinarow_env.rules import SQUARE_COUNT, is_legal
from fourinarow_env.runtime.array_types import Bools, Floats, Ints, Records, Squares
from fourinarow_env.runtime.jit import inlined, kernel


class SearchResult(NamedTuple):
    """What the searches of N boards found. Values are from -1 to 1, for the player to move.

    Attributes:
        moves: `[N]` chosen squares.
        visit_counts: `[N, 36]` simulations that began with each move. A proof ends a search before its budget.
        move_values: `[N, 36]` proved or mean value of each move, and NaN for one that has neither or is illegal.
        probabilities: `[N, 36]` prior as improved by those values, which is the target of training.
        values: `[N]` mean value of the moves under those probabilities.
        is_proved: `[N]` whether the search proved a win or a loss.
        depths: `[N]` number of plies in the tree along the chosen move and then the most visited moves.
    """

    moves: Squares
    visit_counts: Ints
    move_values: Floats
    probabilities: Floats
    values: Floats
    is_proved: Bools
    depths: Ints

    @classmethod
    def allocate(cls, board_count: int) -> Self:
        """Create uninitialised arrays for `board_count` boards."""
        return cls(
            moves=np.empty(board_count, np.int64),
            visit_counts=np.empty((board_count, SQUARE_COUNT), np.int64),
            move_values=np.empty((board_count, SQUARE_COUNT)),
            probabilities=np.empty((board_count, SQUARE_COUNT)),
            values=np.empty(board_count),
            is_proved=np.empty(board_count, np.bool_),
            depths=np.empty(board_count, np.int64),
        )


@kernel
def fill_results(searches: Records, nodes: Records, priors: Floats, result: SearchResult, start: int) -> None:
    """Summarise N finished searches.

    Args:
        searches: `[N]` `Search` records.
        nodes: `[N, capacity]` `Node` records.
        priors: `[N, capacity, 36]` move probabilities of each node.
        result: Output buffers.
        start: The row of `result` for the first search.
    """
    for index in range(len(searches)):
        row = start + index
        root: Root = searches[index].root
        node: Node = nodes[index, ROOT_INDEX]
        board = searches[index].board
        gumbel.improve_logits(root, node, priors[index, ROOT_INDEX])
        result.moves[row] = gumbel.choose_final_move(root, node)
        result.is_proved[row] = tree.is_proved(node)
        result.depths[row] = _measure_depth(nodes[index], result.moves[row])
        acceptable_moves = node.winning_moves or node.unrefuted_moves or 1 << result.moves[row]
        fill_softmax(acceptable_moves, root.improved_logits, result.probabilities[row])

        default_score = gumbel.estimate_default_score(root, node, priors[index, ROOT_INDEX])
        score = 0.0
        for square in range(SQUARE_COUNT):
            score += result.probabilities[row, square] * gumbel.get_move_score(node, square, default_score)
            move_value = 2 * gumbel.get_move_score(node, square, math.nan) - 1
            result.move_values[row, square] = move_value if is_legal(board[0], board[1], square) else math.nan
            result.visit_counts[row, square] = node.visit_counts[square]
        result.values[row] = min(2 * score - 1, 1.0)


@inlined
def _measure_depth(nodes: Records, square: int) -> int:
    """Count the plies along the move `square` at the root of `nodes`, and then along the most visited moves."""
    depth = 1
    node_index = nodes[ROOT_INDEX].child_indices[square]
    while node_index != NO_CHILD and nodes[node_index].total_visits:
        node: Node = nodes[node_index]
        depth += 1
        node_index = node.child_indices[tree.choose_final_move(node, np.uint64(0))]
    return depth

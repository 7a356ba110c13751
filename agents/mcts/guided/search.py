"""A batch of searches. Each runs until it needs a position evaluated, so that the evaluator receives a batch.

The searches are independent: a tree has at most one pending position, and therefore needs no virtual losses.
"""

import math
from typing import Annotated

import numpy as np

from agents.mcts import tree
from agents.mcts.guided import root as gumbel
from agents.mcts.guided.root import Root
from agents.mcts.playouts import DRAW_SCORE
from agents.mcts.tree import NO_CHILD, ROOT_INDEX, Node
from fourinarow_env import rules
from fourinarow_env.rules.bitboards import count_bits, find_lowest_bit
from fourinarow_env.runtime.array_types import Boards, Floats, Ints, Records, Seeds
from fourinarow_env.runtime.jit import inlined, kernel
from fourinarow_env.runtime.records import make_record_dtype
from fourinarow_env.runtime.rng import hash_seed

INVALID_EVALUATION = -1

_NODES_PER_SIMULATION = 2  # on average at most, because forced positions add nodes without being evaluated
_EXPLORATION = 0.8  # the coefficient of PUCT, for scores from 0 to 1
_UNVISITED_PENALTY = 0.1  # an unvisited move is assumed to score this much less than its position


class Search:
    """The state of one search, apart from its tree."""

    root: Root
    board: Annotated[Ints, np.int64, 2]
    node_count: Annotated[int, np.int64]
    leaf_index: Annotated[int, np.int64]  # the node that awaits evaluation


SEARCH_DTYPE = make_record_dtype(Search)


def get_node_capacity(budget: int) -> int:
    """Return an upper bound on the size of a tree after `budget` simulations."""
    return _NODES_PER_SIMULATION * budget + 1


@kernel
def start_searches(boards: Boards, seeds: Seeds, noise_scale: float, searches: Records, nodes: Records) -> None:
    """Initialise N searches, whose roots then await evaluation.

    Args:
        boards: `[N, 2]` bitboards.
        seeds: `[N]` seeds.
        noise_scale: The scale of the Gumbel noise at each root.
        searches: `[N]` output `Search` records.
        nodes: `[N, capacity]` `Node` records for the trees.
    """
    for row in range(len(boards)):
        search: Search = searches[row]
        search.board[0] = boards[row, 0]
        search.board[1] = boards[row, 1]
        search.node_count = 1
        search.leaf_index = ROOT_INDEX
        gumbel.initialise_root(search.root, hash_seed(seeds[row]), noise_scale)
        colour = rules.get_colour_to_move(boards[row, 0], boards[row, 1])
        tree.initialise_node(nodes[row, ROOT_INDEX], boards[row, colour], boards[row, colour ^ 1], solve=True)


@kernel
def advance_searches(
    searches: Records,
    nodes: Records,
    priors: Floats,
    budget: int,
    rows: Ints,
    leaf_boards: Boards,
    logits: Floats,
    values: Floats,
) -> int:
    """Apply the evaluations of P pending positions, and run each of their searches until it needs another.

    Args:
        searches: `[N]` `Search` records.
        nodes: `[N, capacity]` `Node` records.
        priors: `[N, capacity, 36]` move probabilities of each node.
        budget: The number of simulations in a search.
        rows: The search of each pending position, in its first P entries. Overwritten for the new positions.
        leaf_boards: `[N, 2]` output buffer for the new pending positions.
        logits: `[P, 36]` evaluations of the moves.
        values: `[P]` evaluations of the positions, from -1 to 1.

    Returns:
        The number of new pending positions, or INVALID_EVALUATION if a number is out of range.
    """
    pending_count = 0
    for index in range(len(values)):
        row = rows[index]
        search: Search = searches[row]
        leaf: Node = nodes[row, search.leaf_index]
        is_finite = fill_softmax(leaf.unrefuted_moves, logits[index], priors[row, search.leaf_index])
        if not is_finite or not abs(values[index]) <= 1:
            return INVALID_EVALUATION
        score = (1 + values[index]) / 2
        if search.leaf_index == ROOT_INDEX:
            search.root.score = score
            for square in range(rules.SQUARE_COUNT):
                search.root.logits[square] = logits[index, square]
        else:
            tree.backpropagate_score(nodes[row], leaf.parent_index, leaf.square, 1 - score)

        root_node: Node = nodes[row, ROOT_INDEX]
        while root_node.total_visits < budget and not tree.is_proved(root_node):
            if _run_simulation(search, nodes[row], priors[row], budget, leaf_boards[pending_count]):
                rows[pending_count] = row
                pending_count += 1
                break
    return pending_count


@inlined
def _run_simulation(search: Search, nodes: Records, priors: Floats, budget: int, board: Ints) -> bool:
    """Descend to a new position, and return whether it needs evaluation. If so, it is left in `[2]` `board`."""
    board[0] = search.board[0]
    board[1] = search.board[1]
    node_index = ROOT_INDEX
    square = gumbel.select_move(search.root, nodes[ROOT_INDEX], priors[ROOT_INDEX], budget)
    while True:
        node: Node = nodes[node_index]
        node.untried_moves &= ~(1 << square)
        # A node with a winning move is proved and never entered, so only a draw can end the game here.
        if rules.apply_move(board, square) == rules.DRAWN:
            tree.backpropagate_score(nodes, node_index, square, DRAW_SCORE)
            return False
        if node.child_indices[square] == NO_CHILD:
            child: Node = nodes[search.node_count]
            tree.link_child(nodes, node_index, square, search.node_count)
            search.leaf_index = search.node_count
            search.node_count += 1
            is_forced = _initialise_child(child, board)
            if tree.is_proved(child):
                tree.propagate_proof(child, node)
                tree.backpropagate_score(nodes, node_index, square, 0.0 if child.winning_moves else 1.0)
                return False
            # The position after a forced move has the same value, and is easier to evaluate.
            if not is_forced or search.node_count > _NODES_PER_SIMULATION * (nodes[ROOT_INDEX].total_visits + 1):
                return True
        node_index = node.child_indices[square]
        square = _select_move(nodes[node_index], priors[node_index], 1 - node.mean_scores[square])


@inlined
def _initialise_child(child: Node, board: Ints) -> bool:
    """Reset `child` for `[2]` `board`, and return whether it has only one move that does not lose immediately."""
    colour = rules.get_colour_to_move(board[0], board[1])
    tree.initialise_node(child, board[colour], board[colour ^ 1], solve=True)
    if count_bits(rules.find_winning_squares(board[colour ^ 1], board[colour])) > 1:
        child.unrefuted_moves = child.winning_moves  # a double threat cannot be blocked
    return count_bits(child.unrefuted_moves) == 1


@inlined
def _select_move(node: Node, priors: Floats, node_score: float) -> int:
    """Return the unrefuted move of highest PUCT bound at `node`, whose mean score is `node_score`."""
    moves = node.unrefuted_moves
    best_square = find_lowest_bit(moves)
    if count_bits(moves) == 1:  # a forced position may have no priors
        return best_square
    scale = _EXPLORATION * math.sqrt(node.total_visits + 1)
    best_bound = -math.inf
    while moves:
        square = find_lowest_bit(moves)
        visit_count = node.visit_counts[square]
        score = node.mean_scores[square] if visit_count else node_score - _UNVISITED_PENALTY
        bound = score + scale * priors[square] / (1 + visit_count)
        if bound > best_bound:
            best_square = square
            best_bound = bound
        moves &= moves - 1
    return best_square


@inlined
def fill_softmax(moves: int, logits: Floats, probabilities: Floats) -> bool:
    """Write the softmax of `logits` over the bitboard `moves` to `probabilities`. Return False if one is not finite."""
    max_logit = -math.inf
    for square in range(rules.SQUARE_COUNT):
        if moves >> square & 1:
            if not math.isfinite(logits[square]):
                return False
            max_logit = max(max_logit, logits[square])
    total = 0.0
    for square in range(rules.SQUARE_COUNT):
        probabilities[square] = math.exp(np.float32(logits[square] - max_logit)) if moves >> square & 1 else 0
        total += probabilities[square]
    for square in range(rules.SQUARE_COUNT):
        probabilities[square] /= total
    return True

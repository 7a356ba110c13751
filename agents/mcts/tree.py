"""The tree of both kinds of search, with its statistics and proofs.

A node stores the statistics of all its moves in arrays, so that selection is vectorised.
"""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from agents.heuristic.candidates import find_best_below, get_square, pack_candidates
from agents.heuristic.evaluation import ILLEGAL_GAIN, ROW_LENGTH
from agents.heuristic.noise import generate_words
from fourinarow_env import rules
from fourinarow_env.rules.bitboards import sample_square
from fourinarow_env.runtime.array_types import Float32s, Records
from fourinarow_env.runtime.jit import inlined
from fourinarow_env.runtime.records import make_record_dtype
from fourinarow_env.runtime.simd import LANE_COUNT, iota, load, reinterpret, store

MAX_SIMULATIONS = 1_000_000  # each may store a node of 0.8 kB
ROOT_INDEX = 0
NO_CHILD = ROOT_INDEX  # the root is never a child

# Randomising this many low bits of a confidence bound changes it by under 0.02%, and prevents ties from always being
# resolved in favour of the highest square.
_TIE_BREAK_BITS = 11


class Node:
    """A position in the tree. Arrays are indexed by square, and scores are those of the player to move."""

    mean_scores: Annotated[Float32s, np.float32, ROW_LENGTH]  # ILLEGAL_GAIN for an untried or refuted move
    uncertainties: Annotated[Float32s, np.float32, ROW_LENGTH]  # 1 / sqrt(visit count)
    visit_counts: Annotated[NDArray[np.int32], np.int32, rules.SQUARE_COUNT]
    score_sums: Annotated[Float32s, np.float32, rules.SQUARE_COUNT]
    child_indices: Annotated[NDArray[np.int32], np.int32, rules.SQUARE_COUNT]
    untried_moves: Annotated[int, np.int64]  # a bitboard
    unrefuted_moves: Annotated[int, np.int64]  # a bitboard of the moves not proved to lose
    winning_moves: Annotated[int, np.int64]  # a bitboard of the moves proved to win
    total_visits: Annotated[int, np.int32]
    parent_index: Annotated[int, np.int32]
    square: Annotated[int, np.uint8]  # the move from the parent


NODE_DTYPE = make_record_dtype(Node)


@inlined
def initialise_node(node: Node, mover_stones: int, opponent_stones: int, solve: bool) -> None:
    """Reset `node` for the board `mover_stones`, `opponent_stones`. With `solve`, detect wins and forced blocks."""
    for square in range(ROW_LENGTH):
        node.mean_scores[square] = ILLEGAL_GAIN
        node.uncertainties[square] = 0
    for square in range(rules.SQUARE_COUNT):
        node.visit_counts[square] = 0
        node.score_sums[square] = 0
        node.child_indices[square] = NO_CHILD
    moves = rules.get_empty_squares(mover_stones, opponent_stones)
    node.winning_moves = 0
    node.total_visits = 0
    if solve:
        node.winning_moves = rules.find_winning_squares(mover_stones, opponent_stones)
        # Under a threat, any move except a block loses immediately.
        moves = rules.find_winning_squares(opponent_stones, mover_stones) or moves
    node.untried_moves = moves
    node.unrefuted_moves = moves


@inlined
def link_child(nodes: Records, parent_index: int, square: int, child_index: int) -> None:
    """Make `nodes[child_index]` the result of the move `square` at `nodes[parent_index]`."""
    nodes[parent_index].child_indices[square] = child_index
    nodes[child_index].parent_index = parent_index
    nodes[child_index].square = square


@inlined
def is_proved(node: Node) -> bool:
    """Return whether `node` is proved won or lost."""
    return node.winning_moves != 0 or node.unrefuted_moves == 0


@inlined
def select_move(node: Node, exploration: float, key: np.uint64, candidates: Float32s) -> int:
    """Select a random untried move, or if there is none, the move of highest upper confidence bound.

    Args:
        node: The node. The selected move is removed from its `untried_moves`.
        exploration: The coefficient of the exploration term.
        key: Generator key for the random choice and for breaking ties.
        candidates: `[ROW_LENGTH]` scratch buffer.

    Returns:
        The square.
    """
    if node.untried_moves:
        square = sample_square(node.untried_moves, key)
        node.untried_moves &= ~(1 << square)
        return square
    scale = np.float32(exploration * math.sqrt(math.log(node.total_visits)))
    for start in range(0, ROW_LENGTH, LANE_COUNT):
        bounds = load(node.mean_scores, start) + load(node.uncertainties, start) * scale
        squares = iota(start)
        tie_break_noise = generate_words(key, squares) >> (32 - _TIE_BREAK_BITS)
        perturbed_bounds = reinterpret(reinterpret(bounds) ^ tie_break_noise)
        store(candidates, start, pack_candidates(perturbed_bounds, squares))
    return get_square(find_best_below(candidates, np.inf, ROW_LENGTH))


@inlined
def backpropagate_score(nodes: Records, node_index: int, square: int, score: float) -> None:
    """Record `score` for the move `square` at `nodes[node_index]`, and propagate it and any proof to the root."""
    while True:
        node: Node = nodes[node_index]
        _record_score(node, square, score)
        if node_index == ROOT_INDEX:
            return
        propagate_proof(node, nodes[node.parent_index])
        node_index = node.parent_index
        square = node.square
        score = 1 - score


@inlined
def _record_score(node: Node, square: int, score: float) -> None:
    """Add a visit with `score` to the statistics of the move `square` at `node`."""
    node.total_visits += 1
    node.visit_counts[square] += 1
    node.score_sums[square] += score
    if node.unrefuted_moves >> square & 1:
        node.mean_scores[square] = node.score_sums[square] / node.visit_counts[square]
        node.uncertainties[square] = 1 / math.sqrt(node.visit_counts[square])


@inlined
def propagate_proof(node: Node, parent: Node) -> None:
    """If `node` is proved won or lost, mark the move to it as refuted or winning in `parent`."""
    if node.winning_moves:
        parent.unrefuted_moves &= ~(1 << node.square)
        parent.mean_scores[node.square] = ILLEGAL_GAIN
        parent.uncertainties[node.square] = 0
    elif not node.unrefuted_moves:
        parent.winning_moves |= 1 << node.square


@inlined
def is_match_decided(root: Node, square: int, remaining_visits: int) -> bool:
    """Return whether `square` leads or trails the most visited other move at `root` by more than `remaining_visits`."""
    if remaining_visits >= root.total_visits:
        return False
    rival_visits = 0
    for other_square in range(rules.SQUARE_COUNT):
        rival_visits = max(rival_visits, root.visit_counts[other_square] * (other_square != square))
    return abs(root.visit_counts[square] - rival_visits) > remaining_visits


@inlined
def choose_final_move(root: Node, random_bits: np.uint64) -> int:
    """Return a proved win at `root`, or else its most visited unrefuted move. Score, then `random_bits`, break ties."""
    if root.winning_moves:
        return sample_square(root.winning_moves, random_bits)
    max_sort_key = -1
    best_squares = 0
    for square in range(rules.SQUARE_COUNT):
        sort_key = root.visit_counts[square] << 32 | int(2 * root.score_sums[square])
        if sort_key >= max_sort_key and (root.unrefuted_moves >> square & 1 or not root.unrefuted_moves):
            if sort_key > max_sort_key:
                max_sort_key = sort_key
                best_squares = 0
            best_squares |= 1 << square
    return sample_square(best_squares, random_bits)

"""Gumbel selection at the root (Danihelka et al., 2022), which improves on the prior even with a few simulations.

The moves with the highest noisy logits are considered, and share the visits equally. Sequential halving then discards
the worse half after each phase. A refuted move is replaced by the best one that is not being considered.
"""

import math
from typing import Annotated

import numpy as np

from agents.mcts import tree
from agents.mcts.playouts import WIN_SCORE
from agents.mcts.tree import Node
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.rules.bitboards import count_bits, find_lowest_bit
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.jit import inlined
from fourinarow_env.runtime.rng import generate_bits, to_unit_interval

_MAX_PHASE_COUNT = 4  # so at most 16 moves are considered
_MIN_VISITS_PER_MOVE = 4  # on average, over the moves that are considered initially
# A score is worth `(_VISIT_OFFSET + the highest visit count) * _SCORE_SCALE` logits.
_VISIT_OFFSET = 50
_SCORE_SCALE = 0.3


class Root:
    """The state of the selection. Arrays are indexed by square."""

    logits: Annotated[Floats, np.float64, SQUARE_COUNT]  # from the evaluator
    score: Annotated[float, np.float64]  # from the evaluator
    noise: Annotated[Floats, np.float64, SQUARE_COUNT]  # Gumbel variates
    improved_logits: Annotated[Floats, np.float64, SQUARE_COUNT]
    considered_moves: Annotated[int, np.int64]  # a bitboard


@inlined
def initialise_root(root: Root, key: np.uint64, noise_scale: float) -> None:
    """Sample the noise of `root` from the generator `key`, and multiply it by `noise_scale`."""
    root.considered_moves = 0
    for square in range(SQUARE_COUNT):
        root.noise[square] = -noise_scale * math.log(-math.log(to_unit_interval(generate_bits(key, square))))


@inlined
def select_move(root: Root, node: Node, priors: Floats, budget: int) -> int:
    """Return the least visited of the considered moves at the unproved `node`, in a search of `budget` simulations."""
    phase_count = min(max(int(math.log2(budget / _MIN_VISITS_PER_MOVE)), 1), _MAX_PHASE_COUNT)
    remaining_phase_count = phase_count - node.total_visits * phase_count // budget
    move_count = min(1 << remaining_phase_count, count_bits(node.unrefuted_moves))
    root.considered_moves &= node.unrefuted_moves
    if count_bits(root.considered_moves) != move_count:
        improve_logits(root, node, priors)
    while count_bits(root.considered_moves) > move_count:
        root.considered_moves ^= 1 << _find_extreme_move(root, root.considered_moves, -1)
    while count_bits(root.considered_moves) < move_count:
        root.considered_moves |= 1 << _find_extreme_move(root, node.unrefuted_moves & ~root.considered_moves, 1)

    selected_square = find_lowest_bit(root.considered_moves)
    for square in range(selected_square, SQUARE_COUNT):
        if root.considered_moves >> square & 1 and node.visit_counts[square] < node.visit_counts[selected_square]:
            selected_square = square
    return selected_square


@inlined
def choose_final_move(root: Root, node: Node) -> int:
    """Return the move to play at `node`, given the improved logits in `root`."""
    if not node.unrefuted_moves:
        return tree.choose_final_move(node, np.uint64(0))  # the loss that took longest to prove
    visited_moves = root.considered_moves & node.unrefuted_moves & ~node.untried_moves
    return _find_extreme_move(root, node.winning_moves or visited_moves or node.unrefuted_moves, 1)


@inlined
def improve_logits(root: Root, node: Node, priors: Floats) -> None:
    """Add the scaled score of each move at `node` to its logit, and store the sums in `root.improved_logits`."""
    max_visit_count = 0
    for square in range(SQUARE_COUNT):
        max_visit_count = max(max_visit_count, node.visit_counts[square])
    scale = (_VISIT_OFFSET + max_visit_count) * _SCORE_SCALE
    default_score = estimate_default_score(root, node, priors)
    for square in range(SQUARE_COUNT):
        root.improved_logits[square] = root.logits[square] + scale * get_move_score(node, square, default_score)


@inlined
def estimate_default_score(root: Root, node: Node, priors: Floats) -> float:
    """Estimate the score of an unvisited move, from the evaluator's and the prior's mean over the visited moves."""
    visited_moves = node.unrefuted_moves & ~node.untried_moves
    prior_sum = 0.0
    weighted_sum = 0.0
    for square in range(SQUARE_COUNT):
        if visited_moves >> square & 1:
            prior_sum += priors[square]
            weighted_sum += priors[square] * node.mean_scores[square]
    if not prior_sum:
        return root.score
    return (root.score + node.total_visits * weighted_sum / prior_sum) / (1 + node.total_visits)


@inlined
def get_move_score(node: Node, square: int, default_score: float) -> float:
    """Return the proved or mean score of the move `square` at `node`, or `default_score` if it has neither."""
    if node.winning_moves >> square & 1:
        return WIN_SCORE
    if not node.unrefuted_moves >> square & 1:
        return 0.0
    return node.mean_scores[square] if node.visit_counts[square] else default_score


@inlined
def _find_extreme_move(root: Root, moves: int, sign: int) -> int:
    """Return the element of the bitboard `moves` whose noisy improved logit times `sign` is highest."""
    best_square = find_lowest_bit(moves)
    best_value = -math.inf
    for square in range(best_square, SQUARE_COUNT):
        value = sign * (root.improved_logits[square] + root.noise[square])
        if moves >> square & 1 and value > best_value:
            best_square = square
            best_value = value
    return best_square

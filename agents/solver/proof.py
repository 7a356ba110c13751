"""Depth-first proof-number search (Nagai's df-pn).

Each node has a proof number for each side: an estimate of the remaining cost of proving that this side succeeds, which
is 0 once it is proved. The mover's number is the minimum over the children, and the opponent's is the sum. The search
descends into the child that has the mover's minimum, until a proof number reaches its threshold. All results are stored
in the transposition table, so the search can stop after any number of nodes and resume in a later call.
"""

from typing import Annotated

import numpy as np

from agents.solver.blocking import has_blocking_strategy
from agents.solver.position import (
    ATTACKER,
    DEFENDER,
    UNDECIDED,
    Position,
    apply_forced_moves,
    apply_move,
    compute_side_potential,
    evaluate_quiet_position,
    get_forcing_moves,
    get_position_key,
    get_undominated_moves,
    initialise_position,
)
from agents.solver.transposition_table import NOT_FOUND, ProofNumbers, find_entry, prefetch_entry, store_entry
from fourinarow_env.rules import SQUARE_COUNT, find_winning_squares, get_empty_squares
from fourinarow_env.rules.bitboards import find_lowest_bit
from fourinarow_env.runtime.array_types import Ints, Records
from fourinarow_env.runtime.jit import inlined, kernel
from fourinarow_env.runtime.records import make_record_dtype


class Node:
    """A kernel record of a node on the search stack."""

    position: Position
    key: Annotated[Ints, np.int64, 2]
    proof_numbers: Annotated[ProofNumbers, np.int64, 2]
    thresholds: Annotated[Ints, np.int64, 2]  # return to the parent when either proof number reaches its threshold
    initial_node_count: Annotated[int, np.int64]  # the search's node count when it entered this node
    best_child_index: Annotated[int, np.int64]  # the child that has the mover's minimum proof number
    index: Annotated[int, np.uint8]  # within its row of the stack
    parent_index: Annotated[int, np.uint8]  # within the preceding row
    child_count: Annotated[int, np.uint8]
    square: Annotated[int, np.uint8]  # the move from the parent to this node
    is_new: Annotated[bool, np.bool_]  # whether it is neither in the table nor expanded


NODE_DTYPE = make_record_dtype(Node)
STACK_SHAPE = (SQUARE_COUNT + 2, SQUARE_COUNT)  # row d contains the children of the current path's node at depth d - 1

_INFINITY = 1 << 30
# The 1 + epsilon technique of df-pn: search the best child until its proof number exceeds _THRESHOLD_FACTOR times
# the second-best child's. A factor above 1 reduces re-expansion when two children have similar proof numbers.
_THRESHOLD_FACTOR = 2

# Initial proof numbers are a function of the attacker's advantage, which is linear in the potentials of both sides.
# These constants are tuned. They affect only the search order, and never a value.
_ATTACKER_POTENTIAL_WEIGHT = 4
_ADVANTAGE_OFFSET = 104
_TEMPO_BONUS = 48
_MIN_ADVANTAGE = -256
_ADVANTAGES = np.arange(_MIN_ADVANTAGE, 768)
_EXPONENTS = np.outer(_ADVANTAGES / 4, [-0.1, 0.22])  # [advantage, side]
_INITIAL_PROOF_NUMBERS = np.rint(16 * (1 + np.exp(_EXPONENTS))).clip(max=1e6).astype(np.int32)


@inlined
def _initialise_proof_numbers(node: Node) -> None:
    """Set the proof numbers of `node` to heuristic estimates."""
    position = node.position
    advantage = _ATTACKER_POTENTIAL_WEIGHT * compute_side_potential(position, ATTACKER)
    advantage -= compute_side_potential(position, DEFENDER) + _ADVANTAGE_OFFSET
    advantage += _TEMPO_BONUS * (position.mover == ATTACKER)
    row = min(max(advantage - _MIN_ADVANTAGE, 0), len(_ADVANTAGES) - 1)
    node.proof_numbers[ATTACKER] = _INITIAL_PROOF_NUMBERS[row, ATTACKER]
    node.proof_numbers[DEFENDER] = _INITIAL_PROOF_NUMBERS[row, DEFENDER]


@inlined
def _mark_solved(node: Node, side: int) -> None:
    """Record in `node` that `side` provably succeeds."""
    node.proof_numbers[side] = 0
    node.proof_numbers[side ^ 1] = _INFINITY


@inlined
def _expand_node(node: Node, moves: int, quiet_moves: int, children: Records, table: Records) -> None:
    """Generate the undecided children of a node, or only the first child in which its mover provably succeeds.

    Args:
        node: The parent. Its `child_count` is overwritten.
        moves: Bitboard of the candidate moves.
        quiet_moves: Bitboard of the moves that are known to leave no three-stone line and no fork for the opponent.
        children: `[36]` output buffer of `Node` records.
        table: The transposition table, from which the children's proof numbers are read.
    """
    mover = node.position.mover
    child_count = 0
    while moves:
        child: Node = children[child_count]
        child.position = node.position  # copies the record
        child.square = find_lowest_bit(moves)
        apply_move(child.position, child.square)
        is_quiet = (quiet_moves >> child.square) & 1
        result = evaluate_quiet_position(child.position) if is_quiet else apply_forced_moves(child.position)
        if result == mover:
            children[0].square = child.square
            node.child_count = 1
            _mark_solved(children[0], mover)
            return
        if result == UNDECIDED:
            child.key[0], child.key[1] = get_position_key(child.position)
            prefetch_entry(table, child)
            child_count += 1
        moves &= moves - 1
    node.child_count = child_count
    for child_index in range(child_count):  # a separate loop, so that the prefetches have time to complete
        child = children[child_index]
        entry_index = find_entry(table, child)
        child.is_new = entry_index == NOT_FOUND
        if child.is_new:
            _initialise_proof_numbers(child)
        else:
            child.proof_numbers[ATTACKER] = table[entry_index].proof_numbers[ATTACKER]
            child.proof_numbers[DEFENDER] = table[entry_index].proof_numbers[DEFENDER]


@inlined
def _update_proof_numbers(node: Node, children: Records) -> bool:
    """Recompute the proof numbers of `node` from `children`, and return whether both are below their thresholds.

    If they are, also set the thresholds of the best child.
    """
    mover = node.position.mover
    opponent = mover ^ 1
    minimum = _INFINITY
    second_minimum = _INFINITY
    opponent_sum = 0
    for child_index in range(node.child_count):
        proof_number = children[child_index].proof_numbers[mover]
        opponent_sum += children[child_index].proof_numbers[opponent]
        if proof_number < minimum:
            node.best_child_index = child_index
        second_minimum = min(second_minimum, max(minimum, proof_number))
        minimum = min(minimum, proof_number)
    node.proof_numbers[mover] = minimum
    node.proof_numbers[opponent] = min(opponent_sum, _INFINITY - 1) if minimum else _INFINITY
    if node.proof_numbers[mover] >= node.thresholds[mover] or node.proof_numbers[opponent] >= node.thresholds[opponent]:
        return False
    child: Node = children[node.best_child_index]
    child.thresholds[mover] = min(node.thresholds[mover], _THRESHOLD_FACTOR * second_minimum + 1)
    opponent_slack = node.thresholds[opponent] - node.proof_numbers[opponent]
    child.thresholds[opponent] = opponent_slack + child.proof_numbers[opponent]
    return True


@inlined
def _get_result(node: Node) -> int:
    """Return the side that provably succeeds at `node`, or UNDECIDED."""
    if node.proof_numbers[ATTACKER] == 0:
        return ATTACKER
    if node.proof_numbers[DEFENDER] == 0:
        return DEFENDER
    return UNDECIDED


@kernel
def run_proof_search(
    mover_stones: int, opponent_stones: int, mover: int, move_limit: int, max_nodes: int, table: Records, stack: Records
) -> tuple[int, int, int]:
    """Determine whether the attacker can force a win.

    Args:
        mover_stones: Bitboard of the player to move.
        opponent_stones: Bitboard of the opponent.
        mover: The side of the player to move: ATTACKER or DEFENDER.
        move_limit: The number of its moves within which the attacker must win, or NO_MOVE_LIMIT.
        max_nodes: The maximum number of nodes to visit. The root is always visited.
        table: `[K]` `TableEntry` records, where `K` is a power of two. Read and written.
        stack: Scratch buffer of `Node` records, with shape `STACK_SHAPE`.

    Returns:
        The side that succeeds, or UNDECIDED; the successful move, or else the move with the minimum proof number; and
        the number of nodes visited.
    """
    winning_squares = find_winning_squares(mover_stones, opponent_stones)
    if winning_squares:
        return mover, find_lowest_bit(winning_squares), 1
    root: Node = stack[0, 0]
    moves = get_empty_squares(mover_stones, opponent_stones)
    attacker_stones = mover_stones if mover == ATTACKER else opponent_stones
    defender_stones = opponent_stones if mover == ATTACKER else mover_stones
    initialise_position(root.position, attacker_stones, defender_stones, mover, move_limit)
    root.thresholds[ATTACKER] = _INFINITY
    root.thresholds[DEFENDER] = _INFINITY
    root.index = 0
    root.best_child_index = 0
    stack[1, 0].square = find_lowest_bit(moves)
    _expand_node(root, moves, 0, stack[1], table)

    node = root
    depth = 0
    node_count = 1
    while True:
        is_below_thresholds = _update_proof_numbers(node, stack[depth + 1])
        if is_below_thresholds and node_count < max_nodes:
            child: Node = stack[depth + 1, node.best_child_index]
            child.index = node.best_child_index
            child.initial_node_count = node_count
            node_count += 1
            if child.is_new and has_blocking_strategy(child.position):
                _mark_solved(child, DEFENDER)
                store_entry(table, child, 1)
            else:
                child.parent_index = node.index
                child.is_new = False
                node = child
                depth += 1
                moves = get_undominated_moves(node.position)
                quiet_moves = moves & ~get_forcing_moves(node.position)
                _expand_node(node, moves, quiet_moves, stack[depth + 1], table)
        elif depth:
            store_entry(table, node, node_count - node.initial_node_count)
            depth -= 1
            node = stack[depth, node.parent_index]
        else:
            return _get_result(root), stack[1, root.best_child_index].square, node_count

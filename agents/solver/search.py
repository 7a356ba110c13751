"""Solving one board by a sequence of proof searches that share a transposition table and a node budget."""

import math
import threading
from typing import NamedTuple

import numpy as np

from agents.solver.position import ATTACKER, DEFENDER, NO_MOVE_LIMIT, UNDECIDED
from agents.solver.proof import NODE_DTYPE, STACK_SHAPE, run_proof_search
from agents.solver.transposition_table import TABLE_ENTRY_DTYPE, rehash_entries
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.rules import SQUARE_COUNT, find_winning_squares
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.records import allocate_aligned_records

_INITIAL_NODES_PER_CALL = 128
_MAX_NODES_PER_CALL = 1 << 16  # bounds the latency of Ctrl-C, because a kernel call cannot be interrupted
_INITIAL_TABLE_SIZE = 1 << 10  # entries of 32 bytes
_MAX_TABLE_SIZE = 1 << 23
_TABLE_GROWTH_FACTOR = 4
# The budget of a search with a move limit, which for large limits is far more expensive than a search without one.
_NODES_PER_MOVE_LIMIT = 3000


class ProofResult(NamedTuple):
    """The result of one proof search.

    Attributes:
        is_success: Whether the player to move succeeds, or None if the search ended without a proof.
        move: The successful move, or else the move with the minimum proof number.
    """

    is_success: bool | None
    move: int


class SolveResult(NamedTuple):
    """The solution of a board.

    Attributes:
        value: 1, 0 or -1 for the player to move, or NaN if the board is unsolved.
        move: A move that achieves `value`, or the best candidate if the board is unsolved.
    """

    value: float
    move: int


def validate_node_budget(max_nodes: int | None) -> float:
    """Return `max_nodes`, or infinity for None. Raise InputError if it is not a positive integer."""
    return math.inf if max_nodes is None else validate_integer("max_nodes", max_nodes)


_UNDECIDED_RESULT = ProofResult(is_success=None, move=NO_MOVE)


class Solver:
    """The search state for one board.

    The transposition table is initially empty, so results under a budget depend only on the board and the calls.

    Args:
        black: Black's bitboard.
        white: White's bitboard.
        budget: The maximum total number of nodes to visit.
        stop_event: An event that cancels `solve` when it is set.

    Attributes:
        node_count: The total number of nodes visited.
    """

    def __init__(
        self, black: int, white: int, budget: float = math.inf, stop_event: threading.Event | None = None
    ) -> None:
        stone_count = (black | white).bit_count()
        is_white_to_move = stone_count % 2 == 1
        self._mover_stones = white if is_white_to_move else black
        self._opponent_stones = black if is_white_to_move else white
        self._empty_count = SQUARE_COUNT - stone_count
        self._stop_event = stop_event
        self._table = allocate_aligned_records(_INITIAL_TABLE_SIZE, TABLE_ENTRY_DTYPE)
        self._stack = np.empty(STACK_SHAPE, NODE_DTYPE)
        self._node_budget = budget
        self.node_count = 0

    def solve(self) -> SolveResult:
        """Solve the board, or return a NaN value if the budget is exhausted or the stop event is set.

        One search tests whether the player to move can win, and a second whether it can avoid losing. Either result
        can determine the value, so the two are interleaved.
        """
        attack = _UNDECIDED_RESULT
        defence = _UNDECIDED_RESULT
        nodes_per_call = _INITIAL_NODES_PER_CALL
        while True:
            if attack.is_success is None:
                attack = self._run_search(ATTACKER, NO_MOVE_LIMIT, nodes_per_call)
            if attack.is_success:
                return SolveResult(1, attack.move)
            if defence.is_success is None:
                defence = self._run_search(DEFENDER, NO_MOVE_LIMIT, nodes_per_call)
            if defence.is_success is False:
                return SolveResult(-1, defence.move)
            if defence.is_success and attack.is_success is False:
                return SolveResult(0, defence.move)
            if self._must_stop():
                return SolveResult(math.nan, defence.move)
            nodes_per_call = min(2 * nodes_per_call, _MAX_NODES_PER_CALL)

    def find_best_move(self, solution: SolveResult) -> int:
        """Refine the move of `solution` to the shortest win or the longest defence that bounded searches find.

        These searches ignore the node budget.
        """
        self._node_budget = math.inf
        max_move_count = (self._empty_count + 1) // 2
        move_limits = range(1, max_move_count + 1)
        if solution.value == 1:
            return self._find_shortest_win(move_limits, default_move=solution.move)
        threats = find_winning_squares(self._opponent_stones, self._mover_stones)
        if threats:  # block even one of two threats, because the opponent may overlook the second
            return threats.bit_length() - 1
        if solution.value == -1:
            return self._find_longest_defence(move_limits, default_move=solution.move)
        return solution.move

    def find_win_length(self, max_length: int) -> float:
        """Return the fewest moves that force a win, infinity if `max_length` do not, or NaN if the search stops."""
        for move_limit in range(1, min(max_length, (self._empty_count + 1) // 2) + 1):
            attack = _UNDECIDED_RESULT
            nodes_per_call = _INITIAL_NODES_PER_CALL
            while attack.is_success is None:
                if self._must_stop():
                    return math.nan
                attack = self._run_search(ATTACKER, move_limit, nodes_per_call)
                nodes_per_call = min(2 * nodes_per_call, _MAX_NODES_PER_CALL)
            if attack.is_success:
                return move_limit
        return math.inf

    def achieves_value(self, square: int, value: float) -> bool:
        """Return whether the move on the empty `square` is worth at least `value`. This ignores the node budget.

        It needs only one of the two searches that solve a board, and reuses the table entries of earlier calls.
        """
        if value == -1 or (find_winning_squares(self._mover_stones, self._opponent_stones) >> square) & 1:
            return True
        if self._empty_count == 1:
            return value == 0
        self._node_budget = math.inf
        opponent_side = DEFENDER if value == 1 else ATTACKER
        reply = _UNDECIDED_RESULT
        nodes_per_call = _INITIAL_NODES_PER_CALL
        while reply.is_success is None:
            reply = self._run_search(opponent_side, NO_MOVE_LIMIT, nodes_per_call, after_move=square)
            nodes_per_call = min(2 * nodes_per_call, _MAX_NODES_PER_CALL)
        return not reply.is_success

    def _must_stop(self) -> bool:
        is_cancelled = self._stop_event is not None and self._stop_event.is_set()
        return self.node_count >= self._node_budget or is_cancelled

    def _find_shortest_win(self, move_limits: range, default_move: int) -> int:
        for move_limit in move_limits:
            attack = self._run_search(ATTACKER, move_limit, _NODES_PER_MOVE_LIMIT)
            if attack.is_success:
                return attack.move
        return default_move

    def _find_longest_defence(self, move_limits: range, default_move: int) -> int:
        move = default_move
        for move_limit in move_limits:
            defence = self._run_search(DEFENDER, move_limit, _NODES_PER_MOVE_LIMIT)
            if defence.is_success is False:
                break
            move = defence.move
        return move

    def _run_search(self, side: int, move_limit: int, max_nodes: int, after_move: int = NO_MOVE) -> ProofResult:
        """Search at most `max_nodes` nodes, with the player to move as `side` and the attacker's `move_limit`.

        If `after_move` is a square, the root is the board after that move, so `side` is the opponent's.
        """
        stones = (self._mover_stones, self._opponent_stones)
        if after_move != NO_MOVE:
            stones = (self._opponent_stones, self._mover_stones | 1 << after_move)
        max_nodes = int(min(max_nodes, self._node_budget - self.node_count))
        self._grow_table(self.node_count + max_nodes)
        result, move, node_count = run_proof_search(*stones, side, move_limit, max_nodes, self._table, self._stack)
        self.node_count += node_count
        is_success = None if result == UNDECIDED else result == side
        return ProofResult(is_success, move)

    def _grow_table(self, entry_count: int) -> None:
        """Enlarge the table until `entry_count` entries fill at most half of it, or it has the maximum size."""
        required_size = min(2 * entry_count, _MAX_TABLE_SIZE)
        while len(self._table) < required_size:
            new_size = min(_TABLE_GROWTH_FACTOR * len(self._table), _MAX_TABLE_SIZE)
            new_table = allocate_aligned_records(new_size, TABLE_ENTRY_DTYPE)
            rehash_entries(self._table, new_table)
            self._table = new_table

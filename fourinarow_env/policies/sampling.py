"""Calls into any policy, with validation of what it returns."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from fourinarow_env.board import Board
from fourinarow_env.observations import decode_observation
from fourinarow_env.policies.learning import is_learner
from fourinarow_env.policies.protocols import ExactPolicy, Policy, can_match, is_exact
from fourinarow_env.rules import SQUARE_COUNT, legal_mask
from fourinarow_env.rules.legality import NO_ROW, find_next_illegal_row, get_move_error, validate_boards
from fourinarow_env.runtime.array_types import Boards, BoardsLike, Bools, Floats, Seeds, Squares
from fourinarow_env.runtime.errors import InputError, validate_integer, validate_integer_array
from fourinarow_env.runtime.limits import MAX_SAMPLE_COUNT
from fourinarow_env.runtime.rng import make_seeds

_SAMPLES_PER_BATCH = 1 << 16
_PROBABILITY_TOLERANCE = 1e-4


def validate_policy(policy: object) -> None:
    """Raise `InputError`, with advice for the common mistakes, unless `policy` is an instance with `sample`."""
    if hasattr(policy, "sample") and not isinstance(policy, type):
        return
    if hasattr(policy, "members"):
        raise InputError(f"{policy!r} plays whole games only: for one policy, use its draw() or its members")
    if is_learner(policy):
        raise InputError(
            f"{type(policy).__name__} learns from game to game, so only simulate, play, score and fit can use it. "
            "For its policy in one game, call after(history)"
        )
    label = repr(policy) if isinstance(policy, str) else getattr(policy, "__name__", type(policy).__name__)
    raise InputError(
        f"{label} is not a policy: build one with agents.make(name), as_policy(function), agents.from_torch(module) "
        "or agents.from_sb3(model)"
    )


def sample_moves(policy: Policy, boards: Boards, seeds: Seeds) -> Squares:
    """Call `policy.sample` and validate its moves.

    Args:
        policy: Any policy. It receives copies of the arrays, which it may keep or modify.
        boards: int64 `[N, 2]` bitboards.
        seeds: uint64 `[N]`.

    Returns:
        int64 `[N]` legal squares.

    Raises:
        InputError: `policy` is not a policy, or it returns another shape or an illegal move.
    """
    validate_policy(policy)
    moves = policy.sample(boards.copy(), seeds.copy())
    moves = validate_integer_array("the moves that a policy samples", moves, np.int64, (len(boards),))
    row = find_next_illegal_row(boards, moves, 0)
    if row != NO_ROW:
        board = Board(*boards[row].tolist())
        raise InputError(f"{policy}: {get_move_error(*board, int(moves[row]))}, on\n{board}")
    return moves


def match_moves(policy: Policy, boards: Boards, seeds: Seeds, moves: Squares) -> Bools:
    """Compute `policy.sample(boards, seeds) == moves`, through `policy.matches` if it exists.

    Args:
        policy: Any policy.
        boards: int64 `[N, 2]` bitboards.
        seeds: uint64 `[N]`.
        moves: int64 `[N]` squares to test.

    Returns:
        bool `[N]`.

    Raises:
        InputError: The policy returns another shape or an illegal move.
    """
    if not can_match(policy):
        return np.equal(sample_moves(policy, boards, seeds), moves)
    is_match = np.array(policy.matches(boards, seeds, moves), np.bool_)
    if is_match.shape != moves.shape:
        raise InputError(f"{policy}: matches must return shape {moves.shape}, not {is_match.shape}")
    return is_match


def compute_exact_log_probs(policy: ExactPolicy, boards: Boards) -> Floats:
    """Call `policy.log_probs` and validate its result.

    Args:
        policy: A policy with `log_probs`.
        boards: int64 `[N, 2]` bitboards.

    Returns:
        `[N, 36]` log-probabilities.

    Raises:
        InputError: The result has another shape, or a row is not a distribution over the legal moves.
    """
    log_probs = np.asarray(policy.log_probs(boards), np.float64)
    expected_shape = (len(boards), SQUARE_COUNT)
    if log_probs.shape != expected_shape:
        raise InputError(f"{policy}: log_probs must have shape {expected_shape}, not {log_probs.shape}")
    probabilities = np.exp(log_probs)
    is_legal = legal_mask(boards)
    legal_totals = probabilities.sum(axis=1, where=is_legal)
    occupied_totals = probabilities.sum(axis=1, where=~is_legal)
    is_valid = np.abs(legal_totals - 1) + occupied_totals < _PROBABILITY_TOLERANCE  # False for NaN
    if not is_valid.all():
        row = is_valid.argmin()
        raise InputError(
            f"{policy}: log_probs gives the legal moves a total of {legal_totals[row]:g} and the occupied squares "
            f"{occupied_totals[row]:g}, not 1 and 0, on\n{Board(*boards[row].tolist())}"
        )
    return log_probs


def move_probabilities(policy: Policy, boards: BoardsLike, samples: int = 1000, seed: int = 0) -> Floats:
    """Compute or estimate a policy's move distribution on each board.

    Args:
        policy: Any policy. The result is exact if it has `log_probs`, and otherwise consists of sample frequencies.
        boards: `[N, 2]` bitboards, or a list of `Board`.
        samples: The number of moves to sample per board.
        seed: Seed of those samples.

    Returns:
        `[N, 36]` probabilities.

    Raises:
        InputError: An argument is invalid, or the policy returns an illegal move.
    """
    boards = validate_boards(boards)
    if is_exact(policy):
        return np.exp(compute_exact_log_probs(policy, boards))
    total_samples = len(boards) * validate_integer("samples", samples, maximum=MAX_SAMPLE_COUNT)
    move_counts = np.zeros((len(boards), SQUARE_COUNT))
    for start in range(0, total_samples, _SAMPLES_PER_BATCH):
        stop = min(start + _SAMPLES_PER_BATCH, total_samples)
        rows = np.arange(start, stop) // samples
        moves = sample_moves(policy, boards[rows], make_seeds(seed, len(rows), start))
        batch_counts = move_counts[rows[0] : rows[-1] + 1]  # a view
        flat_indices = (rows - rows[0]) * SQUARE_COUNT + moves
        batch_counts += np.bincount(flat_indices, minlength=batch_counts.size).reshape(batch_counts.shape)
    return move_counts / samples


def choose_move(
    policy: Policy,
    position: Board | Mapping[str, ArrayLike] | ArrayLike,
    rng: np.random.Generator | int | None = None,
) -> int:
    """Sample a policy's move in one position.

    Args:
        policy: Any policy.
        position: A `Board`, or an environment's observation for the player to move.
        rng: A generator, a seed, or None for an unseeded generator.

    Returns:
        A legal square.

    Raises:
        InputError: No move is possible in `position`, or the policy returns an illegal move.
    """
    board = position if isinstance(position, Board) else decode_observation(position)
    seeds = np.random.default_rng(rng).bit_generator.random_raw(1)
    return int(sample_moves(policy, validate_boards([board]), seeds)[0])

"""The uniformly random policy, which is the default opponent."""

import dataclasses
from typing import ClassVar

import numpy as np

from fourinarow_env.rules import count_legal_moves, get_empty_squares, legal_mask
from fourinarow_env.rules.bitboards import sample_square
from fourinarow_env.rules.legality import validate_batch, validate_boards
from fourinarow_env.runtime.array_types import Boards, Floats, Seeds, Squares
from fourinarow_env.runtime.jit import kernel
from fourinarow_env.runtime.rng import hash_seed


@dataclasses.dataclass(frozen=True)
class Random:
    """The uniform distribution over the legal moves, which is the chance level for any model."""

    symmetric: ClassVar[bool] = True

    def sample(self, boards: Boards, seeds: Seeds) -> Squares:
        """Return `[N]` legal squares for `[N, 2]` `boards` and `[N]` `seeds`, as `Policy.sample` specifies."""
        boards, seeds = validate_batch(boards, seeds)
        moves = np.empty(len(boards), np.int64)
        _sample_uniform_moves(boards, seeds, moves)
        return moves

    def log_probs(self, boards: Boards) -> Floats:
        """Return `[N, 36]` log-probabilities for `[N, 2]` `boards`, as `ExactPolicy.log_probs` specifies."""
        boards = validate_boards(boards)
        return np.where(legal_mask(boards), -np.log(count_legal_moves(boards))[:, None], -np.inf)


@kernel
def _sample_uniform_moves(boards: Boards, seeds: Seeds, moves: Squares) -> None:
    """Sample an empty square of each board.

    Args:
        boards: `[N, 2]` non-terminal bitboards.
        seeds: `[N]` seeds.
        moves: `[N]` output buffer.
    """
    for row in range(len(boards)):
        empty_squares = get_empty_squares(boards[row, 0], boards[row, 1])
        moves[row] = sample_square(empty_squares, hash_seed(seeds[row]))

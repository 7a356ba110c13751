"""The base class of policies that score every square and sample from the softmax over the legal squares."""

import abc
import dataclasses
import math

import numpy as np

from fourinarow_env.rules import SQUARE_COUNT, is_legal
from fourinarow_env.rules.legality import validate_batch, validate_boards
from fourinarow_env.runtime.array_types import Boards, Floats, Seeds, Squares
from fourinarow_env.runtime.errors import InputError, validate_number
from fourinarow_env.runtime.jit import kernel
from fourinarow_env.runtime.rng import hash_seed, to_unit_interval

_BATCH_SIZE = 1 << 14  # the maximum number of distributions that `sample` stores in memory


@dataclasses.dataclass(frozen=True, eq=False)
class SoftmaxPolicy(abc.ABC):
    """An exact policy whose subclasses implement `_compute_scores`.

    Attributes:
        temperature: The divisor of the scores. At 0, the policy is uniform over the moves with the maximum score.
    """

    temperature: float = dataclasses.field(default=1.0, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "temperature", validate_number("temperature", self.temperature, 0, 1e6))

    @abc.abstractmethod
    def _compute_scores(self, boards: Boards) -> Floats:
        """Return a new `[N, 36]` array of scores for validated `boards`. Scores of occupied squares are ignored."""

    def log_probs(self, boards: Boards) -> Floats:
        """Return the `[N, 36]` log-probabilities of the moves on `[N, 2]` `boards`, with -inf on occupied squares."""
        return self._compute_log_probs(validate_boards(boards))

    def sample(self, boards: Boards, seeds: Seeds) -> Squares:
        """Sample `[N]` moves for `[N, 2]` `boards`. Each move depends only on its board and its entry in `seeds`."""
        boards, seeds = validate_batch(boards, seeds)
        moves = np.empty(len(boards), np.int64)
        for start in range(0, len(boards), _BATCH_SIZE):
            rows = slice(start, start + _BATCH_SIZE)
            log_probs = self._compute_log_probs(boards[rows])
            _sample_moves(log_probs, seeds[rows], moves[rows])
        return moves

    def _compute_log_probs(self, boards: Boards) -> Floats:
        scores = self._compute_scores(boards)
        is_finite = _apply_log_softmax(scores, boards, self.temperature)
        if not is_finite:
            raise InputError(f"{self} gives a legal move a score that is not a finite number")
        return scores


@kernel
def _apply_log_softmax(scores: Floats, boards: Boards, temperature: float) -> bool:
    """Convert scores to log-probabilities over the legal moves, in place.

    Args:
        scores: `[N, 36]` scores. Overwritten.
        boards: `[N, 2]` bitboards.
        temperature: The divisor of the scores. It may be 0.

    Returns:
        Whether every legal move has a finite score. If not, the contents of `scores` are undefined.
    """
    for row in range(len(boards)):
        logits = scores[row]
        max_score = -math.inf
        for square in range(SQUARE_COUNT):
            if not is_legal(boards[row, 0], boards[row, 1], square):
                logits[square] = -math.inf
            elif not math.isfinite(logits[square]):
                return False
            max_score = max(max_score, logits[square])
        normaliser = 0.0
        for square in range(SQUARE_COUNT):
            # The maximum is a special case, to avoid 0 / 0 at temperature 0.
            logits[square] = 0.0 if logits[square] == max_score else (logits[square] - max_score) / temperature
            normaliser += math.exp(logits[square])
        log_normaliser = math.log(normaliser)
        for square in range(SQUARE_COUNT):
            logits[square] -= log_normaliser
    return True


@kernel
def _sample_moves(log_probs: Floats, seeds: Seeds, moves: Squares) -> None:
    """Sample one move per row by inverse transform sampling.

    Args:
        log_probs: `[N, 36]` normalised log-probabilities.
        seeds: `[N]` seeds.
        moves: `[N]` output buffer for the squares.
    """
    for row in range(len(moves)):
        remaining_mass = to_unit_interval(hash_seed(seeds[row]))
        for square in range(SQUARE_COUNT):
            probability = math.exp(log_probs[row, square])
            if probability > 0:  # any rounding error goes to the last move with a positive probability
                moves[row] = square
                remaining_mass -= probability
                if remaining_mass < 0:
                    break

"""The thesis's control models that have exact likelihoods."""

import dataclasses
from typing import ClassVar

import numpy as np

from agents.softmax import SoftmaxPolicy
from agents.solver.optimal_moves import find_optimal_moves
from fourinarow_env.rules import COLUMN_COUNT, ROW_COUNT, SQUARE_COLUMNS, SQUARE_ROWS, legal_mask
from fourinarow_env.runtime.array_types import Boards, Floats
from fourinarow_env.runtime.errors import validate_number

_ZERO_PROBABILITY_SCORE = -1e9  # replaces log(0), because the score of a legal move must be finite

_QUADRANT_ROWS = np.minimum(SQUARE_ROWS, ROW_COUNT - 1 - SQUARE_ROWS)
_QUADRANT_COLUMNS = np.minimum(SQUARE_COLUMNS, COLUMN_COUNT - 1 - SQUARE_COLUMNS)
_QUADRANT_WIDTH = COLUMN_COUNT // 2 + 1
# Square -> row-major index of its reflection in the top left quadrant.
_QUADRANT_INDICES = _QUADRANT_ROWS * _QUADRANT_WIDTH + _QUADRANT_COLUMNS


@dataclasses.dataclass(frozen=True)
class SquareUtilities(SoftmaxPolicy):
    """A softmax over the empty squares, with utilities that do not depend on the stones.

    Attributes:
        u_0, ..., u_13: `u_n` is the utility of square `n`, in the top left quadrant, and of its reflections.
    """

    symmetric: ClassVar[bool] = True

    u_0: float = 0.0
    u_1: float = 0.0
    u_2: float = 0.0
    u_3: float = 0.0
    u_4: float = 0.0
    u_9: float = 0.0
    u_10: float = 0.0
    u_11: float = 0.0
    u_12: float = 0.0
    u_13: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in UTILITY_NAMES:
            validate_number(name, getattr(self, name), -1e6, 1e6)

    def _compute_scores(self, boards: Boards) -> Floats:
        utilities = np.array([getattr(self, name) for name in UTILITY_NAMES], float)
        return np.tile(utilities[_QUADRANT_INDICES], (len(boards), 1))


UTILITY_NAMES = [field.name for field in dataclasses.fields(SquareUtilities) if field.name.startswith("u_")]


@dataclasses.dataclass(frozen=True)
class OptRand(SoftmaxPolicy):
    """A uniform distribution over the moves that preserve the game-theoretic value, with lapses.

    Attributes:
        lapse_rate: The probability of a uniformly random legal move.
    """

    symmetric: ClassVar[bool] = True

    lapse_rate: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_number("lapse_rate", self.lapse_rate, 0, 1)

    def _compute_scores(self, boards: Boards) -> Floats:
        is_optimal = find_optimal_moves(boards)
        is_legal = legal_mask(boards)
        probabilities = (1 - self.lapse_rate) * is_optimal / is_optimal.sum(axis=1, keepdims=True)
        probabilities += self.lapse_rate * is_legal / is_legal.sum(axis=1, keepdims=True)
        scores = np.full_like(probabilities, _ZERO_PROBABILITY_SCORE)
        return np.log(probabilities, out=scores, where=probabilities > 0)

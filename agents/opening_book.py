"""A learner that combines a planner with the outcomes of its earlier games.

`docs/models/opening_book.md` has the definition.

On each move it samples a book action: to repeat a square, to avoid a square, or to defer to the planner. Actions are
indices of a categorical distribution: `square` repeats, `_AVOID_OFFSET + square` avoids, and `_NO_ACTION` defers.
"""

import dataclasses
import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from agents.cognitive import Cognitive
from agents.cognitive.variants import make_cognitive
from fourinarow_env import Policy
from fourinarow_env.policies.learning import BoardVisit, History
from fourinarow_env.policies.protocols import is_symmetric
from fourinarow_env.policies.sampling import match_moves, sample_moves, validate_policy
from fourinarow_env.rules import SQUARE_COUNT, count_legal_moves, legal_mask
from fourinarow_env.rules.legality import validate_batch
from fourinarow_env.runtime.array_types import Boards, Bools, Floats, Ints, Seeds, Squares
from fourinarow_env.runtime.errors import validate_choices, validate_number
from fourinarow_env.runtime.rng import generate_bits_batch

_MAX_VISIT_COUNT = 50  # the number of most recent visits to a board that can be recalled
_MAX_REPLAN_COUNT = 8  # planner samples to try when avoiding a square, before falling back to a uniform sample
_AVOID_OFFSET = SQUARE_COUNT
_NO_ACTION = 2 * SQUARE_COUNT
_ACTION_COUNTER = 1 << 32  # the generator counter of the book action, far above the counters that a planner uses

_BOOK_PARAMETER_MINIMUMS = {"stay_after_win": -1, "stay_after_loss": -1, "retention": 0}
_PLANNER_PARAMETERS = inspect.signature(make_cognitive).parameters


@dataclasses.dataclass(frozen=True)
class OpeningBook:
    """A learner that recalls one earlier visit to the current board, and may repeat or avoid the move of that visit.

    Attributes:
        planner: The policy that moves when no move is repeated.
        stay_after_win: The probability of repeating the move of a won game. If negative, its magnitude is the
            probability of avoiding that move.
        stay_after_loss: The same for a lost game. A drawn game uses the mean of the two.
        retention: The recall weight of a visit, relative to the next more recent visit.
    """

    planner: Policy = Cognitive()  # noqa: RUF009 (it is frozen)
    stay_after_win: float = 0.4
    stay_after_loss: float = 0.2
    retention: float = 0.6

    def __post_init__(self) -> None:
        validate_policy(self.planner)
        for name, minimum in _BOOK_PARAMETER_MINIMUMS.items():
            value = validate_number(name, getattr(self, name), minimum, 1)
            object.__setattr__(self, name, value)

    @property
    def symmetric(self) -> bool:
        """Whether the planner is invariant under rotation of the board by 180 degrees."""
        return is_symmetric(self.planner)

    def after(self, history: History) -> Policy:
        """Return this learner's policy after the games in `history`."""
        return _OpeningBookPolicy(self, history)

    def make_matcher(
        self, histories: Sequence[History], boards: Boards, moves: Squares
    ) -> Callable[[Ints, Seeds], Bools]:
        """Create a function that compares samples with observed moves, for all histories in one batch.

        Args:
            histories: The `N` histories, one per observed move.
            boards: `[N, 2]` bitboards.
            moves: `[N]` observed moves.

        Returns:
            A function of `[M]` row indices and `[M]` seeds. It returns whether the policy `after(histories[row])`
            samples `moves[row]` on `boards[row]` with that seed.
        """
        cumulative_probabilities = self._compute_action_cdf(histories, boards)

        def match_rows(rows: Ints, seeds: Seeds) -> Bools:
            actions = _sample_actions(cumulative_probabilities, rows, seeds)
            row_boards = boards[rows]
            row_moves = moves[rows]
            is_planned = actions == _NO_ACTION
            has_action = ~is_planned
            is_match = np.empty(len(rows), np.bool_)
            is_match[is_planned] = match_moves(
                self.planner, row_boards[is_planned], seeds[is_planned], row_moves[is_planned]
            )
            book_moves = self._apply_actions(actions[has_action], row_boards[has_action], seeds[has_action])
            is_match[has_action] = book_moves == row_moves[has_action]
            return is_match

        return match_rows

    def _compute_action_cdf(self, histories: Iterable[History], boards: Boards) -> Floats:
        """Return the `[N, 72]` cumulative probabilities of the book actions. `_NO_ACTION` has the remaining mass."""
        visits_by_row = [
            history.get_visits(*board, max_count=_MAX_VISIT_COUNT)
            for history, board in zip(histories, boards.tolist(), strict=False)
        ]
        visit_counts = np.array([len(visits) for visits in visits_by_row], np.int64)
        all_visits = itertools.chain.from_iterable(visits_by_row)
        visit_fields = np.fromiter(itertools.chain.from_iterable(all_visits), float)
        _, moves, rewards = visit_fields.reshape(-1, len(BoardVisit._fields)).T

        rows = np.repeat(np.arange(len(visits_by_row)), visit_counts)
        row_offsets = visit_counts.cumsum() - visit_counts
        recency_ranks = np.arange(len(rows)) - row_offsets[rows]
        recall_weights = self.retention**recency_ranks
        total_weights = np.bincount(rows, recall_weights)[rows]
        stay_values = np.interp(np.nan_to_num(rewards), [-1, 1], [self.stay_after_loss, self.stay_after_win])
        visit_probabilities = abs(stay_values) * recall_weights / total_weights
        actions = moves.astype(np.int64) + np.where(stay_values < 0, _AVOID_OFFSET, 0)

        probabilities = np.zeros((len(visits_by_row), _NO_ACTION))
        np.add.at(probabilities, (rows, actions), visit_probabilities)
        probabilities[count_legal_moves(boards) == 1] = 0  # the only legal move cannot be avoided
        return probabilities.cumsum(axis=1)

    def _apply_actions(self, actions: Ints, boards: Boards, seeds: Seeds) -> Squares:
        """Return the move for each repeat or avoid action. A square is avoided by rejection sampling of the planner."""
        moves = actions % SQUARE_COUNT
        pending_rows = np.flatnonzero(actions >= _AVOID_OFFSET)
        for attempt in range(1, _MAX_REPLAN_COUNT + 2):
            if not pending_rows.size:
                break
            attempt_seeds = generate_bits_batch(seeds[pending_rows], _ACTION_COUNTER + attempt)
            avoided_moves = moves[pending_rows]
            if attempt <= _MAX_REPLAN_COUNT:
                moves[pending_rows] = sample_moves(self.planner, boards[pending_rows], attempt_seeds)
            else:
                moves[pending_rows] = _sample_alternative_moves(boards[pending_rows], avoided_moves, attempt_seeds)
            pending_rows = pending_rows[moves[pending_rows] == avoided_moves]
        return moves


def _sample_alternative_moves(boards: Boards, avoided_moves: Squares, seeds: Seeds) -> Squares:
    """Sample uniformly from the legal moves of each board, excluding its entry in `avoided_moves`."""
    is_allowed = legal_mask(boards) & (np.arange(SQUARE_COUNT) != avoided_moves[:, None])
    cumulative_counts = is_allowed.cumsum(axis=1)
    ranks = seeds % cumulative_counts[:, -1].astype(np.uint64)
    return (cumulative_counts <= ranks[:, None]).sum(axis=1)


def _sample_actions(cumulative_probabilities: Floats, rows: Ints, seeds: Seeds) -> Ints:
    """Sample a book action from each of the `rows` of `cumulative_probabilities`."""
    uniforms = generate_bits_batch(seeds, _ACTION_COUNTER) / 2.0**64
    actions = np.full(len(rows), _NO_ACTION)
    action_indices = np.flatnonzero(uniforms < cumulative_probabilities[rows, -1])
    is_below_uniform = cumulative_probabilities[rows[action_indices]] <= uniforms[action_indices, None]
    actions[action_indices] = is_below_uniform.sum(axis=1)
    return actions


@dataclasses.dataclass(frozen=True)
class _OpeningBookPolicy:
    """The policy of the learner `book` after the games in `history`."""

    book: OpeningBook
    history: History

    def sample(self, boards: Boards, seeds: Seeds) -> Squares:
        """Sample `[N]` moves for `[N, 2]` `boards`. Each move depends only on its board and its entry in `seeds`."""
        boards, seeds = validate_batch(boards, seeds)
        unique_boards, inverse_indices = np.unique(boards, axis=0, return_inverse=True)
        cumulative_probabilities = self.book._compute_action_cdf(itertools.repeat(self.history), unique_boards)
        actions = _sample_actions(cumulative_probabilities, inverse_indices.ravel(), seeds)
        is_planned = actions == _NO_ACTION
        has_action = ~is_planned
        moves = np.empty(len(boards), np.int64)
        moves[is_planned] = sample_moves(self.book.planner, boards[is_planned], seeds[is_planned])
        moves[has_action] = self.book._apply_actions(actions[has_action], boards[has_action], seeds[has_action])
        return moves


def make_opening_book(**parameters: Any) -> OpeningBook:
    """Create an opening book from `parameters`: its three numeric fields, and any of the cognitive model's."""
    book_parameters = {name: parameters.pop(name) for name in _BOOK_PARAMETER_MINIMUMS if name in parameters}
    return OpeningBook(_make_planner(parameters), **book_parameters)


def make_win_stay_lose_shift(reliance: float = 0.3, **parameters: Any) -> OpeningBook:
    """Create a learner that repeats the move of its latest visit to a board after a win, and avoids it after a loss.

    Args:
        reliance: The probability of applying that rule instead of planning.
        **parameters: Parameters of the cognitive model.
    """
    planner = _make_planner(parameters)
    stay_after_win = validate_number("reliance", reliance, 0, 1)
    return OpeningBook(planner, stay_after_win, stay_after_loss=-reliance, retention=0)


def _make_planner(parameters: Mapping[str, Any]) -> Cognitive:
    validate_choices("parameter", parameters, _PLANNER_PARAMETERS)
    return make_cognitive(**parameters)

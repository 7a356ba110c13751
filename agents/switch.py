"""A policy that delegates each move to one of several players. `docs/guides/custom_models.md` has a worked example."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fourinarow_env import InputError, Policy
from fourinarow_env.policies.pool import sample_policies
from fourinarow_env.policies.sampling import match_moves, validate_policy
from fourinarow_env.rules.legality import validate_batch
from fourinarow_env.runtime.array_types import Boards, Bools, Floats, Ints, Seeds, Squares
from fourinarow_env.runtime.errors import validate_integer_array
from fourinarow_env.runtime.grouping import group_rows_by_label
from fourinarow_env.runtime.rng import generate_bits_batch

# Generator counters, far above those that the players use.
_SELECTION_COUNTER = 1 << 33
_PLAYER_SEED_COUNTER = _SELECTION_COUNTER + 1
_PROBABILITY_TOLERANCE = 1e-6


@dataclasses.dataclass(frozen=True, repr=False)
class Switch:
    """A policy that selects a player for each move. It has every metric that all its players have.

    Attributes:
        players: The P policies.
        select: A deterministic function of `[N, 2]` bitboards. It returns `[N]` indices into `players`, where False
            is 0 and True is 1, or the `[N, P]` probabilities of the players.
        symmetric: Whether `select` and every player are invariant under rotation of the board by 180 degrees.

    Raises:
        InputError: `players` is not a non-empty sequence of policies, or `select` is not callable.
    """

    players: Sequence[Policy]
    select: Callable[[Boards], ArrayLike]
    symmetric: bool = dataclasses.field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.players, Sequence) or not self.players:
            raise InputError(f"players must be a non-empty list of policies, not {self.players!r}")
        object.__setattr__(self, "players", tuple(self.players))
        for player in self.players:
            validate_policy(player)
        if not callable(self.select):
            raise InputError(f"select must be a function of a batch of boards, not {self.select!r}")

    def __repr__(self) -> str:
        return f"Switch({len(self.players)} players)"

    def sample(self, boards: Boards, seeds: Seeds) -> Squares:
        """Sample a move on each of `[N, 2]` `boards`, as a function of its entry in `[N]` `seeds`."""
        boards, seeds = validate_batch(boards, seeds)
        player_indices, player_seeds = self._sample_players(boards, seeds)
        return sample_policies(self.players, player_indices, boards, player_seeds)

    def matches(self, boards: Boards, seeds: Seeds, moves: Squares) -> Bools:
        """Compute `sample(boards, seeds) == moves`, through each player's own `matches` if it has one."""
        boards, seeds = validate_batch(boards, seeds)
        moves = validate_integer_array("moves", moves, np.int64, (len(boards),))
        player_indices, player_seeds = self._sample_players(boards, seeds)
        is_match = np.empty(len(boards), np.bool_)
        for player_index, rows in group_rows_by_label(player_indices):
            is_match[rows] = match_moves(self.players[player_index], boards[rows], player_seeds[rows], moves[rows])
        return is_match

    def compute_player_probabilities(self, boards: Boards) -> Floats:
        """Return the `[N, P]` probability that each player makes the move on each of `[N, 2]` `boards`."""
        selection = self._call_select(boards)
        if selection.ndim == 1:
            return np.eye(len(self.players))[selection]
        return selection

    def _sample_players(self, boards: Boards, seeds: Seeds) -> tuple[Ints, Seeds]:
        """Return the `[N]` index of the player on each of `boards`, and the `[N]` seeds to pass to it."""
        selection = self._call_select(boards)
        if selection.ndim == 1:
            return selection, seeds
        random_bits = generate_bits_batch(seeds, _SELECTION_COUNTER)
        quantiles = random_bits / 2.0**64
        player_indices = (selection[:, :-1].cumsum(axis=1) <= quantiles[:, None]).sum(axis=1)
        # With the same seeds, the selection of a nested switch would be correlated with this one.
        return player_indices, generate_bits_batch(seeds, _PLAYER_SEED_COUNTER)

    def _call_select(self, boards: Boards) -> NDArray[Any]:
        """Return the validated result of `select` for `boards`: `[N]` indices or `[N, P]` probabilities."""
        player_count = len(self.players)
        if not len(boards):
            return np.empty(0, np.int64)
        selection = np.asarray(self.select(boards.copy()))
        if selection.shape == (len(boards),) and selection.dtype.kind in "biu":
            is_invalid = (selection < 0) | (selection >= player_count)
            if is_invalid.any():
                raise InputError(
                    f"select must return indices from 0 to {player_count - 1}, but returned {selection[is_invalid][0]}"
                )
            return selection.astype(np.int64)
        if selection.shape == (len(boards), player_count) and selection.dtype.kind in "biuf":
            is_valid = (selection >= 0).all(axis=1) & (abs(selection.sum(axis=1) - 1) < _PROBABILITY_TOLERANCE)
            if not is_valid.all():
                raise InputError(
                    f"select must return probabilities that sum to 1, but returned {selection[~is_valid][0]}"
                )
            return selection.astype(np.float64)
        raise InputError(
            f"select must return integers of shape ({len(boards)},) or probabilities of shape ({len(boards)}, "
            f"{player_count}), not {selection.dtype} of shape {selection.shape}"
        )

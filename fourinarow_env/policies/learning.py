"""Players that learn from one game to the next, and the history that they learn from."""

import bisect
import copy
from collections.abc import Iterable
from typing import NamedTuple, Protocol, Self, TypeIs

from fourinarow_env.policies.protocols import Policy
from fourinarow_env.runtime.array_types import Boards, Squares


class PastGame(NamedTuple):
    """One player's moves in a finished game.

    Attributes:
        boards: `[K, 2]` positions in which the player moved.
        moves: `[K]` squares that the player chose.
        reward: 1 for a win, 0 for a draw, -1 for a loss, or NaN if the result is unknown.
    """

    boards: Boards
    moves: Squares
    reward: float


class BoardVisit(NamedTuple):
    """One occurrence of a position in a history.

    Attributes:
        game_index: Index of the game in the history.
        move: The square that the player chose.
        reward: The player's reward in that game.
    """

    game_index: int
    move: int
    reward: float


class History:
    """An immutable sequence of one player's earlier games.

    A history shares storage with those derived from it by `with_game`, and sees only its own prefix of that storage.

    Args:
        games: The games, oldest first.
    """

    def __init__(self, games: Iterable[PastGame] = ()) -> None:
        self._shared_games: list[PastGame] = []
        self._shared_visits: dict[tuple[int, int], list[BoardVisit]] = {}
        for game in games:
            self._append_game(game)
        self._game_count = len(self._shared_games)

    @property
    def games(self) -> list[PastGame]:
        """The games, oldest first."""
        return self._shared_games[: self._game_count]

    def with_game(self, game: PastGame) -> Self:
        """Return a history that consists of this one followed by `game`."""
        if self._game_count < len(self._shared_games):  # another history has already extended the storage
            return type(self)([*self.games, game])
        extended = copy.copy(self)
        extended._append_game(game)
        extended._game_count += 1
        return extended

    def get_visits(self, black: int, white: int, *, max_count: int) -> list[BoardVisit]:
        """Look up the most recent occurrences of a position.

        Args:
            black: Black's bitboard.
            white: White's bitboard.
            max_count: The maximum number of visits to return.

        Returns:
            The visits, most recent first.
        """
        visits = self._shared_visits.get((black, white), [])
        stop = bisect.bisect_left(visits, (self._game_count,))
        start = max(stop - max_count, 0)
        return visits[start:stop][::-1]

    def _append_game(self, game: PastGame) -> None:
        game_index = len(self._shared_games)
        for (black, white), move in zip(game.boards.tolist(), game.moves.tolist(), strict=True):
            self._shared_visits.setdefault((black, white), []).append(BoardVisit(game_index, move, game.reward))
        self._shared_games.append(game)


class Learner(Protocol):
    """A model whose policy depends on its earlier games."""

    def after(self, history: History) -> Policy:
        """Return the policy for the game that follows `history`."""


Player = Policy | Learner


def is_learner(player: object) -> TypeIs[Learner]:
    """Return whether `player` is an instance that has an `after` method and is not itself a policy."""
    return callable(getattr(player, "after", None)) and not hasattr(player, "sample") and not isinstance(player, type)


def get_policy_after(player: Player, history: History) -> Policy:
    """Return the policy that `player` follows after `history`. A player that does not learn is returned as it is."""
    return player.after(history) if is_learner(player) else player

"""A batch of games in which the caller moves both sides. `docs/reference/environment.md` describes its arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fourinarow_env import rules
from fourinarow_env.envs.positions import EMPTY_POSITION, Positions, copy_start_board, parse_positions
from fourinarow_env.observations import PLANES_SHAPE, write_observation
from fourinarow_env.rules.legality import find_illegal_rows, get_move_error
from fourinarow_env.runtime.array_types import Boards, Bools, Float32s, Int8s, Ints, Seeds, Squares
from fourinarow_env.runtime.errors import InputError, validate_integer, validate_integer_array
from fourinarow_env.runtime.jit import kernel
from fourinarow_env.runtime.limits import MAX_ENV_COUNT
from fourinarow_env.runtime.rng import hash_seed, make_seeds

_PLAYER_COUNT = 2
_NO_ACTIONS: Squares = np.empty(0, np.int64)


class BatchState(NamedTuple):
    """N games after a step, under the names that Pgx uses. Every step allocates new arrays.

    Attributes:
        observation: `[N, 4, 9, 2]` planes, from the perspective of the player to move.
        legal_action_mask: `[N, 36]` legal moves. A finished game allows all, which keeps a masked softmax finite.
        current_player: `[N]` colour to move: 0 for Black, 1 for White.
        rewards: `[N, 2]` rewards of Black and of White in this step.
        terminated: `[N]` whether the game has ended.
    """

    observation: Int8s
    legal_action_mask: Bools
    current_player: Ints
    rewards: Float32s
    terminated: Bools


class BatchedEnv:
    """N two-player games that take one move each in a step.

    Args:
        num_envs: The number of games, N.
        position: Where games start: one position, or several from which one is sampled for each game.
        autoreset: Whether the step that ends a game also starts the next. Its `rewards` and `terminated` then describe
            the old game, and the other arrays the new one. Otherwise a finished game ignores its actions.
        strict: Whether an illegal move raises and leaves every game unchanged, instead of forfeiting one.

    Raises:
        InputError: An argument is invalid.
    """

    def __init__(
        self, num_envs: int, position: Positions = EMPTY_POSITION, *, autoreset: bool = True, strict: bool = False
    ) -> None:
        self.num_envs = validate_integer("num_envs", num_envs, maximum=MAX_ENV_COUNT)
        self._start_boards = parse_positions(position)
        self._autoreset = bool(autoreset)
        self._strict = strict
        self._boards = np.zeros((self.num_envs, 2), np.int64)
        self._is_finished = np.zeros(self.num_envs, np.bool_)
        self._keys = np.random.default_rng().bit_generator.random_raw(self.num_envs)
        self.reset()

    @property
    def boards(self) -> Boards:
        """A copy of the `[N, 2]` bitboards, in the form that policies take."""
        return self._boards.copy()

    def reset(self, seed: int | None = None) -> BatchState:
        """Start a new game on every board, and return the state. `seed` determines all later start positions."""
        if seed is not None:
            self._keys = make_seeds(validate_integer("seed", seed, minimum=0), self.num_envs)
        return self._advance(_NO_ACTIONS)

    def step(self, actions: ArrayLike) -> BatchState:
        """Make one move in every game, for the player whose turn it is.

        Args:
            actions: `[N]` squares.

        Returns:
            The new state.

        Raises:
            InputError: `actions` has another shape or type, or a move is illegal in strict mode.
        """
        squares = validate_integer_array("actions", actions, np.int64, (self.num_envs,))
        if self._strict:
            self._validate_moves(squares)
        return self._advance(squares)

    def _validate_moves(self, squares: Squares) -> None:
        for row in find_illegal_rows(self._boards, squares).tolist():
            if not self._is_finished[row]:
                black, white = self._boards[row].tolist()
                raise InputError(f"board {row}: {get_move_error(black, white, int(squares[row]))}")

    def _advance(self, actions: Squares) -> BatchState:
        count = self.num_envs
        planes = np.empty((count, *PLANES_SHAPE), np.int8)
        masks = np.empty((count, rules.SQUARE_COUNT), np.int8)
        players = np.empty(count, np.int64)
        rewards = np.zeros((count, _PLAYER_COUNT), np.float32)
        terminations = np.zeros(count, np.bool_)
        if len(actions):
            _apply_actions(self._boards, self._is_finished, actions, rewards)
            terminations[:] = self._is_finished
        else:
            self._is_finished[:] = True
        if self._autoreset or not len(actions):
            _restart_games(self._boards, self._is_finished, self._keys, self._start_boards)
        _write_observations(self._boards, self._is_finished, planes, masks, players)
        return BatchState(planes, masks.view(np.bool_), players, rewards, terminations)


@kernel
def _apply_actions(boards: Boards, is_finished: Bools, actions: Squares, rewards: Float32s) -> None:
    """Make one move in each unfinished game.

    Args:
        boards: `[N, 2]` bitboards, updated in place.
        is_finished: `[N]` whether each game has ended, updated in place.
        actions: `[N]` squares.
        rewards: `[N, 2]` zeroed output buffer for the rewards of both colours.
    """
    for row in range(len(boards)):
        if is_finished[row]:
            continue
        status = rules.apply_move(boards[row], actions[row])
        if status == rules.ILLEGAL:
            status = rules.get_colour_to_move(boards[row, 0], boards[row, 1]) ^ 1  # the opponent wins
        if status != rules.IN_PLAY:
            is_finished[row] = True
            for colour in range(_PLAYER_COUNT):
                rewards[row, colour] = rules.get_reward(status, colour)


@kernel
def _restart_games(boards: Boards, is_finished: Bools, keys: Seeds, start_boards: Boards) -> None:
    """Replace each finished game by one of `[P, 2]` `start_boards`. The `[N]` generator `keys` are advanced."""
    for row in range(len(boards)):
        if is_finished[row]:
            keys[row] = hash_seed(keys[row])
            copy_start_board(start_boards, keys[row], boards[row])
            is_finished[row] = False


@kernel
def _write_observations(boards: Boards, is_finished: Bools, planes: Int8s, masks: Int8s, players: Ints) -> None:
    """Fill the `[N, 4, 9, 2]` `planes`, `[N, 36]` `masks` and `[N]` `players` for `boards`, given `is_finished`."""
    for row in range(len(boards)):
        board = boards[row]
        players[row] = rules.get_colour_to_move(board[0], board[1])
        allowed_squares = rules.FULL_BOARD if is_finished[row] else rules.get_empty_squares(board[0], board[1])
        write_observation(board, players[row], allowed_squares, planes[row], masks[row])

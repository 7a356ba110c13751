"""A batch of episodes against an opponent, on which every single-agent environment is built."""

import dataclasses
import os
import pkgutil
from collections.abc import Sequence

import numpy as np
from gymnasium.vector import AutoresetMode

from fourinarow_env import rules
from fourinarow_env.envs import episode_kernels
from fourinarow_env.envs.positions import Positions, parse_positions
from fourinarow_env.observations import PLANES_SHAPE
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.policies.pool import Opponent, Pool, sample_policies
from fourinarow_env.policies.protocols import Policy
from fourinarow_env.policies.uniform import Random
from fourinarow_env.rules.legality import NO_ROW, get_move_error
from fourinarow_env.runtime.array_types import Boards, Bools, Floats, Int8s, Squares
from fourinarow_env.runtime.errors import InputError, validate_choices, validate_integer
from fourinarow_env.runtime.limits import MAX_ENV_COUNT

_SEAT_CODES = {
    "black": rules.BLACK,
    "white": rules.WHITE,
    "random": episode_kernels.RANDOM_SEAT,
    "mover": episode_kernels.MOVER_SEAT,
}
_AUTORESET_CODES = {
    AutoresetMode.NEXT_STEP: episode_kernels.NEXT_STEP,
    AutoresetMode.SAME_STEP: episode_kernels.SAME_STEP,
    AutoresetMode.DISABLED: episode_kernels.DISABLED,
}
_NO_MOVES: Squares = np.empty(0, np.int64)
_MAX_REQUESTS_PER_ENV = 2  # a reply, and the opening move of the next game
# The packages that define named agents import this one, so the resolver is named as text, like an entry point.
_OPPONENT_RESOLVER = "experiments.players:find_opponent"

OpponentSpec = Opponent | str | os.PathLike[str]


@dataclasses.dataclass(slots=True)
class StepResult:
    """The outcome of one step. The arrays are newly allocated, because RL libraries keep references to them.

    Attributes:
        planes: `[N, 4, 9, 2]` observations.
        masks: `[N, 36]` action masks.
        rewards: `[N]` rewards of the agent.
        terminations: `[N]` whether the game ended in this step.
        forfeits: `[N]` whether it ended by an illegal action, or None if no game did.
    """

    planes: Int8s
    masks: Int8s
    rewards: Floats
    terminations: Bools
    forfeits: Bools | None


class EpisodeBatch:
    """N environments, each of whose games depend only on its own seed and actions.

    Args:
        env_count: The number of environments, N.
        opponent: A policy, a pool or the name of either. With None, the opponent moves at random.
        seat: The agent's colour: "black", "white", "random" or "mover".
        strict: Whether an illegal action raises instead of forfeiting the game.
        autoreset_mode: When a finished game is replaced. With SAME_STEP, the caller must call `reset` for it.
        position: Where games start.

    Attributes:
        states: `[N]` `EnvState` records.
        opponent: The opponent in games that start from now on.
    """

    def __init__(
        self,
        env_count: int,
        opponent: OpponentSpec | None,
        seat: str,
        strict: bool,
        autoreset_mode: AutoresetMode,
        position: Positions,
    ) -> None:
        validate_choices("seat", [seat], list(_SEAT_CODES))
        env_count = validate_integer("num_envs", env_count, maximum=MAX_ENV_COUNT)
        self.states = np.zeros(env_count, episode_kernels.ENV_STATE_DTYPE)
        self.states["seed"] = np.random.default_rng().bit_generator.random_raw(env_count)
        settings = (_SEAT_CODES[seat], _AUTORESET_CODES[autoreset_mode], strict)
        self._settings = np.array([settings], episode_kernels.ENV_SETTINGS_DTYPE)
        self._start_boards = self._parse_start_boards(position)
        max_requests = _MAX_REQUESTS_PER_ENV * env_count
        self._request_boards = np.empty((max_requests, 2), np.int64)
        self._request_seeds = np.empty(max_requests, np.uint64)
        self._request_policy_indices = np.empty(max_requests, np.int64)
        self._policies: list[Policy] = []
        self.set_opponent(Random() if opponent is None else opponent)

    def set_opponent(self, opponent: OpponentSpec) -> None:
        """Use `opponent` from each environment's next game on. Active games keep their current opponent."""
        opponent = _resolve_opponent(opponent)
        pool = Pool.from_opponent(opponent)
        is_active = self.states["phase"] == episode_kernels.ACTIVE
        retained_indices, new_offsets = np.unique(self.states["policy_index"][is_active], return_inverse=True)
        self._policies = [*pool.members, *(self._policies[index] for index in retained_indices)]
        self.states["policy_index"][is_active] = len(pool) + new_offsets
        self.states["opening_move"] = NO_MOVE
        self._cumulative_weights = pool.cumulative_weights
        self.opponent: Opponent = opponent

    def reset(
        self, rows: Bools | slice = slice(None), seeds: Sequence[int | None] = (), position: Positions | None = None
    ) -> StepResult:
        """Start the next game in some environments.

        Args:
            rows: `[N]` mask of the environments to reset. By default, all are reset.
            seeds: Empty, or one entry per environment. One that receives a seed starts that seed's first game.
            position: Overrides the start positions for these games.

        Returns:
            The observations of all N environments.
        """
        start_boards = self._start_boards if position is None else self._parse_start_boards(position)
        if seeds:
            for row in np.arange(len(seeds))[rows].tolist():
                if (seed := seeds[row]) is not None:
                    self._set_seed(row, seed)
        self.states["phase"][rows] = episode_kernels.RESET_NOW
        if position is not None:
            self.states["opening_move"][rows] = NO_MOVE  # it was sampled for another position
        return self._advance(_NO_MOVES, start_boards)

    def step(self, actions: Squares) -> StepResult:
        """Apply the agent's actions and the opponent's replies.

        Args:
            actions: int64 `[N]`.

        Returns:
            The observations, rewards and terminations.

        Raises:
            InputError: An action is rejected, or the opponent makes an illegal move. No board is modified.
        """
        return self._advance(actions, self._start_boards)

    def get_action_masks(self) -> Bools:
        """Return the `[N, 36]` masks of legal actions."""
        planes, masks = self._allocate_observations()
        episode_kernels.write_observations(self.states, planes, masks)
        return masks.view(np.bool_)

    def _advance(self, actions: Squares, start_boards: Boards) -> StepResult:
        opponent_moves = self._sample_opponent_moves(actions, start_boards)
        planes, masks = self._allocate_observations()
        rewards = np.empty(len(planes))
        terminations = np.empty(len(planes), np.bool_)
        forfeit_count = episode_kernels.apply_opponent_moves(
            self.states,
            self._settings,
            self._cumulative_weights,
            start_boards,
            actions,
            opponent_moves,
            planes,
            masks,
            rewards,
            terminations,
        )
        forfeits = self.states["forfeited"] & terminations if forfeit_count else None
        return StepResult(planes, masks, rewards, terminations, forfeits)

    def _parse_start_boards(self, position: Positions) -> Boards:
        """Return the boards in `position`. A game must not be able to end before the agent's first move."""
        boards = parse_positions(position)
        seat = self._settings["seat"][0]
        for index, (black, white) in enumerate(boards.tolist()):
            colour = rules.get_colour_to_move(black, white)
            own, other = (white, black) if colour else (black, white)
            is_last_move = rules.get_empty_squares(black, white).bit_count() == 1
            if seat not in (colour, episode_kernels.MOVER_SEAT) and (
                is_last_move or rules.find_winning_squares(own, other)
            ):
                raise InputError(
                    f'in position {index}, the opponent could end the game with its first move. Pass seat="mover"'
                )
        return boards

    def _set_seed(self, row: int, seed: int) -> None:
        state = self.states[row]
        state["seed"] = validate_integer("seed", seed, minimum=0) % 2**64
        state["game_count"] = 0
        state["opening_move"] = NO_MOVE

    def _sample_opponent_moves(self, actions: Squares, start_boards: Boards) -> Squares:
        """Return the opponent's move for each request that `actions` give rise to."""
        boards = self._request_boards
        seeds = self._request_seeds
        policy_indices = self._request_policy_indices
        request_count, rejected_row = episode_kernels.collect_opponent_requests(
            self.states, self._settings, self._cumulative_weights, start_boards, actions, boards, seeds, policy_indices
        )
        if rejected_row != NO_ROW:
            raise self._make_action_error(rejected_row, int(actions[rejected_row]))
        if not request_count:
            return _NO_MOVES
        requests = slice(request_count)
        return sample_policies(self._policies, policy_indices[requests], boards[requests], seeds[requests])

    def _allocate_observations(self) -> tuple[Int8s, Int8s]:
        env_count = len(self.states)
        return np.empty((env_count, *PLANES_SHAPE), np.int8), np.empty((env_count, rules.SQUARE_COUNT), np.int8)

    def _make_action_error(self, row: int, action: int) -> InputError:
        state = self.states[row]
        prefix = f"board {row}: " if len(self.states) > 1 else ""
        if state["phase"] == episode_kernels.AWAITING_RESET:
            return InputError(f"{prefix}no game is in play: call reset() before step()")
        black, white = state["board"].tolist()
        return InputError(f"{prefix}{get_move_error(black, white, action)}")


def _resolve_opponent(spec: OpponentSpec) -> Opponent:
    if isinstance(spec, str | os.PathLike):
        return pkgutil.resolve_name(_OPPONENT_RESOLVER)(spec)
    return spec

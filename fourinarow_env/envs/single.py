"""The game against an opponent as a Gymnasium environment.

`docs/reference/gymnasium.md` describes its spaces and rewards.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from fourinarow_env import rendering
from fourinarow_env.board import Board
from fourinarow_env.envs.actions import parse_action
from fourinarow_env.envs.episodes import EpisodeBatch, OpponentSpec
from fourinarow_env.envs.positions import EMPTY_POSITION, Positions
from fourinarow_env.observations import make_planes_space
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.runtime.array_types import Bools, Int8s
from fourinarow_env.runtime.errors import validate_choices

GYM_ID = "FourInARow-v0"


class FourInARowGymEnv(gymnasium.Env[Int8s, np.int64]):
    """A single-agent environment, in which a step is the agent's move followed by the opponent's reply.

    Args:
        opponent: A policy, a `Pool` from which one is sampled for each game, or the name of either. By default it
            moves at random.
        seat: The agent's colour: "black", "white", "random" to sample it for each game, or "mover" for the colour
            that moves first in the start position.
        strict: Whether an illegal move raises and leaves the game unchanged, instead of forfeiting it.
        render_mode: None, "human", "ansi" or "rgb_array".
        position: Where games start: one position, or several from which one is sampled for each game.

    Raises:
        InputError: An argument is invalid.
    """

    metadata = rendering.RENDER_METADATA

    def __init__(
        self,
        opponent: OpponentSpec | None = None,
        seat: str = "random",
        strict: bool = False,
        render_mode: str | None = None,
        position: Positions = EMPTY_POSITION,
    ) -> None:
        self.render_mode = rendering.validate_render_mode(render_mode)
        self.observation_space = make_planes_space()
        self.action_space = spaces.Discrete(SQUARE_COUNT)
        self._episodes = EpisodeBatch(1, opponent, seat, strict, AutoresetMode.DISABLED, position)

    @property
    def board(self) -> Board:
        """The current position."""
        return Board(*self._episodes.states["board"][0].tolist())

    @property
    def seat(self) -> int:
        """The agent's colour in this game: 0 for Black, 1 for White."""
        return int(self._episodes.states["seat"][0])

    def set_opponent(self, opponent: OpponentSpec) -> None:
        """Use `opponent`, a policy, a pool or a name, from the next game on."""
        self._episodes.set_opponent(opponent)

    def action_masks(self) -> Bools:
        """Return the `[36]` mask of legal actions. MaskablePPO calls the method of this name."""
        return self._episodes.get_action_masks()[0]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Int8s, dict[str, Any]]:
        """Start a game. If it is the opponent's turn, the opponent makes its first move.

        Args:
            seed: Determines the seats, opponents and opponent moves of this and all later games.
            options: The key "position" overrides the start position for this game.

        Returns:
            The `[4, 9, 2]` observation, and an info dictionary with "action_mask".

        Raises:
            InputError: `options` is invalid.
        """
        options = options or {}
        validate_choices("reset option", options, ["position"])
        super().reset(seed=seed)
        result = self._episodes.reset(seeds=() if seed is None else [seed], position=options.get("position"))
        if self.render_mode == "human":
            self.render()
        return result.planes[0], {"action_mask": result.masks[0]}

    def step(self, action: np.int64 | int) -> tuple[Int8s, float, bool, bool, dict[str, Any]]:
        """Make the agent's move and, unless it ends the game, the opponent's reply.

        Args:
            action: A square.

        Returns:
            The observation, the reward, `terminated`, `truncated` (always False) and an info dictionary. The
            dictionary has "action_mask", and "illegal_move" after a forfeit.

        Raises:
            InputError: `action` is not an integer, or is illegal in strict mode, or no game is in play.
        """
        result = self._episodes.step(np.array([parse_action(action)], np.int64))
        info: dict[str, Any] = {"action_mask": result.masks[0]}
        if result.forfeits is not None:
            info["illegal_move"] = True
        if self.render_mode == "human":
            self.render()
        return result.planes[0], result.rewards.item(), result.terminations.item(), False, info

    def render(self) -> Any:
        """Return the board as text or as an image, or print it, according to `render_mode`."""
        return rendering.render_board(*self.board, self.render_mode)
